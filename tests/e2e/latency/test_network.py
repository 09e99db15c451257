"""The network rows and busmeter serve, here and under Wine. Every server is one that the test has started."""

import os
import re
import signal
import socket
import struct
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace

import pytest
from support.program import BUSMETER, STUCK_SECONDS, shim

HERE = "127.0.0.1"
ROWS = {"network-round-trip": 64, "network-4k": 4096}
LATENCY = ("latency", "--only", ",".join(ROWS), "--format", "json")
REQUEST, ECHO, FULL = 1, 2, 3
SEATS, SEATS_PER_HOST = 256, 16


def header(kind, size):
    return b"busm\1" + struct.pack(">BH", kind, size)


def message(kind, payload=b""):
    return header(kind, 8 + len(payload)) + payload


def receive(connection, size):
    """Fewer bytes if the connection ends first."""
    data = b""
    with suppress(ConnectionError):
        while len(data) < size and (part := connection.recv(size - len(data))):
            data += part
    return data


def ask(connection, payload=b""):
    connection.sendall(message(REQUEST, payload))
    return receive(connection, 8 + len(payload))


def rows(run, target=None):
    found = [result for result in run.report["results"] if result.get("target") == target]
    assert [result["name"] for result in found] == list(ROWS)
    return found


def assert_measured(run, target=None):
    assert run.code == 0, run.err
    for row in rows(run, target):
        assert (row["status"], row["loopback"], row["verified"]) == ("ok", True, True)
        assert row["bytes"] == ROWS[row["name"]] and row["value"] > 0 and row["samples"] >= 6


def assert_skipped(run, target, cause):
    assert run.code == 4, run.err
    assert all(row["status"] == "ok" for row in rows(run)), str(rows(run))
    for row in rows(run, target):
        assert row["status"] == "skipped" and cause in row["reason"] and "value" not in row


def start_native(*arguments):
    return subprocess.Popen([BUSMETER, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE)


@pytest.fixture(params=["native", pytest.param("wine", marks=pytest.mark.windows)])
def program(request, busmeter):
    """Has `run` and `start`, for either build."""
    if request.param == "native":
        return SimpleNamespace(run=busmeter, start=start_native)
    wine = request.getfixturevalue("wine")
    return SimpleNamespace(run=wine, start=wine.start)


@contextmanager
def serving(start, listen="0", timeout="1000s"):
    with start("serve", "--listen", listen, "--timeout", timeout) as process, ExitStack() as connections:
        try:
            line = process.stdout.readline().decode()
            target, port = re.fullmatch(r"listening on (.+:(\d+))\n", line).groups()

            def connect(source=HERE):
                made = socket.create_connection((HERE, int(port)), STUCK_SECONDS, (source, 0))
                return connections.enter_context(made)

            yield SimpleNamespace(process=process, target=target, port=port, connect=connect)
        finally:
            process.kill()
        assert not re.search(rb"Sanitizer|runtime error", process.stderr.read())


@pytest.fixture
def server(program):
    with serving(program.start) as started:
        yield started


@contextmanager
def impostor(answer):
    """A server that sends answer(request), or hangs up on None. Gives its address, and counts its visits."""
    state = SimpleNamespace(visits=0)

    def attend(listener):
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(ConnectionError):
                    state.visits += 1
                    while head := receive(connection, 8):
                        reply = answer(head + receive(connection, int.from_bytes(head[6:], "big") - 8))
                        if reply is None:
                            break
                        connection.sendall(reply)

    with socket.create_server((HERE, 0)) as listener:
        state.target = f"{HERE}:{listener.getsockname()[1]}"
        thread = threading.Thread(target=attend, args=(listener,))
        thread.start()
        try:
            yield state
        finally:
            listener.shutdown(socket.SHUT_RDWR)
            thread.join()


def echo_of(request):
    return message(ECHO, request[8:])


@pytest.fixture
def name_service():
    return shim("name_service")


def test_by_default_only_loopback_is_contacted_and_the_fabric_is_skipped(busmeter, name_service):
    run = busmeter("latency", "--only", "network", "--format", "json", env=name_service)
    assert run.code == 0
    assert set(re.findall(r"looked up (\S+)", run.err)) == {HERE}
    assert all(run.result(name=name)["loopback"] for name in ROWS)
    fabric = run.result(name="fabric-4k")
    assert fabric["status"] == "skipped" and "mpirun" in fabric["reason"] and "value" not in fabric


def test_one_core_is_shared_with_the_echo(busmeter):
    run = busmeter(*LATENCY, preexec_fn=lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]))
    assert_measured(run)
    assert all(row["echo_core"] == 0 and "same core" in row["detail"] for row in rows(run)), str(rows(run))


