"""Reading, writing and copying within one GPU, and within the host on one core and on all."""

import os
import re
from pathlib import Path

import pytest
from pytest import approx

MIB = 1 << 20
GPU = {"local": 1400, "read": 3000, "write": 3200, "memory_limit": 3352}
EVERY_OPERATION = ("--operation", "copy,read,write", "--duration", "1ms")
WITHIN = ("--from", "gpu0", "--to", "gpu0", *EVERY_OPERATION)
WAYS = [("copy", "engine"), ("copy", "kernel"), ("read", "kernel"), ("write", "kernel")]


def ways(results):
    return [(result["operation"], result["method"]) for result in results]


def test_each_operation_in_a_gpu_has_its_rate_and_its_limit(measure):
    run = measure({"gpus": [GPU]}, *WITHIN)
    assert ways(run.results(verified=True, cached=False)) == WAYS
    assert [result["value"] for result in run.results()] == approx([1400, 1400, 3000, 3200], rel=0.01)
    # A copy crosses the memory bus twice for each byte that it counts.
    assert [result["limit"] for result in run.results()] == approx([1676, 1676, 3352, 3352], rel=0.001)
    assert [r.get("memory_traffic") for r in run.results()] == approx([2800, 2800, None, None], rel=0.01)


def test_reads_and_writes_stay_within_each_gpu(measure):
    machine = {"gpus": [GPU, {"read": 1000, "write": 900}], "peer": {}}
    run = measure(machine, "--operation", "read,write", "--size", "64KiB")
    assert [(r["from"], r["to"]) for r in run.results()] == [("gpu0", "gpu0"), ("gpu1", "gpu1")] * 2
    assert [result["value"] for result in run.results()] == approx([3000, 1000, 3200, 900], rel=0.01)


def test_default_buffers_outgrow_the_cache(measure):
    run = measure({"gpus": [{"l2": MIB // 2}]}, *WITHIN)
    assert len(run.results(cached=False)) == len(WAYS)
    assert all(result["bytes"] >= 8 * MIB for result in run.results())


def test_a_size_that_the_cache_holds_is_labelled_and_not_held_against_the_memory_limit(measure):
    run = measure({"gpus": [{"l2": 96 * MIB}]}, *WITHIN, "--size", "64KiB")
    assert ways(run.results(cached=True)) == WAYS
    assert not any("limit" in result for result in run.results())


def test_ragged_sizes_are_read_and_written(measure):
    run = measure({"gpus": [GPU]}, *WITHIN, "--size", "1B,15B,17B,4095B,8193B")
    assert len(run.results(verified=True)) == len(run.results()) == 5 * len(WAYS)


@pytest.mark.parametrize("operation", ["read", "write"])
@pytest.mark.parametrize(
    ("fault", "status", "code"), [("corrupt", "corrupt", 3), ("drop", "corrupt", 3), ("error", "failed", 5)]
)
def test_a_fault_in_one_operation_costs_only_that_one(measure, operation, fault, status, code):
    machine = {"gpus": [GPU], "faults": [{"kind": fault, "operation": operation}]}
    run = measure(machine, *WITHIN, "--size", "64KiB")
    assert run.code == code
    assert [r["status"] for r in run.results()] == [status if way[0] == operation else "ok" for way in WAYS]
    (finding,) = run.findings()
    assert f"kernel {operation}" in finding["message"]


def test_without_kernels_reads_and_writes_are_skipped_with_the_reason(measure):
    run = measure({"gpus": [GPU], "module_error": 222}, *WITHIN, "--size", "64KiB")
    assert ways(run.results(verified=True)) == [("copy", "engine")]
    for operation in ("read", "write"):
        assert "222" in run.result(operation=operation, status="skipped")["reason"]


@pytest.fixture
def on_cpu(busmeter):
    common = ("--api", "cpu", "--format", "json", "--traffic", "alone,all", *EVERY_OPERATION)
    return lambda *arguments, **options: busmeter(*common, *arguments, **options)


def test_the_cpu_reads_writes_and_copies_on_one_core_and_on_all(on_cpu):
    run = on_cpu("--size", "64KiB")
    assert run.code == 0
    cores = run.report["host"]["cpu"]["usable_cores"]
    assert ways(run.results(traffic="alone", threads=1, verified=True)) == WAYS
    assert ways(run.results(traffic="all", threads=cores, verified=True)) == WAYS


def test_the_cpu_covers_every_byte_of_ragged_sizes(on_cpu):
    sizes = [1, 63, 65, 255, 4097, 12289, 131071]
    run = on_cpu("--size", ",".join(f"{size}B" for size in sizes))
    assert [result["bytes"] for result in run.results(verified=True)] == sizes * 2 * len(WAYS)


def test_all_cores_means_those_that_the_process_was_given(on_cpu):
    last = max(os.sched_getaffinity(0))
    run = on_cpu("--size", "64KiB", preexec_fn=lambda: os.sched_setaffinity(0, {last}))
    assert ways(run.results(traffic="all", threads=1, verified=True)) == WAYS


def test_the_cpus_kernels_use_its_widest_vectors(on_cpu):
    flags = Path("/proc/cpuinfo").read_text().split()
    names = {"avx512f": "AVX-512", "avx2": "AVX2", "asimd": "NEON", "sse2": "SSE2"}
    widest = next(name for flag, name in names.items() if flag in flags)
    run = on_cpu("--size", "4KiB")
    assert {result["instructions"] for result in run.results(method="kernel")} == {widest}
    assert {result["instructions"] for result in run.results(method="engine")} == {"memcpy"}


def test_text_gives_each_operations_share_of_the_limit_within_80_columns(simulate):
    run = simulate({"gpus": [GPU]}, "--api", "cuda", *WITHIN)
    for words in ("engine .* 1400 .* 84%", "read +kernel .* 3000 .* 89%", "write +kernel .* 3200 .* 95%"):
        assert re.search(f"gpu0 -> gpu0 +{words}", run.out), run.out
    assert max(map(len, run.out.splitlines())) <= 80


def test_text_tells_one_core_from_all_within_80_columns(on_cpu):
    run = on_cpu("--size", "64KiB", "--format", "text")
    assert re.findall(r"^CPU, (.*)", run.out, re.MULTILINE) == ["one core", "all cores"]
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--operation read --method engine", "--method kernel"),
        ("--operation write --from host --to 0", "must agree"),
        ("--operation read --from 0 --to 1", "must agree"),
        ("--operation read --traffic duplex", "run alone"),
        ("--operation write --traffic all --api cuda", "run alone"),
    ],
)
def test_an_operation_that_cannot_apply_is_refused_before_any_driver_starts(simulate, arguments, reason):
    run = simulate({"gpus": [{}, {}]}, *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert reason in " ".join(run.err.split())
