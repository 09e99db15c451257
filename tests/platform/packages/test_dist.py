"""The packages of `make dist`, and a fresh clone, installed as a user would and run without root."""

import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
import zipfile
from pathlib import Path

import pytest
from support.consumers import LINKS
from support.packages import DIST, DRIVER, IMAGE, VERSION, Image, finish, succeed
from support.program import BUILD, BUSMETER, ROOT, STUCK_SECONDS, Run, execute
from support.qemu import SHIM, SYSROOT, through_qemu
from support.shells import SHELLS, complete, man_page
from support.simulator import SMALL_BUFFERS, simulate
from support.wine import windows_path

pytestmark = pytest.mark.dist

PROCESSORS = ("x86_64", "aarch64")
WINDOWS_WHEEL = DIST / f"busmeter-{VERSION}-py3-none-win_amd64.whl"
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
# All that the build needs but a C compiler and make.
ABSENT = """^clang(-[0-9]+)?$ ^libclang-cpp[0-9]+$ ^cmake(-data)?$ ^pkgconf(-bin)?$ glslang-tools libhwloc-dev
    libjansson-dev libexpat1-dev libvulkan-dev libvulkan-volk-dev libvkd3d-headers libsnappy-dev"""
# What leads apt and pip to their packages.
NETWORK = {name: value for name, value in os.environ.items() if re.match(r"(?i)pip_|ssl_|\w+_proxy$", name)}


def tarball(processor):
    return DIST / f"busmeter-{VERSION}-linux-{processor}.tar.gz"


def rpm(processor):
    return DIST / f"busmeter-{VERSION}-1.{processor}.rpm"


def wheel(processor):
    return DIST / f"busmeter-{VERSION}-py3-none-manylinux2014_{processor}.manylinux_2_17_{processor}.whl"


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

    def lacking(self, *command, unavailable=""):
        """Runs it where the packages in ABSENT are not installed. A build may take long, but not for ever."""
        if not AS_USER:
            pytest.skip("hiding packages takes root")
        with tempfile.TemporaryDirectory() as scratch:
            done = subprocess.run(
                [Path(__file__).with_name("without-packages"), scratch, ABSENT, unavailable, *command],
                env={**NETWORK, "PATH": os.defpath, "HOME": self.home, "LC_ALL": "C"},
                cwd=self.home,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=4 * STUCK_SECONDS,
                check=False,
            )
        return Run(done.returncode, done.stdout, done.stderr)

    def clone(self, name):
        succeed(["git", "clone", "--quiet", ROOT.as_uri(), self.home / name])
        self.own(self.home / name)
        return self.home / name

    def environment(self, name):
        self("/usr/bin/python3", "-m", "venv", name)
        return self.home / name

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
def rootless_build(user):
    """What `make` and `make install` said. Their clone is gone afterwards, with all that they fetched."""
    clone = user.clone("clone")
    run = user.lacking("sh", "-c", 'cd clone && make && echo ==== && make install PREFIX="$HOME/prefix"')
    assert run.code == 0, run.out + run.err
    shutil.rmtree(clone)
    return run.out.split("====\n")


def with_links(user, prefix):
    user(prefix / "bin" / "busmeter", "as", "--install", prefix / "bin")
    return prefix, prefix / "bin"


@pytest.fixture(scope="module")
def from_clone(user, rootless_build):
    return with_links(user, user.home / "prefix")


@pytest.fixture(scope="module")
def from_wheel(user):
    prefix = user.environment("from-wheel")
    # pip must choose the right one among them all.
    wheels = shutil.copytree(DIST, user.home / "wheels")
    user(prefix / "bin/pip", "install", "--no-index", "--find-links", wheels, "busmeter")
    return with_links(user, prefix)


@pytest.fixture
def from_rpm(user):
    """In a root of its own, whose database has no glibc to depend on."""
    if not AS_USER:
        pytest.skip("installing an rpm takes root")
    root = user.home / "rpm-root"
    manage = ["rpm", "--root", root, "--dbpath", "/var/lib/rpm", "--nodeps"]
    succeed([*manage, "--install", rpm("x86_64")])
    assert succeed([*manage, "--verify", "busmeter"]).out == ""
    yield root / "usr", root / "usr/lib/busmeter"
    succeed([*manage, "--erase", "busmeter"])
    assert list(root.rglob("*busmeter*")) == []


