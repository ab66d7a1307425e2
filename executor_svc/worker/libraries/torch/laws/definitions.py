"""An op agrees with its documented definition, under each of its options."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, named, normal, options, tied, whole

laws = Laws(draws.REAL)
_FLAG, _DIFFERS = (False, True), "it differs from its definition"

for _name in ("quantile", "nanquantile"):

    @laws.add(
        f"torch.{_name}",
        _DIFFERS,
        cause="quantile",
        function=named(f"torch.{_name}"),
        x=tied("m n"),
        q=(0.5, 0.0, 1.0, [0.25, 0.875]),
        dim=(None, 0, -1),
        method=("linear", "lower", "higher", "midpoint"),
    )
    def quantiles(function: Any, x: Any, q: Any, dim: Any, method: Any) -> Any:
        actual = function(x, x.new_tensor(q), dim, interpolation=method)
        return actual, np.quantile(x.numpy(), q, dim, method=method)


@laws.add(
    "torch.nn.functional.pad",
    _DIFFERS,
    x=normal("2 4 5 4"),
    widths=([[1, 2], [0, 3]], [[3, 0], [2, 2]], [[0, 1], [3, 3], [2, 0]]),
    mode=("constant", "reflect", "replicate", "circular"),
)
def padding(x: Any, widths: Any, mode: Any) -> Any:
    kind: Any = {"replicate": "edge", "circular": "wrap"}.get(mode, mode)
    expected = np.pad(x.numpy(), [[0, 0]] * (4 - len(widths)) + widths, kind)
    return torch.nn.functional.pad(x, np.ravel(widths[::-1]).tolist(), mode), expected


@laws.add(
    "torch.histogramdd",
    _DIFFERS,
    x=tied("33 2"),
    weight=between(0.5, 2, "33"),
    bins=([2, 4], [1, 8], [4, 4]),
    density=_FLAG,
)
def histogram(x: Any, weight: Any, bins: Any, density: bool) -> Any:
    actual = torch.histogramdd(x, bins, range=[-2, 2, -1, 1], weight=weight, density=density)
    expected = np.histogramdd(x.numpy(), bins, [(-2, 2), (-1, 1)], density, weight.numpy())
    return actual.hist, expected[0]


for _name in ("bartlett", "blackman", "hamming", "hann"):
    for _api, _flag in ((f"{_name}_window", "periodic"), (f"signal.windows.{_name}", "sym")):

        @laws.add(
            f"torch.{_api}",
            _DIFFERS,
            function=named(f"torch.{_api}"),
            reference=_name.replace("hann", "hanning"),
            length=(5, 2, 3, 8, 33),
            settings=options(**{_flag: _FLAG}),
        )
        def window(function: Any, reference: str, length: int, settings: Any) -> Any:
            periodic = settings.get("periodic", not settings.get("sym"))
            return (
                function(length, **settings),
                getattr(np, reference)(length + periodic)[:length],
                1e-5,
            )


for _name in ("sum", "prod", "amax", "amin", "mean", "var", "std", "logsumexp"):

    @laws.add(
        f"torch.masked.{_name}",
        "it differs from the reduction of the selected elements",
        function=named(f"torch.masked.{_name}"),
        plain=named(f"torch.{_name}"),
        x=draws.shifted("m 6"),
        mask=draws.mask("m 6"),
        hidden=(0.0, float("inf"), float("nan")),
    )
    def selected(function: Any, plain: Any, x: Any, mask: Any, hidden: float) -> Any:
        mask[:, :2] = True
        expected = torch.stack([plain(row[kept], 0) for row, kept in zip(x, mask)])
        return function(x.masked_fill(~mask, hidden), -1, mask=mask), expected


@laws.add(
    "torch.nn.functional.multi_margin_loss",
    _DIFFERS,
    x=normal("n c"),
    target=whole(0, "c"),
    weight=between(0.5, 2, "c"),
    p=(1, 2),
    margin=(1.0, 0.3, -0.5),
)
def margins(x: Any, target: Any, weight: Any, p: int, margin: float) -> Any:
    terms = (margin - x.gather(1, target[:, None]) + x).relu() ** p
    expected = weight[target] * terms.scatter(1, target[:, None], 0).mean(1)
    actual = torch.nn.functional.multi_margin_loss(x, target, p, margin, weight, reduction="none")
    return actual, expected, 1e-4


@laws.add(
    "torch.nn.functional.cosine_similarity",
    "broadcasting differs from expanded operands",
    x=normal("3 4"),
    y=draws.one_of("y", alike=normal("3 4"), a_row=normal("4"), a_column=normal("3 1")),
    dim=(-1, 0),
)
def cosine(x: Any, y: Any, dim: int) -> Any:
    similarity = torch.nn.functional.cosine_similarity
    return similarity(x, y, dim), similarity(x, y.expand_as(x).contiguous(), dim)


@laws.add(
    "torch.nn.functional.embedding_bag",
    "scale_grad_by_freq does not divide the gradient by each index's count",
    indices=whole(0, 5, "m n"),
    w=normal("5 2"),
    mode=("sum", "mean"),
)
def rare_words(indices: Any, w: Any, mode: str) -> Any:
    bags = lambda w, scaled: torch.nn.functional.embedding_bag(
        indices, w, mode=mode, scale_grad_by_freq=scaled
    )
    gradient = lambda scaled: torch.autograd.grad(bags(w.requires_grad_(), scaled).sum(), w)[0]
    counts = indices.flatten().bincount(minlength=5).clamp(min=1)
    return gradient(True), gradient(False) / counts[:, None]


for _rank in (1, 2, 3):
    for _kind in ("avg", "max"):

        @laws.add(
            f"torch.nn.functional.adaptive_{_kind}_pool{_rank}d",
            _DIFFERS,
            function=named(f"torch.nn.functional.adaptive_{_kind}_pool{_rank}d"),
            reduce=named("torch.mean" if _kind == "avg" else "torch.amax"),
            x=normal(" ".join(["2 c", *"m53"[:_rank]])),
            length=(2, 1, 3, 7),
            channels_last=_FLAG,
        )
        def adaptive(function: Any, reduce: Any, x: Any, length: int, channels_last: bool) -> Any:
            x = expected = x.movedim(1, -1).contiguous().movedim(-1, 1) if channels_last else x
            for dim, n in list(enumerate(x.shape))[2:]:
                spans = [(i * n // length, -(-(i + 1) * n // length)) for i in range(length)]
                parts = [reduce(expected.narrow(dim, a, b - a), dim) for a, b in spans]
                expected = torch.stack(parts, dim)
            return function(x, length), expected
