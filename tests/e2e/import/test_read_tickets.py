"""The verdict on each tool's output, alone and joined with others, and as people paste it."""

import json
import random

import pytest
from support.pasting import mangle
from support.ticket_outputs import (
    DRIVER_LOADS,
    H100,
    bandwidth_test,
    dcgm,
    dmesg,
    ib_write_bw,
    ibstat,
    ibstatus,
    lspci,
    nccl,
    nvlink,
    p2p_matrix,
    pci_function,
    rocm,
    smi_query,
    smi_table,
    smi_xml,
    topology,
    xid,
)
from support.tool_outputs import read

UP = ["26.562 GB/s"] * 18
FULL, IDLE, NARROW = (
    "32GT/s, Width x16",
    "2.5GT/s (downgraded), Width x16",
    "2.5GT/s (downgraded), Width x4 (downgraded)",
)
NO_VERDICT = "nothing-measured"
FATAL = "pcieport 0000:00:01.1: PCIe Bus Error: severity=Uncorrected (Fatal), type=Transaction Layer"
CSV = (
    "index, name, pcie.link.gen.current, pcie.link.width.current, "
    "temperature.gpu, ecc.errors.uncorrected.volatile.total\n"
)
PROBE = (
    "NVRM: The NVIDIA GPU 0000:31:00.0",
    "NVRM: (PCI ID: 10de:2330) installed in this system has",
    "NVRM: fallen off the bus",
)
OLD_ECC = "".join(
    f"{age}\n Single Bit\n  Total : 9\n Double Bit\n  Total : {{}}\n" for age in ("Volatile", "Aggregate")
)
MULTINODE = (
    "".join(
        f"Process {i} (n{i // 2}): device {i % 2}: HGX GB200 (0000000{8 + i % 2}:01:00)\n" for i in range(4)
    )
    + "Running multinode_device_to_device_memcpy_read_ce.\n"
    "memcpy CE GPU(row) -> GPU(column) bandwidth (GB/s)\n 0 1 2 3\n"
    + " 0 N/A 790.00 790.00 {0}\n 1 790.00 N/A 790.00 {0}\n 2 790.00 790.00 N/A {0}\n 3 {0} {0} {0} N/A\n"
)
CUDA_4 = (
    " Device 0: GeForce GTX 480\n Quick Mode\n Host to Device Bandwidth, 1 Device(s), {} memory\n"
    "  Transfer Size (Bytes)\tBandwidth(MB/s)\n  33554432\t5700.5\n"
)

