"""What compare says of a fleet beyond its figures: absent nodes, drift, readings, and the answer on top."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from support.edited_reports import copied, save, scaled, words
from support.jobs import Job
from support.jobs import node as job_node
from support.program import ROOT
from support.simulator import SMALL_BUFFERS, simulate

MACHINE = {**job_node(), **SMALL_BUFFERS}


@pytest.fixture(scope="module")
def reports():
    """One sound node's report of each of these commands."""
    commands = {
        "check": ["check"],
        "passive": ["check", "--passive"],
        "burn": ["check", "--burn", "2s"],
        "collectives": ["collectives", "--size", "1KiB,1GiB"],
    }
    return {
        name: simulate(job_node() if name == "collectives" else MACHINE, *command, "--format", "json").report
        for name, command in commands.items()
    }


@pytest.fixture
def compare(busmeter, tmp_path):
    """compare(reports) saves a list as hosts n1, n2 and so on, or a dict by its keys, and compares all."""
    folder = tmp_path / "results"
    folder.mkdir()

    def run(reports, *options, form="json", **keys):
        named = reports if isinstance(reports, dict) else {f"n{i}": r for i, r in enumerate(reports, 1)}
        for name, report in named.items():
            save(folder / f"{name}.json", {**report, "host": {**report["host"], "name": name}})
        return busmeter("compare", folder, "--format", form, *options, **keys)

    return run


def edited(report, path, value):
    report = copied(report)
    *steps, last = [int(step) if step.isdigit() else step for step in path.split(".")]
    place = report
    for step in steps:
        place = place[step]
    place[last] = value
    return report


def named(run):
    return [(f["code"], f["host"], *f["devices"]) for f in run.findings()]


def answer(run):
    return [run.report["comparison"].get(key) for key in ("sound", "warned", "unknown", "sick", "exclude")]


def test_nodes_that_never_reported_are_named_and_leave_it_inconclusive(compare, reports):
    fleet = {name: reports["check"] for name in ("n001", "n002", "n005", "n006")}
    assert (compare(fleet).code, compare({}, "--nodes", "n[001-002,005-006]").code) == (0, 0)
    run = compare({}, "--nodes", "n[001-007]")
    assert (run.code, named(run)) == (4, [("node-missing", f"n00{i}") for i in (3, 4, 7)])
    assert answer(run) == [4, 0, 3, 0, "n[003-004,007]"]


@pytest.mark.parametrize(
    ("hosts", "listed", "missing"),
    [
        (["a.site.test", "b.site.test"], "a,B", []),
        (["a", "b"], "a.site.test,b.site.test", []),
        (["a.one.test", "b.one.test"], "a.two.test,b.one.test", ["a.two.test"]),
        (["10.0.0.1", "10.0.0.2"], "10.0.0.[1-3]", ["10.0.0.3"]),
        (["n1", "n2"], "n01,n2,n01", ["n01"]),
    ],
)
def test_a_name_matches_with_or_without_its_domain(compare, reports, hosts, listed, missing):
    run = compare(dict.fromkeys(hosts, reports["check"]), "--nodes", listed)
    assert [finding["host"] for finding in run.findings()] == missing


@pytest.mark.parametrize(
    "content",
    [
        b"n1\nn2\nn3\nn4\n",
        b"n[1-4]",
        b"\xef\xbb\xbfn1,n2\r\n\r\n  n[3-4]\t\r\n",
        "n1\r\nn[2-4]\r\n".encode("utf-16"),
        b"# rack 1\nn1 slots=8 max_slots=8\nn2 # new\nn3:8\nn4\nn4\n",
    ],
)
def test_a_file_of_hosts_is_read_as_people_save_it(compare, reports, tmp_path, content):
    (tmp_path / "hosts").write_bytes(content)
    run = compare([reports["check"]] * 3, "--nodes", f"@{tmp_path / 'hosts'}")
    assert named(run) == [("node-missing", "n4")]


@pytest.mark.parametrize(
    ("listed", "why"),
    [
        ("n[1-100001]", "100000"),
        ("n[1-999999999999]x[1-999999999999]", "100000"),
        ("n[1-", "n[1-"),
        ("n[3-1]", "n[3-1]"),
        (",", "names no host"),
        ("racks/hosts", "a file is given as @FILE"),
        ("a;b", "'a;b' is no host's name"),
        ("@absent", "No such file"),
    ],
)
def test_a_bad_host_list_is_refused_with_its_cause(compare, reports, tmp_path, listed, why):
    run = compare([reports["check"]] * 2, "--nodes", listed, cwd=tmp_path)
    assert (run.code, run.out, why in run.err) == (2, "", True), run.err


def test_the_longest_host_list_makes_one_line(compare, reports):
    run = compare([reports["check"]] * 2, "--nodes", "n[1-100000]", form="text")
    assert (run.code, "  --exclude=n[3-100000]" in run.out.splitlines()) == (4, True)
    assert len(run.out.splitlines()) < 80


