"""What a run finds and reports on simulated machines whose true rates are known."""

import itertools
import math

import pytest

MIB = 2**20
GIB = 2**30
METHODS = ("engine", "kernel")
IDENTITY = ("api", "from", "to", "method", "memory", "operation", "traffic", "route", "initiator", "bytes")
AMONG_GPUS = ("--method", "engine", "--size", "4K", "--from", "0,1,2", "--to", "0,1,2")
UPLOADS = ("--method", "engine", "--size", "4K", "--from", "host")


def near(rate):
    return pytest.approx(rate, rel=0.01)


def uneven_machine(count):
    """No two paths are within 1% of each other, so a figure in the wrong place shows."""
    gpus = [
        {
            "up": 50 - 2 * i,
            "down": 30 - i,
            "kernel_up": 35 - i,
            "kernel_down": 53 - 2 * i,
            "local": 1500 - 50 * i,
        }
        for i in range(count)
    ]
    pairs = [
        {"from": f"gpu{a}", "to": f"gpu{b}", "direct": round(390 * 0.975**n, 1)}
        for n, (a, b) in enumerate(itertools.permutations(range(count), 2))
    ]
    return {"gpus": gpus, "nvlinks": {}, "l2": 16384, "peer": {"direct": 395}, "pairs": pairs}


def true_rates(machine):
    rates = {}
    for i, gpu in enumerate(machine["gpus"]):
        for method, prefix in zip(METHODS, ("", "kernel_"), strict=True):
            rates["host", f"gpu{i}", method] = gpu[prefix + "up"]
            rates[f"gpu{i}", "host", method] = gpu[prefix + "down"]
            rates[f"gpu{i}", f"gpu{i}", method] = gpu["local"]
    for pair, method in itertools.product(machine["pairs"], METHODS):
        rates[pair["from"], pair["to"], method] = pair["direct"]
    return rates


def upload_rates(run):
    return {r["to"]: round(r["value"]) for r in run.results(source="host") if r["to"] != "host"}


@pytest.mark.parametrize("count", [1, 2, 8])
def test_a_default_run_reports_every_path_truly(simulate, count):
    machine = uneven_machine(count)
    run = simulate(machine, "--format", "json")
    report = run.report
    assert (run.code, run.err) == (0, "")
    # So uneven a machine is slow in places, and that is all.
    about_rates = {"host-link-slow", "odd-one-out", "peer-slow", "peer-low", "asymmetry", "kernel-slow"}
    assert {finding["code"] for finding in report["findings"]} <= about_rates
    assert (report["format"], report["format_version"], report["command"]) == ("busmeter", 1, "bandwidth")

    rates = true_rates(machine)
    measured = {(r["from"], r["to"], r["method"]): r["value"] for r in run.results(api="cuda")}
    assert set(measured) == set(rates) | {("host", "host", method) for method in METHODS}
    assert {path: measured[path] for path in rates} == near(rates)
    assert {(r["from"], r["to"]) for r in run.results(api="cpu")} == {("host", "host")}
    assert len({tuple(r.get(key) for key in IDENTITY) for r in report["results"]}) == len(report["results"])

    for r in report["results"]:
        assert (r["status"], r["verified"], r["unit"], r["route"]) == ("ok", True, "GB/s", "direct")
        assert (r["operation"], r["traffic"]) == ("copy", "alone")
        assert r["value"] <= r["peak"]
        assert ("low" in r) == (r["samples"] >= 6)
        assert r.get("low", 0) <= r["value"] <= r.get("high", math.inf)
        local = r["from"] == r["to"] != "host"
        assert r.get("memory_traffic") == (near(2 * r["value"]) if local else None)

    best = {(a, b): max(rates[a, b, method] for method in METHODS) for a, b, _ in rates}
    rating = math.sqrt(sum(((best[a, b] - best[b, a]) * 1e9 / GIB) ** 2 for a, b in best))
    shortfall, source, target = max((1 - best[a, b] / best[b, a], a, b) for a, b in best)
    worst = {"from": source, "to": target, "percent": near(100 * shortfall)}
    assert report["symmetry"] == [{"api": "cuda", "rating": near(rating), "worst": worst}]


def test_each_method_really_is_what_it_says(measure):
    for method in METHODS:
        run = measure({"gpus": [{}]}, "--method", method, "--from", "0", "--to", "host", "--size", "100000")
        assert {c["method"] for c in run.stats["copies"] if c["bytes"] == 100000} == {method}


