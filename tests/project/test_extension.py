"""A new benchmark and a new check reach every format and `compare` through four rows in tables."""

import csv
import io
import json
import os
import shutil
import subprocess
from pathlib import Path

from support.program import BUSMETER, ROOT, SIMULATOR, execute

# File, the text to find, and what replaces it. None is in render/, import/ or compare/.
ROWS = [
    ("bench/benchmarks.c", "extern const Benchmark ", "extern const Benchmark tally_benchmark, "),
    ("bench/benchmarks.c", "    NULL,", "    &tally_benchmark,\n    NULL,"),
    ("model/result_kinds.c", "const ResultKind", "extern const ResultKind tally_kind;\nconst ResultKind"),
    ("model/result_kinds.c", "NULL,", "&tally_kind, NULL,"),
    ("model/finding_rows.h", "ROW(", 'ROW(FINDING_TALLY_LOW, "tally-low", FAULT, "Few.", "Retry.")\nROW('),
    ("health/check_table.h", 'CHECK("', 'CHECK("tally-rate", SCOPE_DEVICE, NEEDS_RUN, check_tally)\nCHECK("'),
]  # fmt: skip


def build_extended(folder):
    for name in ("src", "cmake"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("CMakeLists.txt", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    shutil.copytree(Path(__file__).parent / "extension", folder / "src/bench/tally")
    for name, old, new in ROWS:
        text = (folder / "src" / name).read_text()
        assert old in text, name
        (folder / "src" / name).write_text(text.replace(old, new, 1))
    # A build type without flags does not optimise, which halves the time. A progress message costs a process.
    quick = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_RULE_MESSAGES=OFF"]
    for command in (
        ["cmake", "-S", folder, "-B", folder / "build", *quick],
        ["cmake", "--build", folder / "build", "--target", "busmeter", "--parallel", str(os.cpu_count())],
    ):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
    return folder / "build/busmeter"


def test_an_added_benchmark_and_check_reach_every_format_and_compare(tmp_path):
    program = build_extended(tmp_path)
    machine = tmp_path / "machine.json"
    machine.write_text(json.dumps({"gpus": [{}, {}], "peer": {}, "memory": 256 << 20}))
    check = [SIMULATOR, machine, program, "check"]
    files = {
        extension: tmp_path / f"run.{extension}"
        for extension in ("json", "csv", "md", "html", "prom", "svg", "txt")
    }
    assert execute([*check, *(word for path in files.values() for word in ("--output", path))]).code == 1
    texts = {extension: path.read_text() for extension, path in files.items()}

    report = json.loads(texts["json"])
    tallies = [r for r in report["results"] if r["test"] == "tally"]
    assert [(r["device"], r["value"], r["widgets"]) for r in tallies] == [
        ("gpu0", 1000, 4711),
        ("gpu1", 500, 4711),
    ]
    assert [c["outcome"] for c in report["checks"] if c["name"] == "tally-rate"] == ["pass", "fail"]
    assert [(f["code"], f["devices"]) for f in report["findings"] if f["severity"] == "fail"] == [
        ("tally-low", ["gpu1"])
    ]
    rows = [row for row in csv.DictReader(io.StringIO(texts["csv"])) if row["test"] == "tally"]
    assert [(row["device"], json.loads(row["other"])["colour"], float(row["value"])) for row in rows] == [
        ("gpu0", "teal", 1000),
        ("gpu1", "teal", 500),
    ]
    for extension in ("md", "html", "txt"):
        assert all(word in texts[extension] for word in ("teal", "op/s", "tallies too slowly")), extension
    assert 'code="tally-low"' in texts["prom"] and "busmeter_tally_operations_per_second{" in texts["prom"]

    # A build without the rows still gives the saved verdict, and so does the build with them.
    for reader in (program, BUSMETER):
        again = execute([reader, "check", files["json"], "--format", "json"])
        assert (again.code, "tally-low" in [f["code"] for f in json.loads(again.out)["findings"]]) == (
            1,
            True,
        )

    for key in ("value", "low", "high", "peak", "trough"):
        tallies[0][key] *= 0.7
    (tmp_path / "later.json").write_text(json.dumps(report))
    compared = execute([program, "compare", files["json"], tmp_path / "later.json", "--format", "json"])
    (regression,) = (f for f in json.loads(compared.out)["findings"] if f["code"] == "regression")
    assert (compared.code, regression["devices"], "tally" in regression["message"]) == (1, ["gpu0"], True)

    broken = execute(check, env={"TALLY_CORRUPTS": 1})
    assert (broken.code, "a widget was lost" in " ".join(broken.out.split())) == (3, True)
