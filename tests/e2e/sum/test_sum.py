"""`busmeter sum` on the CPU and on simulated GPUs. test_gpu_sum.py has the real kernels."""

import json
import math

import pytest
from pytest import approx

MACHINE = {"gpus": [{"read": 2000}]}
CPU_METHODS = ["sequential", "simd", "threads"]
GPU_METHODS = ["memcpy", "in-place", "one-pass", "one-pass-wait", "one-pass-upload"]
PAGEABLE = "one-pass-pageable"


@pytest.fixture
def total(simulate):
    return lambda *arguments, machine=MACHINE, form="json": simulate(
        machine, "sum", "--format", form, *arguments
    )


def uniform_sum(elements):
    return sum(i * 618035 % 1000001 for i in range(1, elements + 1))


def test_every_method_gives_the_right_sum_of_every_type_at_awkward_lengths(total):
    lengths = [0, 1, 70001]
    run = total("--type", "f32,f64,i32,i64", "--elements", ",".join(map(str, lengths)))
    assert (run.code, len(run.results(status="ok", verified=True))) == (0, 4 * 3 * 8)
    for n in lengths:
        assert [r["name"] for r in run.results(type="i32", elements=n)] == CPU_METHODS + GPU_METHODS
        assert {r["sum"] for r in run.results(data="uniform", elements=n)} == {uniform_sum(n)}
        harmonic = math.fsum(1 / i for i in range(1, n + 1))
        for r in run.results(data="harmonic", elements=n):
            tolerance = 1e-13 if r["type"] == "f64" else 1e-3 if r["name"] == "sequential" else 1e-6
            assert r["sum"] == approx(harmonic, rel=tolerance)
            assert r["true_sum"] == approx(harmonic, rel=1e-14)
    assert uniform_sum(lengths[-1]) > 2**32


def test_a_result_has_its_rate_time_and_share_of_the_limit(total):
    run = total("--elements", "1e6")
    # A simulated kernel takes 2 us, and reads at the rate given.
    fast = run.result(name="one-pass", unit="GB/s", bytes=4_000_000, device="gpu0", clock="device")
    assert (fast["time_ns"], fast["value"]) == approx((4000, 1000), rel=1e-3)
    assert fast["limit_share"] == approx(1000 / 3352, rel=1e-3)
    assert run.result(name="in-place")["time_ns"] == approx(6000, rel=1e-2)
    uploaded = run.result(name="one-pass-upload", clock="host")
    assert uploaded["time_ns"] == approx(4000 + 4e6 / 55.4, rel=1e-3)
    assert "limit" not in uploaded


def test_without_a_gpu_the_cpu_runs_and_the_stall_is_explained(busmeter):
    run = busmeter("sum", "--no-cuda", "--elements", "3e6")
    assert run.code == 0
    assert "stalls at 15.403683, where the truth is 15.491339. That is rounding" in " ".join(run.out.split())
    assert (
        "memcpy, in-place, one-pass, one-pass-wait, one-pass-upload, one-pass-pageable\n      skipped"
        in run.out
    )
    assert "No sum was made on a GPU needs a GPU; CUDA: turned off" in " ".join(run.out.split())
    assert max(map(len, run.out.splitlines())) <= 80
    assert "stalls" not in busmeter("sum", "--no-cuda", "--elements", "1e6").out
    assert busmeter("sum", "--no-cuda", "--experiment", "launch").code == 4


@pytest.mark.parametrize(
    ("experiment", "row", "counts"), [("launch", "grid_limit", (72, 2)), ("duty", "duty", (72, 1))]
)
def test_a_heat_map_has_every_cell_and_one_best(total, experiment, row, counts):
    arguments = ("--experiment", experiment, "--elements", "100001", "--type", "i32")
    cells = total(*arguments).results(status="ok", sum=uniform_sum(100001))
    assert len({(r["name"], r[row], r["block"]) for r in cells}) == counts[0]
    for r in cells:
        assert r["launch_blocks"] == min(math.ceil(100001 / r["block"] / r["duty"]), r["grid_limit"])
    text = total(*arguments, form="text").out
    marked = [
        line for line in text.split("\nSum of", 1)[1].splitlines() if line[2:3].isdigit() and "*" in line
    ]
    assert len(marked) == counts[1]
    assert max(map(len, text.splitlines())) <= 80


