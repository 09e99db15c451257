"""The nvbandwidth drop-in."""

import json
import re
import socket
from itertools import permutations

import pytest
from pytest import approx
from support.consumers import (
    MIB,
    clean_output,
    direct,
    down,
    local,
    lopsided,
    moves,
    payloads,
    scraped_cells,
    up,
)

GPUS = range(3)
BRIEFLY = "-b 1 -i 1 --loopCount 4"
UPLOAD = "host_to_device_memcpy_ce"

# Index, less 16 for a kernel: name, arrow.
COPY_TESTS = [
    ("host_to_device_memcpy", "->"),
    ("device_to_host_memcpy", "<-"),
    ("host_to_device_bidirectional_memcpy", "<->"),
    ("device_to_host_bidirectional_memcpy", "<->"),
    ("device_to_device_memcpy_read", "->"),
    ("device_to_device_memcpy_write", "<-"),
    ("device_to_device_bidirectional_memcpy_read", "<->"),
    ("device_to_device_bidirectional_memcpy_write", "<->"),
    ("all_to_host_memcpy", "<-"),
    ("all_to_host_bidirectional_memcpy", "<->"),
    ("host_to_all_memcpy", "->"),
    ("host_to_all_bidirectional_memcpy", "<->"),
    ("all_to_one_write", "<-"),
    ("all_to_one_read", "->"),
    ("one_to_all_write", "->"),
    ("one_to_all_read", "<-"),
]
NAMES = [f"{name}_{suffix}" for suffix in ("ce", "sm") for name, _ in COPY_TESTS]
NAMES += ["host_device_latency_sm", "device_to_device_latency_sm", "device_local_copy"]
NAMES += [
    f"{name}_batch_memcpy_{suffix}" for suffix in ("ce", "sm") for name in ("all_to_host", "host_to_all")
]
NEED_PEERS = [4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31, 33]
both_methods = pytest.mark.parametrize(
    ("offset", "unit", "method"), [(0, "CE", "engine"), (16, "SM", "kernel")]
)


@pytest.fixture
def tool(simulate):
    def run(arguments, machine=None):
        return simulate(machine or lopsided(len(GPUS)), "as", "nvbandwidth", *arguments.split())

    return run


def matrices(run):
    """(heading, cells row by row, key) of each. The sums are checked on the way."""
    found = []
    for heading, rows, key, total in re.findall(
        r"^(.*)\n {11}0.*\n((?:.+\n)+)\nSUM (\S+) (\S+)", clean_output(run), re.M
    ):
        cells = scraped_cells(rows)
        assert float(total) == approx(sum(filter(None, cells)), abs=0.05)
        found.append((heading, cells, key))
    return found


def near(cells):
    return approx(cells, rel=0.002)


def square(cell):
    return near([cell(r, c) if r != c else None for r in GPUS for c in GPUS])


def host_moves(method, *directions):
    ends = {
        "up": lambda gpu: ("host", gpu),
        "down": lambda gpu: (gpu, "host"),
        "across": lambda _: ("host", "host"),
    }
    return {(*ends[way](f"gpu{i}"), f"gpu{i}", method) for way in directions for i in GPUS}


def peer_moves(method, pulled):
    return {(f"gpu{a}", f"gpu{b}", f"gpu{b if pulled else a}", method) for a, b in permutations(GPUS, 2)}


def crowded_host():
    """Each of alone, both ways, all at once, and all both ways gives other rates, and so do kernels."""
    machine = lopsided(len(GPUS), host_total=105)
    for i, gpu in enumerate(machine["gpus"]):
        gpu |= {
            "kernel_up": up(i) - 1,
            "kernel_down": down(i) - 1,
            "duplex_up": 44 + i,
            "duplex_down": 40 + i,
        }
    machine["gpus"][0] |= {
        "up": 29,
        "down": 27,
        "kernel_up": 29,
        "kernel_down": 27,
        "duplex_up": 25,
        "duplex_down": 21,
    }
    return machine


