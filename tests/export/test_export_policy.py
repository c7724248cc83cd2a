import errno
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from upright import DomainRandomConfig, UprightError, load_policy, load_robot
from upright.envs.bot.controller import Readings
from upright.envs.bot.plant import Plant
from upright.envs.bot.policy import Policy
from upright.envs.bot.rig import Rig
from upright.export import bundle
from upright.export.bundle import export_policy
from upright.export.header import actor_header, policy_header
from upright.export.native import CompiledController, compile_c
from upright.export.onnx_runtime import onnx_function
from upright.export.sources import export
from upright.network import Layer, Network
from upright.training.bot_lqr import design_lqr

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wdouble-promotion", "-Werror"]


def six_inputs(last="linear"):
    rng = np.random.default_rng(0)
    hidden = Layer(rng.normal(0, 0.3, (5, 6)), rng.normal(0, 0.1, 5), "tanh")
    network = Network((hidden, Layer(rng.normal(0, 0.5, (2, 5)), np.zeros(2), last)))
    return Policy(load_robot(), network, "complementary")


POLICIES = {
    "bundled": load_policy,
    "lqr": lambda: design_lqr(load_robot("kit")),
    "six inputs": six_inputs,
}


@pytest.fixture(params=POLICIES)
def policy(request):
    return POLICIES[request.param]()


def still(count=1):
    return Readings(np.tile([0.3, 0, 9.8], (count, 1)), np.zeros((count, 3)), np.zeros((count, 2)))


def test_the_header_is_strict_c99_that_needs_no_library_or_global(policy, tmp_path):
    header, source = policy_header(policy), tmp_path / "use.c"
    source.write_text(
        '#include "policy.h"\n#include "policy.h"\nint use(void) { return upright_self_test(); }\n'
    )
    (tmp_path / "use.o").write_bytes(compile_c([source], {"policy.h": header}, [*STRICT, "-c"]))
    listing = subprocess.run(["nm", tmp_path / "use.o"], capture_output=True, text=True).stdout
    symbols = [line.split()[-2:] for line in listing.splitlines()]
    assert symbols and all(kind in "TtRrSs" or name.startswith("_") for kind, name in symbols)
    assert "double" not in re.sub(r"/\*.*?\*/", "", header, flags=re.S)


@pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler")
def test_the_header_is_also_cpp(policy):
    command = ["c++", *STRICT[1:], "-fsyntax-only", "-xc++", "-"]
    assert subprocess.run(command, input=policy_header(policy), text=True).returncode == 0


def test_c_and_python_each_drive_a_robot_along_the_same_path():
    policy, paths = load_policy(), []
    for controller in (policy, CompiledController(policy_header(policy))):
        ranges = DomainRandomConfig(gyro_noise=(0.01, 0.01), motor_gain=(0.55, 1))
        rig = Rig(Plant(policy.robot, 6, ranges, np.random.default_rng(0)), controller)
        rig.run(1.5, (0.5, 1))
        rig.run(1.5, (-0.3, 0), shove=-0.3)
        assert not rig.fallen.any()
        paths.append(rig.plant.position)
    np.testing.assert_allclose(*paths, atol=0.01)


def test_c_matches_python_on_wild_readings(policy):
    compiled, rng, ticks = CompiledController(policy_header(policy)), np.random.default_rng(1), 0
    size = np.geomspace(0.01, 5, 64)[:, None]
    policy.reset(64)
    compiled.reset(64)
    for _ in range(150):
        ticks = ticks + (size * rng.normal(1, 3, (64, 2))).round()
        accel = size * rng.normal(0, 3, (64, 3)) + [0, 0, 9.8]
        readings = Readings(accel, size * rng.normal(0.3, 1, (64, 3)), ticks)
        command = size * [1, -1]
        expected, policy.duty = policy.step(readings, command), compiled.step(readings, command)
        np.testing.assert_allclose(policy.duty, expected, atol=2e-3)


