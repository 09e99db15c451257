"""What nvbandwidth 0.9 and 0.10 add to the drop-in."""

import re
from pathlib import Path
from statistics import mean, stdev

import pytest
from pytest import approx
from support.consumers import clean_output, direct, lopsided, moves, scraped_cells
from support.simulator import SimulatedMachine

BRIEFLY = "-b 1 -i 1 --loopCount 4"
NEW = "--layout 0.10"
PAIR = "GPU(row) <-> GPU(column)"
FROM_34 = [
    "device_to_device_memcpy_read_tma",
    "device_to_device_memcpy_write_tma",
    "device_to_device_bidirectional_memcpy_read_tma",
    "device_to_device_bidirectional_memcpy_write_tma",
    "device_local_copy",
    "device_local_copy_sm",
    "device_local_read_sm",
    "device_local_write_sm",
    "device_to_device_latency_tma",
    "device_local_copy_tma",
]
PUSHED = [None, direct(0, 1), direct(1, 0), None]
PULLED = [None, direct(1, 0), direct(0, 1), None]
TOTAL = [None, 693, 693, None]
UUIDS = [f"0000000{i}-aaaa-bbbb-cccc-dddddddddddd" for i in range(3)]


def distinct(count=2, **keys):
    machine = lopsided(count, **{"tma_local": 1300, "read": 2900, "write": 2700, **keys})
    for gpu, uuid in zip(machine["gpus"], UUIDS, strict=False):
        gpu["uuid"] = f"GPU-{uuid}"
    return machine


@pytest.fixture
def tool(simulate):
    def run(arguments, machine=None, **options):
        return simulate(machine or distinct(), "as", "nvbandwidth", *arguments.split(), **options)

    return run


def listed(run):
    return [name for _, name in re.findall(r"(\d+),\s+(\w+):", clean_output(run))]


def started(run):
    return re.findall(r"^Running (\w+)\.$", clean_output(run), re.M)


@pytest.mark.parametrize(
    ("index", "headings", "cells", "method"),
    [
        (34, ["TMA GPU(row) -> GPU(column)"], PULLED, "tma"),
        (35, ["TMA GPU(row) <- GPU(column)"], PUSHED, "tma"),
        (36, [f"TMA {PAIR} {word}" for word in ("Read1", "Read2", "Total")], PULLED + PUSHED + TOTAL, "tma"),
        (37, [f"TMA {PAIR} {w}" for w in ("Write1", "Write2", "Total")], PULLED + PUSHED + TOTAL, "tma"),
        (39, ["SM local GPU(column)"], [1000, 1050], "kernel"),
        (40, ["SM local GPU(column) read-only"], [2900, 2900], None),
        (41, ["SM local GPU(column) write-only"], [2700, 2700], None),
        (43, ["TMA local GPU(column)"], [1300, 1300], "tma"),
    ],
)
def test_a_new_test_runs_by_its_index_in_0_10_and_by_name_in_0_8(tool, index, headings, cells, method):
    name = FROM_34[index - 34]
    for arguments in (f"{NEW} -t {index}", f"-t {name}"):
        run = tool(f"{BRIEFLY} {arguments}")
        assert started(run) == [name]
        assert re.findall(r"^memcpy (.*) bandwidth \(GB/s\)$", run.out, re.M) == headings
        assert scraped_cells(run.out) == approx(cells, rel=0.002)
        assert {move[-1] for move in moves(run)} == {method} - {None}
        assert all((mover == to) == ("_write" not in name) for _, to, mover, _ in moves(run))


def test_the_row_chases_through_the_column_by_tma(tool):
    fault = {"kind": "corrupt", "operation": "chase", "method": "tma", "from": "gpu1", "initiator": "gpu0"}
    run = tool(f"{NEW} -i 1 -t 42", distinct(faults=[fault]))
    assert f"\nDevice to Device Latency TMA {PAIR} (ns)\n" in run.out
    assert (run.code, scraped_cells(run.out)) == (1, [None, None, approx(800), None])


