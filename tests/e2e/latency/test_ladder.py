"""`busmeter latency` as a whole, and its GPU rows on simulated machines."""

import csv
import io
import json

import pytest
from pytest import approx
from support.program import BUSMETER

ONE = {"gpus": [{}], "queue_us": 2, "copy_latency_us": 5}
JOINED = {**ONE, "gpus": [{}, {"local_latency_ns": 400}], "nvlinks": {}, "peer": {"direct": 250}}
SMALL_ROWS = "gpu-fp-add,gpu-l1,gpu-launch,gpu-pipeline-depth"


@pytest.fixture
def ladder(simulate):
    return lambda machine, only, *more, form="json": simulate(
        machine, "latency", "--only", only, "--format", form, *more
    )


def test_each_gpu_row_gives_what_the_simulated_gpu_costs(ladder):
    run = ladder(JOINED, "gpu")
    assert (run.code, run.findings()) == (0, [])
    cycles = {r["name"].removeprefix("gpu-"): r["cycles"] for r in run.results() if "cycles" in r}
    assert cycles == approx(
        {
            **dict.fromkeys(("fp-add", "fp-multiply", "shift", "pipeline-depth"), 4),
            **{"shared": 24, "shared-conflict": 86, "l1": 32, "l2": 260, "atomic": 270, "global": 600},
        }
    )
    assert run.result(name="gpu-global", device="gpu0", unit="ns", bytes=256 << 20)["value"] == approx(300)
    assert run.result(name="gpu-launch-call")["value"] == approx(2000)
    # Queueing, the copy's fixed cost, and a million bytes at the link's rate.
    assert run.result(name="gpu-upload-1mb")["value"] == approx(7000 + 1e6 / 55.4, rel=1e-3)
    assert run.result(name="gpu-nvlink-1mb", peer="gpu1")["value"] == approx(7000 + 1e6 / 250, rel=1e-3)
    assert "CUDA_HOME" in run.result(name="gpu-launch-device", status="skipped")["reason"]


@pytest.mark.parametrize("machine", [ONE, {**ONE, "fail_call": {"name": "cuLinkComplete", "error": 209}}])
def test_launching_from_the_device_needs_a_runtime_that_links(simulate, machine):
    script = 'cd "$BUSMETER_SYSROOT"; mkdir -p opt/cuda/lib64; touch opt/cuda/lib64/libcudadevrt.a; exec "$@"'
    command = (BUSMETER, "latency", "--only", "gpu-launch-device", "--format", "json")
    run = simulate(machine, "-c", script, "sh", *command, program="sh")
    if machine is ONE:
        assert run.result()["value"] == approx(5000)
    else:
        assert (run.code, "did not link" in run.result()["reason"]) == (4, True)


def test_a_derived_row_is_marked_and_brings_the_row_that_it_needs(ladder):
    run = ladder(ONE, "gpu-pipeline-depth")
    assert [(r["name"], r["derived"], "samples" in r) for r in run.results()] == [
        ("gpu-fp-add", False, True),
        ("gpu-pipeline-depth", True, False),
    ]


def test_one_gpu_stands_for_all_unless_some_are_named(ladder):
    assert [r["device"] for r in ladder(JOINED, "gpu-global").results()] == ["gpu0"]
    both = ladder(JOINED, "gpu-global", "--device", "0,1")
    assert [(r["device"], r["value"]) for r in both.results()] == [("gpu0", 300), ("gpu1", 400)]
    assert "gpu-global gpu1" in ladder(JOINED, "gpu-global", "--device", "0,1", form="text").out


def test_the_best_gpu_is_taken_and_named(ladder):
    slow = {"name": "NVIDIA L40S", "memory_limit": 864}
    for gpus in ([slow, {}], [{"integrated": True, "memory_limit": 9000}, {}]):
        assert ladder({"gpus": gpus}, "gpu-l1").result()["device"] == "gpu1"
    text = ladder({"gpus": [slow, {}]}, "gpu-l1", "--api", "cuda", form="text").out
    assert "The GPU is gpu1 (NVIDIA H100 80GB HBM3, through CUDA)." in text.split("Drivers")[0]


def test_a_long_ladder_opens_with_one_screen_of_its_best_known_rows(ladder):
    text = ladder(ONE, "gpu,l1,mutex,clock-read", form="text").out
    opening, rest = text.split("\nDrivers\n")
    assert len(opening.splitlines()) <= 24 and max(map(len, opening.splitlines())) <= 80
    assert "L1 hit" in opening and "300 ns  GPU global memory" in opening and "shift" not in opening
    assert "all 18 rows follow" in opening and "gpu-shift" in rest
    assert "at a glance" not in ladder(ONE, SMALL_ROWS, form="text").out


