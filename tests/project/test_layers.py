"""The folders of src/ depend on each other one way only."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

SOURCE = Path(__file__).parents[2] / "src"


def includes():
    found = defaultdict(set)
    for path in SOURCE.rglob("*.[ch]*"):
        folder = path.relative_to(SOURCE).parts[0]
        found[folder] |= set(re.findall(r'#include "(\w+)/', path.read_text())) - {folder}
    return found


def test_no_two_folders_need_each_other():
    assert next(TopologicalSorter(includes()).static_order()) == "base"


def test_what_follows_the_report_knows_nothing_of_measuring():
    for folder in ("report", "judge", "read", "render"):
        assert includes()[folder] <= {"base", "os", "sample", "report", "judge"}, folder
