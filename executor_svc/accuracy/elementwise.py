"""Holds a function of a few numbers, and its derivatives, against mpmath."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from deeprel.model.api import Trait
from executor_svc.accuracy import regions
from executor_svc.accuracy.domains import DOMAINS, is_ordinary
from executor_svc.accuracy.pairing import Pairing
from executor_svc.accuracy.search import (
    LENGTH,
    Points,
    Quantity,
    Search,
    UnsupportedError,
    allowed_ulps,
)
from executor_svc.accuracy.tally import Tally
from executor_svc.verdict.accuracy_facts import INEXACT, WRONG, AccuracyFacts
from executor_svc.verdict.facts import MAIN_NAMES
from executor_svc.worker.values.arrays import Array

_REAL, _COMPLEX = ("float32", "float64", "float16", "bfloat16"), ("complex64", "complex128")
_MODES = ("reverse", "forward")
# For each order, its nestings of modes with the innermost first.
_NESTINGS = ([(mode,) for mode in _MODES], [(a, b) for a in _MODES for b in _MODES])
# For each order, the dtypes that even and odd turns leave out.
_RESTING = ((("bfloat16",), ("float16",)), (("float64",), ("float32",)))
# A formula of more operands is a composition, which no one expects to work in half precision.
_FEW_OPERANDS = 2

Measured = dict[tuple[Quantity, str], Points]


class Elementwise:
    def __init__(self, tally: Tally, search: Search, pairing: Pairing) -> None:
        self._tally, self._search, self._pairing = tally, search, pairing
        self._partner = f"mpmath.{pairing.formula.name}"
        self._names = list(pairing.usage.operands)

    def run(self, with_derivatives: bool, turn: int | None) -> None:
        """Derivatives are costly, so their dtypes take turns. None is the turn of all."""
        usage, is_small = self._pairing.usage, len(self._names) <= _FEW_OPERANDS
        dtypes, lower = _REAL if is_small else _REAL[:2], [Quantity()]
        values = self._measure(lower, dtypes)
        usual = [p[is_ordinary(p.inputs).all(0) & ~np.isnan(p.errors)] for p in values.values()]
        if not any(points.wrong.mean() < 0.5 for points in usual):
            return
        agreed = sum(int((~np.isnan(p.errors) & ~p.wrong).sum()) for p in values.values())
        self._tally.add_relation(usage, self._partner, agreed)
        self._report(values)
        if self._pairing.formula.takes_complex:
            self._report(self._measure(lower, _COMPLEX))
        operands = [
            place
            for place, domain in enumerate(self._pairing.domains)
            if usage.is_tensor(self._names[place]) and not DOMAINS[domain].is_whole
        ]
        is_differentiable = with_derivatives and Trait.IN_PLACE not in usage.api.traits
        for order, nestings in enumerate(_NESTINGS[: is_differentiable * (1 + is_small)]):
            quantities = [Quantity(modes, operand) for operand in operands for modes in nestings]
            resting = () if turn is None else _RESTING[order][turn % 2]
            measured = self._measure(quantities, [d for d in dtypes if d not in resting], lower)
            self._report(measured)
            lower = [*lower, *dict.fromkeys(quantity for quantity, _ in measured)]
            operands, dtypes = sorted({quantity.operand for quantity, _ in measured}), _REAL[:2]

    def _measure(
        self, quantities: Sequence[Quantity], dtypes: Sequence[str], lower: Sequence[Quantity] = ()
    ) -> Measured:
        measured = {}
        for quantity in quantities:
            refusals = {}
            for dtype in dtypes:
                try:
                    points = self._search.explore(quantity, dtype)
                    points = self._own_errors(points, quantity, lower)
                except UnsupportedError as error:
                    refusals[dtype] = str(error)
                    continue
                decided = int((~np.isnan(points.errors)).sum())
                self._tally.add_points(dtype, LENGTH, len(points.errors), decided)
                measured[quantity, dtype] = points
            if refusals:
                by = f" by {self._names[quantity.operand]}" * bool(quantity.modes)
                modes = " over ".join(quantity.modes[::-1]) or "values"
                what = f"{modes}{by} in {', '.join(refusals)}"
                reason = f"not measured: {what}: {next(iter(refusals.values()))}"
                self._tally.add_gap(self._pairing.usage, self._partner, what, reason)
        return measured

    def _own_errors(self, points: Points, quantity: Quantity, lower: Sequence[Quantity]) -> Points:
        """Without documented limits, and without what follows from a fault of a lower order."""
        errors = points.errors.copy()
        wrong = np.flatnonzero(points.wrong)
        is_finite = np.isfinite(points.actual[wrong])
        errors[wrong[self._tally.documented(points.inputs[:, wrong], is_finite)]] = 0
        for earlier in lower:
            places = np.flatnonzero(errors > allowed_ulps(points.dtype))[:LENGTH]
            is_inner = earlier.modes == quantity.modes[: len(earlier.modes)]
            if len(places) and is_inner and (not earlier.modes or earlier[1] == quantity[1]):
                before = self._search.measure(earlier, points.dtype, points.inputs[:, places])
                errors[places[before.wrong | np.isnan(before.errors)]] = np.nan
        return replace(points, errors=errors)

    def _report(self, measured: Measured) -> None:
        """One finding for each kind of fault, in the dtype and the mode that show it best."""
        groups: dict[str, list[tuple[AccuracyFacts, Quantity, Points]]] = {}
        for (quantity, _), points in measured.items():
            for chosen in regions.kinds(points):
                if not (wanted := chosen & self._search.wanted(points)).any():
                    continue
                shown = regions.example(points[wanted])
                facts = self._facts(quantity, points, chosen, shown)
                if self._tally.is_worth_a_finding(facts):
                    groups.setdefault(facts.kind, []).append((facts, quantity, shown))
        best = {kind: min(group, key=lambda g: g[0].mildness) for kind, group in groups.items()}
        if (
            WRONG in best
            and INEXACT in best
            and best[INEXACT][0].mildness > best[WRONG][0].mildness
        ):
            # Digits go one by one on the way to a wrong result.
            del best[INEXACT]
        for kind, (facts, quantity, shown) in best.items():
            dtypes = (facts.dtypes[0], *(other.dtypes[0] for other, *_ in groups[kind]))
            # A kernel may take a short tensor one element at a time, with other code.
            columns = (np.repeat(shown.inputs, length, 1) for length in (1, LENGTH))
            calls = [self._pairing.evaluation(list(c), shown.dtype, *quantity) for c in columns]
            self._tally.judge(replace(facts, dtypes=tuple(dict.fromkeys(dtypes))), *calls)

    def _facts(
        self, quantity: Quantity, points: Points, chosen: Array, shown: Points
    ) -> AccuracyFacts:
        is_alone = len(self._names) == 1
        names = ["x" if n in MAIN_NAMES or is_alone else n for n in self._names]
        names = names if len(set(names)) == len(names) else self._names
        formula, actual = self._pairing.formula, shown.actual.item()
        return AccuracyFacts(
            self._tally.library,
            self._tally.api,
            formula.name,
            "mpmath",
            (points.dtype,),
            actual,
            shown.truth.item(),
            shown.errors.item(),
            (*regions.where(points, chosen, shown, names), *self._pairing.usage.choices),
            regions.zone(shown),
            quantity.modes,
            "" if is_alone or not quantity.modes else self._names[quantity.operand],
            method=self._pairing.usage.method,
            operands=len(names),
            # The chain rule multiplies the squares of several operands.
            is_extreme=regions.is_extreme(shown, 3 if quantity.modes and not is_alone else 2),
            is_at_zero=not shown.inputs[quantity.operand].any(),
            is_activation=formula.is_activation,
            trace=f"{quantity.operand} {points.dtype} {shown.inputs.tolist()} {actual:.6g}",
            error_plot=regions.error_plot(points),
        )
