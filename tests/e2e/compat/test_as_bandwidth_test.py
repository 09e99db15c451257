"""The bandwidthTest drop-in."""

import pytest
from pytest import approx
from support import consumers
from support.consumers import clean_output, down, lopsided, moves, payloads, up

OPENING = "[CUDA Bandwidth Test] - Starting...\n"
RUNNING = "Running on...\n\n Device 0: Card A\n"
RANGE = RUNNING + " Range Mode\n\n"
SEE_HELP = "\nSee --help for more information"
SMALL = "--mode=range --start=100000 --end=100000 --increment=1"


@pytest.fixture
def tool(simulate):
    def run(arguments, env=None, **keys):
        return simulate(lopsided(2, **keys), "as", "bandwidthTest", *arguments.split(), env=env)

    return run


def rates(run):
    return [(line[0], line[1]) for line in consumers.perfkit_memcpy(clean_output(run))]


def table(title, rows, devices=1, memory="PINNED", extra=""):
    return (
        f" {title} Bandwidth, {devices} Device(s)\n {memory} Memory Transfers\n{extra}"
        f"   Transfer Size (Bytes)\tBandwidth(GB/s)\n{rows}\n"
    )


def test_the_default_run_byte_for_byte(tool):
    run = tool("")
    figures = {"Host to Device": "54.0", "Device to Host": "49.0", "Device to Device": "2000.0"}
    tables = "".join(table(title, f"   32000000\t\t\t{rate}\n") for title, rate in figures.items())
    assert clean_output(run) == f"{OPENING}{RUNNING} Quick Mode\n\n{tables}Result = PASS\n"
    assert {(copy["bytes"], copy["memory"]) for copy in payloads(run)} == {
        (32_000_000, "pinned"),
        (32_000_000, None),
    }


def test_a_range_on_all_devices_adds_their_rates_and_stops_short_of_its_end(tool):
    run = tool("--device=all --dtoh --mode=range --start=9999 --end=30000 --increment=10001")
    assert clean_output(run) == (
        f"{OPENING}\n!!!!!Cumulative Bandwidth to be computed from all the devices !!!!!!\n\n"
        f"{RUNNING} Device 1: Card B\n Range Mode\n\n"
        + table("Device to Host", "   9999\t\t\t\t98.5\n   20000\t\t\t98.5\n", devices=2)
        + "Result = PASS\n"
    )


def test_all_devices_take_turns(tool):
    assert rates(tool(f"--device=all --htod --csv {SMALL}", host_total=60)) == [("H2D-Pinned", up(0) + up(1))]


def test_a_shmoo_has_81_sizes_and_superbench_finds_its_peak(tool):
    text = clean_output(tool("--htod mode=shmoo memory=pinned --csv", copy_latency_us=2))
    stretches = [(1, 20, 1), (22, 50, 2), (60, 100, 10), (200, 1000, 100), (2000, 16000, 1000)]
    stretches += [(18000, 32000, 2000), (36000, 68000, 4000)]
    sizes = [1000 * size for first, last, step in stretches for size in range(first, last + 1, step)]
    lines = consumers.perfkit_memcpy(text)
    assert [line[4] for line in lines] == sizes
    assert [line[1] for line in lines] == approx([size / (size / up(0) + 2000) for size in sizes], abs=0.06)
    assert f" Shmoo Mode\n\n{'.' * 81}\nbandwidthTest-H2D" in text
    assert consumers.superbench_mem_bw(text, "H2D") == 53.9


@pytest.mark.parametrize(
    ("switch", "kind", "tag", "wanted", "heading"),
    [
        ("--memory=pinned", "pinned", "Pinned", (up(0), down(0)), {}),
        ("--memory=pageable", "pageable", "Paged", (12, 12), {"memory": "PAGEABLE"}),
        (
            "--wc",
            "write-combined",
            "Pinned-WriteCombined",
            (up(0), down(0)),
            {"extra": " Write-Combined Memory Writes are Enabled"},
        ),
    ],
)
def test_kinds_of_memory(tool, switch, kind, tag, wanted, heading):
    run = tool(f"{switch} {SMALL} --csv")
    assert rates(run) == [(f"H2D-{tag}", wanted[0]), (f"D2H-{tag}", wanted[1]), ("D2D", 2000)]
    assert {copy["memory"] for copy in payloads(run)} == {kind, None}
    assert (
        table("Device to Device", "   100000\t\t\t2000.0\n", **heading)
        in tool(f"{switch} {SMALL} --dtod").out
    )


def test_directions_keep_their_order_and_device(tool):
    run = tool(f"--dtod --htod --device=1 --csv {SMALL}")
    assert rates(run) == [("H2D-Pinned", up(1)), ("D2D", 2100)]
    assert moves(run) == {("host", "gpu1", "gpu1", "engine"), ("gpu1", "gpu1", "gpu1", "engine")}


def test_cputiming_counts_more_of_a_slow_hosts_time(tool):
    by_gpu, by_host = (rates(tool(f"--htod --csv {switch}", queue_us=100)) for switch in ("", "--cputiming"))
    assert by_host[0][1] < by_gpu[0][1] <= up(0)


