"""The test of all memory beside cuda_memtest, and the burn beside gpu-burn."""

import json
import statistics
import subprocess
import time

from checkup import check
from harness import Row, Tools, ratio_row, run

BURN_SECONDS = 20
# NVML averages power over a second, so the readings at the start of a load are left out.
SETTLING_SECONDS = 2
FULL_LOAD = 0


def full_load_watts(text: str) -> list[float]:
    report = json.loads(text)
    series = report["telemetry"][0]
    points = list(zip(series["power_watts"], series["phase"], strict=True))
    return [
        watts
        for i, (watts, _) in enumerate(points[SETTLING_SECONDS:])
        if all(phase == FULL_LOAD for _, phase in points[i : i + SETTLING_SECONDS + 1])
    ]


def peer_load(tools: Tools, *options: str) -> tuple[list[float], list[float]]:
    """gpu-burn's watts, and the percentage of time for which its memory is busy, once it is at work."""
    program = tools.peers["gpu_burn"].resolve()
    query = (
        "nvidia-smi",
        "--query-gpu=power.draw,utilization.memory,utilization.gpu",
        "--format=csv,noheader,nounits",
    )
    readings = []
    command = [str(program), "-stts", "1", *options, str(BURN_SECONDS)]
    with subprocess.Popen(command, cwd=program.parent, stdout=subprocess.DEVNULL) as load:
        while load.poll() is None:
            readings.append([float(word) for word in run(*query).text.splitlines()[0].split(",")])
            time.sleep(1)
    working = [reading for reading in readings if reading[2] > 90][SETTLING_SECONDS:]
    return [reading[0] for reading in working], [reading[1] for reading in working]


def burn_rows(tools: Tools, api: str) -> tuple[list[Row], float]:
    burn = check(tools, "--api", api.lower(), "--burn", f"{BURN_SECONDS}s")
    report = json.loads(burn.text)
    watts = full_load_watts(burn.text)
    limit = report["devices"][0]["nvml"]["power_limit_watts"]
    memory = json.loads(run(tools.busmeter, "info", "--format", "json").text)["devices"][0]["memory_limit"]
    bars = (0.97, 0.8) if api == "CUDA" else (None, None)
    rows = [
        ratio_row(f"full load, {api}, against the power limit", watts, [limit] * len(watts), "W", bars[0]),
        ratio_row(
            "the same, against clock x bus width", [burn.value(test="burn")], [memory], "GB/s", bars[1]
        ),
        Row(
            "its phase of arithmetic", f"{burn.value('teraflops', test='burn'):.0f} TFLOP/s", "", "", "", None
        ),
        Row("its verdict", report["verdict"], "", "", "pass", report["verdict"] == "pass"),
    ]
    return rows, statistics.median(watts)


def memory_rows(tools: Tools) -> list[Row]:
    checks = [check(tools) for _ in range(tools.rounds)]
    peer = run(tools.peers["cuda_memtest"], "--disable_all", "--enable_test", "1", "--num_passes", "1")
    shares = {"CUDA": checks[0], "Vulkan": check(tools, "--api", "vulkan")}
    rows = [
        Row(f"free memory tested, {api}", f"{share:.2%}", "", "", "at least 98%", share >= 0.98)
        for api, share in ((api, output.value("share", test="memory")) for api, output in shares.items())
    ]
    seconds = [output.seconds for output in checks]
    name = "all of `check`, against cuda_memtest's test of addresses alone"
    return [*rows, ratio_row(name, seconds, [peer.seconds] * len(seconds), "s", most=0.25)]


def measure(tools: Tools) -> list[Row]:
    rows = memory_rows(tools)
    cuda_rows, ours = burn_rows(tools, "CUDA")
    rows += cuda_rows
    for name, options in (("gpu-burn", ()), ("gpu-burn on tensor cores", ("-tc",))):
        watts, busy = peer_load(tools, *options)
        title = f"power, against {name}, whose memory is busy {statistics.median(busy):.0f}% of the time"
        rows.append(ratio_row(title, [ours] * len(watts), watts, "W", 0.97))
    return rows + burn_rows(tools, "Vulkan")[0]