@pytest.mark.parametrize(
    ("index", "directions", "by_engine", "by_kernel"),
    [
        (0, "up", [29, 55, 56], [29, 54, 55]),
        (1, "down", [27, 49.5, 50], [27, 48.5, 49]),
        (2, "up down", [25, 45, 46], [27, 48.5, 49]),
        (3, "up down", [21, 41, 42], [27, 48.5, 49]),
        (8, "down", [27, 39, 39], [27, 39, 39]),
        (9, "up down", [21, 41, 42], [27, 39, 39]),
        (10, "up", [29, 38, 38], [29, 38, 38]),
        (11, "up down", [25, 40, 40], [27, 39, 39]),
    ],
)
@both_methods
def test_host_tests(tool, index, directions, by_engine, by_kernel, offset, unit, method):
    run = tool(f"{BRIEFLY} -t {index + offset}", crowded_host())
    heading = f"memcpy {unit} CPU(row) {COPY_TESTS[index][1]} GPU(column) bandwidth (GB/s)"
    assert matrices(run) == [(heading, near(by_kernel if offset else by_engine), NAMES[index + offset])]
    # One kernel moves both ways in step, at the slower way's rate.
    in_step = method == "kernel" and directions == "up down"
    assert moves(run) == host_moves(method, *(["across"] if in_step else directions.split()))


@pytest.mark.parametrize(
    ("name", "arrow", "direction", "cells"),
    [("all_to_host", "<-", "down", [27, 39, 39]), ("host_to_all", "->", "up", [29, 38, 38])],
)
@pytest.mark.parametrize(("unit", "method"), [("CE", "engine"), ("SM", "kernel")])
def test_superbenchs_batch_tests(tool, name, arrow, direction, cells, unit, method):
    name = f"{name}_batch_memcpy_{unit.lower()}"
    run = tool(f"{BRIEFLY} -t {name}", crowded_host())
    assert matrices(run) == [
        (f"memcpy {unit} CPU(row) {arrow} GPU(column) batch bandwidth (GB/s)", near(cells), name)
    ]
    assert moves(run) == host_moves(method, direction)


@pytest.mark.parametrize(("index", "pulled"), [(4, True), (5, False)])
@both_methods
def test_pair_tests(tool, index, pulled, offset, unit, method):
    run = tool(f"{BRIEFLY} -t {index + offset}")
    heading = f"memcpy {unit} GPU(row) {COPY_TESTS[index][1]} GPU(column) bandwidth (GB/s)"
    cells = square(lambda r, c: direct(c, r) if pulled else direct(r, c))
    assert matrices(run) == [(heading, cells, NAMES[index + offset])]
    assert moves(run) == peer_moves(method, pulled)


@pytest.mark.parametrize(("index", "word"), [(6, "Read"), (7, "Write")])
@both_methods
def test_pair_tests_both_ways(tool, index, word, offset, unit, method):
    run = tool(f"{BRIEFLY} -t {index + offset}")
    parts = {
        f"{word}1": square(lambda r, c: direct(c, r)),
        f"{word}2": square(direct),
        "Total": square(lambda r, c: direct(r, c) + direct(c, r)),
    }
    assert matrices(run) == [
        (
            f"memcpy {unit} GPU(row) <-> GPU(column) {part} bandwidth (GB/s)",
            cells,
            f"{NAMES[index + offset]}_{part.lower()}",
        )
        for part, cells in parts.items()
    ]
    assert moves(run) == peer_moves(method, word == "Read")
    assert run.out.count("Running") == 1


@pytest.mark.parametrize(
    ("index", "inward", "engine_pulls"),
    [(12, True, False), (13, False, True), (14, False, False), (15, True, True)],
)
@both_methods
def test_totals_of_one_gpu_with_all_its_peers(tool, index, inward, engine_pulls, offset, unit, method):
    run = tool(f"{BRIEFLY} -t {index + offset}")
    # Equal copies are timed until the last one ends, so the slowest peer sets the total.
    cells = [2 * min(direct(p, c) if inward else direct(c, p) for p in GPUS if p != c) for c in GPUS]
    heading = f"memcpy {unit} GPU(row) {COPY_TESTS[index][1]} GPU(column) bandwidth (GB/s)"
    assert matrices(run) == [(heading, near(cells), NAMES[index + offset])]
    assert moves(run) == peer_moves(method, engine_pulls and method == "engine")


