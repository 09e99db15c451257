"""Writes a machine's sysfs tree and its kernel log."""

from __future__ import annotations

import os
import struct
from pathlib import Path

from .gpu import SWITCH
from .kernel_log import write_kernel_log
from .nics import adapter_files, card_files
from .numa import cpus_of_nodes
from .section import Json

GIGATRANSFERS = {1: "2.5", 2: "5.0", 3: "8.0", 4: "16.0", 5: "32.0", 6: "64.0"}
GPU = {"vendor": "0x10de", "device": "0x2330", "class": "0x030200"}
ROOT_PORT = {"vendor": "0x8086", "device": "0x352a", "class": "0x060400"}
SWITCH_PORT = {"vendor": "0x1000", "device": "0xc030", "class": "0x060400"}
NVSWITCH = {"vendor": "0x10de", "device": "0x22a3", "class": "0x068000"}
# As nvml/links.c gives them.
NVSWITCH_ADDRESSES = [f"0000:{bus:02x}:00.0" for bus in range(0xF0, 0xF4)]
# Linux marks every device below a port that the firmware calls external-facing.
REMOVABLE = {"removable": "removable"}
TUNNEL_ROOT_PORT = ROOT_PORT | {"device": "0x9a23"}
ENCLOSURE_PORT = ROOT_PORT | {"device": "0x15ef"} | REMOVABLE
ACS_CONTROLS = {"clear": 0x0001, "redirect": 0x001D}
CAPABILITY_AER, CAPABILITY_ACS = 0x01, 0x0D

Chain = list[tuple[str, Json]]


def _speed(generation: int) -> str:
    return f"{GIGATRANSFERS[generation]} GT/s PCIe"


def _link_files(link: Json, end: str) -> Json:
    return {
        "current_link_speed": _speed(link.get("idle_gen") or link["gen"]),
        "current_link_width": link["width"],
        "max_link_speed": _speed(link[end]["gen"]),
        "max_link_width": link[end]["width"],
    }


def _error_files(counts: Json) -> Json:
    return {
        "aer_dev_correctable": f"BadTLP {counts['correctable']}\nTOTAL_ERR_COR {counts['correctable']}",
        "aer_dev_nonfatal": (
            f"CmpltTO {counts['uncorrectable']}\nTOTAL_ERR_NONFATAL {counts['uncorrectable']}"
        ),
        "aer_dev_fatal": f"DLP {counts['fatal']}\nTOTAL_ERR_FATAL {counts['fatal']}",
    }


def _claim_bus(below: str, taken: set[str]) -> str:
    """The nearest free "domain:bus" under that of a PCI address."""
    buses = (f"{below[:4]}:{(int(below[5:7], 16) - step) % 256:02x}" for step in range(1, 256))
    bus = next(bus for bus in buses if bus not in taken)
    taken.add(bus)
    return bus


def _bridge_config(acs: str) -> bytes:
    """Linux shows only the first 64 bytes to anyone but root."""
    config = bytearray(64 if acs == "unreadable" else 4096)
    if acs in ACS_CONTROLS:
        struct.pack_into("<I", config, 0x100, 0x148 << 20 | 1 << 16 | CAPABILITY_AER)
        struct.pack_into("<IHH", config, 0x148, 1 << 16 | CAPABILITY_ACS, 0x001F, ACS_CONTROLS[acs])
    return bytes(config)


def _chain(gpu: Json, taken: set[str], switches: dict[int, Chain]) -> Chain:
    """The address and files of each device from the root port down to the GPU."""
    link, uplink = gpu["pcie"], gpu["pcie"]["upstream"]
    root_port, switch_port = (
        (TUNNEL_ROOT_PORT, ENCLOSURE_PORT) if link["tunnel"] else (ROOT_PORT, SWITCH_PORT)
    )
    chain = [
        (
            gpu["pci"],
            GPU
            | _link_files(link, "card")
            | _error_files(gpu["aer"])
            | (REMOVABLE if link["tunnel"] else {}),
        )
    ]
    if gpu["hidden_topology"]:
        return chain

    def bridge(slot: str, files: Json) -> Chain:
        return [(_claim_bus(gpu["pci"], taken) + slot, files | {"config": _bridge_config(gpu["acs"])})]

    if not uplink:
        return bridge(":01.0", ROOT_PORT | _link_files(link, "slot")) + chain
    chain = bridge(":00.0", switch_port | _link_files(link, "slot")) + chain
    if link["switch"] in switches:
        return switches[link["switch"]] + chain
    chain = bridge(":00.0", switch_port | _link_files(uplink, "card")) + chain
    chain = bridge(":01.0", root_port | _link_files(uplink, "slot")) + chain
    if link["switch"] is not None:
        switches[link["switch"]] = chain[:2]
    return chain


