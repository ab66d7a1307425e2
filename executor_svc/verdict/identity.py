"""What makes a fault the same from one campaign to the next, and two faults one finding."""

import re

from deeprel.model.api import family
from deeprel.model.contract import Subject, Which
from deeprel.model.finding import Fault, fingerprint
from executor_svc.verdict.facts import BROADCASTING, COMPARED, MAIN_NAMES, Facts
from executor_svc.worker.run.crashlog import MEMORY_ERROR, names_its_check, read_crash
from executor_svc.worker.run.law import gradient_cause

# Which of them a wrong element shows is chance.
_OF_VALUES = ("values", "nan", "inf")
_STRAY_ACCESS = (Fault.UNSTABLE, Fault.INVALID_OUTPUT)


def reported_fault(facts: Facts) -> Fault:
    relation = facts.trial.relation
    is_stated = relation is not None and relation.origin == "template" and relation.declared
    return Fault.DOC if is_stated and facts.fault is Fault.VALUE else facts.fault


def identity(facts: Facts) -> str:
    """Of the library, the kind of fault, the API, the symptom and the condition."""
    symptom = "values" if facts.seen.symptom in _OF_VALUES else facts.seen.symptom
    apis = facts.apis if facts.wrong is Which.NEITHER else facts.apis[:1]
    # The bar keeps it apart from every former fingerprint.
    text = " ".join((symptom, "|", _form(facts), *_needs(facts)))
    return fingerprint(facts.library, reported_fault(facts), apis, text)


def causes(facts: Facts) -> list[str]:
    """Findings that share one of these keys have one cause."""
    found = [f"fault {identity(facts)}"]
    # What it runs, so that a function, its method, its module and its raw op are alike.
    code = " ".join(facts.kernels) or facts.apis[0]
    if facts.fault is Fault.VALUE:
        is_gradient = facts.contract.subject is Subject.GRADIENT
        # A form that the fault needs is condition enough. Each derivative has formulas of its own.
        shared = _triggers(facts) if is_gradient or not _form(facts) else [""]
        found += [f"values {code} {_form(facts)} {kind}" for kind in shared]
        if is_gradient:
            where = sorted({o.adjective for o in facts.condition} & {"complex", "negative"})
            where = [""] if shared == ["always"] else [] if facts.contract.rare else where
            found += [law_key(gradient_cause(facts.apis[0], word)) for word in where]
        values = sorted(
            {o.kind for o in facts.condition if o.of_values and (o.rare or o.kind == "large")}
        )
        if values and not is_gradient:
            # Which form meets a kernel's fault with special values, and on which side, is chance.
            found.append(f"special {code} {' '.join(values)}")
    elif facts.fault is Fault.STATUS:
        # Variants for other ranks, and `min` beside `max`, share their checks.
        variants = re.sub(r"\dd$|^lazy", "", family(facts.apis[0])).replace("min", "max")
        found += [f"accepts {code}", f"accepts {variants}"]
    elif facts.fault in (Fault.CRASH, Fault.INTERNAL_ASSERT):
        site = read_crash(facts.seen.outcomes[0]).site
        found += [f"site {site}"] if site else []
        found += [f"{facts.seen.symptom} {code}"] if facts.fault is Fault.CRASH else []
        needs = sorted(
            f"{o.parameter}:{o.kind}" for o in facts.condition if o.parameter not in MAIN_NAMES
        )
        if site and needs and names_its_check(facts.seen.symptom):
            # Copies of one kernel let the same bad argument through to the same check.
            found.append(f"check {site.partition(' ')[0]} {' '.join(needs)}")
    if facts.fault in _STRAY_ACCESS or facts.seen.symptom == MEMORY_ERROR or not facts.script_fails:
        # A stray read or write crashes or returns garbage as chance has it.
        found.append(f"memory {code}")
    return found


def law_key(cause: str, fault: Fault = Fault.VALUE) -> str:
    return f"law {cause} {fault.value}"


def former_fingerprints(facts: Facts) -> list[str]:
    """As release 0.1.0 made them, for the baselines and marks that hold those."""
    relation, contract = facts.trial.relation, facts.contract
    twin = relation.twin if relation else ""
    families = tuple(map(family, facts.apis))
    if facts.fault is Fault.STATUS:
        symptoms = ["accepts"]
    elif facts.fault is Fault.VALUE:
        is_plain = not contract.own_kernel or facts.wrong is Which.LEFT
        symptoms = [twin] * contract.own_kernel + [""] * is_plain
    else:
        has_area = contract.compiles or contract.subject is Subject.GRADIENT
        symptoms = [f"{twin * has_area} {facts.seen.symptom}"]
    families = families if facts.fault in COMPARED else families[:1]
    return [fingerprint(facts.library, reported_fault(facts), families, s) for s in symptoms]


def _needs(facts: Facts) -> list[str]:
    """Many kinds of bad value get past one missing check, so there the kind plays no part."""
    if facts.fault is Fault.VALUE or not facts.may_be_invalid:
        return sorted(
            f"{oddity.parameter}:{oddity.kind}" for oddity in facts.condition if oddity.kind
        )
    if facts.fault in (Fault.CRASH, Fault.INTERNAL_ASSERT) and names_its_check(facts.seen.symptom):
        return ["invalid"]
    named = {oddity.parameter for oddity in facts.condition}
    return ["invalid", *sorted(named & facts.doubts.keys() or named)]


def _form(facts: Facts) -> str:
    return facts.twin.form.form if facts.twin and facts.is_in_other_form else ""


def _triggers(facts: Facts) -> list[str]:
    """Sizes and ordinary values only decide whether a fault shows, and tell no two apart."""
    telling = (
        o for o in facts.condition if o.kind and (o.rare or o.input_class or o == BROADCASTING)
    )
    kinds = {"dtype" if oddity.of_dtype else oddity.kind for oddity in telling}
    return sorted(kinds) or ["always"]
