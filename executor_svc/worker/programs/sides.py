"""Runs a program as one function, eagerly or compiled, and reads all that it has done."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

from deeprel.model.expr import Arguments, Expr, Tensor
from deeprel.model.program import Program
from executor_svc.worker.programs import source
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.run.capture import capture
from executor_svc.worker.run.compilers import Layout, Stage
from executor_svc.worker.run.runtime import Runtime
from executor_svc.worker.values import arrays

Function = Callable[..., Sequence[Any]]


class Run(NamedTuple):
    results: list[Expr]
    gradients: list[Expr]
    # As they are afterwards.
    inputs: list[Expr]
    # Of the inputs, then of the results.
    layouts: list[Layout | None]


def compiled_function(runtime: Runtime, program: Program, stage: Stage) -> Function:
    source.check_names((*program.inputs, *program.outputs))
    for step in program.steps:
        source.check_step(runtime, step)
    lines = source.ProgramPrinter(runtime.adapter).function(program)
    scope = source.namespace(runtime)
    source.execute("\n".join((*lines, "")), scope)
    runtime.adapter.compilers.prepare(scope["f"], program)
    source.execute(f"{stage.code}\n", scope)
    function: Function = scope["compiled"]
    return function


def observe_eager(eager: Eager, program: Program, call: Arguments) -> Run:
    return observe(eager, program, call, eager.function(program, lambda step, scope: None))


def observe(
    eager: Eager, program: Program, call: Arguments, function: Function, metadata_only: bool = False
) -> Run:
    runtime, inputs = eager.runtime, eager.inputs(program, call)
    adapter, count = runtime.adapter, len(program.outputs)
    if program.gradient:
        scope = source.namespace(runtime)
        source.execute(adapter.compilers.gradient_code, scope)
        returned = list(scope["with_gradients"](function, *inputs))
    else:
        returned = list(function(*inputs))
    adapter.wait()
    read = adapter.compilers.metadata if metadata_only else lambda value: capture(adapter, value)
    return Run(
        [read(value) for value in returned[:count]],
        [read(value) for value in returned[count:]],
        [capture(adapter, value) for value in inputs],
        [adapter.compilers.layout(value) for value in (*inputs, *returned[:count])],
    )


def split(run: Run, programs: Sequence[Program]) -> list[Run]:
    """The share of each program in a run of their union."""
    runs, given, returned, derived = [], 0, 0, 0
    for program in programs:
        inputs = run.inputs[given : given + len(program.inputs)]
        floats = sum(map(_is_float, inputs)) if program.gradient else 0
        outputs = slice(returned, returned + len(program.outputs))
        layouts = run.layouts[given : given + len(inputs)] + run.layouts[len(run.inputs) :][outputs]
        gradients = run.gradients[derived : derived + floats]
        runs.append(Run(run.results[outputs], gradients, inputs, layouts))
        given, returned, derived = given + len(inputs), outputs.stop, derived + floats
    return runs


def _is_float(value: Expr) -> bool:
    return type(value) is Tensor and arrays.category(value.dtype) == "float"