def aged(report, hours):
    return {**report, "started": f"{datetime.now(UTC) - timedelta(hours=hours):%Y-%m-%dT%H:%M:%SZ}"}


def test_a_report_is_stale_beside_its_fleet_or_beyond_max_age(compare, reports):
    fleet = [aged(reports["check"], hours) for hours in (100, 120, 200, 200, 200, -5000)]
    run = compare(fleet)
    assert (run.code, named(run)) == (0, [("stale", f"n{i}") for i in (3, 4, 5)])
    assert "4 days before the newest" in run.findings()[0]["message"]
    assert answer(run) == [3, 0, 3, 0, "n[3-5]"]
    assert named(compare([], "--max-age", "110h")) == [("stale", f"n{i}") for i in (2, 3, 4, 5)]


@pytest.mark.parametrize("command", ["check", "passive"])
@pytest.mark.parametrize(
    ("path", "value", "text"),
    [
        ("host.kernel", "5.4.0", "kernel is 5.4.0, where its group's is 6.8.0"),
        ("host.bios", "1.2", "firmware is 1.2, where its group's is 2.0"),
        ("nvml", "535.1", "driver is 535.1, where its group's is 580.65.06"),
        ("devices.1.vbios", "96.00.30", "VBIOS is 96.00.30 on gpu1, where its group's is 96.00.99.00.01"),
        ("devices.1.nvml.ecc", False, "ECC mode is off on gpu1, where its group's is on"),
        ("devices.1.nvml.power_limit_watts", 690, "power limit is 690 W on gpu1, where its group's is 700 W"),
        ("devices.1.iommu", "passthrough", "IOMMU mode is passthrough on gpu1, where its group's is off"),
        ("nics.1.firmware", "28.1", "NIC firmware is 28.1 on mlx5_1, where its group's is 28.39.1002"),
    ],
)
def test_a_setting_unlike_its_group_s_is_a_warning_with_both_values(
    compare, reports, command, path, value, text
):
    usual = edited(edited(reports[command], "host.kernel", "6.8.0"), "host.bios", "2.0")
    if path == "nvml":
        path = f"drivers.{[driver['name'] for driver in usual['drivers']].index('nvml')}.version"
    run = compare([usual, edited(usual, path, value), usual])
    (finding,) = run.findings()
    assert (finding["code"], finding["severity"], finding["message"]) == ("drift", "warn", f"n2: its {text}.")
    assert (run.code, answer(run)[:4]) == (0, [2, 1, 0, 0])


def test_settings_are_compared_only_within_a_group(compare, reports):
    usual = reports["check"]
    other = edited(edited(usual, "host.cpu.model", "Another"), "host.kernel", "5.4.0")
    assert compare([usual, usual, usual, other, other]).findings() == []


def test_what_a_report_of_0_1_0_lacks_is_not_drift(compare, simulate):
    old = json.loads((ROOT / "tests/promises/0.1.0/reports/check-pass.json").read_text())
    machine = {**job_node(len(old["devices"])), **SMALL_BUFFERS}
    new = simulate(machine, "check", "--format", "json").report
    assert "vbios" in new["devices"][0] and "vbios" not in old["devices"][0]
    new = {**new, "host": old["host"], "started": old["started"]}
    for fleet in ([old, new, new], [old, old, new]):
        run = compare(fleet, "--tolerance", "90")
        assert ([group["nodes"] for group in run.report["comparison"]["groups"]], named(run)) == ([3], [])


@pytest.mark.parametrize(
    ("command", "path", "within", "beyond", "code"),
    [
        ("passive", "temperature_celsius", 50, 55, "runs-hot"),
        ("check", "temperature_celsius", 50, 55, "runs-hot"),
        ("burn", "highest_celsius", 50, 55, "runs-hot"),
        ("check", "ecc_corrected_gained", 0, 2, "errors-climb"),
        ("passive", "ecc_corrected", 50, 500, "errors-climb"),
        ("passive", "pcie_replays", 200, 5000, "errors-climb"),
        ("passive", "nvlink_errors.crc.total", 200, 5000, "errors-climb"),
    ],
)
def test_a_reading_far_from_its_like_names_the_gpu(compare, reports, command, path, within, beyond, code):
    usual = reports[command]
    run = compare([usual, usual, *(edited(usual, f"devices.1.nvml.{path}", v) for v in (within, beyond))])
    assert (run.code, named(run)) == (0, [(code, "n4", "gpu1")])


def test_a_place_that_is_warm_on_every_node_and_a_gpu_under_its_job_are_not_hot(compare, reports):
    usual = edited(reports["passive"], "devices.1.nvml.temperature_celsius", 60)
    busy = edited(usual, "devices.0.nvml.temperature_celsius", 70)
    busy["devices"][0]["nvml"].update(utilization_percent=100, processes=[{"pid": 7}])
    assert named(compare([usual, usual, busy])) == []


