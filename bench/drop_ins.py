"""Each drop-in beside its original."""

import re
from collections.abc import Callable

from harness import Output, Row, Tools, alternate, ratio_row, run

AGREEMENT = 0.03
# Small copies measure the cost of a call, which moves by a fifth from run to run.
SMALL_AGREEMENT = 0.08
SMALL_ROUNDS_FACTOR = 5
SMALL_RANGE = ("--htod", "--dtoh", "--mode=range", "--start=16000", "--end=20000", "--increment=1000")


def side_by_side(tools: Tools, tool: str, rounds: int, *arguments: str) -> tuple[list[Output], list[Output]]:
    return alternate(
        rounds,
        lambda: run(tools.busmeter, "as", tool, *arguments),
        lambda: run(tools.peers[tool], *arguments),
    )


def agreement_row(
    name: str, runs: tuple[list[Output], list[Output]], read: Callable[[Output], float], unit: str = "GB/s"
) -> Row:
    """Within 3%, or within either program's range from run to run."""
    ours, theirs = ([read(output) for output in outputs] for outputs in runs)
    slack = max(AGREEMENT, *((max(values) - min(values)) / max(values) for values in (ours, theirs)))
    return ratio_row(name, ours, theirs, unit, least=1 - slack, most=1 + slack)


def finder(pattern: str) -> Callable[[Output], float]:
    return lambda output: float(re.findall(pattern, output.text)[0])


def time_row(name: str, runs: tuple[list[Output], list[Output]], most: float) -> Row:
    return ratio_row(name, [r.seconds for r in runs[0]], [r.seconds for r in runs[1]], "s", most=most)


def device_query(tools: Tools) -> Row:
    (ours,), (theirs,) = side_by_side(tools, "deviceQuery", 1)
    # The first line holds the program's path.
    differing = set(ours.text.splitlines()[1:]) ^ set(theirs.text.splitlines()[1:])
    return Row("deviceQuery, lines that differ", str(len(differing)), "", "", "none", not differing)


def small_row(tag: str, runs: tuple[list[Output], list[Output]]) -> Row:
    read = finder(rf"{tag}.*?= ([\d.]+) GB/s.*Size = 20000 ")
    ours, theirs = ([read(output) for output in outputs] for outputs in runs)
    name = f"bandwidthTest, {tag} at 20000 bytes, in {len(ours)} rounds"
    return ratio_row(name, ours, theirs, "GB/s", least=1 - SMALL_AGREEMENT, most=1 + SMALL_AGREEMENT)


def bandwidth_test(tools: Tools) -> list[Row]:
    quick = side_by_side(tools, "bandwidthTest", tools.rounds, "--csv")
    shmoo = side_by_side(tools, "bandwidthTest", tools.rounds, "--csv", "--htod", "--mode=shmoo")
    small = side_by_side(tools, "bandwidthTest", SMALL_ROUNDS_FACTOR * tools.rounds, "--csv", *SMALL_RANGE)
    return [
        *(
            agreement_row(f"bandwidthTest, {tag}", quick, finder(rf"{tag}.*?= ([\d.]+)"))
            for tag in ("H2D", "D2H", "D2D")
        ),
        *(small_row(tag, small) for tag in ("H2D", "D2H")),
        *(
            agreement_row(
                f"bandwidthTest, shmoo H2D at {size} bytes",
                shmoo,
                finder(rf"= ([\d.]+) GB/s.*Size = {size} "),
            )
            for size in (1000000, 68000000)
        ),
        time_row("bandwidthTest, one shmoo", shmoo, 1 / 2),
    ]


def nvbandwidth(tools: Tools) -> list[Row]:
    # The original takes half a minute a round.
    rounds = min(tools.rounds, 3)
    peer = tools.peers["nvbandwidth"]
    # With 0.10's layout the default suite has that version's nine new tests too, so each gets a row.
    layout = ["--layout", "0.10"] if "Version: v0.10" in run(peer, "--list").text else []
    suite = alternate(rounds, lambda: run(tools.busmeter, "as", "nvbandwidth", *layout), lambda: run(peer))
    tests = [name for name in re.findall(r"^SUM (\S+)", suite[1][0].text, re.MULTILINE) if "all" not in name]
    return [
        *(
            agreement_row(
                f"nvbandwidth, `{name}`",
                suite,
                finder(rf"SUM {name} (\S+)"),
                "ns" if "latency" in name else "GB/s",
            )
            for name in tests
        ),
        time_row("nvbandwidth, the whole suite", suite, 1 / 10),
    ]


def p2p_test(tools: Tools) -> list[Row]:
    runs = side_by_side(tools, "p2pBandwidthLatencyTest", tools.rounds)
    return [
        agreement_row(
            f"p2pBandwidthLatencyTest, {kind.lower()}, first cell",
            runs,
            finder(rf"{kind} P2P=Enabled.*\n.*\n +0 +(\S+)"),
        )
        for kind in ("Unidirectional", "Bidirectional")
    ]


def measure(tools: Tools) -> list[Row]:
    return [device_query(tools), *bandwidth_test(tools), *nvbandwidth(tools), *p2p_test(tools)]
