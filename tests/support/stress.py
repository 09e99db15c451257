"""What the stress tests share: every command at its smallest."""

import os

EXHAUSTIVE = os.environ.get("BUSMETER_STRESS") == "all"
SEED = os.environ.get("BUSMETER_STRESS_SEED", "1")

PAIR = {"gpus": [{}, {}], "l2": 4096, "queue_us": 0.001, "nvlinks": {}, "peer": {"direct": 395}}

SOME_GPU_ROWS = "gpu-l1,gpu-launch,gpu-upload-1mb,gpu-nvlink-1mb,gpu-launch-device"
COMMANDS = {
    "bandwidth": "--api cuda --size 8K --duration 0.01",
    "memories": "--api cuda --size 8K --duration 0.01 --device 0 --memory pageable,pipelined,write-combined",
    "traffics": "--api cuda --size 8K --duration 0.01 --traffic all,all-duplex --method engine",
    "routes": "--api cuda --size 8K --duration 0.01 --from 0 --to 1 --route direct,staged "
    "--initiator source,destination",
    "operations": "--api cuda --size 8K --duration 0.01 --device 0 --operation read,write",
    "small-copies": "--api cuda --latency --from 0 --to 1",
    "info": "info",
    "check": "check --api cuda",
    "latency": "latency --only " + ("gpu" if EXHAUSTIVE else SOME_GPU_ROWS),
    "sum": "sum --elements 1e3 --device 0",
}
DROP_INS = {
    "bandwidthTest": "as bandwidthTest --csv --mode=range --start=10000 --end=10000 --increment=1",
    "nvbandwidth": "as nvbandwidth -b 1 -i 1 -t 4",
    "p2pBandwidthLatencyTest": "as p2pBandwidthLatencyTest --numElems=4000",
    "gpu_bandwidth_bonanza": "as gpu_bandwidth_bonanza --transfer-size 1 --duration 1",
    "deviceQuery": "as deviceQuery",
}
EVERYTHING = [*COMMANDS, *DROP_INS]


def words(name, form="json"):
    return DROP_INS[name].split() if name in DROP_INS else [*COMMANDS[name].split(), "--format", form]
