"""The time and memory of the whole latency ladder, and its GPU rows against figures published for Hopper."""

import statistics

from harness import Row, Tools, ceiling_row, describe, peak_gibibytes, report

# Cycles. They span the measurements of MT4G, of Luo et al. and of gpu-benches, with a margin.
HOPPER = {"gpu-shared": (23, 35), "gpu-l1": (30, 42), "gpu-l2": (200, 300), "gpu-global": (550, 900)}


def measure(tools: Tools) -> list[Row]:
    runs = [report(tools, "latency") for _ in range(tools.rounds)]
    rows = [
        ceiling_row("default ladder", [r.seconds for r in runs], "s", 6),
        ceiling_row("default ladder, host memory", [peak_gibibytes(tools, "latency")], "GiB", 2),
    ]
    for name, (least, most) in HOPPER.items():
        cycles = [r.value("cycles", name=name) for r in runs]
        held = least <= round(statistics.median(cycles)) <= most
        rows.append(Row(f"`{name}`", describe(cycles, "cycles"), "", "", f"{least} to {most}", held))
    return rows
