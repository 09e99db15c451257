"""Reports that between them call for every drawing of the HTML page and the SVG file."""

import itertools

from support.saved_reports import FIXTURES, load


def reading(name, value, test="latency", **facts):
    unit = "ns" if test == "latency" else "GB/s"
    return {"test": test, "name": name, "status": "ok", "unit": unit, "value": value, **facts}


def ladder(cores=3):
    rows = [reading("memory", 100, quoted_ns=10, p99=1000), reading("l1", 1), reading("avx-warm-up", 0)]
    curve = [reading("curve", 10**i, bytes=4096 << i) for i in range(3)]
    pairs = [
        reading("core-to-core", 20 + 10 * (b - a), from_core=a, to_core=b)
        for a, b in itertools.combinations(range(cores), 2)
    ]
    return {**load("latency"), "results": rows + curve + pairs}


def experiments():
    vector = {
        "test": "sum",
        "type": "f32",
        "data": "harmonic",
        "elements": 1000,
        "bytes": 4000,
        "device": "gpu0",
    }
    shapes = [
        reading("memcpy", rate, **vector, experiment=name, grid_limit=grid, block=block, time_ns=4000 / rate)
        for name in ("launch", "finish")
        for grid, block in itertools.product((1024, 2048), (32, 64, 128, 256))
        for rate in [grid * block / 1024]
    ]
    return {**load("sum"), "results": shapes}


def many_gpus(count):
    """Every kind of cell, and a sweep on each path from the host."""
    report = load("bandwidth")
    names = [f"gpu{i}" for i in range(count)]
    report["devices"] = [
        {**report["devices"][0], "id": name, "pci": f"0000:{i:02x}:00.0", "apis": {"cuda": i}}
        for i, name in enumerate(names)
    ]
    model = next(r for r in report["results"] if r["api"] == "cuda")
    report["results"] = [
        {
            **model,
            "from": a,
            "to": b,
            "initiator": b if a == "host" else a,
            "bytes": size,
            "value": 1 + i % 50,
        }
        | {"route": "staged" if i % 5 == 0 and a != b and "host" not in (a, b) else "direct"}
        | ({} if a == "host" or i % 11 > 1 else {"status": ("skipped", "hung")[i % 11], "reason": "why"})
        for i, (a, b) in enumerate(itertools.product(["host", *names], repeat=2))
        for size in ((1 << 20, 1 << 21, 1 << 22) if a == "host" else (1 << 22,))
        if i > 0
    ]
    return report


def examples():
    return {name: load(name) for name in FIXTURES} | {
        "ladder": ladder(),
        "experiments": experiments(),
        "gpus": many_gpus(3),
    }
