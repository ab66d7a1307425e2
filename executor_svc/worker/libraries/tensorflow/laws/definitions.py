"""Signals, arrays and layers against a few lines of NumPy that say what the documentation says."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    named,
    normal,
    one_of,
    tied,
    whole,
)

laws = Laws(draws.REAL)
_FLAG, _AXIS = (False, True), (0, 1, 2, -1, -2)
_DEFINITION, _NUMPY = "it differs from its definition", "it differs from NumPy"


@laws.add("tf.signal.dct", _DEFINITION, x=normal("2 5"), kind=(2, 1, 3, 4), n=(None, 3, 4, 8))
def cosine_sum(x: Any, kind: int, n: Any) -> Any:
    size = n or 5
    row, k = np.pad(x, [(0, 0), (0, 3)])[:, :size], np.arange(size)
    inner, outer = k + 0.5 * (kind in (2, 4)), k + 0.5 * (kind in (3, 4))
    basis = 2 * np.cos(np.pi * np.outer(inner, outer) / (size - (kind == 1)))
    basis[{1: [0, -1], 3: [0]}.get(kind, [])] /= 2
    return tf.signal.dct(x, kind, n), row @ basis


for _rank, _name in enumerate(("rfft", "rfft2d", "rfft3d"), 1):

    @laws.add(
        f"tf.signal.{_name}",
        _NUMPY,
        function=named(f"tf.signal.{_name}"),
        x=normal("2 3 4 5"),
        lengths=tuple(n[-_rank:] for n in ([3, 4, 5], [2, 3, 4], [4, 7, 8], [5, 2, 3])),
    )
    def resized_transform(function: Any, x: Any, lengths: Any) -> Any:
        return function(x, lengths), np.fft.rfftn(x, lengths, range(-len(lengths), 0))

    @laws.add(
        f"tf.signal.i{_name}",
        _NUMPY,
        ("complex64", "complex128"),
        function=named(f"tf.signal.i{_name}"),
        x=normal("2 3 4 5"),
        lengths=tuple(n[-_rank:] for n in ([3, 4, 8], [2, 3, 5], [4, 7, 12], [5, 2, 9])),
    )
    def resized_inverse(function: Any, x: Any, lengths: Any) -> Any:
        # The spectrum of a real signal, so that its symmetry is right.
        axes = range(-len(lengths), 0)
        signal = np.fft.irfftn(x, lengths, axes)
        return function(tf.cast(np.fft.rfftn(signal, axes=axes), x.dtype), lengths), signal


@laws.add(
    "tf.signal.frame",
    _DEFINITION,
    x=normal("7 8 9"),
    length=(3, 1, 4, 6),
    step=(2, 1, 3, 7),
    pad=_FLAG,
    axis=_AXIS,
)
def frames(x: Any, length: int, step: int, pad: bool, axis: int) -> Any:
    size = x.shape[axis]
    starts = np.arange(0, size if pad else size - length + 1, step)
    padded = np.concatenate([x, np.full(x.shape, 5)], axis)
    expected = np.take(padded, starts[:, None] + np.arange(length), axis)
    return tf.signal.frame(x, length, step, pad, 5, axis), expected


@laws.add("tf.signal.overlap_and_add", _DEFINITION, x=normal("* m 5"), step=(2, 1, 3, 5))
def overlapped(x: Any, step: int) -> Any:
    expected = np.zeros((*x.shape[:-2], (x.shape[-2] - 1) * step + 5))
    for n in range(x.shape[-2]):
        expected[..., n * step : n * step + 5] += x.numpy()[..., n, :]
    return tf.signal.overlap_and_add(x, step), expected


@laws.add(
    "tf.signal.kaiser_window", _NUMPY, ("float32",), n=draws.size("length"), beta=(12.0, 0.5, 4.0)
)
def kaiser(n: int, beta: float) -> Any:
    return tf.signal.kaiser_window(n, beta), np.kaiser(n, beta)


@laws.add(
    "tf.norm",
    _NUMPY,
    draws.REAL_AND_COMPLEX,
    x=normal("2 3 4"),
    order=(2, 1, np.inf),
    axis=(*_AXIS, (0, 1), (2, 0), (-1, -2), (1, -1)),
    keep=_FLAG,
)
def norms(x: Any, order: float, axis: Any, keep: bool) -> Any:
    return tf.norm(x, order, axis, keep), np.linalg.norm(x, order, axis, keep)


@laws.add("tf.linspace", _NUMPY, start=normal("2 1"), stop=normal("3"), count=(5, 1, 2), axis=_AXIS)
def spaced(start: Any, stop: Any, count: int, axis: int) -> Any:
    return tf.linspace(start, stop, count, axis=axis), np.linspace(
        start.numpy(), stop.numpy(), count, axis=axis
    )


@laws.add(
    "tf.einsum",
    _NUMPY,
    draws.REAL_AND_COMPLEX,
    a=normal("3 3 3"),
    b=normal("3 3"),
    equation=(
        "ijk,kl",
        "iij,jk->ki",
        "...j,...j->...",
        "i...,i...->...",
        "iji,kk->j",
        "bAa,aB",
        "i...j,ji->...i",
    ),
)
def contracted(a: Any, b: Any, equation: str) -> Any:
    return tf.einsum(equation, a, b), np.einsum(equation, a, b)


@laws.add(
    "tf.gather",
    "it differs from a gather in each batch",
    x=normal("2 3 4 5"),
    indices=whole(0, 3, "2 3 2"),
    axis=(2, 3, -1, -2),
    batch=(1, 2, -1, -2),
    is_variable=_FLAG,
)
def batches(x: Any, indices: Any, axis: int, batch: int, is_variable: bool) -> Any:
    depth = batch % 3
    parts = [np.take(x[at], indices[at], axis % 4 - depth) for at in np.ndindex(*x.shape[:depth])]
    actual = tf.gather(tf.Variable(x) if is_variable else x, indices, axis=axis, batch_dims=batch)
    return actual, np.reshape(parts, (*x.shape[:depth], *parts[0].shape))


@laws.add("tf.searchsorted", _NUMPY, rows=tied("m n"), x=tied("m k"), side=("left", "right"))
def searched(rows: Any, x: Any, side: Any) -> Any:
    rows = tf.sort(rows)
    return tf.searchsorted(rows, x, side), np.array(
        [np.searchsorted(row, values, side) for row, values in zip(rows, x)]
    )


@laws.add(
    "tf.math.confusion_matrix",
    _DEFINITION,
    truth=whole(0, 3),
    guess=whole(0, 3),
    weights=normal("n"),
)
def confusion(truth: Any, guess: Any, weights: Any) -> Any:
    expected = np.zeros((4, 4))
    np.add.at(expected, (truth.numpy(), guess.numpy()), weights.numpy())
    return tf.math.confusion_matrix(truth, guess, 4, weights, weights.dtype), expected


for _name, _step in {
    "add": "add",
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "min": "minimum",
    "max": "maximum",
}.items():

    @laws.add(
        "tf.Variable",
        f"`scatter_{_name}` differs from one update after another",
        variant=_name,
        method=f"scatter_{_name}",
        step=_step,
        x=normal("4 k"),
        rows=whole(0, 4, "5"),
        updates=between(0.5, 2, "5 k"),
    )
    def scattered(method: str, step: str, x: Any, rows: Any, updates: Any) -> Any:
        variable, expected = tf.Variable(x), x.numpy().copy()
        getattr(variable, method)(tf.IndexedSlices(updates, rows))
        getattr(np, step).at(expected, rows.numpy(), updates.numpy())
        return variable.numpy(), expected


@laws.add(
    "tf.clip_by_norm",
    "IndexedSlices give another result than their dense tensor",
    x=normal("3 k"),
    rows=([0, 1, 2], [3, 0, 1]),
    limit=(0.5, 100.0),
)
def clipped_slices(x: Any, rows: Any, limit: float) -> Any:
    slices = tf.IndexedSlices(x, tf.constant(rows), tf.constant([4, x.shape[1]]))
    return tf.convert_to_tensor(tf.clip_by_norm(slices, limit)), tf.clip_by_norm(
        tf.convert_to_tensor(slices), limit
    )


@laws.add(
    "tf.nn.pool",
    _DEFINITION,
    x=normal("2 9 2"),
    size=(2, 3, 4),
    steps=one_of("steps", plain=[1, 1], a_stride=[2, 1], a_dilation=[1, 2]),
    kind=("MAX", "AVG"),
)
def pooled(x: Any, size: int, steps: Any, kind: str) -> Any:
    stride, rate = steps
    starts = np.arange(0, 9 - (size - 1) * rate, stride)
    windows = x.numpy()[:, starts[:, None] + rate * np.arange(size)]
    actual = tf.nn.pool(x, [size], kind, [stride], "VALID", dilations=[rate])
    return actual, windows.max(2) if kind == "MAX" else windows.mean(2)


@laws.add(
    "tf.nn.local_response_normalization",
    _DEFINITION,
    ("float32",),
    x=normal("1 2 3 c"),
    radius=(1, 0, 2, 5),
    beta=(0.5, 1.0, 0.75),
)
def local_response(x: Any, radius: int, beta: float) -> Any:
    channels = np.arange(x.shape[-1])
    total = np.square(x) @ (abs(channels - channels[:, None]) <= radius)
    return tf.nn.local_response_normalization(x, radius, 2, 0.3, beta), x.numpy() / (
        2 + 0.3 * total
    ) ** beta


@laws.add(
    "tf.nn.ctc_loss",
    "dense and sparse labels give different losses",
    ("float32",),
    logits=normal("7 2 5"),
    labels=whole(1, 4, "2 3", "int32"),
    blank=(0, -1, 4),
    lengths=([7, 7], [5, 6]),
    is_unique=_FLAG,
)
def alignments(logits: Any, labels: Any, blank: int, lengths: Any, is_unique: bool) -> Any:
    unique = tf.nn.ctc_unique_labels(labels) if is_unique else None
    actual = tf.nn.ctc_loss(labels, logits, [3, 3], lengths, unique=unique, blank_index=blank)
    return actual, tf.nn.ctc_loss(
        tf.sparse.from_dense(labels), logits, None, lengths, blank_index=blank
    )
