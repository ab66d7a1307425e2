"""Round trips and identities among signals, images, losses and other functions of tensors."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, named, normal, options, scaled, tied, whole

laws = Laws(draws.REAL)
_FLAG, _PADDING = (False, True), ("VALID", "SAME")
_ROUND_TRIP, _DEFINITION = "the round trip changes the input", "it differs from its definition"

for _name in ("fft", "fft2d", "fft3d", "fftshift"):

    @laws.add(
        f"tf.signal.i{_name} tf.signal.{_name}",
        _ROUND_TRIP,
        dtypes=("complex64", "complex128"),
        forward=named(f"tf.signal.{_name}"),
        back=named(f"tf.signal.i{_name}"),
        x=normal("k m n"),
    )
    def there_and_back(forward: Any, back: Any, x: Any) -> Any:
        return back(forward(x)), x


for _rank, _name in enumerate(("rfft", "rfft2d", "rfft3d"), 1):

    @laws.add(
        f"tf.signal.i{_name} tf.signal.{_name}",
        _ROUND_TRIP,
        forward=named(f"tf.signal.{_name}"),
        back=named(f"tf.signal.i{_name}"),
        x=normal("k m n"),
        rank=_rank,
    )
    def real_and_back(forward: Any, back: Any, x: Any, rank: int) -> Any:
        return back(forward(x), x.shape[-rank:]), x


@laws.add("tf.signal.idct tf.signal.dct", _ROUND_TRIP, x=normal(), kind=(2, 3, 4))
def cosine_transform(x: Any, kind: int) -> Any:
    return tf.signal.idct(tf.signal.dct(x, kind, norm="ortho"), kind, norm="ortho"), x


@laws.add(
    "tf.signal.inverse_stft tf.signal.stft",
    _ROUND_TRIP,
    x=normal("60"),
    length=(8, 9, 12),
    step=(2, 3, 4),
)
def spectrogram(x: Any, length: int, step: int) -> Any:
    window = tf.signal.inverse_stft_window_fn(step)
    y = tf.signal.inverse_stft(tf.signal.stft(x, length, step), length, step, window_fn=window)
    return y[12:40], x[12:40]


@laws.add(
    "tf.signal.inverse_mdct tf.signal.mdct",
    _ROUND_TRIP,
    x=normal("48"),
    length=(8, 16),
    norm=(None, "ortho"),
)
def modified_cosine_transform(x: Any, length: int, norm: Any) -> Any:
    return tf.signal.inverse_mdct(tf.signal.mdct(x, length, norm=norm), norm=norm)[8:40], x[8:40]


for _name in ("hann_window", "hamming_window"):

    @laws.add(
        f"tf.signal.{_name}",
        "the periodic window is not the start of the symmetric one",
        dtypes=("float32",),
        window=named(f"tf.signal.{_name}"),
        n=(4, 5, 2, 33),
    )
    def periodic(window: Any, n: int) -> Any:
        return window(n, periodic=True), window(n + 1, periodic=False)[:-1], 1e-5


for _space in ("hsv", "yiq", "yuv"):

    @laws.add(
        f"tf.image.{_space}_to_rgb tf.image.rgb_to_{_space}",
        _ROUND_TRIP,
        forward=named(f"tf.image.rgb_to_{_space}"),
        back=named(f"tf.image.{_space}_to_rgb"),
        x=between(0, 1, "m n 3"),
    )
    def colours(forward: Any, back: Any, x: Any) -> Any:
        return back(forward(x)), x, 1e-4


@laws.add(
    "tf.image.adjust_hue",
    "two half turns change the image",
    x=between(0, 1, "m n 3"),
    delta=(0.5, -0.5),
)
def hue(x: Any, delta: float) -> Any:
    return tf.image.adjust_hue(tf.image.adjust_hue(x, delta), delta), x, 1e-4


@laws.add(
    "tf.image.convert_image_dtype",
    _ROUND_TRIP,
    dtypes=("float32",),
    x=whole(0, 256, "n", "uint8"),
    through=("float32", "float16", "uint16", "int16", "int32", "uint32", "int64", "float64"),
)
def image_dtypes(x: Any, through: str) -> Any:
    return tf.image.convert_image_dtype(tf.image.convert_image_dtype(x, through), "uint8"), x, 0


_RESIZE = options(
    method=("bilinear", "bicubic", "lanczos3", "lanczos5", "gaussian", "area", "mitchellcubic"),
    antialias=_FLAG,
)


@laws.add(
    "tf.image.resize",
    "it does not commute with a flip",
    dtypes=("float32",),
    x=normal("m n 2"),
    height=draws.size("height"),
    width=draws.size("width"),
    settings=_RESIZE,
)
def mirrored(x: Any, height: int, width: int, settings: Any) -> Any:
    resize = lambda t: tf.image.resize(t, (height, width), **settings)
    return resize(x[::-1, ::-1])[::-1, ::-1], resize(x), 1e-2


@laws.add("tf.nn.depth_to_space tf.nn.space_to_depth", _ROUND_TRIP, x=normal("b m n 4"))
def depth(x: Any) -> Any:
    return tf.nn.space_to_depth(tf.nn.depth_to_space(x, 2), 2), x


for _rank, _x, _w in (
    (1, "b 9 4", "3 4 c"),
    (2, "b 9 8 4", "3 2 4 c"),
    (3, "2 7 6 5 2", "3 2 2 2 c"),
):

    @laws.add(
        f"tf.nn.conv{_rank}d_transpose tf.nn.conv{_rank}d",
        "it is not the adjoint of the convolution",
        transposed=named(f"tf.nn.conv{_rank}d_transpose"),
        x=normal(_x),
        w=normal(_w),
        stride=(1, 2, 3),
        padding=_PADDING,
    )
    def adjoint(transposed: Any, x: Any, w: Any, stride: int, padding: str) -> Any:
        y = tf.nn.convolution(x, w, stride, padding)
        return tf.reduce_sum(transposed(y, w, x.shape, stride, padding) * x), tf.reduce_sum(y * y)


@laws.add(
    "tf.nn.conv2d tf.image.extract_patches",
    "it differs from a product with patches",
    x=normal("b 8 9 2"),
    w=normal("3 2 2 c"),
    stride=(1, 2),
    rate=(1, 2),
    padding=_PADDING,
)
def patches(x: Any, w: Any, stride: int, rate: int, padding: str) -> Any:
    rows = tf.image.extract_patches(
        x, [1, 3, 2, 1], [1, stride, stride, 1], [1, rate, rate, 1], padding
    )
    return tf.nn.conv2d(x, w, stride, padding, dilations=rate), rows @ tf.reshape(w, [12, -1])


@laws.add(
    "tf.nn.depthwise_conv2d",
    "it differs from one convolution for each channel",
    x=normal("b 8 9 2"),
    w=normal("3 2 2 c"),
    steps=draws.one_of("steps", plain=[1, 1], a_stride=[2, 1], a_dilation=[1, 2]),
    padding=_PADDING,
)
def depthwise(x: Any, w: Any, steps: Any, padding: str) -> Any:
    stride, rate = steps
    parts = [
        tf.nn.conv2d(x[..., i : i + 1], w[:, :, i : i + 1], stride, padding, dilations=rate)
        for i in (0, 1)
    ]
    actual = tf.nn.depthwise_conv2d(x, w, [1, stride, stride, 1], padding, dilations=[rate, rate])
    return actual, tf.concat(parts, -1)


@laws.add(
    "tf.nn.avg_pool2d",
    "it differs from a convolution with ones",
    x=normal("b 7 8 1"),
    kernel=(2, 3, 8),
    stride=(2, 1, 3),
    padding=_PADDING,
)
def average(x: Any, kernel: int, stride: int, padding: str) -> Any:
    total = lambda t: tf.nn.conv2d(t, tf.ones([kernel, kernel, 1, 1], x.dtype), stride, padding)
    return tf.nn.avg_pool2d(x, kernel, stride, padding), total(x) / total(x * 0 + 1)


@laws.add(
    "tf.nn.max_pool_with_argmax",
    "its indices do not point at its values",
    x=normal("b 7 8 c"),
    kernel=(2, 3),
    stride=(2, 1),
    padding=_PADDING,
)
def pooled_indices(x: Any, kernel: int, stride: int, padding: str) -> Any:
    values, indices = tf.nn.max_pool_with_argmax(
        x, kernel, stride, padding, include_batch_in_index=True
    )
    return tf.gather(tf.reshape(x, [-1]), indices), values


@laws.add(
    "tf.nn.sparse_softmax_cross_entropy_with_logits tf.nn.softmax_cross_entropy_with_logits",
    "class indices and their one-hot labels give different losses",
    x=scaled("n c"),
    labels=whole(0, "c"),
)
def one_hot_labels(x: Any, labels: Any) -> Any:
    expected = tf.nn.softmax_cross_entropy_with_logits(
        tf.one_hot(labels, x.shape[1], dtype=x.dtype), x
    )
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x), expected


@laws.add(
    "tf.nn.weighted_cross_entropy_with_logits",
    _DEFINITION,
    x=scaled("n"),
    labels=between(0, 1),
    weight=between(0.5, 3),
)
def weighted_logits(x: Any, labels: Any, weight: Any) -> Any:
    expected = weight * labels * tf.nn.softplus(-x) + (1 - labels) * tf.nn.softplus(x)
    return tf.nn.weighted_cross_entropy_with_logits(labels, x, weight), expected


@laws.add(
    "tf.nn.moments tf.nn.weighted_moments", _DEFINITION, x=draws.shifted("m 5"), weighted=_FLAG
)
def moments(x: Any, weighted: bool) -> Any:
    variance = (
        tf.nn.weighted_moments(x, [1], x * 0 + 2)[1] if weighted else tf.nn.moments(x, [1])[1]
    )
    return variance, np.var(x.numpy().astype(float), 1)


@laws.add(
    "tf.math.igamma tf.math.igammac",
    "it and its complement do not add up to 1",
    a=draws.positive("8", (1, 30, 1e3, 1e6)),
    deviations=tied("8"),
)
def incomplete_gamma(a: Any, deviations: Any) -> Any:
    x = a + deviations * a**0.5 / 6
    return tf.math.igamma(a, x) + tf.math.igammac(a, x), 1, 1e-3


@laws.add(
    "tf.math.floordiv tf.math.floormod",
    "quotient and remainder do not give the dividend back",
    x=scaled("n"),
    y=draws.one_of("divisor", positive=between(0.1, 3), negative=between(-3, -0.1)),
)
def division(x: Any, y: Any) -> Any:
    return x // y * y + x % y + y, x + y


@laws.add(
    "tf.math.cumulative_logsumexp",
    "it differs from logsumexp of each prefix",
    x=scaled("n"),
    reverse=_FLAG,
)
def prefixes(x: Any, reverse: bool) -> Any:
    parts = [x[n:] if reverse else x[: n + 1] for n in range(len(x))]
    return tf.math.cumulative_logsumexp(x, reverse=reverse), tf.stack(
        [tf.reduce_logsumexp(p) for p in parts]
    )


for _name in ("sum", "prod", "mean", "max", "min"):

    @laws.add(
        f"tf.math.unsorted_segment_{_name} tf.math.segment_{_name}",
        "it differs from a reduction of each segment",
        unsorted=named(f"tf.math.unsorted_segment_{_name}"),
        reduce=named(f"tf.math.reduce_{_name}"),
        x=tied("6 n"),
    )
    def segments(unsorted: Any, reduce: Any, x: Any) -> Any:
        ids = tf.constant([2, 0, 0, 1, 2, 0])
        return unsorted(x, ids, 3), tf.stack([reduce(x[ids == i], 0) for i in range(3)])


@laws.add("tf.math.top_k tf.sort", "it differs from sorting", x=tied("m n"))
def top(x: Any) -> Any:
    values, indices = tf.math.top_k(x, (x.shape[1] + 1) // 2)
    expected = tf.sort(x, direction="DESCENDING")[:, : values.shape[1]]
    return tf.gather(x, indices, batch_dims=1), expected


@laws.add("tf.unique_with_counts", "its indices do not give the input back", x=tied("n"))
def unique(x: Any) -> Any:
    values, indices, _ = tf.unique_with_counts(x)
    return tf.gather(values, indices), x


@laws.add(
    "tf.quantization.dequantize tf.quantization.quantize",
    "the round trip is off by more than a step",
    dtypes=("float32",),
    x=between(-1, 1),
    mode=("MIN_COMBINED", "MIN_FIRST", "SCALED"),
    kind=("qint8", "qint16"),
)
def quantized(x: Any, mode: str, kind: str) -> Any:
    y = tf.quantization.quantize(x, -1.0, 1.0, kind, mode)
    return tf.quantization.dequantize(*y, mode), x, 0.01


@laws.add("tf.strings.to_number tf.strings.as_string", _ROUND_TRIP, x=scaled("n", (1, 1e30, 1e-30)))
def text(x: Any) -> Any:
    return tf.strings.to_number(tf.strings.as_string(x, 12, scientific=True), x.dtype), x


@laws.add("tf.sparse.softmax", "it differs from the dense softmax", x=between(0.1, 3, "* m n"))
def sparse_softmax(x: Any) -> Any:
    return tf.sparse.to_dense(tf.sparse.softmax(tf.sparse.from_dense(x))), tf.nn.softmax(x)
