"""Describes a machine's NUMA nodes to hwloc."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path

from .section import Json

CORES_PER_NODE = 2
NODE_BYTES = 64 * 2**30


def _bitmap(members: Iterable[int]) -> str:
    bits = sum(1 << member for member in members)
    words = reversed(range(max(1, (bits.bit_length() + 31) // 32)))
    return ",".join(f"0x{bits >> 32 * word & 0xFFFFFFFF:08x}" for word in words)


def _element(kind: str, cpus: list[int], nodes: list[int], attributes: str, children: str = "") -> str:
    sets = {"cpuset": _bitmap(cpus), "nodeset": _bitmap(nodes)}
    text = " ".join(
        f'{prefix}{name}="{value}"' for name, value in sets.items() for prefix in ("", "complete_")
    )
    return f'<object type="{kind}" {attributes} {text}>\n{children}</object>\n'


def _node(node: int, cpus: list[int]) -> str:
    children = _element("NUMANode", cpus, [node], f'os_index="{node}" local_memory="{NODE_BYTES}"')
    for cpu in cpus:
        index = f'os_index="{cpu}"'
        children += _element("Core", [cpu], [node], index, _element("PU", [cpu], [node], index))
    return children


def _group(node: int, cpus: list[int]) -> str:
    return _element("Group", cpus, [node], 'kind="1001"', _node(node, cpus))


def _package(socket: int, nodes: dict[int, list[int]]) -> str:
    """Several nodes of one socket are groups within it, as under NPS or SNC."""
    children = "".join((_node if len(nodes) == 1 else _group)(node, cpus) for node, cpus in nodes.items())
    cpus = [cpu for members in nodes.values() for cpu in members]
    return _element("Package", cpus, list(nodes), f'os_index="{socket}"', children)


def cpus_of_nodes(nodes: list[Json]) -> dict[int, list[int]]:
    with_cpus = [node["id"] for node in nodes if node["cpus"]]
    cpus = {
        node: list(range(i * CORES_PER_NODE, (i + 1) * CORES_PER_NODE)) for i, node in enumerate(with_cpus)
    }
    return cpus | {node["id"]: [] for node in nodes if not node["cpus"]}


def write_topology(nodes: list[Json], path: Path) -> None:
    cpus = cpus_of_nodes(nodes)
    sockets: dict[int, dict[int, list[int]]] = {}
    for node in nodes:
        if node["cpus"]:
            sockets.setdefault(node["socket"], {})[node["id"]] = cpus[node["id"]]
    allowed = [node["id"] for node in nodes if node["allowed"]]
    allowed_cpus = [cpu for node in allowed for cpu in cpus[node]]
    machine = _element(
        "Machine",
        [cpu for members in cpus.values() for cpu in members],
        list(cpus),
        f'os_index="0" allowed_cpuset="{_bitmap(allowed_cpus)}" allowed_nodeset="{_bitmap(allowed)}"',
        "".join(_package(socket, members) for socket, members in sockets.items())
        + "".join(_group(node, members) for node, members in cpus.items() if not members),
    )
    path.write_text(
        '<?xml version="1.0" encoding="UTF-8"?>\n<!DOCTYPE topology SYSTEM "hwloc2.dtd">\n'
        f'<topology version="2.0">\n{machine}</topology>\n'
    )
