"""Reductions over the first dimension: exact enough in `longdouble`, else NumPy's own."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np


def _logsumexp(x: Any) -> Any:
    return x.max() + np.log(np.exp(x - x.max()).sum(0))


def _log_softmax(x: Any) -> Any:
    return x[-1] - x.max() - np.log(np.exp(x - x.max()).sum(0))


# Of an API that returns a vector, the last element stands for the rest. So `cumsum` is a `sum`.
REDUCTIONS: dict[str, Callable[[Any], Any]] = {
    "sum": lambda x: x.sum(0),
    "mean": lambda x: x.mean(0),
    "variance": lambda x: x.var(0),
    "sample_variance": lambda x: np.var(x, 0, ddof=1),
    "standard_deviation": lambda x: x.std(0),
    "sample_standard_deviation": lambda x: np.std(x, 0, ddof=1),
    "euclidean_norm": lambda x: np.sqrt((x * x).sum(0)),
    "half_sum_of_squares": lambda x: (x * x).sum(0) / 2,
    "logsumexp": _logsumexp,
    "logmeanexp": lambda x: _logsumexp(x) - np.log(x.dtype.type(len(x))),
    "softmax": lambda x: np.exp(_log_softmax(x)),
    "log_softmax": _log_softmax,
    "unit_vector": lambda x: x[-1] / np.sqrt((x * x).sum(0)),
    "trapezoid": lambda x: x.sum(0) - (x[0] + x[-1]) / 2,
    "median": np.median,
}
