"""A distribution's methods describe one law of chance, and a transform's one mapping."""

from __future__ import annotations

from typing import Any

import torch

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, made, normal, positive

laws = Laws(("float64", "float32"))
_HOME = "torch.distributions"
_LOC, _SCALE, _PROBS = between(-2, 2, "3"), positive("3"), between(0.05, 0.95, "3")
# With a shape from here on, the first four moments are finite.
_LIGHT_TAIL = between(9, 20, "3")
_SHAPE = positive("3", (1, 5, 30))
_COUNT = draws.whole(1, 12, "3", "")
_LOGITS = draws.scaled("3", (1, 3))

_CONTINUOUS: dict[str, dict[str, Argument]] = {
    "Normal": {"loc": _LOC, "scale": _SCALE},
    "Laplace": {"loc": _LOC, "scale": _SCALE},
    "Gumbel": {"loc": _LOC, "scale": _SCALE},
    "LogNormal": {"loc": _LOC, "scale": between(0.2, 0.7, "3")},
    "HalfNormal": {"scale": _SCALE},
    "Exponential": {"rate": _SCALE},
    "Uniform": {"low": between(-3, 0, "3"), "high": _SCALE},
    "Gamma": {"concentration": _SHAPE, "rate": _SCALE},
    "InverseGamma": {"concentration": _LIGHT_TAIL, "rate": _SCALE},
    "Chi2": {"df": _SHAPE},
    "Beta": {"concentration1": _SHAPE, "concentration0": _SHAPE},
    "Kumaraswamy": {"concentration1": _SHAPE, "concentration0": _SHAPE},
    "Weibull": {"scale": _SCALE, "concentration": between(0.8, 6, "3")},
    "Pareto": {"scale": _SCALE, "alpha": _LIGHT_TAIL},
    "GeneralizedPareto": {"loc": _LOC, "scale": _SCALE, "concentration": between(-0.4, 0.1, "3")},
    "StudentT": {"df": _LIGHT_TAIL, "loc": _LOC, "scale": _SCALE},
    "FisherSnedecor": {"df1": _SHAPE, "df2": between(20, 40, "3")},
    "ContinuousBernoulli": {
        "probs": draws.one_of("probs", wide=_PROBS, near_one_half=between(0.48, 0.52, "3"))
    },
}
_WITHOUT_MOMENTS: dict[str, dict[str, Argument]] = {
    "Cauchy": {"loc": _LOC, "scale": _SCALE},
    "HalfCauchy": {"scale": _SCALE},
}
_DISCRETE: dict[str, dict[str, Argument]] = {
    "Bernoulli": {"logits": _LOGITS},
    "Binomial": {"total_count": _COUNT, "logits": _LOGITS},
    "Poisson": {"rate": _SCALE},
    "Geometric": {"probs": _PROBS},
    "NegativeBinomial": {"total_count": _COUNT, "probs": between(0.05, 0.8, "3")},
}
_MULTIVARIATE: dict[str, dict[str, Argument]] = {
    "Dirichlet": {"concentration": _SHAPE},
    "Multinomial": {"total_count": (4, 1, 30), "logits": normal("3")},
    "OneHotCategorical": {"logits": normal("3")},
    "MultivariateNormal": {"loc": _LOC, "covariance_matrix": draws.positive_definite("3 3")},
    "LowRankMultivariateNormal": {"loc": _LOC, "cov_factor": normal("3 2"), "cov_diag": _SCALE},
    "Wishart": {"df": between(5, 9, ""), "covariance_matrix": draws.positive_definite("2 2")},
}
# From within 0 to 1, over the positive numbers by default, to all numbers.
_REACH = dict.fromkeys(("Beta", "ContinuousBernoulli", "Bernoulli"), 1)
_REACH |= dict.fromkeys(("Normal", "Laplace", "Gumbel", "Cauchy", "Uniform"), 3)
_ALL = {**_CONTINUOUS, **_WITHOUT_MOMENTS, **_DISCRETE, **_MULTIVARIATE}


def mean(d: Any) -> Any:
    samples = d.sample((40_000,)).double()
    standard_errors = (samples.mean(0) - d.mean) / (d.stddev / 200)
    return standard_errors, 0, 7


def variance(d: Any) -> Any:
    squares = (d.sample((40_000,)).double() - d.mean).square()
    # Eight standard errors, and a margin for outcomes too rare to have been drawn.
    tolerance = 8 * squares.std(0) / 200 + 1e-3
    return (squares.mean(0) - d.variance) / tolerance, 0, 1


