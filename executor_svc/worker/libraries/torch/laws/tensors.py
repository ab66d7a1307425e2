"""Round trips and identities among the functions of tensors."""

from __future__ import annotations

from typing import Any

import torch

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, named, normal, options, scaled, tied, whole

laws = Laws(draws.REAL)
_FLAG, _NORM = (False, True), (None, "ortho", "forward")
_ROUND_TRIP = "the round trip changes the input"

for _forward, _back in (
    ("fft", "ifft"),
    ("fft2", "ifft2"),
    ("fftn", "ifftn"),
    ("fftshift", "ifftshift"),
):

    @laws.add(
        f"torch.fft.{_back} torch.fft.{_forward}",
        _ROUND_TRIP,
        dtypes=draws.REAL_AND_COMPLEX,
        forward=named(f"torch.fft.{_forward}"),
        back=named(f"torch.fft.{_back}"),
        x=normal("* m n"),
        settings=options() if "shift" in _back else options(norm=_NORM),
    )
    def there_and_back(forward: Any, back: Any, x: Any, settings: Any) -> Any:
        return back(forward(x, **settings), **settings), x


for _forward, _back in (
    ("rfft2", "irfft2"),
    ("rfftn", "irfftn"),
    ("ihfft2", "hfft2"),
    ("ihfftn", "hfftn"),
):

    @laws.add(
        f"torch.fft.{_back} torch.fft.{_forward}",
        _ROUND_TRIP,
        forward=named(f"torch.fft.{_forward}"),
        back=named(f"torch.fft.{_back}"),
        x=normal("* m n"),
        dim=([-2, -1], [-1, -2]),
        norm=_NORM,
    )
    def real_and_back(forward: Any, back: Any, x: Any, dim: Any, norm: Any) -> Any:
        return back(forward(x, None, dim, norm), [x.shape[d] for d in dim], dim, norm), x


@laws.add(
    "torch.istft torch.stft",
    _ROUND_TRIP,
    x=normal("40"),
    settings=options(
        n_fft=(8, 9),
        hop_length=(2, 3),
        normalized=_FLAG,
        center=(True, False),
        onesided=(True, False),
    ),
    shorter=(0, 1, 2),
)
def spectrogram(x: Any, settings: Any, shorter: int) -> Any:
    length = settings["n_fft"] - shorter
    window = torch.hamming_window(length, dtype=x.dtype)
    spectrum = torch.stft(x, **settings, win_length=length, window=window, return_complex=True)
    return torch.istft(spectrum, **settings, win_length=length, window=window)[:30], x[:30]


for _name in ("bartlett", "blackman", "cosine", "gaussian", "hamming", "hann", "kaiser", "nuttall"):

    @laws.add(
        f"torch.signal.windows.{_name}",
        "the periodic window is not the start of the symmetric one",
        dtypes=("float32",),
        window=named(f"torch.signal.windows.{_name}"),
        n=(4, 5, 2, 33),
    )
    def periodic(window: Any, n: int) -> Any:
        return window(n, sym=False), window(n + 1).flip(0)[:-1], 1e-5


@laws.add(
    "torch.div torch.remainder torch.fmod",
    "quotient and remainder do not give the dividend back",
    x=scaled("n"),
    y=draws.one_of("divisor", positive=between(0.1, 3), negative=between(-3, -0.1)),
    mode=("floor", "trunc"),
)
def division(x: Any, y: Any, mode: str) -> Any:
    rest = torch.remainder(x, y) if mode == "floor" else torch.fmod(x, y)
    return torch.div(x, y, rounding_mode=mode) * y + rest + y, x + y


@laws.add(
    "torch.special.gammainc torch.special.gammaincc",
    "it and its complement do not add up to 1",
    a=draws.positive("8", (1, 30, 1e3, 1e6)),
    deviations=tied("8"),
)
def incomplete_gamma(a: Any, deviations: Any) -> Any:
    x = a + deviations * a**0.5 / 6
    return torch.special.gammainc(a, x) + torch.special.gammaincc(a, x), 1, 1e-3


@laws.add("torch.ldexp torch.frexp", _ROUND_TRIP, x=scaled("n", (1, 1e30, 1e-30, 1e38)))
def mantissa_and_exponent(x: Any) -> Any:
    return torch.ldexp(*torch.frexp(x)), x


@laws.add("torch.polar torch.angle", _ROUND_TRIP, dtypes=("complex64", "complex128"), z=scaled())
def polar(z: Any) -> Any:
    return torch.polar(z.abs(), z.angle()), z


@laws.add(
    "torch.unique",
    "the inverse indices do not give the input back",
    x=tied("m n"),
    dim=(0, 1),
    is_sorted=(True, False),
)
def unique(x: Any, dim: int, is_sorted: bool) -> Any:
    values, inverse = torch.unique(x, is_sorted, return_inverse=True, dim=dim)
    return values.index_select(dim, inverse), x


