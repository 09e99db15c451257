"""What the stress tests share: every command at its smallest, and a simulated machine for many runs."""

import contextlib
import json
import os
import subprocess
import time
from pathlib import Path

from fakes.sim.launcher import ledger
from fakes.sim.launcher.machine import read_machine
from fakes.sim.launcher.main import prepare

from support.program import BUSMETER, STUCK_SECONDS, Run

EXHAUSTIVE = os.environ.get("BUSMETER_STRESS") == "all"
SEED = os.environ.get("BUSMETER_STRESS_SEED", "1")

PAIR = {"gpus": [{}, {}], "l2": 4096, "queue_us": 0.001, "nvlinks": {"count": 2}, "peer": {"direct": 44}}

SOME_GPU_ROWS = "gpu-l1,gpu-launch,gpu-upload-1mb,gpu-nvlink-1mb,gpu-launch-device"
COMMANDS = {
    "bandwidth": "--api cuda --size 8K --duration 0.01",
    "memories": "--api cuda --size 8K --duration 0.01 --device 0 --memory pageable,pipelined,write-combined",
    "traffics": "--api cuda --size 8K --duration 0.01 --traffic all,all-duplex --method engine",
    "routes": "--api cuda --size 8K --duration 0.01 --from 0 --to 1 --route direct,staged "
    "--initiator source,destination",
    "operations": "--api cuda --size 8K --duration 0.01 --device 0 --operation read,write",
    "small-copies": "--api cuda --latency --from 0 --to 1",
    "info": "info",
    "check": "check --api cuda",
    "latency": "latency --only " + ("gpu" if EXHAUSTIVE else SOME_GPU_ROWS),
    "sum": "sum --elements 1e3 --device 0",
}
DROP_INS = {
    "bandwidthTest": "as bandwidthTest --csv --mode=range --start=10000 --end=10000 --increment=1",
    "nvbandwidth": "as nvbandwidth -b 1 -i 1 -t 4",
    "p2pBandwidthLatencyTest": "as p2pBandwidthLatencyTest --numElems=4000",
    "gpu_bandwidth_bonanza": "as gpu_bandwidth_bonanza --transfer-size 1 --duration 1",
    "deviceQuery": "as deviceQuery",
}
EVERYTHING = [*COMMANDS, *DROP_INS]


def words(name, form="json"):
    return DROP_INS[name].split() if name in DROP_INS else [*COMMANDS[name].split(), "--format", form]


def living(session):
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


class Stage:
    """As tests/sim/run, without a Python to start for each run or to stand between a signal and busmeter."""

    def __init__(self, machine, root):
        root.mkdir()
        self.machine, self.root = machine, root
        self.env = {**prepare(read_machine(machine), root), "LC_ALL": "C"}
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        device_runtime = Path(self.env["BUSMETER_SYSROOT"], "opt/cuda/lib64/libcudadevrt.a")
        device_runtime.parent.mkdir(parents=True)
        device_runtime.touch()

    def fail(self, call):
        completed = json.loads((self.root / "machine.json").read_text())
        completed["fail_call"] = read_machine({**self.machine, "fail_call": call})["fail_call"]
        (self.root / "machine.json").write_text(json.dumps(completed))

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

    def finish(self, process, patience=STUCK_SECONDS):
        try:
            out, err = process.communicate(timeout=patience)
        finally:
            process.kill()
        # The workers of a killed run are told by the kernel, and end a moment later.
        give_up = time.monotonic() + (STUCK_SECONDS / 10 if process.returncode < 0 else 0)
        while living(process.pid):
            assert time.monotonic() < give_up, "a process outlived the run"
            time.sleep(0.005)
        assert "Sanitizer" not in err and "runtime error" not in err, err
        return Run(process.returncode, out, err, ledger.statistics(self.root / "ledger"))

    def run(self, *arguments, patience=STUCK_SECONDS, **options):
        ledger.create(self.root / "ledger", len(self.machine["gpus"]))
        return self.finish(self.start(*arguments, **options), patience)
