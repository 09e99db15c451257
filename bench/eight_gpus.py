"""An estimate of how long `busmeter check` takes on eight GPUs, from the simulator and one real GPU."""

import json

from harness import Row, Tools, ceiling_row, describe, report
from simulated import simulated_check

GPUS = 8
# Starts the drivers, opens a GPU for several streams as `check` does, moves next to nothing, and closes it.
START_UP = (
    "--api",
    "cuda",
    "--device",
    "cuda:0",
    "--method",
    "engine",
    "--traffic",
    "duplex",
    "--size",
    "4KiB",
)


def measure(tools: Tools) -> list[Row]:
    runs = [report(tools, *START_UP) for _ in range(tools.rounds)]
    start_ups = [run.seconds for run in runs]
    # The cache sets the sizes of the copies.
    cache = json.loads(runs[0].text)["devices"][0]["cuda"]["l2_cache_size"]
    simulated = simulated_check(tools, l2=cache)[1]
    return [
        Row("starting, opening and closing one GPU, measured", describe(start_ups, "s"), "", "", "", None),
        Row("the copies and tests of eight, simulated", describe([simulated], "s"), "", "", "", None),
        ceiling_row("estimate: that, and eight start-ups", [simulated + GPUS * s for s in start_ups], "s", 5),
    ]
