from pathlib import Path


def main(
    robot: str | None = None,
    curriculum: str | None = None,
    seed: int | None = None,
    out: Path | None = None,
    resume: bool = False,
) -> None:
    """Train a balance bot through a curriculum, and export policy.h and policy.onnx.

    Args:
        robot: A built-in robot or a robot file; bala2 unless given.
        curriculum: default, long, tutorial, or a curriculum file.
        seed: The same seed gives the same controller; 0 unless given.
        out: A new or empty folder; without it, a new one under runs/.
        resume: Continue the run in --out, or runs/latest, with its own settings.
    """
    from upright.bot import train

    print(train(robot, curriculum, seed=seed, out=out, resume=resume))
