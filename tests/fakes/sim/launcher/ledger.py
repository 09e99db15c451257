"""Reads the counters that every process of a run shares; common/ledger.c writes them."""

from __future__ import annotations

import struct
from pathlib import Path

from .section import Json

ENTRY = struct.Struct("=QQ112s")
LEAST_ENTRIES = 32768
# Each kind and size of copy between two GPUs has a counter.
ENTRIES_PER_PAIR = 32


def create(path: Path, gpus: int) -> None:
    with path.open("wb") as file:
        file.truncate(ENTRY.size * max(LEAST_ENTRIES, ENTRIES_PER_PAIR * gpus**2))


def _copy(description: str, count: int) -> Json:
    source, destination, method, initiator, route, size, memory, call = description.split()
    return {
        "from": source,
        "to": destination,
        "method": method,
        "initiator": initiator,
        "staged": route == "staged",
        "bytes": int(size),
        "memory": None if memory == "none" else memory,
        "blocking": call == "blocking",
        "count": count,
    }


def statistics(path: Path) -> Json:
    entries = ENTRY.iter_unpack(path.read_bytes())
    counters = {key.rstrip(b"\0").decode(): value for used, value, key in entries if used}

    def family(prefix: str) -> dict[str, int]:
        return {key[len(prefix) :]: counters[key] for key in sorted(counters) if key.startswith(prefix)}

    leaks: dict[str, int] = {}
    for key, count in family("leak ").items():
        maker, _process = key.split()
        leaks[maker] = max(count, leaks.get(maker, 0))
    totals = ("peak_pinned_bytes", "host_pins", "device_allocations", "gate_timeouts")
    return {
        "simulated_seconds": counters.get("picoseconds", 0) / 1e12,
        **{name: counters.get(name, 0) for name in totals},
        "rejected_calls": sum(family("rejected ").values()),
        "rejected": family("rejected "),
        "calls": family("call "),
        "failed_calls": family("failed "),
        "leaks": leaks,
        "copies": [_copy(description, count) for description, count in family("copy ").items()],
    }
