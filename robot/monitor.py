"""`upright monitor`: what a robot is doing, as it happens."""

import math
from contextlib import suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from upright.errors import UprightError
from upright.robot.link import Link, duration
from upright.robot.messages import Telemetry
from upright.robot.wifi import show_how_to_join

REFRESH = 0.1  # s on a terminal
LINE_INTERVAL = 1.0  # s into a file or a pipe


def monitor(link: Link, seconds: float | None = None, *, join: bool = False) -> None:
    """Print each change of state, over a live line of figures, for so long or until Ctrl-C."""
    seconds = duration(seconds)
    hello, console = link.hello(), Console(highlight=False, markup=False, emoji=False)
    print(f"{hello.robot.name} ({hello.robot_id}) on {link.name}; its Wi-Fi is {hello.network}")
    if join and hello.password is None:
        raise UprightError("the robot gives its password only over the cable")
    if join:
        show_how_to_join(hello)
    start, shown, printed = link.clock(), "", -math.inf
    with suppress(KeyboardInterrupt), Live(console=console, transient=True) as live:
        while (elapsed := link.clock() - start) < seconds:
            status = link.status()
            if status.summary != shown:
                shown = status.summary
                console.print(f"{elapsed:7.1f} s  {shown}", soft_wrap=True)
            if console.is_terminal:
                live.update(Text(_figures(status)), refresh=True)
            elif elapsed - printed >= LINE_INTERVAL:
                printed = elapsed
                console.print(f"{elapsed:7.1f} s  {_figures(status)}", soft_wrap=True)
            link.wait(REFRESH)


def _figures(status: Telemetry) -> str:
    battery = "unknown" if status.battery is None else f"{status.battery}%"
    return (
        f"pitch {math.degrees(status.pitch):+6.1f}°  speed {status.speed:+.2f} m/s  "
        f"yaw {status.yaw_rate:+.2f} rad/s  battery {battery}  loop {status.loop_us} µs  "
        f"overruns {status.overruns}  bus errors {status.bus_errors}"
    )
