"""Programs of several calls. The fields are described in protos/deeprel/v1/program.proto."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Callable

from deeprel.model.expr import (
    BINARY_OPERATORS,
    Arguments,
    Attr,
    Call,
    Expr,
    Index,
    Lambda,
    Name,
    Op,
    Param,
    Tensor,
    children,
    walk,
    with_children,
)
from deeprel.model.record import record

# What the body of a loop calls its counter.
COUNTER = "i"
INDEXING, ASSIGNMENT = "indexing", "slice assignment"
_METHOD_NAMES = "add sub mul truediv floordiv mod pow matmul and or xor eq ne lt le gt ge"
_METHODS = {
    **dict(zip(BINARY_OPERATORS, _METHOD_NAMES.split())),
    "~": "invert",
    "=": "init",
    INDEXING: "getitem",
    ASSIGNMENT: "setitem",
}


@record
class Step:
    name: str
    value: Expr
    target: Expr = None
    operator: str = ""
    start: Expr = None
    loop: Expr = None
    guard: Expr = None
    traits: tuple[str, ...] = ()


@record
class Program:
    inputs: tuple[str, ...]
    steps: tuple[Step, ...]
    outputs: tuple[str, ...]
    calls: tuple[Arguments, ...]
    setup: tuple[Step, ...] = ()
    gradient: bool = False


@record
class StageProfile:
    name: str
    phrase: str
    share: float = 0.0
    batch: int = 1
    start_seconds: float = 0.0
    metadata_only: bool = False
    earlier: tuple[str, ...] = ()
    screened_by: str = ""
    confirmed_by: str = ""


@record
class KnownCause:
    marks: tuple[str, ...]
    met: int = 0
    failed: int = 0


def patience_seconds(stage: StageProfile) -> float:
    """How long a compilation may take. Damage to the heap can make one wait for ever."""
    return 30 + 9 * stage.start_seconds


def parts(step: Step) -> list[Expr]:
    return [step.value, step.target, step.start, step.loop, step.guard]


def map_parts(step: Step, change: Callable[[Expr], Expr]) -> Step:
    value, target, start, loop, guard = map(change, parts(step))
    return replace(step, value=value, target=target, start=start, loop=loop, guard=guard)


def reads(step: Step) -> list[str]:
    """The variables that it uses, in order."""
    names = dict.fromkeys(_free_names([step.start, step.target, *parts(step)]))
    own = (COUNTER, step.name) if step.start is not None or step.loop is not None else ()
    return [name for name in names if name not in own]


def written(step: Step) -> str:
    """The variable that a statement changes in place."""
    if step.name:
        return ""
    out = [a.value for a in step.value.args if a.name == "out"] if type(step.value) is Call else []
    return next((name for name in _free_names([step.target, out, step.value])), "")


def replaced(expr: Expr, values: Mapping[str, Expr]) -> Expr:
    """With these in place of some of its variables."""
    if type(expr) is Param:
        return values.get(expr.name, expr)
    if type(expr) is Lambda:
        values = {name: value for name, value in values.items() if name not in expr.params}
    return with_children(expr, [replaced(part, values) for part in children(expr)])


def renamed(program: Program, names: Mapping[str, str]) -> Program:
    values = {old: Param(new) for old, new in names.items()}

    def step(old: Step) -> Step:
        new = map_parts(old, lambda part: replaced(part, values))
        return replace(new, name=names.get(old.name, old.name))

    return Program(
        tuple(names.get(name, name) for name in program.inputs),
        tuple(map(step, program.steps)),
        tuple(names.get(name, name) for name in program.outputs),
        tuple({names.get(k, k): replaced(v, values) for k, v in c.items()} for c in program.calls),
        tuple(map(step, program.setup)),
        program.gradient,
    )


def variables(program: Program) -> list[str]:
    steps = (step.name for step in (*program.setup, *program.steps) if step.name)
    return list(dict.fromkeys((*program.inputs, *program.calls[0], *steps)))


def joined(programs: Sequence[Program]) -> Program:
    """One program that does the work of all. One with fewer calls repeats its last."""
    if len(programs) == 1:
        return programs[0]
    apart = [renamed(p, {v: f"{v}_{n}" for v in variables(p)}) for n, p in enumerate(programs)]
    calls = [
        {k: v for p in apart for k, v in p.calls[min(number, len(p.calls) - 1)].items()}
        for number in range(max(len(p.calls) for p in apart))
    ]
    return Program(
        tuple(name for p in apart for name in p.inputs),
        tuple(step for p in apart for step in p.steps),
        tuple(name for p in apart for name in p.outputs),
        tuple(calls),
        tuple(step for p in apart for step in p.setup),
        programs[0].gradient,
    )


def readable(program: Program) -> Program:
    """With x, y, z for its tensors, s for a number, and a, b, c for what it computes."""

    def supply(letters: str) -> Iterator[str]:
        return (f"{letter}{n or ''}" for n in itertools.count() for letter in letters)

    tensors, numbers, results = supply("xyzw"), supply("s"), supply("abcde")
    computed = {step.name for step in program.steps}
    names = {}
    for name in variables(program):
        is_number = type(program.calls[0].get(name)) in (bool, int, float)
        names[name] = next(results if name in computed else numbers if is_number else tensors)
    return renamed(program, names)


def operation(step: Step) -> str:
    """An API's name, a method such as ".sum", an operator, or words such as "indexing"."""
    if step.target is not None:
        return f"{step.operator}=" if step.operator else ASSIGNMENT
    value = step.value
    while type(value) is Index and type(value.value) is Call:
        value = value.value
    while type(value) is Call:
        value = value.function
    if type(value) is Attr:
        return operation(Step("", value.value)) if type(value.value) is Call else f".{value.name}"
    if type(value) is Name:
        return str(value.path)
    return value.symbol if type(value) is Op else INDEXING if type(value) is Index else "="


def api_names(program: Program, tensor_type: str) -> tuple[str, ...]:
    """Of its steps, the last first. An operator is named by its method."""

    def name(step: Step) -> str:
        own = operation(step)
        own = (
            f".__{_METHODS[own.rstrip('=') if step.operator else own]}__" if "." not in own else own
        )
        return tensor_type + own if own.startswith(".") else own

    return tuple(dict.fromkeys(map(name, reversed(program.steps))))


def has_aliased_inputs(program: Program) -> bool:
    bases = {k: v.name for call in program.calls for k, v in call.items() if type(v) is Param}
    for step in program.setup:
        operand = next(iter(reads(step)), step.name)
        bases[step.name] = bases.get(operand, operand)
    return len({bases.get(name, name) for name in program.inputs}) < len(program.inputs)


def marks(program: Program) -> frozenset[str]:
    """What it uses. One that has all the marks of a shrunk program may share its fault."""
    found = {operation(step).rpartition(".")[2] for step in program.steps}
    for node in walk([step.value for step in program.steps]):
        if type(node) is Call:
            found |= {f"{arg.name}=" for arg in node.args if arg.position < 0}
    for value in program.calls[0].values():
        if type(value) is Tensor:
            found |= {value.dtype} - {"float32"}
            found |= {"0-d"} if not value.shape else set() if value.size else {"empty"}
    flags = {"gradient": program.gradient, "aliased": has_aliased_inputs(program)}
    return frozenset(found | {name for name, holds in flags.items() if holds})


def _free_names(expr: Expr, bound: tuple[str, ...] = ()) -> Iterator[str]:
    if type(expr) is Param and expr.name not in bound:
        yield expr.name
    for part in children(expr):
        yield from _free_names(part, (*bound, *expr.params) if type(expr) is Lambda else bound)
