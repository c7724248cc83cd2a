"""The bookkeeping is tested with instant jobs, and the processes with real trainings."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from upright import UprightError, load_policy, load_robot
from upright.cli import main
from upright.sweep import pools, sweep, worker
from upright.sweep.plan import Job, Outcome
from upright.sweep.space import apply, read_space
from upright.training.bot_curriculum import load_curriculum

TINY = """
policy = { start_from_lqr = true }
ppo = { n_envs = 16, batch_size = 256 }
[[phases]]
name = "only"
steps = 512
learning_rate = [1e-5, 1e-5]
gate = { robots = 4, falls = 1 }
"""
SEARCH = """
ppo.gamma = { low = 0.9, high = 0.999 }
"ppo.n_epochs" = { low = 1, high = 8 }
reward.smoothness = { low = 1, high = 3, log = true }
policy.actor = { choices = [[8], [16, 16]] }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.toml").write_text(TINY)
    (tmp_path / "search.toml").write_text(SEARCH)
    return tmp_path


class InstantJobs(list):
    """Stands in for training: the cost is least at a gamma of 0.95 and the lowest seed."""

    trouble = staticmethod(lambda job: None)

    def __call__(self, text, abandoned):
        job = Job.model_validate_json(text)
        outcome = self.trouble(job)
        self.append(job)
        cost = 0.1 + abs(job.curriculum.ppo.gamma - 0.95) + job.seed / 100
        outcome = outcome or Outcome(summary="", passed=True, cost=cost)
        return outcome.model_dump_json(), {"checkpoints/seed": bytes([job.seed])}


@pytest.fixture
def jobs(monkeypatch):
    monkeypatch.setattr(pools, "run_job", instant := InstantJobs())
    return instant


