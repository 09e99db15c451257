"""Builds the machine's files, runs the command among them, and ends as the command did."""

from __future__ import annotations

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from . import ledger, libraries, numa, sysfs
from .machine import read_machine
from .section import Json, MachineError

# As env and timeout do, keep clear of the codes that the command may use.
EXIT_BAD_SETUP = 125
EXIT_CANNOT_START = 127


def _joined(*parts: str | None) -> str:
    return ":".join(part for part in parts if part)


def prepare(machine: Json, root: Path, inherited: Mapping[str, str]) -> dict[str, str]:
    """Fills `root`, and returns the `inherited` environment with the variables that point at it."""
    libraries.install(machine, root / "lib")
    sysfs.build(machine, root)
    ledger.create(root / "ledger", len(machine["gpus"]))
    (root / "machine.json").write_text(json.dumps(machine))
    environment = dict(inherited)
    preload = [libraries.built("libsim-clock.so")]
    if machine["numa"]:
        numa.write_topology(machine["numa"], root / "topology.xml")
        preload.append(libraries.built("libsim-numa.so"))
        environment |= {
            "HWLOC_XMLFILE": str(root / "topology.xml"),
            "HWLOC_THISSYSTEM": "1",
            "BUSMETER_SIM_PLACEMENT": str(machine["placement"]),
            "BUSMETER_SIM_HOME_NODE": str(
                next(n["id"] for n in machine["numa"] if n["cpus"] and n["allowed"])
            ),
        }
    if machine["nccl"]["absent"]:
        # The search would otherwise find a real one.
        environment.setdefault("BUSMETER_NCCL", str(root / "lib" / "libnccl.so.2"))
    if machine["hostname"]:
        environment["BUSMETER_SIM_HOSTNAME"] = machine["hostname"]
    if not machine["vulkan"]:
        environment |= dict.fromkeys(("VK_ICD_FILENAMES", "VK_DRIVER_FILES"), str(root / "no-driver.json"))
    return environment | {
        "BUSMETER_SYSROOT": str(root),
        "BUSMETER_SIM_MACHINE": str(root / "machine.json"),
        "BUSMETER_SIM_LEDGER": str(root / "ledger"),
        "LD_LIBRARY_PATH": _joined(str(root / "lib"), inherited.get("LD_LIBRARY_PATH")),
        "LD_PRELOAD": _joined(*map(str, preload), inherited.get("LD_PRELOAD")),
        # LeakSanitizer misjudges a loaded library's thread-local storage at some addresses, and crashes.
        "ASAN_OPTIONS": _joined(
            inherited.get("ASAN_OPTIONS"), "verify_asan_link_order=0:intercept_tls_get_addr=0"
        ),
    }


def _run(command: list[str], environment: dict[str, str]) -> int:
    child: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def forward(number: int, _frame: object) -> None:
        if child:
            child.send_signal(number)
        else:
            early.append(number)

    for forwarded in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(forwarded, forward)
    try:
        child = subprocess.Popen(command, env=environment, close_fds=False)
    except OSError as error:
        print(f"run: {command[0]}: {error.strerror}", file=sys.stderr)
        return EXIT_CANNOT_START
    for number in early:
        child.send_signal(number)
    return child.wait()


def _die_by(number: int) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)


def main(arguments: list[str]) -> int:
    if len(arguments) < 2:
        print("usage: run MACHINE.json COMMAND...", file=sys.stderr)
        return EXIT_BAD_SETUP
    try:
        machine = read_machine(json.loads(Path(arguments[0]).read_text()))
        with tempfile.TemporaryDirectory(prefix="busmeter-sim-") as folder:
            code = _run(arguments[1:], prepare(machine, Path(folder), os.environ))
            if destination := os.environ.get("BUSMETER_SIM_STATS"):
                Path(destination).write_text(json.dumps(ledger.statistics(Path(folder, "ledger")), indent=1))
    except (MachineError, OSError, ValueError) as error:
        print(f"run: {arguments[0]}: {error}", file=sys.stderr)
        return EXIT_BAD_SETUP
    if code < 0:
        _die_by(-code)
    return code
