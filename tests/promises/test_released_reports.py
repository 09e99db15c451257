"""Every report that a release saved opens whole, keeps its verdict, and can be shown in every format."""

import json

import pytest
from support import releases
from support.program import BUSMETER

INTERFACES = releases.read_interfaces()
# Judging may improve, so the reader works these out again.
WORKED_OUT_ANEW = ("findings", "verdict", "version")

pytestmark = pytest.mark.parametrize(
    "path",
    [
        releases.reports_of(version) / name
        for version, interface in INTERFACES.items()
        for name in interface["reports"]
    ],
    ids=lambda path: f"{path.parents[1].name} {path.stem}",
)


def leaves(value, path=()):
    """Yields each plain value with its path, and the length of each array."""
    if isinstance(value, dict):
        yield path, "object"
        for key, item in value.items():
            yield from leaves(item, (*path, key))
    elif isinstance(value, list):
        yield path, f"array of {len(value)}"
        for index, item in enumerate(value):
            yield from leaves(item, (*path, index))
    else:
        yield path, value


def is_same(saved, read):
    """A figure derived from others that were rounded when saved may differ in its last digits."""
    if type(saved) is float and type(read) in (int, float):
        return read == pytest.approx(saved, rel=1e-5)
    return saved == read and isinstance(saved, bool) == isinstance(read, bool)


def test_every_key_and_value_comes_back(busmeter, path):
    saved = json.loads(path.read_text())
    run = busmeter("report", path, "--format", "json")
    assert (run.code, run.err) == (0, "")
    read = dict(leaves(run.report))
    kept = {key: value for key, value in saved.items() if key not in WORKED_OUT_ANEW}
    changed = {
        where: (value, read.get(where, "missing"))
        for where, value in leaves(kept)
        if where not in read or not is_same(value, read[where])
    }
    assert changed == {}
    assert run.report["verdict"] == saved["verdict"]


def test_check_csv_and_prometheus_give_what_the_release_gave(path):
    released = INTERFACES[path.parents[1].name]["reports"][path.name]
    releases.assert_kept(released, releases.observe_saved(BUSMETER, path))


def test_every_format_shows_it(busmeter, path):
    saved = json.loads(path.read_text())
    # The report of info has no results, and so no CSV.
    for form in (
        "text",
        "markdown",
        "html",
        "prometheus",
        "svg",
        *([] if saved["command"] == "info" else ["csv"]),
    ):
        run = busmeter("report", path, "--format", form)
        assert (run.code, run.err) == (0, ""), form
        assert run.out.strip(), form
        if form in ("text", "markdown", "html") and saved["command"] != "compare":
            assert saved["host"]["name"] in run.out, form
        if form == "csv" and saved["command"] != "compare":
            assert len(run.out.splitlines()) == 1 + len(saved["results"])
