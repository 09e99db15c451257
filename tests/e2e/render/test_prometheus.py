"""The Prometheus format against promtool and a real node_exporter. `make test-prometheus` unpacks both."""

import socket
import subprocess
import time
import urllib.request

import pytest
from support.program import BUILD, STUCK_SECONDS, execute
from support.saved_reports import FIXTURES, HOSTILE, load, renamed, save

pytestmark = pytest.mark.prometheus

TOOLS = BUILD / "prometheus" / "usr" / "bin"


@pytest.mark.parametrize("command", FIXTURES)
def test_promtool_accepts_every_command_with_any_names(busmeter, tmp_path, command):
    for text in ("plain", *HOSTILE):
        path = save(tmp_path, renamed(load(command), text))
        metrics = busmeter("report", path, "--format", "prometheus", encoding="utf-8").out
        assert "busmeter_verdict{" in metrics
        checked = execute([TOOLS / "promtool", "check", "metrics"], input=metrics, encoding="utf-8")
        assert (checked.code, checked.out, checked.err) == (0, "", "")


def scrape(port):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    give_up = time.monotonic() + STUCK_SECONDS
    while True:
        try:
            return opener.open(f"http://127.0.0.1:{port}/metrics").read().decode()
        except OSError:
            assert time.monotonic() < give_up
            time.sleep(0.05)


def test_the_textfile_collector_serves_every_sample_of_every_command_together(busmeter, tmp_path):
    directory = tmp_path / "textfiles"
    directory.mkdir()
    for command in FIXTURES:
        report = renamed(load(command), HOSTILE[0])
        report["results"] *= 2  # a repeated sample would cost the whole scrape
        busmeter("report", save(tmp_path, report), "--output", directory / f"{command}.prom")
    lines = [line for path in directory.iterdir() for line in path.read_text().splitlines()]
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [
        TOOLS / "prometheus-node-exporter",
        f"--web.listen-address=127.0.0.1:{port}",
        "--collector.disable-defaults",
        "--collector.textfile",
        f"--collector.textfile.directory={directory}",
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as exporter:
        try:
            served = scrape(port)
        finally:
            exporter.kill()
    assert "\nnode_textfile_scrape_error 0\n" in served
    assert served.count("\nbusmeter_") == sum(line.startswith("busmeter_") for line in lines) > 100
