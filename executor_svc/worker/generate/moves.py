"""The single changes that can be made to a call: to one argument, or to tied ones together."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator
from random import Random
from typing import Callable, NamedTuple

from deeprel.model.api import Parameter, Signature
from deeprel.model.expr import Arguments, Call, DType, Expr, Tensor, map_leaves, walk
from executor_svc.worker.generate.corners import (
    OUT_OF_RANGE,
    Context,
    corners,
    other_shapes,
    starting_values,
)
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.values import arrays, contents
from executor_svc.worker.values.arguments import each_tensor, lead_tensor, tensors_of

Change = Callable[[Arguments, Random], Arguments]

# These say nothing about the computation, or reach beyond it.
UNTOUCHED = frozenset(("name", "out", "device", "generator", "shared_name", "container"))
# One more than two of the widest vectors of float32, and than four of float64.
LONG = 67
_SIZES = (1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 33, 64, 65)
_MAX_ELEMENTS = 8192
HARDEST = ("*:long-float32:special", "*:long-float32:huge", "*:long-int64:special")
_MAX_MODES = 8


class Move(NamedTuple):
    # "parameter:class", with * for tied arguments.
    label: str
    change: Change


def redrawn(arguments: Arguments, flavour: str, random: Random) -> Arguments:
    """New contents for all tensors that have the lead's dtype."""
    lead = lead_tensor(arguments)
    if lead is None or arrays.category(lead.dtype) == "other":
        return arguments
    return each_tensor(
        arguments, lambda t: contents.filled(t, flavour, random) if t.dtype == lead.dtype else t
    )


def moves_for(adapter: Adapter, signature: Signature, arguments: Arguments) -> list[Move]:
    """In turns from each parameter, so that a short batch still touches them all."""
    context = Context(adapter.dtypes, adapter.tensor_forms, lead_tensor(arguments))
    streams: list[Iterator[Move]] = [
        _parameter_moves(parameter, arguments, context)
        for parameter in signature.parameters
        if parameter.name not in UNTOUCHED and not parameter.name.startswith("_")
    ]
    if context.lead:
        refills = _content_moves(context.lead.dtype, context.shape[-1:], context.dtypes)
        streams += [_shape_moves(arguments, context.lead), iter(refills)]
    if sum(type(node) is int for node in walk(list(arguments.values()))) > 1:
        corner = {"zero": 0, "negative": -1, "extreme": 2**62}
        streams.append(Move(f"*:{name}", _all_integers(n)) for name, n in corner.items())
    return [move for turn in itertools.zip_longest(*streams) for move in turn if move]


def corner_pairs(moves: list[Move], arguments: Arguments) -> list[tuple[Move, ...]]:
    """Each number out of range, on an empty or 0-d tensor, for which checks get skipped."""
    lead = lead_tensor(arguments)
    if lead is None or not lead.shape:
        return []
    shapes = [
        Move("*:0-d", _reshaping(())),
        Move("*:empty", _reshaping((0, *lead.shape[1:]))),
        Move("*:empty", _resizing(lead.shape[-1], 0)),
    ]
    numbers = {move.label: move for move in moves if move.label.endswith(OUT_OF_RANGE)}
    return [(number, shape) for number in numbers.values() for shape in shapes]


def mode_pairs(moves: list[Move], arguments: Arguments) -> list[tuple[Move, ...]]:
    """Each flag and named mode picks a kernel of its own, so it meets the hardest contents."""
    hard = [move for move in moves if move.label in (*HARDEST, "*:dtype-complex64")]
    flags = {f"{name}:other" for name, value in arguments.items() if type(value) is bool}
    modes = [move for move in moves if move.label in flags or move.label.endswith(":choice")]
    return [(mode, refill) for mode in modes[:_MAX_MODES] for refill in hard]


def _all_integers(number: int) -> Change:
    def change(arguments: Arguments, random: Random) -> Arguments:
        return {
            # The numbers inside a call are those of another API, which builds this argument.
            name: value
            if any(type(node) is Call for node in walk(value))
            else map_leaves(value, lambda leaf: number if type(leaf) is int else leaf)
            for name, value in arguments.items()
        }

    return change


def _parameter_moves(
    parameter: Parameter, arguments: Arguments, context: Context
) -> Iterator[Move]:
    name = parameter.name
    value = arguments.get(name)
    if value is None:
        starts = starting_values(parameter, context)
        if not parameter.default_known or parameter.default is None:
            yield from (Move(f"{name}:set", _setting(name, start)) for start in starts)
        if not starts:
            return
        value = starts[0]
    elif not parameter.required:
        yield Move(f"{name}:unset", lambda given, _: {k: v for k, v in given.items() if k != name})
    found = corners(parameter, value, context)
    if type(value) is Tensor and arguments.get(name) is None:
        found = itertools.islice(found, 6)
    yield from (Move(f"{name}:{kind}", _setting(name, corner)) for kind, corner in found)


