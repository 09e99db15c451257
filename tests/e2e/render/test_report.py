"""`busmeter report`, the saved reports that must always open, and users' text in each format."""

import calendar
import csv
import io
import json
import re
import time
from html.parser import HTMLParser

import pytest
from support.program import ROOT, VALIDATOR, execute
from support.saved_reports import FIXTURES, FORMATS, HOSTILE, PLAIN, load, renamed, save

UTF8 = {"LC_ALL": "C.UTF-8"}


def contains(later, saved):
    """Whether all that was saved is still there. Advice and wording may improve."""
    if isinstance(saved, dict):
        return all(
            k in later and (k in ("advice", "message") or contains(later[k], v)) for k, v in saved.items()
        )
    if isinstance(saved, list):
        return len(later) == len(saved) and all(map(contains, later, saved))
    return later == pytest.approx(saved, rel=1e-4, abs=1e-4)


def test_every_command_that_writes_a_report_has_a_fixture(busmeter):
    commands = re.findall(r"^  (\w+)  ", busmeter("--help").out.split("Examples:")[0], re.MULTILINE)
    assert set(commands) - set(FIXTURES) == {"as", "explain", "report", "serve"}


@pytest.mark.parametrize("command", FIXTURES)
def test_a_saved_report_opens_whole_and_in_every_format(busmeter, command):
    saved = load(command)
    VALIDATOR.validate(saved)
    for form in FORMATS:
        run = busmeter("report", FIXTURES[command], "--format", form)
        if (command, form) == ("info", "csv"):
            assert (run.code, "has none" in run.err) == (2, True)
        else:
            assert (run.code, run.err) == (0, "")
            assert not re.search(r"\b(nan|inf)\b", run.out)
    later = busmeter("report", FIXTURES[command], "--format", "json").report
    # These machines have two NVLinks of an H100's 18, which 0.1.0 let pass.
    later["findings"] = [finding for finding in later["findings"] if finding["code"] != "nvlink-down"]
    if command == "info":
        # 0.1.0 did not judge the links that info lists.
        assert [finding["code"] for finding in later["findings"]] == ["pcie-width"]
        saved |= {key: later[key] for key in ("verdict", "findings")}
    assert contains(later, saved)


def test_a_run_renders_later_as_it_did_at_the_time(simulate, busmeter, tmp_path):
    files = [tmp_path / f"run.{extension}" for extension in ("json", "txt", "csv", "md", "prom")]
    machine = {"gpus": [{}, {"up": 14}], "peer": {"direct": 40}}
    simulate(machine, "--api", "cuda", *(word for path in files for word in ("--output", path)))
    for path, form in zip(files, ("json", "text", "csv", "markdown", "prometheus"), strict=True):
        again = busmeter("report", files[0], "--format", form).out
        # Figures that are worked out anew start from seven digits.
        assert re.sub(r"(\.\d{2})\d+", r"\1", again) == re.sub(r"(\.\d{2})\d+", r"\1", path.read_text())


def test_a_check_is_shown_with_all_its_results_and_its_verdict(busmeter):
    run = busmeter("report", FIXTURES["check"])
    assert run.code == 0
    assert "CUDA matrix" in run.out
    assert run.out.splitlines()[-1].startswith("fail: pcie-width on gpu1")


def test_another_tools_output_is_shown_with_a_verdict(simulate, busmeter):
    log = simulate({"gpus": [{}]}, "as", "bandwidthTest").out
    run = busmeter("report", "-", "--format", "json", input=log)
    assert (run.code, run.report["origin"], len(run.results(status="ok"))) == (0, "bandwidthTest", 3)
    assert run.report["findings"] == busmeter("check", "-", "--format", "json", input=log).report["findings"]


def test_unknown_keys_are_ignored_and_a_newer_format_is_refused_by_name(busmeter, tmp_path):
    report = load("bandwidth")
    report["later"] = report["results"][0]["later"] = {"a": [1]}
    report["results"].append({"test": "later"})
    opened = busmeter("report", save(tmp_path, report), "--format", "json")
    assert contains(opened.results(), [*load("bandwidth")["results"], {"test": "later", "status": "skipped"}])
    refused = busmeter("report", save(tmp_path, {**report, "format_version": 2}))
    assert (refused.code, refused.out) == (2, "")
    assert "format_version 2" in refused.err


@pytest.mark.parametrize("time", [None, -1, "soon"])
def test_a_sum_without_a_time_is_refused(busmeter, tmp_path, time):
    report = load("sum")
    report["results"][0]["time_ns"] = time
    run = busmeter("report", save(tmp_path, report))
    assert (run.code, "results[0].time_ns" in run.err) == (2, True)


