"""Outputs in the layouts of the tools that people paste, for made-up machines."""

H100 = "NVIDIA H100 80GB HBM3"


def address(index):
    return f"{0x21 + 0x10 * index:02x}:00.0"


def uuid(index, machine=0):
    return f"GPU-5eed{machine:02x}{index:02x}-1a2b-4c3d-8e4f-0123456789ab"


def smi_table(*gpus):
    rule = "+" + "-" * 41 + "+" + "-" * 24 + "+" + "-" * 22 + "+\n"
    text = rule + "| NVIDIA-SMI 570.86.15   Driver Version: 570.86.15   CUDA Version: 12.8 |\n" + rule
    for i, given in enumerate(gpus):
        g = {
            "name": H100,
            "ecc": 0,
            "fan": "N/A",
            "temp": "31C",
            "perf": "P0",
            "power": "71W /  700W",
        } | given
        text += (
            f"| {i:3}  {g['name']:30} On  |   00000000:{address(i).upper()} Off | {g['ecc']:>20} |\n"
            f"|{g['fan']:>4} {g['temp']:>5} {g['perf']:>5} {g['power']:>23} | "
            "      4MiB /  81559MiB |      0%      Default |\n"
            f"|{'':41}|{'':24}|             Disabled |\n{rule}"
        )
    return text


# Each reading's key for the tests, its text and its XML element, with its sound value; or a
# heading and its readings.
QUERY = [
    ("name", "Product Name", "product_name", H100),
    ("brand", "Product Brand", "product_brand", "NVIDIA"),
    (
        "MIG Mode",
        "mig_mode",
        [("mig", "Current", "current_mig", "Disabled"), ("", "Pending", "pending_mig", "Enabled")],
    ),
    ("serial", "Serial Number", "serial", "1650000000042"),
    ("uuid", "GPU UUID", "uuid", None),
    ("recovery", "GPU Recovery Action", "gpu_recovery_action", "None"),
    (
        "PCIe Generation",
        "pcie_gen",
        [
            ("max_gen", "Max", "max_link_gen", 5),
            ("gen", "Current", "current_link_gen", 5),
            ("", "Device Current", "device_current_link_gen", 5),
            ("", "Host Max", "max_host_link_gen", "N/A"),
        ],
    ),
    (
        "Link Width",
        "link_widths",
        [("", "Max", "max_link_width", "16x"), ("width", "Current", "current_link_width", "16x")],
    ),
    ("fan", "Fan Speed", "fan_speed", "N/A"),
    ("state", "Performance State", "performance_state", "P0"),
    (
        "Clocks Event Reasons",
        "clocks_event_reasons",
        [
            ("", "Idle", "clocks_event_reason_gpu_idle", "Active"),
            (
                "",
                "Applications Clocks Setting",
                "clocks_event_reason_applications_clocks_setting",
                "Not Active",
            ),
            ("cap", "SW Power Cap", "clocks_event_reason_sw_power_cap", "Not Active"),
            ("heat", "HW Thermal Slowdown", "clocks_event_reason_hw_thermal_slowdown", "Not Active"),
        ],
    ),
    (
        "Clocks Event Reasons Counters",
        "clocks_event_reasons_counters",
        [("", "HW Thermal Slowdown", "clocks_event_reasons_counters_hw_therm_slowdown", "900 us")],
    ),
    ("BAR1 Memory Usage", "bar1_memory_usage", [("bar1", "Total", "total", "131072 MiB")]),
    ("Utilization", "utilization", [("busy", "GPU", "gpu_util", "0 %")]),
    ("ECC Mode", "ecc_mode", [("", "Current", "current_ecc", "Enabled")]),
    (
        "Volatile",
        "volatile",
        [
            ("", "SRAM Correctable", "sram_correctable", 3),
            ("sram", "SRAM Uncorrectable Parity", "sram_uncorrectable_parity", 0),
            ("dram", "DRAM Uncorrectable", "dram_uncorrectable", 0),
        ],
    ),
    (
        "Aggregate",
        "aggregate",
        [
            ("", "DRAM Uncorrectable", "dram_uncorrectable", 7),
            ("threshold", "SRAM Threshold Exceeded", "sram_threshold_exceeded", "No"),
        ],
    ),
    (
        "Remapped Rows",
        "remapped_rows",
        [
            ("", "Uncorrectable Error", "remapped_row_unc", 2),
            ("pending", "Pending", "remapped_row_pending", "No"),
            ("failure", "Remapping Failure Occurred", "remapped_row_failure", "No"),
        ],
    ),
    (
        "Temperature",
        "temperature",
        [
            ("temp", "GPU Current Temp", "gpu_temp", "33 C"),
            ("", "GPU Slowdown Temp", "gpu_temp_slow_threshold", "89 C"),
        ],
    ),
    (
        "GPU Power Readings",
        "gpu_power_readings",
        [
            ("limit", "Current Power Limit", "current_power_limit", "700.00 W"),
            ("", "Default Power Limit", "default_power_limit", "700.00 W"),
        ],
    ),
    (
        "Module Power Readings",
        "module_power_readings",
        [("", "Current Power Limit", "current_power_limit", "1.00 W")],
    ),
    (
        "Fabric",
        "fabric",
        [("fabric", "State", "state", "Completed"), ("status", "Status", "status", "Success")],
    ),
]


