"""D3D12 under Wine, on tests/fakes/d3d12: what Wine's own D3D12 lacks, and Microsoft's rules."""

import itertools
import json
import math
import re

import pytest
from pytest import approx
from support.wine import WINDOWS_BUILD, windows_path

pytestmark = pytest.mark.windows

STAND_IN = WINDOWS_BUILD / "tests" / "fakes" / "d3d12"
KIB, MIB = 2**10, 2**20
QUEUES = ("direct", "compute", "copy")
# GB/s on each of those queues. They are low, since each byte of a sample is really copied.
RATES = {
    "up": [0.10, 0.11, 0.20],
    "down": [0.15, 0.25, 0.10],
    "local": [0.90, 0.80, 0.30],
    "host": [0.05, 0.07, 0.06],
    "peer": [0.30, 0.20, 0.40],
}
NO_SHARING, EMULATED, TIER_1, TIER_2 = range(4)
# Any time at all is enough for one sample.
ONCE = ("--duration", "1us")
BRIEFLY = ("--method", "engine", "--size", "256K", *ONCE)


def adapter(**keys):
    return {**keys, "rates": {**RATES, **keys.get("rates", {})}}


@pytest.fixture
def stand_in(wine, tmp_path):
    """Runs a program with these adapters. `stats` has the rest of each log line, by its first word."""
    wine.install(STAND_IN / "d3d12.dll")
    wine.install(STAND_IN / "dxgi.dll")

    def run(adapters, *arguments, faults=(), **options):
        log = tmp_path / "stand-in.log"
        log.write_text("")
        env = {
            "BUSMETER_D3D12_MACHINE": json.dumps({"adapters": adapters, "faults": faults}),
            "BUSMETER_D3D12_LOG": windows_path(log),
        }
        done = wine(*arguments, env=env, **options)
        done.out = done.out.replace("\r\n", "\n")
        done.stats = {word: [] for word in ("violation", "leak", "submission", "opened", "unloaded")}
        for line in log.read_text().splitlines():
            word, rest = line.split(" ", 1)
            done.stats[word].append(rest)
        return done

    return run


@pytest.fixture
def obedient(stand_in):
    """Runs busmeter, which must break no rule and leak nothing."""

    def run(adapters, *arguments, code=0, **options):
        done = stand_in(adapters, *arguments, **options)
        assert (done.stats["violation"], done.stats["leak"]) == ([], [])
        assert done.code == code, done.err
        return done

    return run


@pytest.fixture
def d3d12(obedient):
    """The same through D3D12 alone, with a JSON report."""
    return lambda adapters, *arguments, **options: obedient(
        adapters, "--api", "d3d12", "--format", "json", *arguments, **options
    )


def path_of(source, target):
    if "host" in (source, target):
        return "host" if source == target else "up" if source == "host" else "down"
    return "local" if source == target else "peer"


def assert_on_the_quickest_queue(results):
    assert results
    for r in results:
        rates = RATES[path_of(r["from"], r["to"])]
        assert (r["status"], r["verified"], r["clock"], r["route"]) == ("ok", True, "device", "direct")
        assert (r["value"], r["queue"]) == (approx(max(rates), rel=0.001), QUEUES[rates.index(max(rates))])


def ends(results):
    return sorted((r["from"], r["to"]) for r in results)


def selected(run):
    return [d["selected"] for d in run.report["devices"]]


def test_the_stand_in_reports_each_broken_rule(stand_in):
    run = stand_in([adapter(nodes=2, tier=TIER_1)], program=STAND_IN / "d3d12_misuse.exe")
    expected = (
        *("CPU page property", "start in COPY_DEST", "exactly one node", "is not SHARED", "overruns"),
        *("cannot see", "below tier 2", "query heap's type", "multiple of 8", "queue differ in type"),
        *("not in the state", "not in the state", "two queues write", "another is using", "executed again"),
        *("allocator is reset", "resource is released"),
    )
    for words, violation in zip(expected, run.stats["violation"], strict=True):
        assert words in violation
    assert {"device", "resource", "command queue"} <= set(run.stats["leak"])


