"""Collectives over several simulated nodes: meeting, failing without hanging, and --find-slow."""

import json
import os
import random
import signal
import socket
import time
from pathlib import Path

import pytest
from pytest import approx
from support.jobs import SHORT_TIMEOUT, Job, node, serious, wait_for

LARGE = ("--size", "1G")
# Long enough to be interrupted at leisure.
ENDLESS = ("collectives", "--format", "json", "--size", "16B..64KiB+16B", "--timeout", SHORT_TIMEOUT)


def fault(kind, gpu="gpu1", **keys):
    return {"faults": [{"kind": kind, "operation": "collective", "initiator": gpu, **keys}]}


def launchers(job):
    """What each launcher sets. Slurm's own variables are there under the others too, and must not count."""
    each, size = job.per_node, job.size
    stale = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 1, "SLURM_JOB_NODELIST": "127.0.0.[1-2]"}
    return {
        "srun": lambda task: {
            "SLURM_PROCID": task,
            "SLURM_STEP_NUM_TASKS": size,
            "SLURM_LOCALID": task % each,
            "SLURM_NODEID": task // each,
            "SLURM_STEP_TASKS_PER_NODE": f"{each}(x{size // each})",
            "SLURM_STEP_NODELIST": f"localhost,n[2-{size // each}]",
            "SLURM_JOB_ID": job.port,
        },
        "mpirun": lambda task: {
            **stale,
            "OMPI_COMM_WORLD_RANK": task,
            "OMPI_COMM_WORLD_SIZE": size,
            "OMPI_COMM_WORLD_LOCAL_RANK": task % each,
            "OMPI_COMM_WORLD_LOCAL_SIZE": each,
            "PMIX_NAMESPACE": job.port,
        },
        "mpiexec": lambda task: {
            "PMI_RANK": task,
            "PMI_SIZE": size,
            "MPI_LOCALRANKID": task % each,
            "BUSMETER_RENDEZVOUS": f"127.0.0.1:{job.port}",
        },
        "torchrun": lambda task: {
            **stale,
            **job.plain(task),
            "TORCHELASTIC_RUN_ID": "none",
            "TORCHELASTIC_USE_AGENT_STORE": "True",
        },
    }


@pytest.mark.parametrize("tasks_per_node", [1, 2])
@pytest.mark.parametrize("launcher", ["srun", "mpirun", "mpiexec", "torchrun"])
def test_every_launcher_gives_one_report_of_all_hosts(tmp_path, launcher, tasks_per_node):
    job = Job(tmp_path, [node(nccl={"network": 90}), node(nccl={"network": 80})], tasks_per_node)
    run = job.collectives(*LARGE, launcher=launchers(job)[launcher])
    assert (run.code, run.report["verdict"], run.report["job"]["launcher"]) == (0, "pass", launcher)
    assert run.result(ranks=4, hosts=2, verified=True)["value"] == approx(80, rel=0.005)
    gpus = [(n["name"], g["rank"], g["id"]) for n in run.report["job"]["nodes"] for g in n["gpus"]]
    assert gpus == [("n1", 0, "gpu0"), ("n1", 1, "gpu1"), ("n2", 2, "gpu0"), ("n2", 3, "gpu1")]


def test_tasks_that_each_see_their_own_gpus_use_them_all(tmp_path):
    job = Job(tmp_path, [node(4)], 2)
    for task, visible in enumerate(["0,1", "2,3"]):
        job.start(task, "collectives", "--format", "json", *LARGE, env={"CUDA_VISIBLE_DEVICES": visible})
    first, _ = job.finish()
    assert first.result(ranks=4, hosts=1) and first.report["job"]["nodes"][0]["nvlink_limit"] == 450


def test_a_port_that_another_program_holds_is_passed_over(tmp_path):
    job = Job(tmp_path, [node(1), node(1)])
    with socket.create_server(("127.0.0.1", job.port)):
        assert job.collectives(*LARGE).code == 0


