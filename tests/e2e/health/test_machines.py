"""Whole machines with their right verdicts, live and read back. The answers are model-labelled.

A line of machines/*.jsonl has a `machine`, perhaps `args` and `env`, the verdicts that are right
(`want`), words that the warnings and failures must name (`blame`), and the only devices that a failure may
name (`only`).
"""

import json
from pathlib import Path

import pytest

CASES = [
    json.loads(line)
    for path in sorted((Path(__file__).parent / "machines").glob("*.jsonl"))
    for line in path.read_text().splitlines()
]
EXITS = {"pass": {0}, "warn": {0}, "fail": {1, 3, 5}, "inconclusive": {4}}


def conclusions(run):
    findings = sorted((f["code"], f["severity"], f["devices"]) for f in run.findings())
    return run.code, findings, run.report["checks"]


@pytest.mark.parametrize("case", CASES, ids=[case["name"] for case in CASES])
def test_the_verdict_is_right_and_lasts(simulate, busmeter, case):
    machine = {"memory": 256 << 20, **case["machine"]}
    run = simulate(machine, "check", "--format", "json", *case.get("args", []), env=case.get("env"))
    assert run.report["verdict"] in case["want"], run.findings()
    assert run.code in EXITS[run.report["verdict"]]
    serious = [f for f in run.findings() if f["severity"] != "note"]
    named = json.dumps([(f["devices"], f["message"]) for f in serious]).lower()
    assert [word for word in case.get("blame", []) if word not in named] == []
    failed = {device for f in serious if f["severity"] == "fail" for device in f["devices"]}
    assert failed <= set(case.get("only", failed))
    assert conclusions(busmeter("check", "-", "--format", "json", input=run.out)) == conclusions(run)
