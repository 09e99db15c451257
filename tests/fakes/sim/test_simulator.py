"""The simulator itself. Each `inside_` function runs in a process on the machine that its test describes."""

from __future__ import annotations

import ctypes
import json
import os
import random
import signal
import struct
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from math import isclose
from pathlib import Path
from typing import Any

import pytest

SIM = Path(__file__).resolve().parent
RUN = SIM.parents[1] / "sim" / "run"
sys.path.append(str(SIM))
from probe import GATE_TIMEOUT_NS, PTX, Cuda, Library  # noqa: E402

Json = dict[str, Any]
MB = 10**6
ONE: Json = {"gpus": [{}]}
PEERS: Json = {"gpus": [{}, {}], "peer": {"direct": 400, "staged": 30}}


class Simulator:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "machine.json"
        self.statistics = folder / "statistics.json"

    def run(self, machine: Json, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        self.file.write_text(json.dumps(machine))
        environment = {key: value for key, value in os.environ.items() if not key.startswith("CUDA_")}
        environment |= variables | {"BUSMETER_SIM_STATS": str(self.statistics)}
        arguments = [sys.executable, "-S", str(RUN), str(self.file), *command]
        return subprocess.run(
            arguments, env=environment, capture_output=True, text=True, timeout=60, check=False
        )

    def check(self, machine: Json, inside: Callable[..., None], *arguments: object, **variables: str) -> Any:
        result = self.run(machine, *command_for(inside, *arguments), **variables)
        assert result.returncode == 0, result.stderr
        return json.loads(self.statistics.read_text())


def command_for(inside: Callable[..., None], *arguments: object) -> list[str]:
    return [sys.executable, "-S", str(SIM / "probe.py"), __file__, inside.__name__, json.dumps(arguments)]


@pytest.fixture
def simulator(tmp_path: Path) -> Simulator:
    return Simulator(tmp_path)


def assert_close(found: list[float], expected: list[float]) -> None:
    assert all(isclose(a, b, rel_tol=1e-5) for a, b in zip(found, expected, strict=True)), found


def inside_mistakes() -> None:
    assert Library("libcuda.so.1").status("cuCtxSetCurrent", None) == 3
    cuda = Cuda()
    memory, stream, event = cuda.device(MB), cuda.stream(), cuda.record(0)
    kernel = cuda.function("copy_kernel")
    other_thread: list[int] = []
    thread = threading.Thread(target=lambda: other_thread.append(cuda.status("cuMemFree_v2", memory)))
    thread.start()
    thread.join()
    assert other_thread == [201]
    assert cuda.status("cuMemcpyAsync", memory + 1, cuda.pinned(MB), MB, stream) == 1
    assert cuda.status("cuEventElapsedTime", ctypes.byref(ctypes.c_float()), event, event) == 600
    assert cuda.status("cuCtxDisablePeerAccess", cuda.contexts[1]) == 705
    assert cuda.status("cuCtxEnablePeerAccess", cuda.contexts[1], 0) == 217
    assert cuda.status("cuMemHostUnregister", cuda.pinned(MB)) == 713
    handle = ctypes.byref(ctypes.c_void_p())
    assert cuda.status("cuModuleLoadData", handle, b"\x7fELF") == 200
    without_copy = cuda.get("cuModuleLoadData", PTX.replace(b"copy", b"move"))
    assert cuda.status("cuModuleGetFunction", handle, without_copy, b"copy_kernel") == 500
    assert cuda.status("cuLaunchKernel", kernel, 1, 1, 1, 1025, 1, 1, 0, stream, handle, None) == 1
    foreign_stream = cuda.use(1).stream()
    assert cuda.status("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, foreign_stream, handle, None) == 400
    assert cuda.status("cuEventRecord", event, foreign_stream) == 400
    cuda.launch("copy_kernel", foreign_stream, cuda.device(MB), memory, MB)
    assert cuda.status("cuStreamSynchronize", foreign_stream) == 700
    assert cuda.status("cuMemAlloc_v2", handle, MB) == 700


def test_rejects_what_the_driver_rejects(simulator: Simulator) -> None:
    assert simulator.check({"gpus": [{}, {}]}, inside_mistakes)["rejected_calls"] == 13


def inside_deferral() -> None:
    cuda = Cuda()
    stream, memory, host, gate = cuda.stream(), cuda.device(MB), cuda.pinned(MB), cuda.pinned(8)
    before = time.monotonic()
    cuda.launch("gate_kernel", stream, gate, GATE_TIMEOUT_NS)
    cuda.call("cuMemsetD8Async", memory, 7, MB, stream)
    follower = cuda.stream()
    cuda.call("cuStreamWaitEvent", follower, cuda.record(stream), 0)
    cuda.call("cuMemcpyAsync", host, memory, MB, follower)
    assert (cuda.read(memory, 1), ctypes.string_at(host, 1)) == (b"\0", b"\0")
    cuda.call("cuStreamSynchronize", follower)
    assert ctypes.string_at(host, MB) == b"\7" * MB
    assert struct.unpack("II", ctypes.string_at(gate, 8)) == (0, 1)
    assert_close([time.monotonic() - before], [1.001001])


def test_streams_wait_behind_a_gate_in_virtual_time(simulator: Simulator) -> None:
    statistics = simulator.check({"gpus": [{"down": 1, "write": 1000}]}, inside_deferral)
    assert (statistics["gate_timeouts"], statistics["peak_pinned_bytes"]) == (1, MB + 8)
    assert_close([statistics["simulated_seconds"]], [1.001001])


def inside_rates(copies: list[list[int]], expected: list[float]) -> None:
    """Each copy is [from, to, megabytes], where -1 is the host."""
    cuda = Cuda()
    jobs = []
    for source, destination, megabytes in copies:
        ends = [cuda.pinned(MB) if end < 0 else cuda.use(end).device(MB) for end in (destination, source)]
        runner = destination if source < 0 else source
        if destination >= 0 and cuda.get("cuDeviceCanAccessPeer", runner, destination):
            cuda.use(runner).call("cuCtxEnablePeerAccess", cuda.contexts[destination], 0)
        jobs.append((runner, cuda.copier(ends[0], ends[1], MB, megabytes)))
    assert_close(
        [copy[2] / 1e3 / seconds for copy, seconds in zip(copies, cuda.timed(*jobs), strict=True)], expected
    )


@pytest.mark.parametrize(
    ("machine", "copies", "expected"),
    [
        (ONE | {"queue_us": 50}, [[-1, 0, 8], [0, -1, 8]], [55.4, 55.2]),
        (ONE | {"copy_latency_us": 100, "up": 10}, [[-1, 0, 2]], [5]),
        (ONE, [[0, 0, 1], [0, 0, 1]], [750, 750]),
        (ONE | {"up": 60}, [[-1, 0, 1], [-1, 0, 3]], [30, 45]),
        (ONE | {"duplex_up": 12, "duplex_down": 24}, [[-1, 0, 1], [0, -1, 2]], [12, 24]),
        (
            {"gpus": [{"up": 10}, {}, {}], "host_total": 50},
            [[-1, 0, 1], [-1, 1, 2], [-1, 2, 2]],
            [10, 20, 20],
        ),
        (PEERS, [[0, 1, 1], [1, 0, 1]], [400, 400]),
        (PEERS | {"gpus": [{}] * 3}, [[0, 2, 1], [1, 2, 1]], [200, 200]),
        (PEERS | {"pairs": [{"from": "gpu0", "direct": 2}]}, [[0, 1, 1], [1, 0, 1]], [2, 400]),
        (PEERS | {"pairs": [{"from": "gpu1", "access": False}]}, [[0, 1, 1]], [30]),
        ({"gpus": [{}] * 4, "peer": {"collapse": 3}}, [[0, 1, 1], [2, 3, 1]], [1.5, 1.5]),
    ],
)
def test_links_are_shared(simulator: Simulator, machine: Json, copies: object, expected: list[float]) -> None:
    assert simulator.check(machine, inside_rates, copies, expected)["gate_timeouts"] == 0


def inside_samples(expected_bad_words: list[int], expected_rates: list[float]) -> None:
    cuda = Cuda()
    source, destination, tally, stream = cuda.pinned(MB), cuda.device(MB), cuda.device(40), cuda.stream()
    for seed, (bad_words, rate) in enumerate(zip(expected_bad_words, expected_rates, strict=True)):
        cuda.launch("fill_kernel", stream, source, 0, MB, seed, 0)
        cuda.launch("fill_kernel", stream, destination, 0, MB, seed, 0xFFFFFFFF)
        cuda.call("cuMemcpyAsync", destination, source, 4096, stream)
        cuda.call("cuStreamSynchronize", stream)
        assert_close([4e-3 / cuda.timed((0, cuda.copier(destination, source, MB, 4)))[0]], [rate])
        cuda.call("cuMemsetD8Async", tally, 0, 40, stream)
        for _ in range(2):
            cuda.launch("check_kernel", stream, destination, 0, MB, seed, tally)
        cuda.call("cuStreamSynchronize", stream)
        assert struct.unpack("QQ", cuda.read(tally, 16)) == (2 * MB, 2 * bad_words)


@pytest.mark.parametrize(
    ("fault", "bad_words", "rates"),
    [
        ({"kind": "corrupt"}, [1, 1], [40, 40]),
        ({"kind": "corrupt", "method": "kernel"}, [0], [40]),
        ({"kind": "corrupt", "operation": "read"}, [0], [40]),
        ({"kind": "corrupt-once", "after": 4}, [0, 1, 0], [40, 40, 40]),
        ({"kind": "drop", "from": "host"}, [MB // 4], [40]),
        ({"kind": "dip"}, [0, 0], [10, 40]),
    ],
)
def test_faults(simulator: Simulator, fault: Json, bad_words: list[int], rates: list[float]) -> None:
    simulator.check({"gpus": [{"up": 40}], "faults": [fault]}, inside_samples, bad_words, rates)


def inside_reads() -> None:
    cuda = Cuda()
    ring, tally = cuda.pinned(4096), cuda.pinned(40)
    cuda.timed((0, lambda stream: cuda.launch("fill_kernel", stream, ring, 0, 4096, 5, 0)))
    chase = cuda.timed(
        (0, lambda stream: cuda.launch("chase_kernel", stream, ring, 4096, 0, 10, 5, 3, tally))
    )
    assert struct.unpack("QQ", ctypes.string_at(tally, 16)) == (40, 0)
    read = cuda.timed((0, lambda stream: cuda.launch("check_kernel", stream, ring, 0, 4096, 5, tally)))
    assert struct.unpack("QQ", ctypes.string_at(tally, 16)) == (4136, 1)
    assert_close(chase + read, [12e-6, 4096 / 8e9])


def test_reading_kernels(simulator: Simulator) -> None:
    simulator.check(
        ONE | {"kernel_up": 8, "faults": [{"kind": "corrupt", "operation": "read"}]}, inside_reads
    )


def inside_restarted_worker() -> None:
    for bad_words in (1, 0):
        subprocess.run(command_for(inside_samples, [bad_words], [55.4]), check=True)


def test_a_one_off_fault_is_once_per_run(simulator: Simulator) -> None:
    statistics = simulator.check(ONE | {"faults": [{"kind": "corrupt-once"}]}, inside_restarted_worker)
    assert statistics["calls"]["cuInit"] == 2


def inside_one_copy() -> None:
    signal.setitimer(signal.ITIMER_REAL, 1)
    inside_rates([[-1, 0, 1]], [55.4])


@pytest.mark.parametrize(
    ("kind", "code"), [("crash", -signal.SIGSEGV), ("hang", -signal.SIGALRM), ("error", 1)]
)
def test_ends_as_the_command_does(simulator: Simulator, kind: str, code: int) -> None:
    result = simulator.run(ONE | {"faults": [{"kind": kind}]}, *command_for(inside_one_copy))
    assert (result.returncode, "returned 719" in result.stderr) == (code, kind == "error")
    assert [copy["to"] for copy in json.loads(simulator.statistics.read_text())["copies"]] == ["gpu0"]


def inside_visible(buses: list[int]) -> None:
    cuda = Library("libcuda.so.1")
    assert cuda.status("cuInit", 0) == (0 if buses else 100)
    count = cuda.get("cuDeviceGetCount") if buses else 0
    assert [cuda.get("cuDeviceGetAttribute", 33, device) for device in range(count)] == buses


@pytest.mark.parametrize(
    ("visible", "buses"),
    [("0,1", [0x20, 0x18]), ("1,9,0", [0x18]), ("MIG-0302,GPU-01", [0x28, 0x18]), ("GPU-0", []), ("", [])],
)
def test_visible_devices(simulator: Simulator, visible: str, buses: list[int]) -> None:
    machine = {"gpus": [{}, {}, {"mig": [{}, {}]}], "cuda_order": [1, 0, 2]}
    simulator.check(machine, inside_visible, buses, CUDA_VISIBLE_DEVICES=visible)


def inside_link() -> None:
    nvml = Library("libnvidia-ml.so.1")
    nvml.call("nvmlInit_v2")
    handle = nvml.get("nvmlDeviceGetHandleByIndex_v2", 0, ...)
    folder = Path(os.environ["BUSMETER_SYSROOT"], "sys/bus/pci/devices/0000:18:00.0").resolve()
    assert [(hop / "current_link_width").read_text() for hop in folder.parents[:3]] == ["16\n", "4\n", "4\n"]
    for generation, speed in ((1, "2.5 GT/s PCIe\n"), (4, "16.0 GT/s PCIe\n")):
        assert nvml.get("nvmlDeviceGetCurrPcieLinkGeneration", handle, ...) == generation
        assert (folder / "current_link_speed").read_text() == speed
        inside_rates([[-1, 0, 1]], [55.4])
    assert [nvml.get("nvmlDeviceGetNvLinkState", handle, link, ...) for link in range(3)] == [1, 0, 1]
    assert nvml.status("nvmlDeviceGetNvLinkState", handle, 3, ctypes.byref(ctypes.c_uint())) == 2


def test_nvml_and_sysfs_describe_the_links(simulator: Simulator) -> None:
    pcie = {"gen": 4, "idle_gen": 1, "upstream": {"width": 4}}
    simulator.check({"gpus": [{"pcie": pcie, "nvlinks": {"count": 3, "down": [1]}}]}, inside_link)


def inside_symbols(expected: list[str]) -> None:
    from launcher.libraries import entry_points

    cuda, nvml = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libnvidia-ml.so.1")
    assert [
        name for name in entry_points() if not hasattr(cuda, name) and not hasattr(nvml, name)
    ] == expected


@pytest.mark.parametrize("missing", [[], ["cuDeviceGetUuid", "nvmlInit_v2"]])
def test_has_every_entry_point_not_removed(simulator: Simulator, missing: list[str]) -> None:
    simulator.check(ONE | {"missing_symbols": missing}, inside_symbols, missing)


def inside_numa(status: int, rate: float) -> None:
    hwloc = Library("libhwloc.so.15")
    topology = hwloc.get("hwloc_topology_init")
    hwloc.call("hwloc_topology_load", topology)
    hwloc.library.hwloc_bitmap_alloc.restype = ctypes.c_void_p
    nodes = hwloc.library.hwloc_bitmap_alloc()
    hwloc.call("hwloc_bitmap_only", nodes, 252)
    bind, by_node_set = 2, 32
    preloaded = ctypes.CDLL(None).hwloc_set_membind
    assert preloaded(ctypes.c_void_p(topology), ctypes.c_void_p(nodes), bind, by_node_set) == status
    inside_rates([[-1, 0, 1]], [rate])


@pytest.mark.parametrize(("placement", "status", "rate"), [("ok", 0, 55.4), ("refused", -1, 4), (8, 0, 4)])
def test_pages_land_where_placement_says(
    simulator: Simulator, placement: object, status: int, rate: float
) -> None:
    numa = [{"id": 0}, {"id": 8, "cpus": False}, {"id": 9, "allowed": False}, {"id": 252}]
    machine = {"gpus": [{"numa_node": 252, "far_up": 4}], "numa": numa, "placement": placement}
    simulator.check(machine, inside_numa, status, rate)


@pytest.mark.parametrize(
    ("machine", "complaint"),
    [
        ({"gpus": [{"pcie": {"lanes": 8}}]}, "gpus[0].pcie.lanes: unknown key"),
        ({"gpus": [{"up": 0}]}, "gpus[0].up: expected a number above zero"),
        (ONE | {"faults": [{"kind": "drop", "to": "card1"}]}, "faults[0].to: expected one of"),
    ],
)
def test_refuses_a_bad_machine_file(simulator: Simulator, machine: Json, complaint: str) -> None:
    result = simulator.run(machine, "true")
    assert result.returncode == 125
    assert complaint in result.stderr


def inside_deferred(seed: int) -> None:
    """Does the same random work on device memory and on pinned memory, whose bytes are always real."""
    cuda, chance = Cuda(), random.Random(seed)
    unit = 2**18  # the least that is deferred
    size = 6 * unit
    stream, device, pinned = cuda.stream(), cuda.device(size), cuda.pinned(size)
    tallies, outside = cuda.pinned(128), cuda.pinned(size)
    for _ in range(300):
        kind = chance.choice(["fill", "fill", "copy", "copy", "set", "check", "check", "down", "up"])
        length = chance.choice([unit, unit, 2 * unit, 48, unit + 5])
        start, other = (chance.randrange(4) * unit + chance.choice([0, 0, 0, 32]) for _ in range(2))
        position, pattern = chance.choice([start, start, 2**34 - 64]), chance.choice([1, 1, 2])
        flip = chance.choice([0, 0, 0, 2**32 - 1])
        ctypes.memset(tallies, 0, 128)
        fetched = []
        # The reference gets its work in pieces that are too small for any shortcut.
        for base, tally, piece in ((device, tallies, size), (pinned, tallies + 64, unit // 2)):
            if kind == "copy":
                cuda.call("cuMemcpyAsync", base + start, base + other, length, stream)
            elif kind == "set":
                cuda.call("cuMemsetD8Async", base + start + 3, 7, length, stream)
            elif kind in ("down", "up"):
                ends = (outside, base + start) if kind == "down" else (base + start, outside)
                cuda.call("cuMemcpyAsync", *ends, length, stream)
            for done in range(0, length, piece) if kind in ("fill", "check") else ():
                work = (base + start + done, position + done, min(piece, length - done), pattern)
                cuda.launch(f"{kind}_kernel", stream, *work, flip if kind == "fill" else tally)
            cuda.call("cuStreamSynchronize", stream)
            fetched.append(ctypes.string_at(outside, length))
        assert fetched[0] == fetched[1]
        assert ctypes.string_at(tallies, 24) == ctypes.string_at(tallies + 64, 24)
    assert cuda.read(device, size) == ctypes.string_at(pinned, size)


@pytest.mark.parametrize("seed", range(2))
def test_deferred_patterns_behave_as_real_bytes(simulator: Simulator, seed: int) -> None:
    simulator.check(ONE, inside_deferred, seed)
