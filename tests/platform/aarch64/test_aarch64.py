"""The aarch64 build under qemu, which shows that it works and nothing about its speed."""

import re

import pytest
from support.program import BUILD, execute
from support.qemu import through_qemu

pytestmark = pytest.mark.aarch64

PROGRAM = BUILD / "aarch64" / "busmeter"
# What any machine can measure. The arithmetic rows check their own results, and so do the chases and Snappy.
EVERYWHERE = {
    *(
        "clock-read",
        "fp-add",
        "fp-multiply",
        "fp-fma",
        "branch-mispredict",
        "pipeline-depth",
        "mutex",
        "snappy-1k",
    ),
    *("l1", "memory-64mb"),
}


def emulate(*arguments):
    qemu, env = through_qemu()
    return execute([qemu, PROGRAM, *arguments, "--format", "json"], env=env)


def test_it_needs_only_the_c_library():
    headers = execute(["readelf", "--dynamic", PROGRAM]).out
    needed = set(re.findall(r"Shared library: \[([\w+-]+)\.so", headers))
    assert {"libc"} <= needed <= {"libc", "libm", "libdl", "libpthread", "librt", "ld-linux-aarch64"}


def test_the_whole_ladder_is_measured_or_skipped_with_a_reason():
    run = emulate("latency")
    assert (run.code, run.err) == (0, "")
    assert {result["name"] for result in run.results(status="ok")} >= EVERYWHERE
    for result in run.results():
        assert (
            result["value"] > 0
            if result["status"] == "ok"
            else result["status"] == "skipped" and result["reason"]
        )
    assert "x86-64" in run.result(name="avx-warm-up")["reason"]


def test_the_cpu_copies_reads_and_writes_with_neon():
    # Not a multiple of any vector, so that the ends are done too.
    run = emulate("--api", "cpu", "--size", "3000001B", "--operation", "copy,read,write")
    assert (run.code, run.err) == (0, "")
    assert {r["operation"] for r in run.results(method="kernel", verified=True)} == {"copy", "read", "write"}
    assert "NEON" in run.out
