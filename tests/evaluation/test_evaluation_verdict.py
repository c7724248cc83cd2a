import math

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

from upright import UprightError, load_policy, load_robot, lqr
from upright.envs.bot.controller import Readings
from upright.envs.bot.policy import Policy
from upright.evaluation import verdict
from upright.evaluation.entrants import from_policy, line_up
from upright.evaluation.learning import read_learning
from upright.evaluation.scores import Estimate, limits, mean, median, score, share
from upright.evaluation.trials import RUNGS, Trials, highest_rungs
from upright.export.onnx_writer import to_onnx
from upright.network import Layer, Network
from upright.training.bot_lqr import design_lqr
from upright.training.run import Run


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return {name: lqr(name, out=folder / name).path for name in ("bala2", "kit")}


def scores_at(trials, factor):
    """Scores that are all `factor` times as bad as the limits allow."""
    values = {name: limit * factor for name, limit in limits(trials).items()}
    values["shove"] /= factor**2
    return {name: Estimate(value, value, value) for name, value in values.items()}


class Deaf:
    """Balances well, and ignores the stick."""

    def __init__(self, policy):
        self.policy, self.reset = policy, policy.reset

    def step(self, readings, command):
        return self.policy.step(readings, 0 * command)


def test_standing_still_is_not_enough_and_the_trials_suit_a_larger_robot():
    trials = Trials(load_robot("kit"), robots=16)
    policy = design_lqr(trials.robot)
    scores = score(trials, Deaf(policy))
    result = verdict.judge(trials, from_policy("deaf", policy), scores)
    assert not result.passed
    assert [line.split(":")[0] for line in result.failures] == ["speed error", "yaw error"]
    # The error of a robot that stays put is the route's own RMS.
    route_rms = trials.dynamics.speed_limit * math.sqrt(1.8 / 6)
    assert scores["speed_error"].value == pytest.approx(route_rms, rel=0.05)
    assert scores["shove"].value == pytest.approx(trials.shove_unit, rel=0.4)


@pytest.mark.parametrize("name", ["falls", "speed_error", "yaw_error", "drift", "jitter", "shove"])
def test_each_limit_can_fail_a_controller(name):
    trials, entrant = Trials(load_robot()), from_policy("", load_policy())
    good = scores_at(trials, 0.99)
    assert verdict.judge(trials, entrant, good).passed
    bad = verdict.judge(trials, entrant, good | {name: scores_at(trials, 1.01)[name]})
    assert not bad.passed
    assert str(bad).startswith("FAIL")
    assert [line.split(":")[0] for line in bad.failures] == [name.replace("_", " ")]


def test_a_stored_verdict_counts_only_for_its_own_weights_and_robot(tmp_path, monkeypatch):
    run = Run.open(lqr(out=tmp_path / "run").path)
    policy = load_policy(run.path)
    trials = Trials(policy.robot)
    stored = verdict.judge(trials, from_policy("run", policy), scores_at(trials, 0.5))
    record = {"controllers": [{"verdict": stored.model_dump()}]}
    monkeypatch.setattr(verdict, "score", lambda trials, _: scores_at(trials, 2))

    for damaged in ([], {"controllers": [{"verdict": 3}]}, {}):
        run.write_json("evaluation.json", damaged)
        assert not verdict.verdict_for(run.path).passed
    run.write_json("evaluation.json", record)
    assert verdict.verdict_for(run.path) == stored
    assert verdict.verdict_for(run.path, policy.robot.updated({"board": None})) == stored
    assert not verdict.verdict_for(run.path, policy.robot.updated({"body": {"mass": 0.13}})).passed
    first, *rest = policy.network.layers
    changed = Network((Layer(first.weight * 1.0001, first.bias, first.activation), *rest))
    Policy(policy.robot, changed, origin=policy.origin).save(run.path / "controller.json")
    assert not verdict.verdict_for(run.path).passed


def test_every_controller_meets_the_same_robots():
    trials = Trials(load_robot())
    first, second = (trials.plant(4, trials.everyday) for _ in range(2))
    other = Trials(trials.robot, seed=1).plant(4, trials.everyday)
    np.testing.assert_array_equal(first.sense().gyro, second.sense().gyro)
    assert not np.isin(first.drawn["mass"], other.drawn["mass"]).any()


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, RUNGS + 5), min_size=1, max_size=8))
def test_bisection_finds_each_ladders_highest_rung(strengths):
    found = highest_rungs(lambda rungs: rungs <= np.array(strengths), len(strengths))
    assert found.tolist() == [min(strength, RUNGS) for strength in strengths]


