"""The packages of `make dist`, and containers of its image with no daemon."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

from fakes.sim.launcher import libraries
from fakes.sim.launcher.machine import read_machine
from fakes.sim.launcher.main import prepare

from support.program import BUILD, ROOT, STUCK_SECONDS, Run, execute

DIST = BUILD / "dist"
VERSION = re.search(r"project\(busmeter VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
IMAGE = DIST / f"busmeter-{VERSION}-oci.tar"
DRIVER = ("libcuda.so.1", "libnvidia-ml.so.1")


def succeed(command, **options):
    run = execute(command, **options)
    assert run.code == 0, run.out + run.err
    return run


def finish(process):
    try:
        out, err = process.communicate(timeout=STUCK_SECONDS)
    finally:
        process.kill()
    return Run(process.returncode, out, err)


def open_to_all(path):
    succeed(["chmod", "-R", "a+rwX", path])


class Image:
    """The image, unpacked in a folder that any user can reach, beside a copy of the simulator."""

    def __init__(self, folder):
        self.folder = folder
        folder.chmod(0o755)
        (folder / "layout").mkdir()
        succeed(["tar", "-C", folder / "layout", "-xf", IMAGE])
        succeed(["umoci", "unpack", "--rootless", "--image", f"{folder}/layout:{VERSION}", folder / "bundle"])
        (folder / "bundle").chmod(0o755)
        self.root = folder / "bundle" / "rootfs"

        def blob(descriptor):
            return json.loads((folder / "layout/blobs" / descriptor["digest"].replace(":", "/")).read_text())

        (manifest,) = json.loads((folder / "layout/index.json").read_text())["manifests"]
        self.config = blob(blob(manifest)["config"])["config"]
        self.simulator = folder / "simulator"
        self.simulator.mkdir()
        for name in (*DRIVER, "libsim-clock.so"):
            shutil.copy(libraries.built(name), self.simulator)
        # The simulated driver needs this, and a real one only glibc.
        jansson = re.search(r"/\S+/libjansson\S+", succeed(["ldd", self.simulator / DRIVER[0]]).out)[0]
        self.jansson = Path(shutil.copy(jansson, self.simulator))

    def machine(self, description, root):
        """Lays out a simulated machine, with its driver in root/lib, and returns its variables."""
        root.mkdir()
        variables = prepare(read_machine(description), root, {})
        for link in (root / "lib").iterdir():
            if link.is_symlink() and link.name in DRIVER:
                link.unlink()
                link.symlink_to(self.simulator / link.name)
        del variables["LD_LIBRARY_PATH"]
        open_to_all(root)
        return {**variables, "LD_PRELOAD": f"{self.simulator}/libsim-clock.so:{self.jansson}"}

    def start(self, command, env, mounts=(), root=None, user=None):
        """As process 1, with a read-only root and no capabilities. A mount is (source, target, writable)."""
        root = root or self.root
        user = user or int(self.config["User"].split(":")[0])
        words = ["bwrap", "--unshare-user", "--unshare-pid", "--as-pid-1", "--die-with-parent"]
        words += ["--ro-bind", root, "/", "--proc", "/proc", "--dev", "/dev", "--ro-bind", "/sys", "/sys"]
        for name in ("proc", "dev", "sys"):
            (root / name).mkdir(exist_ok=True)
        for source, target, writable in [*mounts, (self.folder, self.folder, True)]:
            point = root / Path(target).relative_to("/")
            point.mkdir(parents=True, exist_ok=True) if Path(source).is_dir() else point.touch()
            words += ["--bind" if writable else "--ro-bind", source, target]
        for name, value in {**dict(entry.split("=", 1) for entry in self.config["Env"]), **env}.items():
            words += ["--setenv", name, value]
        return subprocess.Popen(
            [str(word) for word in (*words, "--chdir", self.config["WorkingDir"], *command)],
            env={"PATH": os.environ["PATH"]},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **({"user": user, "group": user, "extra_groups": []} if os.getuid() == 0 else {}),
        )
