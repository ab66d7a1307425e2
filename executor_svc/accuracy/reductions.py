"""Holds a reduction against extended precision: on long input, a large offset and a wide scale."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from deeprel.model.expr import Expr, Index, Slice, Tensor
from executor_svc.accuracy.domains import representable, shortened
from executor_svc.accuracy.references import References
from executor_svc.accuracy.search import allowed_ulps
from executor_svc.accuracy.tally import Tally
from executor_svc.accuracy.usage import Evaluation, Usage, evaluate, numbers
from executor_svc.supervise.workers import Worker
from executor_svc.verdict.accuracy_facts import INEXACT, AccuracyFacts
from executor_svc.worker.oracle.validity import AXES
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

_DTYPES = ("float32", "float64", "float16", "bfloat16")
_PROBES = ((0.37, -1.61, 2.93, -0.78, 4.42, 1.17, 0.06), (1.5, 0.25, -2.75, 3.0, 0.875, -0.5))
_PATTERN = 5
_LONG = (3000, 100_000, 2_000_000)


class Vector(NamedTuple):
    """Its pattern repeats."""

    zone: str
    phrase: str
    pattern: Array
    length: int
    is_extreme: bool = False

    def tensor(self, dtype: str) -> Tensor:
        values = arrays.from_array(representable(self.pattern, dtype), dtype)
        return replace(values, shape=(self.length,))


class Reduction(NamedTuple):
    usage: Usage
    # It runs down the two equal columns of a matrix, where a kernel cannot add in pairs.
    is_outer: bool
    # The result has an element for each of the input's.
    keeps_length: bool = False
    name: str = ""

    def evaluation(self, vector: Tensor) -> Evaluation:
        if self.is_outer:
            doubled = np.repeat(arrays.to_array(replace(vector, shape=(_period(vector),))), 2)
            vector = replace(arrays.from_array(doubled, vector.dtype), shape=(vector.size, 2))
        expr: Expr = self.usage.call
        return Index(expr, Slice(-1)) if self.keeps_length else expr, dict.fromkeys(
            self.usage.operands, vector
        )


def recognise(worker: Worker, references: References, usage: Usage) -> Iterator[Reduction]:
    parameters = usage.api.signatures[usage.signature].parameters
    axes = [parameter.name for parameter in parameters if parameter.name in AXES][:1]
    operands = {name: like for name, like in usage.operands.items() if name not in axes}
    if len(operands) != 1 or type(next(iter(operands.values()))) is not Tensor:
        return
    usage = replace(usage, operands=operands, options={**usage.options, **dict.fromkeys(axes, 0)})
    probes = [arrays.from_array(np.array(probe), "float32") for probe in _PROBES]
    for is_outer in (False, True)[: 1 + len(axes)]:
        reduction = Reduction(usage, is_outer)
        results = [numbers(o) for o in evaluate(worker, [*map(reduction.evaluation, probes)])]
        if any(result is None or not result.size for result in results):
            return
        found = [(p, r) for p, r in zip(probes, results, strict=True) if r is not None]
        names = [
            name
            for name in references.reductions()
            if all(np.isclose(r.flat[-1], references.reduced(name, p), 1e-5, 0) for p, r in found)
        ]
        sizes = [result.size // (1 + is_outer) for _, result in found]
        if not names or sizes not in ([1, 1], [probe.size for probe in probes]):
            return
        yield reduction._replace(keeps_length=sizes[0] > 1, name=names[0])


def measure(
    tally: Tally,
    worker: Worker,
    references: References,
    reductions: Sequence[Reduction],
    seed: Sequence[int],
    at_own_input: bool = False,
) -> None:
    """They are forms of one API, and share their findings."""
    groups: dict[bool, list[tuple[AccuracyFacts, Evaluation]]] = {}
    for reduction in reductions:
        for facts, evaluation in _faults(tally, worker, references, reduction, seed):
            (own,) = reduction.usage.operands.values()
            is_alike = facts.zone == "long" and own.size >= _LONG[0] and own.dtype in facts.dtypes
            if (is_alike or not at_own_input) and tally.is_worth_a_finding(facts):
                groups.setdefault(facts.is_extreme, []).append((facts, evaluation))
    for group in groups.values():
        facts, evaluation = min(group, key=lambda g: (g[0].kind == INEXACT, g[0].mildness))
        others = (other.dtypes[0] for other, _ in group if other.zone == facts.zone)
        dtypes = tuple(dict.fromkeys((*facts.dtypes, *others)))
        tally.judge(replace(facts, dtypes=dtypes), evaluation)


def _faults(
    tally: Tally, worker: Worker, references: References, reduction: Reduction, seed: Sequence[int]
) -> Iterator[tuple[AccuracyFacts, Evaluation]]:
    partner, agreed = f"numpy.longdouble.{reduction.name}", 0
    for dtype in _DTYPES:
        vectors = list(_vectors(dtype, np.random.default_rng(seed)))
        calls = [reduction.evaluation(vector.tensor(dtype)) for vector in vectors]
        decided = 0
        for vector, evaluation, outcome in zip(
            vectors, calls, evaluate(worker, calls), strict=True
        ):
            result = numbers(outcome)
            if result is None or outcome.value.dtype != dtype:
                continue
            facts = _facts(tally, references, reduction, vector, dtype, result.flat[-1].item())
            decided += facts is not None
            if facts and facts.ulps > allowed_ulps(dtype):
                if not tally.documented(np.array([[vector.pattern.max()]]), facts.is_finite):
                    yield facts, evaluation
            elif facts:
                agreed += 1
        if decided:
            tally.add_points(dtype, max(v.length for v in vectors), len(vectors), decided)
        else:
            reason = f"not measured: it gives no {dtype} result"
            tally.add_gap(reduction.usage, partner, dtype, reason)
    tally.add_relation(reduction.usage, partner, agreed)


def _vectors(dtype: str, random: np.random.Generator) -> Iterator[Vector]:
    """The mildest of each kind first."""
    eps, largest, smallest = arrays.float_limits(dtype)
    unit = shortened(random.uniform(0.1, 1, _PATTERN), 2)
    # In double precision, a sum would have to be a billion times longer to go wrong.
    for length in _LONG[: 1 if dtype == "float64" else None]:
        yield Vector("long", f"{length:,} elements", unit, length)
    for offset in (round(eps**-0.5), round(eps**-0.8)):
        offset = float(f"{offset:.0e}")
        for sign in (1, -1):
            spread = sign * offset + np.round(unit * 8)
            yield Vector("offset", f"elements near {sign * offset:g}", spread, 200 * _PATTERN)
    scales = {"large": (largest**0.5 * 3, largest * 0.9), "small": (smallest**0.5 / 1e3,)}
    for zone, sizes in scales.items():
        for size in sizes:
            values = shortened(unit * max(size, 20 * smallest), 2)
            yield Vector(zone, f"elements near {values.max():.0e}", values, _PATTERN, True)


def _facts(
    tally: Tally,
    references: References,
    reduction: Reduction,
    vector: Vector,
    dtype: str,
    actual: complex,
) -> AccuracyFacts | None:
    eps, largest, smallest = arrays.float_limits(dtype)
    tensor, name = vector.tensor(dtype), reduction.name
    truth = references.reduced(name, tensor)
    # A result near the top of the range leaves no room for any step on the way to it.
    if not abs(truth) < largest / 4:
        return None
    error = abs(actual - truth) if math.isfinite(abs(actual)) else math.inf
    unit, is_inherent, is_running_sum = eps * abs(truth) + smallest, False, False
    if error > unit * allowed_ulps(dtype):
        nudged = representable(vector.pattern, dtype) * (1 + eps * (-1) ** np.arange(_PATTERN))
        moved = references.reduced(name, vector._replace(pattern=nudged).tensor("float64"))
        unit += abs(moved - truth) / allowed_ulps(dtype) * 8
        own = arrays.storage(dtype).name
        # A zero in place of NaN is no better.
        their_error = abs(references.reduced(name, tensor, own) - truth)
        is_inherent = not their_error < min(error, abs(truth)) / 8
        if reduction.is_outer or reduction.keeps_length:
            in_order = references.reduced(name, tensor, own, is_outer=True)
            is_running_sum = abs(in_order - actual) < error / 2
    where = (vector.phrase, *["a reduction over the first of two dimensions"] * reduction.is_outer)
    return AccuracyFacts(
        *(tally.library, tally.api, name, "NumPy in longdouble", (dtype,), actual, truth),
        *(error / unit, where, vector.zone),
        is_extreme=vector.is_extreme,
        is_inherent=is_inherent,
        is_running_sum=is_running_sum,
        trace=f"{dtype} {vector.phrase} {actual:.6g}",
    )


def _period(vector: Tensor) -> int:
    return len(vector.data) // int(arrays.storage(vector.dtype).itemsize)
