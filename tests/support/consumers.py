"""What the tests of the drop-ins share: a lopsided machine, and the ways that other programs read the tools.

Each reader is as brittle as the program it imitates, so that it breaks where that program would.
"""

import json
import re

GPU_COUNTS = [1, 2, 8]
TOOLS = ["bandwidthTest", "deviceQuery", "nvbandwidth", "p2pBandwidthLatencyTest", "gpu_bandwidth_bonanza"]
COLLECTIVES = ["all_reduce", "all_gather", "reduce_scatter", "broadcast", "reduce", "alltoall", "sendrecv"]
# All that `as --install` makes.
LINKS = [*TOOLS, *(f"{name}_perf" for name in COLLECTIVES)]
MIB = 2**20


def up(gpu):
    return 54 + gpu


def down(gpu):
    return 49 + gpu / 2


def local(gpu):
    return 1000 + 50 * gpu


def direct(source, target):
    return 340 + 10 * source + 3 * target


def lopsided(count, **keys):
    """No path is as fast as its reverse or its neighbour. The small cache keeps default sizes small."""
    gpus = range(count)
    return {
        "gpus": [
            {"name": f"Card {'ABCDEFGH'[i]}", "up": up(i), "down": down(i), "local": local(i)} for i in gpus
        ],
        "l2": 4096,
        "peer": {"direct": 5000},
        "pairs": [
            {"from": f"gpu{a}", "to": f"gpu{b}", "direct": direct(a, b)} for a in gpus for b in gpus if a != b
        ],
        **keys,
    }


def clean_output(run):
    """Consumers merge the two streams and need exit code 0."""
    assert (run.code, run.err) == (0, ""), run.out
    return run.out


def payloads(run):
    """The copies that were measured, without those that carry patterns and the results of checks."""
    return [copy for copy in run.stats["copies"] if copy["bytes"] > 4096]


def moves(run):
    return {(copy["from"], copy["to"], copy["initiator"], copy["method"]) for copy in payloads(run)}


def superbench_mem_bw(text, tag):
    lines = [line for line in text.splitlines() if tag in line]
    return max(float(re.search(r"\d+.\d+", line.split(",")[1])[0]) for line in lines)


def perfkit_memcpy(text):
    """(tag, rate, unit, seconds, bytes, devices) for each line of CSV."""
    pattern = (
        r"^bandwidthTest-(\S+), Bandwidth = (\d+\.\d) (\S+), Time = (\d+\.\d{5}) s, "
        r"Size = (\d+) bytes, NumDevsUsed = (\d+)$"
    )
    return [
        (tag, float(rate), unit, float(seconds), int(size), int(devices))
        for tag, rate, unit, seconds, size, devices in re.findall(pattern, text, re.M)
    ]


def perfkit_pcie(text):
    """The devices' names, and each direction's mean, which it takes for MB/s."""
    lines = [line.strip() for line in text.split("\n")]
    means = []
    for title in ("Host to Device", "Device to Host", "Device to Device"):
        (first,) = [i + 3 for i, line in enumerate(lines) if line.startswith(f"{title} Bandwidth")]
        rates = [float(line.split()[1]) for line in lines[first : lines.index("", first)]]
        means.append(sum(rates) / len(rates))
    return re.findall(r"Device \d: (.*)", text), means


def autopilot(text):
    assert not re.search("802|(?i:error)|ABORT|SKIP", text)
    return float(text.replace("\n", "").split("= ", 1)[1].split(" GB/s")[0])


def superbench_nvbandwidth(text):
    """The names of the tests that ran, and the metrics."""
    started, metrics = [], {}
    test = kind = columns = None
    ends = []
    for line in map(str.strip, text.splitlines()):
        assert not line.startswith("ERROR")
        if line.startswith("Running "):
            test = line.removeprefix("Running ")[:-1]
            started.append(test)
        elif test and line.startswith(("memcpy", "memory latency")):
            kind = "bw" if "bandwidth" in line else "lat"
            ends = [line.partition(word)[0][-3:].lower() for word in ("(row)", "(column)")]
        elif kind and line[:1].isdigit() and columns is None:
            columns = line.split()
        elif kind and line[:1].isdigit():
            row, *cells = line.split()
            for column, cell in zip(columns, cells, strict=True):
                if cell != "N/A":
                    metrics[f"{test}_{ends[0]}{row}_{ends[1]}{column}_{kind}"] = float(cell)
        elif total := re.match(r"SUM \S+ (\d+\.\d+)", line):
            if test:
                metrics[f"{test}_sum_{kind}"] = float(total[1])
            test = kind = columns = None
    return started, metrics


def azure_figures(text):
    """By test, all that it compares with a threshold. Trailing words raise, as they fail a node."""
    figures = {}
    for block in re.split(r"^Running ", text, flags=re.M)[1:]:
        name, *lines = block.split("\n")
        rows = [line for line in lines if line and "memcpy" not in line][1:]
        figures[name[:-1]] = [float(word) for row in rows for word in row.split()[1:] if word != "N/A"]
    return figures


def dcgm_tests(text):
    lines = text.split("\n")
    first, last = lines.index("{"), len(lines) - lines[::-1].index("}")
    document = json.loads("\n".join(lines[first:last]))["nvbandwidth"]
    assert isinstance(document["CUDA Runtime Version"], int)
    assert isinstance(document["Driver Version"], str) and isinstance(document["git_version"], str)
    tests = {}
    for test in document["testcases"]:
        status = test["status"].lower()
        assert status in ("passed", "waived", "error", "not found")
        rows = test.get("bandwidth_matrix", [])
        assert all(rows)
        tests[test["name"]] = (status, [figure(cell) for row in rows for cell in row])
    return tests


def figure(cell):
    return None if cell == "N/A" else float(cell)


def scraped_cells(text):
    """Takes every line that starts with a digit for a row; a column header starts further in."""
    return [figure(cell) for row in re.findall(r"^ ?\d+ (.*)", text, re.M) for cell in row.split()]


def acceptance_minimum(text):
    """The slowest pair in p2pBandwidthLatencyTest's output, or None without a pair."""
    block = text.split("Bidirectional P2P=Enabled Bandwidth Matrix")[1].split("P2P=Disabled Latency Matrix")[
        0
    ]
    rows = [words[1:] for words in map(str.split, block.splitlines()) if words and words[0].isdigit()]
    return min((float(cell) for i, row in enumerate(rows) for cell in row[:i] + row[i + 1 :]), default=None)


def superbench_nccl_bw(text):
    """Each size's figures, by the first columns that have those headings, counted from the right."""
    table = text[text.rindex("out-of-place") : text.rindex("Out of bounds values")].splitlines()[1:-1]
    heading = table[0].lstrip("# ").split()
    places = {name: heading.index(name) - len(heading) for name in ("size", "time", "algbw", "busbw")}
    rows = [line.split() for line in table if line.strip()[:1].isdigit()]
    figures = [{name: float(row[place]) for name, place in places.items()} for row in rows]
    return {int(row["size"]): row for row in figures if row["size"] != 0}


def azure_all_reduce(text):
    before, word, after = text.partition("bandwidth")
    line = before.rpartition("\n")[2] + word + after.partition("\n")[0]
    assert "FAILED" not in before + line
    return float(line.split()[5])
