import sys
from pathlib import Path

FAILED = 3  # apart from 1 for an error and 2 for wrong arguments


def main(
    sources: tuple[str, ...] = (),
    /,
    robot: str | None = None,
    robots: int = 32,
    seed: int = 0,
    out: Path | None = None,
    json: bool = False,
) -> None:
    """Score controllers beside the LQR on fresh simulated robots, and write report.html.

    The exit status is 3 if the first controller fails.

    Args:
        sources: Run folders, policy.h files or a tutorial's actor.onnx; bundled unless given.
        robot: A built-in robot or a robot file; the controllers' own unless given.
        robots: How many robots drive; more give narrower intervals.
        seed: Which robots are drawn.
        out: The report's folder; without it, the first run's, or else the current one.
        json: Print JSON in place of the table.
    """
    from rich.console import Console

    from upright.evaluation.comparison import evaluate
    from upright.evaluation.report import report_folder, write_report
    from upright.evaluation.tables import print_evaluation

    folder = report_folder(sources, out)
    with Console(stderr=True).status("driving"):
        evaluation = evaluate(*sources, robot=robot, robots=robots, seed=seed)
    if json:
        print(evaluation.to_json())
    else:
        print_evaluation(evaluation, Console())
    print("wrote", write_report(evaluation, folder), file=sys.stderr if json else sys.stdout)
    if not evaluation.controllers[0].verdict.passed:
        raise SystemExit(FAILED)
