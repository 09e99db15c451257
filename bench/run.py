#!/usr/bin/env python3
"""Measures busmeter beside the peers at the given paths, for the tables of docs/performance.md."""

import argparse
import json
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import busy_host
import chase
import checkup
import collectives
import drop_ins
import eight_gpus
import endurance
import fleet
import host
import judging
import ladder
import logs
import network
import patterns
import storage
import sums
import transfers
from harness import Row, Tools, report, table
from page import has_table, with_table

SUITES: dict[str, tuple[Callable[[Tools], list[Row]], list[str]]] = {
    "transfers": (transfers.measure, ["nvbandwidth"]),
    "patterns": (patterns.measure, ["nvbandwidth"]),
    "busy-host": (busy_host.measure, ["nvbandwidth"]),
    "host": (host.measure, ["likwid-bench"]),
    "ladder": (ladder.measure, []),
    "network": (network.measure, ["sockperf"]),
    "chase": (chase.measure, ["multichase"]),
    "storage": (storage.measure, ["fio"]),
    "sum": (sums.measure, ["cub_sum"]),
    "check": (checkup.measure, []),
    "eight-gpus": (eight_gpus.measure, []),
    "endurance": (endurance.measure, ["cuda_memtest", "gpu_burn"]),
    "collectives": (collectives.measure, ["all_reduce_perf"]),
    "fleet": (fleet.measure, []),
    "judging": (judging.measure, []),
    "logs": (logs.measure, []),
    "drop-ins": (
        drop_ins.measure,
        ["bandwidthTest", "deviceQuery", "nvbandwidth", "p2pBandwidthLatencyTest"],
    ),
}


def describe_machine(tools: Tools) -> str:
    info = json.loads(report(tools, "info").text)
    cpu = info["host"]["cpu"]
    gpus = [device["name"] for device in info["devices"] if not device["software"]]
    drivers = [f"driver {d['version']}" for d in info["drivers"] if d["name"] == "nvml" and "version" in d]
    return ", ".join(
        [f"{cpu['usable_cores']} cores of {cpu.get('model', 'an unknown CPU')}", *gpus, *drivers]
    )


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
    parser.add_argument(
        "--write", type=Path, metavar="PAGE", help="replace these suites' tables in that page"
    )
    options = vars(parser.parse_args())
    peers = {name: options[name] for name in peer_names if options[name]}
    possible = [suite for suite, (_, names) in SUITES.items() if set(names) <= set(peers)]
    chosen = options["only"] or possible
    if not set(chosen) <= set(possible):
        parser.error(
            "give the path of each peer: "
            + "; ".join(f"{s} needs {', '.join(n)}" for s, (_, n) in SUITES.items())
        )

    page = options["write"]
    if page and (absent := [suite for suite in chosen if not has_table(page.read_text(), suite)]):
        parser.error(f"{page} has no place for the table of {', '.join(absent)}")

    tools = Tools(options["busmeter"], peers, options["rounds"])
    machine = describe_machine(tools)
    status = 0
    for suite in chosen:
        try:
            rows = SUITES[suite][0](tools)
        except subprocess.CalledProcessError as error:
            print(f"{suite}: {error}", file=sys.stderr)
            status = 2
            continue
        setting = f"{machine}; {tools.rounds} round{'s' * (tools.rounds > 1)}.\n\n"
        print(f"## {suite}\n\n{setting}{table(rows, with_bars=True)}\n", flush=True)
        if page:
            page.write_text(with_table(page.read_text(), suite, setting + table(rows, with_bars=False)))
        status = max(status, int(any(row.held is False for row in rows)))
    return status


if __name__ == "__main__":
    sys.exit(main())