def test_the_switch_or_the_variable_chooses_the_list_and_the_suite(tool):
    old = listed(tool("-l"))
    variable = {"BUSMETER_NVBANDWIDTH": "0.10"}
    assert listed(tool(f"-l {NEW}")) == listed(tool("-l", env=variable)) == old[:34] + FROM_34
    assert listed(tool("-l --layout=0.8", env=variable)) == listed(tool("-l --layout 0.9")) == old
    assert "===" not in tool(f"-l {NEW}").out
    assert started(tool(f"{BRIEFLY} {NEW}")) == old[:34] + FROM_34
    assert started(tool(f"{BRIEFLY} {NEW} -t {old[-1]}")) == [old[-1]]
    assert started(tool(f"{BRIEFLY} -p device_local")) == ["device_local_copy"]
    run = tool("-l", env={"BUSMETER_NVBANDWIDTH": "1"})
    assert (run.code, run.err) == (1, "BUSMETER_NVBANDWIDTH needs 0.8, 0.9 or 0.10, not '1'\n")


def test_text_of_0_10_byte_for_byte(tool):
    run = tool(f"{NEW} -b 1 -i 3 -t 5 38 nothing 44", distinct(driver_version=13020))
    assert run.code == 1
    assert re.sub(r"(?m)(busmeter |^Driver Version: ).*", r"\1X", run.out) == (
        "nvbandwidth Version: v0.10.0 (busmeter X\nBuilt from Git version: busmeter X\n\n"
        "CUDA Runtime Version: 13.2 (13020)\nCUDA Driver Version (API): 13.2 (13020)\nDriver Version: X\n\n"
        "Running device_to_device_memcpy_write_ce.\n"
        "memcpy CE GPU(row) <- GPU(column) bandwidth (GB/s)\n"
        "           0         1\n 0       N/A    343.00\n 1    350.00       N/A\n\n"
        "SUM device_to_device_memcpy_write_ce 693.00\n"
        "COEFFICIENT_OF_VARIATION device_to_device_memcpy_write_ce 0.00\n\n"
        "Running device_local_copy.\nmemcpy CE local GPU(column) bandwidth (GB/s)\n"
        "           0         1\n 0   1000.00   1050.00\n\nSUM device_local_copy 2050.00\n\n"
        "ERROR nothing: Testcase nothing not found!\nERROR 44: Testcase index 44 out of bound!\n"
    )
    assert "\nDevice 0: Card A (" in tool(f"{NEW} {BRIEFLY} -t 0", distinct(1)).out


def test_in_0_10_the_star_reads_pull_by_kernel_too(tool):
    assert {mover == to for _, to, mover, _ in moves(tool(f"{NEW} {BRIEFLY} -t 29 31"))} == {True}


def test_the_coefficient_of_variation_is_the_worst_cells(tool):
    machine = distinct(faults=[{"kind": "dip", "to": "gpu1", "after": 4, "slowdown": 2}])
    run = tool("--layout 0.9 -t 0 -b 1 -i 5 --loopCount 1 -v", machine)
    samples = [1, 1, 1, 1, 0.5]
    assert re.search(
        rf"\nSUM .*\nCOEFFICIENT_OF_VARIATION \w+ {stdev(samples) / mean(samples):.2f}\nMIN", run.out
    )


@pytest.mark.parametrize(
    ("arguments", "endings"),
    [(f"{NEW} -t 0 6 25 27 32 33 38 43", ["ce", "total"]), (f"{NEW} -i 2 -t 0", []), ("-i 3 -t 0", [])],
)
def test_where_the_coefficient_of_variation_shows(tool, arguments, endings):
    text = clean_output(tool(f"-b 1 {arguments}"))
    assert re.findall(r"^COEFFICIENT_OF_VARIATION \w+_(\w+) ", text, re.M) == endings


