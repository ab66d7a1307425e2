"""The gradient of an op agrees with a central difference, under each of its options."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws, gradient_cause
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    listed,
    named,
    normal,
    one_of,
    options,
    positive,
    tied,
)

laws = Laws(draws.DOUBLE)
_FLAG, _PADDING = (False, True), ("VALID", "SAME")
_AXIS, _AXES = (0, 1, -1, -2), (None, 0, -1, [0, 2], [-1, 0])
_X, _IMAGE, _SQUARE = (
    normal("2 3 4"),
    normal("2 6 7 2"),
    one_of("batch", alone=normal("3 3"), a_batch=normal("2 3 3")),
)
_OTHER = one_of("other", alike=normal("2 3 4"), a_column=normal("3 1"), a_scalar=normal(""))
_Case = tuple[list[Argument], dict[str, Argument]]


def difference(function: Any, inputs: Any, settings: Any, step: float, jitter: float) -> Any:
    random = np.random.RandomState(0)
    noise = lambda t: tf.cast(random.randn(*t.shape, 2).view(complex)[..., 0], t.dtype)
    is_smooth = lambda t: t.dtype.is_floating or t.dtype.is_complex
    call = lambda xs: [y for y in tf.nest.flatten(function(*xs, **settings)) if is_smooth(y)]
    dot = lambda a, b: np.vdot(tf.convert_to_tensor(a), b).real
    # The jitter separates ties, at which there is no derivative.
    inputs = [x + jitter * noise(x) for x in inputs]
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        outputs = call(inputs)
    weights, moves = [noise(y) for y in outputs], [noise(x) for x in inputs]
    gradients = tape.gradient(outputs, inputs, weights, unconnected_gradients="zero")
    up, down = (call([x + h * d for x, d in zip(inputs, moves)]) for h in (step, -step))
    expected = sum(dot(w, a - b) for w, a, b in zip(weights, up, down)) / (2 * step)
    return sum(map(dot, gradients, moves)), expected, 1e-3 * (1 + abs(expected))


def _binary(*names: str) -> dict[str, _Case]:
    return {f"math.{name}": ([_X, _OTHER], {}) for name in names}


_REDUCED: _Case = ([_X], {"axis": _AXES, "keepdims": _FLAG})
_SCANNED: _Case = ([_X], {"axis": _AXIS, "exclusive": _FLAG, "reverse": _FLAG})
_BAND: dict[str, Argument] = {
    "k": (0, 1, -1, [-1, 1], [1, 2]),
    "align": ("RIGHT_LEFT", "LEFT_RIGHT", "LEFT_LEFT"),
}
_RIGHT = one_of("rhs", alone=normal("3 2"), a_batch=normal("2 3 2"))
_ANY_DTYPE: dict[str, _Case] = {
    **{
        f"math.reduce_{name}": _REDUCED
        for name in ("prod", "mean", "euclidean_norm", "variance", "std")
    },
    **_binary("divide", "divide_no_nan", "multiply_no_nan", "squared_difference", "xdivy"),
    "math.cumsum": _SCANNED,
    "math.cumprod": _SCANNED,
    "math.l2_normalize": ([_X], {"axis": _AXES}),
    "norm": ([_X], {"ord": (2, 1, np.inf), "axis": (None, -1, [0, 2], [-1, -2])}),
    "linalg.matmul": (
        [_SQUARE, one_of("b", alone=normal("3 3"), more_batches=normal("4 1 3 3"))],
        {"adjoint_a": _FLAG, "transpose_b": _FLAG},
    ),
    "linalg.matvec": ([_SQUARE, normal("2 3")], {"adjoint_a": _FLAG}),
    "linalg.inv": ([_SQUARE], {"adjoint": _FLAG}),
    **{
        f"linalg.{name}": ([_SQUARE], {}) for name in ("det", "slogdet", "expm", "trace", "adjoint")
    },
    "linalg.sqrtm": ([draws.positive_definite("3 3")], {}),
    "linalg.solve": ([normal("2 3 3"), normal("2 3 2")], {"adjoint": _FLAG}),
    "linalg.triangular_solve": ([_SQUARE, _RIGHT], {"lower": (True, False), "adjoint": _FLAG}),
    "linalg.banded_triangular_solve": (
        [normal("2 3"), _RIGHT],
        {"lower": (True, False), "adjoint": _FLAG},
    ),
    "linalg.lstsq": (
        [one_of("matrix", tall=normal("3 2"), wide=normal("3 5")), normal("3 2")],
        {"l2_regularizer": (0.0, 0.5)},
    ),
    "linalg.tridiagonal_solve": (
        [normal("3 4"), normal("4 4")],
        {"transpose_rhs": _FLAG, "conjugate_rhs": _FLAG},
    ),
    "linalg.tridiagonal_matmul": ([normal("2 3 4"), normal("2 4 2")], {}),
    "linalg.svd": (
        [one_of("matrix", tall=normal("4 3"), wide=normal("2 3 4"))],
        {"compute_uv": False},
    ),
    "linalg.diag_part": ([_X], {**_BAND, "padding_value": (0, 2)}),
    "linalg.diag": (
        [normal("2 3")],
        {"k": (0, 1, [-1, 0], [1, 2]), "align": _BAND["align"], "num_rows": (-1, 5)},
    ),
    "linalg.set_diag": (
        [normal("3 3"), normal("2 3")],
        {"k": ([0, 1], [-1, 0]), "align": _BAND["align"]},
    ),
    "transpose": ([_X], {"perm": (None, [1, 2, 0], [-1, 0, 1]), "conjugate": _FLAG}),
    "gather": (
        [normal("2 3 4")],
        {"indices": ([[1, 1], [0, 2]], [2, 0]), "axis": (1, 2, -1, -2), "batch_dims": (0, 1)},
    ),
    "gather_nd": (
        [_X],
        {"indices": ([[1, 1], [1, 1]], [[[0], [0]], [[1], [0]]]), "batch_dims": (0, 1)},
    ),
    "pad": (
        [normal("3 4")],
        {
            "paddings": ([[1, 2], [0, 3]], [[2, 2], [1, 0]]),
            "mode": ("CONSTANT", "REFLECT", "SYMMETRIC"),
        },
    ),
    "roll": ([_X], {"shift": ([1, 2], [-5, 1]), "axis": ([0, 1], [-1, -1])}),
    "tile": ([_X], {"multiples": ([1, 2, 1], [2, 1, 3])}),
    "repeat": ([normal("3 3")], {"repeats": (2, [2, 0, 1]), "axis": _AXIS}),
    "tensordot": ([_X, normal("4 3")], {"axes": (1, 0, [[1, -1], [1, 0]])}),
    **{
        f"math.{name}": ([normal("4 3")], {"segment_ids": ([0, 0, 1, 1], [0, 2, 2, 2])})
        for name in ("segment_sum", "segment_mean", "segment_prod")
    },
    **{
        f"math.unsorted_segment_{name}": (
            [normal("4 3")],
            {"segment_ids": ([1, 0, 1, 1], [2, -1, 0, 2]), "num_segments": 3},
        )
        for name in ("sum", "prod", "mean", "sqrt_n")
    },
}
_POOL: dict[str, Argument] = {"ksize": (2, 3), "strides": (1, 2, 3), "padding": _PADDING}
_WINDOW: dict[str, Argument] = {"strides": ([1, 1, 1, 1], [1, 2, 2, 1]), "padding": _PADDING}
_EXPLICIT = (*_PADDING, [[0, 0], [1, 0], [0, 1], [0, 0]])
_MORPHOLOGY: _Case = (
    [_IMAGE, normal("2 3 2")],
    {**_WINDOW, "data_format": "NHWC", "dilations": ([1, 1, 1, 1], [1, 2, 2, 1])},
)
_REAL: dict[str, _Case] = {
    **{f"math.reduce_{name}": _REDUCED for name in ("max", "logsumexp")},
    **_binary("atan2", "maximum"),
    "math.floormod": ([_X, positive("3 1", (1, -1))], {}),
    "math.cumulative_logsumexp": ([_X], {"axis": _AXIS, "reverse": _FLAG}),
    "math.top_k": ([_X], {"k": (1, 3), "sorted": (True, False)}),
    "sort": ([_X], {"axis": _AXIS, "direction": ("ASCENDING", "DESCENDING")}),
    "clip_by_norm": ([_X, positive("", (1,))], {"axes": _AXES}),
    "clip_by_value": ([_X, between(-1, -0.1, "3 1"), between(0.1, 1, "4")], {}),
    "linalg.pinv": ([one_of("matrix", tall=normal("4 3"), wide=normal("2 3 4"))], {}),
    "nn.log_softmax": ([_X], {"axis": _AXIS}),
    "nn.leaky_relu": ([_X], {"alpha": (0.2, 2.0, -0.5)}),
    "nn.embedding_lookup": ([_X], {"ids": [1, 1, 0], "max_norm": (None, 1.0)}),
    "nn.conv2d": ([_IMAGE, normal("2 3 2 2")], {"strides": (1, 2, [1, 3]), "padding": _EXPLICIT}),
    "nn.depthwise_conv2d": ([_IMAGE, normal("2 3 2 2")], {**_WINDOW, "padding": _EXPLICIT}),
    "nn.atrous_conv2d": ([_IMAGE, normal("2 3 2 2")], {"rate": (1, 2), "padding": _PADDING}),
    "nn.max_pool2d": ([_IMAGE], {**_POOL, "padding": _EXPLICIT}),
    "nn.avg_pool2d": ([_IMAGE], _POOL),
    "nn.max_pool_with_argmax": ([_IMAGE], {**_POOL, "include_batch_in_index": _FLAG}),
    "nn.dilation2d": _MORPHOLOGY,
    "nn.erosion2d": _MORPHOLOGY,
    **{
        f"nn.fractional_{name}_pool": (
            [_IMAGE],
            {
                "pooling_ratio": [1, 1.5, 1.7, 1],
                "pseudo_random": _FLAG,
                "overlapping": _FLAG,
                "seed": 1,
            },
        )
        for name in ("max", "avg")
    },
    "image.extract_patches": (
        [_IMAGE],
        {**_WINDOW, "sizes": [1, 2, 3, 1], "rates": ([1, 1, 1, 1], [1, 2, 2, 1])},
    ),
    "image.rgb_to_hsv": ([between(0.1, 0.9, "4 3")], {}),
    "signal.rfft": ([normal("2 n")], {}),
    "signal.rfft2d": ([normal("m n")], {}),
    "signal.dct": ([_X], {"type": (2, 1, 3, 4)}),
    "signal.frame": (
        [_X],
        {"frame_length": 2, "frame_step": (1, 3), "pad_end": _FLAG, "axis": _AXIS},
    ),
    "signal.overlap_and_add": ([_X], {"frame_step": (1, 3, 4)}),
}
_COMPLEX: dict[str, _Case] = {
    **{f"signal.{name}": ([_X], {}) for name in ("fft", "ifft", "fft2d", "ifft3d")},
    **_binary("pow", "xlogy", "xlog1py"),
    "signal.irfft": ([_X], {"fft_length": (None, [7], [6])}),
    **{
        f"math.{name}": ([_X], {})
        for name in (
            "angle",
            "abs",
            "sign",
            "sqrt",
            "rsqrt",
            "log1p",
            "expm1",
            "sigmoid",
            "tan",
            "tanh",
            "asin",
            "acos",
            "atan",
            "asinh",
            "acosh",
            "atanh",
        )
    },
}
# These compute in single precision, but are linear, so that a long step is exact.
_LINEAR: dict[str, _Case] = {
    "image.resize": (
        [_IMAGE],
        {
            "size": ([3, 4], [9, 5], [1, 11]),
            "method": ("bilinear", "nearest", "bicubic", "lanczos3", "gaussian"),
            "antialias": _FLAG,
        },
    ),
    "compat.v1.image.resize": (
        [_IMAGE],
        {"size": ([3, 4], [9, 5], [1, 11]), "method": (0, 1, 2), "align_corners": _FLAG},
    ),
    "image.crop_and_resize": (
        [_IMAGE],
        {
            "boxes": ([[0.1, 0.2, 0.8, 0.9]], [[0.9, -0.2, 0.2, 1.3]]),
            "box_indices": [1],
            "crop_size": ([3, 4], [1, 2]),
            "method": ("bilinear", "nearest"),
        },
    ),
    "nn.avg_pool3d": ([normal("1 4 5 4 2")], _POOL),
}
# These are smooth at zero too, where a formula that divides by the input is not.
_ZEROS = tied("4 3")
_AT_ZERO: dict[str, _Case] = {
    **{
        f"math.{name}": ([_ZEROS], _ANY_DTYPE[f"math.{name}"][1])
        for name in ("cumprod", "segment_prod", "unsorted_segment_prod")
    },
    "math.reduce_prod": ([_ZEROS], {"axis": (None, *_AXIS)}),
    **{
        f"math.{name}": ([_ZEROS, positive("3", (1,))], {})
        for name in ("xlogy", "xlog1py", "xdivy")
    },
}
_PHRASES = {"": "", "complex": " for complex input", "zero": " at zero"}
for _cases, _where, _dtype, _step, _jitter in (
    ({**_ANY_DTYPE, **_REAL}, "", "float64", 1e-7, 1e-3),
    ({**_ANY_DTYPE, **_COMPLEX}, "complex", "complex128", 1e-7, 1e-3),
    (_LINEAR, "", "float32", 1.0, 0.0),
    (_AT_ZERO, "zero", "float64", 1e-7, 0.0),
):
    for _name, (_inputs, _settings) in _cases.items():
        laws.add(
            f"tf.{_name}",
            f"its gradient{_PHRASES[_where]} differs from a central difference",
            (_dtype,),
            variant=_where,
            cause=gradient_cause(f"tf.{_name}", _where) if _where else "",
            function=named(f"tf.{_name}"),
            inputs=listed(*_inputs),
            settings=options(**_settings),
            step=_step,
            jitter=_jitter,
        )(difference)
