"""busmeter compare OLD NEW."""

import csv
import io

import pytest
from support.edited_reports import (
    NVLINKED,
    chosen,
    codes,
    copied,
    renumbered,
    save,
    scaled,
    set_figure,
    troubled,
    words,
)
from support.saved_reports import load

UP = {"source": "host", "target": "gpu1", "method": "engine", "traffic": "alone"}
WITHIN = {"source": "gpu2", "target": "gpu2", "method": "kernel"}
PEER = {"source": "gpu0", "target": "gpu3", "method": "engine", "initiator": "gpu0", "traffic": "alone"}


@pytest.fixture
def compare(busmeter, tmp_path):
    def run(old, new, *options, form="json"):
        files = save(tmp_path / "old.json", old), save(tmp_path / "new.json", new)
        return busmeter("compare", *files, "--format", form, *options)

    return run


def paths(run, outcome):
    return [row for row in run.report["comparison"]["paths"] if row["outcome"] == outcome]


def changes(run):
    return {(c.get("device"), c["what"]): (c["old"], c["new"]) for c in run.report["comparison"]["changes"]}


def ladder(**rows):
    report = {**load("latency"), "findings": [], "verdict": "pass"}
    template = chosen(report, status="ok")[0]
    report["results"] = [{**template, "name": name.replace("_", "-")} for name in rows]
    for result, value in zip(report["results"], rows.values(), strict=True):
        set_figure(result, value)
    return report


@pytest.mark.parametrize("command", ["bandwidth", "check", "latency", "sum"])
def test_a_run_does_not_differ_from_itself(compare, command):
    report = load(command)
    run = compare(report, report)
    figures = [r for r in report["results"] if r["status"] == "ok" and not r.get("derived")]
    assert (run.code, changes(run), len(paths(run, "same"))) == (0, {}, len(figures))


@pytest.mark.parametrize(
    ("path", "passes", "fails", "devices"),
    [(UP, 0.73, 0.67, ["gpu1"]), (WITHIN, 0.96, 0.93, ["gpu2"]), (PEER, 0.92, 0.88, ["gpu0", "gpu3"])],
)
def test_each_kind_of_path_has_its_own_tolerance(compare, four_gpus, path, passes, fails, devices):
    assert compare(four_gpus, scaled(four_gpus, passes, **path)).findings() == []
    run = compare(four_gpus, scaled(four_gpus, fails, **path))
    (finding,) = run.findings()
    assert (run.code, run.report["verdict"], finding["code"]) == (1, "fail", "regression")
    assert (finding["host"], finding["devices"]) == (four_gpus["host"]["name"], devices)
    (row,) = paths(run, "worse")
    assert (row["from"], row["to"]) == (path["source"], path["target"])
    assert row["percent"] == pytest.approx(100 * (fails - 1))
    backwards = compare(scaled(four_gpus, fails, **path), four_gpus)
    assert (backwards.code, codes(backwards)) == (0, ["improvement"])


def test_the_tolerance_can_be_set(compare, four_gpus):
    new = scaled(four_gpus, 0.9, **UP)
    assert [compare(four_gpus, new, "--tolerance", t).code for t in ("0", "9.5%", "11")] == [1, 1, 0]
    assert compare(four_gpus, scaled(four_gpus, 0.5), "--tolerance=60").code == 0


def test_a_change_within_the_intervals_is_noise(compare, four_gpus):
    noisy = scaled(four_gpus, 1, spread=0.1, **WITHIN)
    assert compare(noisy, scaled(four_gpus, 0.85, spread=0.1, **WITHIN)).code == 0
    assert compare(noisy, scaled(four_gpus, 0.85, **WITHIN)).code == 1


def test_a_longer_latency_is_worse_and_zero_is_a_figure(compare):
    old = ladder(l1=1.0, mutex_handover=15, l2=4.0, storage_read_4k=9e4, wake_idle=5e3, avx_warm_up=0)
    run = compare(
        old, ladder(l1=1.5, mutex_handover=40, l2=2.0, storage_read_4k=16e4, wake_idle=12e3, avx_warm_up=0)
    )
    outcomes = {row["name"]: row["outcome"] for row in run.report["comparison"]["paths"]}
    assert run.code == 1
    assert outcomes == {
        "l1": "worse",
        "l2": "better",
        "mutex-handover": "same",
        "storage-read-4k": "same",
        "wake-idle": "worse",
        "avx-warm-up": "same",
    }
    (row,) = paths(compare(ladder(avx_warm_up=0), ladder(avx_warm_up=2e4)), "worse")
    assert row["old_value"] == 0 and "percent" not in row
    assert codes(compare(ladder(avx_warm_up=2e4), ladder(avx_warm_up=0))) == ["improvement"]


