"""Words a loss of accuracy as a finding."""

import cmath
import math

from deeprel.model.finding import ACCURACY, Evidence, Fault, Finding, FindingMember, fingerprint
from executor_svc.verdict.accuracy_facts import INEXACT, WRONG_SHARE, AccuracyFacts
from executor_svc.verdict.identity import law_key
from executor_svc.verdict.table import Verdict
from executor_svc.verdict.wording import listed
from executor_svc.worker.run.law import gradient_cause
from executor_svc.worker.values import arrays

_QUANTITIES = ("result", "gradient", "second derivative")
_CAVEATS = {
    "flaky": "It did not show again when its script was run.",
    "as-numpy-does": "The plain formula does the same in NumPy.",
    "negligible-beside-one": "The error is tiny in absolute terms, and matters only in the tail.",
    "half-precision": "Only half precision shows it, where a few steps may round that far.",
    "extreme-input": "A power of the input, or a step towards the result, leaves the dtype.",
}


def as_finding(facts: AccuracyFacts, verdict: Verdict) -> Finding:
    name, quantity = facts.api.name, _QUANTITIES[facts.order]
    kind = f"{facts.order} {arrays.category(facts.dtypes[0])} {facts.kind}"
    symptom = f"accuracy {facts.formula * bool(facts.operands)} {kind} {facts.zone}"
    mark = fingerprint(facts.library, Fault.VALUE, (name,), symptom)
    subject = f"{quantity} by `{facts.operand}`" if facts.operand else quantity
    subject += f" of `{facts.method}`" * bool(facts.method)
    needs = (*_modes(facts), facts.dtypes[0], *facts.where)
    place = " ".join(
        filter(None, ("in", facts.dtypes[0], "for" * bool(facts.where), listed([*facts.where])))
    )
    title = " ".join(
        (f"{name}:", _symptom(facts, subject), *(f"({m})" for m in _modes(facts)), place)
    )
    is_wrong = facts.kind != INEXACT
    category = (
        ("wrong gradient" if facts.order else "wrong result") if is_wrong else "lost accuracy"
    )
    actual, expected = (_number(value, facts) for value in (facts.actual, facts.expected))
    return Finding(
        (mark,),
        verdict.level,
        Fault.VALUE,
        (name,),
        title,
        _reason(facts, verdict.rule, f"The {quantity} is {actual}, and the true one is {expected}"),
        facts.script,
        (f"fault {mark}", *_causes(facts)),
        category,
        (10 if is_wrong else 45) + facts.order + facts.is_extreme,
        (Evidence(name, facts.code, actual), Evidence(facts.reference, facts.formula, expected)),
        facts.reference,
        flaky=not facts.script_fails,
        impact=verdict.impact,
        condition=needs,
        members=(FindingMember(name, mark, title, facts.script),),
        at_fault=f"the {quantity} of {name}" if facts.order else name,
        expected=expected,
        actual=actual,
        rule=verdict.rule,
        suite=ACCURACY,
        error_plot=facts.error_plot,
    )


def _causes(facts: AccuracyFacts) -> list[str]:
    """The same wrong number, or one formula of one API that fails in several ranges."""
    quantity = f"accuracy {facts.formula} {facts.order}"
    own = f"{facts.api.name} {facts.method} {facts.operand} {arrays.category(facts.dtypes[0])}"
    causes = [f"{quantity} {facts.trace}", *[f"{quantity} {own}"] * bool(facts.operands)]
    if facts.order == 1 and facts.zone == "ordinary":
        where = ["zero"] * facts.is_at_zero + ["negative"] * facts.needs_negative
        causes += [law_key(gradient_cause(facts.api.name, word)) for word in where]
    return causes


def _symptom(facts: AccuracyFacts, subject: str) -> str:
    if not facts.is_finite:
        return f"{'NaN' if cmath.isnan(facts.actual) else 'infinite'} {subject}"
    if not facts.actual:
        return f"zero {subject}"
    if facts.relative_error >= WRONG_SHARE:
        return f"{'inaccurate' if facts.is_negligible else 'wrong'} {subject}"
    lost, digits = _digits(facts)
    return f"{subject} loses {lost} of {digits} digits"


def _modes(facts: AccuracyFacts) -> list[str]:
    """Nothing if plain reverse mode shows it."""
    if all(mode == "reverse" for mode in facts.modes):
        return []
    return [f"{' over '.join(reversed(facts.modes))} mode"]


def _digits(facts: AccuracyFacts) -> tuple[int, int]:
    """Those that are lost, and those that the dtype has."""
    digits = round(-math.log10(arrays.float_limits(facts.dtypes[0])[0]))
    return min(round(math.log10(facts.ulps)), digits), digits


def _reason(facts: AccuracyFacts, rule: str, contrast: str) -> str:
    error = f", which is {facts.ulps:.2g} ulps off beyond the condition number"
    parts = [f"{contrast}{error * (facts.relative_error < 1)}."]
    if facts.dtypes[1:]:
        parts.append(f"It also shows in {listed([*facts.dtypes[1:]])}.")
    return " ".join(filter(None, (*parts, _CAVEATS.get(rule, ""))))


def _number(value: complex, facts: AccuracyFacts) -> str:
    """With enough digits to show the error."""
    digits = max(round(-math.log10(facts.relative_error or 1)) + 3, 5)
    is_complex = arrays.category(facts.dtypes[0]) == "complex" and value.imag
    return f"{value if is_complex else value.real:.{digits}g}"