@pytest.fixture(scope="module")
def image():
    with tempfile.TemporaryDirectory(prefix="busmeter-image-") as folder:
        yield Image(Path(folder))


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
    packages = {path.name for path in (DEB, ZIP, WINDOWS_WHEEL, IMAGE)}
    packages |= {kind(processor).name for kind in (tarball, rpm, wheel) for processor in PROCESSORS}
    assert set(re.findall(r"(\S+): OK", checked)) == packages == set(os.listdir(DIST)) - {"SHA256SUMS"}


@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
def test_a_tarball_holds_one_binary_that_needs_only_glibc_2_17(unpacked, processor):
    programs = unpacked[processor] / "bin"
    links = {path.name: os.readlink(path) for path in programs.iterdir() if path.name != "busmeter"}
    assert links == dict.fromkeys(LINKS, "busmeter")
    headers = succeed(["readelf", "--wide", "--dynamic", "--version-info", programs / "busmeter"]).out
    assert {"libc"} <= set(re.findall(r"Shared library: \[([\w+-]+)\.so", headers)) <= GLIBC
    versions = re.findall(r"Name: (\S+)", headers)
    assert versions and all(re.fullmatch(r"GLIBC_2\.([2-9]|1[0-7])(\.\d+)?", name) for name in versions)
    assert "RPATH" not in headers and "RUNPATH" not in headers
    assert_carries(unpacked[processor] / "share", LINUX_LICENCES)


@pytest.mark.parametrize("source", ["from_tarball", "from_deb", "from_rpm", "from_wheel", "from_clone"])
def test_an_installation_does_the_main_job(request, user, source):
    prefix, links = request.getfixturevalue(source)
    env = {"PATH": f"{prefix}/bin:{links}:{os.defpath}"}
    assert user("sh", "-c", "command -v busmeter", env=env).out == f"{prefix}/bin/busmeter\n"

    assert_measured(user("busmeter", "--format", "json", env=env), {"vulkan", "cpu"})
    if source != "from_clone":
        assert_measured(user("busmeter", "--api", "d3d12", *SMALL, env=env), {"d3d12"})
        ladder = user("busmeter", "latency", "--only", "snappy-1k", "--format", "json", env=env)
        assert ladder.results(status="ok")
    for tool in LINKS:
        # deviceQuery has no help, and fails without CUDA.
        calls = (f"{tool} --help || true", f"busmeter as {tool} --help || true")
        by_link, by_name = (user("sh", "-c", call, env=env).out for call in calls)
        assert tool in by_link and by_link == by_name

    assert "--expect-gpus" in man_page(prefix, **AS_USER)
    for shell in SHELLS:
        finished = complete(shell, prefix, ["check --api cuda,vu"], user.home, **AS_USER)
        assert finished == ["check --api cuda,vulkan %"], shell
    assert os.access(prefix / "share" / "busmeter" / "busmeter-health-check", os.X_OK)
    for folder in ("kubernetes", "monitoring"):
        assert set(os.listdir(prefix / "share/busmeter" / folder)) == set(
            os.listdir(ROOT / "packaging" / folder)
        )
    for unit in ("busmeter.service", "busmeter.timer"):
        assert (prefix / "lib/systemd/system" / unit).exists()
    plugin = simulate({"gpus": [{}]}, program=prefix / "share/busmeter/kubernetes/busmeter-node-problem")
    assert (plugin.code, plugin.out[:5]) == (0, "pass:")


def assert_judges_gpus(program):
    machine = {"gpus": [{}, {"up": 14}], **SMALL_BUFFERS}
    run = simulate(machine, "check", "--format", "json", program=program)
    assert (run.code, [finding["devices"] for finding in run.findings("host-link-slow")]) == (1, [["gpu1"]])


def test_make_without_root_fetches_what_it_needs_and_says_what_it_left_out(rootless_build, from_clone):
    first, second = rootless_build
    assert " ".join(re.findall(r"Fetching into build/fetched: (.*)", first)).split() == [
        *("cmake", "pkgconf", "clang", "libhwloc-dev", "libjansson-dev", "libexpat1-dev"),
        *("glslang-tools", "libvulkan-dev", "libvulkan-volk-dev"),
    ]
    assert "Fetching" not in second
    d3d12, snappy = first.splitlines()[-2:]
    assert d3d12.startswith("Left out: D3D12") and snappy.startswith("Left out: the latency row snappy-1k")
    program = from_clone[0] / "bin/busmeter"
    assert not re.search("hwloc|jansson|expat|PATH", succeed(["readelf", "--dynamic", program]).out)
    assert_judges_gpus(program)


