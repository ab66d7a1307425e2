"""The one place where a level is set. The first row that applies decides."""

from collections.abc import Callable
from typing import NamedTuple

from deeprel.model.contract import Which
from deeprel.model.finding import Fault, Impact, Level
from deeprel.model.program_check import Symptom
from executor_svc.verdict import signs
from executor_svc.verdict.accuracy_facts import INEXACT, AccuracyFacts
from executor_svc.verdict.check_facts import CheckFacts
from executor_svc.verdict.facts import Facts
from executor_svc.verdict.law_facts import LawFacts
from executor_svc.verdict.model_facts import ModelFacts
from executor_svc.verdict.program_facts import ProgramFacts

BUG, SUSPECT, NOISE = Level.BUG, Level.SUSPECT, Level.NOISE
NARROWED, SAME_API = "outside-inferred-relation", "same-api"


class Verdict(NamedTuple):
    level: Level
    impact: Impact
    rule: str


_TABLE: tuple[tuple[str, Level, Callable[[Facts], object]], ...] = (
    ("changed", SUSPECT, lambda f: f.fault is Fault.CHANGED),
    ("vanished", NOISE, lambda f: f.vanished or signs.needs_our_process(f)),
    ("explained", NOISE, lambda f: f.seen.explanation),
    ("fault-of-the-reference", NOISE, signs.is_outside_fault),
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    ("published-rule", BUG, lambda f: not f.trial.explained and f.fault is Fault.VALUE),
    # One call, or one side that rejects the call.
    ("malformed-from-unchecked", NOISE, lambda f: f.fault is Fault.INVALID_OUTPUT and f.unmet),
    ("crash-is-warned-of", SUSPECT, lambda f: f.fault is Fault.CRASH and f.may_crash),
    ("hang", SUSPECT, lambda f: f.fault is Fault.HANG),
    ("documentation", SUSPECT, lambda f: f.fault is Fault.DOC),
    ("inconsistent-check", SUSPECT, lambda f: f.fault is Fault.STATUS),
    (
        "beyond-the-package",
        SUSPECT,
        lambda f: f.fault is not Fault.VALUE and signs.is_beyond_the_package(f),
    ),
    ("fails-alone", BUG, lambda f: f.fault is not Fault.VALUE),
    # Two results.
    (NARROWED, NOISE, lambda f: f.is_inferred and not signs.has_support(f)),
    ("unchecked-input", NOISE, signs.is_unchecked),
    ("inherent-in-the-dtype", NOISE, signs.is_inherent),
    ("at-a-kink", NOISE, signs.is_at_a_kink),
    ("inferred", SUSPECT, lambda f: f.is_inferred and not f.contract.outside),
    ("may-be-convention", SUSPECT, signs.may_be_convention),
    ("majority", BUG, signs.has_majority),
    ("other-type", SUSPECT, lambda f: f.seen.symptom in ("dtype", "structure")),
    ("beyond-the-package", SUSPECT, signs.is_beyond_the_package),
    ("rounds-in-steps", SUSPECT, signs.may_be_rounding_of_steps),
    ("rounds-at-scale", SUSPECT, signs.may_be_rounding_at_scale),
    ("bytes-for-floats", SUSPECT, signs.may_misuse_bytes),
    ("gradient-cut-by-option", SUSPECT, signs.is_cut_by_option),
    ("same-algorithm", BUG, lambda f: f.contract.same_algorithm),
    ("isolated-point", SUSPECT, lambda f: f.isolated),
    ("nan-gradient", SUSPECT, lambda f: signs.is_gradient(f) and f.seen.symptom != "values"),
    ("shape-convention", SUSPECT, lambda f: f.contract.outside and f.seen.symptom == "shape"),
    ("extreme-input", SUSPECT, lambda f: signs.needs_extremes(f) and not f.witness),
    ("declared", BUG, lambda f: True),
)


_PROGRAM_TABLE: tuple[tuple[str, Level, Callable[[ProgramFacts], object]], ...] = (
    ("vanished", NOISE, lambda f: f.check.symptom is Symptom.NONE),
    (
        "only-without-data",
        NOISE,
        lambda f: f.stage.metadata_only and f.check.symptom is Symptom.RAISES,
    ),
    ("not-the-compiler", NOISE, lambda f: f.fails_uncompiled),
    (
        "checked-when-traced",
        NOISE,
        lambda f: f.is_internal and f.may_be_a_check and not f.sound_stages,
    ),
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    ("inconsistent-check", SUSPECT, lambda f: f.check.symptom is Symptom.ACCEPTS),
    ("stricter-than-eager", SUSPECT, lambda f: f.may_be_a_check),
    ("other-strides", SUSPECT, lambda f: f.check.symptom is Symptom.STRIDES),
    ("extreme-input", SUSPECT, lambda f: f.check.not_finite or f.needs_huge_input),
    ("internal-api", SUSPECT, lambda f: f.is_internal and f.check.failure is None),
    ("compiled", BUG, lambda f: True),
)

_CHECK_TABLE: tuple[tuple[str, Level, Callable[[CheckFacts], object]], ...] = (
    ("unconfirmed", SUSPECT, lambda f: f.is_unconfirmed),
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    ("unlike-the-examples", SUSPECT, lambda f: f.doubt),
    ("checked", BUG, lambda f: True),
)

