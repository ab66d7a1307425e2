"""Values and expressions: the one representation of calls, templates and results.

An expression is a Python scalar, list, tuple or dict, or one of the nodes here. The fields are
described in protos/deeprel/v1/expr.proto.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any, Callable

from deeprel.model.record import record

Expr = Any
Arguments = dict[str, Expr]

# Python builtins that a `Helper` may name in every library.
BUILTINS = ("abs", "bool", "float", "int", "len", "list", "map", "max", "min", "range", "tuple")
BINARY_OPERATORS = (
    *("+", "-", "*", "/", "//", "%", "**", "@", "&", "|", "^"),
    *("==", "!=", "<", "<=", ">", ">="),
)
UNARY_OPERATORS = ("-", "~")


@record
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    data: bytes = b""
    form: str = ""

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@record
class DType:
    name: str


@record
class Name:
    path: str


@record
class Helper:
    name: str


@record
class Param:
    name: str


@record
class Arg:
    value: Expr
    name: str = ""
    position: int = -1
    spread: bool = False


@record
class Call:
    function: Expr
    args: tuple[Arg, ...] = ()


@record
class Attr:
    value: Expr
    name: str


@record
class Index:
    value: Expr
    index: Expr


@record
class Slice:
    start: Expr = None
    stop: Expr = None
    step: Expr = None


@record
class Op:
    symbol: str
    operands: tuple[Expr, ...]


@record
class Lambda:
    params: tuple[str, ...]
    body: Expr


def call(function: Expr, /, *positional: Expr, **keywords: Expr) -> Call:
    by_position = (Arg(value, position=index) for index, value in enumerate(positional))
    return Call(function, (*by_position, *(Arg(value, name) for name, value in keywords.items())))


def children(expr: Expr) -> list[Expr]:
    kind = type(expr)
    if kind is list or kind is tuple:
        return list(expr)
    if kind is dict:
        return list(expr.values())
    if kind is Call:
        return [expr.function, *(arg.value for arg in expr.args)]
    if kind is Attr:
        return [expr.value]
    if kind is Index:
        return [expr.value, expr.index]
    if kind is Slice:
        return [expr.start, expr.stop, expr.step]
    if kind is Op:
        return list(expr.operands)
    return [expr.body] if kind is Lambda else []


def with_children(expr: Expr, parts: list[Expr]) -> Expr:
    """The inverse of `children`."""
    kind = type(expr)
    if kind is list or kind is tuple:
        return kind(parts)
    if kind is dict:
        return dict(zip(expr, parts))
    if kind is Call:
        pairs = zip(expr.args, parts[1:])
        return Call(parts[0], tuple(Arg(new, a.name, a.position, a.spread) for a, new in pairs))
    if kind is Attr:
        return Attr(parts[0], expr.name)
    if kind is Index or kind is Slice:
        return kind(*parts)
    if kind is Op:
        return Op(expr.symbol, tuple(parts))
    return Lambda(expr.params, parts[0]) if kind is Lambda else expr


def walk(expr: Expr) -> Iterator[Expr]:
    yield expr
    for child in children(expr):
        yield from walk(child)


def map_leaves(expr: Expr, change: Callable[[Expr], Expr]) -> Expr:
    parts = children(expr)
    if not parts:
        return change(expr)
    return with_children(expr, [map_leaves(part, change) for part in parts])


def map_tensors(expr: Expr, change: Callable[[Tensor], Expr]) -> Expr:
    return map_leaves(expr, lambda leaf: change(leaf) if type(leaf) is Tensor else leaf)


def tensors_in(expr: Expr) -> list[Tensor]:
    return [node for node in walk(expr) if type(node) is Tensor]


def params_in(expr: Expr) -> set[str]:
    return {node.name for node in walk(expr) if type(node) is Param}


def substitute(expr: Expr, arguments: Mapping[str, Expr]) -> Expr:
    """Fills in the parameters, and drops the arguments of calls whose parameter is not set.

    Raises KeyError for a missing parameter anywhere else.
    """
    kind = type(expr)
    if kind is Param:
        return arguments[expr.name]
    if kind is Lambda:
        own = {name: Param(name) for name in expr.params}
        return Lambda(expr.params, substitute(expr.body, {**arguments, **own}))
    if kind is Call:
        kept = (a for a in expr.args if type(a.value) is not Param or a.value.name in arguments)
        expr = Call(expr.function, tuple(kept))
    return with_children(expr, [substitute(part, arguments) for part in children(expr)])


def is_too_deep(expr: Expr, levels: int = 20) -> bool:
    """Protobuf refuses a message of over 100 levels, and a call takes three of them."""
    return levels < 0 or any(is_too_deep(part, levels - 1) for part in children(expr))


def split_args(args: tuple[Arg, ...]) -> tuple[list[Arg], list[Arg]]:
    """The arguments that go by position, and those that go by name."""
    positional: list[Arg] = []
    named: list[Arg] = []
    for arg in args:
        by_position = arg.spread or arg.position == len(positional) or not arg.name
        (positional if by_position else named).append(arg)
    return positional, named


_KINDS = {type(None): "none", Tensor: "tensor", DType: "dtype", Name: "name"}


def kind_of(value: Expr) -> str:
    """A value's type as signatures name it: "tensor", "int", "int[]", "object", ..."""
    kind = type(value)
    if kind is list or kind is tuple:
        return f"{kind_of(value[0]) if value else 'int'}[]"
    if kind in (bool, int, float, complex, str, bytes, dict):
        return kind.__name__
    return _KINDS.get(kind, "object")
