"""A show in the browser, in real time, served on loopback by viser."""

import html
import io
import math
import time
from collections import deque
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import partial
from typing import Any

import viser

from upright.evaluation.show import Show
from upright.evaluation.web_scene import WebScene

HOST = "127.0.0.1"
FRAME = 1 / 50  # s
LONGEST_CATCH_UP = 0.1  # s; a slower machine plays in slow motion
NOTCHES = 4  # key presses from zero to a slider's end
KEYS = (("I", "K"), ("L", "J"))  # for the first two sliders; WASD and arrows move viser's camera


class _PrivateServer(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """Any page in the user's browser could ask viser for a public tunnel, button or not."""


class Viewer:
    """viser's threads only queue what the user asks for; `advance` alone touches the show."""

    def __init__(self, show: Show, title: str, port: int) -> None:
        self.show = show
        with redirect_stdout(io.StringIO()):  # viser's banner
            self.server = _PrivateServer(HOST, port, title, verbose=False)
        gui = self.server.gui
        gui.configure_theme(show_logo=False, show_share_button=False, brand_color=(226, 84, 34))
        self._scene = WebScene(self.server, show.model)
        self._requests: deque[Callable[[], None]] = deque(maxlen=32)
        self._status = gui.add_html("")
        self._sliders: dict[str, Any] = {  # viser's stubs make `value` read-only
            name: gui.add_slider(f"{name}, {unit}", -end, end, 0.01, 0.0, marks=(-end, 0, end))
            for name, (limit, unit) in show.sliders.items()
            for end in [round(limit, 2)]
        }
        for name, keys in zip(self._sliders, KEYS, strict=False):
            self._sliders[name].hint = f"Keys {keys[0]} and {keys[1]}"
            for key, label, sign in zip(keys, ("More", "Less"), (1, -1), strict=True):
                self._add_action(f"{label} {name}", key, partial(self._nudge, name, sign), False)
        if self._sliders:
            self._add_action("Stop", "X", self._centre)
        self._add_action("Shove forwards", "F", partial(show.shove, 1))
        self._add_action("Shove backwards", "B", partial(show.shove, -1))
        self._add_action("Restart", "R", show.reset)
        self._paused = gui.add_checkbox("Pause", False)
        self._owed = 0.0  # s of simulation

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server.get_port()}"

    def play(self) -> None:
        """Run until interrupted. With nobody looking, the simulation rests."""
        last = time.monotonic()
        while True:
            time.sleep(max(last + FRAME - time.monotonic(), 0))
            now = time.monotonic()
            if int(now) != int(last):
                self.show.refresh()
            if self.server.get_clients():
                self.advance(min(now - last, LONGEST_CATCH_UP))
            last = now

    def advance(self, seconds: float) -> None:
        while self._requests:
            self._requests.popleft()()
        settings = {name: self._setting(name) for name in self._sliders}
        self._owed += 0 if self._paused.value else seconds
        while self._owed >= self.show.period:
            self.show.step(settings)
            self._owed -= self.show.period
        with self.server.atomic():
            self._scene.move(self.show.pose())
            style = "margin: .6em .75em; font-size: .9em; font-variant-numeric: tabular-nums"
            self._status.content = f'<p style="{style}">{html.escape(self.show.status())}</p>'

    def close(self) -> None:
        with redirect_stdout(io.StringIO()):
            self.server.stop()

    def _add_action(
        self, label: str, key: Any, action: Callable[[], None], button: bool = True
    ) -> None:
        def request(_: object) -> None:
            self._requests.append(action)

        self.server.gui.add_command(label, hotkey=key).on_trigger(request)
        if button:
            self.server.gui.add_button(f"{label} ({key})").on_click(request)

    def _setting(self, name: str) -> float:
        """The number box beside a slider takes whatever is typed."""
        value, limit = self._sliders[name].value, self.show.sliders[name].limit
        return float(min(max(value, -limit), limit)) if math.isfinite(value) else 0

    def _nudge(self, name: str, sign: int) -> None:
        notch = self.show.sliders[name].limit / NOTCHES
        place = min(max(round(self._setting(name) / notch) + sign, -NOTCHES), NOTCHES)
        self._sliders[name].value = round(place * notch, 2)

    def _centre(self) -> None:
        for slider in self._sliders.values():
            slider.value = 0.0