def test_the_curve_climbs_through_each_level_at_two_points_an_octave(ladder):
    points = ladder(ONE, "gpu-l1", "--curve").results(name="gpu-curve", status="ok")
    assert [p["bytes"] >> 10 for p in points[:5]] == [4, 6, 8, 12, 16]
    assert points[-1]["bytes"] == 256 << 20
    for p in points:
        assert p["cycles"] == approx(32 if p["bytes"] <= 32768 else 260 if p["bytes"] <= 131072 else 600)


def test_the_text_is_sorted_fits_the_page_and_keeps_quoted_figures_apart(ladder):
    text = ladder(ONE, f"{SMALL_ROWS},gpu-shared", form="text").out
    lines = text.split("Latency ladder\n")[1].split("\n\n")[0].splitlines()
    names = [line.split()[0] for line in lines[1:]]
    assert names == ["gpu-fp-add", "gpu-pipeline-depth", "gpu-shared", "gpu-l1", "gpu-launch"]
    assert lines[2].endswith("derived")
    assert lines[3].endswith("30 ns") and lines[0][: len(lines[3])].endswith("quoted")
    assert lines[1].count("#") < lines[3].count("#") < lines[5].count("#")
    assert "not measured here, but from eshelman" in text
    assert max(map(len, text.splitlines())) <= 80


def test_csv_has_a_row_for_each_reading(ladder):
    rows = list(csv.DictReader(io.StringIO(ladder(ONE, "gpu-l1,gpu-nvlink-1mb", form="csv").out)))
    assert [(r["name"], r["device"], r["status"], r["cycles"]) for r in rows] == [
        ("gpu-l1", "gpu0", "ok", "32.0"),
        ("gpu-nvlink-1mb", "gpu0", "skipped", ""),
    ]


def test_a_saved_ladder_is_read_back_whole(ladder, busmeter, tmp_path):
    saved = ladder(ONE, f"{SMALL_ROWS},gpu-nvlink-1mb").report
    (tmp_path / "ladder.json").write_text(json.dumps(saved))
    assert busmeter("check", tmp_path / "ladder.json", "--format", "json").results() == saved["results"]


def test_rows_without_hardware_are_inconclusive_only_if_they_were_asked_for(ladder):
    machine = {**ONE, "no_cuda": True}
    run = ladder(machine, "gpu,clock-read")
    assert run.code == 4
    assert all("needs a GPU; CUDA: " in r["reason"] for r in run.results(section="gpu"))
    assert "--only gpu" in run.findings("not-possible")[0]["message"]
    assert ladder(ONE, "gpu").code == 0
    assert ladder(ONE, "gpu-l1,gpu-nvlink-1mb").code == 4


def test_a_gpu_short_of_memory_skips_only_the_large_ring(ladder):
    run = ladder({**ONE, "free_memory": 64 << 20}, "gpu")
    assert (run.code, run.result(name="gpu-global")["cause"]) == (0, "no-room")
    assert run.result(name="gpu-atomic")["status"] == "ok"


@pytest.mark.parametrize(
    ("fault", "row", "status", "code"),
    [
        ({"kind": "corrupt", "operation": "chase"}, "gpu-l1", "corrupt", 3),
        ({"kind": "drop", "from": "host"}, "gpu-upload-1mb", "corrupt", 3),
        ({"kind": "hang", "from": "host"}, "gpu-upload-1mb", "hung", 5),
        ({"kind": "crash", "from": "host"}, "gpu-upload-1mb", "failed", 5),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else "",
)
def test_a_fault_costs_one_row_and_is_named(ladder, fault, row, status, code):
    run = ladder({**ONE, "faults": [fault]}, f"{row},gpu-download-1mb", "--timeout", "2s")
    assert (run.code, run.result(name=row)["status"]) == (code, status)
    assert run.result(name="gpu-download-1mb")["status"] == "ok"
    assert f"{row} on gpu0" in run.findings()[0]["message"]


def test_the_deadline_leaves_every_row_with_a_reason(ladder):
    run = ladder({**ONE, "faults": [{"kind": "hang", "operation": "chase"}]}, "gpu", "--deadline", "1s")
    assert (run.code, len(run.findings("stopped")), run.results(status="ok")) == (4, 1, [])
    assert all("deadline" in r["reason"] for r in run.results())


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--only", "gpu-globl"), "such as gpu-global"),
        (("--only", "gpu", "--dir", "."), "every row that --dir is for"),
        (("--only", "cpu", "--device", "0"), "every row that --device is for"),
        (("--dir", "x" * 2000), "at most 1023 bytes"),
        (("--size", "1M"), "does not apply"),
    ],
    ids=["row", "dir", "device", "long", "size"],
)
def test_slips_are_refused(busmeter, arguments, words):
    run = busmeter("latency", *arguments)
    assert (run.code, run.out) == (2, "")
    assert words in run.err
