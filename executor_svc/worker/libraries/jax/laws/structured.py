"""Windows, scatters, segments and layers against their definition."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    named,
    normal,
    positive,
    whole,
)

laws = Laws(("float32",))
_DEFINITION = "it differs from its definition"


@laws.add(
    "jax.lax.reduce_window",
    _DEFINITION,
    x=normal("7"),
    name=("add", "max"),
    stride=(1, 2),
    edges=([0, 0], [2, 1], [-1, 2]),
    spread=(1, 2),
    gap=(1, 2),
)
def windows(x: Any, name: str, stride: int, edges: Any, spread: int, gap: int) -> Any:
    empty = 0.0 if name == "add" else -np.inf
    line = np.full(6 * spread + 5, empty)
    line[2:-2:spread] = x
    line = line[2 - edges[0] : len(line) - 2 + edges[1]]
    seen = np.lib.stride_tricks.sliding_window_view(line, 2 * gap + 1)[::stride, ::gap]
    actual = jax.lax.reduce_window(
        x, empty, getattr(jax.lax, name), [3], [stride], [tuple(edges)], [spread], [gap]
    )
    return actual, seen.sum(1) if name == "add" else seen.max(1)


@laws.add(
    "jax.lax.conv_general_dilated",
    _DEFINITION,
    x=normal("1 4 6"),
    w=normal("2 2 3"),
    stride=(1, 2),
    edges=([0, 0], [2, 1], [-1, 2]),
    spread=(1, 2),
    gap=(1, 2),
)
def grouped(x: Any, w: Any, stride: int, edges: Any, spread: int, gap: int) -> Any:
    line = np.zeros((2, 2, 5 * spread + 5))
    line[..., 2:-2:spread] = np.reshape(x, (2, 2, 6))
    line = line[..., 2 - edges[0] : line.shape[-1] - 2 + edges[1]]
    seen = np.lib.stride_tricks.sliding_window_view(line, 2 * gap + 1, -1)[:, :, ::stride, ::gap]
    actual = jax.lax.conv_general_dilated(
        x, w, [stride], [tuple(edges)], [spread], [gap], feature_group_count=2
    )
    return actual, np.einsum("gcnk,gck->gn", seen, w)[None]


for _name, _ufunc, _empty in (
    ("sum", "add", 0.0),
    ("prod", "multiply", 1.0),
    ("max", "maximum", -np.inf),
    ("min", "minimum", np.inf),
):

    @laws.add(
        f"jax.ops.segment_{_name}",
        _DEFINITION,
        cause="segments",
        reduce=named(f"jax.ops.segment_{_name}"),
        ufunc=_ufunc,
        empty=_empty,
        x=normal("5 2"),
        ids=whole(-1, 5, "5"),
        bucket=(None, 2),
    )
    def segments(reduce: Any, ufunc: str, empty: float, x: Any, ids: Any, bucket: Any) -> Any:
        rows = [np.array(x)[np.array(ids) == n] for n in range(4)]
        expected = [getattr(np, ufunc).reduce(row, initial=empty) for row in rows]
        return reduce(x, ids, 4, bucket_size=bucket), np.array(expected)


@laws.add(
    "jax.lax.scatter",
    "an update through `at` differs from a loop over its indices",
    x=positive("4", (1,)),
    y=positive("5", (1,)),
    ids=whole(-6, 6, "5"),
    name=("add", "subtract", "multiply", "divide", "power", "min"),
    mode=("drop", "clip"),
    wrap=(True, False),
)
def updates(x: Any, y: Any, ids: Any, name: str, mode: str, wrap: bool) -> Any:
    expected, combine = np.array(x, float), getattr(np, name.replace("min", "minimum"))
    for place, value in zip(np.array(ids), np.array(y)):
        place += 4 * (wrap and place < 0)
        place = np.clip(place, 0, 3) if mode == "clip" else place
        if 0 <= place < 4:
            expected[place] = combine(expected[place], value)
    actual = getattr(x.at[ids], name)(y, mode=mode, wrap_negative_indices=wrap)
    return np.log(np.minimum(actual, 1e30)), np.log(np.minimum(expected, 1e30)), 1e-3


@laws.add(
    "jax.nn.standardize",
    "with a given mean, it does not divide by the standard deviation",
    x=normal("2 6"),
    mean=normal("2 1"),
    algorithm=("fast", "stable"),
)
def given_mean(x: Any, mean: Any, algorithm: str) -> Any:
    x, mean = np.array(x), np.array(mean)
    actual = np.array(jax.nn.standardize(x, mean=mean, algorithm=algorithm))
    # The variance may be taken about the given mean or about the data's own.
    spreads = (((x - mean) ** 2).mean(1, keepdims=True), x.var(1, keepdims=True))
    readings = [(x - mean) / np.sqrt(spread + 1e-5) for spread in spreads]
    return actual, min(readings, key=lambda reading: np.abs(reading - actual).max())


@laws.add(
    "jax.nn.logmeanexp",
    _DEFINITION,
    x=normal("3 3"),
    keep=draws.one_of(
        "mask", full=whole(0, 2, "3 3"), a_row=whole(0, 2, "3"), a_column=whole(0, 2, "3 1")
    ),
    axis=(None, 0, -1),
)
def masked_mean(x: Any, keep: Any, axis: Any) -> Any:
    keep = np.array(keep) > 0
    return np.exp(jax.nn.logmeanexp(x, axis, keep)), np.exp(np.array(x)).mean(axis, where=keep)


@laws.add(
    "jax.nn.dot_product_attention",
    "grouped heads with a bias and lengths differ from the definition",
    q=normal("2 3 4 2"),
    k=normal("2 4 2 2"),
    v=normal("2 4 2 2"),
    bias=draws.one_of("bias", each_head=normal("2 4 3 4"), shared=normal("3 4")),
    lengths=whole(1, 5, "2", "int32"),
    part=(0, 1),
)
def grouped_heads(q: Any, k: Any, v: Any, bias: Any, lengths: Any, part: int) -> Any:
    weights = np.exp(
        np.einsum("bqhd,bkhd->bhqk", q, np.repeat(np.array(k), 2, 2)) / 2 + np.array(bias)
    )
    weights *= np.arange(4) < np.reshape(lengths, (2, 1, 1, 1))
    total = weights.sum(-1, keepdims=True)
    mixed = np.einsum("bhqk,bkhd->bqhd", weights / total, np.repeat(np.array(v), 2, 2))
    actual = jax.nn.dot_product_attention(
        q, k, v, bias, scale=0.5, key_value_seq_lengths=lengths, return_residual=True
    )
    return actual[part], [mixed, np.log(total[..., 0]).swapaxes(1, 2)][part]


@laws.add(
    "jax.image.resize",
    "the area method does not average what a pixel covers",
    x=normal("6"),
    length=(3, 4, 1, 5, 9, 12),
)
def areas(x: Any, length: int) -> Any:
    return jax.image.resize(x, [length], "area"), np.repeat(np.array(x), length).reshape(
        length, 6
    ).mean(1)


@laws.add(
    "jax.image.resize",
    "PyTorch's cubic method differs from its definition",
    x=normal("6"),
    length=(12, 4, 1, 9),
)
def cubic(x: Any, length: int) -> Any:
    centres, taps = (np.arange(length) + 0.5) * 6 / length - 0.5, np.arange(-3, 9)
    d = np.abs(centres[:, None] - taps)
    weights = np.where(
        d < 1, 1.25 * d**3 - 2.25 * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2 * (d < 2)
    )
    return jax.image.resize(x, [length], "cubic-pytorch", False), weights @ np.array(x)[
        taps.clip(0, 5)
    ]
