"""The real kernels and shaders on a real NVIDIA GPU. `make test-gpu` runs these; without a GPU they fail."""

import re
import shutil

import pytest
from support.program import BUSMETER, execute

pytestmark = pytest.mark.gpu

GIB = 1 << 30
METHODS = ("engine", "kernel")
UP, DOWN, WITHIN = ("host", "gpu0"), ("gpu0", "host"), ("gpu0", "gpu0")
# A thread moves 16 bytes and a block 2 to 16 KiB. Past 2 MiB, a kernel on the host link starts to loop.
EDGES = (16, 2048, 4096, 8192, 16384, 4 << 20)
ODD_SIZES = sorted({1, 3, 4, 5, *(edge + step for edge in EDGES for step in (-1, 0, 1))})


@pytest.fixture(params=["cuda", "vulkan"])
def api(request):
    return request.param


@pytest.fixture
def on_first_gpu(busmeter, api):
    return lambda *arguments: busmeter("--api", api, "--device", "gpu0", "--format", "json", *arguments)


@pytest.fixture(scope="module")
def default_run():
    return execute([BUSMETER, "--format", "json"])


def size_list(sizes):
    return ",".join(f"{size}B" for size in sizes)


def assert_sound(run, may_skip=lambda result: False):
    assert run.code == 0, run.err + str(run.findings())
    assert not any(device["software"] for device in run.report["devices"] if device["selected"])
    assert run.results()
    for result in run.results():
        if result["status"] == "skipped" and may_skip(result):
            assert result["reason"]
            continue
        assert result["status"] == "ok" and result["verified"], result
        assert 0 < result["value"] <= result.get("limit", float("inf")), result


def measured(run, *keys):
    return {tuple(result[key] for key in keys) for result in run.results(status="ok")}


def test_default_run_verifies_every_path_and_stays_within_the_limits(default_run, api):
    assert_sound(default_run)
    for source, target in (("host", "host"), UP, DOWN, WITHIN):
        for method in METHODS:
            result = default_run.result(api=api, source=source, target=target, method=method)
            assert "limit" in result or source == target == "host", result
            assert not result["cached"]


def test_both_apis_see_the_same_device(default_run):
    gpus = [device for device in default_run.report["devices"] if "cuda" in device["apis"]]
    assert gpus
    assert all("vulkan" in gpu["apis"] for gpu in gpus)
    uuids = [device["uuid"] for device in default_run.report["devices"]]
    assert all(uuids.count(gpu["uuid"]) == 1 for gpu in gpus)


def test_sizes_around_every_boundary_are_copied_read_and_written(on_first_gpu):
    run = on_first_gpu("--size", size_list(ODD_SIZES), "--operation", "copy,read,write")
    assert_sound(run)
    paths = [(*ends, "copy", method) for ends in (UP, DOWN, WITHIN) for method in METHODS]
    paths += [(*WITHIN, operation, "kernel") for operation in ("read", "write")]
    wanted = {(*path, size) for path in paths for size in ODD_SIZES}
    assert wanted <= measured(run, "from", "to", "operation", "method", "bytes")


@pytest.mark.parametrize(("source", "target"), [UP, DOWN, WITHIN])
def test_an_odd_size_above_4_gib(on_first_gpu, source, target):
    size = 4 * GIB + 4099
    run = on_first_gpu("--from", source, "--to", target, "--size", size_list([size]), "--duration", "1ms")
    assert_sound(run)
    assert measured(run, "method", "bytes") == {(method, size) for method in METHODS}


def test_every_kind_of_host_memory(on_first_gpu, api):
    size = (8 << 20) + 5
    kinds = "pinned,pageable,pipelined,write-combined"
    run = on_first_gpu("--memory", kinds, "--size", size_list([size]), "--duration", "1ms")
    assert_sound(run, may_skip=lambda result: api == "vulkan" and result["memory"] == "pageable")
    ways = [(memory, method) for memory in ("pinned", "write-combined") for method in METHODS]
    ways += [("pipelined", "engine")] + [("pageable", "engine")] * (api == "cuda")
    wanted = {(*ends, *way) for ends in (UP, DOWN) for way in ways}
    assert wanted <= measured(run, "from", "to", "memory", "method")