def test_latency_tests(tool):
    machine = lopsided(len(GPUS))
    machine["peer"]["latency_ns"] = 700
    for i in GPUS:
        machine["gpus"][i]["host_latency_ns"] = 1000 + 100 * i
    assert matrices(tool("-i 1 -t 32 33", machine)) == [
        ("memory latency SM CPU(row) <-> GPU(column) (ns)", near([1000, 1100, 1200]), NAMES[32]),
        ("Device to Device Latency SM GPU(row) <-> GPU(column) (ns)", square(lambda r, c: 700), NAMES[33]),
    ]


def test_the_row_reads_the_column_in_the_peer_latency_test(tool):
    fault = {"kind": "error", "operation": "chase", "from": "gpu1", "initiator": "gpu0"}
    run = tool("-i 1 -t 33", lopsided(2, faults=[fault]))
    assert (run.code, scraped_cells(run.out)) == (1, [None, None, approx(800), None])


def test_a_local_copy_counts_each_byte_once(tool):
    run = tool(f"{BRIEFLY} -t 34")
    assert matrices(run) == [
        ("memcpy local GPU(column) bandwidth (GB/s)", near([local(i) for i in GPUS]), NAMES[34])
    ]
    assert moves(run) == {(f"gpu{i}",) * 3 + ("engine",) for i in GPUS}


@pytest.mark.parametrize("machine", [{"gpus": [{}]}, {"gpus": [{}, {}]}], ids=["one GPU", "no peer access"])
def test_by_default_every_test_runs_in_order_or_is_waived(tool, machine):
    lines = re.findall(r"^(?:Running|Waived).*", clean_output(tool(BRIEFLY, machine)), re.M)
    assert lines == ["Waived: " if i in NEED_PEERS else f"Running {name}." for i, name in enumerate(NAMES)]


def test_a_pair_without_peer_access_has_no_figure(tool):
    machine = lopsided(len(GPUS))
    machine["pairs"].append({"from": "gpu0", "to": "gpu2", "access": False})
    run = tool(f"{BRIEFLY} -t 5 14", machine)
    pairs, totals = matrices(run)
    assert pairs[1] == square(lambda r, c: None if r + c == 2 else direct(r, c))
    assert totals[1] == near([direct(0, 1), 2 * min(direct(1, 0), direct(1, 2)), direct(2, 1)])
    assert not any(copy["staged"] for copy in payloads(run))


def test_text_byte_for_byte(tool):
    banner, rest = clean_output(tool(f"{BRIEFLY} -t 5", lopsided(2, driver_version=12080))).split("\n\n", 1)
    assert re.fullmatch(
        r"nvbandwidth Version: v0\.8 \(busmeter \S+\)\nBuilt from Git version: busmeter .+", banner
    )
    assert re.sub(r"(?m)^Driver Version: \d+\.[\d.]+$", "Driver Version: X", rest) == (
        "CUDA Runtime Version: 12080\nCUDA Driver Version: 12080\nDriver Version: X\n\n"
        f"{socket.gethostname()}\nDevice 0: Card A (00000000:18:00)\nDevice 1: Card B (00000000:20:00)\n\n"
        "Running device_to_device_memcpy_write_ce.\n"
        "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n"
        "           0         1\n"
        " 0       N/A    343.00\n"
        " 1    350.00       N/A\n\n"
        "SUM device_to_device_memcpy_write_ce 693.00\n\n"
    )