# What differs on the second of two GPUs, and the warnings and failures that it gives.
READINGS = {
    "sound": ({}, []),
    "idle link": ({"gen": 1}, []),
    "power cap": ({"cap": "Active", "busy": "100 %"}, []),
    "DRAM": ({"dram": 2}, ["ecc-uncorrected gpu1"]),
    "SRAM": ({"sram": 1}, ["ecc-uncorrected gpu1"]),
    "threshold": ({"threshold": "Yes"}, ["sram-threshold gpu1"]),
    "pending": ({"pending": "Yes"}, ["repair-pending gpu1"]),
    "failure": ({"failure": "Yes"}, ["repair-failed gpu1"]),
    "recovery": ({"recovery": "Drain and Reset"}, ["recovery-needed gpu1"]),
    "needs a reset": ({"temp": "GPU requires reset"}, ["recovery-needed gpu1"]),
    "lost": ({"temp": "GPU is lost"}, ["gpu-lost gpu1"]),
    "fan": ({"fan": "Unknown Error"}, ["sensor-error gpu1"]),
    "heat": ({"heat": "Active"}, ["slowdown gpu1"]),
    "hot": ({"temp": "91 C"}, ["too-hot gpu1"]),
    "limit": ({"limit": "400.00 W"}, ["power-limit gpu1"]),
    "BAR1": ({"bar1": "256 MiB"}, ["bar1 gpu1"]),
    "lanes": ({"width": "4x"}, ["pcie-width gpu1"]),
    "Gen1 under load": ({"gen": 1, "busy": "97 %"}, ["pcie-generation gpu1"]),
    "fabric": ({"status": "Insufficient Resources"}, ["fabric-failed gpu1"]),
    "fabric starting": ({"fabric": "In Progress", "status": "N/A"}, ["fabric-waiting gpu1"]),
}
CASES = {
    **{f"-q: {name}": (smi_query({}, given), want) for name, (given, want) in READINGS.items()},
    **{f"-x: {name}": (smi_xml({}, given), want) for name, (given, want) in READINGS.items()},
    "-q: old ECC, in the past": ("GPU 0000:21:00.0\n" + OLD_ECC.format(0, 5), []),
    "-q: old ECC, now": ("GPU 0000:21:00.0\n" + OLD_ECC.format(5, 5), ["ecc-uncorrected gpu0"]),
    "-q: through grep": (
        "Remapped Rows\n Pending : No\nRemapped Rows\n Pending : Yes\n",
        ["repair-pending gpu1"],
    ),
    "table: sound": (smi_table({}, {"name": "Tesla V100-SXM2...", "ecc": "Off"}), []),
    "table: ECC": (smi_table({}, {"ecc": 4}), ["ecc-uncorrected gpu1"]),
    "table: hot": (smi_table({}, {"temp": "94C"}), ["throttled gpu1"]),
    "table: fan": (smi_table({"fan": "ERR!"}, {}), ["sensor-error gpu0"]),
    "table: ERR!": (smi_table({}, dict.fromkeys(("name", "fan", "temp", "perf"), "ERR!")), ["gpu-lost gpu1"]),
    "table: infoROM": (
        smi_table({}, {}) + "WARNING: infoROM is corrupted at gpu 0000:31:00.0\n",
        ["inforom gpu1"],
    ),
    "table: no handle": (
        "Unable to determine the device handle for GPU3: 0000:51:00.0: Unknown Error\n",
        ["gpu-lost gpu3"],
    ),
    "table: mismatch": ("Failed to initialize NVML: Driver/library version mismatch\n", ["driver-broken"]),
    "CSV: sound": (f"{CSV}0, {H100}, 1, 16, 30, 0\n1, {H100}, 5, 16, 31, [N/A]\n", []),
    "CSV: lanes": (f"{CSV}0, {H100}, 5, 16, 30, 0\n1, {H100}, 5, 8, 31, 0\n", ["pcie-width gpu1"]),
    "CSV: a loop": (
        CSV + "".join(f"0, {H100}, 5, 16, 30, {n}\n" for n in (0, 3, 0)),
        ["ecc-uncorrected gpu0"],
    ),
    "CSV: by its command": (
        "$ nvidia-smi --query-gpu=index,remapped_rows.pending --format=csv,noheader\n0, No\n1, Yes\n",
        ["repair-pending gpu1"],
    ),
    "nvlink: sound": (nvlink(UP, UP), []),
    "nvlink: cut short": (nvlink(UP, UP[:7]), []),
    "nvlink: inactive": (nvlink(UP, ["<inactive>", *UP[1:]]), ["nvlink-down gpu1"]),
    "nvlink: slow": (nvlink(UP, ["12.5 GB/s"] * 18), ["nvlink-slow gpu1"]),
    "nvlink: all inactive": (
        nvlink(UP, []) + "NVML: Unable to retrieve NVLink information as all links are inActive\n",
        ["nvlink-down gpu1"],
    ),
    "nvlink: no bridge": (
        nvlink([], name="NVIDIA A40")
        + "NVML: Unable to retrieve NVLink information as all links are inActive\n",
        [NO_VERDICT],
    ),
    "nvlink: no errors": (nvlink(["Replay Errors: 0", "CRC Errors: 2"]), []),
    "nvlink: errors": (nvlink(["CRC Errors: 0"], ["Recovery Errors: 3"]), ["nvlink-history gpu1"]),
    "nvlink: failed recovery": (nvlink(["Link recovery failed events: 1"]), ["nvlink-errors gpu0"]),
    "topo: sound": (topology(4, lambda a, b: "NV18"), [NO_VERDICT]),
    "topo: one bridge": (topology(3, lambda a, b: "NV12" if a + b == 1 else "SYS"), [NO_VERDICT]),
    "topo: cut off from a switch": (
        topology(4, lambda a, b: "SYS" if 2 in (a, b) else "NV18"),
        ["nvlink-down gpu2"],
    ),
    "topo: a weak bridge": (
        topology(4, lambda a, b: {1: "NV4", 5: "NV3"}.get(a + b, "SYS")),
        ["nvlink-doubt gpu2", "nvlink-doubt gpu3"],
    ),
    "lspci: idle": (lspci(IDLE, FULL), []),
    "lspci: lanes": (lspci(FULL, NARROW), ["pcie-width gpu1"]),
    "lspci: a desktop's lanes": (lspci(NARROW, product="AD102 [GeForce RTX 4090]"), ["pcie-reduced gpu0"]),
    "lspci: wired narrow": (lspci("2.5GT/s, Width x8", product="AD107 [GeForce RTX 4060]"), []),
    "lspci: BAR": (lspci(FULL, FULL, bar="256M"), ["bar1 gpu1"]),
    "lspci: gone": (
        lspci(FULL) + "31:00.0 3D controller: NVIDIA Corporation GH100 (rev ff)\n",
        ["gpu-lost gpu1"],
    ),
    "lspci: a drive's link": (lspci(FULL) + pci_function("41:00.0", "RAID bus controller: Acme", NARROW), []),
    "lspci: NIC": (
        pci_function("41:00.0", "Infiniband controller: Mellanox MT2910", "32GT/s, Width x8"),
        ["nic-slow 0000:41:00.0"],
    ),
    "log: a job's Xid": (dmesg(DRIVER_LOADS, xid(13)), [NO_VERDICT]),
    "log: Xid": (dmesg(DRIVER_LOADS, xid(13), xid(79, 1)), ["xid-fault gpu1"]),
    "log: syslog": (dmesg(xid(48), prefix="Feb  3 04:05:06 n0 kernel: [{seconds:.6f}] "), ["xid-fault gpu0"]),
    "log: before a reboot": (dmesg(xid(79), DRIVER_LOADS), ["xid-warning gpu0"]),
    "log: in two sections": (dmesg(xid(79)) + "_" * 40 + "\n" + dmesg(DRIVER_LOADS), ["xid-fault gpu0"]),
    "log: an earlier boot": ("journalctl -b -1:\n" + dmesg(xid(79)), ["xid-warning gpu0"]),
    "log: lost while loading": (dmesg(*PROBE, DRIVER_LOADS), ["xid-fault gpu0"]),
    "log: not started": (
        dmesg("NVRM: GPU 0000:21:00.0: RmInitAdapter failed! (0x1:0x2:3)"),
        ["driver-broken gpu0"],
    ),
    "log: switch": (
        dmesg("nvidia-nvswitch1: SXid (PCI:0000:06:00.0): 20034, Fatal, Link 4"),
        ["switch-fault"],
    ),
    "log: above a GPU": (
        dmesg(FATAL, "nvidia 0000:21:00.0: AER: can't recover (no callback)"),
        ["pcie-fatal gpu0"],
    ),
    "log: at some port": (dmesg(FATAL), ["pcie-errors"]),
    "nccl: sound": (nccl(470), []),
    "nccl: old": (nccl(230, name="A100-SXM4-40GB", old=True), []),
    "nccl: low": (nccl(250), ["collective-low"]),
    "nccl: slow": (nccl(60, old=True), ["collective-slow"]),
    "nccl: tagged": (nccl(60, tag="[1,0]<stdout>:"), ["collective-slow"]),
    "nccl: two of a mesh": (nccl(75, ranks=2, name="NVIDIA A100-SXM4-40GB"), []),
    "nccl: PCIe": (nccl(12, name="NVIDIA L40S"), []),
    "nccl: too small": (nccl(470, top=24), ["unchecked"]),
    "nccl: wrong": (nccl(470, wrong=3), ["corrupt"]),
    "nccl: two runs": (nccl(470) + nccl(200), ["runs-differ"]),
    "nccl: hosts at NVLink's rate": (nccl(400, ranks=16, hosts=2), []),
    "nccl: hosts, unknown NICs": (nccl(45, ranks=16, hosts=2), ["unchecked"]),
    "nccl: hosts, slow": (nccl(3, ranks=16, hosts=2), ["collective-low"]),
    "nccl: sockets": (
        "n0:7:7 [0] NCCL INFO Channel 00/0 : 8[0] -> 0[0] [receive] via NET/Socket/0\n",
        ["nccl-sockets"],
    ),
    "nccl: failure": ("n0: Test NCCL failure common.cu:1 'unhandled system error / '\n", ["failed"]),
    "nccl: a lost transfer": ("n0:7:7 [0] NCCL WARN NET/IB : Got completion with error 12\n", ["failed"]),
    "nccl: misuse": ("n0: Test NCCL failure common.cu:1 'invalid usage / '\n", ["tool-failed"]),
    "ibstat: sound": (
        ibstat({}, {}, {"type": "MT4125", "rate": 100}, {"type": "MT4125", "state": "Down"}),
        [],
    ),
    "ibstat: a second port": (ibstat({}, {"card": 1, "state": "Down"}), []),
    "ibstat: down": (ibstat({}, {"state": "Down"}, {}), ["nic-down mlx5_1"]),
    "ibstat: slow": (ibstat({}, {}, {"rate": 200}), ["nic-slow mlx5_2"]),
    "ibstat: storage": (ibstat({}, {}, {"rate": 200}, {"rate": 200}), []),
    "ibstatus: sound": (ibstatus("4: ACTIVE"), []),
    "ibstatus: no manager": (ibstatus("2: INIT"), ["nic-down mlx5_0"]),
    "perftest: alone": (ib_write_bw(390), ["unchecked"]),
    "perftest: crawling": (ib_write_bw(700, "MB/sec"), ["rdma-low mlx5_0"]),
    "perftest: error": (ib_write_bw(390) + " Completion with error at client\n", ["tool-failed"]),
    "dcgm: sound": (dcgm(("Denylist", "Pass"), ("GPU Memory", "Pass - All")), []),
    "dcgm: software only": (dcgm(("software", "Pass"), ("", "GPU0: Pass")), [NO_VERDICT]),
    "dcgm: 3": (
        dcgm(("PCIe", "Pass - GPUs: 0, 2"), ("", "Fail - GPUs: 1, 3")),
        ["diagnostic-failed gpu1", "diagnostic-failed gpu3"],
    ),
    "dcgm: 4": (
        dcgm(("memory", "Fail"), ("", "GPU0: Pass"), ("", "GPU1: Fail"), ("Warning: GPU1", "bad")),
        ["diagnostic-failed gpu1"],
    ),
    "dcgm: a setting": (dcgm(("Persistence Mode", "Fail")), ["diagnostic-warning"]),
    "rocm: sound, with two CPUs": (rocm(), []),
    "rocm: slow": (rocm(up=0), ["odd-one-out gpu1"]),
    "rocm: wrong": (rocm(validation="FAIL"), ["corrupt gpu1"]),
    "CUDA: Gen2": (bandwidth_test(6.1, local=150, name="Tesla K20m"), []),
    "CUDA: Jetson": (bandwidth_test(9.0, local=30, name="Orin"), [NO_VERDICT]),
    "CUDA: 4, pinned": (CUDA_4.format("Pinned"), []),
    "CUDA: 4, pageable": (CUDA_4.format("Paged"), [NO_VERDICT]),
    "CUDA: FAIL": (bandwidth_test(55) + "Result = FAIL\n", ["tool-failed"]),
    "CUDA: crash": (bandwidth_test(55) + "Segmentation fault (core dumped)\n", ["tool-failed"]),
    "CUDA: second run": (bandwidth_test(55) + bandwidth_test(14), ["runs-differ gpu0"]),
    "CUDA: a small copy": (bandwidth_test(55, local=500), ["memory-low gpu0"]),
    "CUDA: all pairs slow": (p2p_matrix(lambda a, b: 0.9), ["peer-low"]),
    "CUDA: a board of four": (p2p_matrix(lambda a, b: 130, name=H100), []),
    "CUDA: two-way": (
        p2p_matrix(lambda a, b: 11 if 1 in (a, b) else 50, ways="Bidirectional"),
        ["odd-one-out gpu1"],
    ),
    "CUDA: multinode": (MULTINODE.format("790.00"), []),
    "CUDA: multinode, slow": (MULTINODE.format("200.00"), ["odd-one-out gpu3"]),
    "lspci: through grep": (
        "$ lspci -vv -s 21:00.0 | grep LnkSta:\n LnkSta: Speed 16GT/s, Width x4 (downgraded)\n",
        ["pcie-doubt gpu0"],
    ),
    "log: no power": (
        dmesg("NVRM: GPU does not have the necessary power cables connected."),
        ["log-warning"],
    ),
    "log: AMD": (
        dmesg("amdgpu 0000:21:00.0: amdgpu: 2 uncorrectable hardware errors detected"),
        ["ecc-uncorrected gpu0"],
    ),
    "log: AMD, none": (
        dmesg("amdgpu 0000:21:00.0: amdgpu: 0 uncorrectable hardware errors detected"),
        [NO_VERDICT],
    ),
    "perftest: one more column": (
        ib_write_bw(4).replace("Mpps]", "Mpps]  BW min[Gb/sec]").replace("0000\n", "0000  1.10\n"),
        ["rdma-low mlx5_0"],
    ),
    "perftest: a second port": (
        ib_write_bw(390) + ib_write_bw(40, nic="mlx5_1").replace("BW Test", "Post List BW Test"),
        ["rdma-low mlx5_1"],
    ),
    "perftest: two runs": (ib_write_bw(390) + ib_write_bw(40), ["runs-differ"]),
    "dcgm: a message for each": (
        dcgm(
            ("software", "Fail"),
            ("", "GPU0: Warn"),
            ("Warning: GPU0", "Persistence mode is off"),
            ("", "GPU1: Fail"),
            ("Warning: GPU1", "bad rows"),
        ),
        ["diagnostic-failed gpu1", "diagnostic-warning gpu0"],
    ),
    "nvlink: none listed": (nvlink(UP, [], UP), ["nvlink-down gpu1"]),
    "nccl: links of unknown rate": (nccl(20, name="NVIDIA H20"), ["unchecked"]),
    "nccl: a harmless warning": ("n0:7:7 [0] NCCL WARN Cuda failure 1 'invalid argument'\n" + nccl(470), []),
    "nccl: a last warning": ("n0:7:7 [0] NCCL WARN Cuda failure 'system not yet initialized'\n", ["failed"]),
    "topo: and without NVLinks": (
        topology(4, lambda a, b: "SYS" if 2 in (a, b) else "NV18") + topology(4, lambda a, b: "SYS"),
        ["nvlink-down gpu2"],
    ),
    "nccl: killed": (nccl(470) + "process rank 3 on node n0 exited on signal 9 (Killed).\n", ["tool-failed"]),
    "ibstat: fallen back": (ibstat({"rate": 10}), ["nic-slow mlx5_0"]),
    "join: on the bus only": (lspci(FULL, FULL) + smi_query({}), ["gpu-unlisted gpu1"]),
    "join: narrow at one time": (smi_query({"width": "4x"}) + smi_query({}), ["pcie-doubt gpu0"]),
    "join: modules without NVLinks": (
        smi_table({}, {}) + topology(2, lambda a, b: "SYS"),
        ["nvlink-doubt gpu0", "nvlink-doubt gpu1"],
    ),
    "join: by UUID": (
        smi_query({}, {"pending": "Yes"}) + nvlink(UP, ["<inactive>", *UP[1:]]),
        ["nvlink-down gpu1", "repair-pending gpu1"],
    ),
    "join: by index": (
        lspci(FULL, NARROW) + dcgm(("PCIe", "Fail - GPU: 1")),
        ["diagnostic-failed gpu1", "pcie-width gpu1"],
    ),
    "join: by address": (smi_table({}, {}, {}) + dmesg(xid(79, 2)), ["xid-fault gpu2"]),
    "join: a log is no list": (bandwidth_test(55) + dmesg(xid(79, 2)), ["xid-fault gpu1"]),
    "join: a figure and its link": (
        bandwidth_test(13.5, device=1) + lspci(FULL, NARROW),
        ["pcie-width gpu1"],
    ),
    "join: stuck at Gen1": (bandwidth_test(3.3) + lspci(IDLE), ["pcie-generation gpu0"]),
    "join: an idle link": (bandwidth_test(55) + lspci(IDLE), []),
    "join: slow on a whole link": (bandwidth_test(20) + lspci(FULL), ["host-link-low gpu0"]),
    "join: busy at another time": (bandwidth_test(20) + smi_query({"busy": "99 %"}), ["host-link-low gpu0"]),
    "join: an error and its port": (lspci(FULL, FULL) + dmesg(FATAL), ["pcie-fatal gpu0"]),
    "join: an error elsewhere": (lspci(FULL) + dmesg(FATAL.replace("01.1", "07.1")), []),
    "join: a port's rate": (ib_write_bw(390) + ibstat({}), []),
    "join: under a port's rate": (ib_write_bw(190) + ibstat({}), ["rdma-low mlx5_0"]),
    "join: a collective and its NICs": (nccl(45, ranks=16, hosts=2) + ibstat({}), []),
    "join: under its NICs": (nccl(45, ranks=16, hosts=2) + ibstat(*[{}] * 8), ["collective-low"]),
    "join: a NIC far from GPUs": (
        topology(2, lambda a, b: "SYS", (0, 1, None)) + ibstat({}, {}, {"state": "Down"}),
        [],
    ),
}