def _setting(name: str, value: Expr) -> Change:
    return lambda arguments, _: {**arguments, name: value}


def _shape_moves(arguments: Arguments, lead: Tensor) -> Iterator[Move]:
    tensors = tensors_of(arguments)
    sizes = list(dict.fromkeys(size for tensor in tensors for size in tensor.shape))[:5]
    if sum(tensor.shape == lead.shape for tensor in tensors) > 1:
        for name, shape in other_shapes(lead.shape):
            yield Move(f"*:{name}", _reshaping(shape))
    yield Move("*:rank-4", _reshaping((2, 3, 2, 4)))
    yield Move("*:matrix", _reshaping((3, 3)))
    yield Move("*:batch", _batched)
    for place, size in enumerate(sizes):
        if len(tensors) > 1 or lead.shape.count(size) > 1:
            yield Move("*:empty", _resizing(size, 0))
            yield Move(f"*:one-{place}", _resizing(size, 1))
        yield Move(f"*:long-{place}", _resizing(size, LONG))
        yield Move(f"*:size-{place}", _resizing(size, None))
    if lead.shape:
        yield Move("*:extreme", _reshaping((0, *lead.shape[1:-1], 2**31)))


@functools.lru_cache(512)
def _content_moves(own: str, last_axis: tuple[int, ...], dtypes: tuple[str, ...]) -> list[Move]:
    """Every flavour in the seed's dtype, every dtype, then the hard flavours in each dtype."""
    if arrays.category(own) == "other":
        return []
    others, moves = [dtype for dtype in dtypes if dtype != own], []
    for flavour, dtype in itertools.zip_longest(contents.flavours(own), others):
        if flavour:
            moves.append(Move(f"*:{flavour}", _filling(flavour)))
        if dtype:
            moves.append(Move(f"*:dtype-{dtype}", _retyping(dtype)))
    for dtype in (own, *others):
        for flavour in ("special", "ordinary", "large", "huge", "halves"):
            if flavour in contents.flavours(dtype) and arrays.category(dtype) != "quantized":
                change = _chain(_retyping(dtype), _lengthened, _filling(flavour))
                moves.append(Move(f"*:long-{dtype}:{flavour}", change))
    for dtype in ("int64", "complex64", "bool"):
        if dtype in others:
            empty = _resizing(last_axis[0], 0) if last_axis else _reshaping((0,))
            moves.append(Move(f"*:{dtype}:empty", _chain(_retyping(dtype), empty)))
            moves.append(Move(f"*:{dtype}:0-d", _chain(_retyping(dtype), _reshaping(()))))
    return moves


def _chain(*changes: Change) -> Change:
    def change(arguments: Arguments, random: Random) -> Arguments:
        for step in changes:
            arguments = step(arguments, random)
        return arguments

    return change


def _filling(flavour: str) -> Change:
    return lambda arguments, random: redrawn(arguments, flavour, random)


def _retyping(dtype: str) -> Change:
    def change(arguments: Arguments, random: Random) -> Arguments:
        lead = lead_tensor(arguments)
        old = lead.dtype if lead else dtype
        changed = each_tensor(arguments, lambda t: arrays.cast(t, dtype) if t.dtype == old else t)
        named = (k for k, v in arguments.items() if type(v) is DType and v.name == old)
        return changed | dict.fromkeys(named, DType(dtype))

    return change


def _with_shapes(
    arguments: Arguments, shape_of: Callable[[tuple[int, ...]], tuple[int, ...]]
) -> Arguments:
    def change(tensor: Tensor) -> Tensor:
        changed = Tensor(tensor.dtype, shape_of(tensor.shape), tensor.data, tensor.form)
        return changed if changed.size <= _MAX_ELEMENTS else tensor

    return each_tensor(arguments, change)


def _reshaping(shape: tuple[int, ...]) -> Change:
    def change(arguments: Arguments, random: Random) -> Arguments:
        lead = lead_tensor(arguments)
        return _with_shapes(arguments, lambda old: shape if lead and old == lead.shape else old)

    return change


def _resizing(old: int, new: int | None) -> Change:
    """Wherever a dimension has that size. None draws the new one."""

    def change(arguments: Arguments, random: Random) -> Arguments:
        size = random.choice(_SIZES) if new is None else new
        return _with_shapes(arguments, lambda shape: tuple(size if n == old else n for n in shape))

    return change


def _lengthened(arguments: Arguments, random: Random) -> Arguments:
    lead = lead_tensor(arguments)
    if lead is None or not lead.shape:
        return _reshaping((LONG,))(arguments, random)
    last = lead.shape[-1]
    if lead.shape.count(last) > 1:
        return _resizing(last, max(last, 9 if lead.shape.count(last) == 2 else 4))(
            arguments, random
        )
    return _resizing(last, LONG)(arguments, random)


def _batched(arguments: Arguments, random: Random) -> Arguments:
    return _with_shapes(arguments, lambda shape: (2, *shape) if shape else shape)
