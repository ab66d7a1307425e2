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


def vectorized(f: Any) -> Any:
    def second_of_two(*xs: Any) -> Any:
        both = tf.vectorized_map(lambda inputs: f(*inputs), [tf.stack([x, x]) for x in xs])
        return tf.nest.map_structure(lambda y: y[1], both)

    return tf.function(second_of_two, autograph=False)


def varies(x: Any) -> Any:
    return x.dtype.is_floating or x.dtype.is_complex


def doubled(xs: Any) -> Any:
    wide = {tf.float32: tf.float64, tf.complex64: tf.complex128}
    return [tf.cast(x, wide[x.dtype]) if x.dtype in wide else x for x in xs]


def weights(x: Any, pace: float = 1.0) -> Any:
    n = pace * np.arange(np.prod(x.shape)).reshape(x.shape)
    return np.exp(1j * (n + pace)) if x.dtype.is_complex else np.cos(n)


def weighted_sum(y: Any, pace: float = 2.3) -> Any:
    # With the weights of the input, a transposed or conjugated derivative would not show.
    y = tf.convert_to_tensor(tf.nest.flatten(y)[0])
    if y.dtype not in (tf.float64, tf.complex128):
        raise TypeError("too coarse for a difference")
    return float(np.vdot(weights(y, pace), y.numpy()).real)


def gradients(f: Any, xs: Any) -> Any:
    watched = list(filter(varies, xs))
    with tf.GradientTape() as tape:
        tape.watch(watched)
        y = tf.nest.flatten(f(*xs))[0]
    return tape.gradient(y, watched, tf.constant(weights(y, 2.3), y.dtype))


def gradient(f: Any, *xs: Any) -> Any:
    return [weighted_sum(g, 1) for g in gradients(f, doubled(xs))]


def forward_gradient(f: Any, *xs: Any) -> Any:
    def slope(i: int) -> float:
        inputs = doubled(xs)
        with tf.autodiff.ForwardAccumulator(inputs[i], tf.constant(weights(xs[i]))) as forward:
            y = tf.nest.flatten(f(*inputs))[0]
        return float(weighted_sum(forward.jvp(y)))

    return [slope(i) for i, x in enumerate(xs) if varies(x)]


def finite_differences(f: Any, *xs: Any) -> Any:
    def slope(i: int, h: float = 1e-6) -> float:
        x, step = doubled(xs), h * weights(xs[i])
        moved = (tf.constant(x[i].numpy() + steps * step) for steps in (-1, 0, 1, 3))
        low, mid, high, far = (weighted_sum(f(*x[:i], at, *x[i + 1 :])) for at in moved)
        bend = abs(high - 2 * mid + low) + abs(far - 2 * high + low) + 1e-12 * abs(mid)
        if not bend < 1e-4 * abs(high - low) + 1e-10:
            raise ValueError("not smooth here")
        return float(high - low) / (2 * h)

    return [slope(i) for i, x in enumerate(xs) if varies(x)]


def second_gradient(f: Any, *xs: Any) -> Any:
    return gradient(lambda *inputs: tf.convert_to_tensor(gradients(f, inputs)[0]), *xs)


def second_differences(f: Any, *xs: Any) -> Any:
    finite_differences(f, *xs)  # raises at a kink
    return finite_differences(lambda *inputs: gradients(f, inputs)[0], *xs)


def as_graph(f: Any) -> Any:
    return tf.function(f, autograph=False)


def with_xla(f: Any) -> Any:
    return tf.function(f, autograph=False, jit_compile=True)


def dense_reference(path: str) -> Any:
    def dense(x: Any) -> Any:
        return tf.sparse.to_dense(x) if isinstance(x, tf.SparseTensor) else x

    return lambda *xs, **options: getattr(tf, path[3:])(*map(dense, xs), **options)


def numpy_reference(path: str) -> Any:
    function = getattr(np, path.rpartition(".")[2])
    return lambda *xs, **options: function(
        *each(np.asarray, xs), **{key: each(np.asarray, x) for key, x in options.items()}
    )


def reverse_mode(f: Any) -> Any:
    def gradient_at(x: Any) -> Any:
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = f(x)
        return tape.gradient(y, x)

    return gradient_at


def forward_mode(f: Any) -> Any:
    def tangent_at(x: Any) -> Any:
        with tf.autodiff.ForwardAccumulator(x, tf.ones_like(x)) as accumulator:
            y = f(x)
        return accumulator.jvp(y)

    return tangent_at


def worst_tile(f: Any, xs: Any, axis: int) -> Any:
    def tiles(times: int) -> Any:
        shared = (x.shape.rank and x.shape[axis] == xs[0].shape[axis] for x in xs)
        ys = f(
            *[
                tf.constant(np.concatenate([x.numpy()] * times, axis)) if s else x
                for x, s in zip(xs, shared)
            ]
        )
        if not y.ndim or ys.shape[axis] != times * y.shape[axis]:
            raise ValueError("its result does not grow along this axis")
        parts = ys.numpy().reshape((times, *y.shape) if axis == 0 else (*y.shape[:-1], times, -1))
        return np.moveaxis(parts, 2 * axis, 0)

    y = f(*xs).numpy()
    limits = 1e-5, 1e-6 * np.abs(y[np.isfinite(y)]).max(initial=0), True
    if not all(np.allclose(tiles(times), y, *limits) for times in (2, 9)):
        raise ValueError("its slices along this axis are not independent")
    large = tiles(max(34_000 // max(x.shape.num_elements() for x in xs), 9))
    wrong = ~np.isclose(large, y, 1e-4, 1e-5, True)
    return large[wrong.reshape(len(large), -1).sum(1).argmax()]


def in_large_batch(f: Any, *xs: Any) -> Any:
    return worst_tile(f, xs, 0)


def in_long_rows(f: Any, *xs: Any) -> Any:
    return worst_tile(f, xs, -1)


def backward(f: Any, *xs: Any) -> Any:
    with tf.GradientTape() as tape:
        tape.watch(list(filter(varies, xs)))
        y = tf.nest.flatten(f(*xs))[0]
    upstream = np.reshape(np.arange(np.prod(y.shape)) % 5 / 2 - 0.75, y.shape)
    found = tape.gradient(y, list(xs), tf.cast(upstream, y.dtype))
    return [0 if g is None else tf.convert_to_tensor(g) for g in found]


def wide_backward(f: Any, *xs: Any) -> Any:
    return backward(f, *[widened(x) if varies(x) else x for x in xs])


def from_config(original: Any) -> Any:
    def call(*args: Any, **options: Any) -> Any:
        copy = type(original).from_config(original.get_config())
        if hasattr(copy, "set_weights"):
            first, _ = original(*args, **options), copy(*args, **options)  # builds both
            for a, b in zip(*map(tf.nest.flatten, (first, original(*args, **options)))):
                if isinstance(a, tf.Tensor) and np.any((a != b) & (a == a)):
                    raise ValueError("the layer draws random numbers")
            copy.set_weights(original.get_weights())
        return copy(*args, **options)

    return call
