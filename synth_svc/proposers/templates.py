"""Templates: code in the source's documentation that calls another API."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from deeprel.model.api import Api, ApiKind, Passing, Signature
from deeprel.model.expr import Arg, Call, Expr, Index, Name, Param, substitute, walk
from deeprel.model.relation import Relation, RelationKind
from deeprel.model.text import numbered
from synth_svc.assignment import best_assignment
from synth_svc.names import are_related, similarity
from synth_svc.scope import Scope
from synth_svc.side import Side, is_wanted
from synth_svc.snippet import bare_name, expressions
from synth_svc.translate import Template, translate

_MOST_SNIPPETS = 30
_PRIORITY = 10.0


@dataclass(frozen=True)
class Documented:
    template: Template
    partner: Api
    declared: bool


def named_equivalents(scope: Scope) -> list[Api]:
    """The APIs that the documentation calls equivalent, without saying how to call them."""
    apis = (scope.resolve(bare_name(text)) for text in scope.source.equivalents)
    return [api for api in apis if api and api.name != scope.source.name]


def read(scope: Scope) -> Iterator[Documented]:
    source = scope.source
    for declared, texts in ((True, source.equivalents), (False, source.snippets[:_MOST_SNIPPETS])):
        for node in (node for text in texts for node in expressions(text)):
            template = translate(node, scope)
            if template is None or not template.free_names:
                continue
            others = [api for api in template.apis if api.name != source.name]
            # An example that goes on to use the source's result states no relation.
            if others and (declared or len(others) == len(template.apis)):
                yield Documented(template, others[0], declared)


def propose(source: Side, documented: list[Documented]) -> Iterator[Relation]:
    for found in documented:
        binding = _binding(source, found.template.free_names)
        if binding is None:
            continue
        body = substitute(found.template.body, {a: Param(b) for a, b in binding.items()})
        right, partner_signature = _with_argument_names(body, found.partner)
        used = [source.by_name[name] for name in sorted(binding.values())]
        yield Relation(
            source=source.api.name,
            signature=source.index,
            partner=found.partner.name,
            right=right,
            kind=RelationKind.VALUE,
            origin="template",
            declared=found.declared,
            call=numbered(right, source.signature),
            defaults={p.name: p.default for p in used if p.default_known},
            partner_signature=partner_signature,
            partner_traits=found.partner.traits,
        )


def _binding(source: Side, free_names: tuple[str, ...]) -> dict[str, str] | None:
    """The parameter that each name stands for. Documentation often outlives a renaming."""
    binding = {name: name for name in free_names if name in source.by_name}
    if "self" in free_names and source.api.kind is ApiKind.METHOD and source.operands:
        binding.setdefault("self", source.operands[0].name)
    unknown = [name for name in free_names if name not in binding]
    remaining = [p.name for p in source.operands if p.name not in binding.values()]
    weights = {
        (name, parameter): _PRIORITY * (parameter in source.needed)
        + max(similarity(name, parameter), are_related(name, parameter))
        + (1 - abs(i - j) / max(len(unknown), len(remaining)))
        for i, name in enumerate(unknown)
        for j, parameter in enumerate(remaining)
        if is_wanted(source.by_name[parameter]) or are_related(name, parameter)
    }
    binding.update(best_assignment(weights))
    complete = len(binding) == len(free_names) and source.needed <= set(binding.values())
    return binding if complete else None


def _with_argument_names(body: Expr, partner: Api) -> tuple[Expr, int]:
    """Names the arguments of a direct call after a signature, so that it can become a seed."""
    if type(body) is Index:
        named, index = _with_argument_names(body.value, partner)
        return Index(named, body.index), index
    direct = type(body) is Call and body.function == Name(partner.name)
    if direct and sum(type(node) is Call for node in walk(body)) == 1:
        for index, signature in enumerate(partner.signatures):
            if args := _named(body.args, signature):
                return Call(body.function, args), index
    return body, -1


def _named(args: tuple[Arg, ...], signature: Signature) -> tuple[Arg, ...]:
    """Empty if the arguments do not fit."""
    slots = [p for p in signature.parameters if p.passing is not Passing.KEYWORD]
    by_position = [arg for arg in args if not arg.name]
    pairs = list(zip(by_position, slots, strict=False))
    named = (
        *(replace(arg, name=p.name) for arg, p in pairs),
        *(arg for arg in args if arg.name),
    )
    given = {arg.name for arg in named}
    fits = (
        not signature.method
        and len(given) == len(args)
        and all(arg.spread == (p.passing is Passing.VARIADIC) for arg, p in pairs)
        and given <= {p.name for p in signature.parameters}
        and given >= {p.name for p in signature.parameters if p.required}
    )
    return named if fits else ()
