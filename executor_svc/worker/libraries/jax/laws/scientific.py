"""Signals and statistics of several arrays against their definition."""

from __future__ import annotations

from typing import Any

import jax
import jax.scipy.linalg
import jax.scipy.ndimage
import jax.scipy.signal
import jax.scipy.stats
import numpy as np

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    named,
    normal,
    positive,
    tied,
    whole,
)

laws = Laws(("float64",))
_DEFINITION = "it differs from its definition"
_BATCH = "a batch differs from its members one by one"


@laws.add(
    "jax.scipy.stats.multinomial.logpmf", _BATCH, first=whole(0, 5, "3"), p=between(0.1, 0.9, "")
)
def rows_of_counts(first: Any, p: Any) -> Any:
    x, p = np.stack([first, 4 - first], 1), np.array([p, 1 - p])
    logpmf = jax.scipy.stats.multinomial.logpmf
    return logpmf(x, 4, p), np.array([logpmf(row, 4, p) for row in x])


for _api, _first, _second in (
    ("jax.scipy.linalg.solve", draws.positive_definite("2 2 2"), normal("2 2 2")),
    ("jax.scipy.linalg.solve_triangular", draws.positive_definite("2 2 2"), normal("2 2 2")),
    ("jax.numpy.cross", normal("2 3"), normal("2 3")),
    ("jax.numpy.vecmat", normal("2 2"), normal("2 2 2")),
):

    @laws.add(_api, _BATCH, function=named(_api), a=_first, b=_second)
    def every_pair(function: Any, a: Any, b: Any) -> Any:
        a, b = np.array(a), np.array(b)
        return function(a[:, None], b[None]), np.array([[function(s, t) for t in b] for s in a])


@laws.add(
    "jax.scipy.ndimage.map_coordinates",
    _DEFINITION,
    x=draws.one_of("length", four=normal("4"), one=normal("1"), two=normal("2")),
    at=between(-7, 9, "6"),
    mode=("nearest", "wrap", "mirror", "reflect", "constant"),
)
def extended(x: Any, at: Any, mode: str) -> Any:
    in_numpy: Any = {"nearest": "edge", "mirror": "reflect", "reflect": "symmetric"}
    line = np.pad(np.array(x), 10, in_numpy.get(mode, mode))
    return jax.scipy.ndimage.map_coordinates(x, [at], 1, mode), np.interp(
        np.array(at) + 10, range(len(line)), line
    )


@laws.add(
    "jax.scipy.signal.welch jax.scipy.signal.stft",
    "a function that removes the mean differs from detrend='constant'",
    x=normal("12"),
)
def own_detrending(x: Any) -> Any:
    power = lambda detrend: jax.scipy.signal.welch(x, nperseg=6, detrend=detrend)[1]
    return power(lambda piece: piece - piece.mean(-1, keepdims=True)), power("constant")


@laws.add("jax.scipy.stats.mode", _DEFINITION, x=tied("3 5"), axis=(0, -1))
def most_common(x: Any, axis: int) -> Any:
    commonest = lambda row: max(sorted(row), key=list(row).count)
    return jax.scipy.stats.mode(x, axis).mode, np.apply_along_axis(commonest, axis, np.array(x)), 0


@laws.add(
    "jax.scipy.stats.gaussian_kde",
    _DEFINITION,
    data=normal("2 6"),
    weights=positive("6"),
    at=normal("2 3"),
)
def kernel_density(data: Any, weights: Any, at: Any) -> Any:
    share, gaps = (
        np.array(weights) / np.sum(weights),
        np.array(at)[..., None] - np.array(data)[:, None],
    )
    cov = np.cov(data, aweights=share) * np.dot(share, share) ** (1 / 3)
    bumps = np.exp(-np.einsum("ipn,ij,jpn->pn", gaps, np.linalg.inv(cov), gaps) / 2)
    return jax.scipy.stats.gaussian_kde(data, weights=weights)(at), bumps @ share / (
        2 * np.pi * np.linalg.det(cov) ** 0.5
    )
