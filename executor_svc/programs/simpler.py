"""Simpler programs to try in place of one that fails. Each function is a pass of the shrinker."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deeprel.model.expr import Arguments, Call, DType, Param, Tensor, map_leaves, tensors_in
from deeprel.model.program import (
    COUNTER,
    Program,
    Step,
    map_parts,
    operation,
    reads,
    replaced,
    written,
)
from deeprel.model.program_check import Place, ProgramCheck, Symptom
from executor_svc.worker.programs.inputs import sizes_in, with_size
from executor_svc.worker.values import arrays


class Case(NamedTuple):
    program: Program
    check: ProgramCheck
    # Of the variables, in each call.
    values: Sequence[Arguments] = ()
    # The library's plainest steps, on a variable `x`.
    plain_steps: Sequence[Step] = ()


def pruned(program: Program) -> Program:
    """Without the steps and the inputs that nothing needs."""
    needed, steps = set(program.outputs), list[Step]()
    for step in reversed(program.steps):
        if not step.name or step.name in needed:
            needed.update(reads(step))
            steps.insert(0, step)
    computed = {step.name for step in steps}
    used = (*(name for step in steps for name in reads(step)), *program.outputs)
    inputs = tuple(dict.fromkeys(name for name in used if name not in computed))
    needed, setup = set(inputs), list[Step]()
    for step in reversed(program.setup):
        if step.name in needed:
            needed = needed - {step.name} | set(reads(step))
            setup.insert(0, step)
    needed |= {
        v.name for c in program.calls for k, v in c.items() if k in needed and type(v) is Param
    }
    calls = tuple({k: v for k, v in call.items() if k in needed} for call in program.calls)
    return Program(inputs, tuple(steps), program.outputs, calls, tuple(setup), program.gradient)


def narrow(case: Case) -> Iterator[Program]:
    """To the call and the result that differ."""
    program, check = case.program, case.check
    calls, last = program.calls, check.call
    histories = [calls[last : last + 1], *((call, calls[last]) for call in calls[:last])]
    is_of_result = check.place is Place.RESULT and check.failure is None
    outputs: list[tuple[str, ...]] = [(name,) for name in program.outputs]
    if check.symptom is not Symptom.ALIASING and is_of_result:
        outputs = [outputs[check.position]]
    outputs = [()] * (check.place is Place.INPUT) + outputs
    plain = replace(program, calls=histories[0], gradient=check.place is Place.GRADIENT)
    yield from (replace(plain, outputs=kept) for kept in outputs)
    if check.symptom is Symptom.CRASH:
        # A death does not tell in which call it came.
        histories[1:1] = [(call,) for call in calls[:last]]
    yield from (replace(program, calls=history) for history in (*histories, calls[: last + 1]))


def drop_outputs(case: Case) -> Iterator[Program]:
    program = case.program
    yield replace(program, gradient=False)
    for name in program.outputs:
        yield replace(program, outputs=tuple(other for other in program.outputs if other != name))


def drop_steps(case: Case) -> Iterator[Program]:
    """A result gives way to an operand, or becomes an input with the value that it had."""
    program = case.program
    for place, step in reversed(list(enumerate(program.steps))):
        rest = (*program.steps[:place], *program.steps[place + 1 :])
        if not step.name:
            yield replace(program, steps=rest)
            continue
        operands = [n for n in reads(step) if type(case.values[-1].get(n)) is Tensor]
        is_read = any(step.name in reads(later) for later in rest)
        if is_read and all(
            type(values.get(step.name)) in (Tensor, int, float) for values in case.values
        ):
            pairs = zip(program.calls, case.values, strict=True)
            calls = tuple({**call, step.name: values[step.name]} for call, values in pairs)
            yield replace(program, steps=rest, calls=calls)
        for name in operands[:2] if not is_read or _follows_a_step(program, operands) else ():
            yield _with_variable(replace(program, steps=rest), step.name, name)


def drop_control(case: Case) -> Iterator[Program]:
    program = case.program
    yield replace(program, setup=())
    if program.setup and len(case.values) == 1:
        yield replace(program, setup=(), calls=({n: case.values[0][n] for n in program.inputs},))
    for place, step in enumerate(program.steps):
        if step.loop is not None or step.guard is not None:
            values = {step.name: step.start, COUNTER: 0}
            bare = map_parts(replace(step, start=None, loop=None, guard=None), _replacing(values))
            yield _with_step(program, place, bare)
    for name, value in program.calls[0].items():
        if type(value) in (int, float) and len(program.calls) == 1:
            steps = tuple(map_parts(step, _replacing({name: value})) for step in program.steps)
            yield replace(program, steps=steps)


def plain_dtypes(case: Case) -> Iterator[Program]:
    program = case.program
    dtypes = dict.fromkeys(tensor.dtype for tensor in tensors_in(program.calls[-1]))
    for old in dtypes:
        plainer = ("float32", "int64") if arrays.category(old) != "float" else ("float32",)
        for new in itertools.takewhile(old.__ne__, plainer):
            yield with_dtype(program, old, new)


def plain_operations(case: Case) -> Iterator[Program]:
    """So that programs which differ only in what does not matter end up alike."""
    program = case.program
    ranks = [operation(plain) for plain in case.plain_steps]
    for place, step in enumerate(program.steps) if len(program.steps) > 1 else ():
        subject = written(step) or next(iter(reads(step)), "")
        own = ranks.index(operation(step)) if operation(step) in ranks else len(ranks)
        for plain in case.plain_steps[:own]:
            if subject and bool(plain.name) == bool(step.name):
                moved = map_parts(plain, _replacing({"x": Param(subject)}))
                yield _with_step(program, place, replace(moved, name=step.name))


def drop_options(case: Case) -> Iterator[Program]:
    program = case.program
    for place, step in enumerate(program.steps):
        call = step.value
        for arg in reversed(call.args[1:]) if type(call) is Call else ():
            if arg.position < 0 or (arg.name and type(arg.value) is not Param):
                fewer = Call(call.function, tuple(other for other in call.args if other is not arg))
                yield _with_step(program, place, replace(step, value=fewer))


def plain_values(case: Case) -> Iterator[Program]:
    program = case.program

    def counting(tensor: Tensor) -> Tensor:
        is_data = arrays.is_inexact(tensor.dtype) or len(tensors_in(program.calls[0])) == 1
        numbers = np.arange(1, tensor.size + 1).reshape(tensor.shape)
        return arrays.from_array(numbers, tensor.dtype) if is_data else tensor

    def repeating(tensor: Tensor) -> Tensor:
        first = arrays.to_array(tensor).ravel()[:5]
        return arrays.from_array(np.resize(first, tensor.shape), tensor.dtype)

    is_counting = _with_tensors(program, counting) == program
    yield from () if is_counting else (_with_tensors(program, c) for c in (counting, repeating))


def smaller_shapes(case: Case) -> Iterator[Program]:
    program = case.program
    rank = max((len(tensor.shape) for tensor in tensors_in(program.calls[-1])), default=0)

    def first_row(tensor: Tensor) -> Tensor:
        is_cut = len(tensor.shape) == rank and tensor.shape[0]
        return arrays.from_array(arrays.to_array(tensor)[0], tensor.dtype) if is_cut else tensor

    def with_dimensions(tensor: Tensor) -> Tensor:
        return tensor if tensor.shape else replace(tensor, shape=(2,))

    if rank > 1:
        yield _with_tensors(program, first_row)
    for old in reversed(sizes_in(program.calls[-1])):
        for new in (2,) if old == 0 else [size for size in (2, 4, 17) if size < old][-2:]:
            yield replace(program, calls=tuple(with_size(call, old, new) for call in program.calls))
    yield _with_tensors(program, with_dimensions)


PASSES: tuple[Callable[[Case], Iterator[Program]], ...] = (
    *(drop_outputs, drop_steps, drop_control, plain_dtypes),
    *(plain_operations, drop_options, smaller_shapes, plain_values),
)


def _follows_a_step(program: Program, operands: Sequence[str]) -> bool:
    """If not, and nothing writes, an input with its value is the better replacement."""
    is_pure = all(step.name for step in program.steps)
    return not is_pure or any(name not in program.inputs for name in operands)


def _replacing(values: Arguments) -> Callable[[object], object]:
    return lambda part: replaced(part, values)


def _with_step(program: Program, place: int, step: Step) -> Program:
    return replace(program, steps=(*program.steps[:place], step, *program.steps[place + 1 :]))


def _with_variable(program: Program, old: str, new: str) -> Program:
    steps = tuple(map_parts(step, _replacing({old: Param(new)})) for step in program.steps)
    outputs = tuple(dict.fromkeys(new if name == old else name for name in program.outputs))
    return replace(program, steps=steps, outputs=outputs)


def _with_tensors(program: Program, change: Callable[[Tensor], Tensor]) -> Program:
    calls = (
        {name: change(value) if type(value) is Tensor else value for name, value in call.items()}
        for call in program.calls
    )
    return replace(program, calls=tuple(calls))


def with_dtype(program: Program, old: str, new: str) -> Program:
    def leaf(value: object) -> object:
        if type(value) is Tensor and value.dtype == old:
            return arrays.from_array(arrays.to_array(value), new)
        return DType(new) if value == DType(old) else value

    steps = tuple(map_parts(step, lambda part: map_leaves(part, leaf)) for step in program.steps)
    return replace(program, steps=steps, calls=tuple(map_leaves(c, leaf) for c in program.calls))


def without_a_scalar(program: Program) -> Iterator[Program]:
    """Each 0-d input in turn, as a vector of one element."""
    for name, value in program.calls[-1].items():
        if type(value) is Tensor and not value.shape:
            vector = replace(value, shape=(1,))
            yield replace(program, calls=(*program.calls[:-1], {**program.calls[-1], name: vector}))