def test_a_sum_is_matched_by_its_length(compare):
    old = load("sum")
    one = chosen(old, status="ok", name="one-pass")[-1]
    (row,) = paths(compare(old, scaled(old, 0.5, name="one-pass", elements=one["elements"])), "worse")
    assert (row["name"], row["elements"], row["device"]) == ("one-pass", one["elements"], one["device"])


def test_another_queue_or_a_shrunken_buffer_is_the_same_path(compare, four_gpus):
    old = copied(four_gpus)
    chosen(old, **WITHIN)[0].update(queue="copy", bytes=2**32)
    for share, size, outcome in [(0.93, 2**30, "same"), (0.8, 2**30, "worse"), (0.1, 4096, "only-new")]:
        new = scaled(four_gpus, share, **WITHIN)
        chosen(new, **WITHIN)[0].update(queue="direct", bytes=size)
        assert [row.get("new_bytes") for row in paths(compare(old, new), outcome)].count(size) == 1


def test_a_sweep_is_compared_size_by_size(compare, measure):
    old = measure(
        {"gpus": [{}]}, "--from", "host", "--to", "0", "--method", "engine", "--size", "16M..64M"
    ).report
    run = compare(old, scaled(old, 0.5, bytes=2**25))
    assert [row["path"] for row in paths(run, "worse")] == ["host -> gpu0 CUDA engine at 32 MiB"]
    assert len(paths(run, "same")) == 2


def test_a_degraded_link_and_a_new_driver_stand_beside_the_regression(compare, simulate):
    old = simulate({"gpus": [{}]}, "check", "--format", "json").report
    link = {"width": 8, "card": {"gen": 5, "width": 16}, "slot": {"gen": 5, "width": 16}}
    new = simulate({"gpus": [{"up": 27, "down": 27, "pcie": link}]}, "check", "--format", "json").report
    next(d for d in new["drivers"] if d["name"] == "nvml")["version"] = "590.1"
    run = compare(old, new)
    assert (run.code, codes(run)) == (1, ["regression", "own-verdict"])
    assert changes(run)["gpu0", "link"] == ("Gen5 x16", "Gen5 x8")
    text = compare(old, new, form="text")
    assert "-> 590.1" in text.out and "The link of gpu0 is Gen5 x8, against the old Gen5 x16" in words(text)
    assert text.out.splitlines()[-1] == f"fail: regression on {new['host']['name']} gpu0"


def test_a_lost_nvlink_is_shown(compare, four_gpus):
    new = copied(four_gpus)
    new["devices"][2]["nvlinks"][3] = {"index": 3, "active": False}
    assert changes(compare(four_gpus, new)) == {("gpu2", "active NVLinks"): ("18", "17")}


def test_lost_peer_access_is_a_regression(compare, measure):
    pair = {**NVLINKED, "gpus": NVLINKED["gpus"][:2]}
    path = ("--from", "0", "--to", "1", "--method", "engine")
    old = measure(pair, *path).report
    run = compare(old, measure({"gpus": [{}, {}]}, *path).report)
    assert run.code == 1 and "no peer access" in run.findings("regression")[0]["message"]
    assert compare(old, measure(pair, *path, "--route", "staged").report).code == 4


@pytest.mark.parametrize("cause", ["corrupt", "hung"])
def test_a_path_that_broke_is_a_regression(compare, four_gpus, cause):
    broken = troubled(four_gpus, cause, **PEER)
    run = compare(four_gpus, broken)
    assert (run.code, codes(run)) == (1, ["path-broken"])
    assert f"gpu0 -> gpu3 CUDA engine is now {cause}: because" in run.err
    mended = compare(broken, four_gpus)
    assert (mended.code, len(paths(mended, "mended"))) == (0, 1)


def test_a_missing_gpu_is_named_and_the_others_keep_their_figures(compare, four_gpus):
    old = scaled(four_gpus, 0.5, source="gpu2", target="gpu2")
    run = compare(old, renumbered(old, [0, None, 1, 2]))
    assert (run.code, codes(run)) == (1, ["gpu-missing", "unmatched"])
    assert f"gpu1 at {old['devices'][1]['pci']}" in run.findings("gpu-missing")[0]["message"]
    assert changes(run)["gpu1", "number"] == ("gpu2", "gpu1")


