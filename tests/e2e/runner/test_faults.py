"""A path that goes wrong costs only itself, and a run that is cut short leaves a report and no worker."""

import contextlib
import json
import os
import random
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support.program import BUSMETER, STUCK_SECONDS

PAIR = {"gpus": [{}, {}], "peer": {"direct": 48}}
ADDRESSES = {"gpu0": "0000:18:00.0", "gpu1": "0000:20:00.0"}
SMALL = ("--size", "16K")
# Waited for once by each hang, and long enough for a sound step on a loaded machine.
IMPATIENT = ("--timeout", "1s")

PATHS = [("host", "host"), ("host", "gpu1"), ("gpu0", "host"), ("gpu1", "gpu1"), ("gpu1", "gpu0")]
OUTCOMES = {
    "corrupt": ("corrupt", "corrupt", 3),
    "corrupt-once": ("corrupt", "corrupt", 3),
    "drop": ("corrupt", "corrupt", 3),
    "zeros": ("corrupt", "corrupt", 3),
    "ones": ("corrupt", "corrupt", 3),
    "hang": ("hung", "hung", 5),
    "crash": ("failed", "crashed", 5),
    "error": ("failed", "failed", 5),
}


def fault(kind, source, target, method="engine", **more):
    return {"kind": kind, "from": source, "to": target, "method": method, **more}


def troubles(run):
    return {(r["from"], r["to"], r["method"]): r["status"] for r in run.results() if r["status"] != "ok"}


def assert_whole(results, count):
    assert len(results) == count
    for r in results:
        assert r["status"] in {"ok", "skipped", "corrupt", "hung", "failed"}
        if r["status"] == "ok":
            assert r["value"] > 0
        else:
            assert r["reason"]
            assert not {"value", "low", "high", "peak", "memory_traffic"} & set(r)


@pytest.mark.parametrize("kind", OUTCOMES)
def test_a_fault_on_each_kind_of_path_costs_only_that_path(measure, kind):
    status, finding_code, exit_code = OUTCOMES[kind]
    # The methods alternate, and start differently from one kind to the next.
    start = list(OUTCOMES).index(kind)
    broken = [(*path, ("engine", "kernel")[(start + i) % 2]) for i, path in enumerate(PATHS)]
    timeout = IMPATIENT if kind == "hang" else ()
    run = measure({**PAIR, "faults": [fault(kind, *path) for path in broken]}, *SMALL, *timeout)
    assert (run.code, run.report["verdict"]) == (exit_code, "fail")
    assert troubles(run) == dict.fromkeys(broken, status)
    assert_whole(run.results(), 18)
    assert run.result(source="gpu0", target="gpu1", method="kernel")["value"] == pytest.approx(48, rel=0.01)
    assert [f["code"] for f in run.findings()] == [finding_code] * len(broken)
    for source, target, method in broken:
        ends = [f"{end} ({ADDRESSES[end]})" if end in ADDRESSES else end for end in (source, target)]
        (finding,) = (f for f in run.findings() if " -> ".join(ends) in f["message"])
        assert {source, target} - {"host"} <= set(finding["devices"])
        assert method in finding["message"]
        assert finding["message"] in run.err


def test_one_bad_pair_of_56_is_one_finding_that_places_the_bad_byte(measure):
    everyone = "0,1,2,3,4,5,6,7"
    machine = {"gpus": [{}] * 8, "peer": {}, "faults": [fault("corrupt", "gpu5", "gpu2")]}
    run = measure(machine, "--from", everyone, "--to", everyone, "--method", "engine", "--size", "20002")
    assert troubles(run) == {("gpu5", "gpu2", "engine"): "corrupt"}
    assert_whole(run.results(), 64)
    (finding,) = run.findings()
    assert finding["devices"] == ["gpu5", "gpu2"]
    at, expected, found = re.search(r"byte (\d+): expected (\w+), found (\w+)", finding["message"]).groups()
    assert (int(at), (int(expected, 16) ^ int(found, 16)).bit_count()) == (10001, 1)