def test_a_time_too_short_for_the_clock_is_saved_and_opened(simulate, busmeter):
    run = simulate({"gpus": [{}], "queue_us": 0}, "--latency", "--to", "0", "--format", "json")
    opened = busmeter("report", "-", "--format", "json", input=run.out)
    assert {r["value"] for r in opened.results(name="copy-queueing", status="ok")} == {0}


def test_a_missing_file_and_an_unwritable_output_are_usage_errors(busmeter, tmp_path):
    assert "needs a FILE" in busmeter("report").err
    assert busmeter("report", tmp_path / "none.json").code == 2
    assert busmeter("report", FIXTURES["sum"], "--output", tmp_path / "none" / "a.md").code == 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda r: r.pop("verdict"),
        lambda r: r["results"][0].pop("value"),
        lambda r: r["results"][0].update(status="skipped", reason="x", cause="busy"),
        lambda r: r["results"][0].update(value=-1),
        lambda r: r["results"][0].update(api="metal"),
        lambda r: r["devices"][0].update(id="first"),
        lambda r: r["findings"][0].update(severity="grave"),
    ],
)
def test_the_schema_refuses_a_damaged_report(damage):
    report = load("check")
    damage(report)
    assert not VALIDATOR.is_valid(report)


def test_the_schema_names_every_key_of_a_result():
    named = set(re.findall(r'"(\w+)":', (ROOT / "docs" / "report.schema.json").read_text()))
    for command in ("bandwidth", "check", "sum"):
        assert {key for result in load(command)["results"] for key in result} <= named


class Rendered(HTMLParser):
    """What GitHub's Markdown library makes of a text."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.text = [], ""
        extensions = (word for name in ("table", "autolink", "strikethrough") for word in ("-e", name))
        self.feed(execute(["cmark-gfm", "--unsafe", *extensions], input=markdown, encoding="utf-8").out)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)

    def handle_data(self, data):
        self.text += data.replace("\u2060", "")


@pytest.mark.parametrize("command", FIXTURES)
def test_names_stay_text_in_every_format(busmeter, tmp_path, command):
    def render(text, form):
        path = save(tmp_path, renamed(load(command), text))
        return busmeter("report", path, "--format", form, env=UTF8, encoding="utf-8").out

    plain = Rendered(render(PLAIN, "markdown"))
    for text in (*HOSTILE, "1. a", "- a", "> a", "==="):
        shown = re.sub(r"[\x00-\x1f]", "?", text).replace("\x9b", "??")
        page = Rendered(render(text, "markdown"))
        assert (page.tags, shown in page.text) == (plain.tags, True)
    for text in HOSTILE:
        saved = json.loads(render(text, "json"))
        host = saved["comparison"]["nodes"][0]["host"] if command == "compare" else saved["host"]["name"]
        assert host == text
        for form in ("text", "csv", "markdown", "html", "prometheus", "svg"):
            assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", render(text, form))
        rows = list(csv.reader(io.StringIO(render(text, "csv"))))
        assert len({len(row) for row in rows}) <= 1
        assert not any(re.match(r"[=+@]|-\D", cell) for row in rows for cell in row)


def test_markdown_puts_the_verdict_and_the_findings_before_the_tables(busmeter):
    page = Rendered(busmeter("report", FIXTURES["check"], "--format", "markdown", encoding="utf-8").out)
    assert page.text.index("fail:") < page.text.index("Findings") < page.text.index("expected")
    assert page.tags.count("table") >= 3
    assert "|" not in page.text


def test_prometheus_has_base_units_and_no_figure_for_a_failure(busmeter, tmp_path):
    report = load("bandwidth")
    first, second = report["results"][:2]
    second.update(status="hung", reason="no answer")
    for started in ("2024-02-29T23:59:59Z", "2100-03-01T00:00:00Z"):
        text = busmeter(
            "report", save(tmp_path, {**report, "started": started}), "--format", "prometheus"
        ).out
        seconds = calendar.timegm(time.strptime(started, "%Y-%m-%dT%H:%M:%SZ"))
        assert f'busmeter_run_start_time_seconds{{command="bandwidth"}} {seconds}\n' in text
    rates = re.findall(r"^busmeter_transfer_bytes_per_second\{.*\} (\S+)$", text, re.MULTILINE)
    assert float(rates[0]) == pytest.approx(first["value"] * 1e9)
    assert len(rates) == sum(r["status"] == "ok" for r in report["results"])
    assert re.findall(r"^busmeter_result_ok\{.*\} (\d)$", text, re.MULTILINE)[:2] == ["1", "0"]
    assert 'verdict="fail"} 1' in text
