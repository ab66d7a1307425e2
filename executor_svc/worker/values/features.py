"""What is out of the ordinary in an input."""

from __future__ import annotations

import math

import numpy as np

from deeprel.model.expr import Arguments, Lambda, Tensor, walk
from executor_svc.worker.values import arrays

# In the order in which they are blamed.
FEATURES = (
    *("extreme integer", "empty", "nan", "inf", "huge", "tiny", "integer limit"),
    *("negative zero", "scalar"),
)
NOT_FINITE = frozenset(("nan", "inf"))
EXTREME = frozenset(("huge", "tiny", "integer limit", "extreme integer"))
# An integer argument from here on is no plausible size, count or index.
EXTREME_INTEGER = 1 << 24
# Even in float16.
_MODERATE = (1e-3, 200)


def features(arguments: Arguments) -> frozenset[str]:
    found: set[str] = set()
    for node in walk(list(arguments.values())):
        if type(node) is Tensor:
            found |= _of_tensor(node)
        elif type(node) in (float, complex):
            found |= _present(_odd_floats(np.array([node]), "float32"))
        elif type(node) is int and abs(node) >= EXTREME_INTEGER:
            found.add("extreme integer")
    return frozenset(found)


def may_take_long(arguments: Arguments) -> bool:
    """A function among them may never end, and modest numbers may multiply to a vast shape."""
    for node in walk(list(arguments.values())):
        if type(node) is Tensor and arrays.category(node.dtype) == "int" and node.size:
            node = arrays.to_array(node).ravel().tolist()
        sizes = [n for n in node if type(n) is int and n] if type(node) in (list, tuple) else []
        if type(node) is Lambda or abs(math.prod(sizes)) >= EXTREME_INTEGER:
            return True
    return False


def trigger(found: frozenset[str]) -> str:
    return next((feature for feature in FEATURES if feature in found), "ordinary")


def odd_elements(tensor: Tensor, feature: str) -> arrays.Array:
    """Where a tensor that is not empty has a feature of its values."""
    return _odd_elements(tensor).get(feature, np.zeros(tensor.shape, bool))


def _of_tensor(tensor: Tensor) -> set[str]:
    if not tensor.size:
        return {"empty", "extreme integer"} if max(tensor.shape) >= EXTREME_INTEGER else {"empty"}
    odd = set() if _is_moderate(tensor) else _present(_odd_elements(tensor))
    return odd if tensor.shape else odd | {"scalar"}


def _is_moderate(tensor: Tensor) -> bool:
    """Most floats are far from every edge, and two reductions show that."""
    if arrays.category(tensor.dtype) != "float":
        return False
    sizes = np.abs(arrays.to_array(tensor))
    return bool(_MODERATE[0] < sizes.min() and sizes.max() < _MODERATE[1])


def _present(tests: dict[str, arrays.Array]) -> set[str]:
    return {feature for feature, hits in tests.items() if hits.any()}


def _odd_elements(tensor: Tensor) -> dict[str, arrays.Array]:
    kind = arrays.category(tensor.dtype)
    if kind in ("float", "complex"):
        return _odd_floats(arrays.to_array(tensor), tensor.dtype)
    if kind != "int":
        return {}
    limit = min(arrays.int_limits(tensor.dtype)[1] - 1, EXTREME_INTEGER)
    return {"integer limit": np.abs(arrays.to_array(tensor).astype("float64")) >= limit}


def _odd_floats(values: arrays.Array, dtype: str) -> dict[str, arrays.Array]:
    if values.dtype.kind == "c":
        real, imaginary = _odd_floats(values.real, dtype), _odd_floats(values.imag, dtype)
        return {feature: hits | imaginary[feature] for feature, hits in real.items()}
    _, largest, smallest = arrays.float_limits(dtype)
    sizes = np.abs(values.astype("float64"))
    return {
        "nan": np.isnan(values),
        "inf": np.isinf(values),
        "huge": (sizes >= min(largest**0.5, 1e9)) & (sizes < np.inf),
        "tiny": (sizes > 0) & (sizes <= max(smallest * 4, 1e-12)),
        "negative zero": (values == 0) & np.signbit(values),
    }
