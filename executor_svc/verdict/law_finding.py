"""Words a broken law as a finding."""

from deeprel.model.finding import LAWS, Evidence, Fault, Finding, FindingMember, fingerprint
from executor_svc.verdict.identity import law_key
from executor_svc.verdict.law_facts import LawFacts
from executor_svc.verdict.table import Verdict
from executor_svc.verdict.wording import listed

_DEATHS = {"crash": Fault.CRASH, "internal assert": Fault.INTERNAL_ASSERT}
_CAVEATS = {
    "same-api": " The script calls this API on other input, so its own fault may be another.",
    "flaky": " It did not show again when its script was run.",
    "few-digits": " The gap is small, and needs values far from 1.",
}


def as_finding(facts: LawFacts, verdict: Verdict) -> Finding:
    attempt, apis = facts.attempt, facts.law.apis
    fault = _DEATHS.get(attempt.symptom, Fault.VALUE)
    # Which size or scale shows a fault is chance, but an option's value is not.
    needs = [
        label if len(label) == 1 or label in ("scale", "batch") else words
        for label, words in zip(facts.labels, facts.condition, strict=False)
    ]
    mark = fingerprint(facts.library, fault, apis[:1], " ".join((facts.law.name, *sorted(needs))))
    # Inputs that break one law and need one option are taken to meet one fault.
    options = [f"{facts.law.name} {words}" for words in needs if words not in facts.labels]
    shared = [facts.cause] if facts.cause else options
    condition = list(dict.fromkeys(facts.condition))
    what = facts.breach if fault is Fault.VALUE else attempt.symptom
    title = f"{apis[0]}: {what}" + f", for {listed(condition)}" * bool(condition)
    if fault is Fault.VALUE:
        category = "lost accuracy" if facts.loses_digits else "wrong result"
        reason = f"On valid input, it gives {attempt.actual} in place of {attempt.expected}."
        evidence = [("actual", attempt.actual), ("expected", attempt.expected)]
    else:
        category, reason = "crash", f"It fails on valid input: {what}."
        evidence = [(apis[0], attempt.actual or what)]
    return Finding(
        (mark,),
        verdict.level,
        fault,
        apis,
        title,
        reason + _CAVEATS.get(verdict.rule, ""),
        facts.script,
        (f"fault {mark}", *(law_key(key, fault) for key in shared)),
        category,
        # After what other suites find of one cause, whose scripts are shorter.
        {"wrong result": 15, "crash": 30}.get(category, 45) + min(len(condition), 4),
        tuple(Evidence(name, name, result) for name, result in evidence),
        flaky=not facts.script_fails,
        impact=verdict.impact,
        condition=tuple(condition),
        members=(FindingMember(apis[0], mark, title, facts.script),),
        expected=attempt.expected,
        actual=attempt.actual * (fault is Fault.VALUE),
        rule=verdict.rule,
        suite=LAWS,
    )
