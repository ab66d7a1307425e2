"""Innocent explanations for two different values. Each needs evidence of its own."""

from __future__ import annotations

from typing import Callable

import numpy as np

from deeprel.model.api import Trait
from deeprel.model.expr import DType, Tensor, walk
from executor_svc.worker import arrays
from executor_svc.worker.capture import is_opaque
from executor_svc.worker.judging import checks, rounding
from executor_svc.worker.judging.compare import as_tensor, mismatches, numbers
from executor_svc.worker.judging.conflict import Conflict
from executor_svc.worker.judging.elementwise import PROBE_SHAPES, is_elementwise, keeps_length
from executor_svc.worker.judging.features import EXTREME, NOT_FINITE
from executor_svc.worker.judging.numpy_contract import is_no_reference

# These run the same algorithm on the same numbers, so fewer excuses hold for them.
SAME_ALGORITHM = ("layout", "length", "out")
# These run other code, which need not treat invalid input as the plain call does.
UNCHECKING = ("compiled", "batched", "reference")
_SINGULAR = 0.01
_REORDERING = ("layout", "length", "out", "batched", "backend", "compiled")


def explain(conflict: Conflict) -> str:
    """The first explanation that holds, or ""."""
    return next((name for name, holds in EXPLANATIONS if holds(conflict)), "")


def _is_free_choice(conflict: Conflict) -> bool:
    return Trait.AMBIGUOUS in conflict.traits and conflict.difference.symptom != "shape"


def _has_ties(conflict: Conflict) -> bool:
    if Trait.TIES not in conflict.traits or conflict.difference.symptom != "values":
        return False
    inexact_input = any(arrays.is_inexact(tensor.dtype) for tensor in conflict.inputs)
    picks_by_value = conflict.has_exact_result or conflict.twin == "gradient"
    for tensor in conflict.inputs:
        is_index = arrays.category(tensor.dtype) == "int" and inexact_input
        if tensor.dtype != "string" and (picks_by_value or is_index):
            values = numbers(tensor).ravel()
            if len(np.unique(np.nan_to_num(values, nan=np.inf))) < values.size:
                return True
    return False


def _breaks_precondition(conflict: Conflict) -> bool:
    pair = conflict.pair
    if pair.source.runtime.adapter.is_undefined(pair.api.name, conflict.arguments):
        return True
    # As an option, such as a threshold, NaN has no meaning.
    options = (p for s in pair.api.signatures for p in s.parameters if not p.required)
    if any(type(v := conflict.arguments.get(p.name)) is float and v != v for p in options):
        return True
    if conflict.twin in UNCHECKING and _has_crossed_bounds(conflict):
        return True
    # Whatever the input, out= gets the same values. But it may be resized to fit a bad argument.
    is_same_call = conflict.twin == "out" and conflict.difference.symptom != "shape"
    if Trait.UNCHECKED in conflict.traits and not is_same_call:
        return True
    if Trait.FINITE_ONLY not in conflict.traits:
        return False
    non_finite = conflict.features & NOT_FINITE or conflict.difference.symptom in NOT_FINITE
    return bool(non_finite or conflict.features & EXTREME) or _is_singular(conflict)


def _is_singular(conflict: Conflict) -> bool:
    """Each dtype has divided by its own rounding error."""
    results = conflict.results or ()
    if conflict.twin != "precision" or not all(arrays.is_inexact(t.dtype) for t in results):
        return False
    sizes = (np.abs(numbers(t)).max(initial=0) * arrays.float_limits(t.dtype)[0] for t in results)
    return min(sizes, default=0.0) > _SINGULAR


def _has_crossed_bounds(conflict: Conflict) -> bool:
    """A lower bound is not below its upper one."""
    for name, value in conflict.arguments.items():
        other = conflict.arguments.get(name.replace("min", "max")) if "min" in name else None
        low, high = as_tensor(value), as_tensor(other)
        if low and high and low.size and high.size and "string" not in (low.dtype, high.dtype):
            return bool(numbers(low).real.max() >= numbers(high).real.min())
    return False


def _is_outside_domain(conflict: Conflict) -> bool:
    """On finite input, the side that checks its domain answers NaN."""
    if (
        conflict.twin not in UNCHECKING
        or conflict.results is None
        or conflict.features & NOT_FINITE
    ):
        return False
    if conflict.twin == "reference" and not (conflict.pair.twin and conflict.pair.twin.witness):
        return False
    checking = conflict.results[conflict.twin == "reference"]
    is_nan = np.isnan(numbers(checking))
    if conflict.twin == "reference" and Trait.ELEMENTWISE not in conflict.traits:
        return bool(is_nan.any())
    return bool(is_nan[mismatches(*conflict.results)].any())