def test_a_server_is_measured_beside_loopback(program, server):
    assert server.target == f"{HERE}:{server.port}" and server.port != "0"
    run = program.run(*LATENCY, "--server", server.target)
    assert_measured(run)
    assert_measured(run, server.target)


def test_ipv6(program):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no ::1")
    with serving(program.start, "[::1]:0") as server:
        assert server.target == f"[::1]:{server.port}"
        assert_measured(program.run(*LATENCY, "--server", server.target), server.target)


def test_a_name_is_followed_to_the_address_that_answers(busmeter, name_service):
    with serving(start_native) as server, socket.socket(socket.AF_INET6) as closed:
        with suppress(OSError):
            closed.bind(("::1", int(server.port)))
        target = f"here.test:{server.port}"
        run = busmeter(*LATENCY, "--server", target, env=name_service)
    assert_measured(run, target)
    assert {row["address"] for row in rows(run, target)} == {server.target}


@pytest.mark.parametrize(
    ("name", "cause"), [("missing.test", "not resolve"), ("stuck.test", "no name server")]
)
def test_a_name_that_does_not_resolve_is_tried_once(busmeter, name_service, name, cause):
    run = busmeter(*LATENCY, "--server", name, env=name_service)
    assert_skipped(run, name, cause)
    assert run.err.count(f"looked up {name}\n") == 1


def test_a_closed_port_is_skipped(program):
    with socket.socket() as closed:
        closed.bind((HERE, 0))
        target = f"{HERE}:{closed.getsockname()[1]}"
        assert_skipped(program.run(*LATENCY, "--server", target), target, "Connection refused")


def test_a_host_that_drops_packets_is_skipped(busmeter):
    # Linux ignores newcomers while the queue of connections is full.
    with socket.create_server((HERE, 0), backlog=0) as full, socket.create_connection(full.getsockname()):
        target = f"{HERE}:{full.getsockname()[1]}"
        assert_skipped(busmeter(*LATENCY, "--server", target), target, "no answer")


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (lambda request: b"", "stayed silent"),
        (lambda request: None, "closed the connection unanswered"),
        (lambda request: b"SSH-2.0\r\n", "not busmeter serve"),
        (lambda request: request, "not busmeter serve"),
        (lambda request: message(FULL), "all the clients"),
        (lambda request: echo_of(request) if len(request) == 8 else None, "then closed"),
        (lambda request: echo_of(request)[:20], "no echo within"),
    ],
    ids=["silent", "hangs-up", "foreign", "plain-echo", "full", "leaves", "stalls"],
)
def test_a_server_that_will_not_do_is_tried_once(program, answer, cause):
    with impostor(answer) as server:
        assert_skipped(program.run(*LATENCY, "--server", server.target), server.target, cause)
    assert server.visits == 1


@pytest.mark.parametrize("damage", ["last-byte", "header", "stale"])
def test_a_wrong_echo_is_corruption(busmeter, damage):
    large = []

    def answer(request):
        echo = bytearray(echo_of(request))
        if len(request) == 4096:
            large.append(echo)
            if len(large) == 2 and damage == "stale":
                return large[0]
            if len(large) == 2:
                echo[-1 if damage == "last-byte" else 0] ^= 1
        return echo

    with impostor(answer) as server:
        run = busmeter(*LATENCY, "--server", server.target)
    assert run.code == 3
    assert [row["status"] for row in rows(run, server.target)] == ["ok", "corrupt"]


