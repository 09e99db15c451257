"""Checks a machine file and fills in its defaults. The stand-ins read only the result."""

from __future__ import annotations

from .gpu import UNLIMITED, read_gpu
from .kernel_log import read_kernel_log
from .libraries import entry_points
from .nics import read_nics
from .section import Json, MachineError, Section

MOST_GPUS = 64
MOST_RULES = 64
HOST = -1
ANY = -2
FAULT_KINDS = (
    "corrupt",
    "corrupt-once",
    "drop",
    "zeros",
    "ones",
    "hang",
    "crash",
    "error",
    "dip",
    "miscalculate",
)
# What a copy reaches of the wire's rate.
PAYLOAD_SHARE = 0.88


def _end(section: Section, key: str, host: bool = False) -> int:
    """A GPU that the machine lacks is allowed, so that one list of rules serves machines of any size."""
    ends = {"any": ANY} | ({"host": HOST} if host else {}) | {f"gpu{i}": i for i in range(MOST_GPUS)}
    return ends[section.choice(key, "any", ends)]


def _natural_direct_rate(source: Json, destination: Json) -> float:
    nvlinks = (source["nvlinks"], destination["nvlinks"])
    nvlink = min(end["rate"] * sum(link["active"] for link in end["links"]) for end in nvlinks)
    return float(nvlink * PAYLOAD_SHARE or min(source["down"]["engine"], destination["up"]["engine"]) * 0.9)


def _pairs(top: Section, peer: Section, gpus: list[Json]) -> list[list[Json]]:
    def default(source: Json, destination: Json) -> Json:
        direct = peer.rate("direct", _natural_direct_rate(source, destination))
        access = peer.flag("access", top.has("peer"))
        return {"access": access, "direct": direct, "port": direct, "staged": peer.rate("staged", 37)}

    peer.read |= {"access", "direct", "staged"}
    pairs = [[default(source, destination) for destination in gpus] for source in gpus]
    for rule in top.sections("pairs", MOST_GPUS**2):
        sources, destinations = (
            [i for i in range(len(gpus)) if end in (ANY, i)]
            for end in (_end(rule, key) for key in ("from", "to"))
        )
        for source in sources:
            for destination in destinations:
                pair = pairs[source][destination]
                pair.update({key: rule.rate(key, pair[key]) for key in ("direct", "staged")})
                pair["access"] = pairs[destination][source]["access"] = rule.flag("access", pair["access"])
        rule.read |= {"access", "direct", "staged"}
    return pairs


def _fault(fault: Section) -> Json:
    return {
        "kind": fault.choice("kind", None, FAULT_KINDS),
        "from": _end(fault, "from", host=True),
        "to": _end(fault, "to", host=True),
        "initiator": _end(fault, "initiator"),
        "method": fault.choice("method", "any", ("any", "engine", "kernel", "tma")),
        "route": fault.choice("route", "any", ("any", "direct", "staged")),
        "operation": fault.choice("operation", "copy", ("copy", "read", "write", "chase", "collective")),
        "bytes": fault.integer("bytes", 0),
        "after": fault.integer("after", 0),
        "after_seconds": fault.number("after_seconds", 0),
        "samples": fault.integer("samples", 1, 1),
        "slowdown": fault.rate("slowdown", 4),
    }


def _failing_call(call: Section) -> Json:
    fatal = isinstance(call.get("error"), str)
    return {
        "name": call.choice("name", None, entry_points()),
        "nth": call.integer("nth", 0),
        "outcome": call.choice("error", None, ("hang", "crash")) if fatal else "error",
        "error": 0 if fatal else call.integer("error", None, 1),
    }


def _failing_calls(top: Section) -> list[Json]:
    lone = isinstance(top.get("fail_call"), dict)
    calls = [top.section("fail_call")] if lone else top.sections("fail_call", MOST_RULES)
    return [_failing_call(call) for call in calls]


