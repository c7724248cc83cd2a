"""Pictures of a simulation, off screen."""

from collections.abc import Callable

import mujoco
import numpy as np
from numpy.typing import NDArray

from upright.errors import UprightError
from upright.network import Floats


class Camera:
    """Looks through a scene's first camera, or else its free one. OpenGL starts on first use."""

    def __init__(
        self, scene: Callable[[], mujoco.MjModel], width: int = 480, height: int = 360
    ) -> None:
        self._scene, self._size = scene, (height, width)
        self._renderer: mujoco.Renderer | None = None

    def shoot(self, qpos: Floats) -> NDArray[np.uint8]:
        """A (height, width, 3) picture of the scene in this pose."""
        if self._renderer is None:
            model = self._scene()
            self._data = mujoco.MjData(model)
            try:
                self._renderer = mujoco.Renderer(model, *self._size)
            except (mujoco.FatalError, RuntimeError, AttributeError) as error:
                raise UprightError(
                    f"cannot draw ({error}); on Linux with no display, install libosmesa6 and "
                    "set MUJOCO_GL=osmesa"
                ) from None
        model = self._renderer.model
        self._data.qpos[:] = qpos
        mujoco.mj_forward(model, self._data)
        self._renderer.update_scene(self._data, camera=0 if model.ncam else -1)
        picture: NDArray[np.uint8] = self._renderer.render()
        return picture

    def close(self) -> None:
        if self._renderer is not None:
            self._renderer.close()
            self._renderer = None
