"""What libraries demand of the elements, indices and shapes of arguments, each with its repair."""

from __future__ import annotations

from typing import Callable

import numpy as np

from deeprel.model.expr import Arguments, Expr, Tensor
from executor_svc.worker.oracle.predicates import (
    Given,
    named,
    of_whole,
    read,
    requirement,
    shape_of,
)
from executor_svc.worker.run.rules import Requirement
from executor_svc.worker.values.arrays import Array

# A number that the call decides, such as a size of another argument.
Limit = Callable[[Arguments], int]


def finite(given: Given) -> Array:
    return np.nan_to_num(given.wide, nan=0.5, posinf=2.0, neginf=-2.0)


def _real(given: Given) -> Array:
    return finite(given).real


def _without_nan(given: Given) -> Array:
    return np.where(np.isnan(given.x), 0, given.x).astype(given.x.dtype)


def _axis(arguments: Arguments, axis: int | str, default: int = 0) -> int:
    """`axis` is a number, or names the argument that gives it."""
    chosen = named(arguments, axis) if isinstance(axis, str) else axis
    return default if chosen is None else int(read(chosen).item())


def size_of(names: str, axis: int | str = 0, default: int = 0) -> Limit:
    return lambda given: (shape_of(named(given, names)) or (1,))[_axis(given, axis, default)]


def count_of(names: str) -> Limit:
    return lambda arguments: int(np.prod(shape_of(named(arguments, names))))


def value_of(names: str) -> Limit:
    return lambda arguments: int(read(named(arguments, names)).item())


# Elements


def above(bound: Callable[[Arguments], float], phrase: str) -> Requirement:
    def mend(given: Given) -> Array:
        low, x = bound(given.arguments), _real(given)
        return np.where(x > low, x, np.floor(low) + 1 + np.minimum(np.abs(x), 8))

    return requirement(phrase, lambda g: g.x.real > bound(g.arguments), mend)


def between(low: float, high: float) -> Requirement:
    def test(given: Given) -> Array:
        return (given.x.real >= low) & (given.x.real <= high) & (given.x.imag == 0)

    def fold(given: Given) -> Array:
        return np.where(test(given), given.x, low + np.abs(_real(given)) % (high - low))

    return requirement(f"between {low} and {high}", test, fold)


def one_of(low: int, high: int) -> Requirement:
    return requirement(
        f"{low} or {high}",
        lambda g: (g.x == low) | (g.x == high),
        lambda g: np.where(_real(g) > 0, high, low),
        lambda g: high,
    )


def same_sign(names: str) -> Requirement:
    def sign(given: Given) -> Array:
        return np.sign(read(named(given.arguments, names)).astype("complex128").real)

    return requirement(
        f"of the same sign as {names}, and not zero",
        lambda g: g.x.dtype.kind == "c" or g.wide * sign(g) > 0,
        lambda g: np.clip(np.abs(_real(g)), 1, 100) * sign(g),
    )


def probabilities(axis: int | str = -1) -> Requirement:
    def along(given: Given) -> int:
        return _axis(given.arguments, axis, -1) if given.x.ndim > 1 else 0

    def test(given: Given) -> bool:
        sums = given.wide.sum(along(given))
        return bool((given.x.real >= 0).all() and (abs(sums - 1) < 4 * given.eps + 1e-4).all())

    def normalise(given: Given) -> Array:
        x = np.abs(_real(given)) + 1e-3
        return x / x.sum(along(given), keepdims=True)

    def one_hot(given: Given) -> Array:
        return np.indices(given.x.shape)[along(given)] == 0 if given.x.ndim else 1

    return requirement("probabilities that sum to one", test, normalise, one_hot)


def within_width(names: str) -> Requirement:
    """For the amount of a shift."""

    def bits(given: Given) -> int:
        return int(8 * read(named(given.arguments, names)).itemsize)

    return requirement(
        "less than the width of the dtype, and not negative",
        lambda g: not g.is_integer or (g.x >= 0) & (g.wide < bits(g)),
        lambda g: np.abs(g.wide) % bits(g),
    )


def all_integers(names: str) -> Callable[[Arguments], bool]:
    """A condition for `when`."""
    return lambda arguments: all(
        read(arguments[name]).dtype.kind in "biu" for name in names.split() if name in arguments
    )


FINITE = requirement("finite", lambda g: np.isfinite(g.x), finite)
NOT_NAN = requirement("free of NaN", lambda g: ~np.isnan(g.x), _without_nan)
REAL = requirement("real", lambda g: g.x.imag == 0, _real)
POSITIVE = above(lambda _: 0, "positive")
NON_NEGATIVE = requirement(
    "non-negative", lambda g: g.x.real >= 0, lambda g: np.abs(_real(g)), lambda g: 1
)
NON_ZERO = requirement("non-zero", lambda g: g.x != 0, lambda g: np.where(g.x == 0, 1, g.x))
WHOLE = requirement(
    "a whole number that is not negative",
    lambda g: np.isfinite(g.x) & (g.x == np.abs(np.round(g.wide.real))),
    lambda g: np.abs(np.round(_real(g))),
    lambda g: 1,
)
UNIT_INTERVAL = between(0, 1)
BELOW_ONE = requirement("below one", lambda g: g.x.real < 1, lambda g: _real(g) % 0.96875)
BINARY = one_of(0, 1)
SIGNS = one_of(-1, 1)


