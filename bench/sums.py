"""The one-pass sum beside CUB's DeviceReduce::Sum, and the threaded sum beside the all-core read."""

from harness import Output, Row, Tools, alternate, ceiling_row, ratio_row, report, run

LENGTHS = [10**exponent for exponent in range(3, 10)]
TYPES = ("f32", "f64", "i32", "i64")
F32_BARS = dict(zip(LENGTHS, (1.2, 1.2, 1.2, 1.2, 1.1, 1.01, 1), strict=True))


def their_rate(output: Output, kind: str, elements: int) -> float:
    (line,) = (line for line in output.text.splitlines() if line.startswith(f"{kind} {elements} "))
    return elements * int(kind[1:]) / 8 / float(line.split()[2])


def beside_cub(tools: Tools) -> list[Row]:
    arguments = ("--experiment", "finish", "--type", ",".join(TYPES), "--elements", "1e3..1e9")
    ours, theirs = alternate(
        min(tools.rounds, 3),
        lambda: report(tools, "sum", *arguments, "--data", "uniform"),
        lambda: run(tools.peers["cub_sum"], *LENGTHS),
    )

    def row(kind: str, elements: int, least: float) -> Row:
        return ratio_row(
            f"one-pass, {kind}, 1e{len(str(elements)) - 1}",
            [r.value(name="one-pass", type=kind, elements=elements) for r in ours],
            [their_rate(r, kind, elements) for r in theirs],
            "GB/s",
            least,
        )

    longest = {"name": "one-pass", "type": "f32", "elements": LENGTHS[-1]}
    rates, limits = ([r.value(key, **longest) for r in ours] for key in ("value", "limit"))
    return [
        *(row("f32", elements, least) for elements, least in F32_BARS.items()),
        ratio_row("the last, against clock x bus width", rates, limits, "GB/s", 0.96),
        # Of the other types, the length at which each comes closest to losing.
        *(min((row(kind, n, 1) for n in LENGTHS), key=lambda r: float(r.figure)) for kind in TYPES[1:]),
    ]


def measure(tools: Tools) -> list[Row]:
    read = ("--api", "cpu", "--operation", "read", "--traffic", "all", "--size", "2GB")
    sums, reads = alternate(
        tools.rounds,
        lambda: report(tools, "sum", "--api", "cpu", "--elements", "5e8").value(name="threads"),
        lambda: report(tools, *read).value(),
    )
    return [
        *beside_cub(tools),
        ratio_row("threads, against busmeter's all-core read", sums, reads, "GB/s", 0.9),
        ceiling_row("default run", [report(tools, "sum").seconds], "s", 10),
    ]