def test_finish_compares_each_variant_and_launches_as_often_as_it_says(total):
    run = total("--experiment", "finish", "--elements", "3e6")
    launches = {(r["name"], r.get("reads"), r.get("reduction")): r["time_ns"] for r in run.results()}
    assert {key: round((ns - 6000) / 2000) for key, ns in launches.items()} == {
        ("memcpy", 1, "power-of-two"): 1,
        ("atomic", 1, "power-of-two"): 1,
        ("one-pass", None, None): 1,
        ("three-launch", 1, "power-of-two"): 3,
        **{("in-place", reads, "power-of-two"): 2 for reads in (1, 2, 4)},
        **{("in-place", 1, reduction): 2 for reduction in ("general", "unrolled")},
    }


def test_crossovers_are_worked_out_from_the_times(total, busmeter, tmp_path):
    report = total("--experiment", "crossover", "--elements", "1e2..1e4").report
    nanoseconds = {
        "sequential": lambda n: 10 * n,
        "simd": lambda n: n,
        "threads": lambda n: 1e6,
        "one-pass-wait": lambda n: 500,
        "one-pass-upload": lambda n: 1 if n == 100 else 3000 if n == 1000 else 2 * n,
    }
    for r in report["results"]:
        r["time_ns"] = nanoseconds[r["name"]](r["elements"])
    (tmp_path / "sum.json").write_text(json.dumps(report))
    again = busmeter("check", tmp_path / "sum.json", "--format", "json").report
    assert again["results"] == report["results"]
    assert [(c["uploaded"], c["against"], c["wins"], c["elements"]) for c in again["crossovers"]] == [
        (False, "sequential", "throughout", 100),
        (False, "best", "from", 500),
        (True, "sequential", "throughout", 100),
        (True, "best", "never", 10000),
    ]


def test_a_size_in_bytes_is_rounded_down_to_each_type(total):
    run = total("--size", "4004B,4005B,8KB", "--type", "f32,i64")
    assert [(r["type"], r["elements"]) for r in run.results(name="simd")] == [
        ("f32", 2000),
        ("f32", 1001),
        ("i64", 1000),
        ("i64", 500),
    ]
    assert "contests" not in run.report and not run.results(name=PAGEABLE)
    assert "--size asked for" in total("--size", "3000GB").findings("not-possible")[0]["message"]


def test_one_length_is_also_summed_from_pageable_memory(total):
    run = total("--size", "4MB")
    assert run.result(name=PAGEABLE, verified=True)["time_ns"] == approx(4000 + 4e6 / 12, rel=1e-3)
    best = min((r for r in run.results() if r["name"] in CPU_METHODS), key=lambda r: r["time_ns"])
    methods = {"gpu": "one-pass-wait", "pinned": "one-pass-upload", "pageable": PAGEABLE}
    assert [c["memory"] for c in run.report["contests"]] == list(methods)
    for c in run.report["contests"]:
        assert (c["cpu_method"], c["cpu_ns"], c["bytes"]) == (best["name"], best["time_ns"], 4_000_000)
        assert c["gpu_ns"] == run.result(name=methods[c["memory"]])["time_ns"]
        assert c["speedup"] == approx(c["cpu_ns"] / c["gpu_ns"], rel=1e-4)
        assert c["winner"] == ("gpu" if c["gpu_ns"] < c["cpu_ns"] else "cpu")


