"""A balance bot to watch and steer."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from upright.envs.bot.policy import Policy
from upright.envs.bot.rig import Rig, steps_in
from upright.errors import UprightError
from upright.evaluation.recordings import SHOVE
from upright.evaluation.show import Slider
from upright.evaluation.trials import DESCRIBED, LEG, Trials
from upright.models.dynamics import SHOVE_TIME
from upright.models.looks import dressed_bot
from upright.models.robot import PERIOD, Robot
from upright.network import Floats
from upright.training.history import read_history
from upright.training.run import Run
from upright.training.stored import POLICY, load_policy

LYING = 1.0  # s that a fallen robot is left on the floor
TOUR = ((0, 0), (0.8, 0), (0, -0.75), (-0.6, 0), (0.5, 0.75))  # sticks, one for each leg of a film


class BotShow:
    """A `Show` of a run's controller, or the bundled one, on its own robot or another."""

    period = PERIOD

    def __init__(self, run: Path | None = None, robot: Robot | None = None) -> None:
        self._run = run
        self.policy, self._stage = self._newest()
        self._trials = trials = Trials(robot or self.policy.robot)
        self._plant = trials.plant(1, DESCRIBED)
        self.model = dressed_bot(trials.robot)
        speed, yaw = trials.full_stick.tolist()
        self.sliders: Mapping[str, Slider] = {
            "speed": Slider(speed, "m/s"),
            "turn right": Slider(yaw, "rad/s"),
        }
        self._falls = 0
        self.reset()

    def reset(self) -> None:
        plant, only = self._plant, np.arange(1)
        plant.reset(only)
        plant.place(only, plant.balance_pitch, np.zeros(1))
        self._rig = Rig(plant, self.policy)
        self._pushing = self._lying = 0
        self._motion = np.zeros(2)

    def step(self, settings: Mapping[str, float]) -> None:
        if self._pushing:
            self._pushing -= 1
        else:
            self._plant.push[:] = 0
        self._rig.step(np.array([[settings["speed"], -settings["turn right"]]]))
        self._motion += 0.05 * (self._plant.motion[0] - self._motion)  # steady enough to read
        self._lying += int(self._rig.fallen[0])
        if self._lying > steps_in(LYING):
            self._falls += 1
            self.reset()

    def shove(self, direction: int) -> None:
        self._plant.push[:] = self._plant.forwards * direction * SHOVE * self._trials.shove_unit
        self._pushing = steps_in(SHOVE_TIME)

    def script(self, time: float) -> Mapping[str, float]:
        leg = int(time / self._trials.seconds(LEG) + 0.5) % len(TOUR)
        return dict(zip(self.sliders, (TOUR[leg] * self._trials.full_stick).tolist(), strict=True))

    def pose(self) -> Floats:
        return np.array(self._plant.sim.qpos[0])

    def status(self) -> str:
        speed, turn = self._motion.round(2) * (1, -1) + 0  # no minus sign on a zero
        motion = "fallen" if self._lying else f"{speed:+.2f} m/s, {turn:+.2f} rad/s"
        return ", ".join(
            filter(None, (motion, f"falls: {self._falls}" * bool(self._falls), self._stage))
        )

    def refresh(self) -> None:
        if not self._stage:
            return
        with suppress(UprightError):  # the folder may have been moved: keep what there is
            policy, stage = self._newest()
            if stage != self._stage:
                self.policy, self._stage = policy, stage
                self.reset()

    def _newest(self) -> tuple[Policy, str]:
        """The controller, and how far training has got if it has not finished."""
        run, stage = Run.open(self._run) if self._run else None, ""
        if run and not run.has(POLICY):  # before the controller, which is then at least as new
            stage = f"unfinished, phases passed: {len(read_history(run))}"
        return load_policy(self._run, unfinished=True), stage
