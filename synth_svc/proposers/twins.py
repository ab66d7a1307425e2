"""Twins: the source against itself in another form."""

from collections.abc import Iterable, Iterator

from deeprel.model.api import Trait
from deeprel.model.expr import Expr, Tensor
from deeprel.model.relation import Relation, TwinForm, TwinStyle
from deeprel.model.twin_relation import WITHOUT_TWINS, twin_relation
from synth_svc.side import Side

_SINGLED_OUT = 3


def propose(source: Side, twins: Iterable[TwinForm]) -> Iterator[Relation]:
    obstacles = WITHOUT_TWINS.intersection(source.api.traits)
    for twin in twins:
        if obstacles - ({Trait.RANDOM} if twin.ignores_result else set()):
            continue
        for inputs in _variants(source, twin):
            yield twin_relation(source.api, source.index, twin, inputs)


def _variants(source: Side, twin: TwinForm) -> list[list[str]]:
    """For each relation, the inputs that it changes."""
    names = [p.name for p in source.operands]
    if twin.style is TwinStyle.INSTANCE:
        return [[]] if source.signature.method else []
    if twin.style in (TwinStyle.OUT, TwinStyle.REFERENCE):
        is_out = twin.style is TwinStyle.OUT
        offered = Trait.TAKES_OUT in source.api.traits if is_out else source.api.reference
        return [[]] if offered and not source.signature.method else []
    if twin.style in (TwinStyle.FUNCTION, TwinStyle.TRANSFORM):
        inputs = [
            name
            for name in names
            if all(type(seed.arguments.get(name)) is Tensor for seed in source.seeds)
        ]
    else:
        inputs = [name for name in names if any(map(_holds_tensors, source.values(name)))]
    if twin.style is TwinStyle.EACH_INPUT:
        return [[name] for name in inputs[:_SINGLED_OUT]]
    return [inputs] if inputs else []


def _holds_tensors(value: Expr) -> bool:
    items = value if type(value) in (list, tuple) else [value]
    return any(type(item) is Tensor for item in items)
