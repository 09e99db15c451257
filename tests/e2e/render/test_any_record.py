"""Results and findings of kinds that no renderer knows, skipped checks, and results measured again."""

import csv
import io
import json
import re

import pytest
from support.saved_reports import HOSTILE, load, save

PAGES = ("text", "markdown", "html")
LATER = [
    {"test": "later", "device": "gpu0", "ranks": 8, "status": "ok", "unit": "GB/s",
     "value": 468.2, "tint": "teal"},
    {"test": "other", "device": "gpu0", "ranks": 8, "status": "ok", "unit": "op/s", "value": 4711},
    {"test": "later", "device": "gpu1", "ranks": 8, "status": "hung", "reason": "it never ended"},
]  # fmt: skip


@pytest.fixture
def shown(busmeter, tmp_path):
    def render(report, form, command="report"):
        run = busmeter(command, save(tmp_path, report), "--format", form, encoding="utf-8")
        assert run.code != 2, run.err
        return run.out

    return render


def with_results(command, results):
    report = load(command)
    report["results"] += results
    return report


def words(page):
    return " ".join(re.sub(r"<[^>]*>|[|\\]", " ", page).split())


@pytest.mark.parametrize("form", PAGES)
@pytest.mark.parametrize("command", ["report", "check"])
def test_each_unknown_test_gets_one_table(shown, form, command):
    page = words(shown(with_results("check", LATER), form, command))
    assert page.count("Results of later") == page.count("Results of other") == 1
    assert "gpu0 8 468.2 GB/s tint teal gpu1 8 hung it never ended" in page
    assert "gpu0 8 4711 op/s" in page


def test_csv_keeps_the_keys_that_have_no_column_in_a_last_one(shown):
    usual = shown(load("check"), "csv").splitlines()[0]
    text = shown(with_results("check", LATER), "csv")
    assert text.splitlines()[0] == usual + ",other"
    row = list(csv.DictReader(io.StringIO(text)))[-len(LATER)]
    assert (row["test"], row["device"], row["value"]) == ("later", "gpu0", "468.2")
    assert json.loads(row["other"]) == {"ranks": 8, "tint": "teal"}


def test_prometheus_tells_unknown_tests_apart(shown):
    lines = [
        line for line in shown(with_results("check", LATER), "prometheus").splitlines() if "test=" in line
    ]
    assert [line.replace('command="check",', "") for line in lines] == [
        'busmeter_result_value{test="later",device="gpu0",ranks="8",unit="GB/s"} 468.2',
        'busmeter_result_value{test="other",device="gpu0",ranks="8",unit="op/s"} 4711',
        'busmeter_result_ok{test="later",device="gpu0",ranks="8"} 1',
        'busmeter_result_ok{test="other",device="gpu0",ranks="8"} 1',
        'busmeter_result_ok{test="later",device="gpu1",ranks="8"} 0',
    ]


@pytest.mark.parametrize("text", [*HOSTILE, "", "1", "__name__", "command"])
def test_the_keys_and_values_of_an_unknown_result_stay_text(shown, text):
    result = {
        "test": "later",
        text: text,
        "status": "ok",
        "unit": text,
        "value": -1,
        "list": [text, {text: 1}],
    }
    report = with_results("check", [result])
    pages = {form: shown(report, form) for form in (*PAGES, "csv", "prometheus", "svg")}
    assert not any(re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", page) for page in pages.values())
    assert not any(re.search(r"(?<!\\)<script", pages[form]) for form in ("markdown", "html", "svg"))
    rows = list(csv.reader(io.StringIO(pages["csv"])))
    assert len({len(row) for row in rows}) == 1
    assert not any(re.match(r"[=+@]|-\D", cell) for cell in rows[-1])
    label = r'([a-zA-Z]\w*)="(?:[^"\\]|\\.)*"'
    for line in re.findall(r"^busmeter_result.*", pages["prometheus"], re.MULTILINE):
        assert re.fullmatch(rf"\w+\{{{label}(,{label})*\}} \S+", line)
        names = re.findall(label, line)
        assert len(names) == len(set(names))


def test_an_unknown_finding_is_shown_whole_in_every_format(shown):
    report = load("check")
    message = "word " * 2000 + "end"
    finding = {"code": "later-fault", "severity": "fail", "devices": ["gpu0"], "advice": "Do this."}
    report["findings"].append({**finding, "message": message})
    for form in PAGES:
        page = words(shown(report, form))
        assert f"later-fault: {message}" in page
        assert "Do this." in page
    assert 'code="later-fault",severity="fail",device="gpu0"} 1' in shown(report, "prometheus")


def test_skipped_checks_give_each_reason_once(simulate, shown):
    report = simulate({"gpus": [{}, {}, {}], "no_nvml": True}, "check", "--format", "json").report
    skipped = [check for check in report["checks"] if check["outcome"] == "skipped"]
    reasons = {check["reason"] for check in skipped}
    assert 0 < len(reasons) < len(skipped)
    for form in PAGES:
        section = words(shown(report, form, "check")).split("Not checked:")[1].split("Findings")[0]
        assert all(section.replace("\\", "").count(f"({reason})") == 1 for reason in reasons)
        assert all(check["name"] in section for check in skipped)
        assert "gpu0" not in section
    samples = re.findall(
        r'_check_skipped\{.*check="(.*?)"(?:,device="(.*)")?\} 1', shown(report, "prometheus")
    )
    assert samples == [(check["name"], check.get("device", "")) for check in skipped]


def test_a_check_that_was_skipped_on_some_gpus_names_them(simulate):
    run = simulate({"gpus": [{}, {"compute_mode": "prohibited"}, {}]}, "check")
    assert " on gpu1" in words(run.out).split("Not checked:")[1].split("Findings")[0]


@pytest.mark.parametrize("form", PAGES)
def test_a_result_that_was_measured_again_is_noted(shown, form):
    report = load("check")
    assert "Measured again" not in shown(report, form)
    report["results"][0]["discarded"] = [{"value": 12.34}, {"reason": "it was busy"}]
    section = words(shown(report, form)).split("Measured again")[1]
    assert re.search(r"GB/s 12.3 GB/s CUDA .* no figure CUDA .*: it was busy", section)


def test_a_checks_page_counts_the_repeats_after_the_first_few(shown):
    report = load("check")
    for result in report["results"][:7]:
        result["discarded"] = [{"value": 12.34}]
    page = shown(report, "text", "check")
    assert (page.count("12.3 GB/s"), "3 more; the JSON report has each." in page) == (4, True)
    assert shown(report, "text").count("12.3 GB/s") == 7
