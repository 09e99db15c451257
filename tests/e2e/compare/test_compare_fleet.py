"""busmeter compare on a directory, or on three or more files."""

import csv
import io
import json
import os
import random

import pytest
from support.edited_reports import codes, copied, renumbered, save, scaled, set_figure, troubled, words
from support.saved_reports import load
from support.wine import windows_path

UP = {"source": "host", "target": "gpu2", "traffic": "alone"}


@pytest.fixture
def node(four_gpus):
    """A report without its bulkiest facts, which keeps a thousand of them quick."""
    report = copied(four_gpus)
    for device in report["devices"]:
        del device["cuda"], device["nvlinks"]
    return report


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "results").mkdir()
    return tmp_path / "results"


@pytest.fixture
def compare(busmeter, folder):
    """compare(reports) saves them as hosts n0, n1 and so on, and compares the directory."""

    def run(reports, *options, form="json", program=busmeter, directory=folder):
        for number, report in enumerate(reports):
            save(folder / f"n{number}.json", {**report, "host": {**report["host"], "name": f"n{number}"}})
        return program("compare", directory, "--format", form, *options)

    return run


def scattered(report, count, share_of):
    """Copies in which share_of(node, result) scales each figure."""
    for number in range(count):
        results = [dict(result) for result in report["results"]]
        for result in results:
            set_figure(result, result["value"] * share_of(number, result))
        yield {**report, "results": results}


def realistic(count, seed):
    """Nodes differ by 1%; within one, host links differ by 1.5%, NVLink by 1% and memory by 0.3%."""
    chance = random.Random(seed)
    levels = [chance.gauss(1, 0.01) for _ in range(count)]

    def share_of(number, result):
        ends = result["from"], result["to"]
        return levels[number] * chance.gauss(
            1, 0.015 if "host" in ends else 0.003 if ends[0] == ends[1] else 0.01
        )

    return share_of


def failed(run):
    return {(f["code"], f["host"], *f["devices"]) for f in run.findings() if f["severity"] == "fail"}


def groups(run):
    return [(group["nodes"], group["gpus"]) for group in run.report["comparison"]["groups"]]


@pytest.mark.parametrize(("count", "seeds"), [(3, 12), (4, 6), (5, 4), (10, 2), (100, 1)])
def test_ordinary_scatter_passes_and_fifteen_percent_fails(compare, node, count, seeds):
    for seed in range(seeds):
        reports = list(scattered(node, count, realistic(count, seed)))
        run = compare(reports)
        assert (run.code, run.findings()) == (0, []), seed
        for keys, named in [({}, ("outlier", "n1")), (UP, ("outlier", "n1", "gpu2"))]:
            run = compare([reports[0], scaled(reports[1], 0.85, **keys)])
            assert (run.code, failed(run)) == (1, {named}), seed


def test_among_a_thousand_only_the_slow_ones_are_named(compare, node):
    reports = list(scattered(node, 1000, realistic(1000, 1)))
    reports[17] = scaled(reports[17], 0.85)
    reports[800] = scaled(reports[800], 0.85, **UP)
    run = compare(reports)
    assert (codes(run), failed(run)) == (["outlier"] * 2, {("outlier", "n17"), ("outlier", "n800", "gpu2")})


@pytest.mark.parametrize("count", [3, 8, 50])
def test_hosts_whose_links_drift_by_a_quarter_do_not_fail_but_half_a_link_does(compare, node, count):
    chance = random.Random(count)
    reports = list(
        scattered(node, count, lambda _, r: chance.uniform(0.75, 1) if "host" in (r["from"], r["to"]) else 1)
    )
    assert failed(compare(reports)) == set()
    assert failed(compare([scaled(node, 0.48, **UP)])) == {("outlier", "n0", "gpu2")}


