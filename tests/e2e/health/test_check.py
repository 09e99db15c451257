"""busmeter check on simulated machines: what fails, what warns, and what must do neither."""

import random
import re

import pytest
from support.simulator import SMALL_BUFFERS

X16 = {"gen": 5, "width": 16}
SOCKETS = [{"id": 0}, {"id": 1}]
NVSWITCH = {"nvlinks": {}, "peer": {"direct": 395}}
VERDICTS = {0: ("pass", "warn"), 1: ("fail",), 3: ("fail",), 4: ("inconclusive",), 5: ("fail",)}


def gpu(rate, **keys):
    return {"up": rate, "down": rate, **keys}


def trained(gen, width):
    """A link whose ends could both do Gen5 x16."""
    return {"gen": gen, "width": width, "card": X16, "slot": X16}


def warnings_and_failures(run):
    return [" ".join([f["code"], *f["devices"]]) for f in run.findings() if f["severity"] != "note"]


def said(run, code):
    (finding,) = run.findings(code)
    return f"{finding['message']} {finding['advice']}"


@pytest.fixture
def check(simulate, tmp_path):
    """Runs check, and holds its text, JSON and exit code against each other. The text is in `page`."""

    def run(machine, *arguments, default_sizes=False, **options):
        machine = machine if default_sizes else {**SMALL_BUFFERS, **machine}
        saved = tmp_path / "report.json"
        done = simulate(machine, "check", "--output", saved, *arguments, **options)
        done.page, done.out = done.out, saved.read_text()
        lines = done.page.splitlines()
        assert max(map(len, lines)) <= 80
        assert done.report["verdict"] in VERDICTS[done.code]
        assert lines[-2] == "" and lines[-1].startswith(done.report["verdict"] + ": ")
        assert (done.report["verdict"] == "pass") == (done.code == 0 and not warnings_and_failures(done))
        addresses = {device["id"]: device["pci"] for device in done.report["devices"]}
        for finding in done.findings():
            assert finding["advice"]
            assert "".join(finding["message"].split()) in "".join(done.page.split())
            assert all(addresses[name] in finding["message"] for name in finding["devices"])
        return done

    return run


def cases(**table):
    return pytest.mark.parametrize("case", table.values(), ids=table.keys())


def expect(run, code, findings, *phrases):
    assert (run.code, warnings_and_failures(run)) == (code, findings), run.page
    messages = " ".join(finding["message"] for finding in run.findings())
    for phrase in phrases:
        assert phrase in messages


def test_a_sound_pair_is_measured_every_way_and_shown_with_its_expected_range(check):
    run = check({"gpus": [{}, {}], **NVSWITCH}, default_sizes=True)
    assert run.findings() == []
    assert run.page.endswith("\npass: no fault found\n")
    assert re.search(
        r"gpu1 +55.4 +\(45-63\) +55.2 +\(45-63\) +1500 +\(1039-1676\) +395.0 +\(324-450\)", run.page
    )
    assert all(result["verified"] for result in run.results(test="transfer"))
    lone = [(r["from"], r["to"], r["method"], r["initiator"]) for r in run.results(traffic="alone")]
    assert len(set(lone)) == 2 * (4 + 2 + 4)