def test_make_without_root_names_what_it_cannot_get(user):
    user.clone("stuck")
    run = user.lacking("make", "-C", "stuck", unavailable="libjansson-dev")
    assert run.code == 2 and "could not be fetched" in run.err, run.err
    assert "libjansson-dev" in re.search("As root: apt-get install (.*)", run.err)[1].split()


def test_pip_builds_a_clone_without_root_and_leaves_out_what_cannot_be_had(user):
    prefix = user.environment("from-git")
    source = f"git+{user.clone('repository').as_uri()}"
    # A build type without flags does not optimise, which halves the time.
    quick = "--config-settings=cmake.build-type=None"
    run = user.lacking(prefix / "bin/pip", "install", quick, source, unavailable="libvulkan-volk-dev")
    assert run.code == 0, run.out + run.err
    assert f"Successfully installed busmeter-{VERSION}" in run.out
    script = "import busmeter, json; print(json.dumps(busmeter.run('--size', '4MiB').data))"
    assert_measured(user(prefix / "bin/python", "-c", script), {"cpu"})
    assert_judges_gpus(prefix / "bin/busmeter")
    refused = execute([prefix / "bin/busmeter", "--api", "vulkan"])
    assert refused.code == 4 and "built without Vulkan" in " ".join((refused.out + refused.err).split())
    assert "--expect-gpus" in man_page(prefix, **AS_USER)


def python(prefix, machine, script):
    """The JSON that a script prints on a simulated machine, with no busmeter on the PATH."""
    whole = f"import busmeter, json, pathlib\n{script}"
    run = simulate(machine, "-I", "-c", whole, program=prefix / "bin/python", env={"PATH": "/nonexistent"})
    assert run.code == 0, run.err
    return json.loads(run.out)


def test_the_module_returns_the_report_of_a_sick_machine(from_wheel, tmp_path):
    saved = tmp_path / "a report.json"
    script = f"""
r = busmeter.run("check", "--expect-gpus", 2, "--output", pathlib.Path({str(saved)!r}))
fewer = busmeter.run("check", env={{"CUDA_VISIBLE_DEVICES": "0"}})
print(json.dumps([r.verdict, r.exit_code, r.findings, r.results, r.data, fewer.verdict]))"""
    said = python(from_wheel[0], {"gpus": [{}, {"up": 14}], **SMALL_BUFFERS}, script)
    report = json.loads(saved.read_text())
    assert said == ["fail", 1, report["findings"], report["results"], report, "pass"]


@pytest.mark.parametrize(
    ("arguments", "code", "reason"),
    [
        (["check", "--no-such-option"], 2, "--no-such-option"),
        (["check", "--output", "/nonexistent/report.json"], 2, "/nonexistent"),
        (["--version"], 0, "no whole report"),
    ],
)
def test_the_module_raises_where_there_is_no_report(from_wheel, arguments, code, reason):
    script = f"""
try:
    busmeter.run(*{arguments!r})
except busmeter.Error as error:
    print(json.dumps([error.exit_code, str(error)]))"""
    exit_code, message = python(from_wheel[0], {"gpus": [{}]}, script)
    assert exit_code == code and reason in message


@pytest.mark.parametrize("place", ["--user", "--target=target"])
def test_the_module_finds_its_program_wherever_pip_put_it(user, from_wheel, place):
    pip = next(from_wheel[0].glob("lib/python*/site-packages/pip"))
    env = {"PYTHONUSERBASE": user.home / f"base{place[:6]}", "PYTHONPATH": user.home / "target"}
    package = user.home / "wheels" / wheel("x86_64").name
    user("/usr/bin/python3", pip, "install", "--break-system-packages", "-I", place, package, env=env)
    assert VERSION in user("/usr/bin/python3", "-m", "busmeter", "--version", env=env).out


