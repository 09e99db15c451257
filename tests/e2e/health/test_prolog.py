"""The health-check script's decisions, with stand-ins for Slurm. test_cluster.py has the real one."""

import fcntl
import shutil

import pytest
from support.program import BUSMETER, execute
from support.slurm import HEALTH_CHECK, write_program

SLOW = {"gpus": [{"up": 14}]}
DRAIN = "update NodeName=n1 State=DRAIN Reason=busmeter "
PROLOG = {"SLURM_JOB_ID": 7, "CUDA_VISIBLE_DEVICES": "0"}

SCONTROL = """#!/bin/sh
case $1 in
show) cat description ;;
listpids) cat pids ;;
update) echo "$@" >>updates ;;
esac
"""


def described(state, last_busy="2026-01-31T08:00:00"):
    return f"NodeName=n1\n   State={state} Weight=1\n   LastBusyTime={last_busy}\n   Comment=was State=IDLE\n"


class Node:
    def __init__(self, folder, simulated_command):
        self.folder = folder
        self.simulated_command = simulated_command
        self.describe("IDLE")
        (folder / "jobs").write_text("7\n")
        write_program(folder / "scontrol", SCONTROL)
        write_program(folder / "squeue", "#!/bin/sh\ncat jobs\n")
        write_program(folder / "logger", '#!/bin/sh\necho "$4" >>syslog\n')
        shutil.copy(HEALTH_CHECK, folder / "check")

    def describe(self, state):
        (self.folder / "description").write_text(described(state))

    def read(self, name):
        return (self.folder / name).read_text() if (self.folder / name).exists() else ""

    def check(self, machine, settings="", meanwhile="", env=None):
        """Gives the exit code and what it asked Slurm to change. `meanwhile` runs as busmeter starts."""
        folder = self.folder
        simulator = " ".join(map(str, self.simulated_command(machine)))
        program = f'#!/bin/sh\necho yes >started\n{meanwhile}\nexec {simulator} {BUSMETER} "$@"\n'
        write_program(folder / "busmeter", program)
        (folder / "check.conf").write_text(f"PATH={folder}:$PATH\nSTATE_DIRECTORY={folder}/run\n{settings}\n")
        bare = {"PATH": "", "SLURMD_NODENAME": "n1", "SLURM_JOB_ID": None, "CUDA_VISIBLE_DEVICES": None}
        run = execute([folder / "check"], env={**bare, **(env or {})}, cwd=folder)
        return run.code, self.read("updates").strip()


@pytest.fixture
def node(tmp_path, simulated_command):
    return Node(tmp_path, simulated_command)


@pytest.mark.parametrize(
    ("machine", "settings", "reason"),
    [
        (SLOW, "", "host-link-slow on gpu0"),
        ({"gpus": [{}], "faults": [{"kind": "corrupt", "from": "host"}]}, "", "corrupt"),
        ({"gpus": [{}], "init_error": 802}, "", "driver"),
        ({"gpus": [{}]}, "OPTIONS='--expect-gpus 2 --format json'", "gpu-count"),
    ],
    ids=["exit-1", "exit-3", "exit-5", "options"],
)
def test_a_fault_drains_with_the_verdict(node, machine, settings, reason):
    code, updates = node.check(machine, settings)
    verdict = node.read("run/report.txt").splitlines()[-1]
    assert (code, updates) == (0, DRAIN + verdict)
    assert verdict.startswith("fail: ") and reason in verdict


@pytest.mark.parametrize(
    ("machine", "settings", "logged"),
    [
        ({"gpus": [{}]}, "", "pass: no fault found"),
        ({"gpus": [{"up": 14, "busy": True}]}, "OPTIONS='--timeout 2s'", "inconclusive: "),
        ({"gpus": []}, "", "inconclusive: "),
        (SLOW, "OPTIONS=--expect-gpu", "exit code 2: busmeter: unknown option"),
        (SLOW, "BUSMETER=absent", "exit code 127"),
        (SLOW, "BUSMETER=false", "no verdict, and exit code 1"),
        (SLOW, "OPTIONS='unclosed", "check.conf has an error"),
        (SLOW, "STATE_DIRECTORY=description/run", "cannot make"),
    ],
    ids=["sound", "busy", "no-gpu", "bad-option", "absent", "no-verdict", "bad-settings", "no-lock"],
)
def test_nothing_else_fails_a_prolog(node, machine, settings, logged):
    assert node.check(machine, settings, env=PROLOG) == (0, "")
    assert logged in node.read("syslog")


@pytest.mark.parametrize(
    "state", ["ALLOCATED", "MIXED", "IDLE+COMPLETING", "IDLE+DRAIN", "DOWN", "IDLE+FAIL", "IDLE+MAINTENANCE"]
)
def test_a_node_in_use_or_out_of_service_is_not_touched(node, state):
    node.describe(state)
    assert (node.check(SLOW), node.read("started")) == ((0, ""), "")


@pytest.mark.parametrize(
    "after",
    [described("MIXED"), described("IDLE+DRAIN"), described("IDLE", "2026-01-31T08:00:09")],
    ids=["job-came", "drained", "job-came-and-went"],
)
def test_a_change_during_the_check_voids_it(node, after):
    assert node.check(SLOW, meanwhile=f"echo '{after}' >description") == (0, "")
    assert node.read("run/report.txt").splitlines()[-1].startswith("fail: ")


@pytest.mark.parametrize(
    ("settings", "meanwhile", "logged"),
    [
        ("", "printf 'PID JOBID\\n100 8\\n' >pids", "a job arrived"),
        ("", "touch run/give-way", "a job arrived"),
        ("stop_seconds=1 kill_seconds=1", "trap '' TERM", "exit code 137"),
    ],
    ids=["step", "prolog", "stuck"],
)
def test_a_check_is_stopped(node, settings, meanwhile, logged):
    assert node.check(SLOW, settings, f"{meanwhile}; exec sleep 1000") == (0, "")
    assert logged in node.read("syslog")


def test_a_silent_controller_is_not_waited_for(node):
    write_program(node.folder / "scontrol", "#!/bin/sh\nexec sleep 1000\n")
    assert (node.check(SLOW, "slurm_seconds=0.2"), node.read("started")) == ((0, ""), "")


def test_it_does_not_run_beside_itself(node):
    (node.folder / "run").mkdir()
    with (node.folder / "run" / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert (node.check(SLOW), node.read("started")) == ((0, ""), "")


@pytest.mark.parametrize(
    ("jobs", "visible", "drains"),
    [("7\n", "0", True), ("7\n", "", False), ("6\n7\n", "0", False)],
    ids=["alone", "job-without-gpus", "shared"],
)
def test_a_prolog_checks_the_whole_node_for_a_lone_gpu_job(node, jobs, visible, drains):
    node.describe("MIXED")
    (node.folder / "jobs").write_text(jobs)
    (node.folder / "pids").write_text("PID JOBID\n100 7\n")
    outcome = node.check({"gpus": [{}, {"up": 14}]}, env={**PROLOG, "CUDA_VISIBLE_DEVICES": visible})
    assert outcome == ((1, DRAIN + "fail: host-link-slow on gpu1") if drains else (0, ""))
