"""`upright record` and `upright monitor`, over real pyserial and real sockets."""

import csv
import os
import resource
import subprocess
import sys
import time

import numpy as np
import pytest

from upright.cli import main
from upright.errors import UprightError
from upright.robot.cable import SerialLink
from upright.robot.record import COLUMNS, record, record_excitation
from upright.robot.twin.circuit import IMU
from upright.robot.twin.terminal import Terminal


class SteppedCable(SerialLink):
    """Real pyserial on the twin's port, but on simulated time. `events` happen at given steps."""

    def __init__(self, twin, events=()):
        self.twin, self.terminal, self.events = twin, Terminal(twin), dict(events)
        self.start, self.plugged_in = twin.steps, True
        super().__init__(self.terminal.port)

    def clock(self):
        return self.twin.time

    def _read(self):
        if self.plugged_in and not self._serial.in_waiting:
            for _ in range(8):
                self.twin.step()
                self.terminal.pump()
            for step in [step for step in self.events if step <= self.twin.steps - self.start]:
                self.events.pop(step)(self)
        return super()._read()

    def pull(self):
        self.plugged_in = False
        self.terminal.close()


def read(path):
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert tuple(rows[0]) == COLUMNS
    return {
        name: np.array([row[name] for row in rows], str if name == "state" else float)
        for name in COLUMNS
    }


@pytest.mark.parametrize("way", ["--port", "--address"])
def test_the_command_logs_a_served_twin(served, tmp_path, capsys, way):
    path, where = (
        tmp_path / "é dir" / "log.csv",
        {"--port": served.serial_port}.get(way, served.url),
    )
    assert main(["record", str(path), way, where, "--seconds", "0.5"]) == 0
    log = read(path)
    assert f"{len(log['time_s'])} samples" in capsys.readouterr().out
    assert set(log["state"]) == {"balancing"} and log["time_s"][-1] >= 0.5
    assert log["accel_z"].mean() == pytest.approx(9.81, abs=0.3)


def test_monitor_shows_the_state_and_the_way_to_join(served, capsys):
    assert main(["monitor", "--port", served.serial_port, "--seconds", "0.3", "--join"]) == 0
    printed = capsys.readouterr().out
    assert all(part in printed for part in ("balancing", "battery 100%", "password", "█"))


def test_the_cable_carries_every_sample_of_a_moving_robot(twin, tmp_path):
    twin.stick = (1, -1)
    with SteppedCable(twin) as link:
        recording = record(link, tmp_path / "log.csv", 10)
    log = read(recording.path)
    assert recording.lost == 0 and np.diff(log["time_s"]) == pytest.approx(0.005)
    assert log["gyro_z"][-200:].mean() == pytest.approx(2, abs=0.2)
    assert log["ticks_right"][-1] > log["ticks_left"][-1] > 0


def test_lost_samples_are_counted(twin, tmp_path):
    def garble(link):
        link.terminal.unsent += twin.core.poll_serial().replace(b"balancing", b"balanc1ng")

    events = {
        100: lambda _: twin.circuit.failures.update({IMU: 2}),
        200: lambda link: (twin.run(0.05), garble(link), garble(link)),
        400: lambda _: twin.run(2),  # nobody reads, and the robot's buffer overflows
    }
    with SteppedCable(twin, events) as link:
        recording = record(link, tmp_path / "log.csv", 6)
    log = read(recording.path)
    assert np.diff(log["time_s"]) == pytest.approx((log["lost"][1:] + 1) * 0.005)
    assert recording.lost == log["lost"].sum() and (log["lost"] > 0).sum() >= 3
    assert 2 in log["lost"] and log["lost"].max() > 100


def test_chatter_and_a_reset_lose_nothing_already_received(twin, tmp_path):
    def reset(link):
        link.terminal.unsent = (
            b"\xfe\x00ets Jul 29 2019\r\nrst:0x1 {POWERON}*0000\r\n" + b"x" * 9000
        )
        twin.reboot()

    with SteppedCable(twin, {200: reset}) as link:
        recording = record(link, tmp_path / "log.csv", 3)
    log = read(recording.path)
    assert recording.restarts == 1 and (log["restarts"] == 0).sum() > 150
    assert (log["restarts"] == 1).sum() > 200 and (np.diff(log["time_s"]) > 0).all()


