"""The built wheel, used away from the checkout: a package left off its list fails silently."""

import os
import shutil
import subprocess
import sys
import sysconfig
import venv
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
FOLDERS = ("cli", "envs", "evaluation", "export", "firmware", "models", "robot", "training")


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    copy, leftovers = tmp_path_factory.mktemp("source"), ("__pycache__", "*.egg-info", ".pio")
    for folder in (*FOLDERS, "src"):
        ignored = shutil.ignore_patterns(*leftovers)
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


def files_under(folder):
    walk = os.walk(folder, followlinks=True)
    return {
        Path(top, name).relative_to(folder).as_posix() for top, _, names in walk for name in names
    }


def test_the_wheel_holds_every_file_and_works_from_a_read_only_install(
    source, tiny_curriculum, tmp_path
):
    expected = {f"upright/{name}" for name in files_under(source / "src" / "upright")}
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, source]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected

    # A new environment that borrows this one's libraries, but not its link to the checkout.
    home = tmp_path / "é nv"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    install = [
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        "--no-index",
    ]
    subprocess.run([*install, wheel], check=True, capture_output=True)
    (packages,) = home.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    installed = files_under(packages)

    def upright(*arguments):
        command = [home / "bin" / "upright", *arguments]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr

    where = [python, "-c", "import upright.envs; print(upright.envs.__file__)"]
    assert str(home) in subprocess.check_output(where, cwd=tmp_path, text=True)
    upright("train", "--curriculum", tiny_curriculum)
    upright("flash", "runs/latest", "--project", "project", "--force")
    assert (tmp_path / "runs" / "latest" / "policy.onnx").exists()
    assert list((tmp_path / "project").rglob("policy.h"))
    assert files_under(packages) == installed  # so nothing needs to write there
