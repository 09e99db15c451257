"""Every command in cramped or foreign surroundings, and beside another run."""

import json
import os
import re
import resource
import subprocess

import pytest
from pytest import approx
from support.program import BUSMETER
from support.simulator import SimulatedMachine
from support.stress import DROP_INS, EVERYTHING, PAIR, words

MIB = 2**20
FORMATS = ["text", "json", "csv", "markdown", "html", "prometheus", "svg"]
# Each asks for a gigabyte or more of the host's memory.
GREEDY = {
    "copy": "--api cuda --from host --to 0 --size 1GiB",
    "cpu": "--api cpu --size 1GiB",
    "cpu-together": "--api cpu --size 1GiB --traffic all --operation read",
    "sum": "sum --elements 1e9 --no-cuda",
}
CONTROL_GROUPS = {
    "v1": ("7:memory:/job/step", "memory/job/memory.limit_in_bytes"),
    "v2": ("0::/job/step", "job/memory.max"),
    "v2-high": ("0::/job/step", "job/step/memory.high"),
}
# Root heeds permissions once it has lost the capability not to.
HEEDING_PERMISSIONS = ["setpriv", "--bounding-set", "-dac_override"] if os.geteuid() == 0 else []

unsanitized = pytest.mark.skipif(
    b"__asan_init" in BUSMETER.read_bytes(), reason="ASan reserves terabytes of address space"
)


@pytest.fixture
def machine(tmp_path):
    return SimulatedMachine(PAIR, tmp_path / "machine")


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))


def keep_one_cpu():
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])


def assert_sound(run, name):
    assert (run.code, run.err) == (0, "")
    if name in DROP_INS:
        assert re.search(r"\d\.\d", run.out)
        return
    assert run.report["verdict"] == "pass"
    assert name == "info" or run.results(status="ok")
    for result in run.results(test="transfer", source="gpu0", target="gpu1", route="direct", unit="GB/s"):
        assert result["value"] == approx(PAIR["peer"]["direct"], rel=0.02)


def assert_refused_for_lack_of_memory(run):
    assert run.code == 4, run.err
    assert run.results(cause="no-room")
    assert {result["status"] for result in run.results()} == {"skipped"}


@unsanitized
@pytest.mark.parametrize("name", EVERYTHING)
def test_512_mib_of_address_space_are_enough(machine, name):
    assert_sound(machine.run(*words(name), preexec_fn=cap_memory), name)


@unsanitized
@pytest.mark.parametrize("arguments", ["", "--api cpu --traffic all", "latency --only memory"])
def test_default_sizes_shrink_to_fit_the_address_space(machine, arguments):
    run = machine.run(*arguments.split(), "--format", "json", preexec_fn=cap_memory)
    assert run.code == 0, run.err
    assert run.results(status="ok") and not run.results(status="failed")


@unsanitized
@pytest.mark.parametrize("name", GREEDY)
def test_what_exceeds_the_address_space_is_skipped(machine, name):
    run = machine.run(*GREEDY[name].split(), "--format", "json", preexec_fn=cap_memory)
    assert_refused_for_lack_of_memory(run)


def confine(machine, kind, limit):
    membership, limit_file = CONTROL_GROUPS[kind]
    for path, text in (("proc/self/cgroup", membership), (f"sys/fs/cgroup/{limit_file}", limit)):
        (machine.root / path).parent.mkdir(parents=True)
        (machine.root / path).write_text(f"{text}\n")


@pytest.mark.parametrize("kind", CONTROL_GROUPS)
@pytest.mark.parametrize("name", GREEDY)
def test_what_exceeds_a_control_groups_limit_is_not_tried(machine, name, kind):
    confine(machine, kind, 512 * MIB)
    run = machine.run(*GREEDY[name].split(), "--format", "json")
    assert_refused_for_lack_of_memory(run)
    assert run.stats["peak_pinned_bytes"] < MIB


