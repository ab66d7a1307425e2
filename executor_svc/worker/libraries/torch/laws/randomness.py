"""A random function stays in its support and follows its distribution.

A gap of 0.02 between two CDFs of 40,000 samples has a chance below 1e-13.
"""

from __future__ import annotations

import math
from typing import Any, Callable

import torch

from executor_svc.worker.run.law import Function, Laws
from executor_svc.worker.studies.draws import between, named

laws = Laws(("float32", "float64", "float16", "bfloat16"))
_FOLLOWS = "its samples do not follow its distribution"
# It only carries the dtype.
_LIKE = between(0, 1, "1")


def _add(api: str, breach: str = _FOLLOWS, **arguments: Any) -> Callable[[Function], Function]:
    return laws.add(api, breach, is_random=True, like=_LIKE, **arguments)


@_add(
    "torch.Tensor.uniform_ torch.rand", "a sample equals the upper bound", high=(1.0, 0.3, 1000.0)
)
def half_open(like: Any, high: float) -> Any:
    x = like.new_empty(200_000).uniform_(0, high)
    return ((x < 0) | (x >= high)).sum(), 0, 0


@_add("torch.Tensor.uniform_", low=(0.0, -5.0), strided=(False, True))
def uniform(like: Any, low: float, strided: bool) -> Any:
    x = like.new_empty(40_000, 1 + strided)[:, 0].uniform_(low, 3).double()
    return ((x - low) / (3 - low)).sort().values[1999::2000], torch.linspace(0.05, 1, 20), 0.025


