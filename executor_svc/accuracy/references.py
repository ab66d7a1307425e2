"""Asks mpmath and NumPy for true values. Many APIs compute one function, so answers are kept."""

import functools
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np

from deeprel.model.expr import Expr, Helper, Tensor, call
from deeprel.model.finding import Status
from executor_svc.supervise.workers import Worker, WorkerError
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

_SECONDS = 120.0
_KEPT_ANSWERS = 8192


class Formula(NamedTuple):
    name: str
    domains: Sequence[str]
    # Its further operands have defaults.
    needed: int
    takes_complex: bool
    is_activation: bool


class References:
    def __init__(self, worker: Callable[[], AbstractContextManager[Worker | None]]) -> None:
        self._worker = worker
        self._ask = functools.lru_cache(_KEPT_ANSWERS)(self._computed)

    def formulas(self) -> list[Formula]:
        return [Formula(*row) for row in self._ask("list_formulas")]

    def values(
        self,
        formula: Formula,
        columns: Sequence[Array],
        derivative: tuple[int, int, float] = (0, 0, 0.0),
        nudge: tuple[int, float, float] = (0, 0.0, 0.0),
    ) -> Array:
        """Complex, as `libraries/scipy/exact.py` describes it."""
        tensors = (arrays.from_array(np.asarray(column)) for column in columns)
        found = self._ask("true_values", formula.name, derivative, nudge, *tensors)
        return arrays.to_array(found)

    def reductions(self) -> list[str]:
        return list(self._ask("list_reductions"))

    def reduced(
        self, name: str, vector: Tensor, dtype: str = "longdouble", is_outer: bool = False
    ) -> float:
        return float(self._ask("true_reduction", name, vector, dtype, is_outer))

    def _computed(self, helper: str, *arguments: Expr) -> Any:
        with self._worker() as worker:
            if worker is None:
                raise WorkerError("SciPy and mpmath do not load. Install deeprel again.")
            (outcome,) = worker.collect("run", ([call(Helper(helper), *arguments)], _SECONDS))
        if outcome.status is not Status.SUCCESS:
            raise WorkerError(f"{helper} ended in {outcome.status.value}: {outcome.message}")
        return outcome.value