def _differs_by_contract(conflict: Conflict) -> bool:
    traits, twin = conflict.traits, conflict.twin
    if twin and (is_opaque(conflict.difference.left) or is_opaque(conflict.difference.right)):
        return True
    if twin in ("compiled", "batched") and type(conflict.difference.left) is not Tensor:
        # A plain value is computed while tracing, from a stand-in for the input.
        return True
    if twin == "precision":
        names_dtype = any(type(node) is DType for node in walk(list(conflict.arguments.values())))
        kinds = {arrays.category(t.dtype) for t in conflict.results or ()}
        return Trait.DTYPE in traits or names_dtype or len(kinds) != 1
    if twin == "gradient":
        return Trait.NO_GRADIENT in traits
    pair = conflict.pair
    if twin == "reference" and is_no_reference(
        pair.api, pair.relation.signature, conflict.arguments
    ):
        return True
    if twin and conflict.results and _is_padding(*conflict.results):
        return True
    right = conflict.difference.right
    if twin and type(right) is Tensor and right.form == "ragged" and right.shape[:1] == (0,):
        # Without rows there is no length of a row.
        return True
    has_sparse_input = any(tensor.form for tensor in conflict.inputs)
    if Trait.STORED_ONLY in traits and (twin == "sparse" or (has_sparse_input and not twin)):
        return conflict.has_zeros or conflict.difference.symptom not in NOT_FINITE
    return not twin and Trait.NAN_AWARE in traits and bool(conflict.features & NOT_FINITE)


def _is_padding(dense: Tensor, other: Tensor) -> bool:
    """The short rows of a ragged result are filled with zeros to be read."""
    return other.form == "ragged" and not numbers(other)[mismatches(dense, other)].any()


def _mixes_dtypes(conflict: Conflict) -> bool:
    """Forms may promote differently: a 0-d tensor yields, and an in-place one keeps its dtype."""
    if conflict.twin in ("layout", "compiled", "backend", "gradient"):
        return False
    if len({tensor.dtype for tensor in conflict.inputs}) > 1 and (
        Trait.ELEMENTWISE in conflict.traits or Trait.IN_PLACE in conflict.traits
    ):
        return True
    kinds = {arrays.category(tensor.dtype) for tensor in conflict.results or ()}
    return len(kinds) > 1


def _is_undefined_cast(conflict: Conflict) -> bool:
    """C leaves it open what NaN, or a number out of range, becomes as an integer."""
    if conflict.results is None or arrays.category(conflict.results[0].dtype) != "int":
        return False
    lowest, highest = arrays.int_limits(conflict.results[0].dtype)
    if any(arrays.is_inexact(tensor.dtype) for tensor in conflict.inputs):
        # One way of converting saturates where another wraps around.
        wrong = mismatches(*conflict.results)
        at_limit = (np.isin(numbers(t)[wrong], (lowest or -1, highest)) for t in conflict.results)
        if np.logical_or(*at_limit).all():
            return True
    for node in walk(list(conflict.arguments.values())):
        if type(node) is Tensor and (arrays.is_inexact(node.dtype) or _is_cast(conflict, node)):
            values = numbers(node).real
        elif type(node) is float or (type(node) is int and conflict.twin != "layout"):
            values = np.array([float(node)])
        else:
            continue
        if not ((values >= lowest) & (values <= highest)).all():
            return True
    return False


def _is_cast(conflict: Conflict, tensor: Tensor) -> bool:
    """The call names another integer dtype for its result."""
    named = (value.name for value in conflict.arguments.values() if type(value) is DType)
    return arrays.category(tensor.dtype) == "int" and any(name != tensor.dtype for name in named)


