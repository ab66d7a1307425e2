"""Other forms of a tensor or a call. Reproducers quote these, so each must read well alone."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf


def each(form: Any, x: Any) -> Any:
    if isinstance(x, (list, tuple)):
        return [each(form, item) for item in x]
    return form(x) if tf.is_tensor(x) else x


def variable(x: Any) -> Any:
    return tf.Variable(x)


def resource(x: Any) -> Any:
    owner = tf.Variable(x)
    handle = owner.handle
    handle.owner = owner  # a handle does not keep its variable alive
    return handle


def sparse(x: Any) -> Any:
    return tf.sparse.from_dense(x)


def ragged(x: Any) -> Any:
    return tf.RaggedTensor.from_tensor(x, lengths=1 + tf.range(len(x)) % max(x.shape[1], 1))


def as_ragged(x: Any) -> Any:
    return each(lambda t: tf.RaggedTensor.from_tensor(t) if t.shape.rank > 1 else t, x)


def concrete(f: Any, *specs: Any) -> Any:
    return tf.function(f, autograph=False).get_concrete_function(*specs)


def widened(x: Any) -> Any:
    def wide(t: Any) -> Any:
        if t.dtype.is_floating or t.dtype.is_complex:
            return tf.cast(t, tf.complex128 if t.dtype.is_complex else tf.float64)
        return tf.cast(t, tf.int64) if t.dtype.is_integer and t.dtype.size < 4 else t

    return each(wide, x)


def in_long_tensor(f: Any, *xs: Any) -> Any:
    result = f(*[tf.constant(np.tile(x.numpy().ravel(), 64)) for x in xs])
    return result.numpy()[: xs[0].shape.num_elements()].reshape(xs[0].shape)


def one_by_one(f: Any, *xs: Any) -> Any:
    columns = zip(*[x.numpy().reshape(-1, 1) for x in xs])
    return np.reshape([f(*map(tf.constant, column)).numpy() for column in columns], xs[0].shape)


def sample_by_sample(f: Any, x: Any, *rest: Any) -> Any:
    return tf.concat([f(x[i : i + 1], *rest) for i in range(len(x))], 0)


def weighted_sum(y: Any) -> Any:
    y = tf.reshape(tf.nest.flatten(y)[0], [-1])
    y = tf.math.real(y) + 2 * tf.math.imag(y) if y.dtype.is_complex else y
    return tf.reduce_sum(y * tf.constant(np.linspace(1, 2, len(y))))


def gradient(f: Any, *xs: Any) -> Any:
    xs = tuple(tf.cast(x, tf.float64) if x.dtype.is_floating else x for x in xs)
    watched = [x for x in xs if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(watched)
        total = weighted_sum(f(*xs))
    return [tf.convert_to_tensor(g) for g in tape.gradient(total, watched)]


def finite_differences(f: Any, *xs: Any) -> Any:
    xs = tuple(tf.cast(x, tf.float64) if x.dtype.is_floating else x for x in xs)

    def total(i: int, step: Any) -> float:
        moved = tf.constant(xs[i].numpy() + step.reshape(xs[i].shape))
        y = tf.nest.flatten(f(*xs[:i], moved, *xs[i + 1 :]))[0].numpy().ravel()
        return float((y.real + 2 * y.imag) @ np.linspace(1, 2, len(y)))

    def slope(i: int, direction: Any, h: float = 1e-6) -> float:
        low, mid, high = (total(i, direction * step) for step in (-h, 0, h))
        if not abs(high - 2 * mid + low) + 1e-12 * abs(mid) < 1e-3 * abs(high - low) + 1e-10:
            raise ValueError("not smooth here")
        return (high - low) / (2 * h)

    return [
        np.reshape([slope(i, d) for d in np.eye(x.shape.num_elements())], x.shape)
        for i, x in enumerate(xs)
        if x.dtype.is_floating
    ]


def as_graph(f: Any) -> Any:
    return tf.function(f, autograph=False)


def with_xla(f: Any) -> Any:
    return tf.function(f, autograph=False, jit_compile=True)


def numpy_reference(path: str) -> Any:
    function = getattr(np, path.rpartition(".")[2])
    return lambda *xs, **options: function(
        *each(np.asarray, xs), **{key: each(np.asarray, x) for key, x in options.items()}
    )
