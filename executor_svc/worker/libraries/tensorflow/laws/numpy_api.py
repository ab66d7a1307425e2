"""A function of `tf.experimental.numpy` agrees with its namesake in NumPy, under each option."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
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
    whole,
)

laws = Laws(draws.DOUBLE)
_FLAG, _AXIS = (False, True), (0, 1, 2, -1, -2)
_X, _TIED, _MATRIX = normal("2 3 4"), tied("2 3 4"), normal("m n")
_ANY = one_of(
    "rank",
    a_matrix=normal("3 3"),
    a_vector=normal("3"),
    three_axes=normal("2 3 3"),
    a_scalar=normal(""),
)
_OTHER = one_of(
    "other rank", a_matrix=normal("3 3"), a_vector=normal("3"), three_axes=normal("2 3 3")
)
_WHOLE, _OFFSET = whole(-9, 10, "3 4"), (0, 1, -1, 2, -5)
_DIVISOR = one_of("divisor", positive=whole(1, 5, "4"), negative=whole(-4, 0, "4"))
_Case = tuple[list[Argument], dict[str, Argument]]


def like_numpy(function: Any, name: str, inputs: Any, settings: Any) -> Any:
    plain = tf.nest.map_structure(lambda x: x.numpy() if tf.is_tensor(x) else x, inputs)
    results = function(*inputs, **settings), getattr(np, name)(*plain, **settings)
    # Each part comes with its shape, since there may be several.
    flat = lambda y: np.concatenate([np.append(np.shape(p), p) for p in tf.nest.flatten(y)])
    return flat(results[0]), flat(results[1])


def _each(names: str, *inputs: Argument, **settings: Argument) -> dict[str, _Case]:
    return dict.fromkeys(names.split(), (list(inputs), settings))


_REDUCED: dict[str, Argument] = {"axis": (None, *_AXIS, (0, 2), (-1, 0)), "keepdims": _FLAG}
_PLANE: dict[str, Argument] = {"offset": _OFFSET, "axis1": (0, -1, 2), "axis2": (1, -2)}
_SPACED: dict[str, Argument] = {"num": (5, 1, 2), "endpoint": (True, False), "axis": (0, -1, 1)}
_CASES: dict[str, _Case] = {
    **_each("sum prod mean amax std ptp nanmean nansum nanprod all any", _TIED, **_REDUCED),
    **_each("var", _X, **_REDUCED),
    **_each("cumsum cumprod argmax argmin count_nonzero flip", _TIED, axis=(None, *_AXIS)),
    **_each("sort", _TIED, axis=(*_AXIS, None)),
    **_each("argsort", _TIED, axis=(*_AXIS, None), kind="stable"),
    **_each(
        "average",
        normal("3 3 3"),
        axis=_AXIS,
        weights=one_of(
            "weights", none=None, of_one_axis=positive("3"), of_each_value=positive("3 3 3")
        ),
        returned=_FLAG,
    ),
    **_each("diagonal trace", _X, **_PLANE),
    **_each(
        "diag diagflat", one_of("rank", a_matrix=normal("3 4"), a_vector=normal("3")), k=_OFFSET
    ),
    **_each("tril triu", normal("* m n"), k=_OFFSET),
    **_each("eye tri", (3, 1, 5), M=(None, 2, 6), k=_OFFSET),
    **_each("diff", _X, n=(1, 0, 2), axis=(-1, 1)),
    **_each("repeat", normal("3 3"), (2, [2], 0), axis=(None, 0, -1)),
    **_each("reshape", _X, ([4, 6], [-1], [3, -1, 2]), order=("C", "F")),
    **_each("swapaxes", _X, _AXIS, _AXIS),
    **_each("moveaxis", _X, ([0, 1], [-1, 0], [2, 1]), ([1, 2], [0, -1], [-1, -2])),
    **_each("roll", _X, (1, -5, 7), axis=(None, *_AXIS)),
    **_each("rot90", _X, k=(1, 0, 2, 3, -1, 6), axes=((0, 1), (2, 0), (-1, 1))),
    **_each(
        "pad",
        normal("3 4"),
        ([[1, 2], [0, 2]], [[2, 0], [3, 1]]),
        mode=("constant", "reflect", "symmetric"),
    ),
    **_each("take", _X, whole(-6, 7, "2 2"), axis=(None, *_AXIS), mode=("clip", "wrap")),
    **_each(
        "take_along_axis",
        normal("3 3 3"),
        one_of(
            "indices",
            plain=whole(0, 3, "3 3 3"),
            negative=whole(-3, 3, "3 3 3"),
            broadcast=whole(0, 3, "1 3 1"),
        ),
        axis=_AXIS,
    ),
    **_each("compress", ([True, False], [False, True]), _X, axis=(None, *_AXIS)),
    **_each("split", normal("4 4"), (2, [1, 3], [2, 2], [1, 9]), axis=(0, -1)),
    **_each("hsplit", one_of("rank", a_matrix=normal("4 4"), a_vector=normal("4")), (2, [1, 3])),
    **_each("hstack vstack dstack stack", listed(_OTHER, _OTHER)),
    **_each("append", _X, _X, axis=(None, *_AXIS)),
    **_each("atleast_2d atleast_3d", _ANY),
    **_each("tile", _ANY, (2, [2, 1], [1, 2, 1, 2])),
    **_each("vander", normal("n"), N=(None, 1, 4), increasing=_FLAG),
    **_each("meshgrid", normal("2"), normal("3"), normal("4"), indexing=("xy", "ij")),
    **_each("nonzero", _TIED),
    **_each("dot inner kron outer", _ANY, _OTHER),
    **_each(
        "matmul",
        one_of("rank", a_matrix=normal("3 3"), a_vector=normal("3"), three_axes=normal("2 3 3")),
        _OTHER,
    ),
    **_each(
        "cross",
        normal("3 3 3"),
        normal("3 3 3"),
        axisa=(-1, 0, 1),
        axisb=(-1, 0),
        axisc=(-1, 0, 1),
        axis=(None, 0, 1),
    ),
    **_each("polyval", normal("n"), _ANY),
    **_each("linspace logspace", normal("2 3"), normal("3"), **_SPACED),
    **_each("geomspace", positive("2 3"), positive("3"), **_SPACED),
    **_each("arange", (0, 7, -2.5), (5, -3, 4.5), (1, 2, -2, 0.5)),
    **_each("clip", _X, between(-1, 0, "4"), between(0, 1, "3 1")),
    **_each("floor_divide mod divmod true_divide", _WHOLE, _DIVISOR),
    **_each("gcd lcm", _WHOLE, whole(-9, 10, "4")),
    **_each("heaviside logaddexp logaddexp2 arctan2 hypot", _TIED, tied("4")),
    **_each("isclose", _X, _X, rtol=(1e-5, 0.613), atol=(1e-8, 0.3011)),
    **_each("fix cbrt sinc signbit", draws.scaled("n", (1, 30))),
}
_COMPLEX: dict[str, _Case] = {
    **_each("vdot", _X, _X),
    **_each("angle", _X, deg=_FLAG),
    **_each("var std mean", _X, **_REDUCED),
    **_each("dot inner outer kron", _ANY, _OTHER),
    **_each("isreal iscomplex sinc square", _TIED),
}
for _cases, _dtype in ((_CASES, "float64"), (_COMPLEX, "complex128")):
    for _name, (_inputs, _settings) in _cases.items():
        _api = f"tf.experimental.numpy.{_name}"
        laws.add(
            _api,
            "it differs from NumPy",
            (_dtype,),
            variant=_dtype,
            function=named(_api),
            name=_name,
            inputs=listed(*_inputs),
            settings=options(**_settings),
        )(like_numpy)