def serious(run):
    assert run.code != 2, run.err
    return sorted(
        " ".join([f["code"], *f["devices"], *([f["nic"]] if "nic" in f else [])])
        for f in run.report["findings"]
        if f["severity"] != "note"
    )


@pytest.mark.parametrize("name", CASES)
def test_the_verdict_names_the_fault_and_stays_when_saved(name):
    text, want = CASES[name]
    run = read(text)
    assert serious(run) == want
    assert read(run.out).report["findings"] == run.report["findings"]
    for finding in run.report["findings"]:
        if finding["severity"] != "note" and finding["code"] not in (NO_VERDICT, "unchecked"):
            assert " See line " in finding["message"]


@pytest.mark.parametrize("family", sorted({name.split(":")[0] for name in CASES}))
def test_a_paste_gets_the_verdict_of_the_original(busmeter, tmp_path, family):
    cases = [case for name, case in CASES.items() if name.startswith(family + ":")]
    # Only its line breaks tell where a row of CSV, or a section of a log, ends.
    layouts = [
        "prefixed",
        "prefixed",
        "spaced",
        "as it was",
        *([] if family in ("CSV", "log") else ["joined"]),
    ]
    for seed in range(60):
        rng = random.Random(seed)
        text, want = rng.choice(cases)
        text = "\n".join(line.lstrip() for line in text.split("\n")) if seed % 3 == 0 else text
        (tmp_path / "paste").write_bytes(mangle(text, rng, layouts))
        assert serious(busmeter("check", tmp_path / "paste", "--format", "json")) == want, seed


