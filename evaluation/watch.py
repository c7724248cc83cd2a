"""`upright watch`: any run, in the browser or on film."""

import os
import sys
import time
import webbrowser
from contextlib import closing, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from upright.envs.camera import headless
from upright.errors import UprightError
from upright.evaluation.bot_show import BotShow
from upright.evaluation.show import Show
from upright.export.sources import NETWORK
from upright.extras import require
from upright.models.robot import load_robot
from upright.training.run import LOCK, Run
from upright.training.stored import BOT_KINDS, LATEST_POLICY, POLICY


def open_show(run: str | Path | None = None, robot: str | Path | None = None) -> Show:
    """A run's controller or the bundled one. Waits for a training run to pass its first phase."""
    other = None if robot is None else load_robot(robot)
    if run is None:
        return BotShow(None, other)
    opened = Run.open(run)
    opened = Run(opened.path.resolve(), opened.manifest)  # runs/latest may come to mean another
    cartpole = opened.manifest.kind.startswith("cartpole")
    if cartpole and other:
        raise UprightError(f"{run}: --robot is for balance bots, and this is a cart-pole run")
    if (cartpole or opened.manifest.kind in BOT_KINDS) and _just_started(opened):
        print("waiting for the first phase to pass", file=sys.stderr)
        while _just_started(opened):
            time.sleep(0.5)
    if cartpole:
        from upright.evaluation.cartpole_show import CartPoleShow

        return CartPoleShow(opened)
    return BotShow(opened.path, other)


def watch(
    run: str | Path | None = None,
    robot: str | Path | None = None,
    *,
    port: int = 8080,
    browser: bool = True,
) -> None:
    """Serve the viewer until interrupted, on `port` or the next free one."""
    require("viser", "watch")
    if not 0 <= port <= 65535:
        raise UprightError(f"the port must be from 0 to 65535, not {port}")
    from upright.evaluation.viewer import Viewer

    show, title = open_show(run, robot), Path(run).resolve().name if run else "bundled"
    with closing(Viewer(show, title, port)) as viewer, suppress(KeyboardInterrupt):
        print(f"watch at {viewer.url}; Ctrl-C ends it", flush=True)
        if "SSH_CONNECTION" in os.environ:
            port = viewer.server.get_port()
            print(f"from your own machine, first: ssh -L {port}:127.0.0.1:{port} THIS_HOST")
        elif browser and not headless():
            webbrowser.open(viewer.url)
        viewer.play()


def watch_on_film(
    run: str | Path | None,
    path: str | Path,
    robot: str | Path | None = None,
    *,
    seconds: float = 8,
    width: int = 640,
) -> None:
    """Write a GIF or an MP4, with or without a display."""
    require("imageio_ffmpeg", "watch")
    from upright.evaluation.film import film

    film(open_show(run, robot), Path(path), seconds, width)


def _just_started(run: Run) -> bool:
    """Whether a run is in training, and has no controller yet."""
    if any(map(run.has, (POLICY, NETWORK, LATEST_POLICY))):
        return False
    try:
        with FileLock(run.path / LOCK).acquire(blocking=False):
            return False
    except OSError as error:  # any other is a folder that we may only read
        return isinstance(error, Timeout)
