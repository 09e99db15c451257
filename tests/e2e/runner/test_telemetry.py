"""check reads each GPU's sensors while it measures, and saves the readings."""

import pytest
from support.simulator import SMALL_BUFFERS

SERIES = ("power_watts", "temperature", "sm_clock_mhz", "memory_clock_mhz")
HANG = [{"kind": "hang", "from": "host", "to": "gpu0", "method": "engine"}]


@pytest.fixture
def check(simulate):
    return lambda machine, *arguments: simulate(
        {**SMALL_BUFFERS, **machine}, "check", "--format", "json", *arguments
    )


def test_each_selected_gpu_has_series_of_its_own(check):
    gpus = [{"power_watts": 100 + 50 * i, "temperature": 40 + i} for i in range(3)]
    # The hang makes the run last long enough for every GPU's turn.
    run = check({"gpus": gpus, "faults": HANG}, "--device", "0,2", "--timeout", "1s")
    telemetry = {entry["device"]: entry for entry in run.report["telemetry"]}
    assert sorted(telemetry) == ["gpu0", "gpu2"]
    for index in (0, 2):
        entry = telemetry[f"gpu{index}"]
        assert entry["seconds"] == sorted(set(entry["seconds"]))
        assert {len(entry[key]) for key in SERIES} == {len(entry["seconds"])}
        assert set(entry["power_watts"]) == {gpus[index]["power_watts"]}
        assert set(entry["temperature"]) == {gpus[index]["temperature"]}


def test_readings_arrive_while_one_copy_is_under_way(check):
    """No copy ever ends, so no reading can have been taken between two of them."""
    run = check({"gpus": [{}], "faults": [{"kind": "hang"}]}, "--timeout", "1h", "--deadline", "3s")
    assert run.results(status="ok") == []
    (entry,) = run.report["telemetry"]
    assert len(entry["power_watts"]) >= 3


def test_a_saved_report_keeps_its_telemetry(check, busmeter, tmp_path):
    run = check({"gpus": [{}]}, "--output", tmp_path / "saved.json")
    again = busmeter("report", tmp_path / "saved.json", "--format", "json")
    assert again.report["telemetry"] == run.report["telemetry"] != []


def test_only_check_watches(measure):
    run = measure({"gpus": [{}]}, "--size", "16K")
    assert not run.report.get("telemetry")
    assert run.stats["calls"]["nvmlDeviceGetPowerUsage"] == 1


@pytest.mark.parametrize("error", ["crash", "hang"])
def test_a_watcher_that_fails_costs_no_figure(check, error):
    failure = {"name": "nvmlDeviceGetPowerUsage", "nth": 2, "error": error}
    run = check({"gpus": [{}], "fail_call": failure}, "--timeout", "1s")
    assert {r["status"] for r in run.results()} == {"ok"}
    assert run.findings("nvml-broken")


def test_a_hung_watcher_does_not_outlast_the_deadline(check):
    failure = {"name": "nvmlDeviceGetPowerUsage", "nth": 2, "error": "hang"}
    machine = {"gpus": [{}], "fail_call": failure, "faults": [{"kind": "hang"}]}
    assert check(machine, "--timeout", "1h", "--deadline", "1s").findings("stopped")
