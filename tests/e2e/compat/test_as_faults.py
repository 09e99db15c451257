"""Each drop-in fails in its original's way, and stays where its caller put it."""

import re

import pytest
from support.consumers import clean_output, lopsided
from support.program import BUSMETER, execute

COMMANDS = {
    "bandwidthTest": "--dtod --htod --csv --device=1 mode=range start=100000 end=100000 increment=1",
    "nvbandwidth": "-b 1 -i 1 -t 0 34",
    "p2pBandwidthLatencyTest": "numElems=10000",
    "gpu_bandwidth_bonanza": "--transfer-size 1 --duration 1",
    "deviceQuery": "",
}
LOCAL_COPY = {"from": "gpu1", "to": "gpu1"}
PATH = r"device 1 \(0000:20:00\.0\) -> device 1 "


@pytest.fixture
def drop_in(simulate):
    return lambda tool, machine, *more, **options: simulate(
        machine, "as", tool, *COMMANDS[tool].split(), *more, **options
    )


@pytest.mark.parametrize(
    ("tool", "out", "err"),
    [
        ("bandwidthTest", r"Mode\n\nResult = FAIL\n\Z", rf"\ACUDA error at .*{PATH}.*corrupt"),
        ("nvbandwidth", r"\n 0   1000\.00       N/A\n", rf"\AASSERT in expression .*{PATH}"),
        ("p2pBandwidthLatencyTest", rf"\nCuda failure \S+:\d+: '{PATH}.*corrupt.*'\n\Z", r"\A\Z"),
        ("gpu_bandwidth_bonanza", r"dev 1 -> dev 1 \| reported data corruption", r"\A\Z"),
    ],
)
def test_one_flipped_bit_fails_the_run(drop_in, tool, out, err):
    run = drop_in(tool, lopsided(2, faults=[{"kind": "corrupt-once", **LOCAL_COPY}]))
    assert run.code == 1
    assert re.search(out, run.out) and re.search(err, run.err)


@pytest.mark.parametrize("kind", ["hang", "crash", "error"])
@pytest.mark.parametrize(
    ("tool", "stream", "message"),
    [
        ("bandwidthTest", "err", r"\ACUDA error at .* code=\d+\(.+\)"),
        ("nvbandwidth", "err", r"\A\[.+\] .* in expression "),
        ("p2pBandwidthLatencyTest", "out", r"\nCuda failure \S+:\d+: '.*'\n\Z"),
        ("gpu_bandwidth_bonanza", "out", r"dev 1 -> dev 1 \| [a-z]"),
    ],
)
def test_a_path_that_hangs_or_fails_ends_the_run_with_1(drop_in, tool, stream, message, kind):
    machine = lopsided(2, faults=[{"kind": kind, **LOCAL_COPY}])
    # The sanitizer would report the crash that is asked for.
    env = {"BUSMETER_TIMEOUT": "1s" if kind == "hang" else None, "ASAN_OPTIONS": "handle_segv=0"}
    run = drop_in(tool, machine, env=env)
    assert (run.code, "Result" in run.out.replace("╡Results", "")) == (1, False)
    assert re.search(message, getattr(run, stream))


@pytest.mark.parametrize(
    ("fault", "code", "text"),
    [
        ({"no_cuda": True}, 35, "CUDA driver version is insufficient for CUDA runtime version"),
        ({"init_error": 100}, 100, "no CUDA-capable device is detected"),
        ({"init_error": 802}, 802, "system not yet initialized"),
    ],
)
def test_a_missing_or_broken_driver(drop_in, simulate, fault, code, text):
    machine = lopsided(2, **fault)
    runs = {tool: drop_in(tool, machine) for tool in COMMANDS}
    assert [run.code for run in runs.values()] == [1] * len(COMMANDS)
    reason = f" returned {code}\n-> {text}\n"
    assert runs["bandwidthTest"].out.endswith(f"Starting...\ncudaGetDeviceCount{reason}")
    assert simulate(machine, "as", "bandwidthTest").out.endswith(
        f"Running on...\n\ncudaGetDeviceProperties{reason}"
    )
    assert runs["deviceQuery"].out.endswith(f"\n\ncudaGetDeviceCount{reason}Result = FAIL\n")
    assert re.match(rf"\[.+\] {text} in expression ", runs["nvbandwidth"].err)
    assert re.fullmatch(rf"Cuda failure \S+:\d+: '{text}'\n", runs["p2pBandwidthLatencyTest"].out)
    assert "╡CUDA╞════\nSkipped: " in runs["gpu_bandwidth_bonanza"].out


