"""Real NCCL on one real GPU. To NCCL, ranks that differ in NCCL_HOSTID are on different hosts."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.jobs import free_port, serious, wait_for
from support.program import BUSMETER, STUCK_SECONDS, Run, environment, execute

pytestmark = pytest.mark.gpu

EVERY = "all-reduce,all-gather,reduce-scatter,broadcast,reduce,all-to-all,send-receive"
ONE_GPU = {
    "NCCL_SOCKET_IFNAME": "lo",
    "NCCL_IB_DISABLE": "1",
    "NCCL_TESTS_DEVICE": "0",
    "CUDA_VISIBLE_DEVICES": "0",
}
AS_HOST = ["sh", "-c", 'NCCL_HOSTID=h$RANK$OMPI_COMM_WORLD_RANK exec "$@"', "sh", BUSMETER]


def launch(launcher, ranks, *words):
    if shutil.which(launcher) is None:
        pytest.skip(f"{launcher} is not installed")
    start = {
        "mpirun": ["--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks],
        "torchrun": ["--no-python", "--master-port", free_port(), "--nproc-per-node", ranks],
    }
    return execute([launcher, *start[launcher], *AS_HOST, *words], env=ONE_GPU)


@pytest.mark.parametrize(
    ("launcher", "ranks"),
    [("mpirun", 1), ("mpirun", 2), ("mpirun", 4), ("torchrun", 1), ("torchrun", 2), ("torchrun", 4)],
)
def test_every_collective_delivers_the_right_data(launcher, ranks):
    names = EVERY if launcher == "mpirun" else "all-reduce"
    run = launch(
        launcher, ranks, "collectives", "--collective", names, "--size", "1000B,8M", "--format", "json"
    )
    assert run.code == 0, run.out + run.err
    assert len(run.results(status="ok", verified=True, ranks=ranks, hosts=ranks)) == 2 * len(names.split(","))
    assert bool(run.findings("nccl-sockets")) == (ranks > 1)


@pytest.mark.parametrize("words", ["-d all -o sum", "-d all -o max", "-d bfloat16 -o prod", "-d f8e4m3"])
def test_every_type_adds_up(words):
    run = launch("mpirun", 2, "as", "all_reduce_perf", "-b", "1M", "-e", "1M", "-n", "2", *words.split())
    assert run.code == 0 and "# Out of bounds values : 0 OK" in run.out, run.out + run.err


def test_find_slow_clears_like_nodes():
    run = launch("mpirun", 3, "collectives", "--find-slow", "--size", "1M", "--format", "json")
    trials = run.report["job"]["trials"]
    assert len(trials) >= 3 and all("value" in trial for trial in trials), run.out


def test_check_runs_it_on_one_gpu(busmeter):
    run = busmeter("check", "--collectives", "--device", "0", "--format", "json")
    assert run.code == 0 and run.result(test="collective", status="ok", verified=True), run.out


def workers_of(task):
    children = Path(f"/proc/{task.pid}/task/{task.pid}/children").read_text().split()
    return [int(pid) for pid in children if Path(f"/proc/{pid}/cmdline").read_text().endswith("cuda\0")]


@pytest.mark.parametrize(("number", "finding"), [(signal.SIGKILL, "crashed"), (signal.SIGSTOP, "hung")])
def test_a_rank_that_is_killed_or_stopped_midway_is_named(tmp_path, number, finding):
    job = {
        "WORLD_SIZE": 2,
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": free_port(),
        "NCCL_DEBUG": "INFO",
        **ONE_GPU,
    }
    words = [*map(str, AS_HOST), "collectives", "--size", "1M..64M+1M", "--timeout", "6s", "--format", "json"]
    log = tmp_path / "log"
    with log.open("w") as errors:
        tasks = [
            subprocess.Popen(
                words,
                env=environment({**job, "RANK": rank}),
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
            for rank in range(2)
        ]
    wait_for(lambda: "via NET/Socket" in log.read_text() or tasks[0].poll() is not None)
    time.sleep(0.5)
    workers = [pid for task in tasks for pid in workers_of(task)]
    os.kill(workers[1], number)
    outputs = [task.communicate(timeout=STUCK_SECONDS)[0] for task in tasks]
    run = Run(tasks[0].returncode, outputs[0], "")
    assert [task.returncode for task in tasks] == [5, 5]
    assert [host.rpartition("/")[2] for code, host in serious(run) if code == finding] == ["h1"], (
        run.findings()
    )
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)
