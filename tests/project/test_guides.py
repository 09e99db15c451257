"""The manual: its guides' commands run, its links lead somewhere, and its generated pages are current."""

import json
import os
import re
import sys

import pytest
from support.jobs import node
from support.program import BUILD, BUSMETER, ROOT, SIMULATOR, execute
from support.simulator import SMALL_BUFFERS
from support.ticket_outputs import smi_query

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The guides' nodes have eight GPUs and there are twelve. Two of each keep this quick.
SMALLER = {
    r"--burn \d+min": "--burn 1s",
    r"(--expect-gpus\W+|-g )8": r"\g<1>2",
    r"8x400": "2x400",
    r"01-12": "01-02",
}
# A launcher starts its command on each node in turn. A job of collectives is that node's alone.
LAUNCHER = """#!/bin/sh
while [ "$1" != busmeter ] && [ "$1" != sh ]; do shift; done
for name in n01 n02; do BUSMETER_HOST_NAME=$name "$@" || exit; done
"""


def blocks(page, language):
    text = page.read_text()
    for pattern, smaller in SMALLER.items():
        text = re.sub(pattern, smaller, text)
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.parametrize("guide", GUIDES, ids=lambda path: path.stem)
def test_a_guide_s_commands_succeed_on_a_sound_machine(tmp_path, guide):
    machine = node(numa=[{"id": 0}], **({} if guide.stem != "new-card" else SMALL_BUFFERS))
    (tmp_path / "machine.json").write_text(json.dumps(machine))
    (tmp_path / "ticket.txt").write_text(smi_query({}))
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "busmeter").symlink_to(BUSMETER)
    for name in ("srun", "mpirun"):
        (tmp_path / "bin" / name).write_text(LAUNCHER)
        (tmp_path / "bin" / name).chmod(0o755)
    env = {"PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}", "PYTHONPATH": ROOT / "python"}
    commands = [["sh", "-ec", block] for block in blocks(guide, "sh")]
    commands += [[sys.executable, "-c", block] for block in blocks(guide, "python")]
    assert commands
    if "good.json" in guide.read_text():
        commands.insert(0, ["busmeter", "check", "--collectives", "--output", "good.json"])
    for command in commands:
        run = execute([sys.executable, SIMULATOR, "machine.json", *command], env=env, cwd=tmp_path)
        assert (run.code, run.out != "") == (0, True), f"{command[-1]}{run.out[-2000:]}{run.err}"


def anchors(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_to_its_place_and_the_readme_to_every_page():
    linked = set()
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
            target = (page.parent / path).resolve() if path else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page.name, path, anchor)
            linked |= {target} if page == PAGES[0] else set()
    assert set(PAGES[1:]) - linked == set()


@pytest.mark.parametrize("kind", ["commands", "findings"])
def test_a_generated_page_is_current(tmp_path, kind):
    assert execute([BUILD / "busmeter-manual", kind, tmp_path / "page.md"]).code == 0
    page = f"docs/reference/{kind}.md"
    assert (tmp_path / "page.md").read_text() == (ROOT / page).read_text(), (
        f"run busmeter-manual {kind} {page}"
    )


def test_the_page_on_check_names_every_check():
    names = re.findall(r'CHECK\("([\w-]+)"', (ROOT / "src/health/check_table.h").read_text())
    page = (ROOT / "docs/reference/check.md").read_text()
    assert names and [name for name in names if f"`{name}`" not in page] == []
