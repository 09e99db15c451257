"""Duplex, latency, kinds of memory, reads, writes, sweeps and info, beside nvbandwidth."""

from harness import Row, Tools, alternate, ceiling_row, ratio_row, report, run

CUDA = ("--api", "cuda", "--device", "cuda:0")
UP_DUPLEX, DOWN_DUPLEX = "host_to_device_bidirectional_memcpy_ce", "device_to_host_bidirectional_memcpy_ce"
KERNEL_DUPLEX, LATENCY = "host_to_device_bidirectional_memcpy_sm", "host_device_latency_sm"


def duplex(tools: Tools) -> list[Row]:
    ours, theirs = alternate(
        tools.rounds,
        lambda: report(tools, *CUDA, "--traffic", "alone,duplex", "--to", "host"),
        lambda: run(tools.peers["nvbandwidth"], "-b", 128, "-t", UP_DUPLEX, DOWN_DUPLEX, KERNEL_DUPLEX),
    )

    def row(name: str, test: str, least: float | None, key: str = "value", **keys: str) -> Row:
        ways = 2 if key == "total" else 1
        return ratio_row(
            name, [r.value(key, **keys) for r in ours], [ways * r.total(test) for r in theirs], "GB/s", least
        )

    return [
        row(
            "duplex by engine, host to GPU", UP_DUPLEX, 0.95, traffic="duplex", method="engine", source="host"
        ),
        row(
            "duplex by engine, GPU to host",
            DOWN_DUPLEX,
            0.95,
            traffic="duplex",
            method="engine",
            source="gpu0",
        ),
        row(
            "both ways in one kernel (host to host), each way",
            KERNEL_DUPLEX,
            0.98,
            traffic="alone",
            method="kernel",
            source="host",
        ),
        row(
            "duplex by two kernels, together, against one",
            KERNEL_DUPLEX,
            None,
            "total",
            traffic="duplex",
            method="kernel",
            source="host",
        ),
    ]


def latency(tools: Tools) -> Row:
    ours, theirs = alternate(
        tools.rounds,
        lambda: report(tools, *CUDA, "--latency", "--from", "host").value(name="pointer-chase"),
        lambda: run(tools.peers["nvbandwidth"], "-t", LATENCY).total(LATENCY),
    )
    return ratio_row("pointer chase into host memory", ours, theirs, "ns", most=1.05)


def memories(tools: Tools) -> list[Row]:
    runs = [
        report(tools, *CUDA, "--memory", "pageable,pipelined", "--method", "engine")
        for _ in range(tools.rounds)
    ]
    return [
        ratio_row(
            f"pipelined against pageable, {source} to {target}",
            [r.value(memory="pipelined", source=source, target=target) for r in runs],
            [r.value(memory="pageable", source=source, target=target) for r in runs],
            "GB/s",
            least=4,
        )
        for source, target in (("host", "gpu0"), ("gpu0", "host"))
    ]


def reads_and_writes(tools: Tools) -> list[Row]:
    runs = [
        report(tools, "--api", "cuda,vulkan", "--device", "cuda:0", "--operation", "read,write")
        for _ in range(tools.rounds)
    ]
    return [
        ratio_row(
            f"{operation} only, {title}, against clock x bus width",
            [r.value(api=api, operation=operation) for r in runs],
            [r.value("limit", api=api, operation=operation) for r in runs],
            "GB/s",
            least=least if api == "cuda" else None,
        )
        for api, title in (("cuda", "CUDA"), ("vulkan", "Vulkan"))
        for operation, least in (("read", 0.93), ("write", 0.96))
    ]


def measure(tools: Tools) -> list[Row]:
    rounds = range(tools.rounds)
    whole_sweep = (*CUDA, "--method", "engine", "--size", "4KiB..1GiB")
    return [
        *duplex(tools),
        latency(tools),
        *memories(tools),
        *reads_and_writes(tools),
        ceiling_row(
            "4KiB..1GiB by engine: both ways and within the GPU",
            [report(tools, *whole_sweep).seconds for _ in rounds],
            "s",
            3,
        ),
        ceiling_row("`busmeter info`", [run(tools.busmeter, "info").seconds for _ in rounds], "s", 1),
    ]
