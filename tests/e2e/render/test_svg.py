"""--format svg: which chart each command gets, and, under the marker `browser`, how Chromium shows it."""

import json
import re
from functools import partial
from xml.etree import ElementTree

import pytest
from pytest import approx
from support.drawn_reports import examples, ladder, many_gpus
from support.program import ROOT
from support.saved_reports import HOSTILE, load, renamed, rendered

ONE = {"gpus": [{}], "hostname": "node7"}
FOUR = {**ONE, "gpus": [{}, {}, {"nvlinks": {"down": [3]}}, {}], "nvlinks": {}, "peer": {"direct": 395}}
SMALL = ("--api", "cuda", "--size")
# A machine, a command, and words of its chart.
COMMANDS = {
    "bars": (ONE, (*SMALL, "1MB"), ["Best method for each path", "55.4 GB/s"]),
    "matrix": (FOUR, (*SMALL, "1MB"), ["from row to column", "4 \u00d7 NVIDIA H100"]),
    "sweep": (ONE, (*SMALL, "1M..8M", "--from", "host"), ["Size (log scale)", "Rate, GB/s", "8 MiB"]),
    "pageable": (ONE, (*SMALL, "12MB", "--memory", "pageable"), ["12 MB in 1 ms", "12.0 GB/s"]),
    "copy-latency": (ONE, ("--api", "cuda", "--latency"), ["Median times", "1.2 us"]),
    "check": (FOUR, ("check",), ["fail: nvlink-down on gpu2", "17 of 18", "from row to column"]),
    "passive": (ONE, ("check", "--passive"), ["pass: no fault found", "Topology"]),
    "burn": (ONE, ("check", "--burn", "3s"), ["Burn", "Power", "120 W"]),
    "info": (ONE, ("info",), ["Topology", "Gen5 x16"]),
    "latency": (ONE, ("latency", "--only", "gpu,l1"), ["gpu-global", "300 ns", "host GPU"]),
    "sum": (ONE, ("sum", "--elements", "1e3..1e5"), ["Elements (log scale)", "one-pass-upload"]),
    "answer": (ONE, ("sum", "--size", "1MB"), ["Is it worth moving 1 MB", "one-pass-pageable"]),
    "collectives": (FOUR, ("collectives", "--size", "1M..8M"), ["Bus bandwidth", "all-reduce over 4 GPUs"]),
    "collective": (FOUR, ("collectives", "--size", "1M"), ["Median rates", "1 MiB, bus bandwidth"]),
}


def parse(text):
    root = ElementTree.fromstring(text.encode())
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    return root


def find(root, tag):
    return root.findall(f".//{{*}}{tag}")


def words(text):
    return " ".join(" ".join("".join(e.itertext()) for e in find(parse(text), "text")).split())


@pytest.fixture
def draw(tmp_path):
    return partial(rendered, tmp_path, "svg")


@pytest.fixture
def compared(busmeter, tmp_path):
    """Compares runs on those hosts, of which the last is half as fast."""

    def render(hosts, *arguments):
        paths = [tmp_path / f"{i}.json" for i in range(len(hosts))]
        for host, path in zip(hosts, paths, strict=True):
            report = load("bandwidth")
            report["host"]["name"] = host
            for result in report["results"] if path == paths[-1] else ():
                result.update({key: result[key] / 2 for key in ("value", "low", "high") if key in result})
            path.write_text(json.dumps(report))
        return busmeter("compare", *paths, "--format", "svg", *arguments, encoding="utf-8").out

    return render


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_draws_its_chart_and_names_the_machine(simulate, tmp_path, name):
    machine, arguments, wanted = COMMANDS[name]
    simulate(machine, *arguments, "--output", tmp_path / "chart.svg")
    shown = words((tmp_path / "chart.svg").read_text(encoding="utf-8"))
    assert [each for each in [*wanted, ": node7", "NVIDIA H100 80GB HBM3"] if each not in shown] == []


