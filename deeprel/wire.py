"""Converts the model to and from the protos. Types and fields correspond by name."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from google.protobuf.message import Message

from deeprel.limits import BadRequest
from deeprel.model import expr as nodes
from deeprel.model.codec import MODEL_TYPES
from deeprel.model.expr import Expr
from deeprel.v1 import expr_pb2

M = TypeVar("M", bound=Message)
T = TypeVar("T")
Convert = Callable[[Any], Any]

_SCALAR_FIELDS = {bool: "boolean", int: "integer", float: "real", str: "text", bytes: "binary"}
_NODE_FIELDS = {
    nodes.Tensor: "tensor",
    nodes.DType: "dtype",
    nodes.Name: "name",
    nodes.Helper: "helper",
    nodes.Param: "param",
    nodes.Call: "call",
    nodes.Attr: "attr",
    nodes.Index: "index",
    nodes.Slice: "slice",
    nodes.Op: "op",
    nodes.Lambda: "function",
}
# The same ones come in request after request, and the model's objects are never changed.
_RECURRING = frozenset(("Arg", "Parameter", "Api", "Seed", "TwinForm"))
_MAX_CONVERTED = 20_000
_MAX_RECURRING_BYTES = 2048
_converted: dict[tuple[type, bytes], Any] = {}


def to_proto(value: object, message_type: type[M]) -> M:
    fields = _expr_fields(value) if message_type is expr_pb2.Expr else _fields(value, message_type)
    return message_type(**fields)


def from_proto(message: Message, model_type: type[T]) -> T:
    result = _model(message)
    if not isinstance(result, model_type):
        raise TypeError(f"{type(message).__name__} is no {model_type.__name__}")
    return result


def expr_to_proto(value: Expr) -> expr_pb2.Expr:
    return to_proto(value, expr_pb2.Expr)


def expr_from_proto(message: expr_pb2.Expr) -> Expr:
    field = message.WhichOneof("node")
    if field is None:
        return None
    value = getattr(message, field)
    if field == "list":
        return [expr_from_proto(item) for item in value.items]
    if field == "tuple":
        return tuple(expr_from_proto(item) for item in value.items)
    if field == "dict":
        return {key: expr_from_proto(value.items[key]) for key in sorted(value.items)}
    if field == "complex":
        return complex(value.real, value.imag)
    if field == "big_integer":
        return _big_integer(value)
    if field == "ellipsis":
        return ...
    return _model(value) if isinstance(value, Message) else value


def _big_integer(digits: str) -> int:
    try:
        return int(digits)
    except ValueError as error:
        raise BadRequest("A big_integer needs at most 4,300 decimal digits.") from error


def _expr_fields(value: Expr) -> dict[str, Any]:
    kind = type(value)
    if kind is int and not -(2**63) <= value < 2**63:
        return {"big_integer": str(value)}
    if kind in _SCALAR_FIELDS:
        return {_SCALAR_FIELDS[kind]: _valid_text(value) if kind is str else value}
    if kind in _NODE_FIELDS:
        return {_NODE_FIELDS[kind]: _fields(value, getattr(expr_pb2, kind.__name__))}
    if kind is list or kind is tuple:
        return {kind.__name__: {"items": [_expr_fields(item) for item in value]}}
    if kind is dict:
        return {"dict": {"items": {key: expr_to_proto(item) for key, item in value.items()}}}
    if kind is complex:
        return {"complex": {"real": value.real, "imag": value.imag}}
    if value is None or value is Ellipsis:
        return {} if value is None else {"ellipsis": True}
    raise TypeError(f"{kind.__name__} is no expression")


def _valid_text(text: str) -> str:
    """A library's message can hold lone surrogates, which protobuf refuses."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _fields(value: object, message_type: Any) -> dict[str, Any]:
    return _encode(value, message_type.DESCRIPTOR)


def _encode(value: object, descriptor: Any) -> dict[str, Any]:
    return {name: convert(getattr(value, name)) for name, convert in _encoders(descriptor)}


def _model(message: Any) -> Any:
    if message.DESCRIPTOR.name not in _RECURRING:
        return _convert(message)
    key = type(message), message.SerializeToString()
    found = _converted.get(key)
    if found is None:
        found = _convert(message)
        if len(_converted) >= _MAX_CONVERTED:
            _converted.clear()
        if len(key[1]) <= _MAX_RECURRING_BYTES:
            _converted[key] = found
    return found


def _convert(message: Any) -> Any:
    values = {name: read(message) for name, read in _decoders(message.DESCRIPTOR)}
    return MODEL_TYPES[message.DESCRIPTOR.name](**values)


def _is_map(field: Any) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


def _enum_prefix(field: Any) -> str:
    return str(field.enum_type.values[0].name.removesuffix("UNSPECIFIED"))


def _same(value: Any) -> Any:
    return value


@functools.cache
def _encoders(descriptor: Any) -> list[tuple[str, Convert]]:
    return [(field.name, _encoder(field)) for field in descriptor.fields]


def _encoder(field: Any) -> Convert:
    if _is_map(field):
        if field.message_type.fields_by_name["value"].message_type is None:
            return _same
        return lambda items: {key: expr_to_proto(item) for key, item in items.items()}
    one = _item_encoder(field)
    return (lambda items: [one(item) for item in items]) if field.is_repeated else one


def _item_encoder(field: Any) -> Convert:
    if field.enum_type:
        prefix = _enum_prefix(field)
        return lambda member: prefix + member.name
    if field.message_type is None:
        return _valid_text if field.type == field.TYPE_STRING else _same
    if field.message_type.name == "Expr":
        return _expr_fields
    return lambda value: None if value is None else _encode(value, field.message_type)


@functools.cache
def _decoders(descriptor: Any) -> list[tuple[str, Convert]]:
    return [(field.name, _decoder(field)) for field in descriptor.fields]


def _decoder(field: Any) -> Convert:
    name = field.name
    if _is_map(field):
        item = _item_decoder(field.message_type.fields_by_name["value"])
        return lambda message: {k: item(v) for k, v in sorted(getattr(message, name).items())}
    one = _item_decoder(field)
    if field.is_repeated:
        return lambda message: tuple(map(one, getattr(message, name)))
    if field.message_type:
        return lambda message: one(getattr(message, name)) if message.HasField(name) else None
    return lambda message: one(getattr(message, name))


def _item_decoder(field: Any) -> Convert:
    if field.enum_type:
        kind, prefix = MODEL_TYPES[field.enum_type.name], _enum_prefix(field)
        numbers = field.enum_type.values_by_name
        members = {numbers[prefix + member.name].number: member for member in kind}
        return lambda number: members.get(number, next(iter(kind)))
    if field.message_type is None:
        return _same
    return expr_from_proto if field.message_type.name == "Expr" else _model
