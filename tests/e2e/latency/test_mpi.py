"""busmeter-mpi under Open MPI, with every rank on this host."""

import json
import os
import pwd
import shutil
import socket
import tempfile
from pathlib import Path

import pytest
from support.program import BUILD, SHIMS, execute

PROGRAM = BUILD / "busmeter-mpi"
MPIRUN = shutil.which("mpirun.openmpi")
JSON = ("--format", "json")
# Shared memory between the ranks, loopback to their launcher, and no search for a fabric.
LOCAL_ONLY = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_plm": "isolated",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "HWLOC_COMPONENTS": "-gl,-opencl",
}

pytestmark = pytest.mark.skipif(not (PROGRAM.exists() and MPIRUN), reason="needs Open MPI")


@pytest.fixture
def folder():
    """Open MPI will not run as root, so root's tests run as nobody, on copies that nobody can reach."""
    with tempfile.TemporaryDirectory() as name:
        for file in (PROGRAM, SHIMS / "libfaulty_mpi.so"):
            shutil.copy(file, name)
        if os.geteuid() == 0:
            shutil.chown(name, "nobody")
        yield Path(name)


@pytest.fixture
def mpirun(folder):
    nobody = pwd.getpwnam("nobody")
    user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}
    # Open MPI leaks.
    env = {
        **LOCAL_ONLY,
        "HOME": folder,
        "TMPDIR": folder,
        "ASAN_OPTIONS": "detect_leaks=0:verify_asan_link_order=0",
    }

    def run(ranks, *arguments, fault=None):
        shim = ["-x", f"LD_PRELOAD={folder}/libfaulty_mpi.so", "-x", f"FAULTY_MPI={fault}"] if fault else []
        launcher = [MPIRUN, "--host", f"localhost:{ranks}", "--bind-to", "none", "-n", ranks, *shim]
        return execute([*launcher, folder / PROGRAM.name, *arguments], env=env, cwd=folder, **user)

    return run


def outcomes(run):
    return [(result["target"], result["status"]) for result in run.report["results"]]


def test_two_ranks_on_one_host_are_labelled_loopback(mpirun, folder, busmeter):
    run = mpirun(2, "--output", "saved.json")
    assert run.code == 0, run.err
    assert run.out.count("Latency ladder") == 1 and "loopback, rank 1" in run.out
    assert "\033" not in run.out
    report = json.loads((folder / "saved.json").read_text())
    (row,) = report["results"]
    assert (report["format"], row["test"], row["name"], row["bytes"]) == (
        "busmeter",
        "latency",
        "fabric-4k",
        4096,
    )
    assert row["verified"] and row["value"] > 0
    assert row["from_host"] == row["to_host"] and socket.gethostname().startswith(row["to_host"])
    assert busmeter("check", folder / "saved.json", *JSON).result(name="fabric-4k")["value"] == row["value"]


def test_rank_0_meets_each_other_rank(mpirun):
    run = mpirun(3, *JSON, fault="elsewhere")
    assert (run.code, outcomes(run)) == (0, [("rank 1", "ok"), ("rank 2", "ok")])
    far, near = run.report["results"]
    assert (far["to_host"], far["loopback"], near["loopback"]) == ("far-away", False, True)


def test_a_wrong_echo_is_corruption(mpirun):
    run = mpirun(3, *JSON, fault="corrupt")
    assert (run.code, outcomes(run)) == (3, [("rank 1", "corrupt"), ("rank 2", "ok")])
    assert "byte 4095 of 4096" in run.result(status="corrupt")["reason"]


def test_a_lost_echo_ends_the_job_with_a_report(mpirun, folder):
    run = mpirun(3, "--timeout", "500ms", "--output", "saved.json", fault="hang")
    run.out = (folder / "saved.json").read_text()
    assert (run.code, outcomes(run)) == (5, [("rank 1", "hung"), ("rank 2", "skipped")])


@pytest.mark.parametrize(
    ("ranks", "arguments", "cause"),
    [
        (1, [], "at least 2 ranks"),
        (2, ["--only", "l1"], "does not apply"),
        (2, ["--output", "missing/saved.json"], "cannot write"),
    ],
)
def test_a_mistake_is_named_once(mpirun, ranks, arguments, cause):
    run = mpirun(ranks, *arguments)
    assert run.code == 2 and run.err.count(cause) == 1


def test_help(mpirun):
    run = mpirun(2, "--help")
    assert run.code == 0 and run.out.count("--output PATH") == 1 and "--server" not in run.out
