"""busmeter collectives on one simulated node, and the all-reduce of check."""

import csv
import io
import os

import pytest
from pytest import approx
from support.jobs import SHORT_TIMEOUT, Job, node, serious
from support.program import BUILD

GIB = 2**30
# Bus bandwidth over algorithm bandwidth, for four ranks.
FACTORS = {
    "all-reduce": 1.5,
    "all-gather": 0.75,
    "reduce-scatter": 0.75,
    "broadcast": 1,
    "reduce": 1,
    "all-to-all": 0.75,
    "send-receive": 1,
}
PCIE = {"gpus": [{}, {}], "peer": {}}
MESH = {
    "gpus": [{"nvlinks": {"far_ends": [f"gpu{k}" for k in range(4) if k != i]}} for i in range(4)],
    "peer": {},
}
BRIDGED_PAIRS = {"gpus": [{"nvlinks": {"far_ends": [f"gpu{i ^ 1}"]}} for i in range(4)], "peer": {}}


@pytest.fixture
def collectives(simulate):
    return lambda machine, *words, **options: simulate(
        {"hostname": "n1", **machine}, "collectives", "--format", "json", *words, **options
    )


def fault(kind, **keys):
    return {"faults": [{"kind": kind, "operation": "collective", "initiator": "gpu1", **keys}]}


def test_the_default_is_a_verified_sweep_of_all_reduce(collectives):
    run = collectives(node(4, nccl={"bus_bandwidth": 470}))
    assert (run.code, run.report["verdict"]) == (0, "pass")
    assert [r["bytes"] for r in run.results()] == [2**power for power in range(3, 31)]
    assert len(run.results(name="all-reduce", ranks=4, hosts=1, verified=True, status="ok")) == 28
    largest = run.result(bytes=GIB)
    assert largest["value"] == approx(470, rel=0.005)
    assert largest["algorithm_bandwidth"] == approx(GIB / largest["seconds"] / 1e9, rel=1e-5)
    assert largest["latency_seconds"] == approx(10e-6, rel=0.01)
    assert run.stats["leaks"] == {"cuMemAlloc_v2": 1}


def test_each_collective_has_its_own_bus_factor(collectives):
    run = collectives(
        node(4, nccl={"bus_bandwidth": 400}), "--collective", ",".join(FACTORS), "--size", "4B,100B,1G"
    )
    assert run.code == 0 and all(result["verified"] for result in run.results())
    for name, factor in FACTORS.items():
        result = run.result(name=name, bytes=GIB)
        assert (result["value"], result["algorithm_bandwidth"]) == approx((400, 400 / factor), rel=0.01)


@pytest.mark.parametrize("name", FACTORS)
@pytest.mark.parametrize("kind", ["corrupt", "drop"])
def test_wrong_data_is_found_in_every_collective(collectives, name, kind):
    machine = node(3, **fault(kind, initiator="gpu0", after=3))
    run = collectives(machine, "--collective", name, "--size", "64K..1M")
    # Where the others get other data, the sender may as well be at fault.
    blamed = ["gpu0"] if name in ("all-reduce", "all-gather", "broadcast") else []
    assert (run.code, serious(run), run.findings()[0]["devices"]) == (3, [("corrupt", "n1")], blamed)
    assert run.results()[-1]["status"] == "corrupt" and "value" not in run.results()[-1]


def test_one_wrong_operation_among_many_is_found(collectives):
    for after in range(22, 27):
        run = collectives(node(**fault("corrupt-once", bytes=2**16, after=after)), "--size", "64K")
        assert run.code == 3, after


@pytest.mark.parametrize(
    ("machine", "rate", "findings"),
    [
        (node(4), 480, []),
        (node(4), 310, []),
        (node(4), 250, ["collective-low"]),
        (node(4), 120, ["collective-slow"]),
        (node(4, nvlinks={"down": list(range(18))}), 20, ["collective-slow"]),
        (MESH, 330, []),
        (MESH, 100, ["collective-slow"]),
        (BRIDGED_PAIRS, 25, []),
        (PCIE, 25, []),
        (PCIE, 3, ["collective-low"]),
    ],
)
def test_the_large_sizes_are_held_against_the_links(collectives, busmeter, machine, rate, findings):
    run = collectives({**machine, "nccl": {"bus_bandwidth": rate}}, "--size", "1M,1G")
    assert [code for code, _ in serious(run)] == findings
    assert run.code == ("collective-slow" in findings)
    saved = busmeter("check", "-", "--format", "json", input=run.out)
    assert (saved.code, saved.findings(), saved.report["job"]) == (
        run.code,
        run.findings(),
        run.report["job"],
    )


