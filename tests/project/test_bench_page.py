"""The benchmarks' writing of docs/performance.md."""

import importlib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs" / "performance.md").read_text()


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench")
    return importlib.import_module


def test_every_suite_has_a_place(bench):
    assert [suite for suite in bench("run").SUITES if not bench("page").has_table(PAGE, suite)] == []


def test_a_table_replaces_its_own_and_nothing_else(bench):
    page = "a\n<!-- x -->\nold\n<!-- end -->\nb\n<!-- y -->\nkept\n<!-- end -->\n"
    assert bench("page").with_table(page, "x", r"new \1") == page.replace("old", r"new \1")
