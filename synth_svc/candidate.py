"""Turns a mapping into a relation."""

from collections.abc import Callable

from deeprel.model.api import Passing, invocation
from deeprel.model.expr import Arg, Arguments, Attr, Call, Expr, Param
from deeprel.model.relation import Relation, RelationKind
from deeprel.model.text import numbered
from synth_svc.mapping import Mapping
from synth_svc.side import Side, is_variadic


def candidate(
    mapping: Mapping,
    origin: str,
    values: Arguments | None = None,
    *,
    around: Callable[[Call], Expr] = lambda call: call,
) -> Relation:
    """`values` add to or replace the mapped arguments, and `around` wraps the partner's call."""
    source, partner = mapping.source, mapping.partner
    given = {b: _argument(mapping, a, b) for a, b in mapping.pairs} | (values or {})
    call = invocation(partner.api.name, partner.signature, given)
    return Relation(
        source=source.api.name,
        signature=source.index,
        partner=partner.api.name,
        right=around(call),
        kind=RelationKind.VALUE,
        origin=origin,
        call=numbered(around(_with_defaults_shown(call, partner, given)), source.signature),
        defaults=_defaults(mapping, given),
        partner_signature=partner.index,
        partner_traits=partner.api.traits,
    )


def _argument(mapping: Mapping, a: str, b: str) -> Expr:
    kinds = mapping.source.kinds[a]
    single = kinds and not any(kind.endswith("[]") for kind in kinds)
    return [Param(a)] if single and is_variadic(mapping.partner.by_name[b]) else Param(a)


def _defaults(mapping: Mapping, given: Arguments) -> Arguments:
    defaults = {}
    for a, b in mapping.pairs:
        ours, theirs = mapping.source.by_name[a], mapping.partner.by_name[b]
        differs = theirs.default_known and theirs.default != ours.default
        # Only a bare parameter can be left out of a call.
        if ours.default_known and (theirs.required or differs or type(given[b]) is not Param):
            defaults[a] = ours.default
    return defaults


def _with_defaults_shown(call: Call, partner: Side, given: Arguments) -> Call:
    """For people only: the call that is run leaves the defaults to the library."""

    def extended(stage: Call, on_instance: bool) -> Call:
        shown = (
            Arg(p.default, p.name)
            for p in partner.operands
            if p.on_instance == on_instance
            and p.default_known
            and p.name not in given
            and p.passing is not Passing.VARIADIC
        )
        return Call(stage.function, (*stage.args, *shown))

    method = call.function
    if not partner.signature.method:
        return extended(call, False)
    if type(method) is Attr:
        return extended(Call(Attr(extended(method.value, False), method.name), call.args), True)
    return extended(Call(extended(method, False), call.args), True)
