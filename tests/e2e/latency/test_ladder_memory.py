"""The ladder's cache and memory rows: what they measure on, what they say of it, and when they refuse."""

import ctypes
import os
import re
from itertools import combinations
from pathlib import Path

import pytest
from support.program import faked

KIB, MIB, GIB = 2**10, 2**20, 2**30
PAIR_ROWS = "l3-shared,l3-modified,core-to-core"
REMOTE = "memory-64mb-remote"
TWO_NODES = {"gpus": [], "numa": [{"id": 0}, {"id": 8}]}
PR_SET_THP_DISABLE = 41


def synthetic(topology, affinity="kept", **variables):
    return {"HWLOC_SYNTHETIC": topology, "HWLOC_THISSYSTEM": 1, **faked(affinity=affinity, **variables)}


def cores(count, l3="32MiB"):
    return f"pack:1 l3:1(size={l3}) l2:{count}(size=512KiB) l1d:1(size=32KiB) core:1 pu:1"


def free(size):
    return f"MemAvailable: {size // KIB} kB\n"


@pytest.fixture
def ladder(busmeter):
    return lambda rows, **options: busmeter("latency", "--only", rows, "--format", "json", **options)


@pytest.fixture
def numa_ladder(simulate):
    return lambda machine, rows: simulate(
        machine, "latency", "--only", rows, "--format", "json", env=faked(affinity="kept")
    )


def assert_skipped(run, reason):
    assert run.code == 4
    assert run.results()
    for result in run.results():
        assert (result["status"], "value" in result) == ("skipped", False)
        assert reason in result["reason"]


def test_the_first_two_levels_are_absolute_times_in_sizes_that_fit_them(ladder):
    run = ladder("l1,l2", env=synthetic(cores(1)))
    assert {r["name"]: r["bytes"] for r in run.results()} == {"l1": 8 * KIB, "l2": 128 * KIB}
    assert all(r["value"] > 0 and r["cycles"] > 0 for r in run.results())


@pytest.mark.parametrize(
    ("row", "topology", "reason"),
    [
        ("l2", "core:1 pu:1", "reports no L2"),
        ("l3", "l2:1(size=1MiB) l1d:1(size=32KiB) core:1 pu:1", "reports no L3"),
        ("l3", cores(1, l3="768KiB"), "too little larger"),
        (PAIR_ROWS, cores(1), "two cores"),
        ("l3-modified", "l3:2 core:1 pu:1", "shares an L3"),
        ("l3-modified", "l3:1 l2:1 core:2 pu:1", "but no L2"),
        ("l3-shared", "core:2 pu:1", "three cores"),
        ("l3-remote", "pack:1 numa:2 core:2 pu:1", "two sockets"),
        (f"{REMOTE},memory-256mb-remote", cores(2), "two NUMA nodes"),
    ],
)
def test_a_row_says_what_the_machine_lacks(ladder, row, topology, reason):
    assert_skipped(ladder(row, env=synthetic(topology)), reason)


def test_the_l3_is_measured_between_the_l2_and_its_advertised_size(ladder):
    result = ladder("l3", env=synthetic(cores(1, l3="1MiB"))).result()
    if result["status"] == "ok":
        assert (result["working_set_bytes"], result["plateau"]) == (MIB, False)
        assert "for want of a plateau" in result["detail"]
    else:
        assert "as slow as memory" in result["reason"]


def test_partners_are_chosen_by_cache_and_socket_and_named_by_the_systems_numbers(ladder):
    # CPUs 0 and 2 are threads of one core, and 4 shares their L2.
    numbers = ",".join(str(cpu) for cpu in [*range(0, 48, 2), *range(1, 48, 2)])
    topology = f"pack:2 l3:2 l2:3 core:2 pu:2(indexes={numbers})"
    run = ladder("l3-shared,socket-hop", env=synthetic(topology))
    pairs = {r["name"]: (r["from_cpu"], r["to_cpu"]) for r in run.results(status="ok") if "to_cpu" in r}
    assert pairs == {"l3-shared": (0, 8), "l3-modified": (0, 8), "l3-remote": (0, 1)}
    assert "CPU 0 reads what CPU 8 wrote and CPU 16 read" in run.result(name="l3-shared")["detail"]
    hop = run.result(name="socket-hop")
    difference = run.result(name="l3-remote")["value"] - run.result(name="l3-modified")["value"]
    assert hop.get("value", 0) == pytest.approx(max(difference, 0), abs=0.1)


def test_two_cores_share_a_line_by_evicting_one_copy(ladder):
    assert "after evicting" in ladder("l3-shared", env=synthetic(cores(2))).result()["detail"]


def test_every_pair_of_this_machines_cores_plays_on_several_lines(ladder):
    allowed = sorted(os.sched_getaffinity(0))[:4]
    run = ladder("core-to-core", preexec_fn=lambda: os.sched_setaffinity(0, allowed))
    if "two cores" in run.results()[0].get("reason", ""):
        pytest.skip("one core")
    cpus = {r[f"{end}_core"]: r[f"{end}_cpu"] for r in run.results() for end in ("from", "to")}
    assert sorted((r["from_core"], r["to_core"]) for r in run.results()) == list(
        combinations(sorted(cpus), 2)
    )
    assert len(set(cpus.values()) & set(allowed)) == len(cpus)
    assert all(r["samples"] == 32 and r["value"] > 0 for r in run.results())


