"""The gpu_bandwidth_bonanza drop-in."""

import math
import re

import pytest
from pytest import approx
from support.consumers import MIB, clean_output, direct, down, local, lopsided, payloads, up

BRIEFLY = ("--transfer-size", 1, "--duration", 1)
NAMES = ["host", "dev 0", "dev 1"]
# In GiB/s, a row for each source.
RATES = [
    [rate * 1e9 / 2**30 for rate in row]
    for row in ([10, up(0), up(1)], [down(0), local(0), direct(0, 1)], [down(1), direct(1, 0), local(1)])
]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "cwd").mkdir()
    return tmp_path / "cwd"


@pytest.fixture
def tool(simulate, folder):
    return lambda machine, *arguments: simulate(
        machine, "as", "gpu_bandwidth_bonanza", *arguments, cwd=folder
    )


def test_paths_matrix_and_rating_are_in_gib_per_second(tool, folder):
    run = tool(lopsided(2), *BRIEFLY)
    text = clean_output(run)
    order = [(0, 0), (1, 0), (1, 1), (1, 2), (0, 1), (2, 0), (2, 1), (2, 2), (0, 2)]
    paths = re.findall(r"^CUDA transfer (.{5}) -> (.{5}) \| ([ \d]{3}\.\d{3}) GiB/s\.$", text, re.M)
    assert [(a.strip(), b.strip(), float(rate)) for a, b, rate in paths] == [
        (NAMES[a], NAMES[b], approx(RATES[a][b], rel=0.002)) for a, b in order
    ]
    box = text.split("CUDA transfer speed results\n")[1].split("\nCUDA transfer speed symmetry")[0]
    assert list(map(float, re.findall(r"([\d.]+) GiB/s", box))) == approx(
        [x for row in RATES for x in row], abs=0.5
    )
    assert len(set(map(len, box.splitlines()))) == 1
    rating = math.hypot(*(RATES[a][b] - RATES[b][a] for a, b in order))
    assert [float(x) for x in re.findall(r"rating \(lower is better\): (.*)", text)] == [
        approx(rating, abs=0.1)
    ]
    assert re.findall("════╡(.*)╞════", text) == ["Vulkan", "CUDA", "NVML", "Benchmarks", "Results"]
    assert " 0>1 0>h 1>0 1>h h>0 h>1\n" in text
    assert {copy["bytes"] for copy in payloads(run)} == {MIB}
    assert not re.search("[\x1b\r]", text) and list(folder.iterdir()) == []


def test_csv_has_a_row_for_each_source(tool, folder):
    clean_output(tool(lopsided(2), *BRIEFLY, "--no-vulkan", "--no-d3d12", "--output", "rates.csv"))
    lines = (folder / "rates.csv").read_text().splitlines()
    assert lines[:2] + lines[5:7] == ["CUDA", "from\\to,host,dev 0,dev 1", "System memory", "from\\to,host"]
    for line, name, rates in zip(lines[2:5], NAMES, RATES, strict=True):
        label, *cells = line.split(",")
        assert (label, list(map(float, cells))) == (name, approx(rates, rel=0.002))
        assert cells == [f"{float(cell):g}" for cell in cells]
    assert len(lines) == 8 and re.fullmatch(r"host,[\d.]+", lines[7])


def test_a_longer_duration_takes_more_samples(tool):
    def copies(milliseconds):
        run = tool(lopsided(1), "--transfer-size", 1, "--duration", milliseconds)
        return sum(copy["count"] for copy in payloads(run))

    assert copies(1) < copies(300)


def test_no_cuda_leaves_the_driver_alone_and_a_run_without_a_gpu_fails(tool):
    run = tool(lopsided(1), *BRIEFLY, "--no-cuda")
    assert (run.code, "cuInit" in run.stats["calls"], "╡CUDA╞" in run.out) == (1, False, False)


def test_without_either_api_the_cpu_is_measured(tool):
    text = clean_output(tool(lopsided(1), *BRIEFLY, "--no-cuda", "--no-vulkan"))
    assert re.findall(r"^(.*) transfer speed results", text, re.M) == ["System memory"]


def test_a_narrow_link_is_no_failure(tool):
    narrow = {"up": 3, "down": 3, "pcie": {"width": 1, "card": {"gen": 5, "width": 16}}}
    assert "host  -> dev 0 |   2.794 GiB/s" in clean_output(tool({"gpus": [narrow]}, *BRIEFLY))


def test_vulkan_groups_and_memory_types(busmeter, lavapipes):
    def run(*arguments):
        return busmeter("as", "gpu_bandwidth_bonanza", *BRIEFLY, "--no-cuda", *arguments, env=lavapipes)

    assert "Vulkan transfer dev 0 -> dev 1 | " in clean_output(run())
    second = clean_output(run("--vulkan-device-group", 1, "--print-vulkan-mem-props"))
    assert re.search(r"Device group 1: .*selected as dev 0\n.*heap 0", second)
    assert "Vulkan transfer host  -> dev 0 | " in second and "dev 1" not in second
    absent = run("--vulkan-device-group", 99)
    assert (absent.code, "99" in absent.out.splitlines()[-1]) == (1, True)


@pytest.mark.parametrize(
    "arguments",
    [
        "--duration",
        "--duration 0",
        "--transfer-size x",
        "--duration=5",
        "--Help",
        "--dxgi-adapter 0",
        "--output",
        "--output missing/rates.csv",
        "--no-vulkan --vulkan-device-group 0",
    ],
)
def test_wrong_arguments_fail_before_any_driver_starts(tool, arguments):
    run = tool(lopsided(1), *arguments.split())
    assert (run.code, run.err, run.stats["calls"]) == (1, "", {})
    assert run.out.splitlines()[1].startswith("Error: ")


def test_version_wins_over_help(busmeter):
    assert "--transfer-size MIB" in clean_output(busmeter("as", "gpu_bandwidth_bonanza", "-h"))
    version = clean_output(busmeter("as", "gpu_bandwidth_bonanza", "--help", "-v"))
    assert re.fullmatch(r"gpu_bandwidth_bonanza \(busmeter .*\n", version)
