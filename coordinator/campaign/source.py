"""A verified source: what its batches have taught, and the request for the next one."""

from collections.abc import Sequence
from dataclasses import dataclass

from coordinator.campaign import policy
from coordinator.relations import is_verified, pack_relations, relation_key, unpack_relations
from coordinator.store.tables import SourceRow
from deeprel.v1.coordinator_pb2 import Settings
from deeprel.v1.executor_pb2 import ExamineRequest, FuzzRequest, FuzzResponse
from deeprel.v1.model_pb2 import RELATION_KIND_STATUS, Api, Disagreement, Relation, Seed

_EXTRA_CASES_FROM = 1 << 40


@dataclass(frozen=True)
class Batch:
    source: "Source"
    count: int
    seconds: float = 0.0
    slow: bool = False
    # It runs beside the source's own batch, on random cases that those never reach.
    extra: bool = False


class Source:
    """Keeps its messages serialized: one that is changed in place never gives memory back."""

    def __init__(self, row: SourceRow, api: Api, seeds: Sequence[Seed], settings: Settings) -> None:
        self.row = row
        self.name = row.name
        self.weight = max(api.weight, policy.LEAST_WEIGHT)
        self.busy = False
        self.is_past_systematic = False
        self._sent = row.batches
        self._paper = settings.paper
        constant = FuzzRequest(
            source=api, seeds=seeds, random_seed=settings.random_seed, paper=settings.paper
        )
        constant.source.traits.extend(row.measured_traits)
        self._api = constant.source.SerializeToString()
        self._constant = constant.SerializeToString()
        self._survey(unpack_relations(row.relations))

    @property
    def is_given_up(self) -> bool:
        return self.row.failures >= policy.FAILURES_PER_SOURCE

    def request(self, batch: Batch) -> FuzzRequest:
        row = self.row
        request = FuzzRequest.FromString(self._constant + row.pool + row.relations + row.memory)
        self._sent += 1
        if batch.extra:
            request.start = _EXTRA_CASES_FROM + self._sent * batch.count
        else:
            request.start = row.next_slow_index if batch.slow else row.next_index
        request.count, request.seconds, request.slow = batch.count, batch.seconds, batch.slow
        return request

    def examine_request(self, case: Disagreement, seconds: float) -> ExamineRequest:
        return ExamineRequest(
            source=Api.FromString(self._api),
            disagreement=case,
            relations=unpack_relations(self.row.relations),
            paper=self._paper,
            seconds=seconds,
        )

    def absorb(self, request: FuzzRequest, response: FuzzResponse) -> None:
        row = self.row
        self._move_on(request, max(response.counts.cases, 1) if request.seconds else request.count)
        if request.slow:
            row.slow_seconds += max(response.seconds, policy.FIRST_BATCH_LEAST_SECONDS)
        else:
            row.seconds += max(response.seconds, policy.FIRST_BATCH_LEAST_SECONDS)
            row.boost = _boost(response)
            self.is_past_systematic = not response.systematic_left
        if response.corpus or response.learned:
            memory = FuzzRequest.FromString(row.memory)
            known = set(memory.learned)
            memory.corpus.extend(response.corpus)
            del memory.corpus[: -policy.CORPUS_SIZE]
            memory.learned.extend(n for n in dict.fromkeys(response.learned) if n not in known)
            row.memory = memory.SerializeToString()
        if any(response.agreed):
            self._add_evidence(request.relations, response.agreed)

    def skip(self, request: FuzzRequest) -> None:
        """Passes over a batch that the executor could not run."""
        self.row.failures += 1
        self._move_on(request, request.count)

    def demote(self, key: str) -> None:
        """Keeps a value relation as a status relation, or drops it if it is a twin."""
        self.row.demoted = sorted({*self.row.demoted, key})
        relations = unpack_relations(self.row.relations)
        for relation in relations:
            if relation_key(relation) == key:
                relation.kind = RELATION_KIND_STATUS
        self._store([r for r in relations if not (r.twin and relation_key(r) == key)])

    def _add_evidence(self, sent: Sequence[Relation], agreed: Sequence[int]) -> None:
        """It is done for every batch, so it copies no message."""
        held = FuzzRequest.FromString(self.row.relations)
        relations = list(held.relations)
        if len(relations) != len(sent):
            # A relation was dropped while the batch ran.
            by_key = dict(zip(map(relation_key, sent), agreed, strict=False))
            agreed = [by_key.get(relation_key(relation), 0) for relation in relations]
        for relation, count in zip(relations, agreed, strict=False):
            relation.agreed += count
        self.row.relations = held.SerializeToString()
        self._survey(relations)

    def _move_on(self, request: FuzzRequest, cases: int) -> None:
        self.row.batches += 1
        if request.slow:
            self.row.next_slow_index = request.start + cases
        elif request.start < _EXTRA_CASES_FROM:
            self.row.next_index = request.start + cases

    def _store(self, relations: list[Relation]) -> None:
        self.row.relations = pack_relations(relations)
        self._survey(relations)

    def _survey(self, relations: list[Relation]) -> None:
        self.relation_count = sum(map(is_verified, relations))
        self.has_slow_relations = any(relation.slow for relation in relations)


def _boost(response: FuzzResponse) -> float:
    counts = response.counts
    distinct_enough = policy.EXHAUSTED_DISTINCT_SHARE * counts.random_cases
    boost = 1.0
    for applies, factor in (
        (response.systematic_left > 0, policy.SYSTEMATIC_BOOST),
        (len(response.corpus) > 0, policy.NEW_OUTCOME_BOOST),
        (counts.deaths > policy.CRASHING_DEATH_SHARE * counts.cases, policy.CRASHING_BOOST),
        (counts.valid_cases == 0, policy.NEVER_VALID_BOOST),
        (counts.random_distinct_cases < distinct_enough, policy.EXHAUSTED_BOOST),
    ):
        if applies:
            boost *= factor
    return boost
