"""How each layer is constructed and called. Most of it follows from the names of its parameters."""

from __future__ import annotations

import functools
import re
from typing import Any, NamedTuple

import keras

from executor_svc.worker.libraries.keras.options import Code, Decisions, Table, by_name, keywords

SKIPS = {
    "it is a base class, or holds other code": (
        r"layers\.(Layer|InputLayer|Wrapper|Lambda|TFSMLayer|FlaxLayer|JaxLayer|TorchModuleWrapper)$"
    ),
    "it runs TensorFlow on every back end": r"layers\.(Hash|\w+Lookup|TextVectorization)",
    "it takes bounding boxes": r"layers\.MaxNumBoundingBoxes",
}
ACTIVATIONS = (
    *("tanh", "relu", "sigmoid", "softmax", "gelu", "silu", "elu", "selu", "celu", "softplus"),
    *("softsign", "mish", "relu6", "leaky_relu", "log_softmax", "log_sigmoid", "hard_sigmoid"),
    *("hard_silu", "hard_tanh", "hard_shrink", "soft_shrink", "tanh_shrink", "squareplus"),
    *("sparse_plus", "sparse_sigmoid", "sparsemax", "exponential"),
)
_FLOATS = (
    *("normal values", "whole numbers", "large values", "small values", "values near 30"),
    "rows of zeros",
)
_INTERPOLATIONS = ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
# Flags that are left alone.
_FIXED = ("sparse", "stateful", "synchronized", "trainable", "unit_forget_bias")
# No small size times it lies halfway between two pixels.
_FACTOR = (0.27, 0.27)
_STEPS = Code("y[..., 0] > -0.5")
_RECURRENT = ("LSTM(3{})", "GRU(3{})", "SimpleRNN(3{})")
_NONE: Table = {}


class Kind(NamedTuple):
    # Of its input, the plain one first.
    ranks: tuple[int, ...] = (3, 2, 4, 5)
    options: Table = _NONE
    # The positional arguments of its call, and values for its keywords.
    operands: tuple[str, ...] = ("y",)
    call_options: Table = _NONE
    # With other contents than floats, it can only come first.
    contents: tuple[str, ...] = _FLOATS
    # What makes a layer of a cell.
    wrapper: str = "{}"


def _built(*templates: str, extra: str = "") -> tuple[Code, ...]:
    return tuple(Code(f"keras.layers.{template.format(extra)}") for template in templates)


_PAIRS = ("[y, keras.ops.flip(y, 1)]", "[y, keras.ops.flip(y, 1)[:, :1]]")
_PIXELS = ("values between 0 and 1", "zeros and ones")
# A range of one number leaves nothing to chance, so that the back ends can be compared.
_CERTAIN: Table = {
    **{f"{name}_factor": [_FACTOR] for name in ("height", "width", "addition", "threshold")},
    **{f"{name}_factor": [_FACTOR] for name in ("brightness", "contrast", "saturation", "hue")},
    "factor": [_FACTOR, (0.13, 0.13)],
    "sigma": [(0.8, 0.8)],
    "value_range": [(0, 1)],
    "kernel_size": (5,),
    "alpha": (),
    "interpolation": ("nearest",),
    "fill_mode": ("constant", "wrap", "nearest"),
}
_AUGMENTATION = Kind((4,), _CERTAIN, contents=_PIXELS)


def _augmentation(*factors: object) -> Kind:
    return _AUGMENTATION._replace(options={**_CERTAIN, "factor": list(factors)})