def eventually(look):
    deadline = time.monotonic() + 180
    while not (found := look()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def test_seeds_and_robots_are_ranked_and_the_best_is_named(jobs, folder, capsys):
    cheap_failure = Outcome(summary="falls", cost=0.001)
    jobs.trouble = lambda job: cheap_failure if job.seed == 5 else None
    arguments = ["--robots", "bala2", "kit", "--seeds", "3", "--first-seed", "5", "--out", "s"]
    assert main(["sweep", *arguments]) == 0
    ranking = json.loads((folder / "s/ranking.json").read_text())
    assert [result["seed"] for result in ranking] == [6, 6, 7, 7, 5, 5]
    assert "best kit: s/2-kit-seed6" in capsys.readouterr().out
    assert (folder / "s/2-kit-seed6/checkpoints/seed").read_bytes() == b"\6"


def test_latest_goes_on_to_the_best_run_if_there_is_one_best(jobs, folder):
    ranking = sweep(seeds=2, quiet=True)
    assert (folder / "runs/latest").samefile(ranking.path / "seed0")
    assert sweep(resume=True).path == ranking.path
    assert (folder / "runs/latest").samefile(ranking.best)
    sweep(["bala2", "kit"], seeds=1, quiet=True)
    with pytest.raises(UprightError, match="name one of the runs inside it"):
        load_policy("runs/latest")


def test_a_search_seeks_runs_that_pass_as_the_ranking_does(jobs):
    cheap_failure = Outcome(summary="falls", cost=0.001)
    jobs.trouble = lambda job: cheap_failure if job.curriculum.ppo.gamma > 0.975 else None
    sweep(curriculum="tiny.toml", search="search.toml", trials=30, workers=1, quiet=True)
    assert sum(job.curriculum.ppo.gamma > 0.975 for job in jobs[10:]) < 8


def test_a_robots_name_cannot_choose_the_folder(jobs, folder):
    robots = [load_robot().updated({"name": name}) for name in ("../../up", "../../up")]
    ranking = sweep(robots, "tiny.toml", seeds=1, out="s", quiet=True)
    assert len({(folder / "s" / result.name).resolve() for result in ranking.results}) == 2
    assert ranking.best.resolve().parent == (folder / "s").resolve()


def test_a_sweep_in_which_nothing_passes_fails(jobs, capsys):
    jobs.trouble = lambda job: Outcome(summary="missed its gate")
    assert main(["sweep", "--seeds", "1"]) == 1
    assert "seed0: fail: missed its gate" in capsys.readouterr().err


def test_a_lost_run_costs_no_other_and_is_tried_again(jobs):
    jobs.trouble = lambda job: 1 / (job.seed - 1) and None
    with pytest.raises(UprightError, match="1 of 3 runs were lost"):
        sweep(curriculum="tiny.toml", seeds=3, workers=1)
    jobs.trouble = InstantJobs.trouble
    assert len(sweep(resume=True).results) == 3
    assert [job.seed for job in jobs] == [0, 2, 1]
    with pytest.raises(UprightError, match="cannot resume with another seeds"):
        sweep(resume=True, seeds=4)


def test_an_interrupted_search_resumes_as_if_nothing_had_happened(jobs):
    options = {"curriculum": "tiny.toml", "search": "search.toml", "workers": 1, "quiet": True}
    whole = sweep(trials=30, out="whole", **options)
    expected, gammas = jobs.copy(), [job.curriculum.ppo.gamma for job in jobs]
    misses = np.abs(np.array(gammas) - 0.95)
    assert misses[20:].mean() < misses[:10].mean(), "later trials learn from earlier ones"
    assert whole.results[0].values["ppo.gamma"] == gammas[misses.argmin()]
    assert {job.curriculum.policy.actor for job in jobs} == {(8,), (16, 16)}
    assert {type(value) for value in whole.results[0].values.values()} == {float, int, list}
    assert any(job.curriculum.phases[0].reward.smoothness % 1 for job in jobs)

    def interrupt(job):
        if len(jobs) == 12:
            raise KeyboardInterrupt

    jobs.clear()
    jobs.trouble = interrupt
    with pytest.raises(KeyboardInterrupt):
        sweep(trials=20, out="broken", **options)
    with pytest.raises(KeyboardInterrupt):  # it has been extended, and must remember that
        sweep(out="broken", resume=True, trials=30, workers=1, quiet=True)
    with pytest.raises(UprightError, match="already begun more than 5"):
        sweep(out="broken", resume=True, trials=5)
    jobs.trouble = InstantJobs.trouble
    sweep(out="broken", resume=True, workers=1, quiet=True)
    assert jobs == expected
    assert len(sweep(out="broken", resume=True).results) == len(jobs) == 30


def test_any_setting_can_be_named():
    default = load_curriculum()
    last = default.phases[-1].name
    values = {
        "reward.pitch": 7,
        f"phases.{last}.learning_rate[2]": 0.125,
        "robot.body.com_height": 0.03,
        "phases[1].steps": 5,
    }
    robot, curriculum = apply(values, load_robot(), default)
    assert {phase.reward.pitch for phase in curriculum.phases} == {7}
    assert [phase.learning_rate[1] == 0.125 for phase in curriculum.phases[-2:]] == [False, True]
    assert (robot.body.com_height, curriculum.phases[0].steps) == (0.03, 5)


def test_the_manuals_search_file_fits_the_default_curriculum(jobs, folder):
    page = (Path(__file__).parents[2] / "docs/sweeps.md").read_text("utf-8")
    (folder / "search.toml").write_text(page.split("```toml")[1].split("```")[0])
    assert len(sweep(search="search.toml", trials=1, quiet=True).results[0].values) == 6


def test_a_search_file_may_come_from_windows(folder):
    text = SEARCH.replace("ppo.gamma", "PPO.Gamma").replace("\n", "\r\n")
    (folder / "windows.toml").write_bytes(text.encode("utf-8-sig"))
    assert read_space(folder / "windows.toml") == read_space(folder / "search.toml")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("ppo.gama = { low = 0.9, high = 0.99 }", "did you mean gamma"),
        ("ppo.gamma = { low = 0.9, high = 1.5 }", "less than 1"),
        ("ppo.gamma = { low = 0.99, high = 0.9 }", "low must be below high"),
        ("ppo.gamma = { low = 0.9 }", "either low and high, or choices"),
        ("ppo.gamma = { min = 0.9, max = 0.99 }", "write { low"),
        ("ppo.gamma = [0.9, 0.99]", "write { low"),
        ("ent_coef = { low = 0, high = 1, log = true }", "above 0"),
        ("phases.onyl.steps = { choices = [1] }", "did you mean only"),
        ("learning_rate = { low = 0.001, high = 0.01 }", "valid tuple"),
        ("", "from 1 to 64 settings"),
    ],
)
def test_a_bad_search_is_refused_before_anything_is_made(line, cause, folder, capsys):
    (folder / "search.toml").write_text(line)
    assert main(["sweep", "--curriculum", "tiny.toml", "--search", "search.toml"]) == 1
    assert cause in capsys.readouterr().err
    assert not (folder / "runs").exists()


