"""What `check FILE` makes of other tools' outputs."""

import json

import pytest
from support.tool_outputs import DIRECT, DOWN, HOST_MATRIX, LOCAL, MACHINE, UP, read

PEER_MATRIX = "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n 0 1\n 0 N/A 201.00\n 1 202.00 N/A\n"
P2P_TITLE = "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)\n"
P2P_MATRIX = P2P_TITLE + " D\\D 0 1\n 0 900.00 21.00\n 1 22.00 800.00\n"


def table(rows, unit="GB/s", gpus=1, direction="Host to Device"):
    return (
        f" {direction} Bandwidth, {gpus} Device(s)\n PINNED Memory Transfers\n"
        f"   Transfer Size (Bytes)\tBandwidth({unit})\n{rows}"
    )


def rates(run, **keys):
    return {(r["from"], r["to"]): r["value"] for r in run.results(test="transfer", **keys)}


def near(expected):
    return pytest.approx(expected, rel=0.03)


PEER_RATES = {(f"gpu{a}", f"gpu{b}"): rate for (a, b), rate in DIRECT.items()}
UP_RATES = {("host", f"gpu{i}"): rate for i, rate in enumerate(UP)}
DOWN_RATES = {(f"gpu{i}", "host"): rate for i, rate in enumerate(DOWN)}
LOCAL_RATES = {(f"gpu{i}", f"gpu{i}"): rate for i, rate in enumerate(LOCAL)}


@pytest.fixture
def printed(simulate):
    def run(tool, *arguments, machine=MACHINE):
        done = simulate(machine, "as", tool, *arguments)
        return done.out + done.err

    return run


@pytest.mark.parametrize("layout", [[], ["-j"]])
def test_nvbandwidth_cells_follow_the_data(printed, layout):
    run = read(printed("nvbandwidth", "-b", "4", "-i", "1", *layout))
    assert run.report["origin"] == "nvbandwidth"
    assert run.report["started"] == ""
    assert run.report["host"]["name"] != ""
    assert [(d["name"], d["pci"]) for d in run.report["devices"]] == [
        (g["name"], g["pci"]) for g in MACHINE["gpus"]
    ]
    assert run.report["devices"][1]["peers"]["cuda"] == ["gpu0", "gpu2"]
    alone = {**UP_RATES, **DOWN_RATES, **PEER_RATES}
    assert rates(run, method="kernel", traffic="alone") == near(alone)
    assert rates(run, method="engine", traffic="alone") == near({**alone, **LOCAL_RATES})
    assert rates(run, method="engine", traffic="duplex") == near(alone)
    assert rates(run, method="engine", traffic="all") == near({**UP_RATES, **DOWN_RATES})
    for (source, target), rate in PEER_RATES.items():
        for initiator in (source, target):
            for traffic in ("alone", "duplex"):
                keys = {"source": source, "target": target, "initiator": initiator, "traffic": traffic}
                assert run.result(test="transfer", method="engine", **keys)["value"] == near(rate)
    assert run.result(name="pointer-chase", source="host", target="gpu1")["value"] == near(1200)
    assert not any(r["verified"] for r in run.results())
    assert all(("group" in r) == (r["traffic"] != "alone") for r in run.results())
    assert len({r["group"] for r in run.results(method="engine", traffic="all")}) == 2


@pytest.mark.parametrize(("verb", "initiator"), [("read", "gpu0"), ("write", "gpu1")])
def test_nvbandwidth_reads_pull_and_writes_push(printed, verb, initiator):
    for name in (f"device_to_device_memcpy_{verb}_ce", f"device_to_device_bidirectional_memcpy_{verb}_ce"):
        result = read(printed("nvbandwidth", "-b", "4", "-v", "--perfFormatter", "-t", name)).result(
            source="gpu1", target="gpu0"
        )
        assert (result["initiator"], result["value"]) == (initiator, near(DIRECT[1, 0]))


@pytest.mark.parametrize(
    ("before", "mib"),
    [
        ("nvbandwidth Version: v0.4\n", 64),
        ("nvbandwidth Version: v0.10.0\n", 512),
        ("$ ./nvbandwidth -t 0 -b 8\nnvbandwidth Version: v0.8\n", 8),
    ],
)
def test_nvbandwidth_size_is_the_typed_one_or_its_versions(before, mib):
    assert {r["bytes"] for r in read(before + HOST_MATRIX).results()} == {mib << 20}


