"""The ladder's rows for one core's work and for waking another core."""

import os
import threading
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from support.program import faked, shim

ALONE = ["clock-read", "fp-add", "fp-multiply", "fp-fma", "branch-mispredict", "mutex", "snappy-1k"]
PAIRED = ["mutex-handover", "wake-spinning", "wake-idle"]
CPUS = os.sched_getaffinity(0)
TWO_CORES = {"HWLOC_SYNTHETIC": f"core:{max(CPUS) + 1} pu:1", "HWLOC_THISSYSTEM": "1"}
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


def only(*rows):
    return "latency", "--format", "json", "--only", ",".join(rows)


def fault(name):
    return {**shim("faulty_core"), "CORE_FAULT": name}


def test_each_row_of_one_core_has_a_time_and_cycles(busmeter):
    run = busmeter(*only(*ALONE, "pipeline-depth"))
    assert run.code == 0
    for name in ALONE:
        result = run.result(name=name, status="ok", section="cpu", derived=False)
        assert result["value"] > 0 and result["cycles"] > 0
    depth = run.result(name="pipeline-depth", derived=True)
    assert depth["cycles"] == run.result(name="branch-mispredict")["cycles"]


@needs_two_cpus
def test_two_cores_hand_over_a_mutex_and_wake_each_other(busmeter):
    run = busmeter(*only(*PAIRED), env=TWO_CORES)
    assert [(r["name"], r["status"], r["value"] > 0) for r in run.results()] == [
        (n, "ok", True) for n in PAIRED
    ]


def test_on_one_cpu_only_the_rows_that_need_two_are_skipped(busmeter):
    run = busmeter(*only("mutex", *PAIRED), preexec_fn=lambda: os.sched_setaffinity(0, {min(CPUS)}))
    assert run.result(status="ok")["name"] == "mutex"
    assert all("two cores" in run.result(name=name)["reason"] for name in PAIRED)


@needs_two_cpus
def test_pinning_that_does_nothing_gives_no_figure(busmeter):
    run = busmeter(*only(*PAIRED), env={**TWO_CORES, **faked(affinity="ignored")})
    assert all("affinity" in run.result(name=name, status="skipped")["reason"] for name in PAIRED)


def test_a_slow_clock_is_called_slow_and_named(busmeter, tmp_path):
    sources = tmp_path / "sys/devices/system/clocksource/clocksource0"
    sources.mkdir(parents=True)
    (sources / "current_clocksource").write_text("hpet\n")
    result = busmeter(*only("clock-read"), env={**fault("clock"), "BUSMETER_SYSROOT": tmp_path}).result()
    assert (result["slow_clock"], result["clock_source"]) == (True, "hpet")
    assert "slow" in result["detail"]


def test_snappys_corpus_is_neither_noise_nor_zeros(busmeter):
    assert 1.5 < busmeter(*only("snappy-1k")).result(bytes=1024)["compression_ratio"] < 2.5


def test_a_block_that_does_not_come_back_from_snappy_is_corruption(busmeter):
    run = busmeter(*only("snappy-1k"), env=fault("snappy"))
    assert (run.code, run.result()["status"]) == (3, "corrupt")


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="needs AVX")
def test_a_warm_up_of_zero_is_a_result_that_says_so_and_can_be_read_back(busmeter, tmp_path):
    saved = tmp_path / "run.json"
    result = busmeter(*only("avx-warm-up"), "--output", saved).result(status="ok")
    assert ("none detected" in result["detail"]) == (result["value"] == 0)
    assert busmeter("check", saved, "--format", "json").result()["value"] == result["value"]


def write_states(root, names, cpus=None):
    """Returns the states' directories. Their counters stand still."""
    states = []
    for cpu in range(max(CPUS) + 1) if cpus is None else cpus:
        for index, name in enumerate(names):
            state = root / f"sys/devices/system/cpu/cpu{cpu}/cpuidle/state{index}"
            state.mkdir(parents=True)
            files = {
                "name": name,
                "latency": 10 * index,
                "residency": 20 * index,
                "usage": 7,
                "disable": int(name == "C10"),
            }
            for file, text in files.items():
                (state / file).write_text(f"{text}\n")
            states.append(state)
    return states


@contextmanager
def rising(counter):
    """Makes the file give a higher number each time that it is read."""
    counter.unlink()
    os.mkfifo(counter)
    done = threading.Event()

    def serve():
        for number in count():
            with suppress(BrokenPipeError), open(counter, "w") as pipe:
                # The next reader gets a pipe of its own, so that this one sees the end.
                os.mkfifo(fresh := counter.with_suffix(".new"))
                fresh.replace(counter)
                pipe.write(f"{number}\n")
            if done.is_set():
                return

    server = threading.Thread(target=serve, daemon=True)
    server.start()
    try:
        yield
    finally:
        done.set()
        while server.is_alive():
            os.close(os.open(counter, os.O_RDONLY | os.O_NONBLOCK))
            server.join(0.01)


def wake_states(busmeter, root):
    run = busmeter(*only("wake-state"), env={**TWO_CORES, "BUSMETER_SYSROOT": root})
    return {result.get("target"): result for result in run.results()}


@needs_two_cpus
def test_wakes_go_to_the_state_whose_counter_rises_on_the_sleepers_cpu(busmeter, tmp_path):
    write_states(tmp_path, ["POLL", "C6", "C10"])
    with rising(tmp_path / f"sys/devices/system/cpu/cpu{sorted(CPUS)[1]}/cpuidle/state1/usage"):
        results = wake_states(busmeter, tmp_path)
    assert list(results) == ["POLL", "C6", "C10"]
    assert "never chose" in results["POLL"]["reason"]
    assert (results["C6"]["status"], results["C6"]["declared_ns"]) == ("ok", 10000)
    assert "cpupower idle-set -e 2" in results["C10"]["reason"]


@needs_two_cpus
def test_states_of_one_name_are_told_apart_and_one_that_the_sleeper_lacks_is_skipped(busmeter, tmp_path):
    write_states(tmp_path, ["sleep", "sleep"], cpus=[0])
    results = wake_states(busmeter, tmp_path)
    assert list(results) == ["sleep", "sleep#1"]
    assert all("does not have this idle state" in result["reason"] for result in results.values())


def test_a_system_without_idle_states_has_one_row_that_says_so(busmeter, tmp_path):
    assert "no idle states" in wake_states(busmeter, tmp_path)[None]["reason"]


@pytest.mark.windows
def test_windows_has_these_rows_but_no_idle_states(wine):
    run = wine(*only(*ALONE, *PAIRED, "avx-warm-up", "wake-state"))
    unmeasured = {r["name"] for r in run.results() if r["status"] != "ok" and "two cores" not in r["reason"]}
    assert unmeasured == {"wake-state"}
    assert "SRW lock" in run.result(name="mutex")["detail"]
