"""Maps the parameters of one signature to those of another."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from deeprel.model.api import ApiKind, Parameter, Passing
from synth_svc.assignment import Pair, best_assignment
from synth_svc.names import are_related, similarity
from synth_svc.side import Side, is_variadic, is_wanted

# More than any weight, so that what must be matched is served first.
_PRIORITY = 10.0
_RELATED_NAMES = 0.9
_ALTERNATIVES = 2
# Kinds can stand for each other if they share a class. A tensor may hold numbers or strings.
_CLASSES = {
    "tensor": {"number", "text"},
    **{kind: {"text"} for kind in ("str", "bytes")},
    **{kind: {"number"} for kind in ("bool", "int", "float", "complex")},
    "dtype": {"dtype"},
}


@dataclass(frozen=True)
class Mapping:
    source: Side
    partner: Side
    # The source's parameter first.
    pairs: tuple[Pair, ...]
    weight: float

    def missing(self, filled: Collection[str] = ()) -> list[Parameter]:
        """The partner's required parameters that have no value."""
        given = {b for _, b in self.pairs}.union(filled)
        return [p for p in self.partner.operands if p.required and p.name not in given]

    def covers_source(self) -> bool:
        return self.source.needed <= {a for a, _ in self.pairs}


def paper_weights(source: Side, partner: Side) -> dict[Pair, float]:
    """Name, type and position, as published."""
    ours, theirs = source.signature.parameters, partner.signature.parameters
    return {
        (a.name, b.name): similarity(a.name, b.name)
        + _share(source.seen_kinds[a.name], partner.seen_kinds[b.name])
        + (1 - abs(i - j) / max(len(ours), len(theirs)))
        for i, a in enumerate(ours)
        for j, b in enumerate(theirs)
    }


def paper_mapping(source: Side, partner: Side) -> Mapping | None:
    weights = paper_weights(source, partner)
    mapping = _mapping(source, partner, best_assignment(weights), weights)
    matched = {a for a, _ in mapping.pairs}
    left_over = any(p.required and p.name not in matched for p in source.signature.parameters)
    return None if left_over or mapping.missing() else mapping


def plausible_mappings(source: Side, partner: Side, taken: Collection[str] = ()) -> list[Mapping]:
    """The best, the best with no guessed optional pair, and the next few. Some may be incomplete.

    `taken` are parameters of the partner that get their values elsewhere.
    """
    weights = _plausible_weights(source, partner, taken)
    open_pairs = {
        (a, b): weight + _PRIORITY * ((a in source.needed) + is_wanted(partner.by_name[b]))
        for (a, b), weight in weights.items()
        if a != b
    }
    same = [(a, b) for a, b in weights if a == b]
    chosen = best_assignment(open_pairs)
    sure = [(a, b) for a, b in chosen if a in source.needed or are_related(a, b)]
    others = [
        best_assignment({pair: w for pair, w in open_pairs.items() if pair != banned})
        for banned in chosen[: _ALTERNATIVES + 1]
    ]
    others.sort(key=lambda pairs: -sum(open_pairs[pair] for pair in pairs))
    distinct = dict.fromkeys(frozenset(p) for p in (chosen, sure, *others[:_ALTERNATIVES]))
    return [_mapping(source, partner, [*same, *pairs], weights) for pairs in distinct]


def _mapping(
    source: Side, partner: Side, pairs: Iterable[Pair], weights: dict[Pair, float]
) -> Mapping:
    order = [p.name for p in source.operands] + list(source.by_name)
    ordered = tuple(sorted(pairs, key=lambda pair: order.index(pair[0])))
    return Mapping(source, partner, ordered, sum(weights[pair] for pair in ordered))


def _plausible_weights(source: Side, partner: Side, taken: Collection[str]) -> dict[Pair, float]:
    ours, theirs = source.operands, partner.operands
    shared = {p.name for p in ours} & {p.name for p in theirs if p.name not in taken}
    weights = {}
    for i, a in enumerate(ours):
        for j, b in enumerate(theirs):
            if b.name in taken or (a.name != b.name and (a.name in shared or b.name in shared)):
                continue
            # Any mode would turn a flag on, so `approximate="none"` is no `approximate=False`.
            if (source.kinds[a.name], partner.kinds[b.name]) == ({"str"}, {"bool"}):
                continue
            if a.name == b.name or _can_pair(source, a, partner, b, i == j):
                related = _RELATED_NAMES if are_related(a.name, b.name) else 0.0
                weights[a.name, b.name] = (
                    max(similarity(a.name, b.name), related)
                    + _share(source.kinds[a.name], partner.kinds[b.name])
                    + (1 - abs(i - j) / max(len(ours), len(theirs)))
                )
    return weights


def _can_pair(source: Side, a: Parameter, partner: Side, b: Parameter, aligned: bool) -> bool:
    our_kinds, their_kinds = source.kinds[a.name], partner.kinds[b.name]
    needed = a.name in source.needed
    if _conflict(our_kinds, their_kinds):
        return False
    if b.required and not (needed or a.default_known or source.seen_kinds[a.name]):
        return False  # there would be no value to pass
    if are_related(a.name, b.name) or (needed and b.required):
        return True
    if is_variadic(b):
        return is_wanted(a)
    # That two parameters are both flags says nothing about their meaning.
    same_type = bool(our_kinds & their_kinds - {"bool"})
    aligned = aligned and _has_position(source, a) and _has_position(partner, b)
    return (aligned or same_type) if needed else (aligned and same_type)


def _has_position(side: Side, parameter: Parameter) -> bool:
    # A raw op takes only keywords, but lists them in the order of its inputs.
    return parameter.passing is not Passing.KEYWORD or side.api.kind is ApiKind.RAW_OP


def _share(ours: set[str], theirs: set[str]) -> float:
    return len(ours & theirs) / len(ours) if ours else 0.0


def _conflict(ours: set[str], theirs: set[str]) -> bool:
    if not ours or not theirs or ours & theirs:
        return False
    first, second = (
        {name for kind in kinds for name in _CLASSES.get(kind.rstrip("[]"), ())}
        for kinds in (ours, theirs)
    )
    return bool(first and second and not first & second)
