"""What an example's tensor seems to be, and new contents of the same kind."""

from dataclasses import replace
from enum import Enum

import numpy as np

from deeprel.model.expr import Tensor
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

Random = np.random.Generator
_SAMPLE = 64


class Kind(Enum):
    # Drawn at random, so other numbers will do.
    SIGNED = "signed"
    POSITIVE = "positive"
    CONSTANT = "constant"
    # Each row is sorted, or sums to one.
    SORTED = "sorted"
    NORMALISED = "normalised"
    # One value below the diagonal, one on it and one above, as in a causal mask.
    BANDED = "banded"
    # Such as a table of cosines. Nothing is known of it.
    PATTERNED = "patterned"
    MASK = "mask"
    INDICES = "indices"


FREE = (Kind.SIGNED, Kind.POSITIVE, Kind.CONSTANT)


def kind_of(tensor: Tensor) -> Kind:
    values, category = arrays.to_array(tensor), arrays.category(tensor.dtype)
    if not values.size:
        return Kind.SIGNED if arrays.is_inexact(tensor.dtype) else Kind.PATTERNED
    is_constant = bool((values == values.flat[0]).all())
    is_square = values.ndim > 1 and values.shape[-1] == values.shape[-2] > 2
    if is_square and not is_constant and (values == _banded(values, values.shape)).all():
        return Kind.BANDED
    if category in ("bool", "complex"):
        return Kind.MASK if category == "bool" else Kind.SIGNED
    is_sorted = values.size > 3 and not is_constant and (np.diff(values * 1.0) >= 0).all()
    if category == "int":
        return Kind.SORTED if is_sorted and values.shape[-1] > 3 else Kind.INDICES
    if not np.isfinite(values).all():
        return Kind.PATTERNED
    if is_constant:
        return Kind.CONSTANT
    if values.min() >= 0 and np.allclose(values.sum(-1), 1, atol=0.01):
        return Kind.NORMALISED
    if is_sorted and values.size > 4 and values.shape[-1] > 1:
        return Kind.SORTED
    is_triangular = is_square and not (np.triu(values, 1).any() and np.tril(values, -1).any())
    sample = values.reshape(-1)[-_SAMPLE:]
    if arrays.is_symmetric(values) or is_triangular or np.unique(sample).size < 0.65 * sample.size:
        return Kind.PATTERNED
    return Kind.POSITIVE if values.min() >= 0 else Kind.SIGNED


def with_values(tensor: Tensor, values: Array) -> Tensor:
    values = np.asarray(values)
    if tensor.form == "expanded":
        values = np.broadcast_to(values[:1], values.shape)
    # An example's own strides fit only its shape.
    is_stale = not tensor.form.isidentifier() and values.shape != tensor.shape
    form = "strided" * bool(tensor.form) if is_stale else tensor.form
    return rounded(arrays.from_array(values, tensor.dtype, form))


def rounded(tensor: Tensor) -> Tensor:
    """bfloat16 is held in float32, whose further digits a wider witness must not see."""
    if tensor.dtype != "bfloat16":
        return tensor
    values = np.frombuffer(tensor.data, "float32")
    bits = values.view("uint32")
    nearest = ((bits + 0x7FFF + ((bits >> 16) & 1)) & 0xFFFF0000).view("float32")
    return replace(tensor, data=np.where(np.isnan(values), values, nearest).tobytes())


def reshaped(tensor: Tensor, kind: Kind, shape: tuple[int, ...], random: Random) -> Tensor:
    """Of the same kind, in another shape of the same rank."""
    old = arrays.to_array(tensor)
    if not old.size:
        return with_values(tensor, noise(shape, random))
    if kind is Kind.BANDED and min(old.shape[-2:]) > 1:
        return with_values(tensor, _banded(old, shape))
    grows = any(new > size for new, size in zip(shape, old.shape, strict=True))
    if grows and kind in (Kind.SIGNED, Kind.POSITIVE):
        return with_values(tensor, similar(old, kind, shape, random))
    values = old[
        np.ix_(*(np.arange(new) % size for new, size in zip(shape, old.shape, strict=True)))
    ]
    if kind is Kind.SORTED:
        values = np.sort(values)
    elif kind is Kind.NORMALISED and shape[-1] != old.shape[-1]:
        values = np.where(values.sum(-1, keepdims=True) > 0, values, 1)
        values = values / values.sum(-1, keepdims=True)
    return with_values(tensor, values)


def similar(old: Array, kind: Kind, shape: tuple[int, ...], random: Random) -> Array:
    """Other numbers from about the same distribution."""
    if old.dtype.kind == "c":
        return similar(old.real, kind, shape, random) + 1j * similar(old.imag, kind, shape, random)
    old = old.astype("float64")
    finite = old[np.isfinite(old)] if np.isfinite(old).any() else np.ones(1)
    low, high = finite.min(), finite.max()
    if kind is Kind.POSITIVE:
        return short(random.uniform(low if low < high else low / 2, high, shape))
    # Numbers within one stay so, as a cosine must.
    values = finite.mean() + (finite.std() or abs(high) or 1) * noise(shape, random)
    is_bounded = finite.size >= 16 and max(-low, high) <= 1
    return short(random.uniform(low, high, shape) if is_bounded else values)


def noise(shape: tuple[int, ...], random: Random) -> Array:
    return short(random.normal(size=shape))


def short(values: Array, digits: int = 3) -> Array:
    """Few digits keep a reproducer readable."""
    finite = np.abs(values[np.isfinite(values)])
    typical = float(np.median(finite)) if finite.size else 0.0
    return np.round(values, digits - int(np.ceil(np.log10(typical or 1.0))))


def _banded(old: Array, shape: tuple[int, ...]) -> Array:
    corner = old[(0,) * (old.ndim - 2)]
    rows, columns = np.indices(shape[-2:])
    band = np.select([rows > columns, rows < columns], [corner[1, 0], corner[0, 1]], corner[0, 0])
    return np.broadcast_to(band, shape)
