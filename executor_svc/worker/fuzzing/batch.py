"""The hot loop: draw a case, run the source, run each partner, compare."""

from __future__ import annotations

import re
import time
from collections import Counter
from collections.abc import Iterator

from deeprel.model.api import Seed
from deeprel.model.expr import Arguments, Tensor
from deeprel.model.finding import Disagreement, Fault, Outcome, Status
from deeprel.model.jobs import Counts, FuzzRequest, FuzzResponse
from executor_svc.worker.board import CALLING, INDEX, MAX_RELATIONS, SLOT, SOURCE, Death
from executor_svc.worker.fuzzing.cases import ACCEPTED, REJECTED, Case, Cases
from executor_svc.worker.fuzzing.corners import EXTREME_CLASSES
from executor_svc.worker.fuzzing.groups import group_of, owner_of
from executor_svc.worker.fuzzing.moves import lead_tensor
from executor_svc.worker.fuzzing.notes import Notes
from executor_svc.worker.judging import checks, status
from executor_svc.worker.judging.compare import Difference, difference
from executor_svc.worker.judging.conflict import Conflict
from executor_svc.worker.judging.explain import explain
from executor_svc.worker.judging.features import features
from executor_svc.worker.judging.pair import Pair, source_sides, tensors_of
from executor_svc.worker.runtime import Runtime

# Positions in `Counts`.
CASES, VALID, PAIR_TESTS, RANDOM, RANDOM_VALID, RANDOM_DISTINCT, DEATHS = range(7)
# How long a call may take. One with extreme arguments is never called a hang, so it gets little.
SECONDS, EXTREME_SECONDS, SLOW_SECONDS = 1.5, 0.15, 90.0
_EXTREME = tuple(f":{name}" for name in EXTREME_CLASSES)
# Status partners seldom tell anything new, so they run on one case in so many. Only a campaign
# with time to spare gives a source thousands of cases, and from there on they always run.
_STATUS_EVERY, _SPARE_FROM = 8, 2000
# A group that was explained this often is only sampled from then on.
_ALWAYS_EXPLAINED, _SAMPLED_EVERY = 4, 16
_STEADY_EVERY = 5
_MAX_COMPARED_BYTES = 1 << 17
_NEW_CORPUS = 6
_FREE_REPEATS = 8
_STRESS_CASES, _STRESS_REPEATS = 48, 12

Payload = tuple[FuzzRequest, tuple[str, ...]]


def run_batch(runtime: Runtime, payload: Payload, deaths: list[Death]) -> Iterator[FuzzResponse]:
    """Yields each disagreement at once, since the next case may kill the child."""
    request, notes = payload
    batch = Batch(runtime, request, notes, resumed=bool(deaths))
    start, end = request.start, request.start + request.count
    seconds = request.seconds + runtime.adapter.compile_seconds
    deadline = time.monotonic() + seconds if request.seconds else float("inf")
    if deaths:
        batch.record_death(deaths[-1])
        start += runtime.board.counts[CASES]
        yield batch.news()
    for index in range(start, end):
        if index > request.start and time.monotonic() > deadline:
            break
        batch.try_case(index)
        if batch.found:
            yield batch.news()
        if batch.is_exhausted():
            break
    yield batch.summary()


def stress(
    runtime: Runtime, payload: tuple[Payload, int, int, int], deaths: list[Death]
) -> Iterator[None]:
    """Repeats the cases up to a death, the last first, to find the one that damaged the heap."""
    (request, notes), first, last, slot = payload
    batch = Batch(runtime, request, notes, resumed=True)
    batch.repeat_case(last, slot)
    for index in range(last, max(first, last - _STRESS_CASES) - 1, -1):
        batch.repeat_case(index, SOURCE)
    yield from ()


