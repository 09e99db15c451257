"""The readings, the test of all memory and the burn, on a real NVIDIA GPU."""

import json
import signal
import subprocess
import time
from xml.etree import ElementTree

import pytest
from support.program import BUILD, BUSMETER, STUCK_SECONDS, execute

pytestmark = pytest.mark.gpu

# Each reading's place in busmeter's device and in nvidia-smi's XML, and how far it may move in a moment.
TEXTS = {"serial": "serial", "part_number": "board_part_number", "vbios": "vbios_version"}
NUMBERS = {
    "temperature_celsius": ("temperature/gpu_temp", 4),
    "memory_temperature_celsius": ("temperature/memory_temp", 4),
    "power_limit_watts": ("gpu_power_readings/current_power_limit", 0),
    "default_power_limit_watts": ("gpu_power_readings/default_power_limit", 0),
    "memory_clock_max_mhz": ("max_clocks/mem_clock", 0),
    "sm_clock_max_mhz": ("max_clocks/sm_clock", 0),
    "pcie_replays": ("pci/replay_counter", 0),
}


def number(gpu, path):
    return float(gpu.findtext(path).split()[0])


def test_every_reading_agrees_with_nvidia_smi(busmeter):
    gpu = ElementTree.fromstring(execute(["nvidia-smi", "-q", "-x", "-i", "0"]).out).find("gpu")
    run = busmeter("check", "--passive", "--format", "json")
    device = run.report["devices"][0]
    status = device["nvml"]
    assert run.report["verdict"] == "pass", run.findings()
    assert {key: device.get(key, "N/A") for key in TEXTS} == {
        key: gpu.findtext(path) for key, path in TEXTS.items()
    }
    for key, (path, slack) in NUMBERS.items():
        assert status[key] == pytest.approx(number(gpu, path), abs=slack), key
    assert device["module"] == number(gpu, ".//module_id")
    assert f"P{status['performance_state']}" == gpu.findtext("performance_state")
    assert status["persistence_mode"] == (gpu.findtext("persistence_mode") == "Enabled")
    assert (status["recovery_action"], gpu.findtext(".//gpu_recovery_action")) == (0, "None")
    rows = gpu.find("remapped_rows")
    assert status["repairs"] == {
        "correctable_rows": number(rows, "remapped_row_corr"),
        "uncorrectable_rows": number(rows, "remapped_row_unc"),
        "pending": rows.findtext("remapped_row_pending") == "Yes",
        "failed": rows.findtext("remapped_row_failure") == "Yes",
    }
    for key, period in (("", "volatile"), ("_lifetime", "aggregate")):
        errors = gpu.find(f"ecc_errors/{period}")
        assert status[f"ecc_corrected{key}"] == number(errors, "sram_correctable") + number(
            errors, "dram_correctable"
        )
        kinds = ("sram_uncorrectable_parity", "sram_uncorrectable_secded", "dram_uncorrectable")
        assert status[f"ecc_uncorrected{key}"] == sum(number(errors, kind) for kind in kinds)
    assert status["sram_threshold_exceeded"] in (None, gpu.findtext(".//sram_threshold_exceeded") == "Yes")
    limit = number(gpu, "temperature/gpu_temp") + number(gpu, "temperature/gpu_temp_tlimit")
    for key, path in (("slowdown", "slow"), ("shutdown", "max")):
        offset = number(gpu, f"temperature/gpu_temp_{path}_tlimit_threshold")
        assert status[f"{key}_celsius"] == pytest.approx(limit - offset, abs=3)


@pytest.mark.parametrize("api", ["cuda", "vulkan"])
def test_the_pass_finds_what_a_second_kernel_damages(api):
    run = execute([BUILD / "tests/unit/test_passes"], env={"BUSMETER_TEST_API": api})
    assert run.code == 0, run.out + run.err


@pytest.mark.parametrize("api", ["cuda", "vulkan"])
def test_a_short_burn_passes_and_covers_the_memory(busmeter, api):
    run = busmeter("check", "--api", api, "--device", "gpu0", "--burn", "3s", "--format", "json")
    assert (run.code, [f for f in run.findings() if "host" not in f["code"] and f["severity"] != "note"]) == (
        0,
        [],
    )
    assert run.result(test="memory", status="ok")["share"] >= 0.98
    burn = run.result(test="burn", status="ok")
    assert burn["seconds"] >= 3 and burn["host_bytes"] > 0 and burn["teraflops"] > 0


def test_an_interrupted_burn_leaves_its_report_and_an_idle_gpu(tmp_path):
    saved = tmp_path / "burn.json"
    with subprocess.Popen(
        [BUSMETER, "check", "--burn", "50s", "--output", saved], stdout=subprocess.DEVNULL
    ) as burn:
        while not saved.exists() and burn.poll() is None:
            time.sleep(0.1)
        burn.send_signal(signal.SIGINT)
        burn.wait(STUCK_SECONDS)
    assert json.loads(saved.read_text())["verdict"] == "inconclusive"
    assert execute(["nvidia-smi", "--query-compute-apps=pid", "--format=csv,noheader"]).out.strip() == ""


QUERIED = "index,name,uuid,pci.bus_id,temperature.gpu,power.limit,ecc.errors.uncorrected.volatile.total"


@pytest.mark.parametrize("options", ["-q", "-q -x", "", f"--query-gpu={QUERIED} --format=csv"])
def test_the_output_of_nvidia_smi_agrees_with_a_passive_check(busmeter, options):
    live = busmeter("check", "--passive", "--format", "json").report
    printed = execute(["nvidia-smi", *options.split()]).out
    pasted = execute([BUSMETER, "check", "-", "--format", "json"], input=printed).report
    assert pasted["verdict"] == live["verdict"]
    ours, theirs = live["devices"][0], pasted["devices"][0]
    facts = ["name", "pci"]
    readings = ["index", "power_limit_watts", "ecc_uncorrected"]
    if options.startswith("-q"):
        facts += ["uuid", "serial", "part_number", "vbios", "module"]
        readings += ["repairs", "recovery_action", "ecc", "mig", "bar1_total_bytes", "memory_clock_max_mhz"]
        assert theirs["nvml"]["slowdown_celsius"] == pytest.approx(ours["nvml"]["slowdown_celsius"], abs=3)
        assert theirs["pcie"]["maximum"] == ours["pcie"]["maximum"]
    assert {key: theirs.get(key) for key in facts} == {key: ours.get(key) for key in facts}
    assert {key: theirs["nvml"][key] for key in readings} == {key: ours["nvml"][key] for key in readings}
    assert theirs["nvml"]["temperature_celsius"] == pytest.approx(ours["nvml"]["temperature_celsius"], abs=4)
