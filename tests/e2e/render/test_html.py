"""--format html: what the page holds, and, under the marker `browser`, how Chromium shows it."""

import base64
import itertools
import json
import re
from dataclasses import dataclass, field
from functools import partial
from html.parser import HTMLParser

import pytest
from pytest import approx
from support.drawn_reports import examples, experiments, ladder, many_gpus
from support.edited_reports import scaled
from support.saved_reports import HOSTILE, PLAIN, load, renamed, rendered, save

FULL_LINK = {"gen": 5, "width": 16}
FULL_ENDS = {"card": FULL_LINK, "slot": FULL_LINK}
SICK = {
    "numa": [{"id": 0}, {"id": 1}],
    "nvlinks": {},
    "peer": {"direct": 395},
    "gpus": [
        {"pcie": {"switch": 0, "upstream": FULL_LINK}},
        {"up": 27.6, "down": 27.5, "pcie": {"switch": 0, "width": 8, **FULL_ENDS}},
        {"up": 14, "down": 14, "pcie": {"upstream": {"width": 4, **FULL_ENDS}}, "nvlinks": {"down": [3]}},
        {"numa_node": 1},
    ],
    "pairs": [{"from": "gpu0", "to": "gpu1", "direct": 120}],
    "faults": [{"kind": "corrupt", "from": "gpu2", "to": "gpu1"}],
}


@dataclass
class Element:
    tag: str
    attributes: dict
    content: list = field(default_factory=list)

    def walk(self):
        for child in self.content:
            if isinstance(child, Element):
                yield child
                yield from child.walk()

    def all(self, *selectors):
        """Descendants by steps such as "g", "#id" or ".one.other"."""
        found = [self]
        for selector in selectors:
            tag, *classes = selector.split(".")
            found = [
                element
                for parent in found
                for element in parent.walk()
                if tag in ("", element.tag, f"#{element.attributes.get('id')}")
                and element.classes >= {*classes}
            ]
        return found

    def one(self, *selectors):
        (only,) = self.all(*selectors)
        return only

    @property
    def classes(self):
        return set(self.attributes.get("class", "").split())

    @property
    def text(self):
        return "".join(part if isinstance(part, str) else part.text for part in self.content)

    @property
    def hover(self):
        return self.all("title")[0].text

    @property
    def labels(self):
        return [text.text for text in self.all("text")]

    def number(self, attribute):
        return float(self.attributes[attribute].rstrip("%"))


class Parser(HTMLParser):
    """Insists that every element is closed, in order."""

    def __init__(self):
        super().__init__()
        self.open = [Element("", {})]

    def handle_starttag(self, tag, attrs):
        element = Element(tag, dict(attrs))
        self.open[-1].content.append(element)
        if tag != "meta":
            self.open.append(element)

    def handle_endtag(self, tag):
        assert self.open.pop().tag == tag

    def handle_data(self, data):
        self.open[-1].content.append(data)


def parse(text):
    parser = Parser()
    parser.feed(text)
    (root,) = parser.open
    return root.one("html")


@pytest.fixture
def source(tmp_path):
    return partial(rendered, tmp_path, "html")


@pytest.fixture
def page(source):
    return lambda *arguments: parse(source(*arguments))


def tiles(figure):
    return {tile.hover.split(":")[0]: tile for tile in figure.all(".canvas", "g")}


@pytest.mark.parametrize("name", examples())
def test_the_page_is_whole_and_refers_to_nothing_else(page, name):
    html = page(examples()[name])
    (policy,) = [m.attributes["content"] for m in html.all("meta") if "http-equiv" in m.attributes]
    assert policy == "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
    assert not {element.tag for element in html.walk()} & {
        "script",
        "link",
        "img",
        "image",
        "iframe",
        "object",
    }
    places = {f"#{element.attributes.get('id')}" for element in html.walk()}
    for key, value in (pair for element in html.walk() for pair in element.attributes.items()):
        assert not re.search("^on|href|src", key) or (key == "href" and value in places)
    style = html.one("style").text
    assert "prefers-color-scheme: dark" in style and not re.search(r"url\(|@import", style)
    tables = html.one("details.tables")
    assert tables.all("table")
    assert ("open" in tables.attributes) == (name in ("info", "compare"))
    assert len(html.all(".verdict")) == (name in ("check", "collectives", "compare"))


