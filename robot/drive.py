"""`upright drive`: serve a twin, and say where it is."""

import asyncio
import secrets
from contextlib import suppress
from ipaddress import IPv4Address
from pathlib import Path

import ifaddr
import segno

from upright.errors import UprightError
from upright.models.robot import load_robot
from upright.robot.controllers import firmware_for
from upright.robot.link import duration
from upright.robot.twin import Twin
from upright.robot.twin.server import LOOPBACK, TwinServer


def drive(
    controller: str | Path | None = None,
    *,
    robot: str | Path | None = None,
    flashed_as: str | Path | None = None,
    port: int = 8000,
    lan: bool = False,
    host: str | None = None,
    seconds: float | None = None,
) -> None:
    """Serve for so long, or until Ctrl-C. `lan` or `host` lets in others who know a secret."""
    seconds = duration(seconds)
    address = host or (lan_address() if lan else LOOPBACK)
    try:
        if IPv4Address(address).is_unspecified:
            raise ValueError
    except ValueError:
        raise UprightError(f"{address}: not an IPv4 address that a phone could open") from None
    board = load_robot(flashed_as).board if flashed_as else None
    if flashed_as and board is None:
        raise UprightError(f"{flashed_as}: has no [board] table")
    twin = Twin(firmware_for(controller, flashed_as or robot), robot, flashed_as=board)
    shared = lan or not IPv4Address(address).is_loopback
    server = TwinServer(twin, secrets.token_urlsafe(16) if shared else None)
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(server, address, port, seconds, show_code=shared))


def lan_address() -> str:
    """This machine's address on a home or office network."""
    found = (ip.ip for adapter in ifaddr.get_adapters() for ip in adapter.ips)
    addresses = [IPv4Address(ip) for ip in found if isinstance(ip, str)]
    private = [ip for ip in addresses if ip.is_private and not (ip.is_loopback or ip.is_link_local)]
    if not private:
        raise UprightError("this machine is on no private network; give its address with --host")
    # 172.16/12 comes last, since it is more often Docker's than a router's.
    return str(min(private, key=lambda ip: {192: 0, 10: 1}.get(ip.packed[0], 2)))


async def _serve(
    server: TwinServer, address: str, port: int, seconds: float, *, show_code: bool
) -> None:
    async with server.listening(address, port):
        if show_code:
            segno.make_qr(server.url).terminal(compact=True)
        print(f"Drive {server.twin.robot.name} at {server.url}")
        if server.serial_port:
            print(f"Its serial port is {server.serial_port}")
        print("Ctrl-C ends the simulation.", flush=True)
        await server.run(seconds)
