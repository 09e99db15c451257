"""How long a large kernel log takes to judge, beside grep, and in how much memory."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

from harness import Row, Tools, ceiling_row, ratio_row

PREFIX = "Feb  3 04:05:06 node17 kernel: [ 5120.402113] "
ERROR = PREFIX + "NVRM: Xid (PCI:0000:41:00): 13, pid=7, name=job, Graphics Exception\n"
OTHER = PREFIX + "usb 1-1: new high-speed USB device number 2 using xhci_hcd\n"
MOST_MEGABYTES = 200


def run_once(*command: object) -> tuple[float, float]:
    """Its seconds and its peak memory in MB."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return time.perf_counter() - start, usage.ru_maxrss * 1024 / 1e6


def measure(tools: Tools) -> list[Row]:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "syslog")
        for gigabytes, errors in ((0.25, 1), (1, 1), (1, 1000)):
            block = (ERROR * errors + OTHER * (1000 - errors)).encode()
            with path.open("wb") as log:
                for _ in range(int(gigabytes * 1e9) // len(block)):
                    log.write(block)
            ours = [run_once(tools.busmeter, "check", path) for _ in range(tools.rounds)]
            grep = [run_once("grep", "-c", "NVRM: Xid", path)[0] for _ in range(tools.rounds)]
            name = f"{gigabytes} GB, {'every line' if errors > 1 else 'one line in 1000'} an Xid"
            rows.append(ratio_row(f"{name}, against grep", [seconds for seconds, _ in ours], grep, "s"))
            rows.append(ceiling_row("its memory", [memory for _, memory in ours], "MB", MOST_MEGABYTES))
    return rows
