"""Samplers with several parameters, axes or dimensions follow their distribution."""

from __future__ import annotations

from typing import Any

import jax
import jax.scipy.stats
import numpy as np

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    normal,
    positive,
    whole,
)

laws = Laws(("float32", "float64"))
_STRAYS = "its samples do not follow its distribution"


@laws.add("jax.random.wald", _STRAYS, mean=positive("1", (1, 0.01, 100, 1e4)))
def inverse_gaussian(mean: Any) -> Any:
    x = np.array(jax.random.wald(jax.random.key(0), mean, (20_000,), mean.dtype), float)
    # This function of a sample is the square of a standard normal one.
    squares = (x / float(mean[0]) - 1) ** 2 / np.maximum(x, 1e-300)
    return (squares[:, None] < [0.4549, 1.3233, 3.8415]).mean(0), np.array([0.5, 0.75, 0.95]), 0.015


@laws.add(
    "jax.random.multivariate_normal",
    _STRAYS,
    mean=normal("2"),
    root=normal("2 2 2"),
    method=("cholesky", "svd", "eigh"),
    dtypes=draws.DOUBLE,
)
def covariance(mean: Any, root: Any, method: str) -> Any:
    cov = np.einsum("bij,bkj->bik", root, root) + np.eye(2)
    x = jax.random.multivariate_normal(jax.random.key(0), mean, cov, (20_000, 2), method=method)
    x = np.subtract(x, mean)
    return np.einsum("nbi,nbj->bij", x, x) / 20_000, cov, 0.05 * cov.max()


@laws.add(
    "jax.random.categorical",
    "it does not draw along the given axis",
    logits=normal("3 3 3"),
    axis=(-1, 0, 1, -2),
    replace=(True, False),
)
def most_likely(logits: Any, axis: int, replace: bool) -> Any:
    # Logits so far apart that the order of the draws is certain.
    ranks = np.argsort(np.argsort(logits, axis), axis)
    x = jax.random.categorical(jax.random.key(0), ranks * 100.0, axis, (2, 3, 3), replace)
    order = np.moveaxis(np.argsort(-ranks, axis), axis, 0)
    return x, order[[0, 0 if replace else 1]], 0


@laws.add("jax.random.geometric", _STRAYS, p=between(0.1, 1, "3"), scale=(1.0, 1e-3, 1e-7))
def waiting_time(p: Any, scale: float) -> Any:
    x = np.array(jax.random.geometric(jax.random.key(0), p * scale, (20_000, 3)))
    return x.mean(0) * np.array(p) * scale, 1, 0.04


@laws.add(
    "jax.random.triangular",
    _STRAYS,
    left=normal("3"),
    rise=whole(0, 3, "3", ""),
    fall=positive("3"),
)
def triangle(left: Any, rise: Any, fall: Any) -> Any:
    x = jax.random.triangular(jax.random.key(0), left, left + rise, left + rise + fall, (20_000, 3))
    return (np.mean(np.array(x), 0) - left) / (2 * rise + fall), 1 / 3, 0.01


@laws.add(
    "jax.random.generalized_normal",
    "a continuous distribution gives many exact zeros",
    dtypes=("float32",),
    p=(2.0, 0.5, 50.0),
    like=between(0, 1, "1"),
)
def no_atom(p: float, like: Any) -> Any:
    x = jax.random.generalized_normal(jax.random.key(0), p, (2_000,), like.dtype)
    return np.mean(np.array(x) == 0), 0, 0.002


@laws.add(
    "jax.scipy.stats.gaussian_kde",
    "its samples do not have the requested shape",
    dtypes=draws.DOUBLE,
    data=normal("2 6"),
    shape=([3], [], [3, 3], [3, 1]),
)
def resampled(data: Any, shape: Any) -> Any:
    x = jax.scipy.stats.gaussian_kde(data).resample(jax.random.key(0), tuple(shape))
    return np.array(x.shape), np.array([2, *shape]), 0
