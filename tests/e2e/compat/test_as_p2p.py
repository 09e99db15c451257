"""The p2pBandwidthLatencyTest drop-in."""

import re

import pytest
from pytest import approx
from support.consumers import acceptance_minimum, clean_output, direct, local, lopsided, moves, payloads

SMALL = "numElems=65537"
WRITES = "Unidirectional P2P=Enabled Bandwidth (P2P Writes) Matrix (GB/s)"
READS = "Unidirectional P2P=Enabled Bandwidth (P2P Reads) Matrix (GB/s)"


@pytest.fixture
def tool(simulate):
    return lambda machine, *arguments: simulate(machine, "as", "p2pBandwidthLatencyTest", *arguments)


def matrix(text, title):
    rows = re.search(re.escape(title) + r"\n.*\n((?: +\d.*\n)+)", text)[1]
    return [float(cell) for row in rows.splitlines() for cell in row.split()[1:]]


def test_two_gpus_byte_for_byte(tool):
    machine = lopsided(2, queue_us=3)
    machine["gpus"][0] |= {"pci": "0001:c1:0a.0", "copy_latency_us": 2}
    machine["gpus"][1] |= {"copy_latency_us": 5}
    text = clean_output(tool(machine, "--p2p_read", SMALL))
    bandwidth = "   D\\D     0      1 \n     0 # # \n     1 # # \n"
    latency = (
        "   GPU     0      1 \n     0   2.00   2.00 \n     1   5.00   5.00 \n\n"
        "   CPU     0      1 \n     0   3.00   3.00 \n     1   3.00   3.00 \n"
    )
    assert re.sub(r" \d\d\.\d\d(?= )|\d{3}\.\d\d", "#", text) == (
        "[P2P (Peer-to-Peer) GPU Bandwidth Latency Test]\n"
        "Device: 0, Card A, pciBusID: c1, pciDeviceID: a, pciDomainID:1\n"
        "Device: 1, Card B, pciBusID: 20, pciDeviceID: 0, pciDomainID:0\n"
        "Device=0 CAN Access Peer Device=1\nDevice=1 CAN Access Peer Device=0\n\n"
        "P2P Connectivity Matrix\n     D\\D     0     1\n     0\t     1     1\n     1\t     1     1\n"
        f"Unidirectional P2P=Disabled Bandwidth Matrix (GB/s)\n{bandwidth}"
        f"{WRITES}\n{bandwidth}{READS}\n{bandwidth}"
        f"Bidirectional P2P=Disabled Bandwidth Matrix (GB/s)\n{bandwidth}"
        f"Bidirectional P2P=Enabled Bandwidth Matrix (GB/s)\n{bandwidth}"
        f"P2P=Disabled Latency Matrix (us)\n{latency}P2P=Enabled Latency (P2P Writes) Matrix (us)\n{latency}"
        f"P2P=Enabled Latency (P2P Reads) Matrix (us)\n{latency}"
    )


def test_every_bandwidth_matrix(tool):
    def staged(source, target):
        return 20 + 3 * source + target

    machine = lopsided(3)
    for pair in machine["pairs"]:
        pair["staged"] = staged(int(pair["from"][3:]), int(pair["to"][3:]))
    run = tool(machine, "P2P_READ", SMALL)
    cells = {
        "Unidirectional P2P=Disabled Bandwidth Matrix (GB/s)": staged,
        WRITES: direct,
        READS: lambda r, c: direct(c, r),
        "Bidirectional P2P=Disabled Bandwidth Matrix (GB/s)": lambda r, c: (
            2 * min(staged(r, c), staged(c, r))
        ),
        "Bidirectional P2P=Enabled Bandwidth Matrix (GB/s)": lambda r, c: 2 * min(direct(r, c), direct(c, r)),
    }
    for title, cell in cells.items():
        wanted = [cell(r, c) if r != c else 2 * local(r) for r in range(3) for c in range(3)]
        assert matrix(clean_output(run), title) == approx(wanted, rel=0.005), title
    assert {(copy["bytes"], copy["method"]) for copy in payloads(run)} == {(4 * 65537, "engine")}


def test_a_fast_way_does_not_hide_a_slow_one(tool):
    machine = lopsided(2, pairs=[{"from": "gpu0", "direct": 300}, {"from": "gpu1", "direct": 20}])
    assert acceptance_minimum(clean_output(tool(machine, SMALL))) == approx(40, rel=0.005)


def test_a_pair_without_access_shows_its_staged_rate(tool):
    text = clean_output(tool({"gpus": [{}, {}]}, "--sm_copy", SMALL))
    assert "Device=0 CANNOT Access Peer Device=1\n" in text
    assert matrix(text, "P2P Connectivity Matrix") == [1, 0, 0, 1]
    assert matrix(text, WRITES) == approx([3000, 37, 37, 3000], rel=0.005)
    assert "Reads" not in text


def test_sm_copy_uses_a_kernel_only_between_peers(tool):
    run = tool(lopsided(2), "-sm_copy", "stranger", SMALL)
    assert matrix(clean_output(run), WRITES) == approx([2000, 343, 350, 2100], rel=0.005)
    for copy in payloads(run):
        assert (copy["method"] == "kernel") == (copy["from"] != copy["to"] and not copy["staged"])
    assert ("gpu0", "gpu1", "gpu0", "kernel") in moves(run)


@pytest.mark.parametrize(
    "argument", ["numElems=0", "numElems=-1", "numElems=1e6", "numElems", "--numElem=5", "p2p-read"]
)
def test_wrong_arguments_fail_before_any_driver_starts(tool, argument):
    run = tool(lopsided(1), argument)
    assert (run.code, run.stats["calls"]) == (1, {})
    assert re.search("numElems|p2p_read", run.out)


def test_help_needs_no_gpu(tool):
    text = clean_output(tool(lopsided(1, no_cuda=True), "--help"))
    assert text.startswith("Usage:  p2pBandwidthLatencyTest [OPTION]...\n")
