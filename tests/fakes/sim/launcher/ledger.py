"""Reads the counters that every process of a run shares; common/ledger.c writes them."""

from __future__ import annotations

import errno
import os
import struct
from collections.abc import Iterator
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


def _written_entries(path: Path) -> Iterator[tuple[int, int, bytes]]:
    """Skips the file's holes, which are nearly all of it."""
    with path.open("rb", buffering=0) as file:
        end = 0
        while True:
            try:
                start = file.seek(end, os.SEEK_DATA)
            except OSError as error:
                if error.errno != errno.ENXIO:
                    raise
                return
            end = file.seek(start, os.SEEK_HOLE)
            yield from ENTRY.iter_unpack(os.pread(file.fileno(), end - start, start))


def statistics(path: Path) -> Json:
    counters = {key.rstrip(b"\0").decode(): value for used, value, key in _written_entries(path) if used}

    def family(prefix: str) -> dict[str, int]:
        return {key[len(prefix) :]: counters[key] for key in sorted(counters) if key.startswith(prefix)}

    leaks: dict[str, int] = {}
    for key, count in family("leak ").items():
        maker, _process = key.split()
        leaks[maker] = max(count, leaks.get(maker, 0))
    totals = (
        "peak_pinned_bytes",
        "host_pins",
        "device_allocations",
        "gate_timeouts",
        "multicast_handles",
        "streams_on_one_connection",
    )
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
