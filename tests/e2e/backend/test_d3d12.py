"""D3D12 through vkd3d on two software devices, under Vulkan's validation layers."""

import itertools

import pytest
from support.program import SHIMS

MIB = 2**20
ONCE = ("--duration", "1us")
ENDS = ("gpu0", "gpu1", "host")


@pytest.fixture
def d3d12(busmeter, lavapipes):
    def run(*arguments, fault=None, form="json", api="d3d12"):
        shim = {"VULKAN_FAULT": fault, "LD_LIBRARY_PATH": SHIMS} if fault else {}
        done = busmeter("--api", api, "--format", form, *ONCE, *arguments, env={**lavapipes, **shim})
        assert fault or (done.code, done.err) == (0, "")
        return done

    return run


def test_every_path_is_verified_and_says_that_it_went_through_vkd3d(d3d12):
    run = d3d12("--size", "1M")
    copies = run.results(status="ok", verified=True, method="engine", through="vkd3d")
    assert sorted((r["from"], r["to"]) for r in copies) == list(itertools.product(ENDS, ENDS))
    for r in copies:
        is_staged = {r["from"], r["to"]} == {"gpu0", "gpu1"}
        assert r["route"] == ("staged" if is_staged else "direct")
        assert r["queue"] in ("direct", "compute", "copy")
        assert r["clock"] == ("host" if r["queue"] == "copy" else "device")
    assert len(run.results(method="kernel", status="skipped")) == 9
    assert "bytecode" in run.results(method="kernel")[0]["reason"]
    assert [s["api"] for s in run.report["symmetry"]] == ["d3d12"]


def test_it_is_left_alone_unless_named(busmeter, lavapipes):
    run = busmeter("info", "--format", "json", env=lavapipes)
    assert "d3d12" not in [driver["name"] for driver in run.report["drivers"]]
    refused = busmeter("--dxgi-adapter", "0")
    assert (refused.code, "--api d3d12" in refused.err) == (2, True)


def test_a_device_that_vulkan_also_sees_is_one_device_with_two_bars(d3d12):
    arguments = ("--size", "4K", "--method", "engine", "--dxgi-adapter", "1")
    run = d3d12(*arguments, api="vulkan,d3d12")
    assert [(d["apis"], d["selected"]) for d in run.report["devices"]] == [
        ({"vulkan": 0, "d3d12": 0}, False),
        ({"vulkan": 1, "d3d12": 1}, True),
    ]
    text = d3d12(*arguments, api="vulkan,d3d12", form="text").out
    assert text.count("D3D12 (vkd3d)  #") == text.count("Vulkan         #") == 4
    assert "D3D12 matrix" in text
    assert text.count("Symmetry rating") == 2


def test_an_adapter_that_is_not_there_is_inconclusive(busmeter, lavapipes):
    run = busmeter("--api", "d3d12", "--dxgi-adapter", "2", env=lavapipes)
    assert (run.code, "no D3D12 adapter 2" in run.err) == (4, True)


def test_odd_sizes_up_to_several_batches_and_resources(d3d12):
    sizes = [1, 18, 4099, 128 * MIB + 4099]
    run = d3d12(
        "--method", "engine", "--from", "0", "--to", "host", "--size", ",".join(f"{n}B" for n in sizes)
    )
    assert [r["bytes"] for r in run.results(status="ok", verified=True)] == sizes
    assert len(run.report["sweeps"]) == 1


def test_duplex_and_each_kind_of_memory(d3d12):
    kinds = "pinned,pageable,pipelined,write-combined"
    run = d3d12(
        "--size", "1M", "--device", "0", "--method", "engine", "--traffic", "duplex", "--memory", kinds
    )
    assert {r["memory"] for r in run.results(status="skipped")} == {"pageable"}
    copies = run.results(status="ok", verified=True, clock="host")
    assert len(copies) == 6
    assert all(r["total"] > 0 for r in copies)


def test_a_lost_last_byte_is_caught_on_every_path(d3d12):
    run = d3d12("--size", "20003", "--method", "engine", fault="short-copy")
    assert (run.code, len(run.results(status="corrupt"))) == (3, 9)
