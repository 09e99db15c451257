"""Pinned, pageable, pipelined and write-combined host memory."""

import re

import pytest
from pytest import approx

KINDS = ("pinned", "pageable", "pipelined", "write-combined")
GPU = {"up": 50, "down": 40, "pageable": 9}
MACHINE = {"gpus": [GPU]}
DIRECTIONS = [("host", "gpu0"), ("gpu0", "host")]
# Not a whole number of a pipeline's chunks.
SIZE = 300_007
BRIEFLY = ("--size", SIZE, "--duration", "1ms")


def memories_used(run, source, target):
    """The kinds that crossed the link, leaving out the small reads that fetch a check's result."""
    copies = [copy for copy in run.stats["copies"] if (copy["from"], copy["to"]) == (source, target)]
    return {copy["memory"] for copy in copies if copy["bytes"] > 256}


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
@pytest.mark.parametrize(
    ("kind", "seen_by_gpu", "methods"),
    [
        ("pinned", "pinned", ["engine", "kernel"]),
        ("write-combined", "write-combined", ["engine", "kernel"]),
        ("pageable", "pageable", ["engine"]),
        ("pipelined", "pinned", ["engine"]),
    ],
)
def test_each_kind_is_really_used_and_gets_its_rate(measure, source, target, kind, seen_by_gpu, methods):
    run = measure(MACHINE, "--from", source, "--to", target, "--memory", kind, *BRIEFLY)
    assert run.code == 0
    assert [result["method"] for result in run.results(memory=kind, verified=True)] == methods
    assert memories_used(run, source, target) == {seen_by_gpu}
    rate = GPU["pageable" if kind == "pageable" else "up" if source == "host" else "down"]
    for result in run.results():
        assert result["value"] == approx(rate, rel=0.01)
        # The CPU's part of these copies is invisible to the GPU's clock.
        assert result["clock"] == ("host" if kind in ("pageable", "pipelined") else "device")


def test_kinds_in_one_run_do_not_share_a_buffer(measure):
    run = measure(MACHINE, "--from", "host", "--to", "gpu0", "--memory", ",".join(KINDS), *BRIEFLY)
    assert {result["memory"] for result in run.results(status="ok")} == set(KINDS)
    assert memories_used(run, "host", "gpu0") == {"pinned", "pageable", "write-combined"}
    assert run.result(memory="pageable")["value"] == approx(GPU["pageable"], rel=0.01)


@pytest.mark.parametrize("fault", ["corrupt", "drop"])
@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_wrong_data_is_caught_in_every_kind(measure, fault, source, target):
    machine = {**MACHINE, "faults": [{"kind": fault, "from": source, "to": target}]}
    run = measure(machine, "--memory", ",".join(KINDS), *BRIEFLY)
    assert run.code == 3
    for kind in KINDS:
        assert {r["status"] for r in run.results(source=source, target=target, memory=kind)} == {"corrupt"}
        assert {r["status"] for r in run.results(source=target, target=source, memory=kind)} == {"ok"}


def test_one_bad_chunk_in_a_pipeline_is_caught(measure):
    machine = {**MACHINE, "faults": [{"kind": "corrupt-once", "from": "host", "to": "gpu0", "after": 7}]}
    run = measure(machine, "--from", "host", "--to", "gpu0", "--memory", "pipelined", *BRIEFLY)
    assert (run.code, run.result()["status"]) == (3, "corrupt")


@pytest.mark.parametrize(("source", "target"), DIRECTIONS)
def test_a_pipeline_moves_sizes_around_its_chunks(measure, source, target):
    sizes = [1, 65535, 65536, 65537, 131073, 262145]
    path = ("--from", source, "--to", target, "--memory", "pipelined")
    run = measure(MACHINE, *path, "--size", ",".join(f"{size}B" for size in sizes), "--duration", "1ms")
    assert [result["bytes"] for result in run.results(verified=True)] == sizes


def test_a_pipeline_uses_several_threads_where_there_are_cores(measure):
    run = measure(MACHINE, "--from", "host", "--to", "gpu0", "--memory", "pipelined", *BRIEFLY)
    cores = run.report["host"]["cpu"]["usable_cores"]
    assert min(cores, 2) <= run.result()["threads"] <= cores


def test_every_kind_works_where_memory_cannot_be_registered(measure):
    machine = {**MACHINE, "register_error": True}
    run = measure(machine, "--from", "host", "--to", "gpu0", "--memory", ",".join(KINDS), *BRIEFLY)
    assert run.code == 0
    assert {result["memory"] for result in run.results(verified=True)} == set(KINDS)
    assert run.result(memory="pinned", method="engine")["value"] == approx(GPU["up"], rel=0.01)


def test_every_kind_runs_both_ways_at_once(measure):
    run = measure(MACHINE, "--traffic", "duplex", "--method", "engine", "--memory", ",".join(KINDS), *BRIEFLY)
    for kind in KINDS:
        up, down = run.results(memory=kind, verified=True)
        assert up["group"] == down["group"] and up["total"] == down["total"]


def test_text_names_each_kind_within_80_columns(simulate):
    run = simulate(MACHINE, "--api", "cuda", "--memory", ",".join(KINDS), *BRIEFLY)
    for kind, rate in (("", "50.0"), ("pageable", "9.00"), ("pipelined", "50.0"), ("write-combined", "50.0")):
        assert re.search(rf"host -> gpu0 +{kind} +engine .* {rate} ", run.out), run.out
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--memory managed", "managed"),
        ("--memory pageable --method kernel", "kernel cannot reach pageable"),
        ("--memory pipelined --method kernel", "kernel cannot reach pageable"),
        ("--memory pageable --from 0 --to 1", "between the host and a GPU"),
        ("--memory pageable --traffic pairs", "between the host and a GPU"),
        ("--memory write-combined --api cpu", "between the host and a GPU"),
        ("--memory write-combined --operation read", "between the host and a GPU"),
    ],
)
def test_a_kind_that_cannot_apply_is_refused_before_any_driver_starts(simulate, arguments, reason):
    run = simulate({"gpus": [{}, {}], "peer": {}}, "--size", "4KiB", *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert reason in " ".join(run.err.split())
