"""all_reduce_perf and its siblings, and the programs that read them."""

import json
import os
import re
import sys

import pytest
from pytest import approx
from support import consumers
from support.jobs import SHORT_TIMEOUT, Job, node
from support.program import BUSMETER, execute

# Bus bandwidth over algorithm bandwidth for four ranks, the count of 1 MiB of floats, redop and root.
PROGRAMS = {
    "all_reduce": (1.5, 2**18, "sum", "-1"),
    "all_gather": (0.75, 2**16, "none", "-1"),
    "reduce_scatter": (0.75, 2**16, "sum", "-1"),
    "broadcast": (1, 2**18, "none", "0"),
    "reduce": (1, 2**18, "sum", "0"),
    "alltoall": (0.75, 2**16, "none", "-1"),
    "sendrecv": (1, 2**18, "sum", "-1"),
}
MACHINE = node(4, nccl={"bus_bandwidth": 400})
SUPERBENCH_WORDS = "-b 8 -e 8G -f 2 -g 4 -c 0 -n 20 -w 5 -G 0 -d float"


@pytest.fixture
def perf(simulate):
    def run(words, program="all_reduce", machine=MACHINE, **options):
        return simulate(machine, "as", f"{program}_perf", *words.split(), **options)

    return run


def rows(text):
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]


def mpirun(job):
    return lambda task: {
        "OMPI_COMM_WORLD_RANK": task,
        "OMPI_COMM_WORLD_SIZE": job.size,
        "OMPI_COMM_WORLD_LOCAL_RANK": task % job.per_node,
        "OMPI_COMM_WORLD_LOCAL_SIZE": job.per_node,
        "PMIX_NAMESPACE": job.port,
    }


def test_the_layout_is_the_originals(perf):
    lines = perf(
        "-g 2 -b 1G -e 1G", machine=node(hostname="n1.example", nccl={"bus_bandwidth": 400})
    ).out.split("\n")
    pid = int(lines[5].split()[6])
    assert lines[1:] == [
        "# Collective test starting: all_reduce_perf",
        "# nThread 1 nGpus 2 minBytes 1073741824 maxBytes 1073741824 step: 1048576(bytes) warmup iters: 1 "
        "iters: 20 agg iters: 1 validation: 1 graph: 0 unalign: 0",
        "#",
        "# Using devices",
        f"#  Rank  0 Group  0 Pid {pid:6} on         n1 device  0 [0000:18:00] NVIDIA H100 80GB HBM3",
        f"#  Rank  1 Group  0 Pid {pid:6} on         n1 device  1 [0000:20:00] NVIDIA H100 80GB HBM3",
        "#",
        "#" + " " * 62 + "out-of-place" + " " * 23 + "in-place" + " " * 10,
        "#       size         count      type   redop    root"
        + "     time   algbw   busbw  #wrong" * 2
        + " ",
        "#        (B)    (elements)                          "
        + "     (us)  (GB/s)  (GB/s)        " * 2
        + " ",
        "  1073741824     268435456     float     sum      -1" + "  2694.35  398.52  398.52       0" * 2,
        "# Out of bounds values : 0 OK",
        "# Avg bus bandwidth    : 398.515 ",
        "#",
        "# Collective test concluded: all_reduce_perf",
        "#",
        "",
        "",
    ]


@pytest.mark.parametrize("program", PROGRAMS)
def test_each_program_counts_as_the_original_does(perf, busmeter, program):
    factor, count, reduction, root = PROGRAMS[program]
    run = perf("-g 4 -b 1 -e 1G -f 1024", program)
    nothing, _, small, large = rows(consumers.clean_output(run))
    assert (nothing[:2], small[:5]) == (["0", "0"], [str(2**20), str(count), "float", reduction, root])
    assert [float(word) for word in large[6:8]] == approx([400 / factor, 400], rel=0.01)
    assert (large[8], large[12]) == ("0", "N/A" if program in ("alltoall", "sendrecv") else "0")
    read = busmeter("check", "-", "--format", "json", input=run.out)
    assert read.result(bytes=2**30, ranks=4)["value"] == approx(400, rel=0.01)


@pytest.mark.parametrize("operation", ["sum", "prod", "max", "min"])
@pytest.mark.parametrize("program", ["all_reduce", "reduce_scatter"])
def test_every_type_and_operation_comes_out_right(perf, program, operation):
    for kinds, count in (("all", 10), ("f8e4m3", 1), ("f8e5m2", 1)):
        found = rows(
            consumers.clean_output(perf(f"-g 3 -b 3K -e 3K -n 2 -d {kinds} -o {operation}", program))
        )
        assert len({row[2] for row in found}) == count
        assert {(row[3], row[8], row[12]) for row in found} == {(operation, "0", "0")}


