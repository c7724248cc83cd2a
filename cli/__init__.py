"""The `upright` command. Each subcommand is a module here with a `main` function.

A module imports what does the work inside `main`, so that help and argument errors come at once.
A group of subcommands has a `COMMANDS` dictionary of functions instead.
"""

import atexit
import gc
import importlib
import io
import sys
from collections.abc import Sequence

from upright.errors import UprightError, suggest

# name: (module, summary)
COMMANDS = {
    "train": ("train", "Train a balance bot and export its controller"),
    "curriculum": ("curriculum", "Print a built-in curriculum, to copy and edit"),
    "lqr": ("lqr", "Design a classical controller for a balance bot"),
    "eval": ("evaluate", "Score controllers and write a report"),
    "watch": ("watch", "See a run in a viewer, or film it"),
    "sweep": ("sweep", "Train many seeds, robots or settings and rank them"),
    "export": ("export", "Write a run or an ONNX network as a C header"),
    "drive": ("drive", "Steer the firmware in simulation, from a browser"),
    "flash": ("flash", "Build the firmware and put it on a robot"),
    "check": ("check", "Test a robot's chips, axes and signs over serial"),
    "monitor": ("monitor", "Show what a robot is doing"),
    "record": ("record", "Log a robot at 200 Hz"),
    "robot": ("robot", "Describe a robot, or see what follows from a description"),
    "import": ("import_model", "Reduce an MJCF or URDF model to a robot file"),
    "identify": ("identify", "Fit a robot file to logs"),
    "cartpole": ("cartpole", "LQR, imitation, TD, DQN and self-play on a cart-pole"),
}


def main(arguments: Sequence[str] | None = None) -> int:
    name, *rest = (sys.argv[1:] if arguments is None else arguments) or ["--help"]
    if name in ("-h", "--help"):
        print("usage: upright COMMAND [--help] ...\n")
        print(*(f"  {name:12}{summary}" for name, (_, summary) in COMMANDS.items()), sep="\n")
        return 0
    if name == "--version":
        from importlib.metadata import version

        print("upright", version("upright"))
        return 0
    if name not in COMMANDS:
        print(f"error: no command {name}; {suggest(name, COMMANDS)}", file=sys.stderr)
        return 2
    try:
        _run(name, rest)
    except (UprightError, OSError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and "MUJOCO_GL" not in str(error):
            raise  # a bug, unless MuJoCo refused that variable as it was imported
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt as interrupt:
        print("interrupted", *getattr(interrupt, "__notes__", ()), sep="; ", file=sys.stderr)
        return 130
    return 0


def program() -> int:
    """`main`, in a process that does nothing else."""
    # Imports make a great many objects that last. Searching them for garbage, as they are made
    # and again at exit, would take a quarter of a short command's time.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit a redirected stream
        sys.stdout.reconfigure(errors="backslashreplace")
    return main()


def _run(name: str, arguments: list[str]) -> None:
    import tyro

    module = importlib.import_module(f"upright.cli.{COMMANDS[name][0]}")
    title, config = f"upright {name}", (tyro.conf.FlagCreatePairsOff,)
    if hasattr(module, "COMMANDS"):
        tyro.extras.subcommand_cli_from_dict(
            module.COMMANDS, prog=title, args=arguments, config=config
        )
    else:
        tyro.cli(module.main, prog=title, args=arguments, config=config)
