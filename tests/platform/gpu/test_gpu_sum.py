"""The real sum kernels on a real NVIDIA GPU. Integer sums are exact, so one stray element shows."""

import json

import pytest
from support.program import BUSMETER, execute

pytestmark = pytest.mark.gpu


def around(*edges):
    return ",".join(str(n) for n in sorted({edge + step for edge in edges for step in (-1, 0, 1)}))


def assert_all_right(run):
    assert run.code == 0, run.err
    assert run.results(api="cuda")
    for result in run.results():
        assert result["status"] == "ok" and result["relative_error"] <= result["error_bound"], result


@pytest.fixture(scope="module")
def resident_threads():
    devices = json.loads(execute([BUSMETER, "info", "--api", "cuda", "--format", "json"]).out)["devices"]
    return devices[0]["cuda"]["multiprocessor_count"] * devices[0]["cuda"]["max_threads_per_multiprocessor"]


@pytest.mark.parametrize(("types", "lanes"), [("i32,f32", 4), ("i64,f64", 2)])
def test_lengths_around_every_block_and_grid_boundary(busmeter, resident_threads, types, lanes):
    # One load, a warp, a block and its tile, one wave of the grid, two waves, and the most.
    loads = (1, 32, 512, 1024, 2 * resident_threads, 32 * resident_threads, 256 * resident_threads)
    study = (1, 128, 256, 977 * 128, 1024 * 128, 1024 * 256, 4 * 1024 * 256, 8192 * 128, 8192 * 256)
    lengths = around(*(lanes * n for n in loads), *study)
    assert_all_right(
        busmeter("sum", "--experiment", "finish", "--type", types, "--elements", lengths, "--format", "json")
    )


def test_every_launch_shape(busmeter):
    arguments = ("--experiment", "launch,duty", "--type", "i32", "--elements", "1000000,33554433")
    assert_all_right(busmeter("sum", *arguments, "--format", "json"))


def test_a_length_past_32_bits_by_every_method(busmeter):
    assert_all_right(busmeter("sum", "--type", "i32", "--elements", 2**32 + 3, "--format", "json"))


def test_a_billion_floats_stay_within_a_millionth(busmeter):
    arguments = ("--experiment", "finish", "--data", "harmonic,uniform", "--elements", "1e9")
    run = busmeter("sum", *arguments, "--format", "json")
    assert_all_right(run)
    assert all(r["sum"] == pytest.approx(21.300482, rel=1e-6) for r in run.results(data="harmonic"))


@pytest.mark.parametrize("tool", ["memcheck", "racecheck"])
def test_kernels_are_clean_under_compute_sanitizer(sanitized, tool):
    assert_all_right(
        sanitized(tool, "sum", "--experiment", "finish", "--type", "f32,i64", "--elements", "0,5,70001")
    )


def test_vulkan_sums_every_type_from_each_kind_of_memory(busmeter):
    arguments = ("--api", "vulkan", "--type", "f32,f64,i32,i64", "--elements", "100000003")
    run = busmeter("sum", *arguments, "--format", "json")
    assert (run.code, len(run.results(api="vulkan", verified=True))) == (0, 4 * 3), run.err