@pytest.mark.parametrize("name", examples())
def test_names_stay_text(page, name):
    def shape(html):
        return [(element.tag, {**element.attributes, "title": None}) for element in html.walk()]

    report = examples()[name]
    plain = shape(page(renamed(report, PLAIN)))
    for text in (*HOSTILE, "</title></text></svg><img src=x>", "\"' onload='x' %s%n <!--", "é" * 100):
        html = page(renamed(report, text))
        assert shape(html) == plain
        shown = re.sub(r"[\x00-\x1f]", "?", text).replace("\x9b", "??")
        if name == "compare":
            assert shown in html.one("details.tables").text
        else:
            assert html.one("h1").text.startswith(shown)
            assert shown in html.all(".box.gpu")[0].hover


@pytest.mark.parametrize(("nodes", "boxes"), [([3], ["NUMA 3"]), ([0, 1], ["NUMA 0", "NUMA 1", "NUMA node"])])
def test_a_gpu_of_no_stated_node_belongs_to_the_only_one(page, nodes, boxes):
    report = load("bandwidth")
    report["host"]["numa_nodes"] = [{"id": node} for node in nodes]
    for device in report["devices"]:
        device["numa_node"] = None
    assert [box.labels[0] for box in page(report).all(".box.node")] == boxes


def test_a_sick_machine_has_its_conclusions_first_and_each_faulty_part_marked(simulate):
    run = simulate(SICK, "check", "--deadline", "4min", "--format", "html", encoding="utf-8")
    assert run.code == 3
    html = parse(run.out)
    sections = [
        section.attributes.get("id") or section.attributes["class"] for section in html.all("section")
    ]
    assert sections == ["verdict fail", "findings", "topology", "matrices", "apis"]
    assert "gpu2 (0000:28:00.0) has 17 active NVLinks" in html.one(".findings").text

    topology = html.one("#topology")
    assert [box.labels[0] for box in topology.all(".box.node")] == ["NUMA 0", "NUMA 1"]
    assert [box.labels for box in topology.all(".gpu.sound")] == [["gpu3", "NVIDIA H100 80GB HBM3"]]
    assert topology.all(".gpu")[0].labels == ["✕ gpu0", "peer-slow with gpu1"]
    assert topology.one(".pcie.fail").labels == ["✕ Gen5 x8", "of Gen5 x16"]
    assert "Gen5 x4 under load" in topology.one(".bridge.fail").hover
    assert topology.one(".nvlink.fail").hover.startswith("gpu2: 17 of 18 NVLinks active")
    # The switch that two GPUs share is drawn once.
    addresses = [box.labels[1] for box in topology.all(".bridge")]
    assert len(addresses) == len(set(addresses)) == 4 + 3 + 1

    cells = tiles(html.one("#matrices"))
    assert (cells["gpu2 -> gpu1"].labels, cells["gpu0 -> gpu1"].labels) == (["corrupt"], ["!120.0"])
    assert "faulty" in cells["gpu2 -> gpu1"].classes and "suspect" in cells["gpu0 -> gpu1"].classes
    assert cells["gpu1 -> gpu0"].classes == {"figure", "h6"}
    assert cells["gpu0 -> gpu0"].classes == {"local", "h6"}
    assert cells["host -> gpu1"].classes != cells["host -> gpu3"].classes


def test_a_comparison_names_its_hosts_as_text_and_opens_its_tables(busmeter, tmp_path):
    for i, host in enumerate(("a", "b", "c", "<i>d</i>")):
        report = load("bandwidth")
        report["host"]["name"] = host
        for result in report["results"] if i == 3 else ():
            result.update({key: result[key] / 2 for key in ("value", "low", "high") if key in result})
        (tmp_path / f"{i}.json").write_text(json.dumps(report))
    html = parse(busmeter("compare", tmp_path, "--format", "html", encoding="utf-8").out)
    assert "<i>d</i>" in html.one(".verdict.fail").text and "<i>d</i>" in html.one(".findings").text
    assert "open" in html.one("details").attributes and html.all("table")
    assert not html.all("i") + html.all("svg")


