"""One entry of "gpus", with every default filled in."""

from __future__ import annotations

from .section import Json, Section

GIB = 2**30
UNLIMITED = 1e9
PCI_PATTERN = r"[0-9a-fA-F]{4}:[0-9a-fA-F]{2}:[01][0-9a-fA-F]\.0"
UUID_PATTERN = r"(GPU-|MIG-)?[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
COMPUTE_MODES = {"default": 0, "prohibited": 2, "exclusive": 3}
MOST_NVLINKS = 18
MOST_BAD_CELLS = 64
GPUS_IN_DOMAIN = 16
SWITCH = -1
ALWAYS = 2**31 - 1
RECOVERY_ACTIONS = {"none": 0, "reset": 1, "reboot": 2, "drain": 4}
# Four conditions that each read "false".
SOUND_FABRIC = 0xAA
TUNNEL_CLAIM = {"gen": 1, "width": 4}


def read_link(link: Section) -> Json:
    """A PCIe link. It trains to what both ends support, and an end left out supports just the link."""
    ends = {name: link.section(name) for name in ("card", "slot")}
    result: Json = {name: {} for name in ends}
    for key, best, most in (("gen", 5, 6), ("width", 16, 32)):
        supported = [end.integer(key, None, 1, most) for end in ends.values() if end.has(key)]
        result[key] = link.integer(key, min(supported, default=best), 1, most)
        for name, end in ends.items():
            result[name][key] = end.integer(key, result[key], 1, most)
    return result


def _pcie(pcie: Section) -> Json:
    link = read_link(pcie)
    link["idle_gen"] = pcie.integer("idle_gen", link["gen"], 1, 6)
    link["upstream"] = read_link(pcie.section("upstream")) if pcie.has("upstream") else None
    link["switch"] = pcie.integer("switch", None) if pcie.has("switch") else None
    link["tunnel"] = pcie.flag("tunnel")
    if link["tunnel"] and not link["upstream"]:
        link["upstream"] = read_link(Section(TUNNEL_CLAIM, "pcie.upstream"))
    if link["switch"] is not None and not link["upstream"]:
        link["upstream"] = read_link(pcie.section("upstream"))
    return link


