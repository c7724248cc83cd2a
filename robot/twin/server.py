"""The twin in real time, behind the robot's page, WebSocket and serial port."""

import asyncio
import errno
import json
import math
import os
import secrets
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress

from aiohttp import WSMsgType, web
from aiohttp.typedefs import Handler

from upright.errors import UprightError
from upright.files import MEGABYTE
from upright.firmware.build import PAGE
from upright.models.robot import PERIOD
from upright.robot.twin.twin import Twin

LOOPBACK = "127.0.0.1"
LONGEST_CATCH_UP = 0.1  # s; after a longer pause of this process, the twin lets that time go
HANG_UP_SIZE = MEGABYTE
# What one client may have read before the others get a turn, and have waiting to be sent.
READ_SIZE = SEND_BUFFER = 4096


class TwinServer:
    """With a `secret`, every request must carry it as `?key=`."""

    def __init__(self, twin: Twin, secret: str | None = None) -> None:
        self.twin, self._secret = twin, secret
        self.url = ""
        self.serial_port: str | None = None  # Windows has no pseudo-terminals
        self._pump_serial: Callable[[], None] = lambda: None
        self._stepped = asyncio.Event()

    @asynccontextmanager
    async def listening(self, host: str = LOOPBACK, port: int = 0) -> AsyncIterator[None]:
        """Port 0 is any free one."""
        if not 0 <= port < 2**16:
            raise UprightError(f"the port must be from 0 to 65535, not {port}")
        app = web.Application(middlewares=[self._guard])
        app.add_routes([web.get("/", self._page), web.get("/ws", self._websocket)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        async with AsyncExitStack() as stack:
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            try:
                await web.TCPSite(runner, host, port).start()
            except OSError as error:
                cause = os.strerror(error.errno) if error.errno else error
                hint = "; --port 0 takes a free one" if error.errno == errno.EADDRINUSE else ""
                raise UprightError(f"cannot serve on {host} port {port}: {cause}{hint}") from None
            query = f"?key={self._secret}" if self._secret else ""
            self.url = f"http://{host}:{runner.addresses[0][1]}/{query}"
            if hasattr(os, "openpty"):
                from upright.robot.twin.terminal import Terminal

                terminal = Terminal(self.twin)
                stack.callback(terminal.close)
                self.serial_port, self._pump_serial = terminal.port, terminal.pump
            yield

    async def run(self, seconds: float = math.inf) -> None:
        """Step the twin by the wall clock."""
        now = asyncio.get_running_loop().time
        due = start = now()
        while due - start < seconds:
            due = max(due, now() - LONGEST_CATCH_UP)
            for _ in range(math.ceil((now() - due) / PERIOD)):
                self.twin.step()
                self._pump_serial()
                due += PERIOD
            self._stepped.set()
            self._stepped.clear()
            await asyncio.sleep(due - now())

    @web.middleware
    async def _guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.twin.core.allows(request.host, request.headers.get("Origin")):
            raise web.HTTPForbidden(text="Open the robot's own page, by its numeric address.")
        key = request.query.get("key", "").encode(errors="replace")
        if self._secret and not secrets.compare_digest(key, self._secret.encode()):
            raise web.HTTPForbidden(text="Scan the QR code that upright drive printed.")
        return await handler(request)

    async def _page(self, _: web.Request) -> web.Response:
        headers = {"X-Frame-Options": "DENY"}
        return web.Response(text=PAGE.read_text("utf-8"), content_type="text/html", headers=headers)

    async def _websocket(self, request: web.Request) -> web.WebSocketResponse:
        core, transport = self.twin.core, request.transport
        websocket = web.WebSocketResponse(
            timeout=1, compress=False, max_msg_size=HANG_UP_SIZE, writer_limit=0, decode_text=False
        )
        if transport is None or (client := core.open()) is None:
            raise web.HTTPServiceUnavailable(text="The robot has too many clients.")
        with suppress(ConnectionError), ExitStack() as stack:
            stack.callback(core.close, client)
            transport.max_size = READ_SIZE  # type: ignore[attr-defined]
            transport.set_write_buffer_limits(0)
            connection = transport.get_extra_info("socket")
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER)
            await websocket.prepare(request)
            stack.callback(asyncio.create_task(self._send(websocket, client)).cancel)
            async for message in websocket:
                if message.type is WSMsgType.TEXT:
                    self.twin.overhear(message.data)
                    core.receive(client, message.data)
        return websocket

    async def _send(self, websocket: web.WebSocketResponse, client: int) -> None:
        """The next message is only composed once the last has left, so none of them is stale."""
        core = self.twin.core
        with suppress(ConnectionError):
            while True:
                await self._stepped.wait()
                while message := core.poll(client):
                    if message.startswith(b'{"state"'):
                        pose = json.dumps(self.twin.world.pose, separators=(",", ":"))
                        message = b'%s,"pose":%s}' % (message[:-1], pose.encode())
                    await websocket.send_frame(message, WSMsgType.TEXT)
