"""The arithmetic of xacro's `${...}`, interpreted so that a model can compute but never act."""

import ast
import math
from collections.abc import Mapping
from typing import Any

import simpleeval

SIZE_LIMIT = 100_000  # characters and items in one value
_UNBOUNDED = {"comb", "factorial", "lcm", "perm", "prod"}
MATH = {name: item for name, item in vars(math).items() if name[0] != "_"}
MATH = {name: item for name, item in MATH.items() if name not in _UNBOUNDED}
PYTHON = {
    **{f.__name__: f for f in (abs, all, any, bool, dict, float, int, len, list, max, min, str)},
    "round": lambda value, digits=None: round(float(value), digits),
    "sum": math.fsum,
    "sorted": sorted,
    "range": lambda *bounds: list(range(*bounds)[: SIZE_LIMIT + 1]),
    "map": lambda kind, items: list(map({float: float, int: int, str: str}[kind], items)),
}
_METHODS: dict[type, set[str]] = {
    str: {"endswith", "lower", "split", "startswith", "strip", "upper"},
    dict: {"get", "keys"},
    list: {"index", "pop"},
}
_OPERATORS = {
    **simpleeval.DEFAULT_OPERATORS,
    ast.Pow: math.pow,  # whole-number powers and %-formatting can take any time and memory
    ast.Mod: lambda a, b: (a + 0) % b,
}


def evaluate(expression: str, symbols: Mapping[str, Any]) -> Any:
    """The value of a Python expression over plain data and the functions among `symbols`."""

    def attribute(node: ast.Attribute) -> Any:
        # A dot picks an entry or a harmless method. No other attribute of any object is reached.
        owner = interpreter.eval(expression, node.value)
        if isinstance(owner, dict) and node.attr in owner:
            return owner[node.attr]
        if node.attr in _METHODS.get(type(owner), ()):
            return getattr(owner, node.attr)
        raise ValueError(f".{node.attr} is not available")

    def call(node: ast.Call) -> Any:
        function, *arguments = (interpreter.eval(expression, n) for n in (node.func, *node.args))
        keywords = {str(k.arg): interpreter.eval(expression, k.value) for k in node.keywords}
        return bounded(function(*arguments, **keywords))

    interpreter = simpleeval.EvalWithCompoundTypes(_OPERATORS, names=symbols)
    interpreter.nodes |= {ast.Attribute: attribute, ast.Call: call}
    for unbounded in (ast.ListComp, ast.GeneratorExp, ast.DictComp, ast.JoinedStr):
        del interpreter.nodes[unbounded]
    return bounded(interpreter.eval(expression, ast.parse(expression.strip(), mode="eval").body))


def bounded(value: Any) -> Any:
    """`value`, unless it is huge, as a few definitions that each double the last can make it."""
    size, pending = 0, [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list | tuple | set):
            pending += item.items() if isinstance(item, dict) else item
        size += len(item) if isinstance(item, str) else 0
        size += 1 + (item.bit_length() if isinstance(item, int) else 0)
        if size > SIZE_LIMIT:
            raise ValueError(f"a value is larger than the limit of {SIZE_LIMIT:,} items")
    return value
