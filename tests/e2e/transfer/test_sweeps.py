"""Rates over a range of sizes: the points, the curve, the fixed cost of a copy and the half-rate size."""

import re

import pytest
from pytest import approx

KIB, MIB = 1 << 10, 1 << 20
RATE, FIXED_NS = 25, 2000
MACHINE = {"gpus": [{"up": RATE, "down": 10, "copy_latency_us": FIXED_NS / 1000}]}
UPLOAD = ("--from", "host", "--to", "gpu0", "--method", "engine", "--duration", "1ms")


def rate_at(size, link=RATE):
    return size / (FIXED_NS + size / link)


@pytest.mark.parametrize(
    ("typed", "sizes"),
    [
        ("4KiB..32KiB", [4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB]),
        ("3KiB..20KiB", [3 * KIB, 6 * KIB, 12 * KIB, 20 * KIB]),
        ("4K..16K+4K", [4 * KIB, 8 * KIB, 12 * KIB, 16 * KIB]),
        ("8KiB,17B,4KiB..8KiB,1B", [1, 17, 4 * KIB, 8 * KIB]),
    ],
)
def test_each_size_is_copied_and_reported_once_in_rising_order(measure, typed, sizes):
    run = measure(MACHINE, *UPLOAD, "--size", typed)
    assert [result["bytes"] for result in run.results()] == sizes
    assert [result["value"] for result in run.results()] == approx([rate_at(s) for s in sizes], rel=0.01)
    assert set(sizes) <= {copy["bytes"] for copy in run.stats["copies"] if copy["from"] == "host"}


def test_each_path_and_method_gets_its_own_fixed_cost_and_half_rate_size(measure):
    run = measure(MACHINE, "--size", "4KiB..512KiB", "--duration", "1ms")
    sweeps = {(sweep["from"], sweep["to"], sweep["method"]): sweep for sweep in run.report["sweeps"]}
    assert len(sweeps) == len(run.report["sweeps"]) == 3 * 2
    for source, target, link in (("host", "gpu0", RATE), ("gpu0", "host", 10)):
        best = rate_at(512 * KIB, link)
        for method in ("engine", "kernel"):
            sweep = sweeps[source, target, method]
            assert sweep["best"] == approx(best, rel=0.01)
            assert sweep["fixed_ns"] == approx(FIXED_NS, rel=0.01)
            assert rate_at(sweep["half_bytes"], link) == approx(best / 2, rel=0.01)


def test_no_half_rate_size_is_invented_when_the_smallest_is_already_faster(measure):
    (sweep,) = measure(MACHINE, *UPLOAD, "--size", "128KiB..512KiB").report["sweeps"]
    assert "half_bytes" not in sweep
    assert sweep["fixed_ns"] == approx(FIXED_NS, rel=0.01)


def test_two_sizes_make_no_curve(measure):
    run = measure(MACHINE, *UPLOAD, "--size", "4KiB,8KiB")
    assert len(run.results(status="ok")) == 2
    assert run.report["sweeps"] == []


def test_text_draws_a_rising_curve_and_states_both_figures(simulate):
    run = simulate(MACHINE, "--api", "cuda", *UPLOAD, "--size", "4KiB..512KiB")
    points = re.findall(r"^ +(\d+) KiB +([\d.]+) .*?(#+)", run.out, re.MULTILINE)
    assert [int(size) for size, _, _ in points] == [4 << step for step in range(8)]
    for size, rate, bar in points:
        assert float(rate) == approx(rate_at(int(size) * KIB), rel=0.01)
        assert len(bar) == approx(len(points[-1][2]) * float(rate) / float(points[-1][1]), abs=1)
    assert "Fixed cost 2 us a copy" in run.out
    (half,) = re.findall(r"half of the best 22\.8 GB/s at ([\d.]+) KiB", run.out)
    assert rate_at(float(half) * KIB) == approx(22.8 / 2, rel=0.01)


def test_curves_of_every_kind_fit_80_columns(simulate):
    machine = {"gpus": [{}, {}], "copy_latency_us": 2, "numa": [{"id": 0}, {"id": 252}], "placement": 252}
    options = (
        "--size 1KiB..4KiB --traffic alone,all-duplex --memory write-combined --no-verify --duration 1ms"
    )
    run = simulate(machine, "--api", "cuda", "--method", "engine", *options.split())
    assert "Fixed cost" in run.out
    assert max(map(len, run.out.splitlines())) <= 80


def test_buffers_are_allocated_once_for_all_sizes(measure):
    largest, sweep = (measure(MACHINE, *UPLOAD, "--size", size).stats for size in ("64KiB", "1KiB..64KiB"))
    for key in ("host_pins", "device_allocations", "peak_pinned_bytes"):
        assert sweep[key] == largest[key]


def test_a_size_that_does_not_fit_costs_only_its_own_point(measure):
    machine = {"gpus": [{"free_memory": 3 * MIB}]}
    run = measure(machine, *UPLOAD, "--size", "512KiB..4MiB")
    assert run.code == 4
    assert [result["status"] for result in run.results()] == ["ok", "ok", "ok", "skipped"]
    assert len(run.report["sweeps"]) == 1


def test_4096_sizes_are_accepted(measure):
    # Without peer access every point is skipped, so none has to be measured.
    path = ("--from", "gpu0", "--to", "gpu1", "--route", "direct", "--method", "engine")
    run = measure({"gpus": [{}, {}]}, *path, "--size", "1K..4096K+1K")
    assert len(run.results()) == 4096


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--size 1K..4097K+1K", "4096"),
        ("--size 1K..4096K+1K,1G", "4096"),
        ("--size 1B..1GiB+1B", "4096"),
        ("--size 1MiB..4KiB", "smaller size"),
    ],
)
def test_an_impossible_sweep_is_refused_before_any_driver_starts(simulate, arguments, reason):
    run = simulate(MACHINE, *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert reason in run.err
