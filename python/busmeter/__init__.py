"""Runs the busmeter program and returns its report.

report = busmeter.run("check", "--passive")
if report.verdict == "fail":
    print([finding["message"] for finding in report.findings])
"""

from __future__ import annotations

import json
import os
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

__all__ = ["Error", "Report", "Verdict", "program", "run"]

Verdict = Literal["pass", "warn", "fail", "inconclusive"]

_NAME = "busmeter.exe" if os.name == "nt" else "busmeter"
# The others say what a run found, and come with a report.
_EXIT_USAGE = 2


class Error(RuntimeError):
    """busmeter refused the command, was killed, or wrote no report. A sick machine is not an error."""

    def __init__(self, message: str, exit_code: int | None = None) -> None:
        super().__init__(message)
        self.exit_code = exit_code


@dataclass(frozen=True)
class Report:
    """A run's outcome. `data` is the whole JSON report, which fits share/busmeter/report.schema.json."""

    verdict: Verdict
    exit_code: int
    findings: list[dict[str, Any]] = field(repr=False)
    results: list[dict[str, Any]] = field(repr=False)
    data: dict[str, Any] = field(repr=False)
    stderr: str = field(repr=False)


def program() -> Path:
    """The program that was installed with this module, or else the one on the PATH."""
    top = Path(__file__).parent.parent
    # pip's --target moves the program after it has recorded its place.
    places = [top / "bin" / _NAME]
    for distribution in metadata.distributions(name="busmeter", path=[str(top)]):
        places += [top / file for file in distribution.files or [] if file.name == _NAME]
    for place in places:
        # bash's completion has the same name.
        if place.is_file() and os.access(place, os.X_OK):
            return place.resolve()
    if found := shutil.which(_NAME):
        return Path(found)
    raise Error("the busmeter program is neither installed with this module nor on the PATH")


def run(*arguments: str | float | os.PathLike[str], env: Mapping[str, str] | None = None) -> Report:
    """Runs a command that writes a report, such as run("check", "--expect-gpus", 8).

    `env` adds to this process's environment. The option --deadline limits a run's time.
    """
    words = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in arguments]
    options_end = words.index("--") if "--" in words else len(words)
    words.insert(options_end, "--format=json")
    done = subprocess.run(
        [str(program()), *words],
        env={**os.environ, **(env or {})},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        check=False,
    )
    try:
        data = json.loads(done.stdout)
        report = Report(
            data["verdict"], done.returncode, data["findings"], data["results"], data, done.stderr
        )
    except (ValueError, KeyError, TypeError):
        report = None
    if report is None or done.returncode < 0 or done.returncode == _EXIT_USAGE:
        reason = done.stderr.strip() or f"busmeter ended with code {done.returncode} and no whole report"
        raise Error(reason, done.returncode)
    return report
