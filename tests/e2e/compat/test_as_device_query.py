"""The deviceQuery drop-in."""

import re

import pytest
from support.consumers import clean_output, lopsided

OPENING = "deviceQuery Starting...\n\n CUDA Device Query (Runtime API) version (CUDART static linking)\n\n"
GPU = {
    "name": "Card",
    "memory": 2**33 + 600_000,
    "multiprocessors": 46,
    "l2": 2**22,
    "pci": "0002:c1:03.0",
    "memory_limit": 1280,
}
# What the simulator's driver says of that GPU, beside the label that must carry it.
FACTS = {
    "CUDA Driver Version / Runtime Version": "13.0 / 13.0",
    "CUDA Capability Major/Minor version number:": "9.0",
    "Total amount of global memory:": "8193 MBytes (8590534592 bytes)",
    "(046) Multiprocessors, (128) CUDA Cores/MP:": "5888 CUDA Cores",
    "GPU Max Clock rate:": "1980 MHz (1.98 GHz)",
    "Memory Clock rate:": "1000 Mhz",
    "Memory Bus Width:": "5120-bit",
    "L2 Cache Size:": "4194304 bytes",
    "Maximum Texture Dimension Size (x,y,z)": "1D=(131072), 2D=(131072, 65536), 3D=(16384, 16384, 16384)",
    "Maximum Layered 1D Texture Size, (num) layers": "1D=(32768), 2048 layers",
    "Maximum Layered 2D Texture Size, (num) layers": "2D=(32768, 32768), 2048 layers",
    "Total amount of constant memory:": "65536 bytes",
    "Total amount of shared memory per block:": "49152 bytes",
    "Total shared memory per multiprocessor:": "233472 bytes",
    "Total number of registers available per block:": "65536",
    "Warp size:": "32",
    "Maximum number of threads per multiprocessor:": "2048",
    "Maximum number of threads per block:": "1024",
    "Max dimension size of a thread block (x,y,z):": "(1024, 1024, 64)",
    "Max dimension size of a grid size    (x,y,z):": "(2147483647, 65535, 65535)",
    "Maximum memory pitch:": "2147483647 bytes",
    "Texture alignment:": "512 bytes",
    "Concurrent copy and kernel execution:": "Yes with 3 copy engine(s)",
    "Run time limit on kernels:": "No",
    "Integrated GPU sharing Host Memory:": "No",
    "Support host page-locked memory mapping:": "Yes",
    "Alignment requirement for Surfaces:": "Yes",
    "Device has ECC support:": "Enabled",
    "Device supports Unified Addressing (UVA):": "Yes",
    "Device supports Managed Memory:": "Yes",
    "Device supports Compute Preemption:": "Yes",
    "Supports Cooperative Kernel Launch:": "Yes",
    "Device PCI Domain ID / Bus ID / location ID:": "2 / 193 / 3",
}


@pytest.fixture
def query(simulate):
    return lambda machine, *arguments, **options: simulate(
        machine, "as", "deviceQuery", *arguments, **options
    )


def test_one_device_byte_for_byte_whatever_the_arguments(query):
    run = query({"gpus": [GPU]}, "--help", "-noprompt")
    lines = "".join(
        f"  {label:{46 if 'Max dim' in label else 47}}{value}\n" for label, value in FACTS.items()
    )
    assert clean_output(run) == (
        f'{OPENING}Detected 1 CUDA Capable device(s)\n\nDevice 0: "Card"\n{lines}  Compute Mode:\n'
        "     < Default (multiple host threads can use ::cudaSetDevice() with device simultaneously) >\n\n"
        "deviceQuery, CUDA Driver = CUDART, CUDA Driver Version = 13.0, CUDA Runtime Version = 13.0, "
        "NumDevs = 1\n"
        "Result = PASS\n"
    )
    assert run.stats["device_allocations"] == 0


def test_an_older_driver_has_the_line_on_launches_across_devices(query):
    text = clean_output(query({"gpus": [{}], "driver_version": 12040}))
    assert (
        "Launch:            Yes\n  Supports MultiDevice Co-op Kernel Launch:      Yes\n  Device PCI" in text
    )


def test_devices_and_peers_follow_cudas_order(query):
    machine = lopsided(3, cuda_order=[2, 0, 1], pairs=[{"from": "gpu2", "to": "gpu1", "access": False}])
    text = clean_output(query(machine))
    assert re.findall(r'^Device (\d): "Card (.)"$', text, re.M) == [("0", "C"), ("1", "A"), ("2", "B")]
    lines = [
        f"> Peer access from Card {'CAB'[a]} (GPU{a}) -> Card {'CAB'[b]} (GPU{b}) : "
        f"{'No' if a + b == 2 else 'Yes'}\n"
        for a in range(3)
        for b in range(3)
        if a != b
    ]
    assert f" >\n{''.join(lines)}\ndeviceQuery, " in text


def test_compute_modes_and_a_missing_cache(query):
    text = clean_output(query({"gpus": [{"compute_mode": mode, "l2": 0} for mode in (2, 3)]}))
    assert re.findall(r"^     < ([\w ]+) \(", text, re.M) == ["Prohibited", "Exclusive Process"]
    assert "L2 Cache" not in text


def test_hiding_every_gpu_fails(query):
    run = query(lopsided(2), env={"CUDA_VISIBLE_DEVICES": ""})
    failure = "cudaGetDeviceCount returned 100\n-> no CUDA-capable device is detected\nResult = FAIL\n"
    assert (run.code, run.out, run.err) == (1, OPENING + failure, "")


@pytest.mark.parametrize("call", ["cuDeviceGetAttribute", "cuDeviceCanAccessPeer", "cuDeviceGetName"])
def test_a_failing_query_does_not_pass(query, call):
    run = query(lopsided(2, fail_call={"name": call, "error": 999}))
    assert (run.code, "Result = PASS" in run.out) == (1, False)
