import os
import re
import resource
import shutil
import subprocess
import sys
import threading
from contextlib import closing

import imageio_ffmpeg
import mujoco
import numpy as np
import psutil
import pytest
import viser
from PIL import Image, ImageSequence
from playwright.sync_api import sync_playwright

from upright import UprightError, cartpole, load_robot
from upright.cli import main
from upright.evaluation.viewer import Viewer
from upright.evaluation.watch import open_show
from upright.export.sources import NETWORK
from upright.models.looks import dressed_bot
from upright.models.mjcf import bot_spec
from upright.training.bot_lqr import design_lqr
from upright.training.history import PhaseRecord, write_history
from upright.training.run import Run
from upright.training.stored import LATEST_POLICY, POLICY

STILL = {"speed": 0, "turn right": 0}
# Drawing in software would take most of a minute, and the controls do not need it.
NO_DRAWING = """for (const name of ["drawElements", "drawArrays", "drawElementsInstanced", "clear"])
    WebGL2RenderingContext.prototype[name] = () => {};"""


def play(show, seconds, settings=STILL):
    for _ in range(round(seconds / show.period)):
        show.step(settings)


@pytest.mark.parametrize("name", ["bala2", "kit", "porter"])
def test_looks_do_not_change_the_physics(name):
    robot, poses = load_robot(name), []
    plain, dressed = bot_spec(robot, fine=True).compile(), dressed_bot(robot)
    for model in (plain, dressed):
        data = mujoco.MjData(model)
        data.ctrl[:] = 0.6, 0.3
        mujoco.mj_step(model, data, 1000)  # long enough to fall over
        poses.append(data.qpos)
    np.testing.assert_array_equal(*poses)
    assert dressed.ngeom > plain.ngeom + 10


def test_the_bot_is_steered_and_shoved():
    show = open_show()
    play(show, 1)
    before = show.pose()[0]
    show.shove(-1)
    play(show, 0.3)
    assert show.pose()[0] < before - 0.02
    play(show, 1, {"speed": 0.3, "turn right": 1})
    assert show.pose()[1] < -0.03, "right is -y"


def test_a_fallen_bot_is_stood_up_again():
    show = open_show()
    for _ in range(200):
        show.shove(1)
        show.step({"speed": -0.5, "turn right": 0})
        show._plant.push *= 5
        show.step(STILL)
    play(show, 1.2)
    assert "falls: " in show.status()


def test_a_run_is_followed_while_it_trains(tmp_path):
    policy = design_lqr(load_robot())

    def publish(name, phases):
        policy.origin = {"phases": str(phases)}
        policy.save(run.path / name)
        write_history(
            run, [PhaseRecord(name="phase", rounds=[{"steps": 1, "checks": {}}], best=0)] * phases
        )

    with Run.claim(tmp_path / "run", "bot", 0, {}) as run:
        first_phase = threading.Timer(0.3, publish, (LATEST_POLICY, 1))
        first_phase.start()
        show = open_show(run.path)
        first_phase.join()
        publish(LATEST_POLICY, 2)
        show.refresh()
        assert show.policy.origin == {"phases": "2"}
        assert "phases passed: 2" in show.status()
        publish(POLICY, 3)
        show.refresh()
        assert show.policy.origin == {"phases": "3"}
        assert "phases" not in show.status()
    with Run.claim(tmp_path / "dead", "bot", 0, {}) as run:
        pass
    with pytest.raises(UprightError, match="has not finished"):
        open_show(run.path)


def test_a_cart_pole_run_is_awaited_too(tmp_path):
    done = cartpole.lqr(out=tmp_path / "done").path
    manifest = Run.open(done).manifest
    with Run.claim(tmp_path / "run", manifest.kind, 0, manifest.settings) as run:
        threading.Timer(0.3, (done / NETWORK).replace, [run.path / NETWORK]).start()
        assert "falls: 0" in open_show(run.path).status()


