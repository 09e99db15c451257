"""The machine's "kernel_log", as /dev/kmsg gives it."""

from __future__ import annotations

from pathlib import Path

from .section import Json, Section

DRIVER_AGE = 7 * 86400
UPTIME = 400 * 86400
LOADING = "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.65.06"
MOST_LINES = 100_000
# Not even root may read it.
WRITE_ONLY = "/proc/sys/vm/drop_caches"


def read_kernel_log(top: Section) -> list[Json] | None:
    if top.get("kernel_log") == "unreadable":
        return None
    return [
        {"age": min(line.number("age", 0), UPTIME), "text": line.text("text", None, "(?s).*")}
        for line in top.sections("kernel_log", MOST_LINES)
    ]


def _escaped(text: str) -> str:
    data = text.encode(errors="surrogateescape")
    return "".join(chr(byte) if 32 <= byte < 127 and chr(byte) != "\\" else f"\\x{byte:02x}" for byte in data)


def write_kernel_log(lines: list[Json] | None, root: Path) -> None:
    for folder in ("dev", "proc"):
        (root / folder).mkdir(exist_ok=True)
    (root / "proc/uptime").write_text(f"{UPTIME}.00 {UPTIME}.00\n")
    if lines is None:
        (root / "dev/kmsg").symlink_to(WRITE_ONLY)
        return
    ordered = sorted([{"age": DRIVER_AGE, "text": LOADING}, *lines], key=lambda line: -line["age"])
    (root / "dev/kmsg").write_text(
        "".join(
            f"4,{sequence},{round((UPTIME - line['age']) * 1e6)},-;{_escaped(line['text'])}\n"
            for sequence, line in enumerate(ordered)
        )
    )
