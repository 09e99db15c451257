"""busmeter's own JSON, read back."""

import json
import random

import pytest
from support.program import ROOT
from support.tool_outputs import HOST_MATRIX, read

VERSION_1 = ROOT / "tests" / "support" / "fixtures" / "report-version-1.json"
MACHINE = {
    "gpus": [
        {"nvlinks": {"down": [3]}, "pcie": {"upstream": {"gen": 5, "width": 16}}},
        {"nvlinks": {}, "up": 30},
    ],
    "numa": [{"id": 0}, {"id": 1}],
    "peer": {},
    "faults": [{"kind": "corrupt", "from": "gpu1", "to": "gpu0", "method": "kernel"}],
}
RESULT = ("results", 0)
DEVICE = ("devices", 0)


def edited(*changes):
    """The saved report with each (key, ..., key, value) set."""
    report = json.loads(VERSION_1.read_text())
    for *keys, last, value in changes:
        place = report
        for key in keys:
            place = place[key]
        place[last] = value
    return json.dumps(report)


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["info"],
        ["--api", "cuda,cpu", "--traffic", "alone,duplex", "--size", "1MiB", "--duration", "5"],
    ],
)
def test_a_report_comes_back_whole(simulate, arguments):
    saved = simulate(MACHINE, *arguments, "--format", "json")
    before, after = saved.report, read(saved.out).report
    for result in before["results"] + after["results"]:
        result.pop("memory_traffic", None)  # derived from a rounded value
    for key in ("started", "host", "drivers", "devices", "results"):
        assert after[key] == before[key], key


def test_latencies_and_origin_come_back():
    saved = read("P2P=Disabled Latency Matrix (us)\n GPU 0\n 0 1.50\n CPU 0\n 0 2.50\n")
    again = read(saved.out)
    assert (again.results(), again.report["origin"]) == (saved.results(), "p2pBandwidthLatencyTest")
    assert len(again.results()) == 2


def test_a_version_1_report_always_opens(busmeter):
    run = busmeter("check", VERSION_1, "--format", "json")
    assert run.report["host"]["name"] == "node17"
    assert run.result(source="host", target="gpu1", method="engine", traffic="alone")["value"] == 30
    assert [f["devices"] for f in run.findings("corrupt")] == [["gpu1", "gpu0"]]


def test_utc_may_be_written_in_other_ways():
    for started in ("2026-01-31T08:00:09+00:00", "2026-01-31 08:00:09.250Z"):
        assert read(edited(("started", started))).report["started"] == "2026-01-31T08:00:09Z"


def test_whole_numbers_may_all_have_a_point(busmeter, tmp_path):
    plain, pointed = (
        ROOT / "tests" / "support" / "fixtures" / "version-1" / "bandwidth.json",
        tmp_path / "pointed.json",
    )
    pointed.write_text(json.dumps(json.loads(plain.read_text(), parse_int=float)))
    assert "board 0x1800" in busmeter("report", pointed).out == busmeter("report", plain).out


def test_a_figure_that_could_not_be_read_back_is_never_saved():
    run = read("P2P=Disabled Latency Matrix (us)\n GPU 0\n 0 9999999999999.99\n")
    assert run.code == 2 and "beyond any machine" in run.err
    saved = read('Device 0: "A"\nMemory Clock rate: 999999999999999 Mhz\nMemory Bus Width: 9999999-bit\n')
    assert read(saved.out).report["devices"] == saved.report["devices"]


def test_later_keys_are_carried_through():
    report = read(edited(("later", [1]), (*RESULT, "later", {}), (*DEVICE, "later", 2))).report
    assert (report["later"], report["results"][0]["later"], report["devices"][0]["later"]) == ([1], {}, 2)


@pytest.mark.parametrize("key", ["test", "api", "method"])
def test_a_later_result_is_carried_through_and_listed_as_not_checked(key):
    text = edited((*RESULT, key, "later"))
    report = json.loads(read(text).out)
    assert report["results"][0] == json.loads(text)["results"][0]
    assert len(report["results"]) == len(read(edited()).results())
    assert [c for c in report["checks"] if c["outcome"] == "skipped" and "later" in c["name"] + c["reason"]]


def sound():
    return json.loads((ROOT / "tests" / "promises" / "0.1.0" / "reports" / "check-pass.json").read_text())


@pytest.mark.parametrize(("status", "code"), [("skipped", 0), ("corrupt", 3), ("hung", 5), ("failed", 5)])
def test_the_status_of_a_later_result_is_honoured(status, code):
    report = sound()
    report["results"].append({"test": "later", "device": "gpu0", "status": status, "reason": "why"})
    assert read(json.dumps(report)).code == code


