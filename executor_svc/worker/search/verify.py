"""Decides which candidate relations hold, on the seeds and on varied forms of them."""

from __future__ import annotations

import math
import time
from collections.abc import Iterator
from dataclasses import replace

from deeprel.model.api import Seed, called_api
from deeprel.model.expr import Arguments, Call, Index, Param, children, substitute, walk
from deeprel.model.finding import Disagreement, Fault, Outcome, Status
from deeprel.model.jobs import VerifyRequest, VerifyResponse
from deeprel.model.relation import REFERENCE, Gap, Relation, RelationKind
from executor_svc.worker.generate.varied import Input, inputs_for_counterparts, varied_inputs
from executor_svc.worker.oracle import checks
from executor_svc.worker.oracle.pair import Pair, source_sides
from executor_svc.worker.run.board import CALLING, INDEX, SLOT, SOURCE, Death
from executor_svc.worker.run.evaluate import without_unset
from executor_svc.worker.run.runtime import Runtime
from executor_svc.worker.search.counterpart_tally import CounterpartTally
from executor_svc.worker.search.gaps import gap_of
from executor_svc.worker.search.groups import group_near, owner_of
from executor_svc.worker.search.measure import measure_traits
from executor_svc.worker.search.tally import Tally
from executor_svc.worker.seeding.admit import Effort, make_seed
from executor_svc.worker.values.arguments import tensors_of

# An API with a small share of the budget gets fewer seeds, and fewer tries for each partner.
_MINOR_WEIGHT, _MINOR_CANDIDATES = 0.3, 3
_NEW_SEEDS = 3
_GROUPS_AT_ONCE = 12
# Once a source has taken this long, each further candidate gets a single input.
_EFFORT_SECONDS = 5.0
# After so many times as long, an inferred relation is tried only if it may cover its partner.
_PATIENCE = 3
_ALWAYS_TRIED_EVERY = 2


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
    ordered.sort(key=lambda slots: _urgency(request.candidates[slots[0]]))
    reached = [n for n, slots in enumerate(ordered) if any(d.slot in slots for d in deaths)]
    resumed = max(reached, default=0) // _GROUPS_AT_ONCE * _GROUPS_AT_ONCE
    for start in range(resumed, len(ordered), _GROUPS_AT_ONCE):
        yield verifier.verify_groups(ordered[start : start + _GROUPS_AT_ONCE])


def _urgency(candidate: Relation) -> tuple[bool, bool]:
    """Later ones may be hurried. A reference needs several inputs, and shares no kernel."""
    return candidate.origin != REFERENCE, not candidate.declared


