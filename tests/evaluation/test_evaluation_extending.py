"""Runs docs/extending.md, slow blocks too, with each training cut to a moment of its last phase."""

import re
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import upright
from upright.evaluation.entrants import open_entrant
from upright.training.bot_curriculum import load_curriculum

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"


def test_the_examples_do_what_the_page_says(tmp_path, monkeypatch):
    train, curricula = upright.train, []

    def brief_train(curriculum="default", **options):
        curricula.append(whole := load_curriculum(curriculum))
        gate = {"robots": 2, "falls": 1, "speed_error": None, "yaw_error": None, "shove": 0}
        phase = whole.phases[-1].updated({"steps": 1024, "rounds": 1, "gate": gate})
        ppo = {"n_envs": 16, "n_steps": 32, "batch_size": 256}
        brief = whole.updated({"ppo": ppo, "phases": [phase.model_dump()]})
        return train(curriculum=brief, quiet=True, **options)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(upright, "train", brief_train)
    page = {}
    for block in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.DOTALL):
        exec(block, page)

    logged = EventAccumulator("runs/headroom/tensorboard").Reload().Scalars("reward/headroom")
    assert -0.36 <= min(event.value for event in logged) < 0

    default, waiter = curricula
    assert waiter.phases[:-1] == default.phases
    assert waiter.phases[-1].randomisation == default.phases[-1].randomisation.updated(
        {"payload": (0, 0.6)}
    )

    observation, _ = page["env"].reset(seed=0)
    action, _ = page["model"].predict(observation, deterministic=True)
    np.testing.assert_allclose(page["policy"].network(observation[None])[0], action, atol=1e-5)
    assert open_entrant("sac/policy.h").robot == upright.load_robot()