def test_what_wide_scatter_may_hide_is_a_warning(compare, node):
    run = compare(scattered(node, 9, lambda number, r: 1 - 0.04 * number if r["from"] == "host" else 1))
    assert (run.code, codes(run), run.findings()[0]["host"]) == (0, ["wide-scatter"], "n8")


def test_an_outlier_has_its_host_gpu_path_and_link(compare, node):
    slow = scaled(node, 0.5, method="engine", **UP)
    slow["devices"][2]["pcie"]["loaded"]["width"] = 8
    run = compare([node, slow, node, scaled(node, 1.02)])
    (row,) = run.report["comparison"]["outliers"]
    path = "host -> gpu2 CUDA engine"
    assert (row["host"], row["device"], row["path"], row["percent"]) == ("n1", "gpu2", path, -50)
    (spread,) = [row for row in run.report["comparison"]["paths"] if row["path"] == path]
    assert [spread[key] for key in ("nodes", "minimum", "median", "maximum")] == [4, 27.7, 55.4, 56.508]
    text = compare([], form="text")
    assert f"27.7 27.7 55.4 56.5 56.5 1 {path}" in words(text)
    assert "The link of gpu2 is Gen5 x8, against the group's Gen5 x16" in words(text)
    assert text.out.splitlines()[-1] == "fail: outlier on n1 gpu2"
    assert compare([], "--tolerance", "55").code == 0


def test_a_sick_half_is_held_to_the_sound_half(compare, node):
    slow = scaled(node, 0.8, **UP)
    assert failed(compare([node, slow])) == {("outlier", "n1", "gpu2")}
    assert failed(compare([node, slow, node, slow])) == {("outlier", "n1", "gpu2"), ("outlier", "n3", "gpu2")}


def test_a_longer_latency_is_an_outlier_and_a_shorter_one_is_not(compare):
    rows = load("latency")
    name = next(r["name"] for r in rows["results"] if r["status"] == "ok" and not r["derived"])
    run = compare([rows, rows, rows, scaled(rows, 7, name=name), scaled(rows, 0.3, name=name)])
    assert [row["host"] for row in run.report["comparison"]["outliers"]] == ["n3"]


def test_unlike_machines_are_not_held_against_each_other(compare, node):
    other_gpu, other_cpu = scaled(node, 0.5), scaled(node, 0.7)
    for device in other_gpu["devices"]:
        device["name"] = "NVIDIA A100"
    other_cpu["host"]["cpu"]["model"] = "Another CPU"
    run = compare([node] * 4 + [other_gpu] * 3 + [other_cpu])
    assert (run.code, groups(run)) == (0, [(4, 4), (3, 4), (1, 4)])
    assert [(f["code"], f["host"]) for f in run.findings()] == [("uncompared", "n7")]


def test_a_node_without_a_gpu_stays_in_its_group_and_its_others_keep_their_places(compare, node):
    uneven = scaled(node, 0.5, **UP)
    short = renumbered(uneven, [0, None, 1, 2])
    run = compare([uneven, short, uneven])
    assert (run.code, groups(run), failed(run)) == (1, [(3, 4)], {("gpu-missing", "n1")})
    assert f"3 GPUs, where its group has 4; none is at {node['devices'][1]['pci']}" in run.err
    run = compare([uneven, scaled(short, 0.7, source="gpu2", target="gpu2")])
    assert failed(run) == {("gpu-missing", "n1"), ("outlier", "n1", "gpu2")}


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ([4, 3, 3], [(3, 4)]),
        ([4, 4, 2], [(3, 4)]),
        ([4] * 4 + [2] * 3 + [1], [(4, 4), (4, 2)]),
        ([4, 3, 3, 3], [(3, 3), (1, 4)]),
        ([4, 4, 0], [(3, 4)]),
        ([4, 0, 0, 0], [(3, 0), (1, 4)]),
    ],
)
def test_a_common_smaller_machine_is_a_group_of_its_own(compare, node, counts, expected):
    run = compare([renumbered(node, [*range(count), *[None] * (4 - count)]) for count in counts])
    assert groups(run) == expected