def test_options_are_read_as_getopt_reads_them(perf):
    run = perf("--ngpus=2 -t2 --minb 1.5k --maxbytes 2K -i512 -r -1 -N 2 -a 3 -n 40", "broadcast")
    assert [(row[0], row[4]) for row in rows(run.out)] == [
        (size, root) for root in "0123" for _ in range(2) for size in ("1536", "2048")
    ]


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("-G 1", 255, "-G (--cudagraph) '1' is not supported"),
        ("-J out.json", 255, "-J (--output_file)"),
        ("-o avg", 255, "-o (--op) 'avg' is not supported"),
        ("-d quad", 255, "no such type"),
        ("-b 2G -e 1G", 255, "above -e"),
        ("-b 0 -e 8 -f 2", 255, "never reach"),
        ("-e 3X", 255, "expected a size"),
        ("--frobnicate 1", 255, "'--frobnicate' is no option"),
        ("-g 5", 5, "use 5 GPUs"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(perf, words, code, message):
    run = perf(words)
    assert (run.code, run.out) == (code, "") and message in run.err


@pytest.mark.parametrize(
    ("keys", "env", "code", "words"),
    [
        ({"faults": [{"kind": "corrupt", "operation": "collective", "bytes": 2**25}]}, {}, 7, ": 2 FAILED"),
        ({}, {"NCCL_TESTS_MIN_BW": "900"}, 7, " FAILED\n#\n"),
        ({}, {"NCCL_TESTS_MIN_BW": "300"}, 0, " OK\n#\n"),
        ({"nccl": {"absent": True}}, {}, 3, "pip install"),
        ({"init_error": 802}, {}, 2, "Test CUDA failure"),
        ({"fail_call": {"name": "ncclAllReduce", "error": 3}}, {}, 3, "Test NCCL failure"),
        (
            {"faults": [{"kind": "hang", "operation": "collective", "to": "gpu1"}]},
            {"BUSMETER_TIMEOUT": SHORT_TIMEOUT},
            4,
            "rank 1",
        ),
    ],
)
def test_the_exit_codes_are_the_originals(perf, keys, env, code, words):
    run = perf("-g 2 -c 0", machine=node(**keys), env=env)
    assert run.code == code and words in run.out + run.err


def test_the_last_size_shrinks_to_the_memory(perf):
    run = perf("-g 2 -b 1G -e 64G -f 2", machine=node(memory=16 * 2**30))
    most = re.search(r"^#\n# Reducing maxBytes to (\d+) due to memory limitation$", run.out, re.MULTILINE)[1]
    assert int(most) == approx(7.5 * 2**30, rel=0.001)
    assert rows(run.out)[-1][0] == str(2**32)


def test_azures_health_check_under_mpirun(tmp_path):
    job = Job(tmp_path, [node(4, nccl={"bus_bandwidth": 475})], 4)
    first, *others = job.run(
        "as",
        "all_reduce_perf",
        "-b",
        "16G",
        "-f",
        "2",
        "-g",
        "1",
        "-e",
        "16G",
        "-c",
        "1",
        launcher=mpirun(job),
    )
    assert [(run.code, run.out) for run in others] == [(0, "")] * 3
    assert consumers.azure_all_reduce(consumers.clean_output(first)) == approx(475, rel=0.001)
    assert [line.split()[10] for line in first.out.splitlines() if "Rank" in line] == list("0123")


def test_a_split_job_runs_its_groups_at_once(tmp_path):
    job = Job(tmp_path, [node(4, nccl={"bus_bandwidth": 300})], 4)
    first = job.run(
        "as",
        "all_reduce_perf",
        "-b",
        "1G",
        "-e",
        "1G",
        launcher=mpirun(job),
        env={"NCCL_TESTS_SPLIT": "AND 0x1"},
    )[0]
    assert [line.split()[4] for line in first.out.splitlines() if "Rank" in line] == list("0101")
    assert [float(word) for word in rows(first.out)[0][6:8]] == approx([300, 300], rel=0.01)


@pytest.mark.parametrize("program", [name for name in PROGRAMS if name != "sendrecv"])
def test_superbench_nccl_bw(perf, program):
    metrics = consumers.superbench_nccl_bw(consumers.clean_output(perf(SUPERBENCH_WORDS, program)))
    assert metrics[2**33]["busbw"] == approx(400, rel=0.002) and 0 not in metrics


@pytest.mark.skipif("SUPERBENCH" not in os.environ, reason="SUPERBENCH names no checkout of SuperBench")
@pytest.mark.parametrize("program", [name for name in PROGRAMS if name != "sendrecv"])
def test_superbench_itself(simulated_command, tmp_path, program):
    operation = program.replace("_", "")
    assert execute([BUSMETER, "as", "--install", tmp_path / "bin"]).code == 0
    script = (
        "from superbench.benchmarks.micro_benchmarks.cuda_nccl_bw_performance import "
        "CudaNcclBwBenchmark as B\n"
        f"b = B('nccl-bw', '--operation {operation} --ngpus 4 --bin_dir {tmp_path}/bin')\n"
        "assert b.run()\n"
        "print(b.serialized_result)"
    )
    python = os.environ.get("SUPERBENCH_PYTHON", sys.executable)
    run = execute(
        [*simulated_command(MACHINE), python, "-c", script], env={"PYTHONPATH": os.environ["SUPERBENCH"]}
    )
    assert run.code == 0, run.out + run.err
    result = json.loads(run.out.splitlines()[-1])["result"]
    assert (result["return_code"], result[f"{operation}_{2**33}_busbw"]) == ([0], [approx(400, rel=0.002)])
