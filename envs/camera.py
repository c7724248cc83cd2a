"""Pictures of a simulation, off screen and with or without a display."""

import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from ctypes.util import find_library
from importlib import import_module
from typing import Any

import mujoco
import numpy as np
from numpy.typing import NDArray

from upright.errors import UprightError
from upright.network import Floats


def headless() -> bool:
    return sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))


class Camera:
    """Looks through a scene's first camera, or else its free one. OpenGL starts on first use."""

    def __init__(
        self, scene: Callable[[], mujoco.MjModel], width: int = 480, height: int = 360
    ) -> None:
        self._make_model, self._width, self._height = scene, width, height
        self._opened: ExitStack | None = None

    def shoot(self, qpos: Floats) -> NDArray[np.uint8]:
        """A (height, width, 3) picture of the scene in this pose."""
        if self._opened is None:
            self._open()
        model, data, everything = self._model, self._data, mujoco.mjtCatBit.mjCAT_ALL
        data.qpos[:] = qpos
        mujoco.mj_forward(model, data)
        options = mujoco.MjvOption()
        mujoco.mjv_updateScene(model, data, options, None, self._view, everything, self._scene)
        picture = np.empty((self._height, self._width, 3), np.uint8)
        frame = mujoco.MjrRect(0, 0, self._width, self._height)
        self._opengl.make_current()
        mujoco.mjr_render(frame, self._scene, self._context)
        mujoco.mjr_readPixels(picture, None, frame, self._context)
        return picture[::-1].copy()

    def close(self) -> None:
        if self._opened is not None:
            self._opengl.make_current()
            self._opened.close()
            self._opened = None

    def _open(self) -> None:
        self._model = model = self._make_model()
        model.vis.global_.offwidth, model.vis.global_.offheight = self._width, self._height
        # Detail that would not show, and would take half of a software renderer's time.
        quality = model.vis.quality
        quality.shadowsize, quality.numstacks, quality.numquads = max(self._width, 768), 6, 1
        self._data, self._scene = mujoco.MjData(model), mujoco.MjvScene(model, 1000)
        self._view = mujoco.MjvCamera()
        mujoco.mjv_defaultFreeCamera(model, self._view)
        if model.ncam:
            self._view.type, self._view.fixedcamid = mujoco.mjtCamera.mjCAMERA_FIXED, 0
        try:
            with ExitStack() as stack:
                self._opengl = _backend().GLContext(self._width, self._height)
                stack.callback(self._opengl.free)
                self._opengl.make_current()
                self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_100)
                stack.callback(self._context.free)
                mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
                self._opened = stack.pop_all()
        except (mujoco.FatalError, RuntimeError, AttributeError, ImportError) as error:
            hint = "; install libosmesa6, and set MUJOCO_GL=osmesa" * (sys.platform == "linux")
            raise UprightError(f"cannot start OpenGL ({error}){hint}") from None


def _backend() -> Any:
    """MuJoCo's own choice, which it makes at import, needs a display unless MUJOCO_GL is set."""
    if "MUJOCO_GL" in os.environ or not headless():
        return mujoco
    return import_module("mujoco.osmesa" if find_library("OSMesa") else "mujoco.egl")
