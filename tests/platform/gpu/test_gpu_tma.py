"""The TMA kernels on a real GPU, which must be Hopper or later."""

import re

import pytest
from support.program import BUSMETER, execute

pytestmark = pytest.mark.gpu

WITHIN = ("--from", "gpu0", "--to", "gpu0")
PATHS = {("host", "host"), ("host", "gpu0"), ("gpu0", "host"), ("gpu0", "gpu0")}
# Only a tail; one unit; short and whole pieces with a tail; many pieces for each block on the host link.
SIZES = (15, 16, 4096 + 17, 65536, (9 << 20) + 4099)


@pytest.fixture(scope="module", autouse=True)
def needs_tma():
    gpu = execute([BUSMETER, "info", "--api", "cuda", "--format", "json"]).report["devices"][0]
    if gpu["cuda"]["compute_capability_major"] < 9:
        pytest.skip("this GPU has no TMA")


def measure(*arguments, methods="tma"):
    common = ["--api", "cuda", "--device", "gpu0", "--format", "json", "--duration", "1ms"]
    run = execute([BUSMETER, *common, "--method", methods, *arguments])
    assert run.code == 0, run.err + str(run.findings())
    assert {(result["status"], result["verified"]) for result in run.results()} == {("ok", True)}
    return run


def test_odd_sizes_arrive_whole_alone_and_both_ways():
    run = measure("--size", ",".join(f"{size}B" for size in SIZES), "--traffic", "alone,duplex")
    # A sweep leaves out the copy within the host.
    assert {(r["from"], r["to"]) for r in run.results()} >= PATHS - {("host", "host")}
    assert {r["bytes"] for r in run.results()} == set(SIZES)


def test_past_4_gib_it_is_whole_and_near_the_kernels_rate():
    run = measure(*WITHIN, "--size", f"{(4 << 30) + 4099}B", methods="kernel,tma")
    kernel, tma = (run.result(method=method) for method in ("kernel", "tma"))
    assert kernel["value"] / 2 < tma["value"] <= tma["limit"]


def test_the_pointer_chase_takes_about_as_long_as_the_kernels():
    run = measure("--latency", "--from", "host", methods="kernel,tma")
    kernel, tma = (run.result(name="pointer-chase", method=method) for method in ("kernel", "tma"))
    assert kernel["value"] / 2 < tma["value"] < kernel["value"] * 4


def test_the_drop_in_runs_the_local_tests_of_0_10(busmeter):
    run = busmeter("as", "nvbandwidth", "--layout", "0.10", "-i", "1", "-p", "device_local")
    assert run.code == 0, run.err
    assert len(re.findall(r"^SUM device_local\w+ [1-9]", run.out, re.M)) == 5