def _nccl(top: Section, nics: list[Json]) -> Json:
    nccl = top.section("nccl")
    active = [nic for nic in nics if nic["active"]]
    serving = [nic for nic in active if nic["near"] is not None] or active
    return {
        "absent": nccl.flag("absent"),
        "bus_bandwidth": nccl.number("bus_bandwidth", 0),
        "network": nccl.number("network", 0),
        "tree_gain": nccl.number("tree_gain", 1),
        "nic_total": sum(nic["rate"] for nic in serving) / 8,
    }


def _numa(top: Section) -> Json:
    nodes = [
        {
            "id": node.integer("id", None, high=1023),
            "socket": node.integer("socket", node.get("id"), high=1023),
            "cpus": node.flag("cpus", True),
            "allowed": node.flag("allowed", True),
        }
        for node in top.sections("numa", 1024)
    ]
    ids = [node["id"] for node in nodes]
    if len(set(ids)) != len(ids):
        raise top.error("numa", "distinct ids")
    if top.has("numa") and not any(node["cpus"] and node["allowed"] for node in nodes):
        raise top.error("numa", "an allowed node with CPUs")
    placement = top.get("placement", "ok")
    if placement not in (["ok", "refused", *ids] if nodes else ["ok"]):
        raise top.error("placement", '"ok", or with "numa" also "refused" or the id of a node')
    return {"numa": sorted(nodes, key=lambda node: node["id"]), "placement": placement}


def _gpus(top: Section, document: Json, first_node: int) -> list[Json]:
    """Reads the GPUs. A GPU's key at the top level is the default for all of them."""
    if not top.has("gpus"):
        raise top.error("gpus", "a list")
    blank = Section({}, "")
    read_gpu(blank, 0, [], first_node)
    shared = blank.read - {"pci", "uuid"}
    top.read |= shared
    sections = top.sections("gpus", MOST_GPUS, {key: document[key] for key in shared if key in document})
    names = [f"gpu{i}" for i in range(len(sections))]
    gpus = [read_gpu(section, i, names, first_node) for i, section in enumerate(sections)]
    if len({gpu["pci"] for gpu in gpus}) != len(gpus):
        raise MachineError("gpus: two GPUs have the same PCI address")
    return gpus


def read_machine(document: Json) -> Json:
    top = Section(document, "")
    numa = _numa(top)
    gpus = _gpus(top, document, numa["numa"][0]["id"] if numa["numa"] else 0)
    order = top.items("cuda_order", range(len(gpus))) or list(range(len(gpus)))
    if sorted(order) != list(range(len(gpus))):
        raise top.error("cuda_order", "each GPU's index once")
    peer = top.section("peer")
    nics = read_nics(top, len(gpus))
    machine = numa | {
        "hostname": top.text("hostname", None, "[!-~]{1,64}") if top.has("hostname") else None,
        "gpus": gpus,
        "cuda_order": order,
        "pairs": _pairs(top, peer, gpus),
        "peer": {
            "latency_ns": peer.number("latency_ns", 800),
            "total": peer.rate("total", UNLIMITED),
            "collapse": peer.rate("collapse", UNLIMITED),
            "enable_error": peer.integer("enable_error", 0),
            "max_peers": peer.integer("max_peers", MOST_GPUS),
        },
        "faults": [_fault(fault) for fault in top.sections("faults", MOST_RULES)],
        "fail_call": _failing_calls(top),
        "kernel_log": read_kernel_log(top),
        "nics": nics,
        "nccl": _nccl(top, nics),
        "multicast_error": top.integer("multicast_error", 0),
        "lost_gpus": top.integer("lost_gpus", 0, high=MOST_GPUS),
        "host_total": top.rate("host_total", UNLIMITED),
        "host_copy": top.rate("host_copy", 10),
        "queue_us": top.number("queue_us", 0),
        "driver_version": top.integer("driver_version", 13000, 1000),
        "missing_symbols": top.items("missing_symbols", entry_points()),
        "init_error": top.integer("init_error", 0),
        "module_error": top.integer("module_error", 0),
        "register_error": 801 if top.get("register_error") is True else top.integer("register_error", 0),
    }
    machine |= {
        key: top.flag(key) for key in ("confidential", "no_cuda", "no_nvml", "one_mig_instance", "vulkan")
    }
    top.reject_unread()
    return machine
