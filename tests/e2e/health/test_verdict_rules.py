"""Coverage, --require and --ignore, and how far a circumstance lowers the bar.

Most cases edit one saved report.
"""

import json

import pytest
from support.edited_reports import chosen, codes, copied, scaled, set_figure
from support.simulator import SMALL_BUFFERS, simulate

LIMIT = 63.015


@pytest.fixture(scope="module")
def one_gpu():
    return simulate({"gpus": [{}], **SMALL_BUFFERS}, "check", "--format", "json").report


@pytest.fixture
def judge(busmeter):
    return lambda report, *arguments: busmeter(
        "check", "-", "--format", "json", *arguments, input=json.dumps(report)
    )


def outcomes(run, name):
    return [check["outcome"] for check in run.report["checks"] if check["name"] == name]


def with_link_rates(report, up, down, aliased=None, guest=False):
    """Rates as shares of the limit."""
    report = scaled(scaled(report, up / 0.88, source="host"), down / 0.88, target="host")
    for result in report["results"]:
        if "total" in result:
            result["total"] = sum(r["value"] for r in chosen(report, group=result["group"]))
    if aliased is not None:
        copy = dict(chosen(report, target="host", method="engine", traffic="alone")[0], memory="aliased")
        set_figure(copy, aliased * LIMIT)
        report["results"].append(copy)
    if guest:
        del report["devices"][0]["pcie"]["slot"]
    return report


@pytest.mark.parametrize(
    ("rates", "verdict", "code"),
    [
        ({"up": 0.65, "down": 0.86}, "pass", "host-busy"),
        ({"up": 0.45, "down": 0.86}, "fail", "host-link-slow"),
        ({"up": 0.45, "down": 0.86, "aliased": 0.86}, "fail", "host-link-slow"),
        ({"up": 0.40, "down": 0.55, "aliased": 0.86}, "pass", "host-busy"),
        ({"up": 0.20, "down": 0.20, "aliased": 0.86}, "fail", "host-link-slow"),
        ({"up": 0.65, "down": 0.65, "aliased": 0.65}, "warn", "host-link-low"),
        ({"up": 0.44, "down": 0.44, "aliased": 0.44}, "fail", "host-link-slow"),
        ({"up": 0.44, "down": 0.26, "guest": True}, "warn", "host-link-low"),
        ({"up": 0.44, "down": 0.24, "guest": True}, "fail", "host-link-slow"),
    ],
)
def test_a_busy_host_explains_only_so_much(judge, one_gpu, rates, verdict, code):
    run = judge(with_link_rates(one_gpu, **rates))
    assert (run.report["verdict"], codes(run)) == (verdict, [code])


def test_a_busy_host_is_shown_by_both_figures_and_a_floor_still_holds(judge, one_gpu):
    report = with_link_rates(one_gpu, 0.6, 0.6, aliased=0.86)
    (note,) = judge(report).findings()
    assert "37.6 GB/s" in note["message"] and "54.2 GB/s when the copy stays" in note["message"]
    assert judge(report, "--min", "host-to-gpu=48").code == 1


def test_a_guest_is_told_of_its_neighbours_unless_its_link_shows_errors(judge, one_gpu):
    report = with_link_rates(one_gpu, 0.44, 0.44, guest=True)
    assert "other guests" in judge(report).findings()[0]["message"]
    report["devices"][0]["nvml"]["pcie_replays_gained"] = 3
    assert judge(report).code == 1


def test_a_link_that_the_other_way_disproves_is_never_named(judge, one_gpu):
    (finding,) = judge(with_link_rates(one_gpu, 0.86, 0.21, guest=True)).findings()
    assert "That is what a link of" not in finding["message"] and "another slot" not in finding["advice"]


