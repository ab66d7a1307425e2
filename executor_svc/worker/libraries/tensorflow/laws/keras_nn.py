"""The network and image functions of tf.keras.ops follow their definitions."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies.draws import (
    between,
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
_AXIS = (-1, 0, 1, -2)
_FORMATS = ("channels_last", "channels_first")


@laws.add(
    "tf.keras.ops.sparsemax",
    "it is not the projection on the simplex",
    x=scaled("3 n 4", (1, 0.1, 5)),
    axis=_AXIS,
)
def simplex(x: Any, axis: int) -> Any:
    lines = np.moveaxis(x.numpy().astype(float), axis, -1)
    sums = np.cumsum(-np.sort(-lines), -1)
    level = ((sums - 1) / np.arange(1, lines.shape[-1] + 1)).max(-1, keepdims=True)
    return tf.keras.ops.sparsemax(x, axis), np.moveaxis(np.maximum(lines - level, 0), -1, axis)


for _name in ("softmax", "log_softmax"):

    @laws.add(
        f"tf.keras.ops.{_name}",
        "it differs from its definition",
        name=_name,
        x=normal("3 n 4"),
        axis=(*_AXIS, None, (0, 2), (-1, 1)),
    )
    def shares(name: str, x: Any, axis: Any) -> Any:
        share = np.exp(x) / np.exp(x).sum(axis, keepdims=True)
        return (
            getattr(tf.keras.ops, name)(x, axis),
            share if name == "softmax" else np.log(share),
            1e-5,
        )


@laws.add(
    "tf.keras.ops.normalize",
    "it differs from its definition",
    x=scaled("3 n 4"),
    axis=(*_AXIS, (0, 2), (1, 2)),
    order=(2, 1),
    epsilon=(1e-7, 0.5),
)
def unit_norm(x: Any, axis: Any, order: int, epsilon: float) -> Any:
    norm = (np.abs(x) ** order).sum(axis, keepdims=True) ** (1 / order)
    return tf.keras.ops.normalize(x, axis, order, epsilon), x / np.maximum(norm, epsilon)


@laws.add(
    "tf.keras.ops.dot_product_attention",
    "it differs from its definition",
    query=normal("2 3 4 2"),
    pair=one_of(
        "heads",
        as_many_heads=normal("2 2 3 4 2"),
        grouped_heads=normal("2 2 3 2 2"),
        one_head=normal("2 2 3 1 2"),
    ),
    bias=one_of("bias", no_bias=None, a_bias=normal("2 4 3 3")),
    keep=whole(0, 2, "2 1 3 3"),
    scale=(None, 0.3),
    is_causal=_FLAG,
)
def attention(query: Any, pair: Any, bias: Any, keep: Any, scale: Any, is_causal: bool) -> Any:
    keep = (keep.numpy() == 1) | np.eye(3, dtype=bool)
    actual = tf.keras.ops.dot_product_attention(
        query, pair[0], pair[1], bias=bias, mask=keep, scale=scale, is_causal=is_causal
    )
    key, value = np.repeat(pair, 4 // pair.shape[3], 3)
    scores = np.einsum("btnh,bsnh->bnts", query, key) * (scale or 2**-0.5)
    weights = np.exp(scores + (0 if bias is None else bias.numpy())) * keep
    weights = np.tril(weights) if is_causal else weights
    return actual, np.einsum("bnts,bsnh->btnh", weights / weights.sum(-1, keepdims=True), value)


_WINDOW: dict[str, Argument] = {
    "kernel_size": (2, (3, 2), (1, 3)),
    "dilation": (1, 2, (1, 2)),
    "padding": (0, 1, (2, 0)),
    "stride": (1, 2, (1, 3)),
}


@laws.add(
    "tf.keras.ops.unfold",
    "its blocks are not the windows of the image",
    x=normal("2 2 6 7"),
    window=options(**_WINDOW),
)
def blocks(x: Any, window: Any) -> Any:
    size, gap, pad, step = (np.broadcast_to(value, 2) for value in window.values())
    padded = np.pad(x, [(0, 0), (0, 0), (pad[0], pad[0]), (pad[1], pad[1])])
    views = np.lib.stride_tricks.sliding_window_view(padded, (size - 1) * gap + 1, (2, 3))
    views = views[:, :, :: step[0], :: step[1], :: gap[0], :: gap[1]].transpose(0, 1, 4, 5, 2, 3)
    return tf.keras.ops.unfold(x, **window), views.reshape(2, 2 * size.prod(), -1)


@laws.add(
    "tf.keras.ops.fold tf.keras.ops.unfold",
    "it does not sum the overlapping blocks",
    x=normal("2 2 6 7"),
    window=options(**_WINDOW),
)
def overlaps(x: Any, window: Any) -> Any:
    columns = tf.keras.ops.unfold(x, **window)
    # Each pixel's number, from 1, since the padding is 0.
    numbers = tf.keras.ops.unfold(np.arange(1, 169, dtype="float32").reshape(x.shape), **window)
    sums = np.bincount(np.ravel(numbers).astype(int), np.ravel(columns), 169)
    return tf.keras.ops.fold(columns, (6, 7), **window), sums[1:].reshape(x.shape)


for _name, _fold in (("adaptive_average_pool", "mean"), ("adaptive_max_pool", "max")):

    @laws.add(
        f"tf.keras.ops.{_name}",
        "it differs from pooling of equal windows",
        name=_name,
        fold=_fold,
        x=normal("2 6 12 2"),
        size=((3, 4), (1, 1), (6, 2), (2, 12)),
    )
    def equal_windows(name: str, fold: str, x: Any, size: Any) -> Any:
        windows = x.numpy().reshape(2, size[0], 6 // size[0], size[1], -1, 2)
        return getattr(tf.keras.ops, name)(x, size), getattr(np, fold)(windows, (2, 4))


for _name in ("sum", "max", "min", "prod"):

    @laws.add(
        f"tf.keras.ops.segment_{_name}",
        "it differs from a loop over the segments",
        fold=_name,
        x=normal("7 n"),
        ids=whole(0, 3, "4"),
        is_sorted=_FLAG,
    )
    def each_segment(fold: str, x: Any, ids: Any, is_sorted: bool) -> Any:
        ids = np.sort([*ids.numpy(), 2, 0, 1]) if is_sorted else np.array([*ids.numpy(), 2, 0, 1])
        actual = getattr(tf.keras.ops, f"segment_{fold}")(
            x, ids, None if is_sorted else 3, is_sorted
        )
        return actual, np.array([getattr(np, fold)(x.numpy()[ids == n], 0) for n in range(3)])


@laws.add(
    "tf.keras.ops.cdist", "it differs from its definition", x=shifted("* m 3"), y=shifted("* n 3")
)
def distances(x: Any, y: Any) -> Any:
    return tf.keras.ops.cdist(x, y), np.linalg.norm(x[..., None, :] - y[..., None, :, :], axis=-1)


@laws.add(
    "tf.keras.ops.istft tf.keras.ops.stft",
    "it does not give the signal back",
    x=normal("2 48"),
    length=(8, 12, 7),
    stride=(2, 3, 4),
    fft_length=(16, 12, 13),
    window=("hann", "hamming"),
)
def signal_back(x: Any, length: int, stride: int, fft_length: int, window: str) -> Any:
    spectrum = tf.keras.ops.stft(x, length, stride, fft_length, window)
    back = tf.keras.ops.istft(spectrum, length, stride, fft_length, window=window)
    return back[:, 12:32], x[:, 12:32], 1e-4


@laws.add(
    "tf.keras.ops.associative_scan",
    "it differs from a running sum",
    x=normal("3 n 2"),
    axis=(0, 1, -1, -2),
    reverse=_FLAG,
)
def running_sum(x: Any, axis: int, reverse: bool) -> Any:
    actual = tf.keras.ops.associative_scan(tf.add, x, reverse, axis)
    return actual, tf.cumsum(x, axis, reverse=reverse)


_PADS = {"constant": "constant", "nearest": "edge", "wrap": "wrap", "reflect": "symmetric"}


@laws.add(
    "tf.keras.ops.image.map_coordinates",
    "it does not interpolate in the extended input",
    x=normal("n"),
    points=between(-9, 12, "1 8"),
    order=(1, 0),
    modes=(*_PADS.items(), ("mirror", "reflect")),
    fill=(0.0, 2.0),
)
def extended(x: Any, points: Any, order: int, modes: Any, fill: float) -> Any:
    points = points + 0.003  # No point is halfway between two pixels.
    line = np.pad(x, 20, modes[1], **({"constant_values": fill} if modes[0] == "constant" else {}))
    expected = np.interp((points[0] if order else np.round(points[0])) + 20, range(len(line)), line)
    return tf.keras.ops.image.map_coordinates(x, points, order, modes[0], fill), expected, 1e-4


@laws.add(
    "tf.keras.ops.image.affine_transform",
    "a whole shift does not move the extended image",
    x=normal("4 5 2"),
    right=(1, -2, 7),
    down=(0, 3, -6),
    interpolation=("bilinear", "nearest"),
    modes=tuple(_PADS.items()),
    fill=(0.0, 2.0),
)
def moved(x: Any, right: int, down: int, interpolation: str, modes: Any, fill: float) -> Any:
    filling = {"constant_values": fill} if modes[0] == "constant" else {}
    wide = np.pad(x, [(9, 9), (9, 9), (0, 0)], modes[1], **filling)
    shift = np.array([1, 0, right, 0, 1, down, 0, 0], "float32")
    actual = tf.keras.ops.image.affine_transform(x, shift, interpolation, modes[0], fill)
    return actual, wide[9 + down : 13 + down, 9 + right : 14 + right]


@laws.add(
    "tf.keras.ops.image.gaussian_blur",
    "a point does not spread as the Gaussian kernel",
    size=((3, 3), (5, 5), (3, 5), (5, 1)),
    sigma=((1.0, 1.0), (2.0, 2.0), (0.5, 2.0)),
)
def point_spread(size: Any, sigma: Any) -> Any:
    offsets = np.arange(-4, 5)
    down, across = (
        np.exp(-(offsets**2) / (2 * s**2)) * (abs(offsets) <= n // 2) for n, s in zip(size, sigma)
    )
    point = np.outer(offsets == 0, offsets == 0).astype("float32")[..., None]
    actual = tf.keras.ops.image.gaussian_blur(point, size, sigma)[..., 0]
    return actual, np.outer(down / down.sum(), across / across.sum())


@laws.add(
    "tf.keras.ops.image.resize",
    "the padding is not even or not of fill_value",
    x=one_of("x", a_batch=normal("2 4 6 2"), one_image=normal("4 6 2")),
    rows_and_columns=((1, 0), (0, 1), (3, 0), (0, 3)),
    fill=(0.0, 2.0),
)
def letterbox(x: Any, rows_and_columns: Any, fill: float) -> Any:
    widths = [(0, 0), *((n, n) for n in rows_and_columns), (0, 0)][-len(x.shape) :]
    expected = np.pad(x, widths, constant_values=fill)
    size = expected.shape[-3:-1]
    return tf.keras.ops.image.resize(x, size, pad_to_aspect_ratio=True, fill_value=fill), expected


def either_format(function: Any, x: Any, settings: Any) -> Any:
    first = function(np.moveaxis(x, -1, -3), **settings, data_format="channels_first")
    return np.moveaxis(first, -3, -1), function(x, **settings, data_format="channels_last")


_SIZE = ((4, 4), (9, 5), (3, 8))
_IMAGE: dict[str, dict[str, Argument]] = {
    "resize cropped": {
        "size": _SIZE,
        "crop_to_aspect_ratio": _FLAG,
        "antialias": _FLAG,
        "interpolation": ("bilinear", "nearest", "bicubic"),
    },
    "resize padded": {"size": _SIZE, "pad_to_aspect_ratio": True, "fill_value": (0.0, 2.0)},
    "rgb_to_grayscale": {},
    "rgb_to_hsv": {},
    "hsv_to_rgb": {},
    "affine_transform": {"transform": between(0, 1, "8")},
    "gaussian_blur": {"kernel_size": ((3, 3), (3, 5)), "sigma": ((1.0, 1.0), (0.5, 2.0))},
    "elastic_transform": {"alpha": 2.0, "sigma": 1.0, "seed": 1},
    "extract_patches": {"size": (2, (3, 2)), "strides": (1, (2, 1)), "padding": ("valid", "same")},
    "pad_images": {
        "top_padding": (1, 0),
        "right_padding": 2,
        "target_height": 9,
        "target_width": 10,
    },
    "crop_images": {
        "bottom_cropping": (1, 0),
        "left_cropping": 2,
        "target_height": 3,
        "target_width": 4,
    },
}
for _key, _own in _IMAGE.items():
    _name, _, _variant = _key.partition(" ")
    _api = f"tf.keras.ops.image.{_name}"
    laws.add(
        _api,
        "channels_first gives another image than channels_last",
        variant=_variant,
        function=named(_api),
        x=one_of("x", a_batch=between(0, 1, "2 6 7 3"), one_image=between(0, 1, "6 7 3")),
        settings=options(**_own),
    )(either_format)
