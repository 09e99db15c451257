"""Simulated machines, set up in the test's own process.

Starting tests/sim/run costs a Python interpreter for each run, which is more than most runs take.
"""

import contextlib
import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

from fakes.sim.launcher import ledger
from fakes.sim.launcher.machine import read_machine
from fakes.sim.launcher.main import prepare

from support.program import BUSMETER, STUCK_SECONDS, Run, environment, execute

# With this little free memory, copies over a host link shrink to the smallest size that is still judged.
# That saves two thirds of a run's time, so it suits every test that is not about default sizes.
SMALL_BUFFERS = {"free_memory": 64 * 2**20}


def simulate(machine, *arguments, program=BUSMETER, env=None, **options):
    """Runs the program once on a new simulated machine, whose driver must see no misuse."""
    inherited = environment({"CUDA_VISIBLE_DEVICES": None, **(env or {})})
    with tempfile.TemporaryDirectory(prefix="busmeter-sim-") as folder:
        variables = prepare(read_machine(json.loads(json.dumps(machine))), Path(folder), inherited)
        run = execute([program, *arguments], env={**dict.fromkeys(os.environ), **variables}, **options)
        run.stats = ledger.statistics(Path(folder, "ledger"))
    assert run.stats["gate_timeouts"] == 0
    assert run.stats["rejected"] == {}
    return run


def live_processes(session):
    """The processes of a session. One that has ended and waits to be collected is not among them."""
    found = []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if (
                os.getsid(pid) == session
                and Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
            ):
                found.append(pid)
    return found


class SimulatedMachine:
    """One machine for many runs, none of which may leave a process behind."""

    def __init__(self, machine, root):
        root.mkdir()
        self.machine, self.root = machine, root
        self.env = prepare(read_machine(machine), root, environment({"CUDA_VISIBLE_DEVICES": None}))
        device_runtime = Path(self.env["BUSMETER_SYSROOT"], "opt/cuda/lib64/libcudadevrt.a")
        device_runtime.parent.mkdir(parents=True)
        device_runtime.touch()

    def fail(self, call):
        completed = json.loads((self.root / "machine.json").read_text())
        completed["fail_call"] = read_machine({**self.machine, "fail_call": call})["fail_call"]
        (self.root / "machine.json").write_text(json.dumps(completed))

    def calls(self):
        return ledger.statistics(self.root / "ledger")["calls"]

    def start(self, *arguments, env=None, wrapper=(), **options):
        """The run has a session of its own, by which its processes are known."""
        return subprocess.Popen(
            [str(word) for word in (*wrapper, BUSMETER, *arguments)],
            env={key: str(value) for key, value in {**self.env, **(env or {})}.items()},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            start_new_session=True,
            **options,
        )

    def finish(self, process, timeout=STUCK_SECONDS):
        try:
            out, err = process.communicate(timeout=timeout)
        finally:
            process.kill()
        # The workers of a killed run are told by the kernel, and end a moment later.
        give_up = time.monotonic() + (STUCK_SECONDS / 10 if process.returncode < 0 else 0)
        while live_processes(process.pid):
            assert time.monotonic() < give_up, "a process outlived the run"
            time.sleep(0.005)
        assert "Sanitizer" not in err and "runtime error" not in err, err
        return Run(process.returncode, out, err, ledger.statistics(self.root / "ledger"))

    def run(self, *arguments, timeout=STUCK_SECONDS, **options):
        ledger.create(self.root / "ledger", len(self.machine["gpus"]))
        return self.finish(self.start(*arguments, **options), timeout)
