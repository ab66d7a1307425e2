"""Compares two results, by dtype and in both directions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from deeprel.model.expr import Expr, Tensor, walk
from executor_svc.worker.run.capture import is_opaque
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

_NUMBERS = {bool: "bool", int: "int64", float: "float64", complex: "complex128"}
# The rounding error of float16. A dtype with this much or more is half precision.
HALF_ERROR = 2.0**-10
# A float64 kernel may hold a Python number in float32.
_LEAST_TOLERANCE = 2.5e-7
# The user's relative and absolute tolerances, by dtype. Set once, as the process starts.
TOLERANCES: dict[str, tuple[float, float]] = {}


@dataclass(frozen=True)
class Difference:
    """A place at which two results differ."""

    # "structure", "shape", "dtype", "nan", "inf" or "values"
    symptom: str
    path: tuple[int | str, ...]
    left: Expr
    right: Expr


def tolerance(*dtypes: str) -> tuple[float, float]:
    """Relative and absolute, for the coarsest dtype. Finer gaps are never worth a report."""
    errors = [arrays.float_limits(dtype)[0] for dtype in dtypes if arrays.is_inexact(dtype)]
    if not errors:
        return 0.0, 0.0
    chosen = [TOLERANCES[dtype] for dtype in dtypes if dtype in TOLERANCES]
    # Half precision has so few digits that it may lose half of them.
    usual = max(max(errors) ** (0.5 if max(errors) >= HALF_ERROR else 0.6), _LEAST_TOLERANCE)
    limits = [(usual, usual / 4), *chosen]
    return max(relative for relative, _ in limits), max(absolute for _, absolute in limits)


def difference(left: Expr, right: Expr, same_dtype: bool = False) -> Difference | None:
    return None if left == right else next(differences(left, right, same_dtype), None)


def differences(
    left: Expr, right: Expr, same_dtype: bool = False, path: tuple[int | str, ...] = ()
) -> Iterator[Difference]:
    """One for each member of the results that differs."""
    steps: list[int] | list[str] = []
    if type(left) in (list, tuple) and type(right) in (list, tuple) and len(left) == len(right):
        steps = list(range(len(left)))
    elif type(left) is dict and type(right) is dict and left.keys() == right.keys():
        steps = list(left)
    elif symptom := _leaf_symptom(left, right, same_dtype):
        yield Difference(symptom, path, left, right)
    for step in steps:
        yield from differences(left[step], right[step], same_dtype, (*path, step))


def is_informative(result: Expr) -> bool:
    """Whether agreeing on it says anything."""
    return any(
        bool(node.data) if type(node) is Tensor else type(node) in (*_NUMBERS, str, bytes)
        for node in walk(result)
    )


def as_tensor(value: Expr) -> Tensor | None:
    if type(value) is Tensor:
        return value
    if type(value) not in _NUMBERS or (type(value) is int and not -(2**63) <= value < 2**63):
        return None
    return arrays.from_array(np.array(value), _NUMBERS[type(value)])


def member(result: Expr, path: tuple[int | str, ...]) -> Expr:
    """Raises LookupError or TypeError if the result has another structure."""
    for step in path:
        result = result[step]
    return result


def numbers(tensor: Tensor) -> Array:
    wide = "complex128" if arrays.category(tensor.dtype) == "complex" else "float64"
    return arrays.to_array(tensor).astype(wide)


def mismatches(left: Tensor, right: Tensor) -> Array:
    """Where two tensors of one shape differ. What one's dtype cannot hold does not count."""
    if not arrays.is_inexact(left.dtype) and not arrays.is_inexact(right.dtype):
        return _exact_mismatches(left, right)
    a, b = numbers(left), numbers(right)
    relative, absolute = tolerance(left.dtype, right.dtype)
    close = np.abs(a - b) < absolute + relative * np.minimum(np.abs(a), np.abs(b))
    if close.all():
        return ~close
    close = close | (a == b) | (np.isnan(a) & np.isnan(b))
    if a.dtype.kind == "c" or b.dtype.kind == "c":
        # There is no one way to write a complex infinity.
        close = close | (~np.isfinite(a) & ~np.isfinite(b))
    for narrow, values, wide in ((left, a, b), (right, b, a)):
        if left.dtype != right.dtype and arrays.is_inexact(narrow.dtype):
            edge = 0.98 * arrays.float_limits(narrow.dtype)[1]
            close = close | ((np.abs(wide) > edge) & ~(np.abs(values) < edge))
    return ~close


def exceeds_the_other_dtype(left: Expr, right: Expr) -> bool:
    """One has an integer that the other's dtype cannot hold. They then neither agree nor differ."""
    if type(left) is not Tensor or type(right) is not Tensor or left.dtype == right.dtype:
        return False
    for narrow, wide in ((left, right), (right, left)):
        kinds = arrays.category(narrow.dtype), arrays.category(wide.dtype)
        if kinds == ("int", "int") and wide.size:
            (lowest, highest), values = arrays.int_limits(narrow.dtype), arrays.to_array(wide)
            if int(values.min()) < lowest or int(values.max()) > highest:
                return True
    return False


def _exact_mismatches(left: Tensor, right: Tensor) -> Array:
    unequal = np.asarray(arrays.to_array(left) != arrays.to_array(right))
    is_open = unequal.any() and exceeds_the_other_dtype(left, right)
    return np.zeros_like(unequal) if is_open else unequal


def _leaf_symptom(left: Expr, right: Expr, same_dtype: bool) -> str:
    a, b = as_tensor(left), as_tensor(right)
    if a is None or b is None:
        if left == right or (is_opaque(left) and is_opaque(right)):
            return ""
        return "values" if type(left) is type(right) in (str, bytes) else "structure"
    if a.shape != b.shape:
        return "shape"
    if same_dtype and a.dtype != b.dtype and type(left) is type(right):
        return "dtype"
    if not a.data or not b.data or (a.data == b.data and a.dtype == b.dtype):
        return ""
    if "string" in (a.dtype, b.dtype):
        return "values" if a.dtype == b.dtype else "structure"
    wrong = mismatches(a, b)
    if not wrong.any():
        return ""
    x, y = numbers(a)[wrong], numbers(b)[wrong]
    if (np.isfinite(x) & np.isfinite(y)).any():
        return "values"
    return "nan" if (np.isnan(x) | np.isnan(y)).any() else "inf"