def test_a_slow_link_is_asked_little(busmeter):
    sizes = []

    def answer(request):
        sizes.append(len(request))
        time.sleep(0.15)
        return echo_of(request)

    with impostor(answer) as server:
        run = busmeter("latency", "--only", "network-4k", "--format", "json", "--server", server.target)
    (row,) = (result for result in run.report["results"] if "target" in result)
    assert sizes == [8, 4096, 4096] * 3 and row["samples"] == 6


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["latency", "--server", f"{HERE}:0"], "port from 1 to 65535"),
        (["latency", "--server", "::1"], "in brackets"),
        (["latency", "--server", "127.1"], "whole address"),
        (["serve", "--listen", HERE], "PORT or HOST:PORT"),
        (["serve", "--listen", "0", "--format", "json"], "does not apply"),
    ],
)
def test_a_malformed_address_is_a_usage_error(program, arguments, cause):
    run = program.run(*arguments)
    assert (run.code, run.out) == (2, "") and cause in run.err


def test_a_port_in_use_is_refused(program, server):
    run = program.run("serve", "--listen", server.port)
    assert (run.code, run.out) == (2, "")
    assert f"cannot listen on {server.target}: " in run.err


def test_messages_are_echoed_however_they_are_cut(server):
    payloads = [b"", os.urandom(4088), b"x", os.urandom(4088), b"end"]
    stream = b"".join(message(REQUEST, payload) for payload in payloads)
    for piece in (3, len(stream)):
        connection = server.connect()
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for at in range(0, len(stream), piece):
            connection.sendall(stream[at : at + piece])
        assert receive(connection, len(stream)) == b"".join(message(ECHO, payload) for payload in payloads)


def test_a_malformed_client_is_dropped_unanswered(server):
    bystander = server.connect()
    for data in (b"G", header(REQUEST, 4097), header(REQUEST, 7), message(ECHO), b"busm\2"):
        connection = server.connect()
        connection.sendall(data)
        assert receive(connection, 1) == b""
    assert ask(bystander, b"hello") == message(ECHO, b"hello")


def flood(connection, patience):
    """Sends without reading, until that blocks for so long or the connection ends."""
    connection.settimeout(patience)
    while True:
        connection.sendall(message(REQUEST, bytes(4088)))


def test_idle_slow_and_deaf_clients_are_dropped(program):
    with serving(program.start, timeout="200ms") as server:
        assert receive(server.connect(), 1) == b""
        slow = server.connect()
        with pytest.raises(ConnectionError):
            for byte in message(REQUEST, bytes(1000)):
                slow.sendall(bytes([byte]))
                time.sleep(0.02)
        with pytest.raises(ConnectionError):
            flood(server.connect(), STUCK_SECONDS)


def test_no_client_holds_up_another_or_the_end(server):
    server.connect().sendall(header(REQUEST, 100))
    with pytest.raises(TimeoutError):
        flood(server.connect(), 0.2)
    last = server.connect()
    assert ask(last) == message(ECHO)
    server.process.send_signal(signal.SIGINT)
    # Under Wine, the low byte of STATUS_CONTROL_C_EXIT.
    assert server.process.wait(STUCK_SECONDS) in (-signal.SIGINT, 0x3A)
    assert receive(last, 1) == b""


def test_connections_are_capped_for_each_host_and_in_all(server):
    held = []
    for host in range(1, SEATS // SEATS_PER_HOST + 1):
        held += [server.connect(f"127.0.0.{host}") for _ in range(SEATS_PER_HOST)]
        assert all(ask(connection) == message(ECHO) for connection in held[-SEATS_PER_HOST:])
        assert receive(server.connect(f"127.0.0.{host}"), 9) == message(FULL)
    assert receive(server.connect("127.0.0.200"), 9) == message(FULL)
    held[0].shutdown(socket.SHUT_WR)
    assert receive(held[0], 1) == b""
    assert ask(server.connect()) == message(ECHO)


def test_sigterm_ends_it_and_frees_the_port_at_once():
    with serving(start_native) as first:
        assert ask(first.connect()) == message(ECHO)
        first.process.terminate()
        assert first.process.wait(STUCK_SECONDS) == -signal.SIGTERM
        with serving(start_native, first.port) as second:
            assert ask(second.connect()) == message(ECHO)
