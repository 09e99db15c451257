"""Runs the aarch64 build under qemu."""

import shutil

from support.program import BUILD

SHIM = BUILD / "aarch64" / "tests" / "platform" / "aarch64" / "libthrough_qemu.so"
SYSROOT = BUILD / "toolchain" / "aarch64-conda-linux-gnu" / "sysroot"


def through_qemu(shim=SHIM, sysroot=SYSROOT):
    """The emulator, and the environment in which its guest can start workers."""
    qemu = shutil.which("qemu-aarch64")
    assert qemu and shim.exists(), "run make test-aarch64"
    env = {
        "QEMU_PROGRAM": qemu,
        "QEMU_LD_PREFIX": sysroot,
        "QEMU_SET_ENV": f"LD_PRELOAD={shim}",
    }
    return qemu, env
