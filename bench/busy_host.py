"""The host link beside nvbandwidth, while every core streams the host's memory."""

from harness import STREAMING, Row, Tools, alternate, ratio_row, report, run, running

UP, KERNEL_DUPLEX = "host_to_device_memcpy_ce", "host_to_device_bidirectional_memcpy_sm"
# Under this load a rate moves by a fifth from one run to the next.
ROUNDS_FACTOR = 3


def measure(tools: Tools) -> list[Row]:
    with running(tools, *STREAMING):
        ours, theirs = alternate(
            ROUNDS_FACTOR * tools.rounds,
            lambda: report(tools, "--api", "cuda", "--device", "cuda:0", "--from", "host"),
            lambda: run(tools.peers["nvbandwidth"], "-b", 128, "-t", UP, KERNEL_DUPLEX),
        )
    return [
        ratio_row(
            f"{name}, in {len(ours)} rounds",
            [r.value(target=target, method=method) for r in ours],
            [r.total(test) for r in theirs],
            "GB/s",
            least=0.98,
        )
        for name, target, method, test in (
            ("host to GPU", "gpu0", "engine", UP),
            ("both ways in one kernel, each way", "host", "kernel", KERNEL_DUPLEX),
        )
    ]
