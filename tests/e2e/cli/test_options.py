"""The command line: what it accepts, and how it refuses the rest."""

import re

import pytest

MIB = 2**20
CPU = ("--api", "cpu", "--method", "engine", "--format", "json", "--duration", "1")


@pytest.mark.parametrize(
    ("option", "value", "accepted"),
    [
        ("--api", "opencl", "vulkan"),
        ("--api", "cuda,", "vulkan"),
        ("--method", "dma", "engine, kernel or tma"),
        ("--format", "xml", "json"),
        ("--unit", "Gb/s", "GiB"),
        ("--device", "first", "PCI address"),
        ("--device", "-1", "PCI address"),
        ("--from", "cuda:x", "host"),
        ("--to", "0000:zz:00.0", "host"),
        ("--size", "0", "64MiB"),
        ("--size", "-4M", "64MiB"),
        ("--size", "", "64MiB"),
        ("--size", "lots", "64MiB"),
        ("--size", "64Q", "64MiB"),
        ("--size", "1e30", "64MiB"),
        ("--size", "1,000,000", "1000000"),
        ("--size", "1,5GiB", "1.5GiB"),
        ("--transfer-size", "0", "64MiB"),
        ("--duration", "0", "500ms"),
        ("--duration", "-5", "500ms"),
        ("--timeout", "nan", "500ms"),
        ("--deadline", "soon", "500ms"),
        ("--vulkan-device-group", "1.5", "whole number"),
        ("--vulkan-device-group", "4294967296", "whole number"),
        ("--output", "report.xlsx", ".json"),
    ],
)
def test_a_bad_value_is_quoted_with_what_is_accepted(busmeter, option, value, accepted):
    run = busmeter(option, value)
    assert (run.code, run.out) == (2, "")
    assert f"{option} '{value}'" in run.err
    assert accepted in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sise", "1M"], "'--sise'; did you mean --size?"),
        (["-size", "1M"], "did you mean --size?"),
        (["--frobnicate"], "'--frobnicate'; --help"),
        (["bandwith"], "'bandwith'"),
        (["--no-cuda", "extra"], "'extra'"),
        (["--size"], "--size needs a value"),
        (["--output", "--no-cuda"], "--output needs a value"),
        (["--no-verify=yes"], "takes no value"),
        (["--api", "cuda", "--no-cuda"], "turned off"),
        (["--no-vulkan", "--vulkan-device-group", "0"], "needs Vulkan"),
        (["--api", "cpu", "--to", "0"], "host to host"),
    ],
)
def test_a_bad_command_line_is_explained(busmeter, arguments, message):
    run = busmeter(*arguments)
    assert (run.code, run.out) == (2, "")
    assert message in run.err


def test_a_bad_value_starts_no_driver_and_sends_no_control_codes(simulate):
    run = simulate({"gpus": [{}]}, "--size", "\x1b[2J")
    assert (run.code, run.stats["calls"]) == (2, {})
    assert "\x1b" not in run.err


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        (["--size", "2M"], 2 * MIB),
        (["--size", "2MB"], 2_000_000),
        (["--size", "2 MiB"], 2 * MIB),
        (["--size", "2", "MiB"], 2 * MIB),
        (["--size=1.5m"], 3 * MIB // 2),
        (["--size", "1e6"], 1_000_000),
        (["--size", "1e+6"], 1_000_000),
        (["--size", "12345"], 12345),
        (["--transfer-size", "3"], 3 * MIB),
        (["--transfer-size", "64KiB"], 65536),
    ],
)
def test_sizes_are_taken_as_typed(busmeter, arguments, size):
    assert busmeter("bandwidth", *arguments, *CPU).result()["bytes"] == size


def test_help_lists_the_options_within_80_columns(busmeter):
    run = busmeter("--help")
    assert (run.code, run.err, run.out) == (0, "", busmeter("-h").out)
    assert max(map(len, run.out.splitlines())) <= 80
    listed = set(re.findall(r"^  (?:-\w, )?--([\w-]+)", run.out, re.MULTILINE))
    assert {
        "api",
        "device",
        "from",
        "to",
        "size",
        "method",
        "duration",
        "format",
        "output",
        "no-cuda",
    } <= listed
    assert "MB is 10^6" in " ".join(run.out.split())


def test_the_version_wins_over_help(busmeter):
    run = busmeter("--version")
    assert run.code == 0
    assert re.match(r"busmeter \d+\.\d+\.\d+", run.out)
    assert busmeter("-h", "-v").out == run.out


@pytest.mark.parametrize(
    ("option", "drivers"),
    [("--no-cuda", {"vulkan"}), ("--no-vulkan", {"cuda"}), ("--no-d3d12", {"cuda", "vulkan"})],
)
def test_an_api_that_is_left_out_is_not_started(simulate, option, drivers):
    run = simulate({"gpus": [{}]}, option, "--format", "json", "--size", "4K", "--method", "engine")
    assert run.code == 0
    assert {d["name"] for d in run.report["drivers"]} & {"cuda", "vulkan"} == drivers
    assert ("cuInit" in run.stats["calls"]) == ("cuda" in drivers) == bool(run.results(api="cuda"))


def test_a_duration_samples_a_steady_path_for_longer(measure):
    path = ("--from", "0", "--to", "0", "--method", "engine", "--size", "4K")
    steady = measure({"gpus": [{}]}, *path).result()["samples"]
    # Taken for seconds, the bare number would outlast the test's patience.
    run = measure({"gpus": [{}]}, *path, "--duration", "400")
    assert run.result()["samples"] > steady
    assert measure({"gpus": [{}]}, *path, "--duration", "1us").result()["samples"] == 1


def test_from_to_and_method_narrow_the_plan(measure):
    run = measure(
        {"gpus": [{}, {}], "peer": {}}, "--from", "host, 1", "--to=gpu0", "--method", "KERNEL", "--size", "4K"
    )
    paths = [(r["from"], r["to"], r["method"]) for r in run.results()]
    assert sorted(paths) == [("gpu1", "gpu0", "kernel"), ("host", "gpu0", "kernel")]


@pytest.mark.parametrize("before", [[], ["--api"], ["explain"], ["as"], ["info"]])
def test_a_long_word_is_quoted_with_a_visible_cut(busmeter, before):
    run = busmeter(*before, "w" * 500)
    assert run.code == 2
    assert re.search(r"'w+\.\.\.'\W+\w", run.err)


@pytest.mark.parametrize("command", [["compare"], ["info", "--output"]])
def test_a_long_path_is_named_in_full(busmeter, tmp_path, command):
    path = tmp_path.joinpath(*["d" * 100] * 6, "report.xml")
    run = busmeter(*command, path)
    assert run.code == 2
    assert str(path) in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--size 1M sum", "'sum'; a command goes first"),
        ("--type i32 sum", "'sum'; a command goes first"),
        ("--passive check", "'check'; a command goes first"),
        ("--format=json latency", "'latency'; a command goes first"),
        ("sum 40MB", "'40MB'; a value follows its option"),
        ("bandwidth sum", "'sum'; a value follows its option"),
        ("sum size 40MB", "did you mean --size?"),
        ("--method sum", "--method 'sum'"),
    ],
)
def test_a_stray_word_gets_the_hint_that_fits(busmeter, arguments, message):
    run = busmeter(*arguments.split())
    assert (run.code, run.out) == (2, "")
    assert message in run.err
