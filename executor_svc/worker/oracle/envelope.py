"""How far two right results may lie apart on this input, as measured by nudging it."""

from __future__ import annotations

import numpy as np

from deeprel.model.contract import Subject, Which
from deeprel.model.expr import Arguments, Expr, Tensor, map_leaves
from executor_svc.worker.oracle.compare import HALF_ERROR, as_tensor, numbers
from executor_svc.worker.oracle.conflict import Conflict
from executor_svc.worker.run.runtime import Side
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arguments import each_tensor, tensors_of
from executor_svc.worker.values.arrays import Array

_NUDGES, _WIDE_ULPS = 6, 256
# Of the powers in moments and norms.
_DEGREES = (2, 3, 4)
# Errors add up over a computation, so a gap may exceed one rounding or one nudge by this much.
_GROWTH = 8
# A central difference of a smooth function is right to about this share of the slope.
_SLOPE_ERROR = 2e-6
# And its step magnifies the rounding of float64 to about this. Nudging measures what is more.
_STEP_ERROR = 1e-8
# The step itself is rounded as it is added, by this share for each unit of the input.
_STEP_ROUNDING = 2e-10


def is_rounding(conflict: Conflict) -> bool:
    """The gap is a few roundings of the largest number that the computation handles."""
    if not conflict.results or conflict.has_exact_result:
        return False
    return bool((_gap(conflict) <= _rounding(conflict)).all())


def is_ill_conditioned(conflict: Conflict) -> bool:
    """Moving the inputs by an ulp or two moves a side's result about as far as the gap."""
    if not conflict.rounding_error or conflict.difference.symptom == "dtype":
        return False
    spread = _spread(conflict)
    if spread is None or not conflict.results:
        return spread is None
    if not conflict.is_elementwise and not conflict.has_exact_result:
        # An element that cancels to nothing has the error of its neighbours.
        finite = spread[np.isfinite(spread)]
        spread = np.maximum(spread, np.sqrt(np.mean(finite**2)) if finite.size else 0.0)
    allowed = _GROWTH * spread[conflict.wrong]
    allowed = allowed if conflict.has_exact_result else allowed + _rounding(conflict)
    is_undefined = conflict.is_complex & ~np.isfinite(conflict.wrong_values).all(0)
    return bool(((_gap(conflict) <= allowed) | is_undefined).all())


def is_rounded_power(conflict: Conflict) -> bool:
    """The gap grows as a power of the input, and is a few roundings of that of the largest number.

    Such a term swallows the small ones, so that no nudge of those changes how it rounds.
    """
    error = conflict.rounding_error
    if conflict.is_elementwise or not conflict.results or conflict.has_exact_result:
        return False
    floats = (tensor for tensor in conflict.operands if arrays.is_inexact(tensor.dtype))
    largest, gap = (
        np.float64(max((_largest(numbers(t)) for t in floats), default=0)),
        _gap(conflict),
    )
    degrees = [d for d in _DEGREES if gap.max(initial=0) < _GROWTH / 2 * error * largest**d]
    # Half precision does its sums in float32.
    if not degrees or error >= HALF_ERROR:
        return False
    of_halves = _gap_of_halves(conflict)
    return any(np.allclose(of_halves * 2**degree, gap, rtol=0.1, atol=0) for degree in degrees)


def _gap_of_halves(conflict: Conflict) -> Array:
    """Halving the inputs is exact, so every step of a polynomial rounds as before."""
    assert conflict.results

    def halved(tensor: Tensor) -> Tensor:
        if tensor not in conflict.operands:
            return tensor
        return arrays.from_array(numbers(tensor) / 2, tensor.dtype, tensor.form)

    pair, arguments = conflict.pair, each_tensor(conflict.arguments, halved)
    left, right = (as_tensor(conflict.rerun(side, arguments)) for side in (pair.left, pair.right))
    if left is None or right is None or not left.shape == right.shape == conflict.results[0].shape:
        return np.asarray(np.nan)
    return np.abs(numbers(left) - numbers(right))[conflict.wrong]


def _gap(conflict: Conflict) -> Array:
    left, right = conflict.wrong_values
    return np.nan_to_num(np.abs(left - right), nan=np.inf, posinf=np.inf)


def _rounding(conflict: Conflict) -> Array:
    assert conflict.results
    own = np.nan_to_num(np.minimum(*np.abs(conflict.wrong_values)), posinf=0.0)
    is_unary = conflict.is_elementwise and len(conflict.operands) + len(conflict.scalars) < 2
    handled = [] if is_unary else [_largest(numbers(t)) for t in conflict.operands]
    if not conflict.is_elementwise:
        # Of the smaller side, since a wrong element must not widen its own envelope.
        handled.append(min(_largest(numbers(side)) for side in conflict.results))
    scale = np.maximum(own, max([1.0, *handled]))
    if conflict.contract.subject is Subject.GRADIENT and not conflict.contract.widens:
        largest = max((_largest(numbers(t)) for t in conflict.operands), default=0.0)
        share = _SLOPE_ERROR + _GROWTH * _STEP_ROUNDING * largest
        return share * own + _GROWTH * _STEP_ERROR * scale
    # Roundings add up along a dimension. Half precision does its sums in float32.
    longest = max((size for tensor in conflict.operands for size in tensor.shape), default=1)
    is_summed = not conflict.is_elementwise and conflict.rounding_error < HALF_ERROR
    return _GROWTH / 2 * conflict.rounding_error * scale * max(1, longest) ** (is_summed / 2)


