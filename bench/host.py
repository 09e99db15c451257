"""The CPU's reads, writes and copies, beside the best of likwid-bench's kernels for each."""

import json
import re
import statistics
from functools import partial
from pathlib import Path

from harness import Row, Tools, alternate, ratio_row, report, run

BYTES = 2**30
KERNELS = {"read": ("load",), "write": ("store", "store_mem"), "copy": ("copy", "copy_mem")}
ITERATIONS = 4


def our_rates(tools: Tools, operation: str, traffic: str) -> list[float]:
    """Of each method."""
    output = report(
        tools, "--api", "cpu", "--operation", operation, "--traffic", traffic, "--size", str(BYTES)
    )
    return [float(result["value"]) for result in json.loads(output.text)["results"]]


def their_rates(tools: Tools, operation: str, threads: int) -> list[float]:
    """Of each kernel."""
    flags = Path("/proc/cpuinfo").read_text().split()
    widths = [suffix for suffix, flag in (("_avx", "avx"), ("_avx512", "avx512f")) if flag in flags] or [""]
    # Its size covers all of a kernel's arrays, and it counts a copy's read and write.
    arrays = 2 if operation == "copy" else 1
    rates = []
    for kernel in (name + width for name in KERNELS[operation] for width in widths):
        work = f"N:{arrays * BYTES // 1000}kB:{threads}"
        text = run(tools.peers["likwid-bench"], "-t", kernel, "-w", work, "-i", ITERATIONS).text
        (megabytes,) = re.findall(r"^MByte/s:\s*([\d.]+)", text, re.MULTILINE)
        rates.append(float(megabytes) / 1000 / arrays)
    return rates


def best(rounds: list[list[float]]) -> tuple[float, ...]:
    """The rates of the variant with the best median. Each round's best would favour likwid."""
    return max(zip(*rounds, strict=True), key=statistics.median)


def measure(tools: Tools) -> list[Row]:
    cores = json.loads(report(tools, "info", "--api", "cpu").text)["host"]["cpu"]["usable_cores"]
    rows = []
    for traffic, threads in (("alone", 1), ("all", cores)):
        for operation in KERNELS:
            ours, theirs = alternate(
                tools.rounds,
                partial(our_rates, tools, operation, traffic),
                partial(their_rates, tools, operation, threads),
            )
            rows.append(
                ratio_row(
                    f"{operation}, {threads} of {cores} cores", best(ours), best(theirs), "GB/s", least=0.97
                )
            )
    return rows
