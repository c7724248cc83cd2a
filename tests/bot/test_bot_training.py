import json
import pickle
import re
import shutil
import signal
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import numpy as np
import pytest
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import upright
from upright import UprightError
from upright.envs.bot.plant import Plant
from upright.envs.bot.rig import Rig
from upright.envs.task import Check
from upright.errors import GateError
from upright.training.bot_curriculum import load_curriculum
from upright.training.bot_learner import BotLearner
from upright.training.run import Run


def code_of(run):
    return re.sub(r"/\*.*?\*/", "", (run / "policy.h").read_text(), flags=re.S)


def cut_back(trained_run, folder):
    """A copy of the run as it was after its first phase."""
    run = Path(shutil.copytree(trained_run.path, folder / "cut"))
    for name in ("policy.h", "policy.onnx", "controller.json"):
        (run / name).unlink()
    history = json.loads((run / "history.json").read_text())
    (run / "history.json").write_text(json.dumps({"phases": history["phases"][:1]}))
    return run


def changed(curriculum, **first_phase):
    tables = load_curriculum(curriculum).model_dump()
    return load_curriculum(curriculum).updated({"phases": [tables["phases"][0] | first_phase]})


def test_a_run_holds_its_logs_and_checkpoints_that_sb3_loads(trained_run):
    events = EventAccumulator(str(trained_run.path / "tensorboard")).Reload()
    terms = ("alive", "pitch", "pitch_rate", "action", "smoothness", "position", "speed_tracking")
    assert {*(f"reward/{name}" for name in terms), "gate/falls"} <= set(events.Tags()["scalars"])
    model = PPO.load(trained_run.path / "checkpoints" / "phase-03.zip")
    seen = np.random.default_rng(0).normal(0, 0.1, (9, *model.observation_space.shape))
    expected = trained_run.policy.network(seen[:, :18]).clip(-1, 1)
    np.testing.assert_allclose(model.predict(seen, deterministic=True)[0], expected, atol=1e-5)


