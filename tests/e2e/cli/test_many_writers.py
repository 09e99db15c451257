"""--output as the tasks of a job use it: many at once, into one directory or one file."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

HOST = socket.gethostname()
WRITERS = 12
QUICK = ("--api", "cpu", "--method", "engine", "--duration", "1")
ONE_GPU = {"gpus": [{}]}


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("pattern", ["a/b/%h.json", "a/%h/r.json", "%h.json"])
def test_a_path_with_the_host_makes_its_directories(busmeter, tmp_path, pattern):
    run = busmeter(*QUICK, "--size", "4K", "--output", pattern, cwd=tmp_path)
    assert (run.code, files_in(tmp_path)) == (0, [pattern.replace("%h", HOST)])


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [("a/%%h.json", "No such file"), ("file/a/%h.json", "Not a directory"), ("a/%h.xml", "expected a name")],
)
def test_other_paths_make_none(busmeter, tmp_path, pattern, cause):
    (tmp_path / "file").touch()
    run = busmeter(*QUICK, "--output", pattern, cwd=tmp_path)
    assert (run.code, run.out, [path.name for path in tmp_path.iterdir()]) == (2, "", ["file"])
    assert cause in run.err


def test_many_make_one_directory_at_once(busmeter, tmp_path):
    deep = "d/" * 40

    def write(number):
        return busmeter(*QUICK, "--size", "4K", "--output", f"{deep}%h-{number}.json", cwd=tmp_path)

    with ThreadPoolExecutor(WRITERS) as pool:
        assert [run.code for run in pool.map(write, range(WRITERS))] == [0] * WRITERS
    assert files_in(tmp_path) == sorted(f"{deep}{HOST}-{number}.json" for number in range(WRITERS))


def test_one_file_is_always_one_writers_whole_report(busmeter, tmp_path):
    path = tmp_path / "results" / f"{HOST}.json"

    def write(number):
        sizes = f"4K..{8 + 4 * number}K+4K"
        outputs = ("--output", "results/%h.json") * 10
        return busmeter(*QUICK, "--size", sizes, "--format", "json", *outputs, cwd=tmp_path)

    seen = set()
    with ThreadPoolExecutor(WRITERS) as pool:
        writers = [pool.submit(write, number) for number in range(WRITERS)]
        while not all(writer.done() for writer in writers):
            if path.exists():
                seen.add(path.read_text())
    runs = [writer.result() for writer in writers]
    assert [run.code for run in runs] == [0] * WRITERS
    assert seen | {path.read_text()} <= {run.out for run in runs}
    assert files_in(tmp_path) == [f"results/{HOST}.json"]


@pytest.mark.parametrize(
    ("env", "name", "measures"),
    [
        ({"SLURM_LOCALID": 0}, "%h.json", True),
        ({"SLURM_LOCALID": 1}, "%h.json", False),
        ({"SLURM_LOCALID": 1}, "task-one.json", True),
        ({"SLURM_LOCALID": 1, "SLURM_GPUS_ON_NODE": 2, "CUDA_VISIBLE_DEVICES": "0"}, "%h-9.json", True),
        ({"SLURM_LOCALID": 1}, "run-7/%h.json", False),
        ({"SLURM_LOCALID": 1, "SLURM_GPUS_ON_NODE": 2, "CUDA_VISIBLE_DEVICES": "0,1"}, "%h.json", False),
        ({"MPI_LOCALRANKID": 3}, "%h.json", False),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": 2, "SLURM_LOCALID": 0}, "%h.json", False),
        ({"OMPI_COMM_WORLD_LOCAL_RANK": 0, "SLURM_LOCALID": 1}, "%h.json", True),
    ],
)
def test_only_a_nodes_first_task_measures_for_the_nodes_file(simulate, tmp_path, env, name, measures):
    run = simulate(ONE_GPU, "check", "--output", name, env=env, cwd=tmp_path)
    path = tmp_path / name.replace("%h", HOST)
    assert (run.code, bool(run.stats["calls"]), path.exists()) == (0, measures, measures)
    assert json.loads(path.read_text())["verdict"] == "pass" if measures else "to task 0" in run.err


def test_tasks_with_gpus_of_their_own_cannot_share_the_file(simulate, tmp_path):
    env = {"SLURM_LOCALID": 1, "SLURM_GPUS_ON_NODE": 2, "CUDA_VISIBLE_DEVICES": "1"}
    run = simulate({"gpus": [{}, {}]}, "check", "--output", "%h.json", env=env, cwd=tmp_path)
    assert (run.code, run.stats["calls"]) == (2, {})
    assert "--gpus-per-node" in run.err
