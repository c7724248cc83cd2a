import asyncio
import threading
from contextlib import contextmanager, suppress

import pytest

from upright.firmware.build import Firmware
from upright.models.robot import load_robot
from upright.robot.twin import Twin
from upright.robot.twin.server import TwinServer
from upright.training.bot_lqr import design_lqr


@pytest.fixture(scope="session")
def firmwares():
    """The bundled controller on a BALA2, and an LQR on a home-built board."""
    return {"bala2": Firmware.of(), "kit": Firmware.of(design_lqr(load_robot("kit")))}


@pytest.fixture
def twin(firmwares):
    return Twin(firmwares["bala2"])


@pytest.fixture(params=["bala2", "kit"])
def either_twin(request, firmwares):
    return Twin(firmwares[request.param])


class Served:
    """A twin's server on a thread of its own."""

    def __init__(self, server, loop):
        self.url, self.serial_port, self._loop = server.url, server.serial_port, loop
        self.ws = server.url.replace("http", "ws").replace("/?", "/ws?").removesuffix("/")
        self.ws += "" if "?" in self.ws else "/ws"

    def between_steps(self, action):
        self._loop.call_soon_threadsafe(action)


@contextmanager
def serving(twin, secret=None, port=0):
    server, ready, found = TwinServer(twin, secret), threading.Event(), {}

    async def serve():
        async with server.listening(port=port):
            found.update(loop=asyncio.get_running_loop(), task=asyncio.current_task())
            ready.set()
            with suppress(asyncio.CancelledError):
                await server.run()

    thread = threading.Thread(target=asyncio.run, args=[serve()], daemon=True)
    thread.start()
    assert ready.wait(30)
    try:
        yield Served(server, found["loop"])
    finally:
        found["loop"].call_soon_threadsafe(found["task"].cancel)
        thread.join(30)


@pytest.fixture
def serve():
    return serving


@pytest.fixture
def served(twin):
    with serving(twin) as running:
        yield running