# Order


def _ascends(x: Array) -> bool:
    x = np.atleast_1d(x)
    return bool(not np.isnan(x).any() and (x[..., :-1] <= x[..., 1:]).all())


def _sort(given: Given) -> Array:
    return np.sort(np.atleast_1d(_without_nan(given))).reshape(given.x.shape)


def _counting(given: Given, axis: int = -1) -> Array:
    return np.indices(given.x.shape)[axis] if given.x.ndim else 0


def sorts(names: str) -> Requirement:
    """For the indices that put another argument in order."""

    def other(given: Given) -> Array:
        return read(named(given.arguments, names))

    def test(given: Given) -> bool:
        if not _is_permutation(given):
            return False
        return _ascends(np.take_along_axis(other(given), given.x, -1))

    return requirement("the order that sorts the sequence", test, lambda g: np.argsort(other(g)))


def _is_permutation(given: Given) -> bool:
    return bool((np.sort(given.x) == _counting(given)).all())


SORTED = requirement("sorted", lambda g: _ascends(g.x), _sort)
MONOTONIC = requirement(
    "sorted, up or down", lambda g: _ascends(g.x) or _ascends(np.flip(g.x, -1)), _sort
)
INCREASING = requirement(
    "strictly increasing", lambda g: g.x[..., :-1] < g.x[..., 1:], _sort, _counting
)
DESCENDING = requirement(
    "in decreasing order", lambda g: _ascends(np.flip(g.x, -1)), lambda g: np.flip(_sort(g), -1)
)
PERMUTATION = requirement("a permutation", _is_permutation, lambda g: np.argsort(g.x))


# Indices


def in_range(
    limit: Limit, start: int = 0, *, from_end: bool = False, but: str = "", phrase: str = ""
) -> Requirement:
    """Integers from `start` that are below `start + limit`. `but` names a value that is exempt."""

    def test(given: Given) -> Array:
        if not given.is_integer:
            return True
        x, count = given.wide, limit(given.arguments)
        inside = (x >= (-count if from_end else start)) & (x < start + count)
        exempt = named(given.arguments, but)
        return inside | (x == exempt) if type(exempt) is int else inside

    def wrap(given: Given) -> Array:
        return np.where(test(given), given.wide, start + given.wide % limit(given.arguments))

    return requirement(phrase or "in range", test, wrap, lambda g: start)


def below(limit: Limit) -> Requirement:
    return requirement(
        "in range",
        lambda g: g.wide < limit(g.arguments),
        lambda g: np.minimum(g.wide, limit(g.arguments) - 1),
    )


def labels(limit: Limit, blank: str) -> Requirement:
    """Classes other than the blank one, which may only pad the end of a row."""

    def test(given: Given) -> bool:
        x, is_blank = given.wide, given.wide == (named(given.arguments, blank) or 0)
        return bool(((x >= 0) & (x < limit(given.arguments))).all()) and _ascends(is_blank)

    def mend(given: Given) -> Array:
        x = np.floor(_real(given)) % (limit(given.arguments) - 1)
        return x + (x >= (named(given.arguments, blank) or 0))

    return requirement("classes other than the blank", test, mend)


def at_most(limit: Limit, start: int = 0) -> Requirement:
    """For lengths."""
    return in_range(lambda arguments: limit(arguments) + 1 - start, start, phrase="within bounds")


def distinct(limit: Limit | None = None, axis: int | str | None = None) -> Requirement:
    """No element twice, along an axis or at all. With a `limit`, -1 is the same as the last."""

    def rows(given: Given) -> Array:
        x = given.wide % limit(given.arguments) if limit else given.wide
        if axis is None or not x.ndim:
            return x.reshape(-1)
        return np.moveaxis(x, _axis(given.arguments, axis), -1)

    def renumber(given: Given) -> Array:
        ranks = np.argsort(np.argsort(rows(given), kind="stable"))
        if axis is None:
            return ranks.reshape(given.x.shape)
        return np.moveaxis(ranks, -1, _axis(given.arguments, axis))

    return requirement("free of repeats", lambda g: np.diff(np.sort(rows(g))) != 0, renumber)


def offsets(limit: Limit | None = None, *, to_the_end: bool = False) -> Requirement:
    """Where each of some runs starts, in `limit` elements."""

    def test(given: Given) -> bool:
        x = given.wide
        end = limit(given.arguments) if limit else np.inf
        fits = x[..., -1] == end if to_the_end else x[..., -1] <= end
        return _ascends(x) and bool(np.all(x[..., 0] == 0) and np.all(fits))

    def mend(given: Given) -> Array:
        end = limit(given.arguments) if limit else 100
        x = np.sort(np.clip(_real(given), 0, end))
        x[..., 0] = 0
        if to_the_end:
            x[..., -1] = end
        return x

    return requirement("offsets that start at zero, never decrease and stay in bounds", test, mend)