def entropy(d: Any) -> Any:
    surprise = -d.log_prob(d.sample((40_000,))).double()
    return surprise.mean(0), d.entropy(), 8 * surprise.std(0).max() / 200 + 1e-3


def mode(d: Any) -> Any:
    likeliest = d.log_prob(d.sample((2000,))).amax(0)
    excess = likeliest - d.log_prob(d.mode.nan_to_num(0.5))
    return torch.where(d.mode.isnan(), 0, excess).clamp(min=0), 0, 1e-2


def support(d: Any) -> Any:
    return d.support.check(d.sample((20_000,))).double().mean(), 1, 0


def samples_follow_cdf(d: Any) -> Any:
    quantiles = d.cdf(d.sample((20_000,))).sort(0).values[999::1000]
    return quantiles, torch.linspace(0.05, 1, 20)[:, None].expand(20, 3), 0.03


def icdf_inverts_cdf(d: Any, q: Any) -> Any:
    return d.cdf(d.icdf(q)), q


def icdf_rises(d: Any, q: Any) -> Any:
    ends = torch.stack([q * 0, q * 1e-30, q / 1e6, q, 1 - q / 1e6, q * 0 + 1])
    x = d.icdf(ends)
    return x, x.cummax(0).values, 1e-5


def cdf_is_a_probability(d: Any) -> Any:
    x = d.sample((50,))
    far = x * torch.logspace(0, 6, 50)[:, None]
    p = d.cdf(torch.where(d.support.check(far), far.to(x), x))
    return p, p.nan_to_num(0.5).clamp(0, 1), 1e-5


def cdf_reaches_one(d: Any, x: Any) -> Any:
    return d.cdf(x), 1


def kl_is_not_negative(p: Any, q: Any) -> Any:
    divergence = torch.distributions.kl_divergence(p, q)
    return divergence.clamp(max=0), 0, 1e-2


def density_is_slope_of_cdf(d: Any) -> Any:
    x = d.sample((4,)).requires_grad_()
    (slope,) = torch.autograd.grad(d.cdf(x).sum(), x)
    return slope, d.log_prob(x).exp()


def density_fits_samples(d: Any) -> Any:
    low, high = d.sample((40_000,)).sort(0).values[[10_000, 30_000]]
    x = torch.lerp(low, high, torch.linspace(0, 1, 4000, dtype=low.dtype)[:, None])
    return torch.trapezoid(d.log_prob(x).exp(), x, dim=0), 0.5, 0.025


def probabilities_sum_to_one(d: Any) -> Any:
    values = torch.arange(2000, dtype=d.mean.dtype)[:, None].expand(2000, 3)
    inside = d.support.check(values)
    return (d.log_prob(values * inside).exp() * inside).sum(0), 1


def expanded(d: Any) -> Any:
    x = d.sample((2,))
    return d.expand((2, *d.batch_shape)).log_prob(x), d.log_prob(x)


def kl_divergence(p: Any, q: Any) -> Any:
    x = p.sample((40_000,))
    ratios = (p.log_prob(x) - q.log_prob(x)).double()
    tolerance = 8 * ratios.std(0) / 200 + 1e-2
    return (torch.distributions.kl_divergence(p, q) - ratios.mean(0)) / tolerance, 0, 1


def _add(families: Any, function: Any, breach: str, **more: Any) -> None:
    for name, parameters in families.items():
        d = made(f"{_HOME}.{name}", **parameters)
        laws.add(f"{_HOME}.{name}", breach, is_random=True, d=d, **more)(function)


