"""Innocent explanations for one side accepting what the other rejects."""

from __future__ import annotations

import re
from collections.abc import Sequence

from deeprel.model.api import ApiKind, Trait
from deeprel.model.expr import Call, Param, walk
from deeprel.model.finding import Outcome
from executor_svc.worker.judging.pair import Pair

DIFFERENT_DOMAINS = "different domains"

# Classes of input that are invalid for all relatives if they are for one.
_OUT_OF_RANGE = ("negative", "zero", "out-of-range")
_DEGENERATE = ("empty", "0-d")
_ABOUT_RANGE = re.compile(
    r"(?i)out of (range|bounds)|in (the )?range|negative|positive|greater|larger than|at least"
    r"|>=? ?[01]\b|non-?zero|is not in \[|between"
)
_ABOUT_SUPPORT = re.compile(r"(?i)not (yet )?(implemented|supported)|unsupported|dtype|\btype\b")


def may_be_a_fault(pair: Pair, changes: Sequence[str]) -> bool:
    """A quick look at how the case was drawn, which dismisses most differences of status."""
    relation = pair.relation
    if relation.twin or len(changes) != 1 or relation.partner_signature < 0:
        return False
    drawn = changes[0].rpartition(":")[2]
    if drawn in _DEGENERATE:
        # An in-place form cannot grow its receiver.
        in_place = Trait.IN_PLACE in (*pair.api.traits, *relation.partner_traits)
        return relation.declared and not in_place
    return drawn in _OUT_OF_RANGE


def explain_status(pair: Pair, changes: Sequence[str], rejection: Outcome) -> str:
    if not may_be_a_fault(pair, changes):
        return DIFFERENT_DOMAINS
    relation = pair.relation
    # A wrapper exists to accept more, or to check more, than its raw op does.
    if pair.api.kind is ApiKind.RAW_OP or ".raw_ops." in relation.partner:
        return DIFFERENT_DOMAINS
    if rejection.error == "TypeError" or _ABOUT_SUPPORT.search(rejection.message):
        return "unsupported dtype or layout"
    name, _, drawn = changes[0].rpartition(":")
    if drawn in _DEGENERATE:
        return ""
    if not _ABOUT_RANGE.search(rejection.message):
        return DIFFERENT_DOMAINS
    return "" if relation.declared or _are_siblings(pair, name) else DIFFERENT_DOMAINS


def _are_siblings(pair: Pair, parameter: str) -> bool:
    """Their names differ in one word, and they call the parameter the same."""
    calls = (node for node in walk(pair.relation.right) if type(node) is Call)
    if not any(a.name == parameter and a.value == Param(parameter) for c in calls for a in c.args):
        return False
    ours, theirs = _words(pair.relation.source), _words(pair.relation.partner)
    return bool(ours & theirs) and len(ours ^ theirs) <= 2


def _words(name: str) -> set[str]:
    last = name.rpartition(".")[2]
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|\d[dD]", last)}
