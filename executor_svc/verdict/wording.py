"""A finding's title, condition and reason."""

from deeprel.model.contract import Subject, Which
from deeprel.model.excerpt import excerpt
from deeprel.model.finding import Fault, Status
from deeprel.model.twin_relation import changed_inputs
from executor_svc.verdict import display, signs
from executor_svc.verdict.facts import MAIN_NAMES, Facts, Oddity
from executor_svc.worker.run.crashlog import read_crash
from executor_svc.worker.values.arguments import tensors_of

_ALONE = {
    Fault.INTERNAL_ASSERT: "internal assert",
    Fault.UNSTABLE: "uninitialised result",
    Fault.INVALID_OUTPUT: "result with a negative dimension",
    Fault.HANG: "hang",
}
# What keeps a finding from being a bug, by the rule that decided it.
_CAVEATS = {
    "flaky": "It did not show again when its script was run.",
    "crash-is-warned-of": "The documentation warns that such input may crash it.",
    "inferred": "Nothing but their past agreement says that the two must agree.",
    "may-be-convention": "The library may mean to differ from the others on such input.",
    "beyond-the-package": "The package does not say that it takes such a call.",
    "rounds-in-steps": "A package may round on the way, or use an epsilon that follows the dtype.",
    "rounds-at-scale": "At this size or magnitude, rounding may add up to as much.",
    "bytes-for-floats": "8-bit integers may wrap around on the way, or stand for a mask.",
    "gradient-cut-by-option": "The option may be meant to stop the gradient.",
    "isolated-point": "A small step away, the two agree.",
    "nan-gradient": "A part with an infinite slope may be to blame.",
    "shape-convention": "The library may mean to differ from its reference in shapes.",
    "extreme-input": "No documentation says what such input should give.",
}
_WITHOUT_CONDITION = {False: "on ordinary input", True: "for arguments that may be invalid"}


def title(facts: Facts) -> str:
    mode, needs = _mode_and_needs(facts)
    where = (
        f"for {listed(needs)}"
        if needs
        else ""
        if mode
        else _WITHOUT_CONDITION[facts.may_be_invalid]
    )
    return " ".join(filter(None, (f"{facts.apis[0]}:", _symptom(facts), mode, where)))


def listed(needs: list[str]) -> str:
    """As in "a, b and c"."""
    return ", ".join(needs[:-1]) + " and " * (len(needs) > 1) + "".join(needs[-1:])


def condition(facts: Facts) -> tuple[str, ...]:
    mode, needs = _mode_and_needs(facts)
    is_need = mode and not mode.startswith(("than ", "that "))
    return (*[mode.removeprefix("with ")] * bool(is_need), *needs)


def side_names(facts: Facts) -> tuple[str, str]:
    """Of the left side and the right side."""
    relation, twin, name = facts.trial.relation, facts.twin, facts.trial.api.name
    if relation is None or twin is None:
        return name, relation.partner if relation else name
    form = f"{name} {twin.phrase}".strip()
    if facts.contract.subject is Subject.INPUTS:
        return "the input before the call", "the input after it"
    if facts.contract.subject is Subject.GRADIENT:
        sides = f"the gradient of {form}", twin.witness or "a finite difference"
        return sides[::-1] if facts.contract.trusted is Which.LEFT else sides
    other = twin.witness or (twin.phrase[5:] if twin.phrase.startswith("than ") else form)
    return f"{name} {twin.plain_phrase}".strip(), other


def at_fault(facts: Facts) -> str:
    if facts.contract.subject is Subject.INPUTS:
        return facts.apis[0]
    left, right = side_names(facts)
    return {Which.LEFT: left, Which.RIGHT: right}.get(facts.wrong, "")


def reason(facts: Facts, rule: str) -> str:
    told = _of_values(facts) if facts.fault is Fault.VALUE else _of_one_call(facts)
    # An API's name keeps its case.
    told = told if "." in told.partition(" ")[0] else told[0].upper() + told[1:]
    return f"{told} {_CAVEATS.get(rule, '')}".strip()


def phrases(oddities: tuple[Oddity, ...], tensors: int, first: dict[str, str]) -> list[str]:
    """`first` has, by parameter, words that come before its other adjectives."""
    # As in English: "huge contiguous float32 input".
    ordered = sorted(oddities, key=lambda oddity: (oddity.of_dtype, not oddity.of_values))
    words = [(o.parameter, o.adjective) for o in ordered if o.adjective and o.of_values]
    words += [*first.items(), *((o.parameter, o.adjective) for o in ordered if o.adjective)]
    is_whole = tensors == 1 or any(not name for name, _ in words)
    adjectives: dict[str, dict[str, None]] = {}
    for name, adjective in words:
        adjectives.setdefault("" if is_whole and name in MAIN_NAMES else name, {})[adjective] = None
    described = [
        f"{' '.join(all_)} {f'`{name}`' if name else 'input'}" for name, all_ in adjectives.items()
    ]
    return list(
        dict.fromkeys([*described, *(o.phrase for o in oddities if o.phrase and not o.adjective)])
    )