@pytest.mark.parametrize("name", examples())
def test_the_file_needs_nothing_else(draw, name):
    root = parse(draw(examples()[name]))
    assert root[0].tag.endswith("title") and root[0].text.startswith("busmeter ")
    assert root.get("viewBox") == f"0 0 {root.get('width')} {root.get('height')}"
    tags = {element.tag.partition("}")[2] for element in root.iter()}
    assert tags <= set(
        ["svg", "title", "style", "g", "rect", "line", "path", "polyline", "circle", "text", "tspan"]
    )
    assert not [key for element in root.iter() for key in element.attrib if re.search("^on|href", key)]
    (style,) = find(root, "style")
    # Editors and converters know neither variables nor :is().
    assert not re.search(r"url\(|@|var\(|:is\(", style.text)
    assert find(root, "rect")[0].get("class") == "paper" and ".paper { fill: #fff; }" in style.text


@pytest.mark.parametrize("name", examples())
def test_names_stay_text(draw, name):
    def shapes(root):
        return [element.tag for element in root.iter() if not element.tag.endswith(("text", "tspan"))]

    report = examples()[name]
    plain = shapes(parse(draw(renamed(report, "plain"))))
    for text in (*HOSTILE, "</title></text></svg><image href='x'/>", "]]> %s%n <!-- \uffff", "é" * 100):
        root = parse(draw(renamed(report, text)))
        assert shapes(root) == plain
        shown = re.sub(r"[\x00-\x1f\uffff]", "?", text).replace("\x9b", "??")
        assert name == "compare" or root[0].text.endswith(shown)


def test_a_curve_is_drawn_in_pixels_at_its_values(draw):
    report = many_gpus(1)
    for result, value in zip(report["results"], (10, 20, 40), strict=False):
        result["value"] = value
    root = parse(draw(report))
    (plot,) = [svg for svg in find(root, "svg") if svg.get("height") == "250"]
    width = float(plot.get("width"))
    corners = [float(n) for n in re.split("[ ,]", find(plot, "polyline")[0].get("points").strip())]
    assert corners == approx([0, 187.5, width / 2, 125, width, 0])
    assert "Rate, GiB/s" in words(draw(report, "--unit", "GiB"))


def test_what_a_large_machine_leaves_out_is_said(draw):
    shown = words(draw(many_gpus(16)))
    assert shown.count("Size (log scale)") == 8 and "The other paths are left out" in shown


def test_a_pair_shows_each_share_and_a_fleet_its_nodes(compared):
    def figures(text):
        return {e.text for e in find(parse(text), "text") if e.get("class") == "strong end"}

    pair = compared(["a", "a"])
    assert "fail: regression" in words(pair) and "worse: " in words(pair) and figures(pair) == {"50 %"}
    fleet = compared(["n1", "n2", "n3", "n4"], "--nodes", "n[1-5]")
    states = [g.get("class") for g in find(parse(fleet), "g") if g.get("class", "").startswith("node-")]
    assert states == ["node-sound"] * 3 + ["node-sick", "node-unknown"]
    assert "Outliers" in words(fleet) and figures(fleet) == {"50 %"}


def test_another_tools_output_is_drawn(busmeter):
    path = ROOT / "tests/fuzz/seeds/pastes/nvbandwidth"
    shown = words(busmeter("report", path, "--format", "svg", encoding="utf-8").out)
    assert "the output of nvbandwidth" in shown and "GB/s" in shown


@pytest.mark.parametrize(("command", "verdict"), [("check", "inconclusive: no-gpu"), ("info", "pass")])
def test_with_nothing_to_draw_it_says_so_with_the_verdict(simulate, command, verdict):
    shown = words(simulate({"gpus": []}, command, "--format", "svg", encoding="utf-8").out)
    assert "Nothing to draw" in shown and verdict in shown


def test_a_failed_run_is_not_passed_off_as_sound(simulate):
    machine = {**ONE, "faults": [{"kind": "corrupt", "from": "host"}]}
    assert "fail: corrupt" in words(simulate(machine, *SMALL, "1MB", "--format", "svg", encoding="utf-8").out)


