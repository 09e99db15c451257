"""How long judging takes as the GPUs double, on reports with every pair. It needs the simulator's build."""

import copy
import json
import random
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from harness import Row, Tools, ceiling_row, describe
from simulated import simulated_check

GPU_COUNTS = (32, 64, 128)
MOST_SECONDS = 1
SCATTER = 0.01
SLOW_SHARE = 0.4


def widened(report: dict[str, Any], count: int, slow_every: int) -> dict[str, Any]:
    """The report with `count` GPUs and an engine copy on every path. Every so many paths are slow."""
    chance = random.Random(count)
    names = [f"gpu{index}" for index in range(count)]
    devices = [copy.deepcopy(report["devices"][0]) for _ in names]
    for index, device in enumerate(devices):
        device.update(id=names[index], pci=f"0000:{index + 1:02x}:00.0", apis={"cuda": index})
        device["peers"] = {"cuda": names[:index] + names[index + 1 :]}
    lone = [r for r in report["results"] if (r.get("traffic"), r.get("method")) == ("alone", "engine")]
    results = []
    for source in ["host", *names]:
        for target in ["host", *names][source == "host" :]:
            like = ("host" if source == "host" else "gpu0", "host" if target == "host" else "gpu1")
            like = ("gpu0", "gpu0") if source == target else like
            result = dict(next(r for r in lone if (r["from"], r["to"]) == like))
            result.update({"from": source, "to": target, "initiator": target if source == "host" else source})
            slow = slow_every > 0 and chance.randrange(slow_every) == 0
            result["value"] *= chance.gauss(SLOW_SHARE if slow else 1, SCATTER)
            results.append(result)
    return {**report, "devices": devices, "results": results, "telemetry": []}


def seconds_to_check(tools: Tools, path: Path, due: int) -> float:
    start = time.perf_counter()
    done = subprocess.run([tools.busmeter, "check", path], stdout=subprocess.DEVNULL, check=False)
    if done.returncode != due:
        raise subprocess.CalledProcessError(done.returncode, done.args)
    return time.perf_counter() - start


def measure(tools: Tools) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        report = json.loads(simulated_check(tools)[0])
        path = Path(scratch) / "wide.json"
        for count, slow_every in [*((count, 0) for count in GPU_COUNTS), (GPU_COUNTS[-1], 3)]:
            path.write_text(json.dumps(widened(report, count, slow_every)))
            seconds = [seconds_to_check(tools, path, int(slow_every > 0)) for _ in range(tools.rounds)]
            name = f"{count} GPUs" + (", a third of the paths slow" if slow_every else "")
            if count == GPU_COUNTS[-1]:
                rows.append(ceiling_row(name, seconds, "s", MOST_SECONDS))
            else:
                rows.append(Row(name, describe(seconds, "s"), "", "", "", None))
    return rows
