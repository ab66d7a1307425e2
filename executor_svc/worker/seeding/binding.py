"""Fits a literal call to one of its API's signatures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from deeprel.model.api import Api, Parameter, Passing, Signature
from deeprel.model.expr import Arg, Arguments, Attr, Call, Expr, kind_of, split_args

# Which kinds of value a parameter of a declared kind also takes.
_ALSO_TAKES = {
    "float": ("int", "bool", "complex"),
    "int": ("bool",),
    "bool": ("int",),
    "int[]": ("int",),
    "float[]": ("int[]",),
    "tensor[]": ("none[]", "int[]"),
}


def bindings(api: Api, call: Call) -> Iterator[tuple[int, Arguments]]:
    """Signatures that fit, with the arguments by name. Those whose types fit best come first."""
    method, first, second = _stages(call)
    fitting = []
    for index, signature in enumerate(api.signatures):
        if signature.method == method:
            arguments = _bound(signature, first, second)
            if arguments is not None:
                fitting.append((_misfit(signature, arguments), index, arguments))
    for _, index, arguments in sorted(fitting, key=lambda item: item[:2]):
        yield index, arguments


def _stages(call: Call) -> tuple[str, tuple[Arg, ...], tuple[Arg, ...]]:
    inner = call.function
    if type(inner) is Attr and type(inner.value) is Call:
        return inner.name, inner.value.args, call.args
    return ("__call__", inner.args, call.args) if type(inner) is Call else ("", call.args, ())


def _bound(
    signature: Signature, first: tuple[Arg, ...], second: tuple[Arg, ...]
) -> Arguments | None:
    arguments: Arguments = {}
    for on_instance, args in ((False, first), (True, second)):
        stage = [p for p in signature.parameters if p.on_instance == on_instance]
        bound = _bound_stage(stage, args)
        if bound is None:
            return None
        arguments.update(bound)
    return arguments


def _bound_stage(parameters: Sequence[Parameter], args: tuple[Arg, ...]) -> Arguments | None:
    positional, named = split_args(args)
    values: list[Expr] = []
    for arg in positional:
        values += arg.value if arg.spread and type(arg.value) in (list, tuple) else [arg.value]
    slots = [p for p in parameters if p.passing is not Passing.KEYWORD]
    bound: Arguments = {}
    for parameter in slots:
        if not values:
            break
        # As in x.view(2, 3), where a list of sizes may be written out.
        written_out = parameter is slots[-1] and "int[]" in parameter.kinds and len(values) > 1
        if parameter.passing is Passing.VARIADIC or written_out:
            bound[parameter.name], values = values, []
        else:
            bound[parameter.name] = values.pop(0)
    names = {parameter.name for parameter in parameters}
    # An unknown keyword is dropped; running the call shows whether it mattered.
    bound.update({arg.name: arg.value for arg in named if arg.name in names})
    if values or any(p.required and p.name not in bound for p in parameters):
        return None
    return {p.name: bound[p.name] for p in parameters if _is_needed(p, bound, slots)}


def _is_needed(parameter: Parameter, bound: Arguments, slots: list[Parameter]) -> bool:
    if parameter.name not in bound:
        return False
    if parameter.required or any(p.passing is Passing.VARIADIC for p in slots):
        return True
    value = bound[parameter.name]
    is_default = type(value) is type(parameter.default) and value == parameter.default
    return parameter.name not in ("name", "out", "device") and not (
        parameter.default_known and is_default
    )


def _misfit(signature: Signature, arguments: Arguments) -> int:
    score = -len(arguments)
    for parameter in signature.parameters:
        kind = kind_of(arguments.get(parameter.name))
        if parameter.kinds and kind != "none" and kind not in parameter.kinds:
            near = any(kind in _ALSO_TAKES.get(declared, ()) for declared in parameter.kinds)
            score += 2 if near else 10
    return score
