"""Questions about the facts, which the table and the wording ask."""

import numpy as np

from deeprel.model.api import ApiKind, Trait, family
from deeprel.model.contract import Subject, Which
from deeprel.model.expr import Arguments, DType, Tensor
from deeprel.model.finding import Fault
from executor_svc.verdict.facts import Facts
from executor_svc.worker.oracle.compare import as_tensor, mismatches, numbers
from executor_svc.worker.oracle.conflict import loses_infinity
from executor_svc.worker.oracle.validity import AXES, Doubt
from executor_svc.worker.run.crashlog import MEMORY_ERROR
from executor_svc.worker.values.arguments import lead_tensor, tensors_of
from executor_svc.worker.values.arrays import category, is_inexact
from executor_svc.worker.values.features import EXTREME, NOT_FINITE

# Two results that are this close have the same leading digits.
_DIGITS = 0.01
# Few programs meet so many oddities at once.
_MANY_NEEDS = 4
# Valid and not extreme, yet few programs compute with it.
_UNUSUAL = ("large", "bool", "int8", "uint8", "unsigned")
# So many inputs on which an inferred reference agreed make it more than a lookalike.
_PROVEN_FROM = 12
_MAGNITUDES = ("size", "large")
_LONG, _VERY_LONG, _VAST = 64, 4096, 1e15
_DEATHS = (Fault.CRASH, Fault.INTERNAL_ASSERT, Fault.INVALID_OUTPUT)


def is_gradient(facts: Facts) -> bool:
    return facts.contract.subject is Subject.GRADIENT


def loses_digits(facts: Facts, of_largest: bool = False) -> bool:
    """Of each element that differs, or else of the largest element."""
    if facts.fault is not Fault.VALUE or facts.seen.symptom != "values":
        return False
    first, second = map(as_tensor, facts.sides)
    if (
        first is None
        or second is None
        or not (is_inexact(first.dtype) and is_inexact(second.dtype))
    ):
        return False
    with np.errstate(all="ignore"):
        a, b = (numbers(side)[mismatches(first, second)] for side in (first, second))
        scale = np.abs(numbers(second)).max(initial=0) if of_largest else np.abs(b)
        return bool((np.abs(a - b) < _DIGITS * scale).all())


def may_be_rounding_of_steps(facts: Facts) -> bool:
    """A package's function rounds after each of many calls, and often adds its dtype's epsilon.

    A nudge of the input shows neither. NaN and integers that wrap around have no such excuse.
    """
    is_added = Trait.ADDED in facts.trial.api.traits
    # A reference in the same dtype shows how accurate it could be.
    if not is_added or facts.contract.outside or facts.seen.symptom in NOT_FINITE:
        return False
    wraps = any(o.of_dtype and "int" in o.kind for o in facts.condition)
    return loses_digits(facts, of_largest=True) or (facts.contract.widens and not wraps)


def may_be_rounding_at_scale(facts: Facts) -> bool:
    """Rounding grows with sizes and magnitudes, in ways that no nudge of the input need show.

    Two sides of one precision drift apart only over thousands of elements.
    """
    if facts.is_inferred or Trait.ELEMENTWISE in facts.trial.api.traits:
        return False
    lead, trusted = lead_tensor(facts.trial.arguments), as_tensor(facts.sides[1])
    longest, needs = max(lead.shape, default=0) if lead else 0, {o.kind for o in facts.condition}
    if not (facts.contract.widens or is_gradient(facts)):
        return "size" in needs and longest >= _VERY_LONG and loses_digits(facts, of_largest=True)
    needs_scale = "large" in needs or ("size" in needs and longest >= _LONG)
    has_blown_up = trusted and is_inexact(trusted.dtype) and (abs(numbers(trusted)) > _VAST).any()
    if has_blown_up and needs & {*_MAGNITUDES}:
        return True
    return needs_scale and loses_digits(facts, of_largest=True)


def may_misuse_bytes(facts: Facts) -> bool:
    """Floats come out of 8-bit integers in several steps, which wrap, or take those for a mask."""
    api, result = facts.trial.api, as_tensor(facts.sides[0])
    has_steps = api.kind is ApiKind.CLASS or Trait.ELEMENTWISE not in api.traits
    has_bytes = any(t.dtype in ("int8", "uint8") for t in tensors_of(facts.trial.arguments))
    is_widened = facts.contract.widens and not facts.is_inferred and Trait.ADDED not in api.traits
    return bool(is_widened and has_steps and has_bytes and result and is_inexact(result.dtype))


def is_beyond_the_package(facts: Facts) -> bool:
    """A package promises nothing for sparse tensors or of its helpers, unless it says so."""
    api = facts.trial.api
    is_unasked = facts.contract.skips_zeros and "sparse" not in f"{api.name} {api.summary}".lower()
    is_wrong = facts.fault not in _DEATHS
    return Trait.ADDED in api.traits and is_wrong and (is_unasked or Trait.INTERNAL in api.traits)


def is_cut_by_option(facts: Facts) -> bool:
    """Packages detach on purpose, as below a threshold that an option sets."""
    if Trait.ADDED not in facts.trial.api.traits or not is_gradient(facts):
        return False
    options = (facts.trial.arguments.get(oddity.parameter) for oddity in facts.condition)
    wrong = as_tensor(facts.sides[0])
    is_zero = wrong is not None and not numbers(wrong).any()
    return is_zero and any(type(option) in (float, bool, str) for option in options)


