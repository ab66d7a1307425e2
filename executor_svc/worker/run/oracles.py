"""What a library gives the oracles that do not share its kernels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from executor_svc.worker.run.law import Law

# Given as the setting of a side, this runs it in the process that has NumPy, SciPy and mpmath.
REFERENCES = ("", "scipy")
# With the name of a library as its value, this setting runs a side in that library's executor.
PEER = "="


class Limit(NamedTuple):
    """A range of an operand in which the documentation promises another number, or none."""

    # Exact names, separated by spaces.
    apis: str
    low: float
    high: float
    # Completes "waiver: ...".
    source: str
    # Its place in the formula.
    operand: int = 0
    # The function is not meant for this range, so that even infinity and NaN are no faults.
    is_undefined: bool = False


@dataclass(frozen=True)
class Oracles:
    """An adapter that has these also has the helpers `reverse_mode` and `forward_mode`.

    Each turns an elementwise function of one tensor into its derivative.
    """

    laws: tuple[Law, ...] = ()
    limits: tuple[Limit, ...] = ()
    # Lets NumPy read a side of a law, which may be a tensor or a number.
    array_source: str = "{}"