def test_duplex_gives_each_direction_and_their_total(on_first_gpu):
    run = on_first_gpu("--traffic", "duplex")
    assert_sound(run)
    for method in METHODS:
        up, down = (run.result(source=source, method=method) for source in ("host", "gpu0"))
        assert up["group"] == down["group"]
        assert 0 < up["total"] == down["total"] <= up["limit"] + down["limit"]


def test_latency_of_copies_queueing_and_a_pointer_chase(on_first_gpu):
    run = on_first_gpu("--latency")
    assert_sound(run)
    wanted = {(name, *ends) for name in ("copy", "copy-queueing") for ends in (UP, DOWN, WITHIN)}
    assert measured(run, "name", "from", "to") == wanted | {("pointer-chase", *UP)}
    assert measured(run, "test", "unit") == {("latency", "ns")}


def test_a_size_that_cannot_fit_is_refused_with_the_free_amount(on_first_gpu, default_run):
    # Either buffer would fit in the GPU, but not both.
    size = default_run.report["devices"][0]["memory_bytes"] * 3 // 4
    run = on_first_gpu("--from", "gpu0", "--to", "gpu0", "--size", size_list([size]))
    assert run.code == 4
    assert len(run.results()) == len(METHODS)
    for result in run.results():
        assert result["status"] == "skipped" and "value" not in result
        assert re.search(r"[\d.]+ [KMG]i?B is free", result["reason"]), result


@pytest.mark.parametrize(
    "arguments",
    [
        "--size 1,17,8207 --operation copy,read,write --memory pinned,pipelined --traffic alone,duplex",
        "--latency",
    ],
    ids=["rates", "latency"],
)
def test_kernels_are_clean_under_compute_sanitizer(sanitized, arguments):
    run = sanitized("memcheck", "--api", "cuda", "--device", "gpu0", "--duration", "1ms", *arguments.split())
    assert_sound(run)
    assert run.results(method="kernel")


def test_the_ladders_kernels_are_clean_under_compute_sanitizer(sanitized):
    assert sanitized("memcheck", "latency", "--only", "gpu-shared,gpu-l1,gpu-atomic,gpu-shift").results(
        status="ok"
    )


def test_d3d12_through_vkd3d_is_the_same_device_and_verifies_its_copies(busmeter):
    def run(*arguments):
        done = busmeter("--device", "gpu0", "--method", "engine", "--format", "json", *arguments)
        assert_sound(done)
        return done

    three = run("--api", "cuda,vulkan,d3d12")
    assert set(three.report["devices"][0]["apis"]) == {"cuda", "vulkan", "d3d12"}
    assert len(three.results(api="d3d12", through="vkd3d", cached=False)) == 4
    sizes = size_list([1, 4099, (192 << 20) + 5])
    kinds = "pinned,pipelined,write-combined"
    run(
        "--api", "d3d12", "--size", sizes, "--memory", kinds, "--traffic", "alone,duplex", "--duration", "1ms"
    )


def test_the_ladder_measures_every_row_that_one_gpu_has_in_order(busmeter):
    run = busmeter("latency", "--only", "gpu", "--curve", "--format", "json")
    assert run.code == 0, run.err
    skipped = {r["name"] for r in run.results() if r["status"] != "ok"}
    assert skipped <= {"gpu-nvlink-1mb", *([] if shutil.which("nvcc") else ["gpu-launch-device"])}
    cycles = [run.result(name=f"gpu-{name}")["cycles"] for name in ("fp-add", "l1", "l2", "global")]
    assert cycles == sorted(cycles)
    assert run.result(name="gpu-shared")["cycles"] < run.result(name="gpu-shared-conflict")["cycles"]