def test_submission_cost_is_not_timed(measure):
    run = measure({"gpus": [{"up": 50}], "queue_us": 200}, "--from", "host", "--to", "0", "--size", "64K")
    assert [r["value"] for r in run.results()] == near([50, 50])


def test_one_slow_sample_does_not_move_the_figure(measure):
    machine = {"gpus": [{"local": 900}], "faults": [{"kind": "dip", "after": 32}]}
    result = measure(machine, "--from", "0", "--to", "0", "--method", "engine", "--size", "1M").result()
    assert result["value"] == near(900)
    assert result["trough"] < 450


def test_buffers_are_allocated_once_for_all_paths(measure):
    run = measure({"gpus": [{}, {}], "peer": {}}, "--size", "64K")
    assert run.stats["device_allocations"] <= 8
    assert run.stats["host_pins"] <= 4


@pytest.mark.parametrize(
    ("peer", "route", "rate"),
    [({"direct": 48}, "direct", 48), ({"access": False, "staged": 21}, "staged", 21)],
)
def test_a_pair_takes_the_best_route_and_states_it(measure, peer, route, rate):
    run = measure({"gpus": [{}, {}], "peer": peer}, "--from", "0,1", "--to", "0,1", "--size", "1M")
    assert (run.code, run.findings()) == (0, [])
    for source, target in itertools.permutations(["gpu0", "gpu1"]):
        result = run.result(source=source, target=target, method="engine")
        assert (result["route"], result["value"]) == (route, near(rate))
    between_gpus = [c for c in run.stats["copies"] if {c["from"], c["to"]} == {"gpu0", "gpu1"}]
    assert {c["staged"] for c in between_gpus} == {route == "staged"}


def test_limits_come_from_the_loaded_link_and_the_memory(measure):
    gen4_x8 = {
        "up": 12,
        "down": 13,
        "pcie": {"gen": 4, "width": 8, "idle_gen": 1, "card": {"gen": 5, "width": 16}},
    }
    machine = {"gpus": [{**gen4_x8, "local": 400, "memory_limit": 1000}, {}], "peer": {}}
    run = measure(machine, "--method", "engine", "--size", "1M")
    limits = {(r["from"], r["to"]): r.get("limit") for r in run.results()}
    narrow, wide = 8 * 16 / 8 * 128 / 130, 16 * 32 / 8 * 128 / 130
    assert limits["host", "gpu0"] == limits["gpu0", "host"] == near(narrow)
    assert limits["host", "gpu1"] == near(wide)
    assert limits["gpu1", "gpu0"] == near(narrow)
    assert limits["gpu0", "gpu0"] == near(1000 / 2)
    assert run.report["devices"][0]["pcie"]["idle"] == {"gen": 1, "width": 8}


def test_an_nvlink_limit_counts_the_working_links_to_that_peer(measure):
    gpus = [
        {"nvlinks": {"count": 6, "far_ends": ["gpu1"] * 4 + ["gpu2"] * 2, "down": [0]}},
        {"nvlinks": {"count": 4, "far_ends": ["gpu0"], "down": [0]}},
        {"nvlinks": {"count": 2, "far_ends": ["gpu0"]}},
    ]
    run = measure({"gpus": gpus, "peer": {"direct": 40}}, *AMONG_GPUS)
    assert run.result(source="gpu0", target="gpu1")["limit"] == near(3 * 25)
    assert run.result(source="gpu2", target="gpu0")["limit"] == near(2 * 25)
    assert [link["active"] for link in run.report["devices"][1]["nvlinks"]] == [False, True, True, True]


def test_default_buffers_outgrow_the_cache_and_small_ones_are_labelled(measure):
    machine = {"gpus": [{"l2": 2 * MIB}]}
    within = ("--from", "0", "--to", "0", "--method", "engine")
    default = measure(machine, *within).result()
    assert default["bytes"] >= 16 * 2 * MIB
    assert default["cached"] is False
    small = measure(machine, *within, "--size", "16K").result()
    assert small["cached"] is True
    assert "limit" not in small


SHUFFLED = {
    "gpus": [
        {
            "pci": "0000:c1:00.0",
            "uuid": "cccccccc-0000-0000-0000-000000000000",
            "up": 30,
            "pcie": {"width": 4},
        },
        {"pci": "0000:0a:00.0", "uuid": "aaaaaaaa-0000-0000-0000-000000000000", "up": 10},
        {"pci": "0000:3b:00.0", "uuid": "bbbbbbbb-0000-0000-0000-000000000000", "up": 20},
    ],
    "cuda_order": [2, 0, 1],
}


