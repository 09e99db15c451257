"""Each driver call fails in turn, under every command. The calls are those that a sound run made."""

import random
import re

import pytest
from pytest import approx
from support.simulator import SimulatedMachine
from support.stress import DROP_INS, EVERYTHING, EXHAUSTIVE, PAIR, SEED, words

# So little memory that every default size shrinks.
MACHINE = {**PAIR, "free_memory": 3 * 2**20}
UNKNOWN_ERROR = 999
# Out of memory, not supported, and for NVML also "no permission" and "the GPU is lost".
LATER_ERRORS = {"cu": [2, 801, UNKNOWN_ERROR, "crash"], "nv": [3, 4, 15, UNKNOWN_ERROR, "crash"]}
RELEASES = {"cuMemFree_v2", "cuMemFreeHost", "cuMemHostUnregister"}
FIGURES = {"value", "low", "high", "peak", "trough", "total", "time_ns", "memory_traffic", "sum"}
IDENTITY = ("test", "api", "name", "from", "to", "method", "memory", "operation", "traffic", "route", "unit")


@pytest.fixture
def machine(tmp_path):
    return SimulatedMachine(MACHINE, tmp_path / "machine")


def failures(name, calls, listing):
    """All commands list devices and ask NVML alike, so the short form fails those calls under a few only."""
    chance = random.Random(f"{SEED} {name}")
    for call, count in calls.items():
        first = 1 if EXHAUSTIVE or calls == listing else listing.get(call, 0) + 1
        if first <= count and (EXHAUSTIVE or call.startswith("cu") or name in ("info", "bandwidth", "check")):
            yield {"name": call, "nth": first, "error": UNKNOWN_ERROR}
            later = range(min(first + 1, count), count + 1)
            for nth in later if EXHAUSTIVE else [chance.choice(later)]:
                yield {"name": call, "nth": nth, "error": chance.choice(LATER_ERRORS[call[:2]])}


def identity(result):
    """The GPUs are alike, and one that could not be listed moves the other's id."""
    return tuple(re.sub(r"^gpu\d+$", "gpu", str(result.get(key))) for key in IDENTITY)


def check_report(run, sound, failure):
    assert run.code in ({sound.code} if failure["name"].startswith("nvml") else {sound.code, 4, 5})
    assert run.code == 0 or run.findings()
    truths = {}
    for result in sound.results(status="ok"):
        truths.setdefault(identity(result), []).append(result["value"])
    for result in run.results():
        if result["status"] != "ok":
            assert result["status"] in ("skipped", "failed") and result["reason"], result
            assert not FIGURES & set(result), result
        elif result.get("api") != "cpu" and identity(result) in truths:
            assert approx(result["value"], rel=0.02) in truths[identity(result)], result
    check_facts(run.report["devices"], sound.report["devices"])


def leaves(tree, path=()):
    if isinstance(tree, dict | list):
        for key, branch in tree.items() if isinstance(tree, dict) else (("", item) for item in tree):
            yield from leaves(branch, (*path, key))
    elif type(tree) in (int, float) or path[-1] == "pci":
        yield path, tree


def check_facts(devices, sound_devices):
    """What could not be read is left out or null, and never 0 or whatever the stack held."""
    assert set(leaves(devices)) - set(leaves(sound_devices)) == set()


def figures_in(text):
    """Leaves out the CPU's own copy, which is in real time, and sums of the cells that are left."""
    text = re.sub(r"^(System memory transfer host|SUM |.*symmetry rating).*", "", text, flags=re.MULTILINE)
    return list(map(float, re.findall(r"\b\d+\.\d+\b", text.partition("System memory transfer speed")[0])))


def check_drop_in(run, sound, failure):
    assert run.code in ({0} if failure["name"].startswith("nvml") else {0, 1})
    assert not re.search(r"\b(nan|inf)\b|\(null\)", run.out + run.err)
    if run.code == 1:
        assert re.search(r"error|fail|Skipped|\| [a-z]", run.out + run.err, re.IGNORECASE)
        assert "PASS" not in run.out
    # Without kernels there is no gate, and the time to queue a copy shows in its figure.
    tolerance = 0.1 if failure["name"].startswith("cuModule") else 0.02
    truths = figures_in(sound.out)
    for figure in set(figures_in(run.out)):
        assert approx(figure, rel=tolerance) in truths


@pytest.mark.parametrize("name", EVERYTHING)
def test_whichever_call_fails_nothing_is_invented_or_left_behind(machine, name):
    listing = machine.run(*words("info")).stats["calls"]
    sound = machine.run(*words(name))
    assert sound.stats["calls"].keys() >= listing.keys() > {"cuInit", "nvmlInit_v2"}
    # Each context keeps a block for the results of checks and one for those of passes, which go with it.
    kept = sound.stats["leaks"]
    assert kept in ({}, {"cuMemAlloc_v2": 1}, {"cuMemAlloc_v2": 2}, {"cuMemAlloc_v2": 4})
    struck, problems = 0, []
    for failure in failures(name, sound.stats["calls"], listing):
        machine.fail(failure)
        run = machine.run(*words(name))
        struck += run.stats["failed_calls"] == {failure["name"]: 1}
        try:
            (check_drop_in if name in DROP_INS else check_report)(run, sound, failure)
            assert (run.stats["rejected"], run.stats["gate_timeouts"]) == ({}, 0)
            if failure["name"] not in RELEASES:
                assert all(count <= kept.get(maker, 0) for maker, count in run.stats["leaks"].items()), (
                    run.stats["leaks"]
                )
        except (AssertionError, ValueError) as problem:
            problems.append(f"{failure}: exit {run.code}: {str(problem)[:400]!r} {run.err[:200]!r}")
    assert not problems, "\n".join(problems)
    assert struck >= 15


def test_whichever_attribute_is_refused_none_is_invented(tmp_path):
    machine = SimulatedMachine({"gpus": [{"pci": "0002:18:03.0"}]}, tmp_path / "machine")
    sound = machine.run(*words("info"))
    for nth in range(1, sound.stats["calls"]["cuDeviceGetAttribute"] + 1):
        machine.fail({"name": "cuDeviceGetAttribute", "nth": nth, "error": 801})
        check_facts(machine.run(*words("info")).report["devices"], sound.report["devices"])
