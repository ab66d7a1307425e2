"""The functions of one distribution agree with each other, and with its random samples."""

from __future__ import annotations

from typing import Any

import jax
import jax.scipy.stats
import numpy as np

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, listed, named, positive

laws = Laws(("float64", "float32"))
_HOME = "jax.scipy.stats"
_LOC, _SCALE, _SHAPE = between(-2, 2, "3"), positive("3"), positive("3", (1, 5, 30))
_SHAPES: dict[str, tuple[Argument, ...]] = {
    **dict.fromkeys(
        ("norm", "cauchy", "logistic", "laplace", "expon", "uniform", "gumbel_l", "gumbel_r"), ()
    ),
    **dict.fromkeys(("gamma", "chi2", "pareto"), (_SHAPE,)),
    "beta": (_SHAPE, _SHAPE),
    "truncnorm": (between(-2, 0, "3"), between(0.5, 3, "3")),
}
# The sampler, and its parameters after the key.
_SAMPLERS: dict[str, tuple[str, tuple[Argument, ...]]] = {
    **{name: (name, ()) for name in ("cauchy", "logistic", "laplace", "uniform")},
    **{name: (name, _SHAPES[name]) for name in ("gamma", "beta", "pareto")},
    "norm": ("normal", ()),
    "expon": ("exponential", ()),
    "gumbel_r": ("gumbel", ()),
    "chi2": ("chisquare", (_SHAPE,)),
    "gennorm": ("generalized_normal", (between(0.6, 4, ""),)),
    "truncnorm": ("truncated_normal", _SHAPES["truncnorm"]),
}
_PLACE = draws.scaled("3", (1, 10))


def density_is_slope_of_cdf(family: Any, x: Any, parameters: Any) -> Any:
    slope = jax.jit(jax.grad(lambda t: family.cdf(t, *parameters).sum()))(x)
    density = np.array(family.pdf(x, *parameters))
    return np.where(density > 0, slope, 0), density, 1e-4


def complement(family: Any, x: Any, parameters: Any) -> Any:
    return np.add(family.cdf(x, *parameters), family.sf(x, *parameters)), 1


def logarithm(family: Any, name: str, x: Any, parameters: Any) -> Any:
    return (
        np.exp(getattr(family, f"log{name}")(x, *parameters)),
        getattr(family, name)(x, *parameters),
        1e-5,
    )


def quantile(family: Any, name: str, q: Any, parameters: Any) -> Any:
    forward = family.cdf if name == "ppf" else family.sf
    return forward(getattr(family, name)(q, *parameters), *parameters), q


def ends(family: Any, x: Any, parameters: Any) -> Any:
    return family.cdf(x, *parameters), np.array([[0], [1]]) * np.ones(3)


def samples_follow_cdf(family: Any, draw: Any, parameters: Any, like: Any) -> Any:
    x = draw(jax.random.key(0), *parameters, shape=(20_000, 3), dtype=like.dtype)
    return (
        np.sort(family.cdf(x, *parameters), 0)[999::1000],
        np.linspace(0.05, 1, 20)[:, None] * np.ones(3),
        0.03,
    )


for _name, _shapes in _SHAPES.items():
    _api, _family = f"{_HOME}.{_name}", getattr(jax.scipy.stats, _name, None)
    _given: dict[str, Any] = {"family": named(_api), "parameters": listed(*_shapes, _LOC, _SCALE)}
    laws.add(f"{_api}.pdf {_api}.cdf", "it is not the slope of cdf", x=_PLACE, **_given)(
        density_is_slope_of_cdf
    )
    if hasattr(_family, "sf"):
        laws.add(f"{_api}.sf {_api}.cdf", "it is not 1 - cdf", x=_PLACE, **_given)(complement)
    for _plain in (name for name in ("cdf", "sf") if hasattr(_family, f"log{name}")):
        laws.add(
            f"{_api}.log{_plain} {_api}.{_plain}",
            f"it is not the log of {_plain}",
            name=_plain,
            x=_PLACE,
            **_given,
        )(logarithm)
    for _inverse in (name for name in ("ppf", "isf") if hasattr(_family, name)):
        laws.add(
            f"{_api}.{_inverse}",
            "it is no inverse",
            name=_inverse,
            q=between(0.02, 0.98, "3"),
            **_given,
        )(quantile)

_PARAMETERS = {
    **{name: (*shapes, _LOC, _SCALE) for name, shapes in _SHAPES.items()},
    "poisson": (_SHAPE,),
    "bernoulli": (between(0.1, 0.9, "3"),),
    "gennorm": (_SHAPE,),
}
for _name, _shapes in _PARAMETERS.items():
    laws.add(
        f"{_HOME}.{_name}.cdf",
        "it is not 0 and 1 at the two infinities",
        family=named(f"{_HOME}.{_name}"),
        is_rare=True,
        x=draws.exactly([[-np.inf], [np.inf]]),
        parameters=listed(*_shapes),
    )(ends)

for _name, (_sampler, _shapes) in _SAMPLERS.items():
    laws.add(
        f"jax.random.{_sampler} {_HOME}.{_name}.cdf",
        "its samples do not follow its distribution",
        family=named(f"{_HOME}.{_name}"),
        draw=named(f"jax.random.{_sampler}"),
        parameters=listed(*_shapes),
        like=between(0, 1, "1"),
    )(samples_follow_cdf)


@laws.add(
    f"jax.random.poisson {_HOME}.poisson.cdf",
    "its samples do not follow its distribution",
    rate=(2.0, 0.125, 12.0, 1000.0, 1e7),
)
def poisson(rate: float) -> Any:
    z = (np.array(jax.random.poisson(jax.random.key(0), rate, (40_000,))) - rate) / rate**0.5
    return np.array([z.mean() * 3, z.var() - 1]), 0, 0.13


@laws.add(
    "jax.random.binomial",
    "its samples do not follow its distribution",
    count=(10, 200, 10**7),
    p=(0.25, 0.875),
)
def binomial(count: int, p: float) -> Any:
    x = np.array(jax.random.binomial(jax.random.key(0), count, p, (40_000,)))
    z = (x - count * p) / (count * p * (1 - p)) ** 0.5
    return np.array([z.mean(), z.var() - 1]), 0, 0.06


@laws.add(
    "jax.random.uniform",
    "a sample equals the upper bound",
    dtypes=("float32", "float16", "bfloat16"),
    like=between(0, 1, "1"),
    low=(0.0, 1.0),
)
def half_open(like: Any, low: float) -> Any:
    x = np.array(jax.random.uniform(jax.random.key(0), (200_000,), like.dtype, low, 2.0), float)
    return ((x < low) | (x >= 2)).sum(), 0, 0


@laws.add(
    "jax.random.categorical",
    "its samples do not follow its distribution",
    dtypes=("float32", "float16", "bfloat16"),
    logits=draws.tied("40"),
)
def categorical(logits: Any) -> Any:
    x = jax.random.categorical(jax.random.key(0), logits, shape=(40_000,))
    weights = np.exp(np.array(logits, float))
    return np.bincount(x, minlength=40).cumsum() / 40_000, weights.cumsum() / weights.sum(), 0.02
