"""Several files, directories, archives and large logs."""

import bz2
import gzip
import lzma
import os
import subprocess

import pytest
from support.program import BUSMETER
from support.ticket_outputs import (
    DRIVER_LOADS,
    bandwidth_test,
    dmesg,
    ibstat,
    lspci,
    nccl,
    p2p_matrix,
    smi_query,
    smi_table,
    xid,
)


@pytest.fixture
def check(busmeter, tmp_path):
    def run(*options, **files):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return busmeter("check", tmp_path, "--format", "json", *options)

    return run


def test_a_figure_in_one_file_and_its_cause_in_another_are_one_finding(check, busmeter, tmp_path):
    run = check(
        copies=bandwidth_test(13.5), pci=lspci("2.5GT/s, Width x4"), notes="Why is it slow?", empty=""
    )
    (finding,) = [f for f in run.findings() if f["severity"] != "note"]
    assert finding["code"] == "pcie-width" and "13.5 GB/s" in finding["message"]
    assert finding["message"].endswith(f"See {tmp_path}/copies:10, {tmp_path}/pci:14.")
    assert [f["message"].split("/")[-1] for f in run.findings("not-read")] == [
        "empty could be read.",
        "notes could be read.",
    ]
    named = busmeter("check", tmp_path / "pci", tmp_path / "copies", "--format", "json")
    assert named.findings("pcie-width") == [finding]


def test_an_older_log_does_not_clear_a_newer_one(check):
    assert check(a=dmesg(xid(79)), b=dmesg(DRIVER_LOADS)).code == 1


def syslog(host):
    return dmesg(xid(13), prefix=f"Feb  3 04:05:06 {host} kernel: ")


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        (syslog("n7"), syslog("n8"), ["'n7'", "'n8'"]),
        (syslog("n7"), nccl(470), ["'n7'", "'n0'"]),
        (smi_query({}), smi_query({}, machine=1), ["GPU-5eed0000", "GPU-5eed0100"]),
        (smi_table({}), smi_query({"name": "NVIDIA L4"}), ["H100", "L4"]),
        (smi_table({}), smi_table({}).replace(":21:", ":22:"), ["21:00", "22:00"]),
        (smi_table({}), bandwidth_test(25, name="NVIDIA L4"), ["L4", "a:4"]),
        (smi_table({}).replace(":21:", ":22:"), p2p_matrix(lambda a, b: 25), ["L40S", "a:4"]),
        (ibstat({}), ibstat({"card": 9}), ["mlx5_0"]),
    ],
    ids=range(8),
)
def test_different_machines_are_refused_by_name(check, first, second, names):
    run = check(a=first, b=second)
    assert run.code == 2
    for name in [*names, "different machines", "busmeter compare"]:
        assert name in run.err


def test_a_host_may_be_named_with_its_domain_or_as_a_container(check):
    run = check(a=syslog("n0.example.org"), b=nccl(470), c=nccl(470).replace(" n0 ", " 0123456789ab "))
    assert (run.code, run.report["host"]["name"]) == (0, "n0.example.org")


@pytest.mark.parametrize(("module", "command"), [(gzip, "gunzip"), (lzma, "unxz"), (bz2, "bunzip2")])
def test_a_compressed_file_says_how_to_unpack_it(check, module, command):
    run = check(sound=smi_table({}), packed=module.compress(dmesg(xid(79)).encode()))
    assert run.code == 2 and "packed: it is compressed" in run.err and command in run.err


@pytest.mark.parametrize("level", range(1, 10))
def test_bzip2_is_known_at_every_level(check, level):
    run = check(sound=smi_table({}), packed=bz2.compress(dmesg(xid(79)).encode(), level))
    assert run.code == 2 and "bunzip2" in run.err


def test_a_text_that_only_starts_like_bzip2_is_read(check):
    assert check(paste="BZh9: the rack's first node\n" + smi_table({})).code == 0


def test_an_output_cannot_replace_a_file_of_the_directory(check, tmp_path):
    assert check("--output", tmp_path / "a.txt", **{"a.txt": smi_table({})}).code == 2
    assert (tmp_path / "a.txt").read_text() == smi_table({})


def test_a_large_log_is_read_whole_in_bounded_memory(tmp_path):
    block = dmesg(xid(13), *["usb 1-1: a line of no interest, of about the usual length"] * 999).encode()
    blocks = (300 << 20) // len(block)
    command = [BUSMETER, "check", "-"]
    with (tmp_path / "out").open("w+") as out:
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=subprocess.DEVNULL)
        for _ in range(blocks):
            process.stdin.write(block)
        process.stdin.write((dmesg(xid(79)) + smi_table({"ecc": 4})).encode())
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        page = " ".join(out.read().split())
    assert process.returncode == 1
    for phrase in (
        f"Xid 13 {blocks} times",
        f"See line {1000 * blocks + 1}.",
        f"See line {1000 * blocks + 5}.",
    ):
        assert phrase in page
    assert usage.ru_maxrss < 200_000 or b"__asan_init" in BUSMETER.read_bytes()


def test_a_log_past_the_limit_is_refused_unread(busmeter, tmp_path):
    with (tmp_path / "log").open("wb") as log:
        log.truncate((4 << 30) + 1)
    run = busmeter("check", tmp_path / "log")
    assert run.code == 2 and "4 GiB" in run.err


def test_a_million_times_in_a_log_are_not_taken_for_addresses(check):
    assert check(log=dmesg("ahci: a controller", xid(79)) + "[ 1.234567] x\n" * 1_100_000).code == 1


def test_an_error_below_a_saved_report_is_not_passed_over(check):
    saved = check(a=smi_table({}) + dmesg(xid(13))).out
    assert check(a=dmesg(*saved.splitlines())).report["findings"] == check(a=saved).report["findings"]
    run = check(a=saved + dmesg(xid(79)))
    assert (run.code, "one at a time" in run.err) == (2, True)
