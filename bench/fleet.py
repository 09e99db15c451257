"""How long `busmeter compare` takes over a fleet, and in how much memory. It needs the simulator's build."""

import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Row, Tools, ceiling_row
from simulated import simulated_check

FIGURES = ("value", "low", "high", "peak", "trough")
SCATTER = 0.01
SLOW_EVERY = 100
SLOW_SHARE = 0.85
# Nodes, seconds, MB.
BARS = [(1_000, 3, None), (10_000, 30, 500)]


def write_fleet(report: str, folder: Path, nodes: range) -> None:
    """The report as busmeter laid it out, with each node's own name and figures."""
    template = json.loads(report)
    template["host"]["name"] = "@@"
    rates = [result["value"] for result in template["results"]]
    for result in template["results"]:
        result.update(dict.fromkeys(FIGURES, "@@"))
    text = json.dumps(template, indent=2).replace("%", "%%").replace('"@@"', "%s")
    for node in nodes:
        chance = random.Random(node)
        share = SLOW_SHARE if node % SLOW_EVERY == 0 else 1
        values = [rate * share * chance.gauss(1, SCATTER) for rate in rates]
        figures = [f"{value * step:.7g}" for value in values for step in (1, 0.998, 1.002, 1.004, 0.99)]
        (folder / f"node{node:05}.json").write_text(text % (f'"node{node:05}"', *figures))


def compare(tools: Tools, folder: Path) -> tuple[float, float, set[str]]:
    """Seconds, the most memory in MB, and the hosts that failed."""
    start = time.perf_counter()
    with subprocess.Popen(
        [tools.busmeter, "compare", folder, "--format", "json"],
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    ) as process:
        assert process.stdout is not None
        output = process.stdout.read()
        usage = os.wait4(process.pid, 0)[2]
    seconds = time.perf_counter() - start
    failed = {finding["host"] for finding in json.loads(output)["findings"] if finding["severity"] == "fail"}
    return seconds, usage.ru_maxrss * 1024 / 1e6, failed


def measure(tools: Tools) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        report = simulated_check(tools)[0]
        folder = Path(scratch) / "results"
        folder.mkdir()
        written = 0
        for nodes, most_seconds, most_megabytes in BARS:
            write_fleet(report, folder, range(written, nodes))
            written = nodes
            seconds, megabytes, failed = zip(
                *(compare(tools, folder) for _ in range(tools.rounds)), strict=True
            )
            slow = {f"node{node:05}" for node in range(0, nodes, SLOW_EVERY)}
            rows.append(ceiling_row(f"{nodes:,} reports of 8-GPU nodes", seconds, "s", most_seconds))
            if most_megabytes is not None:
                rows.append(ceiling_row("the same, memory", megabytes, "MB", most_megabytes))
            named = f"{len(failed[0] & slow)} slow, {len(failed[0] - slow)} sound"
            rows.append(
                Row("nodes that fail", named, "", "", f"the {len(slow)} slow ones", failed[0] == slow)
            )
    return rows
