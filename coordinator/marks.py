"""People's verdicts on findings. They are kept by fingerprint, so they outlast campaigns."""

from collections.abc import Iterable

from sqlalchemy import Engine
from sqlmodel import Session, select

from coordinator.store.tables import MarkRow
from deeprel.v1 import coordinator_pb2 as pb


def store_mark(engine: Engine, request: pb.MarkFindingRequest) -> None:
    note = request.note.replace("\0", "")
    with Session(engine) as session:
        for fingerprint in set(request.fingerprints):
            session.merge(MarkRow(fingerprint=fingerprint, mark=request.mark, note=note))
        session.commit()


def with_marks(engine: Engine, findings: Iterable[pb.ReportedFinding]) -> list[pb.ReportedFinding]:
    """What is marked as not a bug goes last."""
    with Session(engine) as session:
        marks = {row.fingerprint: row for row in session.exec(select(MarkRow)) if row.mark}
    marked = list(findings)
    for reported in marked:
        if row := next(filter(None, map(marks.get, reported.finding.fingerprints)), None):
            reported.mark, reported.note = pb.Mark.ValueType(row.mark), row.note
    return sorted(marked, key=lambda reported: reported.mark == pb.MARK_NOT_A_BUG)
