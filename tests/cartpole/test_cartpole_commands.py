"""Each command from end to end, and what can then be done with its run folder."""

import json
import shutil
import subprocess
import sys
from functools import partial

import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose
from stable_baselines3 import DQN

from upright import UprightError, cartpole
from upright.cartpole import comparison
from upright.cli import main
from upright.envs.cartpole.fight import FightTask
from upright.errors import GateError
from upright.evaluation import cartpole_comparison
from upright.evaluation.watch import open_show
from upright.export.onnx_runtime import onnx_function
from upright.export.sources import export
from upright.training.cartpole.learner import DqnLearner

# Too short to learn from, with gates that anything passes.
BRIEF = """
extends = "contested"
dqn = { n_envs = 16, batch_size = 32, learning_starts = 0, net_arch = [8] }
""" + "".join(
    f"""
[[phases]]
name = "{name}"
steps = 256
rounds = 1
env.steps = 40
gate = {{ episodes = 2, lost_steps = 1, lost_reward = 1 }}
"""
    for name in ("balance", "impacts", "self-play", "sparring")
)
BRIEF += "duel = { games = 5, lost = 1, not_won = 1 }"


@pytest.fixture(scope="module")
def lqr(tmp_path_factory):
    return cartpole.lqr(out=tmp_path_factory.mktemp("runs") / "regulator é")