@pytest.mark.parametrize("processor", PROCESSORS)
def test_a_wheel_and_an_rpm_hold_the_tarballs_binary(user, unpacked, from_wheel, processor, tmp_path):
    binary = (unpacked[processor] / "bin/busmeter").read_bytes()
    target = user.home / f"wheel-{processor}"
    choice = ("--platform", f"manylinux2014_{processor}", "--only-binary=:all:", "--find-links", "wheels")
    user(from_wheel[0] / "bin/pip", "install", "--no-index", *choice, "--target", target, "busmeter")
    assert (target / "bin/busmeter").read_bytes() == binary and (target / "busmeter/py.typed").exists()
    assert_carries(target / "share", LINUX_LICENCES)

    query = ["rpm", "--dbpath", tmp_path / "database", "--query", "--package", rpm(processor)]
    assert succeed([*query, "--queryformat", "%{ARCH} %{PAYLOADCOMPRESSOR}"]).out == f"{processor} xz"
    needs = succeed([*query, "--requires"]).out.splitlines()
    assert [need for need in needs if not need.startswith("rpmlib(")] == ["glibc >= 2.17"]
    succeed(["sh", "-c", 'rpm2archive - <"$0" | tar -xz', rpm(processor)], cwd=tmp_path)
    assert (tmp_path / "usr/bin/busmeter").read_bytes() == binary
    assert_carries(tmp_path / "usr/share", LINUX_LICENCES)


def test_the_windows_wheel_installs_and_runs_under_wine(wine, from_wheel, tmp_path):
    home = shutil.copytree(BUILD / "windows-python", tmp_path / "python", symlinks=True)
    shutil.copytree(next(from_wheel[0].glob("lib/python*/site-packages/pip")), tmp_path / "pip" / "pip")
    env = {"WINEPATH": windows_path(home / "Library/bin"), "PYTHONPATH": windows_path(tmp_path / "pip")}
    options = {"program": home / "python.exe", "env": env}
    install = ("install", "--isolated", "--no-index", "--disable-pip-version-check")
    run = wine("-m", "pip", *install, "--find-links", windows_path(DIST), "busmeter", **options)
    assert run.code == 0, run.out + run.err
    assert (home / "Scripts/busmeter.exe").exists()
    assert_carries(home / "share", WINDOWS_LICENCES)
    run = wine(
        "-c", "import busmeter, json; print(json.dumps(busmeter.run('--size', '4MiB').data))", **options
    )
    assert run.code == 0, run.err
    assert_measured(run, {"d3d12", "vulkan", "cpu"})


def test_the_image_is_small_and_measures_the_host_without_a_driver(image):
    assert IMAGE.stat().st_size < 10 * 2**20
    assert not any(entry.startswith("NVIDIA_VISIBLE_DEVICES") for entry in image.config["Env"])
    assert_measured(finish(image.start([*image.config["Entrypoint"], *SMALL], {})), {"cpu"})
    assert {os.readlink(image.root / "usr/bin" / tool) for tool in LINKS} == {"busmeter"}
    licences = {**LINUX_LICENCES, "libc6": "GNU C Library", "busybox": "GNU GENERAL PUBLIC LICENSE"}
    assert_carries(image.root / "usr/share", licences)


@pytest.mark.parametrize("folder", ["usr/lib/x86_64-linux-gnu", "usr/lib64", "usr/local/nvidia/lib64"])
def test_the_image_loads_a_driver_that_is_put_into_it(image, folder):
    """In each place that runtimes use. A real driver also needs the parts of glibc that this one does not."""
    work = Path(tempfile.mkdtemp(dir=image.folder))
    work.chmod(0o755)
    root = shutil.copytree(image.root, work / "root", symlinks=True)
    (root / folder).mkdir(parents=True, exist_ok=True)
    for name in DRIVER:
        shutil.copy(image.simulator / name, root / folder)
    env = image.machine({"gpus": [{}, {}], **SMALL_BUFFERS}, work / "machine")
    env["LD_PRELOAD"] += ":libdl.so.2:libpthread.so.0:librt.so.1:libm.so.6:libgcc_s.so.1"
    command = [*image.config["Entrypoint"], *image.config["Cmd"], "--expect-gpus=2", "--format=json"]
    run = finish(image.start(command, env, root=root))
    assert (run.code, run.err, run.report["verdict"]) == (0, "", "pass")
    assert_measured(run, {"cuda"})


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
