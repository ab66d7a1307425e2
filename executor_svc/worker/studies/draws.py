"""Arguments for laws. Each is valid by construction, so a law needs no excuses."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from deeprel.model.expr import Expr, Name, Tensor, call
from executor_svc.worker.run.law import Argument, Choices, Draw
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

REAL = ("float32", "float64")
REAL_AND_COMPLEX = (*REAL, "complex64", "complex128")
DOUBLE = ("float64",)

_SIZES = (3, 2, 1, 4, 5, 8, 17, 33)
_BATCHES = ((), (2,), (2, 1, 3))


def drawn(argument: Argument, name: str, choices: Choices) -> Expr:
    if callable(argument):
        return argument(choices)
    return choices.pick(name, argument) if type(argument) is tuple else argument


def size(letter: str) -> Draw:
    """All dimensions with one letter have one size. A longer name is shown in titles."""
    return lambda choices: choices.pick(letter, _SIZES, "a dimension of {}" * (len(letter) == 1))


def shape(dimensions: str, choices: Choices) -> tuple[int, ...]:
    """Such as "* n n" or "2 c 7", where * stands for any leading dimensions."""
    sizes: list[int] = []
    for word in dimensions.split():
        if word == "*":
            sizes += choices.pick("batch", _BATCHES, "a batch of shape {}")
        else:
            sizes.append(int(word) if word.isdigit() else size(word)(choices))
    return tuple(sizes)


def made(api: str, *positional: Argument, **keywords: Argument) -> Draw:
    """A call of an API, such as a module's constructor."""

    def draw(choices: Choices) -> Expr:
        given = [drawn(value, f"argument {n + 1}", choices) for n, value in enumerate(positional)]
        named = {name: drawn(value, name, choices) for name, value in keywords.items()}
        return call(Name(api), *given, **named)

    return draw


def named(api: str) -> Expr:
    """The API itself, for a law that many of them obey."""
    return Name(api)


def options(**settings: Argument) -> Draw:
    return lambda choices: {name: drawn(how, name, choices) for name, how in settings.items()}


def listed(*items: Argument) -> Draw:
    return lambda choices: [drawn(item, f"item {n}", choices) for n, item in enumerate(items)]


def one_of(label: str, **alternatives: Argument) -> Draw:
    def draw(choices: Choices) -> Expr:
        name = choices.pick(label, [key.replace("_", " ") for key in alternatives], "{}")
        return drawn(alternatives[name.replace(" ", "_")], label, choices)

    return draw


def normal(dimensions: str = "* n") -> Draw:
    return _tensor(dimensions, lambda values, choices: values)


def scaled(dimensions: str = "* n", scales: tuple[float, ...] = (1, 30, 1e-4, 1e4)) -> Draw:
    return _tensor(dimensions, lambda values, choices: values * _scale(choices, scales))


def shifted(dimensions: str) -> Draw:
    def moved(values: Array, choices: Choices) -> Array:
        return values + choices.pick("scale", (0, 30, 1000), "values near {:g}")

    return _tensor(dimensions, moved)


def mask(dimensions: str, hides: bool = True) -> Draw:
    """`hides` is the value of a position that is left out."""

    def draw(choices: Choices) -> Tensor:
        hidden = choices.values.rand(*shape(dimensions, choices)) < 0.4
        hidden[..., 0] = False
        if choices.pick("hidden row", (False, True), "a row that is masked throughout"):
            hidden[0] = True
        return arrays.from_array(hidden == hides)

    return draw


def tied(dimensions: str = "* n") -> Draw:
    """Small whole numbers, so that many are equal or zero."""
    return _tensor(dimensions, lambda values, choices: np.round(values) + 0.0)


def exactly(values: list[Any]) -> Draw:
    return lambda choices: arrays.from_array(np.array(values), choices.real_dtype)


def between(low: float, high: float, dimensions: str = "n") -> Draw:
    def draw(choices: Choices) -> Tensor:
        values = choices.values.uniform(low, high, shape(dimensions, choices))
        return arrays.from_array(np.round(values, 2), choices.real_dtype)

    return draw


def positive(dimensions: str = "n", scales: tuple[float, ...] = (1, 0.1, 30)) -> Draw:
    def draw(choices: Choices) -> Tensor:
        values = np.round(choices.values.uniform(0.6, 3, shape(dimensions, choices)), 1)
        return arrays.from_array(values * _scale(choices, scales), choices.real_dtype)

    return draw


def whole(low: int, high: int | str, dimensions: str = "n", dtype: str = "int64") -> Draw:
    """Below `high`, which may be a dimension's letter. An empty dtype is the law's own."""

    def draw(choices: Choices) -> Tensor:
        end = size(high)(choices) if isinstance(high, str) else high
        values = choices.values.randint(low, end, shape(dimensions, choices))
        return arrays.from_array(values, dtype or choices.real_dtype)

    return draw


def matrix(dimensions: str = "* m n") -> Draw:
    """Of full rank and far from singular."""
    return _matrix(dimensions, lambda a: a + 2 * max(a.shape[-2:]) ** 0.5 * _eye(a) * 1.5)


def hermitian(dimensions: str = "* n n") -> Draw:
    return _matrix(dimensions, lambda a: a + _adjoint(a))


def positive_definite(dimensions: str = "* n n") -> Draw:
    return _matrix(dimensions, lambda a: a + _adjoint(a) + 5 * a.shape[-1] * _eye(a))


def any_matrix(dimensions: str = "* m n") -> Draw:
    """At times with a zero column, or of rank one."""

    def shaped(a: Array, choices: Choices) -> Array:
        kind = choices.pick("rank", ("full", "a zero column", "rank one"), "{}")
        if kind == "a zero column":
            a[..., 0] = 0
        return np.round(a[..., :1] * 2) * np.round(a[..., :1, :] * 2) if kind == "rank one" else a

    return _tensor(dimensions, lambda a, choices: shaped(a, choices) * _scale(choices))


def _matrix(dimensions: str, shaped: Callable[[Array], Array]) -> Draw:
    return _tensor(dimensions, lambda a, choices: np.round(shaped(a), 2) * _scale(choices))


def _scale(choices: Choices, scales: tuple[float, ...] = (1, 1e-4, 1e4)) -> float:
    return choices.pick("scale", scales, "values near {:g}")


def _tensor(dimensions: str, shaped: Callable[[Array, Choices], Array]) -> Draw:
    def draw(choices: Choices) -> Tensor:
        sizes = shape(dimensions, choices)
        values = np.round(np.asarray(choices.values.normal(size=sizes)), 2) + 0.0
        if arrays.category(choices.dtype) == "complex":
            values = values + 1j * np.round(choices.values.normal(size=sizes), 2)
        return arrays.from_array(shaped(values, choices), choices.dtype)

    return draw


def _eye(a: Array) -> Array:
    return np.eye(*a.shape[-2:])


def _adjoint(a: Array) -> Array:
    return np.conj(np.swapaxes(a, -1, -2))
