"""A run that is killed at any moment leaves whole files or none, and no process."""

import json
import os
import random
import signal
import time

import pytest
from support.simulator import SimulatedMachine
from support.stress import EXHAUSTIVE, PAIR, SEED, words

SIGNALS = [signal.SIGKILL, signal.SIGTERM, signal.SIGINT]
KILLS = 60 if EXHAUSTIVE else 3
OLD = '{"old": true}'
# So many that writing them takes a good part of the run.
FILES = [f"{number}.json" for number in range(24)]

pytestmark = pytest.mark.parametrize("number", SIGNALS, ids=lambda number: number.name)


def kill_and_inspect(machine, arguments, folder, number, wait):
    """Every second file is there beforehand."""
    folder.mkdir()
    for name in FILES[1::2]:
        (folder / name).write_text(OLD)
    outputs = [word for name in FILES for word in ("--output", name)]
    # A shell starts a background job, which this test may be part of, with SIGINT ignored.
    options = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    process = machine.start(*arguments, *outputs, cwd=folder, env={"TMPDIR": folder}, **options)
    wait(process)
    process.send_signal(number)
    run = machine.finish(process)
    assert run.code in (0, -number), run.err
    assert set(FILES[1::2]) <= set(os.listdir(folder))
    for file in folder.iterdir():
        text = file.read_text()
        assert text == OLD or json.loads(text)["format"] == "busmeter"
    # No call replaces a file with a nameless one, so a finished draft has a name for one system call.
    strays = set(os.listdir(folder)) - set(FILES)
    if strays:
        assert len(strays) == 1 and OLD in [(folder / name).read_text() for name in FILES[1::2]]
    return run.code


@pytest.mark.parametrize("name", ["bandwidth", "check", "sum", "storage", "info"])
def test_at_any_moment(tmp_path, name, number):
    machine = SimulatedMachine(PAIR, tmp_path / "machine")
    arguments = ["latency", "--only", "storage-write-4k", "--dir", "."] if name == "storage" else words(name)
    chance = random.Random(f"{SEED} {name} {number}")
    # Evenly on a logarithmic scale, from before the first worker starts until the shorter runs have ended.
    moments = [0, *(10 ** chance.uniform(-2.7, -0.5) for _ in range(KILLS))]
    codes = [
        kill_and_inspect(machine, arguments, tmp_path / str(i), number, lambda _, at=at: time.sleep(at))
        for i, at in enumerate(moments)
    ]
    assert -number in codes


@pytest.mark.parametrize("command", ["info", "report"])
def test_while_the_files_are_being_written(tmp_path, command, number):
    machine = SimulatedMachine({"gpus": [{}] * 8}, tmp_path / "machine")
    saved = tmp_path / "saved.json"
    machine.run("info", "--output", saved)
    arguments = ["report", saved] if command == "report" else [command]
    chance = random.Random(f"{SEED} {command} {number}")
    for attempt in range(KILLS):
        folder = tmp_path / str(attempt)

        def wait(process, first=folder / FILES[0]):
            while not first.exists() and process.poll() is None:
                time.sleep(0.0005)
            time.sleep(chance.uniform(0, 0.005))

        kill_and_inspect(machine, arguments, folder, number, wait)
        assert (folder / FILES[0]).exists()
