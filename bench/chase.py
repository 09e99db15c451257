"""The ladder's cache and memory rows, beside multichase on the same working sets."""

import re
from functools import partial
from pathlib import Path

from harness import Row, Tools, agreement_row, alternate, report, run

ROWS = ("l1", "l2", "memory-64mb", "memory-256mb", "memory-beyond-cache", "memory-256mb-small-pages")
TOLERANCE = 0.1
SAMPLES = 2  # of half a second each; multichase prints the best


def huge_pages_are_on() -> bool:
    """If they are not, multichase's -H tries to change the system's settings."""
    folder = Path("/sys/kernel/mm/transparent_hugepage")
    return folder.exists() and all(
        re.search(r"\[(always|madvise|defer\+madvise)\]", (folder / name).read_text())
        for name in ("enabled", "defrag")
    )


def our_ns(tools: Tools, name: str) -> float:
    return report(tools, "latency", "--only", name).value(name=name)


def their_ns(tools: Tools, size: int, huge_pages: bool) -> float:
    # One node to a line, random over all of it. By default it skips lines, and takes 64 pages at a time.
    shape = ("-m", size, "-T", size, "-s", 64, *(["-H"] if huge_pages else []))
    return float(run(tools.peers["multichase"], *shape, "-n", SAMPLES).text)


def measure(tools: Tools) -> list[Row]:
    rows = []
    for name in ROWS:
        size = int(report(tools, "latency", "--only", name).value("bytes", name=name))
        huge_pages = huge_pages_are_on() and not name.endswith("small-pages")
        ours, theirs = alternate(
            tools.rounds, partial(our_ns, tools, name), partial(their_ns, tools, size, huge_pages)
        )
        rows.append(agreement_row(name, ours, theirs, "ns", TOLERANCE))
    return rows
