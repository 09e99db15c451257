"""Real saved reports, and copies of them that differ as another run or another node would."""

import json
import re

import pytest

from support.simulator import SMALL_BUFFERS, simulate

FIGURES = ("value", "low", "high", "peak", "trough")
NVLINKED = {"gpus": [{"nvlinks": {"count": 18}}] * 4, "peer": {"access": True}}


@pytest.fixture(scope="session")
def four_gpus():
    """The report of a check on a sound machine, with its copies and no other results."""
    report = simulate({**NVLINKED, **SMALL_BUFFERS}, "check", "--format", "json").report
    return {**report, "results": chosen(report, test="transfer")}


def copied(report):
    return json.loads(json.dumps(report))


def chosen(report, **keys):
    """`source` and `target` stand for "from" and "to". Some result must fit."""
    wanted = {{"source": "from", "target": "to"}.get(key, key): value for key, value in keys.items()}
    results = [r for r in report["results"] if all(r.get(k) == v for k, v in wanted.items())]
    assert results, keys
    return results


def set_figure(result, value, spread=0.002):
    result.update(value=value, low=value * (1 - spread), high=value * (1 + spread))


def scaled(report, share, spread=0.002, **keys):
    report = copied(report)
    for result in chosen(report, status="ok", **keys):
        set_figure(result, result["value"] * share, spread)
    return report


def troubled(report, cause, **keys):
    report = copied(report)
    for result in chosen(report, **keys):
        for key in FIGURES:
            result.pop(key, None)
        result.update(
            status=cause if cause in ("corrupt", "hung") else "skipped", cause=cause, reason="because"
        )
    return report


def renumbered(report, numbers):
    """`numbers` has each GPU's new number, or None for one that is gone."""
    report = copied(report)
    gone = {f"gpu{old}" for old, new in enumerate(numbers) if new is None}
    report["devices"] = [d for d in report["devices"] if d["id"] not in gone]
    report["results"] = [r for r in report["results"] if not gone & {r["from"], r["to"]}]
    report["symmetry"] = []
    for key in ("telemetry", "checks"):
        report[key] = [entry for entry in report.get(key, []) if entry.get("device") not in gone]
    for device in report["devices"]:
        device["peers"] = {api: [p for p in peers if p not in gone] for api, peers in device["peers"].items()}
    report = json.loads(re.sub(r'"gpu(\d)"', lambda m: f'"gpu{numbers[int(m[1])]}"', json.dumps(report)))
    report["devices"].sort(key=lambda device: device["id"])
    return report


def save(path, report):
    path.write_text(report if isinstance(report, str) else json.dumps(report))
    return path


def codes(run):
    return [finding["code"] for finding in run.findings()]


def words(run):
    """The text, wherever its lines were wrapped."""
    return " ".join(run.out.split())