@cases(
    too_few_lanes=({"gpus": [gpu(27, pcie=trained(5, 8))]}, ["pcie-width gpu0"], "Gen5 x8 under load"),
    gen1_under_load=({"gpus": [gpu(3.3, pcie=trained(1, 16))]}, ["pcie-generation gpu0"], "Gen1 x16"),
    gen1_in_a_vm=(
        {"gpus": [gpu(3.3, pcie=trained(1, 16), hidden_topology=True)]},
        ["pcie-generation gpu0"],
    ),
    too_few_lanes_without_nvml=(
        {"gpus": [gpu(27, pcie=trained(5, 8))], "no_nvml": True},
        ["pcie-width gpu0"],
    ),
    an_uplink_that_trained_low=(
        {"gpus": [gpu(14, pcie={"upstream": trained(5, 4)})]},
        ["pcie-width gpu0"],
        "above bridge 0000:16:00.0",
    ),
    a_gen4_rate_on_gen5=({"gpus": [gpu(26.3)]}, ["host-link-slow gpu0"], "42% of the limit of 63.0"),
    only_downloads_slow=({"gpus": [{"down": 20}]}, ["host-link-slow gpu0"], "20.0 GB/s to the host"),
    one_slow_gpu_in_a_vm_with_the_links_that_would_explain_it=(
        {"gpus": [gpu(14.2), gpu(57.1), gpu(56.7)], "hidden_topology": True},
        ["host-link-slow gpu0"],
        "Gen3 x16 or Gen4 x8 or Gen5 x4",
    ),
    the_odd_one_out=({"gpus": [gpu(57), gpu(37)]}, ["odd-one-out gpu1"], "a like GPU gives 57.0"),
    slow_chip_to_chip=(
        {"gpus": [gpu(50, name="NVIDIA GH200 480GB")]},
        ["host-link-slow gpu0"],
        "C2C",
    ),
    slow_memory_while_hot=(
        {"gpus": [{"local": 700, "throttle_reasons": 0x40}]},
        ["memory-slow gpu0", "slowdown gpu0"],
        "throttled for heat",
    ),
    a_slow_link_with_replays_and_an_iommu=(
        {"gpus": [gpu(20, replays=3, iommu="DMA-FQ")]},
        ["host-link-slow gpu0"],
        "PCIe replays",
        "IOMMU translates",
    ),
    uncorrected_ecc_errors_rising=({"gpus": [{"ecc_uncorrected_rising": 1}]}, ["ecc-uncorrected gpu0"]),
    a_gpu_off_the_bus=({"gpus": [{}], "lost_gpus": 1}, ["gpu-lost"], "index 1"),
    a_gpu_with_an_unknown_error=({"gpus": [{}], "lost_gpus": 2}, ["gpu-lost", "gpu-lost"], "index 2"),
    one_nvlink_down_among_sleeping_ones=(
        {"gpus": [{"nvlinks": {"sleep": True, "down": down}} for down in ([], [7])], "peer": {"direct": 373}},
        ["nvlink-down gpu1"],
        "inactive: 7.",
    ),
    a_host_link_above_the_wire=({"gpus": [{"up": 128}]}, ["implausible gpu0"], "only 63.0"),
    peers_above_the_wire=(
        {"gpus": [{}, {}], "peer": {"direct": 128}},
        ["implausible gpu0 gpu1", "implausible gpu1 gpu0"],
    ),
    one_nvlink_of_18_down=(
        {"gpus": [{}, {"nvlinks": {"down": [7]}}], "nvlinks": {}, "peer": {"direct": 373}},
        ["nvlink-down gpu1"],
        "inactive: 7.",
    ),
    twelve_nvlinks_beside_18=(
        {"gpus": [{"nvlinks": {"count": 12}}, {"nvlinks": {}}], "peer": {}},
        ["nvlink-down gpu0"],
        "12 active NVLinks where 18",
    ),
    a_slow_row_and_column=(
        {"gpus": [{}] * 3, **NVSWITCH, "pairs": [{end: "gpu1", "direct": 120} for end in ("from", "to")]},
        ["peer-slow gpu1"],
        "slow on 4 paths",
    ),
    slow_pushes_beside_sound_pulls=(
        {
            "gpus": [{}, {}],
            **NVSWITCH,
            "faults": [{"kind": "dip", "from": "gpu0", "to": "gpu1", "initiator": "gpu0", "samples": 9999}],
        },
        ["peer-slow gpu0 gpu1"],
    ),
    slow_peers_on_a_shared_host=(
        {"gpus": [gpu(42), {}], "peer": {"direct": 2}, "pcie": {"switch": 0}},
        ["direct-below-staged gpu0 gpu1", "host-link-low gpu0"],
    ),
    direct_far_below_staged_with_a_small_bar1=(
        {"gpus": [{}, {"bar1": 2**28}], "peer": {"direct": 2, "staged": 42}, "pcie": {"switch": 0}},
        ["direct-below-staged gpu0 gpu1", "bar1 gpu1"],
        "42.0 when staged",
        "BAR1 of gpu1 is 256 MiB",
    ),
    writes_that_collapse_together=(
        {"gpus": [{}] * 4, "peer": {"direct": 37, "collapse": 2.7}},
        ["collapse gpu0 gpu2 gpu1 gpu3"],
        "pushed, total 2.7",
    ),
)
def test_it_fails(check, case):
    machine, *outcome = case
    expect(check(machine), 1, *outcome)