@pytest.mark.parametrize(
    "options",
    [{"seeds": 0}, {"seeds": 10**9}, {"trials": 5}, {"workers": 0}, {"scheduler": "?://"}],
)
def test_bad_options_are_refused(options, folder):
    with pytest.raises(UprightError):
        sweep(**options)
    assert not (folder / "runs").exists()


def test_a_job_that_keeps_crashing_says_how(monkeypatch):
    monkeypatch.setattr(worker, "ATTEMPTS", 1)
    with pytest.raises(UprightError, match=r"crashed 1 times, with status 1: .*pydantic"):
        worker.run_job("{}")


def test_a_process_that_is_used_again_gives_the_same_run(folder):
    """The second job is the first over again, and a missed gate is quick to reach."""
    (folder / "hard.toml").write_text(TINY.replace("falls = 1", "speed_error = 1e-9"))
    job = Job(robot=load_robot(), curriculum=load_curriculum("hard.toml"), seed=1).model_dump_json()
    others = set(psutil.Process().children())
    with pools.local_pool(1) as pool:
        first = pool.submit(job).result()
        (process,) = set(psutil.Process().children()) - others
        second = pool.submit(job).result()
        assert set(psutil.Process().children()) - others == {process}
    assert "missed its gate" in first[0] and first[0] == second[0]
    assert len(first[1]) == len(second[1])
    assert not process.is_running()


def test_killed_jobs_start_again_and_a_killed_sweep_leaves_nothing_running(folder):
    (scratch := folder / "scratch").mkdir()
    command = [sys.executable, "-m", "upright.cli", "sweep", "--workers", "1"]
    with psutil.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}) as driver:

        def job_other_than(earlier):
            others = (child for child in driver.children() if child != earlier)
            return list(scratch.glob("*/log.txt")) and next(others, None)

        try:
            first = eventually(lambda: job_other_than(None))
            first.kill()
            second = eventually(lambda: job_other_than(first))
        finally:
            driver.kill()
    eventually(lambda: not list(scratch.iterdir()))
    eventually(lambda: not second.is_running() or second.status() == psutil.STATUS_ZOMBIE)


def test_a_dask_cluster_loses_a_worker_and_no_result(folder):
    """The workers start in other folders, so they can see none of the sweep's files."""
    cluster = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        processes=False,
        protocol="tcp",
    )
    address, workers = cluster.scheduler_address, {}
    with cluster, Client(cluster) as client, ThreadPoolExecutor() as threads:
        try:
            for name in ("doomed", "survivor"):
                (folder / name).mkdir()
                command = [sys.executable, "-m", "dask", "worker", address, "--nthreads", "1"]
                command += ["--no-nanny", "--no-dashboard", "--host", "127.0.0.1"]
                command += ["--dashboard-address", "127.0.0.1:0"]
                environment = os.environ | {"TMPDIR": str(folder / name)}
                workers[name] = subprocess.Popen(command, cwd=folder / name, env=environment)
            client.wait_for_workers(2, timeout=180)
            running = threads.submit(sweep, (), "tiny.toml", seeds=2, scheduler=address, out="s")
            eventually(lambda: running.done() or list(folder.glob("doomed/upright-job-*/log.txt")))
            workers["doomed"].kill()
            ranking = running.result(timeout=600)
        finally:
            cluster.close()
            for process in workers.values():
                process.kill()
                process.wait()
    assert [result.outcome.passed for result in ranking.results] == [True, True]
    assert ranking.results[0].outcome.cost < ranking.results[1].outcome.cost
    assert {load_policy(f"s/seed{seed}").origin["seed"] for seed in (0, 1)} == {"0", "1"}
    assert (ranking.best / "policy.h").exists()


def test_a_scheduler_that_dies_ends_the_sweep_with_its_cause(folder, upright_cli):
    command = [sys.executable, "-m", "dask", "scheduler", "--host", "127.0.0.1", "--port", "0"]
    command += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", "--scheduler-file", "at"]
    with subprocess.Popen(command) as scheduler, ThreadPoolExecutor() as threads:
        try:
            at = folder / "at"
            eventually(lambda: at.exists() and at.read_text().endswith("}"))
            address = json.loads(at.read_text())["address"]
            running = threads.submit(upright_cli, "sweep", "--scheduler", address, "--out", "s")
            eventually(lambda: running.done() or (folder / "s/run.json").exists())
        finally:
            scheduler.kill()
    assert "lost the Dask scheduler" in running.result().stderr
