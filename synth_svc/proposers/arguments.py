"""Argument matching: the partner is called with the source's own arguments."""

from collections.abc import Iterator
from dataclasses import replace

from deeprel.model.api import ApiKind
from deeprel.model.expr import Arguments, Index, Param
from deeprel.model.relation import Relation, RelationKind
from synth_svc.candidate import candidate
from synth_svc.forms import are_forms, is_name_for_name
from synth_svc.mapping import Mapping, paper_mapping, plausible_mappings
from synth_svc.side import SeededApi, Side, is_variadic

ORIGIN = "arguments"
_OVERLOADS = 3
_STATUS_CANDIDATES = 2


def published(source: Side, partner: SeededApi, equivalent: bool) -> list[Relation]:
    found = filter(None, (paper_mapping(source, side) for side in partner.sides))
    best = max(found, key=lambda mapping: mapping.weight, default=None)
    return [] if best is None else [_matching(best, 0, equivalent)]


def overloads(source: Side, partner: SeededApi) -> list[list[Mapping]]:
    """The mappings that cover the source, for each overload that has any. The best come first."""
    found = []
    computes = source.signature.method or source.api.kind is not ApiKind.CLASS
    # A constructor accepts nearly anything, so it says little of a call that computes.
    called = [side for side in partner.sides if side.signature.method and computes]
    for side in called or partner.sides:
        mappings = [m for m in plausible_mappings(source, side) if m.covers_source()]
        if mappings and are_forms(source, side):
            mappings.sort(key=lambda mapping: not is_name_for_name(mapping))
        if mappings:
            found.append(mappings)
    found.sort(key=lambda m: (len(m[0].missing()), -m[0].weight, not m[0].partner.seeds))
    return found[:_OVERLOADS]


def propose(by_overload: list[list[Mapping]], equivalent: bool) -> Iterator[Relation]:
    """`equivalent`: the source's documentation says that the partner does the same."""
    complete = [[m for m in mappings if not m.missing()] for mappings in by_overload]
    leaders = [mappings[0] for mappings in complete if mappings]
    rest = [mapping for mappings in complete for mapping in mappings[1:]]
    for rank, mapping in enumerate(leaders + rest):
        relation = _matching(mapping, rank, equivalent, rank < len(leaders))
        yield relation
        if rank == 0:
            yield from _with_partner_defaults(mapping, relation)
    for mapping in leaders[:1]:
        yield from _swapped(mapping)
        if values := _repacked(mapping):
            yield candidate(mapping, ORIGIN, values)


def _matching(mapping: Mapping, rank: int, equivalent: bool, leads: bool = True) -> Relation:
    natural = leads and are_forms(mapping.source, mapping.partner) and is_name_for_name(mapping)
    return replace(
        candidate(mapping, ORIGIN),
        kind=RelationKind.STATUS if rank < _STATUS_CANDIDATES else RelationKind.VALUE,
        declared=natural or (equivalent and rank == 0),
    )


def _with_partner_defaults(mapping: Mapping, relation: Relation) -> Iterator[Relation]:
    """A default of None often stands for the value that the partner spells out."""
    required = {a for a, b in mapping.pairs if mapping.partner.by_name[b].required}
    kept = {a: v for a, v in relation.defaults.items() if v is not None or a in required}
    if kept != relation.defaults:
        yield replace(relation, defaults=kept, kind=RelationKind.VALUE, declared=False)


def _swapped(mapping: Mapping) -> Iterator[Relation]:
    source = mapping.source
    operands = [pair for pair in mapping.pairs if pair[0] in source.needed][:2]
    if len(operands) == 2:
        (a, to_a), (b, to_b) = operands
        if source.kinds[a] & source.kinds[b]:
            rest = (pair for pair in mapping.pairs if pair not in operands)
            yield candidate(replace(mapping, pairs=((a, to_b), (b, to_a), *rest)), ORIGIN)


def _repacked(mapping: Mapping) -> Arguments:
    """Arguments for where one side takes a single value and the other a list of them."""
    source, partner = mapping.source, mapping.partner
    values: Arguments = {}
    for a, b in mapping.pairs:
        ours, theirs = source.kinds[a], partner.kinds[b]
        has_value = a in source.needed or source.by_name[a].default is not None
        if not has_value or ours & theirs or is_variadic(partner.by_name[b]):
            continue
        if {f"{kind}[]" for kind in ours} & theirs:
            values[b] = [Param(a)]
        elif {f"{kind}[]" for kind in theirs} & ours and all(
            type(value) in (list, tuple) and len(value) == 1 for value in source.values(a)
        ):
            values[b] = Index(Param(a), 0)
    return values
