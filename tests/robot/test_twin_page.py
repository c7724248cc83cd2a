"""The phone page in real Chromium, emulating a phone, against the twin."""

import json
import os
import re
import shutil
import time
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from upright.robot.twin import Twin

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="no Chromium")
expect.set_options(timeout=30_000)

ZERO = {"vel": 0, "yaw": 0}
GAMEPAD = """
window.pad = {axes: [0, 0], buttons: [{pressed: false}, {pressed: false}]};
navigator.getGamepads = () => [null, window.pad];
"""


class Phone:
    def __init__(self, browser, url):
        context = browser.new_context(
            viewport={"width": 360, "height": 640}, is_mobile=True, has_touch=True
        )
        self.page = page = context.new_page()
        self.sent, self.sockets, self.errors = [], [], []
        page.on("pageerror", lambda error: self.errors.append(error))
        page.on("websocket", self._watch)
        page.add_init_script(GAMEPAD)
        page.goto(url)
        self._touches = context.new_cdp_session(page)
        self.shows("Balancing")

    def _watch(self, socket):
        self.sockets.append(socket)
        socket.on("framesent", lambda text: self.sent.append(json.loads(text)))

    def shows(self, state):
        expect(self.page.locator("#state")).to_have_text(state)

    def point(self, selector, right=0.0, up=0.0):
        box = self.page.locator(selector).bounding_box()
        return {
            "x": box["x"] + box["width"] * (1 + right) / 2,
            "y": box["y"] + box["height"] * (1 - up) / 2,
        }

    def touch(self, kind, *points):
        fingers = [point | {"id": finger} for finger, point in enumerate(points)]
        self._touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    def wait(self, condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline, self.sent[-5:]
            self.page.wait_for_timeout(20)

    def commands(self, wanted):
        self.wait(lambda: [frame for frame in self.sent if "vel" in frame][-1:] == [wanted])

    def is_silent(self):
        self.sent.clear()
        self.page.wait_for_timeout(250)
        return not any("vel" in frame for frame in self.sent)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_phone(browser):
    phones = []
    yield lambda url: phones.append(Phone(browser, url)) or phones[-1]
    for phone in phones:
        phone.page.context.close()
        assert not phone.errors


@pytest.fixture
def phone(served, open_phone):
    return open_phone(served.url)


def test_the_thumb_drives_the_robot_and_the_page_shows_it(twin, phone):
    scene = "document.getElementById('scene').toDataURL()"
    before = phone.page.evaluate(scene)
    phone.touch("touchStart", phone.point("#stick", up=0.9))
    phone.commands({"vel": 1, "yaw": 0})
    phone.wait(lambda: float(phone.page.inner_text("#speed").split()[0]) > 0.4)
    phone.touch("touchMove", phone.point("#stick", right=0.9))
    phone.wait(lambda: twin.world.plant.motion[0, 1] < -1.5)
    phone.touch("touchEnd")
    phone.commands(ZERO)
    assert phone.is_silent() and phone.page.evaluate(scene) != before
    expect(phone.page.locator("#latency")).to_contain_text("ms")
    expect(phone.page.locator("#battery")).to_have_text("100%")


def test_it_lets_go_on_touchcancel_blur_and_a_hidden_tab(phone):
    for interrupt in (
        lambda: phone.touch("touchCancel"),
        lambda: phone.page.evaluate("dispatchEvent(new Event('blur'))"),
        lambda: phone.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))"),
    ):
        phone.touch("touchStart", phone.point("#stick", right=-0.9))
        phone.commands({"vel": 0, "yaw": -1})
        interrupt()
        phone.commands(ZERO)
        assert phone.is_silent()
        phone.touch("touchStart", phone.point("#name"))
        phone.touch("touchEnd")