def _largest(values: Array) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0.0))


def _spread(conflict: Conflict) -> Array | None:
    """How far each element moves; None if even the shape of the result does."""
    found, pair = conflict.difference, conflict.pair
    generator = np.random.RandomState(0)
    spread = np.zeros(conflict.results[0].shape if conflict.results else ())
    start, sides = _as_floats(conflict), [(pair.left, found.left), (pair.right, found.right)]
    if conflict.contract.subject is Subject.GRADIENT and not conflict.contract.widens:
        # Both are in double precision, so a derivative that jumps is no rounding of theirs.
        sides = [sides[conflict.contract.trusted is Which.RIGHT]]
    nudges = [_nudged(start, conflict.rounding_error, n, generator) for n in range(_NUDGES)]
    if conflict.is_elementwise and len(conflict.operands) > 1:
        # A quotient or a difference moves most when its operands move apart.
        lead = next(name for name, value in start.items() if tensors_of({name: value}))
        nudges += [{**nudges[way], lead: nudges[1 - way][lead]} for way in (0, 1)]
    for nudged in nudges:
        for side, before in sides:
            after = conflict.rerun(side, nudged) if nudged != conflict.arguments else None
            if start is not conflict.arguments and after is not None:
                # Only the nudge may count, and not what the cast changes.
                before = conflict.rerun(side, start)
            moved = 0.0 if after is None or before is None else _movement(before, after)
            if moved is None:
                return None
            if conflict.results and np.shape(moved) == spread.shape:
                spread = np.maximum(spread, moved)
    for side, before in sides if start is conflict.arguments else ():
        spread = np.maximum(spread, _noise(conflict, side, before))
    return np.asarray(spread)


def _noise(conflict: Conflict, side: Side, before: Expr) -> Array | float:
    """How far the result leaves a straight line over many ulps.

    A large step that cancels may round alike for all input that is a single ulp away.
    """
    error, generator = conflict.rounding_error, np.random.RandomState(0)
    if error >= HALF_ERROR or not conflict.results or conflict.has_exact_result:
        return 0.0
    nudged = (_nudged(conflict.arguments, error * _WIDE_ULPS, way, generator) for way in (0, 1))
    results = [as_tensor(value) for value in (before, *(conflict.rerun(side, n) for n in nudged))]
    values = [numbers(r) for r in results if r is not None and r.shape == conflict.results[0].shape]
    if len(values) < len(results):
        return 0.0
    return np.nan_to_num(np.abs(values[1] + values[2] - 2 * values[0]) / 2, posinf=0.0)


def _as_floats(conflict: Conflict) -> Arguments:
    """Integers cannot be nudged, but a call that returns floats has turned them into those."""
    results, operands = conflict.results, conflict.operands
    if not results or conflict.has_exact_result or not operands:
        return conflict.arguments
    if arrays.is_inexact(operands[0].dtype):
        return conflict.arguments
    dtype = results[0].dtype
    return each_tensor(conflict.arguments, lambda t: arrays.cast(t, dtype) if t in operands else t)


def _movement(before: Expr, after: Expr) -> Array | None:
    old, new = as_tensor(before), as_tensor(after)
    if old is None or new is None or "string" in (old.dtype, new.dtype):
        is_list = type(before) in (list, tuple) and type(after) is type(before)
        return 0.0 if before == after or (is_list and len(before) == len(after)) else None
    if old.shape != new.shape:
        return None
    if not (old.data and new.data):
        # It is empty, or too large to have been read.
        return 0.0
    a, b = numbers(old), numbers(new)
    still = (a == b) | (np.isnan(a) & np.isnan(b))
    return np.where(still, 0.0, np.nan_to_num(np.abs(a - b), nan=np.inf, posinf=np.inf))


def _nudged(
    arguments: Arguments, error: float, attempt: int, generator: np.random.RandomState
) -> Arguments:
    """First all up, then all down, then each number its own way."""

    def factors(shape: tuple[int, ...]) -> Array:
        steps = (1, -1)[attempt] if attempt < 2 else generator.choice((-2, -1, 1, 2), shape)
        return 1 + error * np.asarray(steps, "float64")

    def nudge(leaf: Expr) -> Expr:
        if type(leaf) is float and attempt >= 2 and not leaf.is_integer():
            # An epsilon is mostly added to one, and is then rounded as one is.
            is_epsilon = 2 * error < abs(leaf) < error**0.5 and attempt >= 4
            return leaf + float(factors(())) - 1 if is_epsilon else leaf * float(factors(()))
        if type(leaf) is not Tensor or not arrays.is_inexact(leaf.dtype) or not leaf.size:
            return leaf
        old = numbers(leaf)
        new = old * factors(leaf.shape)
        if old.dtype.kind == "c" and attempt >= 2:
            # A branch cut lies along an axis, which scaling never leaves.
            new = new + 1j * old * (factors(leaf.shape) - 1)
        kept = np.abs(new) < arrays.float_limits(leaf.dtype)[1]
        # Nothing is promised about the sign of a NaN.
        old = np.where(np.isnan(old), -old, old) if attempt % 2 else old
        return arrays.from_array(np.where(kept, new, old), leaf.dtype, leaf.form)

    return {name: map_leaves(value, nudge) for name, value in arguments.items()}
