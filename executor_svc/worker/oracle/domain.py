"""Input for which no one result is promised: by the API, by arithmetic, or by the relation."""

from __future__ import annotations

from typing import Callable

import numpy as np

from deeprel.model.api import Trait
from deeprel.model.contract import Subject, Which
from deeprel.model.expr import DType, Tensor, walk
from executor_svc.worker.oracle import checks, preconditions
from executor_svc.worker.oracle.compare import as_tensor, numbers
from executor_svc.worker.oracle.conflict import Conflict
from executor_svc.worker.oracle.elementwise import PROBE_SHAPES, is_elementwise, keeps_length
from executor_svc.worker.oracle.numpy_contract import is_no_reference
from executor_svc.worker.run.capture import is_opaque
from executor_svc.worker.values import arrays
from executor_svc.worker.values.features import EXTREME, NOT_FINITE


def outside_domain(conflict: Conflict) -> str:
    adapter = conflict.pair.source.runtime.adapter
    # Whatever the input, out= gets the values that the plain call returns.
    is_same_call = conflict.contract.same_algorithm and conflict.contract.own_kernel
    is_bound = is_same_call and conflict.results and not conflict.features & NOT_FINITE
    for api, arguments in conflict.pair.calls(conflict.arguments):
        if adapter.is_undefined(api, arguments):
            return "undefined for these arguments"
        for _, precondition in () if is_bound else preconditions.broken(adapter, api, arguments):
            return f"must be {precondition.requirement.phrase}"
    return next((name for name, holds in _LIMITS if holds(conflict)), "")


def is_not_elementwise_here(conflict: Conflict) -> bool:
    """Other arguments can turn an elementwise call into one that is not."""
    if not conflict.contract.regroups or conflict.difference.symptom == "dtype":
        return False
    if conflict.results is None:
        return True
    side, arguments = conflict.pair.source, conflict.arguments
    if not conflict.is_elementwise:
        return False
    is_so = all(is_elementwise(side, arguments, shape) for shape in PROBE_SHAPES)
    return not (is_so and keeps_length(side, arguments))


def _has_nan_option(conflict: Conflict) -> bool:
    options = (p for s in conflict.pair.api.signatures for p in s.parameters if not p.required)
    return any(type(v := conflict.arguments.get(p.name)) is float and v != v for p in options)


def _has_crossed_bounds(conflict: Conflict) -> bool:
    """`torch.compile`, `vmap` and references may skip input checks, such as `min < max`."""
    for name, value in () if conflict.contract.checks_input else conflict.arguments.items():
        other = conflict.arguments.get(name.replace("min", "max")) if "min" in name else None
        low, high = as_tensor(value), as_tensor(other)
        if low and high and low.size and high.size and "string" not in (low.dtype, high.dtype):
            return bool(numbers(low).real.max() >= numbers(high).real.min())
    return False


def _has_no_value_there(conflict: Conflict) -> bool:
    """On finite input the trusted side answers NaN, and the other does not check its domain."""
    contract = conflict.contract
    if contract.checks_input or contract.trusted is Which.NEITHER or not conflict.results:
        return False
    if conflict.features & NOT_FINITE:
        return False
    return bool(np.isnan(conflict.wrong_values[contract.trusted is Which.RIGHT]).all())


def _is_not_comparable(conflict: Conflict) -> bool:
    left, right = conflict.difference.left, conflict.difference.right
    is_same_function = conflict.pair.twin or conflict.contract.outside
    if is_same_function and (is_opaque(left) or is_opaque(right)):
        return True
    return conflict.contract.traces and type(left) is not Tensor


def _describes_its_input(conflict: Conflict) -> bool:
    """Text, a yes or no, or the same bytes in other units may well tell the two forms apart."""
    contract, left, right = conflict.contract, conflict.difference.left, conflict.difference.right
    if not contract.widens and not contract.skips_zeros:
        return False
    if type(left) in (bool, str, bytes) or (type(left) is Tensor and left.dtype == "string"):
        return contract.widens or type(left) is not Tensor or not left.shape
    if not contract.widens or type(left) is not Tensor or type(right) is not Tensor:
        return False
    return left.dtype == right.dtype and left.size > 0 and right.size / left.size in (2, 4, 8)


def _is_padding(conflict: Conflict) -> bool:
    """The short rows of a ragged result are filled with zeros, and without rows it has no width."""
    right = conflict.difference.right
    if not conflict.pair.twin or type(right) is not Tensor or right.form != "ragged":
        return False
    return right.shape[:1] == (0,) or bool(conflict.results and not conflict.wrong_values[1].any())


def _is_scratch_space(conflict: Conflict) -> bool:
    is_result = conflict.contract.subject is Subject.RESULT
    return is_result and checks.is_by_product(conflict.pair.api, conflict.difference.path)


def _keeps_its_width(conflict: Conflict) -> bool:
    """The call names the dtype to compute in, so wider inputs change only a cast."""
    names_dtype = any(type(node) is DType for node in walk(list(conflict.arguments.values())))
    return conflict.contract.widens and names_dtype


def _has_other_defaults(conflict: Conflict) -> bool:
    pair = conflict.pair
    signature = pair.relation.signature
    return conflict.contract.outside and is_no_reference(pair.api, signature, conflict.arguments)


