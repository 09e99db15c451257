"""TCP ping-pong over loopback, beside sockperf: the same sizes, blocking sockets, and the same two cores."""

import json
import os
import re
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from harness import Row, Tools, agreement_row, alternate, run

HOST = "127.0.0.1"
# Each row's bytes, and how many one-way trips it covers.
ROWS = {"network-4k": (4096, 1), "network-round-trip": (64, 2)}
TOLERANCE = 0.15


def two_cpus() -> tuple[int, int]:
    """Of different cores, if there are two."""
    first, *others = sorted(os.sched_getaffinity(0))

    def siblings(cpu: int) -> str:
        return Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings").read_text()

    return first, next((cpu for cpu in others if siblings(cpu) != siblings(first)), first)


@contextmanager
def server(cpu: int, ready: str, *command: object) -> Iterator[str]:
    """Gives the line that says it is ready."""
    words = [str(word) for word in ("taskset", "-c", cpu, "stdbuf", "-oL", *command)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            assert process.stdout is not None
            yield next(line for line in process.stdout if ready in line)
        finally:
            process.kill()


def our_time(tools: Tools, name: str, target: str | None) -> float:
    cpus = ",".join(map(str, two_cpus()))
    options = ["--only", name, "--format", "json", *(["--server", target] if target else [])]
    results = json.loads(run("taskset", "-c", cpus, tools.busmeter, "latency", *options).text)["results"]
    (nanoseconds,) = (result["value"] for result in results if result.get("target") == target)
    return float(nanoseconds) / 1000


def their_time(tools: Tools, name: str) -> float:
    size, trips = ROWS[name]
    near, far = two_cpus()
    with socket.create_server((HOST, 0)) as free:
        address = ("--tcp", "-i", HOST, "-p", free.getsockname()[1])
    sockperf = tools.peers["sockperf"]
    with server(far, "to block on socket", sockperf, "server", *address):
        text = run("taskset", "-c", near, sockperf, "ping-pong", *address, "-m", size, "-t", 1).text
    (median,) = re.findall(r"percentile 50\.000 =\s*([\d.]+)", text)
    return float(median) * trips


def compare(tools: Tools, name: str, target: str | None) -> Row:
    ours, theirs = alternate(
        tools.rounds, partial(our_time, tools, name, target), partial(their_time, tools, name)
    )
    title = f"{name}, {'busmeter serve' if target else 'own thread'}"
    return agreement_row(title, ours, theirs, "us", TOLERANCE)


def measure(tools: Tools) -> list[Row]:
    with server(two_cpus()[1], "listening on", tools.busmeter, "serve", "--listen", 0) as line:
        return [compare(tools, name, target) for target in (None, line.split()[-1]) for name in ROWS]