@pytest.mark.parametrize("forgotten", ["uuid", "pci"])
def test_gpus_are_followed_when_their_numbers_move(compare, four_gpus, forgotten):
    old = scaled(four_gpus, 0.5, source="gpu2", target="gpu2")
    new = renumbered(old, [1, 2, 3, 0])
    for device in new["devices"]:
        del device[forgotten]
    run = compare(old, new)
    assert (run.findings(), len(paths(run, "same"))) == ([], len(old["results"]))


def test_a_busy_gpu_is_inconclusive_and_not_slow(compare, four_gpus):
    new = scaled(four_gpus, 0.3, **WITHIN)
    new["devices"][2]["nvml"]["utilization_percent"] = 95
    for report in (new, troubled(four_gpus, "no-room", **WITHIN)):
        run = compare(four_gpus, report)
        assert (run.code, codes(run)) == (4, ["run-inconclusive"])
    declined = compare(four_gpus, troubled(four_gpus, "unsupported", **WITHIN))
    assert (declined.code, codes(declined)) == (0, ["path-skipped"])


def test_nothing_in_common_is_inconclusive(compare, four_gpus):
    rows = ladder(l1=1.0)
    rows.update(devices=[], drivers=[])
    run = compare(four_gpus, rows)
    assert (run.code, run.report["verdict"], codes(run)) == (4, "inconclusive", ["nothing-compared"])


def test_another_tools_outputs_are_compared(compare, simulate, busmeter, tmp_path):
    old, new = (simulate({"gpus": [{"up": up}]}, "as", "bandwidthTest").out for up in (55, 25))
    assert [row["from"] for row in paths(compare(old, new), "worse")] == ["host"]
    assert busmeter("compare", tmp_path / "old.json", "-", input=old).code == 0


@pytest.mark.parametrize("form", ["json", "csv", "prometheus"])
def test_a_saved_comparison_comes_back_whole(compare, busmeter, four_gpus, tmp_path, form):
    saved = tmp_path / "saved.json"
    new = troubled(scaled(four_gpus, 0.5, **UP), "hung", **PEER)
    new["host"]["kernel"] = "9.9"
    direct = compare(four_gpus, new, "--output", saved, form=form)
    again = busmeter("report", saved, "--format", form)
    assert (direct.code, again.code, again.out) == (1, 0, direct.out)
    assert "9.9" in again.out and "host -> gpu1 CUDA engine" in again.out
    for command in (["check", saved], ["compare", saved, saved]):
        refused = busmeter(*command)
        assert refused.code == 2 and "saved.json: it is a comparison" in refused.err


def test_csv_and_prometheus_have_both_figures(compare, four_gpus):
    new = scaled(four_gpus, 0.5, **UP)
    rows = csv.DictReader(io.StringIO(compare(four_gpus, new, form="csv").out))
    (row,) = [row for row in rows if row["outcome"] == "worse"]
    assert (row["to"], row["old_value"], row["new_value"]) == ("gpu1", "55.4", "27.7")
    metrics = compare(four_gpus, new, form="prometheus").out
    assert (
        'busmeter_compare_bytes_per_second{path="host -> gpu1 CUDA engine",run="new"} 27700000000\n'
        in metrics
    )


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "needs OLD and NEW"),
        (["a.json"], "needs OLD and NEW"),
        (["results"], "results: there is no such"),
        (["a.json", "gone.json"], "gone.json: No such file"),
        (["cut.json", "a.json"], "cut.json: its JSON is cut off"),
        (["-", "-"], "only one"),
        *(
            (["a.json", "a.json", "--tolerance", bad], "expected a percentage")
            for bad in ("-1", "nan", "5,5", "")
        ),
    ],
)
def test_bad_input_is_refused(busmeter, four_gpus, tmp_path, arguments, complaint):
    save(tmp_path / "cut.json", save(tmp_path / "a.json", four_gpus).read_text()[:5000])
    run = busmeter("compare", *arguments, cwd=tmp_path)
    assert (run.code, run.out) == (2, "") and complaint in run.err


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("l1", "l1 l2", "1 path is only in the new run."),
        ("l1 l2 l3", "l1", "2 paths are only in the old run."),
        ("l1 l2", "l1 l3 mutex", "1 path is only in the old run, and 2 only in the new one."),
    ],
)
def test_only_a_run_that_has_paths_of_its_own_is_named(compare, old, new, message):
    run = compare(*(ladder(**dict.fromkeys(rows.split(), 5)) for rows in (old, new)))
    assert run.findings("unmatched")[0]["message"].endswith(message)