def test_counts_may_start_anywhere_and_wrap(policy):
    compiled = CompiledController(policy_header(policy))
    compiled.reset(3)
    for step in range(10):
        ticks = np.array([[0, 0], [2**31 - 4, -(2**31) + 3], [-5e8, 7e8]]) + step * np.array(
            [1, -1]
        )
        duty = compiled.step(still(3)._replace(ticks=ticks), np.zeros((3, 2)))
        assert np.array_equal(duty[0], duty[1]) and np.array_equal(duty[0], duty[2])


@pytest.mark.parametrize("poison", [np.nan, np.inf, -1e30])
def test_a_poisoned_reading_stops_the_motors_and_leaves_no_trace(policy, poison):
    compiled, command = CompiledController(policy_header(policy)), np.zeros((1, 2))
    fresh = compiled.step(still(), command)
    assert not compiled.step(still()._replace(gyro=np.full((1, 3), poison)), command).any()
    assert fresh.any() and np.array_equal(compiled.step(still(), command), fresh)


def test_the_test_vectors_catch_a_wrong_constant(policy):
    header = policy_header(policy)
    wrong = header.replace("UPRIGHT_K_PERIOD 0.005f", "UPRIGHT_K_PERIOD 0.01f")
    assert CompiledController(header).passes_self_test()
    assert not CompiledController(wrong).passes_self_test()


@settings(max_examples=8)
@given(
    st.lists(
        st.sampled_from([*'"\\%é\U0001f916{}', "*/", "/*", "??/", "#error"]), min_size=1, max_size=9
    )
)
def test_names_stay_text(tmp_path_factory, pieces):
    name, folder = "".join(pieces), tmp_path_factory.mktemp("names")
    policy = design_lqr(load_robot().updated({"name": name}))
    policy.origin[name + "\n"] = name + "\\\n#error"
    source, program = folder / "name.c", folder / "name"
    source.write_text(
        '#include <stdio.h>\n#include "policy.h"\n'
        "int main(void) { return fputs(UPRIGHT_ROBOT_NAME, stdout) < 0; }\n"
    )
    program.write_bytes(compile_c([source], {"policy.h": policy_header(policy)}, STRICT))
    program.chmod(0o700)
    assert subprocess.check_output([program]).decode() == name


def test_the_onnx_model_scales_clamps_and_names_its_inputs(trained_run):
    path, estimator = trained_run.path / "policy.onnx", trained_run.policy.estimator
    notes = {entry.key: entry.value for entry in onnx.load(path).metadata_props}
    assert notes["inputs"].split(",") == list(estimator.INPUTS) and notes["seed"] == "3"
    onnx.checker.check_model(path, full_check=True)
    raw = np.zeros((2, len(estimator.INPUTS)), np.float32)
    raw[:, 0] = 0.01, 1000  # rad of pitch
    gentle, violent = onnx_function(path.read_bytes())(raw)
    assert 0.02 < gentle[0] == gentle[1] < 0.2 and violent.tolist() == [1, 1]


def test_export_rebuilds_a_run_from_its_weights(trained_run, tmp_path, upright_cli):
    run = shutil.copytree(trained_run.path, tmp_path / "theirs")
    (run / "policy.h").write_text("#error never compile me")
    result = upright_cli("export", run, "--out", "out")
    assert {"torch and ONNX Runtime", "torch and C"} < trained_run.proof.differences.keys()
    assert "NumPy and ONNX Runtime agree" in result.stdout and "NumPy and C agree" in result.stdout
    assert (tmp_path / "out" / "policy.h").read_text() == trained_run.header.read_text()
    assert '"seed": "3"' in trained_run.header.read_text()


