"""Outputs as people paste them must read as the originals do, and damaged ones must not crash."""

import random
import re

import pytest
from support.pasting import mangle
from support.simulator import simulate
from support.tool_outputs import HOST_MATRIX, MACHINE, read

TESTS = ["-t", "0", "4", "6", "8", "12", "18", "32", "34"]
COMMANDS = {
    "nvbandwidth": ["as", "nvbandwidth", "-b", "4", "-i", "1", *TESTS],
    "nvbandwidth-json": ["as", "nvbandwidth", "-b", "4", "-i", "1", "-j", *TESTS],
    "bandwidthTest": ["as", "bandwidthTest", "--device=2"],
    "bandwidthTest-csv": ["as", "bandwidthTest", "--csv"],
    "p2p": ["as", "p2pBandwidthLatencyTest", "--numElems=100000"],
    "deviceQuery": ["as", "deviceQuery"],
    "busmeter": ["--api", "cuda", "--device", "0,1", "--size", "1MiB", "--format", "json"],
}


@pytest.fixture(scope="module")
def outputs():
    return {name: simulate(MACHINE, *words).out for name, words in COMMANDS.items()}


def essence(run):
    assert run.code != 2, run.err
    return {key: run.report[key] for key in ("host", "drivers", "devices", "results")}


@pytest.mark.parametrize("name", COMMANDS)
def test_a_paste_reads_as_the_original(outputs, busmeter, tmp_path, name):
    expected = essence(read(outputs[name]))
    assert expected["devices"] and (expected["results"] or name == "deviceQuery")
    path = tmp_path / "paste"
    for seed in range(60):
        path.write_bytes(mangle(outputs[name], random.Random(seed)))
        assert essence(busmeter("check", path, "--format", "json")) == expected, seed


def test_all_tools_in_one_file(outputs):
    names = [name for name in COMMANDS if name != "busmeter"]
    run = read("".join(outputs[name] for name in names))
    assert run.report["origin"] == "nvbandwidth, bandwidthTest, p2pBandwidthLatencyTest, deviceQuery"
    assert len(run.report["devices"]) == 3
    assert {r["to"] for r in run.results(source="host", bytes=32000000)} == {"gpu0", "gpu2"}


@pytest.mark.parametrize("name", ["nvbandwidth", "bandwidthTest", "bandwidthTest-csv"])
def test_a_cut_never_changes_a_figure(outputs, name):
    whole = {r["value"] for r in read(outputs[name]).results(method="engine")}
    rng = random.Random(name)
    for _ in range(80):
        run = read(outputs[name][: rng.randrange(len(outputs[name]))])
        assert run.code == 2 or {r["value"] for r in run.results(method="engine")} <= whole


@pytest.mark.parametrize("name", COMMANDS)
def test_damage_never_crashes(outputs, name):
    rng = random.Random(name)
    scraps = [
        "",
        "0",
        "127",
        "128",
        "9" * 30,
        "N/A",
        "0.00",
        "-1.00",
        "\0",
        "\033[",
        "{",
        '"',
        "\n",
        "\udcff",
    ]
    for _ in range(60):
        words = re.split(r"(\s+|\d+)", outputs[name])
        for _ in range(rng.randint(1, 6)):
            words[rng.randrange(len(words))] = rng.choice([*scraps, rng.choice(words)])
        text = "".join(words[: rng.choice([len(words), rng.randrange(len(words))])])
        run = read(text, "--format", rng.choice(["text", "json", "csv"]))
        assert 0 <= run.code <= 5 and (run.err if run.code == 2 else run.out), text


def test_the_size_limit_holds_for_files_and_pipes(busmeter, tmp_path):
    path = tmp_path / "large"
    text = HOST_MATRIX.rjust(64 << 20)
    path.write_text(text)
    assert len(busmeter("check", path, "--format", "json").results()) == 2
    path.write_text(text + " ")
    for run in (busmeter("check", path), read(text + " ")):
        assert run.code == 2 and "64 MiB" in run.err


def test_a_text_well_past_the_limit_with_no_line_of_a_log_is_refused():
    run = read("x" * (65 << 20))
    assert run.code == 2 and "64 MiB" in run.err


@pytest.mark.parametrize("scrap", ['{"a":', "Device 0: ", "[in expression ", "0", "\n", "Running \n"])
def test_megabytes_of_junk_come_to_an_end(scrap):
    run = read('"busmeter"' + scrap * ((4 << 20) // len(scrap)))
    assert run.code == 2 and "no figures" in run.err


def test_endless_headings_are_refused():
    run = read("Cuda failure" * 1_000_001)
    assert run.code == 2 and "too often" in run.err


def test_unreadable_files_are_named(busmeter, tmp_path):
    for path, cause in ((tmp_path / "missing", "No such file"), (tmp_path, "has no files")):
        run = busmeter("check", path)
        assert run.code == 2 and cause in run.err and path.name in run.err