def test_staged_and_skipped_paths_and_direct_nvlinks_are_told_apart(simulate):
    gpus = [{"nvlinks": {"far_ends": [other]}} for other in ("gpu1", "gpu0")] + [
        {"name": "NVIDIA L40S"},
        {"name": "NVIDIA L40S", "compute_mode": "prohibited"},
    ]
    machine = {
        "gpus": gpus,
        "peer": {},
        "pairs": [{"from": "gpu2", "access": False}],
        "numa": [{"id": 0}, {"id": 1}],
        "far_up": 30,
    }
    html = parse(
        simulate(
            machine, "--api", "cuda", "--numa", "--method", "engine", "--format", "html", encoding="utf-8"
        ).out
    )
    matrix, upward, _ = map(tiles, html.all("#matrices", "figure"))
    assert "staged" in matrix["gpu0 -> gpu2"].classes and matrix["gpu0 -> gpu2"].labels[0].startswith("*")
    assert "staged" not in matrix["gpu0 -> gpu1"].classes
    assert matrix["gpu0 -> gpu3"].labels == ["skipped"] and "prohibited" in matrix["gpu0 -> gpu3"].hover
    assert upward["host -> gpu0"].labels == ["30.0"]
    assert html.one(".arc").hover == "gpu0 and gpu1: 18 NVLinks"
    # The GPUs that could not be paired with the busy one are not blamed for it.
    assert [box.labels for box in html.all(".gpu") if "sound" not in box.classes] == [["▲ gpu3", "busy"]]


@pytest.mark.parametrize(("unit", "scale"), [("GB", 1), ("GiB", 1e9 / 2**30)])
def test_bars_and_points_stand_at_their_values_on_the_axis_in_either_unit(page, unit, scale):
    report = many_gpus(1)
    for result, value in zip(report["results"], (10, 20, 40), strict=False):
        result["value"] = value
    html = page(report, "--unit", unit)
    assert tiles(html.one("#matrices"))["host -> gpu0"].labels == [f"{40 * scale:.1f}"]
    bars = html.all("#apis", ".bars")[0]
    top = float(bars.one(".scale").labels[-1])
    assert bars.all(".bar")[0].number("width") == approx(100 * 40 * scale / top, abs=0.01)
    plot = html.one("#sweeps", ".plot")
    height = plot.all("svg")[0].number("height")
    top = float(plot.all(".end")[-2].text)
    corners = [float(n) for n in re.split("[ ,]", plot.all("polyline")[0].attributes["points"].strip())]
    assert corners[0::2] == [0, 50, 100]
    assert corners[1::2] == approx([height * (1 - rate * scale / top) for rate in (10, 20, 40)], abs=0.1)
    assert plot.all(".point")[1].hover == f"engine, pinned at 2 MiB: {20 * scale:.1f} {unit}/s"


def test_no_sweep_or_path_is_lost_on_a_large_machine(page):
    html = page(many_gpus(16))
    assert len(tiles(html.one("#matrices"))) == 17 * 17 - 1
    assert (len(html.all(".plot")), len(html.all("#sweeps", "details", ".plot"))) == (16, 8)


def test_the_ladder_is_logarithmic_and_keeps_quoted_figures_apart(page):
    html = page(ladder())
    section = html.one("#ladder")
    assert section.one(".scale").labels == ["0.1 ns", "1 ns", "10 ns", "100 ns", "1 us"]
    assert [bar.number("width") for bar in section.all(".bar")] == [0, 25, 75]
    (mark,) = [svg for svg in section.all(".row", "svg") if "x" in svg.attributes and svg.all(".quoted")]
    assert (mark.number("x"), mark.hover) == (50, "quoted, not measured here: 10 ns")
    assert "eshelman" in section.text
    assert [title.text for title in html.all("#curves", "title")][-1] == "CPU at 16 KiB: 100 ns"
    pairs = {name: tile.labels for name, tile in tiles(html.one("#cores")).items()}
    assert pairs == {"cores 0 and 1": ["30"], "cores 0 and 2": ["40"], "cores 1 and 2": ["30"]}


