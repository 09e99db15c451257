"""How long `busmeter check` takes, and whether it ever fails a sound machine."""

import json
import subprocess
import time
from collections import Counter

from harness import Row, Tools, ceiling_row

RUNS_IN_A_ROW = 20


def measure(tools: Tools) -> list[Row]:
    seconds = []
    verdicts: Counter[str] = Counter()
    for _ in range(RUNS_IN_A_ROW):
        start = time.perf_counter()
        done = subprocess.run(
            [tools.busmeter, "check", "--format", "json"], stdout=subprocess.PIPE, check=False
        )
        seconds.append(time.perf_counter() - start)
        verdicts[json.loads(done.stdout)["verdict"]] += 1
    tally = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    return [
        ceiling_row("`busmeter check`", seconds, "s", 2),
        Row(
            f"{RUNS_IN_A_ROW} runs in a row", tally, "", "", "pass or warn", set(verdicts) <= {"pass", "warn"}
        ),
    ]
