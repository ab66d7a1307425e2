"""Says where on its range a function is wrong, and picks the point that shows that best."""

from collections.abc import Sequence

import numpy as np

from deeprel.model.finding import ErrorPoint
from executor_svc.accuracy.domains import ORDINARY, is_ordinary
from executor_svc.accuracy.search import Points
from executor_svc.verdict.accuracy_facts import WRONG_SHARE, negligible_error
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

# So many right points in a row end a range of wrong ones.
_GAP = 5
_MOST_RANGES = 2
# With this share of wrong points, no range needs naming.
_MOST = 0.7
_HEADROOM = 16


def kinds(points: Points) -> list[Array]:
    """The wrong points by `AccuracyFacts.kind`."""
    gaps, is_finite = np.abs(points.actual - points.truth), np.isfinite(points.actual)
    is_far = (gaps >= WRONG_SHARE * np.abs(points.truth)) & (gaps >= negligible_error(points.dtype))
    masks = (~is_finite, is_finite & is_far, is_finite & ~is_far)
    return [points.wrong & mask for mask in masks if (points.wrong & mask).any()]


def example(wrong: Points) -> Points:
    """The most ordinary of the points at which the error is about as bad as it gets."""
    gaps = np.nan_to_num(np.abs(wrong.actual - wrong.truth), nan=np.inf)
    relative = np.minimum(np.nan_to_num(gaps / np.abs(wrong.truth), nan=1.0), 0.3)
    pool = np.ones(len(gaps), bool)
    for preferred in (gaps >= negligible_error(wrong.dtype), is_ordinary(wrong.inputs).all(0)):
        pool = pool & preferred if (pool & preferred).any() else pool
    pool &= relative >= relative[pool].max() / 3
    sizes = np.abs(np.stack([wrong.inputs.real, wrong.inputs.imag]))
    oddness = np.abs(np.log(np.where(sizes == 0, 2.0, sizes))).sum((0, 1))
    return wrong[[int(np.argmin(np.where(pool, oddness, np.inf)))]]


def zone(point: Points) -> str:
    """The same for the examples that different rounds find of one fault."""
    sizes = np.abs(point.inputs)
    if (sizes > ORDINARY[1]).any() or abs(point.truth.item()) > ORDINARY[1] ** 5:
        return "large"
    return "ordinary" if is_ordinary(point.inputs).all() else "small"


def is_extreme(point: Points, power: int) -> bool:
    """That power of an input leaves the dtype, or the result leaves no room for a larger step."""
    _, largest, smallest = arrays.float_limits(point.dtype)
    sizes = np.abs(np.stack([point.inputs.real, point.inputs.imag]))
    leaves = (sizes > largest ** (1 / power)) | ((sizes < smallest ** (1 / power)) & (sizes > 0))
    return bool(leaves.any() or abs(point.truth.item()) > largest / _HEADROOM)


def where(points: Points, chosen: Array, shown: Points, names: Sequence[str]) -> tuple[str, ...]:
    """`chosen` marks the wrong points, and `shown` is their example."""
    if chosen.sum() > _MOST * (~np.isnan(points.errors)).sum():
        return ("most input",)
    if len(names) == 1 and points.inputs.dtype.kind == "f":
        return _ranges(points, chosen, shown.inputs.item(), names[0])
    alike = [zone(points[[at]]) == zone(shown) for at in np.flatnonzero(chosen)]
    wrong = points[chosen][np.array(alike)]
    needs = [_need(*operand) for operand in zip(wrong.inputs, shown.inputs, names, strict=True)]
    if len(names) == 2 and len(wrong.errors) > 1 and (wrong.inputs[0] == wrong.inputs[1]).all():
        return (f"{names[0]} == {names[1]}", *filter(None, needs[:1]))
    inputs = (f"{name} = {x:.4g}" for name, (x,) in zip(names, shown.inputs, strict=True))
    return tuple(filter(None, needs)) or (f"inputs such as {', '.join(inputs)}",)


def error_plot(points: Points) -> tuple[ErrorPoint, ...]:
    if len(points.inputs) > 1 or points.inputs.dtype.kind != "f":
        return ()
    pairs = zip(points.inputs[0].tolist(), points.errors.tolist(), strict=True)
    measured = {x: float(f"{ulps:.3g}") for x, ulps in pairs if ulps == ulps}
    return tuple(ErrorPoint(x, measured[x]) for x in sorted(measured))


def _need(values: Array, shown: Array, name: str) -> str:
    """What all wrong points have in one operand; else what is odd about the example there."""
    sizes = np.abs(values)
    if len(values) > 1 and len(set(values.tolist())) == 1:
        return f"{name} = {values[0]:.4g}"
    if sizes.min() > ORDINARY[1]:
        return f"|{name}| >= {sizes.min():.2g}"
    if sizes.max() < ORDINARY[0]:
        return f"|{name}| <= {sizes.max():.2g}" if sizes.max() else f"{name} = 0"
    if is_ordinary(shown).all():
        return (
            f"{name} < 0"
            if len(values) > 4 and not values.imag.any() and (values.real < 0).all()
            else ""
        )
    return f"{name} such as {shown.item():.3g}"


def _ranges(points: Points, chosen: Array, shown: float, name: str) -> tuple[str, ...]:
    decided = ~np.isnan(points.errors)
    x = np.unique(points.inputs[0][decided])
    # A kernel may be wrong for an input at one position of the tensor and right at another.
    places = np.flatnonzero(np.isin(x, points.inputs[0][chosen]))
    runs = np.split(places, np.flatnonzero(np.diff(places) > _GAP) + 1)
    runs.sort(key=lambda run: (not x[run[0]] <= shown <= x[run[-1]], -len(run)))
    ends = [
        (
            -np.inf if a == 0 and x[a] < -ORDINARY[1] else x[a],
            np.inf if b == len(x) - 1 and x[b] > ORDINARY[1] else x[b],
        )
        for a, b in ((run[0], run[-1]) for run in runs[:_MOST_RANGES])
    ]
    if len(ends) == 2 and _mirror(ends[0], ends[1]):
        sizes = np.abs(ends)
        return (_interval(sizes.min(), sizes.max(), f"|{name}|"),)
    texts = [_interval(*pair, name) for pair in sorted(ends)]
    text = " or ".join(texts) + " and elsewhere" * (len(runs) > _MOST_RANGES)
    return (text,) if all(texts) else ()


def _mirror(first: tuple[float, float], second: tuple[float, float]) -> bool:
    """Whether two ranges lie on the two sides of zero, and overlap in magnitude."""
    (low, near), (other_near, high) = sorted((first, second))
    return (
        near < 0 < other_near
        and -near <= high
        and other_near <= -low
        and np.isinf(low) == np.isinf(high)
    )


def _interval(low: float, high: float, name: str) -> str:
    if low == high:
        return f"{name} = {low:.7g}"
    digits = next(
        (
            n
            for n in range(3, 17)
            if all(f"{v:.{n}g}" != "1" or v == 1 for v in (abs(low), abs(high)))
        ),
        17,
    )
    if np.isinf(high):
        return f"{name} >= {low:.{digits}g}" if np.isfinite(low) else ""
    return f"{low:.{digits}g} <= " * bool(np.isfinite(low)) + f"{name} <= {high:.{digits}g}"
