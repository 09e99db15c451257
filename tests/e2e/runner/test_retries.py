"""check measures a slow path once more, and its report keeps the attempt that lost."""

import pytest

UPLOAD = {"from": "host", "to": "gpu0", "method": "engine", "bytes": 2**25}
# Two to warm up, and the six that a steady path takes.
ONE_ATTEMPT = 8
SOUND = 55.4


def dip(slowdown, samples=ONE_ATTEMPT, **more):
    return {"kind": "dip", "slowdown": slowdown, "samples": samples, **UPLOAD, **more}


@pytest.fixture
def check(simulate):
    return lambda faults, *arguments: simulate(
        {"gpus": [{}], "faults": faults}, "check", "--format", "json", *arguments
    )


def upload(run):
    return run.result(source="host", target="gpu0", method="engine", traffic="alone")


def test_a_sound_machine_has_no_retries(check):
    assert [r for r in check([]).results() if "discarded" in r] == []


@pytest.mark.parametrize(
    ("faults", "code", "kept", "discarded"),
    [
        ([dip(4)], 0, SOUND, SOUND / 4),
        ([dip(4), dip(8, 9999, after=ONE_ATTEMPT)], 1, SOUND / 4, SOUND / 8),
    ],
    ids=["faster", "slower"],
)
def test_the_faster_attempt_is_kept_and_the_other_is_saved(check, faults, code, kept, discarded):
    run = check(faults)
    assert run.code == code
    # The aliased copy is taken again too, as it must show the host at the same moment.
    assert [r for r in run.results() if "discarded" in r] == [upload(run), run.result(memory="aliased")]
    assert upload(run)["value"] == pytest.approx(kept, rel=0.01)
    assert upload(run)["discarded"] == [{"value": pytest.approx(discarded, rel=0.01), "samples": 6}]


def test_a_fault_in_the_retry_discards_the_first_figure(check):
    result = upload(check([dip(4), {"kind": "corrupt-once", "after": ONE_ATTEMPT + 3, **UPLOAD}]))
    assert (result["status"], "value" in result) == ("corrupt", False)
    assert [attempt["value"] for attempt in result["discarded"]] == [pytest.approx(SOUND / 4, rel=0.01)]


def test_a_saved_report_keeps_the_discarded_attempt(check, busmeter, tmp_path):
    run = check([dip(4)], "--output", tmp_path / "saved.json")
    again = busmeter("report", tmp_path / "saved.json", "--format", "json")
    assert upload(again)["discarded"] == upload(run)["discarded"]
