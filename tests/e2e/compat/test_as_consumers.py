"""The programs that run NVIDIA's tools get the right figures from the drop-ins, on 1, 2 and 8 GPUs."""

import json
import re

import pytest
from pytest import approx
from support import consumers
from support.consumers import GPU_COUNTS, MIB, clean_output, direct, down, local, lopsided, up

pytestmark = pytest.mark.parametrize("count", GPU_COUNTS)

UPLOAD, DOWNLOAD = "host_to_device_memcpy_ce", "device_to_host_memcpy_ce"
PEER_READ = "device_to_device_memcpy_read_ce"


@pytest.fixture
def output(simulate, count):
    def run(command, env=None, **keys):
        return clean_output(simulate(lopsided(count, **keys), "as", *command.split(), env=env))

    return run


def near(wanted):
    return approx(wanted, rel=0.002)


def peer_reads(count):
    return [direct(c, r) if r != c else None for r in range(count) for c in range(count)]


def test_superbench_mem_bw(output, count):
    last = count - 1
    for switch, tag, rate in (
        ("htod", "H2D", up(last)),
        ("dtoh", "D2H", down(last)),
        ("dtod", "D2D", 2 * local(last)),
    ):
        text = output(f"bandwidthTest --{switch} memory=pinned --csv", env={"CUDA_VISIBLE_DEVICES": last})
        assert consumers.superbench_mem_bw(text, tag) == near(rate)


def test_superbench_nvbandwidth(output, count):
    tests = [UPLOAD, "all_to_host_batch_memcpy_ce", "host_device_latency_sm"]
    tests += ["device_to_device_bidirectional_memcpy_read_ce"] * (count > 1)
    text = output(
        f"nvbandwidth --bufferSize 1 --testcase {' '.join(tests)} --disableAffinity --useMean --testSamples 3"
    )
    wanted = {}
    for test, kind, rate in zip(tests, ("bw", "bw", "lat"), (up, down, lambda _: 1200), strict=False):
        wanted |= {f"{test}_cpu0_gpu{i}_{kind}": rate(i) for i in range(count)}
        wanted[f"{test}_sum_{kind}"] = sum(map(rate, range(count)))
    if count > 1:
        pairs = {
            f"{tests[3]}_gpu{i // count}_gpu{i % count}_bw": v for i, v in enumerate(peer_reads(count)) if v
        }
        wanted |= {**pairs, f"{tests[3]}_sum_bw": sum(pairs.values())}
    assert consumers.superbench_nvbandwidth(text) == (tests, near(wanted))


def test_azure_health_check(output, count):
    # Little free memory makes the default buffers small.
    text = output(f"nvbandwidth -t {UPLOAD} {DOWNLOAD} {PEER_READ} -i 10", free_memory=8 * MIB)
    wanted = {UPLOAD: near([up(i) for i in range(count)]), DOWNLOAD: near([down(i) for i in range(count)])}
    if count > 1:
        wanted[PEER_READ] = near([rate for rate in peer_reads(count) if rate])
    assert consumers.azure_figures(text) == wanted


def test_dcgm(output, count):
    backwards = list(reversed(range(count)))
    env = {"CUDA_VISIBLE_DEVICES": ",".join(map(str, backwards))}
    text = output(f"nvbandwidth -j -v -t {DOWNLOAD} -t {PEER_READ}", env=env, free_memory=8 * MIB)
    assert consumers.dcgm_tests(text) == {
        DOWNLOAD: ("passed", near([down(i) for i in backwards])),
        PEER_READ: ("passed", near(peer_reads(count)[::-1])) if count > 1 else ("waived", []),
    }


def test_simple_scrapers(output, count):
    command = f"nvbandwidth -b 1 -i 1 -t {UPLOAD} {PEER_READ}"
    wanted = near([up(i) for i in range(count)] + (peer_reads(count) if count > 1 else []))
    assert consumers.scraped_cells(output(command)) == wanted
    tests = json.loads(output(f"{command} -j"))["nvbandwidth"]["testcases"]
    rows = [row for test in tests if test["status"] == "Passed" for row in test["bandwidth_matrix"]]
    assert [consumers.figure(cell) for row in rows for cell in row] == wanted


def test_perfkit_cuda_memcpy(output, count):
    # Eight GPUs at this size take long to simulate, and the next test adds eight up.
    for device, gpus in [(count - 1, [count - 1])] + [("all", range(count))] * (count < 8):
        text = output(
            f"bandwidthTest --csv --memory=pinned --mode=quick --htod --dtoh --dtod --wc --device={device}"
        )
        rates = {
            "H2D-Pinned-WriteCombined": sum(map(up, gpus)),
            "D2H-Pinned-WriteCombined": sum(map(down, gpus)),
            "D2D": 2 * sum(map(local, gpus)),
        }
        assert consumers.perfkit_memcpy(text) == [
            (tag, near(rate), "GB/s", approx(0.032 / rate, abs=6e-6), 32_000_000, len(gpus))
            for tag, rate in rates.items()
        ]


def test_perfkit_gpu_pcie_bandwidth(busmeter, simulate, tmp_path, count):
    folder = tmp_path / "extras" / "demo_suite"
    busmeter("as", "--install", folder)
    arguments = f"--device=all --mode=range --start={MIB} --end={2 * MIB} --increment={MIB}"
    text = clean_output(simulate(lopsided(count), *arguments.split(), program=folder / "bandwidthTest"))
    gpus = range(count)
    rates = [sum(map(up, gpus)), sum(map(down, gpus)), 2 * sum(map(local, gpus))]
    assert consumers.perfkit_pcie(text) == (
        [gpu["name"] for gpu in lopsided(count)["gpus"]],
        near([rate * 1e9 / MIB for rate in rates]),
    )


def test_ibm_autopilot(output, count):
    text = output(f"bandwidthTest --htod --memory=pinned --device={count - 1} --csv")
    assert consumers.autopilot(text) == up(count - 1)


def test_reframe_and_health_scripts(output, count):
    text = output("deviceQuery")
    assert text.endswith("\nResult = PASS\n")
    assert re.findall(r"^Detected (\d+) CUDA Capable device\(s\)", text, re.M) == [str(count)]


def test_build_scripts(output, count):
    text = output("deviceQuery", driver_version=12080)
    lines = [line for line in text.splitlines() if "CUDA Capability" in line]
    assert len(lines) == count
    for line in lines:
        _, after_colon = line.split(":")
        assert after_colon.replace(" ", "").replace(".", "") == "90"
        assert line.split()[5] == line.split(" " * 4)[1] == line[49:] == "9.0"
    versions = [line[56:] for line in text.splitlines() if "CUDA Driver Version / Runtime Version" in line]
    assert versions == ["12.8"] * count


def test_cluster_acceptance_service(output, count):
    # Both ways together, timed until the slower one ends.
    wanted = near(2 * direct(0, 1)) if count > 1 else None
    assert consumers.acceptance_minimum(output("p2pBandwidthLatencyTest")) == wanted
