"""What the suite `accuracy` asks of the references."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from executor_svc.worker.libraries.scipy.exact import Derivative, Nudge, exact
from executor_svc.worker.libraries.scipy.formulas import ACTIVATIONS, ANALYTIC, FORMULAS
from executor_svc.worker.libraries.scipy.reductions import REDUCTIONS


def list_formulas() -> list[tuple[str, list[str], int, bool, bool]]:
    """Each with its domains, how many of those it needs, and its two classes."""
    listed = []
    for name, formula in FORMULAS.items():
        parameters = inspect.signature(formula).parameters.values()
        domains = [parameter.name.rstrip("2") for parameter in parameters]
        needed = sum(parameter.default is parameter.empty for parameter in parameters)
        # An error of a log density counts as it is, and not relative to a value near zero.
        is_activation = name in ACTIVATIONS or name.endswith(("_log_pdf", "_log_pmf"))
        listed.append((name, domains, needed, name in ANALYTIC, is_activation))
    return listed


def true_values(name: str, derivative: Derivative, nudge: Nudge, *columns: Any) -> Any:
    points = zip(*(column.tolist() for column in columns))
    values = [exact(FORMULAS[name], point, derivative, nudge) for point in points]
    return np.array(values, complex)


def list_reductions() -> list[str]:
    return list(REDUCTIONS)


def true_reduction(name: str, vector: Any, dtype: str, is_outer: bool) -> float:
    """Computed in that dtype. Down the columns of a matrix, NumPy cannot add in pairs."""
    x = vector.astype(dtype)
    return float(np.ravel(REDUCTIONS[name](np.stack([x, x], 1) if is_outer else x))[0])
