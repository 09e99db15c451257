"""The machine's "nics", and what /sys/class/infiniband holds for each."""

from __future__ import annotations

from .gpu import read_link
from .section import Json, Section

MOST_NICS = 64
COUNTERS = (
    "link_downed",
    "local_link_integrity_errors",
    "excessive_buffer_overrun_errors",
    "link_error_recovery",
    "port_rcv_errors",
)


def _nic(nic: Section, number: int, gpus: int) -> Json:
    names = [f"gpu{i}" for i in range(gpus)]
    link = nic.section("pcie")
    # Like NICs have like ends, so a link that is given has trained low unless it says otherwise.
    best = {"gen": 5, "width": 16}
    ends = {"card": link.get("card", best), "slot": link.get("slot", best)}
    given = {key: link.get(key) for key in best}
    return {
        "name": nic.text("name", f"mlx5_{number}", r"[\w-]{1,63}"),
        "near": names.index(nic.choice("near", None, names)) if nic.has("near") else None,
        "active": nic.choice("state", "active", ("active", "down")) == "active",
        "rate": nic.rate("rate", 400),
        "pcie": read_link(Section(given | ends, "nics.pcie")),
        "firmware": nic.text("firmware", "28.39.1002"),
        "errors": nic.integer("errors", 0),
    }


def read_nics(top: Section, gpus: int) -> list[Json]:
    return [_nic(nic, number, gpus) for number, nic in enumerate(top.sections("nics", MOST_NICS))]


def card_files(nic: Json) -> Json:
    return {"vendor": "0x15b3", "device": "0x101b" if nic["near"] is None else "0x1021", "class": "0x020700"}


def adapter_files(nic: Json) -> Json:
    port = {
        "state": "4: ACTIVE" if nic["active"] else "1: DOWN",
        "phys_state": "5: LinkUp" if nic["active"] else "2: Polling",
        "rate": f"{nic['rate']:g} Gb/sec (4X NDR)" if nic["active"] else "10 Gb/sec (4X SDR)",
        "link_layer": "InfiniBand",
        "counters/symbol_error": nic["errors"],
    } | {f"counters/{name}": 0 for name in COUNTERS}
    board = "MT_0000000223" if nic["near"] is None else "MT_0000000838"
    return {"board_id": board, "fw_ver": nic["firmware"]} | {
        f"ports/1/{name}": value for name, value in port.items()
    }
