"""The suites `accuracy`, `laws` and `models`: which API or law gets the next round."""

import fnmatch
import heapq
import math
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from coordinator.campaign import policy
from coordinator.campaign.catalog import Catalog
from coordinator.campaign.context import Context
from coordinator.campaign.settings import chosen_suites
from coordinator.campaign.triage import Triage
from coordinator.campaign.workers import Workers
from coordinator.errors import Refusal
from coordinator.store.checks import add_checks
from coordinator.store.relations import relation_key
from coordinator.store.tables import SourceRow
from deeprel.model.excerpt import excerpt
from deeprel.model.finding import ACCURACY, LAWS, MODELS
from deeprel.v1.executor_pb2 import StudyRequest, StudyResponse
from deeprel.v1.store_pb2 import StoredMemory, StoredRelations


class Studies:
    def __init__(
        self,
        context: Context,
        catalog: Catalog,
        workers: Workers,
        triage: Triage,
        studied: Callable[[SourceRow], None],
    ) -> None:
        self._context, self._catalog, self._workers = context, catalog, workers
        self._triage, self._studied = triage, studied
        self._settings = context.campaign.settings
        self._rows = {row.name: row for row in context.journal.load(SourceRow)}
        # For each suite, its subjects by the round that they are due and then by their place.
        self._queues: dict[str, list[tuple[int, int, str]]] = {}
        suites = chosen_suites(self._settings)
        listers = {ACCURACY: self._functions, LAWS: self._laws, MODELS: self._model_apis}
        for suite, subjects in listers.items():
            if suite in suites:
                self._queues[suite] = []
                for place, subject in enumerate(subjects()):
                    self._queue(suite, place, subject)
        are_alone = self._queues.keys() >= set(suites)
        is_idle = not any(name.partition(":")[0] in self._queues for name in self._rows)
        if are_alone and is_idle and not any(self._queues.values()):
            raise Refusal(
                f"The suite {suites[0]} has nothing for the chosen APIs of this target. "
                "Leave out --suite, or choose other APIs."
            )

    @property
    def suites(self) -> list[str]:
        return list(self._queues)

    def start_round(self, suite: str) -> bool:
        if not self._queues[suite]:
            return False
        number, place, subject = heapq.heappop(self._queues[suite])
        if suite == LAWS:
            self._workers.shares.note_first_pass(suite, not number)
        if number:
            self._workers.shares.note_second_round(suite)
        request = StudyRequest(random_seed=self._context.random_seed, round=number)
        if suite == LAWS:
            request.law = subject
        elif suite == MODELS:
            request.models_of = subject
        else:
            request.accuracy_of.api.CopyFrom(self._catalog.apis[subject])
            request.accuracy_of.seeds.extend(self._catalog.first_seeds(subject))
        self._workers.send(suite, request, partial(self._record, suite, place, subject), subject)
        return True

    def _functions(self) -> list[str]:
        catalog = self._catalog
        names = [
            name
            for name in catalog.sources()
            if any(seed.result_kind.startswith("tensor") for seed in catalog.first_seeds(name))
        ]
        return self._in_order(names) if self._context.described.has_references else []

    def _model_apis(self) -> list[str]:
        return self._in_order(self._catalog.chosen) if self._context.described.backends else []

    def _in_order(self, names: Iterable[str]) -> list[str]:
        """Those that models use most come first, mixed so that a short campaign meets all sorts."""

        def order(name: str) -> tuple[float, int]:
            mixed = zlib.crc32(f"{self._settings.random_seed} {name}".encode())
            return -self._catalog.apis[name].weight, mixed

        return sorted(names, key=order)

    def _laws(self) -> Iterator[str]:
        """A law may be about an API that the catalog lacks, such as one that takes a random key."""
        settings, sources = self._settings, set(self._catalog.sources())
        for law in self._context.described.laws:
            is_source = not sources.isdisjoint(map(self._catalog.resolve, law.apis))
            is_named = any(fnmatch.filter(law.apis, pattern) for pattern in settings.apis)
            is_chosen = is_source or is_named or not (settings.apis or settings.only_seeds)
            if is_chosen and not any(fnmatch.filter(law.apis, glob) for glob in settings.skip):
                yield law.name

    def _queue(self, suite: str, place: int, subject: str) -> None:
        row = self._rows.get(f"{suite}:{subject}")
        number, cases = row.batches if row else 0, self._settings.cases
        most = math.ceil(cases / policy.CASES_PER_STUDY) if cases else math.inf
        has_more = row is None or StoredRelations.FromString(row.relations).relations
        if has_more and number < most:
            heapq.heappush(self._queues[suite], (number, place, subject))

    def _record(self, suite: str, place: int, subject: str, response: StudyResponse | None) -> None:
        name, response = f"{suite}:{subject}", response or StudyResponse()
        row = self._rows.setdefault(name, SourceRow(campaign=self._context.campaign.id, name=name))
        self._context.journal.add(row)
        row.batches += 1
        stored, memory = (
            StoredRelations.FromString(row.relations),
            StoredMemory.FromString(row.memory),
        )
        known = {relation.call: relation for relation in stored.relations}
        for relation in response.relations:
            if relation.call in known:
                known[relation.call].agreed += relation.agreed
            else:
                stored.relations.append(relation)
                self._context.campaign.stats.relations += 1
        if response.findings:
            stored.gave_findings[:] = map(relation_key, stored.relations)
        if not stored.gaps:
            stored.gaps.extend(response.gaps)
        for gap in stored.gaps:
            gap.reason = excerpt(gap.reason, policy.GAP_REASON_LENGTH)
        add_checks(memory.checks, response.counts, response.dismissed, response.compared)
        row.relations, row.memory = stored.SerializeToString(), memory.SerializeToString()
        if suite == MODELS and response.counts.valid_cases:
            self._catalog.cover(subject)
        self._studied(row)
        self._context.add_counts(response.counts, response.dismissed)
        self._triage.add_findings(name, response.findings)
        self._queue(suite, place, subject)
