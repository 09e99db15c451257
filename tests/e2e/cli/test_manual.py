"""What `make install` installs: the man page and the completions have to know all that --help does."""

import os
import re

import pytest
from support.program import BUILD, BUSMETER, ROOT, execute
from support.shells import SHELLS, complete, man_page

COMPLETIONS = {
    "che": "check %",
    "--no-vu": "--no-vulkan %",
    "--api vu": "--api vulkan %",
    "--api=vu": "--api=vulkan %",
    "--api cuda,vu": "--api cuda,vulkan %",
    "--api=cuda,cpu,vu": "--api=cuda,cpu,vulkan %",
    "--numa --format prom": "--numa --format prometheus %",
    "--format json,cs": "--format json,cs%",
    "--size no": "--size no%",
    "--output no": "--output node17.json %",
    "check no": "check node17.json %",
    "check --expect-gpus 8 no": "check --expect-gpus 8 node17.json %",
    "check --min host-to-g": "check --min host-to-gpu=%",
    "info no": "info no%",
    "info --expect-g": "info --expect-g%",
    "latency --only l1,snap": "latency --only l1,snappy-1k %",
    "latency --dir scr": "latency --dir scratch/%",
    "latency --dir no": "latency --dir no%",
    "explain pcie-wi": "explain pcie-width %",
    "as nvb": "as nvbandwidth %",
    "as nvbandwidth devi": "as nvbandwidth devi%",
    "as nvbandwidth --inst": "as nvbandwidth --inst%",
    "as --install scr": "as --install scratch/%",
}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    run = execute(["cmake", "--install", BUILD, "--prefix", folder])
    assert run.code == 0, run.err
    return folder


@pytest.fixture(scope="module")
def helps():
    """Each command's --help."""
    listing = execute([BUSMETER, "--help"]).out.partition("Examples:")[0]
    commands = re.findall(r"^  ([a-z]+) ", listing, re.MULTILINE)
    assert {"bandwidth", "check", "as"} <= set(commands)
    return {command: execute([BUSMETER, command, "--help"]).out for command in commands}


def options_in(text):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)


def test_the_docs_the_schema_and_the_health_check_are_installed(prefix):
    assert set(os.listdir(prefix / "share/doc/busmeter/docs")) == set(os.listdir(ROOT / "docs"))
    assert (prefix / "share/busmeter/report.schema.json").exists()
    assert os.access(prefix / "share/busmeter/busmeter-health-check", os.X_OK)


def test_the_man_page_says_which_commands_take_each_option(prefix, helps):
    page = man_page(prefix)
    entries = re.findall(r"^ {7}(?:-\w, )?(--[\w-]+).*?For: ([a-z,\s]+?)\n\n", page, re.MULTILINE | re.DOTALL)
    listed = {(command, option) for option, commands in entries for command in re.findall(r"\w+", commands)}
    assert ("check", "--expect-gpus") in listed
    assert listed == {(command, option) for command, text in helps.items() for option in options_in(text)}


def test_the_man_page_has_every_example_fit_to_paste(prefix, helps):
    page = man_page(prefix)
    for text in helps.values():
        for line in text.partition("Examples:\n")[2].partition("\n\n")[0].splitlines():
            assert line.strip().split("  ")[0] in page
    assert max(len(line) for line in page.splitlines()) <= 80


def test_the_man_page_names_the_variables_that_the_program_reads(prefix):
    sources = "".join(path.read_text() for path in (ROOT / "src").rglob("*.[ch]"))
    names = set(re.findall(r'"(BUSMETER_[A-Z_]+)"', sources))
    assert names and names == set(re.findall(r"BUSMETER_[A-Z_]+", man_page(prefix)))


@pytest.mark.parametrize("shell", SHELLS)
def test_every_command_and_option_completes(prefix, helps, tmp_path, shell):
    lines = [*helps, *(f"{name} {option}" for name, text in helps.items() for option in options_in(text))]
    # One that starts another's name is ambiguous, and Tab leaves it as it is.
    lines = [line for line in lines if not any(re.match(rf"{line}[\w-]", other) for other in lines)]
    finished = complete(shell, prefix, lines, tmp_path)
    assert [line.replace("=%", " %") for line in finished] == [f"{line} %" for line in lines]


@pytest.mark.parametrize("shell", SHELLS)
def test_values_lists_and_files_complete_where_they_belong(prefix, tmp_path, shell):
    (tmp_path / "node17.json").touch()
    (tmp_path / "scratch").mkdir()
    finished = complete(shell, prefix, list(COMPLETIONS), tmp_path)
    assert dict(zip(COMPLETIONS, finished, strict=True)) == COMPLETIONS
