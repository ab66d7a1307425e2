"""Completes JAX's signatures, whose annotations are often aliases that say little."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any

import jax

from deeprel.model.api import Parameter, Passing, Signature

# These say where or how fast a result is computed.
_INCIDENTAL = re.compile(
    r"\w*sharding|device|precision|accuracy|implementation|algorithm|overwrite_\w+|check_finite"
)
_KINDS = (
    (r"\w*dtype|preferred_element_type", ("dtype",)),
    (r"axis", ("int", "int[]")),
    (r"axes|\w*shape|s|\w*dimensions|permutation|\w*sizes|\w*strides", ("int[]",)),
    (r"arrays|tup|operands|\w+list", ("tensor[]",)),
)


def refined(signatures: tuple[Signature, ...], value: Any) -> tuple[Signature, ...]:
    if isinstance(value, jax.numpy.ufunc):
        # It declares only *args.
        operands = (Parameter(name, kinds=("tensor",)) for name in "xy"[: value.nin])
        return (Signature(tuple(operands)),)
    return tuple(replace(s, parameters=_kept(s.parameters)) for s in signatures)


def _kept(parameters: tuple[Parameter, ...]) -> tuple[Parameter, ...]:
    kept, by_name = [], False
    for parameter in parameters:
        if _INCIDENTAL.fullmatch(parameter.name) and not parameter.required:
            by_name = True
            continue
        kinds = next((k for pattern, k in _KINDS if re.fullmatch(pattern, parameter.name)), ())
        if "tensor" in parameter.kinds and kinds == ("int[]",):
            kinds = ()
        passing = Passing.KEYWORD if by_name and not parameter.on_instance else parameter.passing
        kept.append(replace(parameter, kinds=kinds or parameter.kinds, passing=passing))
    return tuple(kept)