def test_each_node_is_a_device_and_software_yields_to_hardware(d3d12):
    adapters = [
        adapter(name="Render Driver", software=True, uma=True, luid=7),
        adapter(name="Too old", d3d12=False),
        adapter(name="Zwillinge ä®", nodes=2, tier=TIER_1, luid=0x1122334455667788, vendor=0x10DE),
        adapter(name="Built in", uma=True, luid=9),
    ]
    run = d3d12(adapters, *BRIEFLY, "--from", "host")
    assert [
        (d["name"], d["luid"], d["d3d12"]["adapter"], d["d3d12"]["node"], d["nvidia"], d["integrated"])
        for d in run.report["devices"]
    ] == [
        ("Zwillinge ä®", "8877665544332211", 2, 0, True, False),
        ("Zwillinge ä®", "8877665544332211", 2, 1, True, False),
        ("Built in", "0900000000000000", 3, 0, False, True),
        ("Render Driver", "0700000000000000", 0, 0, False, False),
    ]
    assert [d["software"] for d in run.report["devices"]] == [False, False, False, True]
    assert selected(run) == [True, True, True, False]
    assert [to for _, to in ends(run.results(status="ok"))] == ["gpu0", "gpu1", "gpu2", "host"]


def test_an_adapter_is_chosen_by_its_dxgi_number(d3d12):
    adapters = [adapter(d3d12=False), adapter(), adapter(nodes=2)]
    run = d3d12(adapters, *BRIEFLY, "--to", "host", "--dxgi-adapter", 2)
    assert selected(run) == [False, True, True]
    assert [source for source, _ in ends(run.results(status="ok"))] == ["gpu1", "gpu2", "host"]
    assert "no D3D12 adapter 0" in d3d12(adapters, "--dxgi-adapter", 0, code=4).err


def test_an_adapter_with_a_broken_driver_costs_only_its_own_paths(d3d12):
    run = d3d12([adapter(), adapter(broken=True)], *BRIEFLY, "--from", "host", code=5)
    assert run.result(target="gpu0")["status"] == "ok"
    assert "D3D12CreateDevice" in run.result(target="gpu1", status="failed")["reason"]


def test_d3d12_is_measured_by_default_and_not_loaded_when_turned_off(obedient):
    arguments = ("--no-vulkan", "--format", "json", *BRIEFLY)
    assert len(obedient([adapter()], *arguments).results(api="d3d12", status="ok")) == 4
    run = obedient([adapter()], *arguments, "--no-d3d12")
    assert (run.report["devices"], run.results(api="d3d12"), run.stats["unloaded"]) == ([], [], [])


def test_every_path_runs_at_the_rate_of_its_quickest_queue(d3d12):
    run = d3d12([adapter(nodes=2, tier=TIER_1)], "--size", "256K", *ONCE)
    assert ends(run.results(method="engine")) == list(itertools.product(("gpu0", "gpu1", "host"), repeat=2))
    assert_on_the_quickest_queue(run.results(method="engine"))
    assert [(r["status"], "shader" in r["reason"]) for r in run.results(method="kernel")] == [
        ("skipped", True)
    ] * 9
    # Leaks are looked for at this point, so it has to be reached.
    assert sorted(run.stats["unloaded"]) == ["d3d12", "dxgi"]


def test_a_copy_queue_without_timestamps_is_timed_by_the_host(d3d12):
    # By their clocks the other queues take minutes over a copy, so they lose on any host.
    crawling = adapter(copy_timestamps=False, rates={"up": [1e-6, 1e-6, 1]})
    r = d3d12([crawling], *BRIEFLY, "--from", "host", "--to", 0).result()
    assert (r["status"], r["queue"], r["clock"]) == ("ok", "copy", "host")


@pytest.mark.parametrize(
    ("tier", "push", "pull"),
    [
        (NO_SHARING, "staged", None),
        (EMULATED, "staged", None),
        (TIER_1, "direct", None),
        (TIER_2, "direct", "direct"),
    ],
)
def test_the_sharing_tier_decides_the_route_between_nodes(d3d12, tier, push, pull):
    arguments = (*BRIEFLY, "--from", 0, "--to", 1, "--initiator", "source,destination")
    run = d3d12([adapter(nodes=2, tier=tier)], *arguments)
    measured = run.results(status="ok", verified=True)
    assert {r["initiator"]: r["route"] for r in measured} == {"gpu0": push} | ({"gpu1": pull} if pull else {})
    assert len(run.results(status="skipped")) == (0 if pull else 1)
    assert not any("through" in r for r in measured)
    if push == "direct":
        assert_on_the_quickest_queue(measured)


def test_adapters_meet_in_a_shared_heap_if_both_can_and_else_in_host_memory(d3d12):
    adapters = [adapter(nodes=2), adapter(nodes=2), adapter(shares_heaps=False)]
    # Several chunks, the last of them short.
    run = d3d12(adapters, "--method", "engine", "--size", 600_001, *ONCE, "--route", "staged")
    staged = run.results(route="staged", status="ok", verified=True, clock="host")
    assert len(staged) == 20
    assert ends(run.results(through="cross-adapter-heap")) == [("gpu0", "gpu2"), ("gpu2", "gpu0")]
    assert len(run.stats["opened"]) == 2


