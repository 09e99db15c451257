"""The main paths and the time of a whole run, beside nvbandwidth."""

import statistics

from harness import Output, Row, Tools, alternate, ceiling_row, peak_gibibytes, ratio_row, report, run

UP, DOWN, LOCAL = "host_to_device_memcpy_ce", "device_to_host_memcpy_ce", "device_local_copy"
ONE_GPU = ("--device", "cuda:0")


def rate(runs: list[Output], source: str, target: str, api: str, methods: tuple[str, ...]) -> list[float]:
    return [max(r.value(api=api, source=source, target=target, method=m) for m in methods) for r in runs]


def beside_d3d12(tools: Tools) -> list[Row]:
    arguments = (*ONE_GPU, "--api", "cuda,vulkan,d3d12", "--method", "engine")
    runs = [report(tools, *arguments) for _ in range(tools.rounds)]
    return [
        ratio_row(
            f"{name}, D3D12 through vkd3d, against Vulkan's copy",
            rate(runs, source, target, "d3d12", ("engine",)),
            rate(runs, source, target, "vulkan", ("engine",)),
            "GB/s",
            least,
        )
        for name, source, target, least in (
            ("host to GPU", "host", "gpu0", 0.9),
            ("GPU to host", "gpu0", "host", 0.9),
            ("within the GPU", "gpu0", "gpu0", None),
        )
    ]


def measure(tools: Tools) -> list[Row]:
    peer = tools.peers["nvbandwidth"]
    engine, both = ("engine",), ("engine", "kernel")
    report(tools, *ONE_GPU)  # lets the drivers compile and cache the kernels
    quick, theirs = alternate(
        tools.rounds,
        lambda: report(tools, *ONE_GPU, "--api", "cuda", "--method", "engine"),
        lambda: run(peer, "-t", UP, DOWN, LOCAL),
    )
    whole = [report(tools, *ONE_GPU) for _ in range(tools.rounds)]
    equal_size = ("--api", "cuda", "--from", "gpu0", "--to", "gpu0", "--size", "512MiB")
    equal = [report(tools, *equal_size) for _ in range(tools.rounds)]
    their_local = [r.total(LOCAL) for r in theirs]
    local = rate(whole, "gpu0", "gpu0", "cuda", both)
    limits = [r.value("limit", api="cuda", source="gpu0", target="gpu0", method="kernel") for r in whole]
    scatter = 100 * (max(local) - min(local)) / statistics.median(local)

    rows = []
    for name, source, target, test in (
        ("host to GPU", "host", "gpu0", UP),
        ("GPU to host", "gpu0", "host", DOWN),
    ):
        ours = rate(quick, source, target, "cuda", engine)
        rows.append(ratio_row(f"{name}, CUDA", ours, [r.total(test) for r in theirs], "GB/s", least=0.98))
        vulkan, cuda = (rate(whole, source, target, api, both) for api in ("vulkan", "cuda"))
        rows.append(ratio_row(f"{name}, Vulkan, against CUDA", vulkan, cuda, "GB/s"))
    return [
        *rows,
        *beside_d3d12(tools),
        ratio_row("within the GPU, CUDA, default sizes", local, their_local, "GB/s", least=1.01),
        ratio_row(
            "the same, both at 512 MiB", rate(equal, "gpu0", "gpu0", "cuda", both), their_local, "GB/s", 1
        ),
        Row("the same, range of the default runs", f"{scatter:.2f}%", "", "", "at most 0.5%", scatter <= 0.5),
        ratio_row(
            "within the GPU, Vulkan, against CUDA",
            rate(whole, "gpu0", "gpu0", "vulkan", both),
            local,
            "GB/s",
            0.98,
        ),
        ratio_row("within the GPU, CUDA, against half of clock x bus width", local, limits, "GB/s", 0.91),
        ratio_row(
            "`--api cuda --method engine`, against three tests",
            [r.seconds for r in quick],
            [r.seconds for r in theirs],
            "s",
        ),
        ceiling_row("the same, alone", [r.seconds for r in quick], "s", 0.5),
        ceiling_row("default run", [r.seconds for r in whole], "s", 1.6),
        ceiling_row(
            "default run, host memory of all processes", [peak_gibibytes(tools, *ONE_GPU)], "GiB", 1.5
        ),
    ]
