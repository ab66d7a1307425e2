"""Values for the parameters of `keras.ops`: by name, and then for the functions that differ."""

from __future__ import annotations

from typing import NamedTuple

from executor_svc.worker.libraries.keras.options import Code, Table

Shape = tuple[int, ...]
_FINITE = (
    *("normal values", "whole numbers", "halves", "large values", "small values"),
    *("values between 0 and 1", "values above 1"),
)
_ANY = (*_FINITE, "NaN", "infinity", "int32", "int32", "bool", "float16")
_UNTIED = ("normal values", "large values", "small values")
_INTEGERS = ("positive int32", "int32", "indices")
_UNIT = ("values between 0 and 1",)


class Operand(NamedTuple):
    # The operands of a call take the same place in their lists of shapes.
    shapes: tuple[Shape, ...]
    contents: tuple[str, ...] = _FINITE
    # For a list of tensors.
    length: int = 0
    # Given even if it is optional.
    is_needed: bool = False
    has_gradient: bool = True


def _of(*shapes: Shape, contents: tuple[str, ...] = _FINITE) -> Operand:
    return Operand(shapes, contents)


def _constant(*shapes: Shape, contents: tuple[str, ...] = _FINITE) -> Operand:
    return Operand(shapes, contents, has_gradient=False)


def _array(values: object) -> Code:
    return Code(f"keras.ops.array({values})")


_X = _of((3, 4), (5,), (2, 3, 4), (1, 4), (3, 4), (4, 4), contents=_ANY)
_Y = _of((3, 4), (5,), (2, 3, 4), (3, 1), (4,), (), contents=_ANY)
_FLOAT = _X._replace(contents=_FINITE)
_VECTOR, _CUBE = _of((6,), (5,), contents=_ANY), _of((2, 4, 6), (4, 2, 2), contents=_ANY)
_SQUARE = _of((3, 3), (2, 3, 3), (1, 1), contents=("a regular matrix",))
# How a gradient is shared between the two triangles is a matter of choice.
_DEFINITE = _constant(*_SQUARE.shapes, contents=("a positive definite matrix",))
_MATRIX = _of((4, 3), (3, 4), (3, 3), contents=("a regular matrix",))
_SIGNALS = _of((2, 8), (8,), (2, 2, 9))
_PAIR = _SIGNALS._replace(shapes=((2, 8), (3, 5), (2, 2, 9)), length=2)
# Three channels and, for the sake of channels_first, three rows.
_FEATURES = _of((2, 3, 6, 3), (2, 3, 3), (1, 3, 7, 3))
_IMAGES = _of((2, 3, 6, 3), (3, 5, 3), (1, 8, 7, 3), contents=(*_UNIT, "zeros and ones"))
_KERNEL = _of((2, 2, 3, 2), (2, 3, 2), (3, 2, 3, 1))
_HEADS = _of((2, 4, 2, 3), (1, 5, 1, 4))
_LAST = _of((4,), (5,), (4,), (4,), (4,), (4,))
_AXES = (0, -1, 1, (0, 1))
_ONE_AXIS = (0, -1, 1)
_FILL_MODES = ("nearest", "wrap", "mirror", "reflect")

