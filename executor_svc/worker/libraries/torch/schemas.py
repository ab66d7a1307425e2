"""Signatures of built-in functions and methods, from the schemas of their ATen operators."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import torch

from deeprel.model.api import Parameter, Passing, Signature

_PREFIXES = {"linalg": "linalg_", "fft": "fft_", "special": "special_", "sparse": "_sparse_"}
_KINDS = {
    "Tensor": ("tensor",),
    "Tensor[]": ("tensor[]",),
    "Scalar": ("float", "int"),
    "int": ("int",),
    "SymInt": ("int",),
    "int[]": ("int[]",),
    "SymInt[]": ("int[]",),
    "float": ("float",),
    "float[]": ("float[]",),
    "bool": ("bool",),
    "bool[]": ("bool[]",),
    "str": ("str",),
    "ScalarType": ("dtype",),
    "Scalar[]": ("float[]",),
}
# Where a tensor lives and how it is drawn are the campaign's business, not a case's.
_LEFT_OUT = ("layout", "device", "pin_memory", "generator", "memory_format", "names")
_TYPE = re.compile(r"(\w+)(?:\(.*?\))?\??(\[\d*\])?")


def from_schemas(name: str, is_method: bool) -> tuple[tuple[Signature, ...], bool]:
    """The signatures, and whether it takes `out`."""
    *_, namespace, last = name.split(".")
    schemas = _schemas(_PREFIXES.get(namespace, "") + last) or _schemas(last)
    found: dict[tuple[Any, ...], Signature] = {}
    takes_out = False
    for schema in schemas:
        if "!)" in str(schema).partition(") ->")[0].partition("*, ")[2]:
            takes_out = True
        elif signature := _signature(schema, is_method):
            key = tuple((p.name, p.kinds) for p in signature.parameters)
            found.setdefault(key, signature)
    return tuple(found.values()), takes_out and not is_method


def _schemas(operator: str) -> list[Any]:
    """Those of the dispatcher. TorchScript has more, for Python's own types."""
    schemas = torch._C._jit_get_schemas_for_operator(f"aten::{operator}")
    return [schema for schema in schemas if "Tensor" in str(schema) or len(schemas) == 1]


def _signature(schema: Any, is_method: bool) -> Signature | None:
    text = str(schema)
    parameters = []
    for argument in schema.arguments:
        declared = re.search(
            rf"([^\s,(][^\s,]*(?: -> \*\)\S*)?) {argument.name}\b(?=[=,)])",
            text[text.index("(") + 1 :],
        )
        shape = _TYPE.match(declared[1]) if declared else None
        optional = argument.has_default_value()
        if argument.name in _LEFT_OUT and (optional or argument.name == "generator"):
            continue
        base = "ScalarType" if argument.name.endswith("dtype") else shape[1] if shape else ""
        kinds = _KINDS.get(base + ("[]" if shape and shape[2] else ""))
        if kinds is None or (kinds == ("str",) and argument.name.startswith("dim")):
            return None
        if shape and shape[2] not in (None, "[]") and kinds == ("int[]",):
            kinds = ("int[]", "int")
        default = argument.default_value if optional else None
        parameters.append(
            Parameter(
                "input" if argument.name == "self" else argument.name,
                Passing.KEYWORD if argument.kwarg_only else Passing.POSITIONAL,
                required=not optional,
                default_known=optional and (default is None or base != "ScalarType"),
                default=None if base == "ScalarType" else default,
                kinds=kinds,
            )
        )
    if not is_method:
        return Signature(tuple(parameters))
    receivers = [p for p in parameters if p.name == "input" and p.kinds == ("tensor",)]
    others = [p for p in parameters if p.name != "input"]
    return Signature((replace(receivers[0], name="self"), *others)) if receivers else None
