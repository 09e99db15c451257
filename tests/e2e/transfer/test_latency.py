"""`--latency`: the time of a small copy, of queueing it, and of one step of a pointer chase."""

import re

import pytest
from pytest import approx

MACHINE = {
    "gpus": [
        {"copy_latency_us": 2, "host_latency_ns": 1100},
        {"copy_latency_us": 5, "host_latency_ns": 1700},
    ],
    "queue_us": 3,
    "peer": {"direct": 48, "latency_ns": 750},
}
COPY_NS = {"gpu0": 2000, "gpu1": 5000}
UPLOAD = ("--latency", "--from", "host", "--to", "gpu0")


def test_a_copys_time_on_the_device_is_kept_apart_from_the_time_to_queue_it(measure):
    run = measure(MACHINE, "--latency", "--initiator", "source,destination")
    assert run.code == 0
    # Two GPUs up, down and within, and two pairs pushed and pulled, each by both methods.
    assert len(run.results(name="copy")) == len(run.results(name="copy-queueing")) == (6 + 4) * 2
    for result in run.results(name="copy"):
        assert result["value"] == approx(COPY_NS[result["initiator"]], rel=0.01)
    for result in run.results(name="copy-queueing"):
        assert result["value"] == approx(3000, rel=0.01)


def test_each_gpu_chases_pointers_into_host_and_peer_memory(measure):
    chases = measure(MACHINE, "--latency").results(name="pointer-chase", verified=True)
    assert {(r["from"], r["to"], r["initiator"]): r["value"] for r in chases} == approx(
        {
            ("host", "gpu0", "gpu0"): 1100,
            ("host", "gpu1", "gpu1"): 1700,
            ("gpu1", "gpu0", "gpu0"): 750,
            ("gpu0", "gpu1", "gpu1"): 750,
        },
        rel=0.01,
    )


def test_latencies_are_in_nanoseconds_with_a_tail_and_feed_no_rate_summary(measure):
    run = measure(MACHINE, "--latency", "--device", "gpu0")
    assert {(r["test"], r["unit"]) for r in run.results()} == {("latency", "ns")}
    assert not any("limit" in result or "memory_traffic" in result for result in run.results())
    assert all(result["peak"] <= result["value"] <= result["p99"] for result in run.results())
    assert run.report["symmetry"] == run.report["sweeps"] == []


def test_the_time_to_queue_is_labelled_as_taken_on_the_hosts_clock(measure):
    run = measure(MACHINE, *UPLOAD, "--method", "engine")
    assert [(r["name"], r["clock"]) for r in run.results()] == [("copy", "device"), ("copy-queueing", "host")]


def test_one_slow_sample_shows_in_the_tail_and_not_in_the_median(measure):
    # Each sample makes 64 copies, so the dip comes after the warm-up.
    machine = {**MACHINE, "faults": [{"kind": "dip", "from": "host", "to": "gpu0", "after": 64 * 4}]}
    result = measure(machine, *UPLOAD, "--method", "engine", "--size", "8KiB").result(name="copy")
    assert result["value"] == approx(2000 + 8192 / 55.4, rel=0.01)
    assert result["p99"] > 2 * result["value"]


def test_the_size_of_the_copy_can_be_chosen(measure):
    run = measure({"gpus": [{"copy_latency_us": 2, "up": 10}]}, *UPLOAD, "--size", "10000B")
    assert [r["value"] for r in run.results(name="copy", bytes=10000)] == approx([3000] * 2, rel=0.01)
    assert run.result(name="pointer-chase")["value"] == approx(1200, rel=0.01)


def test_without_peer_access_a_copy_is_staged_and_the_chase_is_skipped(measure):
    run = measure({**MACHINE, "peer": {"access": False}}, "--latency", "--from", "gpu0", "--to", "gpu1")
    assert run.code == 0
    assert run.result(name="copy", method="engine", route="staged")["value"] == approx(2000, rel=0.01)
    assert run.result(name="pointer-chase", status="skipped")["reason"] == "no peer access"


def test_a_pageable_copy_has_a_time_but_nothing_to_queue(measure):
    run = measure(MACHINE, *UPLOAD, "--memory", "pageable")
    assert run.code == 0
    assert run.result(name="copy", memory="pageable", clock="host")["value"] >= 2000
    assert "nothing is queued" in run.result(name="copy-queueing", status="skipped")["reason"]


@pytest.mark.parametrize("fault", ["corrupt", "drop"])
@pytest.mark.parametrize(
    ("operation", "names"), [("copy", {"copy", "copy-queueing"}), ("chase", {"pointer-chase"})]
)
def test_wrong_data_gives_no_latency(measure, fault, operation, names):
    machine = {**MACHINE, "faults": [{"kind": fault, "from": "host", "to": "gpu0", "operation": operation}]}
    run = measure(machine, *UPLOAD)
    assert run.code == 3
    for result in run.results():
        assert result["status"] == ("corrupt" if result["name"] in names else "ok"), result


def test_text_gives_times_with_their_units_within_80_columns(simulate):
    run = simulate(MACHINE, "--api", "cuda", "--latency", "--initiator", "source,destination")
    for row in (
        "host -> gpu0 +engine .* 2 us",
        "host -> gpu0 +queueing +engine .* 3 us",
        "host -> gpu1 +chase .* 1.7 us",
        "gpu1 -> gpu0 +chase .* 750 ns",
    ):
        assert re.search(row, run.out), run.out
    assert "GB/s" not in run.out[run.out.index("CUDA, latency") :]
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    "arguments",
    ["--traffic duplex", "--size 4KiB..16KiB", "--operation read", "--api cpu", "--from host --to host"],
)
def test_a_latency_that_makes_no_sense_is_refused_before_any_driver_starts(simulate, arguments):
    run = simulate(MACHINE, "--latency", *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert "--latency" in run.err
