"""The systems that need no deep reinforcement learning: LQR, imitation and TD."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from upright.cartpole.result import Result, conclude, episodes_panel, fresh_seed, numbers
from upright.envs.cartpole.forces import Controller, greedy
from upright.envs.cartpole.task import INPUTS, CartPoleTask
from upright.envs.cartpole.trial import Episodes, play
from upright.errors import GateError
from upright.evaluation.cartpole_plots import draw_failures, draw_fit, draw_poles
from upright.evaluation.cartpole_runs import IMITATE, LQR, TD
from upright.export.sources import deliver_network
from upright.models.cartpole import SUTTON, linearise
from upright.training.cartpole.lqr import REFERENCE, Design, read_reference, write_reference
from upright.training.cartpole.td import TdConfig, learn
from upright.training.run import Run

TRIAL_EPISODES, TRIAL_SECONDS = 100, 14
COST_MARGIN = 1.1
TD_TRIAL_STEPS = 5000


def lqr(
    q: Sequence[float] = (1, 0, 1, 0),
    r: float = 1,
    period: float | None = None,
    *,
    seed: int = 0,
    out: str | Path | None = None,
) -> Result:
    """Design the gain, try it on the nonlinear model, and archive reference data.

    With `period` the design is discrete. Without, it is continuous, and runs every 0.035 s.
    """
    timing = {} if period is None else {"discrete": True, "rig": {"period": period}}
    design = Design.parse({"q": tuple(q), "r": r, **timing}, "lqr")
    (a, b), gain = linearise(design.rig), design.gain
    poles = {
        "open loop": np.sort_complex(np.linalg.eigvals(a)),
        "closed loop": design.poles,
    }
    with Run.claim(out, LQR, seed, {"design": design}) as run:
        played = _trial(design, design.network(), seed)
        scores: dict[str, Any] = {
            "gain": gain.tolist(),
            "A": a.tolist(),
            "B": b.ravel().tolist(),
            "poles": poles["open loop"].real.tolist(),
            "closed_loop_poles": [[pole.real, pole.imag] for pole in poles["closed loop"].tolist()],
            **_judge(design, played),
            "reference_rows": write_reference(design, run.path / REFERENCE, seed),
        }
        summary = (
            f"gain               {numbers(scores['gain'])}\n"
            + "".join(f"{name + ' poles':19}{numbers(list(v))}\n" for name, v in poles.items())
            + f"survives {scores['survival']:.0%} of {TRIAL_EPISODES} starts, at a cost of "
            f"{scores['cost']:.3f}; {scores['reference_rows']:,} rows are in {REFERENCE}"
        )
        proof = deliver_network(run, design.network(), INPUTS, "force")
        panels = (
            partial(draw_poles, poles=poles),
            episodes_panel({"LQR": played}, design.rig.period),
        )
        return conclude(run, scores, summary, proof, *panels)


def imitate(
    reference: str | Path | None = None, *, seed: int = 0, out: str | Path | None = None
) -> Result:
    """Fit a network to the data of an `lqr` run, or else of the article's design.

    Raises `GateError` unless it survives as that LQR does, within 10% of its cost.
    """
    design, data = Design(), None
    if reference is not None:
        source = Run.open(reference, LQR)
        design = source.setting("design", Design)
        data = read_reference(source.path / REFERENCE)
    with Run.claim(out, IMITATE, seed, {"design": design}) as run:
        from upright.training.cartpole.imitation import fit
        from upright.training.modules import as_function, one_thread, to_network

        if data is None:
            write_reference(design, run.path / REFERENCE, seed)
            data = read_reference(run.path / REFERENCE)
        with one_thread():
            module, errors = fit(*data, seed)
        network = to_network(module)
        played = {
            "LQR": _trial(design, design.network(), seed),
            "network": _trial(design, network, seed),
        }
        teacher, pupil = (_judge(design, episodes) for episodes in played.values())
        ratio = pupil["cost"] / teacher["cost"]
        summary = (
            f"the network survives {pupil['survival']:.0%} of {TRIAL_EPISODES} starts and the LQR "
            f"{teacher['survival']:.0%}; its cost is {ratio:.3f} times the LQR's"
        )
        if pupil["survival"] < teacher["survival"] or not ratio <= COST_MARGIN:
            raise GateError(f"{summary}. Nothing was exported.")
        scores = {**pupil, "lqr": teacher, "cost_ratio": ratio, "fit_error": errors[-1]}
        proof = deliver_network(run, network, INPUTS, "force", as_function(module))
        panels = partial(draw_fit, errors=errors), episodes_panel(played, design.rig.period)
        return conclude(run, scores, summary, proof, *panels)


def td(*, seed: int = 0, out: str | Path | None = None, **settings: Any) -> Result:
    """Learn from failures alone, until a run lasts 100,000 steps. `settings` are `TdConfig`'s."""
    config = TdConfig.parse(settings, "td")
    with Run.claim(out, TD, seed, {"td": config}) as run:
        learned = learn(config, seed)
        task = CartPoleTask(
            TRIAL_EPISODES, fresh_seed(seed), rig=SUTTON, levels=2, steps=TD_TRIAL_STEPS
        )
        played = play(task, greedy(learned.network, task.heads), record=True)
        scores: dict[str, Any] = {
            "failed_runs": len(learned.failures),
            "failure_steps": learned.failures,
            "balanced_steps": config.steps,
            "survival": float(1 - played.fell.mean()),
        }
        summary = (
            f"balanced for {config.steps:,} steps after {len(learned.failures)} failed runs; then "
            f"survived {scores['survival']:.0%} of {TRIAL_EPISODES} fresh starts for "
            f"{TD_TRIAL_STEPS:,} steps"
        )
        proof = deliver_network(run, learned.network, INPUTS, "advantages")
        runs = partial(draw_failures, failures=learned.failures, success=config.steps)
        return conclude(
            run, scores, summary, proof, runs, episodes_panel({"TD": played}, task.period)
        )


def _trial(design: Design, controller: Controller, seed: int) -> Episodes:
    """From the article's starts, with a position to move to now and then."""
    steps = round(TRIAL_SECONDS / design.rig.period)
    task = CartPoleTask(
        TRIAL_EPISODES, fresh_seed(seed), rig=design.rig, steps=steps, command={"reach": 0.5}
    )
    return play(task, controller, record=True)


def _judge(design: Design, played: Episodes) -> dict[str, float]:
    return {"survival": float(1 - played.fell.mean()), "cost": design.cost(played)}
