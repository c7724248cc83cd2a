"""Run folders of every kind, under kills, full disks, damage and rivals."""

import errno
import io
import os
import shutil
import zipfile
from functools import partial
from pathlib import Path

import pytest
import torch

import upright
from upright import UprightError, cartpole
from upright.cartpole import classical
from upright.errors import MachineError
from upright.evaluation import cartpole_comparison
from upright.files import PARTIAL, write
from upright.sweep import pools, sweep
from upright.sweep.plan import Outcome
from upright.training import checkpoints
from upright.training.cartpole import imitation
from upright.training.cartpole.curriculum import load_curriculum
from upright.training.cartpole.learner import DqnLearner
from upright.training.run import MANIFEST, Run

# Too short to learn from, with gates that anything passes.
FILES = {
    "bot.toml": """
policy = { start_from_lqr = true }
ppo = { n_envs = 16, n_steps = 8, batch_size = 128, n_epochs = 1 }
phases = [{ name = "one", steps = 128, gate = { robots = 2, falls = 1 } }, { name = "two" }]
""",
    "balance.toml": """
dqn = { n_envs = 16, batch_size = 32, learning_starts = 0, net_arch = [8] }
[[phases]]
name = "one"
steps = 64
env.steps = 10
gate = { episodes = 2, lost_steps = 1 }
[[phases]]
name = "two"
""",
    "fight.toml": 'extends = "balance.toml"\ntask = "fight"',
    "search.toml": "ppo.gamma = { low = 0.9, high = 0.999 }",
}
# Each kind's first command, and for those that have one, its plain --resume.
KINDS = {
    "train": (partial(upright.train, curriculum="bot.toml", seed=3), upright.train),
    "lqr": (upright.lqr, None),
    "cartpole lqr": (cartpole.lqr, None),
    "imitate": (cartpole.imitate, None),
    "td": (partial(cartpole.td, steps=200, checks=2), None),
    "dqn": (partial(cartpole.dqn, curriculum="balance.toml", seed=3), cartpole.dqn),
    "fight": (partial(cartpole.fight, curriculum="fight.toml", games=10), cartpole.fight),
    "compare": (partial(cartpole.compare, "entrant", episodes=2), None),
    "sweep": (partial(sweep, search="search.toml", trials=2, workers=1), partial(sweep, workers=1)),
}
OUT = Path("a run, déjà vu")