@pytest.mark.parametrize("affinity", ["ignored", "astray"])
def test_pairs_are_refused_where_binding_succeeds_and_does_nothing(ladder, affinity):
    if affinity == "ignored" and not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("needs CPUs 0 and 1")
    assert_skipped(ladder(PAIR_ROWS, env=synthetic(cores(2), affinity)), "CPU affinity")


def test_remote_memory_is_refused_where_binding_does_nothing(ladder):
    run = ladder(REMOTE, env={**synthetic("pack:2 numa:1 core:1 pu:1"), "HWLOC_THISSYSTEM": 0})
    assert_skipped(run, "CPU affinity")


def test_local_and_remote_memory_say_where_they_landed(numa_ladder):
    run = numa_ladder(TWO_NODES, f"memory-64mb,{REMOTE}")
    assert {r["name"]: r["landed_node"] for r in run.results(status="ok")} == {"memory-64mb": 0, REMOTE: 8}
    assert "node 8 on another socket" in run.result(name=REMOTE)["detail"]


def test_another_socket_is_preferred_to_a_node_without_cpus(numa_ladder):
    machine = {"gpus": [], "numa": [{"id": 0}, {"id": 1, "cpus": False}, {"id": 2}]}
    assert numa_ladder(machine, REMOTE).result()["landed_node"] == 2


@pytest.mark.parametrize(
    ("placement", "row", "reason"),
    [(0, REMOTE, "node 8 landed on node 0"), (8, "memory-64mb", "node 0 landed on node 8")],
)
def test_pages_that_land_elsewhere_give_no_figure(numa_ladder, placement, row, reason):
    assert_skipped(numa_ladder({**TWO_NODES, "placement": placement}, row), reason)


def test_rows_that_do_not_fit_in_free_memory_are_skipped(ladder):
    rows = "memory-64mb,memory-256mb,memory-beyond-cache,memory-256mb-small-pages"
    assert_skipped(ladder(rows, env=faked(meminfo=free(100 * MIB))), "half of the free memory")


def test_a_large_last_cache_raises_the_size_and_marks_the_rows_that_it_holds(ladder):
    run = ladder("memory-64mb,memory-beyond-cache", env=synthetic(cores(1, l3="160MiB")))
    beyond = run.result(name="memory-beyond-cache")
    assert (beyond["bytes"], beyond.keys() & {"cached", "wanted_bytes"}) == (640 * MIB, set())
    assert run.result(name="memory-64mb")["cached"]


@pytest.mark.parametrize(("available", "size"), [(64 * GIB, 1536 * MIB), (600 * MIB, 256 * MIB)])
def test_a_cache_too_large_to_get_beyond_is_owned_up_to(ladder, available, size):
    result = ladder(
        "memory-beyond-cache", env=synthetic(cores(1, l3="1GiB"), meminfo=free(available))
    ).result()
    if "took over" in result.get("reason", ""):
        pytest.skip(result["reason"])
    assert (result["bytes"], result["wanted_bytes"], "cached" in result) == (size, 4 * GIB, size <= GIB)
    assert "no room for 4 times the last cache of 1 GiB" in result["detail"]


def test_the_page_size_is_the_one_that_was_given_not_the_one_asked_for(ladder):
    small = os.sysconf("SC_PAGE_SIZE")
    denied = ladder("memory-64mb", preexec_fn=lambda: ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0))
    for result in (denied.result(), ladder("memory-256mb-small-pages").result()):
        assert (result["page_bytes"], result["huge_page_share"]) == (small, 0)


def test_huge_pages_are_used_where_the_system_offers_them(ladder):
    def refusals():
        return re.search(r"thp_fault_fallback (\d+)", Path("/proc/vmstat").read_text())[1]

    setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
    if not setting.exists() or "[never]" in setting.read_text():
        pytest.skip("huge pages are off")
    before = refusals()
    result = ladder("memory-64mb").result()
    if refusals() != before:
        pytest.skip("the system is short of huge pages")
    assert result["page_bytes"] > os.sysconf("SC_PAGE_SIZE")


def test_the_curve_has_two_points_an_octave_as_far_as_memory_goes(ladder):
    run = ladder("curve", env=faked(meminfo=free(MIB)))
    sizes = sorted(base << shift for base in (4 * KIB, 6 * KIB) for shift in range(10))
    assert [r["bytes"] for r in run.results(status="ok")] == sizes[:-1]
    assert run.results(status="skipped")[0]["bytes"] == 3 * MIB


def test_a_row_says_what_disturbed_it(ladder):
    busy, idle = (ladder("l1", env=faked(load=load)).result() for load in ("busy", "idle"))
    assert (busy["involuntary_switches"], busy["steal_seconds"]) == (1000, 1000 / os.sysconf("SC_CLK_TCK"))
    assert "involuntary switches" in busy["detail"] and "steal time" in busy["detail"]
    assert idle["detail"] == "in 8 KiB"
