"""Copies between GPUs: pushed or pulled, by engine or kernel, direct or staged."""

import re

import pytest
from pytest import approx

SIZE = 65536
BRIEFLY = ("--size", SIZE, "--duration", "1ms")
PAIR = ("--from", "gpu0", "--to", "gpu1")
BOTH_ENDS = ("--initiator", "source,destination")
EVERY_WAY = (*BOTH_ENDS, "--route", "direct,staged")
PEERS = {"gpus": [{}, {}], "peer": {"direct": 48, "staged": 20}}
WORKERS = {"source": "gpu0", "destination": "gpu1"}


def copies_made(run):
    """What the driver saw, leaving out the small copies that wake a link or fetch a check's result."""
    keys = ("from", "to", "method", "initiator", "staged")
    return {tuple(copy[key] for key in keys) for copy in run.stats["copies"] if copy["bytes"] > 4096}


@pytest.mark.parametrize("side", WORKERS)
@pytest.mark.parametrize(
    ("method", "route"), [("engine", "direct"), ("kernel", "direct"), ("engine", "staged")]
)
def test_the_driver_sees_what_the_label_says(measure, side, method, route):
    run = measure(PEERS, *PAIR, "--initiator", side, "--method", method, "--route", route, *BRIEFLY)
    result = run.result(initiator=WORKERS[side], method=method, route=route, verified=True)
    assert result["value"] == approx(PEERS["peer"][route], rel=0.01)
    assert copies_made(run) == {("gpu0", "gpu1", method, WORKERS[side], route == "staged")}


def test_a_staged_kernel_copy_goes_down_and_up_by_kernel_with_both_legs_overlapping(measure):
    machine = {**PEERS, "gpus": [{"kernel_down": 30}, {"kernel_up": 30}]}
    run = measure(machine, *PAIR, "--method", "kernel", "--route", "staged", "--size", "4MiB")
    assert copies_made(run) == {
        ("gpu0", "host", "kernel", "gpu0", False),
        ("host", "gpu1", "kernel", "gpu1", False),
    }
    # One leg after the other would give 15.
    assert 27 < run.result(route="staged", verified=True)["value"] <= 30


def test_a_staged_kernel_copy_has_no_pulled_form(measure):
    options = "--method kernel --route staged --initiator destination"
    run = measure(PEERS, *PAIR, *options.split(), *BRIEFLY)
    assert "counts as --initiator source" in run.result(status="skipped")["reason"]
    assert copies_made(run) == set()


def test_routes_that_alternate_in_one_run_each_keep_their_own_rate(measure):
    run = measure(PEERS, "--from", "0,1", "--to", "0,1", "--method", "engine", *EVERY_WAY, "--size", SIZE)
    between = [result for result in run.results() if result["from"] != result["to"]]
    assert len(between) == 8
    for result in between:
        rate = PEERS["peer"][result["route"]]
        assert (result["low"], result["high"]) == approx((rate, rate), rel=0.01)


def test_each_direction_of_a_pair_is_measured_by_itself(measure):
    machine = {**PEERS, "pairs": [{"from": "gpu1", "to": "gpu0", "direct": 2}]}
    run = measure(machine, "--from", "0,1", "--to", "0,1", *BOTH_ENDS, *BRIEFLY)
    for source, target, rate in (("gpu0", "gpu1", 48), ("gpu1", "gpu0", 2)):
        assert [r["value"] for r in run.results(source=source, target=target)] == approx([rate] * 4, rel=0.01)


def test_without_peer_access_copies_are_labelled_staged_and_that_is_no_error(measure):
    run = measure({"gpus": [{}, {}], "peer": {"access": False, "staged": 20}}, *PAIR, *BRIEFLY)
    assert (run.code, run.findings()) == (0, [])
    assert [(result["route"], result["verified"]) for result in run.results()] == [("staged", True)] * 2
    assert run.result(method="engine")["value"] == approx(20, rel=0.01)


def test_the_route_is_chosen_pair_by_pair(measure):
    machine = {**PEERS, "gpus": [{}] * 3, "pairs": [{"from": "gpu0", "to": "gpu2", "access": False}]}
    run = measure(machine, "--from", "0", "--to", "1,2", "--method", "engine", *BRIEFLY)
    assert [(result["to"], result["route"]) for result in run.results()] == [
        ("gpu1", "direct"),
        ("gpu2", "staged"),
    ]
    assert [result["value"] for result in run.results()] == approx([48, 20], rel=0.01)