def test_a_slow_run_names_the_route_and_the_setting(collectives):
    run = collectives(node(), "--size", "1G", env={"NCCL_P2P_DISABLE": "1"})
    (finding,) = run.findings("collective-slow")
    assert "through the host's memory" in finding["message"] and "NCCL_P2P_DISABLE=1" in finding["message"]
    assert "NCCL INFO" not in run.err


def test_a_user_who_asks_for_the_log_gets_it_on_standard_error(collectives):
    run = collectives(node(), "--size", "1G", env={"NCCL_DEBUG": "INFO"})
    assert run.report["verdict"] == "pass" and "via P2P" in run.err


def test_a_busy_gpu_is_no_fault(collectives):
    run = collectives(node(busy=True, nccl={"bus_bandwidth": 50}), "--size", "1G")
    assert (run.code, [f["code"] for f in run.findings()]) == (4, ["gpu-in-use"])


@pytest.mark.parametrize(
    ("machine", "size"), [({"gpus": [{}]}, "1G"), (node(), "1M")], ids=["one-rank", "small"]
)
def test_a_rate_that_cannot_be_judged_is_no_pass(collectives, machine, size):
    run = collectives(machine, "--size", size)
    assert (run.code, serious(run)) == (0, [("collective-unjudged", "n1")])


def test_default_sizes_shrink_to_the_memory_and_named_ones_do_not(collectives):
    machine = node(free_memory=2**29)
    assert collectives(machine).results()[-1]["bytes"] == 2**27
    run = collectives(machine, "--size", "1G")
    assert (run.code, serious(run)) == (4, [("no-room", "n1")])


@pytest.mark.parametrize("command", [["collectives"], ["check", "--collectives"]], ids=" ".join)
@pytest.mark.parametrize(
    ("free", "rate", "code"), [(2 * GIB, 400, 0), (2 * GIB, 150, 4), (2 * GIB, 40, 1), (GIB // 4, 5, 4)]
)
def test_little_free_memory_lets_no_slow_machine_pass(simulate, command, free, rate, code):
    run = simulate(node(free_memory=free, nccl={"bus_bandwidth": rate}), *command, "--format", "json")
    assert (run.code, bool(run.findings("no-room"))) == (code, code != 0)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it has no CPU to give up")
@pytest.mark.parametrize(("rate", "findings"), [(400, []), (50, [("cpus-bound", "n1")])])
def test_ranks_that_share_one_cpu_are_no_fault(collectives, rate, findings):
    one = {min(os.sched_getaffinity(0))}
    machine = node(nccl={"bus_bandwidth": rate})
    run = collectives(machine, "--size", "1G", preexec_fn=lambda: os.sched_setaffinity(0, one))
    assert (run.code, serious(run)) == (4 if findings else 0, findings)


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it has no CPU to give up")
@pytest.mark.parametrize(("is_held", "finding"), [(True, "cpus-bound"), (False, "collective-slow")])
def test_one_cpu_from_slurm_is_an_excuse_only_if_the_tasks_are_held_to_it(tmp_path, is_held, finding):
    job, allowed = Job(tmp_path, [node(nccl={"bus_bandwidth": 50})], 2), os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)} if is_held else allowed)
    try:
        run = job.collectives("--size", "1G", env={"SLURM_CPUS_ON_NODE": 1})
    finally:
        os.sched_setaffinity(0, allowed)
    assert serious(run) == [(finding, "n1")]


def test_a_gpu_that_fell_off_the_bus_fails_its_node(collectives):
    run = collectives(node(lost_gpus=1), "--size", "1G")
    assert (run.code, serious(run)) == (1, [("gpu-lost", "n1")])


@pytest.mark.parametrize(("value", "named"), [("mlx5_0", True), ("mlx5_0,mlx5_1", False), ("mlx5", False)])
def test_a_list_of_one_nic_is_named(collectives, value, named):
    run = collectives(node(), "--size", "1G", env={"NCCL_IB_HCA": value})
    assert any("NCCL_IB_HCA" in finding["message"] for finding in run.findings()) == named


def test_a_container_can_take_its_node_s_name(collectives, tmp_path):
    env = {"BUSMETER_HOST_NAME": "n17"}
    run = collectives(node(), "--size", "1G", "--output", tmp_path / "%h.txt", env=env)
    assert (run.report["host"]["name"], run.report["job"]["nodes"][0]["name"]) == ("n17", "n17")
    assert (tmp_path / "n17.txt").exists()


