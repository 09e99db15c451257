"""busmeter.exe under Wine."""

import fcntl
import json
import os
import pty
import re
import shutil
import signal
import struct
import subprocess
import termios
import time
from contextlib import suppress

import pytest
from support.consumers import LINKS
from support.program import STUCK_SECONDS, execute
from support.wine import EXE, WINDOWS_BUILD, windows_path

pytestmark = pytest.mark.windows

DRIVER = WINDOWS_BUILD / "tests" / "platform" / "windows" / "unruly_driver.dll"
QUICK = ("--api", "cpu", "--size", "1MiB", "--method", "engine")
# No code page has all of these, and the last takes two UTF-16 units.
UNICODE = "größe 測定 🚌"
# Unix keeps the low byte of STATUS_CONTROL_C_EXIT.
ENDED_BY_CTRL_C = 0xC000013A & 0xFF


def wait_until(condition):
    deadline = time.monotonic() + STUCK_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def driver_of(run, name):
    (driver,) = (driver for driver in run.report["drivers"] if driver["name"] == name)
    return driver


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.fixture
def mark(tmp_path):
    """The file that the stand-in driver makes once it is loaded."""
    return tmp_path / "loaded"


@pytest.fixture
def driver_env(mark):
    return lambda fault=None: {"DRIVER_MARK": windows_path(mark), "DRIVER_FAULT": fault}


def test_it_imports_only_windows_own_libraries():
    headers = execute(["x86_64-w64-mingw32-objdump", "-p", EXE]).out
    imports = {name.lower() for name in re.findall(r"DLL Name: (\S+)\.dll", headers)}
    # Windows keeps these mapped, and never looks for them beside a program.
    assert {"kernel32"} <= imports <= {"advapi32", "kernel32", "msvcrt", "ntdll", "shell32", "ws2_32"}


@pytest.mark.parametrize(("api", "kernel"), [("vulkan", "ok"), ("d3d12", "skipped")])
def test_every_path_is_verified(wine, api, kernel):
    run = wine("--api", api, "--size", "1MiB", "--format", "json")
    assert run.code == 0, run.err
    engine = run.results(api=api, method="engine")
    ends = {(result["from"] == "host", result["to"] == "host") for result in engine}
    assert ends == {(True, True), (True, False), (False, True), (False, False)}
    assert all(result["status"] == "ok" and result["verified"] and result["value"] > 0 for result in engine)
    kernels = run.results(api=api, method="kernel")
    assert {result["status"] for result in kernels} == {kernel}
    assert all(result["verified"] for result in kernels if result["status"] == "ok")


def test_all_cores_read_write_and_copy(wine):
    run = wine(*QUICK[:4], "--operation", "copy,read,write", "--traffic", "all", "--format", "json")
    assert run.code == 0, run.err
    verified = [result for result in run.results(status="ok") if result["verified"]]
    assert {result["operation"] for result in verified} == {"copy", "read", "write"}


def test_info_tells_of_windows_and_not_of_the_linux_beneath(wine):
    run = wine("info", "--format", "json")
    host = run.report["host"]
    assert (run.code, host["os"], host["sensors"]) == (0, "Windows", [])
    assert re.fullmatch(r"10\.0\.\d+", host["kernel"])
    assert host["cpu"]["model"] and host["cpu"]["usable_cores"] >= 1
    assert "distribution" not in host
    assert driver_of(run, "cuda")["status"] == "absent"
    assert "nvcuda.dll" in driver_of(run, "cuda")["reason"]
    assert "\r" not in run.out


