"""Measures one quantity of a function over a dtype's range, and climbs toward its worst errors."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from deeprel.model.finding import Outcome, Status
from executor_svc.accuracy import domains
from executor_svc.accuracy.domains import DOMAINS
from executor_svc.accuracy.pairing import Pairing
from executor_svc.accuracy.references import References
from executor_svc.accuracy.usage import evaluate, numbers
from executor_svc.supervise.workers import Worker
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

# Every call has so many elements, so that a library which compiles each shape does so once.
LENGTH = 192
_POINTS = (192, 96, 48)
# A second derivative takes fourth powers of its inputs, which must not leave the dtype.
# And a first one at the far ends of float64 takes mpmath thousands of bits.
_MAGNITUDES = {1: (1e-46, 1e39), 2: (1e-6, 1e4)}
_NEIGHBOURS, _CLIMBS = 16, (0.3, 0.03)
# An error from here on is worth a closer look.
_PROMISING_ULPS = 12
# The errors that no one would report. Narrow dtypes have few digits to lose.
ALLOWED_ULPS = {"float64": 1e4, "complex128": 1e4, "float16": 24.0, "bfloat16": 12.0}
_USUAL_ULPS = 512.0


class Quantity(NamedTuple):
    """A function's value, or a derivative of it by one operand."""

    # The innermost first.
    modes: tuple[str, ...] = ()
    operand: int = 0


@dataclass(frozen=True)
class Points:
    dtype: str
    # One row for each operand.
    inputs: Array
    actual: Array
    truth: Array
    # In ulps beyond the condition number. NaN where there is no true value that the dtype holds.
    errors: Array

    @property
    def wrong(self) -> Array:
        return self.errors > allowed_ulps(self.dtype)

    def __add__(self, other: "Points") -> "Points":
        fields = zip(self._arrays(), other._arrays(), strict=True)
        return Points(self.dtype, *(np.concatenate(both, -1) for both in fields))

    def __getitem__(self, chosen: Array) -> "Points":
        return Points(self.dtype, *(field[..., chosen] for field in self._arrays()))

    def _arrays(self) -> tuple[Array, ...]:
        return self.inputs, self.actual, self.truth, self.errors


class UnsupportedError(Exception):
    """Its text says why a quantity cannot be measured in a dtype."""


def allowed_ulps(dtype: str) -> float:
    return ALLOWED_ULPS.get(dtype, _USUAL_ULPS)


