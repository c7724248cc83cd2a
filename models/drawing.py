"""A scale drawing of a robot from the side and from the front. It needs no display."""

import math
import warnings
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Rectangle, Wedge
from matplotlib.transforms import Affine2D

from upright.errors import UprightError
from upright.files import replacing
from upright.models.dynamics import Dynamics
from upright.models.robot import Robot

MM = 1000
BODY, TYRE, MASS, IMU, LEAN = "#9ec5e8", "#333333", "#d62728", "#7b3fa0", "#2ca02c"


def draw(robot: Robot, path: Path) -> None:
    """Write the drawing, in the format that the file's ending names."""
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    figure.suptitle(robot.name, parse_math=False)
    side, front = figure.subplots(1, 2, sharey=True)
    size = MM * np.array(robot.body.size)
    corner = np.array([*-size[:2] / 2, MM * robot.underside])
    dynamics, wheels = Dynamics(robot), robot.wheels
    radius, track, tyre = MM * wheels.radius, MM * wheels.track, MM * wheels.width
    com = MM * np.array([robot.body.com_forward, 0, robot.body.com_height])
    imu = MM * np.array(robot.imu.position)

    def body(axes: Axes, across: int, pitch: float) -> None:
        place = Affine2D().rotate(-pitch).translate(0, radius) + axes.transData
        outline = Rectangle((corner[across], corner[2]), size[across], size[2], transform=place)
        axes.add_patch(outline).set(facecolor=BODY, edgecolor=TYRE, alpha=0.8)
        marks = (com, "o", MASS, "centre of mass"), (imu, "s", IMU, "IMU")
        for point, marker, colour, label in marks:
            axes.plot(*point[[across, 2]], marker, color=colour, label=label, transform=place)
        axes.axhline(0, color=TYRE)
        axes.set_aspect("equal")

    lean, reach = math.degrees(dynamics.steepest_lean), 1.1 * max(corner[2] + size[2], com[2])
    recoverable = Wedge((0, radius), reach, 90 - lean, 90 + lean, color=LEAN, alpha=0.15)
    side.add_patch(recoverable).set_label(f"recoverable lean, ±{lean:.2g}°")
    body(side, 0, dynamics.balance_pitch)
    side.add_patch(Circle((0, radius), radius, fill=False, color=TYRE, linewidth=4))
    side.set(title="From its right, balanced", xlabel="forward, mm", ylabel="up, mm")
    body(front, 1, 0)
    for centre in (-track / 2, track / 2):
        front.add_patch(Rectangle((centre - tyre / 2, 0), tyre, 2 * radius, color=TYRE))
    front.plot([-track / 2, track / 2], [radius, radius], color=TYRE)
    front.set(title="From the front", xlabel="its left, mm")
    figure.legend(*side.get_legend_handles_labels(), loc="outside lower center", ncols=3)
    save_figure(figure, path)


def save_figure(figure: Figure, path: Path) -> None:
    """Write a figure in one step."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UprightError(f"{path}: a picture's name must end in .png, .svg or .pdf")
    # A name in a script that the font lacks is drawn as boxes, which needs no warning.
    with replacing(path) as scratch, warnings.catch_warnings(action="ignore"):
        figure.savefig(scratch, dpi=110)
