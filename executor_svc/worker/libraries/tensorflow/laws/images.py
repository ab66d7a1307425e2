"""Images and quantization: a batch acts as each of its members, in any unit."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies.draws import (
    between,
    named,
    normal,
    options,
    whole,
)

laws = Laws(("float32",))
_DEFINITION = "it differs from its definition"

_PER_IMAGE: dict[str, dict[str, Argument]] = {
    "rot90": {"k": (1, 2, 3, -1)},
    "central_crop": {"central_fraction": (0.5, 0.3, 0.9)},
    "resize_with_crop_or_pad": {"target_height": (3, 8), "target_width": (2, 7)},
    "resize_with_pad": {"target_height": (6, 9), "target_width": (7, 12)},
    "adjust_contrast": {"contrast_factor": (0.5, 2.0)},
    "per_image_standardization": {},
    "total_variation": {},
}
for _name, _settings in _PER_IMAGE.items():

    @laws.add(
        f"tf.image.{_name}",
        "a batch gives another result than each image",
        function=named(f"tf.image.{_name}"),
        x=between(0, 1, "b 5 6 3"),
        settings=options(**_settings),
    )
    def each_image(function: Any, x: Any, settings: Any) -> Any:
        return function(x, **settings), tf.stack([function(image, **settings) for image in x])


@laws.add(
    "tf.image.total_variation",
    _DEFINITION,
    x=whole(0, 100, "4 5 3"),
    pixels=("float32", "int32", "int16"),
)
def variation(x: Any, pixels: str) -> Any:
    expected = sum(np.abs(np.diff(x, axis=axis)).sum() for axis in (0, 1))
    return tf.image.total_variation(tf.cast(x, pixels)), expected


for _name in ("psnr", "ssim"):

    @laws.add(
        f"tf.image.{_name}",
        "it depends on the unit of the pixels",
        function=named(f"tf.image.{_name}"),
        x=whole(0, 256, "2 11 12 3"),
        pixels=("float32", "uint8", "float64"),
    )
    def pixel_units(function: Any, x: Any, pixels: str) -> Any:
        a, b = tf.unstack(tf.cast(x, "float32") / 255)
        return function(*tf.unstack(tf.cast(x, pixels)), 255), function(a, b, 1.0), 1e-3


@laws.add(
    "tf.image.non_max_suppression_padded",
    "it keeps other boxes than non_max_suppression",
    corners=between(0, 1, "n 2"),
    sides=between(0.3, 1, "n 2"),
    overlap=(0.5013, 0.2013),
    least=(-np.inf, 0.5),
    tile=(512, 4),
)
def suppressed(corners: Any, sides: Any, overlap: float, least: float, tile: int) -> Any:
    boxes, scores = (
        tf.concat([corners, corners + sides], 1),
        np.float32(np.random.RandomState(0).rand(len(sides))),
    )
    kept, count = tf.image.non_max_suppression_padded(
        boxes, scores, 5, overlap, least, True, tile_size=tile
    )
    expected = tf.image.non_max_suppression(boxes, scores, 5, overlap, least)
    return np.append(count, kept[:count]), np.append(len(expected), expected)


@laws.add(
    "tf.quantization.fake_quant_with_min_max_vars_per_channel",
    "it differs from quantizing each channel",
    x=normal("m 3"),
    low=between(-2, 0.4, "3"),
    high=between(0.5, 2, "3"),
    settings=options(num_bits=(8, 2, 5), narrow_range=(False, True)),
)
def each_channel(x: Any, low: Any, high: Any, settings: Any) -> Any:
    actual = tf.quantization.fake_quant_with_min_max_vars_per_channel(
        x + 1e-4, low, high, **settings
    )
    one = lambda n: tf.quantization.fake_quant_with_min_max_vars(
        x[:, n] + 1e-4, low[n], high[n], **settings
    )
    return actual, tf.stack([one(n) for n in range(3)], 1)


@laws.add(
    "tf.quantization.quantize_and_dequantize_v2",
    "`axis` differs from quantizing each slice",
    x=normal("3 3 3"),
    limit=between(0.5, 2, "3"),
    axis=(0, 1, 2, -1, -2),
    settings=options(
        num_bits=(8, 3),
        range_given=(False, True),
        narrow_range=(False, True),
        round_mode=("HALF_TO_EVEN", "HALF_UP"),
    ),
)
def each_slice(x: Any, limit: Any, axis: int, settings: Any) -> Any:
    quantize = lambda t, n, **more: tf.quantization.quantize_and_dequantize_v2(
        t, -n, n, **settings, **more
    )
    # Off the points half way between two steps.
    x += 1e-4 * np.pi
    parts = [quantize(part, n) for part, n in zip(tf.unstack(x, axis=axis), limit)]
    return quantize(x, limit, axis=axis), tf.stack(parts, axis)
