"""Compiles programs, several at once where that pays, and compares each with its eager run."""

from __future__ import annotations

import contextlib
import os
import re
import traceback
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from deeprel.model.expr import Tensor
from deeprel.model.finding import Outcome, Status
from deeprel.model.program import Program, joined
from deeprel.model.program_check import ProgramCheck, Symptom
from executor_svc.worker.programs import sides
from executor_svc.worker.programs.compare import compare
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.run.board import CALLING, PREPARING, STAGE, TICK
from executor_svc.worker.run.compilers import Stage
from executor_svc.worker.run.evaluate import BuildError
from executor_svc.worker.run.runtime import Runtime

_MAX_MESSAGE = 1500
# Frames that only pass an error on.
_PLUMBING = re.compile(r"^(wrapper|inner|wrapped|_fn|__call__|_check\w*|<\w+>|\w*error\w*)$")

Numbered = tuple[int, Program]


class Checker:
    def __init__(self, runtime: Runtime, stage: Stage, disabled: Collection[str] | None) -> None:
        """With `disabled`, even an empty one, each check lists the passes."""
        self._runtime, self._stage, self._disabled = runtime, stage, disabled
        self._compilers = runtime.adapter.compilers
        self._eager = Eager(runtime)
        self._expected: dict[int, list[sides.Run]] = {}

    def run(self, programs: Sequence[Numbered]) -> Iterator[tuple[int, ProgramCheck]]:
        valid = []
        for number, program in programs:
            try:
                runs = [sides.observe_eager(self._eager, program, call) for call in program.calls]
            except BuildError:
                raise
            except Exception as error:
                self._runtime.end_if_device_is_lost()
                yield number, self._of_rejected(program, error)
            else:
                self._expected[number] = runs
                valid.append((number, program))
        yield from self._together(valid)

    def _together(self, group: Sequence[Numbered]) -> Iterator[tuple[int, ProgramCheck]]:
        if not group:
            return
        with self._compilers.batching() if len(group) > 1 else contextlib.nullcontext():
            runs, error, passes = self._compiled_runs(joined([program for _, program in group]))
        if error and len(group) > 1:
            yield from self._apart(group)
            return
        shares = [sides.split(run, [program for _, program in group]) for run in runs]
        for place, (number, program) in enumerate(group):
            check = self._compared(number, program, [share[place] for share in shares])
            if error and check.symptom is Symptom.NONE:
                reason = self._eager.trace(program, program.calls[len(runs)]).undefined
                failed = (
                    ProgramCheck(dismissed=(f"domain: {reason}",))
                    if reason
                    else self._of_error(error)
                )
                check = replace(failed, call=len(runs), agreed=check.agreed)
            yield number, replace(check, passes=passes)

    def _apart(self, group: Sequence[Numbered]) -> Iterator[tuple[int, ProgramCheck]]:
        """One of them has spoilt the compilation for all."""
        half = len(group) // 2
        yield from self._together(group[:half])
        yield from self._together(group[half:])

    def _compiled_runs(
        self, program: Program
    ) -> tuple[list[sides.Run], Exception | None, tuple[str, ...]]:
        """Up to the first call that raises."""
        cells, stage = self._runtime.board.cells, self._stage
        runs: list[sides.Run] = []
        error = None
        self._compilers.reset()
        is_cached = _may_recompile(program) and not self._disabled
        caching = self._compilers.caching if is_cached else contextlib.nullcontext
        with self._compilers.without(stage, self._disabled or ()) as passes, caching():
            function = sides.compiled_function(self._runtime, program, stage)
            cells[STAGE] = CALLING
            try:
                for call in program.calls:
                    cells[TICK] += 1
                    only = stage.profile.metadata_only
                    runs.append(sides.observe(self._eager, program, call, function, only))
            except Exception as raised:
                self._runtime.end_if_device_is_lost()
                error = raised
            cells[STAGE] = PREPARING
        return runs, error, () if self._disabled is None else tuple(passes)

    def _compared(self, number: int, program: Program, runs: list[sides.Run]) -> ProgramCheck:
        pairs = enumerate(zip(self._expected[number], runs))
        checks = [compare(self._eager, self._stage, program, call, *pair) for call, pair in pairs]
        failed = [check for check in checks if check.symptom is not Symptom.NONE]
        # A fault that needs no NaN is the better evidence.
        worst = min(failed, key=lambda check: check.not_finite, default=ProgramCheck())
        dismissed = tuple(reason for check in checks for reason in check.dismissed)
        return replace(worst, agreed=sum(check.agreed for check in checks), dismissed=dismissed)

    def _of_rejected(self, program: Program, error: Exception) -> ProgramCheck:
        rejection = self._runtime.failure(error)
        is_check = rejection.status is Status.EXCEPTION and len(program.calls) == 1
        is_check = is_check and not self._stage.profile.metadata_only
        # A kernel that eager execution lacks is no check.
        if not is_check or re.search(self._runtime.adapter.missing_kernel, rejection.message):
            return ProgramCheck()
        runs, _, _ = self._compiled_runs(program)
        return ProgramCheck(Symptom.ACCEPTS, failure=rejection) if runs else ProgramCheck()

    def _of_error(self, error: Exception) -> ProgramCheck:
        cause = self._compilers.cause_of(error)
        message = self._compilers.message_of(cause)[:_MAX_MESSAGE]
        failure = Outcome(Status.EXCEPTION, None, type(cause).__name__, message)
        text = f"{type(error).__name__}: {failure.error}: {error}"
        is_starved = self._runtime.failure(cause).status is Status.OUT_OF_MEMORY
        if is_starved or self._compilers.is_unsupported(text):
            return ProgramCheck(gap=f"{failure.error}: {message}")
        is_internal = re.search(self._compilers.internal_error, text) is not None
        return ProgramCheck(
            Symptom.RAISES, failure=failure, site=_site(cause), is_internal=is_internal
        )


def _may_recompile(program: Program) -> bool:
    """Its calls differ in more than the contents of tensors."""
    guards = [
        [value.shape if type(value) is Tensor else value for value in call.values()]
        for call in program.calls
    ]
    return any(later != guards[0] for later in guards)


def _site(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)[::-1]
    own = (f for f in frames if os.path.isabs(f.filename) and not _PLUMBING.match(f.name))
    frame = next((f for f in own if "executor_svc" not in f.filename), None)
    return (
        re.sub(
            r"^\w{40,}\.py", "generated code", f"{os.path.basename(frame.filename)} {frame.name}"
        )
        if frame
        else ""
    )
