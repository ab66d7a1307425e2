"""The hot loop: draw a case, run the source, run each partner, compare."""

from __future__ import annotations

import time
from collections.abc import Iterator
from functools import partial

from deeprel.model.api import Seed
from deeprel.model.expr import Tensor
from deeprel.model.finding import Fault, Outcome, Status
from deeprel.model.jobs import Counts, FuzzRequest, FuzzResponse
from deeprel.model.notes import OutcomeSeen
from executor_svc.worker.generate.cases import ACCEPTED, REJECTED, Case, Cases
from executor_svc.worker.generate.corners import EXTREME_CLASSES
from executor_svc.worker.generate.labels import aims_at_a_check
from executor_svc.worker.generate.real_sizes import REAL_SIZE
from executor_svc.worker.oracle import checks, status
from executor_svc.worker.oracle.pair import Pair, source_sides
from executor_svc.worker.run.board import CALLING, INDEX, MAX_RELATIONS, SLOT, SOURCE, Death
from executor_svc.worker.run.runtime import Runtime
from executor_svc.worker.search.aliases import repeated_relations
from executor_svc.worker.search.coverage import TOO_LARGE, TOO_SLOW, UNSTEADY, CoverageRecorder
from executor_svc.worker.search.gaps import always_raises, gap_of
from executor_svc.worker.search.notes import Notes
from executor_svc.worker.search.screen import Screen, owner
from executor_svc.worker.values.arguments import kind_of, lead_tensor, tensors_of
from executor_svc.worker.values.features import EXTREME, NOT_FINITE, features, may_take_long

# Positions in `Counts`.
CASES, VALID, PAIR_TESTS, RANDOM, RANDOM_VALID, RANDOM_DISTINCT, DEATHS = range(7)
# How long a call may take. One with extreme arguments is never called a hang, so it gets little.
SECONDS, EXTREME_SECONDS, SLOW_SECONDS = 1.5, 0.15, 90.0
_EXTREME = tuple(f":{name}" for name in EXTREME_CLASSES)
# Status partners seldom tell anything new, so they run on one case in so many. Only a campaign
# with time to spare gives a source thousands of cases, and from there on they always run.
_STATUS_EVERY, _SPARE_FROM = 8, 2000
_STEADY_EVERY = 5
# A call in another process costs ten of the library's own, and tells little new by then.
_OUTSIDE_EVERY = 4
# Under a budget, the relations of one case may take so long together.
_CASE_SECONDS = 0.5
_MAX_COMPARED_BYTES = 1 << 17
_NEW_CORPUS, _MOST_WATCHED = 6, 16
# Of the time that one call may take to compile, a batch gets this much on top of its own.
_COMPILING_SHARE = 0.4
_FREE_REPEATS = 8
_ODD = frozenset((*NOT_FINITE, *EXTREME, "empty"))
_STRESS_CASES, _STRESS_REPEATS = 48, 12

Payload = tuple[FuzzRequest, tuple[str, ...]]


