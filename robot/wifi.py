"""A robot on its own Wi-Fi network, or a twin at its URL."""

import json
from contextlib import suppress
from urllib.parse import urlsplit

import segno
from segno.helpers import make_wifi
from websockets import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

from upright.errors import UprightError
from upright.robot.link import PATIENCE, Link
from upright.robot.messages import Frame, Hello

ADDRESS = "http://192.168.4.1/"  # of every robot, on its own network
MESSAGE_LIMIT = 4096


class WifiLink(Link):
    """`address` is that of the robot's page, with or without the scheme."""

    def __init__(self, address: str) -> None:
        try:
            page = urlsplit(address if "//" in address else f"//{address}")
            super().__init__(page.netloc)
            self._socket = connect(
                page._replace(scheme="ws", path="/ws", fragment="").geturl(),
                open_timeout=PATIENCE,
                close_timeout=1,
                ping_interval=None,
                compression=None,
                proxy=None,
                max_size=MESSAGE_LIMIT,
            )
        except (OSError, ValueError, WebSocketException) as error:
            hint = "; join the robot's Wi-Fi first" if address == ADDRESS else ""
            raise UprightError(f"cannot connect to {address}: {error}{hint}") from None

    def send(self, frame: Frame) -> None:
        with suppress(ConnectionClosed):  # `_read` reports it, after what has arrived
            self._socket.send(json.dumps(frame))

    def _read(self) -> list[str | bytes]:
        try:
            return [self._socket.recv(timeout=0.02)]
        except TimeoutError:
            return []
        except ConnectionClosed:
            raise self.lost("the connection closed") from None

    def close(self) -> None:
        self._socket.close()


def show_how_to_join(hello: Hello) -> None:
    """Print two QR codes: one joins the robot's network, and one opens its page."""
    print(f"1. Join the Wi-Fi network {hello.network}, password {hello.password}")
    make_wifi(hello.network, hello.password, "WPA").terminal(compact=True)
    print(f"2. Open {ADDRESS} (on Android, turn mobile data off first)")
    segno.make_qr(ADDRESS).terminal(compact=True)