@pytest.mark.parametrize(
    ("machine", "test", "reason"),
    [
        ({"gpus": [{}, {}]}, FROM_34[0], "no pair of GPUs has peer access"),
        ({"gpus": [{}, {"architecture": 80}]}, FROM_34[9], "TMA needs compute capability 9.0 on every GPU"),
        ({"gpus": [{}], "driver_version": 11080}, FROM_34[9], "TMA needs a driver for CUDA 12.0 or later"),
    ],
)
def test_a_waived_test_says_why(tool, machine, test, reason):
    arguments = f"{BRIEFLY} -t {test} 0"
    assert f"\nWaived {test}: {reason}\nRunning" in clean_output(tool(f"{NEW} {arguments}", machine))
    waived = tool(f"{NEW} -j {arguments}", machine).report["nvbandwidth"]["testcases"][0]
    assert waived == {"name": test, "status": "Waived", "waiver_reason": reason}
    run = tool(arguments, machine)
    assert "\nWaived: \nRunning" in clean_output(run)
    assert {move[-1] for move in moves(run)} == {"engine"}


def test_bounce_buffers_leave_two_host_tests(tool):
    machine = distinct(1, confidential=True)
    run = tool(f"{NEW} {BRIEFLY} -p host -p device_to_host -p all_to_host -p device_local_copy_tma", machine)
    assert "\n\nDetected platform using encrypted bounce buffers for CPU<->GPU traffic.\n\n" in run.out
    assert started(run) == ["host_to_device_memcpy_ce", "device_to_host_memcpy_ce", "device_local_copy_tma"]
    assert tool(f"{NEW} {BRIEFLY} -j -t 0", machine).report["nvbandwidth"]["bounceBufferConfComputeEnabled"]


def test_json_of_0_10_adds_its_keys(tool):
    old, new = (
        tool(f"{BRIEFLY} -t 0 {how}").report["nvbandwidth"] for how in ("-F json", f"{NEW} -j -F text")
    )
    assert {key: new[key] for key in new.keys() - old.keys()} == {
        "Version Major": 0,
        "Version Minor": 10,
        "Version Patch": 0,
        "CUDA Driver API Version": 13000,
        "bounceBufferConfComputeEnabled": False,
    }
    assert new["testcases"] == old["testcases"]


def test_the_perf_format_has_a_line_for_each_cell(tool):
    lines = clean_output(tool(f"{NEW} {BRIEFLY} --format perf -t 35 32")).splitlines()
    assert "" not in lines
    assert lines[5:] == [
        "Bounce buffer confidential computing mode enabled: false",
        "Devices: 2",
        f"&&&& PERF nvbandwidth/{FROM_34[1]}/GPU0/GPU1 343 +GB/s",
        f"&&&& PERF nvbandwidth/{FROM_34[1]}/GPU1/GPU0 350 +GB/s",
        "&&&& PERF nvbandwidth/host_device_latency_sm/GPU0/GPU0 1200 -ns",
        "&&&& PERF nvbandwidth/host_device_latency_sm/GPU0/GPU1 1200 -ns",
        "&&&& nvbandwidth test PASSED",
    ]
    run = tool(f"{BRIEFLY} -Fperf -t 0", distinct(1, faults=[{"kind": "corrupt"}]))
    assert (run.code, run.out.splitlines()[-1]) == (1, "&&&& nvbandwidth test FAILED")


def test_a_pair_limits_the_tests_between_two_gpus(tool):
    run = tool(f"{BRIEFLY} --pair GPU-{UUIDS[2].upper()} {UUIDS[0]} -t 5", distinct(3))
    assert scraped_cells(run.out) == approx([None, None, direct(0, 2), *[None] * 3, direct(2, 0), None, None])
    assert {move[:2] for move in moves(run)} == {("gpu0", "gpu2"), ("gpu2", "gpu0")}


@pytest.mark.parametrize(("other", "words"), [(f"gpu-{UUIDS[0]}", "two different GPUs"), ("x", "UUID 'x'")])
def test_a_pair_must_be_two_known_gpus(tool, other, words):
    run = tool(f"--pair {UUIDS[0]} {other}")
    assert (run.code, run.stats["copies"]) == (1, []) and words in run.err


