"""A function of tf.keras.ops gives what its namesake in NumPy gives."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies.draws import (
    between,
    listed,
    matrix,
    normal,
    one_of,
    options,
    scaled,
    shifted,
    tied,
    whole,
)

laws = Laws(("float32",))
_FLAG = (False, True)
_AXIS = (-1, 0, 1, -2)
_AXES = (None, 0, -1, 1, (0, 2), (-1, 0), (2, 1))
_CUBE, _TIES = normal("3 n 4"), tied("3 n 4")
_OVER: dict[str, Argument] = {"axis": _AXES, "keepdims": _FLAG}
_METHODS = ("linear", "lower", "higher", "midpoint", "nearest")
_OFFSET = (0, 1, -1, 3, -4)
_PLANE: dict[str, Argument] = {"offset": _OFFSET, "axis1": (0, 2, -1), "axis2": (1, -2)}
_SPACED: dict[str, Argument] = {"num": (5, 1, 2), "endpoint": (True, False), "axis": (0, -1, 1)}
_ENDS = [between(0.5, 3, "2 3"), between(0.5, 3, "3")]
_WIDTHS = (((1, 1), (0, 0), (2, 1)), ((0, 2), (1, 0), (0, 0)), ((1, 2),))
_QUANTILES = (0.5, 0.0, 1.0, 0.3, [0.25, 0.75, 0.125])
_PERCENTILES = (50.0, 0.0, 100.0, [25.0, 75.0, 12.5])
# The positional arguments of each, and its keywords.
_CALLS: dict[str, tuple[list[Any], dict[str, Argument]]] = {
    "median": ([_CUBE], _OVER),
    "ptp": ([_CUBE], _OVER),
    "std": ([shifted("3 n 4")], _OVER),
    "max": ([_CUBE], {**_OVER, "initial": (None, 0.0, 0.5)}),
    "min": ([_CUBE], {**_OVER, "initial": (None, 0.0, -0.5)}),
    "count_nonzero": ([_TIES], {"axis": _AXES}),
    "argmax": ([_TIES], {"axis": (None, *_AXIS), "keepdims": _FLAG}),
    "argmin": ([_TIES], {"axis": (None, *_AXIS), "keepdims": _FLAG}),
    "quantile": ([_CUBE, _QUANTILES], {**_OVER, "method": _METHODS}),
    "percentile": ([_CUBE, _PERCENTILES], {**_OVER, "method": _METHODS}),
    "average": (
        [normal("n n n")],
        {
            "axis": _AXIS,
            "weights": one_of(
                "weights",
                full_weights=between(0.5, 2, "n n n"),
                a_vector_of_weights=between(0.5, 2, "n"),
            ),
        },
    ),
    "cumprod": ([_CUBE], {"axis": (None, *_AXIS)}),
    "sort": ([_TIES], {"axis": (*_AXIS, None)}),
    "diff": ([normal("4 5 4")], {"n": (1, 0, 2, 3), "axis": _AXIS}),
    "diagonal": ([normal("5 6 7")], _PLANE),
    "trace": ([_CUBE], _PLANE),
    "diag": ([one_of("x", a_vector=normal("n"), a_matrix=normal("5 6"))], {"k": _OFFSET}),
    "diagflat": ([normal("2 n")], {"k": _OFFSET}),
    "tril": ([normal("* m 4")], {"k": _OFFSET}),
    "triu": ([normal("* m 4")], {"k": _OFFSET}),
    "eye": ([(3, 1, 5)], {"M": (None, 2, 6), "k": _OFFSET}),
    "tri": ([(3, 1, 5)], {"M": (None, 2, 6), "k": _OFFSET}),
    "rot90": ([_CUBE], {"k": (1, 2, 3, -1, 4), "axes": ((0, 1), (1, 0), (0, 2), (2, 1), (-1, 0))}),
    "roll": ([_CUBE, (1, -2, 7)], {"axis": _AXES}),
    "flip": ([_CUBE], {"axis": _AXES}),
    "moveaxis": ([normal("2 3 4 5"), ((0, 1), (3, 0), (-1, 1)), ((1, 0), (-1, -2), (2, 0))], {}),
    "expand_dims": ([_CUBE, (0, -1, (0, 2), (-1, 1), (3, 0), (-1, -2))], {}),
    "repeat": ([normal("3 3 3"), (2, [1, 0, 2], [2])], {"axis": _AXIS}),
    "tile": ([_CUBE, ([2, 1, 2], [2], [1, 2, 1, 2], 2)], {}),
    "take": ([normal("3 4 5"), whole(-3, 3, "* n")], {"axis": (None, *_AXIS)}),
    "take_along_axis": (
        [
            normal("3 3 3"),
            one_of(
                "indices",
                full_indices=whole(-3, 3, "3 3 3"),
                broadcast_indices=whole(-3, 3, "1 3 1"),
            ),
        ],
        {"axis": _AXIS},
    ),
    "pad": ([normal("3 4 5"), _WIDTHS], {"mode": ("constant", "reflect", "symmetric")}),
    "cross": (
        [normal("3 3 3"), normal("3 3 3")],
        {"axisa": _AXIS, "axisb": _AXIS, "axisc": _AXIS, "axis": (None, None, 0)},
    ),
    "dot": (
        [
            normal("* n"),
            one_of("b", a_vector=normal("n"), a_matrix=normal("n 2"), a_stack=normal("2 n 3")),
        ],
        {},
    ),
    "inner": ([normal("* n"), normal("2 n")], {}),
    "kron": ([normal("* 2"), one_of("b", a_matrix=normal("2 3"), a_vector=normal("3"))], {}),
    "tensordot": ([normal("3 3 3"), normal("3 3 3"), (2, 0, 1, ((0, 2), (2, 1)), (-1, 1))], {}),
    "correlate": ([normal("m"), normal("n")], {"mode": ("valid", "same", "full")}),
    "cov": ([shifted("2 6")], {}),
    "corrcoef": ([scaled("3 6")], {}),
    "vander": ([tied("n")], {"N": (3, 1, 5), "increasing": _FLAG}),
    "trapezoid": (
        [normal("4 4 4")],
        {
            "x": one_of(
                "x", no_points=None, a_vector_of_points=normal("4"), full_points=normal("4 4 4")
            ),
            "dx": (1.0, 0.5),
            "axis": _AXIS,
        },
    ),
    "linspace": (_ENDS, _SPACED),
    "geomspace": (_ENDS, _SPACED),
    "logspace": (_ENDS, {**_SPACED, "base": (10, 2)}),
    "round": ([scaled("n", (1, 317))], {"decimals": (0, -1, -2)}),
    "isclose": ([tied("n"), tied("n")], {"rtol": (1e-5, 0.6), "atol": (1e-8, 0.3)}),
    "isin": ([tied("* n"), tied("m")], {"invert": _FLAG}),
    "digitize": ([tied("* n"), ([-1.0, 0.0, 1.0], [0.0, 0.0, 2.0], [0.5])], {}),
    "searchsorted": ([([-1.0, 0.0, 0.0, 2.0], [0.0]), tied("n")], {"side": ("left", "right")}),
    "bincount": (
        [whole(0, 5, "n", "int32")],
        {
            "weights": one_of("weights", no_weights=None, weights=normal("n")),
            "minlength": (0, 3, 9),
        },
    ),
}


def like_numpy(name: str, given: Any, settings: Any) -> Any:
    plain = [value.numpy() if tf.is_tensor(value) else value for value in given]
    chosen = {key: value for key, value in settings.items() if value is not None or key == "axis"}
    actual = getattr(tf.keras.ops, name)(*given, **chosen)
    return np.asarray(actual, float), np.asarray(getattr(np, name)(*plain, **chosen), float)


_CAUSES = {"percentile": "keras quantile", "quantile": "keras quantile"}
for _name, (_given, _own) in _CALLS.items():
    laws.add(
        f"tf.keras.ops.{_name}",
        "it differs from NumPy",
        cause=_CAUSES.get(_name, ""),
        name=_name,
        given=listed(*_given),
        settings=options(**_own),
    )(like_numpy)


def skips_nan(name: str, x: Any, holes: Any, settings: Any) -> Any:
    # The first of each line stays, so that no line is empty.
    holes = holes.numpy() == 0
    holes[0], holes[:, 0], holes[..., 0] = False, False, False
    x = np.where(holes, np.float32("nan"), x)
    actual = getattr(tf.keras.ops, name)(x, **settings)
    return np.asarray(actual, float), np.asarray(getattr(np, name)(x, **settings), float)


_SKIPPING: dict[str, dict[str, Argument]] = {
    **dict.fromkeys(("nanmax", "nanmean", "nanmedian", "nanprod", "nanvar"), _OVER),
    **{name: {"axis": (None, *_AXIS), "keepdims": _FLAG} for name in ("nanargmax", "nanargmin")},
    "nancumsum": {"axis": (None, *_AXIS)},
    "nanquantile": {**_OVER, "q": (0.5, 1.0, [0.25, 0.75]), "method": _METHODS},
}
for _name, _own in _SKIPPING.items():
    laws.add(
        f"tf.keras.ops.{_name}",
        "it differs from NumPy where some values are NaN",
        name=_name,
        x=normal("2 3 4"),
        holes=whole(0, 2, "2 3 4"),
        settings=options(**_own),
    )(skips_nan)


def in_parts(name: str, given: Any, settings: Any) -> Any:
    actual = getattr(tf.keras.ops, name)(*given, **settings)
    expected = getattr(np, name)(*given, **settings)
    sides = [
        np.concatenate([[*np.shape(part), *np.ravel(part)] for part in parts])
        for parts in (actual, expected)
    ]
    return sides[0], sides[1]


_PARTED: dict[str, tuple[list[Any], dict[str, Argument]]] = {
    "split": ([normal("4 6 4"), (2, [1, 3], [0, 2, 2])], {"axis": _AXIS}),
    "array_split": ([_CUBE, (2, 3, 5)], {"axis": _AXIS}),
    "meshgrid": ([normal("2"), normal("n"), normal("4")], {"indexing": ("xy", "ij")}),
    "histogram": ([tied("17")], {"bins": (4, 1, 8), "range": (None, (-1.0, 1.0), (0.0, 4.0))}),
    "unravel_index": ([whole(0, 24, "* n"), ((2, 3, 4), (24,), (6, 1, 4))], {}),
    "unique": (
        [whole(0, 2, "5 4", "")],
        {"axis": (0, 1, -1), "return_index": _FLAG, "return_inverse": _FLAG, "return_counts": True},
    ),
}
for _name, (_given, _own) in _PARTED.items():
    laws.add(
        f"tf.keras.ops.{_name}",
        "its parts differ from NumPy's",
        name=_name,
        given=listed(*_given),
        settings=options(**_own),
    )(in_parts)


@laws.add(
    "tf.keras.ops.argpartition",
    "the values are not parted at kth",
    x=normal("4 5 6"),
    kth=(1, 0, 3, -1, -2),
    axis=_AXIS,
)
def parted(x: Any, kth: int, axis: int) -> Any:
    order = tf.keras.ops.argpartition(x, kth, axis).numpy()
    return np.take_along_axis(x.numpy(), order, axis).take(kth, axis), np.sort(x, axis).take(
        kth, axis
    )


_SUMS = (
    "abc,cd->abd",
    "abc,dc->abd",
    "abc,dce->abde",
    "abcd,cde->abe",
    "abcd,abed->abce",
    "abcd,aecd->acbe",
    "abcd,aecd->aceb",
    "abcd,adbe->acbe",
    "abcd,ced->abe",
    "abcd,ecd->abe",
    "abcde,aebf->adbcf",
    "abcde,afce->acdbf",
    "abc,cde->abde",
    "ab,b->a",
    "a,b->ab",
    "aab,bc->ca",
    "...a,ab->b...",
)


@laws.add("tf.keras.ops.einsum", "it differs from NumPy", equation=_SUMS, values=normal("2 243"))
def einstein_sum(equation: str, values: Any) -> Any:
    ranks = [len(term) for term in equation.partition("->")[0].split(",")]
    pair = [row[: 3**rank].reshape([3] * rank) for row, rank in zip(values.numpy(), ranks)]
    return tf.keras.ops.einsum(equation, *pair), np.einsum(equation, *pair)


def like_linalg(name: str, given: Any, settings: Any) -> Any:
    wide = [value.numpy().astype(float) if tf.is_tensor(value) else value for value in given]
    return getattr(tf.keras.ops, name)(*given, **settings), getattr(np.linalg, name)(
        *wide, **settings
    )


_INF = float("inf")
_LINALG: dict[str, tuple[list[Any], dict[str, Argument]]] = {
    "norm vector": (
        [_TIES],
        {"ord": (None, 1, 0, 3, 0.5, _INF, -_INF), "axis": _AXIS, "keepdims": _FLAG},
    ),
    "norm matrix": (
        [_CUBE],
        {
            "ord": (None, "fro", "nuc", 1, -1, 2, -2, _INF, -_INF),
            "axis": ((1, 2), (0, 1), (2, 0), (-1, -2), (0, -1)),
            "keepdims": _FLAG,
        },
    ),
    "matrix_power": ([matrix("* 3 3"), (2, 0, 1, 3, -1, -2)], {}),
    "matrix_rank": ([normal("* m n")], {"tol": (0.5, 2.0)}),
    "pinv": ([normal("* m n")], {"rcond": (0.1, 0.6)}),
    "solve": ([matrix("n n"), one_of("b", a_matrix=normal("n 2"), a_vector=normal("n"))], {}),
}
for _key, (_given, _own) in _LINALG.items():
    _name, _, _variant = _key.partition(" ")
    laws.add(
        f"tf.keras.ops.{_name}",
        "it differs from NumPy",
        variant=_variant,
        name=_name,
        given=listed(*_given),
        settings=options(**_own),
    )(like_linalg)


@laws.add(
    "tf.keras.ops.lstsq",
    "it differs from NumPy",
    a=scaled("m n"),
    b=normal("m 2"),
    rcond=(0.1, 0.6),
)
def least_squares(a: Any, b: Any, rcond: float) -> Any:
    return tf.keras.ops.lstsq(a, b, rcond), np.linalg.lstsq(a, b, rcond)[0]
