"""Vulkan on two software devices, under the validation layers."""

import itertools

import pytest
from support.program import SHIMS

MIB = 2**20
METHODS = ("engine", "kernel")
# Any time at all is enough for one sample.
ONCE = ("--duration", "1us")
# VkPeerMemoryFeatureFlagBits
COPY_FROM, COPY_TO, SHADER_FROM, SHADER_TO = 1, 2, 4, 8


@pytest.fixture
def vulkan(busmeter, lavapipes):
    """Runs through Vulkan alone. Without a fault from tests/fakes/shim, any message fails the test."""

    def run(*arguments, fault=None, peer_features=None, form="json"):
        shim = {"VULKAN_FAULT": fault, "VULKAN_PEER_FEATURES": peer_features}
        if fault or peer_features:
            shim["LD_LIBRARY_PATH"] = SHIMS
        done = busmeter("--api", "vulkan", "--format", form, *arguments, env={**lavapipes, **shim})
        assert fault or (done.code, done.err) == (0, "")
        return done

    return run


def paths(results):
    return sorted((r["from"], r["to"], r["method"]) for r in results)


def test_a_default_run_verifies_every_path_of_both_devices(vulkan):
    run = vulkan(*ONCE)
    first, second = run.report["devices"]
    assert first["uuid"] == second["uuid"]
    assert [
        (d["apis"]["vulkan"], d["vulkan_group"], d["software"], d["selected"]) for d in (first, second)
    ] == [
        (0, 0, True, True),
        (1, 1, True, True),
    ]
    ends = ("gpu0", "gpu1", "host")
    assert paths(run.results(status="ok", verified=True)) == list(itertools.product(ends, ends, METHODS))
    for r in run.results():
        assert r["route"] == ("staged" if {r["from"], r["to"]} == {"gpu0", "gpu1"} else "direct")
        assert (r["queue"], r["source_memory_type"], r["destination_memory_type"]) == ("graphics", 0, 0)
        assert "limit" not in r
    assert [s["api"] for s in run.report["symmetry"]] == ["vulkan"]


def test_odd_sizes(vulkan):
    sizes = [1, 18, 4099, 3 * MIB + 5]
    run = vulkan(*ONCE, "--from", "host,0", "--size", ",".join(f"{n}B" for n in sizes))
    assert sorted(r["bytes"] for r in run.results(status="ok", verified=True)) == sorted(sizes * 10)


def test_a_size_beyond_the_largest_buffer_that_a_shader_can_address(vulkan):
    run = vulkan(*ONCE, "--from", "0", "--to", "host", "--size", 128 * MIB + 4099)
    assert len(run.results(status="ok", verified=True)) == 2


def test_a_device_group_limits_the_run_and_the_text_describes_it(vulkan):
    text = vulkan(
        *ONCE, "--size", "4K", "--vulkan-device-group", "1", "--print-vulkan-mem-props", form="text"
    ).out
    assert "\n  gpu0  llvmpipe" in text
    assert "\n* gpu1  llvmpipe" in text
    assert "host -> gpu1" in text
    assert "host -> gpu0" not in text
    assert " ".join(text.split()).count("software device, not a GPU") == 2
    assert text.count("type 0: device-local, host-visible") == 2
    assert max(map(len, text.splitlines())) <= 80


def test_a_size_beyond_the_heap_is_refused(busmeter, lavapipes):
    run = busmeter("--api", "vulkan", "--from", "0", "--to", "0", "--size", "100TiB", env=lavapipes)
    assert run.code == 4
    assert "is free" in run.err


def test_software_devices_come_last_and_yield_to_a_gpu(simulate, lavapipes):
    arguments = ("--format", "json", "--size", "4K", *ONCE)
    run = simulate({"gpus": [{}], "vulkan": True}, *arguments, env=lavapipes)
    assert [(d["software"], d["selected"]) for d in run.report["devices"]] == [
        (False, True),
        *[(True, False)] * 2,
    ]
    assert (run.code, run.results(api="vulkan")) == (0, [])

    run = simulate({"gpus": [{}], "vulkan": True, "no_cuda": True}, *arguments, env=lavapipes)
    assert (run.code, len(run.results(api="vulkan", status="ok"))) == (0, 18)
    assert run.findings("no-gpu")


def test_the_layers_do_report_a_missing_barrier(vulkan):
    assert "SYNC-HAZARD" in vulkan(*ONCE, "--size", "4K", "--device", "0", fault="no-barrier").err


def test_a_lost_last_byte_is_caught_and_placed_on_every_path(vulkan):
    run = vulkan(*ONCE, "--size", "20003", fault="short-copy")
    assert run.code == 3
    assert len(run.results(method="engine", status="corrupt")) == 9
    assert len(run.results(method="kernel", route="direct", status="ok")) == 7
    assert all("first at byte 20002" in r["reason"] for r in run.results(method="engine"))


def test_a_lost_device_is_a_broken_driver(vulkan):
    run = vulkan("--size", "4K", "--from", "0", "--to", "0", fault="lost-device")
    assert (run.code, len(run.results(status="failed"))) == (5, 2)
    assert "device was lost" in run.findings("failed")[0]["message"]


def test_the_timestamp_period_is_honoured(vulkan):
    # Each tick is said to last a million times as long, so only 1000 GB/s could reach this bound.
    run = vulkan(*ONCE, "--size", "1M", "--from", "0", "--to", "0", fault="slow-clock")
    assert [r["value"] < 1e-3 for r in run.results(clock="device")] == [True, True]


def test_a_queue_without_a_clock_is_timed_by_the_host(vulkan):
    run = vulkan(*ONCE, "--size", "64K", "--device", "0", fault="no-clock")
    assert (run.code, run.err) == (0, "")
    assert len(run.results(status="ok", verified=True, clock="host")) == 8


def test_every_path_of_a_device_group_is_direct_and_uses_memory_that_exists(vulkan):
    run = vulkan(*ONCE, "--size", "4K", peer_features=COPY_FROM | COPY_TO | SHADER_FROM | SHADER_TO)
    assert [d["vulkan_group"] for d in run.report["devices"]] == [0, 0]
    assert len(run.results(status="ok", verified=True, route="direct")) == 18


@pytest.mark.parametrize(
    ("features", "size", "direct"),
    [
        (COPY_TO, 4096, {("gpu0", "engine")}),
        (COPY_FROM | COPY_TO | SHADER_TO, 4096, {("gpu0", "engine"), ("gpu1", "engine"), ("gpu0", "kernel")}),
        # A shader reads a last block that it only partly writes.
        (COPY_TO | SHADER_TO, 4099, {("gpu0", "engine")}),
    ],
)
def test_a_member_touches_its_peer_only_as_the_features_allow(vulkan, features, size, direct):
    pair = ("--from", "0", "--to", "1", "--initiator", "source,destination")
    run = vulkan(*ONCE, *pair, "--size", size, peer_features=features)
    assert {(r["initiator"], r["method"]) for r in run.results(status="ok", route="direct")} == direct
    assert len(run.results(initiator="gpu0", status="ok", verified=True)) == 2
