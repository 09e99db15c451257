"""What each release offered, as tests/promises/record.py saved it, and how to observe the same of a program.

An observation holds only what does not depend on the machine that runs the tests.
"""

import json
import re
import shlex
import socket

from support.program import ROOT, execute
from support.simulator import simulate

PROMISES = ROOT / "tests" / "promises"
# Most cases repeat the same few hundred names, so the file lists each name once and a case has their numbers.
NUMBERED = ("keys", "prometheus", "csv")
# The simulator leaves these to the real host, which may lack any of them.
HOST_DEPENDENT = ("host.cpu.", "host.numa_nodes", "host.sensors", "crossovers.")
IDENTITY = (
    *("test", "api", "name", "from", "to", "device", "method", "memory", "operation"),
    *("traffic", "route", "initiator", "type", "elements", "status", "unit"),
)
JSON_TYPES = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}


def numbered_lists(interface):
    cases = (*interface["commands"], *interface["reports"].values())
    return [(case, key) for case in cases for key in NUMBERED if key in case]


def write_interface(version, interface):
    """Writes one line for each case."""
    names = list(dict.fromkeys(name for case, key in numbered_lists(interface) for name in case[key]))
    for case, key in numbered_lists(interface):
        case[key] = [names.index(name) for name in case[key]]
    text = json.dumps({**interface, "names": names}, ensure_ascii=False, separators=(",", ":"))
    text = re.sub(
        r'(?=\{"machine"|"[\w-]+\.json":|"(values|explained|schema_keys|machines|names)":)', "\n", text
    )
    (PROMISES / version / "interface.json").write_text(text + "\n", encoding="utf-8")


def read_interfaces():
    """The interface of each release, by version."""
    interfaces = {}
    for path in sorted(PROMISES.glob("*/interface.json")):
        interface = interfaces[path.parent.name] = json.loads(path.read_text(encoding="utf-8"))
        for case, key in numbered_lists(interface):
            case[key] = [interface["names"][number] for number in case[key]]
    return interfaces


def reports_of(version):
    return PROMISES / version / "reports"


def flags_in(help_text):
    """The flags that begin a line of the help, in their short and long forms."""
    starts = re.findall(r"^ {0,6}(-[\w-]+)(?:(?:, | \[ )(-[\w-]+))?", help_text, re.MULTILINE)
    return list(dict.fromkeys(flag for start in starts for flag in start if flag))


def explained(program):
    """The heading of each exit code and finding, which gives its name and how grave it is."""
    return re.findall(r"^(?:Exit code|Finding) .*", execute([program, "explain"]).out, re.MULTILINE)


def schema_keys(schema):
    """The name of every property that a JSON schema describes, at any depth."""
    if isinstance(schema, dict):
        return set(schema.get("properties", ())).union(*map(schema_keys, schema.values()))
    return set().union(*map(schema_keys, schema)) if isinstance(schema, list) else set()


def typed_keys(value, path=""):
    """Yields "devices.pcie.card.gen:number" and the like. An array's items share its path."""
    if isinstance(value, list):
        for item in value:
            yield from typed_keys(item, path)
    elif isinstance(value, dict):
        for key, item in value.items():
            if item is not None:
                yield f"{path}{key}:{JSON_TYPES[type(item)]}"
                yield from typed_keys(item, f"{path}{key}.")


def csv_columns(text):
    return text.splitlines()[0].split(",") if text else []


def prometheus_families(text):
    """Each family's type and label names."""
    families = {
        name: {f"type={kind}"} for name, kind in re.findall(r"^# TYPE (\w+) (\w+)", text, re.MULTILINE)
    }
    for name, labels in re.findall(r"^(\w+)\{(.*)\}", text, re.MULTILINE):
        families[name].update(re.findall(r'(\w+)="(?:\\.|[^"\\])*"', labels))
    return sorted(f"{name}:{word}" for name, words in families.items() for word in words)


def is_simulated(result):
    return any(str(result.get(key)).startswith("gpu") for key in ("from", "to", "device"))


def observe_command(program, machine, line, folder, reports):
    """Runs one of busmeter's own commands. Files that `line` names are among the release's `reports`."""
    suffixes = ["prom"] if line.startswith("info") else ["prom", "csv"]  # info has no results to be rows
    outputs = [word for suffix in suffixes for word in ("--output", folder / f"out.{suffix}")]
    run = simulate(machine, *shlex.split(line), "--format", "json", *outputs, program=program, cwd=reports)
    if run.code == 2:
        return {"exit": 2}
    report = json.loads(run.out)
    results = report["results"]
    all_simulated = all(map(is_simulated, results))
    # A busy host can cost the CPU's results their figures, and add findings.
    steady = {**report, "results": list(filter(is_simulated, results))}
    return {
        "exit": run.code,
        "keys": sorted({key for key in typed_keys(steady) if not key.startswith(HOST_DEPENDENT)}),
        "results": sorted({" ".join(str(r[key]) for key in IDENTITY if key in r) for r in steady["results"]}),
        "findings": sorted({finding["code"] for finding in report["findings"] if all_simulated}),
        "csv": csv_columns((folder / "out.csv").read_text()) if "csv" in suffixes else [],
        "prometheus": prometheus_families((folder / "out.prom").read_text()) if all_simulated else [],
    }


def assert_kept(released, observed):
    """Lists may have grown. CSV columns may be added only after the released ones."""
    for key, now in observed.items():
        if key == "csv":
            assert now[: len(released[key])] == released[key]
        elif isinstance(now, list):
            assert set(released[key]) - set(now) == set(), key
        else:
            assert now == released[key], key


def observe_saved(program, path):
    def render(form):
        return execute([program, "report", path, "--format", form]).out

    return {
        "check_exit": execute([program, "check", path]).code,
        "csv": csv_columns(render("csv")),
        "prometheus": prometheus_families(render("prometheus")),
    }


def layout(text):
    """The lines with every figure masked digit by digit, so that columns and precision still show."""
    text = re.sub(
        r"busmeter (\d+\.\d+\.\d+[^\s,)]*)?(, )?(unknown commit|[0-9a-f]{7,}(-dirty)?)?", "busmeter ", text
    )
    host = re.escape(socket.gethostname())
    text = re.sub(rf"^{host}$|(?<=\(){host}(?=\))", "HOST", text, flags=re.MULTILINE)
    text = re.sub(r"\d+\.\d+", lambda figure: re.sub(r"\d", "#", figure[0]), text)
    # The real CPU makes gpu_bandwidth_bonanza's copy in system memory, so that figure may have any length.
    text = re.sub(
        r"^(System memory transfer host.*\||│ host +│) +#+\.(#+ GiB/s(\.| │))$",
        r"\1 #.\2",
        text,
        flags=re.MULTILINE,
    )
    return re.sub(r"^host,[#.]+$", "host,#", text, flags=re.MULTILINE).splitlines()


def observe_drop_in(program, machine, line, folder):
    run = simulate(machine, "as", *shlex.split(line), program=program, cwd=folder)
    files = {path.name: layout(path.read_text()) for path in folder.iterdir()}
    return {"exit": run.code, "out": layout(run.out), "err": layout(run.err), "files": files}