def _query_lines(items, given, indent, xml):
    for item in items:
        if isinstance(item[-1], list):
            yield indent + (f"<{item[1]}>" if xml else item[0])
            yield from _query_lines(item[2], given, indent + "    ", xml)
            yield from [f"{indent}</{item[1]}>"] if xml else []
        else:
            value = given.get(item[0], item[3])
            yield f"{indent}<{item[2]}>{value}</{item[2]}>" if xml else f"{indent + item[1]:42}: {value}"


def smi_query(*gpus, machine=0):
    lines = ["==============NVSMI LOG==============", "", f"Attached GPUs : {len(gpus)}"]
    for i, given in enumerate(gpus):
        lines += [
            f"GPU 00000000:{address(i)}",
            *_query_lines(QUERY, {"uuid": uuid(i, machine)} | given, "    ", False),
            "",
        ]
    return "\n".join(lines)


def smi_xml(*gpus):
    lines = ['<?xml version="1.0" ?>', '<!DOCTYPE nvidia_smi_log SYSTEM "device.dtd">', "<nvidia_smi_log>"]
    lines.append(f"<attached_gpus>{len(gpus)}</attached_gpus>")
    for i, given in enumerate(gpus):
        lines += [
            f'<gpu id="00000000:{address(i)}">',
            *_query_lines(QUERY, {"uuid": uuid(i)} | given, "\t", True),
            "</gpu>",
        ]
    return "\n".join([*lines, "</nvidia_smi_log>\n"])


def nvlink(*gpus, name=H100):
    """Each GPU is a list of what follows "Link N: "."""
    return "".join(
        f"GPU {i}: {name} (UUID: {uuid(i)})\n"
        + "".join(f"\t Link {n}: {text}\n" for n, text in enumerate(links))
        for i, links in enumerate(gpus)
    )


def topology(count, cell, nics=()):
    columns = [f"GPU{i}" for i in range(count)] + [f"NIC{i}" for i in range(len(nics))]
    text = "\t" + "\t".join(columns) + "\tCPU Affinity\tNUMA Affinity\n"
    for i in range(count):
        cells = [" X " if i == k else cell(i, k) for k in range(count)] + [
            "PIX" if near == i else "SYS" for near in nics
        ]
        text += f"GPU{i}\t" + "\t".join(cells) + "\t0-47\t0\n"
    return text + "".join(f"  NIC{i}: mlx5_{i}\n" for i in range(len(nics)))