@pytest.mark.parametrize(
    "arguments",
    [
        "dtoh csv device=1",
        "-DTOH ---Csv=0 --DEVICE=1",
        "--dtoh --csv --device 1",
        "--device=0 --dtoh --csv --device=1 -noprompt -qatest",
    ],
)
def test_spellings_of_arguments(tool, arguments):
    assert rates(tool(f"{arguments} {SMALL}")) == [("D2H-Pinned", down(1))]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--memory=PINNED", "Invalid memory mode - valid modes are pageable or pinned" + SEE_HELP),
        ("--mode=SHMOO", RUNNING + "Invalid mode - valid modes are quick, range, or shmoo" + SEE_HELP),
        ("mode=range", RANGE + "Must specify a starting size in range mode" + SEE_HELP),
        ("mode=range start=0", RANGE + "Illegal argument - start must be greater than zero"),
        ("mode=range start=1", RANGE + "Must specify an end size in range mode." + SEE_HELP),
        ("mode=range start=1 end=-4", RANGE + "Illegal argument - end must be greater than zero"),
        ("mode=range start=2 end=1", RANGE + "Illegal argument - start is greater than end"),
        ("mode=range start=1 end=1", RANGE + "Must specify an increment in user mode" + SEE_HELP),
        (
            "mode=range start=1 end=1 increment=0",
            RANGE + "Illegal argument - increment must be greater than zero",
        ),
        # The original passes on the rest.
        (
            "mode=range start=64M",
            RANGE + "Illegal argument - start must be a whole number of bytes, not '64M'",
        ),
        (
            "mode=range start=1 end=4097 increment=1",
            RANGE + "Illegal argument - a range may have at most 4096 sizes",
        ),
        ("--device=2", "Invalid GPU number '2' - valid devices are 0 to 1, or all"),
        ("--device=x", "Invalid GPU number 'x' - valid devices are 0 to 1, or all"),
        ("--device", "Invalid GPU number '' - valid devices are 0 to 1, or all"),
        ("--wc --memory=pageable", "Illegal argument - wc applies to pinned memory only"),
        ("--devcie=1", "Unknown option '--devcie=1' - did you mean --device?"),
        ("--mode:shmoo", "Unknown option '--mode:shmoo' - did you mean --mode?"),
    ],
)
def test_wrong_arguments_fail_before_any_copy(tool, arguments, message):
    run = tool(arguments)
    assert (run.code, run.out, run.err) == (1, f"{OPENING}{message}\nResult = FAIL\n", "")
    assert run.stats["copies"] == []


def test_small_copies_come_in_hundreds_with_nothing_to_wake_the_link(tool):
    (copy,) = (copy for copy in tool(f"--htod {SMALL}").stats["copies"] if copy["from"] == "host")
    assert (copy["bytes"], copy["count"] % 100) == (100000, 0)


def test_help_needs_no_gpu(tool):
    text = clean_output(tool("help", no_cuda=True))
    assert text.startswith(f"{OPENING}Usage:  bandwidthTest [OPTION]...\n")
    assert text.endswith("\nResult = PASS\n")


def test_the_older_edition_by_switch(tool):
    assert "\tBandwidth(MB/s)\n   33554432\t\t\t51498.4\n" in clean_output(tool("--htod --demo-suite"))


def test_the_older_edition_by_variable(tool):
    run = tool(f"--htod --csv {SMALL}", env={"BUSMETER_BANDWIDTHTEST": "demo-suite"})
    assert consumers.perfkit_memcpy(run.out)[0][1:3] == (approx(51498.4, rel=1e-4), "MB/s")
    misspelt = tool("--htod", env={"BUSMETER_BANDWIDTHTEST": "demo_suite"})
    assert (misspelt.code, "BUSMETER_BANDWIDTHTEST 'demo_suite'" in misspelt.out) == (1, True)


@pytest.mark.parametrize(("folder", "unit"), [("demo_suite", "MB/s"), ("demo_suite/new", "GB/s")])
def test_the_older_edition_by_the_folder_of_the_link(busmeter, simulate, tmp_path, folder, unit):
    busmeter("as", "--install", tmp_path / folder)
    for program in ("./bandwidthTest", tmp_path / folder / "bandwidthTest"):
        run = simulate(lopsided(1), "--htod", *SMALL.split(), program=program, cwd=tmp_path / folder)
        assert f"Bandwidth({unit})" in clean_output(run)


def test_a_prohibited_device_is_named_as_such(tool):
    run = tool(SMALL, compute_mode="prohibited")
    assert (run.code, "Result" in run.out) == (1, False)
    assert run.err.startswith("Error: device is running in")


def test_a_size_that_does_not_fit_is_not_replaced_by_one_that_does(tool):
    run = tool("--htod", free_memory=2**24)
    assert (run.code, "Result" in run.out) == (1, False)
    assert run.err.startswith("CUDA error at ") and "code=2(" in run.err
