"""busmeter info: what is known of the machine, without measuring."""

import pytest

TWO_GPUS = {"gpus": [{"name": "First", "temperature": 41}, {"name": "Second", "temperature": 62}], "peer": {}}


@pytest.fixture
def info(simulate):
    return lambda machine, *arguments, **options: simulate(machine, "info", *arguments, **options)


def devices(run):
    assert run.code == 0, run.err
    return run.report["devices"]


def test_it_creates_no_context_and_measures_nothing(info):
    run = info(TWO_GPUS, "--format", "json")
    assert run.report["command"] == "info"
    assert run.report["results"] == []
    assert run.stats["calls"]["cuInit"] == 1
    assert run.stats["calls"].get("cuDevicePrimaryCtxRetain", 0) == 0


def test_json_has_the_facts_of_cuda_and_nvml(info):
    machine = {**TWO_GPUS, "multiprocessors": 100, "bar1": 2**28, "nvlinks": {"count": 4, "down": [2]}}
    first, second = devices(info(machine, "--format", "json"))
    assert first["cuda"]["multiprocessor_count"] == 100
    assert first["cuda"]["cores"] == 12800
    assert first["memory_limit"] == pytest.approx(3352, rel=1e-3)
    assert first["peers"] == {"cuda": ["gpu1"]}
    assert [link["active"] for link in first["nvlinks"]] == [True, True, False, True]
    assert first["nvml"]["bar1_total_bytes"] == 2**28
    assert second["nvml"]["temperature_celsius"] == 62


def test_the_page_shows_each_gpu_its_place_and_its_peers(info):
    machine = {"gpus": [{"pcie": {"idle_gen": 1, "upstream": {"gen": 3, "width": 4}}}, {"busy": True}]}
    page = info(machine).out
    assert max(len(line) for line in page.splitlines()) <= 80
    assert page.isascii()
    assert "gpu0 0000:18:00.0, now Gen1 x16 of Gen5 x16" in page
    assert "of Gen3 x4" in page
    assert page.count("compute capability      9.0") == 2
    assert "utilisation             100%" in page
    assert "compute, using" in page
    matrix = page.split("CUDA peer access")[1].splitlines()
    assert [row.split() for row in matrix[2:4]] == [["gpu0", "-", "no"], ["gpu1", "no", "-"]]


def test_device_narrows_the_page(info):
    page = info(TWO_GPUS, "--device", "1").out
    assert "62 C" in page
    assert "41 C" not in page


@pytest.mark.parametrize("by_uuid", [False, True])
def test_visible_devices_map_to_the_right_readings(info, by_uuid):
    machine = {"gpus": [{"temperature": 30 + i} for i in range(4)]}
    uuids = [f"GPU-{device['uuid']}" for device in devices(info(machine, "--format", "json"))]
    visible = f"{uuids[3]},{uuids[1]}" if by_uuid else "3,1"
    seen = devices(info(machine, "--format", "json", env={"CUDA_VISIBLE_DEVICES": visible}))
    assert [(d["apis"]["cuda"], d["nvml"]["index"], d["nvml"]["temperature_celsius"]) for d in seen] == [
        (1, 1, 31),
        (0, 3, 33),
    ]


def test_mig_instances_get_their_own_share_and_their_cards_readings(info):
    instances = [{"slices": 3, "memory": 40 * 2**30}, {"slices": 1, "memory": 10 * 2**30}]
    seen = devices(info({"gpus": [{"mig": instances, "temperature": 55}]}, "--format", "json"))
    assert [device["nvml"]["mig_instance"]["gpu_slices"] for device in seen] == [3, 1]
    assert [device["nvml"]["temperature_celsius"] for device in seen] == [55, 55]


def test_an_absent_reading_is_absent_and_an_absurd_one_is_marked(info):
    machine = {"gpus": [{"power_watts": 4294967}], "missing_symbols": ["nvmlDeviceGetTemperature"]}
    (device,) = devices(info(machine, "--format", "json"))
    assert device["nvml"]["temperature_celsius"] is None
    assert device["nvml"]["implausible"] == ["power_watts"]
    page = info(machine).out
    assert "temperature             absent" in page
    assert "4294967 W (implausible)" in page