@pytest.fixture(autouse=True)
def quick(tmp_path, monkeypatch):
    """The work is cut short. Every write is as it always is."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    delivery = Outcome(summary="", passed=True, cost=0.5).model_dump_json(), {"a": b"", "b/c": b"c"}
    monkeypatch.setattr(pools, "run_job", lambda job, abandoned: delivery)
    monkeypatch.setattr(cartpole.result, "render", lambda *arguments: b"plot")
    monkeypatch.setattr(cartpole_comparison, "STEPS", 5)
    monkeypatch.setattr(imitation, "STEPS", 5)
    for name, value in {"TRIAL_SECONDS": 0.1, "TD_TRIAL_STEPS": 5, "COST_MARGIN": 1e9}.items():
        monkeypatch.setattr(classical, name, value)
    monkeypatch.setenv("CC", "none")


@pytest.fixture(params=KINDS)
def kind(request):
    if request.param == "compare":
        cartpole.lqr(out="entrant")
    return KINDS[request.param]


def carry_on(kind, out):
    first, resume = kind
    return resume(out=out, resume=True) if resume and (out / MANIFEST).exists() else first(out=out)


def contents(folder):
    """Every file, though not the bytes of those that hold the time of day."""
    return {
        path.relative_to(folder): path.suffix == ".zip" or path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.parent.name != "tensorboard" and path.name != ".lock"
    }


def test_a_kill_or_a_full_disk_at_any_write_changes_nothing(kind, monkeypatch):
    """Each attempt fails at the first write that has not yet failed with these files present."""
    expected, failed, open_file = contents(kind[0](out="whole").path), set(), Path.open

    def open_or_fail(path, mode="r", *rest, **options):
        if mode in ("rb+", "ab") and OUT in path.parents:  # about to be synced, or appended to
            name = path.parent if mode == "ab" else path.with_name(path.name.split("-", 2)[2])
            if (write := (name, len(contents(OUT)))) not in failed:
                failed.add(write)
                shutil.copytree(OUT, "killed")
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return open_file(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", open_or_fail)
    while True:
        try:
            carry_on(kind, OUT)
            break
        except MachineError as error:
            assert f"cannot write {OUT}" in str(error) and "No space left" in str(error)
        # A full disk leaves what a kill does, less the scratch files. Go on from the kill.
        killed = contents(Path("killed"))
        assert contents(OUT) == {k: v for k, v in killed.items() if PARTIAL not in k.name}
        shutil.rmtree(OUT)
        Path("killed").rename(OUT)
    assert contents(OUT) == expected
    assert {name.relative_to(OUT) for name, _ in failed} >= expected.keys()


def test_a_folder_in_use_or_finished_or_newer_is_left_alone(kind):
    before, run = contents(kind[0](out=OUT).path), Run.open(OUT).manifest
    with pytest.raises(UprightError, match="already holds a run"):
        kind[0](out=OUT)
    assert contents(OUT) == before
    rival = Run.claim("busy", run.kind, run.seed, run.settings)
    with rival, pytest.raises(UprightError, match="another process"):
        carry_on(kind, Path("busy"))
    (OUT / MANIFEST).write_text('{"format": 2}')
    with pytest.raises(UprightError, match="format 2 is newer"):
        carry_on(kind, OUT)


@pytest.mark.parametrize("name", ["train", "dqn", "sweep"])
def test_a_truncated_file_is_named_or_does_no_harm(name):
    whole = KINDS[name][0](out="whole").path
    for file in (path.relative_to(whole) for path in sorted(whole.rglob("*.json"))):
        shutil.copytree(whole, OUT)
        os.truncate(OUT / file, (OUT / file).stat().st_size // 2)
        try:
            carry_on(KINDS[name], OUT)
        except UprightError as error:
            assert f"{file}: damaged" in str(error)
        else:
            assert contents(OUT) | {file: None} == contents(whole) | {file: None}
        shutil.rmtree(OUT)


def test_a_folder_that_cannot_be_made_is_named():
    Path("runs").touch()
    for out in (None, "runs/inside"):
        with pytest.raises(MachineError, match="cannot write runs"):
            upright.lqr(out=out)


def test_resume_finds_the_last_run_of_its_kind_and_latest_follows():
    for seed, (out, kind) in enumerate([(None, "bot"), ("runs/named", "bot"), (None, "lqr")]):
        with Run.claim(out, kind, seed, {}) as run:
            os.utime(run.path / MANIFEST, (seed, seed))
            assert Path("runs/latest").samefile(run.path)
    held = Run.to_resume(None, "bot")
    with Run.claim(held.path, "bot", 1, {}, resume=True):
        assert Path("runs/latest").samefile("runs/named")
    with pytest.raises(UprightError, match="a lqr run, where a bot run is needed"):
        Run.to_resume(run.path, "bot")


def test_latest_never_stays_on_an_older_run(monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "")

    with Run.claim(None, "bot", 0, {}):
        monkeypatch.setattr(Path, "symlink_to", full)
    with Run.claim(None, "bot", 1, {}):
        assert not Path("runs/latest").exists()


@pytest.mark.parametrize("moment", [torch.zeros(1), torch.zeros(1).expand(8, 4), "text"])
def test_an_optimiser_state_that_does_not_fit_is_never_used(moment):
    """Fused Adam trusts its state's sizes, so such a file could write over any memory."""
    trained = checkpoints.path_of(Run.open(KINDS["dqn"][0](out=OUT).path), 1)
    with zipfile.ZipFile(trained) as source, zipfile.ZipFile("crafted.zip", "w") as crafted:
        crafted.writestr("policy.pth", source.read("policy.pth"))
        state = torch.load(io.BytesIO(source.read("policy.optimizer.pth")))
        state["state"][0]["exp_avg"] = moment
        with crafted.open("policy.optimizer.pth", "w") as member:
            torch.save(state, member)
    learner = DqnLearner(load_curriculum("balance.toml"), 0)
    before = learner.network().to_json()
    with pytest.raises(UprightError, match="damaged checkpoint"):
        checkpoints.load(learner.model, Path("crafted.zip"))
    assert learner.network().to_json() == before and not learner.model.policy.optimizer.state


def test_a_private_file_stays_private_when_it_is_replaced(tmp_path):
    path = tmp_path / "robot.toml"
    path.touch(0o600)
    write(path, "format = 1")
    assert path.stat().st_mode & 0o777 == 0o600 and path.read_text() == "format = 1"
