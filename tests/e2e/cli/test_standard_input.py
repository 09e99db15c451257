"""A check of this machine leaves its standard input alone, and says so if there is something in it."""

import os
import subprocess

import pytest
from support.jobs import wait_for
from support.simulator import SimulatedMachine, simulate

MACHINE = {"gpus": [{}]}
NOTICE = "busmeter: standard input is ignored and this machine is checked; 'busmeter check -' reads it\n"


def check(**options):
    run = simulate(MACHINE, "check", "--passive", **options)
    assert run.code == 0
    return run.err


@pytest.mark.parametrize(("offset", "said"), [(0, NOTICE), (6, "")], ids=["unread", "at-its-end"])
def test_a_file_is_not_read(tmp_path, offset, said):
    (tmp_path / "ticket.txt").write_text("Xid 79")
    with open(tmp_path / "ticket.txt", "rb", buffering=0) as file:
        file.seek(offset)
        assert (check(stdin=file), file.tell()) == (said, offset)


@pytest.mark.parametrize(("data", "said"), [(b"Xid 79", NOTICE), (b"", "")], ids=["full", "empty"])
def test_a_pipe_is_neither_read_nor_waited_for(data, said):
    reader, writer = os.pipe()
    os.write(writer, data)
    assert check(stdin=reader) == said
    os.close(writer)
    assert os.read(reader, 100) == data
    os.close(reader)


def test_a_device_is_no_input():
    assert check(stdin=subprocess.DEVNULL) == ""


def test_data_that_comes_during_the_run_is_noticed(tmp_path):
    stuck = {**MACHINE, "fail_call": {"name": "cuInit", "error": "hang"}}
    machine = SimulatedMachine(stuck, tmp_path / "machine")
    ticket = tmp_path / "ticket.txt"
    ticket.touch()
    process = machine.start("check", wrapper=("sh", "-c", 'exec "$@" < "$0"', ticket))
    wait_for(lambda: "cuInit" in machine.calls())
    ticket.write_text("Xid 79")
    process.terminate()
    assert machine.finish(process).err == NOTICE
