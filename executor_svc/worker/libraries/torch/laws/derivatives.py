"""A derivative along a random line agrees with a central difference of the order below."""

from __future__ import annotations

from typing import Any

import torch

from executor_svc.worker.libraries.torch.laws import differentiable
from executor_svc.worker.run.law import Laws, gradient_cause
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import listed, named, options

laws = Laws(draws.DOUBLE)
_MODES = ("reverse", "forward")


def first_order(function: Any, inputs: Any, settings: Any, start: float, mode: str) -> Any:
    def loss(t: Any) -> Any:
        random = torch.Generator().manual_seed(0)
        noise = lambda x: torch.randn(x.shape, dtype=x.dtype, generator=random)
        smooth = lambda x: torch.is_tensor(x) and (x.is_floating_point() or x.is_complex())
        out = function(*[x + t * noise(x) if smooth(x) else x for x in inputs], **settings)
        outputs = filter(smooth, out if isinstance(out, tuple) else [out])
        return sum((noise(y) * y).real.sum() for y in outputs)

    t, one = torch.tensor([start, 1], dtype=torch.float64)
    if mode == "reverse":
        actual = torch.autograd.functional.vjp(loss, t)[1]
    else:
        actual = torch.func.jvp(loss, (t,), (one,))[1]
    expected = (loss(t + 1e-7) - loss(t - 1e-7)) / 2e-7
    return actual, expected, 1e-3 * (1 + abs(expected))


def second_order(
    function: Any, inputs: Any, settings: Any, start: float, inner: str, outer: str
) -> Any:
    def loss(t: Any) -> Any:
        random = torch.Generator().manual_seed(0)
        noise = lambda x: torch.randn(x.shape, dtype=x.dtype, generator=random)
        smooth = lambda x: torch.is_tensor(x) and (x.is_floating_point() or x.is_complex())
        out = function(*[x + t * noise(x) if smooth(x) else x for x in inputs], **settings)
        outputs = filter(smooth, out if isinstance(out, tuple) else [out])
        return sum((noise(y) * y).real.asinh().sum() for y in outputs)

    forward = lambda f: lambda t: torch.func.jvp(f, (t,), (torch.ones_like(t),))[1]
    derive = {"reverse": torch.func.grad, "forward": forward}
    slope, t = derive[inner](loss), torch.tensor(start, dtype=torch.float64)
    expected = (slope(t + 1e-7) - slope(t - 1e-7)) / 2e-7
    return derive[outer](slope)(t), expected, 1e-3 * (1 + abs(expected))


def _cause(name: str, where: str, is_second: bool) -> str:
    if is_second and where != "zero":
        name, where = differentiable.SHARES_FORMULA.get(name, name), ""
    return gradient_cause("torch.cumprod" if name == "linalg.vander" else f"torch.{name}", where)


_PHRASES = {"": "", "complex": " for complex input", "zero": " at zero"}
# A start beside 0 separates ties, at which there is no derivative, and reaches no other kink.
for _cases, _where, _dtype, _start in (
    ({**differentiable.ANY_DTYPE, **differentiable.REAL}, "", "float64", 1e-4),
    (differentiable.ANY_DTYPE, "complex", "complex128", 1e-4),
    (differentiable.AT_ZERO, "zero", "float64", 0.0),
):
    for _name, (_inputs, _settings) in _cases.items():
        _api = f"torch.{_name}"
        _modes = _MODES[:1] if _name in differentiable.REVERSE_ONLY else _MODES
        _orders: list[tuple[Any, str, dict[str, Any]]] = [
            (first_order, "derivative", {"mode": _modes}),
            (second_order, "second derivative", {"inner": _modes, "outer": _modes}),
        ]
        for _law, _what, _how in _orders[: 1 if _name in differentiable.ONCE_ONLY else 2]:
            laws.add(
                _api,
                f"its {_what}{_PHRASES[_where]} differs from a central difference",
                (_dtype,),
                variant=_where,
                cause=_cause(_name, _where, _law is second_order),
                is_rare=_law is second_order,
                function=named(_api),
                inputs=listed(*_inputs),
                settings=options(**_settings),
                start=_start,
                **_how,
            )(_law)