_SELF_ATTENTION: Table = {
    "attention_mask": (Code("y[:, None, :, 0] > -0.5"),),
    "query_mask": (_STEPS,),
    "value_mask": (_STEPS,),
    "use_causal_mask": (True,),
}
_KINDS = {
    "Add Average Maximum Minimum Multiply Subtract": Kind(operands=_PAIRS),
    "Concatenate": Kind(operands=_PAIRS[:1]),
    "Dot": Kind((3,), {"axes": (2, 1, -1, (1, 1))}, _PAIRS[:1]),
    "Attention AdditiveAttention": Kind(
        (3,),
        {"score_mode": ("concat",)},
        ("[y, keras.ops.flip(y, 1)]", "[y[:, :2], y]"),
        {"use_causal_mask": (True,), "mask": (Code(f"[None, {_STEPS}]"),)},
    ),
    "MultiHeadAttention GroupedQueryAttention": Kind(
        (3,), {"output_shape": (4,)}, ("y, y", "y[:, :2], y"), _SELF_ATTENTION
    ),
    "LSTM GRU SimpleRNN": Kind((3,), call_options={"mask": (_STEPS,)}),
    "GlobalAveragePooling1D": Kind((3,), call_options={"mask": (_STEPS,)}),
    "LSTMCell GRUCell SimpleRNNCell": Kind((3,), wrapper="keras.layers.RNN({})"),
    "StackedRNNCells": Kind(
        (3,),
        {"cells": (list(_built("LSTMCell(3)", "GRUCell(2)")),)},
        wrapper="keras.layers.RNN({})",
    ),
    "RNN": Kind(
        (3,),
        {"cell": _built("SimpleRNNCell(3)", "LSTMCell(3)", "GRUCell(3)")},
        call_options={"mask": (_STEPS,)},
    ),
    "Bidirectional": Kind(
        (3,),
        {"layer": _built(*_RECURRENT) + _built(*_RECURRENT, extra=", return_sequences=True")},
        call_options={"mask": (_STEPS,)},
    ),
    "TimeDistributed": Kind((4, 3), {"layer": _built("Dense(3)", "Conv1D(2, 2)", "Softmax()")}),
    "SpectralNormalization": Kind((3,), {"layer": _built("Dense(3)", "Conv1D(2, 2)")}),
    "Pipeline": Kind(options={"layers": (list(_built("Rescaling(2.0)", "Softmax()")),)}),
    "ConvLSTM1D": Kind((4,)),
    "ConvLSTM2D": Kind((5,)),
    "ConvLSTM3D": Kind((6,)),
    "BatchNormalization": Kind(call_options={"mask": (_STEPS,)}),
    "GroupNormalization": Kind(options={"groups": [1, 3, -1, 2]}),
    "Normalization": Kind(options={"mean": [0.5], "variance": [2.0]}),
    "Softmax": Kind(call_options={"mask": (Code("y > -0.5"),)}),
    "EinsumDense": Kind(
        (3,),
        {
            "equation": ("abc,cd->abd", "...c,cd->...d"),
            "output_shape": (Code("(y.shape[1], 4)"), 4),
        },
    ),
    "Embedding ReversibleEmbedding": Kind((2, 3), contents=("indices",)),
    "CategoryEncoding": Kind(
        (2,), {"num_tokens": [4], "output_mode": ("one_hot", "count")}, contents=("indices",)
    ),
    "Discretization": Kind(
        (2, 3), {"bin_boundaries": [[-1.0, 0.0, 1.0]], "output_mode": ("multi_hot", "count")}
    ),
    "Permute": Kind((3,), {"dims": ((2, 1),)}),
    "RepeatVector": Kind((2,)),
    "CenterCrop Resizing": Kind((4,)),
    "RandomInvert RandomGaussianBlur": _augmentation((1.0, 1.0)),
    "RandomGrayscale": _augmentation(1.0),
    "RandomPosterization": _augmentation((4, 4), (1, 1)),
    "MelSpectrogram": Kind(
        (2,), {"fft_length": [4, 8], "sequence_stride": [2, 1], "num_mel_bins": [3]}
    ),
    "STFTSpectrogram": Kind(
        (3,),
        {"frame_length": [4, 2], "mode": ("magnitude", "psd", "real", "imag", "stft")},
    ),
}
# They go around the layer that a model is about.
_COMPANIONS = (
    "Dense Activation ReLU LeakyReLU PReLU Softmax BatchNormalization LayerNormalization "
    "GroupNormalization UnitNormalization Add Multiply Concatenate Flatten Permute Masking "
    "Conv1D Conv2D Conv3D Conv2DTranspose DepthwiseConv2D SeparableConv1D MaxPooling1D "
    "MaxPooling2D AveragePooling2D AveragePooling3D GlobalAveragePooling1D GlobalMaxPooling2D "
    "UpSampling2D ZeroPadding1D ZeroPadding2D Embedding GRU MultiHeadAttention"
)
COMPANIONS = tuple(f"keras.layers.{name}" for name in _COMPANIONS.split())


