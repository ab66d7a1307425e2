"""Round trips, and implementations behind a switch."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.fft
import jax.scipy.signal
import jax.scipy.special
import numpy as np

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import between, named, normal, options, scaled, tied

laws = Laws(draws.REAL)
_FLAG, _ROUND_TRIP = (False, True), "the round trip changes the input"


@laws.add(
    "jax.numpy.fft.irfftn jax.numpy.fft.rfftn",
    _ROUND_TRIP,
    x=normal("3 n"),
    axes=([0, 1], [1, 0]),
    norm=(None, "ortho", "forward"),
)
def real_and_back(x: Any, axes: Any, norm: Any) -> Any:
    return jnp.fft.irfftn(
        jnp.fft.rfftn(x, None, axes, norm), [x.shape[n] for n in axes], axes, norm
    ), x


@laws.add(
    "jax.scipy.fft.idctn jax.scipy.fft.dctn",
    _ROUND_TRIP,
    x=normal("3 n"),
    settings=options(axes=(None, [0], [-1]), norm=(None, "ortho")),
)
def cosine_transform(x: Any, settings: Any) -> Any:
    return jax.scipy.fft.idctn(jax.scipy.fft.dctn(x, **settings), **settings), x


@laws.add(
    "jax.scipy.signal.istft jax.scipy.signal.stft",
    _ROUND_TRIP,
    x=normal("40"),
    settings=options(nperseg=(8, 9), noverlap=(4, 6)),
)
def spectrogram(x: Any, settings: Any) -> Any:
    spectrum = jax.scipy.signal.stft(x, **settings)[2]
    return jax.scipy.signal.istft(spectrum, **settings, nfft=settings["nperseg"])[1][:40], x


@laws.add(
    "jax.scipy.signal.convolve jax.scipy.signal.fftconvolve",
    "its two methods differ",
    x=normal("m"),
    w=normal("n"),
    mode=("full", "same", "valid"),
)
def methods(x: Any, w: Any, mode: str) -> Any:
    return jax.scipy.signal.convolve(x, w, mode, "direct"), jax.scipy.signal.convolve(
        x, w, mode, "fft"
    )


@laws.add(
    "jax.numpy.searchsorted",
    "its methods differ",
    x=tied("8"),
    v=tied("5"),
    side=("left", "right"),
    method=("sort", "compare_all", "scan_unrolled"),
)
def search(x: Any, v: Any, side: Any, method: str) -> Any:
    return (
        jnp.searchsorted(np.sort(x), v, side, method=method),
        np.searchsorted(np.sort(x), v, side),
        0,
    )


@laws.add(
    "jax.scipy.special.gammainc jax.scipy.special.gammaincc",
    "it and its complement do not add up to 1",
    a=draws.positive("8", (1, 30, 1e3, 1e6)),
    deviations=tied("8"),
)
def incomplete_gamma(a: Any, deviations: Any) -> Any:
    x = a + deviations * a**0.5 / 6
    return jax.scipy.special.gammainc(a, x) + jax.scipy.special.gammaincc(a, x), 1, 1e-3


@laws.add("jax.numpy.ldexp jax.numpy.frexp", _ROUND_TRIP, x=scaled("8", (1, 1e30, 1e-30, 1e38)))
def mantissa_and_exponent(x: Any) -> Any:
    return jnp.ldexp(*jnp.frexp(x)), x


@laws.add(
    "jax.numpy.divmod",
    "quotient and remainder do not give the dividend back",
    x=scaled("8"),
    y=draws.one_of("divisor", positive=between(0.1, 3, "8"), negative=between(-3, -0.1, "8")),
)
def division(x: Any, y: Any) -> Any:
    quotient, rest = jnp.divmod(x, y)
    return quotient * y + rest + y, x + y


@laws.add(
    "jax.numpy.poly jax.numpy.roots",
    "its roots are not the given ones",
    dtypes=("float64",),
    x=between(0.1, 1, "3"),
)
def roots(x: Any) -> Any:
    return np.sort(jnp.roots(jnp.poly(np.cumsum(x))).real), np.cumsum(x)


@laws.add(
    "jax.numpy.polydiv jax.numpy.polymul",
    "quotient and remainder do not give the dividend back",
    u=between(1, 3, "5"),
    v=between(1, 3, "3"),
)
def polynomial_division(u: Any, v: Any) -> Any:
    quotient, rest = jnp.polydiv(u, v)
    return np.polyadd(np.array(jnp.polymul(quotient, v)), np.array(rest)), u


for _name, _ufunc in (
    ("cumsum", "add"),
    ("cumprod", "multiply"),
    ("cummax", "maximum"),
    ("cumlogsumexp", "logaddexp"),
):

    @laws.add(
        f"jax.lax.{_name} jax.lax.associative_scan",
        "its gradient differs from that of a scan",
        accumulate=named(f"jax.lax.{_name}"),
        combine=named(f"jax.numpy.{_ufunc}"),
        x=scaled("5", (1, 30)),
        reverse=_FLAG,
    )
    def scanned(accumulate: Any, combine: Any, x: Any, reverse: bool) -> Any:
        slope = lambda f: jax.jit(jax.grad(lambda t: f(t).sum()))(x)
        return slope(lambda t: accumulate(t, reverse=reverse)), slope(
            lambda t: jax.lax.associative_scan(combine, t, reverse)
        )


@laws.add(
    "jax.lax.conv_transpose jax.lax.conv",
    "it is not the adjoint of the convolution",
    x=normal("1 6 2"),
    w=normal("3 2 2"),
    stride=(1, 2, 3),
    padding=("SAME", "VALID"),
)
def adjoint(x: Any, w: Any, stride: int, padding: str) -> Any:
    y = jax.lax.conv_transpose(x, w, [stride], padding, transpose_kernel=True)
    back = jax.lax.conv_general_dilated(y, w, [stride], padding, None, None, ("NHC", "HIO", "NHC"))
    return np.vdot(back, x), np.vdot(y, y)


@laws.add(
    "jax.nn.dot_product_attention",
    "it differs from its definition",
    q=scaled("1 4 2 3", (1, 10)),
    k=normal("1 4 2 3"),
    v=normal("1 4 2 3"),
    is_causal=_FLAG,
    window=(None, 1),
)
def attention(q: Any, k: Any, v: Any, is_causal: bool, window: Any) -> Any:
    gap = np.subtract.outer(range(4), range(4))
    seen = ((gap >= 0) | (not is_causal)) & (abs(gap) <= (window or 4))
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", q, k, dtype=float) / 3**0.5) * seen
    expected = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), v)
    return (
        jax.nn.dot_product_attention(q, k, v, is_causal=is_causal, local_window_size=window),
        expected,
        1e-3,
    )


@laws.add("jax.nn.standardize", "it differs from its definition", x=draws.shifted("3 8"))
def standardized(x: Any) -> Any:
    wide = np.array(x, float)
    return jax.nn.standardize(x), (wide - wide.mean(1, keepdims=True)) / np.sqrt(
        wide.var(1, keepdims=True) + 1e-5
    )


@laws.add(
    "jax.image.resize",
    "it does not commute with a flip",
    x=normal("5"),
    length=draws.size("length"),
    method=("linear", "cubic", "lanczos3"),
    antialias=(True, False),
)
def mirrored(x: Any, length: int, method: str, antialias: bool) -> Any:
    resize = lambda t: np.array(jax.image.resize(t, [length], method, antialias))
    return resize(x[::-1])[::-1], resize(x)