def test_gpus_are_numbered_by_pci_address(measure):
    run = measure(SHUFFLED, *UPLOADS)
    assert [(d["id"], d["uuid"][0], d["apis"]["cuda"], d["selected"]) for d in run.report["devices"]] == [
        ("gpu0", "a", 2, True),
        ("gpu1", "b", 0, True),
        ("gpu2", "c", 1, True),
    ]
    assert upload_rates(run) == {"gpu0": 10, "gpu1": 20, "gpu2": 30}


def test_only_visible_gpus_are_measured_and_they_keep_their_own_links(measure):
    run = measure(SHUFFLED, *UPLOADS, env={"CUDA_VISIBLE_DEVICES": "1,2"})
    devices = [(d["pci"], d["apis"]["cuda"], d["pcie"]["loaded"]["width"]) for d in run.report["devices"]]
    assert devices == [("0000:0a:00.0", 1, 16), ("0000:c1:00.0", 0, 4)]
    assert upload_rates(run) == {"gpu0": 10, "gpu1": 30}


@pytest.mark.parametrize(
    "name",
    [
        "2",
        "GPU2",
        "cuda:1",
        "0000:c1:00.0",
        "00000000:C1:00.0",
        "c1:00",
        "cccccccc",
        "GPU-cccccccc-0000-0000-0000-000000000000",
    ],
)
def test_every_way_to_name_a_gpu(measure, name):
    run = measure(SHUFFLED, *UPLOADS, "--device", name)
    assert upload_rates(run) == {"gpu2": 30}
    assert [d["selected"] for d in run.report["devices"]] == [False, False, True]


@pytest.mark.parametrize("option", ["--device", "--to"])
def test_a_gpu_that_is_not_there_is_inconclusive_but_the_rest_is_measured(measure, option):
    run = measure(SHUFFLED, *UPLOADS, option, "0,gpu7")
    assert (run.code, upload_rates(run)) == (4, {"gpu0": 10})
    assert "'gpu7'" in run.findings("no-such-device")[0]["message"]


def test_mig_slices_are_devices_of_their_own(measure):
    run = measure({"gpus": [{"mig": [{"slices": 3}, {"slices": 3}]}]}, "--size", "64K")
    first, second = run.report["devices"]
    assert first["pci"] == second["pci"]
    assert first["uuid"] != second["uuid"]
    assert run.code == 0
    assert run.result(source="gpu0", target="gpu1", method="engine")["route"] == "staged"
    assert run.result(source="gpu1", target="gpu1", method="kernel")["verified"]


@pytest.mark.parametrize(
    "oddity",
    [
        {"driver_version": 10000},
        {"missing_symbols": ["cuDeviceGetUuid_v2", "cuDeviceGetLuid"]},
        {"register_error": True},
        {"no_nvml": True},
    ],
    ids=lambda oddity: next(iter(oddity)),
)
def test_an_old_or_restricted_driver_measures_everything(measure, oddity):
    run = measure({"gpus": [{}], **oddity}, "--size", "64K")
    assert (run.code, len(run.results(status="ok", verified=True))) == (0, 8)
    assert run.result(source="host", target="gpu0", method="engine")["value"] == near(55.4)


def test_without_kernels_the_engines_still_run_and_are_still_checked(measure):
    machine = {"gpus": [{}, {}], "peer": {"direct": 48}, "module_error": 222}
    run = measure(machine, "--size", "64K")
    assert run.code == 0
    assert len(run.results(method="engine", status="ok", verified=True)) == 9
    assert run.result(source="gpu0", target="gpu1", method="engine")["value"] == near(48)
    assert {(r["status"], "222" in r["reason"]) for r in run.results(method="kernel")} == {("skipped", True)}

    machine["faults"] = [{"kind": "corrupt", "from": "gpu0", "to": "gpu1"}]
    run = measure(machine, "--size", "64K", "--from", "0,1")
    assert (run.code, [(r["from"], r["to"]) for r in run.results(status="corrupt")]) == (
        3,
        [("gpu0", "gpu1")],
    )
    assert measure(machine, "--size", "64K", "--method", "kernel").code == 4


