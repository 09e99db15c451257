"""AMD GPUs, on sysfs trees laid out as Linux 6.12's amdgpu and KFD have them."""

import pytest

LINK = {"current_link_speed": "32.0 GT/s PCIe", "max_link_speed": "32.0 GT/s PCIe", "max_link_width": 16}
BRIDGE = {"class": "0x060400", "current_link_width": 16, **LINK}
CARD = {
    **LINK,
    "vendor": "0x1002",
    "device": "0x74a1",
    "class": "0x120000",
    "current_link_width": 16,
    "product_name": "AMD Instinct MI300X OAM",
    "serial_number": "692351000001",
    "gpu_busy_percent": 97,
    "pcie_replay_count": 0,
    "mem_info_vram_total": 192 << 30,
    "xgmi_num_links": "00 01 01 01 \n",
    "pp_dpm_mclk": "0: 900Mhz *\n1: 1300Mhz",
    "ras/umc_err_count": "ue: 0\nce: 4\nde: 0",
    "ras/gfx_err_count": "ue: 0\nce: 0",
    "ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : R",
    "hwmon/hwmon3/temp2_label": "junction",
    "hwmon/hwmon3/temp2_input": 45000,
    "hwmon/hwmon3/temp2_crit": 100000,
    "hwmon/hwmon3/temp3_label": "mem",
    "hwmon/hwmon3/temp3_input": 40000,
    "hwmon/hwmon3/temp3_crit": 105000,
    "hwmon/hwmon3/power1_cap": 750000000,
    "hwmon/hwmon3/power1_cap_default": 750000000,
}


def write(folder, files):
    for name, value in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{value}\n")


def add_card(root, number, changes):
    """The GPU sits behind a switch of its own, whose upstream port faces the slot."""
    bus = 0x10 * (number + 1)
    edge = {**BRIDGE, "vendor": "0x1002", "current_link_width": changes.pop("slot_lanes", 16)}
    bank = changes.pop("bank", "width 8192\nmem_clk_max 1300")
    target = changes.pop("target", 90402)
    chain = [{**BRIDGE, "vendor": "0x1022"}, edge, {**BRIDGE, "vendor": "0x1002"}, CARD | changes]
    folder = root / f"sys/devices/pci0000:{bus:02x}"
    (root / "sys/bus/pci/devices").mkdir(parents=True, exist_ok=True)
    for step, files in enumerate(chain):
        folder /= f"0000:{bus + step:02x}:00.0"
        write(folder, files)
        (root / "sys/bus/pci/devices" / folder.name).symlink_to(folder)
    node = f"renderD{128 + number}"
    write(root, {f"dev/dri/{node}": "", f"sys/class/drm/{node}/dev": ""})
    (root / f"sys/class/drm/{node}/device").symlink_to(folder)
    properties = (
        f"cpu_cores_count 0\nsimd_count 1216\ngfx_target_version {target}\n"
        f"location_id {(bus + 3) << 8}\ndomain 0"
    )
    write(
        root / f"sys/class/kfd/kfd/topology/nodes/{number + 2}",
        {"properties": properties, "mem_banks/0/properties": bank},
    )


@pytest.fixture
def check(busmeter, tmp_path):
    def run(changes, *arguments):
        for number in range(4):
            add_card(tmp_path, number, dict(changes) if number == 1 else {})
        env = {"BUSMETER_SYSROOT": tmp_path, "VK_ICD_FILENAMES": "/none", "VK_DRIVER_FILES": "/none"}
        return busmeter("check", "--format", "json", *(arguments or ["--passive"]), env=env)

    return run


def test_sound_cards_pass_with_their_readings(check):
    run = check({}, "--passive", "--expect-gpus", "4")
    assert (run.report["verdict"], run.findings()) == ("pass", [])
    device = run.report["devices"][1]
    assert (device["pci"], device["serial"], device["memory_limit"]) == (
        "0000:23:00.0",
        "692351000001",
        5324.8,
    )
    wanted = {
        "temperature_celsius": 45,
        "utilization_percent": 97,
        "xgmi_links": 3,
        "ecc_corrected": 4,
        "memory_clock_mhz": 900,
    }
    assert {key: device["nvml"][key] for key in wanted} == wanted


@pytest.mark.parametrize(
    ("changes", "finding"),
    [
        ({"ras/gfx_err_count": "ue: 1\nce: 0"}, "ecc-uncorrected"),
        ({"ras/umc_err_count": "ue: 0\nce: 0\nde: 2"}, "ecc-deferred"),
        ({"ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : P"}, "repair-pending"),
        ({"ras/gpu_vram_bad_pages": "0x00000001 : 0x00001000 : F"}, "repair-failed"),
        ({"xgmi_num_links": "00 01 00 01"}, "xgmi-down"),
        ({"slot_lanes": 8}, "pcie-width"),
        ({"hwmon/hwmon3/temp2_input": 100000}, "too-hot"),
        ({"hwmon/hwmon3/temp3_input": 106000}, "too-hot"),
        ({"bank": "width 8192\nmem_clk_max 900"}, "memory-limit"),
        ({"hwmon/hwmon3/power1_cap": 400000000}, "power-limit"),
        ({"ras/umc_err_count": "Query currently inaccessible", "hwmon/hwmon3/temp2_input": 511000}, None),
    ],
)
def test_a_sick_card_is_named(check, changes, finding):
    assert [(f["code"], f["devices"]) for f in check(changes).findings()] == (
        [(finding, ["gpu1"])] if finding else []
    )


@pytest.mark.parametrize(
    ("target", "bank", "limit"),
    [(90010, "width 4096\nmem_clk_max 1600", 1638.4), (110000, "width 384\nmem_clk_max 1249", 959.232)],
    ids=["mi210", "rx7900xtx"],
)
def test_the_memory_limit_follows_the_kind_of_memory(check, target, bank, limit):
    assert check({"target": target, "bank": bank}).report["devices"][1]["memory_limit"] == pytest.approx(
        limit
    )


def test_cards_that_no_api_offers_cannot_pass_a_full_check(check):
    run = check({"gpu_busy_percent": 0}, "--timeout", "0.3s")
    assert (run.code, len(run.report["devices"]), run.findings("no-gpu")) == (4, 4, [])