@pytest.mark.parametrize("name", [name for name, (_, want) in CASES.items() if want in ([], [NO_VERDICT])])
def test_a_sound_output_that_is_cut_short_never_fails(name):
    text = CASES[name][0]
    for end in random.Random(name).sample(range(len(text)), 12):
        assert read(text[:end]).code in (0, 2, 4), text[:end]


def test_the_layouts_of_nvidia_smi_give_the_same_readings():
    gpus = {"dram": 2, "sram": 1, "limit": "500.00 W", "gen": 2}, {}
    devices = read(smi_query(*gpus)).report["devices"]
    assert devices == read(smi_xml(*gpus)).report["devices"]
    first, status = devices[0], devices[0]["nvml"]
    assert (first["serial"], first["pcie"]["idle"], status["index"]) == (
        "1650000000042",
        {"gen": 2, "width": 16},
        0,
    )
    assert (status["ecc_uncorrected"], status["power_limit_watts"], status["throttle_reasons"]) == (3, 500, 1)


@pytest.mark.parametrize(
    ("test", "name"),
    [("all_reduce", "all-reduce"), ("all_gather", "all-gather"), ("reduce_scatter", "reduce-scatter")],
)
@pytest.mark.parametrize("old", [False, True])
def test_a_collective_is_named_and_measured(test, name, old):
    result = read(nccl(360, test=test, old=old)).result(bytes=2**33)
    assert [result[key] for key in ("name", "ranks", "hosts", "value", "verified")] == [name, 8, 1, 360, True]


