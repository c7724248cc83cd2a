"""`upright identify` on other people's logs."""

import json
import math
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from motor_logs import (
    DEAD_BAND,
    DELAY,
    FREE_RPM,
    FRICTION,
    LAG,
    LEFT_RPM,
    MISMATCH,
    PWM,
    RIGHT_RPM,
    TICKS,
    plain_log,
    run_motors,
    table,
)

from upright.cli import main
from upright.errors import UprightError
from upright.models.robot import BUILT_IN, load_robot
from upright.robot.identify import Hints, identify
from upright.robot.identify.logs import Logs

M = run_motors()
NOISE = np.random.default_rng(1).standard_normal(len(M["time"]))
LONG_SWEEP = table({"pwm": PWM, "left_rpm": LEFT_RPM, "right_rpm": RIGHT_RPM})


@pytest.fixture
def log(tmp_path):
    def write(text, name="log.csv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


def read(path, **hints):
    logs = Logs()
    logs.add(path, Hints(**hints), load_robot())
    return logs


def assert_recovered(result, speed=FREE_RPM, lag=LAG, delay=True):
    motor = result.robot.motor
    assert {"motor.free_speed", "motor.lag"} <= set(result.findings.found)
    assert motor.free_speed == pytest.approx(speed, rel=0.015)
    assert motor.lag == pytest.approx(lag, rel=0.08)
    if delay:
        assert "motor.delay" in result.findings.found
    if "motor.delay" in result.findings.found:
        assert motor.delay == pytest.approx(DELAY, abs=0.003)


def test_every_motor_number_is_recovered(log):
    result = identify([log(plain_log())])
    assert_recovered(result)
    motor = result.robot.motor
    assert (motor.dead_band, motor.friction) == pytest.approx((DEAD_BAND, FRICTION), abs=0.005)
    assert motor.mismatch == pytest.approx(MISMATCH, abs=0.003)
    assert {"imu.gyro_bias", "balance_point"} <= set(result.undetermined)


@pytest.mark.parametrize(("rate", "jitter"), [(50, 0.4), (1000, 0), (20, 0.1)])
def test_other_rates_and_uneven_time(log, rate, jitter):
    assert_recovered(identify([log(plain_log(rate=rate, jitter=jitter))]), delay=rate > 20)


def test_a_duty_that_is_logged_after_it_has_acted(log):
    m = run_motors(rate=25)
    late = {"time_s": m["time"][1:], "duty": m["duty"][:-1], "rpm": m["rpm_left"][1:]}
    result = identify([log(table(late))])
    assert_recovered(result, speed=FREE_RPM * (1 + MISMATCH / 2), delay=False)
    assert "after it has acted" in result.undetermined["motor.delay"]


def test_a_slow_motor(log):
    text = plain_log(rate=25, hold=2, lag=0.4)
    assert_recovered(identify([log(text)]), lag=0.4, delay=False)


def test_a_driver_that_coasts(log):
    result = identify([log(plain_log(coasts=True))])
    assert_recovered(result)
    assert any("coast" in note for note in result.notes)


def test_noise_and_glitches_on_one_wheel(log):
    rpm = M["rpm_left"] + 6 * NOISE
    rpm[50::300] = 3000
    result = identify([log(table({"t [s]": M["time"], "duty": M["duty"], "rpm": rpm}))])
    assert_recovered(result, speed=FREE_RPM * (1 + MISMATCH / 2))
    assert result.undetermined["motor.mismatch"] == "needs both wheels"


def test_counts_that_run_backwards_and_overflow(log):
    counts = (np.floor(-M["turns_right"] * TICKS) + 32768 - 32500) % 65536 - 32768
    columns = {"millis": M["time"] * 1000, "pwmR": np.round(M["duty"] * 255), "encR": counts}
    assert np.ptp(counts) > 60_000
    assert_recovered(identify([log(table(columns))]), speed=FREE_RPM * (1 - MISMATCH / 2))


def test_one_step_from_rest_gives_the_lag_but_not_the_dead_band(log):
    result = identify([log(plain_log(steps=(0.5, 0.5)))])
    assert result.robot.motor.lag == pytest.approx(LAG, rel=0.08)
    assert {"motor.free_speed", "threshold", "motor.friction"} <= set(result.undetermined)
    assert result.robot.motor.free_speed == load_robot().motor.free_speed


def test_steps_from_rest_do_not_show_the_stiction(log):
    paths = [log(plain_log(steps=(duty,) * 3), f"{duty}.csv") for duty in (0.3, 0.6, 1)]
    result = identify(paths)
    assert_recovered(result)
    assert "motor.stiction" in result.undetermined


def test_a_rising_staircase_cannot_tell_dead_band_from_friction(log):
    result = identify([log(plain_log(steps=(0, 0.2, 0.4, 0.6, 0.8, 1)))])
    assert_recovered(result)
    assert result.findings.found["threshold"].value == pytest.approx(0.088, abs=0.005)
    assert {"motor.dead_band", "motor.friction"} <= set(result.undetermined)


def decimal_commas(text):
    return text.replace(",", ";").replace(".", ",")


SAVED = {
    "semicolons and decimal commas": decimal_commas,
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "   "),
    "spreadsheet": lambda text: "\ufeffsep=,\r\n" + text.replace("\n", ",,\r\n"),
    "quoted decimal commas": lambda text: re.sub(
        r"[^,\n]+", lambda cell: '"' + cell[0].replace(".", ",") + '"', text
    ),
    "title": lambda text: "Motor test: time, duty, rpm\nrate,200\n,,,\n" + text,
    "capitals": str.upper,
    "comment mark": lambda text: "# " + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,,\n"),
    "units row": lambda text: "Time,Duty,Speed L,Speed R\ns,-,rpm,rpm\n" + text.split("\n", 1)[1],
    "chatter": lambda text: text.replace("\n2,", "\nbattery low\n" + text[:31] + "2,"),
    "cut in a row": lambda text: text + "8,0",
    "no final newline": str.rstrip,
    "negatives in brackets": lambda text: re.sub(r",-([^,\n]+)", r",(\1)", text),
    "a serial monitor's stamps": lambda text: re.sub(r"(?m)^(?=.)", "12:00:01.250 -> ", text),
    "minus signs": lambda text: text.replace("-", "\N{MINUS SIGN}"),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_however_it_is_saved_it_reads_the_same(log, save):
    clean, saved = read(log(plain_log(), "clean.csv")), read(log(save(plain_log())))
    assert len(saved.traces) == 2
    for ours, theirs in zip(clean.traces, saved.traces, strict=True):
        assert ours.side == theirs.side
        for name in ("time", "duty", "motion"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_decimal_commas_that_only_begin_late(log):
    rows = [f"{ms};0;0" for ms in range(2000)] + ["2000;1;12,500", "2001;1;13,25", "2002;1;14"]
    (trace,) = read(log("\n".join(["time_ms;duty;rad/s", *rows, ""]))).traces
    assert trace.motion[-3:].tolist() == [12.5, 13.25, 14]


def test_a_number_that_is_cut_off_is_not_believed(log):
    (sweep,) = read(log("duty,rpm\n0.2,90\n0.5,240\n0.8,390\n1,4")).sweeps
    assert sweep.duty.tolist() == [0.2, 0.5, 0.8]


CLOCK = [f"2025-03-01T12:00:{seconds:06.3f}" for seconds in M["time"]]
TIME, DUTY, RPM = M["time"], M["duty"], M["rpm_left"]
NAMED = [
    ({"Time (ms)": TIME * 1e3, "Duty (%)": DUTY * 100, "omega [rad/s]": RPM * math.tau / 60}, {}),
    ({"t_us": TIME * 1e6, "PWM (0-4095)": DUTY * 4095, "speed °/s": RPM * 6}, {}),
    ({"time": TIME * 1e3, "cmd": DUTY, "target_rpm": TIME, "wheelSpeedRpm": RPM}, {}),
    ({"timestamp": CLOCK, "u": DUTY * 1023, "vel_m_s": RPM * math.tau / 60 * 0.0225}, {}),
    ({"ms": TIME * 1e3, "pwm": DUTY * 255, "pulses": RPM // 9, "rpm": RPM}, {}),
    ({"time": [f"01/03/25 {c[11:]}" for c in CLOCK], "volts (0-7.4)": DUTY * 7.4, "rpm": RPM}, {}),
    ({"time": [c[14:] for c in CLOCK], "duty": DUTY, "mm/s": RPM * math.tau / 60 * 22.5}, {}),
    ({"Time (min)": TIME / 60, "duty": DUTY, "rpm": RPM}, {}),
    ({"time_s": TIME // 0.05, "duty": DUTY, "rpm": RPM}, {"rate": 200}),
    ({"pwm": DUTY * 255, "ticks/s": RPM / 60 * TICKS}, {"rate": 200}),
    (
        {"Zeit": TIME * 1e3, "Spannung": DUTY * 12, "Drehzahl": RPM / 60},
        {
            "columns": {"time": "zeit", "duty": "Spannung", "speed": "3"},
            "units": {"time": "ms", "speed": "rev/s"},
            "full_duty": 12,
        },
    ),
]


@pytest.mark.parametrize(("columns", "hints"), NAMED, ids=[",".join(c) for c, _ in NAMED])
def test_names_and_units(log, columns, hints):
    (trace,) = read(log(table(columns, digits=".9g")), **hints).traces
    np.testing.assert_allclose(trace.time - trace.time[0], TIME, atol=1e-6)
    np.testing.assert_allclose(trace.duty, DUTY, atol=1e-6)
    np.testing.assert_allclose(trace.motion, RPM * math.tau / 60, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "a_turn"),
    [
        ("encoder", TICKS),
        ("enc_m1", TICKS),
        ("encoder (deg)", 360),
        ("encoder_rad", math.tau),
        ("encoder revs", 1),
        ("encoder (mm)", math.tau * 22.5),
    ],
)
def test_an_encoder_counts_ticks_only_if_it_names_no_other_unit(log, name, a_turn):
    (trace,) = read(log(steps(duty=DUTY, **{name: M["turns_left"] * a_turn}))).traces
    np.testing.assert_allclose(trace.motion, M["turns_left"] * math.tau, rtol=1e-5)


def test_a_log_without_a_header_is_mapped_by_number(log):
    path = log(plain_log().split("\n", 1)[1])
    columns = {"time": "1", "duty": "2", "speed_left": "3", "speed_right": "4"}
    left, _ = read(path, columns=columns, units={"speed": "rpm"}).traces
    np.testing.assert_allclose(left.time, TIME)


def wide(delimiter):
    rows = {"PWM": PWM, "Left rpm": LEFT_RPM, "Right rpm": RIGHT_RPM}
    return [delimiter.join([name, *map(str, values)]) for name, values in rows.items()]


SWEEPS = {
    "long": LONG_SWEEP,
    "long, with a title and decimal commas": "BALA2 sweep\n" + decimal_commas(LONG_SWEEP),
    "thousands": decimal_commas(LONG_SWEEP).replace("1023", "1.023"),
    "a row for each wheel": table(
        {"wheel": ["Left"] * 7 + ["Right"] * 7, "pwm": PWM * 2, "rpm": LEFT_RPM + RIGHT_RPM}
    ),
    "read every two seconds": table(
        {"time_s": range(0, 14, 2), "pwm": PWM, "rpm_l": LEFT_RPM, "rpm_r": RIGHT_RPM}
    ),
    "wide": "\n".join(wide(",")),
    "wide, with a title and decimal commas": "Motors\n" + decimal_commas("\n".join(wide(","))),
    "markdown": "| {} |\n|---|---|\n| {} |\n| {} |\n".format(*wide(" | ")),
}


@pytest.mark.parametrize("text", SWEEPS.values(), ids=SWEEPS)
def test_a_real_sweep(log, text):
    result = identify([log(text)])
    motor, threshold = result.robot.motor, result.findings.found["threshold"].value
    assert motor.free_speed / (1 - threshold) / 1023 == pytest.approx(0.50, abs=0.005)
    assert threshold * 1023 == pytest.approx(30, abs=3)
    assert motor.dead_band + motor.friction == pytest.approx(threshold, rel=0.02)
    assert 0.03 < motor.mismatch < 0.05
    assert {"motor.lag", "motor.delay"} <= set(result.undetermined)
    assert "0.499 rpm per PWM unit" in str(result)
    assert not any("incomplete" in note for note in result.notes)


def steps(**columns):
    return table({"time_s": TIME, **columns})


REFUSED = {
    "is empty": "\n\n",
    "no column is named like a duty": steps(a=DUTY, rpm=RPM),
    "'speed' has no unit": steps(duty=DUTY, speed=RPM),
    "'time' has no unit": table({"time": TIME * 200, "duty": DUTY, "rpm": RPM}),
    "what is full power": steps(pwm=DUTY * 200, rpm=RPM),
    "both 'rpm1' and 'rpm2'": steps(duty=DUTY, rpm1=RPM, rpm2=RPM),
    "which duty drives which wheel": steps(duty_left=DUTY, duty_right=DUTY, rpm=RPM),
    "it has no time": table({"duty": DUTY, "rpm": RPM}),
    "time does not rise": table({"time_s": TIME[::-1], "duty": DUTY, "rpm": RPM}),
    "duty is always 0": steps(duty=0 * DUTY, rpm=NOISE),
    "duty never changes": steps(duty=0 * DUTY + 1, rpm=300 + NOISE),
    "never turns": steps(duty=DUTY, ticks=0 * DUTY + 17),
    "no motor fits": steps(duty=DUTY, rpm=np.abs(RPM)),
    "motor's shaft": steps(duty=DUTY, motor_rpm=RPM * 30),
    "running totals": steps(duty=DUTY, ticks=np.round(RPM / 10)),
    "balancing robot's": steps(duty=NOISE / 9, rpm=RPM, pitch=NOISE),
    "read in two ways": 'pwm,rpm\n100,"1,200"\n200,"2,400"\n255,"3,100"\n',
    "decimal commas between commas": "time_s,duty,rpm\n0,005,0,5,12,5\n0,010,0,5,20,5\n",
    "it has 1.200": "duty %;rpm\n20;400\n40;800\n60;1.200\n80;1.600\n100;2.000\n",
    "only one line": "time_s,duty,rpm\n",
    "come in bursts": table(
        {"time_s": TIME // 0.02 * 0.02 + TIME / 1e3, "duty": DUTY, "rpm": RPM}, digits=".9g"
    ),
    "left or right in each row": SWEEPS["a row for each wheel"].replace("Left", "Links"),
    "the speed at 600 fits worst": LONG_SWEEP.replace("290.8", "209.8"),
    "motor.delay needs": table({"time_ms": TIME * 100, "duty": DUTY, "rpm": RPM}),
    "only 2 of the duties": "duty,rpm\n0,0\n0.5,100\n1,220\n",
    "such as 'fast'": steps(duty=["fast"] * len(DUTY), rpm=RPM),
    "newer format": steps(duty=DUTY, rpm=RPM, log_format=0 * DUTY + 2),
    "longer than the limit": "x" * 20_000,
}


@pytest.mark.parametrize(("cause", "text"), REFUSED.items(), ids=REFUSED)
def test_a_bad_log_names_the_cause_and_changes_nothing(log, cause, text, capsys, monkeypatch):
    original = (BUILT_IN / "bala2.toml").read_text("utf-8")
    robot, path = log(original, "robot.toml"), log(text)
    monkeypatch.chdir(path.parent)
    assert main(["identify", str(path), "--robot", str(robot)]) == 1
    assert cause in capsys.readouterr().err
    assert robot.read_text("utf-8") == original
    assert set(path.parent.iterdir()) == {robot, path}


def test_the_command_updates_the_file_and_keeps_its_comments(log, capsys, monkeypatch):
    original = (BUILT_IN / "kit.toml").read_text("utf-8")
    robot, path = log(original, "my röbot.toml"), log(plain_log())
    monkeypatch.chdir(path.parent)
    assert main(["identify", str(path), "--robot", str(robot), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["found"]["motor.lag"]["value"] == pytest.approx(LAG, rel=0.05)
    updated = load_robot(robot)
    assert updated.motor.free_speed == pytest.approx(FREE_RPM, rel=0.01)
    assert "motor.lag" not in updated.guesses
    assert set(re.findall("#.*", original)) <= set(re.findall("#.*", robot.read_text("utf-8")))
    assert robot.with_suffix(".toml.1").read_text("utf-8") == original
    assert (path.parent / "log-fit.png").read_bytes().startswith(b"\x89PNG")


def test_held_out_data_is_not_fitted(log):
    """Spoiling only a held-out clip must show as a miss, and not move the simulated curve."""
    spoilt = np.where((TIME > 3.1) & (TIME < 3.4), RPM * 0.7, RPM)
    paths = log(steps(duty=DUTY, rpm=RPM), "a.csv"), log(steps(duty=DUTY, rpm=spoilt), "b.csv")
    (clean,), (other,) = (identify([path]).findings.comparisons for path in paths)
    np.testing.assert_array_equal(clean.simulated, other.simulated)
    assert np.nanmax(np.abs(other.measured - other.simulated)) > 30


CELLS = st.sampled_from(["", "0", "1", "-1", "0.5", "1,5", "1e400", "nan", "x", '"', "255", "9:9"])


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.sampled_from(["time_s,duty,rpm", "pwm,rpm,wheel", "t,pwm,ticks", "duty,rpm", "rpm"]),
    st.lists(st.lists(CELLS, min_size=2, max_size=4), max_size=12),
)
def test_junk_gets_a_message_or_a_valid_robot(tmp_path_factory, header, rows):
    path = tmp_path_factory.getbasetemp() / "junk.csv"
    path.write_text("\n".join([header, *map(",".join, rows)]))
    try:
        result = identify([path])
    except UprightError as error:
        assert str(error)
    else:
        assert result.robot.motor.free_speed > 0