@cases(
    a_shared_host=({"gpus": [gpu(41.6)]}, ["host-link-low gpu0"], "66%"),
    a_narrow_bridge_by_design=(
        {"gpus": [gpu(14, pcie={"upstream": {"width": 4}})]},
        ["pcie-upstream gpu0"],
        "bridge 0000:16:00.0 above it has only Gen5 x4",
    ),
    a_narrow_link_in_a_vm=(
        {"gpus": [gpu(27, pcie=trained(5, 8), hidden_topology=True)]},
        ["pcie-doubt gpu0"],
    ),
    host_memory_on_the_far_socket=(
        {"gpus": [{"far_up": 17, "far_down": 11}], "numa": SOCKETS, "placement": 1},
        ["numa-placement gpu0"],
        "landed on node 1",
    ),
    a_job_confined_to_the_far_socket=(
        {"gpus": [{"numa_node": 1, "far_up": 17}], "numa": [{"id": 0}, {"id": 1, "allowed": False}]},
        ["numa-placement gpu0"],
        "on NUMA node 1, and its host memory on another",
    ),
    a_pair_slower_one_way=(
        {"gpus": [{}, {}], "peer": {}, "pairs": [{"from": "gpu1", "direct": 25}]},
        ["asymmetry gpu1 gpu0"],
    ),
    slow_pulls=(
        {
            "gpus": [{}, {}],
            **NVSWITCH,
            "faults": [{"kind": "dip", "from": "gpu0", "to": "gpu1", "initiator": "gpu1", "samples": 9999}],
        },
        ["asymmetry gpu0 gpu1"],
        "when pulled",
    ),
    direct_copies_through_a_cpu_that_lose_to_staged_ones=(
        {"gpus": [{}, {}], "peer": {"direct": 2, "staged": 42}},
        ["peer-low gpu0 gpu1"],
        "42.0 when staged",
    ),
    staged_copies_that_crawl=(
        {"gpus": [{}, {}], "peer": {"access": False, "staged": 2}},
        ["peer-low gpu0 gpu1"],
    ),
    error_counts_that_rise=(
        {"gpus": [{"replays": 500, "ecc_corrected_rising": 500}]},
        ["errors-rising gpu0"] * 2,
    ),
    kernels_that_will_not_load=({"gpus": [{}], "module_error": 222}, ["driver-declined gpu0"]),
)
def test_it_warns(check, case):
    machine, *outcome = case
    expect(check(machine), 0, *outcome)