def test_a_slow_collective_gets_its_cause_from_the_log():
    log = "n0:7:7 [0] NCCL INFO NCCL_P2P_DISABLE set by environment to 1.\n"
    run = read(log + nccl(20).replace("  -1  ", f"  -1{log}  "))
    assert "NCCL_P2P_DISABLE is set to 1" in run.findings("collective-slow")[0]["message"]


def test_perftest_counts_in_mebibytes():
    assert read(ib_write_bw(23000, "MB/sec")).result(bytes=2**20)["value"] == pytest.approx(24.117, abs=1e-3)


def test_a_wrapped_message_of_dcgm_is_whole():
    rows = ("PCIe", "Fail - GPU: 0"), ("Warning", "GPU 0 " + "x" * 35 + " rep"), ("", "lays")
    assert 'x replays"' in read(dcgm(*rows)).findings("diagnostic-failed")[0]["message"]


def test_acs_is_named_for_slow_pairs():
    port = (
        "\tBus: primary=02, secondary=21, subordinate=21\n"
        "\tCapabilities: [68] Express (v2) Downstream Port (Slot+)\n"
    )
    acs = "\t\tACSCtl:\tSrcValid+ TransBlk- ReqRedir+ CmpltRedir+ UpstreamFwd+\n"
    tree = pci_function("02:00.0", "PCI bridge: Acme", more=port + acs) + pci_function(
        "21:00.0", "3D controller: NVIDIA L40S"
    )
    run = read(tree + p2p_matrix(lambda a, b: 0.9, count=2))
    assert "ACS redirects peer traffic at 0000:02:00.0" in run.findings("peer-low")[0]["message"]
    assert len(run.findings("acs")) == 1


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("log: Xid", "nvidia-smi -q"),
        ("table: ERR!", "dmesg"),
        ("perftest: alone", "ibstat"),
        ("nccl: too small", "-e 8G"),
        ("rocm: wrong", "busmeter check"),
    ],
)
def test_one_command_would_settle_it(name, command):
    assert command in json.dumps([f["advice"] for f in read(CASES[name][0]).findings()][-2:])


