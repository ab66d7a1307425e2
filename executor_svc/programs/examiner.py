"""Takes a failing program through blame and shrinking to the facts, and so to a finding."""

import bisect
from dataclasses import replace

from deeprel.model.expr import tensors_in
from deeprel.model.finding import Level, Status
from deeprel.model.jobs import ExamineProgramRequest, ExamineProgramResponse
from deeprel.model.program import Program, StageProfile, marks, patience_seconds, readable
from deeprel.model.program_check import ProgramCheck, Symptom
from executor_svc.examine.library import Library
from executor_svc.examine.prober import BROKEN_SCRIPT, run_script
from executor_svc.programs.checks import check_all, error_key, traced
from executor_svc.programs.search import INVALID
from executor_svc.programs.shrink import Shrinker
from executor_svc.programs.simpler import Case, pruned, with_dtype, without_a_scalar
from executor_svc.supervise.workers import Worker
from executor_svc.verdict import program_finding
from executor_svc.verdict.program_facts import ProgramFacts
from executor_svc.verdict.table import decide

# A stage that takes longer than this to start generates code, and gains from batches.
_SLOW_START_SECONDS = 10.0


def examine_program(
    library: Library, worker: Worker, request: ExamineProgramRequest
) -> ExamineProgramResponse:
    found = request.disagreement
    assert found.program
    facts = _Examiner(library, worker.for_programs, request.seconds).gather(
        found.program, found.stage
    )
    verdict = decide(facts)
    if verdict.level is Level.NOISE:
        return ExamineProgramResponse(program_finding.as_noise(facts, verdict))
    is_lax = facts.check.symptom is Symptom.ACCEPTS
    # A program that needs NaN says nothing of the many like it that have none.
    known = {INVALID} if is_lax else set() if facts.check.not_finite else marks(facts.program)
    return ExamineProgramResponse(program_finding.as_finding(facts, verdict), tuple(sorted(known)))


class _Examiner:
    def __init__(self, library: Library, worker: Worker, seconds: float) -> None:
        self._library, self._worker, self._seconds = library, worker, seconds
        self._stages = {stage.name: stage for stage in library.stages}

    def gather(self, program: Program, name: str) -> ProgramFacts:
        stage = self._stages[name]
        case = Case(program, self._check(stage, program))
        facts = ProgramFacts(self._library.name, self._library.tensor_type, stage, *case[:2])
        if case.check.symptom is Symptom.NONE:
            return facts
        if case.check.symptom is Symptom.ACCEPTS:
            return self._with_script(facts)
        if not stage.metadata_only:
            stage, case = self._first_failing_stage(stage, case)
        # What needs NaN is only a suspect, which is worth less time.
        seconds = self._seconds / (3 if case.check.not_finite else 1)
        shrinker = Shrinker(
            self._worker, stage.name, stage.start_seconds > _SLOW_START_SECONDS, seconds
        )
        case = shrinker.shrink(case)
        while prefix := self._misshapen_prefix(stage, case.program):
            case = shrinker.shrink(prefix)
        # The smaller program may fail earlier. And wrong metadata matters most where it does harm.
        stage, case = self._first_failing_stage(stage, case)
        program = readable(case.program)
        check = self._check(stage, program, ())
        earlier = [self._stages[name] for name in stage.earlier if name in self._stages]
        facts = replace(
            facts, stage=stage, program=program, check=check, sound_stages=tuple(earlier)
        )
        if decide(facts).level is Level.NOISE:
            return facts
        blamed = self._blamed_pass(stage, program, check)
        facts = replace(facts, needs_scalar=self._needs_scalar(stage, program))
        return self._with_script(replace(facts, compiler_pass=blamed, error_key=error_key(check)))

    def _first_failing_stage(self, stage: StageProfile, case: Case) -> tuple[StageProfile, Case]:
        for earlier in filter(None, map(self._stages.get, stage.earlier)):
            check = self._check(earlier, case.program)
            is_alike = (check.failure is None) == (case.check.failure is None)
            if check.symptom is not Symptom.NONE and (is_alike or stage.metadata_only):
                return earlier, Case(case.program, check)
        return stage, case

    def _misshapen_prefix(self, stage: StageProfile, program: Program) -> Case | None:
        """After a step with a wrong shape, any other may fail, and each in its own way."""
        steps = program.steps[:-1]
        if not steps or not steps[-1].name:
            return None
        prefix = pruned(replace(program, steps=steps, outputs=(steps[-1].name,), gradient=False))
        check = self._check(stage, prefix)
        return Case(prefix, check) if check.symptom is Symptom.SHAPE else None

    def _blamed_pass(self, stage: StageProfile, program: Program, check: ProgramCheck) -> str:
        """The passes are turned off in order, and the one that brings the cure is to blame."""
        passes = check.passes

        def is_cured(count: int) -> bool:
            return self._agrees(stage, program, passes[:count])

        if not passes or not is_cured(len(passes)):
            return ""
        return passes[bisect.bisect_left(range(1, len(passes)), True, key=is_cured)]

    def _needs_scalar(self, stage: StageProfile, program: Program) -> bool:
        """An index that can only be 0-d is no part of the condition."""
        valid = (other for other in without_a_scalar(program) if traced(self._worker, other))
        return any(self._agrees(stage, other) for other in valid)

    def _agrees(
        self, stage: StageProfile, program: Program, disabled: tuple[str, ...] | None = None
    ) -> bool:
        """A gap has no symptom either, but is no agreement."""
        check = self._check(stage, program, disabled)
        return check.symptom is Symptom.NONE and check.agreed > 0

    def _with_script(self, facts: ProgramFacts) -> ProgramFacts:
        """A finding is only as good as its script, so that is run with and without the compiler."""
        facts = replace(facts, program=readable(facts.program))
        facts = replace(facts, required_dtypes=self._required_dtypes(facts.program))
        payload = facts.stage.name, facts.program, facts.check
        (told,) = self._worker.collect("describe-program", payload)
        seconds = patience_seconds(facts.stage)
        _, without = run_script(self._worker, told["uncompiled"], seconds)
        death, error = run_script(self._worker, told["script"], seconds)
        return replace(
            facts,
            script=told["script"],
            code=told["code"],
            kernels=tuple(told["kernels"]),
            is_pass_broad=facts.compiler_pass in told["broad_passes"],
            script_fails=death is Status.CRASH or error not in ("", *BROKEN_SCRIPT),
            fails_uncompiled=bool(without),
        )

    def _required_dtypes(self, program: Program) -> frozenset[str]:
        """Those of indices and masks, in whose place the library takes no floats."""
        dtypes = {tensor.dtype for tensor in tensors_in(program.calls[-1])} & {"int64", "bool"}
        as_floats = {dtype: with_dtype(program, dtype, "float32") for dtype in dtypes}
        return frozenset(d for d, other in as_floats.items() if not traced(self._worker, other))

    def _check(
        self, stage: StageProfile, program: Program, disabled: tuple[str, ...] | None = None
    ) -> ProgramCheck:
        return check_all(self._worker, stage.name, [program], disabled)[0]