def test_a_pulled_cable_keeps_the_log(twin, tmp_path):
    with (
        SteppedCable(twin, {300: SteppedCable.pull}) as link,
        pytest.raises(UprightError, match=r"cable was pulled.*\nkept .* samples"),
    ):
        record(link, tmp_path / "log.csv")
    assert len(read(tmp_path / "log.csv")["time_s"]) > 250


def test_a_full_disk_is_named_and_the_rows_before_it_stay(served, tmp_path):
    result = subprocess.run(
        [sys.executable, "-B", "-m", "upright.cli", "record", "log.csv", "--address", served.url],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)),
    )
    assert result.returncode == 1 and "cannot write log.csv" in result.stderr
    formats = read(tmp_path / "log.csv")["log_format"]  # the last column, so no row is cut short
    assert set(formats) == {1} and f"kept log.csv: {len(formats)} samples" in result.stderr


def test_killing_the_recorder_leaves_whole_rows(served, tmp_path):
    path = tmp_path / "log.csv"
    command = [sys.executable, "-m", "upright.cli", "record", path, "--address", served.url]
    with subprocess.Popen(command) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 20_000):
            time.sleep(0.01)
        process.kill()
    assert set(read(path)["log_format"]) == {1}


@pytest.mark.parametrize("command", ["drive", "monitor", "record"])
@pytest.mark.parametrize("seconds", ["0", "nan"])
def test_a_length_that_is_no_length_is_refused(served, capsys, command, seconds):
    where = ["--port", "0"] if command == "drive" else ["--address", served.url]
    assert main([command, *where, "--seconds", seconds]) == 1
    assert "must be above 0" in capsys.readouterr().err


def test_a_robot_whose_sensors_die_ends_the_log_with_the_reason(twin, tmp_path):
    with (
        SteppedCable(twin, {100: lambda _: twin.circuit.chips.pop(IMU)}) as link,
        pytest.raises(UprightError, match=r"no readings .*I2C bus.*\nkept"),
    ):
        record(link, tmp_path / "log.csv", 60)


def test_an_existing_file_is_never_replaced(twin, tmp_path):
    (tmp_path / "log.csv").write_text("mine")
    with pytest.raises(UprightError, match="exists"):
        record(twin.link(), tmp_path / "log.csv", 1)
    assert (tmp_path / "log.csv").read_text() == "mine"


def test_a_port_with_no_robot_is_named(tmp_path, capsys):
    near, far = os.openpty()
    with SerialLink(os.ttyname(far)) as link:
        link.patience = 0.1
        with pytest.raises(UprightError, match="no answer"):
            record(link, tmp_path / "log.csv")
        with pytest.raises(UprightError, match="another program has it open"):
            SerialLink(link.name)
    os.close(near), os.close(far)
    assert main(["monitor", "--port", str(tmp_path / "absent")]) == 1
    assert "no such port" in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_the_excitation_ramps_and_steps_both_ways_and_ends_stopped(either_twin, tmp_path):
    link = either_twin.link()
    log = read(record_excitation(link, tmp_path / "log.csv").path)
    duty, speed = log["duty_left"], np.diff(log["ticks_left"])
    assert {-1, -0.6, -0.2, 0.2, 0.6, 1} < set(duty) and (log["duty_right"] == -duty).all()
    assert len(set(duty[np.abs(duty) < 0.1])) > 300 and np.abs(np.diff(duty)).max() <= 0.8
    assert np.corrcoef(duty[:-1], speed)[0, 1] > 0.85
    assert link.status().state == "stopped" and not either_twin.circuit.duty.any()


def test_the_excitation_is_ignored_unless_the_robot_is_stopped(twin):
    link = twin.link()
    link.send({"do": "excite"})
    link.wait(0.5)
    assert link.status().state == "balancing"


@pytest.mark.parametrize(("lifted", "reason"), [(True, "abandoned"), (False, "moved")])
def test_the_excitation_ends_if_its_client_goes_silent_or_the_robot_is_on_the_floor(
    either_twin, lifted, reason
):
    twin, link = either_twin, either_twin.link()
    twin.world.hold(0, lifted=lifted)
    link.send({"do": "stop"})
    link.wait(1)
    link.send({"do": "excite"})
    if not lifted:
        twin.world.let_go()
    with link.repeating({"vel": 0, "yaw": 0}):
        link.wait(2)
    twin.run(0.51)
    assert not twin.circuit.duty.any() and link.status().reason == reason
