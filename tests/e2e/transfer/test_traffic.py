"""Copies that run together: duplex, all GPUs at once, and groups among peers."""

import re
from collections import defaultdict

import pytest
from pytest import approx

BRIEFLY = ("--size", "32KiB", "--duration", "1ms")
FOUR = ["gpu0", "gpu1", "gpu2", "gpu3"]
SHARED_UPLINK = {"gpus": [{}] * 4, "up": 25, "down": 25, "host_total": 50}
IDENTITY = "test name api from to method memory operation traffic route initiator numa_node queue bytes"


def groups(run, **keys):
    found = defaultdict(list)
    for result in run.results(**keys):
        found[result["group"]].append(result)
    return list(found.values())


def flows(group):
    return [(result["from"], result["to"]) for result in group]


def assert_shares(group, shares):
    assert [result["value"] for result in group] == approx(shares, rel=0.01)
    assert [result["total"] for result in group] == approx([sum(shares)] * len(shares), rel=0.01)


# The slower direction speeds up once the other ends, so only a common interval gives these figures.
@pytest.mark.parametrize(("up", "down"), [(12, 24), (40, 17), (2, 24)])
def test_duplex_gives_each_direction_and_the_total_over_one_interval(measure, up, down):
    run = measure({"gpus": [{"duplex_up": up, "duplex_down": down}]}, "--traffic", "duplex", *BRIEFLY)
    assert (run.code, run.findings()) == (0, [])
    for method in ("engine", "kernel"):
        (group,) = groups(run, method=method)
        assert flows(group) == [("host", "gpu0"), ("gpu0", "host")]
        assert_shares(group, [up, down])


def test_duplex_at_the_default_size_leaves_the_lone_rates_alone(measure):
    machine = {"gpus": [{"up": 50, "duplex_up": 12, "duplex_down": 24}]}
    options = "--traffic alone,duplex --from host --to gpu0 --method engine --duration 1ms"
    run = measure(machine, *options.split())
    alone = run.result(traffic="alone")
    assert alone["value"] == approx(50, rel=0.01)
    assert "group" not in alone and "total" not in alone
    assert_shares(run.results(traffic="duplex"), [12, 24])


def test_duplex_between_peers(measure):
    machine = {"gpus": [{}, {}], "peer": {"direct": 48}, "pairs": [{"from": "gpu1", "direct": 30}]}
    run = measure(machine, "--traffic", "duplex", "--from", "gpu0", "--to", "gpu1", *BRIEFLY)
    for method in ("engine", "kernel"):
        (group,) = groups(run, method=method)
        assert flows(group) == [("gpu0", "gpu1"), ("gpu1", "gpu0")]
        assert_shares(group, [48, 30])


def test_four_links_share_the_hosts_total(measure):
    run = measure({**SHARED_UPLINK, "peer": {}}, "--traffic", "alone,all", *BRIEFLY)
    for method in ("engine", "kernel"):
        up, down = groups(run, traffic="all", method=method)
        assert flows(up) == [("host", gpu) for gpu in FOUR]
        assert flows(down) == [(gpu, "host") for gpu in FOUR]
        assert_shares(up, [12.5] * 4)
        assert_shares(down, [12.5] * 4)
        alone = run.result(traffic="alone", method=method, source="host", target="gpu2")
        assert alone["value"] == approx(25, rel=0.01)
    assert {r["traffic"] for r in run.results()} == {"alone", "all", "all-to-one", "one-to-all", "pairs"}


@pytest.mark.parametrize(("slow", "others"), [(8, 14), (5, 15), (2, 16), (0.5, 16.5)])
def test_one_slow_gpu_leaves_the_rest_of_the_total_to_the_others(measure, slow, others):
    machine = {**SHARED_UPLINK, "gpus": [{}, {"up": slow}, {}, {}]}
    run = measure(machine, "--traffic", "all", "--from", "host", "--method", "engine", *BRIEFLY)
    assert_shares(run.results(), [others, slow, others, others])


def test_only_the_chosen_gpus_take_part(measure):
    options = "--traffic all --from host --device gpu1,gpu3 --method engine"
    run = measure(SHARED_UPLINK, *options.split(), *BRIEFLY)
    assert flows(run.results()) == [("host", "gpu1"), ("host", "gpu3")]
    assert_shares(run.results(), [25, 25])


def test_all_gpus_both_ways_at_once(measure):
    run = measure({**SHARED_UPLINK, "duplex_up": 10}, "--traffic", "all-duplex", *BRIEFLY)
    for method in ("engine", "kernel"):
        (group,) = groups(run, method=method)
        assert flows(group) == [ends for gpu in FOUR for ends in (("host", gpu), (gpu, "host"))]
        assert_shares(group, [10, 12.5] * 4)


@pytest.mark.parametrize("initiator", ["source", "destination"])
@pytest.mark.parametrize(
    ("traffic", "hub", "spoke"), [("all-to-one", "to", "from"), ("one-to-all", "from", "to")]
)
def test_a_star_shares_the_port_of_its_hub(measure, traffic, hub, spoke, initiator):
    machine = {"gpus": [{}] * 4, "peer": {"direct": 48}}
    run = measure(machine, "--traffic", traffic, "--initiator", initiator, *BRIEFLY)
    for method in ("engine", "kernel"):
        for gpu, group in zip(FOUR, groups(run, method=method), strict=True):
            assert [(r[hub], r[spoke]) for r in group] == [(gpu, other) for other in FOUR if other != gpu]
            assert_shares(group, [16] * 3)


