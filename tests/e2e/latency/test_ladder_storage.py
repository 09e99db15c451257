"""The storage and persistent-memory rows of the latency ladder."""

import os
import re
import resource
import signal
import subprocess
import tempfile
import time
import zlib
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.program import BUILD, BUSMETER, STUCK_SECONDS, execute, shim
from support.wine import windows_path

MIB = 2**20
ROWS = ["storage-read-4k", "storage-read-1mb", "storage-write-4k", "storage-write-4k-durable"]
READ, SEQUENCE, WRITE, DURABLE = ROWS
PMEM = ["pmem-read", "pmem-write"]
LADDER = ("latency", "--format", "json", "--only")


def habits(words, **variables):
    """See unit/shim/odd_disk.c. Every disk is small, which makes the file quick to fill."""
    return {**shim("odd_disk"), "ODD_DISK": f"small {words}", **variables}


def ladder(rows, *arguments, odd="", limit=None, **variables):
    def set_limit():
        if limit is not None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    command = [BUSMETER, *LADDER, rows, *arguments]
    return execute(command, env=habits(odd, **variables), preexec_fn=set_limit)


def assert_skipped(run, cause, names=ROWS):
    assert run.code == 4
    assert [result["name"] for result in run.results(status="skipped")] == names
    assert all(cause in result["reason"] and "value" not in result for result in run.results())


def wait_until(condition):
    deadline = time.monotonic() + STUCK_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


@pytest.fixture
def disk():
    """A directory that is not in memory, as /tmp may be. Whatever the test does, it ends as it began."""
    with tempfile.TemporaryDirectory(dir=BUILD) as name:
        bystander = Path(name) / ".busmeter-XXXXXX"
        bystander.write_text("someone's work")
        before = bystander.stat().st_mtime_ns
        yield Path(name)
        assert list(Path(name).iterdir()) == [bystander]
        assert (bystander.read_text(), bystander.stat().st_mtime_ns) == ("someone's work", before)


@pytest.fixture
def memory():
    with tempfile.TemporaryDirectory(dir="/dev/shm") as name:
        yield name


def test_four_rows_name_what_they_measured(disk):
    run = ladder("storage", "--dir", disk)
    assert run.code == 0
    assert [result["name"] for result in run.results(status="ok", cached=False, network_mount=False)] == ROWS
    file_system = execute(["findmnt", "-no", "FSTYPE", "-T", disk]).out.split()[-1]
    for result in run.results():
        assert (result["directory"], result["file_system"]) == (str(disk), file_system)
        assert result["bytes"] == (MIB if result["name"] == SEQUENCE else 4096)
        assert 0 < result["value"] <= result["p99"]
        assert MIB <= result["file_bytes"] <= 10 * MIB, "a quarter of what is free"
        assert f"MiB file in {disk}, {file_system}" in result["detail"]
    assert run.result(name=DURABLE)["sync_method"] == "O_DSYNC"


def test_each_directory_gets_its_rows_and_tmpfs_is_cached(disk, memory):
    run = ladder(READ, "--dir", disk, "--dir", memory)
    assert [(r["directory"], r["cached"]) for r in run.results()] == [(str(disk), False), (memory, True)]
    assert run.result(directory=memory)["cached_because"] == "the file is in memory"
    assert "storage_device" not in run.result(directory=memory)


@pytest.mark.parametrize(
    ("odd", "because"),
    [
        ("refuses-direct-open", "refuses"),
        ("refuses-direct-open no-tmpfile", "refuses"),
        ("refuses-direct-access", "refuses"),
        ("ignores-direct", "ignores"),
    ],
)
def test_without_direct_io_rows_are_cached(disk, odd, because):
    run = ladder(f"{READ},{DURABLE}", "--dir", disk, odd=odd)
    assert run.code == 0
    assert len(run.results(cached=True, cached_because=f"the file system {because} direct I/O")) == 2


def test_a_file_that_cannot_be_reopened_is_synced_instead(disk):
    result = ladder(DURABLE, "--dir", disk, odd="no-tmpfile no-reopening").result()
    assert (result["sync_method"], result["cached"]) == ("fdatasync", False)


def test_the_default_is_the_first_temporary_directory_on_disk(disk):
    assert ladder(READ, TMPDIR=disk).result()["directory"] == str(disk)
    for odd in ("in-memory", "read-only", "nearly-full"):
        result = ladder(READ, odd=odd, TMPDIR=disk, ODD_DISK_IN=disk, limit=8 * MIB).result()
        assert result["directory"] in ("/tmp", "/var/tmp")