def test_the_seed_decides_the_controller_whatever_the_cores(
    trained_run, tiny_curriculum, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    same, other = (upright.train(curriculum=tiny_curriculum, seed=s, quiet=True) for s in (3, 4))
    assert code_of(same.path) == code_of(trained_run.path) != code_of(other.path)
    assert Path("runs/latest").resolve() == other.path.resolve() != same.path.resolve()


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_resumed_run_ends_as_an_unbroken_one(
    trained_run, tiny_curriculum, tmp_path, upright_cli, stop
):
    run = tmp_path / "runs" / "latest"
    command = [sys.executable, "-m", "upright.cli", "train", "--seed", "3", "--curriculum"]
    with subprocess.Popen(
        [*command, tiny_curriculum],
        cwd=tmp_path,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (run / "history.json").exists():
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(stop)
        said = process.communicate()[1].decode()
    assert process.returncode and not (run / "policy.h").exists() and "Traceback" not in said
    assert stop == signal.SIGKILL or "--resume" in said
    result = upright_cli("train", "--resume")
    assert result.returncode == 0 and "speed error" in result.stdout
    assert code_of(run) == code_of(trained_run.path)


def test_a_missed_gate_trains_on_to_the_cap_and_exports_nothing(tiny_curriculum, tmp_path):
    hopeless = changed(tiny_curriculum, max_rounds=3, gate={"speed_error": 1e-9, "robots": 2})
    with pytest.raises(GateError, match=r"phase 1 \(stand\).* 3 rounds .*speed_error is"):
        upright.train(curriculum=hopeless, out=tmp_path, quiet=True)
    assert not list(tmp_path.glob("policy.*"))
    with pytest.raises(UprightError, match="has not finished"):
        upright.load_policy(tmp_path)


def test_the_best_round_goes_on(tiny_curriculum, tmp_path, monkeypatch):
    errors, networks = iter([0.3, 0.1, 0.15]), []

    def examine(learner, phase, seed):
        networks.append(learner.policy().network.to_json())
        return {"speed_error": Check(next(errors), 0.2)}

    monkeypatch.setattr(BotLearner, "examine", examine)
    result = upright.train(curriculum=changed(tiny_curriculum, rounds=3), out=tmp_path, quiet=True)
    assert result.policy.network.to_json() == networks[1] != networks[2]


def test_a_nan_never_reaches_an_export(tiny_curriculum, tmp_path):
    terms = {"poison": lambda transition: transition.pitch * np.nan}
    with pytest.raises(UprightError, match="diverged"):
        upright.train(curriculum=tiny_curriculum, out=tmp_path, extra_terms=terms, quiet=True)
    assert not list(tmp_path.glob("policy.*"))


def test_a_folder_that_holds_anything_else_is_left_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("years of work")
    with pytest.raises(UprightError, match="holds other files"):
        upright.train(out=tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]


def test_a_run_is_not_overwritten_or_resumed_as_another(trained_run):
    with pytest.raises(UprightError, match="already holds a run"):
        upright.train(out=trained_run.path)
    with pytest.raises(UprightError, match="cannot resume with another seed and robot"):
        upright.train("kit", seed=9, out=trained_run.path, resume=True)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with (
        Run.claim(tmp_path, "bot", 0, {}),
        pytest.raises(UprightError, match="another process"),
        Run.claim(tmp_path, "bot", 0, {}, resume=True),
    ):
        pass


def test_a_run_from_a_newer_upright_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": 2, "what": "is this"}')
    with pytest.raises(UprightError, match="format 2 is newer"):
        upright.load_policy(tmp_path)


def test_a_truncated_checkpoint_costs_only_its_phase(trained_run, tmp_path):
    run = cut_back(trained_run, tmp_path)
    checkpoint = run / "checkpoints" / "phase-01.zip"
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert code_of(upright.train(out=run, resume=True, quiet=True).path) == code_of(
        trained_run.path
    )


class Trap:
    def __init__(self, marker):
        self.marker = marker

    def __reduce__(self):
        return Path.touch, (self.marker,)


def test_resuming_someone_elses_run_executes_none_of_its_pickles(trained_run, tmp_path):
    run, marker = cut_back(trained_run, tmp_path), tmp_path / "ran"
    with zipfile.ZipFile(run / "checkpoints" / "phase-01.zip", "w") as archive:
        for name in ("data", "policy.pth", "policy.optimizer.pth", "pytorch_variables.pth"):
            archive.writestr(name, pickle.dumps(Trap(marker), protocol=2))
    upright.train(out=run, resume=True, quiet=True)
    assert not marker.exists()


def test_ppo_learns_to_balance_from_random_weights(tmp_path):
    tables = load_curriculum("tutorial").model_dump()
    first = tables["phases"][0] | {"steps": 32_768, "gate": {"robots": 16}}
    curriculum = load_curriculum("tutorial").updated({"phases": [first]})
    result = upright.train(curriculum=curriculum, out=tmp_path, quiet=True)
    assert result.policy.network.sizes == (6, 48, 48, 2)
    assert result.phases[0].rounds[0].checks["falls"].value > 0.5 > result.scores["falls"]


def test_a_claim_through_the_latest_link_stays_with_its_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Run.claim(None, "bot", 0, {}) as first:
        pass
    with Run.claim("runs/latest", "bot", 0, {}, resume=True) as held, Run.claim(None, "lqr", 0, {}):
        assert held.path.samefile(first.path)


def test_resuming_a_finished_run_keeps_its_controller(trained_run, tmp_path):
    run = Path(shutil.copytree(trained_run.path, tmp_path / "done"))
    shutil.rmtree(run / "checkpoints")
    assert upright.train(out=run, resume=True).scores == trained_run.scores
    assert not (run / "checkpoints").exists() and code_of(run) == code_of(trained_run.path)


def test_a_robot_twice_as_late_as_described_does_not_shake(tmp_path):
    policy = upright.train("kit", out=tmp_path, quiet=True).policy
    ranges = upright.DomainRandomConfig(delay=(2, 2), gyro_noise=(0.01, 0.01))
    rig = Rig(Plant(policy.robot, 8, ranges, np.random.default_rng(0), fine=True), policy)
    rig.run(2, (0.2, 1))
    assert rig.run(1.5).jitter(0.5).max() < 0.05 and not rig.fallen.any()