def _overflows_on_the_way(conflict: Conflict) -> bool:
    """Libraries document that a step of a composite may overflow though the result would fit."""
    simple = Trait.ELEMENTWISE in conflict.traits and len(conflict.inputs) <= 2
    is_complex = any(arrays.category(dtype) == "complex" for dtype in conflict.dtypes)
    if conflict.twin == "precision" and (
        "huge" in conflict.features or _is_near_overflow(conflict) or _has_vast_number(conflict)
    ):
        return True
    if conflict.features & {"huge", "tiny", "extreme integer"}:
        if conflict.twin in SAME_ALGORITHM and simple:
            is_scaled = len(conflict.inputs) > 1 and _has_scalars(conflict)
            return is_complex or is_scaled or _has_rounded_integer(conflict)
        return not simple or is_complex or len(conflict.inputs) > 1 or _has_scalars(conflict)
    scalars = [v for v in conflict.arguments.values() if type(v) in (int, float)]
    has_epsilon = any(0 < abs(value) < conflict.rounding_error for value in scalars)
    if has_epsilon and conflict.twin in rounding.OTHER_FORMULA:
        # An epsilon that vanishes beside 1 in the narrow dtype.
        return True
    numeric = (t for t in conflict.inputs if arrays.is_inexact(t.dtype))
    is_large = any(np.abs(numbers(tensor)).max(initial=0) > 1e4 for tensor in numeric)
    high = 2 if is_large else 9
    if any(abs(value) > high for value in scalars) and _overflows_or_vanishes(conflict):
        return True
    if conflict.difference.symptom in NOT_FINITE and not conflict.features & NOT_FINITE:
        narrow = conflict.dtypes & {"float16", "complex32"}
        large = any(
            arrays.is_inexact(t.dtype) and np.abs(numbers(t)).max(initial=0) > 9
            for t in conflict.inputs
        )
        return bool((narrow or large) and (not simple or is_complex))
    return False


def _overflows_from_integers(conflict: Conflict) -> bool:
    """Large integers become floats, and which step overflows first depends on their order."""
    results = conflict.results
    if results is None or not arrays.is_inexact(results[0].dtype):
        return False
    if conflict.twin not in _REORDERING or conflict.difference.symptom not in NOT_FINITE:
        return False
    if Trait.ELEMENTWISE not in conflict.traits:
        return "integer limit" in conflict.features
    # An integer operand may be the degree of a recurrence, whose steps vector code fuses.
    has_degree = sum(arrays.category(t.dtype) == "int" for t in conflict.inputs) > 1
    return conflict.twin == "backend" and has_degree and _neither_is_finite(*results)


def _has_vast_number(conflict: Conflict) -> bool:
    """A plain number becomes infinite as soon as it is given the tensors' dtype."""
    inexact = [
        arrays.float_limits(t.dtype)[1] for t in conflict.inputs if arrays.is_inexact(t.dtype)
    ]
    plain = (value for value in conflict.arguments.values() if type(value) in (int, float))
    return any(min(inexact, default=np.inf) < abs(value) < np.inf for value in plain)


def _has_rounded_integer(conflict: Conflict) -> bool:
    """In the tensors' dtype a plain integer loses its last digits, and so may its parity."""
    plain = (value for value in conflict.arguments.values() if type(value) is int)
    return any(abs(value) * conflict.rounding_error > 2 for value in plain)


def _is_near_overflow(conflict: Conflict) -> bool:
    """The true result barely fits, so that an exponential on the way to it does not."""
    if conflict.results is None or not all(arrays.is_inexact(t.dtype) for t in conflict.results):
        return False
    narrow, wide = conflict.results
    true = np.abs(numbers(wide)[mismatches(narrow, wide)])
    return bool((true > arrays.float_limits(narrow.dtype)[1] / 1000).all())


def _overflows_or_vanishes(conflict: Conflict) -> bool:
    """As a high power does, in the narrower dtype first."""
    if conflict.twin != "precision" or conflict.results is None:
        return False
    narrow = numbers(conflict.results[0])[mismatches(*conflict.results)]
    is_composite = Trait.ELEMENTWISE not in conflict.traits and conflict.rounding_error > 0
    return is_composite or bool(((narrow == 0) | ~np.isfinite(narrow)).any())


def _has_scalars(conflict: Conflict) -> bool:
    return any(type(value) is float for value in conflict.arguments.values())


def _wraps_around(conflict: Conflict) -> bool:
    """A step in a narrow integer type wraps around, and no library promises otherwise."""
    integers = [t for t in conflict.inputs if arrays.category(t.dtype) == "int"]
    if conflict.twin in SAME_ALGORITHM or not integers:
        return False
    is_unsigned = any(t.dtype[0] == "u" for t in integers)
    if "integer limit" in conflict.features or "extreme integer" in conflict.features:
        is_one_step = Trait.ELEMENTWISE in conflict.traits and conflict.has_exact_result
        may_subtract = is_unsigned and len(integers) > 1
        return not is_one_step or may_subtract or conflict.twin != "precision"
    # A product of a few such numbers no longer fits.
    is_tight = any(
        np.abs(numbers(t)).max(initial=0) ** 4 * t.size > arrays.int_limits(t.dtype)[1]
        or arrays.int_limits(t.dtype)[1] < 2**16
        for t in integers
    )
    scalars = sum(type(value) is int for value in conflict.arguments.values())
    is_few = len(integers) + scalars == 1 if is_unsigned else len(integers) <= 2
    is_one_step = Trait.ELEMENTWISE in conflict.traits and is_few
    return conflict.twin == "precision" and (is_tight or is_unsigned) and not is_one_step