@pytest.mark.parametrize(
    ("keys", "code", "finding", "words"),
    [
        ({"nccl": {"absent": True}}, 4, "nccl-missing", "pip install nvidia-nccl"),
        ({"missing_symbols": ["ncclSend"]}, 4, "nccl-missing", "2.7.0 or later"),
        ({"gpus": 0}, 4, "no-gpu", "CUDA_ERROR_NO_DEVICE"),
        ({"init_error": 802}, 5, "driver-broken", "802"),
        ({"fail_call": {"name": "ncclCommInitRank", "error": 5}}, 4, "nccl-unusable", "invalid usage"),
        ({"fail_call": {"name": "ncclCommInitRank", "error": 2}}, 5, "failed", "ncclCommInitRank"),
    ],
)
def test_what_stops_nccl_is_named(collectives, keys, code, finding, words):
    run = collectives(node(**keys))
    (found,) = run.findings()
    assert (run.code, found["code"]) == (code, finding) and words in found["message"] + found["advice"]


@pytest.mark.parametrize(("kind", "finding"), [("hang", "hung"), ("crash", "crashed"), ("error", "failed")])
def test_the_rank_that_fails_is_named_and_not_those_that_wait_for_it(collectives, kind, finding):
    run = collectives(node(3, **fault(kind, after=40)), "--timeout", SHORT_TIMEOUT)
    (found,) = run.findings()
    assert (run.code, found["code"], found["devices"]) == (5, finding, ["gpu1"])
    assert "Rank 1 (gpu1, 0000:20:00.0) on n1" in found["message"]
    assert run.results(status="ok")


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/nccl/lib"),
        ("CONDA_PREFIX", "lib"),
        ("BUSMETER_NCCL", "."),
    ],
)
def test_nccl_is_found_in_an_environment(collectives, tmp_path, variable, below):
    library = tmp_path / below / "libnccl.so.2"
    library.parent.mkdir(parents=True, exist_ok=True)
    library.symlink_to(BUILD / "tests/sim/libcuda.so.1")
    env = {"BUSMETER_NCCL": "", "LD_LIBRARY_PATH": None, "VIRTUAL_ENV": None, variable: tmp_path}
    run = collectives(node(nccl={"absent": True}), "--size", "1G", env=env)
    assert (run.code, os.path.normpath(run.report["job"]["nodes"][0]["nccl_library"])) == (0, str(library))


def test_every_format_has_the_figures(simulate, tmp_path):
    paths = [tmp_path / f"run.{extension}" for extension in ("csv", "html", "md", "prom")]
    outputs = [word for path in paths for word in ("--output", path)]
    run = simulate(node(nccl={"bus_bandwidth": 400}), "collectives", "--size", "1M,1G", *outputs)
    table, page, markdown, gauges = (path.read_text() for path in paths)
    assert max(map(len, run.out.splitlines())) <= 80
    for text in (run.out, markdown, page):
        assert all(words in text for words in ("398.5", "2.69 ms", "latency 10 us"))
    assert page.count("all-reduce over 2 GPUs at 1 GiB") == 2
    row = list(csv.DictReader(io.StringIO(table)))[-1]
    assert float(row["value"]) == approx(398.5, rel=1e-3) and "latency_seconds" in row["other"]
    for gauge in ("bytes_per_second", "algorithm_bytes_per_second", "seconds", "latency_seconds"):
        assert gauges.count(f"\nbusmeter_collective_{gauge}{{") == 2


@pytest.mark.parametrize("words", [["--collectives"], ["--burn", "1s"]], ids=["asked", "burn"])
def test_check_adds_the_all_reduce(simulate, words):
    def check(**nccl):
        return simulate(node(nccl=nccl), "check", "--format", "json", *words)

    def outcomes(run):
        return {c["name"]: c["outcome"] for c in run.report["checks"] if "collective" in c["name"]}

    sound, slow, absent = check(), check(bus_bandwidth=40), check(absent=True)
    assert (sound.code, outcomes(sound)) == (0, {"collective-ranks": "pass", "collective-rates": "pass"})
    assert sound.result(test="collective")["bytes"] == GIB
    assert (slow.code, [f["code"] for f in slow.findings()]) == (1, ["collective-slow"])
    if words == ["--collectives"]:
        assert (absent.code, [f["code"] for f in absent.findings()]) == (4, ["nccl-missing"])
    else:
        assert (absent.report["verdict"], outcomes(absent)) == ("pass", {"collective-ranks": "skipped"})


@pytest.mark.parametrize(
    ("words", "env", "message"),
    [
        ("check --collectives --passive", {}, "cannot go with --collectives"),
        ("collectives --rendezvous n1:7338", {}, "needs several tasks"),
        ("collectives --collective scan", {}, "expected all-reduce"),
        ("collectives", {"RANK": "2", "WORLD_SIZE": "2"}, "RANK is '2' and WORLD_SIZE is '2'"),
        ("collectives", {"OMPI_COMM_WORLD_RANK": "1", "OMPI_COMM_WORLD_SIZE": "2"}, "--rendezvous HOST:PORT"),
    ],
)
def test_what_cannot_work_is_refused(busmeter, words, env, message):
    run = busmeter(*words.split(), env=env)
    assert (run.code, run.out) == (2, "") and message in run.err
