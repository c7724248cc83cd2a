"""`upright drive` on one core, with eight clients: python benchmarks/twin_soak.py --seconds 600

One client drives, one floods, one never reads, and five watch. Linux only.
"""

import json
import math
import os
import re
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tyro
from websockets.frames import Frame, Opcode
from websockets.sync.client import ClientConnection, connect

from upright.models.robot import PERIOD

HANDSHAKE = (
    "GET /ws HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)
FLOOD = [b"", b"junk" * 100, b'{"vel":-1,"yaw":1}', b'{"ping":1}', b'{"do":"log"}']


def raw_client(port: int) -> socket.socket:
    client = socket.create_connection(("127.0.0.1", port))
    client.sendall(HANDSHAKE.encode())
    client.recv(4096)
    return client


def flood(client: socket.socket, rate: float, done: threading.Event, sent: list[int]) -> None:
    burst = b"".join(Frame(Opcode.TEXT, text).serialize(mask=True) for text in FLOOD) * 200
    while not done.wait(200 * len(FLOOD) / rate):
        client.sendall(burst)
        sent[0] += 200 * len(FLOOD)


def watch(client: ClientConnection, done: threading.Event, counts: list[int], index: int) -> None:
    while not done.is_set():
        client.recv()
        counts[index] += 1


def round_trip(driver: ClientConnection, vel: float) -> tuple[float, dict[str, float]]:
    """Seconds until telemetry says that a step has sent the motors a duty for this command."""
    start, ping = time.perf_counter(), True
    driver.send(json.dumps({"vel": vel, "yaw": 0}))
    while True:
        if ping:
            driver.send('{"ping":1}')
        status = json.loads(driver.recv(5))
        assert status["state"] == "balancing", status
        if abs(status["speed_command"] - vel / 2) < 0.002:
            return time.perf_counter() - start, status
        ping = "pong" in status


def megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def main(seconds: float = 600, flood_rate: float = math.inf) -> None:
    """`flood_rate` caps the frames a second; by default they come as fast as the twin reads."""
    command = [sys.executable, "-m", "upright.cli", "drive", "--port", "0"]
    with ExitStack() as stack:
        twin = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(twin.terminate)
        os.sched_setaffinity(twin.pid, {max(os.sched_getaffinity(0))})
        assert twin.stdout
        port = int(re.findall(r":(\d+)/", twin.stdout.readline())[0])
        driver, *watchers = (connect(f"ws://127.0.0.1:{port}/ws", proxy=None) for _ in range(6))
        stalled = stack.enter_context(raw_client(port))
        stalled.sendall(Frame(Opcode.TEXT, b'{"do":"log"}').serialize(mask=True))
        flooder = stack.enter_context(raw_client(port))
        _, first = round_trip(driver, 0.1)
        start, cpu = time.perf_counter(), cpu_seconds(twin.pid)

        done, heard, flooded = threading.Event(), [0] * len(watchers), [0]
        threads = [
            threading.Thread(target=watch, args=(client, done, heard, index))
            for index, client in enumerate(watchers)
        ]
        threads.append(threading.Thread(target=flood, args=(flooder, flood_rate, done, flooded)))
        for thread in threads:
            thread.start()
        rng, delays, memory = np.random.default_rng(0), [], []
        try:
            while (elapsed := time.perf_counter() - start) < seconds:
                time.sleep(rng.uniform(0.02, 0.08))
                delay, last = round_trip(driver, 0.2 if len(delays) % 2 else -0.2)
                delays.append(delay)
                memory.append(megabytes(twin.pid))
        finally:
            done.set()
        load = (cpu_seconds(twin.pid) - cpu) / elapsed
        for thread in threads:
            thread.join()

    median, worst_of_100, worst = np.percentile(delays, [50, 99, 100]) * 1000
    pace = (last["step"] - first["step"]) * PERIOD / elapsed
    print(f"real time        {pace:.3f}x, at {load:.0%} of a core")
    print(f"command to duty  median {median:.1f} ms, 99% {worst_of_100:.1f}, worst {worst:.1f}")
    print(f"telemetry        {min(heard) / elapsed:.1f} a second to the slowest watcher")
    print(f"flood            {flooded[0] / elapsed:,.0f} frames a second")
    early = memory[len(memory) // 10]
    print(f"memory           {early:.1f} MB after a tenth, {memory[-1]:.1f} at the end")


if __name__ == "__main__":
    tyro.cli(main)