@cases(
    gen1_at_idle=({"gpus": [gpu(26.3, pcie={"gen": 4, "idle_gen": 1})]}, []),
    gen1_at_idle_without_nvml=({"gpus": [{"pcie": {"idle_gen": 1}}], "no_nvml": True}, []),
    a_narrow_slot=({"gpus": [gpu(27, pcie={"card": X16, "slot": {"width": 8}})]}, ["pcie-slot"]),
    an_older_slot=({"gpus": [gpu(12.3, pcie={"card": X16, "slot": {"gen": 3}})]}, ["pcie-slot"]),
    h100_nvl_with_12_links=(
        {
            "gpus": [{"nvlinks": {"down": [*range(12, 18)], "far_ends": [end]}} for end in ("gpu1", "gpu0")],
            "name": "NVIDIA H100 NVL",
            "peer": {"direct": 257},
        },
        [],
    ),
    a_lone_gpu_in_a_vm=({"gpus": [{"nvlinks": {"down": [*range(18)]}, "hidden_topology": True}]}, []),
    unlike_gpus_without_peer_access=(
        {"gpus": [{}, gpu(12.3, name="Tesla T4", local=120, memory_limit=320, pcie={"gen": 3})]},
        ["no-peer-access"],
    ),
    pairs_that_cross_sockets=(
        {
            "gpus": [{"pcie": {"switch": 0}}, {"pcie": {"switch": 0}}, {"numa_node": 1}],
            "numa": SOCKETS,
            "peer": {"direct": 56},
            "pairs": [{end: "gpu2", "direct": 30} for end in ("from", "to")],
        },
        [],
    ),
    a_shared_uplink=({"gpus": [{}, {}], "host_total": 56, "peer": {}, "pcie": {"switch": 0}}, []),
    mig_slices=({"gpus": [{"mig": [{}, {"slices": 3}], "local": 190}]}, ["no-peer-access"]),
    an_integrated_gpu=({"gpus": [gpu(9, integrated=True, local=90, memory_limit=42)]}, []),
    chip_to_chip=(
        {
            "gpus": [
                {"up": 375, "down": 273, "c2c": True, "free_memory": 2**27, "pcie": {"gen": 4, "width": 1}}
            ]
        },
        [],
    ),
    chip_to_chip_on_an_old_driver=(
        {"gpus": [gpu(350, name="NVIDIA GH200 480GB", pcie={"gen": 4, "width": 1})]},
        [],
    ),
    lopsided_duplex=({"gpus": [{"duplex_up": 12, "duplex_down": 24}]}, []),
    a_slow_kernel=({"gpus": [{"kernel_up": 20}]}, ["kernel-slow"]),
    settings_and_old_errors=(
        {"gpus": [{}, {}], "peer": {}, "acs": "redirect", "iommu": "DMA", "replays": 2},
        [],
    ),
    a_gpu_that_soon_falls_idle=({"gpus": [{"busy": 3}]}, []),
    little_free_memory=({"gpus": [{"free_memory": 100 * 2**20}]}, []),
    encrypted_copies=({"gpus": [gpu(4)], "confidential": True}, ["confidential"]),
)
def test_it_passes(check, case):
    machine, notes = case
    run = check(machine)
    assert (run.code, [finding["code"] for finding in run.findings()]) == (0, notes), run.page


@cases(
    redirect=(
        "redirect",
        "DMA",
        "IOMMU: translated. ACS redirects peer traffic at 0000:17:00.0, 0000:16:00.0,",
    ),
    clear=("clear", "identity", "IOMMU: passthrough. ACS redirects nothing."),
    without_root=("unreadable", "off", "IOMMU: off. ACS: unknown"),
)
def test_slow_peers_come_with_what_acs_and_the_iommu_do(check, case):
    acs, iommu, phrase = case
    run = check({"gpus": [{}, {}], "pcie": {"switch": 0}, "peer": {"direct": 9}, "acs": acs, "iommu": iommu})
    expect(run, 1, ["direct-below-staged gpu0 gpu1"], phrase)


@cases(
    dropped=({"kind": "drop", "route": "direct"}, "staged through the host arrives intact"),
    kernel_reads_only=(
        {"kind": "corrupt", "method": "kernel", "initiator": "gpu0"},
        "(kernel copy, direct, pulled)",
    ),
    once=({"kind": "corrupt-once", "after": 3}, "wrong data"),
)
def test_corruption_between_peers_names_the_pair(check, case):
    fault, phrase = case
    run = check({"gpus": [{}, {}], "peer": {}, "faults": [{"from": "gpu1", "to": "gpu0", **fault}]})
    expect(run, 3, ["corrupt gpu1 gpu0"], phrase)
    assert re.search(r"\n +gpu1 .* corrupt\n", run.page)


def test_nvlinks_that_no_peer_access_can_use_fail_modules_and_are_mentioned_of_cards(check):
    expect(check({"gpus": [{}, {}], "nvlinks": {}}), 1, ["peer-access-lost gpu0 gpu1"])
    cards = [{"nvlinks": {"count": 4, "far_ends": [end]}} for end in ("gpu1", "gpu0")]
    expect(check({"gpus": cards, "name": "NVIDIA GeForce RTX 3090"}), 0, [], "although NVLinks are active")


def test_a_peer_copy_that_hangs_is_named(check):
    fault = {"kind": "hang", "from": "gpu1", "to": "gpu0", "method": "kernel", "initiator": "gpu1"}
    expect(check({"gpus": [{}, {}], "peer": {}, "faults": [fault]}, "--timeout", "2s"), 5, ["hung gpu1 gpu0"])