class Batch:
    def __init__(
        self, runtime: Runtime, request: FuzzRequest, notes: tuple[str, ...], resumed: bool
    ) -> None:
        self.runtime, self.request, self.board = runtime, request, runtime.board
        self.notes = Notes((*request.learned, *notes))
        if not resumed:
            flags = self.notes.flags()
            self.board.flags[: len(flags)] = flags
        self.cases = Cases(runtime.adapter, request, self.board.flags)
        self.found: list[Disagreement] = []
        self._sides = source_sides(runtime, request.source)
        self._pairs: list[list[tuple[int, Pair]]] = [[] for _ in self._sides]
        self._by_slot: dict[int, Pair] = {}
        for slot, relation in enumerate(request.relations[:MAX_RELATIONS]):
            if relation.slow == request.slow:
                pair = Pair(runtime, request.source, relation, self._sides[relation.signature])
                self._by_slot[slot] = pair
                if not self.notes.has_dropped(_owner(pair)):
                    self._pairs[relation.signature].append((slot, pair))
        self._repeatable = checks.UNREPEATABLE.isdisjoint(request.source.traits)
        self._has_promises = not request.paper and checks.has_promises(request.source)
        self._missing_kernel = re.compile(runtime.adapter.missing_kernel)
        self._dismissed: Counter[str] = Counter()
        self._explained: dict[str, tuple[int, str]] = {}
        self._identities: set[int] = set()
        self._novel: dict[str, Case] = {}

    def try_case(self, index: int) -> None:
        board, counts = self.board, self.board.counts
        board.cells[INDEX], board.cells[SLOT] = index, SOURCE
        counts[CASES] += 1
        case = self._drawn(index)
        self._allow(case)
        if case.is_random:
            counts[RANDOM] += 1
            counts[RANDOM_DISTINCT] += self._is_distinct(case.arguments)
        outcome = self._sides[case.seed.signature].run(case.arguments)
        valid = outcome.status is Status.SUCCESS
        if index < self.cases.systematic:
            board.flags[index] = ACCEPTED if valid else REJECTED
        counts[VALID] += valid
        counts[RANDOM_VALID] += valid and case.is_random
        if self._has_promises:
            self._check_promises(case, outcome)
        if not valid and outcome.status is not Status.EXCEPTION:
            self._check_alone(case, outcome)
            return
        comparable = valid and not self._check_alone(case, outcome)
        if comparable and not self.request.paper:
            if _is_large(outcome):
                return
            # Accepted moves with new contents seldom read anything new.
            is_due = not case.is_random or index % _STEADY_EVERY == 0
            comparable = self._repeatable and (not is_due or self._is_steady(case, outcome))
            if is_due:
                self._consider_keeping(case, outcome)
        self._run_partners(index, case, outcome, comparable)

    def repeat_case(self, index: int, slot: int) -> None:
        self.board.cells[INDEX], self.board.cells[SLOT] = index, slot
        case = self._drawn(index)
        self._allow(case)
        pair = self._by_slot.get(slot)
        for _ in range(_STRESS_REPEATS):
            for side in (pair.left, pair.right) if pair else (self._sides[case.seed.signature],):
                side.run(case.arguments)

    def record_death(self, death: Death) -> None:
        case, pair = self._drawn(death.step), self._by_slot.get(death.slot)
        outcome = death.outcome
        self.board.counts[DEATHS] += 1
        found = checks.fault_of(outcome) if death.stage == CALLING else None
        plausible = features(case.arguments) <= {"empty", "scalar", "negative zero"}
        # Confirming a hang takes seconds, so a partner's is left to that API's own batches.
        is_own_hang = plausible and not _is_extreme(case) and (pair is None or pair.twin)
        if found and (found[0] is Fault.CRASH or is_own_hang):
            self._report(case, pair, *found, death=outcome)
        costly = outcome.status is not Status.CRASH
        blamed = [label for label in case.changes if label.endswith(_EXTREME)] if costly else []
        # The published mutations have no classes fine enough to avoid for a mere crash.
        avoidable = case.changes if costly or not self.request.paper else ()
        self.notes.add_death(death.step, _owner(pair), blamed or avoidable, costly)

    def is_exhausted(self) -> bool:
        """An API with few possible inputs soon draws only repeats."""
        counts = self.board.counts
        repeats = counts[RANDOM] - counts[RANDOM_DISTINCT]
        return not self.request.paper and repeats > _FREE_REPEATS + counts[RANDOM_DISTINCT] // 4

    def news(self) -> FuzzResponse:
        found, self.found = tuple(self.found), []
        return FuzzResponse(Counts(), found, learned=self.notes.take_new())

    def summary(self) -> FuzzResponse:
        request, systematic = self.request, self.cases.systematic
        reached = request.start + self.board.counts[CASES]
        if request.start < systematic:
            self.notes.add_flags(bytes(self.board.flags[: min(reached, systematic)]))
        novel = list(self._novel.items())
        kept = novel[:: -(-len(novel) // _NEW_CORPUS) or 1]
        corpus = tuple(
            Seed(request.source.name, case.seed.signature, case.arguments, "mutation")
            for note, case in kept
            if self.notes.add(note)
        )
        return FuzzResponse(
            Counts(),
            corpus=corpus,
            learned=self.notes.take_new(),
            dismissed=dict(self._dismissed),
            systematic_left=max(0, systematic - reached),
        )

    def _drawn(self, index: int) -> Case:
        case = self.cases[index]
        if self.notes.avoids(case.changes):
            # Another draw takes its place, so that counts stay true and indices dense.
            for attempt in range(1, 4):
                case = self.cases[index + attempt * 1_000_000_007]
                if not self.notes.avoids(case.changes):
                    return case
            return Case(case.seed, case.seed.arguments)
        return case

    def _allow(self, case: Case) -> None:
        if self.request.slow:
            self.board.allow(SLOW_SECONDS)
        else:
            self.board.allow(EXTREME_SECONDS if _is_extreme(case) else SECONDS)

    def _is_distinct(self, arguments: Arguments) -> bool:
        values = [
            (v.shape, v.dtype, v.data) if type(v) is Tensor else repr(v) for v in arguments.values()
        ]
        before = len(self._identities)
        self._identities.add(hash((*arguments, *values)))
        return len(self._identities) > before

    def _check_alone(self, case: Case, outcome: Outcome, pair: Pair | None = None) -> bool:
        found = checks.fault_of(outcome)
        if found:
            self._report(case, pair, *found)
        return found is not None

    def _check_promises(self, case: Case, outcome: Outcome) -> None:
        lacks_kernel = bool(outcome.message and self._missing_kernel.search(outcome.message))
        broken = checks.broken_promise(
            self.request.source, case.seed.signature, case.arguments, outcome, lacks_kernel
        )
        is_only_change = len(case.changes) == 1 and (
            not lacks_kernel or "*:dtype-" in case.changes[0]
        )
        if broken and is_only_change:
            self._report(case, None, Fault.DOC, broken)

    def _is_steady(self, case: Case, outcome: Outcome) -> bool:
        """Whether the source gives the same result again, on a heap full of other bytes."""
        if self.request.slow or self.request.paper:
            return True
        side = self._sides[case.seed.signature]
        again = checks.run_filled(side, case.arguments, checks.HEAP_FILLS[1])
        if not difference(outcome.value, again.value):
            return True
        wanted = self.notes.wants("", group_of(Fault.UNSTABLE, "heap", case.arguments))
        if wanted and checks.instability(side, case.arguments):
            self._report(case, None, Fault.UNSTABLE, "heap")
        return False

    def _consider_keeping(self, case: Case, outcome: Outcome) -> None:
        lead, result = lead_tensor(case.arguments), outcome.value
        if lead is None or not 0 < lead.size <= 256 or _is_extreme(case):
            return
        gives = (result.dtype, len(result.shape)) if type(result) is Tensor else ()
        scalars = [v for v in case.arguments.values() if type(v) in (bool, str)]
        takes = (lead.dtype, len(lead.shape), lead.form, len(case.arguments))
        note = f"outcome\t{takes}{scalars}{gives}"
        if not self.notes.knows(note):
            self._novel.setdefault(note, case)

    def _run_partners(self, index: int, case: Case, outcome: Outcome, comparable: bool) -> None:
        arguments, paper = case.arguments, self.request.paper
        tensors = tensors_of(arguments)
        for slot, pair in self._pairs[case.seed.signature]:
            turn = index + slot
            if pair.twin:
                # Another back end has checks of its own, so it also gets what the source rejects.
                due = turn % pair.every == 0 and (comparable or pair.setting)
            elif paper or index >= _SPARE_FROM or (pair.by_value and comparable):
                due = turn % pair.every == 0
            else:
                due = turn % (_STATUS_EVERY * pair.every) == 0 or status.may_be_a_fault(
                    pair, case.changes
                )
            if not due or not pair.applies(arguments, tensors):
                continue
            self.board.cells[SLOT] = slot
            left = outcome if pair.left is pair.source else pair.left.run(arguments)
            if left is not outcome and left.status is not Status.SUCCESS:
                self._check_alone(case, left, pair)
                continue
            right = pair.right.run(arguments)
            self.board.counts[PAIR_TESTS] += 1
            if self._check_alone(case, right, pair):
                if right.status is Status.CRASH:
                    self.notes.add_death(index, _owner(pair), case.changes, costly=False)
                continue
            if left.status is not right.status:
                self._compare_statuses(case, pair, left, right)
            elif left.status is Status.SUCCESS:
                by_value = pair.by_value and comparable
                found = difference(left.value, right.value, pair.same_dtype) if by_value else None
                if not found:
                    self.board.agreed[slot] += 1
                elif not case.is_random or self._is_steady(case, outcome):
                    self._compare_values(case, pair, found)

    def _compare_statuses(self, case: Case, pair: Pair, left: Outcome, right: Outcome) -> None:
        if pair.twin or {left.status, right.status} != {Status.SUCCESS, Status.EXCEPTION}:
            return
        accepted, excuse = left.status is Status.SUCCESS, ""
        if not self.request.paper:
            excuse = status.explain_status(pair, case.changes, case.arguments, left, right)
        if excuse:
            self._dismissed[excuse] += 1
        else:
            self._report(case, pair, Fault.STATUS, "accepts" if accepted else "rejects")

    def _compare_values(self, case: Case, pair: Pair, found: Difference) -> None:
        group = group_of(Fault.VALUE, found.symptom, case.arguments)
        if not self.notes.wants(_owner(pair), group):
            return
        key = _owner(pair) + group
        times, excuse = self._explained.get(key, (0, ""))
        if not self.request.paper and (times < _ALWAYS_EXPLAINED or times % _SAMPLED_EVERY == 0):
            excuse = explain(Conflict(pair, case.arguments, found))
        if excuse:
            self._explained[key] = times + 1, excuse
            self._dismissed[excuse] += 1
        else:
            self._report(case, pair, Fault.VALUE, found.symptom)

    def _report(
        self,
        case: Case,
        pair: Pair | None,
        fault: Fault,
        symptom: str,
        death: Outcome | None = None,
    ) -> None:
        owner, group = _owner(pair), group_of(fault, symptom, case.arguments)
        if self.notes.wants(owner, group):
            self.notes.add_group(owner, group)
            self.found.append(
                Disagreement(
                    f"{owner} {group}",
                    fault,
                    case.seed.signature,
                    case.arguments,
                    case.seed.arguments,
                    case.changes,
                    pair.relation if pair else None,
                    on_right=pair is not None and fault not in (Fault.VALUE, Fault.STATUS),
                    death=death,
                )
            )


def _owner(pair: Pair | None) -> str:
    return owner_of(pair.relation if pair else None)


def _is_extreme(case: Case) -> bool:
    return any(label.endswith(_EXTREME) for label in case.changes)


def _is_large(outcome: Outcome) -> bool:
    """Comparing it would take the time of a thousand small cases."""
    results = outcome.value if type(outcome.value) in (list, tuple) else [outcome.value]
    return any(
        type(item) is Tensor and (len(item.data) > _MAX_COMPARED_BYTES or item.size > 1 << 15)
        for item in results
    )
