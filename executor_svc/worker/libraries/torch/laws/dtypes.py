"""Operands of two dtypes are promoted first, and whole numbers never pass through a double."""

from __future__ import annotations

from typing import Any

import torch

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import named, options, whole

laws = Laws(draws.DOUBLE)
_INEXACT = "it is not exact for large int64 values"
_OFFSETS = (2**60 + 1, -(2**60) - 1, 2**40 + 1)
_SMALL = whole(-9, 9, "2 6")
_COMPARISONS = "eq ne lt ge isin"

for _name in (
    f"{_COMPARISONS} add sub mul remainder fmod floor_divide maximum fmin clamp_min copysign "
    "atan2 xlogy logical_and logical_xor kron"
).split():

    @laws.add(
        f"torch.{_name}",
        "operands of two dtypes give another result than after promotion",
        function=named(f"torch.{_name}"),
        x=whole(1, 5, "n"),
        y=whole(1, 5, "n"),
        narrow=("uint8", "int8", "int16", "int32"),
        wide=("int64", "float64", "float32"),
        # Each is lost in a cast to the narrow dtype.
        offset=(256, -256, 0.5, 65536),
        swapped=(False, True),
    )
    def promoted(
        function: Any, x: Any, y: Any, narrow: str, wide: str, offset: float, swapped: bool
    ) -> Any:
        x, y = x.to(getattr(torch, narrow)), (y + offset).to(getattr(torch, wide))
        x, y = (y, x) if swapped else (x, y)
        common = torch.result_type(x, y)
        return function(x, y).double(), function(x.to(common), y.to(common)).double(), 1e-3


_ALONG: dict[str, Any] = {"dim": (-1, 0)}
for _name, _settings in {
    **dict.fromkeys(("amax", "aminmax", "cummin", "median", "nanmedian", "mode", "sort"), _ALONG),
    **{name: {**_ALONG, "k": (1, 2)} for name in ("topk", "kthvalue")},
    **{f"masked.{name}": _ALONG for name in ("amax", "amin")},
    **{name: {} for name in ("unique", "unique_consecutive", "round", "floor", "trunc")},
    "nn.functional.max_pool2d": {"kernel_size": [1, 2]},
}.items():

    @laws.add(
        f"torch.{_name}",
        _INEXACT,
        function=named(f"torch.{_name}"),
        x=whole(-9, 9, "2 2 6"),
        offset=_OFFSETS,
        settings=options(**_settings),
    )
    def moves_with_input(function: Any, x: Any, offset: int, settings: Any) -> Any:
        values = lambda result: result[0] if isinstance(result, tuple) else result
        return values(function(x + offset, **settings)) - offset, values(function(x, **settings))


for _name in (
    f"{_COMPARISONS} add sub rsub remainder fmod floor_divide clamp_min clamp_max bitwise_xor "
    "bitwise_and searchsorted"
).split():

    @laws.add(
        f"torch.{_name}",
        "a large Python int gives another result than an int64 tensor",
        function=named(f"torch.{_name}"),
        x=whole(-3, 3, "8"),
        number=_OFFSETS,
    )
    def scalar_operand(function: Any, x: Any, number: int) -> Any:
        x = x.sort().values + number
        return function(x, number).long() - function(x, torch.tensor(number)).long(), 0, 0.5


_MASK = draws.mask("2 6")
# The large number is given as the last positional argument.
_FILLERS: dict[str, list[Any]] = {
    "nn.functional.pad": [[1, 2], "constant"],
    "constant_pad_nd": [[1, 2]],
    "nn.functional.threshold": [0],
    "full_like": [],
    "masked_fill": [_MASK],
    "index_fill": [1, whole(0, 6, "2")],
    "scatter": [1, whole(0, 6, "2 2")],
    "Tensor.fill_diagonal_": [],
    "clamp": [],
}
for _name, _before in _FILLERS.items():

    @laws.add(
        f"torch.{_name}",
        "it does not write the large Python int that it is given",
        is_rare=True,
        function=named(f"torch.{_name}"),
        x=_SMALL,
        others=draws.listed(*_before),
        number=(2**60 + 1, 2**40 + 1),
    )
    def fills(function: Any, x: Any, others: Any, number: int) -> Any:
        marked = function(x.clone(), *others, 99)
        return function(x.clone(), *others, number) - (marked == 99) * (number - 99), marked


_LINEAR: dict[str, list[Any]] = {
    **{name: [(0, -1)] for name in ("sum", "nansum", "cumsum")},
    **{name: [] for name in ("trace", "diff")},
    **{name: [whole(-3, 3, "6 2")] for name in ("matmul", "kron")},
    **{name: [whole(-3, 3, "2 6")] for name in ("inner", "mul")},
}
for _name, _others in _LINEAR.items():

    @laws.add(
        f"torch.{_name}",
        _INEXACT,
        function=named(f"torch.{_name}"),
        x=_SMALL,
        others=draws.listed(*_others),
        factor=(2**53 + 1, 2**30 + 1),
    )
    def linear(function: Any, x: Any, others: Any, factor: int) -> Any:
        return function(x * factor, *others) - function(x, *others) * factor, 0, 0.5


@laws.add("torch.arange", _INEXACT, start=_OFFSETS, length=(5, 1, 40), step=(1, 3, -2))
def counts(start: int, length: int, step: int) -> Any:
    return torch.arange(start, start + length * step, step) - start, torch.arange(length) * step
