"""The findings that a project already knows, and so the question of which ones are new."""

from collections.abc import Iterable
from dataclasses import dataclass

from coordinator.findings import NOT_EXAMINED
from deeprel.v1.coordinator_pb2 import MARK_NOT_A_BUG, ReportedFinding
from deeprel.v1.model_pb2 import Finding


@dataclass(frozen=True)
class Entry:
    id: str
    fingerprints: tuple[str, ...] = ()
    apis: tuple[str, ...] = ()
    title: str = ""
    reason: str = ""
    link: str = ""


class Baseline:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(entries)
        self._by_key = {key: e for e in self.entries for key in (e.id, *e.fingerprints)}

    def entry_for(self, finding: Finding) -> Entry | None:
        return next(filter(None, map(self._by_key.get, finding.fingerprints)), None)

    def excuse(self, reported: ReportedFinding) -> str:
        """Why this finding must not turn a job red, or ""."""
        if entry := self.entry_for(reported.finding):
            return " ".join(filter(None, ("In the baseline.", entry.reason, entry.link)))
        if reported.mark == MARK_NOT_A_BUG:
            return f"Marked as not a bug. {reported.note}".strip()
        if reported.finding.category == NOT_EXAMINED:
            return "Not examined."
        return "Flaky." if reported.finding.flaky else ""

    def absent_from(self, findings: Iterable[ReportedFinding]) -> list[Entry]:
        shown = {key for reported in findings for key in reported.finding.fingerprints}
        return [e for e in self.entries if shown.isdisjoint((e.id, *e.fingerprints))]
