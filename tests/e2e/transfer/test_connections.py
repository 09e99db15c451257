"""CUDA starts sooner with one connection to a GPU, but its streams then take turns."""

from pathlib import Path

import pytest
from support.simulator import SMALL_BUFFERS, SimulatedMachine

TRAINING_JOB = {"CUDA_DEVICE_MAX_CONNECTIONS": "1", "CUDA_DEVICE_MAX_COPY_CONNECTIONS": "1"}


@pytest.mark.parametrize(
    ("gpus", "arguments", "env", "streams"),
    [
        (1, "--api cuda", {}, 1),
        (1, "--api cuda --memory pinned,pageable --operation copy,read --latency", {}, 1),
        (1, "latency --only gpu-launch,gpu-upload-1mb", {}, 1),
        (1, "--api cuda --traffic alone,duplex", TRAINING_JOB, 0),
        (1, "--api cuda --memory pipelined --size 4MiB", TRAINING_JOB, 0),
        (1, "check", TRAINING_JOB, 0),
        (1, "as nvbandwidth -t host_to_device_bidirectional_memcpy_ce", TRAINING_JOB, 0),
        (2, "--api cuda", TRAINING_JOB, 0),
    ],
)
def test_only_a_lone_stream_gets_one_connection(tmp_path, gpus, arguments, env, streams):
    machine = SimulatedMachine({"gpus": [{}] * gpus, **SMALL_BUFFERS}, tmp_path / "machine")
    for gpu in range(gpus):
        Path(machine.env["BUSMETER_SYSROOT"], f"dev/nvidia{gpu}").touch()
    run = machine.run(*arguments.split(), env=env)
    assert run.code == 0, run.out + run.err
    assert run.stats["calls"]["cuStreamCreate"] > 0
    assert run.stats["streams_on_one_connection"] == streams
