"""64 GPUs: none is lost, and the text still fits a terminal."""

import re

import pytest
from pytest import approx
from support.simulator import SimulatedMachine
from support.stress import EXHAUSTIVE

COUNT = 64
GPUS = [f"gpu{i}" for i in range(COUNT)]
MACHINE = {"gpus": [{"up": 50 + i / 10} for i in range(COUNT)], "l2": 4096, "peer": {"direct": 48}}
BRIEFLY = ("--api", "cuda", "--size", "8K", "--method", "engine", "--duration", "0.001")
AS_JSON = ("--format", "json")


@pytest.fixture
def machine(tmp_path):
    return SimulatedMachine(MACHINE, tmp_path / "machine")


def assert_readable(text):
    assert max(map(len, text.splitlines())) <= 80
    assert set(re.findall(r"\bgpu\d+", text)) == set(GPUS)


def test_every_gpu_is_listed(machine):
    devices = machine.run("info", *AS_JSON).report["devices"]
    assert [device["id"] for device in devices] == GPUS
    assert {len(device["peers"]["cuda"]) for device in devices} == {COUNT - 1}
    assert len({device["pci"] for device in devices}) == COUNT
    assert_readable(machine.run("info").out)
    assert machine.run("as", "deviceQuery").out.count("> Peer access") == COUNT * (COUNT - 1)


def test_the_last_gpu_reaches_every_other_and_all_run_together(machine, tmp_path):
    saved = tmp_path / "saved.json"
    assert_readable(machine.run(*BRIEFLY, "--from", "host,63", "--output", saved).out)
    alone = machine.run("report", saved, *AS_JSON)
    assert [r["to"] for r in alone.results(source="gpu63", status="ok", route="direct")][-63:] == GPUS[:-1]
    together = machine.run(*BRIEFLY, "--traffic", "all-duplex", *AS_JSON)
    assert len(together.results(status="ok")) == 2 * COUNT
    for run in (alone, together):
        rates = [run.result(source="host", target=gpu)["value"] for gpu in GPUS]
        assert rates == approx([gpu["up"] for gpu in MACHINE["gpus"]], rel=0.001)


def test_a_failure_among_all_of_them_counts_the_copies_that_it_does_not_name(machine):
    machine.fail({"name": "cuEventElapsedTime", "error": 999})
    run = machine.run(*BRIEFLY, "--traffic", "all-duplex", *AS_JSON)
    assert run.findings("failed")[0]["message"].endswith("gpu7 -> host and 112 more.")


def test_buffers_for_many_gpus_get_more_time_than_one(tmp_path):
    hanging = {**MACHINE, "gpus": [{}] * 5, "fail_call": {"name": "cuMemHostRegister_v2", "error": "hang"}}
    arguments = (
        "--api",
        "cuda",
        "--traffic",
        "all",
        "--method",
        "engine",
        "--from",
        "host",
        "--timeout",
        "1s",
    )
    run = SimulatedMachine(hanging, tmp_path / "machine").run(*arguments, *AS_JSON)
    assert "no answer within 2 s" in run.findings("hung")[0]["message"]


def test_check_plans_every_path_and_stops_at_its_deadline(machine):
    run = machine.run("check", "--deadline", "2s", "--expect-gpus", COUNT, *AS_JSON)
    assert (run.code, [finding["code"] for finding in run.findings()]) == (4, ["stopped"])
    assert len({(r["from"], r["to"]) for r in run.results(test="transfer")}) == (COUNT + 1) ** 2 - 1


@pytest.mark.skipif(not EXHAUSTIVE, reason="takes minutes; set BUSMETER_STRESS=all")
@pytest.mark.parametrize("arguments", ["--api cuda", "check --deadline 1h"])
def test_a_whole_run_finishes(machine, arguments):
    run = machine.run(*arguments.split(), timeout=3600)
    assert (run.code, run.err) == (0, ""), run.out
    assert_readable(run.out)