def test_a_failed_node_is_named_with_its_saved_reason(compare, simulate, node):
    broken = simulate({"init_error": 802, "gpus": [{}]}, "check", "--format", "json").report
    too_few = simulate({"gpus": [{}]}, "check", "--expect-gpus", "2", "--format", "json").report
    later = {"code": "from-a-later-version", "severity": "fail", "devices": ["gpu3"], "message": "It melted."}
    run = compare([node, node, broken, too_few, {**node, "verdict": "fail", "findings": [later]}])
    reasons = {f["host"]: f["message"] for f in run.findings("node-failed")}
    assert (run.code, groups(run), sorted(reasons)) == (1, [(5, 4)], ["n2", "n3", "n4"])
    assert "driver-broken" in reasons["n2"] and "802" in reasons["n2"]
    assert "1 GPU works, where 2 are expected" in reasons["n3"]
    assert "from-a-later-version on gpu3. It melted." in reasons["n4"]


def test_a_busy_node_is_inconclusive_and_no_outlier(compare, node):
    busy = scaled(node, 0.5, **UP)
    busy["devices"][2]["nvml"]["utilization_percent"] = 90
    run = compare([node, node, busy, {**node, "verdict": "inconclusive"}])
    assert (run.code, [(f["code"], f["host"]) for f in run.findings()]) == (
        4,
        [("run-inconclusive", "n2"), ("run-inconclusive", "n3")],
    )


def test_unreadable_files_are_named_and_the_others_compared(compare, node, folder):
    save(folder / "cut.json", json.dumps(node, indent=2)[:9000])
    save(folder / "empty.json", "")
    save(folder / "newer.json", {**node, "format_version": 2})
    (folder / "link.json").symlink_to("nowhere")
    run = compare([node] * 3)
    assert (run.code, run.report["verdict"], groups(run)) == (4, "inconclusive", [(3, 4)])
    reasons = {os.path.basename(row["file"]): row["reason"] for row in run.report["comparison"]["unreadable"]}
    assert sorted(reasons) == ["cut.json", "empty.json", "link.json", "newer.json"]
    assert "cut off" in reasons["cut.json"] and "format_version 2" in reasons["newer.json"]
    assert "cut.json" in compare([], form="text").out
    assert compare([scaled(node, 0.8)]).code == 1


def test_what_else_busmeter_leaves_in_the_directory_is_passed_over(compare, busmeter, node, folder):
    outputs = [
        f"--output={folder}/%s.{extension}" for extension in ("txt", "csv", "md", "html", "prom", "svg")
    ]
    compare([node] * 3, *(output % "fleet" for output in outputs), "--output", folder / "fleet.json")
    busmeter("report", folder / "n0.json", *(output % "n0" for output in outputs))
    save(folder / ".busmeter-Ab12Cd", '{"format": "busmeter", "form')
    (folder / "older").mkdir()
    os.mkfifo(folder / "pipe")
    run = compare([])
    assert (run.code, run.findings(), len(run.report["comparison"]["ignored"])) == (0, [], 13)


def test_files_can_be_listed_and_each_counts_once(compare, busmeter, node, folder):
    compare([node, node, scaled(node, 0.8)])
    for inputs in (sorted(folder.iterdir()), [folder, folder / "." / "n0.json"]):
        run = busmeter("compare", *inputs, "--format", "json")
        assert (groups(run), codes(run)) == ([(3, 4)], ["outlier"])


def test_two_reports_of_one_host_both_count(compare, node, folder):
    save(folder / "again.json", {**scaled(node, 0.8), "host": {**node["host"], "name": "n1"}})
    run = compare([node] * 3)
    assert (groups(run), codes(run)) == ([(4, 4)], ["outlier", "host-repeated"])
    assert run.findings()[0]["message"].startswith(f"n1 ({folder}/again.json): ")