_ACCURACY_TABLE: tuple[tuple[str, Level, Callable[[AccuracyFacts], object]], ...] = (
    ("as-a-plain-sum", NOISE, lambda f: not f.operands and f.relative_error < 1e-3),
    ("inherent-in-the-dtype", NOISE, lambda f: f.is_inherent and f.relative_error < 1),
    ("cancellation", NOISE, lambda f: f.kind == INEXACT and f.order and f.order + f.operands > 2),
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    ("as-numpy-does", SUSPECT, lambda f: f.is_inherent or f.is_running_sum),
    ("negligible-beside-one", SUSPECT, lambda f: f.is_negligible and (f.order or f.is_activation)),
    ("half-precision", SUSPECT, lambda f: f.is_in_half_only and f.relative_error < 0.5),
    ("extreme-input", SUSPECT, lambda f: f.is_extreme and (f.order or f.is_composite)),
    ("true-value", BUG, lambda f: True),
)

_LAW_TABLE: tuple[tuple[str, Level, Callable[[LawFacts], object]], ...] = (
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    (SAME_API, SUSPECT, lambda f: f.is_lead),
    ("few-digits", SUSPECT, lambda f: f.loses_digits and f.needs_scale),
    ("law", BUG, lambda f: True),
)

_MODEL_TABLE: tuple[tuple[str, Level, Callable[[ModelFacts], object]], ...] = (
    ("flaky", SUSPECT, lambda f: not f.script_fails),
    ("fails-alone", BUG, lambda f: f.fault is Fault.CRASH),
    ("no-majority", SUSPECT, lambda f: not f.has_majority),
    ("inconsistent-check", SUSPECT, lambda f: f.fault is Fault.STATUS and not f.model.is_valid),
    ("other-type", SUSPECT, lambda f: f.found.symptom in ("dtype", "structure")),
    ("extreme-input", SUSPECT, lambda f: f.model.is_rare),
    ("majority", BUG, lambda f: True),
)


def decide(
    facts: Facts | ProgramFacts | CheckFacts | AccuracyFacts | LawFacts | ModelFacts,
) -> Verdict:
    if isinstance(facts, ModelFacts):
        rule, level = next(row[:2] for row in _MODEL_TABLE if row[2](facts))
        is_mild = level is not BUG or facts.is_loud or facts.loses_digits
        return Verdict(level, Impact.MEDIUM if is_mild else Impact.HIGH, rule)
    if isinstance(facts, AccuracyFacts):
        rule, level = next(row[:2] for row in _ACCURACY_TABLE if row[2](facts))
        return Verdict(level, _impact_of_inaccuracy(facts, level), rule)
    if isinstance(facts, LawFacts):
        rule, level = next(row[:2] for row in _LAW_TABLE if row[2](facts))
        is_mild = level is not BUG or facts.loses_digits or facts.is_rare_or_loud
        return Verdict(level, Impact.MEDIUM if is_mild else Impact.HIGH, rule)
    if isinstance(facts, CheckFacts):
        rule, level = next(row[:2] for row in _CHECK_TABLE if row[2](facts))
        is_mild = level is not BUG or facts.is_rare or facts.result.symptom == "raises"
        return Verdict(level, Impact.MEDIUM if is_mild else Impact.HIGH, rule)
    if isinstance(facts, ProgramFacts):
        rule, level = next(row[:2] for row in _PROGRAM_TABLE if row[2](facts))
        return Verdict(level, _impact_of_program(facts, level), rule)
    rule, level = next((rule, level) for rule, level, applies in _TABLE if applies(facts))
    return Verdict(level, Impact.LOW if level is NOISE else _impact(facts, level), rule)


def _impact_of_inaccuracy(facts: AccuracyFacts, level: Level) -> Impact:
    if facts.is_internal:
        return Impact.LOW
    is_plain = level is BUG and facts.zone == "ordinary" and facts.order < 2
    return Impact.HIGH if is_plain and facts.kind != INEXACT else Impact.MEDIUM


def _impact_of_program(facts: ProgramFacts, level: Level) -> Impact:
    symptom = facts.check.symptom
    if level is NOISE or facts.is_internal or symptom in (Symptom.ACCEPTS, Symptom.STRIDES):
        return Impact.LOW
    if facts.may_be_a_check and not facts.sound_stages:
        return Impact.LOW
    is_rare = facts.stage.metadata_only or any(oddity.rare for oddity in facts.condition)
    is_plain = level is BUG and not is_rare
    return Impact.HIGH if is_plain and symptom in (Symptom.VALUES, Symptom.CRASH) else Impact.MEDIUM


def _impact(facts: Facts, level: Level) -> Impact:
    if facts.fault is Fault.CHANGED:
        return Impact.MEDIUM if facts.features else Impact.HIGH
    if facts.may_be_invalid or facts.is_internal or facts.fault in (Fault.STATUS, Fault.DOC):
        return Impact.LOW
    if facts.fault is Fault.INTERNAL_ASSERT:
        return Impact.LOW if signs.is_unsupported(facts) else Impact.MEDIUM
    is_loud = facts.fault is Fault.VALUE and facts.seen.symptom in ("shape", "dtype", "structure")
    # Where the library's second implementation is the wrong one, few programs meet it.
    may_be_reference = facts.contract.independent and facts.wrong is not Which.LEFT
    is_mild = is_loud or may_be_reference or signs.is_rare(facts) or signs.loses_digits(facts)
    # Programs do meet a single point, such as the zero after a ReLU.
    is_doubtful = level is SUSPECT and not facts.isolated
    return Impact.MEDIUM if is_mild or is_doubtful else Impact.HIGH
