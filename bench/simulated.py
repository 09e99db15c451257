"""Running `busmeter check` on a simulated node of eight GPUs. It needs the simulator's build."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from harness import Tools

SIMULATOR = Path(__file__).resolve().parent.parent / "tests" / "sim" / "run"
NODE = {"gpus": [{"nvlinks": {"count": 18}}] * 8, "peer": {"access": True}}


def simulated_check(tools: Tools, **settings: object) -> tuple[str, float]:
    """The report, and the simulated seconds. `settings` are added to the machine's description."""
    with tempfile.TemporaryDirectory() as scratch:
        machine, totals = Path(scratch, "machine.json"), Path(scratch, "totals.json")
        machine.write_text(json.dumps({**NODE, **settings}))
        libraries = str(tools.busmeter.resolve().parent / "tests" / "sim")
        report = subprocess.check_output(
            [str(SIMULATOR), str(machine), str(tools.busmeter), "check", "--format", "json"],
            env={"BUSMETER_SIM_LIBS": libraries, **os.environ, "BUSMETER_SIM_STATS": str(totals)},
            text=True,
        )
        return report, float(json.loads(totals.read_text())["simulated_seconds"])
