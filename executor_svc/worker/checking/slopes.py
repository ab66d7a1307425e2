"""Holds gradients to finite differences, where no reference has one."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from deeprel.model.check import CheckResult, Ending, Oracle
from deeprel.model.expr import Tensor
from executor_svc.worker.checking.leaves import Path, floats_by_path, path_text, replaced
from executor_svc.worker.checking.sides import (
    GRADIENT,
    PARAMETER,
    RESULT,
    Observed,
    Side,
    gradient_weights,
)
from executor_svc.worker.oracle.compare import numbers
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

# A slope counts only if both steps give it, which rules out rounding and curvature.
_STEPS = (1e-4, 1e-3)
_TOLERANCE = 0.01
_MAX_PARAMETERS = 8
_SAMPLED_ELEMENTS = 8
WITNESS_NAME = "a finite difference"


def compare_with_slopes(tested: Side, gradients: Observed) -> CheckResult:
    """Along one random direction for each input, which is then narrowed to one element."""
    case, compared = tested.case, False
    floats = floats_by_path(case.arguments)
    if {case.dtype, *(tensor.dtype for tensor in floats.values())} - {"", "float32", "float64"}:
        return CheckResult(Ending.NOT_COMPARED, "finite differences need float32 or float64")
    toolkit = tested.loaded.toolkit
    tensors = {(GRADIENT, *path): floats[path] for path in tested.differentiated(case.arguments)}
    parameters = toolkit.parameters(tested.module)
    # A model of many layers has the library's own backward passes between them.
    for name, parameter in parameters.items() if len(parameters) <= _MAX_PARAMETERS else ():
        if weights := toolkit.read(parameter):
            tensors[PARAMETER, name] = weights
    for path, tensor in tensors.items():
        gradient = gradients.get(path)
        if gradient is None or not gradient.size or gradient.shape != tensor.shape:
            continue
        slopes = _Slopes(tested, path, tensor, numbers(gradient))
        direction = np.random.RandomState(0).choice((-1.0, -0.5, 0.5, 1.0), gradient.shape)
        verdict = slopes.is_wrong(direction)
        compared = compared or verdict is not None
        if verdict and (found := slopes.narrowed(direction)):
            return found
    reason = "no finite difference is stable here"
    return CheckResult(Ending.AGREED) if compared else CheckResult(Ending.NOT_COMPARED, reason)


def _have_one_result(wide: Side, own: Side) -> bool:
    """A function may refuse float64, or draw other random numbers in it."""
    # On zeros, all draws may give the same.
    floats = floats_by_path(own.case.arguments).items()
    shifted = {path: arrays.from_array(numbers(t) + 0.01, t.dtype) for path, t in floats}
    try:
        first, second = (
            side.observe(replaced(own.case.arguments, shifted)) for side in (wide, own)
        )
        return all(
            np.allclose(numbers(first[p]), numbers(t), 1e-3, 1e-4) for p, t in second.items()
        )
    except Exception:
        return False


class _Slopes:
    def __init__(self, tested: Side, path: Path, tensor: Tensor, gradient: Array) -> None:
        self._path, self._values, self._gradient = path, numbers(tensor), gradient
        self._scale = float(np.abs(self._values).mean()) or 1.0
        self._outputs = tested.outputs or []
        case = replace(tested.case, oracle=Oracle.RESULT, others=())
        self._side = Side(tested.loaded, tested.subject, case, tested.function, wide="float64")
        self._dtype = "float64"
        own = replace(self._side, wide="")
        if not _have_one_result(self._side, own):
            self._side, self._dtype = own, tensor.dtype
        else:
            # In float32, a gradient that cancels to nothing would differ by its rounding alone.
            with contextlib.suppress(Exception):
                wide = replace(self._side, case=tested.case, outputs=tested.outputs)
                self._gradient = numbers(wide.observe(case.arguments)[path])
        self._slope, self._is_flat = 0.0, False

    def is_wrong(self, direction: Array) -> bool | None:
        """None if it cannot be told."""
        try:
            middle = self._total(0.0)
            steps = [step * self._scale for step in _STEPS]
            ends = [(self._total(-h * direction), self._total(h * direction)) for h in steps]
        except Exception:
            return None
        near, far = ((high - low) / (2 * h) for (low, high), h in zip(ends, steps))
        kink = abs(sum(ends[0]) - 2 * middle) / steps[0]
        terms = np.where(direction != 0, self._gradient, 0.0) * direction
        size = abs(far) + np.sqrt(np.nansum(terms**2)) + 1e-3
        doubt = 4 * abs(near - far) + kink
        if not doubt < 0.1 * size:
            return None
        self._slope = near
        return not abs(terms.sum() - near) <= doubt + _TOLERANCE * size

    def narrowed(self, direction: Array) -> CheckResult | None:
        places, self._is_flat = np.arange(direction.size), not self._slope
        while places.size > 1:
            halves = np.array_split(places, 2)
            masks = (np.isin(np.arange(direction.size), h).reshape(direction.shape) for h in halves)
            wrong = (h for h, mask in zip(halves, masks) if self.is_wrong(direction * mask))
            places = next(wrong, places[:0])
        unit = (np.arange(direction.size) == places[:1].sum()).reshape(direction.shape)
        if not places.size or not self.is_wrong(unit * 1.0):
            return None
        actual = float(self._gradient.flat[places[0]])
        gap = abs(actual - self._slope) if np.isfinite(actual) else 1.0
        return CheckResult(
            Ending.DIFFERED,
            symptom="values" if np.isfinite(actual) else "nan",
            place=f"gradient of `{path_text(self._path[1:])}`",
            path=self._path,
            element=tuple(map(int, np.unravel_index(places[0], direction.shape))),
            actual=f"{actual:.6g}",
            expected=f"{self._slope:.6g}",
            witness=WITNESS_NAME,
            allowed=gap / 2,
            doubt=self._doubt(),
            outputs=tuple(self._outputs),
        )

    def _doubt(self) -> str:
        if arrays.is_symmetric(self._values):
            return "The input is symmetric, and its gradient may be meant to be so too."
        is_flat = self._is_flat or self._is_a_staircase()
        return "The result is flat here, so the gradient may be an estimate." * is_flat

    def _is_a_staircase(self) -> bool:
        """Most elements move nothing, as in a quantizer, where only the largest sets the scale."""
        places = np.flatnonzero(self._gradient)
        sample = np.random.RandomState(0).permutation(places)[:_SAMPLED_ELEMENTS]
        units = (np.arange(self._values.size).reshape(self._values.shape) == at for at in sample)
        try:
            middle = self._total(0.0)
            still = [self._total(unit * _STEPS[0] * self._scale) == middle for unit in units]
        except Exception:
            return False
        return 2 * sum(still) >= len(still) > 0

    def _total(self, step: Array) -> float:
        moved = arrays.from_array(self._values + step, self._dtype)
        arguments = self._side.case.arguments
        if self._path[0] == GRADIENT:
            observed = self._side.observe(replaced(arguments, {self._path[1:]: moved}))
        else:
            loaded = self._side.loaded
            parameter = loaded.toolkit.parameters(self._side.module)[str(self._path[1])]
            loaded.toolkit.assign(parameter, loaded.build(moved))
            try:
                observed = self._side.observe(arguments)
            finally:
                loaded.toolkit.assign(parameter, loaded.build(arrays.from_array(self._values)))
        chosen = enumerate(observed[(RESULT, *path)] for path in self._outputs)
        return float(sum((numbers(y).real * gradient_weights(y.shape, n)).sum() for n, y in chosen))
