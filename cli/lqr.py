from pathlib import Path


def main(robot: str = "bala2", out: Path | None = None) -> None:
    """Design an LQR with integral action, and export it as a trained controller would be.

    Args:
        robot: A built-in robot or a robot file.
        out: A new or empty folder; without it, a new one under runs/.
    """
    from upright.bot import lqr

    print(lqr(robot, out=out))
