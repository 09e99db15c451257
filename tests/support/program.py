"""Where the built program is, how to run it, and what a run returned."""

import json
import os
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import jsonschema

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUSMETER_BUILD", ROOT / "build")).resolve()
BUSMETER = BUILD / "busmeter"
SIMULATOR = ROOT / "tests" / "sim" / "run"
SHIMS = BUILD / "tests" / "fakes" / "shim"
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}
os.environ.setdefault("BUSMETER_SIM_LIBS", str(BUILD / "tests" / "sim"))

VALIDATOR = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "report.schema.json").read_text()))

# Only ends a test that is stuck; no test asserts how long it took.
STUCK_SECONDS = 300


def shim(name):
    """The environment that preloads tests/fakes/shim/NAME.c."""
    library = SHIMS / f"lib{name}.so"
    assert library.exists()
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "verify_asan_link_order=0"}


def faked(**variables):
    return {**shim("fake_system"), **{f"FAKE_{name.upper()}": value for name, value in variables.items()}}


@dataclass
class Run:
    code: int
    out: str
    err: str
    stats: dict = field(default_factory=dict)

    @cached_property
    def report(self):
        """The JSON on standard output. One of busmeter's own must fit the schema."""
        report = json.loads(self.out)
        if "format_version" in report:
            # One result of each shape, since validating takes a millisecond for each.
            shapes = {(*result, result["status"]): result for result in report["results"]}
            VALIDATOR.validate({**report, "results": list(shapes.values())})
        return report

    def results(self, **keys):
        """The results that have these values; `source` and `target` stand for "from" and "to"."""
        wanted = {{"source": "from", "target": "to"}.get(key, key): value for key, value in keys.items()}
        return [r for r in self.report["results"] if all(r.get(k) == v for k, v in wanted.items())]

    def result(self, **keys):
        (only,) = self.results(**keys)
        return only

    def findings(self, code=None):
        return [f for f in self.report["findings"] if code in (None, f["code"])]


def environment(changes=None):
    """This process's environment in the C locale. A variable that `changes` sets to None is removed."""
    merged = {**os.environ, "LC_ALL": "C", **(changes or {})}
    return {key: str(value) for key, value in merged.items() if value is not None}


def execute(command, env=None, **options):
    done = subprocess.run(
        [str(word) for word in command],
        env=environment(env),
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=STUCK_SECONDS,
        check=False,
        **options,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)
