"""The systems that DQN trains through a curriculum: a lone cart-pole, and the fight."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from upright.cartpole.result import Result, conclude, episodes_panel, fresh_seed, numbers
from upright.envs.cartpole.attackers import Tally, duel
from upright.envs.cartpole.trial import play
from upright.errors import UprightError, suggest
from upright.evaluation.cartpole_plots import draw_gates, draw_tallies
from upright.evaluation.cartpole_runs import DQN, FIGHT, LATEST_NETWORK, Trained
from upright.export.proof import Proof
from upright.export.sources import NETWORK, deliver_network, load_network
from upright.settings import Settings, merge
from upright.training.cartpole.curriculum import Curriculum, Mirror, Symmetry, load_curriculum
from upright.training.cartpole.lqr import REFERENCE, strongest, write_reference
from upright.training.history import PhaseRecord, read_history
from upright.training.run import Run

ENVS = {"upright/CartPole-v0": "balance", "CartPole-v1": "cartpole-v1"}  # and their curricula
PRESETS = {"article": "fight", "contested": "contested"}
TEST_EPISODES = 100
Source = str | Path | Curriculum | None


class _Final(Settings):
    """What a fighter plays once it is trained."""

    games: Annotated[int, Field(ge=10, le=10_000)] = 300


def dqn(
    env: str | None = None,
    *,
    symmetry: Symmetry | None = None,
    mirror: Mirror | None = None,
    impacts: float | None = None,
    curriculum: Source = None,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Result:
    """Train on the MuJoCo cart-pole, with so many `impacts` a second, or on "CartPole-v1".

    What is not given comes from the curriculum or, with `resume`, from the run.
    Raises `GateError` if a phase cannot pass its gate.
    """
    chosen, held = _built_in(env, ENVS, "env", curriculum), None
    if resume:
        held = Run.to_resume(out, DQN)
        out = held.path
    plan, seed = _plan(DQN, chosen, seed, held)
    options = {"symmetry": symmetry, "mirror": mirror}
    changes: dict[str, Any] = {"dqn": {name: value for name, value in options.items() if value}}
    if impacts is not None:
        if impacts and plan.task == "CartPole-v1":
            raise UprightError("impacts: CartPole-v1 has none")
        hit = {"env": {"impacts": {"rate": impacts}}}
        changes["phases"] = [merge(phase.model_dump(), hit) for phase in plan.phases]
    plan = Curriculum.parse(merge(plan.model_dump(), changes), "dqn")

    with Run.claim(out, DQN, seed, {"curriculum": plan}, resume=resume) as run:
        phases, proof = _train(run, plan, quiet)
        trained = Trained.load(run)
        task = trained.task(TEST_EPISODES, fresh_seed(seed))
        played = play(task, trained.controller, record=True)
        scores: dict[str, Any] = {
            "symmetry": plan.dqn.symmetry,
            "mirror": plan.dqn.mirror,
            "steps": phases[-1].rounds[-1].steps,
            "survival": float(1 - played.fell.mean()),
            "mean_steps": float(played.steps.mean()),
            "mean_return": float(played.returns.mean()),
        }
        summary = (
            f"passed after {scores['steps']:,} training steps; {TEST_EPISODES} fresh greedy "
            f"episodes last {scores['mean_steps']:.1f} of {task.steps:,} steps on average"
        )
        panels = partial(draw_gates, phases=phases), episodes_panel({"DQN": played}, task.period)
        return conclude(run, scores, summary, proof, *panels)


def fight(
    preset: Literal["article", "contested"] | None = None,
    *,
    games: int | None = None,
    curriculum: Source = None,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Result:
    """An LQR reference, then balance, impacts and self-play with one shared network.

    The fighter then plays `games` (300 unless given) against its clone, and again against the LQR.
    """
    chosen, held, final = _built_in(preset, PRESETS, "preset", curriculum), None, _Final()
    if resume:
        held = Run.to_resume(out, FIGHT)
        out, final = held.path, held.setting("final", _Final)
    final = final if games is None else _Final.parse({"games": games}, "fight")
    (plan, seed), games = _plan(FIGHT, chosen, seed, held), final.games
    reference, rules = strongest(plan.rig), plan.phases[-1].standard
    settings = {"curriculum": plan, "final": final}
    with Run.claim(out, FIGHT, seed, settings, resume=resume) as run:
        write_reference(reference, run.path / REFERENCE, seed)
        phases, proof = _train(run, plan, quiet)
        trained = Trained.load(run)
        task = trained.task(2 * games, fresh_seed(seed))
        lengths = play(task, trained.controller).steps[::2]
        tallies = duel(
            trained.controller, reference.network(), plan.rig, rules, games, fresh_seed(seed) + 1
        )
        total = Tally.total(tallies.values())
        scores: dict[str, Any] = {
            "steps": phases[-1].rounds[-1].steps,
            "reference_gain": reference.gain.tolist(),
            "games": games,
            "mean_steps": float(lengths.mean()),
            "best_steps": int(lengths.max()),
            "worst_steps": int(lengths.min()),
            "against_lqr": total._asdict()
            | {"by_attack": {name: tally._asdict() for name, tally in tallies.items()}},
        }
        summary = (
            f"the reference LQR's gain is {numbers(reference.gain.tolist())}\n"
            f"against its clone, {games} greedy games last {lengths.mean():.1f} of {task.steps:,} "
            f"steps on average (worst {lengths.min()}, best {lengths.max()})\n"
            f"against the strongest LQR with scripted attacks: {total.wins} wins, "
            f"{total.losses} losses, {total.draws} draws"
        )
        panels = partial(draw_gates, phases=phases), partial(draw_tallies, tallies=tallies)
        return conclude(run, scores, summary, proof, *panels)


def _built_in(name: str | None, known: dict[str, str], option: str, curriculum: Source) -> Source:
    """The curriculum that an option stands for."""
    if name is None:
        return curriculum
    if curriculum is not None:
        raise UprightError(f"a curriculum sets its own {option}; give one or the other")
    for key, built_in in known.items():
        if key.lower() == name.lower():
            return built_in
    raise UprightError(f"unknown {option} {name}; {suggest(name, known)}")


def _plan(kind: str, chosen: Source, seed: int | None, held: Run | None) -> tuple[Curriculum, int]:
    """The curriculum and the seed: as given, or a resumed run's own, or else the defaults."""
    if held:
        chosen = chosen or held.setting("curriculum", Curriculum)
        seed = held.manifest.seed if seed is None else seed
    plan = load_curriculum(chosen or ("fight" if kind == FIGHT else "balance"))
    if (plan.task == "fight") != (kind == FIGHT):
        command = "fight" if plan.task == "fight" else "dqn"
        raise UprightError(f"this curriculum's task is {plan.task}: use upright cartpole {command}")
    for phase in plan.phases:  # so that a mistake in a late one is reported now
        plan.make_task(phase.env, plan.dqn.n_envs, 0)
    return plan, seed or 0


def _train(run: Run, plan: Curriculum, quiet: bool) -> tuple[list[PhaseRecord], Proof]:
    if run.has(NETWORK) and (phases := read_history(run)):  # trained already
        inputs = plan.make_task(plan.phases[0].env, 2, 0).inputs
        return phases, deliver_network(run, load_network(run), inputs, "q_values")
    # Only now, so that a mistake in the settings is reported without waiting for torch.
    from upright.training.cartpole.learner import DqnLearner
    from upright.training.modules import one_thread
    from upright.training.phases import run_phases

    with one_thread():
        learner = DqnLearner(
            plan, run.manifest.seed, lambda net: run.write_json(LATEST_NETWORK, net.to_json())
        )
        phases = run_phases(run, plan.phases, learner, quiet=quiet)
        return phases, deliver_network(
            run, learner.network(), learner.inputs, "q_values", learner.q_values
        )