class Verifier:
    def __init__(self, runtime: Runtime, request: VerifyRequest, deaths: list[Death]) -> None:
        self._runtime, self._request = runtime, request
        self._dead = {(death.step, death.slot) for death in deaths}
        self.is_minor = not request.paper and request.source.weight < _MINOR_WEIGHT
        seconds = min(request.seconds or _EFFORT_SECONDS, _EFFORT_SECONDS)
        seconds += runtime.adapter.compile_seconds / _PATIENCE / 3
        self._effort, self._patience = Effort(seconds), Effort(_PATIENCE * seconds)
        self._source_seconds = math.inf
        self._sides = source_sides(runtime, request.source)
        self._inputs = varied_inputs(runtime.adapter, request, self.is_minor)
        self._own_inputs = len(self._inputs)
        if any(candidate.library for candidate in request.candidates):
            self._inputs += inputs_for_counterparts(runtime.adapter, request)
        self._outcomes: dict[int, Outcome] = {}
        self.traits = self._measure()
        self._source = replace(request.source, traits=(*request.source.traits, *self.traits))
        self._seeds: list[Seed] = []
        self._is_hurried, self._new_seeds = False, 0
        self._called: set[str] = set()
        # For each twin, whether any of its forms so far has run.
        self._twin_runs: dict[str, bool] = {}
        # The signatures and libraries that have a value relation. One counterpart is enough.
        self._matched: set[tuple[int, str]] = set()
        self._gaps: list[Gap] = []
        # Why the best candidate of the current group is no value relation.
        self._why_not = ""
        self.found: list[Disagreement] = []

    def note_fault(self, index: int, slot: int, outcome: Outcome) -> None:
        """A partner that fails a check here may never be verified, and so never be fuzzed."""
        fault = checks.fault_of(outcome)
        if fault is None or outcome.status is Status.TIMEOUT:
            return
        relation = None if slot == SOURCE else self._request.candidates[slot]
        self._report(self._inputs[index], relation, *fault)

    def verify_groups(self, groups: list[list[int]]) -> VerifyResponse:
        self._seeds, self._called, self.found, self._gaps = [], set(), [], []
        kept = tuple(filter(None, map(self._best_of, groups)))
        called = tuple(sorted(self._called))
        return VerifyResponse(
            kept, tuple(self._seeds), tuple(self.found), (), called, tuple(self._gaps)
        )

    def _report(self, given: Input, relation: Relation | None, fault: Fault, symptom: str) -> None:
        group = group_near(self._source, given.seed, fault, symptom, given.arguments)
        self.found.append(
            Disagreement(
                f"{owner_of(relation)} {group}",
                fault,
                given.seed.signature,
                given.arguments,
                given.seed.arguments,
                (given.change,) if given.change else (),
                relation,
                on_right=relation is not None and fault is not Fault.VALUE,
            )
        )

    def _best_of(self, slots: list[int]) -> Relation | None:
        """The first value relation, or else the first status relation."""
        kept: Relation | None = None
        self._is_hurried, self._new_seeds, self._why_not = self._effort.is_spent(), 0, ""
        first = self._request.candidates[slots[0]]
        if first.library and (first.signature, first.library) in self._matched:
            return None
        is_needed = first.declared or first.partner in self._request.uncovered
        if self._is_hurried and self._patience.is_spent() and not first.library:
            slots = slots[: int(is_needed)]
        for slot in slots:
            relation = self._verified(slot)
            if relation and relation.kind is RelationKind.VALUE:
                return relation
            kept = kept or relation
        if first.declared and self._why_not:
            self._gaps.append(gap_of(first, self._why_not))
        return kept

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
        by_value = by_value or pair.ignores_result
        if candidate.twin:
            if pair.twin is None or not pair.twin.wants(self._source):
                return None
            if pair.setting and self._runtime.adapter.device != "cpu":
                return None
            # Trying it here would cost compilations that the first batch may not come to use.
            is_costly = self._request.seconds and self._runtime.adapter.compile_seconds
            is_rare = is_costly and pair.every > _ALWAYS_TRIED_EVERY
            if by_value and (candidate.slow or pair.setting or is_rare):
                return candidate
        if pair.by_value and not by_value:
            self._why_not = "equal calls need not give equal results"
            return None
        if any(dead == slot for _, dead in self._dead):
            self._why_not = self._why_not or "a call of it ended the process"
            return None
        tally = self._tally(slot, pair, by_value)
        if candidate.twin and (tally.succeeded or tally.refusal):
            self._twin_runs[candidate.twin] = (
                self._twin_runs.get(candidate.twin) or tally.succeeded > 0
            )
        if candidate.declared:
            self._why_not = self._why_not or tally.why_not_by_value()
        if tally.holds_by_value():
            # Later cases may never come back to these inputs.
            for given, symptom in tally.disputed:
                self._report(given, replace(candidate, agreed=tally.agreed), Fault.VALUE, symptom)
            self._matched.add((candidate.signature, candidate.library))
            kind, agreed = RelationKind.VALUE, tally.agreed
        elif tally.holds_by_status():
            kind, agreed = RelationKind.STATUS, tally.succeeded
        else:
            return None
        declared = candidate.declared and (kind is RelationKind.VALUE or not by_value)
        excluded = tuple(dict.fromkeys(tally.excluded))
        # What was timed here is then the compiler, which later cases of that shape do not need.
        is_compiled = pair.twin and self._runtime.adapter.compile_seconds
        is_timed = self._request.seconds and not is_compiled
        rarity = tally.rarity(self._source_seconds) if is_timed else 0
        return replace(
            candidate, kind=kind, agreed=agreed, declared=declared, excluded=excluded, rarity=rarity
        )

    def _tally(self, slot: int, pair: Pair, by_value: bool) -> Tally:
        relation = pair.relation
        tally = (
            CounterpartTally(pair, by_value)
            if relation.library
            else Tally(pair, by_value, self._request.paper, self._twin_runs.get(relation.twin))
        )
        ends = (self._own_inputs, len(self._inputs)) if relation.library else (0, self._own_inputs)
        for index in range(*ends):
            given = self._inputs[index]
            arguments = given.arguments
            if given.seed.signature != relation.signature:
                continue
            if tally.is_settled(bool(given.change), self._is_hurried):
                break
            if not (pair.applies(arguments, tensors_of(arguments)) and tally.wants(given)):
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
                tally.add_success(given, left, right, time.perf_counter() - started)
                self._note_call(pair, arguments)
            else:
                tally.add_refusal(given, right)
        return tally

    def _note_call(self, pair: Pair, arguments: Arguments) -> None:
        relation = pair.relation
        if relation.twin or pair.is_outside:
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