@pytest.mark.parametrize(
    ("severity", "verdict", "code"),
    [("note", "pass", 0), ("warn", "warn", 0), ("fail", "fail", 1), ("graver", "fail", 1)],
)
def test_the_severity_of_a_later_finding_is_honoured(severity, verdict, code):
    report = sound()
    finding = {"code": "later", "severity": severity, "devices": ["gpu0"], "message": "M.", "advice": "A."}
    report["findings"].append(finding)
    run = read(json.dumps(report))
    opened = json.loads(run.out)
    assert (opened["verdict"], run.code) == (verdict, code)
    assert [f for f in opened["findings"] if finding.items() <= f.items()]


def test_long_names_and_messages_come_back_whole():
    name = "x" * 3000
    report = read(edited((*DEVICE, "name", name), ("host", "name", name))).report
    assert (report["devices"][0]["name"], report["host"]["name"]) == (name, name)


def test_only_findings_that_rest_on_the_request_are_kept():
    findings = [
        {"code": code, "devices": ["gpu1"], "message": "Kept."} for code in ("hung", "no-such-device")
    ]
    run = read(edited(("findings", findings)))
    assert [(f["code"], f["devices"]) for f in run.findings() if f["message"] == "Kept."] == [
        ("no-such-device", ["gpu1"])
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (("format_version", 2), "format_version 2"),
        (("started", "\N{SNOWMAN}" * 9), "started"),
        (("started", "2026-01-31T08:00:00+05:30"), "started is not a time in UTC"),
        (("started", "2026-01-31"), "started is not a time in UTC"),
        ((*RESULT, "test", "Transfer"), "results[0].test"),
        (("drivers", 0, "name", "CUDA"), "drivers[0].name"),
        (("findings", [{"code": "no-such-device "}]), "findings[0].code"),
        (("results", {}), "results is not a list"),
        (("devices", [{}] * 129), "more than 128"),
        ((*RESULT, "to", "gpu2"), "results[0].to"),
        ((*RESULT, "initiator", "host"), "results[0].initiator"),
        ((*RESULT, "value", 0), "results[0].value"),
        ((*RESULT, "value", -3.5), "results[0].value"),
        ((*RESULT, "value", "55"), "results[0].value"),
        ((*RESULT, "unit", "MB/s"), "results[0].unit"),
        ((*RESULT, "bytes", 0), "results[0].bytes"),
        ((*RESULT, "method", "Engine"), "results[0].method"),
        ((*DEVICE, "id", "gpu1"), "devices[0].id"),
        ((*DEVICE, "apis", "cuda", 128), "devices[0].apis.cuda"),
        ((*DEVICE, "nvlinks", [{}] * 37), "devices[0].nvlinks"),
        ((*DEVICE, "nvml", {"implausible": [1]}), "implausible"),
    ],
)
def test_damage_is_named(change, cause):
    run = read(edited(change))
    assert run.code == 2 and cause in run.err


def test_a_property_sheet_of_any_shape_is_shown(busmeter):
    report = edited(("command", "info"), (*DEVICE, "vulkan", {"heaps": [{"flags": [None]}]}))
    run = busmeter("report", "-", input=report)
    assert run.code == 0 and "gpu0" in run.out


def test_a_report_is_whole_and_alone():
    text = edited()
    for paste, cause in (
        (text[:-9], "cut off"),
        (text * 2, "more than one"),
        (text + HOST_MATRIX, "another tool"),
    ):
        run = read(paste)
        assert run.code == 2 and cause in run.err


def test_a_second_report_in_another_file_is_refused_by_name(busmeter, tmp_path):
    for name in "ab":
        (tmp_path / name).write_text(edited())
    run = busmeter("check", tmp_path)
    assert run.code == 2 and "b: there is more than one busmeter report" in run.err


def places(value, keys=()):
    members = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    for key, member in members:
        yield (*keys, key)
        if key != "cuda":  # its many attributes would crowd out the rest
            yield from places(member, (*keys, key))


def test_no_value_anywhere_crashes():
    everywhere = list(places(json.loads(edited())))
    values = [
        None,
        True,
        0,
        -1,
        1,
        127,
        2**31,
        2**63 - 1,
        -(2**63),
        1e-9,
        1e300,
        "",
        "host",
        "gpu1",
        "cpu",
        [],
        {},
        [0],
    ]
    rng = random.Random(1)
    for _ in range(500):
        change = (*rng.choice(everywhere), rng.choice(values))
        run = read(edited(change), "--format", rng.choice(["text", "json", "csv"]))
        assert 0 <= run.code <= 5 and (run.err if run.code == 2 else run.out), change