def test_a_burn_that_does_less_than_its_like_is_named(compare, reports):
    slow = copied(reports["burn"])
    for result in slow["results"]:
        if result["test"] == "burn":
            result["teraflops"] *= 0.8 if result["device"] == "gpu0" else 0.9
    assert named(compare([reports["burn"], slow, reports["burn"]])) == [("burn-lags", "n2", "gpu0")]


def test_a_slow_all_reduce_is_an_outlier_but_a_small_one_may_scatter(compare, reports):
    usual = reports["collectives"]
    run = compare([usual, scaled(usual, 0.7, bytes=1024), scaled(usual, 0.8, bytes=2**30), usual])
    assert named(run) == [("outlier", "n3")]


SLOW = {"nccl": {"network": 10}}
CORRUPT = {"faults": [{"kind": "corrupt", "operation": "collective", "initiator": "gpu1"}]}


@pytest.mark.parametrize(
    ("others", "third", "options", "expected"),
    [
        ({}, SLOW, ["--find-slow"], [3, 0, 0, 1, "n3"]),
        ({}, CORRUPT, ["--find-slow"], [3, 0, 0, 1, "n3"]),
        ({"nccl": {"network": 20}}, SLOW, ["--find-slow"], [0, 0, 3, 1, "n[1-4]"]),
        ({}, SLOW, [], [0, 0, 4, 0, "n[1-4]"]),
        ({}, CORRUPT, [], [0, 0, 3, 1, "n[1-4]"]),
    ],
)
def test_a_job_s_report_clears_only_the_nodes_that_it_showed_sound(
    compare, tmp_path, others, third, options, expected
):
    machines = [job_node(**(third if i == 2 else others)) for i in range(4)]
    report = Job(tmp_path, machines).collectives("--size", "1G", *options).report
    run = compare({"n1": report}, "--nodes", "n[1-4]")
    assert (run.code, run.findings("node-missing"), answer(run)) == (1, [], expected)
    assert "cause, and what to do" in compare({}, form="text").out


def test_the_hosts_of_a_job_that_is_an_outlier_are_in_doubt(compare, tmp_path):
    report = Job(tmp_path, [job_node()] * 2).collectives("--size", "1G").report
    fleet = {f"job{i}": scaled(report, 0.6 if i == 1 else 1) for i in range(4)}
    for i, job in enumerate(fleet.values()):
        for k, member in enumerate(job["job"]["nodes"]):
            member["name"] = f"n{2 * i + k}"
    assert answer(compare(fleet)) == [6, 0, 2, 0, "n[2-3]"]


@pytest.fixture
def five_faults(compare, reports, simulate):
    usual = reports["check"]
    fleet = {f"n{i:02}": usual for i in range(1, 12)}
    fleet["n02"] = simulate({**MACHINE, "gpus": [{}, {"ecc_errors": 3}]}, "check", "--format", "json").report
    fleet["n03"] = scaled(usual, 0.8, source="gpu0", target="gpu0")
    fleet["n05"] = edited(usual, "devices.0.vbios", "96.00.30")
    fleet["n07"] = edited(usual, "devices.1.nvml.temperature_celsius", 58)
    return lambda form: compare(fleet, "--nodes", "n[01-12]", form=form)


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_the_answer_comes_before_the_tables(five_faults, form):
    run = five_faults(form)
    text = words(run).replace("\\", "").replace(" |", "")
    expected = [
        "12 nodes: 7 sound, 2 sick, 1 unknown, 2 with warnings",
        "n02 sick ecc-uncorrected on gpu1.",
        "n03 sick within gpu0",
        "swap the GPU",
        "n12 unknown it never reported.",
        "n05 warning its VBIOS is 96.00.30 on gpu0",
        "n07 warning gpu1 is at 58 C when idle",
        "--exclude=n[02-03,12]",
        "Findings",
        "host -> gpu0",
    ]
    assert [part for part in expected if part not in text] == [], text
    assert (run.code, sorted(expected, key=text.index)) == (1, expected)


def test_a_saved_comparison_gives_the_same_answer(five_faults, busmeter, tmp_path):
    saved = save(tmp_path / "fleet.json", five_faults("json").out)
    opening = five_faults("text").out.partition("Findings")[0].splitlines()[1:]
    assert busmeter("report", saved).out.partition("Findings")[0].splitlines()[1:] == opening
    assert answer(five_faults("json")) == [7, 2, 1, 2, "n[02-03,12]"]


def test_the_list_to_paste_has_slurm_s_names_and_nothing_for_a_shell_to_run(compare, reports):
    usual, slow = reports["check"], scaled(reports["check"], 0.5)
    fleet = {f"n{i}.site.test": slow if i > 4 else usual for i in range(1, 7)}
    assert answer(compare({**fleet, "$(x)": slow, "n7": usual})) == [5, 0, 0, 3, "n[5-6]"]