def test_peer_access_that_cannot_be_enabled_points_at_the_small_bar1(check):
    run = check({"gpus": [{}, {"bar1": 2**28}], "peer": {"enable_error": 205}})
    expect(run, 5, ["failed gpu0 gpu1", "failed gpu1 gpu0", "bar1 gpu1"])


UPLOAD = {"from": "host", "to": "gpu0", "method": "engine"}
# Two to warm up, and the six that a steady path takes.
ONE_ATTEMPT = 8


def test_one_slow_sample_passes_with_a_note(check):
    run = check(
        {"gpus": [{}], "faults": [{"kind": "dip", "after": 4, "bytes": 2**25, **UPLOAD}]}, default_sizes=True
    )
    assert (run.code, [finding["code"] for finding in run.findings()]) == (0, ["dip"])


@pytest.mark.parametrize(("samples", "findings"), [(ONE_ATTEMPT, []), (9999, ["host-link-slow gpu0"])])
def test_a_slow_path_fails_only_if_it_is_slow_when_retried(check, samples, findings):
    dip = {"kind": "dip", "samples": samples, "bytes": 2**25, **UPLOAD}
    run = check({"gpus": [{}], "faults": [dip]}, default_sizes=True)
    expect(run, len(findings), findings)
    (retried,) = [r for r in run.report["results"] if "discarded" in r and r["from"] == "host"]
    assert retried["discarded"][0]["value"] == pytest.approx(55.4 / 4, rel=0.01)


def test_a_spell_that_slows_host_link_and_peers_alike_passes(check):
    spell = {"kind": "dip", "samples": ONE_ATTEMPT, "slowdown": 10, "method": "engine", "initiator": "gpu0"}
    # The upload is also measured beside the other GPU's, which takes longer to warm up.
    upload = {**spell, "from": "host", "samples": 2 * ONE_ATTEMPT + 3}
    faults = [upload, {**spell, "from": "gpu0", "to": "gpu1", "route": "direct"}]
    assert check({"gpus": [{}, {}], "peer": {}, "faults": faults}).code == 0


@pytest.mark.parametrize("after", [3, ONE_ATTEMPT + 3], ids=["first", "second"])
def test_corruption_in_either_attempt_at_a_slow_path_stands(check, after):
    faults = [
        {"kind": "dip", "samples": ONE_ATTEMPT, **UPLOAD},
        {"kind": "corrupt-once", "after": after, **UPLOAD},
    ]
    expect(check({"gpus": [{}], "faults": faults}), 3, ["corrupt gpu0"])


@cases(
    no_gpu=({"gpus": []}, "no-gpu", "CUDA_VISIBLE_DEVICES"),
    no_driver=({"gpus": [], "no_cuda": True, "no_nvml": True}, "no-gpu", "install its driver"),
    a_busy_gpu=({"gpus": [{"busy": True}]}, "gpu-in-use", "when the GPU is idle"),
    one_busy_gpu_of_two=({"gpus": [{}, gpu(5, busy=True)]}, "gpu-in-use", "gpu1"),
    a_prohibited_gpu=({"gpus": [{"compute_mode": "prohibited"}]}, "busy", "compute mode"),
    no_free_memory=({"gpus": [{"free_memory": 4096}]}, "no-room", "free some memory"),
    room_for_tiny_copies_only=({"gpus": [{"free_memory": 2**23}]}, "unchecked", "large enough"),
)
def test_it_is_inconclusive(check, case):
    machine, code, phrase = case
    run = check(machine, "--timeout", "2s")
    assert run.code == 4, run.page
    assert any(phrase in finding["message"] + finding["advice"] for finding in run.findings(code))
    assert code in run.page.splitlines()[-1]


@pytest.mark.parametrize(("error", "step"), [(802, "Fabric Manager"), (803, "Reboot"), (804, "cuda-compat")])
def test_a_driver_that_will_not_start_has_a_next_step_and_still_shows_its_gpus(check, error, step):
    run = check({"gpus": [{}, {}], "init_error": error})
    expect(run, 5, ["driver-broken"], str(error))
    assert step in said(run, "driver-broken")
    assert "H100 80GB HBM3: gpu0, gpu1" in run.page


