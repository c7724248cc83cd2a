import os
import subprocess
import sys

import pytest
from hypothesis import settings

# Test processes run side by side, one to a core.
os.environ.setdefault("OMP_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

TINY = """
[policy]
symmetric = true
start_from_lqr = true
privileged_critic = true
exploration = [0.2, 0.1]

[ppo]
n_envs = 64
n_steps = 16
batch_size = 512
n_epochs = 2
surprise_share = 0.03

[[phases]]
name = "stand"
steps = 2048
learning_rate = [3e-4, 3e-4]
episode = { steps = 64 }
commands = { speed = [0, 0], yaw = [0, 0] }
gate = { robots = 4 }

[[phases]]
name = "drive"
rounds = 2
commands = { speed = [-1, 1], yaw = [-1, 1] }
randomisation = { gyro_noise = [0, 0.01], push = [0, 0.3] }
gate = { speed_error = 0.2 }

[[phases]]
name = "weak"
randomisation = { motor_gain = [0.7, 1] }
"""


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"CI skips no test: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def tiny_curriculum(tmp_path_factory):
    """Three phases of a second or so, which pass because the policy starts as the LQR."""
    path = tmp_path_factory.mktemp("curricula") / "tiny.toml"
    path.write_text(TINY)
    return path


@pytest.fixture(scope="session")
def trained_run(tiny_curriculum, tmp_path_factory):
    """A finished run. Tests that change it work on a copy."""
    import upright

    out = tmp_path_factory.mktemp("runs") / "a run, déjà vu"
    return upright.train(curriculum=tiny_curriculum, seed=3, out=out, quiet=True)


@pytest.fixture
def upright_cli(tmp_path):
    """Runs the command in an empty folder, and checks that it shows no traceback."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "upright.cli", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, **options)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    return run
