"""Puts the facts about a program and their verdict together as a finding."""

from dataclasses import replace

import numpy as np

from deeprel.model.expr import Name, Tensor, walk
from deeprel.model.finding import (
    Evidence,
    Fault,
    Finding,
    FindingMember,
    Outcome,
    Status,
    fingerprint,
)
from deeprel.model.program import operation, parts
from deeprel.model.program_check import Place, Symptom
from executor_svc.verdict import display
from executor_svc.verdict.program_facts import ProgramFacts
from executor_svc.verdict.table import Verdict
from executor_svc.verdict.wording import listed
from executor_svc.worker.oracle.compare import numbers
from executor_svc.worker.values import arrays

FAULTS = {
    **dict.fromkeys(Symptom, Fault.VALUE),
    Symptom.RAISES: Fault.STATUS,
    Symptom.ACCEPTS: Fault.STATUS,
    Symptom.CRASH: Fault.CRASH,
}
# What the title says, the category, and the order within an impact.
_SYMPTOMS = {
    Symptom.VALUES: ("wrong result", "wrong result", 10),
    Symptom.CRASH: ("crash", "crash", 30),
    Symptom.ALIASING: ("wrong aliasing", "wrong aliasing", 35),
    Symptom.SHAPE: ("wrong shape", "wrong shape", 40),
    Symptom.DTYPE: ("wrong dtype", "wrong shape", 40),
    Symptom.RAISES: ("", "fails to compile", 50),
    Symptom.STRIDES: ("other strides", "wrong strides", 65),
    Symptom.ACCEPTS: ("a check is skipped", "inconsistent check", 70),
}
_OF_VALUES = {
    Place.GRADIENT: ("wrong gradient", "wrong gradient", 10),
    Place.INPUT: ("wrong input afterwards", "changed input", 10),
}
_SUBJECTS = {Place.RESULT: "The result", Place.GRADIENT: "The gradient", Place.INPUT: "An input"}
_DISMISSALS = {
    "vanished": "did not recur",
    "only-without-data": "only fake tensors reject it",
    "checked-when-traced": "tracing rejects arguments that an internal API does not check",
    "not-the-compiler": "it fails without the compiler too",
}
_CAVEATS = {
    "flaky": "It did not show again when its script was run.",
    "extreme-input": "It needs NaN, infinity or huge values, which a compiler may not keep.",
    "stricter-than-eager": "Eager execution may be the one that checks too little.",
    "internal-api": "An internal API may take for granted that its arguments fit each other.",
    "other-strides": "The values agree, but code that relies on the layout may fail.",
}


def as_noise(facts: ProgramFacts, verdict: Verdict) -> Finding:
    check = facts.check
    category = next(iter(check.dismissed[-1:]), "") if verdict.rule == "vanished" else ""
    category = category or _DISMISSALS[verdict.rule]
    why = f"Explained: {category}."
    fault = FAULTS[check.symptom]
    return Finding(
        (), verdict.level, fault, facts.apis, "", why, category=category, rule=verdict.rule
    )


def as_finding(facts: ProgramFacts, verdict: Verdict) -> Finding:
    check, program = facts.check, facts.program
    is_of_values = check.symptom is Symptom.VALUES and check.place in _OF_VALUES
    symptom, category, rank = _OF_VALUES[check.place] if is_of_values else _SYMPTOMS[check.symptom]
    symptom = symptom or (check.failure.error if check.failure else "")
    mark, needs = _identity(facts), _needs(facts)
    title = _title(facts, symptom, needs)
    expected, actual, wide = _contrast(facts)
    names = (node for node in walk([parts(step) for step in program.steps]) if type(node) is Name)
    return Finding(
        (mark,),
        verdict.level,
        FAULTS[check.symptom],
        facts.apis,
        title,
        f"{_reason(facts, expected, actual, wide)} {_CAVEATS.get(verdict.rule, '')}".strip(),
        facts.script,
        (f"fault {mark}", *_causes(facts)),
        category,
        rank + min(len(program.steps), 4),
        _evidence(facts),
        witness="float64" * bool(wide),
        flaky=not facts.script_fails,
        calls=tuple(dict.fromkeys(names)),
        impact=verdict.impact,
        condition=tuple(needs),
        members=(FindingMember(facts.apis[0], mark, title, facts.script),),
        at_fault=f"the program {facts.stage.phrase}",
        expected=expected,
        actual=actual,
        rule=verdict.rule,
        stage=facts.stage.name,
        compiler_pass=facts.compiler_pass,
        steps=len(program.steps),
    )


def _identity(facts: ProgramFacts) -> str:
    """Of the stage, the symptom, the operations and the condition; never of the version."""
    check, fault = facts.check, FAULTS[facts.check.symptom]
    if check.symptom is Symptom.ACCEPTS:
        return fingerprint(facts.library, fault, (), f"{facts.stage.name} accepts")
    kinds = sorted(oddity.kind for oddity in facts.condition)
    text = " ".join((facts.stage.name, check.symptom.value, check.place.value, *kinds))
    return fingerprint(facts.library, fault, facts.apis, text)


