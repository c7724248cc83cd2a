"""Writing, editing, judging and drawing robot files."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.image import imread

from upright.cli import main
from upright.errors import UprightError
from upright.models.dynamics import Dynamics
from upright.models.editing import update_robot_file, write_robot_file
from upright.models.feasibility import obstacles, refuse_if_unbalanceable
from upright.models.guessing import UNMEASURED, describe
from upright.models.measurements import Measurements
from upright.models.robot import BUILT_IN, load_robot

KIT = (BUILT_IN / "kit.toml").read_text("utf-8")
QUICK = settings(derandomize=True, max_examples=30, deadline=None, database=None)
CHANGES = {"motor": {"lag": 0.0625, "mismatch": 0.03}, "limits": {"speed": 0.3}, "guesses": []}


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def dotted(text):
    head, *tables = re.split(r"(?m)^\[([\w.]+)\].*\n", text)
    pairs = zip(tables[::2], tables[1::2], strict=True)
    return head + "".join(re.sub(r"(?m)^(\w+ =)", rf"{name}.\1", body) for name, body in pairs)


SAVED = {
    "plain": KIT,
    "windows": "\ufeff" + KIT.replace("\n", "\r\n"),
    "capitals": KIT.replace("[motor]", "[MOTOR]").replace("lag =", "Lag ="),
    "dotted keys": dotted(KIT),
    "inline table": re.sub(
        r"(?s)(.*?)(\[body\].*)\[motor\].*(\[encoder\].*)",
        r"\1motor = {free_speed = 330, stall_torque = 0.35, lag = 0.04}  # mine\n\2\3",
        KIT,
    ),
    "no final newline": KIT.rstrip(),
}


@pytest.mark.parametrize("text", SAVED.values(), ids=SAVED)
def test_an_update_keeps_comments_and_line_endings(tmp_path, text):
    path = tmp_path / "robot.toml"
    path.write_bytes(text.encode())
    expected = load_robot(path).updated(CHANGES)
    assert update_robot_file(path, CHANGES) == load_robot(path) == expected
    after = path.read_bytes().decode()
    assert set(re.findall("#[^\r\n]*", text)) <= set(re.findall("#[^\r\n]*", after))
    assert after.count("\r\n") == (after.count("\n") if "\r\n" in text else 0)


def test_an_invalid_update_changes_nothing(tmp_path):
    path = tmp_path / "robot.toml"
    path.write_text(KIT, "utf-8")
    with pytest.raises(UprightError, match=r"robot.toml: motor.lag"):
        update_robot_file(path, {"motor": {"lag": -1}})
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text("utf-8") == KIT
    with pytest.raises(UprightError, match="built in"):
        update_robot_file(BUILT_IN / "kit.toml", {})


@QUICK
@given(st.text(st.characters(categories=["L", "P", "S", "Zs"]), min_size=1, max_size=20), st.text())
def test_any_name_and_heading_stay_text(tmp_path_factory, name, heading):
    path = tmp_path_factory.getbasetemp() / "named.toml"
    robot = load_robot("porter").updated({"name": name})
    write_robot_file(path, robot, heading)
    assert load_robot(path) == robot


def test_new_marks_only_what_was_not_given():
    given = "--mass 1.2 --size .08 .15 .2 --com-height .07 --wheel-diameter .065 --track .19 "
    given += "--free-speed 280 --stall-torque .4 --gear-ratio 34 --board DRV8833 --pins SDA 16"
    assert main(["robot", "new", "tall.toml", *given.split()]) == 0
    robot = load_robot("tall.toml")
    assert (robot.name, robot.wheels.radius, robot.motor.free_speed) == ("tall", 0.0325, 280)
    assert Dynamics(robot).mass == pytest.approx(1.2)
    assert (robot.board.kind, robot.board.pins.sda) == ("drv8833", 16)
    assert robot.encoder.ticks_per_turn == 44 * 34
    unsaid = ("wheels.width", "wheels.mass", "encoder.ticks_per_turn", "imu.position")
    assert robot.guesses == (*unsaid, *UNMEASURED)
    assert robot.imu.position == (0, 0, 0.07)


@pytest.mark.parametrize("height", [0.15, 0, -0.01])
def test_new_takes_the_imus_height(height):
    assert main(["robot", "new", "--imu-height", str(height)]) == 0
    robot = load_robot("robot.toml")
    assert robot.imu.position == (0, 0, height)
    assert "imu.position" not in robot.guesses


def test_new_copies_a_built_in_robot_and_overwrites_nothing(capsys):
    assert main(["robot", "new", "--like", "porter"]) == 0
    assert main(["robot", "new"]) == 1
    assert "exists already" in capsys.readouterr().err
    assert load_robot("robot.toml").fingerprint == load_robot("porter").fingerprint


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--wheel-diameter 65", "in metres: 65 mm is 0.065"),
        ("--mass 120 --size .05 .05 .08", "in kg: 120 g is 0.12"),
        ("--mass nan", "above 0"),
        ("--mass 1 --wheel-mass 0.6", "outweigh"),
        ("--pins sda 26", "sda and left_in1 both use GPIO 26"),
    ],
)
def test_new_refuses_slips(arguments, cause, capsys, tmp_path):
    assert main(["robot", "new", *arguments.split()]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@QUICK
@given(st.floats(0.05, 30))
def test_a_robot_guessed_from_its_mass_alone_can_balance(mass):
    assert obstacles(describe("robot", Measurements(mass=mass))) == []


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"motor": {"stall_torque": 0.004}}, "too weak"),
        ({"motor": {"free_speed": 8}}, "too slow"),
        ({"motor": {"delay": 0.1}}, "faster than it can react"),
        ({"encoder": {"ticks_per_turn": 11}}, "too coarse"),
        ({"body": {"com_forward": 0.1}}, "further ahead than it is high"),
    ],
)
def test_each_obstacle_is_named_alone(changes, reason):
    robot = load_robot("kit").updated(changes)
    assert len(obstacles(robot)) == 1
    with pytest.raises(UprightError, match=f"kit cannot balance: .*{reason}"):
        refuse_if_unbalanceable(robot)


def test_show_draws_and_says_why_not(tmp_path, capsys):
    robot = load_robot("kit").updated({"name": r"$\bad$ 名", "motor": {"stall_torque": 0.004}})
    write_robot_file(tmp_path / "weak.toml", robot)
    assert main(["robot", "show", "weak.toml"]) == 1
    printed = capsys.readouterr()
    assert "top speed      1.17 m/s" in printed.out
    assert "too weak" in printed.err
    colours = np.round(imread("weak-drawing.png")[..., :3] * 255)
    assert (colours == (0x33, 0x33, 0x33)).all(axis=-1).mean() > 0.01  # the tyres