def pci_function(at, title, status="32GT/s, Width x16", supported="32GT/s, Width x16", more=""):
    return (
        f"{at} {title}\n\tControl: I/O- Mem+ BusMaster+\n"
        f"{more}\tCapabilities: [60] Express (v2) Endpoint, MSI 00\n"
        f"\t\tLnkCap:\tPort #0, Speed {supported}, ASPM not supported\n\t\tLnkSta:\tSpeed {status}\n"
        "\t\tLnkCap2: Supported Link Speeds: 2.5-32GT/s\n\n"
    )


def lspci(*links, product="GH100 [H100 PCIe]", slot="32GT/s, Width x16", bar="128G"):
    """Each GPU, with the status of its link, under a root port."""
    text = ""
    for i, link in enumerate(links):
        bus = address(i)[:2]
        text += pci_function(
            f"00:0{i + 1}.1",
            "PCI bridge: Acme Root Port",
            link,
            slot,
            f"\tBus: primary=00, secondary={bus}, subordinate={bus}\n",
        )
        size = bar if i else "128G"
        region = f"\tRegion 2: Memory at 2000000000 (64-bit, prefetchable) [size={size}]\n"
        text += pci_function(
            address(i), f"3D controller: NVIDIA Corporation {product} (rev a1)", link, more=region
        )
    return text


def xid(code, gpu=0, detail="pid=7, name=job, trouble"):
    return f"NVRM: Xid (PCI:0000:{address(gpu)[:5]}): {code}, {detail}"


DRIVER_LOADS = "NVRM: loading NVIDIA UNIX x86_64 Kernel Module  570.86.15"


def dmesg(*messages, prefix="[{seconds:12.6f}] "):
    return "".join(prefix.format(seconds=40.5 + i) + f"{message}\n" for i, message in enumerate(messages))


