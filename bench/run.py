#!/usr/bin/env python3
"""Measures busmeter beside the peers at the given paths, and prints the tables of docs/performance.md."""

import argparse
import json
import sys
from collections.abc import Callable
from pathlib import Path

import chase
import checkup
import drop_ins
import host
import ladder
import network
import patterns
import storage
import sums
import transfers
from harness import Row, Tools, report, table

SUITES: dict[str, tuple[Callable[[Tools], list[Row]], list[str]]] = {
    "transfers": (transfers.measure, ["nvbandwidth"]),
    "patterns": (patterns.measure, ["nvbandwidth"]),
    "host": (host.measure, ["likwid-bench"]),
    "ladder": (ladder.measure, []),
    "network": (network.measure, ["sockperf"]),
    "chase": (chase.measure, ["multichase"]),
    "storage": (storage.measure, ["fio"]),
    "sum": (sums.measure, ["cub_sum"]),
    "check": (checkup.measure, []),
    "drop-ins": (
        drop_ins.measure,
        ["bandwidthTest", "deviceQuery", "nvbandwidth", "p2pBandwidthLatencyTest"],
    ),
}


def main() -> int:
    peer_names = sorted({name for _, names in SUITES.values() for name in names})
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--busmeter", type=Path, default=Path(__file__).parent.parent / "build" / "busmeter")
    for name in peer_names:
        parser.add_argument(f"--{name}", dest=name, type=Path, metavar="PATH")
    parser.add_argument(
        "--only", nargs="+", choices=SUITES, help="default: every suite whose peers are given"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = vars(parser.parse_args())
    peers = {name: options[name] for name in peer_names if options[name]}
    possible = [suite for suite, (_, names) in SUITES.items() if set(names) <= set(peers)]
    chosen = options["only"] or possible
    if not set(chosen) <= set(possible):
        parser.error(
            "give the path of each peer: "
            + "; ".join(f"{s} needs {', '.join(n)}" for s, (_, n) in SUITES.items())
        )

    tools = Tools(options["busmeter"], peers, options["rounds"])
    machine = json.loads(report(tools, "info").text)
    gpus = [device["name"] for device in machine["devices"] if not device["software"]]
    drivers = [
        f"{driver['name']} {driver['version']}" for driver in machine["drivers"] if "version" in driver
    ]
    print(", ".join([machine["host"]["cpu"].get("model", "unknown CPU"), *gpus, *drivers]))
    missed = False
    for suite in chosen:
        rows = SUITES[suite][0](tools)
        print(f"\n## {suite}\n\n{table(rows)}", flush=True)
        missed = missed or any(row.held is False for row in rows)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