def shares_of(limit: Limit, *, exactly: bool = True) -> Requirement:
    """The lengths of runs that divide `limit` elements among them."""

    def test(given: Given) -> bool:
        spare = limit(given.arguments) - given.wide.sum(-1)
        return bool((given.x >= 0).all() and np.all(spare == 0 if exactly else spare >= 0))

    def mend(given: Given) -> Array:
        total = limit(given.arguments)
        ends = np.minimum(np.abs(_real(given)).cumsum(-1), total)
        ends[..., -1] = total
        return np.diff(ends, prepend=0)

    return requirement("lengths that add up to the size", test, mend)


def coordinates_in(shape: Callable[[Arguments], Expr], axis: int = -1) -> Requirement:
    """For indices of which each has its coordinates along `axis`."""

    def sizes(given: Given) -> Array:
        bounds = read(shape(given.arguments))[: given.x.shape[axis]].astype("float64")
        return bounds if axis == -1 else bounds[:, None]

    return requirement(
        "in range",
        lambda g: not g.is_integer or (g.x >= 0) & (g.wide < sizes(g)),
        lambda g: g.wide % sizes(g),
    )


def _coordinates(given: Given) -> Array:
    return given.x.reshape(-1, given.x.shape[-1] if given.x.ndim > 1 else 1)


def _has_distinct_rows(given: Given) -> bool:
    return len(np.unique(_coordinates(given), axis=0)) == len(_coordinates(given))


def _first_cells(given: Given) -> Array:
    """Distinct coordinates in order, none larger than those given if there is room."""
    rows = _coordinates(given)
    box = np.clip(rows.max(0).astype("float64"), 0, 64).astype("int64") + 1
    box[0] = max(box[0], -(-len(rows) // box[1:].prod()))
    return np.stack(np.unravel_index(np.arange(len(rows)), box), -1).reshape(given.x.shape)


def distinct_in_channel(pooled: int) -> Requirement:
    """Pooling counts through the last dimensions of each channel."""

    def planes(given: Given) -> Array:
        return given.x.reshape(*given.x.shape[:-pooled], -1)

    return requirement(
        "free of repeats",
        lambda g: np.diff(np.sort(planes(g))) != 0,
        lambda g: np.argsort(np.argsort(planes(g), kind="stable")).reshape(g.x.shape),
    )


def _points_differ(value: Expr, arguments: Arguments) -> bool:
    """For a list of index tensors, as in `x[i, j]`."""
    sizes = shape_of(named(arguments, "input self"))
    chosen = [(read(i), size) for i, size in zip(value, sizes) if i is not None]
    if not chosen or any(x.dtype.kind != "i" for x, _ in chosen):
        return True
    columns = np.broadcast_arrays(*(x.astype("int64") % max(size, 1) for x, size in chosen))
    points = np.stack(columns, -1).reshape(-1, len(columns))
    return len(np.unique(points, axis=0)) == len(points)


def _are_block_pivots(given: Given) -> bool:
    """LAPACK marks a two-by-two block by the same negative pivot twice."""
    size = given.x.shape[-1]
    for row in given.x.reshape(-1, size).tolist():
        while row:
            pivot = row.pop()
            if not 0 < abs(pivot) <= size or (pivot < 0 and (not row or row.pop() != pivot)):
                return False
    return True


DISTINCT_COORDINATES = requirement("free of repeats", _has_distinct_rows, _first_cells)
ROW_MAJOR = requirement(
    "in row-major order, without repeats",
    lambda g: np.array_equal(np.unique(_coordinates(g), axis=0), _coordinates(g)),
    lambda g: np.unique(_coordinates(g), axis=0).reshape(g.x.shape),
    _first_cells,
)
DISTINCT_POINTS = of_whole("free of repeats", _points_differ)
BLOCK_PIVOTS = requirement(
    "pivots of a factorization", _are_block_pivots, lambda g: _counting(g) + 1
)


# Shapes


def same_shape(names: str) -> Requirement:
    return of_whole(
        f"of the same shape as {names.split()[0]}",
        lambda value, arguments: shape_of(value) == shape_of(named(arguments, names)),
    )


def same_rank(names: str) -> Requirement:
    return of_whole(
        f"of the same rank as {names.split()[0]}",
        lambda value, arguments: len(shape_of(value)) == len(shape_of(named(arguments, names))),
    )


def of_rank(*ranks: int) -> Requirement:
    phrase = f"of rank {' or '.join(map(str, ranks))}"
    return of_whole(phrase, lambda value, _: len(shape_of(value)) in ranks)


def one_for_each(limit: Limit, what: str) -> Requirement:
    return of_whole(
        f"of one element for each {what}",
        lambda value, arguments: np.prod(shape_of(value)) == limit(arguments),
    )


INTEGERS = of_whole("of an integer dtype", lambda value, _: read(value).dtype.kind in "iu")
A_LIST = of_whole("a list of tensors", lambda value, _: type(value) is not Tensor)