def _common(dimensions: int) -> Table:
    def uneven(first: Any, second: Any) -> Any:
        return (first, second, first)[:dimensions]

    return {
        **dict.fromkeys(_FIXED, ()),
        "units": (3, 1, 4),
        "filters": (3, 6, 4, 1),
        "kernel_size": (2, 3, 1, 4, uneven(3, 2)),
        "pool_size": (2, 3, 1, 4, uneven(3, 2)),
        "strides": (2, 3, 1, uneven(2, 1)),
        "dilation_rate": (2, 3, uneven(2, 1)),
        "output_padding": (0, 1),
        "output_size": (2, 1, 3, 4, uneven(3, 2)),
        "groups": (3, 2),
        "depth_multiplier": (2, 3),
        "padding": ("same", "causal") if dimensions == 1 else ("same",),
        "data_format": ("channels_first",),
        "activation": ACTIVATIONS,
        "recurrent_activation": ("hard_sigmoid",),
        "merge_mode": ("sum", "mul", "ave"),
        "axis": (1, -2, [1, 2]),
        "shared_axes": ([1], [1, 2]),
        "epsilon": (0.1, 1e-5),
        "momentum": (0.5, 0.0),
        "power_iterations": (3,),
        "alpha": (0.5, 2.0),
        "negative_slope": (0.1, 2.0),
        "max_value": (1.0, 6.0),
        "threshold": (0.5, 1.0),
        "num_heads": (2, 1, 3),
        "key_dim": (2, 1, 4),
        "value_dim": (3,),
        "head_dim": (2, 3),
        "num_query_heads": (2, 4),
        "num_key_value_heads": (1, 2),
        "sliding_window": (2,),
        "bias_axes": ("d",),
        "input_dim": (3, 7),
        "output_dim": (3, 1, 4),
        "logit_soft_cap": (2.0,),
        "target_shape": ((-1,), (-1, 1), (1, -1, 1)),
        "n": (2, 1, 3),
        "size": (3, 1, *[uneven(2, 3)] * (dimensions > 1)),
        "cropping": [1, 0, (0, 2) if dimensions == 1 else uneven((0, 2), (1, 0))],
        "height": (3, 8, 1, 5, 2),
        "width": (4, 9, 1, 6, 2),
        "interpolation": _INTERPOLATIONS,
        "fill_value": (1.0,),
        "scale": (0.5,),
        "offset": (1.5,),
        "l1": (0.1,),
        "l2": (0.1,),
        "rate": (0.3,),
        "stddev": (0.3,),
        "bins": (8,),
        "clip_limit": (1.0,),
        "tile_grid_size": [(2, 2), (1, 3)],
        "frame_step": (1, 3),
        "window": ("hamming",),
        "mag_exp": (1.0,),
    }


def is_layer(api: str) -> bool:
    return api.startswith("keras.layers.")


def resolve(api: str) -> Any:
    return functools.reduce(getattr, api.split(".")[1:], keras)


def kind_of(api: str) -> Kind:
    name = api.rpartition(".")[2]
    if found := by_name(_KINDS, name):
        return found[0]
    if "image_preprocessing" in resolve(api).__module__:
        return _AUGMENTATION
    return Kind((_dimensions(name) + 2,)) if _dimensions(name) else Kind()


def takes_any_floats(api: str) -> bool:
    return kind_of(api).contents is _FLOATS


def write(api: str, decisions: Decisions) -> str:
    """The expression that applies the layer to `y`."""
    name, kind, layer = api.rpartition(".")[2], kind_of(api), resolve(api)
    dimensions = _dimensions(name)
    table = {**_common(dimensions), **kind.options}
    if "ZeroPadding" in name:
        table["padding"] = (
            2,
            0,
            (0, 2) if dimensions == 1 else ((0, 2), (1, 0), (1, 1))[:dimensions],
        )
    if name != "Rescaling":
        # Elsewhere it is a flag, or a range.
        del table["scale"], table["offset"]
    options = keywords(layer.__init__, name, table, decisions)
    arguments = [decisions.pick(f"{name} operands", kind.operands, "operands of two shapes")]
    for keyword, values in kind.call_options.items():
        is_mask = keyword.endswith("mask") and values != (True,)
        phrase = f"a given {keyword}" * is_mask
        if value := decisions.pick(f"{name} {keyword}", (None, *values), phrase):
            arguments.append(f"{keyword}={value!r}")
    constructed = kind.wrapper.format(f"{api}({', '.join(options)})")
    # The last state, which no other option shows.
    part = "[-1]" * ("return_state=True" in options)
    return f"{constructed}({', '.join(arguments)}){part}"


def _dimensions(name: str) -> int:
    found = re.search(r"(\d)D", name)
    return int(found[1]) if found else 0