COMMON: Table = {
    **dict.fromkeys(("x", "x1", "a", "array", "tensor", "variable", "abs_"), _X),
    **dict.fromkeys(("x2", "y", "angle"), _Y),
    **dict.fromkeys(("sparse", "synchronized", "sorted", "is_stable", "assume_unique"), ()),
    **dict.fromkeys(("k", "offset"), (1, -1, 2)),
    **dict.fromkeys(("sequence_stride", "block_size", "kernel_size", "output_size"), (2, 1, 3)),
    **dict.fromkeys(("strides", "stride", "dilation", "dilation_rate"), (2, 1)),
    **dict.fromkeys(("alpha", "threshold", "negative_slope", "dx", "beta"), (0.5, 2.0)),
    **dict.fromkeys(("fill_value", "default_value", "initial", "nan", "posinf"), (2, -1)),
    **dict.fromkeys(("n", "N", "M", "num_classes", "num", "minlength"), (3, 5, 1)),
    "xs": _X._replace(length=2),
    "inputs": _FEATURES,
    "images": _IMAGES,
    "kernel": _KERNEL,
    "axis": _AXES,
    "dtype": ("float32", "int32", "float16"),
    "shape": ((2, 3), (4,)),
    "pool_size": (2, 3, 1),
    "padding": ("same",),
    "data_format": ("channels_first",),
    "epsilon": (0.1,),
    "q": (0.3, 0.5, 1.0, [0.0, 0.25]),
    "method": ("lower", "higher", "midpoint", "nearest"),
    "indices_or_sections": (2, 1, [1, 3]),
    "repeats": (2, 1),
    "start": (1, 0.5, -2),
    "stop": (5, 2.5, -4),
    "step": (2, 0.5, -1),
    "base": (2,),
    "sequence_length": (4, 3),
    "fft_length": (8, 5, 12),
    "window": ("hamming", None),
    "interpolation": ("nearest",),
    "fill_mode": _FILL_MODES,
    "max_val": (1.0, 2.0),
}
OWN: dict[str, Table] = {
    "argmax argmin nanargmax nanargmin cumsum cumprod nancumsum nancumprod sort argsort append "
    "concatenate stack unstack diff split array_split repeat take take_along_axis trapezoid glu "
    "sparsemax one_hot multi_hot normalize unique": {"axis": _ONE_AXIS},
    "argsort top_k": {"x": _X._replace(contents=_UNTIED), "k": (2, 1, 3)},
    "bitwise_and bitwise_or bitwise_xor bitwise_not bitwise_invert gcd lcm": {
        **dict.fromkeys(("x", "x1"), _X._replace(contents=_INTEGERS)),
        **dict.fromkeys(("y", "x2"), _Y._replace(contents=_INTEGERS)),
    },
    "bitwise_left_shift bitwise_right_shift left_shift right_shift": {
        "x": _X._replace(contents=_INTEGERS),
        "y": _Y._replace(contents=("indices",)),
    },
    "ldexp": {"x2": _Y._replace(contents=("int32",))},
    # Integers have no result for a division by zero, or for a negative power.
    "power floor_divide mod fmod": {
        "x1": _X._replace(contents=(*_FINITE, "NaN", "infinity", "int32")),
        "x2": _Y._replace(contents=(*_FINITE, "NaN", "infinity", "positive int32")),
    },
    "gammainc": dict.fromkeys(("x1", "x2"), _X._replace(contents=(*_UNIT, "values above 1"))),
    # A float that an integer cannot hold has no defined cast.
    "cast array convert_to_tensor cumsum cumprod nancumsum nancumprod prod view": {
        "x": _X._replace(contents=("normal values", "halves", "whole numbers", "int32", "bool"))
    },
    "saturate_cast": {"x": _FLOAT, "dtype": ("int8", "uint8", "float16")},
    "bartlett blackman hamming hanning kaiser": {"x": (5, 4, 2, 1)},
    "cholesky cholesky_inverse eigh logdet": {"x": _DEFINITE},
    "det inv slogdet matrix_power": {"x": _SQUARE, "n": (2, 0, 3, -1)},
    "pinv qr svd matrix_rank": {"x": _MATRIX, "compute_uv": [False]},
    "solve solve_triangular": {"a": _SQUARE, "b": _of((3, 2), (2, 3, 1), (1,))},
    "lstsq": {"a": _MATRIX, "b": _of((4, 2), (3,), (3, 1))},
    "norm": {"x": _FLOAT, "ord": (1, 2, -1, 0, 3, "fro", "nuc", Code("np.inf"))},
    "normalize": {"order": (1, 3)},
    "matmul dot tensordot": {
        "x1": _of((3, 4), (4,), (2, 3, 4), (3, 4), contents=_ANY),
        "x2": _of((4, 2), (4,), (2, 4, 2), (4,), contents=_ANY),
        "axes": [1, 0],
    },
    "inner append psnr vdot": {"x2": _X},
    "cdist": {"x": _of((3, 4), (2, 3, 4)), "y": _of((2, 4), (2, 1, 4))},
    "cross": {**dict.fromkeys(("x1", "x2"), _of((4, 3), (3,), (3, 3))), "axis": (0,)},
    "correlate": {"x1": _VECTOR, "x2": _of((3,), (2,), (8,)), "mode": ("same", "full")},
    "einsum": {
        "subscripts": ("ij,jk->ik", "ij,ij->i", "ii,jk->jk", "...j,kj"),
        **dict.fromkeys(("*x1", "*x2"), _of((3, 3), contents=_ANY)),
    },
    "rearrange": {"tensor": _CUBE, "pattern": ("a b c -> c (a b)", "a b c -> b a c")},
    "dsplit": {"x": _CUBE},
    "vsplit split array_split": {"x": _of((4, 6), (2, 4, 6), contents=_ANY)},
    "vander": {"x": _VECTOR},
    "meshgrid": {"*x": _VECTOR, "*y": _VECTOR, "indexing": ("ij",)},
    "fft fft2 ifft2 irfft": {"x": _PAIR},
    "istft": {
        "x": _PAIR._replace(shapes=((3, 5), (2, 4, 5))),
        "fft_length": (8,),
        "length": (6,),
        "sequence_length": (8, 6),
        "sequence_stride": (4, 3),
    },
    "real imag conj conjugate angle isreal view_as_real": {
        "x": _X._replace(contents=("complex64", "normal values", "int32"))
    },
    "rfft stft extract_sequences": {"x": _SIGNALS},
    "view_as_complex": {"x": _of((3, 2), (2, 2, 2))},
    # An empty segment has no maximum, and each back end fills it in its own way.
    "segment_max segment_min": {
        "data": _of((5,), (5, 2), contents=_ANY),
        "segment_ids": _of((5,), contents=("each index in order", "each index, unsorted")),
        "num_segments": (3,),
    },
    "segment_prod segment_sum": {
        "data": _of((5,), (5, 2), contents=_ANY),
        "segment_ids": _of((5,), contents=("sorted indices", "indices")),
        "num_segments": (3, 5),
    },
    "in_top_k": {
        "targets": _of((3,), contents=("indices",)),
        "predictions": _of((3, 4)),
        "k": (1, 2),
    },
    "bincount": {"x": _of((6,), (2, 6), contents=("indices",)), "weights": _of((6,), (2, 6))},
    "average": {"weights": _X._replace(contents=_UNIT)},
    "one_hot multi_hot": {
        **dict.fromkeys(("x", "inputs"), _of((4,), (2, 3), contents=("indices",))),
        "num_classes": [4, 3],
    },
    "take": {"indices": _of((2,), (2, 2), contents=("indices", "negative indices"))},
    "take_along_axis": {
        "x": _of((3, 4), (5,), contents=_ANY),
        "indices": _of((3, 4), (2,), contents=("indices", "negative indices")),
        "axis": [-1, 0],
    },
    "unravel_index": {"indices": _of((4,), (), contents=("indices",))},
    "get_item": {"key": (0, -1, Code("slice(1, None)"), Code("slice(None, None, -1)"))},
    "scatter": {
        "indices": (_array([[0], [2]]), _array([[1], [1]])),
        "values": _of((2,)),
        "shape": ((4,),),
    },
    "scatter_update": {
        "inputs": _of((3, 4)),
        "indices": (_array([[0, 1], [2, 3]]),),
        "updates": _of((2,)),
        "reduction": ("add", "max", "min", "mul"),
    },
    "slice slice_update": {
        "inputs": _of((3, 4), contents=_ANY),
        "start_indices": ([1, 0], [0, 2]),
        "shape": ((2, 2), (1, 2)),
        "updates": _of((2, 2), contents=_ANY),
    },
    "searchsorted digitize": {
        **dict.fromkeys(
            ("sorted_sequence", "bins"),
            _constant((5,), contents=("sorted values", "sorted whole numbers")),
        ),
        **dict.fromkeys(("values", "x"), _FLOAT),
        "side": ("right",),
    },
    "histogram": {"x": _of((9,)), "bins": (3, 1), "range": ((-1.0, 1.0),)},
    "where": {
        "condition": _X._replace(contents=("bool",)),
        "x1": _X._replace(is_needed=True),
        "x2": _Y._replace(is_needed=True),
    },
    "select": {
        "condlist": _X._replace(contents=("bool",), length=2),
        "choicelist": _X._replace(length=2),
        "default": (2,),
    },
    "clip": {"x_min": (-1, 0.5, 0), "x_max": (1, 2.5)},
    "round": {"decimals": (1, -1)},
    "percentile nanpercentile": {"q": (30, 50, 100, [0, 25])},
    "pad": {
        "x": _of((3, 4), contents=_ANY),
        "pad_width": (((1, 1), (0, 2)), 1, ((0, 0), (2, 1))),
        "mode": ("reflect", "symmetric"),
        "constant_values": (2,),
    },
    "reshape": {"newshape": ((-1,), (1, -1))},
    "broadcast_to": {"shape": ((2, 3, 4),)},
    "tile": {"repeats": ((2, 1), 2, (1, 2, 1))},
    "roll": {"shift": (1, -2, 5)},
    "moveaxis": {"source": (0, -1), "destination": (1, 0)},
    "swapaxes": {"axis1": (0, -1), "axis2": (1, 0)},
    "transpose": {"axes": ((1, 0), (2, 0, 1))},
    "squeeze": {"x": _of((1, 4, 1), (1, 1), contents=_ANY)},
    "rot90": {"axes": ((1, 0),)},
    "moments": {"axes": ([0], [-1], [0, 1])},
    "trapezoid": {"y": _FLOAT, "x": _FLOAT},
    "geomspace": {"start": (1, 0.5), "stop": (5, 2.5), "axis": ()},
    "linspace logspace": {"axis": ()},
    "arange": {"stop": (5, 2.5, -4), "dtype": ("float32",)},
    "squareplus": {"b": (1,)},
    "batch_normalization": {
        **dict.fromkeys(("mean", "offset", "scale"), _LAST),
        "variance": _LAST._replace(contents=_UNIT),
        "x": _FLOAT,
        "axis": (-1,),
    },
    "layer_normalization rms_normalization": {
        **dict.fromkeys(("gamma", "beta", "scale"), _LAST),
        "x": _FLOAT,
    },
    "categorical_crossentropy": {
        "target": _constant((4, 4), (3, 3, 3), contents=("probabilities",)),
        "output": _of((4, 4), (3, 3, 3), contents=_UNIT),
        "axis": _ONE_AXIS,
    },
    "binary_crossentropy": {
        "target": _constant((3, 4), (2, 3, 4), contents=(*_UNIT, "zeros and ones")),
        "output": _of((3, 4), (2, 3, 4), contents=_UNIT),
    },
    "sparse_categorical_crossentropy": {
        "target": _of((3,), (2, 3), contents=("indices",)),
        "output": _of((3, 4), (2, 3, 4), contents=_UNIT),
        "axis": (),
    },
    "ctc_loss": {
        "target": (_array([[1, 2], [2, 2]]),),
        "output": _of((2, 5, 3)),
        "target_length": (_array([2, 2]), _array([2, 1])),
        "output_length": (_array([5, 5]), _array([5, 3])),
    },
    "dot_product_attention": {
        **dict.fromkeys(("query", "key", "value"), _HEADS),
        "bias": _of((2, 2, 4, 4), (1, 1, 5, 5)),
        "mask": _of((2, 2, 4, 4), (1, 1, 5, 5), contents=("bool",)),
        "scale": (0.5,),
        "attn_logits_soft_cap": (1.0,),
    },
    "conv_transpose": {
        "kernel": _of((2, 2, 2, 3), (2, 2, 3), (3, 2, 1, 3)),
        "output_padding": (1,),
    },
    "separable_conv": {
        "depthwise_kernel": _KERNEL,
        "pointwise_kernel": _of((1, 1, 6, 2), (1, 6, 2), (1, 1, 3, 2)),
    },
    "depth_to_space space_to_depth": {"x": _of((1, 4, 2, 4), (2, 4, 6, 8))},
    "unfold": {"x": _of((2, 3, 5, 6)), "padding": (1,)},
    "fold": {"x": _of((1, 4, 9)), "output_size": ((4, 4),), "kernel_size": (2,), "padding": ()},
    "resize": {
        "size": ((5, 4), (2, 2), (9, 12), (1, 6)),
        "interpolation": ("nearest", "bicubic", "lanczos3"),
        "fill_mode": (),
    },
    "affine_transform": {
        "images": _IMAGES._replace(shapes=((3, 5, 3), (8, 7, 3))),
        "transform": (
            _array([0.93, 0.21, 0.37, -0.13, 1.09, 0.59, 0.0, 0.0]),
            _array([1.0, 0.0, 2.0, 0.0, 1.0, -1.0, 0.0, 0.0]),
        ),
    },
    "perspective_transform": {
        "images": _IMAGES._replace(shapes=((3, 5, 3), (8, 7, 3))),
        "start_points": (_array([[0.0, 0.0], [0.0, 3.0], [4.0, 0.0], [4.0, 3.0]]),),
        "end_points": (_array([[0.31, 0.17], [0.13, 2.71], [3.67, 0.43], [4.19, 3.29]]),),
    },
    "map_coordinates": {
        "inputs": _of((3, 4)),
        "coordinates": _of((2, 5), contents=("values above 1", "normal values")),
        "order": (1, 0),
    },
    "scale_and_translate": {
        "images": _of((4, 5)),
        "output_shape": ((6, 4), (2, 2)),
        "scale": (_array([1.5, 0.8]),),
        "translation": (_array([0.0, 0.0]), _array([0.3, -1.2])),
        "spatial_dims": ((0, 1),),
        "method": ("linear", "cubic", "lanczos3"),
    },
    "crop_images pad_images": {
        f"{side}_{what}": [1, 0]
        for side in ("top", "left", "bottom", "right")
        for what in ("cropping", "padding")
    },
    "extract_patches": {"size": (2, (2, 3))},
    "extract_patches_3d": {"volumes": _of((1, 4, 3, 5, 2)), "size": (2, (2, 3, 1))},
    "reconstruct_patches": {"patches": _of((1, 2, 3, 12)), "size": (2,), "output_size": ()},
    "gaussian_blur": {"kernel_size": ((3, 5), (2, 2)), "sigma": ((0.5, 2.0),)},
    "sobel_edges": {"images": _IMAGES._replace(shapes=((2, 3, 6, 3), (1, 8, 7, 3)))},
    "ssim": {**dict.fromkeys(("image1", "image2"), _IMAGES), "filter_size": [3, 2]},
}
# Removes what a function is free to choose, here the signs of the factors.
CANONICAL_FORMS = {"qr": "keras.ops.abs({}[1])", "eigh": "{}[0]"}
