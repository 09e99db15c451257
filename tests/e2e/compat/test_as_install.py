"""`busmeter as`, and the links that stand in for the tools."""

import os
import shutil

import pytest
from support.consumers import LINKS, TOOLS, clean_output, lopsided
from support.program import BUSMETER, execute


def test_install_makes_the_folder_and_can_be_repeated(busmeter, tmp_path):
    folder = tmp_path / "new" / "bin"
    for arguments in (["--install", folder], [f"--install={folder}"]):
        assert clean_output(busmeter("as", *arguments)).split() == [str(folder / tool) for tool in LINKS]
        assert {path.name: path.resolve() for path in folder.iterdir()} == dict.fromkeys(LINKS, BUSMETER)


def test_install_leaves_other_things_alone_and_makes_the_rest(busmeter, tmp_path):
    (tmp_path / "bandwidthTest").write_text("the original")
    (tmp_path / "deviceQuery").symlink_to("nowhere")
    (tmp_path / "nvbandwidth").symlink_to("bandwidthTest")
    run = busmeter("as", "--install", tmp_path)
    assert (run.code, run.err.count("left alone")) == (2, 3)
    assert (tmp_path / "nvbandwidth").read_text() == "the original"
    assert os.readlink(tmp_path / "deviceQuery") == "nowhere" and not (tmp_path / "nowhere").exists()
    assert run.out.split() == [str(tmp_path / tool) for tool in LINKS[3:]]


def test_a_folder_that_cannot_be_made_is_reported_once(busmeter, tmp_path):
    (tmp_path / "file").touch()
    run = busmeter("as", "--install", tmp_path / "file" / "bin")
    assert (run.code != 0, run.out, len(run.err.splitlines())) == (True, "", 1)


def test_links_beside_the_program_survive_a_move(simulate, tmp_path):
    (tmp_path / "old").mkdir()
    clean_output(execute([shutil.copy(BUSMETER, tmp_path / "old"), "as", "--install", tmp_path / "old"]))
    link = (tmp_path / "old").rename(tmp_path / "new") / "deviceQuery"
    text = clean_output(simulate(lopsided(1), program=link))
    assert text.startswith(f"{link} Starting...\n") and text.endswith("Result = PASS\n")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_link_on_the_path_is_the_tool(busmeter, simulate, tmp_path, tool):
    busmeter("as", "--install", tmp_path / "bin")
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}"}
    text = clean_output(simulate(lopsided(1), "--help", program=tool, env=env))
    assert tool in text
    assert text == simulate(lopsided(1), "as", tool, "--help").out


@pytest.mark.parametrize(
    "arguments", [[], ["bandwidthtest"], ["--install"], ["--install="], ["--install", "a", "b"]]
)
def test_anything_else_lists_the_tools(busmeter, tmp_path, arguments):
    run = busmeter("as", *arguments, cwd=tmp_path)
    assert (run.code, run.out, list(tmp_path.iterdir())) == (2, "", [])
    assert ", ".join(TOOLS) in run.err
