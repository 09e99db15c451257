"""The health-check script's decisions, with stand-ins for Slurm. test_cluster.py has the real one."""

import fcntl
import os
import shutil
import signal

import pytest
from support.program import BUSMETER, execute
from support.slurm import HEALTH_CHECK, write_program

SOUND = {"gpus": [{}]}
WORN = {"gpus": [{"ecc_errors": 3, "busy": True}]}
QUICK = "OPTIONS='--timeout 0.5s'"
SLOW = {"gpus": [{"up": 14}]}
DRAIN = "update NodeName=n1 State=DRAIN Reason=busmeter "
PROLOG = {"SLURM_JOB_ID": 7, "CUDA_VISIBLE_DEVICES": "0"}

SCONTROL = """#!/bin/sh
case $1 in
show) echo show >>asked; cat description ;;
listpids) cat pids ;;
update) echo "$@" >>updates ;;
esac
"""


def described(state, last_busy="2026-01-31T08:00:00", gres="gpu:h100:8(S:0-1)"):
    return (
        f"NodeName=n1\n   Gres={gres}\n   State={state} Weight=1\n"
        f"   LastBusyTime={last_busy}\n   Comment=was State=IDLE\n"
    )


class Node:
    def __init__(self, folder, simulated_command):
        self.folder = folder
        self.simulated_command = simulated_command
        self.describe("IDLE")
        (folder / "jobs").write_text("7\n")
        write_program(folder / "scontrol", SCONTROL)
        write_program(folder / "squeue", "#!/bin/sh\necho squeue >>asked\ncat jobs\n")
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
        program = f'#!/bin/sh\necho "$@" >started\n{meanwhile}\nexec {simulator} {BUSMETER} "$@"\n'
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
        ({"gpus": [{"compute_mode": "prohibited"}]}, "", "inconclusive: "),
        (SLOW, "INCONCLUSIVE=maybe", "expected leave or drain"),
        (SLOW, "OPTIONS=--expect-gpu", "exit code 2: busmeter: unknown option"),
        (SLOW, "BUSMETER=absent", "exit code 127"),
        (SLOW, "BUSMETER=false", "no verdict, and exit code 1"),
        (SLOW, "OPTIONS='unclosed", "check.conf has an error"),
    ],
    ids=["sound", "prohibited", "bad-value", "bad-option", "absent", "no-verdict", "bad-settings"],
)
def test_nothing_else_fails_a_prolog(node, machine, settings, logged):
    assert node.check(machine, settings, env=PROLOG) == (0, "")
    assert logged in node.read("syslog")


@pytest.mark.parametrize("state", ["IDLE+DRAIN", "DOWN", "IDLE+FAIL", "IDLE+MAINTENANCE"])
def test_a_node_out_of_service_is_not_touched(node, state):
    node.describe(state)
    assert (node.check(SLOW), node.read("started")) == ((0, ""), "")


@pytest.mark.parametrize("state", ["ALLOCATED", "MIXED", "IDLE+COMPLETING"])
def test_a_node_in_use_gets_the_passive_check(node, state):
    node.describe(state)
    (node.folder / "pids").write_text("PID JOBID\n100 6\n")
    assert node.check({**SLOW, "busy": True}) == (0, "")
    assert "--passive" in node.read("started") and "left alone: pass" in node.read("syslog")
    assert node.check(WORN) == (0, DRAIN + "fail: ecc-uncorrected on gpu0")


@pytest.mark.parametrize(
    ("machine", "settings", "meanwhile", "reason"),
    [
        (SOUND, "stop_seconds=1 kill_seconds=1", "trap '' TERM; exec sleep 1000", "had to be killed"),
        (SOUND, "stop_seconds=1", "exec sleep 1000", "had to be killed"),
        ({**SOUND, "fail_call": {"name": "nvmlInit_v2", "error": "hang"}}, QUICK, "", "NVML hangs"),
        ({**SOUND, "fail_call": {"name": "cuInit", "error": "hang"}}, QUICK, "", "driver-broken"),
        ({"gpus": []}, "", "", "no GPU was found"),
        ({"gpus": [{"busy": True}]}, QUICK, "", "process-left on gpu0"),
        ({"gpus": [{"compute_mode": "prohibited"}]}, "INCONCLUSIVE=drain", "", "inconclusive: busy"),
    ],
    ids=["ignores-term", "stuck", "nvml-hangs", "driver-hangs", "no-gpu", "process", "inconclusive"],
)
def test_the_worst_nodes_are_drained(node, machine, settings, meanwhile, reason):
    _, updates = node.check(machine, settings, meanwhile)
    assert updates.startswith(DRAIN) and reason in updates


def test_a_process_that_keeps_the_output_open_is_not_waited_for(node):
    _, updates = node.check(SLOW, meanwhile="sleep 1000 & echo $! >holder")
    os.kill(int(node.read("holder")), signal.SIGKILL)
    assert updates == DRAIN + "fail: host-link-slow on gpu0"


@pytest.mark.parametrize("gres", ["(null)", "fpga:1"])
def test_a_node_without_gpus_in_slurm_needs_none(node, gres):
    (node.folder / "description").write_text(described("IDLE", gres=gres))
    assert node.check({"gpus": []}) == (0, "")


@pytest.mark.parametrize(
    "settings",
    ["", "STATE_DIRECTORY=description/run", "OPTIONS='--output description/r.json --expect-gpus 1'"],
    ids=["full", "no-directory", "no-output"],
)
def test_a_disk_that_cannot_be_written_does_not_prevent_a_drain(node, settings):
    (node.folder / "run").mkdir()
    (node.folder / "run/report.txt").symlink_to("/dev/full")
    assert node.check(SLOW, settings) == (0, DRAIN + "fail: host-link-slow on gpu0")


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
    ],
    ids=["step", "prolog"],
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


def test_a_prolog_that_passes_asks_the_controller_nothing(node):
    assert (node.check(SOUND, env=PROLOG), node.read("asked")) == ((0, ""), "")
    assert "--passive" not in node.read("started")
    # That job may have no processes yet, so the next prolog must not load its GPUs.
    assert (node.check(SOUND, env=PROLOG), node.read("asked")) == ((0, ""), "")
    assert "--passive" in node.read("started")


def test_a_prolog_on_a_shared_node_fails_on_readings(node):
    (node.folder / "pids").write_text("PID JOBID\n100 6\n")
    assert node.check(WORN, env=PROLOG) == (1, DRAIN + "fail: ecc-uncorrected on gpu0")
    assert ("--passive" in node.read("started"), node.read("asked")) == (True, "")


@pytest.mark.parametrize("option", ["--expect-gpus 8", "--expect-gpus=8"])
@pytest.mark.parametrize(
    ("group", "code"), [("slurmstepd.scope/job_7/step_extern", 0), ("slurmd.service", 1)]
)
def test_a_prolog_in_its_jobs_cgroup_does_not_count_the_gpus(node, option, group, code):
    (node.folder / "cgroup").write_text(f"0::/system.slice/{group}\n")
    assert node.check(SOUND, f"cgroup_file=cgroup OPTIONS='{option}'", env=PROLOG)[0] == code