def test_the_default_is_in_memory_only_for_want_of_a_disk(disk):
    result = ladder(READ, odd="in-memory", TMPDIR=disk).result()
    assert (result["directory"], result["cached"]) == (str(disk), True)
    assert_skipped(ladder("storage", odd="read-only"), "Read-only file system; name another directory")


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ("read-only", "Read-only file system"),
        ("no-space", "No space left on device"),
        ("no-space no-tmpfile", "No space left on device"),
        ("over-quota", "quota exceeded"),
        ("nearly-full", "nearly full, with 20 MiB free"),
    ],
)
def test_a_directory_that_takes_no_file_is_skipped(disk, odd, cause):
    assert_skipped(ladder("storage", "--dir", disk, odd=odd), cause)


def test_what_is_no_directory_is_skipped(disk):
    assert_skipped(ladder("storage", "--dir", disk / "missing"), "No such file or directory")
    assert_skipped(ladder("storage", "--dir", disk / ".busmeter-XXXXXX"), "a file, not a directory")
    assert_skipped(ladder("storage", "--dir", os.devnull), "a device, not a directory")


def test_a_file_size_limit_shrinks_the_file_or_skips(disk):
    assert ladder(SEQUENCE, "--dir", disk, limit=9 * MIB - 1).result()["file_bytes"] <= 8 * MIB
    assert_skipped(ladder("storage", "--dir", disk, limit=MIB), "(ulimit -f) is 1 MiB")


def test_a_slow_disk_gets_a_smaller_file(disk):
    run = ladder(SEQUENCE, "--dir", disk, odd="slow")
    assert run.code == 0
    assert run.result()["file_bytes"] <= 4 * MIB


def test_odd_characters_in_the_path_stay_text(tmp_path):
    directory = tmp_path / 'a b,"%s%n" größe\x1b[31m\n'
    directory.mkdir()
    assert ladder(READ, "--dir", directory).result(status="ok")["directory"] == str(directory)
    text = ladder(READ, "--dir", directory, "--format", "text").out
    assert '"%s%n"' in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("odd", "corrupt"),
    [("flips-a-bit", ROWS), ("misplaces", ROWS), ("reads-nothing", ROWS), ("loses-writes", [WRITE, DURABLE])],
)
def test_wrong_data_is_corruption(memory, odd, corrupt):
    run = ladder("storage", "--dir", memory, odd=odd)
    assert run.code == 3
    assert [result["name"] for result in run.results(status="corrupt")] == corrupt
    assert memory in run.result(name=WRITE)["reason"]


def test_an_io_error_is_a_fault(disk):
    run = ladder(READ, "--dir", disk, odd="io-error")
    assert run.code == 5
    assert "Input/output error" in run.result(status="failed")["reason"]


def test_a_hang_costs_only_that_directory(disk, memory):
    arguments = ("--dir", disk, "--dir", memory, "--timeout", "2s")
    run = ladder(f"{READ},storage-write-4k", *arguments, odd="hangs", ODD_DISK_IN=disk, limit=8 * MIB)
    assert (run.code, len(run.findings("hung"))) == (5, 1)
    assert [result["status"] for result in run.results()] == ["hung", "hung", "ok", "ok"]


@contextmanager
def stopped_at_first_read(disk, mark, odd):
    """Gives a link to the scratch file, and kills the run afterwards."""
    env = {**os.environ, **habits(f"hangs {odd}", ODD_DISK_MARK=mark)}
    command = [BUSMETER, *LADDER, READ, "--dir", disk, "--timeout", str(STUCK_SECONDS)]
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            wait_until(lambda: mark.exists() or process.poll() is not None)
            yield mark
        finally:
            process.kill()


@pytest.mark.parametrize("odd", ["", "no-tmpfile"])
def test_the_file_is_fully_written_and_gone_after_a_kill(disk, tmp_path, odd):
    with stopped_at_first_read(disk, tmp_path / "mark", odd) as file:
        assert file.resolve().parent == disk
        assert file.stat().st_nlink == 0
        data = file.read_bytes()
        assert len(zlib.compress(data, 1)) >= len(data) >= MIB
        assert len({data[at : at + 4096] for at in range(0, len(data), 4096)}) == len(data) // 4096
    wait_until(lambda: not file.exists())
    assert len(list(disk.iterdir())) == 1


def pretend_mount(root, file_system, source):
    """A tree in which every mount is that one."""
    mounts = Path("/proc/self/mountinfo").read_text()
    (root / "proc/self").mkdir(parents=True)
    (root / "proc/self/mountinfo").write_text(re.sub(r" - .*", f" - {file_system} {source} rw", mounts))


