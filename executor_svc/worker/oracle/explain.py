"""The four innocent reasons for two different results: domain, waiver, canonical form, envelope."""

from __future__ import annotations

from dataclasses import replace
from typing import Callable, NamedTuple

from deeprel.model.contract import Subject
from deeprel.model.expr import Arguments, Expr
from executor_svc.worker.oracle import checks, domain, envelope, overflow, ties
from executor_svc.worker.oracle.compare import Difference, difference, differences
from executor_svc.worker.oracle.conflict import Conflict
from executor_svc.worker.oracle.pair import Pair
from executor_svc.worker.oracle.preconditions import rules_for
from executor_svc.worker.oracle.waivers import waiver_for
from executor_svc.worker.run.rules import Freedom

Test = Callable[[Conflict], bool]


class Explained(NamedTuple):
    # The first difference that nothing explains, or else the first of all.
    difference: Difference
    # "mechanism: detail"; empty if there is none.
    excuse: str


def explain(
    pair: Pair, arguments: Arguments, left: Expr, right: Expr, measure: bool = True
) -> Explained:
    """For two results that differ. Without `measure`, the library is not run again."""
    found = list(differences(left, right, pair.contract.keeps_dtype))
    passed, excuse = pair.as_passed(arguments), ""
    for one in found:
        conflict = Conflict(pair, passed, one)
        reason = _by_input(conflict) or _by_form(conflict, left, right, measure)
        # The sides are run again on the case as drawn, since that is what gave these results.
        drawn = conflict if passed is arguments else Conflict(pair, arguments, one)
        reason = reason or _by_envelope(drawn, measure)
        if not reason:
            return Explained(one, "")
        excuse = excuse or reason
    return Explained(found[0], excuse)


def _by_input(conflict: Conflict) -> str:
    if limit := domain.outside_domain(conflict):
        return f"domain: {limit}"
    waiver = waiver_for(conflict)
    return f"waiver: {waiver}" if waiver else ""


def _by_form(conflict: Conflict, left: Expr, right: Expr, measure: bool) -> str:
    pair, subject = conflict.pair, conflict.contract.subject
    if subject is Subject.INPUTS or conflict.difference.symptom in ("shape", "dtype"):
        return ""
    if ties.pick_equal_values(conflict):
        return "canonical form: indices of equal values"
    for api, arguments in pair.calls(conflict.arguments):
        for freedom in rules_for(pair.source.runtime.adapter, api).freedoms:
            try:
                if subject is Subject.GRADIENT:
                    is_free = _first_result_is_free(conflict, freedom, arguments)
                else:
                    is_free = _agree_in_form(conflict, freedom, arguments, (left, right), measure)
            except Exception:
                # A result that has no canonical form is not a right one.
                is_free = False
            if is_free:
                return f"canonical form: free {freedom.phrase}"
    return ""


def _agree_in_form(
    conflict: Conflict, freedom: Freedom, given: Arguments, sides: tuple[Expr, Expr], measure: bool
) -> bool:
    def form(result: Expr, arguments: Arguments) -> Expr:
        return freedom.canonical(result, {**given, **arguments})

    remaining = differences(*(freedom.canonical(side, given) for side in sides))
    return all(_by_envelope(replace(conflict, difference=d, form=form), measure) for d in remaining)


def _first_result_is_free(conflict: Conflict, freedom: Freedom, arguments: Arguments) -> bool:
    """Gradients are taken of the first result, and one that is not unique has no derivative."""
    result = conflict.pair.source.run(conflict.arguments).value
    sides = (result, freedom.canonical(result, arguments))
    return bool(difference(*(s[0] if type(s) in (list, tuple) else s for s in sides)))


def _by_envelope(conflict: Conflict, measure: bool) -> str:
    if conflict.contract.subject is Subject.INPUTS:
        return ""
    tests = (*_COMPUTED, *_MEASURED) if measure else _COMPUTED
    return next((name for name, holds in tests if holds(conflict)), "")


def _is_random(conflict: Conflict) -> bool:
    pair = conflict.pair
    sides = (pair.left,) if pair.twin else (pair.left, pair.right)
    return any(checks.is_random(side, conflict.arguments, 4) for side in sides)


_COMPUTED: tuple[tuple[str, Test], ...] = (
    ("envelope: rounding", envelope.is_rounding),
    ("envelope: overflow in a step", overflow.floats_leave_range),
)
_MEASURED: tuple[tuple[str, Test], ...] = (
    ("envelope: integer wrap-around", overflow.integers_wrap),
    ("envelope: a fraction rounded to an integer", overflow.rounds_a_fraction),
    ("domain: not elementwise with these arguments", domain.is_not_elementwise_here),
    ("envelope: conditioning", envelope.is_ill_conditioned),
    ("envelope: rounding of a large power", envelope.is_rounded_power),
    ("envelope: random", _is_random),
)
