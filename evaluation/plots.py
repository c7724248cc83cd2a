"""The look that all figures share. None needs a display."""

import io
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib
from matplotlib.figure import Figure

# Okabe and Ito's colours, which stay distinct under colour blindness. The LQR is grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#882255", "#999933")
BASELINE, INK, SHADE = "#8a94a0", "#1c2430", "#f1f4f7"
COMMAND: dict[str, Any] = {"color": INK, "linestyle": "--", "linewidth": 1}
STYLE: dict[Any, Any] = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": BASELINE,
    "axes.grid": True,
    "axes.grid.axis": "y",
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "grid.color": "#e3e7ec",
    "font.size": 9,
    "lines.linewidth": 1.4,
    "legend.frameon": False,
    "svg.hashsalt": "upright",
    "text.parse_math": False,  # names stay text
}


def render(draw: Callable[[Figure], None], height: float, file_format: str = "svg") -> bytes:
    """The picture that `draw` makes on a figure so many inches high."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script the font lacks
        figure, picture = Figure((9, height), dpi=110, layout="constrained"), io.BytesIO()
        draw(figure)
        figure.savefig(picture, format=file_format)
    return picture.getvalue()
