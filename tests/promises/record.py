"""Records what a release offers, for the tests in this folder to hold later builds to.

From tests/, after `make test`, with the release's saved reports in promises/VERSION/reports:

    python3 -m promises.record VERSION PATH/TO/THAT/busmeter PATH/TO/THAT/report.schema.json

A recorded file is never edited. Add to the tables below whatever the new release has added.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from support import releases
from support.program import execute

# Little free memory makes the default sizes small, and so the runs short.
SMALL = {"l2": 4096, "free_memory": 2**24}
PAIR = {"gpus": [{}, {}], "nvlinks": {}, "peer": {}, **SMALL}
X16 = {"gen": 5, "width": 16}
MACHINES = {
    "one": {"gpus": [{}], "l2": 4096},
    "pair": PAIR,
    "none": {"gpus": []},
    "narrow": {"gpus": [{"up": 27, "down": 27, "pcie": {"width": 8, "card": X16, "slot": X16}}], "l2": 4096},
    "corrupt": {**PAIR, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu0"}]},
    "broken": {"gpus": [{}], "init_error": 802},
    "sockets": {
        **PAIR,
        "numa": [{"id": 0}, {"id": 1}],
        "pcie": {"switch": 0},
        "acs": "redirect",
        "iommu": "DMA",
    },
    "mig": {"gpus": [{"mig": [{}, {"slices": 3}]}]},
    "large": {**PAIR, "free_memory": 2**30},
}
COMMANDS = [
    ("pair", "--api cuda"),
    ("pair", "bandwidth --api cuda --from host --to 1 --size 4KiB..64KiB --memory pinned,pageable"),
    ("one", "--api cuda --from host --to 0 --size 1M --memory pipelined,write-combined --no-verify"),
    (
        "pair",
        "--api cuda --traffic duplex,all,all-duplex,all-to-one,one-to-all,pairs --method engine --size 64K",
    ),
    (
        "pair",
        "--api cuda --from gpu0 --to gpu1 --route direct,staged --initiator source,destination --size 64K",
    ),
    (
        "pair",
        "--api cuda --device cuda:1 --operation copy,read,write --method kernel --size 64K --duration 1",
    ),
    ("pair", "--api cuda --latency --timeout 60s --deadline 1h"),
    ("sockets", "--api cuda --numa --from host --to 0 --size 64K"),
    ("one", "--no-vulkan --no-d3d12 --transfer-size 1 --duration 50 --unit GiB"),
    ("corrupt", "--api cuda --from host --to 0 --size 64K"),
    ("none", "--api cuda"),
    ("broken", "--api cuda"),
    ("one", "--api nonsense"),
    ("one", "check --expect-gpus 1 --expect-link gen5x16 --min host-to-gpu=48,gpu-to-host=48,within-gpu=900"),
    ("one", "check --expect-gpus 2 --expect-link gen6x16 --min host-to-gpu=60"),
    ("pair", "check --route staged"),
    ("narrow", "check"),
    ("none", "check"),
    ("broken", "check"),
    ("none", "check check-narrow-link.json"),
    ("none", "check no-such-file.json"),
    ("pair", "info"),
    ("sockets", "info --device gpu1"),
    ("mig", "info"),
    ("large", "latency --only gpu-l1,gpu-launch,gpu-upload-1mb,gpu-nvlink-1mb"),
    ("one", "sum --elements 1e3,1e4 --type f32,i64 --data uniform"),
    ("one", "sum --elements 1e3 --experiment duty,finish"),
    ("none", "report pasted.json"),
    ("none", "compare check-pass.json check-pass.json"),
    ("none", "compare check-pass.json check-corrupt.json --tolerance 5"),
    ("none", "compare check-pass.json check-corrupt.json check-narrow-link.json"),
]
TINY_RANGE = "--mode=range --start=10000 --end=30000 --increment=10000"
DROP_INS = [
    ("one", "bandwidthTest"),
    ("one", "bandwidthTest --demo-suite --htod"),
    ("pair", f"bandwidthTest --csv --device=1 --memory=pageable --cputiming {TINY_RANGE}"),
    ("pair", f"bandwidthTest --device=all --dtoh --dtod --wc --memory=pinned {TINY_RANGE}"),
    ("one", "bandwidthTest --device=7"),
    ("none", "bandwidthTest"),
    ("pair", "deviceQuery"),
    ("none", "deviceQuery"),
    ("pair", "p2pBandwidthLatencyTest --numElems=4000"),
    ("pair", "p2pBandwidthLatencyTest --numElems=4000 --p2p_read --sm_copy"),
    ("none", "p2pBandwidthLatencyTest"),
    ("one", "nvbandwidth -l"),
    ("pair", "nvbandwidth -b 1 -i 1"),
    ("pair", "nvbandwidth -b 1 -i 2 -t 1 device_to_device_memcpy_write_ce -j"),
    ("pair", "nvbandwidth -b 1 -i 2 -p host_to_all -v -m -s -d --loopCount 2"),
    ("pair", "nvbandwidth -b 1 -i 1 -t 0 --perfFormatter"),
    ("one", "nvbandwidth -t 4"),
    ("none", "nvbandwidth"),
    ("pair", "gpu_bandwidth_bonanza --transfer-size 1 --duration 1 --output out.csv"),
    ("one", "gpu_bandwidth_bonanza --transfer-size 1 --duration 1 --no-vulkan --no-d3d12"),
]
TOOLS = ["bandwidthTest", "nvbandwidth", "p2pBandwidthLatencyTest", "gpu_bandwidth_bonanza"]
# Values for each flag that takes one: every word that it knows, and every form.
VALUES = {
    "--api": ["cuda,vulkan,d3d12,cpu"],
    "--device": ["gpu0,0,cuda:0,vulkan:0,0000:18:00.0"],
    "--from": ["host,0"],
    "--to": ["host,0"],
    "--size": ["64MiB,1MB,8K", "4KiB..1GiB", "1M..8M+1M"],
    "--method": ["engine,kernel"],
    "--operation": ["copy,read,write"],
    "--memory": ["pinned,pageable,pipelined,write-combined"],
    "--traffic": ["alone,duplex,all,all-duplex,all-to-one,one-to-all,pairs"],
    "--route": ["direct,staged"],
    "--initiator": ["source,destination"],
    "--duration": ["5", "2s"],
    "--timeout": ["500ms"],
    "--deadline": ["1h"],
    "--format": ["text", "json", "csv", "markdown", "html", "prometheus", "svg"],
    "--output": ["%h.json", "a.csv", "a.md", "a.html", "a.prom", "a.svg", "a.txt"],
    "--unit": ["GB", "GiB"],
    "--transfer-size": ["8"],
    "--vulkan-device-group": ["0"],
    "--dxgi-adapter": ["0"],
    "--expect-gpus": ["8"],
    "--expect-link": ["gen5x16"],
    "--min": ["host-to-gpu=1,gpu-to-host=1,within-gpu=1,gpu-to-gpu=1"],
    "--only": ["cpu,memory,storage,network,gpu", "l1,l2,curve,gpu-curve"],
    "--dir": ["."],
    "--dax": ["."],
    "--server": ["127.0.0.1", "127.0.0.1:7337"],
    "--listen": ["0", "127.0.0.1:7337"],
    "--type": ["f32,f64,i32,i64"],
    "--elements": ["1000,1e4", "1e3..1e9"],
    "--data": ["harmonic,uniform"],
    "--experiment": ["launch,duty,finish,crossover"],
    "--tolerance": ["5"],
}


def in_new_folder(observe, program, machine, line, *more):
    with tempfile.TemporaryDirectory() as folder:
        return {
            "machine": machine,
            "line": line,
            **observe(program, MACHINES[machine], line, Path(folder), *more),
        }


def record(version, program, schema):
    overview = execute([program, "--help"]).out.partition("Examples:")[0]
    helps = {name: execute([program, name, "--help"]).out for name in re.findall(r"^  (\w+)", overview, re.M)}
    helps |= {f"as {tool}": execute([program, "as", tool, "--help"]).out for tool in TOOLS}
    reports = releases.reports_of(version)
    return {
        "flags": {command: releases.flags_in(text) for command, text in helps.items()},
        "values": VALUES,
        "explained": releases.explained(program),
        "schema_keys": sorted(releases.schema_keys(json.loads(schema.read_text()))),
        "machines": MACHINES,
        "commands": [in_new_folder(releases.observe_command, program, *case, reports) for case in COMMANDS],
        "drop_ins": [in_new_folder(releases.observe_drop_in, program, *case) for case in DROP_INS],
        "reports": {
            path.name: releases.observe_saved(program, path) for path in sorted(reports.glob("*.json"))
        },
    }


if __name__ == "__main__":
    version, program, schema = sys.argv[1:]
    releases.write_interface(version, record(version, Path(program).resolve(), Path(schema)))