def test_sums_have_a_curve_for_each_method_crossovers_and_heat_maps(page):
    report = load("sum")
    plot = page(report).one(".sums", ".plot")
    methods = list(dict.fromkeys(result["name"] for result in report["results"]))
    assert [item.text.strip() for item in plot.all("li")] == methods
    assert len({point.attributes["d"] for point in plot.all(".point")}) == len(methods)
    assert len(plot.all(".landmark")) == len(report["crossovers"])
    assert plot.all(".landmark")[0].hover.endswith("beats one scalar thread: from about 4200 elements")
    launch, finish = page(experiments()).all(".sums")
    assert launch.one(".canvas", ".best").hover.startswith("grid_limit 2048, block 256: 512.0 GB/s")
    assert len(tiles(launch)) == len(finish.all(".bar")) == 8


@pytest.mark.parametrize("name", ["bandwidth", "check", "sum", "ladder", "experiments"])
def test_damaged_numbers_never_reach_a_drawing(busmeter, tmp_path, name):
    report = examples()[name]
    keys = {"value", "p99", "cycles", "quoted_ns", "elements", "time_ns", "bytes", "to_core"}
    keys &= {key for result in report["results"] for key in result}
    accepted = 0
    for key, number, step in itertools.product(sorted(keys), (0, 1e-12, 1e15, 1e308, None), (1, 2)):
        results = json.loads(json.dumps(report["results"]))
        for result in results[::step]:
            result[key] = number
        path = save(tmp_path, {**report, "results": results})
        run = busmeter("report", path, "--format", "html", encoding="utf-8")
        assert run.code in (0, 2), (key, number, run.err)
        accepted += run.code == 0
        drawings = run.out.partition("</style>")[2].partition('<details class="tables"')[0]
        drawings += busmeter("report", path, "--format", "svg", encoding="utf-8").out.partition("</style>")[2]
        assert not re.findall(r'\b(?:nan|inf)\b|(?:width|height)="-|\d{40}', drawings), (key, number)
    assert accepted >= 2 * len(keys)


# The text that is shown with less than the 4.5 to 1 of WCAG AA against the box or the element behind it.
FAINT_TEXT = """(() => {
    const channels = colour => colour.match(/[\\d.]+/g).map(Number);
    const linear = c => c <= 10 ? c / 255 / 12.92 : ((c / 255 + 0.055) / 1.055) ** 2.4;
    const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
    const behind = e => {
        if (!e) return [255, 255, 255];
        const box = e.tagName == 'g' && e.querySelector(':scope > rect');
        const colour = channels(box ? getComputedStyle(box).fill : getComputedStyle(e).backgroundColor);
        return colour[3] === 0 ? behind(e.parentElement) : colour;
    };
    const shown = [...document.body.querySelectorAll(':not(title)')].filter(
        e => [...e.childNodes].some(node => node.nodeType == Node.TEXT_NODE && node.data.trim()));
    const faint = shown.filter(e => {
        const ink = getComputedStyle(e)[e instanceof SVGElement ? 'fill' : 'color'];
        const ratio = light(channels(ink)) / light(behind(e));
        return !(Math.max(ratio, 1 / ratio) >= 4.5);
    });
    const ground = light(behind(document.body));
    return {shown: shown.length, faint: faint.slice(0, 5).map(e => e.outerHTML), ground};
})()"""
OVERFLOW = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
PHONE, TABLET, DESKTOP, PAPER = 320, 768, 1280, 700


@pytest.fixture
def show(chromium, tmp_path):
    def open_page(text):
        path = tmp_path / "page.html"
        path.write_text(text, encoding="utf-8")
        chromium.emulate()
        chromium.open(path)
        return path.as_uri()

    return open_page


