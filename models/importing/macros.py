"""Expanding xacro without ROS, and without running the model's Python.

The xacro library does the expansion. A private copy of it gets our interpreter in place of `eval`,
and our own ways to find files; it never sees the environment's variables.
"""

import importlib.util
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from xml.dom import expatbuilder
from xml.dom.minidom import Document

import yaml

from upright.errors import UprightError, suggest
from upright.files import MEGABYTE, read_text
from upright.models.importing.expressions import MATH, PYTHON, bounded, evaluate
from upright.models.importing.source import Source, find_file, listed, surroundings

STEP_LIMIT = 200_000  # elements and values expanded; a humanoid takes a tenth of that
TIME_LIMIT = 5  # s of processor time, since the library copies more than steps can count
# Only simulators read these, and they often use arguments that a launch file would supply.
_IRRELEVANT = ("gazebo", "ros2_control", "transmission")
# Before ROS Noetic, these and macro calls could be written without "xacro:".
_KEYWORDS = ("arg", "if", "include", "insert_block", "macro", "property", "unless")
_URDF = {"link", "joint", "inertial", "inertia", "mass", "origin", "visual", "collision"}
_URDF |= {"geometry", "box", "cylinder", "sphere", "mesh", "material", "color", *_IRRELEVANT}


def expand(source: Source, arguments: Mapping[str, str]) -> str:
    """The plain XML that the xacro file stands for."""
    expander = _Expander(source)
    xacro = expander.xacro
    try:
        document = xacro.process_file(str(source.path.resolve()), mappings=dict(arguments))
    except RecursionError:
        raise UprightError("its macros or includes call each other without end") from None
    except Exception as error:  # the library passes on whatever a bad model makes it raise
        cause = " ".join(str(error).split())[:400]
        lacking = f" (not found: {listed(expander.missing)})" if expander.missing else ""
        raise UprightError(f"cannot expand its xacro: {cause}{lacking}") from None
    for name in arguments.keys() - expander.known:
        others = f"; {suggest(name, expander.known)}" if expander.known else ""
        raise UprightError(f"it has no argument {name}{others}")
    if expander.missing:
        source.notes.append(
            f"Included files were not found, so any parts in them are left out: "
            f"{listed(expander.missing)}."
        )
    return str(document.toxml())