@pytest.mark.parametrize(
    ("cpu_us", "answer", "pinned"),
    [
        (1000, "Yes, even from pageable memory", "the GPU wins, 13 times as fast"),
        (150, "Only from pinned memory", "the GPU wins, 2.0 times as fast"),
        (78, "No, unless the array stays on the GPU for more work", "about even"),
        (2, "No, not even if the array is already there", "the CPU wins, 38 times as fast"),
    ],
)
def test_one_length_opens_with_the_answer(total, busmeter, tmp_path, cpu_us, answer, pinned):
    report = total("--size", "4MB").report
    for r in report["results"][:3]:
        r["time_ns"] = cpu_us * (1000 if r["name"] == "simd" else 5000)
    (tmp_path / "sum.json").write_text(json.dumps(report))
    opening = " ".join(busmeter("report", tmp_path / "sum.json").out.split("Drivers")[0].split())
    assert f"Is it worth moving 4 MB to the GPU for one sum? {answer}. " in opening
    assert "The array holds 1e6 f32 values (harmonic). The CPU sums it in " in opening
    assert "method, simd. The times below are for gpu0 (NVIDIA H100 80GB HBM3, through CUDA)." in opening
    assert f"from pinned memory 76.2 us: {pinned}" in opening
    for form in ("markdown", "html", "svg"):
        assert answer in busmeter("report", tmp_path / "sum.json", "--format", form, encoding="utf-8").out


def test_the_best_gpu_is_taken_and_named(total):
    machine = {"gpus": [{"name": "NVIDIA L40S", "memory_limit": 864}, {}]}
    opening = total("--elements", "1e3,1e4", machine=machine, form="text").out.split("Drivers")[0]
    assert "gpu1 (NVIDIA H100 80GB HBM3, through CUDA) against the best CPU method" in opening


def test_a_length_that_does_not_fit_is_skipped_with_the_free_amount(total):
    run = total("--elements", "1e3,1e12")
    assert (run.code, len(run.results(status="ok"))) == (4, 8)
    assert all("is free" in r["reason"] for r in run.results(elements=10**12))
    small_gpu = total("--elements", "1e7", machine={"gpus": [{"free_memory": 40 << 20}]})
    assert (small_gpu.code, len(small_gpu.results(cause="no-room"))) == (0, 6)


@pytest.mark.parametrize(
    ("fault", "wrong"),
    [
        (
            {"kind": "corrupt", "operation": "chase", "method": "kernel"},
            {"memcpy", *GPU_METHODS[2:], PAGEABLE},
        ),
        ({"kind": "drop", "operation": "chase", "method": "kernel"}, {*GPU_METHODS, PAGEABLE}),
        ({"kind": "drop", "from": "host"}, {"one-pass-upload", PAGEABLE}),
    ],
    ids=["flipped", "never-written", "never-uploaded"],
)
def test_a_wrong_sum_is_corrupt(total, fault, wrong):
    run = total("--elements", "1e4", machine={**MACHINE, "faults": [fault]})
    assert run.code == 3
    # Two launches flip the same bit twice.
    assert {r["name"] for r in run.results(status="corrupt")} == wrong


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--type", "i32", "--data", "harmonic"), "--data uniform"),
        (("--elements", "1,000,000"), "write 1000000"),
        (("--elements", "1.5"), "whole number"),
        (("--elements", "1e13"), "to 1e12"),
        (("--elements", "1M"), "for bytes, use --size"),
        (("--size", "1M", "--elements", "5"), "give one"),
        (("--size", "3"), "from 8 bytes"),
        (("--api", "cpu", "--device", "0"), "no GPU API"),
        (("--elements", "1e6..1e3"), "smaller length"),
        (("--type", "f16"), "f32, f64, i32 or i64"),
    ],
)
def test_slips_are_refused(busmeter, arguments, words):
    run = busmeter("sum", *arguments)
    assert (run.code, run.out) == (2, "")
    assert words in run.err


