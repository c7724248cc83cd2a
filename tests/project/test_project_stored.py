"""What users stored in format 1 must open in every later version. Never regenerate the samples."""

import shutil
from pathlib import Path

import numpy as np

import upright
from upright.envs.bot.controller import Readings
from upright.export.sources import export
from upright.robot.identify import Hints
from upright.robot.identify.table import read_table
from upright.training.bot_curriculum import load_curriculum
from upright.training.history import read_history
from upright.training.run import Run

STORED = Path(__file__).with_name("stored")


def test_a_run_gives_the_duties_that_it_gave_then_and_exports(tmp_path):
    policy = upright.load_policy(STORED / "run")
    for step in range(20):
        sensors = np.array([[[0.1, 0, 9.8]], [[0, 0.02, 0.1]]])
        duty = policy.step(
            Readings(*sensors, np.array([[step, 2.0 * step]])), np.array([[0.02, 0.3]])
        )
    np.testing.assert_allclose(duty, [[0.35025456, 0.39951313]], atol=1e-5)
    assert read_history(Run.open(STORED / "run"))[0].rounds[0].passed
    assert not export(STORED / "run", tmp_path)[1].left_out


def test_a_run_resumes_though_settings_have_been_added_since(tmp_path):
    run = Path(shutil.copytree(STORED / "run", tmp_path / "run"))
    (run / "controller.json").unlink()
    assert "kept_gains" not in (run / "run.json").read_text()
    assert upright.train(out=run, resume=True, quiet=True).header.exists()


def test_a_robot_file_and_a_curriculum_mean_what_they_did_then():
    policy, robot = upright.load_policy(STORED / "run"), upright.load_robot(STORED / "robot.toml")
    assert robot == policy.robot and robot.fingerprint == "d74e6142"
    curriculum = load_curriculum(STORED / "curriculum.toml")
    then = Run.open(STORED / "run").manifest.settings["curriculum"]
    assert curriculum == curriculum.parse(then, "run.json")


def test_a_log_opens_whole():
    lines = (STORED / "log.csv").read_text().splitlines()
    columns = read_table(STORED / "log.csv", Hints()).columns
    assert len(columns["time"]) == len(lines) - 1
    assert columns["duty_left"][-1] == float(lines[-1].split(",")[2])
