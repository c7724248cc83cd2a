"""`upright check`: a guided bring-up, which writes what it finds to the robot file."""

import itertools
import shlex
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from upright.errors import UprightError
from upright.models.board import SIDES, Board
from upright.models.editing import update_robot_file
from upright.models.robot import BUILT_IN, PERIOD, Robot, load_robot
from upright.network import Floats
from upright.robot import wiring
from upright.robot.link import Link
from upright.robot.messages import Hello, Sample
from upright.robot.operator import LIFT, Operator, press_enter, run_routine
from upright.settings import locate

IMU_NAMES = {
    0x19: "MPU6886",
    0x68: "MPU6050",
    0x70: "MPU6500",
    0x71: "MPU9250",
    0x73: "MPU9255",
    0x98: "ICM20689",  # on some boards that are sold as an MPU6050
}
INFERENCE_LIMIT = 2500  # µs; the bus needs most of the other half of a period
WINDOW = round(0.4 / PERIOD)  # samples to average
TIPPED = 0.6  # the cosine of 53°
TIPPING_PATIENCE = round(60 / PERIOD)


def check(
    link: Link, robot: str | Path = "bala2", confirm: Callable[[str], None] = press_enter
) -> Board:
    """Test the robot on `link`, and return its true wiring.

    Corrections go to the robot file or, for a built-in robot, to a copy in the current folder.
    """
    described, source = load_robot(robot), locate(robot, BUILT_IN, "robot")
    target = Path(source.name) if source.resolve().parent == BUILT_IN.resolve() else source
    if target != source and target.exists():
        raise UprightError(f"{target} is here; to check against it, run upright check {target}")
    link.wait(3, lambda: link.status().state != "starting")
    hello = link.hello()
    flashed, filed = hello.robot.board, described.board
    if filed is None or (filed.kind, filed.pins) != (flashed.kind, flashed.pins):
        raise UprightError(
            f"{link.name} was flashed for {hello.robot.name}, whose board or pins are not "
            f"{described.name}'s; name its robot file, or flash it again"
        )
    _check_boot(hello)

    operator = Operator(link, hello.robot.twin, confirm)
    operator.take_hold("Pick the robot up and hold it upright and still")
    found = _find_axes(operator, flashed)
    by_hand = [_turn_by_hand(operator, side, described) for side in SIDES]
    found |= wiring.encoders(flashed, by_hand)
    found |= wiring.motors(flashed, by_hand, _run_motors(operator, described))

    true = flashed.updated(found)
    _report(true)
    if changes := {key: value for key, value in found.items() if getattr(filed, key) != value}:
        update_robot_file(source, {"board": changes}, target)
        print(f"Wrote {', '.join(changes)} to {target}.")
    if true == flashed:
        print("The firmware has it right. Press its button or Start on its page, and stand it up.")
    else:
        name = shlex.quote(str(target if changes else robot))
        print(f"The firmware has it wrong. Flash it again with --robot {name}")
    return true


def _check_boot(hello: Hello) -> None:
    if not hello.self_test:
        raise UprightError("test vectors: the controller gets them wrong on this chip")
    print("test vectors    passed")
    if hello.inference_us > INFERENCE_LIMIT:
        raise UprightError(f"inference takes {hello.inference_us} µs; train a smaller network")
    timing = "not timed in the twin" if hello.robot.twin else f"{hello.inference_us} µs"
    print(f"inference       {timing}")
    if hello.imu_id not in IMU_NAMES:
        answer = f"a chip answers as {hello.imu_id:#04x}" if hello.imu_id else "nothing answers"
        raise UprightError(f"IMU: {answer}; expected one of {', '.join(IMU_NAMES.values())}")
    print(f"IMU             {IMU_NAMES[hello.imu_id]}")
    if not hello.base_found:
        raise UprightError("motor base: nothing answers; switch it on, and seat the Fire on it")
    if hello.robot.board.pins is None:
        print("motor base      found")


def _samples(link: Link) -> Iterator[Sample]:
    """Those from now on, without any that piled up during a prompt."""
    first = link.status().step
    for sample in (sample for batch in link.log() for sample in batch.samples):
        if sample.step > first:
            if sample.state != "stopped":
                raise UprightError("the robot restarted or was started; run the check again")
            yield sample


def _acceleration(sample: Sample) -> Floats:
    return np.array([sample.accel_x, sample.accel_y, sample.accel_z])


def _ticks(sample: Sample) -> Floats:
    return np.array([sample.ticks_left, sample.ticks_right], float)


def _find_axes(operator: Operator, flashed: Board) -> dict[str, Any]:
    samples = _samples(operator.link)
    recent = deque(map(_acceleration, itertools.islice(samples, WINDOW)), WINDOW)
    upright, rotation, last, resting = np.mean(recent, axis=0), np.zeros(3), next(samples), 0
    operator.tell("Tip it forwards until its front faces the floor, and hold it there", "tip")
    for sample in itertools.islice(samples, TIPPING_PATIENCE):
        gyro = np.array([sample.gyro_x, sample.gyro_y, sample.gyro_z])
        rotation += gyro * (sample.step - last.step) * PERIOD
        last, resting = sample, (resting + 1 if np.linalg.norm(gyro) < 0.3 else 0)
        recent.append(_acceleration(sample))
        if resting >= WINDOW and (tipped := np.mean(recent, axis=0)) @ upright < TIPPED * (
            upright @ upright
        ):
            return wiring.imu_axes(flashed, upright, tipped, rotation)
    raise UprightError("the IMU did not see the robot tip over and come to rest")


def _turn_by_hand(operator: Operator, side: str, robot: Robot) -> wiring.Turn:
    before, expected = _ticks(next(_samples(operator.link))), robot.encoder.ticks_per_turn
    operator.ask(
        f"Turn its {side} wheel by hand, exactly once round, the way that it rolls forwards",
        f"turn_{side}_wheel",
    )
    change = _ticks(next(_samples(operator.link))) - before
    if (turn := wiring.which_turned(change, least=3)) is None:
        raise UprightError(
            f"{side} encoder: the two counted {change[0]:.0f} and {change[1]:.0f}; "
            "turn only that wheel, and look at the encoder's power and both its signal wires"
        )
    if not 0.8 < abs(turn.ticks) / expected < 1.25:
        raise UprightError(
            f"{side} encoder: {abs(turn.ticks)} ticks in a turn, but encoder.ticks_per_turn is "
            f"{expected:g}; if the turn was whole, correct that and train again"
        )
    return turn


def _run_motors(operator: Operator, robot: Robot) -> list[wiring.Turn]:
    operator.ask(LIFT, "lift")
    samples = [sample for batch in run_routine(operator.link, "test") for sample in batch.samples]
    turns = []
    for side in SIDES:
        pulse = [sample for sample in samples if getattr(sample, f"duty_{side}")]
        change = _ticks(pulse[-1]) - _ticks(pulse[0]) if pulse else np.zeros(2)
        if (turn := wiring.which_turned(change, robot.encoder.ticks_per_turn / 20)) is None:
            raise UprightError(
                f"{side} motor: it did not turn one wheel; look at its wires and the motors' supply"
            )
        turns.append(turn)
    return turns


def _report(board: Board) -> None:
    print("IMU axes        {} forward, {} left, {} up".format(*board.imu_axes))
    for part, signs, swapped in (
        ("encoders", board.encoder_signs, board.swap_encoders),
        ("motors", board.motor_signs, board.swap_motors),
    ):
        print(f"{part:16}left {signs[0]:+d}, right {signs[1]:+d}{', sides swapped' * swapped}")
