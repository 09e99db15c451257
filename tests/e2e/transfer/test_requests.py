"""Requests that are easy to answer wrongly."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.program import BUSMETER, STUCK_SECONDS

TWO = {"gpus": [{}, {}], "peer": {"direct": 50}}
HANGS_ON_GPU1 = {**TWO, "faults": [{"kind": "hang", "from": "host", "to": "gpu1"}]}
SMALL = ("--size", "1M", "--method", "engine")


def test_a_route_that_no_pair_has_is_inconclusive(measure):
    run = measure({"gpus": [{}, {}]}, *SMALL, "--route", "direct")
    assert run.code == 4
    assert "no peer access" in run.findings("not-possible")[0]["message"]
    assert measure({"gpus": [{}, {}]}, *SMALL, "--route", "direct,staged").code == 0


def test_a_gpu_that_only_receives_has_its_link_read_under_load(measure):
    run = measure({**TWO, "pcie": {"idle_gen": 1}}, *SMALL, "--from", "0")
    assert run.result(target="gpu1")["limit"] == pytest.approx(63, rel=0.01)


def test_a_hang_among_copies_that_run_together_blames_no_bystander(measure):
    together = (*SMALL, "--from", "host", "--timeout", "1s", "--traffic")
    (finding,) = measure(HANGS_ON_GPU1, *together, "all").findings("hung")
    assert finding["devices"] == []
    assert "host -> gpu0, host -> gpu1" in finding["message"]
    (finding,) = measure(HANGS_ON_GPU1, *together, "alone,all").findings("hung")
    assert finding["devices"] == ["gpu1"]


def test_a_deadline_names_the_path_that_it_cut_short(measure):
    run = measure(HANGS_ON_GPU1, *SMALL, "--from", "host", "--to", "1", "--deadline", "5s")
    assert run.code == 4
    assert "without an answer while copying (CUDA host -> gpu1" in run.findings("stopped")[0]["message"]


def test_two_sizes_are_not_a_sweep(measure):
    run = measure({"gpus": [{}]}, "--size", "1M,2M", "--method", "engine")
    assert len(run.results(source="host", target="host")) == 2


def test_hidden_gpus_are_blamed_on_the_variable(simulate):
    run = simulate(TWO, *SMALL, "--format", "json", env={"CUDA_VISIBLE_DEVICES": ""})
    assert "CUDA_VISIBLE_DEVICES is ''" in run.findings("no-gpu")[0]["message"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--size", "4K...1M"), "two dots"),
        (("--size", "1.5"), "whole number"),
        (("--output", "-"), "--format"),
        (("--device", "0"), "no GPU API"),
    ],
)
def test_slips_are_refused(busmeter, tmp_path, arguments, words):
    run = busmeter("--api", "cpu", *arguments, cwd=tmp_path)
    assert (run.code, run.out, list(tmp_path.iterdir())) == (2, "", [])
    assert words in run.err


def test_one_ctrl_c_that_arrives_twice_still_writes_the_report():
    """As it does under a wrapper that passes on what the terminal sent to both."""
    terminal, its_end = os.openpty()
    command = [BUSMETER, "--api", "cpu", "--size", "1M", "--duration", "1h"]
    with subprocess.Popen(
        command, stdin=its_end, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as process:
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
        # Stopped before its exec, a worker would hold its parent in the kernel.
        while not (workers := children.read_text().split()) or (
            b"--worker" not in Path(f"/proc/{workers[0]}/cmdline").read_bytes()
        ):
            time.sleep(0.01)
        os.kill(int(workers[0]), signal.SIGSTOP)
        for _ in range(5):
            process.send_signal(signal.SIGINT)
            time.sleep(0.0002)
        out, _ = process.communicate(timeout=STUCK_SECONDS)
    os.close(terminal)
    os.close(its_end)
    assert process.returncode == -signal.SIGINT
    assert b"interrupted" in out
