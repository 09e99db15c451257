"""The structure of src/: which folder may include which, and one definition of each type name."""

import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path, PurePosixPath

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "src"
MEASURING = ["os", "model", "inventory", "backend", "bench", "runner", "cluster"]
REPORTING = ["health", "import", "render", "compare"]
# What each top folder may include, besides itself and util.
ALLOWED = {
    "util": [],
    "os": [],
    "model": [],
    "inventory": ["os", "model"],
    "backend": ["os", "model", "inventory"],
    "bench": ["os", "model", "inventory", "backend"],
    "runner": ["os", "model", "inventory", "backend", "bench"],
    "cluster": ["os", "model", "inventory", "backend", "bench", "runner"],
    "health": ["model"],
    "import": ["os", "model"],
    "render": ["model"],
    "compare": ["os", "model", "health", "import"],
    "compat": [*MEASURING, *REPORTING],
    "cli": [*MEASURING, *REPORTING, "compat"],
}
# No build compiles both sides of a pair, so the two may define the same type.
TWINS = [
    ("os/posix/", "os/windows/"),
    ("backend/d3d12/vkd3d.c", "backend/d3d12/dxgi.c"),
]


@pytest.fixture(scope="module")
def sources():
    """The text of each C and CUDA file without its comments and, apart from includes, its strings."""
    skipped = re.compile(
        r'(#include "[^"]+")|/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])*\'', re.S
    )
    return {
        PurePosixPath(path.relative_to(SOURCE)): skipped.sub(lambda match: match[1] or " ", path.read_text())
        for path in sorted(SOURCE.rglob("*"))
        if path.suffix in (".c", ".h", ".cu", ".cuh")
    }


@pytest.fixture(scope="module")
def includes(sources):
    """Each file with each file that it includes. Generated headers have no folder, and are left out."""
    return [
        (path, PurePosixPath(name))
        for path, text in sources.items()
        for name in re.findall(r'#include "([^"]+/[^"]+)"', text)
    ]


def type_names(text):
    """The names that typedefs define. A body between braces counts as one word."""
    count = 1
    while count:
        text, count = re.subn(r"\{[^{}]*\}", " BODY ", text)
    for declaration in re.findall(r"\btypedef\b([^;]*);", text):
        if re.fullmatch(r"\s*(struct|union) +(\w+) +\2\s*", declaration):
            continue  # only announces a type, whose body is found below
        pointer = re.match(r"[^(]*\([\w\s]*\*\s*(\w+)\s*\)\s*\(", declaration)
        plain = re.sub(r"\[.*|\(.*", "", re.sub(r"__attribute__\(\(.*\)\)", "", declaration), flags=re.S)
        yield pointer[1] if pointer else re.findall(r"\w+", plain)[-1]
    yield from re.findall(r"\b(?:struct|union|enum) +(?!BODY\b)(\w+)\s+BODY", text)


def are_twins(first, second):
    first, second = sorted(map(str, (first, second)))
    return any(first.startswith(one) and second.startswith(other) for one, other in map(sorted, TWINS))


def test_every_top_folder_has_a_rule(sources):
    assert {path.parts[0] for path in sources} == set(ALLOWED)


def test_an_include_names_its_file_from_the_top_of_src(sources, includes):
    assert [f"{path}: {name}" for path, name in includes if name not in sources] == []
    for path, text in sources.items():
        for name in re.findall(r'#include "([^"/]+)"', text):
            assert path.parent / name not in sources, f"{path}: {name}"


@pytest.mark.parametrize("folder", ALLOWED)
def test_a_folder_includes_only_what_it_may(includes, folder):
    allowed = {folder, "util", *ALLOWED[folder]}
    own = [(path, name) for path, name in includes if path.parts[0] == folder]
    assert [f"{path}: {name}" for path, name in own if name.parts[0] not in allowed] == []


def test_no_folders_or_subfolders_form_a_cycle(includes):
    needs = defaultdict(dict)
    for path, name in includes:
        if path.parent != name.parent:
            needs[path.parent][name.parent] = f"{path} includes {name}"
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        pytest.fail("; ".join(needs[user][used] for used, user in pairwise(error.args[1])), pytrace=False)


def test_no_benchmark_includes_another(includes):
    def benchmark(path):
        return path.parts[1] if path.parts[0] == "bench" and len(path.parts) > 2 else None

    crossing = [
        f"{path}: {name}"
        for path, name in includes
        if benchmark(path) and benchmark(name) not in (None, "common", benchmark(path))
    ]
    assert crossing == []


def test_every_form_of_type_definition_is_recognised():
    text = """typedef struct { struct { int a; } b; } Plain; typedef struct Opaque Opaque;
        struct Tagged { int c; }; typedef int (*Pointer)(int);
        typedef Plain *Function(void (*f)(int)); typedef char Array[4];"""
    assert sorted(type_names(text)) == ["Array", "Function", "Plain", "Pointer", "Tagged"]


def test_no_type_name_is_defined_twice(sources):
    places = defaultdict(list)
    for path, text in sources.items():
        for name in set(type_names(text)):
            places[name].append(path)
    repeated = {
        name: " ".join(map(str, paths))
        for name, paths in places.items()
        if len(paths) > 1 and not (len(paths) == 2 and are_twins(*paths))
    }
    assert repeated == {}
