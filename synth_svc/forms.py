"""Whether a library offers two APIs as forms of one operation.

A shared name is not enough: a sparse `add` promises nothing about the `add` method of dense
tensors. A disagreement between forms counts against the library, so doubt means no.
"""

from deeprel.model.api import Api, ApiKind, Trait, family
from synth_svc.mapping import Mapping
from synth_svc.names import are_related
from synth_svc.side import Side


def are_forms(first: Side, second: Side) -> bool:
    a, b = first.api, second.api
    if not _families(a) & _families(b):
        return False
    if a.kind is b.kind:
        return _is_in_place(a) != _is_in_place(b) and bool(_homes(a) & _homes(b))
    if ApiKind.FUNCTION not in (a.kind, b.kind):
        return False
    function, other = (first, b) if a.kind is ApiKind.FUNCTION else (second, a)
    homes = _homes(function.api)
    if other.kind is ApiKind.RAW_OP:
        return _wraps(function, other)
    if other.kind is ApiKind.METHOD:
        return any(_parent(home) in homes for home in _homes(other))
    # A loss as a class reduces what its function leaves unreduced.
    if ("reduction" in first.by_name) != ("reduction" in second.by_name):
        return False
    return bool(_homes(other) & (homes | set(map(_parent, homes))))


def is_name_for_name(mapping: Mapping) -> bool:
    """Required operands may differ in name, as long as they keep their places."""
    ours, theirs = mapping.source.operands, mapping.partner.operands
    in_place = {
        (a.name, b.name) for a, b in zip(ours, theirs, strict=False) if a.required and b.required
    }
    return all(pair in in_place or are_related(*pair) for pair in mapping.pairs)


def _wraps(function: Side, op: Api) -> bool:
    """It ran that op and no other. Lacking a trace, generated wrappers show by their summary."""
    traces = [set(seed.ops) for seed in function.seeds if seed.ops]
    if traces:
        return any(trace <= {op.name, *op.aliases} for trace in traces)
    return function.api.summary == op.summary


def _is_in_place(api: Api) -> bool:
    return Trait.IN_PLACE in api.traits or (api.name.endswith("_") and not api.name.endswith("__"))


def _families(api: Api) -> set[str]:
    return {family(name) for name in (api.name, *api.aliases)}


def _homes(api: Api) -> set[str]:
    return {_parent(name) for name in (api.name, *api.aliases)}


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