# The texts that leave the sheet or the box that they label, and the pairs that overlap. A line's box is
# taller than its letters, so boxes may share a few pixels.
MISPLACED_TEXT = """(() => {
    const texts = [...document.querySelectorAll('text')].filter(e => e.textContent.trim())
        .map(e => ({words: e.textContent, box: e.getBoundingClientRect(),
                    frame: e.parentElement.querySelector(':scope > rect') ?? document.documentElement}));
    const within = (a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
    const meet = (a, b) =>
        a.left < b.right && b.left < a.right && a.top + 2 < b.bottom && b.top + 2 < a.bottom;
    return {
        count: texts.length,
        cut: texts.filter(t => !within(t.box, t.frame.getBoundingClientRect())).map(t => t.words),
        overlapping: texts.flatMap(
            (a, i) => texts.slice(0, i).filter(b => meet(a.box, b.box)).map(b => [a.words, b.words])),
    };
})()"""
WIDE_NAME = "<img src=missing.png>" + "W" * 200


@pytest.fixture
def assert_legible(chromium, tmp_path):
    def look(text):
        path = tmp_path / "chart.svg"
        path.write_text(text, encoding="utf-8")
        chromium.open(path)
        seen = chromium.evaluate(MISPLACED_TEXT)
        assert (seen["count"] > 3, seen["cut"], seen["overlapping"]) == (True, [], [])
        requests = chromium.reported("Network.requestWillBeSent")
        assert [event["request"]["url"] for event in requests] == [path.as_uri()]

    return look


@pytest.mark.browser
@pytest.mark.parametrize("name", COMMANDS)
def test_no_text_of_a_commands_chart_is_cut_off_or_overlaps(assert_legible, simulate, name):
    machine, arguments, _ = COMMANDS[name]
    assert_legible(simulate(machine, *arguments, "--format", "svg", encoding="utf-8").out)


@pytest.mark.browser
def test_nor_with_long_names_or_on_large_machines(assert_legible, draw, compared):
    def without_sweeps(report):
        return {**report, "results": [r for r in report["results"] if r["bytes"] == 1 << 22]}

    for report in examples().values():
        assert_legible(draw(report))
        assert_legible(draw(renamed(report, WIDE_NAME)))
    for report in (ladder(128), many_gpus(16), without_sweeps(many_gpus(16)), without_sweeps(many_gpus(64))):
        assert_legible(draw(report))
    for hosts in ([WIDE_NAME] * 2, [f"{i}{WIDE_NAME}" for i in range(5)], [f"n{i}" for i in range(70)]):
        assert_legible(compared(hosts))


@pytest.mark.parametrize(
    ("arguments", "bar"),
    [
        ((*SMALL, "1MB"), "host -> gpu0"),
        ((*SMALL, "1MB", "--from", "host", "--to", "0"), "host -> gpu0"),
        ((*SMALL, "1MB", "--memory", "pageable"), "host -> gpu0"),
        (("sum", "--size", "1MB", "--type", "i32"), "one-pass-upload"),
    ],
    ids=["best", "only", "pageable", "sum"],
)
def test_a_path_that_gave_wrong_data_keeps_its_row_among_the_bars(simulate, arguments, bar):
    machine = {**ONE, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu0"}]}
    picture = simulate(machine, *arguments, "--format", "svg", encoding="utf-8").out
    titles = [title.text for title in find(parse(picture), "title")]
    assert any(bar in title and ": corrupt" in title for title in titles), titles
    assert not re.search(r"\b(nan|inf)\b", picture)


def test_a_rung_that_failed_keeps_its_row_among_the_bars(draw):
    report = ladder()
    rung = next(r for r in report["results"] if r["status"] == "ok")
    rung.update(status="corrupt", cause="corrupt", reason="because")
    assert f"{rung['name']}: corrupt" in [title.text for title in find(parse(draw(report)), "title")]