def test_a_lone_matrix_is_named_by_what_there_is():
    assert rates(read(HOST_MATRIX), traffic="alone") == {("host", "gpu0"): 51.25, ("host", "gpu1"): 52.75}
    assert rates(read(PEER_MATRIX)) == {("gpu1", "gpu0"): 201, ("gpu0", "gpu1"): 202}
    assert len(read(HOST_MATRIX + "SUM host_to_all_memcpy_ce 104.00\n").results(traffic="all")) == 2
    assert len(read("Running host_to_all_memcpy_ce.\n" + HOST_MATRIX).results(traffic="all")) == 2


def test_a_lone_total_gives_each_way_half():
    run = read(PEER_MATRIX.replace("-> GPU(column)", "<-> GPU(column) Total"))
    assert [(r["value"], r["total"], r["traffic"], r["group"]) for r in run.results()] == [
        (101, 202, "duplex", 1)
    ] * 2


def test_unknown_tests_are_passed_over():
    assert len(read("Running host_to_device_memcpy_dsa.\n" + HOST_MATRIX + PEER_MATRIX).results()) == 2


def test_the_best_of_repeated_figures_stays():
    run = read(HOST_MATRIX + HOST_MATRIX.replace("51.25 52.75", "53.00 12.00"))
    assert [r["value"] for r in run.results()] == [53, 52.75]
    latency = "P2P=Enabled Latency (P2P Writes) Matrix (us)\n GPU 0\n 0 {}\n"
    assert read("".join(map(latency.format, ("2.50", "1.50", "3.50")))).result()["value"] == 1500


def test_a_cell_of_zero_is_a_slow_path_not_a_missing_one():
    assert rates(read(HOST_MATRIX.replace("52.75", "0.00")))["host", "gpu1"] == 0.005


@pytest.mark.parametrize("layout", [[], ["--csv"], ["--demo-suite"], ["--demo-suite", "--csv"]])
def test_bandwidth_test_counts_bytes_once_in_gigabytes(printed, layout):
    run = read(printed("bandwidthTest", "--device=1", *layout))
    assert rates(run) == near(
        {("host", "gpu1"): UP[1], ("gpu1", "host"): DOWN[1], ("gpu1", "gpu1"): LOCAL[1]}
    )
    assert [(d["name"], d["selected"]) for d in run.report["devices"]] == [
        ("unknown GPU", False),
        ("Card 1", True),
    ]
    assert {r["bytes"] for r in run.results()} == {1 << 25 if "--demo-suite" in layout else 32000000}


@pytest.mark.parametrize("layout", [[], ["--csv"]])
@pytest.mark.parametrize(
    ("option", "memory"), [("--memory=pageable", "pageable"), ("--wc", "write-combined")]
)
def test_bandwidth_test_memory_kinds_and_ranges(printed, layout, option, memory):
    sizes = ["--mode=range", "--start=100000", "--end=300000", "--increment=100000"]
    run = read(printed("bandwidthTest", "--htod", option, *sizes, *layout))
    assert [(r["memory"], r["bytes"]) for r in run.results()] == [(memory, n * 100000) for n in (1, 2, 3)]


@pytest.mark.parametrize(
    "listing", ["Device 2: Card\n", "Running on... Device 2: A wrapped\nname Quick Mode"]
)
def test_bandwidth_test_finds_its_device_in_a_trimmed_paste(listing):
    assert rates(read(listing + table("32000000 12.5\n"))) == {("host", "gpu2"): 12.5}


def test_p2p_routes_and_conventions(printed):
    run = read(printed("p2pBandwidthLatencyTest", "--numElems=1000000", "--p2p_read"))
    assert rates(run, traffic="alone", route="direct") == near({**PEER_RATES, **LOCAL_RATES})
    assert rates(run, traffic="alone", route="staged") == near(dict.fromkeys(PEER_RATES, 20))
    one_way = run.results(test="transfer", traffic="alone", route="direct", source="gpu0", target="gpu1")
    assert {r["initiator"]: r["value"] for r in one_way} == near({"gpu0": 300, "gpu1": 300})
    both = run.results(traffic="duplex", route="direct")
    assert len(both) == 6 and all(r["value"] == pytest.approx(r["total"] / 2) for r in both)
    assert run.report["devices"][2]["pci"] == "0000:1c:00.0"
    assert {r["name"] for r in run.results(test="latency")} == {"copy", "copy-queueing"}


