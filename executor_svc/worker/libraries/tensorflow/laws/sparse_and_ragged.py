"""An op on a sparse or ragged tensor means what it means on the dense one."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    named,
    normal,
    one_of,
    options,
    positive,
    tied,
    whole,
)

laws = Laws(draws.REAL)
_FLAG, _AXIS = (False, True), (0, 1, 2, -1, -2)
_AXES = (None, *_AXIS, [0, 2], [-1, 1], [1, 0])
_RAGGED, _SPARSE = (
    f"a {kind} tensor gives another result than the dense one" for kind in ("ragged", "sparse")
)


def full_rows(function: Any, x: Any, ragged_rank: int, settings: Any) -> Any:
    ragged = tf.ragged.constant(x.numpy().tolist(), x.dtype, ragged_rank)
    dense = lambda y: y.to_tensor() if isinstance(y, tf.RaggedTensor) else y
    return dense(function(ragged, **settings)), function(x, **settings)


def uneven_rows(function: Any, x: Any, lengths: Any, axis: int, settings: Any) -> Any:
    rows = [row[:n] for row, n in zip(x, lengths)]
    actual = function(tf.RaggedTensor.from_tensor(x, lengths), axis=axis, **settings)
    expected = [function(row, axis=axis - (axis > 0), **settings) for row in rows]
    flat = actual.flat_values if isinstance(actual, tf.RaggedTensor) else actual
    return np.ravel(flat), np.concatenate([np.ravel(row) for row in expected])


_REDUCTIONS = [f"math.reduce_{name}" for name in ("sum", "prod", "mean", "max", "variance", "std")]
_SCAN: dict[str, Argument] = {"exclusive": _FLAG, "reverse": _FLAG}
_ON_RAGGED: dict[str, dict[str, Argument]] = {
    **{name: {"axis": _AXES, "keepdims": _FLAG} for name in _REDUCTIONS},
    **{
        f"math.unsorted_segment_{name}": {"segment_ids": ([1, 0, 1], [0, 1, 1]), "num_segments": 2}
        for name in ("sum", "prod", "mean", "min", "sqrt_n")
    },
    "math.cumsum": {"axis": _AXIS, **_SCAN},
    "nn.softmax": {"axis": (None, 1, 2, -1, -2)},
    "reverse": {"axis": ([0], [1], [-1], [0, 2])},
    "tile": {"multiples": ([1, 2, 1], [2, 1, 3], [2, 2, 2])},
    "expand_dims": {"axis": (*_AXIS, 3)},
    "gather": {
        "indices": ([1, 1, 0], [[1, 0], [0, 0], [1, 1]]),
        "axis": (1, 2, -1),
        "batch_dims": (0, 1),
    },
    "gather_nd": {"indices": ([[1], [0]], [[[2, 1]], [[0, 0]]], [[2, 1, 3]])},
}
for _name, _settings in _ON_RAGGED.items():
    laws.add(
        f"tf.{_name}",
        _RAGGED,
        cause="ragged reduction" * (_name in _REDUCTIONS),
        function=named(f"tf.{_name}"),
        x=normal("3 2 4"),
        ragged_rank=(1, 2),
        settings=options(**_settings),
    )(full_rows)

for _name in (*_REDUCTIONS, "math.cumsum", "nn.softmax"):
    laws.add(
        f"tf.{_name}",
        "a ragged tensor gives another result than each of its rows",
        cause="ragged variance" * _name.endswith(("variance", "std")),
        function=named(f"tf.{_name}"),
        x=one_of("values", small=normal("3 4 2"), values_near_1000=whole(998, 1003, "3 4 2", "")),
        lengths=whole(1, 5, "3"),
        axis=(1, 2, -1, -2),
        settings=options(**_SCAN) if _name == "math.cumsum" else {},
    )(uneven_rows)

for _name in ("concat", "stack"):

    @laws.add(
        f"tf.{_name}",
        _RAGGED,
        join=named(f"tf.{_name}"),
        x=normal("3 2 4"),
        y=normal("3 2 4"),
        ranks=([1, 1], [2, 1], [2, 2]),
        axis=_AXIS,
    )
    def joined_rows(join: Any, x: Any, y: Any, ranks: Any, axis: int) -> Any:
        parts = [tf.RaggedTensor.from_tensor(t, ragged_rank=n) for t, n in zip((x, y), ranks)]
        return join(parts, axis).to_tensor(), join([x, y], axis)


@laws.add(
    "tf.RaggedTensor",
    "a slice differs from that of each row",
    x=normal("4 5"),
    lengths=whole(0, 6, "4"),
    start=(None, 1, -2, 7, -7),
    stop=(None, 3, -1, 0, -7),
    step=(None, 2, -1, -2),
)
def sliced_rows(x: Any, lengths: Any, start: Any, stop: Any, step: Any) -> Any:
    ragged, part = tf.RaggedTensor.from_tensor(x, lengths), slice(start, stop, step)
    flat = lambda rows: np.array([len(rows), *(v for row in rows for v in (len(row), *row))], float)
    return flat(ragged[part, part].to_list()), flat([row[part] for row in ragged.to_list()[part]])


def like_dense(function: Any, dense: Any, x: Any, settings: Any) -> Any:
    y = function(tf.sparse.from_dense(x), **settings)
    is_sparse = isinstance(y, tf.SparseTensor)
    return tf.sparse.to_dense(y) if is_sparse else y, dense(x, *settings.values())


# The settings are in the order of the dense function's parameters.
_ON_SPARSE: dict[str, tuple[str, dict[str, Argument]]] = {
    "reduce_sum": ("reduce_sum", {"axis": _AXES, "keepdims": _FLAG}),
    "transpose": ("transpose", {"perm": (None, [1, 2, 0], [0, 2, 1])}),
    "reshape": ("reshape", {"shape": ([6, 4], [-1], [2, -1, 3])}),
    "expand_dims": ("expand_dims", {"axis": (*_AXIS, 3, -4)}),
    "slice": ("slice", {"start": ([0, 0, 0], [1, 1, 2]), "size": ([2, 1, 2], [1, 1, 1])}),
}
for _name, (_dense, _settings) in _ON_SPARSE.items():
    laws.add(
        f"tf.sparse.{_name}",
        _SPARSE,
        function=named(f"tf.sparse.{_name}"),
        dense=named(f"tf.{_dense}"),
        x=tied("3 2 4"),
        settings=options(**_settings),
    )(like_dense)

for _name in ("add", "maximum", "minimum"):

    @laws.add(
        f"tf.sparse.{_name}",
        _SPARSE,
        function=named(f"tf.sparse.{_name}"),
        dense=named(f"tf.{_name}"),
        x=tied(),
        y=tied(),
    )
    def elementwise(function: Any, dense: Any, x: Any, y: Any) -> Any:
        actual = function(tf.sparse.from_dense(x), tf.sparse.from_dense(y))
        return tf.sparse.to_dense(actual), dense(x, y)


@laws.add(
    "tf.sparse.split tf.sparse.concat",
    "its parts do not give the tensor back",
    x=tied("3 4 5"),
    count=(2, 1, 3),
    axis=_AXIS,
)
def split_and_joined(x: Any, count: int, axis: int) -> Any:
    parts = tf.sparse.split(tf.sparse.from_dense(x), count, axis)
    return tf.sparse.to_dense(tf.sparse.concat(axis, parts)), x


@laws.add(
    "tf.sparse.sparse_dense_matmul",
    _SPARSE,
    draws.REAL_AND_COMPLEX,
    a=tied("n n"),
    b=tied("n n"),
    sparse=(0, 1),
    settings=options(adjoint_a=_FLAG, adjoint_b=_FLAG),
)
def sparse_product(a: Any, b: Any, sparse: int, settings: Any) -> Any:
    factors = [tf.sparse.from_dense(t) if n == sparse else t for n, t in enumerate((a, b))]
    return tf.sparse.sparse_dense_matmul(*factors, **settings), tf.matmul(a, b, **settings)


@laws.add(
    "tf.math.bincount",
    "it differs from a count of each row",
    x=whole(1, 6, "m n", "int32"),
    weights=one_of("weights", none=None, weights=positive("m n")),
    form=("dense", "sparse", "ragged"),
    length=(6, 3, 9),
    axis=(None, -1),
    binary=_FLAG,
)
def counted(x: Any, weights: Any, form: str, length: int, axis: Any, binary: bool) -> Any:
    convert = {
        "dense": tf.identity,
        "sparse": tf.sparse.from_dense,
        "ragged": tf.RaggedTensor.from_tensor,
    }[form]
    weights = None if binary else weights
    actual = tf.math.bincount(
        convert(x),
        None if weights is None else convert(weights),
        length,
        length,
        axis=axis,
        binary_output=binary,
    )
    hits = np.eye(9)[x][..., :length] * (1 if weights is None else weights.numpy()[..., None])
    expected = hits.sum((0, 1) if axis is None else 1)
    return actual, np.minimum(expected, 1) if binary else expected


for _name in ("embedding_lookup_sparse", "safe_embedding_lookup_sparse"):

    @laws.add(
        f"tf.nn.{_name}",
        "it differs from a weighted sum of rows",
        lookup=named(f"tf.nn.{_name}"),
        table=normal("5 k"),
        ids=whole(1, 5, "m n"),
        weights=positive("m n"),
        is_weighted=_FLAG,
        is_ragged=_FLAG,
        settings=options(
            combiner=("sum", "mean", "sqrtn"), max_norm=(None, 0.5), allow_fast_lookup=_FLAG
        ),
    )
    def embedded(
        lookup: Any,
        table: Any,
        ids: Any,
        weights: Any,
        is_weighted: bool,
        is_ragged: bool,
        settings: Any,
    ) -> Any:
        convert = tf.RaggedTensor.from_tensor if is_ragged else tf.sparse.from_dense
        actual = lookup(table, convert(ids), convert(weights) if is_weighted else None, **settings)
        w = weights.numpy()[..., None] ** is_weighted
        rows = tf.clip_by_norm(table, settings["max_norm"] or 1e3, [1]).numpy()[ids]
        divisors = {"sum": 1, "mean": w.sum(1), "sqrtn": np.sqrt((w * w).sum(1))}
        return actual, (rows * w).sum(1) / divisors[settings["combiner"]]


for _name in ("union", "intersection", "difference"):

    @laws.add(
        f"tf.sets.{_name}",
        "it differs from Python's sets",
        ("float32",),
        function=named(f"tf.sets.{_name}"),
        name=_name,
        a=whole(1, 7, "m n"),
        b=whole(1, 7, "m k"),
        sparse=(0, 1, 2),
    )
    def like_sets(function: Any, name: str, a: Any, b: Any, sparse: int) -> Any:
        given = [tf.sparse.from_dense(t) if n < sparse else t for n, t in enumerate((b, a))]
        rows = tf.sparse.to_dense(function(*given[::-1])).numpy()
        expected = [getattr(set(p), name)(q) for p, q in zip(a.numpy(), b.numpy())]
        members = lambda sets: np.array([[v in s for v in range(1, 7)] for s in sets], float)
        return members(rows), members(expected)
