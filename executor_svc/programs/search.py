"""Runs one batch of programs: draws them, compiles them and groups what fails."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from deeprel.model.finding import Disagreement
from deeprel.model.jobs import Counts, FuzzProgramsRequest, FuzzProgramsResponse
from deeprel.model.program import KnownCause, Program, StageProfile, api_names, marks
from deeprel.model.program_check import ProgramCheck, Symptom
from deeprel.model.relation import Gap
from executor_svc.examine.library import Library
from executor_svc.programs.checks import check_all, error_key
from executor_svc.supervise.workers import Worker
from executor_svc.verdict.program_finding import FAULTS

STEERED = "left out: likely a known fault"
# The mark of the finding that a stage accepts what eager execution rejects.
INVALID = "invalid"
_MOST_LEFT_OUT = 0.9
_NO_PROGRAM = "none of its seeds takes and returns dense tensors with a defined result"


def fuzz_programs(
    library: Library, worker: Worker, request: FuzzProgramsRequest
) -> FuzzProgramsResponse:
    # A step that crashes must not take a compiler with it that is slow to start.
    is_slow = any(stage.start_seconds for stage in library.stages)
    drawer = worker if is_slow else worker.for_programs
    drawn: list[tuple[int, Program, bool]] = drawer.collect("draw-programs", request)
    dismissed: Counter[str] = Counter()
    chosen = []
    for index, program, is_valid in drawn:
        own = marks(program) if is_valid else {INVALID}
        alike = [cause for cause in request.known if own.issuperset(cause.marks)]
        if Random(index).random() < _failing_share(alike):
            dismissed[STEERED] += 1
        else:
            chosen.append((program, alike))
    stage = next(stage for stage in library.stages if stage.name == request.stage)
    programs = [program for program, _ in chosen]
    checks = _checks(worker.for_programs, stage, programs)

    apis: set[str] = set()
    found: dict[str, Disagreement] = {}
    gaps, known, compared = [], [], 0
    for (program, alike), check in zip(chosen, checks, strict=True):
        fails = check.symptom is not Symptom.NONE
        names = api_names(program, library.tensor_type)
        dismissed.update(check.dismissed)
        known += [KnownCause(cause.marks, 1, int(fails)) for cause in alike]
        if check.gap:
            gaps.append(_gap(names, check.gap, request.stage))
        elif fails or check.agreed:
            compared += 1
            apis.update(() if check.failure else names)
        if fails:
            group, blamed = _group(program, check, alike), stage.confirmed_by or stage.name
            case = Disagreement(group, FAULTS[check.symptom], 0, {}, program=program, stage=blamed)
            found.setdefault(group, case)
    if request.seeds_only:
        met = {name for _, program, _ in drawn for name in api_names(program, library.tensor_type)}
        missed = (item.api.name for item in request.focus if item.api.name not in met)
        gaps += [_gap([name], _NO_PROGRAM, request.stage) for name in missed]
    calls = sum(check.agreed + len(check.dismissed) for check in checks) + len(found)
    return FuzzProgramsResponse(
        Counts(request.count, sum(is_valid for _, _, is_valid in drawn), calls),
        compared,
        tuple(sorted(apis)),
        tuple(found.values()),
        dict(dismissed),
        tuple(gaps),
        tuple(known),
    )


def _checks(worker: Worker, stage: StageProfile, programs: list[Program]) -> list[ProgramCheck]:
    checks = [ProgramCheck()] * len(programs)
    if stage.screened_by:
        first_calls = [replace(p, calls=p.calls[:1], gradient=False) for p in programs]
        checks = check_all(worker, stage.screened_by, first_calls)

    def redo(name: str, places: list[int]) -> None:
        again = check_all(worker, name, [programs[place] for place in places])
        for place, check in zip(places, again, strict=True):
            checks[place] = check

    # One that breaks the graph stays in, and as the last it cuts no other off.
    breaking = [place for place, check in enumerate(checks) if check.gap]
    redo(stage.name, [n for n in range(len(programs)) if n not in breaking] + breaking[:1])
    if stage.confirmed_by:
        redo(stage.confirmed_by, [n for n, c in enumerate(checks) if c.symptom is not Symptom.NONE])
    return checks


def _gap(names: Sequence[str], reason: str, stage: str) -> Gap:
    """It goes under the API that the reason names, if there is one."""
    named = (name for name in names if name.rpartition(".")[2].strip("_") in reason.lower())
    name = next(named, names[0])
    return Gap(name, 0, name, "", "", ", ".join(reversed(names)), reason.partition("\n")[0], stage)


def _failing_share(alike: Sequence[KnownCause]) -> float:
    """A cause whose marks many sound programs have must not keep those from being tested."""
    shares = (_MOST_LEFT_OUT * (cause.failed + 1) / (cause.met + 2) for cause in alike)
    return 1.0 if any(INVALID in cause.marks for cause in alike) else max(shares, default=0.0)


def _group(program: Program, check: ProgramCheck, alike: Sequence[KnownCause]) -> str:
    if check.symptom is Symptom.ACCEPTS:
        return INVALID
    likeliest = max(alike, key=lambda c: (c.failed + 1) / (c.met + 2), default=None)
    shared = " ".join(likeliest.marks if likeliest else sorted(marks(program)))
    return error_key(check) or f"{check.symptom.value} {shared}"
