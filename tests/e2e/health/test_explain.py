"""busmeter explain, and the page of docs that it writes."""

import re

import pytest
from support.program import ROOT

ROWS = (ROOT / "src/model/finding_rows.h").read_text()
FINDINGS = re.findall(r'^ROW\(FINDING_\w+, "([^"]+)"', ROWS, re.MULTILINE)
CUDA_ERRORS = re.findall(r'\{(\d+), "(cuda\w+)"', (ROOT / "src/model/codes.c").read_text(), re.IGNORECASE)


def entry(run, title):
    """The entry with that title, which must hold a meaning and a next step."""
    assert (run.code, run.err) == (0, "")
    (found,) = [text for text in run.out.split("\n\n") if text.startswith(title)]
    assert re.fullmatch(r".+\n(  \S.*\n)+  Next: \S(.|\n)+", found)
    assert "(null)" not in found
    return " ".join(found.split())


def test_every_finding_has_its_own_entry(busmeter):
    assert len(set(FINDINGS)) == ROWS.count("ROW(") > 0
    for name in FINDINGS:
        run = busmeter("explain", name)
        entry(run, f"Finding {name} (")
        assert "\n\n" not in run.out


def test_every_exit_code_and_cuda_error_is_explained(busmeter):
    for code in range(6):
        entry(busmeter("explain", code), f"Exit code {code} (")
    assert {"100", "205", "802", "803", "804"} <= dict(CUDA_ERRORS).keys()
    for code, name in CUDA_ERRORS:
        for word in (code, name.lower()):
            entry(busmeter("explain", word), f"CUDA error {code} ({name})")


def test_an_entry_states_its_effect_threshold_and_next_step(busmeter):
    slow = entry(busmeter("explain", "HOST-LINK-SLOW"), "Finding host-link-slow (fail, exit 1 from check)")
    assert "55%" in slow
    entry(busmeter("explain", "corrupt"), "Finding corrupt (fail, exit 3)")
    assert "Next: Start Fabric Manager" in entry(busmeter("explain", "802"), "CUDA error")


def test_without_a_code_everything_is_listed_within_80_columns(busmeter):
    page = busmeter("explain").out
    assert len(page.split("\n\n")) == 6 + len(FINDINGS) + len(CUDA_ERRORS) + sum(
        len(busmeter("explain", table).out.split("\n\n")) for table in ("nccl", "superbench")
    )
    assert max(map(len, page.splitlines())) <= 80


@pytest.mark.parametrize(
    "words",
    [["-2"], ["nccl", "9"], ["800"], ["xid", "none"], ["xid", "0"], ["pcie"], [""], ["802", "803"], ["%s%n"]],
)
def test_an_unknown_code_is_refused_by_name(busmeter, words):
    run = busmeter("explain", *words)
    assert (run.code, run.out) == (2, "")
    assert f"'{words[-1]}'" in run.err


def test_the_markdown_has_a_row_for_every_finding(busmeter):
    rows = re.findall(r"(?m)^\| `([\w-]+)` \|", busmeter("explain", "--markdown").out)
    assert rows == re.findall(r'ROW\(\w+, "([\w-]+)"', ROWS)


def test_every_xid_of_the_catalog_has_a_meaning_and_an_action(busmeter):
    listed = busmeter("explain", "xid").out
    used = [
        8,
        11,
        13,
        25,
        31,
        32,
        *range(37, 42),
        *range(43, 49),
        54,
        *range(62, 81),
        *range(92, 108),
        *range(139, 173),
    ]
    assert [code for code in used if f"Xid {code} (" not in listed] == []
    fallen = busmeter("explain", "XID", "79").out
    assert "(fail)" in fallen and "off the bus" in fallen and "Reboot" in fallen
    assert "do not use" in busmeter("explain", "xid", "7").out
    assert "SXid 12020 (fail)" in busmeter("explain", "sxid", "12020").out
    assert all(kind in busmeter("explain", "100").out for kind in ("CUDA error 100", "Xid 100"))


@pytest.mark.parametrize(
    ("words", "titles"),
    [
        ("superbench 33", ["SuperBench code 33"]),
        ("superbench -1", ["SuperBench code -1"]),
        ("-1", ["SuperBench code -1"]),
        ("nccl 6", ["NCCL result 6"]),
        ("ncclSystemError", ["NCCL result 2"]),
        ("cuda 2", ["CUDA error 2"]),
        ("31", ["SuperBench code 31", "Xid 31"]),
    ],
)
def test_a_code_gets_each_meaning_that_it_has(busmeter, words, titles):
    run = busmeter("explain", *words.split())
    assert [line.split(" (")[0] for line in run.out.splitlines() if line[:1].strip()] == titles


@pytest.mark.parametrize("words", ["Xid 79", "sxid 12020", "CUDA  802", "nccl 6"])
def test_a_kind_and_its_code_may_come_as_one_word(busmeter, words):
    run = busmeter("explain", words)
    assert (run.code, run.out) == (0, busmeter("explain", *words.split()).out)


@pytest.mark.parametrize("verdict", ["pass", "warn", "fail", "inconclusive"])
def test_every_verdict_is_explained(busmeter, verdict):
    entry(busmeter("explain", verdict.upper()), f"Verdict {verdict} (exit ")
