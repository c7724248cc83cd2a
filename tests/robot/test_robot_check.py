"""`upright check`, against twins that are not wired as their firmware believes."""

import itertools
import random

import pytest

from upright.errors import UprightError
from upright.models.board import SUGGESTED_PINS, Board, axis_between
from upright.models.editing import write_robot_file
from upright.models.robot import load_robot
from upright.robot.check import check
from upright.robot.twin import Twin
from upright.robot.twin.circuit import BASE

AXES = [sign + name for sign in "+-" for name in "xyz"]
MOUNTINGS = [
    (forward, axis_between(up, forward), up)
    for forward, up in itertools.product(AXES, AXES)
    if forward[1] != up[1]
]


def rewired(board, seed):
    rng = random.Random(seed)
    signs = {key: rng.choices([1, -1], k=2) for key in ("motor_signs", "encoder_signs")}
    swaps = {key: rng.random() < 0.5 for key in ("swap_motors", "swap_encoders")}
    return board.updated({"imu_axes": MOUNTINGS[seed], **signs, **swaps})


@pytest.fixture
def robot_file(tmp_path):
    write_robot_file(tmp_path / "my robot.toml", load_robot("kit"), "Built on a Sunday.")
    return tmp_path / "my robot.toml"


@pytest.mark.parametrize("seed", range(len(MOUNTINGS)))
def test_it_finds_every_mounting_and_any_signs(firmwares, robot_file, seed):
    kit = load_robot("kit")
    true = kit.model_copy(update={"board": rewired(kit.board, seed)})
    flashed = kit.board if seed % 2 else rewired(kit.board, 13)
    twin = Twin(firmwares["kit"], true, flashed_as=flashed, boot=False)
    assert check(twin.link(), robot_file) == true.board == load_robot(robot_file).board
    assert "Built on a Sunday." in robot_file.read_text()


@pytest.mark.parametrize(
    ("kind", "pins"), [("l298n", {"left_pwm": None}), ("drv8833", {"standby": 25})]
)
def test_each_bridge_balances_however_it_is_wired(firmwares, kind, pins):
    board = rewired(Board(kind=kind, pins=SUGGESTED_PINS[kind] | pins), 7)
    twin = Twin(firmwares["kit"], load_robot("kit").model_copy(update={"board": board}))
    twin.stick = (1, 0)
    twin.run(3)
    plant = twin.world.plant
    assert plant.motion[0] == pytest.approx([plant.dynamics.speed_limit, 0], abs=0.1)
    twin.link().send({"do": "stop"})
    twin.step()
    assert not any(twin.circuit.levels.values())


def test_a_built_in_robots_corrections_go_to_a_copy(firmwares, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    check(Twin(firmwares["bala2"]).link())
    assert "has it right" in capsys.readouterr().out and not list(tmp_path.iterdir())

    true = load_robot().updated({"board": {"motor_signs": (1, -1)}})
    check(Twin(firmwares["bala2"], true, flashed_as=Board()).link())
    assert "--robot bala2.toml" in capsys.readouterr().out
    assert load_robot("bala2.toml") == true
    with pytest.raises(UprightError, match=r"run upright check bala2\.toml"):
        check(Twin(firmwares["bala2"]).link())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"board": {"pins": {"right_encoder_b": 35}}}, "right encoder: the two counted 0 and 0"),
        ({"board": {"pins": {"left_pwm": 17}}}, "left motor: it did not turn"),
        ({"encoder": {"ticks_per_turn": 100}}, r"left encoder: (99|100|101) ticks in a turn"),
    ],
)
def test_faults_are_named_and_the_file_stays_as_it_was(firmwares, robot_file, change, message):
    kit, before = load_robot("kit"), robot_file.read_bytes()
    twin = Twin(firmwares["kit"], kit.updated(change), flashed_as=kit.board, boot=False)
    with pytest.raises(UprightError, match=message):
        check(twin.link(), robot_file)
    assert robot_file.read_bytes() == before and not twin.circuit.duty.any()


def test_a_missing_base_and_another_robots_file_are_named(firmwares, robot_file):
    twin = Twin(firmwares["bala2"], boot=False)
    del twin.circuit.chips[BASE]
    with pytest.raises(UprightError, match="motor base: nothing answers"):
        check(twin.link())
    with pytest.raises(UprightError, match="was flashed for bala2"):
        check(twin.link(), robot_file)
