"""Ops with hand-written derivatives: their positional arguments, which move, and their options."""

from __future__ import annotations

from executor_svc.worker.run.law import Argument
from executor_svc.worker.studies.draws import between, normal, one_of, tied, whole

Case = tuple[list[Argument], dict[str, Argument]]
_F, _FLAG, _INF = "nn.functional.", (False, True), float("inf")
_X, _ROWS, _IMAGE = normal("2 3 4"), normal("4 3"), normal("2 4 5 4")
_SQUARE = one_of("batch", alone=normal("3 3"), a_batch=normal("2 3 3"))
_MATRIX = one_of("matrix", square=normal("3 3"), tall=normal("2 4 2"), wide=normal("2 4"))
_SHARES, _CLASSES = between(0.1, 0.9, "4 3"), whole(0, 3, "4")
_REDUCED: dict[str, Argument] = {"reduction": ("mean", "sum", "none")}
_WEIGHTED = {**_REDUCED, "weight": one_of("weight", no_weights=None, weights=between(0.5, 2, "3"))}
_SCALE = one_of("weight", a_weight=normal("4"), no_weight=None)
_BIAS = one_of("bias", a_bias=normal("4"), no_bias=None)
_FOURIER: dict[str, Argument] = {"n": (None, 3, 6, 7), "dim": (-1, 1), "norm": (None, "ortho")}
_POOL: dict[str, Argument] = {"stride": (1, 2), "padding": (0, 1), "ceil_mode": _FLAG}
_KINDS = ("prod", "mean", "amax", "amin")