def test_intervals_match_the_textbook():
    assert share(np.zeros(32)) == pytest.approx((0, 0, 1.96**2 / (32 + 1.96**2)), abs=1e-4)
    assert median(np.arange(1.0, 21)) == (10.5, 6, 15)  # the sign test's table, for n = 20
    assert median(np.array([*range(1, 13), *[np.inf] * 8])) == (10.5, 6, np.inf)
    assert mean(np.array([9.0, 11] * 5)) == pytest.approx((10, 10 - 0.754, 10 + 0.754), abs=1e-3)


@given(st.integers(16, 2000), st.floats(0, 1))
def test_intervals_match_scipys(count, chance):
    values = np.random.default_rng(count).random(count)
    test = scipy.stats.binomtest(int((values < chance).sum()), count)
    assert share(values < chance)[1:] == pytest.approx(tuple(test.proportion_ci(method="wilson")))
    assert median(values)[1:] == tuple(scipy.stats.quantile_test(values).confidence_interval())


def test_a_tutorial_actor_gets_raw_inputs_and_its_duties_are_clamped(tmp_path):
    weight = np.array([[1, 0.1, 0.01, -0.001, 0.2, 0.3], [0, 0, 1, 0, 0, 0]])
    (tmp_path / "actor.onnx").write_bytes(to_onnx(Network((Layer(weight, np.zeros(2)),)), {}))
    (entrant, _), robot = line_up([tmp_path / "actor.onnx"], None)
    controller, command = entrant.build(robot), np.array([[0.25, -1.95]])
    controller.step(Readings(np.array([[0, 0, 9.81]]), np.zeros((1, 3)), np.zeros((1, 2))), command)
    leaning = Readings(np.array([[-1.0, 0, 1]]), np.array([[0, 2.0, 0]]), np.array([[10.0, -5]]))
    pitch, tick = 0.99 * 2 * 0.005 + 0.01 * math.pi / 4, 2 * math.pi / 420 / 0.005
    expected = weight[0] @ [pitch, 2, 10 * tick, -5 * tick, 0.5, -1.3]
    assert controller.step(leaning, command)[0] == pytest.approx([expected, 1], abs=1e-6)


def test_the_lqr_appears_once_and_names_differ(runs):
    entrants, robot = line_up([runs["kit"]], None)
    assert (robot.name, [(one.name, one.baseline) for one in entrants]) == ("kit", [("kit", True)])
    assert read_learning(entrants[0].run) is None
    header = runs["kit"] / "policy.h"
    entrants, robot = line_up([header, header], None)
    assert (robot.name, len({one.name for one in entrants})) == ("kit", 3)
    entrants, robot = line_up(list(runs.values()), "porter")
    assert (robot.name, [one.baseline for one in entrants]) == ("porter", [False, False, True])


def test_with_no_compiler_a_run_falls_back_and_says_so(runs, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    (entrant,), robot = line_up([runs["bala2"]], None)
    assert isinstance(entrant.build(robot), Policy)
    trials = Trials(robot)
    assert "no C compiler" in verdict.judge(trials, entrant, scores_at(trials, 0.5)).summary
    (header, _), _ = line_up([runs["bala2"] / "policy.h"], None)
    with pytest.raises(UprightError, match="needs a C compiler"):
        header.build(robot)


def test_what_cannot_be_evaluated_is_explained(runs, tmp_path):
    header = (runs["kit"] / "policy.h").read_text()
    files = {
        "four.onnx": to_onnx(Network((Layer(np.ones((2, 4)), np.zeros(2)),)), {}),
        "actor.h": b"void actor_forward(void);",
        "slow.h": header.replace("PERIOD_US 5000", "PERIOD_US 10000").encode(),
        "stranger.h": header.replace(load_robot("kit").fingerprint, "12345678").encode(),
        "model.zip": b"PK",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    for sources, cause in (
        ([tmp_path / "four.onnx"], "has 4 inputs"),
        ([tmp_path / "actor.h"], "no upright_step"),
        ([tmp_path / "slow.h"], "every 10000"),
        ([tmp_path / "stranger.h"], "name the robot"),
        ([tmp_path / "model.zip"], "not a run folder, a policy.h"),
        ([tmp_path / "nowhere"], "no such run"),
        ([runs["kit"] / "policy.onnx"], "leave out the estimator"),
        (list(runs.values()), "different robots"),
        (["bundled"] * 9, "limit of 8"),
    ):
        with pytest.raises(UprightError, match=cause):
            line_up(sources, None)
    with pytest.raises(UprightError, match="robots must be from"):
        Trials(load_robot(), robots=1)