@pytest.mark.parametrize("count", [4, 5])
def test_pairs_are_disjoint_and_run_each_way(measure, count):
    machine = {"gpus": [{}] * count, "peer": {"direct": 48, "total": 60}}
    there, back = groups(measure(machine, "--traffic", "pairs", "--method", "engine", *BRIEFLY))
    assert len({gpu for ends in flows(there) for gpu in ends}) == 4
    assert flows(back) == [(target, source) for source, target in flows(there)]
    assert_shares(there, [30, 30])
    assert_shares(back, [30, 30])


def test_writes_that_collapse_together_are_told_from_reads_and_lone_copies(measure):
    machine = {"gpus": [{}] * 4, "peer": {"direct": 37, "collapse": 2.7}}
    options = "--traffic alone,pairs --initiator source,destination --from 0,1 --to 2,3 --method kernel"
    run = measure(machine, *options.split(), *BRIEFLY)
    assert [r["value"] for r in run.results(traffic="alone")] == approx([37] * 8, rel=0.01)
    pushed, pulled = groups(run, traffic="pairs")
    assert [result["initiator"] for result in pushed + pulled] == FOUR
    assert_shares(pushed, [1.35, 1.35])
    assert_shares(pulled, [37, 37])


def test_a_group_may_mix_direct_and_staged_flows(measure):
    machine = {"gpus": [{}] * 3, "peer": {}, "pairs": [{"from": "gpu2", "to": "gpu0", "access": False}]}
    run = measure(machine, "--traffic", "all-to-one", "--to", "gpu0", *BRIEFLY)
    for method in ("engine", "kernel"):
        (group,) = groups(run, method=method)
        assert [(r["route"], r["verified"]) for r in group] == [("direct", True), ("staged", True)]


def test_a_corrupt_flow_costs_its_own_figure_and_the_total(measure):
    machine = {**SHARED_UPLINK, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu2"}]}
    run = measure(machine, "--traffic", "all", "--from", "host", "--method", "engine", *BRIEFLY)
    assert run.code == 3
    assert [result["status"] for result in run.results()] == ["ok", "ok", "corrupt", "ok"]
    assert [result["value"] for result in run.results(status="ok")] == approx([12.5] * 3, rel=0.01)
    assert not any("total" in result for result in run.results())
    assert [finding["devices"] for finding in run.findings("corrupt")] == [["gpu2"]]


def test_results_keep_distinct_identities_under_every_option_at_once(measure):
    machine = {
        "gpus": [{}] * 3,
        "peer": {},
        "pairs": [{"from": "gpu0", "to": "gpu2", "access": False}],
        "numa": [{"id": 0}, {"id": 1}],
    }
    mix = "--memory pinned,pageable,write-combined --initiator source,destination --numa --duration 1us"
    rates = "--traffic alone,duplex,all,all-duplex,pairs --operation copy,read,write --size 16B,32B"
    for more in (rates, f"{rates} --route direct,staged --method engine", "--latency --route direct,staged"):
        run = measure(machine, *mix.split(), *more.split())
        identities = [tuple(result.get(key) for key in IDENTITY.split()) for result in run.results()]
        assert run.code == 0
        assert len(set(identities)) == len(identities) > 100


@pytest.mark.parametrize(
    "options",
    [
        "--traffic alone --method engine",
        "--traffic all,all-duplex --method engine",
        "--traffic alone,one-to-all --from 0 --method kernel --route staged",
    ],
)
def test_memory_and_set_up_grow_no_faster_than_the_number_of_gpus(measure, options):
    def costs(count):
        machine = {"gpus": [{}] * count, "peer": {}}
        run = measure(machine, *options.split(), "--size", "1KiB", "--duration", "1us")
        assert run.code == 0
        stats = run.stats
        set_up = ("cuDevicePrimaryCtxRetain", "cuModuleLoadData", "cuInit")
        counts = {key: stats[key] for key in ("peak_pinned_bytes", "host_pins", "device_allocations")}
        return counts | {name: stats["calls"][name] for name in set_up}

    two, four, sixteen = costs(2), costs(4), costs(16)
    for key, cost in sixteen.items():
        assert cost <= two[key] + (four[key] - two[key]) * (16 - 2) / (4 - 2), key


def test_text_gives_each_share_and_then_the_total(simulate):
    machine = {"gpus": [{"duplex_up": 12, "duplex_down": 24}]}
    run = simulate(machine, "--api", "cuda", "--traffic", "duplex", "--method", "engine", *BRIEFLY)
    assert re.search(r"host -> gpu0 .* 12\.0 .*\n +gpu0 -> host .* 24\.0 .*\n +together +36\.0\n", run.out)


def test_text_of_every_group_fits_80_columns(simulate):
    machine = {"gpus": [{}] * 11, "peer": {}, "numa": [{"id": 10}, {"id": 252}]}
    options = (
        "--traffic duplex,all,all-duplex --memory write-combined --initiator destination --device 0,9,10"
    )
    run = simulate(machine, "--api", "cuda", *options.split(), *BRIEFLY)
    assert "gpu10 -> gpu9" in run.out
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("--traffic duplex --from 0 --to 0", "no copies between the ends"),
        ("--traffic duplex --api cpu", "--traffic alone or all"),
        ("--traffic pairs --from host", "between two GPUs"),
        ("--traffic all-to-one --to host", "between two GPUs"),
        ("--traffic all-duplex --from 0 --to 1", "no copies between the ends"),
    ],
)
def test_traffic_without_fitting_ends_is_refused_before_any_driver_starts(simulate, arguments, reason):
    run = simulate(SHARED_UPLINK, *BRIEFLY, *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert reason in " ".join(run.err.split())