def test_a_direct_route_that_does_not_exist_is_skipped_and_never_replaced(measure):
    run = measure({"gpus": [{}, {}]}, *PAIR, "--route", "direct", *BRIEFLY)
    assert run.code == 4
    assert [result["reason"] for result in run.results(status="skipped")] == ["no peer access"] * 2
    assert copies_made(run) == set()


def test_a_gpu_with_more_peers_than_it_can_map_reaches_each_in_turn(measure):
    machine = {"gpus": [{}] * 4, "peer": {"direct": 48, "max_peers": 2}}
    run = measure(machine, "--from", "0", "--to", "1,2,3", "--traffic", "alone,one-to-all", *BRIEFLY)
    assert run.code == 0
    assert [r["value"] for r in run.results(traffic="alone", route="direct")] == approx([48] * 6, rel=0.01)
    at_once = run.results(traffic="one-to-all")
    assert len(at_once) == 6
    assert all(result["status"] == "skipped" and "711" in result["reason"] for result in at_once)


def test_access_that_cannot_be_enabled_fails_the_direct_route_only(measure):
    machine = {**PEERS, "peer": {**PEERS["peer"], "enable_error": 205}}
    run = measure(machine, *PAIR, "--route", "direct,staged", "--method", "engine", *BRIEFLY)
    assert run.code == 5
    assert "205" in run.result(route="direct", status="failed")["reason"]
    assert run.result(route="staged")["value"] == approx(20, rel=0.01)
    assert [finding["devices"] for finding in run.findings("failed")] == [["gpu0", "gpu1"]]


def test_protected_pcie_is_confidential_computing_and_leaves_peers_their_kernels(measure):
    run = measure({**PEERS, "confidential": True}, "--from", "0", "--to", "1,host", *BRIEFLY)
    assert (run.code, run.report["host"]["confidential"]) == (0, True)
    assert len(run.results(target="gpu1", route="direct", verified=True)) == 2
    assert run.result(target="host", method="kernel")["status"] == "skipped"


def test_corruption_of_kernel_reads_alone_is_pinned_on_them(measure):
    fault = {"kind": "corrupt", "from": "gpu0", "to": "gpu1", "method": "kernel", "initiator": "gpu1"}
    run = measure({**PEERS, "faults": [fault]}, "--from", "0,1", "--to", "0,1", *BOTH_ENDS, *BRIEFLY)
    assert run.code == 3
    bad = run.result(status="corrupt")
    assert [bad[key] for key in ("from", "to", "method", "initiator")] == ["gpu0", "gpu1", "kernel", "gpu1"]
    (finding,) = run.findings("corrupt")
    assert "kernel copy, direct, pulled" in finding["message"]


@pytest.mark.parametrize(
    ("fault", "wrong"),
    [
        ({"from": "gpu0", "to": "gpu1", "route": "direct"}, {("engine", "direct"), ("kernel", "direct")}),
        ({"from": "gpu0", "to": "gpu1", "route": "staged"}, {("engine", "staged")}),
        ({"from": "gpu0", "to": "host", "method": "kernel"}, {("kernel", "staged")}),
        ({"from": "host", "to": "gpu1", "method": "kernel"}, {("kernel", "staged")}),
    ],
)
def test_lost_data_is_caught_on_the_route_that_lost_it(measure, fault, wrong):
    machine = {**PEERS, "faults": [{"kind": "drop", **fault}]}
    run = measure(machine, *PAIR, "--route", "direct,staged", *BRIEFLY)
    assert {(result["method"], result["route"]) for result in run.results(status="corrupt")} == wrong
    assert len(run.results(status="ok")) == 4 - len(wrong)


def test_text_states_route_and_initiator_within_80_columns(simulate):
    run = simulate(PEERS, "--api", "cuda", *PAIR, *EVERY_WAY, *BRIEFLY)
    for words in (
        "engine +direct .* 48.0",
        "pulled +kernel +direct .* 48.0",
        "pulled +engine +staged .* 20.0",
    ):
        assert re.search(f"gpu0 -> gpu1 +{words}", run.out), run.out
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    "arguments",
    [
        "--route staged --from host",
        "--route staged --from 0 --to 0",
        "--route staged --traffic all-duplex",
        "--initiator destination --to host",
        "--initiator destination --operation read",
    ],
)
def test_peer_options_without_a_peer_copy_are_refused_before_any_driver_starts(simulate, arguments):
    run = simulate(PEERS, *BRIEFLY, *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert "between two GPUs" in " ".join(run.err.split())
