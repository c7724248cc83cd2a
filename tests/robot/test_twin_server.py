"""The twin through real sockets, and `upright drive` as a process."""

import json
import re
import signal
import socket as sockets
import subprocess
import sys
import time
from contextlib import suppress
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from websockets import ConnectionClosed, InvalidStatus
from websockets.frames import Frame, Opcode
from websockets.sync.client import connect as _connect

from upright.cli import main


def connect(url, **options):
    return _connect(url, proxy=None, max_queue=None, **options)


def until(socket, condition, sending=None):
    deadline = time.monotonic() + 30
    while time.monotonic() < deadline:
        if sending:
            socket.send(json.dumps(sending))
        if condition(status := json.loads(socket.recv(30))):
            return status
    raise AssertionError(status)


def get(url, **headers):
    parts = urlsplit(url)
    connection = HTTPConnection(parts.netloc)
    connection.request("GET", f"{parts.path}?{parts.query}", headers=headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_drive_starts_stood_up_takes_the_tutorials_frames_and_ends_on_ctrl_c(tmp_path):
    command = [sys.executable, "-m", "upright.cli", "drive", "--port", "0"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            address = re.search(r"http://(127\.0\.0\.1:\d+)/$", process.stdout.readline())[1]
            with connect(f"ws://{address}/ws") as socket:
                assert json.loads(socket.recv(30))["state"] == "balancing"
                frame = {"vel": 1, "yaw": 0.5}
                until(socket, lambda now: now["speed"] > 0.4 and now["yaw_rate"] < -0.8, frame)
                process.send_signal(signal.SIGINT)
                assert process.wait(30) == 0
            assert process.stderr.read() == ""
        finally:
            process.kill()


def test_a_flood_and_oversized_frames_change_nothing(served):
    with connect(served.ws) as driver, connect(served.ws) as vandal:
        until(driver, lambda now: now["seat"] == "yours", {"vel": 0.2, "yaw": 0})
        for index in range(3000):
            vandal.send(["", "{" * 500, b"\0binary", '{"vel":9,"yaw":0}'][index % 4])
        vandal.send('{"do":"stop"}' + " " * 100_000)
        until(vandal, lambda now: now.get("pong") == 5, {"ping": 5})
        with pytest.raises(ConnectionClosed):
            vandal.send("x" * 2_000_000)
            until(vandal, lambda _: False)
        until(driver, lambda now: now.get("pong") == 6, {"ping": 6})
        status = until(driver, lambda now: now["speed_command"], {"vel": 0.2, "yaw": 0})
        assert (status["state"], status["speed_command"]) == ("balancing", 0.1)


def test_a_client_that_vanishes_while_it_is_being_answered_is_no_error(served, caplog):
    with sockets.create_connection(("127.0.0.1", urlsplit(served.url).port), 30) as deaf:
        deaf.sendall(
            b"GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
            b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
        )
        assert b" 101 " in deaf.recv(4096)
        deaf.settimeout(1)
        with suppress(TimeoutError):  # once the twin is stuck on a pong, it reads no more
            while True:
                deaf.sendall(Frame(Opcode.PING, b"x" * 100).serialize(mask=True) * 1000)
    with connect(served.ws) as socket:
        until(socket, lambda now: now.get("pong") == 1, {"ping": 1})
    assert not caplog.records


def test_a_header_drives_another_robot_as_a_run_does(firmwares, tmp_path, capsys):
    (tmp_path / "é policy.h").write_text(firmwares["bala2"].header)
    arguments = ["drive", str(tmp_path / "é policy.h"), "--robot", "kit", "--port", "0"]
    assert main([*arguments, "--seconds", "0.1"]) == 0
    assert "Drive kit at" in capsys.readouterr().out


def test_foreign_origins_and_names_are_refused(served):
    with pytest.raises(InvalidStatus, match="403"):
        connect(served.ws, origin="http://other.example")
    assert get(served.url, Host="other.example")[0] == 403
    with connect(served.ws, origin=served.url.rstrip("/")) as socket:
        assert "state" in json.loads(socket.recv(30))


def test_with_a_secret_nothing_is_served_without_it(twin, serve):
    with serve(twin, "s3cret") as served:
        assert get(served.url)[0] == 200
        assert [get(served.url.replace("s3cret", key))[0] for key in ("", "%C3%A9")] == [403, 403]
        with pytest.raises(InvalidStatus, match="403"):
            connect(served.ws.replace("s3cret", "guess"))
        with connect(served.ws) as socket:
            assert "state" in json.loads(socket.recv(30))


def test_clients_that_leave_free_their_places(served):
    for _ in range(20):
        assert get(served.url + "ws")[0] == 400
        with connect(served.ws) as socket:
            socket.recv(30)


def test_the_page_needs_nothing_from_elsewhere(served):
    status, page = get(served.url)
    assert status == 200 and not re.search(r"https?://|src=|@import|url\(", page)


def test_bad_addresses_and_busy_ports_are_named(served, capsys):
    assert main(["drive", "--port", str(urlsplit(served.url).port)]) == 1
    assert "Address already in use; --port 0" in capsys.readouterr().err
    assert main(["drive", "--host", "somewhere"]) == 1
    assert "not an IPv4 address" in capsys.readouterr().err
