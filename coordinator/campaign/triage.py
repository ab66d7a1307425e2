"""Groups of disagreements: which to examine next, and what becomes of the verdicts.

The groups of one source are examined one at a time and in a fixed order, since a verdict can
demote or narrow a relation and so change the next.
"""

import hashlib
import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from coordinator.campaign import policy
from coordinator.campaign.context import Context
from coordinator.campaign.shares import Shares
from coordinator.campaign.source import Source
from coordinator.campaign.stage import Stage
from coordinator.findings import Causes
from coordinator.findings.released import upgraded
from coordinator.store.relations import STAGE_PREFIX, relation_key
from coordinator.store.tables import GroupRow
from deeprel.model.finding import CALLS, PROGRAMS
from deeprel.v1 import model_pb2 as pb
from deeprel.v1.executor_pb2 import ExamineResponse
from deeprel.v1.store_pb2 import StoredCases

WRONG_RELATION = "wrong relation"


@dataclass
class _Groups:
    """The groups of one source."""

    rows: dict[str, GroupRow] = field(default_factory=dict)
    waiting: dict[str, GroupRow] = field(default_factory=dict)
    examined: int = 0
    examining: bool = False
    # Its live entry in the queue. Any other is stale.
    place: tuple[bool, int, int, str] | None = None