def test_verbose_shows_samples_and_extremes(tool):
    text = clean_output(tool("-b 1 -i 2 -v -t 1 5 14", lopsided(2)))
    samples = "".join(
        f"\tSample {n}: Device {i} -> Host: {down(i):.2f} GB/s\n" for i in (0, 1) for n in (0, 1)
    )
    assert f"Running {NAMES[1]}.\n{samples}memcpy" in text
    figures = {"SUM": 693, "MIN": 0, "MAX": 350, "AVG": 346.5}
    assert (
        "".join(f"{word} {NAMES[5]} {value:.2f}\n" for word, value in figures.items()) + "\nRunning" in text
    )
    assert (
        "\tSample 1: Device 1 -> Device 0: 350.00 GB/s\n\tSample 1: Total Bandwidth : 350.00 GB/s\n" in text
    )
    assert text.count("Total Bandwidth") == 4


def test_perf_lines_replace_sums(tool):
    text = clean_output(tool(f"{BRIEFLY} --perfFormatter -t 0 32", lopsided(1)))
    assert re.findall(r"^(?:&|SUM).*", text, re.M) == [
        f"&&&& PERF {UPLOAD} 54.00 +GB/s",
        f"&&&& PERF {NAMES[32]} 1200.00 -ns",
    ]


def test_json_has_sorted_keys_tabs_and_a_line_for_each_bracket(tool):
    text = clean_output(tool(f"{BRIEFLY} -j -t 0 4", lopsided(1)))
    document = json.loads(text)["nvbandwidth"]
    assert document["GPU Device list"] == [f"0: Card A (00000000:18:00): ({socket.gethostname()})"]
    assert list(document) == [
        "CUDA Runtime Version",
        "Driver Version",
        "GPU Device list",
        "git_version",
        "testcases",
        "version",
    ]
    assert document["testcases"] == [
        {
            "bandwidth_description": "memcpy CE CPU(row) -> GPU(column) bandwidth (GB/s)",
            "bandwidth_matrix": [["54"]],
            "name": UPLOAD,
            "status": "Passed",
            "sum": near(54),
        },
        {"name": NAMES[4], "status": "Waived"},
    ]
    layout = json.dumps(json.loads(text), indent="\t", separators=(",", " : "), sort_keys=True)
    layout = re.sub(r"(?m)^(\t*)(.* : )([\[{])$", r"\1\2\n\1\3", layout)
    assert re.sub(r'"sum" : .*', "", text) == re.sub(r'"sum" : .*', "", layout) + "\n\n"


def test_json_stacks_three_matrices_and_describes_the_total(tool):
    (test,) = tool(f"{BRIEFLY} -jv -t 6", lopsided(2)).report["nvbandwidth"]["testcases"]
    assert test["bandwidth_matrix"] == [
        ["N/A", "350"],
        ["343", "N/A"],
        ["N/A", "343"],
        ["350", "N/A"],
        ["N/A", "693"],
        ["693", "N/A"],
    ]
    assert " Total " in test["bandwidth_description"]
    assert [test[key] for key in ("sum", "min", "max", "average")] == near([1386, 0, 693, 693])


def test_json_marks_the_faulty_test_and_keeps_the_others(tool):
    run = tool(f"{BRIEFLY} -j -t 0 1", lopsided(1, faults=[{"kind": "corrupt", "to": "host"}]))
    document = run.report["nvbandwidth"]
    assert (run.code, run.err, [test["status"] for test in document["testcases"]]) == (
        1,
        "",
        ["Passed", "Error"],
    )
    assert document["error"].startswith("ASSERT in expression ")


def test_list_and_help_need_no_gpu(tool):
    broken = {"gpus": [{}], "no_cuda": True}
    text = clean_output(tool("--list", broken))
    assert f"\n\nIndex, Name:\n\tDescription\n{'=' * 23}\n0, {UPLOAD}:\n\t" in text
    assert re.findall(r"(\d+),\s+(\w+):", text) == [(str(i), name) for i, name in enumerate(NAMES)]
    assert "--bufferSize" in clean_output(tool("-h", broken))
    assert clean_output(tool("-jl", broken)) == ""