@pytest.mark.parametrize(
    ("second", "env", "findings", "words"),
    [
        (node(nccl={"network": 40}), {}, ["collective-low"], "NICs carry 100.0"),
        (node(nccl={"network": 10}), {}, ["collective-slow"], "NICs carry 100.0"),
        (node(nics=1), {}, ["collective-low"], "The active NICs of n2 carry less"),
        (
            node(),
            {"NCCL_IB_DISABLE": "1"},
            ["collective-slow", "nccl-sockets"],
            "NCCL_IB_DISABLE=1 is set, on n[1-2]",
        ),
        (node(nccl={"network": 35}), {"NCCL_NET_GDR_LEVEL": "LOC"}, ["collective-low"], "without GPUDirect"),
    ],
)
def test_a_slow_job_is_held_against_the_nics_and_blames_no_host(tmp_path, second, env, findings, words):
    run = Job(tmp_path, [node(), second]).collectives(*LARGE, env=env)
    assert serious(run) == [(code, "") for code in findings]
    assert words in run.findings()[0]["message"]


def ported(up, network, each=1):
    """Four GPUs with 400 Gb/s beside each, in that many ports. Only the first GPUs' are up."""
    ports = [
        {"near": f"gpu{i}", "rate": 400 // each, "state": "active" if i < up else "down"}
        for i in range(4)
        for _ in range(each)
    ]
    return {**node(4, nccl={"network": network}), "nics": ports}


@pytest.mark.parametrize(
    ("machines", "findings"),
    [
        ([ported(4, 45), ported(1, 45)], ["collective-slow"]),
        ([ported(1, 45), ported(1, 45)], ["collective-low"]),
        ([ported(4, 180, each=2)] * 2, []),
        ([ported(4, 55, each=2)] * 2, ["collective-slow"]),
    ],
)
def test_every_port_beside_the_gpus_counts_and_one_that_is_down_excuses_nothing(tmp_path, machines, findings):
    assert serious(Job(tmp_path, machines).collectives(*LARGE)) == [(code, "") for code in findings]


def test_on_two_nodes_a_tree_does_not_hide_the_network(tmp_path):
    run = Job(tmp_path, [node(nccl={"network": 28, "tree_gain": 2})] * 2).collectives(*LARGE)
    assert (run.result()["value"], serious(run)) == (approx(28, rel=0.005), [("collective-slow", "")])


@pytest.mark.parametrize(
    ("gpus", "tasks_per_node", "options", "code", "findings"),
    [
        ([2, 1, 2], 2, [], 0, [("gpus-uneven", "n2")]),
        ([2, 1, 2], 1, ["--expect-gpus", 2], 1, [("gpu-count", "n2")]),
        ([2, 1, 1], 1, [], 0, [("gpus-uneven", "n2"), ("gpus-uneven", "n3")]),
        ([3, 3], 2, [], 0, [("gpus-uneven", "")]),
    ],
)
def test_a_node_that_is_short_of_gpus_is_named(tmp_path, gpus, tasks_per_node, options, code, findings):
    machines = [node(count, nccl={"network": 90}) for count in gpus]
    run = Job(tmp_path, machines, tasks_per_node).collectives(*LARGE, *options)
    assert (run.code, serious(run)) == (code, findings)


def test_a_rank_that_the_batch_script_exported_gives_way_to_srun_s(tmp_path):
    job = Job(tmp_path, [node(1)] * 2)
    exported = {"RANK": 0, "WORLD_SIZE": 2}
    assert job.collectives(*LARGE, launcher=launchers(job)["srun"], env=exported).result()["hosts"] == 2


@pytest.mark.parametrize(("latency", "code"), [(0.010, 0), (25e-6, 1)])
def test_the_latency_of_thousands_of_ranks_is_allowed_for(tmp_path, busmeter, latency, code):
    report = Job(tmp_path, [node(nccl={"network": 90})] * 2).collectives(*LARGE).report
    report["results"][0].update(ranks=2048, hosts=1024, value=25, seconds=0.014, latency_seconds=latency)
    assert busmeter("check", "-", input=json.dumps(report)).code == code


def connect(port):
    def attempt():
        try:
            return socket.create_connection(("127.0.0.1", port))
        except ConnectionRefusedError:
            return None

    return wait_for(attempt)


def test_strangers_do_no_harm_and_the_port_closes_when_all_have_come(tmp_path):
    job = Job(tmp_path, [node(1), node(1)])
    words = ("collectives", "--format", "json", *LARGE, "--rendezvous", f"127.0.0.1:{job.port}")
    job.start(0, *words, env={"BUSMETER_TOKEN": "ours"})
    join = json.dumps({"busmeter": "join", "identity": {"task": 7, "tasks": 9, "host": "x"}}).encode()
    noise = [b"GET / HTTP/1.1\r\n\r\n", b"\xff" * 4, b"\0" * 9, random.Random(1).randbytes(9000)]
    for message in (*noise, len(join).to_bytes(4, "little") + join):
        with connect(job.port) as stranger:
            stranger.sendall(message)
    silent = [connect(job.port) for _ in range(100)]
    silent[-1].sendall(b"\x20\0\0\0{")
    other = job.nodes[1].finish(job.nodes[1].start(*words, env={**job.plain(1), "BUSMETER_TOKEN": "theirs"}))
    assert other.code == 2 and "another job" in other.err
    job.start(1, *words, env={"BUSMETER_TOKEN": "ours"})
    first, second = job.finish()
    assert (first.code, second.code, first.result()["hosts"]) == (0, 0, 2)
    for stranger in silent:
        stranger.close()


@pytest.mark.parametrize(
    ("launcher", "tasks_per_node", "without", "host", "words"),
    [
        ("srun", 1, [1], "n2", "its tasks did not join"),
        ("torchrun", 2, [3], "n2", "local rank 1"),
        ("torchrun", 1, [1], "", "rank 1 of 3"),
    ],
)
def test_a_missing_task_ends_the_job_everywhere(tmp_path, launcher, tasks_per_node, without, host, words):
    job = Job(tmp_path, [node()] * 3, tasks_per_node)
    run = job.collectives("--timeout", SHORT_TIMEOUT, launcher=launchers(job)[launcher], without=without)
    assert (run.code, serious(run)) == (5, [("rank-missing", host)]) and words in run.findings()[0]["message"]


@pytest.mark.parametrize(
    ("machines", "tasks_per_node", "without", "findings"),
    [
        ([node(lost_gpus=1), node(), node(1)], 1, [1], [("gpu-lost", "n1"), ("gpus-uneven", "n3")]),
        # The two tasks that come to n2 leave a GPU unused, where a lone one takes all three.
        ([node(3)] * 3, 3, [4], []),
        ([node(3)] * 3, 2, [3], []),
    ],
    ids=["elsewhere", "unused", "takes-all"],
)
def test_a_missing_task_neither_hides_nor_causes_a_shortage_of_gpus(
    tmp_path, machines, tasks_per_node, without, findings
):
    job = Job(tmp_path, machines, tasks_per_node)
    run = job.collectives("--timeout", SHORT_TIMEOUT, launcher=launchers(job)["srun"], without=without)
    assert (run.code, serious(run)) == (5, [*findings, ("rank-missing", "n2")])


def test_a_node_is_not_short_of_the_gpu_that_only_its_missing_task_sees(tmp_path):
    job = Job(tmp_path, [node()] * 2, 2)

    def gpu_per_task(task):
        return {**launchers(job)["srun"](task), "CUDA_VISIBLE_DEVICES": task % 2}

    run = job.collectives("--timeout", SHORT_TIMEOUT, "--expect-gpus", 2, launcher=gpu_per_task, without=[3])
    assert serious(run) == [("rank-missing", "n2")]


@pytest.mark.parametrize(
    "command", [("collectives", *LARGE), ("as", "all_reduce_perf", "-g", 2)], ids=["collectives", "drop-in"]
)
def test_srun_has_time_to_forward_a_failing_job_s_output_before_any_task_exits(tmp_path, command):
    job = Job(tmp_path, [node(), node(**fault("corrupt"))])
    output = tmp_path / "output"
    to_file = ("sh", "-c", 'exec "$@" >"$0" 2>&1', output)
    first = job.nodes[0].start(*command, env=launchers(job)["srun"](0), wrapper=to_file)
    job.start(1, *command, launcher=launchers(job)["srun"])
    (second,) = job.finish()
    ended = time.time()
    assert job.nodes[0].finish(first).code == second.code != 0
    assert ended - output.stat().st_mtime > 0.45


def test_no_node_is_short_of_a_gpu_while_a_missing_task_could_be_its_own(tmp_path):
    job = Job(tmp_path, [node()] * 2, 2)

    def without_local_size(task):
        where = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": job.port}
        return {"RANK": task, "WORLD_SIZE": 4, **where, "CUDA_VISIBLE_DEVICES": task % 2}

    arguments = ("--timeout", SHORT_TIMEOUT, "--expect-gpus", 2)
    run = job.collectives(*arguments, launcher=without_local_size, without=[3])
    assert [code for code, _ in serious(run)] == ["rank-missing"]


def test_a_missing_task_0_is_named_by_the_others(tmp_path):
    (run,) = Job(tmp_path, [node()] * 2).run("collectives", "--timeout", "1s", without=[0])
    assert (run.code, run.out) == (5, "") and "rank 0 is missing" in run.err


@pytest.mark.parametrize(
    ("keys", "code", "finding"),
    [
        (fault("hang", after=9), 5, "hung"),
        (fault("crash", after=9), 5, "crashed"),
        (fault("corrupt"), 3, "corrupt"),
        ({"nccl": {"absent": True}}, 4, "nccl-missing"),
        ({"init_error": 999}, 5, "driver-broken"),
    ],
)
def test_a_failure_on_one_node_is_laid_at_its_door(tmp_path, keys, code, finding):
    run = Job(tmp_path, [node(), node(**keys), node()]).collectives("--timeout", SHORT_TIMEOUT)
    assert (run.code, serious(run), run.findings()[0]["devices"]) == (code, [(finding, "n2")], [])
    assert "faults" not in keys or "Rank 3 (gpu1, 0000:20:00.0) on n2" in run.findings()[0]["message"]


def under_way(tmp_path):
    job = Job(tmp_path, [node(1)] * 3)
    tasks = [job.start(task, *ENDLESS) for task in range(3)]
    wait_for(lambda: all(machine.calls().get("ncclAllReduce", 0) > 200 for machine in job.nodes))
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", job.port))
    return job, tasks


def rank_of(task):
    children = Path(f"/proc/{task.pid}/task/{task.pid}/children").read_text().split()
    (pid,) = (pid for pid in children if Path(f"/proc/{pid}/cmdline").read_text().endswith("cuda\0"))
    return int(pid)


@pytest.mark.parametrize(
    ("target", "number", "finding"),
    [
        ("rank", signal.SIGKILL, "crashed"),
        ("rank", signal.SIGSTOP, "hung"),
        ("task", signal.SIGKILL, "crashed"),
        ("task", signal.SIGSTOP, "hung"),
        ("task", signal.SIGTERM, "stopped"),
    ],
)
def test_a_rank_that_is_killed_or_stopped_midway_is_named(tmp_path, target, number, finding):
    job, tasks = under_way(tmp_path)
    os.kill(rank_of(tasks[1]) if target == "rank" else tasks[1].pid, number)
    if target == "task" and number == signal.SIGSTOP:
        wait_for(lambda: tasks[2].poll() is not None)
        tasks[1].kill()
    first, _, third = job.finish()
    assert serious(first) == [(finding, "n2")] and "Rank 1 (gpu0, " in first.findings()[0]["message"]
    assert first.code == third.code == (4 if finding == "stopped" else 5) and "on n2" in third.err


def test_the_others_end_when_task_0_dies(tmp_path):
    job, tasks = under_way(tmp_path)
    tasks[0].kill()
    for run in job.finish()[1:]:
        assert run.code == 5 and "rank 0 on n1 was lost" in run.err


def test_an_output_that_cannot_be_written_ends_every_task(tmp_path):
    runs = Job(tmp_path, [node(1)] * 2).run("collectives", "--output", tmp_path / "absent" / "run.json")
    assert [run.code for run in runs] == [2, 2] and all("absent" in run.err for run in runs)


SLOW = {"nccl": {"network": 30}}


@pytest.mark.parametrize(
    ("count", "sick", "findings"),
    [
        (4, {}, {}),
        (3, {1: SLOW}, {1: "node-slow"}),
        (4, {1: SLOW, 3: SLOW}, {1: "node-slow", 3: "node-slow"}),
        (2, {2: {"nccl": {"bus_bandwidth": 100}}}, {2: "node-slow"}),
        (5, {2: fault("crash"), 4: SLOW}, {2: "crashed", 4: "node-slow"}),
        (4, {3: fault("hang", after=30)}, {3: "hung"}),
        (4, {2: fault("corrupt")}, {2: "corrupt"}),
        (4, {1: {"nccl": {"absent": True}}}, {1: "nccl-missing"}),
    ],
)
def test_find_slow_names_each_culprit_and_no_partner(tmp_path, busmeter, count, sick, findings):
    job = Job(tmp_path, [node(**sick.get(i, {})) for i in range(1, count + 1)])
    run = job.collectives(
        "--find-slow", *LARGE, "--timeout", SHORT_TIMEOUT if "hung" in findings.values() else "60s"
    )
    assert serious(run) == sorted((code, f"n{i}") for i, code in findings.items())
    assert run.result(status="ok")["hosts"] == count - len(sick)
    saved = busmeter("check", "-", "--format", "json", input=run.out)
    assert (saved.code, saved.findings()) == (run.code, run.findings())
    text = busmeter("report", "-", input=run.out).out
    assert "Trials: all-reduce of 256 MiB" in text and max(map(len, text.splitlines())) <= 80


def test_find_slow_pairs_by_rings_while_it_tries_a_lone_node_again(tmp_path):
    sick = {2: {"network": 30}, 6: {"bus_bandwidth": 100}}
    job = Job(tmp_path, [node(nccl={"tree_gain": 2, "network": 90, **sick.get(i, {})}) for i in range(1, 7)])
    run = job.collectives("--find-slow", *LARGE)
    assert max(trial["value"] for trial in run.report["job"]["trials"] if "second" in trial) < 91
    assert serious(run) == [("node-slow", "n2"), ("node-slow", "n6")]


def test_find_slow_goes_on_without_a_node_that_never_came(tmp_path):
    job = Job(tmp_path, [node(1), node(1, **SLOW), node(1), node(1), node(1)])
    run = job.collectives(
        "--find-slow", *LARGE, "--timeout", SHORT_TIMEOUT, launcher=launchers(job)["srun"], without=[3]
    )
    assert serious(run) == [("node-slow", "n2"), ("rank-missing", "n4")]


def test_find_slow_tells_which_node_of_a_pair_has_wrong_data(tmp_path):
    job = Job(tmp_path, [node(1), node(1), node(1, **fault("corrupt", "gpu0")), node(1)])
    run = job.collectives("--find-slow", *LARGE)
    assert (run.code, serious(run)) == (3, [("corrupt", "n3")])


@pytest.mark.parametrize(
    ("first", "second", "finding"),
    [({}, {"lost_gpus": 1}, "gpu-lost"), (node(0), {"init_error": 802}, "driver-broken")],
    ids=["lost", "broken"],
)
def test_a_fault_that_only_a_later_task_of_a_node_sees_counts(tmp_path, first, second, finding):
    other = {"hostname": "n1", "gpus": [{"pci": "0000:99:00.0"}]}
    run = Job(tmp_path, [{**node(1), **first}, {**node(1), **other, **second}]).collectives("--size", "1G")
    assert (finding, "n1") in serious(run)
