"""The Slurm prolog in the manual, with a stand-in for scontrol."""

import os
import re

import pytest
from conftest import BUSMETER, ROOT


@pytest.mark.parametrize(
    ("gpu", "visible", "drains"),
    [
        ({}, "0", False),
        ({"up": 14}, "0", True),
        ({"up": 14}, "", False),
        ({"compute_mode": "prohibited"}, "0", False),
    ],
    ids=["sound", "slow", "job-without-gpus", "inconclusive"],
)
def test_the_prolog_drains_only_for_a_fault(simulate, tmp_path, gpu, visible, drains):
    (script,) = re.findall(r"```sh\n(#!/bin/sh\n.*?)```", (ROOT / "docs" / "check.md").read_text(), re.DOTALL)
    programs = {
        "prolog": script.replace("/usr/local/bin/busmeter", str(BUSMETER)),
        "scontrol": '#!/bin/sh\necho "$@"\n',
    }
    for name, text in programs.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    env = {
        "PATH": f"{tmp_path}:{os.environ['PATH']}",
        "CUDA_VISIBLE_DEVICES": visible,
        "SLURMD_NODENAME": "n1",
    }
    run = simulate({"gpus": [gpu]}, program=tmp_path / "prolog", env=env)
    drained = "update NodeName=n1 State=DRAIN Reason=busmeter fail: host-link-slow on gpu0\n"
    assert (run.code, run.out) == ((1, drained) if drains else (0, ""))
