"""`upright drive` on one core, with eight clients: python benchmarks/twin_soak.py

One client drives, one floods as fast as the twin reads, one never reads, and five watch. It fails
if the twin loses time, is ever slow to obey, or grows. Linux only.
"""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import tyro
from websockets import ConnectionClosed
from websockets.frames import Frame, Opcode
from websockets.sync.client import ClientConnection, connect

from upright.models.robot import PERIOD

LATENCY = 0.02  # s at worst, which is also how far the twin's clock may end up behind
GROWTH = 1.0  # MB after the first tenth
HANDSHAKE = (
    "GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
LOG = b'{"do":"log"}'
FLOOD = [b"", b"junk" * 100, b'{"vel":-1,"yaw":1}', b'{"ping":1}', LOG] * 200


def deaf_client(port: int) -> socket.socket:
    """It asks for samples and never reads them, so its buffers are full within a second."""
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", port))
    client.sendall(HANDSHAKE.encode())
    assert b" 101 " in client.recv(4096)
    client.sendall(Frame(Opcode.TEXT, LOG).serialize(mask=True))
    return client


def flood(client: socket.socket, counts: list[int], index: int) -> None:
    burst = b"".join(Frame(Opcode.TEXT, text).serialize(mask=True) for text in FLOOD)
    with suppress(OSError):
        while True:
            client.sendall(burst)
            counts[index] += len(FLOOD)


def watch(client: ClientConnection, counts: list[int], index: int) -> None:
    with suppress(ConnectionClosed):
        for _ in client:
            counts[index] += 1


def round_trip(driver: ClientConnection, vel: float) -> tuple[float, int]:
    """Seconds until the driver hears that a step has sent the motors a duty for this command.

    That includes the way back. Returns the step too. Each command must reverse the last.
    """
    start, status = time.perf_counter(), {"pong": 1, "speed_command": 0}
    driver.send(json.dumps({"vel": vel, "yaw": 0}))
    while status["speed_command"] * vel <= 0:
        if "pong" in status:
            driver.send('{"ping":1}')
        status = json.loads(driver.recv(5))
        assert status["state"] == "balancing" and status["seat"] != "taken", status
    return time.perf_counter() - start, status["step"]


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def main(seconds: float = 600) -> None:
    """The clients keep off the twin's core, if there is another."""
    command = [sys.executable, "-m", "upright.cli", "drive", "--port", "0"]
    *others, core = sorted(os.sched_getaffinity(0))
    with ExitStack() as stack:
        os.sched_setaffinity(0, {core})
        twin = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(twin.terminate)
        os.sched_setaffinity(0, others or {core})
        assert twin.stdout
        port = int(re.findall(r":(\d+)/", twin.stdout.readline())[0])
        url = f"ws://127.0.0.1:{port}/ws"
        driver, *watchers = (stack.enter_context(connect(url, proxy=None)) for _ in range(6))
        flooder, _stalled = (stack.enter_context(deaf_client(port)) for _ in range(2))
        _, first = round_trip(driver, 0.2)
        start, counts = time.perf_counter(), [0] * 6
        for index, client in enumerate([*watchers, flooder]):
            work = flood if client is flooder else watch
            threading.Thread(target=work, args=(client, counts, index), daemon=True).start()

        rng, rows, elapsed = np.random.default_rng(0), [], 0.0
        while elapsed < seconds:
            time.sleep(rng.uniform(0.02, 0.08))
            delay, step = round_trip(driver, 0.2 if len(rows) % 2 else -0.2)
            elapsed = time.perf_counter() - start
            rows.append((delay, elapsed - (step - first) * PERIOD, megabytes(twin.pid)))
        *heard, flooded = np.array(counts) / elapsed

    delays, lags, memory = np.array(rows).T
    median, worst_of_100, worst = np.percentile(delays, [50, 99, 100]) * 1000
    lost, late, settled = np.median(lags[-9:]), (delays > LATENCY).sum(), memory[len(rows) // 10 :]
    print(f"clock            {lost * 1000:z.0f} ms behind after {elapsed:.0f} s")
    print(f"command to duty  median {median:.1f} ms, 99% {worst_of_100:.1f}, worst {worst:.1f}")
    print(f"                 {late} of {len(rows):,} took over {LATENCY * 1000:.0f} ms")
    print(f"telemetry        {min(heard):.1f} a second to the slowest watcher")
    print(f"flood            {flooded:,.0f} frames a second")
    print(f"memory           {settled[0]:.1f} MB after a tenth, {settled.max():.1f} at most")
    raise SystemExit(bool(lost > LATENCY or late or settled.max() - settled[0] > GROWTH))


if __name__ == "__main__":
    tyro.cli(main)