def test_confidential_computing_keeps_kernels_off_host_memory(measure):
    run = measure({"gpus": [{}], "confidential": True}, "--size", "64K")
    assert run.code == 0
    assert len(run.results(method="engine", status="ok", verified=True)) == 4
    assert run.result(source="host", target="gpu0", method="kernel")["status"] == "skipped"


@pytest.mark.parametrize(
    ("absence", "reason"),
    [
        ({"no_cuda": True}, "not installed"),
        ({"init_error": 100}, "100"),
        ({"missing_symbols": ["cuMemcpyAsync"]}, "cuMemcpyAsync"),
    ],
)
def test_without_cuda_the_host_is_measured_unless_cuda_was_asked_for(simulate, measure, absence, reason):
    machine = {"gpus": [{}], **absence}
    run = simulate(machine, "--format", "json", "--size", "4K")
    assert run.code == 0
    assert {(r["api"], r["status"]) for r in run.results()} == {("cpu", "ok")}
    (cuda,) = (d for d in run.report["drivers"] if d["name"] == "cuda")
    assert reason in cuda["reason"]
    asked = measure(machine)
    assert (asked.code, asked.report["verdict"]) == (4, "inconclusive")
    assert reason in asked.err


@pytest.mark.parametrize("error", [802, 803, 804])
def test_a_driver_that_will_not_start_is_broken_and_its_gpus_are_still_listed(simulate, error):
    run = simulate({"gpus": [{}, {}], "init_error": error}, "--format", "json", "--size", "4K")
    assert run.code == 5
    assert str(error) in run.findings("driver-broken")[0]["message"]
    assert len(run.report["devices"]) == 2
    assert run.results(api="cpu", status="ok")


def test_odd_sizes_are_copied_exactly(measure):
    sizes = [1, 17, 4097, 100003]
    run = measure({"gpus": [{}, {}], "peer": {}}, "--size", ",".join(f"{n}B" for n in sizes))
    assert sorted(r["bytes"] for r in run.results(status="ok", verified=True)) == sorted(sizes * 16)
    assert {c["bytes"] for c in run.stats["copies"] if (c["from"], c["to"]) == ("gpu1", "gpu0")} >= set(sizes)


def test_a_size_above_4_gib_is_not_cut_to_32_bits(measure):
    size = 4 * GIB + 4099
    # With no kernel to fill it and no copy arriving, the simulated memory takes no real memory.
    machine = {"gpus": [{"local": 1200}], "module_error": 222, "faults": [{"kind": "drop"}]}
    within = ("--from", "0", "--to", "0", "--method", "engine")
    run = measure(machine, *within, "--size", size, "--no-verify", "--duration", "1us")
    assert (run.result()["bytes"], run.result()["value"]) == (size, near(1200))
    assert max(c["bytes"] for c in run.stats["copies"]) == size


def test_little_free_memory_shrinks_default_buffers(measure):
    run = measure({"gpus": [{"free_memory": 12 * MIB}]}, "--from", "0")
    assert run.code == 0
    assert [r["value"] for r in run.results()] == near([55.2, 55.2, 1500, 1500])
    assert all(MIB <= r["bytes"] < 12 * MIB for r in run.results())


def test_a_size_that_cannot_fit_is_refused_with_what_is_free(measure):
    run = measure({"gpus": [{"free_memory": 300 * MIB}]}, "--from", "0", "--size", "1GiB")
    assert run.code == 4
    assert {(r["status"], r["bytes"]) for r in run.results()} == {("skipped", GIB)}
    assert "300 MiB is free" in run.err


def test_a_copy_shows_its_time_beside_its_rate(simulate):
    path = ("--api", "cuda", "--from", "host", "--to", "0", "--method", "engine")
    machine = {"gpus": [{"up": 50}]}
    assert "40 MB 50.0 800 us" in " ".join(simulate(machine, *path, "--size", "40MB").out.split())
    sweep = " ".join(simulate(machine, *path, "--size", "1MB..4MB").out.split())
    assert "size GB/s time" in sweep and "2 MB 50.0 40 us" in sweep


@pytest.mark.parametrize(
    ("gpu", "codes"),
    [({"past_load": 2}, []), ({"past_load": 10**6}, ["gpu-in-use"]), ({"busy": 2}, ["gpu-in-use"])],
)
def test_the_load_of_a_program_that_has_just_ended_is_no_other_work(measure, gpu, codes):
    run = measure({"gpus": [gpu]}, "--from", "gpu0", "--to", "gpu0")
    assert [finding["code"] for finding in run.findings()] == codes