@pytest.mark.parametrize(
    ("file_system", "remote", "cached"),
    [("nfs4", True, False), ("fuse.sshfs", True, True), ("fuseblk", False, True), ("zfs", False, True)],
)
def test_mounts_that_may_answer_from_ram_say_so(disk, tmp_path, file_system, remote, cached):
    pretend_mount(tmp_path, file_system, "nas:/export")
    result = ladder(READ, "--dir", disk, BUSMETER_SYSROOT=tmp_path).result()
    assert (result["file_system"], result["storage_device"]) == (file_system, "nas:/export")
    assert (result["network_mount"], result["cached"]) == (remote, cached)
    assert ("server's RAM" in result["detail"]) == remote


@pytest.mark.parametrize(("name", "cached"), [("nvme0n1", False), ("loop0", True), ("zram0", True)])
def test_the_disk_is_found_under_a_volume_and_a_partition(disk, tmp_path, name, cached):
    pretend_mount(tmp_path, "xfs", "volume")
    devices = tmp_path / "sys/devices"
    for folder in ("dm-0/slaves", f"{name}/part", f"{name}/device", "../dev/block"):
        (devices / folder).mkdir(parents=True)
    (devices / name / "device/model").write_text("Example 9000   \n")
    (devices / name / "part/partition").write_text("2\n")
    (devices / "dm-0/slaves/part").symlink_to(devices / name / "part")
    number = (disk / ".busmeter-XXXXXX").stat().st_dev
    (tmp_path / f"sys/dev/block/{os.major(number)}:{os.minor(number)}").symlink_to(devices / "dm-0")
    result = ladder(READ, "--dir", disk, BUSMETER_SYSROOT=tmp_path).result()
    assert "xfs on dm-0 (Example 9000)" in result["detail"]
    assert (result["storage_model"], result["cached"]) == ("Example 9000", cached)


def test_persistent_memory_is_skipped_without_a_dax_mount(disk):
    assert_skipped(ladder(",".join(PMEM)), "--dax", PMEM)
    assert_skipped(ladder(",".join(PMEM), "--dax", disk), "refuses MAP_SYNC", PMEM)
    assert_skipped(ladder(",".join(PMEM), "--dax", os.devnull), "a device", PMEM)
    assert_skipped(ladder(",".join(PMEM), "--dax", disk, odd="dax no-space"), "No space left", PMEM)


def test_persistent_memory_is_measured_for_one_lap_at_most(memory):
    run = ladder(",".join(PMEM), "--dax", memory, odd="dax")
    assert run.code == 0
    assert [result["name"] for result in run.results(status="ok", directory=memory)] == PMEM
    assert all(6 <= r["samples"] <= r["file_bytes"] / 256 / 256 and r["value"] > 0 for r in run.results())
    assert run.result(name="pmem-write")["write_back"] in run.result(name="pmem-write")["detail"]


def test_persistent_memory_that_loses_data_is_corrupt(memory):
    run = ladder(",".join(PMEM), "--dax", memory, odd="dax decays")
    assert run.code == 3
    assert [result["name"] for result in run.results(status="corrupt")] == PMEM


@pytest.mark.windows
def test_windows_measures_and_leaves_nothing(wine, tmp_path):
    directory = tmp_path / "größe 測定"
    directory.mkdir()
    run = wine(*LADDER, "storage", "--dir", windows_path(directory))
    assert run.code == 0
    assert [result["name"] for result in run.results(status="ok", directory=windows_path(directory))] == ROWS
    assert run.result(name=DURABLE)["sync_method"] == "FlushFileBuffers"
    assert all(r["cached"] for r in run.results()), "Wine ignores FILE_FLAG_NO_BUFFERING"
    assert list(directory.iterdir()) == []


@pytest.mark.windows
def test_windows_skips_with_the_cause(wine, tmp_path):
    (tmp_path / "file").write_text("kept")
    assert_skipped(wine(*LADDER, "storage", "--dir", windows_path(tmp_path / "file")), "not a directory")
    assert_skipped(wine(*LADDER, "storage", "--dir", windows_path(tmp_path / "missing")), "not found")
    assert_skipped(wine(*LADDER, ",".join(PMEM), "--dax", windows_path(tmp_path)), "only on Linux", PMEM)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "kept")]


@pytest.mark.windows
def test_windows_default_file_is_gone_after_a_kill(wine):
    def scratch_files():
        return list((wine.drive / "users").rglob(".busmeter-*"))

    with wine.start(*LADDER, "storage") as process:
        wait_until(lambda: scratch_files() or process.poll() is not None)
        assert process.poll() is None
        for worker in wine.workers():
            os.kill(worker, signal.SIGKILL)
        process.kill()
    wait_until(lambda: not scratch_files())
