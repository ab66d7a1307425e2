"""Whether a step on the way to the result leaves the range of its dtype, on this input."""

from __future__ import annotations

import numpy as np

from deeprel.model.expr import DType, Tensor
from executor_svc.worker.oracle.compare import numbers
from executor_svc.worker.oracle.conflict import Conflict
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arguments import each_tensor
from executor_svc.worker.values.arrays import Array

# A result this near to the end of its dtype may well have had a larger step before it.
_HEADROOM = 1000


def floats_leave_range(conflict: Conflict) -> bool:
    """Libraries document that a step of a composite may overflow though the result would fit."""
    limits = [arrays.float_limits(dtype) for dtype in conflict.dtypes if arrays.is_inexact(dtype)]
    if not limits or not conflict.results:
        return False
    error, (_, largest, smallest) = conflict.rounding_error, min(limits, key=lambda each: each[1])
    plain = [abs(n) for n in conflict.scalars if 0 < abs(n) < np.inf]
    # The dtype cannot hold the number itself, or the last digits of an integer.
    if any(not smallest <= n <= largest or (type(n) is int and n * error > 2) for n in plain):
        return True
    sizes = np.concatenate([[1.0], *(np.abs(numbers(t)).ravel() for t in conflict.operands)])
    sizes = sizes[np.isfinite(sizes) & (sizes > 0)]
    most, least = max([sizes.max(), *plain]), min([sizes.min(), *plain])
    terms = 1 if conflict.is_elementwise else sizes.size
    left, right = np.abs(conflict.wrong_values)
    if not _is_one_step(conflict) and (most * most * terms > largest or least * least < smallest):
        return True
    if conflict.contract.widens and (right > largest / _HEADROOM).all():
        return True
    # A subnormal power has lost its digits, and a root brings it back into range.
    is_subnormal = np.log(least) * max(plain, default=1) < np.log(smallest)
    if conflict.contract.widens and is_subnormal and not conflict.is_elementwise:
        return True
    # Other steps leave a trace: an infinity, NaN or zero on one side.
    is_lost = ~np.isfinite(left) | ~np.isfinite(right) | (left == 0) | (right == 0)
    if not is_lost.all() or (conflict.is_elementwise and _is_unary_or_exact(conflict)):
        return False
    logs = np.abs(np.log(sizes))
    exponential = most ** min(len(conflict.operands), 2)
    product, power = logs.sum(), logs.max() * max(most, 4)
    steps = (exponential, power) if conflict.is_elementwise else (exponential, product, power)
    return bool(max(steps) > np.log(largest) or min(plain, default=1) < error)


def _is_one_step(conflict: Conflict) -> bool:
    """One elementary function, which ought to be right over the whole range of its dtype."""
    contract = conflict.contract
    has_own_formula = contract.widens or (contract.independent and not contract.outside)
    return conflict.is_elementwise and not has_own_formula and _is_unary_or_exact(conflict)


def _is_unary_or_exact(conflict: Conflict) -> bool:
    """Two operands count as one step only where both sides must take the very same one."""
    count = len(conflict.operands) + sum(type(n) is float for n in conflict.scalars)
    is_scaled = len(conflict.operands) > 1 and conflict.scalars
    most = 2 if conflict.contract.same_algorithm else 1
    return count <= most and not is_scaled and not conflict.is_complex


def integers_wrap(conflict: Conflict) -> bool:
    """A step in a narrow integer type wraps around, and no library promises otherwise."""
    integers = [t for t in conflict.operands if arrays.category(t.dtype) == "int" and t.size]
    if conflict.contract.same_algorithm or not integers or not conflict.results:
        return False
    lowest, highest = min((arrays.int_limits(t.dtype) for t in integers), key=lambda ends: ends[1])
    if any(not lowest <= number <= highest for number in conflict.scalars):
        return True
    sizes = np.concatenate([np.abs(numbers(tensor)).ravel() for tensor in integers])
    most = max([sizes.max(), *map(abs, conflict.scalars)])
    if (
        not lowest
        and len(integers) > 1
        and conflict.contract.widens
        and not conflict.has_exact_result
    ):
        # Half of all differences between unsigned numbers wrap.
        return True
    is_unary = conflict.is_elementwise and len(integers) + len(conflict.scalars) == 1
    if most >= highest - 1 and not (is_unary and conflict.contract.widens):
        return True
    if is_unary and conflict.has_exact_result:
        return _true_result_does_not_fit(conflict)
    # Wrapping moves a step by the whole range. Only a later division can hide that.
    gap = np.abs(np.subtract(*conflict.wrong_values))
    may_divide = not (conflict.is_elementwise and conflict.has_exact_result)
    has_other_digits = (gap > np.abs(conflict.wrong_values[1]) / _HEADROOM).any()
    is_wrapped = (gap > highest / 16).any() or (
        may_divide and has_other_digits and np.sum(sizes**2) > highest
    )
    return bool(is_wrapped or _true_result_does_not_fit(conflict))


def rounds_a_fraction(conflict: Conflict) -> bool:
    """Two integers are neighbours, and in floats the same call gives a fraction there."""
    if not conflict.has_exact_result or (np.abs(np.subtract(*conflict.wrong_values)) > 1).any():
        return False
    true = None if conflict.contract.same_algorithm else _in_floats(conflict)
    return true is not None and bool((np.abs(true) % 1 > 0).any())


def _true_result_does_not_fit(conflict: Conflict) -> bool:
    assert conflict.results
    dtype = conflict.results[0].dtype
    true = _in_floats(conflict) if arrays.category(dtype) == "int" else None
    if true is None:
        return False
    lowest, highest = arrays.int_limits(dtype)
    return not ((true.real >= lowest) & (true.real <= highest))[conflict.wrong].any()


def _in_floats(conflict: Conflict) -> Array | None:
    """What the left side gives in place of its integers if their dtype is float64 throughout."""
    assert conflict.results
    dtype, shape = conflict.results[0].dtype, conflict.results[0].shape
    cast = each_tensor(
        conflict.arguments, lambda t: arrays.cast(t, "float64") if t.dtype == dtype else t
    )
    cast = {name: DType("float64") if v == DType(dtype) else v for name, v in cast.items()}
    true = conflict.rerun(conflict.pair.left, cast)
    is_usable = type(true) is Tensor and true.shape == shape and true.dtype != "string"
    return numbers(true) if is_usable else None
