"""All-reduce beside nccl-tests, built with MPI. The ranks share one GPU, as hosts joined by loopback."""

from harness import Output, Row, Tools, agreement_row, alternate, ratio_row, run

# The sweep of nccl-tests' own example.
LARGEST = 128 * 2**20
SIZES = {"1 KiB": 2**10, "1 MiB": 2**20, "128 MiB": LARGEST}
AS_HOST = (
    "NCCL_HOSTID=h$OMPI_COMM_WORLD_RANK NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_TESTS_DEVICE=0 "
    'CUDA_VISIBLE_DEVICES=0 exec "$@"'
)


def launch(ranks: int, *command: object) -> Output:
    mpirun = ("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks)
    return run(*mpirun, "sh", "-c", AS_HOST, "sh", *command)


def microseconds(output: Output, size: int) -> float:
    """Out of place, from the table of nccl-tests."""
    (row,) = (row for row in map(str.split, output.text.splitlines()) if row[:1] == [str(size)])
    return float(row[5])


def rows_for(tools: Tools, ranks: int) -> list[Row]:
    # nccl-tests takes most of a minute on four ranks.
    ours, theirs = alternate(
        tools.rounds if ranks < 4 else 1,
        lambda: launch(ranks, tools.busmeter, "collectives", "--size", f"8B..{LARGEST}", "--format", "json"),
        lambda: launch(ranks, tools.peers["all_reduce_perf"], "-b", 8, "-e", LARGEST, "-f", 2),
    )
    title = f"{ranks} rank{'s' * (ranks > 1)}"
    rows = [
        agreement_row(
            f"{title}, time of {name}",
            [output.value("seconds", bytes=size) * 1e6 for output in ours],
            [microseconds(output, size) for output in theirs],
            "us",
            0.05,
        )
        for name, size in SIZES.items()
    ]
    seconds = [[output.seconds for output in outputs] for outputs in (ours, theirs)]
    return [*rows, ratio_row(f"{title}, the whole sweep from 8 B", seconds[0], seconds[1], "s", most=1 / 3)]


def measure(tools: Tools) -> list[Row]:
    return [row for ranks in (1, 2, 4) for row in rows_for(tools, ranks)]
