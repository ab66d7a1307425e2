"""A Keras layer follows its definition, whatever the layout, mask or pieces of its input."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies.draws import (
    between,
    made,
    named,
    normal,
    one_of,
    options,
    scaled,
    shifted,
    whole,
)

laws = Laws(("float32",))
_FLAG = (False, True)
_PADDING = ("valid", "same")


def either_layout(kind: Any, settings: Any, x: Any) -> Any:
    last, first = (kind(**settings, data_format=f"channels_{end}") for end in ("last", "first"))
    expected, moved = last(x), tf.constant(np.moveaxis(x, -1, 1))
    first.build(tuple(moved.shape))
    first.set_weights(last.get_weights())
    return np.moveaxis(first(moved), 1, -1), expected


_KERNEL: dict[str, Argument] = {
    "kernel_size": (3, 2),
    "padding": _PADDING,
    "bias_initializer": "random_normal",
}
_POOL: dict[str, Argument] = {"pool_size": (2, 3), "strides": (None, 1, 2), "padding": _PADDING}
_LINE, _IMAGE, _VOLUME = normal("2 7 4"), normal("2 6 7 4"), normal("1 4 5 6 2")
_SIDES = (1, (1, 2), ((0, 1), (2, 0)))
_LAYOUTS: dict[str, tuple[Any, dict[str, Argument]]] = {
    "Conv1D": (
        _LINE,
        {**_KERNEL, "filters": 2, "padding": (*_PADDING, "causal"), "dilation_rate": (1, 2)},
    ),
    "Conv2DTranspose": (_IMAGE, {**_KERNEL, "filters": 2, "strides": (1, 2, (1, 3))}),
    "DepthwiseConv1D": (_LINE, {**_KERNEL, "depth_multiplier": (1, 2), "dilation_rate": (1, 2)}),
    "SeparableConv2D": (_IMAGE, {**_KERNEL, "filters": 2, "dilation_rate": (1, (2, 1))}),
    "AveragePooling2D": (_IMAGE, _POOL),
    "MaxPooling3D": (_VOLUME, _POOL),
    "AdaptiveAveragePooling2D": (_IMAGE, {"output_size": (2, (4, 3), (5, 7))}),
    "UpSampling2D": (
        _IMAGE,
        {"size": (2, (1, 3)), "interpolation": ("nearest", "bilinear", "bicubic")},
    ),
    "UpSampling3D": (_VOLUME, {"size": (2, (1, 3, 2))}),
    "ZeroPadding2D": (_IMAGE, {"padding": _SIDES}),
    "Cropping2D": (_IMAGE, {"cropping": _SIDES}),
    "Cropping3D": (_VOLUME, {"cropping": (1, (1, 0, 2), ((0, 1), (2, 0), (1, 1)))}),
    "CenterCrop": (_IMAGE, {"height": (4, 3, 8), "width": (4, 7, 9)}),
    "AutoContrast": (between(0, 255, "2 4 5 3"), {}),
}
for _name, (_x, _own) in _LAYOUTS.items():
    _api = f"tf.keras.layers.{_name}"
    laws.add(
        _api,
        "channels_first gives another result than channels_last",
        kind=named(_api),
        settings=options(**_own),
        x=_x,
    )(either_layout)


def over_axes(kind: Any, x: Any, axes: Any, weights: Any, is_centered: bool) -> Any:
    layer = kind(axis=axes, epsilon=0.01)
    layer.build(tuple(x.shape))
    axes = tuple(int(axis) for axis in np.ravel(axes) % 4)
    shape = [3 if axis in axes else 1 for axis in range(4)]
    scale = weights.numpy()[: np.prod(shape)].reshape(shape)
    layer.weights[0].assign(scale.reshape(layer.weights[0].shape))
    x = x.numpy()
    spread = x - x.mean(axes, keepdims=True) * is_centered
    return layer(x), spread / np.sqrt((spread**2).mean(axes, keepdims=True) + 0.01) * scale


for _name in ("LayerNormalization", "RMSNormalization"):
    _api = f"tf.keras.layers.{_name}"
    laws.add(
        _api,
        "it does not normalize and scale along its axes",
        kind=named(_api),
        x=normal("3 3 3 3"),
        axes=(-1, 1, -2, [2, 3], [1, 2], [1, 3], [-2, -1]),
        weights=between(0.5, 2, "9"),
        is_centered=_name == "LayerNormalization",
    )(over_axes)


@laws.add(
    "tf.keras.layers.GroupNormalization",
    "it does not normalize each group",
    x=normal("2 4 4 4"),
    groups=(2, 1, 4, -1),
    axis=(-1, 1, 2, -3),
    gamma=between(0.5, 2, "4"),
    beta=normal("4"),
)
def each_group(x: Any, groups: int, axis: int, gamma: Any, beta: Any) -> Any:
    layer = tf.keras.layers.GroupNormalization(groups, axis)
    layer.build(tuple(x.shape))
    layer.set_weights([gamma, beta])
    rows = np.moveaxis(x, axis, 1).reshape(2, groups % 5, -1)
    rows = (rows - rows.mean(2, keepdims=True)) / np.sqrt(rows.var(2, keepdims=True) + 1e-3)
    scaled = np.moveaxis(rows.reshape(x.shape), 1, -1) * gamma + beta
    return layer(x), np.moveaxis(scaled, -1, axis)


@laws.add(
    "tf.keras.layers.BatchNormalization",
    "its output or moving statistics differ from their definition",
    x=normal("3 4 2"),
    keep=one_of(
        "mask",
        no_mask=None,
        a_mask=[[True, True, False, True], [True, False, False, False], [True] * 4],
    ),
    momentum=(0.99, 0.5),
)
def batch_statistics(x: Any, keep: Any, momentum: float) -> Any:
    layer = tf.keras.layers.BatchNormalization(momentum=momentum)
    output = layer(x, training=True, mask=keep and tf.constant(keep)).numpy()
    kept = np.array(keep or np.ones((3, 4), bool))
    rows = x.numpy()[kept]
    mean, variance = rows.mean(0), rows.var(0)
    moving = [(1 - momentum) * mean, momentum + (1 - momentum) * variance]
    expected = np.vstack([(rows - mean) / np.sqrt(variance + 1e-3), *moving])
    return np.vstack([output[kept], *layer.get_weights()[2:]]), expected


@laws.add(
    "tf.keras.layers.Normalization",
    "adapt does not give the mean and variance of the data",
    x=shifted("7 3 3"),
    axis=(-1, 1, None, (1, 2), (2, 1)),
    invert=_FLAG,
)
def adapted(x: Any, axis: Any, invert: bool) -> Any:
    layer = tf.keras.layers.Normalization(axis, invert=invert)
    layer.adapt(x.numpy())
    others = tuple({0, 1, 2} - set(() if axis is None else np.ravel(axis) % 3))
    wide = x.numpy().astype(float)
    mean, spread = wide.mean(others, keepdims=True), wide.std(others, keepdims=True)
    return layer(x), wide * spread + mean if invert else (wide - mean) / spread


@laws.add(
    "tf.keras.layers.ReLU",
    "it differs from its formula",
    x=scaled("17", (4,)),
    top=(None, 6.0, 2.0),
    slope=(0.0, 0.2),
    threshold=(0.0, 0.5, 1.5),
)
def rectified(x: Any, top: Any, slope: float, threshold: float) -> Any:
    expected = np.where(x > threshold, np.minimum(x, top or np.inf), slope * (x - threshold))
    return tf.keras.layers.ReLU(top, slope, threshold)(x), expected


@laws.add(
    "tf.keras.layers.Softmax",
    "it differs from a softmax of what is not masked",
    x=normal("3 3 3"),
    keep=whole(0, 2, "3 3 3"),
    axis=(-1, 0, 1, (1, 2), (0, 2)),
)
def masked_shares(x: Any, keep: Any, axis: Any) -> Any:
    keep = (keep.numpy() == 1) | (np.indices(x.shape).sum(0) % 3 == 0)
    weights = np.exp(x) * keep
    return tf.keras.layers.Softmax(axis)(x, mask=keep), weights / weights.sum(axis, keepdims=True)


@laws.add(
    "tf.keras.layers.Dot",
    "it differs from its definition",
    a=normal("2 3 3"),
    b=normal("2 3 3"),
    first=(1, 2, -1),
    second=(1, 2, -2),
    normalize=_FLAG,
)
def dotted(a: Any, b: Any, first: int, second: int, normalize: bool) -> Any:
    pair = [np.moveaxis(a, first, -1), np.moveaxis(b, second, -1)]
    pair = [x / np.linalg.norm(x, axis=-1, keepdims=True) if normalize else x for x in pair]
    return tf.keras.layers.Dot((first, second), normalize)([a, b]), np.einsum("bik,bjk->bij", *pair)


_BIASED: dict[str, Argument] = {"bias_initializer": "random_normal"}
_RECURRENT: dict[str, dict[str, Argument]] = {
    "SimpleRNN": {"activation": ("tanh", "relu")},
    "GRU": {"reset_after": (True, False), "use_bias": (True, False)},
    "LSTM": {"recurrent_activation": ("sigmoid", "hard_sigmoid"), "use_bias": (True, False)},
}
for _name, _own in _RECURRENT.items():
    _api = f"tf.keras.layers.{_name}"

    @laws.add(
        _api,
        "a stateful layer in two pieces differs from a loop over its cell",
        layer=made(_api, 2, stateful=True, return_sequences=True, unroll=_FLAG, **_BIASED, **_own),
        x=normal("2 3 3"),
    )
    def in_pieces(layer: Any, x: Any) -> Any:
        actual = tf.concat([layer(x[:, :2]), layer(x[:, 2:])], 1)
        state, outputs = layer.cell.get_initial_state(2), []
        for step in tf.unstack(x, axis=1):
            output, state = layer.cell(step, state)
            outputs.append(output)
        return actual, tf.stack(outputs, 1)


@laws.add(
    "tf.keras.layers.Bidirectional",
    "masked steps change the other steps",
    layer=made(
        "tf.keras.layers.Bidirectional",
        made("tf.keras.layers.SimpleRNN", 2, return_sequences=True, unroll=_FLAG),
        merge_mode=("concat", "sum", "mul", "ave"),
    ),
    x=normal("2 3 2"),
    kept=([0, 1], [1, 2], [0, 2]),
)
def both_ways(layer: Any, x: Any, kept: Any) -> Any:
    keep = tf.constant([[step in kept for step in range(3)]] * 2)
    return tf.gather(layer(x, mask=keep), kept, axis=1), layer(tf.gather(x, kept, axis=1))


_ATTENTION: dict[str, dict[str, Argument]] = {
    "Attention": {"use_scale": _FLAG, "score_mode": ("dot", "concat")},
    "AdditiveAttention": {"use_scale": (True, False)},
}
for _name, _own in _ATTENTION.items():
    _api = f"tf.keras.layers.{_name}"

    @laws.add(
        _api,
        "masked or later values change its result",
        cause="keras attention",
        layer=made(_api, **_own),
        query=normal("2 4 3"),
        value=normal("2 4 3"),
        is_causal=_FLAG,
    )
    def hidden_values(layer: Any, query: Any, value: Any, is_causal: bool) -> Any:
        masks = [tf.ones((2, 4), bool), tf.constant([[True, False, True, True]] * 2)]
        actual = layer([query, value], mask=masks, use_causal_mask=is_causal)[:, 2:3]
        seen = tf.gather(value, [0, 2] if is_causal else [0, 2, 3], axis=1)
        return actual, layer([query[:, 2:3], seen])


_HEADS: dict[str, dict[str, Argument]] = {
    "MultiHeadAttention": {"num_heads": 2, "key_dim": 3, "value_dim": (None, 2)},
    "GroupQueryAttention": {"head_dim": 3, "num_query_heads": 4, "num_key_value_heads": (2, 1, 4)},
}
for _name, _own in _HEADS.items():
    _api = f"tf.keras.layers.{_name}"

    @laws.add(
        _api,
        "masked or later values change its result",
        layer=made(_api, **_BIASED, **_own),
        query=normal("2 4 3"),
        value=normal("2 4 3"),
        masked=("value_mask", "key_mask"),
        is_causal=_FLAG,
    )
    def hidden_keys(layer: Any, query: Any, value: Any, masked: str, is_causal: bool) -> Any:
        masks = {masked: tf.constant([[True, False, True, True]] * 2)}
        actual = layer(query, value, value, **masks, use_causal_mask=is_causal)[:, 2:3]
        seen = tf.gather(value, [0, 2] if is_causal else [0, 2, 3], axis=1)
        return actual, layer(query[:, 2:3], seen, return_attention_scores=True)[0]


_ENCODERS: dict[str, dict[str, Argument]] = {
    "CategoryEncoding": {"num_tokens": 4},
    "Discretization": {"bin_boundaries": [1.0, 2.0, 3.0]},
}
for _name, _own in _ENCODERS.items():
    _api = f"tf.keras.layers.{_name}"

    @laws.add(
        _api,
        "it does not count the tokens of each row",
        kind=named(_api),
        settings=options(**_own, output_mode=("count", "multi_hot"), sparse=_FLAG),
        x=whole(0, 4, "b 5"),
    )
    def counted(kind: Any, settings: Any, x: Any) -> Any:
        actual = kind(**settings)(x)
        counts = np.eye(4)[x.numpy()].sum(1)
        expected = counts if settings["output_mode"] == "count" else np.sign(counts)
        return tf.sparse.to_dense(actual) if settings["sparse"] else actual, expected
