"""Merges findings that share a fingerprint or a cause, and ranks the result."""

from collections import Counter
from collections.abc import Iterable

from deeprel.v1.coordinator_pb2 import ReportedFinding
from deeprel.v1.model_pb2 import LEVEL_BUG, Finding

NOT_EXAMINED = "not examined"


class Causes:
    """A union-find over fingerprints and causes, which counts its sets by level."""

    def __init__(self) -> None:
        self.counts: Counter[int] = Counter()
        self._parents: dict[str, str] = {}
        self._levels: dict[str, int] = {}

    def add(self, finding: Finding) -> bool:
        """Says whether this is the first finding at level `bug` that shows its cause."""
        keys = [*finding.fingerprints, *(f"cause {cause}" for cause in finding.causes)]
        root, *others = dict.fromkeys(map(self._root, keys))
        known = [self._levels.pop(key) for key in (root, *others) if key in self._levels]
        self._parents.update(dict.fromkeys(others, root))
        self._levels[root] = min([finding.level, *known])
        self.counts.subtract(known)
        self.counts[self._levels[root]] += 1
        return finding.level == LEVEL_BUG and LEVEL_BUG not in known

    def cause_of(self, finding: Finding) -> str:
        return self._root(finding.fingerprints[0])

    def _root(self, key: str) -> str:
        path = []
        while key in self._parents:
            path.append(key)
            key = self._parents[key]
        self._parents.update(dict.fromkeys(path, key))
        return key


def merge(findings: Iterable[ReportedFinding]) -> list[ReportedFinding]:
    """One finding for each cause, the most important first, whatever order they came in."""
    ordered = sorted(findings, key=lambda reported: merit(reported.finding))
    causes = Causes()
    for reported in ordered:
        causes.add(reported.finding)
    members: dict[str, list[ReportedFinding]] = {}
    for reported in ordered:
        members.setdefault(causes.cause_of(reported.finding), []).append(reported)
    return [_combine(alike) for alike in members.values()]


def merit(finding: Finding) -> tuple[bool | int | str, ...]:
    name = finding.apis[0] if finding.apis else ""
    return (
        finding.level,
        finding.category == NOT_EXAMINED,
        finding.flaky,
        finding.rank,
        not finding.witness,
        name.count("."),
        len(name),
        name,
        finding.fingerprints[0],
        len(finding.reproducer),
        finding.reproducer,
        finding.title,
    )


def _plainness(finding: Finding) -> tuple[int, int, str, str]:
    name = finding.apis[0] if finding.apis else ""
    return name.count("."), len(name), name, finding.fingerprints[0]


def _combine(members: list[ReportedFinding]) -> ReportedFinding:
    best = members[0].finding
    seconds = min(m.found_after_seconds for m in members if m.finding.level == best.level)
    merged = ReportedFinding(finding=best, found_after_seconds=seconds)
    # Which member ranks best depends on the cases drawn, and the id should not.
    plainest = min((member.finding for member in members), key=_plainness)
    for field, first in (("fingerprints", plainest), ("causes", best), ("apis", best)):
        own = dict.fromkeys(getattr(first, field))
        others = {value for member in members for value in getattr(member.finding, field)}
        getattr(merged.finding, field)[:] = [*own, *sorted(others - own.keys())]
    return merged