def _causes(facts: ProgramFacts) -> list[str]:
    check, stage = facts.check, facts.stage.name
    if check.symptom is Symptom.ACCEPTS:
        return []
    if facts.error_key:
        # A general check stops programs for many reasons, so it joins only the same operations.
        return [f"error {facts.error_key} {'' if check.is_internal else facts.kernels}"]
    is_metadata = check.symptom in (Symptom.SHAPE, Symptom.DTYPE, Symptom.STRIDES)
    kind = check.symptom.value if is_metadata else str(check.not_finite)
    if facts.compiler_pass and not facts.is_pass_broad:
        # The same kernels would also join it with the faults of other passes.
        return [f"pass {facts.compiler_pass} {kind}"]
    # Around a write, the kernels are mostly stand-ins, and the fault lies in how memory is shared.
    writes = any(not step.name for step in facts.program.steps)
    code = facts.apis if writes else facts.kernels or facts.apis
    causes = [f"program {'' if is_metadata else stage} {kind} {code}"]
    names = [operation(step) for step in facts.program.steps]
    is_operator = [not (name[0].isalpha() or name[0] == ".") for name in names]
    if facts.compiler_pass and not writes and not is_operator[-1]:
        # A rewrite begins at the last operation, and matches a whole class of those before it.
        causes.append(f"pass {facts.compiler_pass} {kind} {names[-1].replace('min', 'max')}")
    if check.symptom is Symptom.SHAPE and not writes and len(names) > 1 and is_operator[-1]:
        # All operators broadcast alike.
        causes.append(f"broadcast {stage} {names[:-1]}")
    return causes


def _needs(facts: ProgramFacts) -> list[str]:
    if facts.check.symptom is Symptom.ACCEPTS:
        return ["input that eager execution rejects"]
    adjectives = " ".join(oddity.adjective for oddity in facts.condition if oddity.adjective)
    phrases = [oddity.phrase for oddity in facts.condition if oddity.phrase]
    return [f"{adjectives} input"] * bool(adjectives) + phrases


def _title(facts: ProgramFacts, symptom: str, needs: list[str]) -> str:
    words, owner = [], facts.tensor_type.rpartition(".")[2]
    for step in facts.program.steps[-1 if facts.check.symptom is Symptom.ACCEPTS else 0 :]:
        name = operation(step)
        name = owner + name if name[0] == "." else name if name[0].isalpha() else f"`{name}`"
        control = " in a loop" * (step.loop is not None) + " in a branch" * (step.guard is not None)
        words.append(name + control)
    where = f" for {listed(needs)}" * bool(needs)
    where += f" ({facts.compiler_pass})" * bool(facts.compiler_pass)
    return f"{', then '.join(words)}: {symptom} {facts.stage.phrase}{where}"


def _contrast(facts: ProgramFacts) -> tuple[str, str, str]:
    """The eager, the compiled and the float64 value, where the first two differ most."""
    check = facts.check
    if check.symptom in (Symptom.SHAPE, Symptom.DTYPE):
        return *display.contrast(check.expected, check.actual, check.symptom.value), ""
    if check.symptom is Symptom.STRIDES:
        return f"strides {check.expected}", f"strides {check.actual}", ""
    if check.symptom is Symptom.ALIASING:
        owner = "an input" if check.other < len(facts.program.inputs) else "another result"
        texts = "memory of its own", f"the memory of {owner}"
        return texts[check.expected], texts[check.actual], ""
    if check.symptom is not Symptom.VALUES:
        return "", "", ""
    left, right = numbers(check.expected), numbers(check.actual)
    with np.errstate(all="ignore"):
        are_alike = (left == right) | (np.isnan(left) & np.isnan(right))
        index = np.argmax(np.where(are_alike, -1, np.nan_to_num(np.abs(left - right), nan=np.inf)))
    has_wide = type(check.wide) is Tensor and check.wide.dtype != check.expected.dtype
    has_wide = has_wide and check.wide.shape == check.expected.shape
    values = [
        arrays.to_array(side).reshape(-1)[index].item()
        for side in (check.expected, check.actual, check.wide if has_wide else check.expected)
    ]
    digits = display.digits_apart(*values[:2])
    eager, compiled, wide = (display.number_text(value, digits) for value in values)
    return eager, compiled, wide * has_wide


def _reason(facts: ProgramFacts, expected: str, actual: str, wide: str) -> str:
    check, phrase = facts.check, facts.stage.phrase
    if check.failure is None:
        backing = f" and {wide} in float64" * bool(wide)
        told = f"{_SUBJECTS[check.place]} has {actual} {phrase}, but {expected} eagerly{backing}."
    elif check.symptom is Symptom.ACCEPTS:
        told = f"It returns a result {phrase}, but eagerly it raises {_error(check.failure)}."
    else:
        told = f"The program runs eagerly, but {phrase} it ends in {_error(check.failure)}."
    if facts.sound_stages and not facts.stage.metadata_only:
        told += f" It has no such fault {facts.sound_stages[-1].phrase}."
    return told + f" It passes without {facts.compiler_pass}." * bool(facts.compiler_pass)


def _error(failure: Outcome) -> str:
    lines = [line for line in failure.message.splitlines() if line.strip()]
    # A compiler's log has its error in the middle, and a traceback at the end.
    told = next((line for line in lines if "error:" in line.lower()), "".join(lines[:1]))
    is_text = failure.status is not Status.CRASH
    return display.outcome_text(replace(failure, message=told) if is_text else failure)[
        :240
    ].rstrip(".: ")


def _evidence(facts: ProgramFacts) -> tuple[Evidence, ...]:
    check, phrase = facts.check, facts.stage.phrase
    if check.failure:
        label = "eager" if check.symptom is Symptom.ACCEPTS else phrase
        is_crash = check.symptom is Symptom.CRASH
        whole = f"{check.failure.error}: {check.failure.message}"
        return (Evidence(label, facts.code, _error(check.failure) if is_crash else whole),)
    return tuple(
        Evidence(label, facts.code, display.outcome_text(Outcome(Status.SUCCESS, value)))
        for label, value in (("eager", check.expected), (phrase, check.actual))
    )
