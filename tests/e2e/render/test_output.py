"""JSON, CSV and the files that --output writes."""

import contextlib
import csv
import fcntl
import io
import json
import os
import resource
import socket
import subprocess

import pytest
from support.program import BUSMETER, execute

QUICK = ("--api", "cpu", "--size", "4K", "--duration", "1")
FAULTY = {"gpus": [{}], "faults": [{"kind": "corrupt", "from": "gpu0", "to": "host", "method": "kernel"}]}


def rows_of(text):
    header, *rows = csv.reader(io.StringIO(text), strict=True)
    return [dict(zip(header, row, strict=True)) for row in rows]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_csv_has_a_row_for_each_result_with_the_same_contents(simulate, tmp_path):
    saved = tmp_path / "saved.json"
    run = simulate(FAULTY, "--size", "16K", "--format", "csv", "--unit", "GiB", "--output", saved)
    rows, results = rows_of(run.out), json.loads(saved.read_text())["results"]
    assert (run.code, len(rows)) == (3, 10)
    for row, result in zip(rows, results, strict=True):
        for key, value in result.items():
            assert row[key] == (
                value if isinstance(value, str) else "" if value is None else json.dumps(value)
            )
    assert [row["value"] for row in rows if row["status"] == "corrupt"] == [""]
    upload = next(row for row in rows if (row["from"], row["to"]) == ("host", "gpu0"))
    assert (upload["unit"], float(upload["value"])) == ("GB/s", pytest.approx(55.4, rel=0.01))
    assert (upload["to_name"], upload["to_pci"]) == ("NVIDIA H100 80GB HBM3", "0000:18:00.0")


@pytest.mark.parametrize("name", ['=1+1,"x"', "a\tb\r\x1b[31m\\%s%n", "Grafik für 显卡 \x9b2J"])
def test_a_strange_device_name_stays_text_in_every_format(simulate, tmp_path, name):
    outputs = ("--output", tmp_path / "r.json", "--output", tmp_path / "r.csv")
    arguments = ("--api", "cuda", "--size", "4K", "--from", "0", "--to", "0", *outputs)
    run = simulate({"gpus": [{"name": name}]}, *arguments, env={"LC_ALL": "C.UTF-8"})
    assert json.loads((tmp_path / "r.json").read_text())["devices"][0]["name"] == name
    first, _ = rows_of((tmp_path / "r.csv").read_text())
    assert first["from_name"].isprintable()
    assert not first["from_name"].startswith("=")
    assert name[-2:] in first["from_name"]
    (line,) = (line for line in run.out.split("\n") if line.startswith("* gpu0"))
    assert line.isprintable()
    assert name[-2:] in line


def test_each_file_takes_its_format_from_its_name(busmeter, tmp_path):
    run = busmeter(*QUICK, "--output", "a.json", "--output", "b.CSV", "--output", "%h.txt", cwd=tmp_path)
    text_name = f"{socket.gethostname()}.txt"
    assert (run.code, names_in(tmp_path)) == (0, sorted(["a.json", "b.CSV", text_name]))
    assert len(json.loads((tmp_path / "a.json").read_text())["results"]) == 2
    assert len(rows_of((tmp_path / "b.CSV").read_text())) == 2
    assert (tmp_path / text_name).read_text() == run.out


@pytest.mark.parametrize("name", ["missing/r.json", "folder.json", "file/r.json", "loop.json"])
def test_an_unwritable_file_is_refused_before_measuring(simulate, tmp_path, name):
    (tmp_path / "folder.json").mkdir()
    (tmp_path / "file").touch()
    (tmp_path / "loop.json").symlink_to("loop.json")
    run = simulate({"gpus": [{}]}, "--output", "good.json", "--output", name, cwd=tmp_path)
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert f"'{name}'" in run.err
    assert not (tmp_path / "good.json").exists()


def test_a_file_is_replaced_whole_and_keeps_its_mode_and_links(busmeter, tmp_path):
    target, link = tmp_path / "target.json", tmp_path / "link.json"
    target.write_text("old")
    target.chmod(0o640)
    link.symlink_to(target.name)
    with target.open() as earlier_reader:
        assert busmeter(*QUICK, "--output", link).code == 0
        assert earlier_reader.read() == "old"
    assert link.is_symlink()
    assert json.loads(target.read_text())["format"] == "busmeter"
    assert target.stat().st_mode & 0o777 == 0o640
    assert names_in(tmp_path) == ["link.json", "target.json"]


def test_a_link_to_a_file_that_is_not_there_yet_is_followed(busmeter, tmp_path):
    link = tmp_path / "latest.json"
    link.symlink_to("today.json")
    assert busmeter(*QUICK, "--output", link).code == 0
    assert link.is_symlink()
    assert json.loads((tmp_path / "today.json").read_text())["format"] == "busmeter"


def test_a_new_file_follows_the_umask(busmeter, tmp_path):
    busmeter(*QUICK, "--output", tmp_path / "r.json", umask=0o027)
    assert (tmp_path / "r.json").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("room", [0, 100])
