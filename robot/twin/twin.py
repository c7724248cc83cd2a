"""The firmware, its circuit and the world, stepped together on a simulated clock."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args

import numpy as np

from upright.envs.bot.policy import Policy
from upright.firmware.build import Firmware
from upright.firmware.hosted import HostedCore
from upright.models.board import Board
from upright.models.robot import PERIOD, Robot, load_robot
from upright.robot.link import Link
from upright.robot.messages import Frame
from upright.robot.twin.circuit import Circuit
from upright.robot.twin.world import Gesture, World

PERIOD_US = round(PERIOD * 1e6)
BOOT_SECONDS = 4.0  # at most, to calibrate and arm
WARM_UP_STEPS = round(1.5 / PERIOD)  # after which the robot file's gyro bias appears
FRAME_LIMIT = 256
STICK_STEPS = 10


class Twin:
    """A robot in simulation, as fast as it is stepped. Unless `boot` is false, it starts balancing.

    `controller` is a policy, a run folder, or None for the bundled one. `robot` is what is
    simulated, by default the robot that the controller was made for. The firmware takes it to be
    wired as `flashed_as`, by default as it truly is.

    Set `stick` to (vel, yaw) to drive it, as a phone would.
    """

    def __init__(
        self,
        controller: Firmware | Policy | str | Path | None = None,
        robot: str | Path | Robot | None = None,
        *,
        flashed_as: Board | None = None,
        seed: int = 0,
        boot: bool = True,
    ) -> None:
        firmware = controller if isinstance(controller, Firmware) else Firmware.of(controller)
        self.robot = load_robot(robot or firmware.robot)
        board = self.robot.board or firmware.robot.board or Board()
        flashed = firmware.robot.model_copy(update={"board": flashed_as or board})
        self.firmware = replace(firmware, robot=flashed, twin=True)
        world_rng, circuit_rng = np.random.default_rng(seed).spawn(2)
        self.world, self.circuit = World(self.robot, world_rng), Circuit(board, circuit_rng)
        self.stick: tuple[float, float] | None = None
        self.hung = False  # the control loop has stopped running
        self.steps = 0
        self.reboot()
        while boot and self.world.standing and self.time < BOOT_SECONDS:
            self.step()
        if boot:
            self.run(0.1)  # so that the first telemetry a client sees is of a robot let go

    @property
    def time(self) -> float:
        return self.steps * PERIOD

    def reboot(self, *, crashed: bool = False) -> None:
        """Reset the ESP32, and nothing else. Its WebSocket clients are lost."""
        self.core = HostedCore(self.firmware, self.circuit, crashed=crashed)
        self.hung, self._booted_at = False, self.steps
        self._phone: int | None = None

    def step(self) -> None:
        """Advance one control period."""
        circuit, world, readings = self.circuit, self.world, self.world.sense()
        if self.steps - self._booted_at < WARM_UP_STEPS:
            readings.gyro[:, 1] -= self.robot.imu.gyro_bias  # or calibration would remove it
        circuit.feel(readings)
        if self.stick and self.steps % STICK_STEPS == 0:
            self._send_stick(*self.stick)
        start = circuit.clock
        if not self.hung:
            self.core.step()
        circuit.clock = max(circuit.clock, start + PERIOD_US)
        duty = circuit.duty
        if world.standing and duty.any():
            world.let_go()
        world.step(duty)
        self.steps += 1

    def run(self, seconds: float) -> None:
        for _ in range(round(seconds / PERIOD)):
            self.step()

    def overhear(self, frame: bytes) -> None:
        """Act on a frame such as {"hand": "shove"}, which the firmware takes for junk."""
        if len(frame) <= FRAME_LIMIT and b'"hand"' in frame:
            with suppress(ValueError, TypeError, KeyError):
                if (gesture := json.loads(frame)["hand"]) in get_args(Gesture):
                    self.world.do(gesture)

    def link(self) -> Link:
        """A client's connection. Reading from it is what advances the twin."""
        return _DirectLink(self)

    def _send_stick(self, vel: float, yaw: float) -> None:
        self._phone = self._phone or self.core.open()
        if self._phone:
            frame = json.dumps({"vel": float(vel), "yaw": float(yaw)})
            self.core.receive(self._phone, frame.encode())


class _DirectLink(Link):
    def __init__(self, twin: Twin) -> None:
        super().__init__("the twin")
        self._twin, self._core = twin, twin.core
        client = twin.core.open()
        if client is None:
            raise self.lost("it has too many clients")
        self._client = client

    def clock(self) -> float:
        return self._twin.time

    def send(self, frame: Frame) -> None:
        text = json.dumps(frame).encode()
        self._twin.overhear(text)
        self._core.receive(self._client, text)

    def _read(self) -> list[bytes]:
        self._twin.run(4 * PERIOD)
        return list(iter(lambda: self._core.poll(self._client), b""))

    def close(self) -> None:
        self._core.close(self._client)