@pytest.mark.parametrize("taken", [{"compute_mode": "prohibited"}, {"busy": True}])
def test_a_faster_gpu_that_is_taken_is_passed_over(simulate, taken):
    run = simulate(
        {"gpus": [{}, {"memory_limit": 4800, **taken}]}, "sum", "--elements", "1e3", "--format", "json"
    )
    assert run.result(name="one-pass", status="ok")["device"] == "gpu0"


@pytest.mark.parametrize(
    ("words", "apis"),
    [("--device 0", {"cuda"}), ("--no-cuda", set()), ("--no-cuda --api vulkan", {"vulkan"})],
)
def test_a_number_or_no_cuda_starts_no_further_api(simulate, lavapipes, words, apis):
    arguments = ("sum", "--elements", "1e3", "--format", "json", *words.split())
    run = simulate({"gpus": [{}], "vulkan": True}, *arguments, env=lavapipes)
    assert {driver["name"] for driver in run.report["drivers"]} & {"cuda", "vulkan"} == apis


def test_a_time_and_its_rate_agree(busmeter):
    run = busmeter(
        "sum", "--api", "cpu", "--type", "f32,f64,i32", "--elements", "1e3..1e7", "--format", "json"
    )
    results = run.results(status="ok")
    assert [r["time_ns"] * r["value"] / r["bytes"] for r in results] == approx([1] * 45, rel=2e-5)


def opening_of(run):
    return " ".join(run.out.split("Drivers")[0].split())


@pytest.mark.parametrize(("kind", "words"), [("corrupt", "gave wrong data"), ("error", "failed")])
def test_the_answer_says_what_went_wrong_with_the_uploads(total, busmeter, tmp_path, kind, words):
    report = total("--size", "4MB").report
    for r in report["results"]:
        if r["name"] == "one-pass-upload":
            r.update(
                dict.fromkeys(("status", "cause"), "corrupt" if kind == "corrupt" else "failed"), reason="x"
            )
    (tmp_path / "sum.json").write_text(json.dumps(report))
    opening = opening_of(busmeter("report", tmp_path / "sum.json"))
    assert f"sum? Unknown, since an upload {words}. " in opening
    assert f"from pinned memory {words}" in opening


def test_uploads_that_are_corrupt_are_not_called_unmeasured(total):
    machine = {**MACHINE, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu0"}]}
    run = total("--size", "4MB", "--type", "i32", machine=machine, form="text")
    assert "sum? Unknown, since the uploads gave wrong data. " in opening_of(run)


def test_a_run_that_asked_for_the_cpu_alone_does_not_miss_the_gpu(busmeter):
    run = busmeter("sum", "--size", "4KB", "--api", "cpu")
    assert run.code == 0 and "GPU" not in opening_of(run)


def test_the_length_at_which_the_gpu_still_loses_is_written_as_in_the_tables(total):
    run = total("--elements", "1e3,1e5", machine={"gpus": [{"up": 0.001}]}, form="text")
    assert "loses, even at 1e5 elements" in opening_of(run)


@pytest.mark.parametrize(
    "command", [("sum", "--size", "4KB"), ("latency", "--only", "gpu-launch")], ids=["sum", "latency"]
)
def test_the_messages_name_a_way_to_a_software_device_that_works(busmeter, lavapipes, command):
    def run(*arguments):
        return busmeter(*command, "--format", "json", *arguments, env=lavapipes)

    reasons = {r["reason"] for r in run().results(status="skipped")}
    assert all("--api vulkan or --device vulkan:0" in reason for reason in reasons) and reasons
    (finding,) = run("--device", "gpu0").findings("no-such-device")
    assert "only CUDA's GPUs" in finding["message"]
    assert "--api vulkan" in finding["advice"] and "--device vulkan:0" in finding["advice"]
    for words in (("--api", "vulkan", "--device", "gpu0"), ("--device", "vulkan:0")):
        assert run(*words).results(status="ok", device="gpu0")
