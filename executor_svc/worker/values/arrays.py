"""Dtypes, and the contents of model tensors as NumPy arrays."""

from __future__ import annotations

import functools
import itertools
from typing import Any

import numpy as np

from deeprel.model.expr import Tensor

Array = Any

# The largest tensor that is built, and the largest result whose contents are read.
MAX_ELEMENTS = 1 << 22
MAX_READ_ELEMENTS = 1 << 17

_MAX_REMEMBERED_BYTES = 4096
_WIDER = {"bfloat16": "float32", "complex32": "complex64", "string": "object"}
_KINDS = {"b": "bool", "i": "int", "u": "int", "f": "float", "c": "complex", "O": "string"}
# Rounding error, largest value and smallest normal value, where NumPy does not know them.
_LIMITS = {"bfloat16": (2.0**-7, 3.38e38, 1.18e-38), "complex32": (2.0**-10, 65504.0, 6.11e-5)}


@functools.cache
def storage(dtype: str) -> Any:
    """The NumPy dtype that holds this one. Raises TypeError if there is none."""
    return np.dtype(_WIDER.get(dtype, dtype.removeprefix("q")))


@functools.cache
def category(dtype: str) -> str:
    """One of "bool", "int", "float", "complex", "string", "quantized" and "other"."""
    try:
        kind = _KINDS.get(storage(dtype).kind, "other")
    except (TypeError, ValueError, SyntaxError):
        return "other"
    return "quantized" if kind == "int" and dtype.startswith("q") else kind


def is_inexact(dtype: str) -> bool:
    return category(dtype) in ("float", "complex")


@functools.cache
def float_limits(dtype: str) -> tuple[float, float, float]:
    """Rounding error, largest value and smallest normal value."""
    info = np.finfo(storage(dtype))
    return _LIMITS.get(dtype) or (float(info.eps), float(info.max), float(info.tiny))


@functools.cache
def int_limits(dtype: str) -> tuple[int, int]:
    if dtype == "bool":
        return 0, 1
    info = np.iinfo(storage(dtype))
    return int(info.min), int(info.max)


def is_well_formed(tensor: Tensor) -> bool:
    """One from a user's file may have any shape, dtype and data."""
    if tensor.dtype != "string" and category(tensor.dtype) != "other":
        held = storage(tensor.dtype)
        if held.char in "OgG" or len(tensor.data) % held.itemsize:
            return False
    return min(tensor.shape, default=0) >= 0


def to_array(tensor: Tensor) -> Array:
    """May be read-only. Unknown contents are zeros."""
    if tensor.dtype == "string":
        flat = np.array(_split_strings(tensor.data) or [b""], dtype=object)
    else:
        flat = np.frombuffer(tensor.data, storage(tensor.dtype))
    size = tensor.size
    if flat.size == size:
        return flat.reshape(tensor.shape)
    if size > MAX_ELEMENTS:
        raise ValueError(f"a tensor may have at most {MAX_ELEMENTS} elements")
    if not flat.size:
        return np.zeros(tensor.shape, flat.dtype)
    if flat.size < size:
        copies = -(-size // flat.size)
        is_text = tensor.dtype == "string"
        flat = np.tile(flat, copies) if is_text else np.frombuffer(tensor.data * copies, flat.dtype)
    return flat[:size].reshape(tensor.shape)


def whole_data(tensor: Tensor) -> bytes:
    """The bytes of all its elements, for a dtype of fixed width."""
    if len(tensor.data) == tensor.size * storage(tensor.dtype).itemsize:
        return tensor.data
    return bytes(to_array(tensor).tobytes())


def from_array(array: Array, dtype: str = "", form: str = "") -> Tensor:
    """Converts to `dtype` as C would, if one is given."""
    array = np.asarray(array)
    if array.dtype.kind in "OSU" and dtype in ("", "string"):
        return Tensor("string", array.shape, _join_strings(array), form)
    dtype = dtype or array.dtype.name
    if array.dtype.kind == "c" and category(dtype) != "complex":
        array = array.real
    return Tensor(dtype, array.shape, array.astype(storage(dtype), copy=False).tobytes(), form)


def cast(tensor: Tensor, dtype: str) -> Tensor:
    if dtype == tensor.dtype:
        return tensor
    convert = _remembered_cast if len(tensor.data) <= _MAX_REMEMBERED_BYTES else _cast
    return convert(tensor, dtype)


def _cast(tensor: Tensor, dtype: str) -> Tensor:
    if "string" in (dtype, tensor.dtype) or category(tensor.dtype) == "other":
        data = _join_strings(np.array([b"a", b"1", b"bc d"], object)) if dtype == "string" else b""
        return Tensor(dtype, tensor.shape, data, tensor.form)
    flat = np.frombuffer(tensor.data, storage(tensor.dtype))
    if is_inexact(tensor.dtype) and not is_inexact(dtype):
        # Scaled and clipped, so that small values stay varied and none is undefined.
        flat = np.minimum(np.maximum(np.where(np.isnan(flat.real), 0, flat.real) * 3, -100), 100)
        flat = np.abs(flat) if int_limits(dtype)[0] == 0 else flat
    elif category(dtype) == "complex" and category(tensor.dtype) != "complex":
        flat = flat + 0.5j * np.nan_to_num(flat[::-1].astype("float64"))
    return Tensor(dtype, tensor.shape, from_array(flat, dtype).data, tensor.form)


# Mutation casts the same few seeds again and again.
_remembered_cast = functools.lru_cache(2048)(_cast)


def _join_strings(array: Array) -> bytes:
    pieces = []
    for item in array.ravel().tolist():
        if not isinstance(item, (str, bytes)):
            raise TypeError("an array of objects is no tensor")
        raw = item.encode(errors="replace") if isinstance(item, str) else item
        pieces.append((len(raw).to_bytes(4, "little"), raw))
    return b"".join(itertools.chain.from_iterable(pieces))


def _split_strings(data: bytes) -> list[bytes]:
    items, start = [], 0
    while start < len(data):
        end = start + 4 + int.from_bytes(data[start : start + 4], "little")
        items.append(data[start + 4 : end])
        start = end
    return items


def is_symmetric(values: Array) -> bool:
    """A constant matrix is so by chance, and does not count."""
    is_square = values.ndim > 1 and values.shape[-1] == values.shape[-2] > 1
    if not is_square or not values.size or not np.isfinite(values).all():
        return False
    swapped = values.swapaxes(-1, -2)
    return bool(np.allclose(values, swapped, atol=0) and (values != values.flat[0]).any())
