"""Optional dependencies."""

from importlib.util import find_spec

from upright.errors import UprightError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise UprightError(f'this needs {module}: in a clone of Upright, pip install ".[{extra}]"')
