"""The alert rules, the dashboard and the systemd units, against what busmeter really writes."""

import json
import re
import shlex
from pathlib import Path

import pytest
from support.jobs import node
from support.program import BUILD, BUSMETER, ROOT, execute
from support.simulator import SMALL_BUFFERS, simulate

pytestmark = pytest.mark.prometheus

PROMTOOL = BUILD / "prometheus" / "usr" / "bin" / "promtool"
ALERTS = ROOT / "packaging" / "monitoring" / "alerts.yml"
RULE_TESTS = Path(__file__).with_name("alerts.test.yml")
DASHBOARD = ROOT / "packaging" / "monitoring" / "dashboard.json"
UNITS = ROOT / "packaging" / "systemd"
SICK = {"gpus": [{}, {"ecc_errors": 2, "power_limit": 400}]}


def samples(text):
    """Each series and its value, with the labels that a scrape adds."""
    found = re.findall(r"^(\w+)\{(.*)\} (\S+)$", text, re.M)
    return {f'{name}{{job="node",instance="n1",{labels}}}': value for name, labels, value in found}


def assert_evaluates(folder, series, expectations):
    """Each expression has those samples, an hour into a run of constant series."""
    test = {
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{value} " * 61} for name, value in series.items()],
        "promql_expr_test": [
            {"expr": expression, "eval_time": "1h", "exp_samples": expected}
            for expression, expected in expectations.items()
        ],
    }
    (folder / "test.yml").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": [test]}))
    run = execute([PROMTOOL, "test", "rules", folder / "test.yml"])
    assert run.code == 0, run.out + run.err


@pytest.fixture(scope="module")
def written():
    xid = {"age": 60, "text": "NVRM: Xid (PCI:0000:18:00): 13, pid=1, Graphics Exception"}
    machine = node(**SMALL_BUFFERS, kernel_log=[xid])
    checked = simulate({**machine, **SICK}, "check", "--format", "prometheus")
    collectives = simulate(machine, "collectives", "--format", "prometheus")
    return samples(checked.out + collectives.out)


def test_the_rules_pass_their_tests_and_each_has_one():
    for words in (("check", "rules", "--lint-fatal", ALERTS), ("test", "rules", RULE_TESTS)):
        run = execute([PROMTOOL, *words])
        assert run.code == 0, run.out + run.err
    names = set(re.findall(r"alert: (\w+)", ALERTS.read_text()))
    assert names and names == set(re.findall(r"Busmeter\w+", RULE_TESTS.read_text()))


@pytest.mark.parametrize("path", [ALERTS, DASHBOARD])
def test_every_metric_that_is_named_is_written_with_those_labels(written, tmp_path, path):
    text = path.read_text().replace('\\"', '"').replace("$instance", "n1")
    selectors = set(re.findall(r"busmeter_\w+(?:\{[^}]*\})?", text))
    assert len(selectors) > 8
    present = [{"labels": "{}", "value": 1}]
    assert_evaluates(tmp_path, written, {f"group({selector})": present for selector in selectors})


def test_every_panel_has_data_and_the_labels_of_its_legend(written, tmp_path):
    panels = json.loads(DASHBOARD.read_text())["panels"]
    expectations = {}
    for target in (target for panel in panels for target in panel["targets"]):
        expression = target["expr"].replace("$instance", "n1")
        for label in re.findall(r"\{\{(\w+)\}\}", target.get("legendFormat", "")):
            # This keeps only the series that have the label.
            expression = f"(({expression}) unless on ({label}) vector(0))"
        expectations[f"group({expression})"] = [{"labels": "{}", "value": 1}]
    assert len(expectations) == len(panels) == len({panel["id"] for panel in panels})
    assert_evaluates(tmp_path, written, expectations)


def test_systemd_accepts_the_units():
    units = sorted(UNITS.iterdir())
    run = execute(["systemd-analyze", "verify", "--man=no", *units])
    # It only warns of a bad key, and also of those in this machine's own units.
    assert (run.code, [line for line in run.err.splitlines() if "busmeter" in line]) == (0, [])


@pytest.mark.parametrize(
    ("machine", "succeeds", "alerts"),
    [
        ({"gpus": [{"busy": True}]}, True, []),
        ({"gpus": [{}], "no_cuda": True, "no_nvml": True}, True, ["BusmeterInconclusive"]),
        (SICK, False, ["BusmeterFault", "BusmeterWarning"]),
    ],
)
def test_the_services_command_writes_gauges_that_raise_the_right_alerts(tmp_path, machine, succeeds, alerts):
    unit = dict(re.findall(r"^(\w+)=(.*)", (UNITS / "busmeter.service").read_text(), re.M))
    line = unit["ExecStart"].replace("$OPTIONS", unit["Environment"].removeprefix("OPTIONS="))
    program, *words = shlex.split(line.replace(f"/var/lib/{unit['StateDirectory']}/", f"{tmp_path}/"))
    run = simulate(machine, *words, program=program, env={"PATH": BUSMETER.parent})
    assert (run.code in (0, int(unit["SuccessExitStatus"]))) == succeeds, run.err
    assert run.stats["copies"] == []
    firing = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]
    series = samples((tmp_path / "busmeter.prom").read_text())
    assert_evaluates(tmp_path, series, {'group by (alertname) (ALERTS{alertstate="firing"})': firing})
