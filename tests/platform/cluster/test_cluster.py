"""The workflow and the health check of docs/reference/slurm.md, on a real Slurm and Open MPI."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.consumers import azure_all_reduce
from support.jobs import SHORT_TIMEOUT, serious
from support.jobs import node as networked_node
from support.program import STUCK_SECONDS, execute
from support.slurm import Cluster

pytestmark = pytest.mark.cluster

SOUND = {"gpus": [{}]}
SLOW = {"gpus": [{"up": 14}]}
SLOW_REASON = "busmeter fail: host-link-slow on gpu0"
FLEET = {"n1": SOUND, "n2": SOUND, "n3": SLOW, "n4": SOUND}
VERDICTS = {"n1": "pass", "n2": "pass", "n3": "fail", "n4": "pass"}
SRUN = "srun --nodes 4 --exclusive --gpus-per-node 1"
MPIRUN = (
    "salloc --nodes 4 --exclusive --gpus-per-node 1 mpirun.openmpi --mca oob_tcp_if_include lo --bind-to none"
)
CHECK = "busmeter check --output {}/%h.json"


@contextmanager
def started(machines, **options):
    assert os.geteuid() == 0, "the cluster's namespaces need root"
    with tempfile.TemporaryDirectory() as name:
        with Cluster(Path(name), machines, **options) as cluster:
            yield cluster
        left = execute(["pgrep", "--list-full", "--full", name]).out
        assert left == ""


@pytest.fixture(scope="module")
def fleet():
    with started(FLEET, settings="KillOnBadExit=1") as cluster:
        yield cluster


@contextmanager
def held(cluster, *nodes):
    """busmeter waits at its start on these nodes."""
    for node in nodes:
        (cluster.folder / node / "started").unlink(missing_ok=True)
        (cluster.folder / node / "hold").touch()
    try:
        yield
    finally:
        for node in nodes:
            (cluster.folder / node / "hold").unlink()


@contextmanager
def during_a_health_check(cluster):
    with held(cluster, "n1"):
        check = subprocess.Popen(cluster.health_check("n1"), stdin=subprocess.DEVNULL)
        cluster.wait_until((cluster.folder / "n1" / "started").exists)
        yield check
    assert check.wait(timeout=STUCK_SECONDS) == 0


def verdicts(folder):
    reports = {path.name: json.loads(path.read_text()) for path in folder.iterdir()}
    assert all(name == report["host"]["name"] + ".json" for name, report in reports.items())
    return {report["host"]["name"]: report["verdict"] for report in reports.values()}


@pytest.mark.parametrize(
    "launch",
    [
        f"{SRUN} --ntasks-per-node 1 --kill-on-bad-exit=0 --wait=0 {CHECK}",
        f"{SRUN} --ntasks-per-node 4 --kill-on-bad-exit=0 {CHECK}",
        f"{MPIRUN} --map-by ppr:1:node --mca orte_abort_on_non_zero_status 0 {CHECK}",
        f"{MPIRUN} -n 16 sh -c '{CHECK} || true'",
    ],
    ids=["srun", "srun-4-tasks", "mpirun", "mpirun-4-ranks"],
)
def test_every_node_reports_although_the_sick_one_ends_first(fleet, request, launch):
    results = fleet.work / request.node.callspec.id / "results"
    command = fleet.command(
        "sh", "-c", launch.format(results) + f" >{results.parent}.log 2>&1", user="nobody"
    )
    with held(fleet, "n1"):
        job = subprocess.Popen(command, stdin=subprocess.DEVNULL)
        fleet.wait_until((results / "n3.json").exists)
        # Time for a launcher that ends the other tasks to do so.
        with pytest.raises(subprocess.TimeoutExpired):
            job.wait(timeout=3)
    job.wait(timeout=STUCK_SECONDS)
    assert verdicts(results) == VERDICTS
    assert results.parent.with_suffix(".log").read_text().count("pass: no fault found") == 3

    compared = fleet.user(fleet.folder / "busmeter", "compare", results, "--format", "json")
    assert compared.code == 1, compared.err
    assert {f["host"] for f in compared.findings() if f["severity"] == "fail"} == {"n3"}


@pytest.mark.parametrize("launcher", [SRUN, f"{MPIRUN} --map-by ppr:1:node"], ids=["srun", "mpirun"])
def test_without_those_options_the_launcher_ends_the_slower_nodes(fleet, request, launcher):
    results = fleet.work / f"ended-{request.node.callspec.id}"
    with held(fleet, "n1"):
        run = fleet.user(*shlex.split(f"{launcher} {CHECK.format(results)}"))
    assert run.code != 0
    assert (results / "n3.json").exists() and not (results / "n1.json").exists()


def test_gpus_that_are_divided_among_tasks_are_not_passed_over(fleet):
    launch = f"srun --nodelist n1 --ntasks 2 --gpus-per-task 1 --kill-on-bad-exit=0 {CHECK.format('divided')}"
    run = fleet.user(*shlex.split(launch))
    assert run.code == 2 and "task 1 of this node has GPUs of its own" in run.err


def test_slurmd_drains_the_sick_nodes_and_no_others():
    sick = {
        "slow": (SLOW, SLOW_REASON),
        "short": ({"gpus": []}, "busmeter fail: gpu-count"),
        "corrupt": ({**SOUND, "faults": [{"kind": "corrupt", "to": "gpu0"}]}, "busmeter fail: corrupt"),
        "held": ({**SOUND, "busy": True}, "busmeter fail: process-left on gpu0"),
        "broken": ({**SOUND, "init_error": 802}, "busmeter fail: driver"),
    }
    machines = {"sound": SOUND, "closed": {**SLOW, "compute_mode": "prohibited"}} | {
        n: m for n, (m, _) in sick.items()
    }
    settings = "HealthCheckInterval=10\nHealthCheckNodeState=IDLE"
    with started(
        machines, hooks=["HealthCheckProgram"], settings=settings, options="--expect-gpus 1"
    ) as cluster:
        for node, (_, reason) in sick.items():
            cluster.wait_until(lambda node=node: "DRAIN" in cluster.state(node))
            assert cluster.reason(node).startswith(reason)
        cluster.wait_until(lambda: any("inconclusive" in line for line in cluster.syslog("closed")))
        cluster.wait_until(lambda: "left alone: pass: no fault found" in cluster.syslog("sound"))
        assert (cluster.state("sound"), cluster.state("closed")) == ("IDLE", "IDLE")

        cluster.set_machine("sound", SLOW)
        cluster.wait_until(lambda: cluster.reason("sound") == SLOW_REASON)


@pytest.mark.parametrize("machine", [SOUND, SLOW], ids=["sound", "slow"])
def test_an_administrators_drain_stays(machine):
    with started({"n1": machine}) as cluster:
        with during_a_health_check(cluster):
            cluster.admin("scontrol", "update", "NodeName=n1", "State=DRAIN", "Reason=new fans")
        execute(cluster.health_check("n1"))
        assert (cluster.state("n1"), cluster.reason("n1")) == ("IDLE+DRAIN", "new fans")
        assert cluster.syslog("n1")[-1] == "left alone: n1 is IDLE+DRAIN"


@pytest.mark.parametrize("hooks", [[], ["Prolog"]], ids=["without-prolog", "with-prolog"])
def test_the_check_gives_way_to_a_job_and_is_passive_beside_one(hooks):
    with started({"n1": SLOW}, hooks=hooks) as cluster:
        with during_a_health_check(cluster) as check:
            execute(cluster.health_check("n1"))
            assert cluster.syslog("n1") == ["left alone: another check is running"]
            assert cluster.user("sbatch", "--wrap", "touch running; sleep 1000").code == 0
            check.wait(timeout=STUCK_SECONDS)
        assert "left alone: a job arrived during the check" in cluster.syslog("n1")

        cluster.wait_until((cluster.work / "running").exists)
        execute(cluster.health_check("n1"))
        assert (cluster.syslog("n1")[-1], cluster.state("n1")) == (
            "left alone: pass: no fault found",
            "MIXED",
        )
        cluster.set_machine("n1", {"gpus": [{"recovery_action": "reset"}]})
        execute(cluster.health_check("n1"))
        assert cluster.reason("n1") == "busmeter fail: recovery-needed on gpu0"


def test_the_prolog_keeps_a_job_off_a_sick_node():
    with started(
        {"n1": SOUND, "n2": SLOW}, hooks=["Prolog"], settings="PrologFlags=Alloc", options="--expect-gpus 1"
    ) as cluster:
        for node in cluster.nodes:
            assert (
                cluster.user("sbatch", "--nodelist", node, "--gpus", "1", "--wrap", f"touch {node}").code == 0
            )
        cluster.wait_until((cluster.work / "n1").exists)
        cluster.wait_until(lambda: cluster.state("n2") == "IDLE+DRAIN")
        assert cluster.syslog("n1") == ["left alone: pass: no fault found"]
        assert (cluster.reason("n2"), (cluster.work / "n2").exists()) == (SLOW_REASON, False)
        assert cluster.admin("squeue", "--noheader", "--jobs", "2", "--format", "%T") == "PENDING\n"


NETWORKED = dict.fromkeys(FLEET, networked_node()) | {"n3": networked_node(nccl={"network": 20})}
ALLOCATION = "--nodes 4 --exclusive --gpus-per-node 2"
OPEN_MPI = f"salloc {ALLOCATION} mpirun.openmpi --mca oob_tcp_if_include lo --bind-to none"


@pytest.fixture(scope="module")
def networked():
    with started(NETWORKED, settings="KillOnBadExit=1") as cluster:
        yield cluster


def collectives(cluster, launcher, options):
    """Its report comes from a file, since a launcher that ends a job may drop the rest of its output."""
    path = cluster.work / "collectives.json"
    path.unlink(missing_ok=True)
    run = cluster.user(*shlex.split(f"{launcher} busmeter collectives {options} --output {path}"))
    assert path.exists(), run.err
    run.out = path.read_text()
    return run


@pytest.mark.parametrize(
    "launcher",
    [
        f"srun {ALLOCATION} --ntasks-per-node 1",
        f"srun {ALLOCATION} --ntasks-per-node 2 --distribution cyclic",
        "srun --nodes 4 --ntasks-per-node 2 --gpus-per-task 1",
        f"{OPEN_MPI} --map-by ppr:1:node",
        f"{OPEN_MPI} --map-by ppr:2:node",
    ],
    ids=["srun", "srun-cyclic", "srun-gpu-per-task", "mpirun", "mpirun-per-gpu"],
)
def test_collectives_find_their_rendezvous_and_the_slow_node(networked, launcher):
    run = collectives(networked, launcher, "--find-slow --size 1G")
    # The first task to exit has Slurm terminate the rest, by which time the report must be out.
    assert (run.code in (1, 128 + signal.SIGTERM), serious(run)) == (True, [("node-slow", "n3")]), run.err
    assert {n["name"]: len(n["gpus"]) for n in run.report["job"]["nodes"]} == dict.fromkeys(NETWORKED, 2)
    assert run.result(ranks=6, hosts=3, verified=True)


def test_slurm_tells_which_node_never_joined(networked):
    with held(networked, "n2"):
        run = collectives(networked, f"srun {ALLOCATION}", f"--timeout {SHORT_TIMEOUT}")
    assert serious(run) == [("rank-missing", "n2")]


def test_the_drop_in_runs_under_open_mpi_as_azures_health_check_starts_it(networked):
    launcher = "srun --nodelist n1 --exclusive --gpus-per-node 2 env -i PATH=" + networked.env["PATH"]
    launcher += f" HOME={networked.work} mpirun.openmpi --mca oob_tcp_if_include lo --oversubscribe -np 2"
    words = "busmeter as all_reduce_perf -b 8G -f 2 -g 1 -e 8G -c 1"
    run = networked.user(*shlex.split(f"{launcher} {words}"))
    assert run.code == 0, run.err
    assert azure_all_reduce(run.out) == pytest.approx(375, rel=0.01)