@cases(
    all_met=({}, "--expect-gpus 1 --expect-link Gen5x16 --min host-to-gpu=55,within-gpu=1400", 0, []),
    a_gpu_short=({}, "--expect-gpus 2", 1, ["gpu-count"]),
    a_newer_link=({}, "--expect-link gen6x16", 1, ["link-expected gpu0"]),
    a_wider_slot=(gpu(27, pcie={"width": 8}), "--expect-link gen5x16", 1, ["link-expected gpu0"]),
    a_link_known_to_be_narrow=(gpu(27, pcie=trained(5, 8)), "--expect-link gen5x8", 0, []),
    a_wider_bridge=(
        gpu(14, pcie={"upstream": {"width": 4}}),
        "--expect-link gen5x16",
        1,
        ["link-expected gpu0", "pcie-upstream gpu0"],
    ),
    a_floor_missed=({"up": 47}, "--min host-to-gpu=48 --min gpu-to-host=48", 1, ["below-minimum gpu0"]),
    a_floor_with_no_path=({}, "--min gpu-to-gpu=10", 4, ["unchecked"]),
)
def test_expectations(check, case):
    only, arguments, *outcome = case
    expect(check({"gpus": [only]}, *arguments.split()), *outcome)


def test_no_gpu_at_all_fails_an_expected_count(check):
    expect(check({"gpus": []}, "--expect-gpus", "8"), 1, ["gpu-count"], "0 GPUs work")


@pytest.mark.parametrize(
    ("option", "values"),
    [
        ("--expect-gpus", ["-1", "eight", "1.5", "99999999999"]),
        ("--expect-link", ["x16", "gen5", "gen0x16", "gen8x16", "gen5x3", "gen5x64", "gen5x16s"]),
        ("--min", ["48", "host-to-gpu", "host-to-gpu=0", "host-to-gpu=nan", "host-to-gpu=48MB/s", "up=48"]),
    ],
)
def test_a_bad_expectation_is_quoted_and_refused(busmeter, option, values):
    for value in values:
        run = busmeter("check", option, value)
        assert (run.code, run.out) == (2, "")
        assert option in run.err and value in run.err


def test_only_visible_gpus_are_judged_and_each_by_its_own_link(check):
    machine = {"gpus": [gpu(3, pcie=trained(1, 16)), gpu(27, pcie=trained(5, 8)), {}]}
    run = check(machine, env={"CUDA_VISIBLE_DEVICES": "2,1"})
    expect(run, 1, ["pcie-width gpu0"], "0000:20:00.0")


def test_bandwidth_has_the_same_findings_but_exits_0(check, simulate):
    machine = {"gpus": [gpu(27, pcie=trained(5, 8), local=700)], **SMALL_BUFFERS}
    judged = check(machine)
    measured = simulate(machine, "bandwidth", "--api", "cuda", "--format", "json")
    assert (judged.code, measured.code) == (1, 0)
    assert len(judged.findings()) == 2
    assert measured.findings() == judged.findings()


def test_a_verdict_with_many_reasons_stays_on_one_line(check):
    run = check({"gpus": [gpu(27, pcie=trained(5, 8), local=700)] * 2})
    assert run.page.endswith("\nfail: pcie-width on gpu0 and gpu1, and 1 more\n")


def test_the_table_marks_what_is_wrong_against_what_should_be(check):
    gpus = [
        {},
        gpu(14, pcie=trained(5, 4)),
        {"nvlinks": {"down": [0, 1, 2, 3, 4, 5]}},
        {"memory_limit": 1200, "local": 540},
    ]
    rows = " ".join(check({"gpus": gpus, "nvlinks": {}, "peer": {}}).page.split())
    assert "gpu0 0000:18:00.0 0 Gen5 x16 Gen5 x16 18 ok" in rows
    assert (
        "gpu1 0000:20:00.0 1 Gen5 x4! Gen5 x16 18 FAIL gpu2 0000:28:00.0 2 Gen5 x16 Gen5 x16 12! FAIL" in rows
    )
    assert "gpu1 14.0! (45-63) 14.0! (45-63) 1500 (1039-1676) 264.0! (324-450)" in rows
    assert "gpu3 55.4 (45-63) 55.2 (45-63) 540.0! (1039-1676)" in rows