def shown_reports():
    return examples() | {
        "gpus": many_gpus(16),
        "cores": ladder(128),
        "hostile": renamed(load("check"), "<img src=missing.png>" + "W" * 200),
    }


@pytest.mark.browser
@pytest.mark.parametrize("name", shown_reports())
def test_a_browser_fetches_nothing_and_shows_it_readably_on_any_screen_and_on_paper(
    chromium, show, source, name
):
    text = source(shown_reports()[name])
    # The tables of 128 cores would take longer to look through than all the other pages.
    address = show(re.sub(r"(?s)<table>.*</table>", "", text) if name == "cores" else text)
    chromium.evaluate("document.querySelectorAll('details').forEach(e => e.open = true)")
    for width in (PHONE, TABLET, DESKTOP):
        chromium.emulate(width)
        assert chromium.evaluate(OVERFLOW) == 0, width
    for scheme, media in (("light", "screen"), ("dark", "screen"), ("dark", "print")):
        chromium.emulate(PAPER, scheme, media)
        seen = chromium.evaluate(FAINT_TEXT)
        assert (seen["shown"] > 20, seen["faint"]) == (True, []), (scheme, media)
        assert (seen["ground"] < 0.2) == ((scheme, media) == ("dark", "screen"))
    # Paper cannot scroll.
    assert chromium.evaluate(OVERFLOW) == 0
    chromium.evaluate("document.querySelector('.tables').open = false")
    pdf = base64.b64decode(chromium.call("Page.printToPDF")["data"])
    assert 1 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 12
    assert [event["request"]["url"] for event in chromium.reported("Network.requestWillBeSent")] == [address]
    assert chromium.reported("Log.entryAdded") + chromium.reported("Runtime.exceptionThrown") == []


@pytest.mark.browser
def test_the_policy_would_stop_a_script_that_got_in(chromium, show, source):
    show(source(load("info")).replace("<main>", "<main><script>window.ran = true</script>"))
    assert chromium.evaluate("window.ran") is None
    assert [event["entry"]["source"] for event in chromium.reported("Log.entryAdded")] == ["security"]


@pytest.mark.browser
@pytest.mark.parametrize("count", [12, 300])
def test_a_fleet_opens_with_a_map_whose_cells_lead_to_the_findings(
    chromium, show, busmeter, four_gpus, tmp_path, count
):
    node = {**four_gpus, "results": four_gpus["results"][:6]}
    for number in range(1, count):
        report = scaled(node, 0.5) if number == 7 else node
        host = {**node["host"], "name": f"n{number}", "kernel": "5.4" if number == 9 else "6.8"}
        (tmp_path / f"n{number}.json").write_text(json.dumps({**report, "host": host}))
    show(busmeter("compare", tmp_path, "--nodes", f"n[1-{count}]", "--format", "html", encoding="utf-8").out)
    cells = "[...document.querySelector('.cells').children]"
    states = {7: "sick", 9: "warning", count: "unknown"}
    titles = [f"n{number}: {states.get(number, 'sound')}" for number in range(1, count + 1)]
    assert chromium.evaluate(f"{cells}.map(e => e.title)") == titles
    assert chromium.evaluate(f"{cells}.at(-1).getBoundingClientRect().bottom < innerHeight")
    for number, code in ((7, "outlier"), (9, "drift"), (count, "node-missing")):
        chromium.evaluate(f"{cells}[{number - 1}].click()")
        target = "document.querySelector(':target')"
        assert re.search(rf"(?s)^\s*n{number}: .*{code}: ", chromium.evaluate(f"{target}.textContent"))
        assert -1 < chromium.evaluate(f"{target}.getBoundingClientRect().top / innerHeight * 100") < 90
    for scheme in ("light", "dark"):
        chromium.emulate(PHONE, scheme)
        assert (chromium.evaluate(OVERFLOW), chromium.evaluate(FAINT_TEXT)["faint"]) == (0, [])