def _write(folder: Path, files: Json) -> None:
    folder.mkdir(parents=True)
    for name, value in files.items():
        if "/" in name:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())


def _write_nodes(nodes: list[Json], system: Path) -> None:
    cpus = cpus_of_nodes(nodes)
    for node in nodes:
        own = cpus[node["id"]]
        _write(system / f"node/node{node['id']}", {"cpulist": f"{own[0]}-{own[-1]}" if own else ""})
        for cpu in own:
            _write(system / f"cpu/cpu{cpu}/topology", {"physical_package_id": node["socket"]})


def _write_nvswitches(gpus: list[Json], root: Path, index: Path) -> None:
    links = [link for gpu in gpus if not gpu["hidden_topology"] for link in gpu["nvlinks"]["links"]]
    if any(link["far_end"] == SWITCH for link in links):
        for address in (address for address in NVSWITCH_ADDRESSES if not (index / address).exists()):
            folder = root / f"sys/devices/pci{address[:7]}" / address
            _write(folder, NVSWITCH)
            (index / address).symlink_to(os.path.relpath(folder, index))


def _write_nics(machine: Json, root: Path, index: Path, taken: set[str]) -> None:
    """A NIC near a GPU has a port of its own on that GPU's switch or host bridge."""
    for nic in machine["nics"]:
        gpu = None if nic["near"] is None else machine["gpus"][nic["near"]]
        below = gpu["pci"] if gpu else "0000:ef:00.0"
        card, port = _claim_bus(below, taken) + ":00.0", _claim_bus(below, taken) + ":02.0"
        above = root / f"sys/devices/pci{port[:7]}"
        if gpu:
            above = (index / gpu["pci"]).resolve().parents[0 if gpu["hidden_topology"] else 1]
        node = {"numa_node": gpu["numa_node"] if gpu else 0}
        _write(above / port, ROOT_PORT | _link_files(nic["pcie"], "slot") | node)
        _write(above / port / card, card_files(nic) | _link_files(nic["pcie"], "card") | node)
        (index / card).symlink_to(os.path.relpath(above / port / card, index))
        adapter = root / "sys/class/infiniband" / nic["name"]
        _write(adapter, adapter_files(nic))
        (adapter / "device").symlink_to(os.path.relpath(above / port / card, adapter))


def build(machine: Json, root: Path) -> None:
    """Also tells each GPU which files the driver must rewrite when its link leaves the idle speed."""
    index = root / "sys/bus/pci/devices"
    index.mkdir(parents=True)
    taken = {gpu["pci"][:7] for gpu in machine["gpus"]}
    switches: dict[int, Chain] = {}
    for gpu in machine["gpus"]:
        chain = _chain(gpu, taken, switches)
        folder = root / f"sys/devices/pci{chain[0][0][:7]}"
        speed_files = []
        for address, files in chain:
            folder /= address
            speed_files.append(str(folder / "current_link_speed"))
            if folder.exists():
                continue
            _write(folder, files | {"numa_node": gpu["numa_node"]})
            (index / address).symlink_to(os.path.relpath(folder, index))
        if gpu["iommu"] != "off":
            (folder / "iommu_group").mkdir()
            (folder / "iommu_group/type").write_text(gpu["iommu"] + "\n")
        link = gpu["pcie"]
        link["speed_files"] = speed_files[-2:] if link["idle_gen"] != link["gen"] else []
        link["speed_text"] = _speed(link["gen"]) + "\n"
    _write_nvswitches(machine["gpus"], root, index)
    _write_nics(machine, root, index, taken)
    write_kernel_log(machine["kernel_log"], root)
    _write_nodes(machine["numa"], root / "sys/devices/system")
