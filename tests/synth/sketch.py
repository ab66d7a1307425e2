"""Short ways to write APIs and seeds."""

from dataclasses import replace
from typing import Any

from deeprel.model.api import Api, Parameter, Seed, Signature
from deeprel.model.expr import Tensor
from deeprel.model.relation import Relation
from deeprel.model.signature_text import parse_signature
from synth_svc.side import SeededApi

X = Tensor("float32", (2, 2))


def signature(text: str) -> Signature:
    """A class is written as "(constructor parameters)(call parameters)"."""
    constructor, _, instance = text.partition(")(")
    if not instance:
        return Signature(_parameters(text))
    inputs = tuple(replace(p, on_instance=True) for p in _parameters(f"({instance}"))
    return Signature(_parameters(f"{constructor})") + inputs, "__call__")


def _parameters(text: str) -> tuple[Parameter, ...]:
    parsed = parse_signature(text)
    assert parsed is not None
    return parsed.parameters


def api(name: str, *signatures: str, **fields: Any) -> Api:
    return Api(name, signatures=tuple(map(signature, signatures)), **fields)


def seeded(of: Api, *arguments: dict[str, Any], signature: int = 0, **fields: Any) -> SeededApi:
    fields.setdefault("result_kind", "tensor")
    return SeededApi(of, tuple(Seed(of.name, signature, given, **fields) for given in arguments))


def calls(relations: list[Relation], origin: str = "") -> list[str]:
    return [relation.call for relation in relations if origin in ("", relation.origin)]
