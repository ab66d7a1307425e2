"""A class against its function, which is handed the weights and modes of a second instance.

The executor seeds the generator before each side, so the two instances have equal weights.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from deeprel.model.api import ApiKind, invocation
from deeprel.model.expr import Attr, Call, Lambda, Param, call
from deeprel.model.relation import Relation
from synth_svc.candidate import candidate
from synth_svc.forms import are_forms, is_name_for_name
from synth_svc.mapping import Mapping, plausible_mappings
from synth_svc.names import are_related
from synth_svc.side import SeededApi, Side

_INSTANCE = "module"
_PLACEMENT = ("dtype", "device")


def propose(source: Side, partner: SeededApi) -> Iterator[Relation]:
    is_class = source.api.kind is ApiKind.CLASS and source.signature.method
    if not is_class or partner.api.kind is ApiKind.CLASS or _INSTANCE in source.by_name:
        return
    for side in partner.sides:
        if held := _held_parameters(source, side):
            usable = [m for m in plausible_mappings(source, side, held) if _is_usable(m, held)]
            if usable:
                yield _relation(min(usable, key=lambda m: not is_name_for_name(m)), held)


def _held_parameters(source: Side, function: Side) -> dict[str, str]:
    """The instance's attribute for each parameter of the function that it holds a value for."""
    inputs = {p.name for p in source.operands if p.on_instance}
    attributes = sorted({name for seed in source.seeds for name in seed.attributes} - inputs)
    held = {name: name for name in attributes if name in function.by_name}
    for attribute in attributes:
        for p in function.operands:
            free = p.name not in held and attribute not in held.values()
            if free and are_related(attribute, p.name):
                held[p.name] = attribute
    return held


def _is_usable(mapping: Mapping, held: dict[str, str]) -> bool:
    source = mapping.source
    inputs = {name for name in source.needed if source.by_name[name].on_instance}
    return not mapping.missing(held) and inputs <= {a for a, _ in mapping.pairs}


def _relation(mapping: Mapping, held: dict[str, str]) -> Relation:
    source = mapping.source
    # A constructor's argument pairs only by name: the sizes that it takes are in the weights.
    pairs = tuple(
        (a, b)
        for a, b in mapping.pairs
        if source.by_name[a].on_instance or mapping.partner.by_name[b].required or are_related(a, b)
    )
    mapping = replace(mapping, pairs=pairs)
    # An option that the function never learns of, such as a padding mode, stays out of the
    # constructor's call, so that cases which set it are skipped instead of reported.
    understood = {a for a, _ in pairs} | {
        p.name
        for p in source.operands
        if p.required or p.name in _PLACEMENT or set(p.name.split("_")) & set(held.values())
    }
    options = {name: Param(name) for name in understood | source.needed}
    constructor = invocation(source.api.name, replace(source.signature, method=""), options)
    values = {name: Attr(Param(_INSTANCE), attribute) for name, attribute in held.items()}
    return replace(
        candidate(mapping, "instance", values, around=partial(_given, constructor)),
        declared=are_forms(source, mapping.partner)
        and is_name_for_name(mapping)
        and source.needed <= understood,
        partner_signature=-1,
    )


def _given(constructor: Call, body: Call) -> Call:
    return call(Lambda((_INSTANCE,), body), constructor)
