"""Writes expressions as Python source."""

from __future__ import annotations

import math

from deeprel.model.api import Signature
from deeprel.model.expr import (
    Attr,
    Call,
    DType,
    Expr,
    Helper,
    Index,
    Lambda,
    Name,
    Op,
    Param,
    Slice,
    Tensor,
    split_args,
)


def number(value: float | complex) -> str:
    if isinstance(value, complex):
        parts = (value.real, value.imag)
        if all(math.isfinite(part) and str(part) != "-0.0" for part in parts):
            return repr(value)
        return f"complex({number(value.real)}, {number(value.imag)})"
    return repr(value) if math.isfinite(value) else f'float("{value}")'


class Printer:
    """Library-neutral source text. Subclasses decide how the leaves look."""

    def text(self, expr: Expr) -> str:
        kind = type(expr)
        if kind is float or kind is complex:
            return number(expr)
        if kind is list:
            return f"[{', '.join(map(self.text, expr))}]"
        if kind is tuple:
            return f"({', '.join(map(self.text, expr))}{',' if len(expr) == 1 else ''})"
        if kind is dict:
            return "{" + ", ".join(f"{key!r}: {self.text(v)}" for key, v in expr.items()) + "}"
        if kind is Name:
            return str(expr.path)
        if kind is Attr:
            return f"{self.operand(expr.value)}.{expr.name}"
        if kind is Index:
            return f"{self.operand(expr.value)}[{self._subscript(expr.index)}]"
        if kind is Slice:
            return f"slice{self.text((expr.start, expr.stop, expr.step))}"
        if kind is Op:
            operands = [self.operand(operand) for operand in expr.operands]
            if len(operands) == 1:
                return f"{expr.symbol}{operands[0]}"
            return f" {expr.symbol} ".join(operands)
        if kind is Lambda:
            params = ", ".join(self.param(Param(name)) for name in expr.params)
            return f"lambda {params}: {self.text(expr.body)}"
        if kind in (Tensor, DType, Helper, Param, Call):
            return str(getattr(self, kind.__name__.lower())(expr))
        return "..." if expr is Ellipsis else repr(expr)

    def operand(self, expr: Expr) -> str:
        text = self.text(expr)
        return f"({text})" if type(expr) in (Op, Lambda) or text.startswith("-") else text

    def tensor(self, tensor: Tensor) -> str:
        return f"{tensor.dtype}{list(tensor.shape)}"

    def dtype(self, dtype: DType) -> str:
        return dtype.name

    def helper(self, helper: Helper) -> str:
        return helper.name

    def param(self, param: Param) -> str:
        return param.name

    def call(self, call: Call) -> str:
        return f"{self.operand(call.function)}({', '.join(self.arguments(call))})"

    def arguments(self, call: Call) -> list[str]:
        positional, named = split_args(call.args)
        texts = [("*" if arg.spread else "") + self.text(arg.value) for arg in positional]
        return texts + [f"{arg.name}={self.text(arg.value)}" for arg in named]

    def _subscript(self, index: Expr) -> str:
        if type(index) is tuple and len(index) > 1:
            return ", ".join(map(self._subscript, index))
        if type(index) is not Slice:
            return self.text(index)
        parts = (index.start, index.stop, index.step)
        return ":".join("" if part is None else self.text(part) for part in parts).removesuffix(":")


class _Numbered(Printer):
    def __init__(self, signature: Signature) -> None:
        self._numbers = {p.name: f"#{i}" for i, p in enumerate(signature.parameters, 1)}

    def param(self, param: Param) -> str:
        return self._numbers.get(param.name, param.name)


def numbered(expr: Expr, source: Signature) -> str:
    """An expression as relations show it, with #1, #2 for the source's parameters."""
    return _Numbered(source).text(expr)
