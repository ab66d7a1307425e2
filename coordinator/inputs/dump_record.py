"""Turns one record of a FreeFuzz or DeepREL dump into a call."""

import re
from collections.abc import Mapping
from typing import Any

from deeprel.model.expr import Arg, Call, DType, Expr, Name, Slice, Tensor, call

_NO_ARGUMENTS = ("_id", "output_signature", "input_signature", "_input_tensor")
_POSITIONAL = re.compile(r"parameter:(\d{1,4})")
_DTYPE = re.compile(
    r"(?:(torch|tf|np|numpy)\.)?"
    r"(bool|string|bfloat16|(?:q?u?int|float|complex)\d{1,3})(?:_|_ref)?"
)
# The tracer kept only the type of these, so an ordinary value of it stands in.
_STAND_INS: dict[str, Expr] = {
    "torchdtype": DType("float32"),
    "torchdevice": "cpu",
    "torchlayout": Name("torch.strided"),
    "torchmemory_format": Name("torch.contiguous_format"),
}
_UNKNOWN_SHAPE = (2, 3)
_UNKNOWN_LENGTH = 2


class UnusableRecord(Exception):
    """Its text is the reason, worded so that alike records are counted together."""


def record_call(api: str, record: Mapping[str, Any]) -> Call:
    numbered: dict[int, Any] = {}
    keywords: list[Arg] = []
    for key, stored in record.items():
        if position := _POSITIONAL.fullmatch(key):
            numbered[int(position[1])] = stored
        elif key in _NO_ARGUMENTS:
            continue
        elif not key.isidentifier():
            raise UnusableRecord("a key that is no parameter's name")
        # Such objects are mostly initializers and regularizers, and the default serves as well.
        elif not _is_opaque(stored):
            keywords.append(Arg(_value(stored), key))
    if sorted(numbered) != list(range(len(numbered))):
        raise UnusableRecord("a gap among the positional arguments")
    positional = [record["_input_tensor"]] if "_input_tensor" in record else []
    positional += [numbered[index] for index in sorted(numbered)]
    first = call(Name(api), *map(_value, positional))
    first = Call(first.function, (*first.args, *sorted(keywords, key=lambda arg: arg.name)))
    inputs = record.get("input_signature")
    if inputs is None:
        return first
    return call(first, *map(_value, inputs if isinstance(inputs, list) else [inputs]))


def _is_opaque(stored: Any) -> bool:
    return isinstance(stored, dict) and stored.get("type") in ("tf_object", "other")


def _value(stored: Any) -> Expr:
    if stored is None or isinstance(stored, bool | float):
        return stored
    if isinstance(stored, int):
        return int(stored)  # BSON's 64-bit integers are a subclass
    if isinstance(stored, bytes):
        return bytes(stored)
    if isinstance(stored, str):
        dtype = _DTYPE.fullmatch(stored)
        return DType(dtype[2]) if dtype and dtype[1] else _STAND_INS.get(stored, str(stored))
    if isinstance(stored, list):
        return [_value(item) for item in stored]
    if not isinstance(stored, dict) or _is_opaque(stored):
        raise UnusableRecord("an argument of which only the type was recorded")
    if stored.get("type") == "DType":
        return DType(_dtype(stored.get("value")))
    if "shape" in stored and "dtype" in stored:
        return Tensor(_dtype(stored["dtype"]), _shape(stored["shape"]))
    if stored.keys() == {"start", "stop", "step"}:
        return Slice(_value(stored["start"]), _value(stored["stop"]), _value(stored["step"]))
    return {key: _value(item) for key, item in stored.items()}


def _dtype(stored: Any) -> str:
    match = _DTYPE.fullmatch(str(stored))
    if match is None:
        raise UnusableRecord("an unknown dtype")
    return match[2]


def _shape(stored: Any) -> tuple[int, ...]:
    if stored is None:
        return _UNKNOWN_SHAPE
    if not isinstance(stored, list) or not all(isinstance(n, int | None) for n in stored):
        raise UnusableRecord("a malformed shape")
    return tuple(_UNKNOWN_LENGTH if n is None or n < 0 else int(n) for n in stored)
