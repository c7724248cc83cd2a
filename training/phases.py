"""Takes a learner through the phases of a curriculum: gates, checkpoints, progress and resume."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from rich.console import Console
from rich.markup import escape
from rich.progress import Progress
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.utils import set_random_seed

from upright.envs.task import Check
from upright.errors import GateError, UprightError
from upright.training import checkpoints
from upright.training.curriculum import Phase
from upright.training.events import EventWriter
from upright.training.history import PhaseRecord, RoundRecord, read_history, write_history
from upright.training.run import Run

PhaseType = TypeVar("PhaseType", bound=Phase, contravariant=True)


class Learner(Protocol[PhaseType]):
    """What `run_phases` drives. All that outlasts a phase must be in the model's parameters."""

    @property
    def model(self) -> BaseAlgorithm: ...

    def begin(self, phase: PhaseType, seed: int) -> None:
        """Set up the phase's task from this seed alone, so that a resumed run repeats it."""

    def train(self, phase: PhaseType, number: int, advance: Callable[[int], None]) -> None:
        """Train round `number`, from 0, reporting the steps to `advance` as they are taken."""

    def examine(self, phase: PhaseType, seed: int) -> dict[str, Check]:
        """Measure the model as it stands."""

    def publish(self) -> None:
        """Write what lets others follow the run; called after each phase."""


@dataclass
class PhaseRunner(Generic[PhaseType]):
    run: Run
    learner: Learner[PhaseType]
    progress: Progress

    def complete(self, phases: Sequence[PhaseType]) -> list[PhaseRecord]:
        history, model = read_history(self.run), self.learner.model
        self._restore(history)
        for number, phase in list(enumerate(phases, 1))[len(history) :]:
            history.append(self._train_phase(number, len(phases), phase))
            checkpoints.save(model, checkpoints.path_of(self.run, number))
            self.learner.publish()
            write_history(self.run, history)  # last: it marks the phase as done
        return history

    def _restore(self, history: list[PhaseRecord]) -> None:
        """Load the last checkpoint that is whole, and drop the phases after it from `history`."""
        while history:
            try:
                checkpoints.load(self.learner.model, checkpoints.path_of(self.run, len(history)))
            except UprightError as error:
                self.progress.console.print(escape(f"{error}; that phase is trained again"))
                history.pop()
            else:
                self.learner.model.num_timesteps = history[-1].rounds[-1].steps
                return

    def _train_phase(self, number: int, count: int, phase: PhaseType) -> PhaseRecord:
        learner, model, progress = self.learner, self.learner.model, self.progress
        seeds = np.random.SeedSequence([self.run.manifest.seed, number]).generate_state(2).tolist()
        set_random_seed(seeds[0])
        learner.begin(phase, seeds[0])
        title = f"{number:2}/{count} {escape(phase.name)}"
        bar = progress.add_task(title, total=phase.steps * phase.rounds)
        rounds: list[RoundRecord] = []
        best, parameters = 0, dict[str, Any]()
        while len(rounds) < phase.rounds or not rounds[best].passed:
            if len(rounds) == phase.max_rounds:
                raise GateError(
                    f"phase {number} ({phase.name}) missed its gate after {len(rounds)} rounds of "
                    f"{phase.steps} steps: {rounds[best].failures}. Nothing was exported."
                )
            progress.update(bar, total=phase.steps * max(phase.rounds, len(rounds) + 1))
            learner.train(phase, len(rounds), lambda steps: progress.advance(bar, steps))
            checks = learner.examine(phase, seeds[1])
            rounds.append(RoundRecord(steps=model.num_timesteps, checks=checks))
            self._log(number, checks)
            if rounds[-1].rank <= rounds[best].rank:
                best, parameters = len(rounds) - 1, copy.deepcopy(model.get_parameters())
        model.set_parameters(parameters)
        progress.remove_task(bar)
        measures = "  ".join(f"{k} {v.value:.3f}" for k, v in rounds[best].checks.items())
        progress.console.print(f"{title:28} [green]passed[/]  {measures}")
        return PhaseRecord(name=phase.name, rounds=rounds, best=best)

    def _log(self, number: int, checks: dict[str, Check]) -> None:
        logger = self.learner.model.logger
        logger.record("gate/phase", number)
        for name, check in checks.items():
            logger.record(f"gate/{name}", check.value)
        logger.dump(self.learner.model.num_timesteps)


def run_phases(
    run: Run, phases: Sequence[PhaseType], learner: Learner[PhaseType], *, quiet: bool = False
) -> list[PhaseRecord]:
    """Train the phases that the run has not yet passed. Raises `GateError` if one cannot be."""
    learner.model.set_logger(Logger(None, [EventWriter(run.path / "tensorboard")]))
    console = Console(stderr=True, quiet=quiet, highlight=False, soft_wrap=True)
    try:
        with Progress(console=console, transient=True, refresh_per_second=4, disable=quiet) as bars:
            return PhaseRunner(run, learner, bars).complete(phases)
    except KeyboardInterrupt as interrupt:
        interrupt.add_note(run.how_to_resume)
        raise