def test_other_tools_outputs_go_by_their_file_names(compare, simulate, folder):
    sound, slow = (simulate({"gpus": [{"up": up}]}, "as", "bandwidthTest", "--csv").out for up in (55, 45))
    for name, text in [("a.csv", sound), ("b.log", sound), ("c.txt", slow)]:
        save(folder / name, text)
    assert failed(compare([])) == {("outlier", "c.txt", "gpu0")}


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_reports_are_inconclusive(compare, node, count):
    run = compare([node] * count)
    assert (run.code, codes(run)) == (4, ["nothing-compared"])


def test_hundreds_of_outliers_take_a_line_for_each_node(compare, node):
    run = compare([node] * 60 + [scaled(node, 0.8)] * 50, form="text")
    lines = run.out.splitlines()
    assert all(any(line.startswith(f"  n{n} ") for line in lines) for n in range(60, 110))
    assert len(lines) < 200 and max(map(len, lines)) <= 80
    assert "outlier: 40 more" in run.out and lines[-1] == "fail: outlier on n100 and 49 others"


@pytest.mark.parametrize("form", ["json", "csv", "prometheus"])
def test_a_saved_fleet_comes_back_whole(compare, busmeter, node, folder, tmp_path, form):
    save(folder / "cut.json", "{")
    reports = [node, node, scaled(node, 0.8, **UP), renumbered(node, [0, 1, 2, None])]
    direct = compare([*reports, troubled(node, "busy", **UP)], "--output", tmp_path / "saved.json", form=form)
    again = busmeter("report", tmp_path / "saved.json", "--format", form)
    assert (direct.code, again.code, again.out) == (1, 0, direct.out)
    assert all(word in again.out for word in ("n2", "n3", "cut.json", "gpu2 CUDA engine"))
    assert "gpu3 -> gpu1 CUDA kernel, pulled" in busmeter("report", tmp_path / "saved.json").out


def test_a_damaged_comparison_is_refused_or_shown(compare, busmeter, node, tmp_path):
    report = compare([node, node, scaled(node, 0.8, **UP)]).report
    comparison = report["comparison"]
    path = save(tmp_path / "saved.json", {**report, "comparison": {**comparison, "paths": [7]}})
    assert "comparison.paths[0] is not an object" in busmeter("report", path).err
    for key in ("groups", "nodes", "paths", "outliers"):
        comparison[key] = [
            dict.fromkeys(row, value) for row in comparison[key] for value in ([1, 2], -1e300, "x")
        ]
    save(path, report)
    for form in ("text", "csv", "prometheus", "markdown"):
        assert busmeter("report", path, "--format", form).code == 0


def test_a_hosts_name_stays_text(compare, node, folder):
    name = '=\x1b[2J<b>"x\n'
    save(folder / "odd.json", {**scaled(node, 0.8), "host": {**node["host"], "name": name}})
    assert failed(compare([node] * 2)) == {("outlier", name)}
    outputs = {form: compare([], form=form) for form in ("text", "markdown", "html", "csv", "prometheus")}
    assert not any("\x1b" in run.out + run.err for run in outputs.values())
    assert '<b>"x' not in outputs["html"].out and "\\<b>" in outputs["markdown"].out
    assert {row["host"][:2] for row in csv.DictReader(io.StringIO(outputs["csv"].out))} == {
        "",
        "n0",
        "n1",
        "'=",
    }
    assert 'host="=?[2J<b>\\"x?"' in outputs["prometheus"].out


@pytest.mark.windows
def test_a_directory_is_listed_on_windows(compare, wine, node, folder):
    save(folder / "n\u00f6de.json", scaled(node, 0.8, **UP))
    save(folder / ".busmeter-1-2", "{")
    (folder / "older").mkdir()
    run = compare([node] * 3, program=wine, directory=windows_path(folder))
    assert (run.code, groups(run), codes(run)) == (1, [(4, 4)], ["outlier"])
