"""The true value of a formula or of one of its derivatives, rounded to double precision."""

from __future__ import annotations

import math
import signal
from collections.abc import Sequence
from typing import Any

import mpmath as mp

from executor_svc.worker.libraries.scipy.formulas import Formula

_BITS, _MOST_BITS = 110, 1500
# A step is this many bits below its point, so that no float lies between the two.
_STEP_BITS = 70
_GOOD_BITS = 50
_SECONDS = 0.25

# An operand's place, and the shares by which its real and its imaginary part are moved.
Nudge = tuple[int, float, float]
# Its order, its operand, and the magnitude below which it counts as zero.
Derivative = tuple[int, int, float]


class _TooSlowError(BaseException):
    pass


def _give_up(*_: object) -> None:
    raise _TooSlowError


def exact(
    formula: Formula, point: Sequence[complex], derivative: Derivative, nudge: Nudge
) -> complex:
    """NaN where it is undefined or not smooth, or where mpmath takes too long."""
    signal.signal(signal.SIGVTALRM, _give_up)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
        numbers = [mp.mpmathify(number) for number in point]
        numbers[nudge[0]] = _nudged(numbers[nudge[0]], *nudge[1:])
        value = (
            _derivative(formula, numbers, derivative) if derivative[0] else _value(formula, numbers)
        )
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        is_real = not any(type(number) is complex for number in point)
        return math.nan if is_real and mp.im(value) else complex(value)
    except (_TooSlowError, ArithmeticError, ValueError, TypeError, mp.libmp.NoConvergence):
        return math.nan
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _nudged(z: Any, real: float, imaginary: float) -> Any:
    """By an irrational share, since every large float is a whole number of periods of some wave."""
    with mp.workprec(_BITS + max(mp.mag(z or 1), 0)):
        moved = z + mp.re(z) * real * mp.e / 3
        return moved + 1j * mp.im(z) * imaginary * mp.e / 3 if imaginary else moved


def _value(formula: Formula, point: list[Any]) -> Any:
    # mpmath's complex functions cancel as many bits as the parts are away from 1.
    parts = [part for z in point if type(z) is mp.mpc for part in (z.real, z.imag) if part]
    with mp.workprec(_BITS + 2 * max((abs(mp.mag(part)) for part in parts), default=0)):
        return formula(*point)


def _derivative(formula: Formula, point: list[Any], derivative: Derivative) -> Any:
    x = point[derivative[1]]
    step = mp.ldexp(min(abs(x), 1) or 1, -_STEP_BITS)
    slope = _difference(formula, point, step, *derivative)
    if x:
        return slope
    coarser = abs(_difference(formula, point, step * 256, *derivative))
    # As the step shrinks, it grows at a vertical tangent and vanishes at a flat one.
    return mp.nan if abs(slope) > 1 + 2 * coarser else 0 if 16 * abs(slope) < coarser else slope


def _difference(
    formula: Formula, point: list[Any], step: Any, order: int, operand: int, smallest: float
) -> Any:
    """With more digits for as long as cancellation leaves too few."""
    x, bits = point[operand], _BITS + order * _STEP_BITS
    while True:
        with mp.workprec(bits + max(mp.mag(x or 1), 0)):
            places = (x + n * step for n in range(-order, order + 1))
            values = [formula(*point[:operand], at, *point[operand + 1 :]) for at in places]
            noise = mp.ldexp(max(map(abs, values)), _GOOD_BITS - bits) / step**order
            for _ in range(order):
                values = [(b - a) / step for a, b in zip(values, values[1:])]
            slope = (values[0] + values[-1]) / 2
        if abs(slope) > noise or noise < smallest or bits >= _MOST_BITS:
            break
        bits = min(3 * bits, _MOST_BITS)
    # The two ends are one-sided derivatives, which differ at a kink.
    is_smooth = abs(values[0] - values[-1]) <= 1e-4 * abs(slope) + (0 if x else 1e-15)
    if abs(slope) <= noise:
        return mp.mpf(0) if noise < smallest and (is_smooth or (not slope and x)) else mp.nan
    return slope if is_smooth else mp.nan