ANY_DTYPE: dict[str, Case] = {
    **{f"linalg.{name}": ([_SQUARE], {}) for name in ("det", "slogdet", "matrix_exp")},
    **{f"linalg.{name}": ([_MATRIX], {}) for name in ("pinv", "qr", "lu", "lu_factor", "svdvals")},
    "linalg.solve": ([_SQUARE, normal("3 3")], {"left": (True, False)}),
    "linalg.solve_triangular": (
        [_SQUARE, normal("3 3")],
        {"upper": _FLAG, "left": (True, False), "unitriangular": _FLAG},
    ),
    "linalg.householder_product": ([_ROWS, one_of("tau", all=normal("3"), few=normal("2"))], {}),
    "ormqr": ([normal("3 3"), normal("3"), normal("3 3")], {"left": _FLAG, "transpose": _FLAG}),
    "linalg.vector_norm": ([_X], {"ord": (2, 1, 3, 0.5, -1, _INF), "dim": (None, -1, [0, 2])}),
    "renorm": ([_X], {"p": (2, 1, 3, _INF), "dim": (0, -1), "maxnorm": (1.234567, 3.456789)}),
    **{name: ([_X], {"dim": (0, -1)}) for name in ("cumprod", "logcumsumexp", "logsumexp")},
    "std_mean": ([_X], {"dim": (None, -1, [0, 2]), "correction": (1, 0), "keepdim": _FLAG}),
    **{f"fft.{name}": ([_X], _FOURIER) for name in ("irfft", "hfft")},
}
REAL: dict[str, Case] = {
    "fft.rfft": ([_X], _FOURIER),
    "cdist": ([_X, normal("5 4")], {"p": (2.0, 1.0, 1.5, 3.0)}),
    **{
        name: ([normal("3 3"), (0, -1), index, normal("3 3"), _KINDS], {"include_self": _FLAG})
        for name, index in (
            ("scatter_reduce", whole(0, 3, "3 3")),
            ("index_reduce", whole(0, 3, "3")),
        )
    },
    _F + "layer_norm": ([_X, [4], _SCALE, _BIAS], {"eps": (1e-5, 0.5)}),
    _F + "rms_norm": ([_X, [4], _SCALE], {"eps": (None, 0.5)}),
    _F + "group_norm": ([_IMAGE, (2, 1, 4), _SCALE, _BIAS], {"eps": (1e-5, 0.5)}),
    _F + "batch_norm": ([_IMAGE, None, None, _SCALE, _BIAS], {"training": True}),
    _F + "instance_norm": ([_IMAGE, None, None, _SCALE, _BIAS], {}),
    # The op behind nn.utils.weight_norm and its parametrization.
    "_weight_norm": ([_ROWS, normal("4 1"), 0], {}),
    _F + "cross_entropy": (
        [_ROWS, _CLASSES],
        {**_WEIGHTED, "label_smoothing": (0.0, 0.2)},
    ),
    _F + "binary_cross_entropy": ([_SHARES, _SHARES], _WEIGHTED),
    _F + "binary_cross_entropy_with_logits": (
        [_ROWS, _SHARES],
        {**_WEIGHTED, "pos_weight": one_of("pos", plain=None, pos_weight=between(0.5, 2, "3"))},
    ),
    _F + "multi_margin_loss": ([_ROWS, _CLASSES], {**_WEIGHTED, "p": (1, 2), "margin": (1, 0.3)}),
    _F + "soft_margin_loss": ([_ROWS], {**_REDUCED, "target": _ROWS}),
    _F + "huber_loss": ([_ROWS, _ROWS], {**_REDUCED, "delta": (1.0, 0.3, 2.0)}),
    _F + "smooth_l1_loss": ([_ROWS, _ROWS], {**_REDUCED, "beta": (1.0, 0.3, 0.0)}),
    _F + "glu": ([_IMAGE], {"dim": (-1, 0, 1)}),
    _F + "prelu": ([_IMAGE, one_of("weight", each=normal("4"), shared=normal("1"))], {}),
    _F + "avg_pool2d": (
        [_IMAGE, (2, 3)],
        {**_POOL, "count_include_pad": _FLAG, "divisor_override": (None, 5)},
    ),
    _F + "avg_pool3d": (
        [_IMAGE, (2, 3)],
        {**_POOL, "count_include_pad": _FLAG, "divisor_override": (None, 5)},
    ),
    _F + "max_pool2d": ([_IMAGE, 2], {**_POOL, "dilation": (1, 2)}),
    _F + "interpolate": (
        [_IMAGE],
        {
            "scale_factor": (2.0, 0.6, 1.1, 1.7),
            "mode": ("bilinear", "bicubic", "nearest", "nearest-exact", "area"),
        },
    ),
    _F + "grid_sample": (
        [_IMAGE, normal("2 2 3 2")],
        {
            "mode": ("bilinear", "bicubic"),
            "padding_mode": ("zeros", "border", "reflection"),
            "align_corners": _FLAG,
        },
    ),
    _F + "conv_transpose2d": (
        [_IMAGE, normal("4 2 2 3")],
        {"stride": (2, 3), "output_padding": (0, 1), "groups": (1, 2), "dilation": (1, 2)},
    ),
    _F + "embedding_bag": ([whole(0, 4, "3 3"), _ROWS], {"mode": ("sum", "mean", "max")}),
}
# These are polynomials, so smooth where a formula that divides by the input is not.
_ZEROS = tied("3 3")
AT_ZERO: dict[str, Case] = {
    **{name: ([_ZEROS], {"dim": (0, -1)}) for name in ("prod", "cumprod")},
    "linalg.det": ([_ZEROS], {}),
    "linalg.vander": ([_ZEROS], {"N": (None, 4)}),
    "scatter_reduce": ([_ZEROS, 0, whole(0, 3, "3 3"), _ZEROS, "prod"], {"include_self": _FLAG}),
    "index_reduce": ([_ZEROS, 0, whole(0, 3, "3"), _ZEROS, "prod"], {"include_self": _FLAG}),
}
# The library says that it lacks the other derivatives of these.
ONCE_ONLY = {"cdist", _F + "multi_margin_loss", _F + "embedding_bag"}
REVERSE_ONLY = {*ONCE_ONLY, "ormqr", "index_reduce", "_weight_norm", _F + "grid_sample"}
SHARES_FORMULA = {"linalg.slogdet": "linalg.det", _F + "instance_norm": _F + "batch_norm"}
