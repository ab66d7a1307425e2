"""Shapes, contents and numbers for a program's inputs, and its further calls."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from deeprel.model.expr import Arguments, Param, Tensor
from executor_svc.worker.values import arrays, contents

_SMALL_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 8)
# Around the widths of vectors, and past the length to which loops are unrolled.
_LONG_SIZES = (9, 12, 16, 17, 20, 32, 33, 40, 64, 70, 130)
_RANKS = (0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4)
_MAX_ELEMENTS = 2500
# Compilers split a reduction of more than 4,096 elements, or hand it to a library.
_LARGE_SHAPES, _LARGE_SHARE = ((4200,), (2, 4200), (4200, 3), (70, 67), (3, 40, 40)), 0.03
# Arithmetic on the first two is exact, and the first has ties and zeros.
FIRST_FLAVOURS = ("whole", "eighths", "eighths", "ordinary", "positive")
_LATER_FLAVOURS = ("whole", "eighths", "ordinary", "positive", "unit", "large", "special")
_WHOLE_NUMBERS = (-3, -2, -1, -1, 0, 0, 1, 1, 2, 2, 3, 4, 7)
_FRACTIONS = (-2.0, -1.0, -0.5, 0.0, 0.25, 0.5, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0)
# What a narrower dtype, in which a compiler may hold a number, would lose.
_WIDE_NUMBERS: dict[str, tuple[float, ...]] = {
    "float64": (0.1, 1e-50, 1e50),
    "int32": (2**24 + 1, -(2**24) - 1),
    "int64": (2**24 + 1, 2**31 + 1, -(2**40) - 1),
}


def draw_shape(random: Random) -> tuple[int, ...]:
    if random.random() < _LARGE_SHARE:
        return random.choice(_LARGE_SHAPES)
    shape = [random.choice(_SMALL_SIZES) for _ in range(random.choice(_RANKS))]
    chance = random.random()
    if shape and chance < 0.35:
        shape[random.choice((-1, -1, 0))] = random.choice(_LONG_SIZES)
    elif len(shape) > 1 and chance < 0.55:
        shape[-2:] = [random.choice((2, 3, 4, 4, 8, 16, 17))] * 2
    elif len(shape) > 1 and chance < 0.63:
        # Long in two dimensions, so that loops are tiled.
        shape[-2:] = random.choices((16, 17, 20, 33), k=2)
    elif shape and 0.63 <= chance < 0.645:
        shape[random.randrange(len(shape))] = 0
    return tuple(shape) if math.prod(shape) <= _MAX_ELEMENTS else draw_shape(random)


def draw_number(random: Random, dtype: str) -> float:
    if random.random() < 0.07:
        return random.choice(_WIDE_NUMBERS.get(dtype, (100, 300, -200)))
    is_fraction = random.random() < (0.6 if arrays.is_inexact(dtype) else 0.08)
    return random.choice(_FRACTIONS if is_fraction else _WHOLE_NUMBERS)


def filled(tensor: Tensor, flavour: str, random: Random) -> Tensor:
    if flavour == "unit" and tensor.dtype in ("int32", "int64"):
        wide = random.choices((*_WIDE_NUMBERS[tensor.dtype], 1, -2, 3), k=min(tensor.size, 7))
        return replace(tensor, data=arrays.from_array(np.array(wide), tensor.dtype).data)
    if flavour != "eighths" or not arrays.is_inexact(tensor.dtype):
        # Limits of integers mostly overflow, which is undefined.
        is_limit = flavour == "special" and not arrays.is_inexact(tensor.dtype)
        flavour = "negatives" if is_limit else "ordinary" if flavour == "eighths" else flavour
        return contents.filled(tensor, flavour, random)
    # Few are equal, so that an element in the wrong place shows.
    values = np.array(random.sample(range(-40, 41), min(tensor.size, 79))) / 8
    values = values + 1j * values[::-1] if arrays.category(tensor.dtype) == "complex" else values
    return replace(tensor, data=arrays.from_array(values, tensor.dtype).data)


def with_other_contents(
    call: Arguments, fixed: Collection[str], random: Random, flavours: Sequence[str] = ()
) -> Arguments:
    """Indices and the like are `fixed`."""
    flavour = random.choice(flavours or _LATER_FLAVOURS)
    return {
        name: filled(value, flavour, random)
        if type(value) is Tensor and name not in fixed
        else value
        for name, value in call.items()
    }


def with_size(call: Arguments, old: int, new: int) -> Arguments:
    """Every dimension of one size changes, since those that must agree do."""

    def resized(tensor: Tensor) -> Tensor:
        shape = tuple(new if size == old else size for size in tensor.shape)
        return arrays.from_array(np.resize(arrays.to_array(tensor), shape), tensor.dtype)

    return {name: resized(v) if type(v) is Tensor else v for name, v in call.items()}


def sizes_in(call: Arguments) -> list[int]:
    return sorted({size for v in call.values() if type(v) is Tensor for size in v.shape})


def with_other_guards(call: Arguments, random: Random, is_alone: bool) -> Arguments:
    """Changes what a compiler specializes on: a size, the numbers, or which inputs are one.

    Beside other programs, it leaves out what would make them all compile once more.
    """
    changed = dict(call)
    sizes = [size for size in sizes_in(call) if size > 1]
    numbers = [name for name, value in call.items() if type(value) in (int, float)]
    for name in numbers:
        changed[name] = random.choice(_FRACTIONS if type(call[name]) is float else _WHOLE_NUMBERS)
    if sizes and random.random() < (0.4 if numbers else 0.95):
        old = random.choice(sizes)
        news = (1, old - 1) * is_alone + (old + 1, old + 2, old * 2, 17)
        return with_size(changed, old, random.choice(news))
    tensors = [name for name, value in call.items() if type(value) is Tensor]
    if is_alone and len(tensors) > 1 and not numbers:
        first, second = random.sample(tensors, 2)
        if (call[first].shape, call[first].dtype) == (call[second].shape, call[second].dtype):
            changed[second] = Param(first)
    return changed
