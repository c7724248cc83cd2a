"""Identification of twins whose true numbers it is not told."""

import math

import pytest

from upright.errors import UprightError
from upright.models.dynamics import Dynamics
from upright.models.guessing import UNMEASURED
from upright.models.robot import PERIOD, load_robot
from upright.robot.identify import identify
from upright.robot.record import record, record_excitation
from upright.robot.twin import Twin
from upright.training.bot_lqr import design_lqr

HIDDEN = {
    "bala2": {"free_speed": 420, "lag": 0.07, "delay": 0.007, "dead_band": 0.06, "mismatch": 0.05},
    "porter": {"free_speed": 230, "lag": 0.035, "delay": 0.022, "friction": 0.08, "stiction": 0.05},
}


@pytest.fixture(scope="module", params=HIDDEN)
def twin_logs(request, tmp_path_factory):
    guess = load_robot(request.param).updated({"guesses": [*UNMEASURED, "motor.stall_torque"]})
    body = {"com_forward": -0.07 * guess.body.com_height}
    truth = guess.updated(
        {"motor": HIDDEN[request.param], "body": body, "imu": {"gyro_bias": 0.02}}
    )
    folder, twin = tmp_path_factory.mktemp("logs"), Twin(design_lqr(guess), truth)
    link, twin.stick = twin.link(), (0.4, 0.3)
    driving = record(link, folder / "driving.csv", seconds=12).path
    twin.stick = None
    return guess, truth, record_excitation(link, folder / "lifted.csv").path, driving


def test_hidden_numbers_are_recovered(twin_logs):
    guess, truth, *logs = twin_logs
    result = identify(logs, guess)
    found, real = result.robot.motor, truth.motor
    assert result.undetermined == {}
    assert found.free_speed == pytest.approx(real.free_speed, rel=0.01)
    assert found.lag == pytest.approx(real.lag, rel=0.05)
    assert found.delay == pytest.approx(real.delay, abs=PERIOD / 2)
    for share in ("dead_band", "friction", "stiction", "mismatch"):
        assert getattr(found, share) == pytest.approx(getattr(real, share), abs=0.008)
    assert result.robot.imu.gyro_bias == pytest.approx(0.02, abs=0.005)
    assert Dynamics(result.robot).balance_pitch == pytest.approx(math.atan(0.07), abs=0.004)
    assert result.robot.guesses == ("motor.stall_torque",)


def test_balancing_alone_leaves_the_motors_as_they_were(twin_logs):
    guess, _, _, driving = twin_logs
    result = identify([driving], guess)
    assert set(result.findings.found) == {"balance_point", "imu.gyro_bias"}
    assert result.robot.motor == guess.motor
    assert "record --excite" in result.undetermined["motor.lag"]


def test_lost_rows_and_a_cut_off_end(twin_logs, tmp_path):
    guess, truth, lifted, _ = twin_logs
    lines = lifted.read_text().splitlines()
    kept = [line for n, line in enumerate(lines) if n % 37 != 36 and not 2500 < n < 2560]
    (tmp_path / "patchy.csv").write_text("\n".join(kept)[:-70])
    found = identify([tmp_path / "patchy.csv"], guess).robot.motor
    assert found.lag == pytest.approx(truth.motor.lag, rel=0.05)


def test_a_moment_of_balancing_is_not_enough(twin_logs, tmp_path):
    guess, _, _, driving = twin_logs
    (tmp_path / "short.csv").write_text("\n".join(driving.read_text().splitlines()[:600]))
    with pytest.raises(UprightError, match="unbroken balancing"):
        identify([tmp_path / "short.csv"], guess)