@pytest.mark.parametrize("index", [0, 2], ids=["alone", "both ways"])
def test_size_samples_and_loop_count_are_obeyed(tool, index):
    def copies(samples, loops):
        run = tool(f"-t {index} -b 3 -i {samples} --loopCount {loops}", lopsided(1))
        (upload,) = [copy for copy in payloads(run) if copy["from"] == "host"]
        assert (upload["bytes"], matrices(run)[0][1]) == (3 * MIB, near([up(0)]))
        return upload["count"]

    assert copies(5, 7) - copies(2, 7) == 3 * 7
    assert copies(5, 1) - copies(2, 1) == 3


def test_the_default_size_is_never_above_the_originals(tool):
    run = tool("-t 34 -i 1 -s", {"gpus": [{"l2": 50 * MIB}]})
    assert {copy["bytes"] for copy in payloads(run)} == {512 * MIB}


def test_the_mean_feels_a_slow_sample_and_the_median_does_not(tool):
    machine = lopsided(1, faults=[{"kind": "dip", "from": "host", "after": 4, "slowdown": 2}])
    cells = [matrices(tool(f"-t 0 -b 1 -i 5 --loopCount 1 {switch}", machine))[0][1] for switch in ("", "-m")]
    assert cells == [near([54]), near([54 * 4.5 / 5])]


def test_verification_can_be_skipped(tool):
    machine = lopsided(1, faults=[{"kind": "corrupt"}])
    assert [tool(f"{BRIEFLY} -t 0 {switch}", machine).code for switch in ("", "-s")] == [1, 0]


@pytest.mark.parametrize(
    ("arguments", "indexes"),
    [
        (f"--bufferSize=2 --testcase=34 {UPLOAD} --testSamples 1", [34, 0]),
        ("-b2 -svt1 -i1 -t 0", [1, 0]),
        ("--buf 2 --testS=1 --testcase 1 1", [1, 1]),
        ("-b 2 -i 1 -p device_l host_to_device_memcpy_c -p device_to_host_memcpy_s", [0, 17, 34]),
    ],
)
def test_boost_spellings(tool, arguments, indexes):
    run = tool(arguments, lopsided(1))
    assert re.findall(r"^Running (\w+)\.$", clean_output(run), re.M) == [NAMES[i] for i in indexes]
    assert {copy["bytes"] for copy in payloads(run)} == {2 * MIB}


@pytest.mark.parametrize(
    "arguments",
    [
        "--test 1",
        "--buffersize 1",
        "-x",
        "stray",
        "-b",
        "-t",
        "-b 1 -b 1",
        "-vv",
        "--json=1",
        "-b 0",
        "-i -1",
        "-b 64M",
        "-j --loopCount 0",
    ],
)
def test_bad_options_are_echoed_with_the_list(busmeter, arguments):
    run = busmeter("as", "nvbandwidth", *arguments.split())
    assert run.code == 1
    assert f"\n\nERROR: Invalid Arguments \nnvbandwidth {arguments} :\n\nnvbandwidth CLI:\n" in run.out
    assert len(run.err.splitlines()) == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-t 0 -p host", "You cannot specify both testcase and testcasePrefix options at the same time"),
        ("-p nothing", "Specified list of testcase prefixes did not match any testcases"),
    ],
)
def test_impossible_selections(tool, arguments, message):
    run = tool(arguments)
    assert (run.code, run.err, run.stats["copies"]) == (1, message + "\n", [])
    run = tool(f"-j {arguments}")
    assert (run.code, run.err, run.report["nvbandwidth"]["error"]) == (1, "", message)


def test_an_unknown_test_fails_the_run_but_not_its_neighbours(tool):
    run = tool(f"{BRIEFLY} -t nothing 39 0", lopsided(1))
    assert (
        f"ERROR: Testcase nothing not found!\nERROR: Testcase index 39 out of bound!\nRunning {UPLOAD}."
        in run.out
    )
    assert (run.code, scraped_cells(run.out)) == (1, [54])
    assert tool("-j -t nothing").report["nvbandwidth"]["testcases"] == [
        {"name": "nothing", "status": "ERROR"}
    ]
