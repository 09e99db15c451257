"""`sum` and `latency` through Vulkan, on software devices under the validation layers."""

import math

import pytest
from pytest import approx
from support.program import SHIMS

WAITED = ["one-pass-wait", "one-pass-upload", "one-pass-pageable"]


@pytest.fixture
def vulkan(busmeter, lavapipes):
    def run(command, *arguments, fault=None, api=("--api", "vulkan")):
        shim = {"VULKAN_FAULT": fault, "LD_LIBRARY_PATH": SHIMS} if fault else {}
        return busmeter(command, *api, "--format", "json", *arguments, env={**lavapipes, **shim})

    return run


def test_every_type_is_summed_at_awkward_lengths(vulkan):
    run = vulkan("sum", "--type", "f32,f64,i32,i64", "--elements", "0,1,70001")
    assert (run.code, run.err) == (0, "")
    sums = run.results(api="vulkan", status="ok", verified=True, device="gpu0")
    assert len(sums) == 4 * 3 * 2
    for r in sums:
        terms = range(1, r["elements"] + 1)
        if r["data"] == "uniform":
            assert r["sum"] == sum(i * 618035 % 1000001 for i in terms)
        else:
            assert r["sum"] == approx(math.fsum(1 / i for i in terms), rel=r["error_bound"])
    skipped = run.results(status="skipped")
    assert {r["name"] for r in skipped} == {"memcpy", "in-place", "one-pass"}
    assert all("Vulkan has only" in r["reason"] for r in skipped)


def test_a_vector_in_several_pieces_gets_its_answer(vulkan):
    # lavapipe's pieces are of 128 MiB.
    run = vulkan("sum", "--size", "129MiB", "--type", "i64", "--timeout", "60s")
    assert (run.code, run.err) == (0, "")
    assert [r["name"] for r in run.results(api="vulkan", verified=True)] == WAITED
    assert [c["api"] for c in run.report["contests"]] == ["vulkan"] * 3


def test_an_upload_that_falls_short_is_corrupt(vulkan):
    run = vulkan("sum", "--size", "64KiB", "--type", "i32", fault="short-copy")
    assert run.code == 3
    assert {r["name"] for r in run.results(status="corrupt")} >= set(WAITED[1:])


def test_an_experiment_that_needs_cuda_says_so(vulkan):
    run = vulkan("sum", "--experiment", "launch")
    assert run.code == 4 and "needs CUDA" in run.findings("not-possible")[0]["message"]


def test_the_ladder_has_the_launch_and_the_copies_and_names_the_api_for_the_rest(vulkan):
    run = vulkan("latency", "--only", "gpu")
    assert (run.code, run.err) == (0, "")
    measured = [r["name"] for r in run.results(status="ok", api="vulkan", device="gpu0")]
    assert measured == ["gpu-launch", "gpu-upload-1mb", "gpu-download-1mb"]
    assert {r["reason"] for r in run.results(status="skipped")} == {
        "Vulkan cannot measure this; it needs CUDA"
    }
    assert vulkan("latency", "--only", "gpu-upload-1mb", fault="short-copy").code == 3


def test_a_software_device_is_used_only_when_asked_for(vulkan):
    arguments = ("latency", "--only", "gpu-launch")
    run = vulkan(*arguments, api=())
    assert (run.code, "Vulkan: only a software device" in run.result()["reason"]) == (4, True)
    assert vulkan(*arguments, "--device", "vulkan:1", api=()).result(status="ok")["device"] == "gpu1"


def test_d3d12_has_the_copies_and_says_that_it_has_no_sum(vulkan):
    run = vulkan("sum", "--size", "4KB", api=("--api", "d3d12"))
    assert run.code == 4 and "D3D12 cannot make a sum" in run.findings("not-possible")[0]["message"]
    run = vulkan("latency", "--only", "gpu", api=("--api", "d3d12"))
    assert [r["name"] for r in run.results(status="ok", api="d3d12")] == [
        "gpu-upload-1mb",
        "gpu-download-1mb",
    ]
