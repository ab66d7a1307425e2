"""The tensors among a call's arguments."""

from __future__ import annotations

from typing import Callable

from deeprel.model.expr import Arguments, Expr, Tensor
from executor_svc.worker.values import arrays


def tensors_of(arguments: Arguments) -> list[Tensor]:
    found = []
    for value in arguments.values():
        if type(value) is Tensor:
            found.append(value)
        elif type(value) is list or type(value) is tuple:
            found += [item for item in value if type(item) is Tensor]
    return found


def lead_tensor(arguments: Arguments) -> Tensor | None:
    """The tensor that most likely holds the data, and not indices or a mask."""
    tensors = tensors_of(arguments)
    return next((t for t in tensors if arrays.is_inexact(t.dtype)), tensors[0] if tensors else None)


def mode_of(arguments: Arguments) -> tuple[object, ...]:
    """Its named modes, such as "bilinear", and its rank. Each pair mostly has its own kernel."""
    lead, modes = lead_tensor(arguments), [v for v in arguments.values() if type(v) is str]
    return (len(lead.shape), *sorted(modes)) if lead and modes else ()


def kind_of(arguments: Arguments) -> tuple[object, ...]:
    """What code mostly branches on: flags, modes, signs, ranks, broadcasting, complex numbers."""
    lead = lead_tensor(arguments)

    def kind(value: Expr) -> object:
        if type(value) is Tensor and lead:
            is_half = value.dtype.endswith("float16")
            rank = min(len(value.shape), 3)
            return arrays.category(value.dtype), is_half, rank, value.shape == lead.shape
        if type(value) is int or type(value) is float:
            return (value > 0) - (value < 0)
        if type(value) is list or type(value) is tuple:
            return frozenset(map(kind, value))
        return value if type(value) in (bool, str) else type(value)

    return tuple((name, kind(value)) for name, value in arguments.items())


def each_tensor(arguments: Arguments, change: Callable[[Tensor], Tensor]) -> Arguments:
    changed = dict(arguments)
    for name, value in arguments.items():
        kind = type(value)
        if kind is Tensor:
            changed[name] = change(value)
        elif (kind is list or kind is tuple) and value and type(value[0]) is Tensor:
            changed[name] = kind([change(i) if type(i) is Tensor else i for i in value])
    return changed
