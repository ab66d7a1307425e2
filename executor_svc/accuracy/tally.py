"""What one round has measured of one API, and the findings that follow."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from deeprel.model.api import Api
from deeprel.model.coverage import Compared, OracleExtent
from deeprel.model.expr import Param, Tensor
from deeprel.model.finding import ACCURACY, Finding, Level
from deeprel.model.jobs import Counts, StudyResponse
from deeprel.model.relation import Gap, Relation, RelationKind
from deeprel.model.text import number, numbered
from executor_svc.accuracy.usage import Evaluation, Usage
from executor_svc.examine.library import Library
from executor_svc.examine.prober import run_script
from executor_svc.supervise.workers import Worker
from executor_svc.verdict import accuracy_finding
from executor_svc.verdict.accuracy_facts import AccuracyFacts
from executor_svc.verdict.table import decide
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

_SCRIPT_SECONDS = 20.0
_DISMISSALS = {
    "as-a-plain-sum": "envelope: a reduction keeps three digits, as a running sum would",
    "inherent-in-the-dtype": "envelope: a reference loses as much in this dtype",
    "cancellation": "envelope: terms of a compound derivative cancel, and two digits stay",
}


class Tally:
    def __init__(self, library: Library, api: Api, worker: Worker) -> None:
        self.library, self.api, self._worker = library.name, api, worker
        names = {api.name, *api.aliases}
        self._limits = [limit for limit in library.limits if names & {*limit.apis.split()}]
        self.dismissed: Counter[str] = Counter()
        self._findings: dict[str, Finding] = {}
        self._relations: dict[str, Relation] = {}
        self._gaps: list[Gap] = []
        self._dtypes: dict[str, None] = {}
        self._points = self._decided = self._longest = 0

    def add_points(self, dtype: str, length: int, tried: int, decided: int) -> None:
        self._points, self._decided = self._points + tried, self._decided + decided
        self._dtypes[dtype], self._longest = None, max(self._longest, length)
        if tried > decided:
            self.dismissed["domain: the dtype holds no true value"] += tried - decided

    def add_relation(self, usage: Usage, partner: str, agreed: int) -> None:
        signature = self.api.signatures[usage.signature]
        operands = ", ".join(numbered(Param(name), signature) for name in usage.operands)
        relation = Relation(
            *(self.api.name, usage.signature, partner, None),
            kind=RelationKind.VALUE,
            origin=ACCURACY,
            call=f"{partner}({operands})",
            agreed=agreed,
        )
        self._relations.setdefault(partner, relation)

    def add_gap(self, usage: Usage, partner: str, what: str, reason: str) -> None:
        self._gaps.append(Gap(self.api.name, usage.signature, partner, "", what, partner, reason))

    def documented(self, inputs: Array, is_finite: Array | bool) -> Array:
        """Of the wrong points, with a row for each operand, those that a stated limit covers."""
        covered = np.zeros(inputs.shape[1], bool)
        for limit in (limit for limit in self._limits if limit.operand < len(inputs)):
            row = inputs[limit.operand].real
            inside = (row >= limit.low) & (row <= limit.high) & (is_finite | limit.is_undefined)
            self.dismissed.update([f"waiver: {limit.source}"] * int(inside.sum()))
            covered |= inside
        return covered

    def is_worth_a_finding(self, facts: AccuracyFacts) -> bool:
        verdict = decide(facts)
        if verdict.level is Level.NOISE:
            self.dismissed[_DISMISSALS[verdict.rule]] += 1
        return verdict.level is not Level.NOISE

    def judge(self, facts: AccuracyFacts, *evaluations: Evaluation) -> None:
        """The first of the calls whose script fails goes into the finding."""
        tried = (self._with_script(facts, evaluation) for evaluation in evaluations)
        first = next(tried)
        facts = first if first.script_fails else next((f for f in tried if f.script_fails), first)
        finding = accuracy_finding.as_finding(facts, decide(facts))
        self._findings.setdefault(finding.fingerprints[0], finding)

    def response(self) -> StudyResponse:
        extent = OracleExtent(ACCURACY, tuple(self._dtypes), (self._longest,))
        return StudyResponse(
            Counts(self._points, self._points, self._decided),
            tuple(self._findings.values()),
            tuple(self._relations.values()),
            tuple(self._gaps),
            dict(self.dismissed),
            Compared((extent,)) if self._dtypes else None,
        )

    def _with_script(self, facts: AccuracyFacts, evaluation: Evaluation) -> AccuracyFacts:
        dtype, true = facts.dtypes[0], facts.expected
        # Far from the error on one side, and from what a mended kernel would round to on the other.
        eps, _, smallest = arrays.float_limits(dtype)
        rtol = max(facts.relative_error / min(facts.ulps, 1e4) ** 0.5, 2 * eps)
        rtol = min(rtol, 1e-3) if facts.relative_error == 1 and eps < 1e-5 else rtol
        # A mended kernel may flush a subnormal result to zero.
        is_tiny = not true or (abs(true) < smallest and not facts.is_finite)
        limits = f"atol={math.sqrt(eps):.0e}" if is_tiny else f"rtol={rtol:.0e}"
        quantity = facts.formula + "'" * facts.order
        payload = (
            *evaluation,
            Tensor(dtype, ()),
            number(true if true.imag else true.real).strip("()"),
            f"{quantity}, by {facts.reference}",
            limits.replace("e-0", "e-"),
        )
        ((script, code),) = self._worker.collect("true-value-script", payload)
        _, error = run_script(self._worker.for_scripts, script, _SCRIPT_SECONDS)
        return replace(facts, script=script, code=code, script_fails=error == "AssertionError")