@pytest.mark.parametrize("seed", range(4))
def test_in_a_random_machine_the_gpu_with_the_fault_is_blamed(check, seed):
    draw = random.Random(seed)
    gpus = []
    for node in (0, 0, 1):
        slot = {"gen": draw.choice([3, 4, 5]), "width": draw.choice([8, 16])}
        wire = slot["width"] * 2 ** (slot["gen"] - 3) * 0.985
        rates = {way: wire * draw.uniform(0.76, 0.92) for way in ("up", "down")}
        link = {"card": X16, "slot": slot, "idle_gen": 1}
        gpus.append({**rates, "local": draw.uniform(1250, 1500), "numa_node": node, "pcie": link})
    culprit = draw.randrange(len(gpus))
    gpus[culprit][draw.choice(["up", "down", "local"])] *= 0.5
    cards = {"gpus": gpus, "numa": SOCKETS, "name": "NVIDIA H100 PCIe"}
    run = check({**cards, **draw.choice([{}, {"peer": {}}])})
    assert [f["devices"] for f in run.findings() if f["severity"] == "fail"] == [[f"gpu{culprit}"]], run.page


@pytest.mark.parametrize("links", [NVSWITCH, {"peer": {}}], ids=["nvlink", "pcie"])
def test_eight_gpus_pass_within_ten_simulated_seconds(check, links):
    run = check({"gpus": [{}] * 8, **links}, default_sizes=True)
    assert run.findings() == []
    assert run.stats["simulated_seconds"] <= 10


def test_a_large_cache_does_not_lengthen_peer_copies(check):
    """Eight GPUs with real caches would take too much memory to simulate, but have 56 such paths."""
    run = check({"gpus": [{"l2": 4 * 2**20}, {}], "peer": {}}, default_sizes=True)
    copies = [copy for copy in run.stats["copies"] if (copy["from"], copy["to"]) == ("gpu0", "gpu1")]
    gen3_x16 = 12e9
    assert 0 < 56 * sum(copy["bytes"] * copy["count"] for copy in copies) / gen3_x16 <= 6


def test_route_staged_checks_a_machine_that_peer_access_would_hang(check):
    machine = {
        "gpus": [{}, {}],
        "peer": {},
        "faults": [{"kind": "crash", "from": "gpu0", "to": "gpu1", "route": "direct"}],
    }
    run = check(machine, "--route", "staged")
    assert run.code == 0
    assert {r["route"] for r in run.results(source="gpu0", target="gpu1", status="ok")} == {"staged"}
    assert run.stats["calls"].get("cuCtxEnablePeerAccess", 0) == 0


def test_a_peer_gets_a_small_copy_before_a_large_one(measure):
    machine = {"gpus": [{}, {}], "peer": {}, "faults": [{"kind": "error", "from": "gpu0", "to": "gpu1"}]}
    run = measure(machine, "--from", "0", "--to", "1", "--method", "engine")
    assert run.code == 5
    assert run.stats["calls"]["cuMemcpyPeerAsync"] == 1


@pytest.mark.parametrize("arguments", [(), ("--passive",)], ids=["active", "passive"])
def test_without_a_gpu_the_checks_that_need_one_are_not_listed(check, arguments):
    run = check({"gpus": []}, *arguments)
    assert "No GPU was found" in run.page and "Not checked" not in run.page
    assert any(record["outcome"] == "skipped" for record in run.report["checks"])


@pytest.mark.parametrize(
    ("method", "message"),
    [("tma", "No GPU was found."), ("engine", "No GPU was found, so only host memory was measured.")],
)
def test_host_memory_is_said_to_be_measured_only_if_it_was(simulate, method, message):
    run = simulate({"gpus": [], "no_cuda": True}, "--method", method, "--size", "1M", "--format", "json")
    assert run.findings("no-gpu")[0]["message"] == message
