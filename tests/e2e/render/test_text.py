"""The report that people read, in a pipe and on a terminal."""

import contextlib
import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from support.program import BUSMETER

SMALL = ("--api", "cuda", "--size", "16K")
UTF8 = {"LC_ALL": "C.UTF-8"}
COLOUR = re.compile(r"\x1b\[[\d;]*m")
UNEVEN = {
    "gpus": [{"up": 50, "down": 40, "kernel_down": 44, "local": 1500}, {"up": 10, "down": 20, "local": 900}],
    "peer": {"direct": 300},
    "pairs": [{"from": "gpu1", "to": "gpu0", "direct": 200}],
}


def section(text, title):
    """The lines under a heading, up to the next empty one."""
    (block,) = (block for block in text.split("\n\n") if block.startswith(title))
    return block.splitlines()[1:]


def matrix(text):
    header, *rows = (line.split() for line in section(text, "CUDA matrix"))
    return {
        (row[0], to): cell for row in rows[: len(header)] for to, cell in zip(header, row[1:], strict=True)
    }


def flowing(text):
    return " ".join(text.split())


def test_the_matrix_has_sources_as_rows_and_the_best_method_in_each_cell(simulate):
    text = simulate(UNEVEN, *SMALL).out
    cells = {path: float(cell) for path, cell in matrix(text).items()}
    assert (cells["host", "gpu1"], cells["gpu1", "host"]) == (10, 20)
    assert (cells["gpu0", "gpu1"], cells["gpu1", "gpu0"]) == (300, 200)
    assert (cells["gpu0", "host"], cells["gpu1", "gpu1"]) == (44, 900)
    rating = (2 * (6**2 + 10**2 + 100**2)) ** 0.5 * 1e9 / 2**30
    assert f"rating {rating:.2f}" in flowing(text)
    assert "worst: host -> gpu1, 50.0%" in flowing(text)


def test_a_row_has_its_route_spread_and_share_of_the_limit(simulate):
    rows = [flowing(row) for row in section(simulate(UNEVEN, *SMALL).out, "CUDA, one path")]
    assert "host -> gpu0 engine 16 KiB 50.0 328 ns 0.0% 79%" in rows
    assert any(row.startswith("gpu1 -> gpu0 kernel direct 16 KiB 200.0 81.9 ns 0.0%") for row in rows)


def test_bars_are_as_long_as_their_rates(simulate):
    chart = section(simulate(UNEVEN, *SMALL, "--from", "host", "--to", "0,1").out, "Best method")
    fast, slow = (line.count("#") for line in chart)
    assert fast >= 20
    assert slow == pytest.approx(fast / 5, abs=1)


def test_unit_gib_changes_figures_and_headings(simulate):
    text = simulate(UNEVEN, *SMALL, "--unit", "GiB").out
    assert matrix(text)["host", "gpu0"] == "46.6"
    assert "GiB/s" in text
    assert "GB/s" not in text.partition("Findings")[0]


def test_devices_are_listed_with_their_links_and_the_selection(simulate):
    gpu = {
        "pcie": {"gen": 4, "width": 8, "card": {"gen": 5, "width": 16}},
        "nvlinks": {"count": 4, "down": [3]},
    }
    run = simulate(
        {"gpus": [{}, {**gpu, "uuid": "12345678-0000-0000-0000-000000000000"}]}, *SMALL, "--device", "1"
    )
    lines = section(run.out, "Devices")
    assert [line[:6] for line in lines if re.match(r". gpu\d", line)] == ["  gpu0", "* gpu1"]
    for fact in (
        "H100",
        "cuda:1",
        "0000:20:00.0",
        "12345678-0000",
        "Gen4 x8",
        "NVLink 0-2: active",
        "NVLink 3: ",
    ):
        assert fact in flowing("\n".join(lines))


def test_a_bad_path_shows_in_the_matrix_although_the_other_method_works(simulate):
    faults = [{"kind": "corrupt", "from": "gpu1", "to": "gpu0", "method": "kernel"}]
    text = simulate({**UNEVEN, "faults": faults}, *SMALL).out
    assert matrix(text)["gpu1", "gpu0"] == "corrupt"
    assert "gpu1 (0000:20:00.0) -> gpu0 (0000:18:00.0)" in flowing("\n".join(section(text, "Findings")))