def _mode_and_needs(facts: Facts) -> tuple[str, list[str]]:
    """How the call is made, such as "under vmap", and what it must be given."""
    twin, relation, tensors = facts.twin, facts.trial.relation, tensors_of(facts.trial.arguments)
    mode, first = "", {}
    if twin and facts.contract.subject is Subject.INPUTS:
        mode = twin.phrase
    elif twin and relation:
        mode = twin.phrase if facts.is_in_other_form else twin.plain_phrase
        if mode.startswith("than ") and facts.wrong is not Which.NEITHER:
            mode = f"in {mode[5:]}" if facts.wrong is Which.RIGHT else ""
        is_open = facts.fault is Fault.VALUE and facts.wrong is Which.NEITHER
        if is_open and mode.startswith("with") and twin.plain_phrase:
            # Naming one setting alone would seem to blame it.
            mode = f"{mode} than {twin.plain_phrase}"
        if mode.startswith("for ") and mode.endswith(" input"):
            changed = changed_inputs(relation) if facts.is_in_other_form else []
            name = changed[0] if len(changed) == 1 and len(tensors) > 1 else ""
            mode, first = "", {name: mode[4:-6]}
    elif relation and facts.fault is Fault.STATUS:
        mode = f"that {facts.apis[1]} has," if len(facts.apis) > 1 else ""
    elif relation and facts.wrong is Which.NEITHER:
        mode = f"than {relation.partner}"
    needs = phrases(facts.condition, len(tensors), first)
    return ("", [mode[4:], *needs]) if mode.startswith("for ") else (mode, needs)


def _symptom(facts: Facts) -> str:
    seen = facts.seen
    if facts.fault in _ALONE:
        return _ALONE[facts.fault]
    if facts.fault is Fault.CRASH:
        what = "abort" if seen.outcomes[0].error == "SIGABRT" else "crash"
        return f"{what} on reading the result" if facts.trial.reads_result else what
    if facts.fault is Fault.STATUS:
        return "lacks a check"
    if facts.fault is Fault.DOC:
        return "no kernel, though its documentation lists one,"
    if facts.contract.subject is Subject.INPUTS:
        changed = [oddity.parameter for oddity in facts.condition if oddity.kind == "changed"]
        return f"overwrites its argument `{changed[0]}`" if changed else "changes its input"
    noun = seen.symptom if seen.symptom in ("shape", "dtype") else "result"
    noun = "gradient" if signs.is_gradient(facts) else noun
    if facts.wrong is Which.NEITHER:
        return f"different {noun}"
    if seen.symptom == "nan" and display.contrast(*facts.sides, "nan")[0] == "nan":
        return f"NaN {noun}"
    return f"inaccurate {noun}" if signs.loses_digits(facts) else f"wrong {noun}"


def _of_values(facts: Facts) -> str:
    first, second = display.contrast(*facts.sides, facts.seen.symptom)
    names = side_names(facts)
    wrong, right = names if facts.wrong is Which.LEFT else names[::-1]
    if facts.contract.subject is Subject.INPUTS:
        return f"An input that held {second} before the call holds {first} after it."
    if facts.wrong is Which.NEITHER:
        return f"{wrong} gives {first} and {right} gives {second}. Which is wrong is not known."
    backing = f", and so does {facts.witness.name}" if facts.witness else ""
    return f"{wrong} gives {first}, but {right} gives {second}{backing}."


def _of_one_call(facts: Facts) -> str:
    outcomes = facts.seen.outcomes
    if facts.fault is Fault.STATUS:
        rejection = next(o for o in outcomes if o.status is not Status.SUCCESS)
        return "It accepts a call for which the other raises " + excerpt(
            display.outcome_text(rejection), 160
        )
    if facts.fault is Fault.DOC:
        return "The documentation names this dtype, but the library has no kernel for it here."
    if facts.fault is Fault.HANG:
        return f"The input is small, yet the call ran for over {facts.trial.seconds:.0f} seconds."
    if facts.fault is Fault.UNSTABLE:
        event = "Two equal calls differ when only the heap's old contents do"
    elif facts.fault is Fault.INVALID_OUTPUT:
        event = "No tensor can have such a shape"
    else:
        crash = read_crash(outcomes[0])
        what = "An internal check fails"
        what = f"The process dies of {outcomes[0].error}" if facts.fault is Fault.CRASH else what
        event = f"{what} ({crash.detail[:160] or crash.symptom})"
    if facts.fault is Fault.INTERNAL_ASSERT and signs.is_unsupported(facts):
        return f"{event}. If such input is not supported, an ordinary exception is due."
    if facts.may_be_invalid:
        return f"{event}. The input looks invalid, so an ordinary exception is due."
    return f"{event}, though nothing marks the input as invalid."