def test_a_sweep_finds_the_fixed_cost_of_a_copy(d3d12):
    run = d3d12(
        [adapter(copy_us=50)], "--method", "engine", "--size", "1K..1M", *ONCE, "--from", 0, "--to", "host"
    )
    assert {r["bytes"]: r["value"] for r in run.results(verified=True)} == {
        size: approx(size / (50_000 + size / max(RATES["down"])), rel=0.03)
        for size in (KIB << doublings for doublings in range(11))
    }
    assert run.report["sweeps"][0]["fixed_ns"] == approx(50_000, rel=0.1)


def test_flows_that_run_together_never_share_a_buffer_that_they_write(d3d12):
    adapters = [adapter(nodes=2, tier=TIER_1), adapter()]
    run = d3d12(adapters, *BRIEFLY, "--traffic", "duplex,all,all-duplex")
    assert len(run.results(traffic="duplex", status="ok", verified=True, clock="host")) == 12
    # A linked node would write with a queue of its own, while the GPU's own brings up what was staged.
    skipped = run.results(status="skipped")
    assert {(r["traffic"], r["to"]) for r in skipped} == {("all-to-one", "gpu0"), ("all-to-one", "gpu1")}
    assert all("one queue" in r["reason"] for r in skipped)
    assert len(run.results(verified=True)) == len(run.results()) - len(skipped)


def test_kinds_of_host_memory(d3d12):
    arguments = ("--method", "engine", "--size", 3 * MIB + 5, *ONCE)
    run = d3d12([adapter()], *arguments, "--memory", "pipelined,write-combined,pageable")
    for memory in ("pipelined", "write-combined"):
        assert {("host", "gpu0"), ("gpu0", "host")} <= set(ends(run.results(memory=memory, verified=True)))
    assert {r["status"] for r in run.results(memory="pageable")} == {"skipped"}


def test_latency_is_the_cost_of_one_copy(d3d12):
    run = d3d12([adapter(nodes=2, tier=TIER_1, copy_us=50)], "--latency", "--method", "engine", *ONCE)
    copies = run.results(name="copy", status="ok")
    assert {("host", "gpu0"), ("gpu0", "host"), ("gpu0", "gpu1")} <= set(ends(copies))
    assert [r["value"] for r in copies] == approx([50_000] * len(copies), rel=0.01)


def test_corrupted_and_dropped_data_are_caught_on_their_paths(d3d12):
    faults = [{"kind": "corrupt", "from": 0, "to": 1}, {"kind": "drop", "from": 1, "to": 1}]
    run = d3d12([adapter(nodes=2, tier=TIER_1)], *BRIEFLY, faults=faults, code=3)
    assert ends(run.results(status="corrupt")) == [("gpu0", "gpu1"), ("gpu1", "gpu1")]
    assert len(run.results(status="ok")) == 7


@pytest.mark.parametrize("link", [{"from": "host", "to": 0}, {"from": 0, "to": "host"}], ids=["up", "down"])
def test_a_link_that_drops_everything_cannot_vouch_for_itself(d3d12, link):
    run = d3d12([adapter()], *BRIEFLY, faults=[{"kind": "drop", **link}], code=3)
    assert ends(run.results(status="ok")) == [("host", "host")]


def test_a_removed_device_costs_one_path(d3d12):
    run = d3d12(
        [adapter(nodes=2, tier=TIER_1)], *BRIEFLY, faults=[{"kind": "removed", "from": 0, "to": 0}], code=5
    )
    lost = run.result(source="gpu0", target="gpu0")
    assert lost["status"] == "failed"
    assert re.search("the device was removed.*0x887A0006", lost["reason"])
    others = [r for r in run.results() if r != lost]
    assert len(others) == 8
    assert_on_the_quickest_queue(others)


def test_a_hang_costs_one_path(d3d12):
    run = d3d12(
        [adapter()], *BRIEFLY, "--timeout", "3s", faults=[{"kind": "hang", "from": 0, "to": 0}], code=5
    )
    assert ends(run.results(status="hung")) == [("gpu0", "gpu0")]
    assert len(run.results(status="ok")) == 3


def test_a_size_beyond_the_budget_is_refused_before_windows_would_page(d3d12):
    run = d3d12([adapter(budget=8 * MIB)], "--method", "engine", "--size", "5M", *ONCE, code=4)
    assert ends(run.results(cause="no-room")) == [("gpu0", "gpu0")]
    assert len(run.results(status="ok")) == 3