def test_export_is_light_and_starts_no_telemetry(trained_run, tmp_path):
    """ONNX Runtime's telemetry shows as a device identifier in the user's cache."""
    home = tmp_path / "home"
    home.mkdir()
    script = f"""import os, sys
from upright.export.sources import export
for _ in range(2):
    export({str(trained_run.path)!r}, "out")
assert not {{"torch", "onnx"}} & sys.modules.keys()
assert os.environ["ORT_DISABLE_TELEMETRY"] == "1"
"""
    plain = {"PATH": os.environ["PATH"], "HOME": str(home)}
    subprocess.run([sys.executable, "-c", script], env=plain, cwd=tmp_path, check=True)
    assert not list(home.iterdir())


def test_a_crash_never_leaves_an_old_file_beside_a_new_one(tmp_path, monkeypatch):
    old, new, folder = design_lqr(load_robot("kit")), design_lqr(load_robot()), tmp_path / "out"
    export_policy(old, folder)
    rename, robots = Path.replace, []

    def note_then_rename(scratch, path):
        for _ in range(2):
            robots.append({b"kit" in file.read_bytes() for file in folder.glob("policy.*")})
            scratch.exists() and rename(scratch, path)

    monkeypatch.setattr(Path, "replace", note_then_rename)
    export_policy(new, folder)
    assert robots == [{True}, {False}, {False}, {False}]


@pytest.mark.parametrize("name", ["policy.h", "policy.onnx"])
def test_a_full_disk_leaves_the_earlier_export_whole(tmp_path, monkeypatch, name):
    export_policy(design_lqr(load_robot("kit")), tmp_path)
    before, write = {file: file.read_bytes() for file in tmp_path.iterdir()}, Path.write_bytes

    def fill_up(path, content):
        write(path, content[: 9 if path.name.endswith(name) else None])
        if path.name.endswith(name):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    with pytest.raises(UprightError, match=f"{name}: No space"):
        export_policy(design_lqr(load_robot()), tmp_path)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_export_replaces_its_own_files_and_no_others(trained_run, tmp_path):
    for _ in range(2):
        export(trained_run.path, tmp_path)
    with pytest.raises(UprightError, match="no earlier export of this kind"):
        export(trained_run.path / "policy.onnx", tmp_path)
    (tmp_path / "policy.h").write_text("my own work")
    with pytest.raises(UprightError, match="exists"):
        export(trained_run.path, tmp_path)
    assert (tmp_path / "policy.h").read_text() == "my own work"


def test_without_a_compiler_it_exports_and_says_what_it_left_out(tmp_path, upright_cli):
    result = upright_cli("lqr", "--out", "run", env=os.environ | {"PATH": "", "CC": ""})
    assert result.returncode == 0 and "C was not checked" in result.stdout
    assert CompiledController((tmp_path / "run" / "policy.h").read_text()).passes_self_test()


@pytest.mark.parametrize("last", ["tanh", "relu"])
def test_a_final_activation_is_kept(tmp_path, last):
    assert export_policy(six_inputs(last), tmp_path).differences["NumPy and C"] < 1e-5


def test_a_disagreement_is_refused_and_nothing_is_written(tmp_path, monkeypatch):
    policy = load_policy()
    with pytest.raises(UprightError, match="torch and ONNX Runtime differ"):
        export_policy(policy, tmp_path, trained=lambda inputs: 1.01 * policy.network(inputs))
    wrong = policy_header(policy).replace("K_YAW_BIAS_RATE * (", "K_YAW_BIAS_RATE * -(")
    monkeypatch.setattr(bundle, "policy_header", lambda _: wrong)
    with pytest.raises(UprightError, match="export refused"):
        export_policy(policy, tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("sizes", [(1, 2049), (1,) * 258, (2000, 2001)])
def test_a_network_past_the_limits_is_refused(sizes):
    layers = (Layer(np.ones((b, a)), np.zeros(b)) for a, b in pairwise(sizes))
    with pytest.raises(UprightError, match="over the limit"):
        actor_header(Network(tuple(layers)), {})


def test_a_network_cannot_hold_a_nan():
    with pytest.raises(UprightError, match="not finite"):
        replace(six_inputs().network.layers[0], bias=np.full(5, np.nan))
