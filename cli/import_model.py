"""`upright import`"""

from pathlib import Path
from typing import Annotated

from tyro.conf import Positional, arg

from upright.errors import UprightError


def main(
    model: Positional[Path],
    out: Path = Path("robot.toml"),
    json: bool = False,
    flip: bool = False,
    scale: float = 1.0,
    mass: float | None = None,
    args: Annotated[tuple[str, ...], arg(metavar="NAME=VALUE ...")] = (),
) -> None:
    """Reduce an MJCF, URDF or xacro model of a two-wheeler to a robot file.

    Args:
        model: The model's file, whatever it ends in.
        out: The robot file to write. A file that is there already is kept as NAME.1.
        json: Print the result as JSON.
        flip: Swap the front and the back.
        scale: Multiply every length, for a model that is not drawn in metres.
        mass: The whole robot's real mass, in kg.
        args: Values for a xacro file's arguments.
    """
    from json import dumps

    from upright.models.importing import import_model
    from upright.models.summary import summarise

    imported = import_model(model, flip=flip, scale=scale, mass=mass, arguments=pairs(args))
    copy = imported.save(out)
    if json:
        print(dumps({**imported.summary(), "file": str(out), "previous": copy and str(copy)}))
        return
    print(summarise(imported.robot), "", *(f"- {note}" for note in imported.notes), sep="\n")
    print(f"\nWrote {out}." + (f" The file that was there is now {copy}." if copy else ""))


def pairs(words: tuple[str, ...]) -> dict[str, str]:
    """Each NAME=VALUE, or NAME:=VALUE as ROS writes it."""
    for word in words:
        if "=" not in word:
            raise UprightError(f"expected NAME=VALUE, not {word}")
    return dict(word.replace(":=", "=", 1).split("=", 1) for word in words)
