"""--method tma."""

import csv

import pytest
from pytest import approx
from support.consumers import direct, down, lopsided, moves, up

WITHIN = ("--from", "gpu0", "--to", "gpu0")
ONE_GPU = {"gpus": [{}]}
# A bulk copy moves multiples of 16 bytes, in pieces of some KiB; from a few MiB on, every block has many.
EDGES = (16, 2048, 4096, 8192, 16384, 32768, 65536, 5 << 20)
ODD_SIZES = sorted({1, *(edge + step for edge in EDGES for step in (-1, 0, 1, 16))})


def test_every_path_is_copied_by_tma_and_verified(measure):
    run = measure(lopsided(2, tma_local=1234), "--method", "tma", "--initiator", "source,destination")
    assert run.code == 0
    assert {(r["method"], r["status"], r["verified"]) for r in run.results()} == {("tma", "ok", True)}
    assert {method for *_, method in moves(run)} == {"tma"}
    rates = {
        ("host", "gpu1", "gpu1"): up(1),
        ("gpu1", "host", "gpu1"): down(1),
        ("gpu1", "gpu1", "gpu1"): 1234,
        ("gpu0", "gpu1", "gpu0"): direct(0, 1),
        ("gpu0", "gpu1", "gpu1"): direct(0, 1),
    }
    for (source, target, initiator), rate in rates.items():
        assert run.result(source=source, target=target, initiator=initiator)["value"] == approx(
            rate, rel=0.01
        )


@pytest.mark.parametrize("how", ["--route direct,staged", "--traffic duplex,all"])
def test_sizes_around_every_boundary_arrive_whole(measure, how):
    sizes = ",".join(f"{size}B" for size in (ODD_SIZES if "route" in how else [4113, ODD_SIZES[-2]]))
    run = measure(lopsided(2), "--method", "tma", "--size", sizes, "--duration", "1us", *how.split())
    assert run.code == 0
    assert {(r["status"], r["verified"]) for r in run.results()} == {("ok", True)}


@pytest.mark.parametrize("command", [["bandwidth"], ["bandwidth", "--latency"], ["check"]])
def test_it_is_neither_run_nor_loaded_by_default(simulate, command):
    # Its module would be refused, as a mistake, by a GPU of this age.
    run = simulate({"gpus": [{"architecture": 80}]}, *command, "--api", "cuda", "--format", "json")
    assert {r["method"] for r in run.results() if "method" in r} == {"engine", "kernel"}


def test_its_module_is_loaded_once_and_only_on_request(measure):
    def loads(*arguments):
        return measure(ONE_GPU, *WITHIN, *arguments).stats["calls"]["cuModuleLoadData"]

    assert (loads(), loads("--method", "tma")) == (1, 2)


@pytest.mark.parametrize(
    ("machine", "reason"),
    [
        ({"gpus": [{"architecture": 89}]}, "TMA needs compute capability 9.0, and this GPU has 8.9"),
        ({"gpus": [{}], "driver_version": 11080}, "TMA needs a driver for CUDA 12.0 or later"),
    ],
)
def test_a_machine_without_it_skips_it_with_the_reason(measure, machine, reason):
    run = measure(machine, *WITHIN, "--method", "kernel,tma")
    assert (run.code, run.result(method="kernel")["status"]) == (0, "ok")
    assert [run.result(method="tma")[key] for key in ("status", "reason")] == ["skipped", reason]
    assert measure(machine, *WITHIN, "--method", "tma").code == 4


def test_a_staged_copy_needs_it_at_both_ends(measure):
    run = measure({"gpus": [{}, {"architecture": 80}]}, "--method", "tma", "--from", "gpu0")
    assert run.result(target="gpu0")["status"] == "ok"
    assert "this GPU has 8.0" in run.result(target="gpu1")["reason"]


def test_other_apis_skip_it_with_the_reason(busmeter, lavapipes):
    run = busmeter("--api", "vulkan,cpu", "--method", "tma", "--format", "json", env=lavapipes)
    assert {(r["api"], r["status"], r["reason"]) for r in run.results()} == {
        (api, "skipped", "only CUDA can use TMA") for api in ("vulkan", "cpu")
    }


def test_it_keeps_away_from_host_memory_under_confidential_computing(measure):
    run = measure({"gpus": [{}], "confidential": True}, "--method", "tma")
    assert [(r["from"], r["to"]) for r in run.results(status="ok")] == [("gpu0", "gpu0")]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--operation read", "TMA only copies"),
        ("--memory pageable", "need --method engine"),
        ("--memory aliased", "by --method engine"),
    ],
)
def test_what_it_cannot_do_is_refused(busmeter, arguments, reason):
    run = busmeter("--method", "tma", *arguments.split())
    assert run.code == 2 and reason in run.err


def test_reads_and_writes_are_left_to_the_kernel(measure):
    run = measure(ONE_GPU, *WITHIN, "--method", "kernel,tma", "--operation", "copy,read,write")
    assert [r["operation"] for r in run.results(method="tma")] == ["copy"]


@pytest.mark.parametrize(("operation", "arguments"), [("copy", []), ("chase", ["--latency"])])
def test_wrong_data_is_blamed_on_it_alone(measure, operation, arguments):
    machine = lopsided(2, faults=[{"kind": "corrupt", "method": "tma", "operation": operation}])
    run = measure(machine, "--from", "gpu0", "--to", "gpu1", "--method", "kernel,tma", *arguments)
    assert (run.code, [r["method"] for r in run.results(status="corrupt")]) == (3, ["tma"])
    assert "(tma " in run.findings("corrupt")[0]["message"]


def test_the_pointer_chase_gives_the_time_of_a_step(measure):
    run = measure(lopsided(2), "--method", "tma", "--latency", "--to", "gpu0")
    chases = run.results(name="pointer-chase", method="tma", verified=True)
    assert {r["from"]: r["value"] for r in chases} == approx({"host": 1200, "gpu1": 800}, rel=0.01)


def test_a_saved_run_is_rendered_and_compared(simulate, busmeter, tmp_path):
    for name, rate in (("before", 1500), ("after", 1200)):
        outputs = [word for suffix in ("json", "csv") for word in ("--output", tmp_path / f"{name}.{suffix}")]
        machine = {"gpus": [{"tma_local": rate}]}
        run = simulate(machine, "--api", "cuda", *WITHIN, "--method", "kernel,tma", *outputs)
        assert " tma " in run.out
    rows = csv.DictReader((tmp_path / "after.csv").read_text().splitlines())
    assert [row["method"] for row in rows] == ["kernel", "tma"]
    run = busmeter("compare", tmp_path / "before.json", tmp_path / "after.json")
    assert run.code == 1 and "CUDA tma" in run.out


@pytest.mark.parametrize(("slow", "findings"), [("tma_local", 0), ("local", 1)])
@pytest.mark.parametrize("methods", ["kernel,tma", "tma"])
def test_tma_neither_fails_a_gpu_nor_excuses_one(measure, methods, slow, findings):
    run = measure({"gpus": [{"local": 1500, "tma_local": 1500, slow: 400}]}, *WITHIN, "--method", methods)
    assert len(run.findings("memory-slow")) == findings * ("kernel" in methods)
