"""The test of all memory, and the burn."""

import json
import os
import pty
import re
import signal
import subprocess
import time

import pytest
from support.program import BUSMETER
from support.simulator import SimulatedMachine

MEMORY = 256 << 20
PAIR = {"gpus": [{}, {}], "nvlinks": {}, "peer": {}}
LATE = {"after_seconds": 1.5}


def serious(run):
    return [" ".join([f["code"], *f["devices"]]) for f in run.findings() if f["severity"] != "note"]


def second(**keys):
    return {**PAIR, "gpus": [{}, keys]}


@pytest.fixture
def check(simulate, busmeter):
    """Also holds that the saved report gets the same findings."""

    def run(machine, *arguments):
        done = simulate({"memory": MEMORY, **machine}, "check", "--format", "json", *arguments)
        again = busmeter("check", "-", "--format", "json", input=done.out)
        assert (again.code, serious(again)) == (done.code, serious(done))
        return done

    return run


@pytest.mark.parametrize("memory", [MEMORY, 80 << 30, 288 << 30])
def test_nearly_all_free_memory_is_tested(check, memory):
    result = check({"gpus": [{"memory": memory}]}).result(test="memory", status="ok")
    assert result["share"] >= 0.999 and result["bytes"] >= 0.999 * memory


def test_a_gpu_that_shares_its_memory_keeps_half(check):
    result = check({"gpus": [{"integrated": True}]}).result(test="memory", status="ok")
    assert (0.49 < result["share"] <= 0.5, result["shared"]) == (True, True)


def test_a_refusal_makes_the_pieces_smaller(check):
    refusals = [{"name": "cuMemAlloc_v2", "nth": nth, "error": 2} for nth in (12, 14)]
    run = check({"gpus": [{}], "fail_call": refusals})
    assert run.stats["failed_calls"] == {"cuMemAlloc_v2": 2}
    assert run.result(test="memory", status="ok")["share"] >= 0.999


@pytest.mark.parametrize("stuck", [0, 1])
@pytest.mark.parametrize(("at", "bit"), [(0.01, 0), (0.25, 7), (0.5, 3), (0.999, 4)])
def test_a_stuck_bit_is_found_and_placed_and_blames_only_its_gpu(check, at, bit, stuck):
    run = check(second(bad_cells=[{"at": at, "bit": bit, "stuck": stuck}]))
    assert (run.code, serious(run)) == (3, ["corrupt gpu1"])
    faults = run.result(test="memory", device="gpu1")["faults"]
    place = int(at * MEMORY)
    assert (faults["words"], faults["bits"], faults["repeats"]) == (1, 1 << (place % 4 * 8 + bit), True)
    # The driver's first few pages are the tallies.
    assert 0 <= place - faults["offsets"][0] < 64 << 10
    assert f"0x{faults['offsets'][0]:x}" in run.findings("corrupt")[0]["message"]


@pytest.mark.parametrize(("at", "alias"), [(0.1, 0.9), (0.501, 0.502), (0.6, 0.4)])
def test_two_addresses_of_one_cell_are_found(check, at, alias):
    run = check({"gpus": [{"memory": 80 << 30, "bad_cells": [{"at": at, "alias": alias}]}]})
    assert serious(run) == ["corrupt gpu0"]
    # The page of 1024 words is wrong in two or in all three sweeps, by the order in which it is written.
    assert run.result(test="memory")["faults"]["words"] in (2 * 1024, 3 * 1024)


def test_a_slow_region_is_a_warning(check):
    assert serious(check(second(bad_cells=[{"at": 0.7, "slowdown": 3}]))) == ["memory-uneven gpu1"]


def test_a_sound_burn_loads_everything_for_its_time(check):
    run = check({**PAIR, "gpus": [{}] * 3}, "--burn", "3")
    assert (run.report["verdict"], run.report["request"]["burn_seconds"]) == ("pass", 3)
    for burn in run.results(test="burn"):
        assert 3 <= burn["seconds"] < 3.5 and burn["bytes"] > 0.9 * MEMORY
        assert burn["value"] == pytest.approx(3000, rel=0.1) and burn["teraflops"] == pytest.approx(
            600, rel=0.05
        )
        assert burn["host_bytes"] > 1e10 and burn["peer_bytes"] > 1e10
    series = run.report["telemetry"][0]
    assert {len(series[key]) for key in ("seconds", "rate", "throttle_reasons", "ecc_uncorrected")} == {
        len(series["seconds"])
    }
    assert sum(rate is not None for rate in series["rate"]) == 3


