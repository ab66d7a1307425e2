"""Twins: the source against itself in another form. `TwinStyle` in model.proto shows each style."""

from collections.abc import Iterable, Iterator

from deeprel.model.api import Trait, invocation, plain_call
from deeprel.model.expr import Arg, Call, Expr, Helper, Lambda, Param, Tensor, call
from deeprel.model.relation import Relation, RelationKind, TwinForm, TwinStyle
from deeprel.model.text import numbered
from synth_svc.side import Side

# Two equal calls of these need not agree in the first place, or agree only in one layout.
# An alias is checked against the API that it stands for, which has the twins.
_WITHOUT_TWINS = {Trait.RANDOM, Trait.UNINITIALISED, Trait.STATEFUL, Trait.LAYOUT, Trait.ALIAS}
_SINGLED_OUT = 3
_OUT = "out"


def propose(source: Side, twins: Iterable[TwinForm]) -> Iterator[Relation]:
    if _WITHOUT_TWINS.intersection(source.api.traits):
        return
    for twin in twins:
        for form, inputs in _variants(source, twin):
            right = _side(source, twin.style, twin.form, inputs)
            yield Relation(
                source=source.api.name,
                signature=source.index,
                partner=source.api.name,
                right=right,
                left=_side(source, twin.style, twin.left_form, inputs) if twin.left_form else None,
                kind=RelationKind.VALUE,
                origin="twin",
                declared=True,
                call=numbered(right, source.signature),
                twin=twin.twin,
                form=form,
                slow=twin.slow,
                partner_traits=source.api.traits,
            )


def _variants(source: Side, twin: TwinForm) -> list[tuple[str, list[str]]]:
    """The name of each relation's form, and the inputs that it changes."""
    names = [p.name for p in source.operands]
    if twin.style in (TwinStyle.OUT, TwinStyle.REFERENCE):
        is_out = twin.style is TwinStyle.OUT
        offered = Trait.TAKES_OUT in source.api.traits if is_out else source.api.reference
        return [(twin.form, [])] if offered and not source.signature.method else []
    if twin.style in (TwinStyle.FUNCTION, TwinStyle.TRANSFORM):
        inputs = [
            name
            for name in names
            if all(type(seed.arguments.get(name)) is Tensor for seed in source.seeds)
        ]
    else:
        inputs = [name for name in names if any(map(_holds_tensors, source.values(name)))]
    if twin.style is TwinStyle.EACH_INPUT:
        return [(f"{twin.form}:{name}", [name]) for name in inputs[:_SINGLED_OUT]]
    return [(twin.form, inputs)] if inputs else []


def _holds_tensors(value: Expr) -> bool:
    items = value if type(value) in (list, tuple) else [value]
    return any(type(item) is Tensor for item in items)


def _side(source: Side, style: TwinStyle, form: str, inputs: list[str]) -> Call:
    helper = Helper(form)
    plain = plain_call(source.api, source.index)
    operands = [Param(name) for name in inputs]
    if style is TwinStyle.SETTING:
        return plain
    if style is TwinStyle.FUNCTION:
        return call(helper, Lambda(tuple(inputs), plain), *operands)
    if style is TwinStyle.TRANSFORM:
        return call(call(helper, Lambda(tuple(inputs), plain)), *operands)
    if style is TwinStyle.REFERENCE:
        # At the same position, another library may well have another option.
        args = (
            arg if arg.spread or source.by_name[arg.name].required else Arg(arg.value, arg.name)
            for arg in plain.args
        )
        return Call(call(helper, source.api.reference), tuple(args))
    if style is TwinStyle.OUT:
        others = tuple(arg for arg in plain.args if arg.name != _OUT)
        into = Call(plain.function, (*others, Arg(Param(_OUT), _OUT)))
        return call(helper, Lambda((_OUT,), into), Call(plain.function, others))
    values: dict[str, Expr] = {name: Param(name) for name in source.by_name}
    values |= {operand.name: call(helper, operand) for operand in operands}
    return invocation(source.api.name, source.signature, values)