def _does_not_fit(conflict: Conflict) -> bool:
    """The true result lies beyond its integer dtype, and other code may saturate or wrap."""
    if conflict.twin not in UNCHECKING or conflict.results is None:
        return False
    result = conflict.results[0]
    true = rounding.in_floats(conflict, result) if arrays.category(result.dtype) == "int" else None
    if true is None:
        return False
    lowest, highest = arrays.int_limits(result.dtype)
    fits = (true.real >= lowest) & (true.real <= highest)
    return not fits[mismatches(*conflict.results)].any()


def _has_no_defined_result(conflict: Conflict) -> bool:
    non_finite = bool(conflict.features & NOT_FINITE)
    shows = conflict.difference.symptom in NOT_FINITE
    if any(arrays.category(dtype) == "complex" for dtype in conflict.dtypes):
        return non_finite or shows or "negative zero" in conflict.features
    if conflict.twin in _REORDERING and Trait.ELEMENTWISE not in conflict.traits:
        # Infinity or NaN, as the order of the steps has it.
        return non_finite and conflict.results is not None and _neither_is_finite(*conflict.results)
    if conflict.twin == "precision" and Trait.ELEMENTWISE not in conflict.traits:
        return non_finite
    if conflict.twin == "sparse":
        # An unstored zero has no sign, and times infinity it stays zero.
        may_differ = conflict.has_zeros or "inf" in conflict.features
        return may_differ and (non_finite or shows or "negative zero" in conflict.features)
    if conflict.twin == "reference" and conflict.pair.twin and not conflict.pair.twin.witness:
        # A library's own reference is no authority on what its kernels do with these.
        return non_finite
    return conflict.twin == "gradient" and (non_finite or bool(conflict.features & EXTREME))


def _neither_is_finite(left: Tensor, right: Tensor) -> bool:
    finite = np.isfinite(numbers(left)) | np.isfinite(numbers(right))
    return not finite[mismatches(left, right)].any()


def _depends_on_length(conflict: Conflict) -> bool:
    """Other arguments can turn an elementwise call into one that is not."""
    if conflict.twin != "length":
        return False
    if conflict.results is None:
        return True
    side, arguments = conflict.pair.source, conflict.arguments
    if Trait.ELEMENTWISE not in conflict.traits:
        return False
    is_so = all(is_elementwise(side, arguments, shape) for shape in PROBE_SHAPES)
    return not (is_so and keeps_length(side, arguments))


def _is_by_product(conflict: Conflict) -> bool:
    path = conflict.difference.path
    return conflict.twin != "gradient" and checks.is_by_product(conflict.pair.api, path)


def _is_random(conflict: Conflict) -> bool:
    pair = conflict.pair
    sides = (pair.left,) if conflict.twin else (pair.left, pair.right)
    return any(checks.is_random(side, conflict.arguments, 4) for side in sides)


# The cheap ones come first.
EXPLANATIONS: tuple[tuple[str, Callable[[Conflict], bool]], ...] = (
    ("free sign or order", _is_free_choice),
    ("broken precondition", _breaks_precondition),
    ("outside the domain", _is_outside_domain),
    ("documented difference", _differs_by_contract),
    ("internal result", _is_by_product),
    ("type promotion", _mixes_dtypes),
    ("undefined for non-finite input", _has_no_defined_result),
    ("rounding", rounding.is_rounding),
    ("overflow in a step", _overflows_on_the_way),
    ("overflow in a step", _overflows_from_integers),
    ("integer wrap-around", _wraps_around),
    ("undefined cast", _is_undefined_cast),
    ("ties", _has_ties),
    ("not elementwise here", _depends_on_length),
    ("integer wrap-around", _does_not_fit),
    ("rounding", rounding.rounds_a_fraction),
    ("conditioning", rounding.is_ill_conditioned),
    ("random", _is_random),
)