@pytest.mark.parametrize(("source", "most"), [("host", 64 * MIB), ("gpu0", 512 * MIB)])
def test_no_submission_comes_near_the_watchdog(d3d12, source, most):
    # PCIe 1.0 x1, and a software device.
    slow = adapter(rates={"up": [0.2] * 3, "down": [0.2] * 3, "local": [2] * 3})
    size = most + 65 * MIB + 5
    run = d3d12([slow], "--method", "engine", "--size", size, *ONCE, "--from", source, "--to", 0)
    path = path_of(source, "gpu0")
    assert run.result(verified=True)["value"] == approx(slow["rates"][path][0], rel=0.001)
    records = [line.split() for line in run.stats["submission"]]
    assert max(int(count) for name, count, _ in records if name == path) == most
    assert max(float(seconds) for _, _, seconds in records) < 0.5


def test_the_text_has_bars_a_matrix_and_a_rating(obedient):
    text = obedient([adapter(nodes=2, tier=TIER_1)], "--api", "d3d12", *BRIEFLY).out
    assert "d3d12:1, adapter 0, node 1 of 2" in text
    bars = dict(re.findall(r"^  (\w+ -> \w+) +D3D12 +(\S+)", text, re.M))
    longest = len(bars["gpu0 -> gpu1"])
    assert [len(bars["host -> gpu0"]), len(bars["gpu0 -> host"])] == approx(
        [longest * 0.2 / 0.4, longest * 0.25 / 0.4], abs=1
    )
    rows = text.split("D3D12 matrix")[1].splitlines()[2:5]
    assert [row.split() for row in rows] == [
        ["host", "0.070", "0.200", "0.200"],
        ["gpu0", "0.250", "0.900", "0.400"],
        ["gpu1", "0.250", "0.400", "0.900"],
    ]
    (rating,) = re.findall(r"Symmetry rating ([\d.]+)", text)
    assert float(rating) == approx(2 * 0.05e9 / 2**30, abs=0.005)


def test_the_bonanza_drop_in_measures_the_chosen_adapter(obedient, tmp_path):
    rates = {"up": [12, 11, 10], "down": [6, 7, 8], "local": [30, 20, 10], "host": [3, 2, 1]}
    arguments = ("--dxgi-adapter", 1, "--no-vulkan", "--transfer-size", 1, "--duration", 1)
    text = obedient(
        [adapter(), adapter(name="Second", rates=rates)],
        "as",
        "gpu_bandwidth_bonanza",
        *arguments,
        cwd=tmp_path,
    ).out
    assert "Adapter 1: Second, node 0 of 1, LUID 0200000000000000, selected as dev 0\n" in text
    gib = {path: max(each) * 1e9 / 2**30 for path, each in rates.items()}
    found = re.findall(r"^D3D12 transfer .{5} -> .{5} \| +([\d.]+) GiB/s\.$", text, re.M)
    assert list(map(float, found)) == approx(
        [gib[path] for path in ("host", "down", "local", "up")], rel=0.002
    )
    assert "middle: D3D12" in text and "D3D12 transfer speed results" in text
    (rating,) = re.findall(r"D3D12 transfer speed symmetry rating \(lower is better\): (.*)", text)
    assert float(rating) == approx(math.sqrt(2) * (gib["up"] - gib["down"]), abs=0.02)


@pytest.fixture
def lavapipe_luid(wine):
    """Wine takes a Vulkan device's LUID from the display device with its UUID; under Xvfb there is none."""
    (lavapipe,) = wine("info", "--api", "vulkan", "--format", "json").report["devices"]
    luid = 0x1122334455667788
    card = r"HKLM\System\CurrentControlSet\Enum\PCI\VEN_1234&DEV_5678"
    properties = {
        "233A9EF3-AFC4-4ABD-B564-C32F21F1535C": lavapipe["uuid"].replace("-", ""),
        "60B193CB-5276-4D0F-96FC-F173ABAD3EC6": luid.to_bytes(8, "little").hex(),
    }
    for name, data in properties.items():
        key = rf"{card}\0\Properties\{{{name}}}\0002"
        assert wine("add", key, "/ve", "/t", "REG_BINARY", "/d", data, "/f", program="reg").code == 0
    display_class = "{4D36E968-E325-11CE-BFC1-08002BE10318}"
    assert wine("add", rf"{card}\0", "/v", "ClassGUID", "/d", display_class, "/f", program="reg").code == 0
    yield luid
    wine("delete", card, "/f", program="reg")


def test_a_node_and_a_vulkan_device_with_its_luid_are_one_gpu(obedient, lavapipe_luid):
    run = obedient([adapter(), adapter(luid=lavapipe_luid, nodes=2)], "info", "--format", "json")
    assert [d["apis"] for d in run.report["devices"] if d.get("luid") == "8877665544332211"] == [
        {"d3d12": 2},
        {"vulkan": 0, "d3d12": 1},
    ]
