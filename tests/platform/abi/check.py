#!/usr/bin/env python3
"""Checks busmeter's CUDA, NVML and NCCL declarations against NVIDIA's cuda.h, nvml.h and nccl.h.

Each declaration becomes a static assertion that $CC (gcc or clang) judges. Text that this script cannot
read as a declaration is a failure too, so nothing in a header goes unchecked.
"""

from __future__ import annotations

import argparse
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Header:
    ours: str
    theirs: str
    result_type: str


@dataclass(frozen=True)
class Check:
    subject: str
    condition: str


HEADERS = (
    Header("backend/cuda/abi.h", "cuda.h", "CUresult"),
    Header("inventory/nvml_abi.h", "nvml.h", "nvmlReturn_t"),
    Header("backend/cuda/nccl_abi.h", "nccl.h", "ncclResult_t"),
)
COMMENT = r"/\*.*?\*/"
GUARDS = r"^#(pragma once|include <\w+\.h>)$"
ENUM = r"\benum \{([^{}]*)\};"
STRUCT = r"\btypedef (?:struct|union) \{((?:[^{}]|\{[^{}]*\})*)\} (\w+);"
INNER_STRUCT = r"\bstruct \{([^{}]*)\} (\w+);"
MEMBER = r"(\w+) *(?:\[\w+\])* *[;,]"
SCALAR = r"\btypedef ([\w *]+?)(\w+);"
FUNCTION = r"\b(X|TEXT)\((\w+), *(\([^()]*\))\)"
ATTRIBUTE = r"\bROW\((\w+), (\d+)\)"
ATTRIBUTE_ENUM = r"#define CUDA_ATTRIBUTE_ID\(.*\nenum \{ CUDA_ATTRIBUTES\(CUDA_ATTRIBUTE_ID\) \};"
FUNCTION_LIST = r"^#define \w+\((X|TEXT|ROW)\)"


def same_type(first: str, second: str) -> str:
    return f"__builtin_types_compatible_p({first}, {second})"


def constant_checks(match: re.Match[str]) -> Iterator[Check]:
    for enumerator in filter(str.strip, match[1].split(",")):
        name = enumerator.split("=")[0].strip()
        yield Check(f"constant {name}", f"(long long)ours_{name} == (long long)({name})")


def scalar_checks(match: re.Match[str]) -> Iterator[Check]:
    yield Check(f"typedef {match[2]}", same_type(f"ours_{match[2]}", match[2]))


def struct_checks(match: re.Match[str]) -> Iterator[Check]:
    name = match[2]
    yield Check(f"size of {name}", f"sizeof(ours_{name}) == sizeof({name})")
    yield Check(f"alignment of {name}", f"_Alignof(ours_{name}) == _Alignof({name})")
    fields = re.findall(MEMBER, re.sub(INNER_STRUCT, "", match[1]))
    for body, inner in re.findall(INNER_STRUCT, match[1]):
        fields += [f"{inner}.{field}" for field in re.findall(MEMBER, body)]
    for field in fields:
        offsets = (f"__builtin_offsetof({struct}, {field})" for struct in (f"ours_{name}", name))
        ours, theirs = (f"__typeof__((({struct} *)0)->{field})" for struct in (f"ours_{name}", name))
        yield Check(f"offset of {name}.{field}", " == ".join(offsets))
        yield Check(f"size of {name}.{field}", f"sizeof({ours}) == sizeof({theirs})")
        # A member that is itself declared here has checks of its own, and must be NVIDIA's type of that name.
        declared = re.search(rf"(\w+_t|CU\w+) +{field};", match[1])
        yield Check(f"type of {name}.{field}", same_type(declared[1] if declared else ours, theirs))


DECLARATIONS: tuple[tuple[str, Callable[[re.Match[str]], Iterator[Check]]], ...] = (
    (ENUM, constant_checks),
    (STRUCT, struct_checks),
    (SCALAR, scalar_checks),
)


def translate(header: Header, text: str) -> tuple[list[str], list[Check], str]:
    """Returns C that declares both sides, the checks to make of it, and the text that was not understood."""
    text = re.sub(COMMENT, "", text, flags=re.DOTALL).replace("\\\n", "")
    text = re.sub(ATTRIBUTE, r"enum {CU_DEVICE_ATTRIBUTE_\1 = \2};", re.sub(ATTRIBUTE_ENUM, "", text))
    text = re.sub(f"{GUARDS}|{FUNCTION_LIST}", "", text, flags=re.MULTILINE)
    lines = [f"#include <{header.theirs}>"]
    checks: list[Check] = []
    for macro, name, parameters in re.findall(FUNCTION, text):
        # dlsym takes the name literally, so a macro that redirects it to another version must not count.
        lines.append(f"#undef {name}")
        result = "const char *" if macro == "TEXT" else header.result_type
        prototype = same_type(f"__typeof__({name})", f"{result} {parameters}")
        checks.append(Check(f"prototype of {name}", prototype))
    declarations = text = re.sub(FUNCTION, "", text)
    for pattern, checks_of in DECLARATIONS:
        checks += [check for match in re.finditer(pattern, text) for check in checks_of(match)]
        text = re.sub(pattern, "", text)
    names = set(re.findall(r"\bours_(\w+)", " ".join(check.condition for check in checks)))
    renamed = re.sub(r"\w+", lambda word: f"ours_{word[0]}" if word[0] in names else word[0], declarations)
    return [*lines, renamed], checks, " ".join(text.split())


def find_problems(header: Header, source: Path, include_folders: list[Path]) -> list[str]:
    lines, checks, unread = translate(header, (source / header.ours).read_text())
    if unread or not checks:
        return [f"cannot check this text: {unread}"]
    lines += ['#line 1 "checks"', *(f'_Static_assert({check.condition}, "");' for check in checks)]
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-std=c17", "-fsyntax-only", "-w", "-xc", "-"]
    result = subprocess.run(
        [*compiler, *(f"-I{folder}" for folder in include_folders)],
        input="\n".join(lines) + "\n",
        capture_output=True,
        text=True,
        env={**os.environ, "LC_ALL": "C"},
        check=False,
    )
    if result.returncode == 0:
        print(f"{header.ours}: {len(checks)} checks against {header.theirs} pass")
        return []
    failed = sorted(
        {int(line) for line in re.findall(r"^checks:(\d+):\d+: error", result.stderr, re.MULTILINE)}
    )
    return [f"{checks[line - 1].subject} does not match {header.theirs}" for line in failed] or [
        result.stderr
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "include", metavar="INCLUDE_DIR", type=Path, nargs="+", help="where NVIDIA's headers are"
    )
    parser.add_argument("--source", type=Path, default=Path(__file__).resolve().parents[3] / "src")
    options = parser.parse_args()
    for header in HEADERS:
        if not any((folder / header.theirs).is_file() for folder in options.include):
            parser.error(f"no INCLUDE_DIR has {header.theirs}")
    problems = [
        f"{header.ours}: {problem}"
        for header in HEADERS
        for problem in find_problems(header, options.source, options.include)
    ]
    for problem in problems:
        print(problem, file=sys.stderr)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
