"""A ctypes client of the stand-in drivers, for tests/fakes/sim/test_simulator.py.

As a program it calls one function of a test file and so puts its assertions on a simulated machine:
probe.py FILE FUNCTION JSON_ARGUMENTS.
"""

from __future__ import annotations

import ast
import ctypes
import json
import sys
from collections.abc import Callable
from typing import Any

KERNELS = ("copy_kernel", "fill_kernel", "check_kernel", "chase_kernel", "gate_kernel")
PTX = (".version 6.3\n.target sm_50\n" + "".join(f".visible .entry {name}(\n" for name in KERNELS)).encode()
GATE_TIMEOUT_NS = 10**9


class Library:
    """Passes every integer in a whole register, which suits pointers, sizes and ints alike."""

    def __init__(self, name: str) -> None:
        self.library = ctypes.CDLL(name)

    def status(self, name: str, *arguments: object) -> int:
        widened = (ctypes.c_uint64(value) if isinstance(value, int) else value for value in arguments)
        return int(self.library[name](*widened))

    def call(self, name: str, *arguments: object) -> None:
        status = self.status(name, *arguments)
        assert status == 0, f"{name} returned {status}"

    def get(self, name: str, *arguments: object) -> int:
        """Returns the output argument, which is the first unless `...` marks its place."""
        result = ctypes.c_uint64()
        marked = arguments if ... in arguments else (..., *arguments)
        self.call(name, *(ctypes.byref(result) if value is ... else value for value in marked))
        return result.value


class Cuda(Library):
    """Starts the driver and makes the first device current."""

    def __init__(self) -> None:
        super().__init__("libcuda.so.1")
        self.call("cuInit", 0)
        self.contexts = [self.get("cuDevicePrimaryCtxRetain", i) for i in range(self.get("cuDeviceGetCount"))]
        self.use(0)

    def use(self, device: int) -> Cuda:
        self.call("cuCtxSetCurrent", self.contexts[device])
        return self

    def device(self, size: int) -> int:
        return self.get("cuMemAlloc_v2", size)

    def pinned(self, size: int) -> int:
        return self.get("cuMemHostAlloc", size, 3)

    def stream(self) -> int:
        return self.get("cuStreamCreate", 1)

    def function(self, name: str) -> int:
        return self.get("cuModuleGetFunction", self.get("cuModuleLoadData", PTX), name.encode())

    def launch(self, name: str, stream: int, *arguments: int) -> None:
        values = [ctypes.c_uint64(argument) for argument in arguments]
        pointers = (ctypes.c_void_p * len(values))(*map(ctypes.addressof, values))
        self.call("cuLaunchKernel", self.function(name), 8, 1, 1, 256, 1, 1, 0, stream, pointers, None)

    def record(self, stream: int) -> int:
        event = self.get("cuEventCreate", 0)
        self.call("cuEventRecord", event, stream)
        return event

    def seconds(self, start: int, end: int) -> float:
        milliseconds = ctypes.c_float()
        self.call("cuEventElapsedTime", ctypes.byref(milliseconds), start, end)
        return milliseconds.value / 1e3

    def timed(self, *jobs: tuple[int, Callable[[int], object]]) -> list[float]:
        """Queues each (device, work) behind one gate, opens it, and returns the seconds that each took."""
        gate = self.pinned(8)
        spans = []
        for device, work in jobs:
            stream = self.use(device).stream()
            self.launch("gate_kernel", stream, gate, GATE_TIMEOUT_NS)
            start = self.record(stream)
            work(stream)
            spans.append((stream, start, self.record(stream)))
        ctypes.c_uint32.from_address(gate).value = 1
        for stream, _, _ in spans:
            self.call("cuStreamSynchronize", stream)
        return [self.seconds(start, end) for _, start, end in spans]

    def copier(self, destination: int, source: int, size: int, times: int = 1) -> Callable[[int], object]:
        def queue(stream: int) -> None:
            for _ in range(times):
                self.call("cuMemcpyAsync", destination, source, size, stream)

        return queue

    def read(self, address: int, size: int) -> bytes:
        buffer = ctypes.create_string_buffer(size)
        self.call("cuMemcpyDtoH_v2", buffer, address, size)
        return buffer.raw


def load_without_pytest(path: str) -> dict[str, Any]:
    """Leaves out pytest and what it decorates, since importing it takes longer than a test."""
    with open(path, encoding="utf-8") as file:
        module = ast.parse(file.read())
    module.body = [
        node
        for node in module.body
        if not (isinstance(node, ast.FunctionDef) and node.decorator_list)
        and not (isinstance(node, ast.Import) and node.names[0].name == "pytest")
    ]
    names = {"__file__": path}
    exec(compile(module, path, "exec"), names)
    return names


if __name__ == "__main__":
    load_without_pytest(sys.argv[1])[sys.argv[2]](*json.loads(sys.argv[3]))