def scores_of(capsys, out, *arguments):
    assert main(["cartpole", *map(str, arguments), "--out", str(out), "--json"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert (out / "plot.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((out / "scores.json").read_text()).items() <= scores.items()
    return scores


def watch(path, steps, **sliders):
    show = open_show(path)
    show.shove(1)
    for _ in range(steps):
        show.step(show.script(0) | sliders)
    assert len(show.pose()) == show.model.nq
    return show


def test_lqr_gives_the_articles_gain_without_torch(tmp_path):
    script = (
        "import sys; from upright.cli import main; main(['cartpole', 'lqr', '--json']);"
        "assert 'torch' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stderr
    scores = json.loads(done.stdout)
    assert_allclose(scores["gain"], [-1, -1.6567, 18.6854, 3.4594], atol=5e-5)
    assert scores["survival"] == 1


def test_the_reference_is_labelled_with_the_clipped_force(lqr):
    rows = np.loadtxt(lqr.path / "reference.csv", delimiter=",", skiprows=1)
    rows[:, 0] -= rows[:, 4]
    assert_allclose(rows[:, 5], np.clip(-rows[:, :4] @ lqr.scores["gain"], -10, 10), atol=1e-4)
    assert np.abs(rows[:, 5]).max() == 10


def test_a_watched_cart_goes_where_it_is_steered(lqr):
    assert_allclose(watch(lqr.path, 300, target=-0.8).pose(), [-0.8, 0], atol=0.01)


def test_the_imitator_is_as_good_as_its_teacher(lqr, tmp_path, capsys):
    scores = scores_of(capsys, tmp_path, "imitate", lqr.path, "--seed", 7)
    assert scores["survival"] == scores["lqr"]["survival"] == 1
    assert 0.9 < scores["cost_ratio"] < 1.1
    assert set(scores["proof"]) == {"torch and ONNX Runtime", "torch and C"}


@pytest.mark.parametrize("row", ["", "1,2,3", "1,2,3,4,5,nan", "1;2;3;4;5;6"])
def test_a_damaged_reference_is_refused(lqr, tmp_path, row):
    reference = shutil.copytree(lqr.path, tmp_path / "copy") / "reference.csv"
    reference.write_text(f"{reference.read_text().splitlines()[0]}\n{row}\n")
    with pytest.raises(UprightError, match=r"reference\.csv"):
        cartpole.imitate(reference.parent, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_td_learns_from_a_few_failures(tmp_path, capsys):
    scores = scores_of(capsys, tmp_path, "td", "--steps", 5000, "--seed", 7)
    assert 1 <= scores["failed_runs"] <= 25
    assert scores["survival"] >= 0.95
    assert "falls: 0" in watch(tmp_path, 500).status()


def test_td_exports_nothing_if_it_never_balances(tmp_path):
    with pytest.raises(GateError, match="after 3 failed runs"):
        cartpole.td(out=tmp_path, patience=1, max_failures=3)
    assert not (tmp_path / "policy.onnx").exists()


def test_the_exported_dqn_solves_gymnasiums_own_task(tmp_path, capsys):
    scores_of(capsys, tmp_path, "dqn", "--env", "CartPole-v1", "--seed", 7)
    q_values = onnx_function((tmp_path / "policy.onnx").read_bytes())
    envs, lengths = gymnasium.make_vec("CartPole-v1", 100), np.zeros(100)
    seen, standing = envs.reset(seed=1)[0], np.ones(100, bool)
    for _ in range(500):
        lengths += standing
        seen, _, fell, *_ = envs.step(q_values(seen).argmax(1))
        standing &= ~fell
    assert lengths.mean() >= 475
    assert "falls: 0" in watch(tmp_path, 50).status()


def test_the_fighter_lasts_under_the_articles_rules(tmp_path):
    curriculum = tmp_path / "short.toml"
    curriculum.write_text(
        'extends = "fight"\n[[phases]]\nname = "self-play"\nsteps = 20_000\nrounds = 1\n'
        "gate.episodes = 8"
    )
    result = cartpole.fight(curriculum=curriculum, games=10, out=tmp_path / "run", quiet=True)
    assert result.scores["mean_steps"] >= 950
    assert watch(result.path, 20).model.nq == 4
    export(result.path, tmp_path / "again")
    assert (tmp_path / "again/policy.h").read_text() == (result.path / "policy.h").read_text()

    task = FightTask(8, 0)
    seen = task.reset(task.everyone)
    actions, _ = DQN.load(result.path / "checkpoints/phase-03.zip").predict(
        seen, deterministic=True
    )
    assert_allclose(task.forces[actions], result.controller(seen))


def test_a_resumed_fight_ends_as_an_unbroken_one_does(tmp_path, monkeypatch):
    (tmp_path / "brief.toml").write_text(BRIEF)
    options = {"games": 10, "quiet": True}
    whole = cartpole.fight(
        curriculum=tmp_path / "brief.toml", seed=3, out=tmp_path / "a", **options
    )
    train = DqnLearner.train

    def interrupted(self, phase, *rest):
        if phase.sparring:
            raise KeyboardInterrupt
        train(self, phase, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(DqnLearner, "train", interrupted)
        cartpole.fight(curriculum=tmp_path / "brief.toml", seed=3, out=tmp_path / "b", **options)
    show = watch(tmp_path / "b", 5)
    assert "phases passed: 3" in show.status()
    resumed = cartpole.fight(out=tmp_path / "b", resume=True, quiet=True)
    assert resumed.scores == whole.scores
    assert (resumed.path / "network.json").read_text() == (whole.path / "network.json").read_text()
    show.refresh()
    assert "unfinished" not in show.status()

    shutil.rmtree(resumed.path / "checkpoints")  # a finished run is never trained again
    assert cartpole.fight(out=resumed.path, resume=True).scores == whole.scores
    assert not (resumed.path / "checkpoints").exists()


def test_compare_finds_the_forces_that_topple_the_lqrs(lqr, tmp_path, capsys):
    table = scores_of(capsys, tmp_path, "compare", lqr.path, "--episodes", 2)["controllers"]
    assert table["regulator é"] == table["LQR"]
    assert table["LQR"]["toppling_force"]["cart"] < table["strongest LQR"]["toppling_force"]["cart"]
    # A steady force F holds the article's LQR F / 1.0 m from the middle, of a track of 5 m.
    assert 2.5 < table["LQR"]["toppling_force"]["cart"] < 5
    assert table["strongest LQR"]["toppling_force"]["pole"] == pytest.approx(1.5, abs=0.11)
    assert table["LQR"]["survival"]["constant"] < table["strongest LQR"]["survival"]["constant"]


def test_an_interrupted_comparison_keeps_what_it_trained(tmp_path, monkeypatch):
    (tmp_path / "brief.toml").write_text(BRIEF)
    fighter = partial(cartpole.fight, curriculum=tmp_path / "brief.toml", games=10)
    monkeypatch.setattr(comparison, "TRAINERS", {"first": fighter, "second": fighter})
    monkeypatch.setattr(cartpole_comparison, "STEPS", 5)
    train, trained = DqnLearner.train, []

    def interrupted(self, phase, *rest):
        trained.append(phase.name)
        if len(trained) == 6:
            raise KeyboardInterrupt
        train(self, phase, *rest)

    monkeypatch.setattr(DqnLearner, "train", interrupted)
    with pytest.raises(KeyboardInterrupt):
        cartpole.compare(episodes=2, out=tmp_path / "run", quiet=True)
    table = cartpole.compare(episodes=2, out=tmp_path / "run", quiet=True).scores["controllers"]
    assert trained[6:] == ["impacts", "self-play", "sparring"]
    assert table["first"] == table["second"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("lqr --q 0 0 1 0", "position needs a weight"),
        ("lqr --r 1e8", "at least 1e-05 times r"),
        ("lqr --q 1e8 0 1 0 --r 1e-8", "at most 1e+08 times"),
        ("lqr --r nan", "lqr: r"),
        ("lqr --period 5", "period"),
        ("td --steps 0", "td: steps"),
        ("dqn --env CartPole-v0", "did you mean"),
        ("dqn --env cartpole-v1 --impacts 1", "has none"),
        ("dqn --impacts -1", "rate"),
        ("dqn --curriculum fight", "use upright cartpole fight"),
        ("fight --games 0", "games"),
        ("fight --preset contested --curriculum fight", "one or the other"),
        ("imitate nowhere", "no such run"),
        ("compare nowhere", "no such run"),
    ],
)
def test_mistakes_are_named_before_anything_is_written(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(["cartpole", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