def test_without_a_gpu_it_says_why(simulate):
    run = simulate({"gpus": [{}], "no_cuda": True}, "--size", "4K")
    assert run.code == 0
    assert re.search(r"CUDA absent: .*not installed.*No GPU was found", flowing(run.out))
    assert max(map(len, run.out.splitlines())) <= 80


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_eight_gpus_fit_80_columns_without_control_codes(simulate, locale):
    machine = {
        "gpus": [{"name": "Accélérateur " * 6}, {"name": "X" * 90}, {"local": 12000}, *[{}] * 5],
        "nvlinks": {"down": [1, 3, 5, 7, 9, 11, 13]},
        "peer": {},
        "pairs": [{"from": "gpu6", "to": "gpu7", "access": False}],
        "faults": [{"kind": "corrupt", "from": "gpu3", "to": f"gpu{to}"} for to in range(8)],
    }
    run = simulate(machine, *SMALL, "--method", "engine", env={"LC_ALL": locale})
    lines = run.out.split("\n")
    assert [line for line in lines if len(line) > 80 or not line.isprintable() or line.endswith(" ")] == []
    assert run.out.isascii() == (locale == "C")
    assert len(matrix(run.out)) == 81
    assert "\r" not in run.err
    assert "\x1b" not in run.err


@pytest.fixture
def on_terminal(simulated_command):
    """Gives what a terminal was sent, and what went to standard output if that is a pipe instead."""

    def run(*arguments, columns=80, piped=False, **env):
        screen, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
        inherited = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "CUDA_VISIBLE_DEVICES")}
        with subprocess.Popen(
            [*simulated_command(UNEVEN), BUSMETER, *SMALL, "--device", "0", *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE if piped else terminal,
            stderr=terminal,
            env={**inherited, **UTF8, "TERM": "xterm", **env},
        ) as process:
            os.close(terminal)
            shown = b""
            # Linux ends a terminal's stream with an error.
            with contextlib.suppress(OSError):
                while chunk := os.read(screen, 65536):
                    shown += chunk
            os.close(screen)
            out = process.communicate()[0]
        assert process.returncode == 0, shown
        return shown.decode(), out

    return run


@pytest.mark.parametrize("columns", [80, 50])
def test_a_terminal_gets_colour_and_a_progress_bar_that_is_erased(on_terminal, columns):
    shown, _ = on_terminal("--duration", "40", columns=columns)
    *frames, report = shown.split("\r\x1b[K")
    percentages = [int(re.match(r"\[.*\] +(\d+)%", frame)[1]) for frame in frames if frame]
    assert percentages
    assert percentages == sorted(percentages)
    assert percentages[-1] <= 100
    assert max(map(len, frames)) < columns
    assert COLOUR.search(report)
    assert COLOUR.sub("", report).startswith("busmeter")


@pytest.mark.parametrize("env", [{"NO_COLOR": "1"}, {"TERM": "dumb"}], ids=["no-color", "dumb"])
def test_colour_can_be_turned_off(on_terminal, env):
    shown, _ = on_terminal(**env)
    assert "CUDA matrix" in shown
    assert not COLOUR.search(shown)


def test_a_pipe_and_a_file_stay_plain_while_the_terminal_shows_progress(on_terminal, tmp_path):
    shown, out = on_terminal(piped=True)
    assert "%" in shown
    assert out.startswith(b"busmeter")
    assert b"\x1b" not in out
    on_terminal("--output", tmp_path / "r.txt")
    assert "\x1b" not in (tmp_path / "r.txt").read_text()


@pytest.mark.parametrize(("gpus", "row"), [(1, "host -> gpu0 CUDA corrupt"), (3, "CUDA corrupt 1 path")])
def test_the_chart_shows_a_path_that_gave_wrong_data(simulate, gpus, row):
    machine = {"gpus": [{}] * gpus, "faults": [{"kind": "corrupt", "from": "host", "to": "gpu0"}]}
    assert row in flowing(" ".join(section(simulate(machine, *SMALL).out, "Best method")))


def test_the_ladder_s_last_column_is_for_notes(simulate):
    text = simulate({"gpus": [{}]}, "latency", "--only", "gpu").out
    assert section(text, "Latency ladder")[0].split()[-1] == "notes"