@pytest.mark.parametrize(
    ("machine", "findings"),
    [
        ({"gpus": [{"fades": {"after": 1.5, "slowdown": 1.4}}]}, ["burn-slow gpu0"]),
        ({"gpus": [{"fades": {"after": 1.5, "slowdown": 1.08}}]}, []),
        (
            {"gpus": [{"name": "NVIDIA GeForce RTX 4080", "fades": {"after": 1.5, "slowdown": 1.4}}]},
            ["burn-low gpu0"],
        ),
        (second(teraflops=300), ["burn-slow gpu1"]),
        (second(local=1150), ["burn-slow gpu1"]),
        (second(fades={"after": 1.5, "throttle_reasons": 0x88}), ["slowdown gpu1"]),
        ({**PAIR, "faults": [{"kind": "corrupt", "from": "gpu1", "to": "gpu1", **LATE}]}, ["corrupt gpu1"]),
        ({**PAIR, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu1", **LATE}]}, ["corrupt gpu1"]),
        ({**PAIR, "faults": [{"kind": "drop", "from": "gpu1", "to": "host", **LATE}]}, ["corrupt gpu1"]),
        ({**PAIR, "faults": [{"kind": "miscalculate", "initiator": "gpu1", **LATE}]}, ["miscalculated gpu1"]),
    ],
    ids=[
        "fades",
        "warms",
        "desktop",
        "slow-cores",
        "slow-memory",
        "brake",
        "memory",
        "up",
        "dropped",
        "arithmetic",
    ],
)
def test_a_burn_finds_what_a_check_does_not(check, machine, findings):
    assert serious(check(machine)) == []
    assert serious(check(machine, "--burn", "3s")) == findings


def test_the_other_gpus_burn_on_when_one_hangs(check):
    machine = {**PAIR, "faults": [{"kind": "hang", "from": "gpu1", "to": "gpu1", **LATE}]}
    run = check(machine, "--burn", "3s", "--timeout", "2s")
    assert (serious(run), run.result(test="burn", device="gpu0", status="ok")["seconds"] >= 3) == (
        ["hung gpu1"],
        True,
    )


@pytest.mark.parametrize(("after", "most"), [(0, 0), (1.5, 2.5)])
def test_a_gpu_near_its_shutdown_temperature_is_left_alone(check, after, most):
    run = check(second(fades={"after": after, "temperature": 93}), "--burn", "4s")
    assert {finding.split()[1] for finding in serious(run)} == {"gpu1"} and run.findings("too-hot")
    sound, hot = run.results(test="burn")
    assert (sound["seconds"] >= 4, hot["seconds"] <= most, hot["stopped_celsius"]) == (True, True, 93)


def test_a_burn_that_is_cut_short_or_not_made_is_inconclusive(check):
    assert serious(check({"gpus": [{}]}, "--burn", "1h", "--deadline", "3s")) == ["stopped gpu0"]
    assert check({"gpus": [{}], "module_error": 222}, "--burn", "1s").code == 4


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["interrupted", "killed"])
def test_a_burn_that_ends_early_leaves_its_last_state(tmp_path, number):
    machine = SimulatedMachine({"gpus": [{}]}, tmp_path / "machine")
    saved = tmp_path / "burn.json"
    process = machine.start("check", "--burn", "24h", "--output", saved)
    while not saved.exists():
        assert process.poll() is None
        time.sleep(0.01)
    process.send_signal(number)
    machine.finish(process)
    report = json.loads(saved.read_text())
    (burn,) = (result for result in report["results"] if result["test"] == "burn")
    assert (report["verdict"], burn["status"], burn["seconds"] > 0) == ("inconclusive", "ok", True)


def test_a_terminal_gets_a_row_for_each_gpu(simulated_command):
    controller, terminal = pty.openpty()
    command = [*simulated_command({**PAIR, "memory": MEMORY}), BUSMETER, "check", "--burn", "2s"]
    shown = b""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, env={**os.environ, "TERM": "xterm"}
    ):
        os.close(terminal)
        with pytest.raises(OSError, match="Input/output"):
            while True:
                shown += os.read(controller, 65536)
    os.close(controller)
    assert re.search(rb"gpu0 +full load .* 120 W +40 C +1980 MHz.*\n.*gpu1 ", shown)


def test_html_plots_the_series_and_marks_the_findings(simulate):
    machine = {**second(fades={"after": 1.5, "throttle_reasons": 0x48}), "memory": MEMORY}
    section = (
        simulate(machine, "check", "--burn", "3s", "--format", "html")
        .out.split('id="burn"')[1]
        .split("</section>")[0]
    )
    assert (section.count("<figure"), section.count('class="landmark"')) == (5, 5)
    assert re.search(r"slowdown on gpu1, at [\d.]+ s", section)


@pytest.mark.parametrize("words", ["--burn 1min --passive", "--burn 0.2s", "--burn 1min saved.json"])
def test_a_burn_that_cannot_be_is_refused(busmeter, words):
    run = busmeter("check", *words.split())
    assert (run.code, "--burn" in run.err) == (2, True)
