"""The checks of readings: NVML, the kernel's log, AER and NICs, with and without --passive."""

import json
import re
from pathlib import Path

import pytest
from support.program import BUSMETER, execute
from support.simulator import SMALL_BUFFERS, SimulatedMachine

PAIR = {"gpus": [{}, {}], "nvlinks": {}, "peer": {}}
OLD_DRIVER = {"driver_version": 12020}
RAIL = [{"near": f"gpu{i % 2}"} for i in range(4)]


def serious(run):
    return [
        " ".join([f["code"], *f["devices"], *filter(None, [f.get("nic")])])
        for f in run.findings()
        if f["severity"] != "note"
    ]


def skipped(run):
    return {check["name"]: check["reason"] for check in run.report["checks"] if check["outcome"] == "skipped"}


def second(**keys):
    return {**PAIR, "gpus": [{}, keys]}


def xid(code, detail="", age=600, bus="20"):
    return {"age": age, "text": f"NVRM: Xid (PCI:0000:{bus}:00): {code}, {detail}"}


def cases(**table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


@pytest.fixture
def check(simulate, busmeter):
    """Also holds that the saved report gets the same findings."""

    def run(machine, *arguments):
        done = simulate({**SMALL_BUFFERS, **machine}, "check", "--format", "json", *arguments)
        again = busmeter("check", "-", "--format", "json", input=done.out)
        assert (again.code, again.findings(), again.report["checks"]) == (
            done.code,
            done.findings(),
            done.report["checks"],
        )
        return done

    return run


@pytest.fixture
def passive(check):
    return lambda machine, *arguments: check(machine, "--passive", *arguments)


@cases(
    ecc=(second(ecc_errors=1), ["ecc-uncorrected gpu1"]),
    ecc_rising=(second(ecc_uncorrected_rising=1), ["ecc-uncorrected gpu1"]),
    failed_remap=(second(remapped_rows={"failed": True}), ["repair-failed gpu1"]),
    sram=(second(sram_threshold=True), ["sram-threshold gpu1"]),
    reboot=(second(recovery_action="reboot"), ["recovery-needed gpu1"]),
    starting=(second(fabric="starting"), ["fabric-waiting gpu1"]),
    fabric_on_525=({**second(fabric="failed"), "driver_version": 12000}, ["fabric-failed gpu1"]),
    unhealthy_route=(second(fabric_health=0x9A), ["fabric-failed gpu1"]),
    lasting_alarm=(second(throttle_reasons=8), ["slowdown gpu1"]),
    desktop_brake=(
        {"gpus": [{"name": "NVIDIA GeForce RTX 4080", "throttle_reasons": 0x88}]},
        ["throttled gpu0"],
    ),
    at_threshold=(second(temperature=89), ["too-hot gpu1"]),
    under_threshold=(second(temperature=88, throttle_reasons=4), []),
    hot_and_flagged=(second(temperature=86, throttle_reasons=0x20), ["throttled gpu1"]),
    margin_alone=(second(temperature=90, thermal_margin=True), []),
    margin_agreed=(
        second(temperature=90, thermal_margin=True, throttle_reasons=0x20),
        ["too-hot gpu1", "throttled gpu1"],
    ),
    hot_memory=(second(memory_temperature=96), ["throttled gpu1"]),
    all_capped=({**PAIR, "power_limit": 400}, []),
    recoveries_pascal=(
        {**second(nvlinks={"recoveries": 1}), "driver_version": 11040},
        ["nvlink-errors gpu1"],
    ),
    recoveries_blackwell=({"gpus": [{"nvlinks": {"recoveries": 1, "rate": 50}}]}, ["nvlink-errors gpu0"]),
    replays=(second(replays=40), ["errors-rising gpu1"]),
    fatal_aer=(second(aer={"fatal": 1}), ["pcie-fatal gpu1"]),
    old_aer=(second(aer={"correctable": 5000}), []),
    lanes=(
        second(up=27, down=27, pcie={"width": 8, "card": {"width": 16}, "slot": {"width": 16}}),
        ["pcie-width gpu1"],
    ),
    memory_clock=(second(memory_limit=1200, local=540), ["memory-limit gpu1"]),
    lost=({**PAIR, "lost_gpus": 1}, ["gpu-lost"]),
    nic_lanes=({**PAIR, "nics": [*RAIL[:3], {"near": "gpu1", "pcie": {"width": 8}}]}, ["nic-slow mlx5_3"]),
    nic_errors=({**PAIR, "nics": [*RAIL[:3], {"near": "gpu1", "errors": 65535}]}, ["nic-errors mlx5_3"]),
    unused_nics=({**PAIR, "nics": [{**nic, "state": "down"} for nic in RAIL]}, []),
)
@pytest.mark.parametrize("options", [[], ["--passive"]], ids=["full", "passive"])
def test_a_reading_gives_its_finding(check, case, options):
    assert serious(check(case[0], *options)) == case[1]


def test_a_busy_gpu_still_has_its_readings_judged(check):
    run = check(second(busy=True, remapped_rows={"pending": True}), "--timeout", "0.3s")
    assert (run.code, serious(run)) == (1, ["repair-pending gpu1", "gpu-in-use gpu1"])


def test_a_passive_check_never_touches_cuda(passive):
    run = passive({**PAIR, "busy": True}, "--expect-gpus", "2", "--min", "host-to-gpu=48", "--api", "cuda")
    assert (run.report["verdict"], run.results()) == ("pass", [])
    assert [call for call in run.stats["calls"] if not call.startswith("nvml")] == []
    assert {"host-link-rate", "memory-cells", "minimum-rates"} <= set(skipped(run))


def test_a_passive_check_counts_mig_instances_as_a_full_one_does(passive):
    assert passive({"gpus": [{"mig": [{}, {}, {}]}]}, "--expect-gpus", "3").code == 0
    assert passive({"gpus": [{"mig": [{}, {}, {}]}]}, "--expect-gpus", "4").code == 1


def test_a_finding_about_hardware_names_the_part(passive):
    (finding,) = passive(second(ecc_errors=2, serial="S123", module=7)).findings()
    assert all(
        word in finding["message"] for word in ("S123", "692-2G520", "module 7", "VBIOS 96", "0000:20:00.0")
    )


@cases(
    unsupported=(
        {"fail_call": {"name": "nvmlDeviceGetRemappedRows", "error": 3}},
        "memory-repairs",
        "does not give",
    ),
    needs_root=({"fail_call": {"name": "nvmlDeviceGetSramEccErrorStatus", "error": 4}}, "sram", "root"),
    old_driver=(OLD_DRIVER, "recovery-action", "does not give"),
    absurd=({"temperature": 65535}, "temperature", "absurd"),
    log=({"kernel_log": "unreadable"}, "kernel-log", "root"),
)
def test_a_reading_that_cannot_be_had_is_skipped_and_can_be_required(passive, case):
    keys, name, reason = case
    run = passive({**PAIR, **keys})
    assert (run.report["verdict"], reason in skipped(run)[name]) == ("pass", True)
    assert passive({**PAIR, **keys}, "--require", name).code == 4


@pytest.mark.parametrize("call", ["nvmlInit_v2", "nvmlDeviceGetRemappedRows"])
@pytest.mark.parametrize("nth", [1, 2])
def test_a_reading_that_hangs_is_no_pass_and_no_fault(passive, call, nth):
    run = passive(
        {"gpus": [{}], "fail_call": {"name": call, "nth": nth, "error": "hang"}}, "--timeout", "0.3s"
    )
    assert run.code == (0 if (call, nth) == ("nvmlInit_v2", 2) else 4)


@cases(
    job=([xid(31), xid(45)], {}, []),
    contained=([xid(94)], {}, ["xid-warning gpu1"]),
    unknown=([xid(999)], {}, ["xid-warning gpu1"]),
    recent=([xid(120)], {}, ["xid-fault gpu1"]),
    recovered=([xid(120, age=7200)], {}, ["xid-warning gpu1"]),
    not_known_to_have_recovered=([xid(120, age=7200)], OLD_DRIVER, ["xid-fault gpu1"]),
    before_the_driver=([xid(79, age=8 * 86400)], {}, []),
    off_the_bus=(
        [{"age": 9999, "text": "NVRM: GPU 0000:99:00.0: GPU has fallen off the bus."}],
        {},
        ["xid-fault"],
    ),
    two_lines=(
        [{"text": "NVRM: The NVIDIA GPU 0000:20:00.0\nNVRM: has fallen off the bus"}],
        {},
        ["xid-fault gpu1"],
    ),
    other_container=([xid(119, bus="99")], {}, ["xid-warning"]),
    mig=([{"text": "NVRM: Xid (PCI:0000:20:00 GPU-I:05): 95, pid=7"}], {}, ["xid-fault gpu1"]),
    harmless_link=([xid(74, "link 3(0x1, 0x0, 0x0, 0x0, 0x100000, 0x0, 0x0)")], {}, []),
    harmful_link=([xid(74, "link 3(0x1, 0x0, 0x10000, 0x0, 0x0, 0x0, 0x0)")], {}, ["xid-fault gpu1"]),
    nonfatal=([xid(145, "RLW Nonfatal XC0")], {}, []),
    action_cleared=(
        [xid(154, "from 0x0 (None) to 0x1 (Reset)", 60), xid(154, "from 0x1 to 0x0 (None)", 9)],
        {},
        [],
    ),
    fatal_switch=(
        [{"text": "nvidia-nvswitch0: SXid (PCI:0000:f0:00.0): 20034, Fatal, Link 63"}],
        {},
        ["switch-fault"],
    ),
    nonfatal_switch=(
        [
            {"text": f"nvidia-nvswitch0: SXid (PCI:0000:f0:00.0): 12028, {rest}"}
            for rest in ("Non-fatal", "Data {0x0}")
        ],
        {},
        [],
    ),
    bridge=(
        [{"text": "pcieport 0000:1f:01.0: PCIe Bus Error: severity=Uncorrectable (Fatal)"}],
        {},
        ["pcie-fatal gpu1"],
    ),
    drive=([{"text": "nvme 0000:77:00.0: PCIe Bus Error: severity=Uncorrected (Fatal)"}], {}, []),
    quoted=([{"text": 'audit: name="NVRM: Xid (PCI:0000:20:00): 79, x"'}], {}, []),
    forged_reload=([xid(79), {"text": "NVRM: loading[77]: segfault at 0"}], {}, ["xid-fault gpu1"]),
)
def test_a_line_of_the_kernels_log_gives_its_finding(passive, case):
    lines, keys, findings = case
    assert serious(passive({**PAIR, **keys, "kernel_log": lines})) == findings


def test_a_flood_is_folded_and_cannot_bury_a_grave_line(passive):
    flood = [xid(13, age=500)] * 3000 + [xid(1000 + i, age=400, bus="18") for i in range(2000)]
    run = passive({**PAIR, "kernel_log": [*flood, xid(79, age=1)]})
    assert "xid-fault gpu1" in serious(run)
    assert len(run.report["kernel_log"]["events"]) == 512


@pytest.mark.parametrize("form", ["text", "markdown", "html", "prometheus"])
def test_a_logged_line_stays_text(simulate, form):
    hostile = xid(79, "name=<script>\x1b[2J[x](y) %n" + "A" * 5000)
    out = simulate({**PAIR, "kernel_log": [hostile]}, "check", "--passive", "--format", form).out
    assert "xid-fault" in out and "\x1b" not in out and "A" * 200 not in out
    assert form == "text" or not re.search(r"(?<!\\)<script", out)


@pytest.fixture
def changing(tmp_path):
    """Runs a check during which a file under the machine's root gets other contents."""

    def run(machine, path, before, after):
        simulated = SimulatedMachine({**SMALL_BUFFERS, **machine, "busy": True}, tmp_path / "machine")
        file = Path(simulated.env["BUSMETER_SYSROOT"], path)
        file.write_text(before)
        process = simulated.start("check", "--timeout", "2s", "--format", "json")
        while simulated.calls().get("nvmlDeviceGetUtilizationRates", 0) < 2 * len(machine["gpus"]):
            assert process.poll() is None
        file.write_text(after)
        return [finding for finding in serious(simulated.finish(process)) if "gpu-in-use" not in finding]

    return run


@cases(
    bridge=(
        "sys/bus/pci/devices/0000:1f:01.0/aer_dev_nonfatal",
        "TOTAL_ERR_NONFATAL 0",
        "TOTAL_ERR_NONFATAL 1",
        "pcie-fatal gpu1",
    ),
    corrected=(
        "sys/bus/pci/devices/0000:18:00.0/aer_dev_correctable",
        "TOTAL_ERR_COR 7",
        "TOTAL_ERR_COR 900",
        "pcie-errors gpu0",
    ),
    flap=("sys/class/infiniband/mlx5_1/ports/1/counters/link_downed", "3", "4", "nic-flapping mlx5_1"),
    symbols=("sys/class/infiniband/mlx5_1/ports/1/counters/symbol_error", "3", "9", "nic-errors mlx5_1"),
    log=("dev/kmsg", "6,0,1,-;Linux\n", f"6,0,1,-;Linux\n4,1,2,-;{xid(119)['text']}\n", "xid-fault gpu1"),
)
def test_what_rises_during_the_run_counts(changing, case):
    assert changing({**PAIR, "nics": RAIL}, *case[:3]) == [case[3]]


def test_a_line_that_a_user_wrote_to_the_log_is_passed_over(changing):
    assert changing(PAIR, "dev/kmsg", "6,0,1,-;Linux\n", f"6,0,1,-;Linux\n12,1,2,-;{xid(79)['text']}\n") == []


def test_multicast_is_bound_on_every_gpu_and_released(check):
    run = check({**PAIR, "gpus": [{}] * 3})
    assert (run.result(test="multicast")["value"], run.stats["multicast_handles"]) == (3, 0)
    refused = check({**PAIR, "multicast_error": 401})
    assert (serious(refused), refused.stats["multicast_handles"]) == (["multicast-failed"], 0)
    assert "multicast" in skipped(check({**PAIR, "driver_version": 12000, "multicast_error": 401}))
    assert check({"gpus": [{}, {}], "peer": {}, "multicast_error": 401}).results(test="multicast") == []


def test_nics_are_listed_with_their_gpu_everywhere(simulate):
    machine = {**PAIR, "nics": [{"near": "gpu1", "rate": 200}, {"name": "mlx5_9", "state": "down"}]}
    near, far = simulate(machine, "info", "--format", "json").report["nics"]
    assert (near["near"], near["rate"], near["state"], far["state"], "rate" in far) == (
        "gpu1",
        200,
        "active",
        "down",
        False,
    )
    assert re.search(r"mlx5_0 .* active +200 .* gpu1", simulate(machine, "info").out)
    assert (
        "200 Gb/s, active, near gpu1"
        in simulate(machine, "info", "--format", "html").out.split("</section>")[0]
    )


def test_one_nic_can_be_ignored(passive):
    machine = {**PAIR, "nics": [*RAIL[:2], *({**nic, "state": "down"} for nic in RAIL[2:])]}
    assert serious(passive(machine, "--ignore", "nic-down:mlx5_2")) == ["nic-down mlx5_3"]


@pytest.mark.parametrize("value", ["0x400", "8x", "x400", "8x400GB/s", "8x-1", "many"])
def test_a_bad_count_of_nics_is_refused(value):
    run = execute([BUSMETER, "check", "--expect-nics", value])
    assert (run.code, "such as 8x400" in run.err) == (2, True)


def test_info_opens_with_the_truth_and_keeps_its_exit_code(simulate):
    machine = {**second(temperature=95, throttle_reasons=72), "lost_gpus": 1}
    run = simulate(machine, "info")
    first_screen = " ".join(" ".join(run.out.splitlines()[:24]).split())
    assert "gpu1 0000:20:00.0 Gen5 x16 on FAIL" in first_screen and "LOST" in first_screen
    assert "gpu1 95 C 120/700 W 1980 2619 P0 0% 0/80 GiB 0" in first_screen
    assert (run.code, json.loads(simulate(machine, "info", "--format", "json").out)["verdict"]) == (0, "fail")


def test_prometheus_has_the_readings_and_the_outcomes(simulate):
    machine = {**second(ecc_errors=3), "nics": RAIL[:1], "kernel_log": [xid(13)] * 2}
    out = simulate(machine, "check", "--passive", "--format", "prometheus").out
    for sample in (
        'gpu_ecc_uncorrected_errors{command="check",device="gpu1"} 3',
        'gpu_temperature_celsius{command="check",device="gpu0"} 40',
        'check{command="check",check="ecc",device="gpu1"} 2',
        'nic_state{command="check",nic="mlx5_0"} 3',
        'kernel_errors{command="check",kind="xid",code="13",pci="0000:20:00.0"} 2',
    ):
        assert f"busmeter_{sample}\n" in out