class Search:
    def __init__(
        self,
        worker: Worker,
        references: References,
        pairing: Pairing,
        seed: Sequence[int],
        at_own_input: bool = False,
    ) -> None:
        """With `at_own_input`, only faults at the operands of the usage's own call are wanted."""
        self._worker, self._references, self._pairing = worker, references, pairing
        self._seed, self._own = seed, pairing.own_input(LENGTH) if at_own_input else None

    def wanted(self, points: Points) -> Array:
        if self._own is None:
            return np.ones(len(points.errors), bool)
        dtype, inputs = self._own
        are_equal = (points.inputs[:, :, None] == inputs[:, None]).all(0).any(1)
        return np.asarray(are_equal & (points.dtype == dtype))

    def explore(self, quantity: Quantity, dtype: str) -> Points:
        """Raises UnsupportedError. All APIs of one formula get the same points."""
        pairing, order = self._pairing, len(quantity.modes)
        name = f"{pairing.formula.name} {dtype} {len(pairing.domains)}"
        random = np.random.default_rng([*self._seed, zlib.crc32(name.encode())])
        drawn = self._drawn(dtype, random)
        if order:
            sizes, (least, most) = np.abs(drawn), _MAGNITUDES[order]
            drawn = drawn[:, ((sizes == 0) | ((sizes > least) & (sizes < most))).all(0)]
        points = self.measure(quantity, dtype, drawn[:, : _POINTS[order]])
        if order == 1 and not np.nan_to_num(points.actual).any():
            raise UnsupportedError("the library takes it for a constant")
        if self._own and self._own[0] == dtype and self._own[1].size:
            points += self.measure(quantity, dtype, self._own[1])
        for spread in _CLIMBS if len(drawn) == 1 and drawn.dtype.kind == "f" and order < 2 else ():
            if len(near := self._near_peaks(points, spread, random)):
                points += self.measure(quantity, dtype, near[None])
        return points

    def measure(self, quantity: Quantity, dtype: str, inputs: Array) -> Points:
        padded = [np.resize(column, LENGTH) for column in inputs]
        evaluation = self._pairing.evaluation(padded, dtype, *quantity)
        (outcome,) = evaluate(self._worker, [evaluation])
        result = numbers(outcome)
        if result is None or result.shape != (LENGTH,) or _eps(outcome.value.dtype) != _eps(dtype):
            raise UnsupportedError(_why_not(outcome))
        count = inputs.shape[1]
        actual, truth = result[:count], self._truth(quantity, dtype, inputs)
        if arrays.category(outcome.value.dtype) == "float" and np.nan_to_num(truth.imag).any():
            raise UnsupportedError("it casts complex input to a real dtype")
        errors = _errors(actual, truth, dtype, 0.0)
        if (unsure := errors > _PROMISING_ULPS).any():
            slack = self._conditioning(quantity, dtype, inputs[:, unsure], truth[unsure])
            errors[unsure] = _errors(actual[unsure], truth[unsure], dtype, slack)
        return Points(dtype, inputs, actual, truth, errors)

    def _truth(
        self,
        quantity: Quantity,
        dtype: str,
        inputs: Array,
        nudge: tuple[int, float, float] = (0, 0, 0),
    ) -> Array:
        derivative = len(quantity.modes), quantity.operand, arrays.float_limits(dtype)[2]
        return self._references.values(self._pairing.formula, list(inputs), derivative, nudge)

    def _conditioning(self, quantity: Quantity, dtype: str, inputs: Array, truth: Array) -> Array:
        """How far the true value moves when each operand moves by an ulp."""
        slack, eps = np.zeros(len(truth)), _eps(dtype)
        steps = [(eps, 0.0), (0.0, eps)][: 1 + (inputs.dtype.kind == "c")]
        for place, domain in enumerate(self._pairing.domains):
            for real, imaginary in () if DOMAINS[domain].is_whole else steps:
                nudges = ((place, sign * real, sign * imaginary) for sign in (1, -1))
                slack += np.fmax(
                    *(abs(self._truth(quantity, dtype, inputs, n) - truth) for n in nudges)
                )
        return slack

    def _drawn(self, dtype: str, random: np.random.Generator) -> Array:
        usage, names = self._pairing.usage, self._pairing.domains
        share = 0.2 if len(names) == 1 else 0.55
        if arrays.category(dtype) == "complex":
            columns = [domains.complex_points(dtype, LENGTH, random, share) for _ in names]
            # A large exponent only measures conditioning.
            usual = domains.complex_points(dtype, LENGTH, random, 1.0)
            columns = [usual if n == "modest" else c for n, c in zip(names, columns, strict=True)]
        else:
            columns = [domains.real_points(DOMAINS[n], dtype, LENGTH, random, share) for n in names]
        for place, (operand, domain) in enumerate(zip(usage.operands, names, strict=True)):
            column = columns[place]
            if not usage.is_tensor(operand):
                column[:] = column[np.argmax(domains.is_ordinary(column))]
            elif place and domain == names[0]:
                # Equal operands are where a maximum has its tie, and a difference cancels.
                column[::12] = columns[0][::12]
            elif not place and 0 in column:
                # The special point comes early, so that the shorter lists of derivatives have it.
                column[1] = 0
        return np.array(columns)

    def _near_peaks(self, points: Points, spread: float, random: np.random.Generator) -> Array:
        """Around the largest errors that are still allowed, and between wrong and right points."""
        order = np.argsort(points.inputs[0])
        x, errors, wrong = points.inputs[0][order], points.errors[order], points.wrong[order]
        rising = np.where((errors > _PROMISING_ULPS) & ~wrong, errors, 0)
        peaks = [x[place] for place in np.argsort(-rising)[:2] if rising[place]]
        near = [peak * (1 + spread * random.uniform(-1, 1, _NEIGHBOURS)) for peak in peaks]
        edges = np.flatnonzero((wrong[1:] != wrong[:-1]) & (x[1:] * x[:-1] > 0))
        near += [np.geomspace(x[at], x[at + 1], 6)[1:-1] for at in (*edges[:3], *edges[3:][-3:])]
        values = domains.shortened(np.concatenate([[], *near]))
        values = np.setdiff1d(domains.representable(values, points.dtype), x)
        domain = DOMAINS[self._pairing.domains[0]]
        return values[domains.contains(domain, values, points.dtype)]


def _why_not(outcome: Outcome) -> str:
    if outcome.status is Status.SUCCESS:
        return "it gives no tensor of that dtype and shape"
    first_line = outcome.message.strip().partition("\n")[0]
    return f"{outcome.error or outcome.status.value}: {first_line}"


def _eps(dtype: str) -> float:
    return arrays.float_limits(dtype)[0]


def _errors(actual: Array, truth: Array, dtype: str, slack: Array | float) -> Array:
    eps, largest, smallest = arrays.float_limits(dtype)
    size = np.maximum(np.abs(truth.real), np.abs(truth.imag))
    # An exact zero has no ulp of its own, so it takes that of 1.
    errors = np.abs(actual - truth) / (eps * np.where(size == 0, 1, size) + slack + smallest)
    errors = np.where(np.isfinite(actual), errors, np.inf)
    # If an ulp of the input changes the leading digit, any result will do.
    is_decided = (size + slack < largest * 0.99) & (slack <= size / 16 + smallest)
    return np.where(is_decided, errors, np.nan)