def test_a_gpu_whose_memory_has_no_standard_is_inconclusive_until_it_gets_a_floor(judge, one_gpu):
    report = copied(one_gpu)
    report["devices"][0]["name"] = "AMD Radeon RX 7900 XTX"
    del report["devices"][0]["memory_limit"]
    run = judge(report)
    assert (run.code, outcomes(run, "memory-rate")) == (4, ["skipped"])
    assert judge(report, "--min", "within-gpu=400").code == 0


def test_a_required_check_must_have_been_made(judge, one_gpu):
    assert judge(one_gpu, "--require", "pcie-link,Error-Counters").code == 0
    report = copied(one_gpu)
    del report["devices"][0]["nvml"]
    assert judge(report).code == 0
    for name, reason in (("error-counters", "did not describe"), ("peer-rates", "does not apply")):
        run = judge(report, "--require", name)
        assert (run.code, reason in run.findings("unchecked")[0]["message"]) == (4, True)
        assert judge(run.report).code == 4


def test_an_ignored_finding_becomes_a_note_on_that_gpu_alone(judge, four_gpus):
    report = scaled(scaled(four_gpus, 0.3, source="gpu1", target="gpu1"), 0.3, source="gpu2", target="gpu2")
    run = judge(report, "--ignore", "memory-slow:0000:20:00.0")
    assert (run.code, outcomes(run, "memory-rate")) == (1, ["pass", "pass", "fail", "pass"])
    assert [(f["severity"], f.get("ignored")) for f in run.findings()] == [("fail", None), ("note", True)]
    run = judge(report, "--ignore", "memory-slow")
    assert (run.report["verdict"], judge(run.report).report["verdict"]) == ("pass", "pass")


def test_ignoring_why_a_gpu_was_not_checked_does_not_pass_it(judge, one_gpu):
    report = copied(one_gpu)
    report["devices"][0]["nvml"]["utilization_percent"] = 100
    run = judge(report, "--ignore", "gpu-in-use")
    assert (run.code, codes(run)) == (4, ["unchecked", "gpu-in-use"])


def test_ignore_alone_keeps_the_saved_expectations(judge, one_gpu):
    saved = judge(one_gpu, "--expect-gpus", "2", "--expect-link", "gen6x16").report
    assert codes(judge(saved, "--ignore", "dip")) == ["gpu-count", "link-expected"]


def test_a_link_expected_of_no_gpu_is_inconclusive(judge, one_gpu):
    run = judge(one_gpu, "--expect-link", "gen5x16,gpu7=gen3x1")
    assert (run.code, "gpu7" in run.findings("unchecked")[0]["message"]) == (4, True)


@pytest.mark.parametrize(
    ("option", "value", "cause"),
    [
        ("--require", "pcie", "pcie-link"),
        ("--ignore", "slow", "no finding has the code 'slow'"),
        ("--ignore", "dip:card", "'card' names no GPU"),
        ("--expect-link", "host=gen3x1", "'host' names no GPU"),
        ("--expect-link", "gpu1=x1", "a generation"),
    ],
)
def test_a_bad_name_is_refused_with_its_cause(busmeter, option, value, cause):
    run = busmeter("check", option, value)
    assert (run.code, cause in run.err) == (2, True)


def test_a_narrow_link_comes_with_its_cost_a_better_slot_and_how_to_declare_it(judge, one_gpu):
    report = with_link_rates(one_gpu, 0.22, 0.22)
    narrow = {"gen": 5, "width": 4}
    report["devices"][0]["name"] = "NVIDIA GeForce RTX 5090"
    report["devices"][0]["pcie"].update(loaded=narrow, maximum=narrow, slot=narrow)
    report["host"]["free_slots"] = [{"pci": "0000:00:01.1", "link": {"gen": 5, "width": 16}}]
    (finding,) = judge(report).findings("pcie-reduced")
    for phrase in (
        "15.8 GB/s of 63.0",
        "port 0000:00:01.1 offers Gen5 x16",
        "--expect-link 0000:18:00.0=gen5x4",
    ):
        assert phrase in finding["message"]
    assert judge(report, "--expect-link", "0000:18:00.0=gen5x4").findings() == []