@pytest.mark.parametrize("kind", ["corrupt-once", "drop"])
def test_a_later_sample_is_checked_like_the_first(measure, kind):
    machine = {"gpus": [{}], "faults": [fault(kind, "gpu0", "gpu0", after=4)]}
    run = measure(machine, "--from", "0", "--to", "0", "--method", "engine")
    assert (run.code, run.result()["status"]) == (3, "corrupt")


def test_no_verify_claims_no_check(measure):
    run = measure({"gpus": [{}], "faults": [{"kind": "corrupt"}]}, *SMALL, "--no-verify")
    assert run.code == 0
    assert {r["verified"] for r in run.results()} == {False}


def test_corruption_outranks_a_broken_driver_which_outranks_a_missing_gpu(measure):
    arguments = (*SMALL, "--device", "0,9", "--method", "engine")
    faults = [fault("error", "host", "gpu0"), fault("corrupt", "gpu0", "gpu0")]
    assert [measure({"gpus": [{}], "faults": faults[:n]}, *arguments).code for n in range(3)] == [4, 5, 3]


def test_peer_access_that_cannot_be_enabled_spares_the_other_paths(measure):
    run = measure({**PAIR, "peer": {"enable_error": 205}}, *SMALL)
    assert run.code == 5
    assert {path[:2] for path in troubles(run)} == {("gpu0", "gpu1"), ("gpu1", "gpu0")}
    assert all("205" in f["message"] and len(f["devices"]) == 2 for f in run.findings("failed"))


def test_a_gpu_that_cannot_be_opened_is_inconclusive_and_spares_the_other(measure):
    run = measure({"gpus": [{"compute_mode": "prohibited"}, {}], "peer": {}}, *SMALL)
    assert run.code == 4
    assert [path for path in troubles(run) if "gpu0" not in path] == []
    assert {r["status"] for r in run.results(source="gpu0")} == {"skipped"}


def test_whichever_call_fails_the_report_is_whole(measure):
    arguments = (*SMALL, "--from", "0", "--to", "host,1")
    calls = measure(PAIR, *arguments).stats["calls"]
    chance = random.Random(2)
    codes = set()
    for name in sorted(calls):
        if name.startswith("nvml") and chance.random() < 0.8:
            continue
        failure = {
            "name": name,
            "nth": chance.randint(1, calls[name]),
            "error": chance.choice([2, 999, "crash"]),
        }
        run = measure({**PAIR, "fail_call": failure}, *arguments)
        codes.add(run.code)
        assert run.code in ({0} if name.startswith("nvml") else {0, 4, 5}), failure
        assert_whole(run.results(), 4 if run.results() else 0)
        if run.code == 0:
            # Kernels that do not load are the one loss that is no fault.
            assert len(run.results(status="ok")) == (
                2 if name.startswith("cuModule") and troubles(run) else 4
            ), failure
        else:
            assert run.findings(), failure
        assert [r["value"] for r in run.results(target="gpu1", route="direct", status="ok")] in (
            pytest.approx([48] * n, rel=0.01) for n in range(3)
        ), failure
    assert {0, 5} <= codes


@pytest.mark.parametrize(
    ("call", "code", "finding"), [("cuInit", 5, "driver-broken"), ("nvmlInit_v2", 0, "nvml-broken")]
)
def test_a_library_that_hangs_while_starting_is_given_up_on(simulate, call, code, finding):
    machine = {"gpus": [{}], "fail_call": {"name": call, "error": "hang"}}
    run = simulate(machine, "--format", "json", *SMALL, "--timeout", "500ms")
    assert run.code == code
    assert run.findings(finding)
    assert run.results(api="cpu", status="ok")


def test_the_deadline_ends_the_run_with_a_whole_report(measure):
    machine = {"gpus": [{}], "faults": [{"kind": "hang"}]}
    run = measure(machine, *SMALL, "--deadline", "1s", "--timeout", "1h")
    assert run.code == 4
    assert_whole(run.results(), 8)
    assert "deadline" in run.findings("stopped")[0]["message"]


def wait_until(condition):
    give_up = time.monotonic() + STUCK_SECONDS / 10
    while not (answer := condition()):
        assert time.monotonic() < give_up
        time.sleep(0.02)
    return answer


