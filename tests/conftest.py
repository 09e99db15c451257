"""Fixtures that run the built program as a user would: on this machine, on lavapipe, or simulated."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")
from support import simulator  # noqa: E402
from support.program import BUSMETER, ROOT, SIMULATOR, VALIDATION, execute, shim  # noqa: E402

pytest_plugins = ["support.chromium", "support.edited_reports", "support.wine"]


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
        return [sys.executable, "-S", SIMULATOR, path]

    return prefix


@pytest.fixture
def simulate():
    """simulate(machine, *arguments) runs it on a simulated machine."""
    return simulator.simulate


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
        "LSAN_OPTIONS": f"suppressions={ROOT / 'tests/support/lsan.supp'}:print_suppressions=0",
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