def test_check_raises_no_alarm(wine):
    run = wine("check", "--format", "json")
    assert (run.code, [finding["code"] for finding in run.findings()]) == (4, ["no-gpu"])


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--version"], 0, "busmeter"),
        (["--help"], 0, "Usage:"),
        (["explain", "no-gpu"], 0, "no-gpu"),
        (["--api", "vulkan", "--latency", "--from", "host", "--method", "engine"], 0, "host -> gpu0"),
        ([*QUICK, "--format", "csv"], 0, ",1048576,ok,true,"),
        (["as", "bandwidthTest"], 1, "cudaGetDeviceProperties returned 35"),
        (["as", "deviceQuery"], 1, "cudaGetDeviceCount returned 35"),
        (["as", "nvbandwidth", "--list"], 0, "host_to_device_memcpy_ce"),
        (["as", "nvbandwidth"], 1, "nvcuda.dll"),
        (["as", "p2pBandwidthLatencyTest"], 1, "CUDA driver version is insufficient"),
        (["as", "gpu_bandwidth_bonanza", "--transfer-size", "1"], 0, "llvmpipe"),
        (["--vulkan-device-group", str(2**32)], 2, "expected a whole number"),
        (["bandwith"], 2, "unknown command 'bandwith'"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_each_command_runs(wine, tmp_path, arguments, code, words):
    run = wine(*arguments, cwd=tmp_path)
    assert run.code == code, run.err
    assert words in run.out + run.err


def test_a_hung_worker_is_ended_at_its_timeout(wine, driver_env, mark):
    wine.install(DRIVER, "nvcuda.dll")
    run = wine("info", "--timeout", "1s", "--format", "json", env=driver_env("hang"))
    cuda = driver_of(run, "cuda")
    assert mark.exists()
    assert (run.code, cuda["cause"]) == (5, "hung")
    assert re.match(r"no answer within 3(\.0+)? s while starting", cuda["reason"])
    assert driver_of(run, "cpu")["status"] == "ok"
    wait_until(lambda: not wine.workers())


def test_the_deadline_ends_a_run(wine, driver_env):
    wine.install(DRIVER, "nvcuda.dll")
    run = wine("--api", "cuda", "--timeout", "3600s", "--deadline", "1s", env=driver_env("hang"))
    assert "the run reached its deadline" in run.out + run.err
    wait_until(lambda: not wine.workers())


def test_a_hung_worker_dies_with_its_parent(wine, driver_env, mark):
    wine.install(DRIVER, "nvcuda.dll")
    process = wine.start("--api", "cuda", "--timeout", "3600s", env=driver_env("hang"))
    wait_until(mark.exists)
    assert wine.workers()
    process.kill()
    wine.finish(process)
    wait_until(lambda: not wine.workers())


def test_a_crash_is_named(wine, driver_env):
    wine.install(DRIVER, "nvml.dll")
    nvml = driver_of(wine("info", "--format", "json", env=driver_env("crash")), "nvml")
    assert nvml["cause"] == "crashed"
    assert "(access violation)" in nvml["reason"]


def test_what_a_driver_prints_goes_whole_to_standard_error(wine, driver_env):
    wine.install(DRIVER, "nvcuda.dll")
    run = wine("info", "--format", "json", env=driver_env("chatter"))
    assert driver_of(run, "cuda")["status"] == "absent"
    assert run.err.count("the driver has something to say about all this\n") == 8000


def test_ctrl_c_writes_the_report_and_ends_as_ctrl_c(wine, tmp_path):
    saved = tmp_path / "report.json"
    process = wine.start(*QUICK, "--duration", "3600s", "--output", windows_path(saved))
    wait_until(wine.workers)
    process.send_signal(signal.SIGINT)
    run = wine.finish(process)
    assert run.code == ENDED_BY_CTRL_C
    assert "interrupted" in run.out + run.err
    assert json.loads(saved.read_text())["format"] == "busmeter"
    wait_until(lambda: not wine.workers())


@pytest.mark.parametrize("place", ["beside", "current", "path"])
def test_a_planted_library_is_not_loaded(wine, tmp_path, driver_env, mark, place):
    folders = {name: tmp_path / name for name in ("beside", "current", "path")}
    for folder in folders.values():
        folder.mkdir()
    for name in ("nvcuda", "nvml", "vulkan-1", "d3d12", "dxgi", "psapi"):
        shutil.copy(DRIVER, folders[place] / f"{name}.dll")
    env = {
        **driver_env(),
        "WINEPATH": windows_path(folders["path"]),
        # Like Windows, take the first file that the search finds, even if Wine has its own.
        "WINEDLLOVERRIDES": "vulkan-1,d3d12,dxgi,psapi=n,b",
    }
    program = shutil.copy(EXE, folders["beside"])
    run = wine("info", "--format", "json", program=program, cwd=folders["current"], env=env)
    assert not mark.exists()
    assert [driver_of(run, name)["status"] for name in ("cuda", "vulkan", "d3d12")] == ["absent", "ok", "ok"]


def test_nvml_is_found_in_its_old_folder(wine, driver_env, mark):
    folder = wine.drive / "Program Files" / "NVIDIA Corporation" / "NVSMI"
    folder.mkdir(parents=True)
    try:
        shutil.copy(DRIVER, folder / "nvml.dll")
        assert wine("info", env=driver_env()).code == 0
    finally:
        shutil.rmtree(folder.parent)
    assert mark.exists()


def test_unicode_paths_are_written_and_read(wine, tmp_path):
    folder = tmp_path / f"{UNICODE}.d"
    folder.mkdir()
    saved = folder / f"{UNICODE}.json"
    saved.write_text("old")
    program = shutil.copy(EXE, tmp_path / f"{UNICODE}.exe")
    outputs = ("--output", windows_path(saved), "--output", f"{folder.name}\\plain")
    run = wine(*QUICK, "--format", "json", *outputs, program=program, cwd=tmp_path)
    assert run.code == 0, run.err
    assert saved.read_bytes() == (folder / "plain").read_bytes() == run.out.encode()
    assert names_in(folder) == [saved.name, "plain"]
    judged = wine("check", windows_path(saved), "--format", "json")
    assert judged.results() and judged.results()[0]["value"] == run.results()[0]["value"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_standard_input_is_read_as_bytes(wine, encoding):
    report = wine(*QUICK, "--format", "json").report
    report["host"]["name"] = UNICODE
    # In text mode, Ctrl-Z would end the input.
    text = "\ufeff\x1a\r\n" + json.dumps(report, ensure_ascii=False)
    assert (
        wine("check", "-", "--format", "json", data=text.encode(encoding)).report["host"]["name"] == UNICODE
    )


@pytest.mark.parametrize("data", [b"\xff\xfea\x00b", b"\xff\xfe\x00\xd8a\x00"])
def test_damaged_utf16_is_refused(wine, data):
    run = wine("check", "-", data=data)
    assert run.code == 2
    assert "UTF-16 is damaged" in run.err


@pytest.mark.parametrize("path", ["missing\\report.json", "folder.json", "a<b.json"])
def test_an_unwritable_output_is_refused_before_measuring(wine, tmp_path, path):
    (tmp_path / "folder.json").mkdir()
    run = wine(*QUICK, "--output", path, cwd=tmp_path)
    assert (run.code, run.out) == (2, "")
    assert f"cannot write '{path}': " in run.err
    assert names_in(tmp_path) == ["folder.json"]


def test_a_device_is_written_in_place(wine, tmp_path):
    assert wine(*QUICK, "--output", "NUL", cwd=tmp_path).code == 0
    assert names_in(tmp_path) == []


def test_a_reader_that_has_left_is_no_error(wine):
    reader, writer = os.pipe()
    os.close(reader)
    run = wine("--help", stdout=writer)
    os.close(writer)
    assert (run.code, run.err) == (0, "")


def test_install_makes_programs_that_answer_to_their_names(wine, tmp_path):
    folder = tmp_path / UNICODE / "bin"
    for _ in range(2):
        assert wine("as", "--install", windows_path(folder)).code == 0
    assert names_in(folder) == sorted(f"{tool}.exe" for tool in LINKS)
    assert "cudaGetDeviceCount returned 35" in wine(program=windows_path(folder / "deviceQuery.exe")).out
    shouting = shutil.copy(EXE, tmp_path / "NVBANDWIDTH.EXE")
    assert "host_to_device_memcpy_ce" in wine("--list", program=shouting).out


def test_install_leaves_another_program_alone(wine, tmp_path):
    (tmp_path / "deviceQuery.exe").write_text("NVIDIA's")
    run = wine("as", "--install", windows_path(tmp_path))
    assert run.code == 2
    assert "is something else" in run.err
    assert (tmp_path / "deviceQuery.exe").read_text() == "NVIDIA's"


def test_a_console_gets_utf8_and_colour_and_a_pipe_neither(wine):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 200, 200, 0, 0))
    process = wine.start(
        *QUICK, stdin=theirs, stdout=theirs, stderr=subprocess.DEVNULL, env={"NO_COLOR": None}
    )
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while part := os.read(ours, 4096):
            shown += part
    os.close(ours)
    assert wine.finish(process).code == 0
    assert "±" in shown.decode()
    assert b"\x1b[1m" in shown
    piped = wine(*QUICK).out
    assert piped.isascii() and "\x1b" not in piped


def test_no_lookup_is_lost_among_many(wine):
    run = wine(program=DRIVER.with_name("many_lookups.exe"))
    assert (run.code, run.out) == (0, "")
