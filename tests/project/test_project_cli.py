import os
import subprocess
import sys

import pytest

from upright.cli import COMMANDS, main
from upright.training.bot_curriculum import load_curriculum

HEAVY = ("torch", "mujoco", "scipy", "matplotlib", "onnx", "aiohttp", "dask")
PROBE = """
import sys
from upright.cli import main
for arguments in {calls!r}:
    try:
        main(arguments)
    except SystemExit:
        pass
print("imported:", *sorted(name for name in {heavy!r} if name in sys.modules))
"""


def imported_by(calls, folder):
    code = PROBE.format(calls=calls, heavy=HEAVY)
    result = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, capture_output=True, text=True
    )
    assert "Traceback" not in result.stderr, result.stderr
    return result.stdout.splitlines()[-1].split()[1:]


def test_help_and_argument_errors_import_nothing_heavy(tmp_path):
    calls = [[name, flag] for name in COMMANDS for flag in ("--help", "--no-such-option")]
    assert imported_by([[], ["--version"], *calls], tmp_path) == []


def test_only_training_imports_torch(tmp_path):
    calls = [
        ["lqr", "--out", "run"],
        ["export", "run", "--out", "again"],
        ["export", "run/policy.onnx", "--out", "plain"],
        ["flash", "run", "--project", "project", "--force"],
        ["robot", "show", "kit"],
        ["cartpole", "lqr"],
        ["train", "--robot", "no-such-robot"],
    ]
    assert "torch" not in imported_by(calls, tmp_path)
    assert (tmp_path / "plain" / "policy.h").exists() and (tmp_path / "project").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "did you mean train?"),
        (["train", "--robot", "bala3"], "no built-in robot (bala2, kit, porter)"),
        (["train", "--curriculum", "."], "not a file"),
        (["train", "--seed", "-1"], "the seed must be from 0"),
        (["train", "--resume"], "no bot run to resume"),
        (["train", "--resume", "--out", "typo", "--seed", "1"], "typo: no such run"),
        (["cartpole", "dqn", "--resume", "--out", "typo"], "typo: no such run"),
        (["cartpole", "fight", "--resume", "--out", "typo"], "typo: no such run"),
        (["sweep", "--resume", "--out", "typo"], "typo: no such run"),
        (["export", ".", "--out", "x"], "not a run folder"),
        (["export", "actor.onnx", "--out", "x"], "actor.onnx: no such file"),
    ],
)
def test_bad_input_gets_its_cause_and_writes_nothing(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert main(arguments) != 0
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_name_that_the_output_cannot_encode_is_escaped(upright_cli):
    result = upright_cli("lqr", "--out", "größe", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and r"gr\xf6\xdfe" in result.stdout


def test_a_printed_curriculum_is_the_built_in_one(tmp_path, capsys):
    assert main(["curriculum", "tutorial"]) == 0
    (tmp_path / "copy.toml").write_text(capsys.readouterr().out, "utf-8")
    assert load_curriculum(tmp_path / "copy.toml") == load_curriculum("tutorial")


def test_a_renderer_that_mujoco_refuses_is_named_without_a_traceback(tmp_path):
    command, env = [sys.executable, "-m", "upright.cli", "lqr"], os.environ | {"MUJOCO_GL": "typo"}
    result = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 1 and result.stderr.startswith("error: ")
    assert "MUJOCO_GL: typo" in result.stderr