@laws.add(
    "torch.unique_consecutive torch.repeat_interleave", _ROUND_TRIP, x=tied("m n"), dim=(0, 1)
)
def run_lengths(x: Any, dim: int) -> Any:
    values, counts = torch.unique_consecutive(x, return_counts=True, dim=dim)
    return values.repeat_interleave(counts, dim), x


for _name in ("sort", "cummax", "cummin"):

    @laws.add(
        f"torch.{_name}",
        "its indices do not point at its values",
        select=named(f"torch.{_name}"),
        x=tied("m n"),
        dim=(1, 0),
    )
    def indices(select: Any, x: Any, dim: int) -> Any:
        values, indices = select(x, dim=dim)
        return x.gather(dim, indices), values


@laws.add("torch.topk torch.kthvalue", "it differs from sorting", x=tied("m n"), largest=_FLAG)
def top(x: Any, largest: bool) -> Any:
    k = (x.shape[1] + 1) // 2
    last = torch.topk(x, k, largest=largest).values[:, -1]
    return last, x.kthvalue(x.shape[1] + 1 - k if largest else k).values


@laws.add(
    "torch.histc torch.histogram",
    "the two count differently",
    x=between(-3, 3, "n"),
    bins=(3, 1, 10),
)
def histograms(x: Any, bins: int) -> Any:
    return torch.histc(x, bins, -3.001, 3.002), torch.histogram(x, bins, range=(-3.001, 3.002)).hist


@laws.add(
    "torch.cdist",
    "it differs from the norms of the differences",
    x=scaled("* m 3"),
    y=scaled("* n 3"),
    p=(2.0, 1.0, 0.0, 0.5, 3.0, float("inf")),
)
def distances(x: Any, y: Any, p: float) -> Any:
    return torch.cdist(x, y, p), torch.linalg.vector_norm(
        x[..., None, :] - y[..., None, :, :], p, -1
    )


@laws.add(
    "torch.cov",
    "fweights differ from repeated observations",
    dtypes=draws.REAL_AND_COMPLEX,
    x=normal("m 5"),
    counts=whole(1, 4, "5"),
    correction=(1, 0, 2),
)
def frequencies(x: Any, counts: Any, correction: int) -> Any:
    repeated = x.repeat_interleave(counts, 1)
    return torch.cov(x, correction=correction, fweights=counts), torch.cov(
        repeated, correction=correction
    )


@laws.add(
    "torch.logcumsumexp",
    "it differs from logsumexp of each prefix",
    x=scaled("n"),
    masked=(0, 1, 2),
)
def prefixes(x: Any, masked: int) -> Any:
    x[:masked] = -torch.inf
    return x.logcumsumexp(0), torch.stack([x[: n + 1].logsumexp(0) for n in range(len(x))])


@laws.add(
    "torch.scatter_reduce",
    "it differs from a loop",
    x=tied("m"),
    index=whole(0, "m"),
    source=tied("n"),
    reduce=("sum", "prod", "mean", "amax", "amin"),
    include_self=(True, False),
)
def scattered(x: Any, index: Any, source: Any, reduce: str, include_self: bool) -> Any:
    groups = [torch.cat([x[i : i + include_self], source[index == i]]) for i in range(len(x))]
    expected = [getattr(torch, reduce)(g) if len(g) else x[i] for i, g in enumerate(groups)]
    return torch.scatter_reduce(
        x, 0, index, source, reduce, include_self=include_self
    ), torch.stack(expected)


@laws.add(
    "torch.gradient torch.cumulative_trapezoid",
    "it misses the slope of a parabola",
    steps=between(0.2, 2, "5"),
)
def slope(steps: Any) -> Any:
    x = steps.cumsum(0)
    return torch.gradient(x * x, spacing=(x,), edge_order=2)[0], 2 * x


@laws.add(
    "torch.fake_quantize_per_tensor_affine torch.quantize_per_tensor",
    "it differs from quantizing and dequantizing",
    dtypes=("float32",),
    x=scaled("n", (1, 30, 1e4)),
    zero_point=(0, 10, 255),
)
def fake_quantization(x: Any, zero_point: int) -> Any:
    expected = torch.quantize_per_tensor(x, 0.0625, zero_point, torch.quint8).dequantize()
    return torch.fake_quantize_per_tensor_affine(x, 0.0625, zero_point, 0, 255), expected


@laws.add(
    "torch.autograd.functional.hessian torch.func.hessian",
    "its strategies give different Hessians",
    x=normal("n"),
    outer=("reverse-mode", "forward-mode"),
)
def hessians(x: Any, outer: str) -> Any:
    f = lambda t: (t.sin() * t.flip(0).exp()).sum()
    actual = torch.autograd.functional.hessian(f, x, vectorize=True, outer_jacobian_strategy=outer)
    return actual, torch.func.hessian(f)(x)
