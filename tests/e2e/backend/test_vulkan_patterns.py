"""The transfer patterns through Vulkan, on two lavapipe devices under the validation layers."""

import pytest

BRIEFLY = ("--size", "4099B", "--duration", "1ms")
METHODS = ("engine", "kernel")
HOST_LINK = [("host", "gpu0"), ("gpu0", "host")]
PEERS = [("gpu0", "gpu1"), ("gpu1", "gpu0")]


@pytest.fixture
def validated(busmeter, lavapipes):
    """Runs busmeter through Vulkan. The layers' messages reach its stderr, so that must stay empty."""

    def run(*arguments, env=None):
        done = busmeter("--api", "vulkan", "--format", "json", *arguments, env=lavapipes | (env or {}))
        assert done.code == 0, done.err
        assert env or done.err == ""
        return done

    return run


def verified(run, *keys, **wanted):
    return [tuple(result[key] for key in keys) for result in run.results(verified=True, **wanted)]


def assert_skipped(results, reason):
    assert results
    for result in results:
        assert result["status"] == "skipped" and reason in result["reason"] and "value" not in result, result


def test_the_validation_layer_is_loaded_and_the_workers_messages_are_heard(validated):
    run = validated("--from", "host", "--to", "gpu1", *BRIEFLY, env={"VK_LOADER_DEBUG": "layer"})
    assert any("Insert" in line and "VK_LAYER_KHRONOS_validation" in line for line in run.err.splitlines())


def test_a_sweep_gives_every_point_and_one_curve_for_each_method(validated):
    run = validated("--from", "host", "--to", "gpu0", "--size", "1KiB..8KiB", "--duration", "1ms")
    assert verified(run, "method", "bytes") == [(way, 1024 << step) for way in METHODS for step in range(4)]
    assert [sweep["method"] for sweep in run.report["sweeps"]] == list(METHODS)


def test_each_kind_of_host_memory_runs_or_says_why_not(validated):
    run = validated("--device", "gpu0", "--memory", "pinned,pageable,pipelined,write-combined", *BRIEFLY)
    assert set(HOST_LINK) <= set(verified(run, "from", "to", memory="pinned"))
    assert verified(run, "from", "to", memory="pipelined") == HOST_LINK
    assert_skipped(run.results(memory="pageable"), "--memory pipelined")
    assert_skipped(run.results(memory="write-combined"), "no write-combined memory")


def test_copies_of_many_chunks_reuse_the_relay_safely(validated):
    options = "--from host,gpu0 --to host,gpu1 --memory pipelined --size 1048579B --duration 1us"
    run = validated(*options.split(), "--method", "engine")
    assert verified(run, "from", "to") == [("gpu0", "host"), ("host", "gpu1"), ("gpu0", "gpu1")]


def test_duplex_runs_between_devices_and_is_skipped_on_a_single_queue(validated):
    run = validated("--traffic", "duplex,all-duplex", *BRIEFLY)
    assert_skipped(run.results(source="host") + run.results(target="host"), "too few queues")
    for method in METHODS:
        assert verified(run, "from", "to", method=method) == PEERS
        assert len(set(verified(run, "group", "total", method=method))) == 1


def test_all_devices_run_at_once(validated):
    run = validated("--traffic", "all", *BRIEFLY)
    for method in METHODS:
        for end in ({"source": "host"}, {"target": "host"}):
            assert verified(run, "initiator", traffic="all", method=method, **end) == [("gpu0",), ("gpu1",)]
            assert len(set(verified(run, "group", "total", traffic="all", method=method, **end))) == 1
        for traffic in ("all-to-one", "one-to-all", "pairs"):
            assert sorted(verified(run, "from", "to", traffic=traffic, method=method)) == PEERS


def test_devices_of_different_groups_have_only_the_staged_route(validated):
    options = "--from gpu0 --to gpu1 --route direct,staged --initiator source,destination"
    run = validated(*options.split(), *BRIEFLY)
    assert verified(run, "method", "route", "initiator") == [(way, "staged", "gpu0") for way in METHODS]
    assert_skipped(run.results(route="direct"), "no peer access")
    assert_skipped(run.results(route="staged", initiator="gpu1"), "counts as --initiator source")


def test_ragged_sizes_are_read_and_written(validated):
    sizes = [1, 15, 17, 4095, 8193]
    typed = ",".join(f"{size}B" for size in sizes)
    run = validated("--device", "gpu1", "--operation", "read,write", "--size", typed, "--duration", "1ms")
    assert verified(run, "operation", "bytes") == [(way, size) for way in ("read", "write") for size in sizes]


def test_latency_of_copies_queueing_and_a_chase_into_host_memory(validated):
    run = validated("--latency", "--to", "gpu0", "--duration", "1ms")
    timed = [(name, method) for method in METHODS for name in ("copy", "copy-queueing")]
    assert verified(run, "name", "method", source="host") == [*timed, ("pointer-chase", "kernel")]
    assert verified(run, "name", "method", source="gpu0") == timed
    assert verified(run, "name", "route", source="gpu1") == [("copy", "staged")] * 2
    assert_skipped(run.results(source="gpu1", name="pointer-chase"), "no peer access")


def test_host_memory_is_tried_on_each_numa_node(validated):
    run = validated("--numa", "--from", "host", "--to", "gpu0", "--method", "engine", *BRIEFLY)
    nodes = {node["id"] for node in run.report["host"]["numa_nodes"]}
    assert set() < {node for (node,) in verified(run, "numa_node")} <= nodes


def test_text_with_queues_and_reasons_fits_80_columns(validated):
    options = (
        "--traffic alone,duplex --memory pageable,pipelined,write-combined --initiator source,destination"
    )
    run = validated(*options.split(), *BRIEFLY, "--format", "text")
    assert "skipped" in run.out and "together" in run.out
    assert max(map(len, run.out.splitlines())) <= 80