def _mixes_dtypes(conflict: Conflict) -> bool:
    """Forms may promote differently: a 0-d tensor yields, and an in-place one keeps its dtype."""
    contract = conflict.contract
    if contract.subject is not Subject.RESULT or (contract.keeps_dtype and not contract.regroups):
        return False
    if len({arrays.category(tensor.dtype) for tensor in conflict.results or ()}) > 1:
        return True
    promotes = conflict.is_elementwise or Trait.IN_PLACE in conflict.traits
    if not promotes or len({tensor.dtype for tensor in conflict.inputs}) < 2:
        return False
    # Between floats it changes only the rounding, which the envelope covers.
    kinds = {arrays.category(dtype) for dtype in conflict.dtypes}
    return not kinds <= {"float", "complex"} or conflict.difference.symptom == "dtype"


def _has_complex_infinity(conflict: Conflict) -> bool:
    odd = conflict.features & {*NOT_FINITE, "negative zero"}
    return conflict.is_complex and bool(odd or conflict.difference.symptom in NOT_FINITE)


def _depends_on_order(conflict: Conflict) -> bool:
    """Infinity or NaN, as the order of the steps has it."""
    if not conflict.pair.twin or conflict.contract.outside or conflict.is_elementwise:
        return False
    if not conflict.features & NOT_FINITE or not conflict.results:
        return False
    return not any(np.isfinite(side).any() for side in conflict.wrong_values)


def _meets_unstored_zero(conflict: Conflict) -> bool:
    """An unstored zero has no sign, and times infinity it stays zero."""
    if not conflict.contract.skips_zeros or not conflict.results:
        return False
    odd = conflict.features & {*NOT_FINITE, "negative zero"}
    may_differ = conflict.has_zeros or "inf" in conflict.features
    return may_differ and bool(odd or conflict.difference.symptom in NOT_FINITE)


def _is_left_to_implementation(conflict: Conflict) -> bool:
    """The sign of a zero; and what another formula of the library's makes of infinity or NaN."""
    contract = conflict.contract
    if contract.same_algorithm or not conflict.results or not conflict.pair.twin:
        return False
    if (
        "negative zero" in conflict.features
        and contract.independent
        and not conflict.has_exact_result
    ):
        return True
    is_batched = contract.traces and not contract.compiles and not conflict.is_elementwise
    has_own_formula = contract.independent or is_batched
    return has_own_formula and not contract.outside and bool(conflict.features & NOT_FINITE)


def _has_flushed_input(conflict: Conflict) -> bool:
    if not conflict.pair.source.runtime.adapter.rules.flushes_subnormals:
        return False
    floats = (t for t in conflict.inputs if arrays.is_inexact(t.dtype) and t.size)
    sizes = ((abs(numbers(t)), arrays.float_limits(t.dtype)[2]) for t in floats)
    return any(((size > 0) & (size < smallest)).any() for size, smallest in sizes)


def _has_no_finite_difference(conflict: Conflict) -> bool:
    is_gradient = conflict.contract.subject is Subject.GRADIENT
    return is_gradient and bool(conflict.features & (NOT_FINITE | EXTREME))


def _has_kink_at_tie(conflict: Conflict) -> bool:
    """Along one direction a median of equal elements looks smooth, though it is not."""
    if conflict.contract.subject is not Subject.GRADIENT or Trait.TIES not in conflict.traits:
        return False
    return any(len(np.unique(numbers(tensor))) < tensor.size for tensor in conflict.operands)


def _is_undefined_cast(conflict: Conflict) -> bool:
    """C leaves it open what NaN, or a number out of range, becomes as an integer."""
    kind = arrays.category(conflict.results[0].dtype) if conflict.results else ""
    if kind == "bool" and conflict.dtypes == {"bool"}:
        return any(number not in (0, 1) for number in conflict.scalars)
    if conflict.results is None or kind != "int":
        return False
    lowest, highest = arrays.int_limits(conflict.results[0].dtype)
    if any(arrays.is_inexact(tensor.dtype) for tensor in conflict.inputs):
        # One way of converting saturates where another wraps around.
        at_limit = (np.isin(side, (lowest or -1, highest)) for side in conflict.wrong_values)
        if np.logical_or(*at_limit).all():
            return True
    named = {value.name for value in conflict.arguments.values() if type(value) is DType}
    for node in walk(list(conflict.arguments.values())):
        if type(node) is Tensor and arrays.category(node.dtype) in ("float", "complex", "int"):
            is_cast = arrays.is_inexact(node.dtype) or named - {node.dtype}
            values = numbers(node).real if is_cast else np.zeros(0)
        elif type(node) is float or (type(node) is int and node in conflict.scalars):
            values = np.array([float(node)])
        else:
            continue
        if not ((values >= lowest) & (values <= highest)).all():
            return True
    return False


_LIMITS: tuple[tuple[str, Callable[[Conflict], bool]], ...] = (
    ("NaN as an option", _has_nan_option),
    ("min is not below max", _has_crossed_bounds),
    ("the function has no value there", _has_no_value_there),
    ("the result is no tensor", _is_not_comparable),
    ("the result describes the input's type", _describes_its_input),
    ("padding of a ragged result", _is_padding),
    ("scratch space of an internal API", _is_scratch_space),
    ("the call names its dtype", _keeps_its_width),
    ("NumPy has other defaults", _has_other_defaults),
    ("mixed dtypes", _mixes_dtypes),
    ("complex infinity", _has_complex_infinity),
    ("infinity or NaN by the order of steps", _depends_on_order),
    ("an unstored zero meets infinity", _meets_unstored_zero),
    ("NaN or negative zero in two implementations", _is_left_to_implementation),
    ("subnormal input is flushed to zero", _has_flushed_input),
    ("no finite difference at extremes", _has_no_finite_difference),
    ("no derivative at a tie", _has_kink_at_tie),
    ("undefined cast", _is_undefined_cast),
)
