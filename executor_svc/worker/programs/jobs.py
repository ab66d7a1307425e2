"""What the supervisor asks of a child about programs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from deeprel.model.expr import Arguments, Param
from deeprel.model.jobs import FuzzProgramsRequest
from deeprel.model.program import Program, Step, patience_seconds
from deeprel.model.program_check import ProgramCheck
from executor_svc.worker.programs import patterns
from executor_svc.worker.programs.check import Checker, Numbered
from executor_svc.worker.programs.drawing import Drawing
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.programs.script import UNCOMPILED, Script
from executor_svc.worker.programs.sides import observe_eager
from executor_svc.worker.programs.source import ProgramPrinter
from executor_svc.worker.run.board import WANTS_FRAMES, Death
from executor_svc.worker.run.runtime import Runtime, SpoiledError

_EAGER_SECONDS = 5.0


def draw_programs(
    runtime: Runtime, request: FuzzProgramsRequest, deaths: list[Death]
) -> Iterator[tuple[int, Program, bool]]:
    """Each with its index, and whether it is valid."""
    runtime.board.allow(_EAGER_SECONDS)
    for index in runtime.board.steps(range(request.start, request.start + request.count), deaths):
        drawing = Drawing(runtime, request, index)
        program = drawing.program()
        if runtime.is_spoiled():
            raise SpoiledError
        if program:
            yield index, program, drawing.is_valid


def check_programs(
    runtime: Runtime, payload: tuple[str, Sequence[Numbered], Sequence[str] | None], _: list[Death]
) -> Iterator[tuple[int, ProgramCheck]]:
    name, programs, disabled = payload
    stage = runtime.adapter.compilers.stage(name)
    runtime.board.allow(patience_seconds(stage.profile))
    runtime.board.cells[WANTS_FRAMES] = True
    checker = Checker(runtime, stage, disabled)
    for gradient in (False, True):
        alike = [item for item in programs if item[1].gradient == gradient]
        for first in range(0, len(alike), stage.together):
            yield from checker.run(alike[first : first + stage.together])


def trace_program(
    runtime: Runtime, program: Program, _: list[Death]
) -> Iterator[tuple[list[Arguments], list[Step]]]:
    """The values of each call, and the plainest steps on `x`."""
    with contextlib.suppress(Exception):
        eager, lines = Eager(runtime), patterns.lines_of(runtime.adapter.compilers.plain_steps)
        values = [eager.trace(program, call).values for call in program.calls]
        steps = [patterns.Translation(runtime, Param, lambda: "v").steps(line) for line in lines]
        yield values, [step for (step,) in steps]


def describe_program(
    runtime: Runtime, payload: tuple[str, Program, ProgramCheck], _: list[Death]
) -> Iterator[dict[str, Any]]:
    name, program, check = payload
    adapter, script = runtime.adapter, Script(runtime, program, check)

    def run() -> None:
        with contextlib.suppress(Exception):
            observe_eager(Eager(runtime), program, program.calls[check.call])

    yield {
        "script": script.text(adapter.compilers.stage(name).code),
        "uncompiled": script.text(UNCOMPILED),
        "code": "; ".join(map(str.strip, ProgramPrinter(adapter).steps(program.steps))),
        "kernels": sorted(set(adapter.kernels(run))),
        "broad_passes": list(adapter.compilers.broad_passes),
    }