class _Expander:
    def __init__(self, source: Source) -> None:
        self.source, self.steps = source, 0
        self.deadline = time.thread_time() + TIME_LIMIT
        self.missing: list[str] = []
        self.known: set[str] = set()  # arguments that it declares or uses
        spec = importlib.util.find_spec("xacro")
        assert spec is not None and spec.loader is not None
        self.xacro: Any = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.xacro)
        self._eval_text, self._call_macro = self.xacro.eval_text, self.xacro.handle_macro_call
        helpers = {"load_yaml": self.load_yaml, "dotify": dict, "arg": self.argument}
        helpers |= dict.fromkeys(("message", "warning", "error"), _say_nothing)
        namespaces = {"math": MATH, "python": PYTHON, "xacro": helpers}
        self.symbols = {**MATH, **PYTHON, **helpers, **namespaces}
        vars(self.xacro).update(
            eval=None,  # should another version call it from elsewhere, that fails
            safe_eval=self.evaluate,
            _global_symbols=self.symbols,
            eval_text=self.eval_text,
            eval_extension=self.substitute,
            get_include_files=self.includes,
            handle_macro_call=self.call_macro,
            parse=self.parse,
            warning=_say_nothing,
            print_location=_say_nothing,
        )

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > STEP_LIMIT:
            raise ValueError(f"it takes more than the limit of {STEP_LIMIT:,} steps")
        if time.thread_time() > self.deadline:
            raise ValueError(f"it takes more than the limit of {TIME_LIMIT} s")

    def evaluate(self, expression: str, symbols: Mapping[str, Any]) -> Any:
        value = evaluate(expression, symbols)
        self.spend(len(value) // 100 if isinstance(value, str) else 0)
        return value

    def eval_text(self, text: str, symbols: Mapping[str, Any]) -> Any:
        self.spend(1 + text.count("$") + len(text) // 100)
        return bounded(self._eval_text(text, symbols))

    def parse(self, _: None, filename: str) -> Document:
        xml = self.source.read(Path(filename))
        self.source.parse(xml, Path(filename))  # for its limits and its messages
        document: Document = expatbuilder.parseString(xml.lstrip(), namespaces=False)
        for element in document.getElementsByTagName("*"):
            if element.tagName in _IRRELEVANT:
                element.childNodes[:] = []
            elif element.tagName in _KEYWORDS:
                element.tagName = f"xacro:{element.tagName}"
            if element.tagName == "xacro:arg":
                self.known.add(element.getAttribute("name"))
        return document

    def call_macro(self, node: Any, macros: Mapping[str, Any], symbols: Mapping[str, Any]) -> bool:
        self.spend(1)
        if node.tagName in macros and node.tagName not in _URDF:
            node.tagName = f"xacro:{node.tagName}"
        prefix, _, name = node.tagName.partition(":")
        if self.missing and prefix == "xacro" and name.split(".")[0] not in (*macros, "call"):
            try:
                self.xacro.resolve_macro(name, macros, symbols)
            except KeyError:  # it was in a missing file, such as a camera's package
                node.parentNode.removeChild(node)
                return True
        return bool(self._call_macro(node, macros, symbols))

    def find(self, reference: str) -> Path | None:
        return find_file(reference, Path(self.xacro.filestack[-1]))

    def includes(self, written: str, symbols: Mapping[str, Any]) -> Iterator[str]:
        reference = str(self.eval_text(written, symbols))
        if path := self.find(reference):
            yield str(path)
        else:
            self.missing.append(reference)

    def argument(self, name: str) -> str:
        arguments: dict[str, str] = self.xacro.substitution_args_context["arg"]
        if name not in arguments:
            raise ValueError(f"the argument {name} has no default; give it as --args {name}=VALUE")
        self.known.add(name)
        return arguments[name]

    def substitute(self, text: str) -> str:
        """The value of a `$(...)`."""
        match text[2:-1].split():
            case ["arg", name]:
                return self.argument(name)
            case ["find" | "find-pkg-share", package]:
                return f"package://{package}"
            case ["optenv", _, *default]:
                return " ".join(default)
            case ["dirname" | "cwd"]:
                return str(Path(self.xacro.filestack[-1]).parent)
            case ["eval", *words]:
                arguments = self.xacro.substitution_args_context["arg"]
                typed = {key: self.xacro.Table._eval_literal(v) for key, v in arguments.items()}
                return str(self.evaluate(" ".join(words), self.symbols | typed))
        raise ValueError(f"{text} is not supported; write its value into the file")

    def load_yaml(self, reference: str) -> Any:
        class Loader(yaml.SafeLoader):  # type: ignore[misc]
            pass

        def with_unit(_: Loader, unit: str, node: yaml.Node) -> float:
            sizes = dict(known.value for known in self.xacro.ConstructUnits)
            return float(evaluate(node.value, MATH) * sizes[f"!{unit}"])

        Loader.add_multi_constructor("!", with_unit)
        if not (path := self.find(reference)):
            raise ValueError(f"{reference} was not found")
        # Any value in it can reach the robot file, which people pass on.
        path, project = path.resolve(), surroundings(self.source.path)
        inside = next((path.relative_to(p) for p in project if path.is_relative_to(p)), None)
        if not inside or any(part.startswith(".") for part in inside.parts):
            raise ValueError(f"{reference} is hidden or outside the model's folders")
        text = read_text(path, MEGABYTE)
        self.spend(len(text) // 10)
        return yaml.load(text, Loader)


def _say_nothing(*_: object, **__: object) -> str:
    return ""