def run_batch(runtime: Runtime, payload: Payload, deaths: list[Death]) -> Iterator[FuzzResponse]:
    """Yields each disagreement at once, since the next case may kill the child."""
    request, notes = payload
    batch = Batch(runtime, request, notes, resumed=bool(deaths))
    start, end = request.start, request.start + request.count
    seconds = request.seconds + runtime.adapter.compile_seconds * _COMPILING_SHARE
    deadline = time.monotonic() + seconds if request.seconds else float("inf")
    if deaths:
        batch.record_death(deaths[-1])
        start += runtime.board.counts[CASES]
        yield batch.news()
    for index in range(start, end):
        if index > request.start and time.monotonic() > deadline:
            break
        batch.try_case(index)
        if batch.screen.found or batch.coverage.is_due:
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
        self._sides = source_sides(runtime, request.source)
        self.screen = Screen(runtime, request, self.notes, self._sides)
        self.coverage = CoverageRecorder(request.source, expects_deaths=resumed)
        self._pairs: list[list[tuple[int, Pair]]] = [[] for _ in self._sides]
        self._by_slot: dict[int, Pair] = {}
        repeats = repeated_relations(runtime, request) if request.paper else set()
        for slot, relation in enumerate(request.relations[:MAX_RELATIONS]):
            if relation.slow == request.slow and slot not in repeats:
                pair = Pair(runtime, request.source, relation, self._sides[relation.signature])
                self._by_slot[slot] = pair
                if not self.notes.has_dropped(owner(pair)):
                    self._pairs[relation.signature].append((slot, pair))
        self._repeatable = checks.UNREPEATABLE.isdisjoint(request.source.traits)
        # Whether the source accepted each random case so far.
        self._accepted: dict[int, bool] = {}
        is_timed = request.seconds and not (request.slow or runtime.adapter.compile_seconds)
        self._case_seconds = _CASE_SECONDS if is_timed else float("inf")
        self._kinds: set[object] = set()
        self._refusals: dict[int, Outcome] = {}
        self._novel: dict[OutcomeSeen, Case] = {}
        self._new_kernels: dict[OutcomeSeen, Case] = {}

    def try_case(self, index: int) -> None:
        board, counts = self.board, self.board.counts
        board.cells[INDEX], board.cells[SLOT] = index, SOURCE
        counts[CASES] += 1
        case = self._drawn(index)
        self._allow(case)
        if not case.is_random:
            valid = self._run(index, case)
        else:
            counts[RANDOM] += 1
            identity = _identity(case)
            if identity not in self._accepted:
                counts[RANDOM_DISTINCT] += 1
                self._accepted[identity] = self._run(index, case)
            valid = self._accepted[identity]
        counts[VALID] += valid
        counts[RANDOM_VALID] += valid and case.is_random

    def repeat_case(self, index: int, slot: int) -> None:
        self.board.cells[INDEX], self.board.cells[SLOT] = index, slot
        case = self._drawn(index)
        self._allow(case)
        pair = self._by_slot.get(slot)
        case = _as_given_to(pair, case, index + slot)
        for _ in range(_STRESS_REPEATS):
            for side in (pair.left, pair.right) if pair else (self._sides[case.seed.signature],):
                side.run(case.arguments)

    def record_death(self, death: Death) -> None:
        case, pair = self._drawn(death.step), self._by_slot.get(death.slot)
        case, outcome = _as_given_to(pair, case, death.step + death.slot), death.outcome
        self.board.counts[DEATHS] += 1
        found = checks.fault_of(outcome) if death.stage == CALLING else None
        plausible = features(case.arguments) <= {"empty", "scalar", "negative zero"}
        plausible = plausible and not may_take_long(case.arguments)
        # Confirming a hang takes seconds, so a partner's is left to that API's own batches.
        is_own_hang = plausible and not _is_extreme(case) and (pair is None or pair.twin)
        if found and (found[0] is Fault.CRASH or is_own_hang):
            self.screen.report(case, pair, *found)
        costly = outcome.status is not Status.CRASH
        blamed = [label for label in case.changes if label.endswith(_EXTREME)] if costly else []
        # The published mutations have no classes fine enough to avoid for a mere crash.
        avoidable = case.changes if costly or not self.request.paper else ()
        self.notes.add_death(death.step, owner(pair), blamed or avoidable, costly)

    def is_exhausted(self) -> bool:
        """An API with few possible inputs soon draws only repeats."""
        counts = self.board.counts
        repeats = counts[RANDOM] - counts[RANDOM_DISTINCT]
        return not self.request.paper and repeats > _FREE_REPEATS + counts[RANDOM_DISTINCT] // 4

    def news(self) -> FuzzResponse:
        found, self.screen.found = tuple(self.screen.found), []
        learned, compared = self.notes.take_new(), self.coverage.take()
        return FuzzResponse(Counts(), found, learned=learned, compared=compared)

    def summary(self) -> FuzzResponse:
        request, systematic = self.request, self.cases.systematic
        reached = request.start + self.board.counts[CASES]
        if request.start < systematic:
            self.notes.add_flags(bytes(self.board.flags[: min(reached, systematic)]))
        novel = list(self._novel.items())
        kept = list(self._new_kernels.items())[:_NEW_CORPUS]
        kept += novel[:: -(-len(novel) // _NEW_CORPUS) or 1]
        corpus = tuple(
            Seed(request.source.name, case.seed.signature, case.arguments, "mutation")
            for note, case in kept
            if self.notes.add(note)
        )
        return FuzzResponse(
            Counts(),
            corpus=corpus,
            learned=self.notes.take_new(),
            dismissed=dict(self.screen.dismissed),
            systematic_left=max(0, systematic - reached),
            gaps=tuple(
                gap_of(request.relations[slot], always_raises(outcome))
                for slot, outcome in self._refusals.items()
                if not self.board.agreed[slot]
            ),
            compared=self.coverage.take(),
        )

    def _run(self, index: int, case: Case) -> bool:
        outcome = self._sides[case.seed.signature].run(case.arguments)
        valid = outcome.status is Status.SUCCESS
        if index < self.cases.systematic:
            self.board.flags[index] = ACCEPTED if valid else REJECTED
        self.coverage.start_case(case.seed.signature, case.arguments, outcome)
        self._check(index, case, outcome)
        return valid

    def _check(self, index: int, case: Case, outcome: Outcome) -> None:
        valid = outcome.status is Status.SUCCESS
        self.screen.check_promises(case, outcome)
        if not valid and outcome.status is not Status.EXCEPTION:
            self.screen.check_alone(case, outcome)
            return
        comparable = valid and not self.screen.check_alone(case, outcome)
        if comparable and not self.request.paper:
            if _is_large(outcome, case):
                self.coverage.add_omission(TOO_LARGE)
                return
            # Accepted moves with new contents seldom read anything new.
            is_due = not case.is_random or index % _STEADY_EVERY == 0
            comparable = self._repeatable and (not is_due or self.screen.is_steady(case, outcome))
            if self._repeatable and not comparable:
                self.coverage.add_omission(UNSTEADY)
            if is_due:
                self._consider_keeping(case, outcome)
        self._run_partners(index, case, outcome, comparable)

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

    def _consider_keeping(self, case: Case, outcome: Outcome) -> None:
        lead, result = lead_tensor(case.arguments), outcome.value
        if lead is None or not 0 < lead.size <= 256 or _is_extreme(case):
            return
        gives = (result.dtype, len(result.shape)) if type(result) is Tensor else ()
        scalars = [v for v in case.arguments.values() if type(v) in (bool, str)]
        takes = (lead.dtype, len(lead.shape), lead.form, len(case.arguments))
        note = OutcomeSeen(f"{takes}{scalars}{gives}")
        if self.notes.knows(note) or note in self._novel:
            return
        self._novel[note] = case
        # Watching the kernels costs as much as twenty calls.
        if len(self._new_kernels) >= _NEW_CORPUS or len(self._novel) > _MOST_WATCHED:
            return
        run = partial(self._sides[case.seed.signature].run, case.arguments)
        path = OutcomeSeen(f"{sorted(set(self.runtime.adapter.kernels(run)))}{len(lead.shape)}")
        if not self.notes.knows(path):
            self._new_kernels.setdefault(path, case)

    def _run_partners(self, index: int, case: Case, outcome: Outcome, comparable: bool) -> None:
        arguments, paper = case.arguments, self.request.paper
        tensors = tensors_of(arguments)
        # A user's own example is worth every relation, however costly. So is a rare real size.
        is_example = not case.changes and case.seed.origin == "user"
        is_example = is_example or any(label.startswith(REAL_SIZE) for label in case.changes)
        is_valid = outcome.status is Status.SUCCESS
        is_new_kind = comparable and index < self.cases.systematic and self._is_new_kind(case)
        deadline = time.monotonic() + self._case_seconds
        for slot, pair in self._pairs[case.seed.signature]:
            turn = 0 if is_example or (is_new_kind and pair.is_main_gradient) else index + slot
            if pair.twin:
                # Another back end has checks of its own, so it also gets what the source rejects.
                suits = comparable or pair.setting or (pair.ignores_result and is_valid)
                due = turn % pair.every == 0 and suits
            elif pair.is_outside:
                # Extreme sizes would only end the other process.
                every = pair.every * (_OUTSIDE_EVERY if index >= _SPARE_FROM else 1)
                due = turn % every == 0 and comparable and not _is_extreme(case)
            elif paper or index >= _SPARE_FROM or (pair.by_value and comparable):
                due = turn % pair.every == 0
            else:
                due = turn % (_STATUS_EVERY * pair.every) == 0 or (
                    aims_at_a_check(case.changes) and status.should_check_alike(pair)
                )
            if not due or not pair.applies(arguments, tensors):
                continue
            if time.monotonic() > deadline and case.changes:
                self.coverage.add_omission(TOO_SLOW)
                return
            self.board.cells[SLOT] = slot
            self._compare(index, slot, _as_given_to(pair, case, index + slot), outcome, comparable)

    def _is_new_kind(self, case: Case) -> bool:
        """A derivative has a branch for each kind of call, so none is left to chance."""
        kind = case.seed.signature, kind_of(case.arguments)
        if self.runtime.adapter.compile_seconds or kind in self._kinds:
            return False
        if is_plain := _ODD.isdisjoint(features(case.arguments)):
            self._kinds.add(kind)
        return is_plain

    def _compare(
        self, index: int, slot: int, case: Case, outcome: Outcome, comparable: bool
    ) -> None:
        pair, arguments = self._by_slot[slot], case.arguments
        left = outcome if pair.left is pair.source else pair.left.run(arguments)
        if left is not outcome and left.status is not Status.SUCCESS:
            self.screen.check_alone(case, left, pair)
            self._note_refusal(slot, left)
            return
        right = pair.right.run(arguments)
        self.board.counts[PAIR_TESTS] += 1
        if self.screen.check_alone(case, right, pair):
            if right.status is Status.CRASH:
                self.notes.add_death(index, owner(pair), case.changes, costly=False)
            return
        if left.status is not right.status:
            self.screen.compare_statuses(case, pair, left, right)
            self._note_refusal(slot, right)
        elif left.status is Status.SUCCESS:
            by_value = pair.by_value and (comparable or pair.ignores_result)
            found = pair.compare(arguments, left, right) if by_value else None
            if by_value:
                self.coverage.add_comparison(pair.relation.twin or pair.relation.library)
            if not found:
                self.board.agreed[slot] += 1
            elif not case.is_random or pair.ignores_result or self.screen.is_steady(case, outcome):
                self.screen.compare_values(case, pair, left, right, found)

    def _note_refusal(self, slot: int, outcome: Outcome) -> None:
        relation = self.request.relations[slot]
        if relation.declared and not relation.agreed and outcome.status is not Status.SUCCESS:
            self._refusals.setdefault(slot, outcome)


def _as_given_to(pair: Pair | None, case: Case, turn: int) -> Case:
    arguments = pair.laid_out(case.arguments, turn) if pair else case.arguments
    return case if arguments is case.arguments else case._replace(arguments=arguments)


def _identity(case: Case) -> int:
    values = [v if type(v) is Tensor else repr(v) for v in case.arguments.values()]
    return hash((case.seed.signature, *case.arguments, *values))


def _is_extreme(case: Case) -> bool:
    return any(label.endswith(_EXTREME) for label in case.changes)


def _is_large(outcome: Outcome, case: Case) -> bool:
    """Comparing it would take the time of a thousand small cases. Real sizes are rationed."""
    if any(label.startswith(REAL_SIZE) for label in case.changes):
        return False
    results = outcome.value if type(outcome.value) in (list, tuple) else [outcome.value]
    return any(
        type(item) is Tensor and (len(item.data) > _MAX_COMPARED_BYTES or item.size > 1 << 15)
        for item in results
    )