def test_the_viewer_keeps_to_loopback_and_follows_the_robot(monkeypatch):
    monkeypatch.setattr(viser._viser, "ViserTunnel", lambda *_: pytest.fail("it went public"))
    with closing(Viewer(open_show(), "run", 0)) as viewer:
        viewer.server.request_share_url()  # as any connected page can ask
        port = viewer.server.get_port()
        sockets = psutil.Process().net_connections()
        assert {one.laddr.ip for one in sockets if one.laddr.port == port} == {"127.0.0.1"}
        viewer._sliders["speed"].value = 0.4
        viewer.advance(1.5)
        assert viewer.show.pose()[0] > 0.3
        chassis = viewer._scene._bodies[viewer.show.model.body("chassis").id]
        assert chassis.position == pytest.approx((0, 0, 0.0225), abs=1e-3)


def test_a_cart_pole_run_is_steered_and_followed(tmp_path):
    assert main(["cartpole", "lqr", "--out", str(tmp_path)]) == 0
    with closing(Viewer(open_show(tmp_path), "run", 0)) as viewer:
        viewer._sliders["target"].value = 0.5
        viewer.advance(8)
        assert viewer.show.pose()[0] == pytest.approx(0.5, abs=0.1)
        assert viewer._scene._bodies[0].position[0] == pytest.approx(-0.5, abs=0.1)


def test_keys_and_buttons_steer_in_a_real_browser():
    command = [sys.executable, "-m", "upright.cli", "watch", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline())[0]
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
                )
                page = browser.new_page(viewport={"width": 640, "height": 400})
                page.set_default_timeout(180_000)
                page.add_init_script(NO_DRAWING)
                page.goto(url)
                page.get_by_text("m/s, ").wait_for()
                page.keyboard.press("i")
                page.keyboard.press("i")
                page.get_by_text(re.compile(r"\+0\.2[3-7] m/s")).wait_for()
                page.get_by_text("Stop (X)").dispatch_event("click")
                page.get_by_text(re.compile(r"[+-]0\.0[01] m/s")).wait_for()
        finally:
            server.terminate()


def test_films_are_made_with_no_display(tmp_path):
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "MUJOCO_GL", "PYOPENGL_PLATFORM")
    script = """from upright.evaluation.watch import watch_on_film
for name in "é b.GIF", "-a.mp4":
    watch_on_film(None, name, seconds=0.4, width=161)"""
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    subprocess.run([sys.executable, "-c", script], env=environment, cwd=tmp_path, check=True)
    with Image.open(tmp_path / "é b.GIF") as gif:
        frames = np.array([frame.convert("RGB") for frame in ImageSequence.Iterator(gif)], int)
    assert frames.shape == (8, 100, 160, 3)
    orange = frames[..., 0] - frames[..., 2] > 80
    assert orange.mean(axis=(1, 2)).min() > 0.02, "the robot is in every frame"
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "-a.mp4")[0] == 12
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize("name", ["a.gif", "a.mp4"])
def test_a_film_that_does_not_fit_on_the_disk_replaces_nothing(name, tmp_path, upright_cli):
    def fill_up():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    (tmp_path / name).write_text("the last take")
    options = {"preexec_fn": fill_up, "env": os.environ | {"MESA_SHADER_CACHE_DISABLE": "true"}}
    result = upright_cli("watch", "--film", name, "--seconds", 0.2, "--width", 96, **options)
    assert result.returncode == 1 and f"cannot write {name}" in result.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["the last take"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--film", "a.avi"], ".gif or .mp4"),
        (["--film", "a.gif", "--seconds", "nan"], "lasts from"),
        (["--film", "a.mp4", "--width", "100000"], "pixels wide"),
        (["--port", "70000"], "the port must be"),
        (["nowhere"], "no such run"),
    ],
)
def test_mistakes_are_explained(arguments, cause, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["watch", *arguments]) == 1
    assert cause in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