@pytest.mark.parametrize(
    ("before", "route"),
    [
        ("", "direct"),
        ("Device=0 CANNOT Access Peer Device=1\n", "staged"),
        ("P2P Connectivity Matrix\n D\\D 0 1\n 0 1 0\n 1 0 1\n", "staged"),
        ("P2P Connectivity Matrix\n D\\D 0 1\n 0 1 1\n 1 1 1\n", "direct"),
    ],
)
def test_p2p_enabled_is_staged_without_access(before, route):
    result = read(before + P2P_MATRIX).result(source="gpu0", target="gpu1")
    assert (result["route"], result["value"]) == (route, 21)


def test_device_query_describes_and_joins_with_other_tools(printed):
    machine = {
        "gpus": [{"memory": 16 << 30, "l2": 1 << 22, "memory_limit": 2048}, {"integrated": True}],
        "peer": {},
    }
    text = printed("deviceQuery", machine=machine)
    run = read(text)
    first, second = run.report["devices"]
    assert (first["memory_bytes"], first["cache_bytes"], first["memory_limit"]) == (
        16 << 30,
        1 << 22,
        near(2048),
    )
    assert (first["pci"], first["peers"]["cuda"], first["integrated"]) == ("0000:18:00.0", ["gpu1"], False)
    assert second["integrated"] and "memory_limit" not in second
    assert run.results() == []
    assert read(text + table("32000000 50.0\n")).report["origin"] == "deviceQuery, bandwidthTest"


TOOLS = [
    ["nvbandwidth", "-b", "4", "-t", "5"],
    ["nvbandwidth", "-b", "4", "-t", "5", "-j"],
    ["bandwidthTest"],
    ["p2pBandwidthLatencyTest", "--numElems=100000"],
]


@pytest.mark.parametrize("tool", [*TOOLS, ["deviceQuery"]])
@pytest.mark.parametrize(("code", "status", "exit_code"), [(802, "broken", 5), (100, "absent", 4)])
def test_start_up_errors(printed, tool, code, status, exit_code):
    run = read(printed(*tool, machine={"gpus": [{}], "init_error": code}))
    (driver,) = run.report["drivers"]
    assert (driver["name"], driver["status"], driver["error"], run.code) == ("cuda", status, code, exit_code)


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize(("kind", "exit_code"), [("corrupt", 3), ("error", 5)])
def test_failures_of_the_drop_ins(printed, tool, kind, exit_code):
    fault = {"kind": kind, "from": "host" if tool == ["bandwidthTest"] else "gpu1", "to": "gpu0"}
    run = read(printed(*tool, machine={"gpus": [{}, {}], "peer": {}, "faults": [fault]}))
    assert run.code == exit_code
    if kind == "corrupt":
        assert "gpu0" in run.findings("corrupt")[0]["devices"]
    else:
        assert "719" in run.findings("driver-broken")[0]["message"]


@pytest.mark.parametrize(
    ("message", "exit_code"),
    [
        ("[CUDA_ERROR_OUT_OF_MEMORY] out of memory in expression cuMemAlloc()", 4),
        ("[CUDA_ERROR_ILLEGAL_ADDRESS] a wild pointer in expression cuStreamSynchronize()", 5),
    ],
)
def test_a_run_that_ends_in_an_error_is_no_pass(message, exit_code):
    run = read(f"{HOST_MATRIX}Running device_to_host_memcpy_sm.\n{message}\n")
    assert run.code == exit_code and "device_to_host_memcpy_sm" in run.err


def test_a_failed_pattern_check_names_the_test_and_survives_saving():
    run = read(
        "Running host_to_device_memcpy_sm.\n Invalid value when checking the pattern at 0x10\n"
        "ASSERT in expression h_errorFlag == 0 in check()\n"
    )
    (finding,) = run.findings("corrupt")
    assert "host_to_device_memcpy_sm" in finding["message"]
    assert (run.code, read(run.out).code) == (3, 3)


def listed(name, bus=1):
    return f"Device 0: {name} (00000000:{bus:02x}:00)\n" + HOST_MATRIX


def from_host(name):
    return "".join(f"{name}: {line}\n" for line in HOST_MATRIX.splitlines())