_WITH_MOMENTS, _REAL = (
    {**_CONTINUOUS, **_DISCRETE, **_MULTIVARIATE},
    {**_CONTINUOUS, **_WITHOUT_MOMENTS},
)
_add(_WITH_MOMENTS, mean, "the mean of its samples is not `mean`")
_add(_WITH_MOMENTS, variance, "the variance of its samples is not `variance`")
_add(_ALL, entropy, "`entropy` is not the mean of -log_prob")
_add({**_REAL, **_DISCRETE}, mode, "`mode` is not the likeliest value")
_add(_ALL, support, "samples lie outside `support`")
_add(_ALL, expanded, "`expand` changes `log_prob`")
_add(_REAL, samples_follow_cdf, "its samples do not follow `cdf`")
_add(_REAL, icdf_inverts_cdf, "`icdf` does not invert `cdf`", q=between(0.02, 0.98, "3"))
_add(_REAL, icdf_rises, "`icdf` falls toward 0 or 1", q=between(0.02, 0.98, "3"))
_add(_REAL, cdf_is_a_probability, "`cdf` lies outside 0 to 1 in a tail")
_UNBOUNDED = {k: v for k, v in _REAL.items() if _REACH.get(k) != 1 and k != "Uniform"}
_INFINITY = draws.exactly([float("inf")])
_add(_UNBOUNDED, cdf_reaches_one, "`cdf` is not 1 at infinity", is_rare=True, x=_INFINITY)
_add(_REAL, density_is_slope_of_cdf, "exp(log_prob) is not the slope of `cdf`")
_add(_REAL, density_fits_samples, "its samples do not follow `log_prob`")
_add(_DISCRETE, probabilities_sum_to_one, "its probabilities do not add up to 1")


def _has_finite_kl(p: str, q: str) -> bool:
    """No sample can show that a divergence is infinite, so q must reach wherever p does."""
    kinds = [getattr(torch.distributions, name, None) for name in (p, q)]
    if tuple(kinds) not in torch.distributions.kl._KL_REGISTRY:
        return False
    reach = [_REACH.get(name, 2) for name in (p, q)]
    return reach[0] <= reach[1] and q not in ("Uniform", "Pareto", "Binomial")


for _p, _q in ((p, q) for p in _ALL for q in _ALL if _has_finite_kl(p, q)):
    laws.add(
        f"{_HOME}.{_p} {_HOME}.{_q} {_HOME}.kl_divergence",
        f"kl_divergence to {_q} is not the mean ratio of the two log_prob",
        is_random=True,
        variant=f"to_{_q}",
        p=made(f"{_HOME}.{_p}", **_ALL[_p]),
        q=made(f"{_HOME}.{_q}", **_ALL[_q]),
    )(kl_divergence)


for _name in ("Bernoulli", "ContinuousBernoulli", "Geometric", "Categorical", "OneHotCategorical"):
    # A trained network's logits are far larger than sampling can check.
    _sure = made(f"{_HOME}.{_name}", logits=draws.scaled("3", (1, 10, 50)))
    laws.add(
        f"{_HOME}.{_name} {_HOME}.kl_divergence",
        "kl_divergence is negative or NaN",
        p=_sure,
        q=_sure,
    )(kl_is_not_negative)


def inverse(t: Any, x: Any) -> Any:
    return t.inv(t(x)), x


def jacobian(t: Any, x: Any) -> Any:
    y = t(x)
    jacobian = torch.autograd.functional.jacobian(t, x).reshape(y.numel(), -1)[: len(x)]
    return t.log_abs_det_jacobian(x, y).sum(), torch.linalg.slogdet(jacobian).logabsdet


_REALS = between(-3, 3)
_TRANSFORMS: dict[str, tuple[dict[str, Argument], Argument]] = {
    "ExpTransform": ({}, _REALS),
    "SigmoidTransform": ({}, _REALS),
    "TanhTransform": ({}, _REALS),
    "SoftplusTransform": ({}, _REALS),
    "StickBreakingTransform": ({}, _REALS),
    "PowerTransform": (
        {
            "exponent": draws.one_of(
                "exponent", positive=between(0.5, 3), negative=between(-3, -0.5)
            )
        },
        positive(),
    ),
    "AffineTransform": ({"loc": _REALS, "scale": (2.0, -0.5), "event_dim": (0, 1)}, _REALS),
    "CumulativeDistributionTransform": (
        {"distribution": made(f"{_HOME}.Normal", 0.0, 2.0)},
        _REALS,
    ),
}
for _name, (_parameters, _x) in _TRANSFORMS.items():
    _api, _t = f"{_HOME}.{_name}", made(f"{_HOME}.{_name}", **_parameters)
    laws.add(_api, "`inv` does not give the input back", t=_t, x=_x)(inverse)
    laws.add(_api, "`log_abs_det_jacobian` is not that of autograd", t=_t, x=_x)(jacobian)
laws.add(
    f"{_HOME}.CorrCholeskyTransform",
    "`inv` does not give the input back",
    t=made(f"{_HOME}.CorrCholeskyTransform"),
    x=between(-1.5, 1.5, "6"),
)(inverse)