class Triage:
    def __init__(self, context: Context, shares: Shares) -> None:
        self._context, self._shares = context, shares
        self._stats = context.campaign.stats
        self._sources: defaultdict[str, _Groups] = defaultdict(_Groups)
        self._queues = defaultdict[str, list[tuple[bool, int, int, str]]](list)
        self._turn = 0
        # Unexamined groups that are still to be tried, by source.
        self.backlog: dict[str, int] = {}
        for row in context.journal.load(GroupRow):
            groups = self._sources[row.source]
            groups.rows[row.digest] = row
            groups.examined += row.samples
            self._review(row)
        for name in self._sources:
            self._requeue(name)
        self._recount()

    def is_clear(self, source: Source | Stage) -> bool:
        groups = self._sources[source.name]
        return not groups.waiting and not groups.examining

    def add(self, source: Source | Stage, cases: Iterable[pb.Disagreement]) -> None:
        groups = self._sources[source.name]
        for case in cases:
            if _rests_on(case) in source.row.demoted:
                self._stats.noise[WRONG_RELATION] += 1
                continue
            digest = hashlib.sha256(case.group.encode()).hexdigest()[:20]
            row = groups.rows.get(digest) or self._open(source.name, digest, case)
            if row.finding is None and row.samples + len(_cases(row)) < policy.SAMPLES_PER_GROUP:
                row.waiting += StoredCases(disagreements=[case]).SerializeToString()
                self._review(row)
        self._requeue(source.name)

    def add_findings(self, source: str, findings: Iterable[pb.Finding]) -> None:
        """These are judged already. Of those with one fingerprint, the first stays."""
        for finding in findings:
            digest, rows = finding.fingerprints[0], self._sources[source].rows
            if digest not in rows:
                self._accept(
                    self._open(source, digest, pb.Disagreement()), pb.Disagreement(), finding
                )

    def take(self, suite: str) -> tuple[GroupRow, pb.Disagreement] | None:
        """The next case, from the source that has had the fewest examined. New groups go first."""
        while self._queues[suite]:
            place = heapq.heappop(self._queues[suite])
            groups = self._sources[place[-1]]
            if groups.place == place:
                groups.place, groups.examining = None, True
                row = min(groups.waiting.values(), key=lambda row: (row.samples, row.number))
                return row, _cases(row)[0]
        return None

    def judge(self, source: Source | Stage, row: GroupRow, finding: pb.Finding | None) -> None:
        groups = self._sources[source.name]
        groups.examining = False
        groups.examined += 1
        case, *others = _cases(row)
        if finding is None:
            # It keeps a case, to be listed as not examined, and is not tried again.
            row.samples = policy.SAMPLES_PER_GROUP
        elif finding.level == pb.LEVEL_NOISE:
            row.samples += 1
            self._dismiss(row, finding.category or "explained", others)
        else:
            row.samples += 1
            self._accept(row, case, finding)
        self._review(row)
        self._requeue(source.name)

    def judge_call(self, source: Source, row: GroupRow, verdict: ExamineResponse | None) -> None:
        case = _cases(row)[0]
        self.judge(source, row, verdict and verdict.finding)
        if verdict is not None and case.HasField("relation"):
            self._revise(source, relation_key(case.relation), verdict)
            self._requeue(source.name)

    def _revise(self, source: Source, key: str, verdict: ExamineResponse) -> None:
        """Applies what a verdict says of the relation that disagreed."""
        if verdict.finding.level != pb.LEVEL_NOISE:
            source.note_finding(key)
        if verdict.exclude:
            source.exclude(key, verdict.exclude)
        if verdict.demote:
            source.demote(key, verdict.finding.reason or verdict.finding.category)
            self._withdraw(source, key)

    def _open(self, source: str, digest: str, case: pb.Disagreement) -> GroupRow:
        rows = self._sources[source].rows
        rows[digest] = GroupRow(
            campaign=self._context.campaign.id,
            source=source,
            digest=digest,
            number=len(rows),
            rests_on=_rests_on(case),
            found_after_seconds=self._context.clock.elapsed(),
        )
        self._context.journal.add(rows[digest])
        self._stats.groups += 1
        self._stats.unexamined_groups += 1
        return rows[digest]

    def _accept(self, row: GroupRow, case: pb.Disagreement, finding: pb.Finding) -> None:
        self._stats.unexamined_groups -= row.unexamined
        row.finding, row.noise, row.waiting = finding.SerializeToString(), False, b""
        row.found_after_seconds = self._context.clock.elapsed()
        if case.relation.declared or finding.witness or finding.fault != pb.FAULT_VALUE:
            row.rests_on = ""
        if self._causes.add(finding):
            self._context.progress.announce(upgraded(finding))
            self._shares.note_bug(_suite_of(row.source), finding.impact)
        self._count()

    def _dismiss(self, row: GroupRow, category: str, others: Iterable[pb.Disagreement]) -> None:
        self._stats.unexamined_groups -= row.unexamined
        self._stats.noise[category] += 1
        row.finding, row.noise = None, True
        row.waiting = StoredCases(disagreements=others).SerializeToString()

    def _withdraw(self, source: Source, key: str) -> None:
        resting = [row for row in self._sources[source.name].rows.values() if row.rests_on == key]
        withdraws_findings = any(row.finding is not None for row in resting)
        for row in resting:
            if row.noise:
                row.waiting = b""
            else:
                self._dismiss(row, WRONG_RELATION, ())
            self._review(row)
        if withdraws_findings:
            self._recount()

    def _review(self, row: GroupRow) -> None:
        waiting = self._sources[row.source].waiting
        if row.waiting and row.samples < policy.SAMPLES_PER_GROUP:
            waiting[row.digest] = row
        else:
            waiting.pop(row.digest, None)

    def _requeue(self, name: str) -> None:
        groups = self._sources[name]
        if new := sum(not row.samples for row in groups.waiting.values()):
            self.backlog[name] = new
        else:
            self.backlog.pop(name, None)
        if groups.examining or not groups.waiting:
            groups.place = None
        elif groups.place is None or groups.place[0] != (not new):
            self._turn += 1
            groups.place = (not new, groups.examined, self._turn, name)
            heapq.heappush(self._queues[_suite_of(name)], groups.place)

    def _recount(self) -> None:
        self._causes = Causes()
        for groups in self._sources.values():
            for row in groups.rows.values():
                if row.finding is not None:
                    self._causes.add(pb.Finding.FromString(row.finding))
        self._count()

    def _count(self) -> None:
        self._stats.bugs = self._causes.counts[pb.LEVEL_BUG]
        self._stats.suspects = self._causes.counts[pb.LEVEL_SUSPECT]


def _suite_of(source: str) -> str:
    prefix, colon, _ = source.partition(":")
    return PROGRAMS if source.startswith(STAGE_PREFIX) else prefix if colon else CALLS


def _cases(row: GroupRow) -> list[pb.Disagreement]:
    return list(StoredCases.FromString(row.waiting).disagreements)


def _rests_on(case: pb.Disagreement) -> str:
    """The key of the relation whose demotion would void the case. A crash stands by itself."""
    compared = case.fault == pb.FAULT_VALUE or (
        case.fault == pb.FAULT_STATUS and case.relation.twin
    )
    return relation_key(case.relation) if compared and case.HasField("relation") else ""
