"""Hands out a sweep's jobs, and stores each result the moment that it comes back."""

import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from upright.errors import UprightError
from upright.extras import require
from upright.files import write
from upright.models.feasibility import refuse_if_unbalanceable
from upright.models.robot import Robot, load_robot
from upright.sweep.plan import RESULT, RUN_LIMIT, Job, Outcome, Plan, Result
from upright.sweep.pools import Pool, dask_pool, local_pool
from upright.sweep.ranking import Ranking
from upright.sweep.space import Values, apply, read_space
from upright.sweep.worker import Delivery
from upright.training.bot_curriculum import Curriculum, load_curriculum
from upright.training.run import LATEST, MANIFEST, Run, point_latest_at

SEEDS, TRIALS = 4, 20
WORKER_LIMIT = 1024


def sweep(
    robots: Sequence[str | Path | Robot] = (),
    curriculum: str | Path | Curriculum | None = None,
    *,
    seeds: int | None = None,
    first_seed: int | None = None,
    search: str | Path | None = None,
    trials: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    quiet: bool = False,
) -> Ranking:
    """Train each robot with `seeds` seeds, for each of a search's `trials`, and rank the runs.

    With `resume`, what is left out is the sweep's own, and a search may be given more trials.
    """
    if workers is not None and not 1 <= workers <= WORKER_LIMIT:
        raise UprightError(f"workers must be from 1 to {WORKER_LIMIT}, not {workers}")
    given = {
        "robots": [load_robot(robot) for robot in robots] or None,
        "curriculum": None if curriculum is None else load_curriculum(curriculum),
        "search": None if search is None else read_space(Path(search)),
        "seeds": seeds,
        "first_seed": first_seed,
        "trials": trials,
    }
    fallback = _defaults(search is not None)
    if resume:
        held = Run.to_resume(out, "sweep")
        out, fallback = held.path, dict(Plan.parse(held.manifest.settings, held.path / MANIFEST))
        if trials is not None and held.has(f"trials/{trials + 1}.json"):
            raise UprightError(f"{out}: has already begun more than {trials} trials")
    plan = Plan.parse(fallback | {k: v for k, v in given.items() if v is not None}, "sweep")
    _refuse_if_unworkable(plan)
    settings = plan.model_dump(mode="json")
    fixed = {key: value for key, value in plan if not (resume and key == "trials")}
    with (
        dask_pool(scheduler, workers) if scheduler else local_pool(workers) as pool,
        Run.claim(out, "sweep", plan.first_seed, fixed, resume=resume) as run,
    ):
        if run.manifest.settings != settings:  # so that the next resume knows how far to go
            run.write_json(MANIFEST, run.manifest.model_dump() | {"settings": settings})
        try:
            ranking = _Driver(plan, run, quiet).complete(pool)
        except KeyboardInterrupt as interrupt:
            interrupt.add_note(run.how_to_resume)
            raise
        # With several robots there is no one best, and a newer run keeps the link.
        if ranking.best and len(plan.robots) == 1 and LATEST.resolve() == run.path.resolve():
            point_latest_at(ranking.best)
        return ranking


class _Entry(NamedTuple):
    """One run that is due."""

    name: str
    trial: int
    robot: Robot
    seed: int
    values: Values


