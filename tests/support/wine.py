"""Fixtures that run busmeter.exe under Wine, on lavapipe. Mark the tests that use them `windows`.

Making a Wine prefix is slow, so one is kept in the build directory. Each pytest process works in a clone of
it, made of hard links, with a wineserver and an X server of its own: tests that run side by side share
nothing, and one may change system32.
"""

import fcntl
import os
import shutil
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from support.program import BUILD, STUCK_SECONDS, Run

WINDOWS_BUILD = Path(os.environ.get("BUSMETER_WINDOWS_BUILD", BUILD / "windows")).resolve()
EXE = WINDOWS_BUILD / "busmeter.exe"
PREFIXES = WINDOWS_BUILD / "wine"
# Otherwise Wine offers to download these.
NO_EXTRAS = "mscoree,mshtml,winemenubuilder.exe="


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


class Wine:
    """A prefix. Calling it runs busmeter.exe there."""

    def __init__(self, prefix, display):
        self.prefix = prefix
        self.drive = prefix / "drive_c"
        self.system32 = self.drive / "windows" / "system32"
        self.native = []
        manifests = Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json")
        lavapipe = min(manifests, key=lambda path: "i686" in path.name)
        self.variables = {
            "WINEPREFIX": prefix,
            "WINEDEBUG": "-all",
            "WINE_D3D_CONFIG": "renderer=vulkan",  # or DXGI wants OpenGL, and invents a GeForce
            "DISPLAY": display,
            "VK_ICD_FILENAMES": lavapipe,
            "VK_DRIVER_FILES": lavapipe,
            "NODEVICE_SELECT": "1",
            "LC_ALL": "C.UTF-8",  # how Wine reads arguments and file names
        }

    def environment(self, env=None):
        overrides = ";".join([NO_EXTRAS, *(f"{name}=n" for name in self.native)])
        merged = {**os.environ, **self.variables, "WINEDLLOVERRIDES": overrides, **(env or {})}
        return {key: str(value) for key, value in merged.items() if value is not None}

    def start(self, *arguments, program=EXE, env=None, **options):
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        command = ["wine", *(str(word) for word in (program, *arguments))]
        return subprocess.Popen(command, env=self.environment(env), **options)

    def finish(self, process, data=None):
        """Line ends are left as they were written."""
        try:
            streams = process.communicate(data, timeout=STUCK_SECONDS)
        finally:
            process.kill()
        out, err = ((stream or b"").decode(errors="surrogateescape") for stream in streams)
        return Run(process.returncode, out, err)

    def __call__(self, *arguments, data=b"", **options):
        """Takes `program`, `env`, `data` for standard input, and Popen's options."""
        return self.finish(self.start(*arguments, stdin=subprocess.PIPE, **options), data)

    def server(self, flag):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(
            ["wineserver", flag], env=self.environment(), timeout=STUCK_SECONDS, check=False, **quiet
        )

    def boot(self, *arguments):
        """Wine's own processes keep the streams of whatever starts them, so this gives them none."""
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        assert self.finish(self.start(*arguments, **quiet, program="wineboot")).code == 0

    def stop(self):
        self.server("-k")
        self.server("-w")

    def workers(self):
        """The ids of the busmeter workers that are alive in this prefix."""
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                ours = f"WINEPREFIX={self.prefix}".encode() in (process / "environ").read_bytes().split(b"\0")
                if ours and b"--worker" in (process / "cmdline").read_bytes():
                    found.append(int(process.name))
        return found

    def install(self, library, name=None):
        """Puts a DLL in system32 until the test ends, in place of Wine's own if it has one."""
        target = self.system32 / (name or library.name)
        if target.name not in self.native:
            self.native.append(target.name)
            if target.exists():
                target.rename(target.with_suffix(".wine"))
        shutil.copy(library, target)

    def restore(self):
        while self.native:
            target = self.system32 / self.native.pop()
            target.unlink(missing_ok=True)
            if target.with_suffix(".wine").exists():
                target.with_suffix(".wine").rename(target)


@contextmanager
def x_server():
    """Without one, Wine has neither DXGI nor Vulkan."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "640x480x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            number = server.stdout.readline().strip()
            assert number, "Xvfb did not start"
            yield f":{number}"
        finally:
            server.terminate()


def clone_prefix(clone, display):
    version = subprocess.run(["wine", "--version"], capture_output=True, text=True, check=True).stdout
    original = PREFIXES / "original"
    stamp = PREFIXES / "version"
    with open(PREFIXES / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != version:
            shutil.rmtree(original, ignore_errors=True)
            maker = Wine(original, display)
            try:
                maker.boot("--init")
                assert maker("-v", "win10", program="winecfg").code == 0
            finally:
                maker.stop()
            stamp.write_text(version)

        def link_or_copy(source, target):
            # Wine rewrites the registry, at the top, in place.
            (shutil.copy2 if Path(source).parent == original else os.link)(source, target)

        shutil.copytree(original, clone, symlinks=True, copy_function=link_or_copy, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def wine_session():
    assert EXE.exists(), f"{EXE} is missing; run make test-windows"
    PREFIXES.mkdir(exist_ok=True)
    with ExitStack() as stack:
        display = stack.enter_context(x_server())
        prefix = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clone-", dir=PREFIXES)))
        clone_prefix(prefix, display)
        session = Wine(prefix, display)
        stack.callback(session.stop)
        session.server("-p")
        session.boot()
        yield session


@pytest.fixture
def wine(wine_session):
    """wine(*arguments) runs busmeter.exe; wine.install(dll) changes system32 for this test."""
    yield wine_session
    wine_session.restore()
