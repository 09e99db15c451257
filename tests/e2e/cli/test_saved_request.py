"""`check` saves what was expected, and `check FILE` judges by that unless it is given new expectations."""

import json

import pytest
from support.program import ROOT

X16 = {"gen": 5, "width": 16}
# Both ends could do x16, so the link fails unless x8 is expected.
NARROW = {"up": 27, "down": 27, "pcie": {"gen": 5, "width": 8, "card": X16, "slot": X16}}


def outcome(run):
    return run.code, [finding["code"] for finding in run.findings() if finding["severity"] == "fail"]


@pytest.fixture
def saved(tmp_path):
    return tmp_path / "saved.json"


@pytest.fixture
def measure_one(simulate, saved):
    """Runs a command on a machine with one GPU, and saves its report."""
    return lambda gpu, *arguments: simulate(
        {"gpus": [gpu]}, *arguments, "--api", "cuda", "--format", "json", "--output", saved
    )


@pytest.fixture
def check(measure_one):
    return lambda gpu, *expectations: measure_one(gpu, "check", *expectations)


@pytest.fixture
def read_back(busmeter, saved):
    return lambda *arguments: busmeter("check", saved, "--format", "json", *arguments)


def test_a_narrow_link_that_was_expected_passes_when_read_back(check, read_back, busmeter, saved):
    live = check(NARROW, "--expect-link", "gen5x8")
    assert outcome(live) == (0, [])
    assert live.report["request"] == {"expect_link": {"gen": 5, "width": 8}}
    again = read_back()
    assert outcome(again) == (0, [])
    assert again.report["request"] == live.report["request"]
    assert busmeter("report", saved, "--format", "json").report["verdict"] == live.report["verdict"]


def test_any_new_expectation_replaces_the_whole_request(check, read_back):
    check(NARROW, "--expect-link", "gen5x8")
    run = read_back("--expect-gpus", "1")
    assert outcome(run) == (1, ["pcie-width"])
    assert run.report["request"] == {"expect_gpus": 1}


@pytest.mark.parametrize(
    ("option", "unmet", "met", "finding"),
    [
        ("--min", "host-to-gpu=60", "host-to-gpu=48", "below-minimum"),
        ("--expect-gpus", "2", "1", "gpu-count"),
        ("--expect-link", "gen6x16", "gen5x16", "link-expected"),
    ],
)
def test_an_unmet_expectation_fails_until_it_is_replaced(
    check, read_back, saved, option, unmet, met, finding
):
    assert outcome(check({}, option, unmet)) == (1, [finding])
    assert outcome(read_back()) == (1, [finding])
    assert outcome(read_back(option, met, "--output", saved.with_name("new.json"))) == (0, [])
    saved.with_name("new.json").replace(saved)
    # The file now holds the new request.
    assert outcome(read_back()) == (0, [])
    assert outcome(read_back(option, unmet)) == (1, [finding])


def test_a_check_without_expectations_saves_an_empty_request(check):
    assert check({}).report["request"] == {}


def test_other_commands_save_no_request(measure_one):
    assert "request" not in measure_one({}, "info").report


def test_a_check_of_another_tools_output_saves_its_request(simulate, busmeter):
    log = simulate({"gpus": [{}]}, "as", "bandwidthTest", "--htod").out
    assert busmeter("check", "-", "--format", "json", input=log).report["request"] == {}
    strict = busmeter("check", "-", "--format", "json", "--min", "host-to-gpu=60", input=log)
    again = busmeter("check", "-", "--format", "json", input=strict.out)
    assert outcome(again) == outcome(strict) == (1, ["below-minimum"])


def test_a_report_without_a_request_keeps_its_findings_until_something_is_expected(read_back, saved):
    report = json.loads((ROOT / "tests/support/fixtures/version-1/check.json").read_text())
    assert "request" not in report
    count = {"code": "gpu-count", "severity": "fail", "devices": [], "message": "2 GPUs work, not 3"}
    report["findings"].append({**report["findings"][0], **count})
    saved.write_text(json.dumps(report))
    kept = read_back()
    assert [finding["message"] for finding in kept.findings("gpu-count")] == [count["message"]]
    assert "request" not in kept.report
    assert read_back("--expect-gpus", "2").findings("gpu-count") == []
