"""The electronics of a robot: which board, and how it is wired."""

from typing import Literal

from upright.settings import Settings


class Board(Settings):
    kind: Literal["bala2"] = "bala2"
