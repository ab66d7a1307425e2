"""Decides which candidate relations hold, on the seeds and on varied forms of them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

from deeprel.model.api import ApiKind, Seed, called_api
from deeprel.model.expr import Arguments, Call, Index, Param, children, substitute, walk
from deeprel.model.finding import Disagreement, Outcome, Status
from deeprel.model.jobs import VerifyRequest, VerifyResponse
from deeprel.model.relation import Relation, RelationKind
from executor_svc.worker.board import CALLING, INDEX, SLOT, SOURCE, Death
from executor_svc.worker.evaluate import without_unset
from executor_svc.worker.fuzzing.groups import group_of, owner_of
from executor_svc.worker.fuzzing.measure import measure_traits
from executor_svc.worker.fuzzing.moves import moves_for
from executor_svc.worker.judging import checks
from executor_svc.worker.judging.compare import difference, is_informative
from executor_svc.worker.judging.conflict import Conflict
from executor_svc.worker.judging.explain import explain
from executor_svc.worker.judging.pair import Pair, source_sides, tensors_of
from executor_svc.worker.judging.rounding import is_rounding
from executor_svc.worker.runtime import Runtime
from executor_svc.worker.seeding.admit import Effort, make_seed

_PAPER_SEEDS = 100
_SEEDS, _VARIED_SEEDS = 6, 2
# An API with a small share of the budget gets fewer seeds, and fewer tries for each partner.
_MINOR_WEIGHT, _MINOR_SEEDS, _MINOR_CANDIDATES = 0.3, 2, 3
# Contents on which near relatives part ways, such as floor and trunc, or maximum and fmax.
_VARIED_TOGETHER = (
    *("*:ordinary", "*:halves", "*:whole", "*:zeros", "*:large", "*:positive", "*:nan"),
    *("*:inf", "*:long-float32:special"),
    *("*:dtype-int64", "*:dtype-complex64", "*:dtype-float32", "*:rank-4", "*:matrix", "*:batch"),
)
_VARIED_ALONE = (":other", ":choice", ":ordinary", ":negatives")
_MAX_VARIED_ALONE = 8
_NEW_SEEDS = 3
_GROUPS_AT_ONCE = 12
# Once a source has taken this long, each further candidate gets a single input.
_EFFORT_SECONDS = 5.0
# After so many times as long, an inferred relation is tried only if it may cover its partner.
_PATIENCE = 3
# A relation may take so many times as long as its source, or as a quick call, in each case.
_FAIR_COST, _QUICK_SECONDS, _MAX_RARITY = 4, 1e-4, 200
_FIRST_CALL_SECONDS = 0.03
# The mapping of these twins is right by construction, even where no result ever agrees.
_CERTAIN_TWINS = ("layout", "out", "gradient", "backend")


class Input(NamedTuple):
    seed: Seed
    arguments: Arguments
    # Empty for the seed itself.
    change: str = ""


class Tally:
    def __init__(self) -> None:
        self.agreed = self.differed = self.succeeded = 0
        self.seeds_agreed = self.seeds_differed = self.seeds_refused = 0
        self.excluded: list[str] = []
        # Of its quickest success, since first calls pay for loading.
        self.seconds = math.inf


def verify(
    runtime: Runtime, request: VerifyRequest, deaths: list[Death]
) -> Iterator[VerifyResponse]:
    """Yields what is known after every few groups of candidates, so that a death loses little."""
    runtime.board.allow(2.0)
    verifier = Verifier(runtime, request, deaths)
    if deaths and deaths[-1].stage == CALLING:
        verifier.note_fault(deaths[-1].step, deaths[-1].slot, deaths[-1].outcome)
    yield VerifyResponse(disagreements=tuple(verifier.found), traits=verifier.traits)
    groups: dict[object, list[int]] = {}
    for slot, relation in enumerate(request.candidates):
        groups.setdefault((relation.signature, relation.partner, relation.form), []).append(slot)
    tries = _MINOR_CANDIDATES if verifier.is_minor else len(request.candidates)
    ordered = [slots[:tries] for slots in groups.values()]
    ordered.sort(key=lambda slots: not request.candidates[slots[0]].declared)
    reached = [n for n, slots in enumerate(ordered) if any(d.slot in slots for d in deaths)]
    resumed = max(reached, default=0) // _GROUPS_AT_ONCE * _GROUPS_AT_ONCE
    for start in range(resumed, len(ordered), _GROUPS_AT_ONCE):
        yield verifier.verify_groups(ordered[start : start + _GROUPS_AT_ONCE])


class Verifier:
    def __init__(self, runtime: Runtime, request: VerifyRequest, deaths: list[Death]) -> None:
        self._runtime, self._request = runtime, request
        self._dead = {(death.step, death.slot) for death in deaths}
        self.is_minor = not request.paper and request.source.weight < _MINOR_WEIGHT
        seconds = min(request.seconds or _EFFORT_SECONDS, _EFFORT_SECONDS)
        seconds += runtime.adapter.compile_seconds / _PATIENCE
        self._effort, self._patience = Effort(seconds), Effort(_PATIENCE * seconds)
        self._source_seconds = math.inf
        self._sides = source_sides(runtime, request.source)
        self._inputs = self._make_inputs()
        self._outcomes: dict[int, Outcome] = {}
        self.traits = self._measure()
        self._source = replace(request.source, traits=(*request.source.traits, *self.traits))
        self._seeds: list[Seed] = []
        self._is_hurried, self._new_seeds = False, 0
        self._called: set[str] = set()
        self._held_twins: set[str] = set()
        self.found: list[Disagreement] = []

    def note_fault(self, index: int, slot: int, outcome: Outcome) -> None:
        """A partner that fails a check here may never be verified, and so never be fuzzed."""
        fault = checks.fault_of(outcome)
        if fault is None or outcome.status is Status.TIMEOUT:
            return
        given = self._inputs[index]
        relation = None if slot == SOURCE else self._request.candidates[slot]
        self.found.append(
            Disagreement(
                f"{owner_of(relation)} {group_of(*fault, given.arguments)}",
                fault[0],
                given.seed.signature,
                given.arguments,
                given.seed.arguments,
                (given.change,) if given.change else (),
                relation,
                on_right=relation is not None,
            )
        )

    def verify_groups(self, groups: list[list[int]]) -> VerifyResponse:
        self._seeds, self._called, self.found = [], set(), []
        kept = tuple(filter(None, map(self._best_of, groups)))
        return VerifyResponse(
            kept, tuple(self._seeds), tuple(self.found), (), tuple(sorted(self._called))
        )

    def _best_of(self, slots: list[int]) -> Relation | None:
        """The first value relation, or else the first status relation."""
        kept: Relation | None = None
        self._is_hurried, self._new_seeds = self._effort.is_spent(), 0
        first = self._request.candidates[slots[0]]
        is_needed = first.declared or first.partner in self._request.uncovered
        if self._is_hurried and self._patience.is_spent():
            slots = slots[: int(is_needed)]
        for slot in slots:
            relation = self._verified(slot)
            if relation and relation.kind is RelationKind.VALUE:
                return relation
            kept = kept or relation
        return kept

    def _make_inputs(self) -> list[Input]:
        request = self._request
        usual = _MINOR_SEEDS if self.is_minor else _SEEDS
        seeds = request.seeds[: _PAPER_SEEDS if request.paper else usual]
        inputs = [Input(seed, seed.arguments) for seed in seeds]
        varied: list[int] = []
        for seed in () if request.paper else seeds:
            limit = 1 if self.is_minor or request.source.kind is ApiKind.CLASS else _VARIED_SEEDS
            if varied.count(seed.signature) >= limit:
                continue
            varied.append(seed.signature)
            signature = request.source.signatures[seed.signature]
            moves = moves_for(self._runtime.adapter, signature, seed.arguments)
            alone = [m for m in moves if m.label[0] != "*" and m.label.endswith(_VARIED_ALONE)]
            for move in [m for m in moves if m.label in _VARIED_TOGETHER] + alone[
                :_MAX_VARIED_ALONE
            ]:
                arguments = move.change(seed.arguments, Random(len(inputs)))
                inputs.append(Input(seed, arguments, move.label))
        return inputs

    def _measure(self) -> tuple[str, ...]:
        if self._request.paper or not self._inputs or (0, SOURCE) in self._dead:
            return ()
        self._announce(0, SOURCE)
        seed = self._inputs[0].seed
        return measure_traits(self._request.source, self._sides[seed.signature], seed.arguments)

    def _announce(self, index: int, slot: int) -> None:
        cells = self._runtime.board.cells
        cells[INDEX], cells[SLOT] = index, slot

    def _source_outcome(self, index: int) -> Outcome:
        if (index, SOURCE) in self._dead:
            return Outcome(Status.CRASH)
        if index not in self._outcomes:
            self._announce(index, SOURCE)
            given = self._inputs[index]
            started = time.perf_counter()
            self._outcomes[index] = self._sides[given.seed.signature].run(given.arguments)
            if self._outcomes[index].status is Status.SUCCESS:
                self._source_seconds = min(self._source_seconds, time.perf_counter() - started)
        return self._outcomes[index]

    def _verified(self, slot: int) -> Relation | None:
        candidate = self._request.candidates[slot]
        pair = Pair(self._runtime, self._source, candidate, self._sides[candidate.signature])
        traits = {*self._source.traits, *candidate.partner_traits}
        by_value = self._request.paper or checks.UNREPEATABLE.isdisjoint(traits)
        if candidate.twin:
            if not by_value or pair.twin is None or not pair.twin.wants(self._source):
                return None
            if pair.setting and self._runtime.adapter.device != "cpu":
                return None
            if candidate.slow or pair.setting:
                return candidate
        if any(dead == slot for _, dead in self._dead) or (pair.by_value and not by_value):
            return None
        tally = self._tally(slot, pair, by_value)
        if by_value and self._holds_by_value(candidate, tally):
            if tally.agreed:
                self._held_twins.add(candidate.twin)
            kind, agreed = RelationKind.VALUE, tally.agreed
        elif not pair.by_value and tally.succeeded and not tally.seeds_refused:
            kind, agreed = RelationKind.STATUS, tally.succeeded
        else:
            return None
        declared = candidate.declared and (kind is RelationKind.VALUE or not by_value)
        excluded = tuple(dict.fromkeys(tally.excluded))
        # What was timed here is then the compiler, which later cases of that shape do not need.
        is_compiled = pair.twin and self._runtime.adapter.compile_seconds
        rarity = 0 if is_compiled else self._rarity(tally, pair.twin.every if pair.twin else 1)
        return replace(
            candidate, kind=kind, agreed=agreed, declared=declared, excluded=excluded, rarity=rarity
        )

    def _rarity(self, tally: Tally, every: int) -> int:
        is_measured = tally.succeeded > 1 or _FIRST_CALL_SECONDS < tally.seconds < math.inf
        if not self._request.seconds or not is_measured:
            return 0
        fair = _FAIR_COST * max(self._source_seconds, _QUICK_SECONDS) * every
        return min(int(tally.seconds / fair), _MAX_RARITY)

    def _holds_by_value(self, candidate: Relation, tally: Tally) -> bool:
        if self._request.paper:
            return bool(tally.agreed) and not tally.differed and not tally.seeds_refused
        if candidate.twin and candidate.twin in self._held_twins:
            # The API has this twin, so a form of it needs no proof, even if no input suits it.
            return bool(tally.succeeded) or not (tally.seeds_refused or tally.excluded)
        if candidate.twin in _CERTAIN_TWINS:
            return bool(tally.agreed or tally.differed)
        if candidate.twin:
            return tally.agreed > tally.differed or tally.seeds_agreed > tally.seeds_differed
        if candidate.declared:
            return tally.agreed > tally.differed and tally.seeds_agreed >= tally.seeds_differed
        return bool(tally.seeds_agreed) and tally.agreed >= 2 and not tally.differed

    def _tally(self, slot: int, pair: Pair, by_value: bool) -> Tally:
        tally, relation = Tally(), pair.relation
        for index, given in enumerate(self._inputs):
            arguments = given.arguments
            if given.seed.signature != relation.signature:
                continue
            if self._is_settled(pair, tally, by_value, bool(given.change)):
                break
            if not pair.applies(arguments, tensors_of(arguments)):
                continue
            left = self._source_outcome(index)
            if left.status is not Status.SUCCESS:
                continue
            self._announce(index, slot)
            started = time.perf_counter()
            left = left if pair.left is pair.source else pair.left.run(arguments)
            right = pair.right.run(arguments) if left.status is Status.SUCCESS else left
            if right.status is Status.INTERNAL_ASSERT:
                self.note_fault(index, slot, right)
            if left.status is Status.SUCCESS and right.status is Status.SUCCESS:
                tally.seconds = min(tally.seconds, time.perf_counter() - started)
                self._note_call(pair, arguments)
                self._count(tally, pair, given, left, right, by_value)
            elif given.change:
                tally.excluded.append(given.change.rpartition(":")[2])
            else:
                tally.seeds_refused += 1
        return tally

    def _is_settled(self, pair: Pair, tally: Tally, by_value: bool, seeds_done: bool) -> bool:
        """Whether the inputs that remain are no longer worth running."""
        relation = pair.relation
        if (tally.succeeded or tally.seeds_refused) and self._is_hurried:
            return True
        if self._request.paper:
            return bool(tally.seeds_refused)
        if relation.twin:
            refused = tally.seeds_refused + len(tally.excluded)
            if relation.twin in self._held_twins:
                return bool(tally.succeeded) or refused >= 10
            return (tally.agreed >= 2 and not tally.differed) or refused >= 4 + 4 * tally.succeeded
        if not tally.succeeded:
            return seeds_done or tally.seeds_refused >= 2
        if relation.declared and by_value:
            return tally.agreed >= 12 and not tally.differed
        can_be_status = not pair.by_value and not tally.seeds_refused and not seeds_done
        return not can_be_status and (not by_value or bool(tally.differed))

    def _count(
        self, tally: Tally, pair: Pair, given: Input, left: Outcome, right: Outcome, by_value: bool
    ) -> None:
        tally.succeeded += 1
        if not by_value or (tally.differed and not pair.relation.declared):
            return
        found = difference(left.value, right.value)
        if found is None:
            informative = is_informative(left.value)
            tally.agreed += informative
            tally.seeds_agreed += informative and not given.change
            return
        # Between two APIs that nothing ties together, other excuses describe a real difference.
        is_excused = explain if pair.relation.declared and not tally.differed else is_rounding
        conflict = Conflict(pair, given.arguments, found)
        if not self._request.paper and (conflict.loses_infinity or is_excused(conflict)):
            return
        tally.differed += 1
        tally.seeds_differed += not given.change

    def _note_call(self, pair: Pair, arguments: Arguments) -> None:
        relation = pair.relation
        if relation.twin:
            return
        self._called.add(relation.partner)
        wanted = relation.partner in self._request.uncovered and relation.partner_signature >= 0
        if not wanted or self._new_seeds >= _NEW_SEEDS:
            return
        given = {**relation.defaults, **arguments}
        call = without_unset(relation.right, given)
        call = substitute(call.value if type(call) is Index else call, given)
        if called_api(call) != relation.partner or any(type(n) is Param for n in walk(call)):
            return
        values: Arguments = {}
        stage = call
        while children(stage):
            values.update(
                {arg.name: arg.value for arg in stage.args} if type(stage) is Call else {}
            )
            stage = children(stage)[0]
        seed = make_seed(self._runtime, relation.partner, relation.partner_signature, values, call)
        if seed:
            self._new_seeds += 1
            self._seeds.append(replace(seed, origin="relation"))