class Background:
    """A run in progress. Its processes are known by a variable that they inherit."""

    def __init__(self, command, folder, **options):
        self.mark = f"BUSMETER_TEST_RUN={folder}\0".encode()
        env = {**os.environ, "BUSMETER_TEST_RUN": str(folder)}
        env.pop("CUDA_VISIBLE_DEVICES", None)
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            **options,
        }
        self.launcher = subprocess.Popen([str(word) for word in command], env=env, text=True, **options)

    def processes(self):
        """The arguments of each living busmeter process, by its id."""
        found = {}
        for folder in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if (folder / "exe").samefile(BUSMETER) and self.mark in (folder / "environ").read_bytes():
                    found[int(folder.name)] = (folder / "cmdline").read_text().split("\0")
        return found

    def hung_worker(self):
        """The CUDA worker's id, once it has slept through many looks in a row."""
        history = []

        def stands_still():
            workers = [pid for pid, words in self.processes().items() if words[1:3] == ["--worker", "cuda"]]
            for pid in workers:
                status = Path(f"/proc/{pid}/status").read_text()
                history.append((pid, "(sleeping)" in status, re.findall(r"ctxt_switches:\s+(\d+)", status)))
            return history[-15:] == history[-1:] * 15 and history and history[-1][1] and workers

        return wait_until(stands_still)[0]

    def parent(self):
        (pid,) = (pid for pid, words in self.processes().items() if words[0] == str(BUSMETER))
        return pid

    def finish(self):
        out, err = self.launcher.communicate(timeout=STUCK_SECONDS / 10)
        return self.launcher.returncode, out, err


@pytest.fixture
def start(simulated_command, tmp_path):
    runs = []

    def begin(faults, *arguments, **options):
        prefix = simulated_command({"gpus": [{}], "faults": faults})
        command = [*prefix, BUSMETER, "--api", "cuda", "--format", "json", *SMALL, *arguments]
        runs.append(Background(command, tmp_path, **options))
        return runs[-1]

    yield begin
    for run in runs:
        for pid in run.processes():
            os.kill(pid, signal.SIGKILL)
        run.launcher.wait()


# The last path of the first round, so that the others have samples by then.
LATE_HANG = [fault("hang", "gpu0", "gpu0", "kernel")]


@pytest.mark.parametrize(("faults", "code"), [([], 0), (LATE_HANG, 5)], ids=["sound", "hung"])
def test_no_worker_outlives_the_run(start, faults, code):
    run = start(faults, *IMPATIENT)
    assert run.finish()[0] == code
    assert run.processes() == {}


def test_a_hung_worker_holds_no_output_and_dies_with_a_killed_parent(start):
    run = start(LATE_HANG, "--timeout", "1h")
    worker, parent = run.hung_worker(), run.parent()
    held = {os.readlink(link) for link in Path(f"/proc/{worker}/fd").iterdir()}
    assert not held & {os.readlink(f"/proc/{parent}/fd/{number}") for number in (1, 2)}
    os.kill(parent, signal.SIGKILL)
    assert run.finish()[0] == -signal.SIGKILL
    wait_until(lambda: not run.processes())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda number: number.name)
def test_an_interrupt_writes_what_was_measured_and_ends_by_the_signal(start, tmp_path, number):
    run = start(LATE_HANG, "--timeout", "1h", "--output", tmp_path / "saved.json")
    run.hung_worker()
    os.kill(run.parent(), number)
    code, out, _ = run.finish()
    assert code == -number
    report = json.loads(out)
    assert report == json.loads((tmp_path / "saved.json").read_text())
    assert_whole(report["results"], 8)
    assert [r["status"] for r in report["results"]] == ["ok"] * 7 + ["skipped"]
    assert report["verdict"] == "inconclusive"
    assert run.processes() == {}


@pytest.mark.parametrize("faults", [[], LATE_HANG], ids=["sound", "hung"])
def test_a_closed_pipe_ends_the_run_quietly(start, faults):
    reader, writer = os.pipe()
    os.close(reader)
    run = start(faults, "--timeout", "1h", stdout=writer)
    os.close(writer)
    code, _, err = run.finish()
    assert (code, err) in [(0, ""), (-signal.SIGPIPE, "")]
    assert run.processes() == {}
