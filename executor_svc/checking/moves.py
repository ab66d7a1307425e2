"""The single changes that can be made to an example, each of which keeps it valid."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np

from deeprel.model.api import Parameter
from deeprel.model.check import CheckCase, CheckSubject, Oracle
from deeprel.model.expr import Arguments, Expr, Tensor
from executor_svc.checking import contents
from executor_svc.checking.contents import Kind, Random
from executor_svc.checking.dimensions import Kinds
from executor_svc.worker.checking.leaves import (
    Path,
    floats_by_path,
    path_text,
    replaced,
    tensors_by_path,
)
from executor_svc.worker.oracle.validity import AXES
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

Change = Callable[[CheckCase, Random], CheckCase]
Edit = Callable[[Array, Random], Array]
HALVES = ("float16", "bfloat16")
TWICE, PADDED = "backward twice", "padded"
_EXACT = np.array([0.0, 0.5, -0.5, 1.0, -1.0, 1.5, -1.5, 2.5, -2.5, 2.0, -2.0, 3.0, -3.0])
_FOR_NONE: dict[str, Expr] = {"float": 0.5, "int": 2, "bool": True}
_UNLIKE = "No example has such values in `{}`, and the code may rely on that."


class Aspect(Enum):
    """In the order in which moves are made."""

    SIZE = "size"
    VALUES = "values"
    DTYPE = "dtype"
    OPTION = "option"
    LAYOUT = "layout"
    HISTORY = "history"


@dataclass(frozen=True)
class Move:
    aspect: Aspect
    # Moves with one key tend to show one fault.
    key: str
    # Completes "wrong result for ...".
    phrase: str
    change: Change
    # Why the code may never have been meant for this.
    doubt: str = ""
    is_rare: bool = False
    # It makes the numbers far larger or smaller.
    is_extreme: bool = False
    # Right results on such input show that the code is meant for it, and so lift the doubt.
    results_vouch: bool = False
    # It is of use to this oracle alone.
    only: Oracle | None = None


def value_moves(
    example: Arguments, kinds: Kinds, has_reference: bool, masked: Collection[Path]
) -> Iterator[Move]:
    """`masked` has the arguments that hold -inf in some example."""
    floats = [p for p, t in floats_by_path(example).items() if t.size]
    # Indices and cosines are tied to the data, and not the other way round.
    lead = next((path for path in floats if kinds[path] in contents.FREE), next(iter(floats), None))
    free = [path for path in floats if kinds[path] in contents.FREE]
    signed = [path for path in free if kinds[path] is Kind.SIGNED or path == lead]
    yield Move(Aspect.VALUES, "other", "other values", _redrawing(free, kinds))
    for path in floats:
        name = path_text(path)
        if kinds[path] is Kind.CONSTANT:
            edit = _editing([path], lambda x, r: contents.short(r.uniform(0.5, 2, x.shape)))
            yield Move(Aspect.VALUES, f"varied {name}", f"`{name}` with several values", edit)
        is_open = path in signed and (path == floats[0] or kinds[path] is Kind.SIGNED)
        if is_open or kinds[path] in (Kind.POSITIVE, Kind.SORTED):
            doubt = "" if is_open else _UNLIKE.format(name)
            yield from _float_moves([path], f"`{name}`", doubt, is_thorough=is_open)
        if kinds[path] is Kind.POSITIVE and not is_open:
            # Weights and probabilities do reach zero, and a reference says if these may.
            edit, doubt = _editing([path], _sprinkling(0.0)), _UNLIKE.format(name)
            yield Move(
                Aspect.VALUES, "zeros", f"`{name}` with zeros", edit, doubt * (not has_reference)
            )
        if has_reference and arrays.is_symmetric(arrays.to_array(tensors_by_path(example)[path])):
            edit, phrase = _editing([path], _skewed), f"`{name}` that is not symmetric"
            yield Move(
                Aspect.VALUES, "skewed", phrase, edit, _UNLIKE.format(name), results_vouch=True
            )
    if len(floats) == len(signed) == 1:
        yield from _not_finite_moves(floats[0])
    for path in floats:
        if path in masked or len(floats) == len(signed) == 1:
            yield from _padding_moves(path, "-inf", -np.inf, is_rare=path not in masked)
    if len(signed) > 1:
        yield from _float_moves(signed, "inputs", "", is_thorough=True)
    for path, tensor in tensors_by_path(example).items():
        if kinds[path] is Kind.MASK and tensor.size:
            yield from _mask_moves(path)
        elif kinds[path] is Kind.INDICES and tensor.size > 1:
            yield from _index_moves(path)


def dtype_moves(example: Arguments, subject: CheckSubject, module_dtype: str) -> Iterator[Move]:
    dtypes = [tensor.dtype for tensor in tensors_by_path(example).values()]
    own = next((d for d in dtypes if arrays.category(d) == "float"), module_dtype)
    for dtype in ("bfloat16", "float16", "float32", "float64") if own else ():
        if dtype != own:
            yield Move(Aspect.DTYPE, dtype, dtype, _retyping(own, dtype, subject.is_module))
    for old, new in (("int64", "int32"), ("int32", "int64")):
        if old in dtypes:
            yield Move(Aspect.DTYPE, new, new, _retyping(old, new, False))


def layout_moves(example: Arguments, layouts: Mapping[str, Sequence[Expr]]) -> Iterator[Move]:
    """`layouts` has an adjective and a range of ranks for each form."""
    tensors = {path: t for path, t in tensors_by_path(example).items() if t.size > 1}
    for form, (adjective, lowest, beyond) in layouts.items():
        fitting = [
            p for p, t in tensors.items() if lowest <= len(t.shape) < beyond and t.form != form
        ]
        for path in fitting[:6]:
            name = path_text(path)
            yield Move(
                Aspect.LAYOUT, f"layout {name}", f"{adjective} `{name}`", _laying_out([path], form)
            )
        if len(fitting) > 1 and form != "expanded":
            yield Move(Aspect.LAYOUT, "layout", f"{adjective} inputs", _laying_out(fitting, form))
        if form in ("transposed", "strided"):
            change = lambda case, _, form=form: replace(case, gradient_form=form)  # noqa: E731
            phrase = f"a {adjective} gradient of the result"
            yield Move(Aspect.LAYOUT, "layout of gradient", phrase, change, only=Oracle.GRADIENT)


def option_moves(example: Arguments, subject: CheckSubject, kinds: Kinds) -> Iterator[Move]:
    tensors = tensors_by_path(example)
    sizes = {size for tensor in tensors.values() for size in tensor.shape}
    rank = len(next(iter(tensors.values())).shape) if tensors else 0
    for parameter in subject.api.signatures[0].parameters:
        name, value = parameter.name, example.get(parameter.name, parameter.default)
        if name not in example and not parameter.default_known:
            continue
        # A number that repeats a size changes with that.
        is_size = type(value) is int and value in sizes and value > 1 and name not in AXES
        for other in () if is_size and name in example else _other_values(parameter, value, rank):
            yield Move(Aspect.OPTION, f"option {name}", f"{name}={other!r}", _setting(name, other))
        if type(value) is int and any(word in name for word in ("ignore", "padding_idx")):
            for path in (path for path in tensors if kinds[path] is Kind.INDICES):
                edit = _editing([path], _sprinkling(value))
                yield Move(Aspect.VALUES, name, f"`{path_text(path)}` that holds `{name}`", edit)
    if subject.is_module:
        change: Change = lambda case, _: replace(case, other_mode=True)  # noqa: E731
        yield Move(Aspect.OPTION, "mode", "the other of train() and eval()", change)


def history_moves(example: Arguments, kinds: Kinds, subject: CheckSubject) -> Iterator[Move]:
    """Another call comes first. It shows a stale cache, or a buffer that is shared."""
    free = [path for path in floats_by_path(example) if kinds[path] in contents.FREE]

    def change(case: CheckCase, random: Random) -> CheckCase:
        return replace(case, others=(_redrawing(free, kinds)(case, random).arguments,))

    yield Move(Aspect.HISTORY, "history", "a second call", change)
    twice: Change = lambda case, _: replace(case, backward_twice=True)  # noqa: E731
    yield Move(Aspect.HISTORY, TWICE, "a second backward pass", twice, only=Oracle.GRADIENT)
    if subject.is_module:
        reloading: Change = lambda case, _: replace(case, reloads=True)  # noqa: E731
        phrase = "weights that were loaded after a call"
        yield Move(Aspect.HISTORY, "reload", phrase, reloading, only=Oracle.RESULT)


def _other_values(parameter: Parameter, value: Expr, rank: int) -> list[Expr]:
    name, kind = parameter.name, type(value)
    found: list[Expr] = []
    if name in AXES and (kind is int or value is None):
        found = list(range(-rank, rank))
    elif kind is bool:
        found = [not value]
    elif kind is int and value > 0:
        found = [1, 2, 3, value + 1, value * 2, value // 2 or 1]
    elif kind is int and value == 0:
        found = [1, 2]
    elif kind is float:
        # One that lies below one may be a probability.
        found = [0.1, 0.5] if 0 <= value < 1 else [0.5, value * 2, value + 1.5] if value > 0 else []
        found += [value / 2] if value > 1e-3 or value < 0 else []
        found = [other for other in found if abs(other) < np.inf]
    elif kind is str:
        found = list(parameter.choices)
    elif value is None:
        found = [_FOR_NONE[kind] for kind in parameter.kinds[:1] if kind in _FOR_NONE]
    if parameter.default_known and name != "out":
        found.append(parameter.default)
    return [v for n, v in enumerate(found) if repr(v) != repr(value) and v not in found[:n]]


def _float_moves(paths: list[Path], name: str, doubt: str, is_thorough: bool) -> Iterator[Move]:
    def move(key: str, phrase: str, edit: Edit, **options: Expr) -> Move:
        options = {"doubt": doubt, **options}
        return Move(Aspect.VALUES, key, phrase.format(name), _editing(paths, edit), **options)

    yield move("signs", "{} of both signs", lambda x, r: contents.noise(x.shape, r) * 2)
    if not is_thorough:
        return
    yield move("signs", "negative {}", lambda x, r: -np.abs(x) - 0.25)
    yield move("positive", "positive {}", lambda x, r: np.abs(x) + 0.25)
    yield move("exact", "{} with zeros and halves", _with_exact_values)
    yield move("zeros", "{} with a row of zeros", _with_row(0.0))
    yield move("zeros", "{} of zeros", lambda x, r: np.zeros_like(x))
    yield move("ties", "{} with equal elements", lambda x, r: r.choice((-1.3, 0.7, 2.1), x.shape))
    yield move("ties", "{} with a constant row", _with_row(1.7))
    yield move("large", "{} of about 10", _scaled(10.0))
    # Inputs multiply, so together they go less far.
    is_alone = len(paths) == 1
    for key, scale in (
        ("large", 1e2),
        ("small", 1e-2),
        ("small", 1e-4),
        *[("large", 1e3)] * is_alone,
    ):
        yield move(key, f"{key} {{}}", _scaled(scale), is_extreme=True)
    for mean in (-200.0, 1000.0, 10000.0) if is_alone else (10000.0,):
        yield move("mean", "{} with a large mean", _scaled(1.0, mean), is_extreme=True)


def _not_finite_moves(path: Path) -> Iterator[Move]:
    """For a function of one tensor, such as softmax. What others make of them is chance."""
    for name, value in (("-inf", -np.inf), ("NaN", np.nan)):
        edit, phrase = _editing([path], _sprinkling(value)), f"`{path_text(path)}` with {name}"
        doubt = "No example holds NaN, and few kernels promise what becomes of it." * (
            name == "NaN"
        )
        yield Move(Aspect.VALUES, name, phrase, edit, doubt, is_rare=True, only=Oracle.RESULT)


def _mask_moves(path: Path) -> Iterator[Move]:
    name = path_text(path)
    edits: dict[str, Edit] = {
        "another `{}`": lambda x, r: r.random(x.shape) < 0.5,
        "`{}` with a row of False": _with_row(False),
        "`{}` with a row of True": _with_row(True),
    }
    for phrase, edit in edits.items():
        yield Move(Aspect.VALUES, f"mask {name}", phrase.format(name), _editing([path], edit))
    for value in (False, True):
        yield from _padding_moves(path, str(value), value, is_rare=False)


def _padding_moves(path: Path, name: str, value: float, is_rare: bool) -> Iterator[Move]:
    """Most of each row is masked, so that a kernel meets whole blocks of it."""

    def padding(is_left: bool) -> Edit:
        def edit(old: Array, random: Random) -> Array:
            if not old.ndim:
                return old
            places = np.arange(old.shape[-1]) < old.shape[-1] * 3 // 4
            is_mask = old.dtype == bool
            rest = np.full(old.shape, not value) if is_mask else contents.noise(old.shape, random)
            return np.where(places if is_left else places[::-1], value, rest)

        return edit

    for verb, is_left in (("starts", True), ("ends", False)):
        phrase, edit = f"`{path_text(path)}` that {verb} with {name}", padding(is_left)
        only = Oracle.RESULT if is_rare else None
        yield Move(
            Aspect.VALUES, PADDED, phrase, _editing([path], edit), is_rare=is_rare, only=only
        )


def _index_moves(path: Path) -> Iterator[Move]:
    name = path_text(path)
    edits: dict[str, Edit] = {
        "other values in `{}`": lambda x, r: r.integers(x.min(), x.max(), x.shape, endpoint=True),
        "repeated values in `{}`": lambda x, r: r.choice((x.min(), x.max()), x.shape),
    }
    for phrase, edit in edits.items():
        yield Move(Aspect.VALUES, f"indices {name}", phrase.format(name), _editing([path], edit))


def _scaled(scale: float, mean: float = 0.0) -> Edit:
    return lambda x, random: contents.noise(x.shape, random) * scale + mean


def _skewed(old: Array, random: Random) -> Array:
    """The symmetric part stays, so a positive definite matrix stays regular."""
    upper = np.triu(contents.noise(old.shape, random), 1) * np.abs(old).mean()
    return contents.short(old + upper - upper.swapaxes(-1, -2))


def _with_row(value: float) -> Edit:
    def edit(old: Array, random: Random) -> Array:
        new = np.array(old)
        new[(-1,) * (new.ndim - 1) if new.size else ...] = value
        return new

    return edit


def _sprinkling(value: float) -> Edit:
    """Never first in a row, so that no row is left without an ordinary number."""

    def edit(old: Array, random: Random) -> Array:
        places = np.arange(old.shape[-1]) % 3 == 1 if old.ndim else True
        return np.where(places, value, old)

    return edit


def _with_exact_values(old: Array, random: Random) -> Array:
    new = np.array(old).reshape(-1)
    places = random.permutation(new.size)[: min(_EXACT.size, -(-new.size // 2))]
    new[places] = _EXACT[: places.size]
    return new.reshape(old.shape)


def _changing(paths: Sequence[Path], new: Callable[[Path, Tensor, Random], Tensor]) -> Change:
    def change(case: CheckCase, random: Random) -> CheckCase:
        tensors = tensors_by_path(case.arguments)
        changes = {p: new(p, tensors[p], random) for p in paths if p in tensors and tensors[p].size}
        return replace(case, arguments=replaced(case.arguments, changes))

    return change


def _editing(paths: Sequence[Path], edit: Edit) -> Change:
    return _changing(paths, lambda _, t, r: contents.with_values(t, edit(arrays.to_array(t), r)))


def _redrawing(paths: Sequence[Path], kinds: Kinds) -> Change:
    def new(path: Path, tensor: Tensor, random: Random) -> Tensor:
        if kinds[path] is Kind.CONSTANT:
            return tensor
        values = contents.similar(arrays.to_array(tensor), kinds[path], tensor.shape, random)
        return contents.with_values(tensor, values)

    return _changing(paths, new)


def _laying_out(paths: Sequence[Path], form: str) -> Change:
    return _changing(
        paths, lambda _, t, r: contents.with_values(replace(t, form=form), arrays.to_array(t))
    )


def _retyping(old: str, new: str, is_module: bool) -> Change:
    def change(case: CheckCase, random: Random) -> CheckCase:
        tensors = tensors_by_path(case.arguments).items()
        cast = {p: contents.rounded(arrays.cast(t, new)) for p, t in tensors if t.dtype == old}
        dtype = new if is_module else case.dtype
        return replace(case, arguments=replaced(case.arguments, cast), dtype=dtype)

    return change


def _setting(name: str, value: Expr) -> Change:
    return lambda case, _: replace(case, arguments={**case.arguments, name: value})