@pytest.mark.parametrize("kind", CONTROL_GROUPS)
def test_default_sizes_shrink_to_fit_a_control_group(machine, kind):
    confine(machine, kind, 16 * MIB)
    run = machine.run("--api", "cuda", "--from", "host", "--to", "0", "--format", "json")
    assert_sound(run, "bandwidth")
    assert MIB < run.stats["peak_pinned_bytes"] < 16 * MIB


@pytest.mark.parametrize("name", EVERYTHING)
def test_one_cpu_and_a_read_only_directory_are_enough(machine, tmp_path, name):
    folder = tmp_path / "read-only"
    folder.mkdir(0o555)
    env = {"HOME": folder, "TMPDIR": folder}
    run = machine.run(*words(name), cwd=folder, env=env, wrapper=HEEDING_PERMISSIONS, preexec_fn=keep_one_cpu)
    assert_sound(run, name)
    assert name in DROP_INS or run.report["host"]["cpu"]["usable_cores"] == 1


@pytest.mark.parametrize("name", ["bandwidth", "info", "check", "latency", "sum", "gpu_bandwidth_bonanza"])
def test_output_to_a_read_only_directory_is_refused_before_measuring(machine, tmp_path, name):
    folder = tmp_path / "read-only"
    folder.mkdir(0o555)
    file = "saved.csv" if name in DROP_INS else "saved.json"
    run = machine.run(*words(name), "--output", file, cwd=folder, wrapper=HEEDING_PERMISSIONS)
    assert (run.code, run.stats["calls"]) == (1 if name in DROP_INS else 2, {})
    assert f"cannot write '{file}': Permission denied" in run.err + run.out


def test_storage_that_is_read_only_is_skipped(machine, tmp_path):
    folder = tmp_path / "read-only"
    folder.mkdir(0o555)
    arguments = ("latency", "--only", "storage-read-4k", "--dir", folder, "--format", "json")
    run = machine.run(*arguments, wrapper=HEEDING_PERMISSIONS)
    assert (run.code, "Permission denied" in run.result(status="skipped")["reason"]) == (4, True)


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "ISO-8859-1", folder / "de_DE"], check=True)
    env = {"LOCPATH": str(folder), "LC_ALL": "de_DE"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=env) == b"1,0"
    return env


def test_a_decimal_comma_changes_no_format_and_no_option(machine, tmp_path, german):
    saved = tmp_path / "saved.json"
    run = machine.run("--api", "cuda", "--size", "8.5K", "--duration", "0.01", "--output", saved, env=german)
    assert " 55.4 " in run.out
    assert {result["bytes"] for result in json.loads(saved.read_text())["results"]} == {8704}
    for form in FORMATS:
        here, there = (machine.run("report", saved, "--format", form, env=env) for env in (None, german))
        assert (there.code, there.out) == (0, here.out)
        assert re.search(r"55\.4|5\.54|554000", there.out)


@pytest.mark.parametrize("name", [*DROP_INS, "info", "latency", "sum"])
def test_a_decimal_comma_reaches_no_commands_text(machine, german, name):
    here, there = (machine.run(*words(name, "text"), env=env) for env in (None, german))
    assert there.code == 0
    assert re.search(r"\d\.\d", there.out)
    assert re.findall(r"\d,\d", there.out) == re.findall(r"\d,\d", here.out)


@pytest.mark.parametrize("name", ["bandwidth", "sum", "info"])
def test_two_runs_at_once_share_a_directory_and_a_file(machine, tmp_path, name):
    folder = tmp_path / "shared"
    folder.mkdir()
    processes = [machine.start(*words(name), "--output", "saved.json", cwd=folder) for _ in range(2)]
    runs = [machine.finish(process) for process in processes]
    assert [run.code for run in runs] == [0, 0]
    assert os.listdir(folder) == ["saved.json"]
    assert json.loads((folder / "saved.json").read_text()) in [run.report for run in runs]
    for run in runs:
        assert {result["status"] for result in run.results()} <= {"ok"}