@_add("torch.Tensor.normal_ torch.randn", std=(1.0, 1e-3, 100.0), length=(40_000, 8, 20))
def normal(like: Any, std: float, length: int) -> Any:
    x = torch.cat([like.new_empty(length).normal_(std, std) for _ in range(40_000 // length)])
    quantiles = torch.special.ndtr(x.double() / std - 1).sort().values[1999::2000]
    return quantiles, torch.linspace(0.05, 1, 20), 0.025


@_add("torch.Tensor.exponential_", rate=(1.0, 0.01, 50.0))
def exponential(like: Any, rate: float) -> Any:
    x = like.new_empty(40_000).exponential_(rate).double()
    return (
        -torch.expm1(-rate * x).sort(descending=True).values[1999::2000],
        torch.linspace(0.05, 1, 20),
        0.025,
    )


@_add("torch.Tensor.cauchy_", sigma=(1.0, 0.01))
def cauchy(like: Any, sigma: float) -> Any:
    x = like.new_empty(40_000).cauchy_(0, sigma).double()
    return (
        (torch.atan(x / sigma) / math.pi + 0.5).sort().values[1999::2000],
        torch.linspace(0.05, 1, 20),
        0.025,
    )


@_add("torch.Tensor.log_normal_", std=(1.0, 2.0))
def log_normal(like: Any, std: float) -> Any:
    x = like.new_empty(40_000).log_normal_(0.5, std).double()
    return (
        torch.special.ndtr((x.log() - 0.5) / std).sort().values[1999::2000],
        torch.linspace(0.05, 1, 20),
        0.025,
    )


for _name in ("normal", "randn_like", "rand_like"):

    @_add(
        f"torch.{_name}",
        "its samples lack their last digits",
        sample=named(f"torch.{_name}"),
        length=(4000, 10),
    )
    def resolution(like: Any, sample: Any, length: int) -> Any:
        means = like.new_empty(length).uniform_(-10, 10)
        x = torch.cat([sample(means) for _ in range(4000 // length)]).double()
        ulps = torch.frexp(x).mantissa * 2 / torch.finfo(like.dtype).eps
        return (ulps % 128 == 0).double().mean(), 0, 0.1


@_add("torch.Tensor.geometric_", p=(0.3, 0.05, 0.99))
def geometric(like: Any, p: float) -> Any:
    x, k = like.new_empty(40_000).geometric_(p).double(), torch.arange(12)
    return (x[:, None] <= k).double().mean(0), 1 - (1 - p) ** k, 0.02


@_add("torch.bernoulli", p=(0.25, 2**-10, 1 - 2**-7))
def bernoulli(like: Any, p: float) -> Any:
    share = torch.bernoulli(like.new_full((400_000,), p)).double().mean()
    return share, p, 8 * math.sqrt(p * (1 - p) / 400_000)


@_add("torch.poisson", rate=(2.0, 0.125, 12.0, 100.0))
def poisson(like: Any, rate: float) -> Any:
    x = torch.poisson(like.new_full((40_000,), rate)).double()
    k = (rate + math.sqrt(rate) * torch.linspace(-2, 2, 9)).floor().clamp(min=0).double()
    return (x[:, None] <= k).double().mean(0), torch.special.gammaincc(k + 1, k * 0 + rate), 0.02


@_add("torch.binomial", count=(10, 200), p=(0.25, 0.875))
def binomial(like: Any, count: int, p: float) -> Any:
    x = torch.binomial(like.new_full((40_000,), count), like.new_full((40_000,), p)).double()
    z = (x - count * p) / math.sqrt(count * p * (1 - p))
    return torch.stack([z.mean(), z.var() - 1]), 0, 0.06


@_add("torch.multinomial", classes=(4, 600), replacement=(True, False))
def multinomial(like: Any, classes: int, replacement: bool) -> Any:
    weights = (torch.arange(classes) % 4).to(like.dtype)
    if replacement:
        x = torch.multinomial(weights, 8000, True)
    else:
        x = torch.multinomial(weights.expand(8000, -1), 2)[:, 0]
    shares = torch.bincount(x, minlength=classes).cumsum(0) / 8000
    return shares, weights.double().cumsum(0) / weights.double().sum(), 0.045


@_add("torch.randint torch.Tensor.random_", low=(0, -3), high=(5, 100))
def integers(like: Any, low: int, high: int) -> Any:
    x = torch.randint(low, high, (40_000,), dtype=like.dtype).long()
    shares = torch.bincount(x - low).cumsum(0) / 40_000
    return shares, torch.arange(1, high - low + 1) / (high - low), 0.02


@_add("torch.randperm", n=(3, 40))
def permutation(like: Any, n: int) -> Any:
    x = torch.stack([torch.randperm(n, dtype=like.dtype) for _ in range(3000)]).double()
    return x.mean(0) / (n - 1), 0.5, 0.06


for _name in ("dropout", "dropout1d", "dropout2d", "dropout3d"):

    @_add(
        f"torch.nn.functional.{_name}",
        "it changes the mean",
        drop=named(f"torch.nn.functional.{_name}"),
        rank={"1": 3, "3": 5}.get(_name[-2], 4),
        p=(0.5, 0.1, 0.9),
    )
    def keeps_the_mean(like: Any, drop: Any, rank: int, p: float) -> Any:
        x = like.new_ones(200, 200, 1, 1, 1).flatten(rank - 1)
        return drop(x, p).double().mean(), 1, 0.01 + 0.04 * math.sqrt(p / (1 - p))


@_add("torch.nn.functional.alpha_dropout", "it changes the mean or the variance", p=(0.5, 0.1))
def keeps_the_moments(like: Any, p: float) -> Any:
    y = torch.nn.functional.alpha_dropout(torch.randn(40_000).to(like), p, True).double()
    return torch.stack([y.mean(), y.var() - 1]), 0, 0.07


@_add("torch.nn.functional.gumbel_softmax", tau=(1.0, 0.1))
def gumbel(like: Any, tau: float) -> Any:
    logits = torch.arange(4).to(like)
    y = torch.nn.functional.gumbel_softmax(logits.expand(40_000, 4), tau, hard=True)
    return y.double().mean(0), logits.double().softmax(0), 0.025


@_add("torch.nn.init.trunc_normal_", low=(-2.0, 0.5, 4.0), std=(1.0, 0.02))
def truncated(like: Any, low: float, std: float) -> Any:
    x = torch.nn.init.trunc_normal_(like.new_empty(40_000), 0, std, low * std, 5 * std).double()
    tail = lambda z: torch.special.ndtr(-torch.as_tensor(z).double())
    quantiles = ((tail(low) - tail(x / std)) / (tail(low) - tail(5.0))).sort().values[1999::2000]
    return quantiles, torch.linspace(0.05, 1, 20), 0.09


for _name, _variance in (
    ("xavier_uniform_", 2 / 450),
    ("xavier_normal_", 2 / 450),
    ("kaiming_uniform_", 2 / 150),
    ("kaiming_normal_", 2 / 150),
):

    @_add(
        f"torch.nn.init.{_name}",
        "its weights have another variance",
        initialize=named(f"torch.nn.init.{_name}"),
        variance=_variance,
    )
    def fan(like: Any, initialize: Any, variance: float) -> Any:
        return initialize(like.new_empty(100, 50, 3)).double().var() / variance, 1, 0.1


@_add(
    "torch.nn.init.orthogonal_", "its result is not orthogonal", rows=(3, 8, 1), columns=(3, 8, 1)
)
def orthogonal(like: Any, rows: int, columns: int) -> Any:
    w = torch.nn.init.orthogonal_(like.new_empty(rows, columns))
    return w @ w.T if rows < columns else w.T @ w, torch.eye(min(rows, columns))
