"""How long `busmeter check` takes, and whether it ever fails a sound machine, quiet or busy."""

import json
import subprocess
import time
from collections import Counter

from harness import STREAMING, Output, Row, Tools, ceiling_row, running

RUNS_IN_A_ROW = 30
MOST_WARNINGS = 2


def check(tools: Tools, *options: str) -> Output:
    start = time.perf_counter()
    command = [str(tools.busmeter), "check", "--format", "json", *options]
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    return Output(done.stdout, time.perf_counter() - start)


def verdict_row(name: str, runs: list[Output], most_warnings: int) -> Row:
    reports = [json.loads(run.text) for run in runs]
    verdicts = Counter(report["verdict"] for report in reports)
    excused = sum(any(f["code"] == "host-busy" for f in report["findings"]) for report in reports)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    held = set(verdicts) <= {"pass", "warn"} and verdicts["warn"] <= most_warnings
    bar = f"no failure, at most {most_warnings} warnings" if most_warnings else "all pass"
    return Row(name, tally + (f"; {excused} note a busy host" if excused else ""), "", "", bar, held)


def measure(tools: Tools) -> list[Row]:
    quiet = [check(tools) for _ in range(RUNS_IN_A_ROW)]
    with running(tools, *STREAMING):
        busy = [check(tools) for _ in range(RUNS_IN_A_ROW)]
    passive = [check(tools, "--passive") for _ in range(10)]
    with running(tools, "check", "--burn", "30s"):
        beside_load = [check(tools, "--passive") for _ in range(20)]
    return [
        ceiling_row("`busmeter check`", [run.seconds for run in quiet], "s", 1),
        verdict_row("30 checks, with the host as it is", quiet, MOST_WARNINGS),
        verdict_row("30 checks, while every core streams memory", busy, MOST_WARNINGS),
        ceiling_row("`busmeter check --passive`", [run.seconds for run in passive], "s", 0.4),
        ceiling_row("the same, beside a burn", [run.seconds for run in beside_load], "s", 0.4),
        verdict_row("20 passive checks beside a burn", beside_load, 0),
    ]