def test_a_broken_driver_still_shows_what_nvml_sees(info):
    run = info({"gpus": [{"name": "Stranded"}], "init_error": 802}, "--format", "json")
    assert run.code == 5
    assert [device["name"] for device in run.report["devices"]] == ["Stranded"]
    assert "802" in run.findings("driver-broken")[0]["message"]


def test_nvml_that_hangs_costs_only_its_readings(info):
    machine = {"gpus": [{}], "fail_call": {"name": "nvmlDeviceGetNvLinkState", "error": "hang"}}
    run = info(machine, "--format", "json", "--timeout", "1s")
    (device,) = devices(run)
    assert "nvml" not in device
    assert len(run.findings("nvml-broken")) == 1


def write_tree(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)


def test_sensors_system_and_toolkit_come_from_the_machines_files(busmeter, tmp_path):
    write_tree(
        tmp_path,
        {
            "etc/os-release": 'NAME=x\nPRETTY_NAME="Example OS 9"\n',
            "opt/cuda/include/cuda.h": "/* header */\n#define CUDA_VERSION 12080\n",
            "sys/class/hwmon/hwmon0/name": "coretemp\n",
            "sys/class/hwmon/hwmon0/temp1_input": "45500\n",
            "sys/class/hwmon/hwmon0/temp1_label": "Package id 0\n",
            "sys/class/hwmon/hwmon0/temp7_input": "",
            "sys/class/hwmon/hwmon2/name": "power_meter\n",
            "sys/class/hwmon/hwmon2/power1_average": "4294967295000\n",
        },
    )
    env = {"BUSMETER_SYSROOT": tmp_path, "CUDA_HOME": "/opt/cuda"}
    host = busmeter("info", "--api", "cpu", "--format", "json", env=env).report["host"]
    assert host["distribution"] == "Example OS 9"
    assert host["cuda_toolkit"] == {"version": "12.8", "path": "/opt/cuda"}
    assert [(s["name"], s["value"], s["implausible"]) for s in host["sensors"]] == [
        ("Package id 0", 45.5, False),
        ("temp7", None, False),
        ("power1", pytest.approx(4294967), True),
    ]
    page = busmeter("info", "--api", "cpu", env=env).out
    assert "Package id 0 45.5 C, temp7 absent" in page
    assert "4294967 W (implausible)" in page


def test_long_names_are_kept_whole(busmeter, tmp_path):
    system, chip, sensor = (letter * 300 for letter in "xyz")
    files = {
        "etc/os-release": f'PRETTY_NAME="{system}"\n',
        "sys/class/hwmon/hwmon0/name": f"{chip}\n",
        "sys/class/hwmon/hwmon0/temp1_input": "45500\n",
        "sys/class/hwmon/hwmon0/temp1_label": f"{sensor}\n",
    }
    write_tree(tmp_path, files)
    run = busmeter("info", "--api", "cpu", "--format", "json", env={"BUSMETER_SYSROOT": tmp_path})
    assert run.report["host"]["distribution"] == system
    assert [(s["chip"], s["name"]) for s in run.report["host"]["sensors"]] == [(chip, sensor)]


def test_peers_are_named_by_the_report_whatever_order_cuda_has(info):
    machine = {"gpus": [{}, {}, {}], "peer": {}}
    seen = devices(info(machine, "--format", "json", env={"CUDA_VISIBLE_DEVICES": "2,0,1"}))
    assert [device["apis"]["cuda"] for device in seen] == [1, 2, 0]
    assert [device["peers"]["cuda"] for device in seen] == [
        ["gpu1", "gpu2"],
        ["gpu0", "gpu2"],
        ["gpu0", "gpu1"],
    ]


def test_vulkan_tables_are_listed(simulate, lavapipes):
    run = simulate({"gpus": [{}], "vulkan": True}, "info", "--api", "vulkan", env=lavapipes)
    assert "queue family 0" in run.out
    assert "type 0: device-local, host-visible" in run.out


def test_measuring_options_and_csv_are_refused(busmeter):
    for arguments, word in ((["--size", "1M"], "--size"), (["--format", "csv"], "CSV")):
        run = busmeter("info", *arguments)
        assert (run.code, run.out) == (2, "")
        assert word in run.err