def nccl(rate, *, ranks=8, hosts=1, name=H100, test="all_reduce", top=33, wrong=0, old=False, tag=""):
    ratio = {"all_reduce": 2 * (ranks - 1) / ranks, "sendrecv": 1}.get(test, (ranks - 1) / ranks)
    lines = [] if old else [f"# Collective test starting: {test}_perf"]
    lines += ["# nThread 1 nGpus 1 minBytes 8 maxBytes 8589934592 step: 2(factor)", "# Using devices"]
    for rank in range(ranks):
        host, gpu = divmod(rank, ranks // hosts)
        place = f"0x{address(gpu)[:2]}" if old else f"0000:{address(gpu)[:5]}"
        lines.append(
            f"#  Rank {rank:2} {'' if old else 'Group  0 '}Pid  4100 "
            f"on  n{host} device {gpu:2} [{place}] {name}"
        )
    lines.append(
        f"#  size  count  type  redop {'' if old else 'root'}  time  "
        "algbw  busbw  #wrong  time  algbw  busbw  #wrong"
    )
    for size in (2**power for power in range(top % 3 + 3, top + 1, 3)):
        bus = rate * min(1, size / 2**27)
        half = f"{tag}  {size / bus * ratio / 1e3:7.0f}  {bus / ratio:6.2f}  {bus:6.2f}  {wrong:6g}"
        operation = "none" if test == "all_gather" else "sum"
        lines.append(f"{size:12}  {size // 4:12}  float  {operation}  {'' if old else '-1'}{half}{half}")
    lines += [
        f"# Out of bounds values : {wrong} {'FAILED' if wrong else 'OK'}",
        "# Avg bus bandwidth    : 1.5",
    ]
    return "".join(f"{tag}{line}\n" for line in lines)


def ibstat(*ports):
    text = ""
    for i, given in enumerate(ports):
        p = {"type": "MT4129", "state": "Active", "rate": 400, "card": i + 1} | given
        text += (
            f"CA 'mlx5_{i}'\n\tCA type: {p['type']}\n\tSystem image GUID: 0x5eed{p['card']:012x}\n\tPort 1:\n"
            f"\t\tState: {p['state']}\n"
            f"\t\tPhysical state: {'Polling' if p['state'] == 'Down' else 'LinkUp'}\n"
            f"\t\tRate: {p['rate']}\n\t\tLink layer: InfiniBand\n"
        )
    return text


def ibstatus(*states):
    return "".join(
        f"Infiniband device 'mlx5_{i}' port 1 status:\n\tstate:\t\t {state}\n\tphys state:\t 5: LinkUp\n"
        "\trate:\t\t 200 Gb/sec (4X HDR)\n\tlink_layer:\t InfiniBand\n\n"
        for i, state in enumerate(states)
    )


def ib_write_bw(figure, unit="Gb/sec", nic="mlx5_0"):
    return (
        f"      RDMA_Write BW Test\n Dual-port : OFF\t\tDevice : {nic}\n"
        f" #bytes  #iterations  BW peak[{unit}]  BW average[{unit}]  MsgRate[Mpps]\n"
        f" 64  5000  1.25  1.20  2.500000\n 1048576  5000  {figure + 1:.2f}  {figure:.2f}  0.040000\n------\n"
    )


def dcgm(*rows):
    return "".join(f"| {name:25} | {result:46} |\n" for name, result in [("Diagnostic", "Result"), *rows])


def rocm(up=26.5, validation=None):
    text = (
        "  RocmBandwidthTest Version: 2.6.0\n\n  Device: 0,  AMD EPYC 7003 Processor\n"
        "  Device: 1,  AMD EPYC 7003 Processor\n"
    )
    text += "".join(
        f"  Device: {i + 2},  AMD Instinct MI210,  GPU-5eed{i},  {address(i)[:2]}:0.0\n" for i in range(2)
    )
    rows = [
        ["N/A", "N/A", "26.400", "9.000"],
        ["N/A", "N/A", "9.000", f"{up:.3f}" if up > 9 else "N/A"],
        ["26.100", "9.000", "1200.000", "38.000"],
        ["9.000", "26.200", "38.000", "1200.000"],
    ]
    if validation:
        rows = [["PASS"] * 4, ["PASS"] * 4, ["PASS"] * 4, ["PASS", validation, "PASS", "PASS"]]
    text += (
        f"\n  {'Data Path Validation' if validation else 'Unidirectional copy peak bandwidth GB/s'}\n"
        "\n  D/D  0  1  2  3\n\n"
    )
    return text + "".join(f"  {i}  {'  '.join(row)}\n\n" for i, row in enumerate(rows))


def bandwidth_test(up, down=None, local=2500.0, name=H100, device=0):
    tables = {"Host to Device": up, "Device to Host": down or up, "Device to Device": local}
    return (
        f"[CUDA Bandwidth Test] - Starting...\nRunning on...\n\n Device {device}: {name}\n Quick Mode\n\n"
        + "".join(
            f" {title} Bandwidth, 1 Device(s)\n PINNED Memory Transfers\n"
            "   Transfer Size (Bytes)\tBandwidth(GB/s)\n"
            f"   32000000\t\t\t{rate:.1f}\n\n"
            for title, rate in tables.items()
        )
    )


def p2p_matrix(cell, count=4, name="NVIDIA L40S", ways="Unidirectional"):
    text = "".join(
        f"Device: {i}, {name}, pciBusID: {address(i)[:2]}, pciDeviceID: 0, pciDomainID:0\n"
        for i in range(count)
    )
    text += f"{ways} P2P=Enabled Bandwidth Matrix (GB/s)\n D\\D " + " ".join(map(str, range(count))) + "\n"
    return text + "".join(
        f" {i} " + " ".join(f"{2600 if i == k else cell(i, k):.2f}" for k in range(count)) + "\n"
        for i in range(count)
    )