def nvbandwidth_json(matrix):
    test = {"name": "device_to_device_memcpy_read_ce", "status": "Passed", "bandwidth_matrix": matrix}
    return json.dumps({"nvbandwidth": {"testcases": [test]}})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("Is 25.1 GB/s good for device 0?\n", "no figures"),
        ("[CUDA Bandwidth Test] - Starting...\n", "no figures"),
        (table("32000000 99.0\n", gpus=2), "--device=all"),
        (table(""), "cut off"),
        (table("1000 1.0\n2000"), "cut off"),
        (table("1000 1.0\n2000 12,5\n"), "cut off"),
        ("bandwidthTest-H2D-Pinned, Bandwidth = 51.3 GB/s, Ti", "cut off"),
        (HOST_MATRIX[:-2], "cut off"),
        (HOST_MATRIX.replace(" 52.75", ""), "row 0"),
        (HOST_MATRIX.replace("52.75", "52.75 53.00"), "row 0"),
        (HOST_MATRIX.replace("52.75", "52,75"), "row 0"),
        (HOST_MATRIX + "Running device_to_host_memcpy_ce.\nmemcpy CE CP", "has no matrix"),
        (HOST_MATRIX.replace("->", "<->"), "which way"),
        (PEER_MATRIX.replace(" 1 202.00 N/A\n", ""), "row 1"),
        (PEER_MATRIX.replace("N/A 201.00\n 1 202.00 N/A", "600.00 601.00"), "only totals"),
        (P2P_MATRIX.replace(" 800.00", ""), "row 1"),
        (P2P_TITLE, "cut off"),
        (nvbandwidth_json([["N/A", "1"]]), "cut off"),
        (nvbandwidth_json([["N/A", "fast"], ["1", "N/A"]]), "damaged"),
        (nvbandwidth_json([["N/A", "1"], ["1", "N/A"]])[:-5], "cut off"),
        (listed("Card A") + listed("Card B"), "different machines"),
        (listed("Card A") + listed("Card A", bus=2), "different machines"),
        (from_host("alpha") + from_host("beta"), "several ranks or hosts"),
        ("Device=0 CAN Access Peer Device=4000\n", "at most 128"),
    ],
)
def test_refusals_name_their_cause(text, cause):
    run = read(text)
    assert (run.code, run.out) == (2, "")
    assert cause in run.err


NAMELESS = [("--layout", "0.10"), ("--layout", "0.10", "-F", "perf")]
NVLINKED = {"gpus": [{}, {}], "nvlinks": {}, "peer": {"direct": 395}}


@pytest.mark.parametrize("layout", NAMELESS, ids=["text", "perf"])
@pytest.mark.parametrize(
    ("machine", "words"),
    [
        ({**NVLINKED, "local": 100}, "at 100.0 GB/s, where gpu1 -> gpu0 gives 395.0"),
        ({"gpus": [{}, {}], "local": 15}, "at 15.0 GB/s, where host -> gpu0 gives 55.4"),
    ],
    ids=["peer", "host"],
)
def test_memory_that_is_slower_than_a_link_warns_without_a_model(printed, layout, machine, words):
    run = read(printed("nvbandwidth", "-i", "1", *layout, machine=machine))
    assert (run.code, run.report["verdict"]) == (0, "warn")
    assert words in run.findings("memory-low")[0]["message"]


def test_a_peer_figure_that_no_link_reaches_is_no_standard_for_memory(printed):
    machine = {**NVLINKED, "peer": {"direct": 2500}, "local": 900}
    run = read(printed("nvbandwidth", "-i", "1", *NAMELESS[0], machine=machine))
    assert max(result["value"] for result in run.results(unit="GB/s")) > 1000
    assert run.findings("memory-low") == []


@pytest.mark.parametrize(
    "machine", [NVLINKED, {"gpus": [{}, {}], "local": 45}], ids=["peers", "as-fast-as-the-host"]
)
def test_a_rate_within_a_gpu_of_no_model_passes_and_is_said_to_be_unjudged(printed, machine):
    text = printed("nvbandwidth", "-i", "1", *NAMELESS[0], machine=machine)
    run = read(text)
    assert run.report["verdict"] == "pass"
    assert "names no model" in run.findings("not-shown")[0]["message"]
    assert "model" not in read(text, "--min", "within-gpu=40").findings("not-shown")[0]["message"]


@pytest.mark.parametrize(("name", "is_known"), [("NVIDIA H100 80GB HBM3", True), ("Card", False)])
def test_a_model_whose_memory_is_unknown_is_said_to_be_so(printed, name, is_known):
    run = read(printed("bandwidthTest", machine={"gpus": [{"name": name}]}))
    assert run.report["verdict"] == "pass"
    assert ("within gpu0" in run.findings("not-shown")[0]["message"]) != is_known
