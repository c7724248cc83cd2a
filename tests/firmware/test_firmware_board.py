"""The `[board]` table, and the project that is generated from it."""

import gzip
import os
import re
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import pytest

from upright.errors import UprightError
from upright.firmware.build import CORE, PAGE, Firmware
from upright.firmware.project import project_files, update_project, write_project
from upright.models.board import SUGGESTED_PINS, Board
from upright.models.robot import load_robot
from upright.robot.cable import BAUD
from upright.robot.messages import EXPLANATIONS
from upright.robot.twin.circuit import PWM_FULL
from upright.robot.twin.twin import FRAME_LIMIT


def wired(kind="tb6612", **pins):
    return Board.parse({"kind": kind, "pins": SUGGESTED_PINS[kind] | pins}, "robot.toml")


@pytest.mark.parametrize(
    ("kind", "pins", "message"),
    [
        ("tb6612", {"left_in1": 24}, "left_in1: GPIO 24 does not exist"),
        ("tb6612", {"sda": -1}, "sda: GPIO -1 does not exist"),
        ("tb6612", {"right_pwm": 6}, "right_pwm: GPIO 6 belongs to the flash chip"),
        ("tb6612", {"button": 3}, "button: GPIO 3 belongs to the USB serial port"),
        ("tb6612", {"left_pwm": 34}, "left_pwm: GPIO 34 is input-only"),
        ("tb6612", {"button": 36}, "button: GPIO 36 has no pull-up"),
        ("tb6612", {"left_encoder_a": 12}, "left_encoder_a: GPIO 12 must be low at power-up"),
        ("tb6612", {"scl": 2}, "scl: GPIO 2 must be low at power-up"),
        ("tb6612", {"right_in2": 21}, "sda and right_in2 both use GPIO 21"),
        ("tb6612", {"left_pwm": None}, "a tb6612 needs left_pwm"),
        ("drv8833", {"left_pwm": 25}, "a drv8833 has no left_pwm"),
        ("drv8833", {"right_in1": 14}, "right_in1: GPIO 14 is high while the ESP32 boots"),
        ("l298n", {"left_in2": 5, "left_pwm": 15}, "would run the left motor"),
        ("l298n", {"left_in2": True}, "left_in2 must be a number"),
    ],
)
def test_impossible_pins_are_refused_by_name(kind, pins, message):
    with pytest.raises(UprightError, match=message):
        wired(kind, **pins)


def test_pins_that_look_risky_but_work_are_accepted():
    assert wired(left_in1=14, left_encoder_a=34).pins.left_in1 == 14
    assert wired("drv8833", left_in1=14, standby=25).pins.standby == 25
    assert wired("l298n", left_pwm=None, right_pwm=None).pins.left_pwm is None


def test_pins_may_be_written_as_boards_label_them():
    assert wired(left_in1="26", left_in2="GPIO27", left_pwm="io 25") == wired()


def test_axes_may_be_spelled_loosely_but_not_mirrored():
    assert Board(kind=" BALA2", imu_axes=("Z", "-y", "x")).imu_axes == ("+z", "-y", "+x")
    with pytest.raises(UprightError, match=r"with \+x forward and \+z up, left is \+y"):
        Board.parse({"imu_axes": ["x", "-y", "z"]}, "robot.toml")


def test_a_controller_for_another_robot_is_refused():
    with pytest.raises(UprightError, match="made for another robot than kit, or before its file"):
        replace(Firmware.of(), robot=load_robot("kit"))


def test_the_project_holds_every_file_that_it_includes_and_the_page():
    files = project_files(Firmware.of())
    local = {name.name for name in files}
    for name, text in files.items():
        if name.parent.name == "core":
            assert set(re.findall(r'#include "(.+)"', text)) <= local | {"esp_attr.h"}
    packed = re.search(r"\{(.*)\}", files[Path("main/page.c")], re.DOTALL)[1]
    assert gzip.decompress(bytes(map(int, packed.split(",")))) == PAGE.read_bytes()


def test_a_project_never_replaces_the_users_files(tmp_path):
    (tmp_path / "platformio.ini").write_text("mine")
    with pytest.raises(UprightError, match="already in use"):
        write_project(Firmware.of(), tmp_path)
    assert (tmp_path / "platformio.ini").read_text() == "mine"


def test_an_update_rewrites_only_what_has_changed(tmp_path):
    firmware = Firmware.of()
    write_project(firmware, tmp_path)
    before = {path: path.stat().st_ino for path in tmp_path.rglob("*.[ch]")}
    rewired = firmware.robot.updated({"board": {"swap_motors": True}})
    update_project(replace(firmware, robot=rewired), tmp_path)
    assert [p.name for p in before if p.stat().st_ino != before[p]] == ["robot_values.h"]


@pytest.mark.skipif(
    not find_spec("platformio") and not os.environ.get("CI"), reason="no PlatformIO"
)
def test_platformio_accepts_the_project(tmp_path):
    write_project(Firmware.of(), tmp_path / "project")
    offline = {
        "PLATFORMIO_CORE_DIR": str(tmp_path / "core"),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "no",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    command = [sys.executable, "-m", "platformio", "project", "config", "--lint"]
    result = subprocess.run(
        command, cwd=tmp_path / "project", env=os.environ | offline, capture_output=True, text=True
    )
    assert result.returncode == 0 and "free from linting errors" in result.stdout


def test_python_and_the_page_agree_with_the_c():
    headers = "".join(path.read_text() for path in CORE.glob("*.h"))
    shared = {"SERIAL_BAUD": BAUD, "PORT_PWM_FULL": PWM_FULL, "FRAME_LIMIT": FRAME_LIMIT}
    for name, value in shared.items():
        assert re.search(rf"#define {name} {value}\b", headers)
    reasons = set(re.findall(r'\[REASON_\w+\] = "(\w+)"', (CORE / "message.c").read_text()))
    assert reasons == set(EXPLANATIONS)
    assert all(re.search(rf'\b{reason}(: "|"\))', PAGE.read_text("utf-8")) for reason in reasons)
