"""The packages of `make dist`, and a fresh clone, installed as a user would and run without root."""

import os
import pwd
import re
import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from support.consumers import TOOLS
from support.program import BUILD, BUSMETER, ROOT, execute
from support.qemu import SHIM, SYSROOT, through_qemu
from support.shells import SHELLS, complete, man_page

pytestmark = pytest.mark.dist

DIST = BUILD / "dist"
VERSION = re.search(r"project\(busmeter VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
DEB = DIST / f"busmeter_{VERSION}_amd64.deb"
ZIP = DIST / f"busmeter-{VERSION}-windows-x86_64.zip"
NOBODY = pwd.getpwnam("nobody")
AS_USER = {"user": NOBODY.pw_uid, "group": NOBODY.pw_gid, "extra_groups": []} if os.getuid() == 0 else {}
GLIBC = {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-aarch64", "ld-linux-x86-64"}
# A phrase from each one's own text.
LICENCES = {
    "hwloc": "Inria",
    "jansson": "Petri Lehtinen",
    "expat": "Thai Open Source Software Center",
    "snappy": "Google Inc.",
    "volk": "Arseny Kapoulkine",
    "vulkan-headers": "TERMS AND CONDITIONS FOR USE",
    "gcc-runtime": "GCC RUNTIME LIBRARY EXCEPTION",
}
LINUX_LICENCES = {**LICENCES, "vkd3d-headers": "GNU LESSER GENERAL PUBLIC LICENSE"}
WINDOWS_LICENCES = {**LICENCES, "directx-headers": "Microsoft", "mingw-w64": "mingw-w64"}
SMALL = ("--size", "4MiB", "--format", "json")


def tarball(processor):
    return DIST / f"busmeter-{VERSION}-linux-{processor}.tar.gz"


def succeed(command, **options):
    run = execute(command, **options)
    assert run.code == 0, run.out + run.err
    return run


class User:
    """Someone who is not root, with a home outside the checkout and none of this run's environment."""

    def __init__(self, home):
        self.home = home
        self.own(home)

    def own(self, path):
        if AS_USER:
            succeed(["chown", "-R", f"{NOBODY.pw_uid}:{NOBODY.pw_gid}", path])

    def __call__(self, *command, env=None):
        lavapipe = min(Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), key=lambda p: "86." in p.name)
        variables = {"PATH": os.defpath, "HOME": self.home, "LC_ALL": "C", "NODEVICE_SELECT": "1"}
        env = {**dict.fromkeys(os.environ), **variables, "VK_ICD_FILENAMES": lavapipe, **(env or {})}
        return succeed(command, env=env, cwd=self.home, **AS_USER)

    def unpack(self, processor):
        self("tar", "-xf", shutil.copy(tarball(processor), self.home))
        return self.home / f"busmeter-{VERSION}-linux-{processor}"


@pytest.fixture(scope="module")
def user():
    with tempfile.TemporaryDirectory(prefix="busmeter-dist-") as home:
        someone = User(Path(home))
        assert someone("id", "-u").out != "0\n"
        yield someone


@pytest.fixture(scope="module")
def unpacked(user):
    return {processor: user.unpack(processor) for processor in ("x86_64", "aarch64")}


@pytest.fixture(scope="module")
def from_tarball(unpacked):
    return unpacked["x86_64"], unpacked["x86_64"] / "bin"


@pytest.fixture(scope="module")
def from_clone(user):
    clone, prefix = user.home / "clone", user.home / "prefix"
    succeed(["git", "clone", "--quiet", ROOT.as_uri(), clone])
    user.own(clone)
    user("make", "-C", clone)
    user("make", "-C", clone, "install", f"PREFIX={prefix}")
    shutil.rmtree(clone)
    user(prefix / "bin" / "busmeter", "as", "--install", prefix / "bin")
    return prefix, prefix / "bin"


@pytest.fixture
def from_deb():
    if not AS_USER:
        pytest.skip("installing a .deb takes root")
    assert execute(["dpkg", "--status", "busmeter"]).code != 0, "this would remove the installed busmeter"
    apt = ["apt-get", "--yes", "--no-install-recommends", "-o", "DPkg::Lock::Timeout=120"]
    succeed([*apt, "install", DEB])
    try:
        files = [Path(line) for line in succeed(["dpkg", "--listfiles", "busmeter"]).out.splitlines()]
        assert succeed(["dpkg", "--verify", "busmeter"]).out == ""
        yield Path("/usr"), Path("/usr/lib/busmeter")
    finally:
        succeed([*apt, "remove", "busmeter"])
    assert [path for path in files if "busmeter" in str(path) and os.path.lexists(path)] == []


def assert_measured(run, apis):
    assert {result["api"] for result in run.results(status="ok", verified=True)} >= apis
    assert {result["status"] for result in run.results()} <= {"ok", "skipped"}


def assert_carries(share, licences):
    folder = share / "doc" / "busmeter"
    assert (folder / "LICENSE").read_text() == (ROOT / "LICENSE").read_text()
    assert {path.stem for path in (folder / "licences").iterdir()} == set(licences)
    for name, phrase in licences.items():
        assert phrase in (folder / "licences" / f"{name}.txt").read_text(), name
    for name in (
        "man/man1/busmeter.1*",
        "bash-completion/completions/busmeter",
        "zsh/*/_busmeter",
        "fish/vendor_completions.d/busmeter.fish",
        "busmeter/report.schema.json",
    ):
        assert list(share.glob(name)), name


def test_the_sums_are_of_every_package():
    checked = succeed(["sha256sum", "--check", "SHA256SUMS"], cwd=DIST).out
    packages = {path.name for path in (DEB, ZIP, tarball("x86_64"), tarball("aarch64"))}
    assert set(re.findall(r"(\S+): OK", checked)) == packages == set(os.listdir(DIST)) - {"SHA256SUMS"}


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_a_tarball_holds_one_binary_that_needs_only_glibc_2_17(unpacked, processor):
    programs = unpacked[processor] / "bin"
    links = {path.name: os.readlink(path) for path in programs.iterdir() if path.name != "busmeter"}
    assert links == dict.fromkeys(TOOLS, "busmeter")
    headers = succeed(["readelf", "--wide", "--dynamic", "--version-info", programs / "busmeter"]).out
    assert {"libc"} <= set(re.findall(r"Shared library: \[([\w+-]+)\.so", headers)) <= GLIBC
    versions = re.findall(r"Name: (\S+)", headers)
    assert versions and all(re.fullmatch(r"GLIBC_2\.([2-9]|1[0-7])(\.\d+)?", name) for name in versions)
    assert "RPATH" not in headers and "RUNPATH" not in headers
    assert_carries(unpacked[processor] / "share", LINUX_LICENCES)


@pytest.mark.parametrize("source", ["from_tarball", "from_deb", "from_clone"])
def test_an_installation_does_the_main_job(request, user, source):
    prefix, links = request.getfixturevalue(source)
    env = {"PATH": f"{prefix}/bin:{links}:{os.defpath}"}
    assert user("sh", "-c", "command -v busmeter", env=env).out == f"{prefix}/bin/busmeter\n"

    assert_measured(user("busmeter", "--format", "json", env=env), {"vulkan", "cpu"})
    assert_measured(user("busmeter", "--api", "d3d12", *SMALL, env=env), {"d3d12"})
    assert user("busmeter", "latency", "--only", "snappy-1k", "--format", "json", env=env).results(
        status="ok"
    )
    for tool in TOOLS:
        # deviceQuery has no help, and fails without CUDA.
        calls = (f"{tool} --help || true", f"busmeter as {tool} --help || true")
        by_link, by_name = (user("sh", "-c", call, env=env).out for call in calls)
        assert tool in by_link and by_link == by_name

    assert "--expect-gpus" in man_page(prefix, **AS_USER)
    for shell in SHELLS:
        finished = complete(shell, prefix, ["check --api cuda,vu"], user.home, **AS_USER)
        assert finished == ["check --api cuda,vulkan %"], shell
    assert os.access(prefix / "share" / "busmeter" / "busmeter-health-check", os.X_OK)


def test_the_release_uses_the_same_vector_instructions_as_a_native_build(user, unpacked):
    words = ("--api", "cpu", "--size", "1MiB")
    runs = user(unpacked["x86_64"] / "bin" / "busmeter", *words), succeed([BUSMETER, *words])
    release, native = (re.findall(r"AVX-512|AVX2|SSE2", run.out) for run in runs)
    assert release and release == native


def test_it_runs_on_glibc_2_17_itself(user, unpacked):
    """Through a copy that names that loader, since workers start from /proc/self/exe."""
    sysroot = BUILD / "toolchain" / "x86_64-conda-linux-gnu" / "sysroot"
    old = shutil.copytree(sysroot / "lib64", user.home / "glibc", symlinks=True)
    program = shutil.copy(unpacked["x86_64"] / "bin" / "busmeter", old)
    succeed(["patchelf", "--set-interpreter", old / "ld-2.17.so", program])
    env = {"LD_LIBRARY_PATH": old}
    assert f"{old}/libc.so.6" in user(program, env={**env, "LD_TRACE_LOADED_OBJECTS": 1}).out
    assert_measured(user(program, "--api", "cpu", *SMALL, env=env), {"cpu"})
    ladder = user(program, "latency", "--only", "l1,mutex,snappy-1k", "--format", "json", env=env)
    assert {result["name"] for result in ladder.results(status="ok")} == {"l1", "mutex", "snappy-1k"}


def test_the_aarch64_tarball_runs_under_qemu(user, unpacked):
    sysroot = user.home / "sysroot"
    shutil.copytree(SYSROOT / "lib64", sysroot / "lib64", symlinks=True)
    (sysroot / "lib").symlink_to("lib64")
    qemu, env = through_qemu(Path(shutil.copy(SHIM, user.home)), sysroot)
    programs = unpacked["aarch64"] / "bin"
    assert_measured(user(qemu, programs / "busmeter", "--api", "cpu", *SMALL, env=env), {"cpu"})
    assert "nvbandwidth" in user(qemu, programs / "nvbandwidth", "--help", env=env).out


def test_the_zip_runs_under_wine(wine, tmp_path):
    with zipfile.ZipFile(ZIP) as archive:
        archive.extractall(tmp_path)
    folder = tmp_path / ZIP.stem
    assert_carries(folder / "share", WINDOWS_LICENCES)
    run = wine(*SMALL, program=folder / "busmeter.exe")
    assert run.code == 0, run.err
    assert_measured(run, {"d3d12", "vulkan", "cpu"})


def test_the_deb_passes_lintian_and_carries_the_licences(tmp_path):
    succeed(["lintian", "--fail-on", "error,warning", DEB])
    succeed(["dpkg-deb", "--extract", DEB, tmp_path])
    assert_carries(tmp_path / "usr" / "share", LINUX_LICENCES)
