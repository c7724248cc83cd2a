"""A balance bot's controller as a run folder stores it: plain JSON, which needs no torch."""

from pathlib import Path

from upright.envs.bot.policy import Policy
from upright.errors import UprightError
from upright.training.run import Run

BOT_KINDS = ("bot", "lqr")
POLICY = "controller.json"  # written once every gate is passed
LATEST_POLICY = "checkpoints/latest.json"  # as of the last phase passed
BUNDLED = Path(__file__).with_name("pretrained") / "bala2.json"


def load_policy(run: str | Path | None = None, *, unfinished: bool = False) -> Policy:
    """A run's controller or, without a run, the bundled one for the BALA2.

    With `unfinished`, a run that is still training gives the last phase's.
    """
    if run is None:
        return Policy.load(BUNDLED)
    opened = Run.open(run, *BOT_KINDS)
    for name in (POLICY, LATEST_POLICY)[: 1 + unfinished]:
        if opened.has(name):
            return Policy.load(opened.path / name)
    raise UprightError(
        f"{run}: has not finished: it is still training, was interrupted, or missed a gate"
    )