@pytest.mark.parametrize(
    ("mode", "noted"), [("always [madvise] never", False), ("always madvise [never]", True)]
)
def test_huge_pages_that_are_turned_off_are_noted(tmp_path, mode, noted):
    machine = SimulatedMachine(distinct(1), tmp_path / "machine")
    setting = Path(machine.env["BUSMETER_SYSROOT"], "sys/kernel/mm/transparent_hugepage/enabled")
    setting.parent.mkdir(parents=True, exist_ok=True)
    setting.write_text(mode + "\n")
    text = clean_output(machine.run("as", "nvbandwidth", "-H", "-t", "0", *BRIEFLY.split()))
    assert ("\nNOTE: Huge pages were requested" in text) == noted


def test_flags_without_effect_are_taken_and_old_abbreviations_keep_their_meaning(tool):
    flags = "-P -1 --disableNvlinkSMScheduling --disablePerformanceCache --ver --use --disable --p"
    assert "\n&&&& PERF host_to_device_memcpy_ce 109.00 +GB/s\nMIN " in clean_output(
        tool(f"{BRIEFLY} -t 0 {flags}")
    )
    run = tool("--targetNumPairs -2")
    assert run.code == 1 and "\nERROR: Invalid targetNumPairs value: -2" in run.out


def test_the_version_is_the_banner_alone(busmeter):
    run = busmeter("as", "nvbandwidth", "--version", "--layout", "0.9")
    assert re.fullmatch(r"nvbandwidth Version: v0\.9 .*\nBuilt from .*\n\n", clean_output(run))


@pytest.mark.parametrize(
    "arguments", ["-x", "-p host device", "-j -F json", "-j -F perf", "-F xml", "--pair a", "-P many", "-F"]
)
def test_0_10_refuses_bad_options_in_one_line(busmeter, arguments):
    run = busmeter("as", "nvbandwidth", *arguments.split(), *NEW.split())
    assert (run.code, run.out) == (1, "")
    assert re.fullmatch(r"Error parsing command line: .+\n", run.err)


@pytest.mark.parametrize("form", ["text", "json", "perf", "headings"])
def test_check_reads_what_0_10_prints(tool, busmeter, tmp_path, form):
    text = tool(f"{NEW} {BRIEFLY} -F {form.replace('headings', 'text')} -t {' '.join(FROM_34)}").out
    (tmp_path / "output").write_text(
        re.sub(r"(?m)^(Running|SUM).*", "", text) if form == "headings" else text
    )
    run = busmeter("check", tmp_path / "output", "--format", "json")
    keys = ("method", "operation", "traffic", "to", "initiator")
    assert {
        tuple(r[key] for key in keys): r["value"] for r in run.results(source="gpu0", unit="GB/s")
    } == approx(
        {
            **{
                ("tma", "copy", traffic, "gpu1", initiator): direct(0, 1)
                for traffic in ("alone", "duplex")
                for initiator in ("gpu0", "gpu1")
            },
            ("engine", "copy", "alone", "gpu0", "gpu0"): 1000,
            ("kernel", "copy", "alone", "gpu0", "gpu0"): 1000,
            ("kernel", "read", "alone", "gpu0", "gpu0"): 2900,
            ("kernel", "write", "alone", "gpu0", "gpu0"): 2700,
            ("tma", "copy", "alone", "gpu0", "gpu0"): 1300,
        },
        rel=0.002,
    )
    assert run.result(source="gpu0", name="pointer-chase", method="tma")["value"] == approx(800)


def test_check_finds_nothing_against_a_sound_suite_with_waivers(tool, busmeter, tmp_path):
    (tmp_path / "output").write_text(tool(f"{NEW} {BRIEFLY}", {"gpus": [{}]}).out)
    run = busmeter("check", tmp_path / "output", "--format", "json")
    assert run.result(method="tma")["status"] == "ok"
    assert [f for f in run.findings() if f["severity"] in ("warn", "fail")] == []