def needs_extremes(facts: Facts) -> bool:
    """No library documents all that it does with NaN and infinity, or at the edges of a dtype."""
    return bool(facts.features & {*NOT_FINITE, *EXTREME, "negative zero"})


def is_at_a_kink(facts: Facts) -> bool:
    """An element equals one of the call's numbers, such as a threshold, and only there it fails."""
    is_finite = facts.seen.symptom not in NOT_FINITE
    return facts.isolated and is_finite and meets_own_number(facts.trial.arguments)


def meets_own_number(arguments: Arguments) -> bool:
    bounds = [v for name, v in arguments.items() if type(v) in (int, float) and name not in AXES]
    floats = (numbers(tensor) for tensor in tensors_of(arguments) if is_inexact(tensor.dtype))
    return any(np.isin(values, bounds).any() for values in floats)


def is_inherent(facts: Facts) -> bool:
    """An outside reference gives the same in the narrow dtype."""
    witness = facts.witness
    return bool(facts.contract.widens and witness and witness.against is Which.RIGHT)


def is_unchecked(facts: Facts) -> bool:
    """The input may be invalid, and one side need not check it or converts it first."""
    if facts.fault is not Fault.VALUE:
        return False
    if facts.twin is None:
        odd_rank = Doubt.RANK in facts.doubts.values() and facts.seen.symptom == "shape"
        return odd_rank or Doubt.TYPE in facts.doubts.values() or facts.may_be_invalid
    return (facts.contract.widens or not facts.contract.checks_input) and facts.may_be_invalid


def has_support(facts: Facts) -> bool:
    """An inferred relation counts if its source loses an infinity, or a witness contradicts it."""
    if facts.wrong is Which.RIGHT:
        return False
    if facts.contract.outside:
        is_reference = facts.contract.trusted is Which.RIGHT
        is_outvoted = has_majority(facts) and not is_convention(facts)
        return is_outvoted or (is_reference and is_beyond_convention(facts))
    if loses_infinity(facts.features, *facts.sides):
        source = facts.sides[facts.wrong is not Which.LEFT]
        return bool(np.isnan(numbers(source)).any()) if type(source) is Tensor else source != source
    return facts.wrong is Which.LEFT and len(set(map(family, facts.apis))) == 1


def has_majority(facts: Facts) -> bool:
    """Two other libraries agree against the source."""
    is_inferred = facts.is_inferred and facts.contract.outside
    return is_inferred and facts.witness is not None and facts.wrong is Which.LEFT


def is_convention(facts: Facts) -> bool:
    """Libraries choose the shapes and types of results, and what their options mean."""
    needs_option = any(oddity.input_class.endswith("=") for oddity in facts.condition)
    is_by_value = facts.seen.symptom in ("values", *NOT_FINITE)
    return needs_option or not is_by_value or "empty" in facts.features


def may_be_convention(facts: Facts) -> bool:
    """Mathematics gives no answer for NaN, ties and single points, nor for inexact integers."""
    if not has_majority(facts):
        return False
    lead, theirs = lead_tensor(facts.trial.arguments), as_tensor(facts.sides[1])
    is_exact = lead is None or not is_inexact(lead.dtype)
    is_open = facts.features & {"nan", "negative zero"} or Trait.TIES in facts.trial.api.traits
    # At infinity, only a finite answer is sure to be a limit.
    has_no_limit = "inf" in facts.features and not (theirs and np.isfinite(numbers(theirs)).all())
    return bool(is_exact or is_open or has_no_limit or facts.isolated)


def is_beyond_convention(facts: Facts) -> bool:
    """Libraries choose their own answers for options, ties, edges and integers, but not for size.

    The reference has agreed often, and the fault needs only plain floats, or enough of them.
    """
    relation, lead = facts.trial.relation, lead_tensor(facts.trial.arguments)
    is_proven = relation is not None and relation.agreed >= _PROVEN_FROM
    is_plain = lead and category(lead.dtype) == "float" and not facts.features
    is_mere = (
        o.kind in _MAGNITUDES
        or (o.of_dtype and not o.input_class)
        or o.phrase.startswith("certain")
        for o in facts.condition
    )
    has_need = any(o.kind for o in facts.condition)
    return bool(is_proven and is_plain and facts.seen.symptom == "values" and has_need) and all(
        is_mere
    )


def is_outside_fault(facts: Facts) -> bool:
    return facts.contract.outside and facts.trial.on_right and facts.fault is not Fault.VALUE


def needs_our_process(facts: Facts) -> bool:
    """Its script passes, and chance plays no part: so it took the search's own shortcuts."""
    return not facts.script_fails and facts.fault in _DEATHS and facts.seen.symptom != MEMORY_ERROR


def is_rare(facts: Facts) -> bool:
    in_rare_form = facts.contract.rare and facts.is_in_other_form
    is_unusual = any(o.rare or o.kind in _UNUSUAL for o in facts.condition)
    is_narrow = len(facts.condition) >= _MANY_NEEDS or bool(facts.needed_doubts)
    return in_rare_form or is_unusual or is_narrow


def is_unsupported(facts: Facts) -> bool:
    """A layout or a dtype that most kernels are meant to refuse."""
    arguments = facts.trial.arguments
    needed = (arguments.get(oddity.parameter) for oddity in facts.condition)
    needs_dtype = any(o.of_dtype for o in facts.condition) or any(type(v) is DType for v in needed)
    return needs_dtype or facts.contract.skips_zeros or any(t.form for t in tensors_of(arguments))
