"""Lays out the driver libraries that a machine has, less the entry points that it lacks."""

from __future__ import annotations

import functools
import os
import re
from pathlib import Path

from .section import Json, MachineError

REPOSITORY = Path(__file__).resolve().parents[4]
ABI_HEADERS = ("src/backend/cuda/abi.h", "src/backend/cuda/nccl_abi.h", "src/inventory/nvml_abi.h")
# Roughly the first CUDA version whose driver has each optional entry point.
INTRODUCED = {
    "cuDeviceGetUuid_v2": 11040,
    "nvmlDeviceGetMigMode": 11000,
    "nvmlDeviceGetMaxMigDeviceCount": 11000,
    "nvmlDeviceGetMigDeviceHandleByIndex": 11000,
    "nvmlDeviceGetAttributes_v2": 11010,
    "nvmlDeviceGetNvLinkRemoteDeviceType": 11040,
    "nvmlDeviceGetComputeRunningProcesses_v3": 11060,
    "nvmlDeviceGetGraphicsRunningProcesses_v3": 11060,
    "nvmlDeviceGetGpuMaxPcieLinkGeneration": 12000,
    "nvmlSystemGetNvlinkBwMode": 12020,
    "nvmlSystemGetConfComputeState": 12020,
    "nvmlDeviceGetC2cModeInfoV": 12030,
    "nvmlSystemGetConfComputeSettings": 12040,
    "nvmlDeviceGetNvlinkBwMode": 12080,
    "nvmlDeviceGetRemappedRows": 11000,
    "nvmlDeviceGetGpuFabricInfo": 12000,
    "nvmlDeviceGetModuleId": 12020,
    "nvmlDeviceGetSramEccErrorStatus": 12020,
    "nvmlDeviceGetGpuFabricInfoV": 12040,
    "nvmlDeviceGetMarginTemperature": 12080,
    "cuMulticastCreate": 12010,
}


@functools.cache
def entry_points() -> list[str]:
    headers = "".join((REPOSITORY / header).read_text() for header in ABI_HEADERS)
    return re.findall(r"\b(?:X|TEXT)\((\w+),", headers)


def built(name: str) -> Path:
    path = Path(os.environ.get("BUSMETER_SIM_LIBS") or REPOSITORY / "build/tests/sim").resolve() / name
    if not path.exists():
        raise MachineError(f"{path} is missing: build it, or set BUSMETER_SIM_LIBS")
    return path


def _installed(name: str) -> bool:
    cache = Path("/etc/ld.so.cache")
    if cache.exists() and name.encode() + b"\0" in cache.read_bytes():
        return True
    return any(Path(folder, name).exists() for folder in os.environ.get("LD_LIBRARY_PATH", "").split(":"))


def install(machine: Json, folder: Path) -> None:
    folder.mkdir()
    too_new = [name for name, version in INTRODUCED.items() if machine["driver_version"] < version]
    missing = [name.encode() for name in too_new + machine["missing_symbols"]]
    for name, absent in (("libcuda.so.1", machine["no_cuda"]), ("libnvidia-ml.so.1", machine["no_nvml"])):
        if absent:
            # The loader gives up at an empty file, and so never reaches a real driver.
            if _installed(name):
                (folder / name).touch()
        elif missing:
            # A symbol misspelt in the string table is one that dlsym cannot find.
            image = built(name).read_bytes()
            for symbol in missing:
                image = image.replace(b"\0" + symbol + b"\0", b"\0_" + symbol[1:] + b"\0")
            (folder / name).write_bytes(image)
        else:
            (folder / name).symlink_to(built(name))
    if not machine["nccl"]["absent"]:
        (folder / "libnccl.so.2").symlink_to("libcuda.so.1")
