"""Runs the built program as a user would: on this machine, on lavapipe, or on a simulated machine."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import jsonschema
import pytest

pytest_plugins = ["compared", "wine"]

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUSMETER_BUILD", ROOT / "build")).resolve()
BUSMETER = BUILD / "busmeter"
SIMULATOR = ROOT / "tests" / "sim" / "run"
SHIMS = BUILD / "tests" / "unit" / "shim"
VALIDATION = {
    "VK_INSTANCE_LAYERS": "VK_LAYER_KHRONOS_validation",
    "VK_LAYER_ENABLES": "VK_VALIDATION_FEATURE_ENABLE_SYNCHRONIZATION_VALIDATION_EXT",
}
os.environ.setdefault("BUSMETER_SIM_LIBS", str(BUILD / "tests" / "sim"))

VALIDATOR = jsonschema.Draft202012Validator(json.loads((ROOT / "docs" / "report.schema.json").read_text()))

# Only ends a test that is stuck; no test asserts how long it took.
STUCK_SECONDS = 300


def shim(name):
    """The environment that preloads tests/unit/shim/NAME.c."""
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


def execute(command, env=None, **options):
    """Runs a command. A variable that `env` sets to None is removed."""
    merged = {**os.environ, "LC_ALL": "C", **(env or {})}
    done = subprocess.run(
        [str(word) for word in command],
        env={key: str(value) for key, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        errors="surrogateescape",
        timeout=STUCK_SECONDS,
        check=False,
        **options,
    )
    assert "Sanitizer" not in done.stderr and "runtime error" not in done.stderr, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def busmeter():
    """busmeter(*arguments) runs it on this machine."""
    return lambda *arguments, **options: execute([BUSMETER, *arguments], **options)


@pytest.fixture
def simulated_command(tmp_path):
    """simulated_command(machine) gives the words that run a command on that machine."""

    def prefix(machine):
        path = tmp_path / "machine.json"
        path.write_text(json.dumps(machine))
        return [SIMULATOR, path]

    return prefix


@pytest.fixture
def simulate(simulated_command, tmp_path):
    """simulate(machine, *arguments) runs it on a simulated machine, whose driver must see no misuse."""

    def run(machine, *arguments, program=BUSMETER, env=None, **options):
        stats = tmp_path / "stats.json"
        env = {"BUSMETER_SIM_STATS": stats, "CUDA_VISIBLE_DEVICES": None, **(env or {})}
        done = execute([*simulated_command(machine), program, *arguments], env=env, **options)
        assert done.code != 125, done.err
        done.stats = json.loads(stats.read_text())
        assert done.stats["gate_timeouts"] == 0
        assert done.stats["rejected"] == {}
        return done

    return run


@pytest.fixture
def measure(simulate):
    """Like simulate, through CUDA alone and with a JSON report."""
    return lambda machine, *arguments, **options: simulate(
        machine, "--api", "cuda", "--format", "json", *arguments, **options
    )


@pytest.fixture
def lavapipes(tmp_path):
    """The environment for two devices: the loader makes one of each manifest."""
    manifests = sorted(
        Path("/usr/share/vulkan/icd.d").glob("lvp_icd*.json"), key=lambda path: "86." in path.name
    )
    assert manifests, "lavapipe is not installed"
    files = f"{manifests[0]}:{shutil.copy(manifests[0], tmp_path / 'second.json')}"
    return {
        "VK_ICD_FILENAMES": files,
        "VK_DRIVER_FILES": files,
        # Mesa's device chooser would look for a display, and complain.
        "NODEVICE_SELECT": "1",
        **shim("keep_loaded"),
        "LSAN_OPTIONS": f"suppressions={ROOT / 'tests' / 'lsan.supp'}:print_suppressions=0",
        **VALIDATION,
    }


@pytest.fixture
def sanitized(tmp_path):
    """sanitized(tool, *arguments) runs it on a real GPU under compute-sanitizer, which must find nothing."""
    sanitizer = shutil.which("compute-sanitizer", path=os.environ["PATH"] + ":/usr/local/cuda/bin")
    if sanitizer is None:
        pytest.skip("compute-sanitizer is not installed")

    def run(tool, *arguments):
        log = tmp_path / "sanitizer.log"
        watching = [sanitizer, "--tool", tool, "--target-processes", "all", "--log-file", log]
        done = execute([*watching, BUSMETER, *arguments, "--format", "json", "--timeout", "120s"])
        text = log.read_text()
        # Only the worker process calls CUDA, so this is what the tool says if it did not follow it there.
        assert "before first instrumented API call" not in text, text
        assert set(re.findall(r"SUMMARY: (\d+) (?:error|hazard)", text)) == {"0"}, text
        assert done.code == 0, done.err
        return done

    return run
