"""What a release offered keeps working: commands, flags, exit codes, keys, columns, metrics and drop-ins."""

import json

import pytest
from support import releases
from support.program import BUSMETER, ROOT

INTERFACES = releases.read_interfaces()
each_release = pytest.mark.parametrize("version", INTERFACES)


def each_case(part):
    cases = [
        pytest.param(version, case, id=f"{version} {case['machine']} {case['line']}")
        for version, interface in INTERFACES.items()
        for case in interface[part]
    ]
    return pytest.mark.parametrize(("version", "case"), cases)


def test_the_first_release_is_on_record():
    assert "0.1.0" in INTERFACES


@each_release
def test_every_command_still_lists_its_flags(busmeter, version):
    for command, flags in INTERFACES[version]["flags"].items():
        run = busmeter(*command.split(), "--help")
        assert run.code == 0, command
        assert set(flags) - set(releases.flags_in(run.out)) == set(), command


@each_release
def test_every_flag_still_takes_its_values(busmeter, version):
    """A flag is read and checked before a --help that follows it, so nothing is measured."""
    assert busmeter("--api", "nonsense", "--help").code == busmeter("--nonsense", "--help").code == 2
    interface = INTERFACES[version]
    for command, flags in interface["flags"].items():
        for flag in [] if command.startswith("as ") else flags:
            for words in [[flag, value] for value in interface["values"].get(flag, [])] or [[flag]]:
                run = busmeter(command, *words, "--help")
                assert (run.code, run.err) == (0, ""), (command, words)


@each_release
def test_exit_codes_and_findings_keep_their_names_and_severities(version):
    assert set(INTERFACES[version]["explained"]) - set(releases.explained(BUSMETER)) == set()


@each_release
def test_the_schema_still_describes_every_key(version):
    schema = json.loads((ROOT / "docs" / "report.schema.json").read_text())
    assert set(INTERFACES[version]["schema_keys"]) - releases.schema_keys(schema) == set()


@each_case("commands")
def test_a_command_keeps_its_exit_code_and_all_that_it_wrote(tmp_path, version, case):
    machine, reports = INTERFACES[version]["machines"][case["machine"]], releases.reports_of(version)
    releases.assert_kept(case, releases.observe_command(BUSMETER, machine, case["line"], tmp_path, reports))


@each_case("drop_ins")
def test_a_drop_in_keeps_its_exit_code_and_its_layout(tmp_path, version, case):
    machine = INTERFACES[version]["machines"][case["machine"]]
    observed = releases.observe_drop_in(BUSMETER, machine, case["line"], tmp_path)
    for part, now in observed.items():
        assert now == case[part], part