def _nvlinks(gpu: Section, names: list[str]) -> Json:
    links = gpu.section("nvlinks")
    count = links.integer("count", MOST_NVLINKS if gpu.has("nvlinks") else 0, high=MOST_NVLINKS)
    down = links.items("down", range(count))
    rate = links.rate("rate", 25)
    far_ends = links.items("far_ends", ["switch", *names]) or ["switch"]
    if count % len(far_ends) != 0:
        raise links.error("far_ends", f"a list that divides the {count} links evenly")
    ends = [far_ends[link * len(far_ends) // count] for link in range(count)]
    return {
        "rate": rate,
        "sleep": links.flag("sleep", False),
        "mode": links.integer("mode", 0, high=255),
        "unlisted": links.flag("unlisted"),
        "recoveries": links.integer("recoveries", 0),
        "links": [
            {"active": link not in down, "far_end": SWITCH if end == "switch" else names.index(end)}
            for link, end in enumerate(ends)
        ],
    }


def _uuid(section: Section, gpu: int, instance: int) -> str:
    default = f"{gpu + 1:02x}{instance:02x}5eed-1a2b-4c3d-8e4f-0123456789ab"
    return section.text("uuid", default, UUID_PATTERN)[-len(default) :]


def _instance(instance: Section, parent: Json, index: int, number: int) -> Json:
    slices = instance.integer("slices", 1, 1, 7)
    memory = instance.size("memory", parent["memory"] * slices // 8)
    return {
        "name": instance.text("name", f"{parent['name']} MIG {slices}g.{round(memory / GIB)}gb"),
        "uuid": _uuid(instance, index, number),
        "slices": slices,
        "memory": memory,
        "free_memory": instance.size("free_memory", memory),
        "multiprocessors": instance.integer("multiprocessors", 16 * slices, 1),
    }


def _rates(gpu: Section) -> Json:
    local = gpu.rate("local", 1500)
    rates: Json = {"local": local, "read": gpu.rate("read", 2 * local), "write": gpu.rate("write", 2 * local)}
    rates["tma_local"] = gpu.rate("tma_local", local)
    for direction, default in (("up", 55.4), ("down", 55.2)):
        engine = gpu.rate(direction, default)
        rates[direction] = {
            "engine": engine,
            "kernel": gpu.rate(f"kernel_{direction}", engine),
            "duplex": gpu.rate(f"duplex_{direction}", UNLIMITED),
            "far": gpu.rate(f"far_{direction}", UNLIMITED),
        }
    return rates | {
        "host_memory": gpu.rate("host_memory", UNLIMITED),
        "pageable": gpu.rate("pageable", 12),
        "memory_limit": gpu.number("memory_limit", 3352),
        "copy_latency_us": gpu.number("copy_latency_us", 0),
        "host_latency_ns": gpu.number("host_latency_ns", 1200),
        "local_latency_ns": gpu.number("local_latency_ns", 300),
    }


def _address(index: int) -> str:
    domain, place = divmod(index, GPUS_IN_DOMAIN)
    return f"{domain:04x}:{0x18 + 8 * place:02x}:00.0"


def _compute_mode(gpu: Section) -> int:
    mode = gpu.get("compute_mode")
    if type(mode) is int and mode in COMPUTE_MODES.values():
        return mode
    return COMPUTE_MODES[gpu.choice("compute_mode", "default", COMPUTE_MODES)]


def _busy_polls(gpu: Section) -> int:
    return ALWAYS * gpu.flag("busy") if isinstance(gpu.get("busy"), bool) else gpu.integer("busy", 0)


def _health(gpu: Section, index: int) -> Json:
    rows, aer = gpu.section("remapped_rows"), gpu.section("aer")
    return {
        "remapped_rows": rows.integer("uncorrectable", 0, high=2**32 - 1),
        "remap_pending": rows.flag("pending"),
        "remap_failed": rows.flag("failed"),
        "sram_threshold": gpu.flag("sram_threshold"),
        "recovery_action": RECOVERY_ACTIONS[gpu.choice("recovery_action", "none", RECOVERY_ACTIONS)],
        "fabric": gpu.choice("fabric", "sound", ("sound", "starting", "failed")),
        "fabric_health": gpu.integer("fabric_health", SOUND_FABRIC),
        "power_limit": gpu.number("power_limit", 700),
        "memory_temperature": gpu.integer("memory_temperature", 45),
        "thermal_margin": gpu.flag("thermal_margin"),
        "serial": gpu.text("serial", f"16500000{index + 1:05}", ".{1,29}"),
        "module": gpu.integer("module", index + 1),
        "aer": {key: aer.integer(key, 0) for key in ("correctable", "uncorrectable", "fatal")},
    }


def _bad_cell(cell: Section, memory: int) -> Json:
    def place(key: str) -> int:
        if not cell.has(key) or cell.number(key, 0) > 1:
            raise cell.error(key, "a share from 0 to 1")
        return min(int(cell.number(key, 0) * memory), memory - 1)

    return {
        "kind": "alias" if cell.has("alias") else "slow" if cell.has("slowdown") else "stuck",
        "at": place("at"),
        "alias": place("alias") if cell.has("alias") else 0,
        "bit": cell.integer("bit", 0, high=7),
        "stuck": cell.integer("stuck", 0, high=1),
        "slowdown": cell.rate("slowdown", 1),
    }


def _fading(gpu: Section) -> Json:
    fades = gpu.section("fades")
    return {
        "after": fades.number("after", 0) if gpu.has("fades") else UNLIMITED,
        "slowdown": fades.rate("slowdown", 1),
        "temperature": fades.integer("temperature", gpu.integer("temperature", 40)),
        "throttle_reasons": fades.integer("throttle_reasons", gpu.integer("throttle_reasons", 0)),
    }


def read_gpu(gpu: Section, index: int, names: list[str], first_node: int) -> Json:
    memory = gpu.size("memory", 80 * GIB)
    result = (
        _rates(gpu)
        | _health(gpu, index)
        | {
            "name": gpu.text("name", "NVIDIA H100 80GB HBM3"),
            "uuid": _uuid(gpu, index, 0),
            "pci": gpu.text("pci", _address(index), PCI_PATTERN).lower(),
            "numa_node": gpu.integer("numa_node", first_node, low=-1),
            "hidden_topology": gpu.flag("hidden_topology"),
            "pcie": _pcie(gpu.section("pcie")),
            "nvlinks": _nvlinks(gpu, names),
            "memory": memory,
            "free_memory": gpu.integer("free_memory", memory, high=memory),
            "l2": gpu.integer("l2", 131072),
            "bar1": gpu.size("bar1", 128 * GIB),
            "multiprocessors": gpu.integer("multiprocessors", 132, 1),
            "compute_mode": _compute_mode(gpu),
            "persistence_mode": gpu.get("persistence_mode") is None or gpu.flag("persistence_mode"),
            "integrated": gpu.flag("integrated"),
            "vgpu": gpu.flag("vgpu"),
            "architecture": gpu.integer("architecture", 90, 1),
            "c2c": gpu.flag("c2c"),
            "past_load_polls": gpu.integer("past_load", 0),
            "busy_polls": _busy_polls(gpu),
            "power_watts": gpu.number("power_watts", 120),
            "temperature": gpu.integer("temperature", 40),
            "throttle_reasons": gpu.integer("throttle_reasons", 0),
            "ecc_errors": gpu.integer("ecc_errors", 0),
            "ecc_corrected_rising": gpu.integer("ecc_corrected_rising", 0),
            "ecc_uncorrected_rising": gpu.integer("ecc_uncorrected_rising", 0),
            "iommu": gpu.choice("iommu", "off", ("off", "DMA", "DMA-FQ", "identity")),
            "acs": gpu.choice("acs", "unreadable", ("unreadable", "absent", "clear", "redirect")),
            "bad_cells": [_bad_cell(cell, memory) for cell in gpu.sections("bad_cells", MOST_BAD_CELLS)],
            "fades": _fading(gpu),
            "teraflops": gpu.rate("teraflops", 600),
            "replays": gpu.integer("replays", 0),
        }
    )
    result["mig"] = [_instance(part, result, index, i + 1) for i, part in enumerate(gpu.sections("mig", 7))]
    return result
