"""Where host memory is placed: near each GPU by default, and on every node with `--numa`."""

import re

import pytest
from pytest import approx

NEAR, FAR_UP, FAR_DOWN = 50, 4, 3
LINKS = {"up": NEAR, "down": NEAR, "far_up": FAR_UP, "far_down": FAR_DOWN}
# Sparse ids, a node without CPUs and one outside the cpuset.
NODES = [{"id": 0}, {"id": 8}, {"id": 9, "allowed": False}, {"id": 252, "cpus": False}]
MACHINE = {**LINKS, "numa": NODES, "gpus": [{"numa_node": 8}, {"numa_node": 0}]}
BRIEFLY = ("--size", "32KiB", "--duration", "1ms", "--method", "engine")
UPLOAD = ("--from", "host", "--to", "gpu0", *BRIEFLY)


def rates_by_node(run, **keys):
    return {result["numa_node"]: result["value"] for result in run.results(**keys)}


def matrix(text, direction):
    rows = re.search(rf"by NUMA node, GB/s, {direction}\n((?:.+\n)+)", text)[1]
    return [row.split() for row in rows.splitlines()]


def test_by_default_each_gpu_gets_memory_on_its_own_node(measure):
    run = measure({**MACHINE, "peer": {}}, "--traffic", "alone,all", *BRIEFLY)
    assert run.findings() == []
    for gpu, node in (("gpu0", 8), ("gpu1", 0)):
        results = run.results(source="host", target=gpu) + run.results(source=gpu, target="host")
        assert [(r["numa_node"], r["landed_node"]) for r in results] == [(node, node)] * 4
        assert [r["value"] for r in results] == approx([NEAR] * 4, rel=0.01)


def test_every_allowed_node_is_tried_with_every_gpu_both_ways(measure):
    run = measure({**MACHINE, "peer": {}}, "--numa", *BRIEFLY)
    assert (run.code, run.findings()) == (0, [])
    for gpu, home in (("gpu0", 8), ("gpu1", 0)):
        for source, target, far in (("host", gpu, FAR_UP), (gpu, "host", FAR_DOWN)):
            wanted = {node: NEAR if node == home else far for node in (0, 8, 252)}
            assert rates_by_node(run, source=source, target=target) == approx(wanted, rel=0.01)
            assert all(r["landed_node"] == r["numa_node"] for r in run.results(source=source, target=target))
    assert run.result(source="gpu0", target="gpu1")["numa_node"] is None


@pytest.mark.parametrize("kind", ["pipelined", "write-combined"])
def test_other_kinds_of_memory_follow_the_node(measure, kind):
    run = measure(MACHINE, "--numa", "--memory", kind, *UPLOAD)
    assert rates_by_node(run) == approx({0: FAR_UP, 8: NEAR, 252: FAR_UP}, rel=0.01)


def test_all_gpus_at_once_share_the_node_under_test(measure):
    run = measure(MACHINE, "--numa", "--traffic", "all", "--from", "host", "--to", "0,1", *BRIEFLY)
    assert [result["numa_node"] for result in run.results()] == [0, 0, 8, 8, 252, 252]
    assert [r["value"] for r in run.results(numa_node=252)] == approx([FAR_UP] * 2, rel=0.01)


@pytest.mark.parametrize("node", [-1, 9], ids=["unknown", "outside the cpuset"])
def test_a_gpu_without_a_usable_node_gets_unbound_memory_or_each_node_in_turn(measure, node):
    machine = {"numa": NODES, "gpus": [{"numa_node": node}]}
    run = measure(machine, *UPLOAD)
    assert (run.code, run.findings()) == (0, [])
    assert run.result(verified=True)["numa_node"] is None
    assert [result["landed_node"] for result in measure(machine, "--numa", *UPLOAD).results()] == [0, 8, 252]


def test_a_gpu_on_a_node_without_cpus_still_gets_that_nodes_memory(measure):
    result = measure({**MACHINE, "gpus": [{"numa_node": 252}]}, *UPLOAD).result()
    assert (result["landed_node"], result["value"]) == (252, approx(NEAR, rel=0.01))


@pytest.mark.parametrize("placement", ["refused", 0])
def test_memory_that_lands_elsewhere_is_measured_and_blamed(measure, placement):
    run = measure({**MACHINE, "placement": placement}, "--from", "host", "--to", "0,1", *BRIEFLY)
    assert run.code == 0
    result = run.result(target="gpu0")
    assert (result["numa_node"], result["landed_node"], result["value"]) == (8, 0, approx(FAR_UP, rel=0.01))
    (finding,) = run.findings()
    assert (finding["code"], finding["devices"]) == ("numa-placement", ["gpu0"])
    assert re.search(r"node 8 .* node 0", finding["message"])


def test_this_machines_own_nodes_can_be_listed_and_used(measure):
    run = measure({"gpus": [{}]}, "--numa", *UPLOAD)
    nodes = {node["id"] for node in run.report["host"]["numa_nodes"]}
    assert run.code == 0
    assert set() < {result["numa_node"] for result in run.results(verified=True)} <= nodes


def test_text_has_a_matrix_of_node_by_gpu_for_each_direction(simulate):
    run = simulate({**MACHINE, "peer": {}}, "--api", "cuda", "--numa", *BRIEFLY)
    for direction, far in (("host to GPU", "4.00"), ("GPU to host", "3.00")):
        assert matrix(run.out, direction) == [
            ["gpu0", "gpu1"],
            ["node", "0", far, "50.0"],
            ["node", "8", "50.0", far],
            ["node", "252", far, far],
        ]


def test_the_matrix_does_not_credit_a_node_with_another_nodes_rate(simulate):
    run = simulate({**MACHINE, "placement": 8}, "--api", "cuda", "--numa", *UPLOAD)
    assert "landed on node 8" in " ".join(run.out.split())
    rows = matrix(run.out, "host to GPU")
    assert ["node", "8", "50.0"] in rows
    assert ["node", "0", "50.0"] not in rows


def test_the_matrix_of_16_gpus_fits_80_columns(simulate):
    machine = {**MACHINE, "gpus": [{}] * 16}
    run = simulate(machine, "--api", "cuda", "--numa", "--from", "host", *BRIEFLY, "--size", "1KiB")
    assert "gpu15" in run.out[run.out.index("by NUMA node") :]
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize("arguments", ["--from 0 --to 1", "--api cpu", "--operation read", "--traffic pairs"])
def test_numa_without_a_host_link_is_refused_before_any_driver_starts(simulate, arguments):
    run = simulate({**MACHINE, "peer": {}}, "--numa", "--size", "4KiB", *arguments.split())
    assert (run.code, run.out, run.stats["calls"]) == (2, "", {})
    assert "--numa" in run.err
