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


def weights(x: Any) -> Any:
    return np.cos(np.arange(np.prod(x.shape))).reshape(x.shape)


def gradient(f: Any, *xs: Any) -> Any:
    xs = tuple(tf.cast(x, tf.float64) if x.dtype.is_floating else x for x in xs)
    watched = [x for x in xs if x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(watched)
        y = tf.nest.flatten(f(*xs))[0]
    found = tape.gradient(y, watched, tf.constant(weights(y), y.dtype))
    return [np.sum(tf.convert_to_tensor(g).numpy() * weights(x)) for g, x in zip(found, watched)]


def finite_differences(f: Any, *xs: Any) -> Any:
    xs = tuple(tf.cast(x, tf.float64) if x.dtype.is_floating else x for x in xs)

    def total(i: int, step: float) -> float:
        moved = tf.constant(xs[i].numpy() + step * weights(xs[i]))
        y = tf.nest.flatten(f(*xs[:i], moved, *xs[i + 1 :]))[0]
        if y.dtype not in (tf.float64, tf.complex128):
            raise TypeError("too coarse for a difference")
        return float(np.sum(y.numpy().real * weights(y)))

    def slope(i: int, h: float = 1e-6) -> float:
        low, mid, high, far = (total(i, steps * h) for steps in (-1, 0, 1, 3))
        bend = abs(high - 2 * mid + low) + abs(far - 2 * high + low) + 1e-12 * abs(mid)
        if not bend < 1e-4 * abs(high - low) + 1e-10:
            raise ValueError("not smooth here")
        return (high - low) / (2 * h)

    return [slope(i) for i, x in enumerate(xs) if x.dtype.is_floating]


def as_graph(f: Any) -> Any:
    return tf.function(f, autograph=False)


def with_xla(f: Any) -> Any:
    return tf.function(f, autograph=False, jit_compile=True)


def numpy_reference(path: str) -> Any:
    function = getattr(np, path.rpartition(".")[2])
    return lambda *xs, **options: function(
        *each(np.asarray, xs), **{key: each(np.asarray, x) for key, x in options.items()}
    )
