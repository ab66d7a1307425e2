"""What the names in a pattern stand for. Within one pattern, a name keeps its meaning."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from random import Random
from typing import Callable

import numpy as np

from deeprel.model.expr import DType, Expr, Param, Slice, Tensor
from executor_svc.worker.programs import inputs
from executor_svc.worker.programs.draft import Draft
from executor_svc.worker.values import arrays

_SLICES = (
    *((None, None, None), (None, None, None), (1, None, None), (None, -1, None), (1, -1, None)),
    *((None, None, 2), (1, None, 2), (None, 1, None), (None, 2, None), (-2, None, None)),
    *((0, 100, None), (2, None, None), (None, None, 3), (-1, None, None), (1, 3, None)),
)


class Operands:
    def __init__(
        self, draft: Draft, lead: str, dtypes: Mapping[str, float], numbers: bool, random: Random
    ) -> None:
        """With `numbers`, an input may be a Python number. `random` draws all but the tensors."""
        self._draft, self._random, self._dtypes = draft, random, dtypes
        self._lead = lead
        self._known: dict[str, Expr] = {}
        x: Tensor = draft.value_of(lead)
        self._shape = shape = x.shape

        def number() -> float:
            return inputs.draw_number(random, x.dtype)

        def constant() -> Expr:
            earlier = draft.numbers(float)
            return random.choice(earlier) if earlier and random.random() < 0.4 else number()

        self._makers: dict[str, Callable[[], Expr]] = {
            # Tensors. `y` and `z` are like `x`, and `other` has any dtype.
            "x": lambda: Param(lead),
            "y": lambda: self.like(x.dtype, shape),
            "z": lambda: self.like(x.dtype, shape),
            "other": lambda: self.like(self["dtype"].name, shape),
            "mask": lambda: self.like("bool", shape),
            "row": lambda: self.like(x.dtype, shape[-1:]),
            "broadcast": lambda: self.like(x.dtype, [random.choice((1, n)) for n in shape]),
            "point": lambda: self.like(x.dtype, ()),
            # `x @ matrix + bias` fits.
            "matrix": lambda: self.like(x.dtype, (shape[-1], self["width"])),
            "bias": lambda: self.like(x.dtype, (self["width"],)),
            "width": lambda: random.choice((1, 2, 3, shape[-1])),
            # Indices along `dim`: any, all of them once, and in the shape of `x`.
            "index": lambda: self._indices(random.choices(range(self["size"]), k=self["size"])),
            "order": lambda: self._indices(random.sample(range(self["size"]), self["size"])),
            "indices": lambda: self._indices(random.choices(range(self["size"]), k=x.size), shape),
            "constant": lambda: inputs.filled(Tensor(x.dtype, shape[-1:]), "whole", random),
            # Numbers. `s` and `count` are inputs, and so may change from call to call.
            "c": constant,
            "d": number,
            "s": lambda: draft.number_input(number()) if numbers else number(),
            "count": lambda: draft.add_input(self["n"]) if numbers else self["n"],
            "n": lambda: random.randint(1, 3),
            "m": lambda: random.randint(0, 3),
            "dim": lambda: random.randrange(-len(shape), len(shape)),
            "dim2": lambda: random.randrange(-len(shape), len(shape)),
            "axis": lambda: self["dim"] % len(shape),
            "size": lambda: shape[self["dim"]],
            "k": lambda: random.randrange(self["size"]),
            "last": lambda: shape[-1],
            "first": lambda: shape[0],
            "numel": lambda: x.size,
            # Shapes and subscripts. `part2` selects as many elements as `part`, but others.
            "shape": lambda: list(shape),
            "reshaped": lambda: self._reshaped(x.size),
            "axes": lambda: random.sample(range(len(shape)), len(shape)),
            "axes2": lambda: random.sample(range(len(shape)), len(shape)),
            "inverse": lambda: np.argsort(self["axes"]).tolist(),
            "pads": lambda: [[random.randint(0, 2), random.randint(0, 2)] for _ in shape],
            "part": self._subscript,
            "part2": self._subscript_like_part,
            "by_order": lambda: self._along(self["order"]),
            "by_index": lambda: self._along(self["index"]),
            "at_k": lambda: self._along(self["k"]),
            "dtype": lambda: DType(random.choice(list(dtypes))),
            "own": lambda: DType(x.dtype),
        }

    def __getitem__(self, name: str) -> Expr:
        """Raises ValueError or IndexError if `x` has no such thing, such as a dimension."""
        if name not in self._known:
            self._known[name] = self._makers[name]()
        return self._known[name]

    def like(self, dtype: str, shape: Sequence[int]) -> Param:
        """An earlier value that fits, or a new input."""
        random = self._draft.random
        fitting = [
            name
            for name, tensor in self._draft.tensors().items()
            if (tensor.dtype, tensor.shape) == (dtype, tuple(shape))
            and (name != self._lead or random.random() < 0.2)
        ]
        if fitting and random.random() < 0.6:
            return Param(random.choice(fitting))
        return self._draft.add_tensor(dtype, shape)

    def _indices(self, values: list[int], shape: Sequence[int] = (-1,)) -> Expr:
        tensor = arrays.from_array(np.array(values, "int64").reshape(shape))
        is_constant = tensor.size <= 8 and self._random.random() < 0.3
        return tensor if is_constant else self._draft.add_input(tensor, fixed=True)

    def _along(self, index: Expr) -> Expr:
        return (*[Slice()] * self["axis"], index) if self["axis"] else index

    def _reshaped(self, size: int) -> list[int]:
        shape: list[int] = []
        for _ in range(self._random.randint(0, 2)):
            rest = size // math.prod(shape)
            shape.append(self._random.choice([n for n in range(1, 9) if rest % n == 0]))
        shape.insert(self._random.randint(0, len(shape)), -1)
        return shape

    def _subscript(self) -> Expr:
        random, items = self._random, list[Expr]()
        for size in self._shape[: random.randint(1, len(self._shape))]:
            chance = random.random()
            if chance < 0.2 and size:
                items.append(random.randrange(-size, size))
            else:
                items += [None] * (chance > 0.96) + [Slice(*random.choice(_SLICES))]
        return items[0] if len(items) == 1 else tuple(items)

    def _subscript_like_part(self) -> Expr:
        part, sizes = self["part"], iter(self._shape)
        items = part if type(part) is tuple else (part,)
        moved = [item if item is None else self._elsewhere(item, next(sizes)) for item in items]
        return tuple(moved) if type(part) is tuple else moved[0]

    def _elsewhere(self, item: int | Slice, size: int) -> Expr:
        if isinstance(item, int):
            return self._random.randrange(-size, size)
        own = range(size)[item.start : item.stop : item.step]
        selected = {bounds: range(size)[slice(*bounds)] for bounds in _SLICES}
        others = [b for b, places in selected.items() if len(places) == len(own) and places != own]
        return Slice(*self._random.choice(others)) if others else item
