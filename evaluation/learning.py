"""A run's learning curves, from its history and its TensorBoard events."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from upright.files import MEGABYTE
from upright.network import Floats
from upright.training.history import PhaseRecord, read_history
from upright.training.run import Run

EVENTS_LIMIT = 8 * MEGABYTE  # TensorBoard's reader is slow; past this, only the gates are shown


class Learning(NamedTuple):
    phases: list[PhaseRecord]
    steps: Floats
    reward: Floats  # the mean for a step, at each of `steps`

    def place(self, steps: Floats) -> Floats:
        """Where these steps lie on an axis that gives each phase a width of one."""
        ends = [0, *(phase.rounds[-1].steps for phase in self.phases)]
        return np.interp(steps, ends, np.arange(len(ends)))


def read_learning(run: Run) -> Learning | None:
    phases = [phase for phase in read_history(run) if phase.rounds]
    if not phases:
        return None
    from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader

    files = sorted(file for file in run.path.glob("tensorboard/events.*") if file.is_file())
    terms: dict[int, dict[str, float]] = defaultdict(dict)  # a resumed phase replaces its first try
    for file in files if sum(file.stat().st_size for file in files) <= EVENTS_LIMIT else ():
        for event in LegacyEventFileLoader(str(file.absolute())).Load():
            for value in event.summary.value:
                if value.tag.startswith("reward/"):
                    terms[event.step][value.tag] = value.simple_value
    steps = sorted(terms)
    return Learning(phases, np.array(steps), np.array([sum(terms[s].values()) for s in steps]))
