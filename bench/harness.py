"""Running programs side by side, and judging their figures against a bar."""

import contextlib
import json
import statistics
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
U = TypeVar("U")

# Arguments with which busmeter loads the host's memory from every core.
STREAMING = ("--api", "cpu", "--traffic", "all", "--duration", "10min")


@dataclass(frozen=True)
class Tools:
    busmeter: Path
    peers: dict[str, Path]
    rounds: int


@dataclass(frozen=True)
class Output:
    text: str
    seconds: float

    def value(self, key: str = "value", **wanted: object) -> float:
        """From the one result of a JSON report with these keys; `source` and `target` are "from" and "to"."""
        keys = {{"source": "from", "target": "to"}.get(k, k): v for k, v in wanted.items()}
        results: list[dict[str, Any]] = json.loads(self.text)["results"]
        (match,) = (r for r in results if all(r.get(k) == v for k, v in keys.items()))
        return float(match[key])

    def total(self, test: str) -> float:
        """From the SUM line of nvbandwidth's text."""
        (line,) = (line for line in self.text.splitlines() if line.startswith(f"SUM {test} "))
        return float(line.split()[2])


@dataclass(frozen=True)
class Row:
    name: str
    ours: str
    reference: str
    figure: str
    bar: str
    held: bool | None


def run(*command: object) -> Output:
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], stdout=subprocess.PIPE, text=True, check=True)
    return Output(done.stdout, time.perf_counter() - start)


def report(tools: Tools, *arguments: str) -> Output:
    return run(tools.busmeter, *arguments, "--format", "json")


@contextlib.contextmanager
def running(tools: Tools, *arguments: str) -> Iterator[None]:
    with subprocess.Popen(
        [tools.busmeter, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as load:
        time.sleep(2)
        try:
            yield
        finally:
            load.terminate()


def resident_bytes(pid: int) -> int:
    """Of a process and all its descendants."""
    with contextlib.suppress(OSError):
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return pages * 4096 + sum(resident_bytes(int(child)) for child in children)
    return 0


def peak_gibibytes(tools: Tools, *arguments: str) -> float:
    peak = 0
    with subprocess.Popen([tools.busmeter, *arguments], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.005)
    return peak / 2**30


def alternate(rounds: int, ours: Callable[[], T], theirs: Callable[[], U]) -> tuple[list[T], list[U]]:
    """Takes turns, and turns at going first, since a shared host drifts within seconds."""
    our_runs: list[T] = []
    their_runs: list[U] = []
    for turn in range(2 * rounds):
        if turn % 4 in (0, 3):
            our_runs.append(ours())
        else:
            their_runs.append(theirs())
    return our_runs, their_runs


def four_digits(value: float) -> str:
    return f"{float(f'{value:.4g}'):.15g}"


def describe(values: Sequence[float], unit: str) -> str:
    least, most = four_digits(min(values)), four_digits(max(values))
    return f"{four_digits(statistics.median(values))} {unit}" + (
        f" ({least}-{most})" if least != most else ""
    )


def ratio_row(
    name: str,
    ours: Sequence[float],
    theirs: Sequence[float],
    unit: str,
    least: float | None = None,
    most: float | None = None,
) -> Row:
    """Judges the median of the ratios within each round."""
    ratio = statistics.median(a / b for a, b in zip(ours, theirs, strict=True))
    bounds = [f"{word} {bound:.3g}" for word, bound in (("at least", least), ("at most", most)) if bound]
    held = (least is None or ratio >= least) and (most is None or ratio <= most)
    return Row(
        name,
        describe(ours, unit),
        describe(theirs, unit),
        f"{ratio:.3f}",
        ", ".join(bounds),
        held if bounds else None,
    )


def agreement_row(
    name: str, ours: Sequence[float], theirs: Sequence[float], unit: str, tolerance: float
) -> Row:
    row = ratio_row(name, ours, theirs, unit, least=1 - tolerance, most=1 + tolerance)
    in_range = min(theirs) <= statistics.median(ours) <= max(theirs)
    return replace(row, bar=f"within {tolerance:.0%}, or its range", held=row.held or in_range)


def ceiling_row(name: str, ours: Sequence[float], unit: str, most: float) -> Row:
    return Row(
        name, describe(ours, unit), "", "", f"at most {most:g} {unit}", statistics.median(ours) <= most
    )


def table(rows: Sequence[Row], with_bars: bool) -> str:
    verdicts = {True: "held", False: "**missed**", None: ""}
    lines = [["", "busmeter", "reference", "ratio", "bar", ""]]
    lines += [[r.name, r.ours, r.reference, r.figure, r.bar, verdicts[r.held]] for r in rows]
    width = 6 if with_bars else 4 if any(row.reference for row in rows) else 2
    head, *body = ("| " + " | ".join(line[:width]) + " |" for line in lines)
    return "\n".join([head, "|---" * width + "|", *body])
