"""Runs one API's cases on each target, and keeps the differences that neither side explains."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from coordinator.matrix.targets import Targets
from deeprel.model.finding import REMOVED
from deeprel.v1 import executor_pb2 as ex
from deeprel.v1.coordinator_pb2 import ReportedFinding
from deeprel.v1.model_pb2 import (
    PRESENCE_ABSENT,
    PRESENCE_PRESENT,
    PRESENCE_UNKNOWN,
    STATUS_SUCCESS,
    Api,
    Finding,
    Seed,
)


@dataclass
class Subject:
    """An API, and what is known of it so far. One thread at a time works on it."""

    api: Api
    seeds: Sequence[Seed]
    # The first target on which it has seeds. The later ones are compared with that.
    reference: int
    compared_cases: int = 0
    dismissed: Counter[str] = field(default_factory=Counter)
    # The targets that ran its cases, and those that have lost it.
    compared: set[int] = field(default_factory=set)
    removed: set[int] = field(default_factory=set)
    # By symptom: the finding, and the targets that show it.
    changes: dict[str, tuple[Finding, set[int]]] = field(default_factory=dict)

    def findings(self, targets: int) -> dict[str, ReportedFinding]:
        results = {}
        for symptom, (finding, showing) in self.changes.items():
            unchanged = {self.reference, *(self.compared - self.removed)}
            known = dict.fromkeys(unchanged, PRESENCE_ABSENT)
            known |= dict.fromkeys(showing, PRESENCE_PRESENT)
            present = [known.get(place, PRESENCE_UNKNOWN) for place in range(targets)]
            results[symptom] = ReportedFinding(finding=finding, present=present)
            # Namesakes are one finding only if they changed on the same targets.
            results[symptom].finding.causes[:] = [f"{cause} {present}" for cause in finding.causes]
        return results


def compare_batch(targets: Targets, subject: Subject, cases: range, random_seed: int) -> None:
    later = range(subject.reference + 1, len(targets.members))
    places = [place for place in later if place not in subject.removed]
    draw = ex.DrawRequest(
        source=subject.api,
        seeds=subject.seeds,
        random_seed=random_seed,
        start=cases.start,
        count=len(cases),
    )
    drawn = targets.ask(subject.reference, "Draw", draw) if places else None
    if not drawn or not drawn.samples:
        return
    reference = targets.members[subject.reference].target
    request = ex.CompareRequest(source=subject.api, samples=drawn.samples, reference=reference)
    for place in places:
        if response := targets.ask(place, "Compare", request):
            subject.compared.add(place)
            subject.compared_cases += len(drawn.samples)
            subject.dismissed.update(response.dismissed)
            for change in response.changes:
                _examine(targets, subject, place, drawn.samples[change.sample], change.symptom)


def _examine(
    targets: Targets, subject: Subject, place: int, sample: ex.Sample, symptom: str
) -> None:
    if symptom in subject.changes and place in subject.changes[symptom][1]:
        return
    change = _confirmed(targets, subject, place, subject.reference, sample)
    if change is None:
        return
    if change.outcome.status == STATUS_SUCCESS:
        # Randomness and bad conditioning can show on either side, so each judges the other.
        theirs = ex.Sample.FromString(sample.SerializeToString())
        theirs.outcome.CopyFrom(change.outcome)
        if _confirmed(targets, subject, subject.reference, place, theirs) is None:
            return
    if change.symptom == REMOVED:
        subject.removed.add(place)
    subject.changes.setdefault(change.symptom, (change.finding, set()))[1].add(place)


def _confirmed(
    targets: Targets, subject: Subject, place: int, other: int, sample: ex.Sample
) -> ex.Change | None:
    request = ex.CompareRequest(
        source=subject.api, samples=[sample], reference=targets.members[other].target, confirm=True
    )
    response: ex.CompareResponse | None = targets.ask(place, "Compare", request)
    if response is None:
        return None
    if not response.changes:
        subject.dismissed.update(dict(response.dismissed) or {"did not recur": 1})
        return None
    return response.changes[0]
