"""Sets a campaign's findings against those that it took over from the one before."""

from collections.abc import Iterator, Sequence

from coordinator.findings import merge
from coordinator.store.tables import ResultRow
from deeprel.v1 import coordinator_pb2 as pb


class History:
    def __init__(self, own: list[pb.ReportedFinding], rows: Sequence[ResultRow]) -> None:
        earlier = [(row, pb.ReportedFinding.FromString(row.finding)) for row in rows]
        self.findings = merge([*own, *(reported for row, reported in earlier if row.shows)])
        shown = {key for reported in self.findings for key in reported.finding.fingerprints}
        self._unseen = [item for item in earlier if shown.isdisjoint(item[1].finding.fingerprints)]
        was_fixed = {key: row.was_fixed for row, r in earlier for key in r.finding.fingerprints}
        for reported in self.findings if earlier else ():
            past = [was_fixed[key] for key in reported.finding.fingerprints if key in was_fixed]
            known = pb.HISTORY_BACK if all(past) else pb.HISTORY_KNOWN
            reported.history = known if past else pb.HISTORY_NEW

    def fixed(self) -> list[pb.ReportedFinding]:
        return [
            pb.ReportedFinding(
                finding=reported.finding,
                history=pb.HISTORY_STILL_FIXED if row.was_fixed else pb.HISTORY_FIXED,
            )
            for row, reported in self._unseen
            if row.shows is False
        ]

    def legacy(self) -> Iterator[tuple[pb.ReportedFinding, bool]]:
        """All that the next campaign takes over, each with whether it is fixed."""
        yield from ((reported, False) for reported in self.findings if reported.finding.reproducer)
        for row, reported in self._unseen:
            yield reported, row.was_fixed or row.shows is False
