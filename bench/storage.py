"""The storage rows beside fio: the same directory, file size and accesses, one at a time."""

import json
import os
import tempfile
from functools import partial
from typing import Any

from harness import Row, Tools, agreement_row, alternate, report, run

TOLERANCE = 0.15
JOBS = {
    "storage-read-4k": ("read", "--rw=randread", "--bs=4k"),
    "storage-read-1mb": ("read", "--rw=read", "--bs=1m"),
    "storage-write-4k": ("write", "--rw=randwrite", "--bs=4k"),
    "storage-write-4k-durable": ("write", "--rw=randwrite", "--bs=4k", "--sync=dsync"),
}


def our_results(tools: Tools) -> dict[str, dict[str, Any]]:
    results = json.loads(report(tools, "latency", "--only", "storage").text)["results"]
    return {result["name"]: result for result in results}


def their_medians(tools: Tools, like: dict[str, Any]) -> dict[str, float]:
    medians = {}
    direct = "refuses" not in like.get("cached_because", "") and like.get("file_system") != "tmpfs"
    with tempfile.TemporaryDirectory(dir=like["directory"]) as directory:
        fio = partial(
            run,
            tools.peers["fio"],
            "--name=storage",
            "--filename=" + directory.replace(":", "\\:") + "/file",
            f"--size={like['file_bytes']}",
            f"--direct={int(direct)}",
            "--ioengine=psync",
            "--thread",
            # As busmeter does: a core that does not take the disk's interrupts can be 20% slower.
            f"--cpus_allowed={min(os.sched_getaffinity(0))}",
            "--output-format=json",
        )
        fio("--rw=write", "--bs=1m", "--refill_buffers", "--end_fsync=1")
        for name, (direction, *options) in JOBS.items():
            (job,) = json.loads(fio(*options, "--time_based", "--runtime=400ms").text)["jobs"]
            medians[name] = float(job[direction]["clat_ns"]["percentile"]["50.000000"])
    return medians


def measure(tools: Tools) -> list[Row]:
    like = our_results(tools)["storage-read-4k"]
    our_runs, their_runs = alternate(
        tools.rounds, partial(our_results, tools), partial(their_medians, tools, like)
    )
    rows = []
    for name in JOBS:
        ours = [results[name]["value"] / 1000 for results in our_runs]
        theirs = [medians[name] / 1000 for medians in their_runs]
        title = f"{name}, {like.get('file_system', 'unknown')}{', cached' if like['cached'] else ''}"
        rows.append(agreement_row(title, ours, theirs, "us", TOLERANCE))
    return rows