def test_a_write_that_fails_leaves_the_old_file(busmeter, tmp_path, room):
    path = tmp_path / "r.json"
    path.write_text("old")
    run = busmeter(
        *QUICK, "--output", path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    )
    assert run.code == 2
    assert str(path) in run.err
    assert (path.read_text(), names_in(tmp_path)) == ("old", ["r.json"])
    # With no room at all it is known beforehand; otherwise the figures at least reach standard output.
    assert ("host -> host" in run.out) == (room > 0)


def test_a_full_device_is_an_error_that_corruption_outranks(busmeter, simulate):
    run = busmeter(*QUICK, "--output", "/dev/full")
    assert run.code == 2
    assert "No space left" in run.err
    assert simulate(FAULTY, "--api", "cuda", "--size", "16K", "--output", "/dev/full").code == 3


@pytest.mark.parametrize("arguments", [QUICK, ["--help"]], ids=["report", "help"])
def test_a_full_standard_output_is_an_error(arguments):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [BUSMETER, *arguments], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert done.returncode == 2
    assert "standard output" in done.stderr


def test_the_file_is_written_even_if_nobody_reads_standard_output(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    subprocess.run([BUSMETER, *QUICK, "--output", tmp_path / "r.json"], stdout=writer, check=False)
    os.close(writer)
    assert [r["status"] for r in json.loads((tmp_path / "r.json").read_text())["results"]] == ["ok", "ok"]


@pytest.fixture
def saved(busmeter, tmp_path):
    (tmp_path / "runs").mkdir()
    for name in "abc":
        busmeter(*QUICK, "--output", tmp_path / "runs" / f"{name}.json")
    (tmp_path / "link.json").symlink_to("runs/a.json")
    (tmp_path / "hard.json").hardlink_to(tmp_path / "runs/a.json")
    return tmp_path / "runs/a.json"


@pytest.mark.parametrize("output", ["runs/a.json", "./runs/../runs/a.json", "link.json", "hard.json"])
@pytest.mark.parametrize(
    "command",
    ["check runs/a.json", "report link.json", "check -", "compare runs/b.json runs/a.json", "compare runs"],
)
def test_an_input_is_never_overwritten(busmeter, tmp_path, saved, command, output):
    before = saved.read_bytes()
    with saved.open() as stream:
        run = busmeter(*command.split(), "--output", output, cwd=tmp_path, stdin=stream)
    assert (run.code, "would overwrite an input" in run.err, saved.read_bytes()) == (2, True, before)


def test_a_comparison_may_replace_an_earlier_one_among_its_inputs(busmeter, saved):
    for _ in range(2):
        assert busmeter("compare", saved.parent, "--output", saved.parent / "fleet.json").code != 2


@pytest.mark.skipif(os.geteuid() != 0, reason="giving a file away needs root")
@pytest.mark.parametrize("wrapper", [[], ["setpriv", "--bounding-set=-chown"]], ids=["may-chown", "may-not"])
def test_a_replaced_file_keeps_its_owner(tmp_path, wrapper):
    path = tmp_path / "r.json"
    path.write_text("old" * 100000)
    os.chown(path, 1234, 5678)
    assert execute([*wrapper, BUSMETER, *QUICK, "--output", path]).code == 0
    assert (path.stat().st_uid, path.stat().st_gid, names_in(tmp_path)) == (1234, 5678, ["r.json"])
    assert json.loads(path.read_text())["format"] == "busmeter"


@pytest.mark.parametrize("target", ["/dev/stdout", "/proc/self/fd/1", "log"])
def test_a_link_to_standard_output_is_written_through(tmp_path, target):
    (tmp_path / "link.json").symlink_to(target)
    with (tmp_path / "log").open("w") as log:
        print("earlier", file=log, flush=True)
        subprocess.run([BUSMETER, *QUICK, "--output", tmp_path / "link.json"], stdout=log, check=True)
    text = (tmp_path / "log").read_text()
    assert text.startswith("earlier\n{") and "host -> host" in text


@pytest.mark.parametrize(
    ("limit", "is_open"), [("--deadline", False), ("--timeout", False), ("--deadline", True)]
)
def test_a_pipe_that_nobody_reads_is_given_up(busmeter, tmp_path, limit, is_open):
    pipe = tmp_path / "pipe.html"
    os.mkfifo(pipe)
    with contextlib.ExitStack() as stack:
        if is_open:
            reader = stack.enter_context(os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)))
            fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        run = busmeter(*QUICK, limit, "1s", "--output", pipe, "--output", tmp_path / "r.json")
    assert (run.code, "nobody read the pipe" in run.err) == (2, True)
    assert (tmp_path / "r.json").exists() and "host -> host" in run.out


def test_a_pipe_with_a_reader_gets_the_report(tmp_path):
    os.mkfifo(tmp_path / "pipe.json")
    with subprocess.Popen(
        [BUSMETER, *QUICK, "--output", tmp_path / "pipe.json"], stdout=subprocess.DEVNULL
    ) as run:
        assert json.loads((tmp_path / "pipe.json").read_text())["format"] == "busmeter"
    assert run.returncode == 0