def test_keyboard_and_gamepad_drive_and_stop(phone):
    page = phone.page
    page.keyboard.down("ArrowUp"), page.keyboard.down("KeyA")
    phone.commands({"vel": 1, "yaw": -1})
    page.keyboard.up("ArrowUp"), page.keyboard.up("KeyA")
    phone.commands(ZERO)
    page.evaluate("pad.axes = [0, 1]")
    phone.commands({"vel": -1, "yaw": 0})
    page.evaluate("dispatchEvent(new Event('blur'))")
    phone.commands(ZERO)
    assert phone.is_silent()  # though the gamepad's stick is still over
    page.evaluate("pad.buttons[1].pressed = true")
    phone.shows("Stopped")
    page.tap("#start")
    expect(page.locator("#start")).to_be_hidden()
    page.keyboard.press("Space")
    phone.shows("Stopped")


def test_a_second_finger_stops_it_and_the_hand_stands_it_up(twin, phone):
    thumb = phone.point("#stick", up=0.9)
    phone.touch("touchStart", thumb)
    phone.touch("touchStart", thumb, phone.point("#stop"))
    phone.shows("Stopped")
    phone.touch("touchEnd")
    phone.wait(lambda: twin.world.plant.uprightness[0] < 0.5)
    phone.page.tap("#start")
    phone.shows("Stand me up")
    phone.page.tap("#stand")
    phone.shows("Balancing")
    phone.page.tap("#shove")
    phone.wait(lambda: {"hand": "shove"} in phone.sent)


def test_a_second_phone_watches(served, phone, open_phone):
    other = open_phone(served.url)
    phone.touch("touchStart", phone.point("#stick", right=0.5))
    other.shows("Watching")


def test_it_reconnects_with_one_socket_and_a_released_stick(twin, serve, open_phone):
    with serve(twin, "s3cret") as served:
        phone = open_phone(served.url)
        phone.touch("touchStart", phone.point("#stick", up=0.9))
    phone.shows("Reconnecting")
    phone.wait(lambda: len(phone.sockets) >= 4)
    with serve(twin, "s3cret", urlsplit(served.url).port):
        phone.shows("Balancing")
        phone.wait(lambda: sum(not socket.is_closed() for socket in phone.sockets) == 1)
        assert phone.is_silent()


def test_a_stop_pressed_while_the_robot_restarts_still_stops_it(twin, serve, open_phone):
    with serve(twin) as served:
        phone = open_phone(served.url)
    phone.shows("Reconnecting")
    phone.page.tap("#stop")
    twin.world.do("stand")
    twin.reboot()
    twin.circuit.imu.frozen = True  # which keeps it starting until the page is back
    with serve(twin, port=urlsplit(served.url).port):
        phone.shows("Keep me still")
        twin.circuit.imu.frozen = False
        phone.shows("Stopped")


def test_a_real_robots_page_fits_follows_its_limits_and_keeps_its_name_as_text(
    firmwares, serve, open_phone, monkeypatch
):
    name, kit = "<img src=x onerror=alert(1)>", firmwares["kit"]
    header = re.sub(r"MAX_SPEED \S+", "MAX_SPEED 0.25f", kit.header)
    twin = Twin(kit)
    twin.firmware = replace(kit, header=header, robot=kit.robot.updated({"name": name}))
    twin.world.do("stand")
    twin.reboot()
    monkeypatch.setattr(type(twin.world), "pose", None)
    with serve(twin) as served:
        page = open_phone(served.url).page
        expect(page.locator("#name")).to_contain_text(f"{name} · upright-")
        expect(page.locator("#hint")).to_contain_text("0.25 m/s")
        expect(page.locator("#shove")).to_be_hidden()
        expect(page.locator("#battery")).to_have_text("n/a")
        for width, height in ((320, 454), (568, 260), (740, 340), (1280, 800)):
            page.set_viewport_size({"width": width, "height": height})
            for control in ("#stick", "#stop"):
                expect(page.locator(control)).to_be_in_viewport(ratio=0.99)
                assert (
                    min(page.locator(control).bounding_box()[side] for side in ("width", "height"))
                    > 78
                )