class _Driver:
    def __init__(self, plan: Plan, run: Run, quiet: bool) -> None:
        self._plan, self._run, self._quiet = plan, run, quiet
        self._results: dict[int, list[Result]] = {}  # by trial
        self._lost = 0
        self._search = None
        if plan.search:
            from upright.sweep.search import Search

            self._search = Search(plan, run)

    def complete(self, pool: Pool) -> Ranking:
        due = self._unfinished()
        running: dict[Future[Delivery], _Entry] = {}
        while True:
            slots = pool.slots()
            while len(running) < slots and (entry := next(due, None)):
                try:
                    robot, curriculum = apply(entry.values, entry.robot, self._plan.curriculum)
                except UprightError as error:  # values that are each valid may clash
                    self._store(entry, Outcome(summary=str(error)), {})
                else:
                    job = Job(robot=robot, curriculum=curriculum, seed=entry.seed)
                    running[pool.submit(job.model_dump_json())] = entry
            if not running:
                return self._rank()
            for future in wait(running, 1, FIRST_COMPLETED).done:
                self._collect(running.pop(future), future)

    def _unfinished(self) -> Iterator[_Entry]:
        """Lazy, so that each proposal knows every result that has come back before it."""
        plan = self._plan
        seeds = range(plan.first_seed, plan.first_seed + plan.seeds)
        for trial in range(plan.trials):
            values = self._search.propose(trial) if self._search else {}
            for (number, robot), seed in product(enumerate(plan.robots, 1), seeds):
                label = re.sub(r"[^\w-]+", "-", robot.name)[:24]  # safe as part of a folder's name
                parts = (
                    f"trial{trial + 1}" * bool(values),
                    f"{number}-{label}" * (len(plan.robots) > 1),
                    f"seed{seed}" * (plan.seeds > 1 or not values),
                )
                entry = _Entry("-".join(filter(None, parts)), trial, robot, seed, values)
                if self._run.has(file := f"{entry.name}/{RESULT}"):
                    self._count(
                        trial, Result.parse(self._run.read_json(file), self._run.path / file)
                    )
                else:
                    yield entry

    def _collect(self, entry: _Entry, future: Future[Delivery]) -> None:
        try:
            outcome, files = future.result()
        except Exception as error:  # whatever a cluster can do to a job; the others go on
            self._lost += 1
            print(f"{entry.name}: lost: {str(error) or type(error).__name__}", file=sys.stderr)
        else:
            self._store(entry, Outcome.model_validate_json(outcome), files)

    def _store(self, entry: _Entry, outcome: Outcome, files: dict[str, bytes]) -> None:
        name, trial, robot, seed, values = entry
        result = Result(name=name, robot=robot.name, seed=seed, values=values, outcome=outcome)
        folder = self._run.path / name
        if folder.exists():  # half stored, when the sweep was killed
            shutil.rmtree(folder)
        for file, content in files.items():
            write(folder / file, content)
        write(folder / RESULT, result.model_dump_json(indent=1))
        self._count(trial, result)
        if not self._quiet:
            count = f"{sum(map(len, self._results.values()))}/{_size(self._plan)}"
            news = (
                f"pass, cost {outcome.cost:.3f}" if outcome.passed else f"fail: {outcome.summary}"
            )
            print(f"{count} {name}: {news}", file=sys.stderr, flush=True)

    def _count(self, trial: int, result: Result) -> None:
        results = self._results.setdefault(trial, [])
        results.append(result)
        if self._search and len(results) == self._plan.seeds * len(self._plan.robots):
            self._search.tell(trial, [one.outcome for one in results])

    def _rank(self) -> Ranking:
        run = self._run
        ranking = Ranking(run.path, (one for trial in self._results.values() for one in trial))
        run.write_json("ranking.json", [result.model_dump() for result in ranking.results])
        if self._lost:
            raise UprightError(
                f"{self._lost} of {_size(self._plan)} runs were lost, and the rest are kept; "
                + run.how_to_resume
            )
        return ranking


def _defaults(searching: bool) -> dict[str, Any]:
    return {
        "robots": [load_robot()],
        "curriculum": load_curriculum(),
        "search": {},
        "seeds": 1 if searching else SEEDS,
        "first_seed": 0,
        "trials": TRIALS if searching else 1,
    }


def _size(plan: Plan) -> int:
    return plan.trials * plan.seeds * len(plan.robots)


def _refuse_if_unworkable(plan: Plan) -> None:
    """Before any training, and before a folder is made."""
    if _size(plan) > RUN_LIMIT:
        raise UprightError(f"{_size(plan):,} runs are more than the limit of {RUN_LIMIT:,}")
    if plan.trials > 1 and not plan.search:
        raise UprightError("--trials needs --search; for repeats, use --seeds")
    for robot in plan.robots:
        refuse_if_unbalanceable(robot)
    if plan.search:
        require("optuna", "sweep")
    for setting, dimension in plan.search.items():
        for value in dimension.ends:
            apply({setting: value}, plan.robots[0], plan.curriculum)
