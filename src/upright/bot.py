"""From a robot's description to an exported controller, in one call."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from upright.envs.bot.policy import Policy
from upright.envs.bot.rewards import Term
from upright.export.bundle import HEADER, MODEL, export_policy
from upright.export.proof import Function, Proof
from upright.models.dynamics import Dynamics
from upright.models.feasibility import refuse_if_unbalanceable
from upright.models.robot import Robot, load_robot
from upright.training.bot_curriculum import Curriculum, load_curriculum
from upright.training.bot_lqr import design_lqr
from upright.training.history import PhaseRecord, read_history
from upright.training.run import Run
from upright.training.stored import POLICY, load_policy


@dataclass(frozen=True)
class Result:
    path: Path  # the run folder
    policy: Policy
    proof: Proof
    phases: tuple[PhaseRecord, ...] = ()

    @property
    def header(self) -> Path:
        return self.path / HEADER

    @property
    def scores(self) -> dict[str, float]:
        """The measures of the last gate, for the controller that was exported."""
        checks = self.phases[-1].rounds[self.phases[-1].best].checks if self.phases else {}
        return {name: check.value for name, check in checks.items()}

    def __str__(self) -> str:
        robot, scores, lines = self.policy.robot, self.scores, [str(self.proof)]
        dynamics = Dynamics(robot)
        if scores:
            lines.append(
                f"{robot.name} passed all {len(self.phases)} phases in "
                f"{self.phases[-1].rounds[-1].steps:,} steps. On the last gate's fresh robots:\n"
                f"  falls        {scores['falls']:.1%}\n"
                f"  speed error  {scores['speed_error'] * dynamics.speed_limit:.3f} m/s"
                f"    (full stick is {dynamics.speed_limit:.2f})\n"
                f"  yaw error    {scores['yaw_error'] * dynamics.yaw_limit:.3f} rad/s"
                f"  (full stick is {dynamics.yaw_limit:.2f})\n"
                f"  jitter       {scores['jitter']:.1%} of full duty a step"
            )
        if robot.guesses:
            lines.append(f"guessed, not measured: {', '.join(robot.guesses)}")
        return "\n".join([*lines, f"wrote {self.header} and {self.path / MODEL}"])


def train(
    robot: str | Path | Robot | None = None,
    curriculum: str | Path | Curriculum | None = None,
    *,
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    extra_terms: Mapping[str, Term] | None = None,
    quiet: bool = False,
) -> Result:
    """Train through a curriculum, and export the controller into the run folder.

    The defaults are the BALA2, the default curriculum and seed 0 or, with `resume`, the run's own.
    Raises `GateError` if a phase cannot pass its gate.
    """
    if resume:
        held = Run.to_resume(out, "bot")
        robot = robot or held.setting("robot", Robot)
        curriculum = curriculum or held.setting("curriculum", Curriculum)
        out, seed = held.path, held.manifest.seed if seed is None else seed
    robot, curriculum = load_robot(robot or "bala2"), load_curriculum(curriculum or "default")
    refuse_if_unbalanceable(robot)
    settings = {"robot": robot, "curriculum": curriculum, "extra_terms": sorted(extra_terms or {})}
    with Run.claim(out, "bot", seed or 0, settings, resume=resume) as run:
        if run.has(POLICY):  # finished already
            policy = load_policy(run.path)
            return Result(
                run.path, policy, export_policy(policy, run.path), tuple(read_history(run))
            )
        # Only now, so that a mistake in the settings is reported without waiting for torch.
        from upright.training.bot_learner import BotLearner
        from upright.training.modules import as_function, one_thread
        from upright.training.phases import run_phases

        with one_thread():
            learner = BotLearner(run, robot, curriculum, extra_terms)
            phases = run_phases(run, curriculum.phases, learner, quiet=quiet)
            policy, actor = learner.policy(), as_function(learner.model.policy.mean_action)
            return Result(run.path, policy, _deliver(run, policy, actor), tuple(phases))


def lqr(robot: str | Path | Robot = "bala2", *, out: str | Path | None = None) -> Result:
    """Design the classical controller, and export it into a run folder."""
    robot = load_robot(robot)
    refuse_if_unbalanceable(robot)
    policy = design_lqr(robot)
    with Run.claim(out, "lqr", 0, {"robot": robot}) as run:
        policy.origin |= run.manifest.versions
        return Result(run.path, policy, _deliver(run, policy))


def _deliver(run: Run, policy: Policy, trained: Function | None = None) -> Proof:
    proof = export_policy(policy, run.path, trained)
    policy.save(run.path / POLICY)
    return proof