def test_a_log_cannot_count_the_gpus():
    assert read(dmesg(xid(13)), "--expect-gpus", "8").code == 4
    assert [read(smi_table({}, {}), "--expect-gpus", count).code for count in "23"] == [0, 1]


def test_xml_defines_no_entities():
    text = smi_xml({"name": "&secret;"}).replace('"device.dtd">', '"device.dtd" [<!ENTITY secret "found">]>')
    run = read(text)
    assert (run.code, "XML is damaged at line 6" in run.err) == (2, True)


@pytest.mark.parametrize("row", [f"1, {H100}, 5, wide, 31, 0", "1, NVIDIA\nH100, 5, 16, 31, 0"])
def test_a_damaged_row_of_csv_does_not_hide_the_rest(row):
    run = read(f"{CSV}0, {H100}, 5, 16, 30, 0\n{row}\n2, {H100}, 5, 16, 30, 9\n")
    assert (run.code, "line 3" in run.err) == (2, True)


def test_an_xid_that_is_wrapped_before_its_number_is_read():
    assert serious(read(dmesg(xid(79).replace("): ", "):\n  ")))) == ["xid-fault gpu0"]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("Channel 00/0 : 8[0] -> 0[0] [send] via NET/IB/0", "without GPUDirect"),
        ("Channel 00/0 : 8[0] -> 0[0] [send] via NET/IBext_v8/0", "without GPUDirect"),
        ("Channel 00/0 : 8[0] -> 0[0] [send] via NET/IBext_v8/0/GDRDMA", None),
        ("24 coll channels, 0 collnet channels, 0 nvls channels, 32 p2p channels", "NVLS"),
        ("24 coll channels, 0 collnet channels, 10 nvls channels, 32 p2p channels", None),
        ("NCCL_IB_HCA set by environment to mlx5_0", "NCCL_IB_HCA is set to mlx5_0"),
        ("NCCL_IB_HCA set by environment to mlx5_0,mlx5_1", None),
    ],
)
def test_a_route_in_nccl_s_log_is_named(busmeter, line, words):
    text = f"n0:7:7 [0] NCCL INFO {line}\n" + nccl(470)
    notes = busmeter("check", "-", "--format", "json", input=text).findings("nccl-path")
    assert [words in note["message"] for note in notes] == [True] * (words is not None)