def test_a_driver_that_hangs_as_it_starts(drop_in):
    machine = lopsided(1, fail_call={"name": "cuInit", "error": "hang"})
    run = drop_in("deviceQuery", machine, env={"BUSMETER_TIMEOUT": "1s"})
    assert run.code == 1
    assert re.search(r"returned 999\n-> no answer within 3 s.*\nResult = FAIL\n\Z", run.out)


@pytest.mark.parametrize("tool", COMMANDS)
def test_nvml_is_not_needed(drop_in, tool):
    assert "Card B" in clean_output(drop_in(tool, lopsided(2, no_nvml=True)))


@pytest.mark.parametrize("tool", COMMANDS)
def test_a_senseless_timeout_is_refused(drop_in, tool):
    run = drop_in(tool, lopsided(2), env={"BUSMETER_TIMEOUT": "soon"})
    assert (run.code, run.stats["calls"]) == (1, {})
    assert run.err.startswith("BUSMETER_TIMEOUT 'soon': ")


def test_output_that_cannot_be_written_is_a_failure():
    run = execute(["sh", "-c", '"$0" as nvbandwidth --list > /dev/full', BUSMETER])
    assert (run.code, run.err) == (1, "nvbandwidth: cannot write to standard output\n")


@pytest.mark.parametrize(
    ("tool", "switches", "node", "rate"),
    [
        ("bandwidthTest", [], {}, "= 4.0 GB/s"),
        ("nvbandwidth", [], {}, "54.00     55.00\n"),
        ("nvbandwidth", ["-d"], {}, "54.00      4.00\n"),
        ("nvbandwidth", [], {"cpus": False}, "54.00      4.00\n"),
        ("nvbandwidth", [], {"allowed": False}, "54.00      4.00\n"),
        ("gpu_bandwidth_bonanza", [], {}, "host  -> dev 1 |  51.22"),
        ("gpu_bandwidth_bonanza", [], {"cpus": False}, "host  -> dev 1 |   3.72"),
    ],
)
def test_host_memory_goes_to_the_gpus_node_only_if_the_caller_may_run_there(
    drop_in, tool, switches, node, rate
):
    machine = lopsided(2, numa=[{"id": 0}, {"id": 1, **node}], far_up=4)
    machine["gpus"][1]["numa_node"] = 1
    assert rate in clean_output(drop_in(tool, machine, *switches))


@pytest.mark.parametrize(
    ("tool", "arguments", "line"),
    [
        ("nvbandwidth", ["-t"], "ERROR: Testcase {} not found!\n"),
        ("nvbandwidth", [], "nvbandwidth {} :\n"),
        ("gpu_bandwidth_bonanza", ["--output"], "{}"),
    ],
)
def test_a_long_argument_is_echoed_in_full(simulate, tool, arguments, line):
    word = "/".join(["w" * 100] * 6)
    run = simulate(lopsided(1), "as", tool, *arguments, word)
    assert run.code == 1
    assert line.format(word) in run.out


def test_a_long_value_is_quoted_with_a_visible_cut(busmeter):
    run = busmeter("as", "p2pBandwidthLatencyTest", "--numElems=" + "w" * 500)
    assert run.code == 1
    assert run.out.endswith("ww...'\n")
