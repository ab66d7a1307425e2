"""Mathematical functions, in mpmath. Which API computes which is found by running it.

A parameter's name is its domain, as `accuracy/domains.py` has them, with a digit to tell two apart.
"""

from __future__ import annotations

from typing import Any, Callable

import mpmath as mp

Formula = Callable[..., Any]

_SELU = mp.mpf("1.0507009873554804934193349852946"), mp.mpf("1.6732632423543772848170429916717")
# Beyond this, a tail is 0 or 1 in any dtype, and mpmath would take long to say so.
_FAR = 1e5


def _of_real(*names: str) -> dict[str, Formula]:
    def named(function: Formula) -> Formula:
        return lambda real: function(real)

    return {name: named(getattr(mp, name)) for name in names}


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + mp.exp(min(max(-x, -_FAR), _FAR)))


def _softplus(x: Any) -> Any:
    return x + mp.log1p(mp.exp(-x)) if x > 0 else mp.log1p(mp.exp(x))


def _erfcx(x: Any) -> Any:
    if x > _FAR:
        return mp.hyp2f0(1, 0.5, -1 / x**2) / (x * mp.sqrt(mp.pi))
    return mp.exp(x * x) * mp.erfc(x)


def _ndtr(x: Any) -> Any:
    return mp.ncdf(x) if abs(x) < _FAR else mp.mpf(x > 0)


def _log_ndtr(x: Any) -> Any:
    if x > 0:
        return mp.log1p(-_ndtr(-x))
    return mp.log(_erfcx(-x / mp.sqrt(2)) / 2) - x * x / 2


def _ndtri(p: Any) -> Any:
    if p > 1e-9:
        return mp.sqrt(2) * mp.erfinv(2 * p - 1)
    x = -mp.sqrt(-2 * mp.log(p))
    step = x
    # Newton's method doubles the digits, so a step this small leaves nothing for the next.
    while step * step > mp.eps:
        log_cdf = _log_ndtr(x)
        step = (log_cdf - mp.log(p)) * mp.exp(log_cdf) / mp.npdf(x)
        x -= step
    return x


def _logaddexp(a: Any, b: Any) -> Any:
    return max(a, b) + mp.log1p(mp.exp(-abs(a - b)))


def _log_beta(a: Any, b: Any) -> Any:
    with mp.extraprec(int(abs(mp.log(a / b, 2))) + int(abs(mp.log(a + b, 2)))):
        return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


def _xlogy(x: Any, y: Any) -> Any:
    return x * mp.log(y) if x else x


def _remainder(x: Any, y: Any, whole: Formula) -> Any:
    # Past that quotient an ulp of the input spans many periods.
    return _with_more_digits(lambda: x - whole(x / y) * y) if abs(x / y) < 1e16 else mp.nan


def _truncated(x: Any) -> Any:
    return mp.floor(x) if x > 0 else mp.ceil(x)


def _gelu_tanh(x: Any) -> Any:
    return x * _sigmoid(2 * mp.sqrt(2 / mp.pi) * (x + mp.mpf("0.044715") * x**3))


def _tanhshrink(x: Any) -> Any:
    return x**3 / 3 if abs(x) < 1e-30 else _with_more_digits(lambda: x - mp.tanh(x))


def _with_more_digits(compute: Callable[[], Any]) -> Any:
    with mp.extraprec(220):
        return compute()


def _third_kind(n: Any, x: Any, sign: int) -> Any:
    return mp.chebyu(n, x) + sign * mp.chebyu(n - 1, x) if n else mp.mpf(1)


def _gamma_log_density(x: Any, shape: Any, rate: Any) -> Any:
    return shape * mp.log(rate) + (shape - 1) * mp.log(x) - rate * x - mp.loggamma(shape)


def _t_log_density(z: Any, df: Any) -> Any:
    return -_log_beta(df / 2, mp.mpf(0.5)) - mp.log(df) / 2 - (df + 1) / 2 * mp.log1p(z * z / df)


def _cauchy_cdf(z: Any) -> Any:
    return mp.atan2(1, -z) / mp.pi


def _laplace_cdf(z: Any) -> Any:
    return mp.exp(z) / 2 if z < 0 else 1 - mp.exp(-z) / 2


def _located(name: str, function: Formula, is_log_density: bool = False) -> dict[str, Formula]:
    def moved(real: Any, modest: Any = 0, scale: Any = 1) -> Any:
        return function((real - modest) / scale) - is_log_density * mp.log(scale)

    return {name: moved}


# These have one usual extension to complex numbers.
ANALYTIC: dict[str, Formula] = {
    **_of_real("exp", "expm1", "sin", "cos", "tan", "sinh", "cosh", "tanh", "atan", "asinh"),
    "exp2": lambda real: mp.power(2, real),
    "log": lambda positive: mp.log(positive),
    "log2": lambda positive: mp.log(positive, 2),
    "log10": lambda positive: mp.log10(positive),
    "log1p": lambda above_minus_one: mp.log1p(above_minus_one),
    "sqrt": lambda positive: mp.sqrt(positive),
    "rsqrt": lambda positive: 1 / mp.sqrt(positive),
    "asin": lambda within_one: mp.asin(within_one),
    "acos": lambda within_one: mp.acos(within_one),
    "atanh": lambda within_one: mp.atanh(within_one),
    "acosh": lambda above_one: mp.acosh(above_one),
    "reciprocal": lambda real: 1 / real,
    "square": lambda real: real * real,
    "abs": lambda real: abs(real),
    "sinc": lambda real: mp.sincpi(real),
    "sigmoid": lambda real: _sigmoid(real),
    "add": lambda real, real2: real + real2,
    "subtract": lambda real, real2: real - real2,
    "multiply": lambda real, real2: real * real2,
    "divide": lambda real, real2: real / real2,
    "power": lambda positive, modest: mp.power(positive, modest),
}

# Their small results are seldom needed to full relative precision.
ACTIVATIONS: dict[str, Formula] = {
    "silu": lambda real: real * _sigmoid(real),
    "mish": lambda real: real * mp.tanh(_softplus(real)),
    "gelu": lambda real: real * _ndtr(real),
    "gelu_tanh": lambda real: _gelu_tanh(real),
    "elu": lambda real: real if real > 0 else mp.expm1(real),
    "selu": lambda real: _SELU[0] * (real if real > 0 else _SELU[1] * mp.expm1(real)),
    "softsign": lambda real: real / (1 + abs(real)),
    "tanhshrink": lambda real: _tanhshrink(real),
    "squareplus": lambda real: mp.exp(mp.asinh(real / 2)),
    "hardswish": lambda real: real * min(max(real + 3, 0), 6) / 6,
    "binary_cross_entropy_with_logits": lambda real, unit: (
        (1 - unit) * _softplus(real) + unit * _softplus(-real)
    ),
}

_SPECIAL: dict[str, Formula] = {
    **_of_real("erf", "digamma", "gamma", "rgamma", "ei", "si", "fresnels", "fresnelc"),
    "erfc": lambda real: 2 * _ndtr(-real * mp.sqrt(2)),
    "erfcx": lambda real: _erfcx(real),
    "erfinv": lambda within_one: mp.erfinv(within_one),
    "erfcinv": lambda unit: -_ndtri(unit / 2) / mp.sqrt(2),
    "ndtri": lambda unit: _ndtri(unit),
    "dawson": lambda modest: mp.sqrt(mp.pi) / 2 * mp.exp(-modest * modest) * mp.erfi(modest),
    "cbrt": lambda real: mp.sign(real) * mp.cbrt(abs(real)),
    "radians": lambda real: mp.radians(real),
    "degrees": lambda real: mp.degrees(real),
    "softplus": lambda real: _softplus(real),
    "log_sigmoid": lambda real: -_softplus(-real),
    "log1mexp": lambda positive: (
        mp.log(-mp.expm1(-positive)) if positive < 1 else mp.log1p(-mp.exp(-positive))
    ),
    "logit": lambda unit: mp.log(unit / (1 - unit)),
    "entr": lambda positive: -positive * mp.log(positive),
    "log_gamma": lambda real: mp.re(mp.loggamma(real)),
    "factorial": lambda positive: mp.factorial(positive),
    "exp1": lambda positive: mp.e1(positive),
    "spence": lambda positive: mp.re(mp.polylog(2, 1 - positive)),
    "riemann_zeta": lambda above_one: mp.zeta(above_one),
    "airy_ai": lambda modest: mp.airyai(modest),
    "bessel_j0": lambda real: mp.besselj(0, real),
    "bessel_j1": lambda real: mp.besselj(1, real),
    "bessel_y0": lambda positive: mp.bessely(0, positive),
    "bessel_y1": lambda positive: mp.bessely(1, positive),
    "bessel_i0": lambda real: mp.besseli(0, real),
    "bessel_i1": lambda real: mp.besseli(1, real),
    "bessel_i0e": lambda real: mp.besseli(0, real) * mp.exp(-abs(real)),
    "bessel_i1e": lambda real: mp.besseli(1, real) * mp.exp(-abs(real)),
    "bessel_k0": lambda positive: mp.besselk(0, positive),
    "bessel_k1": lambda positive: mp.besselk(1, positive),
    "bessel_k0e": lambda positive: mp.besselk(0, positive) * mp.exp(positive),
    "bessel_k1e": lambda positive: mp.besselk(1, positive) * mp.exp(positive),
    "spherical_bessel_j0": lambda real: mp.sinc(real),
    "hypot": lambda real, real2: mp.hypot(real, real2),
    "atan2": lambda real, real2: mp.atan2(real, real2) if real else mp.nan,
    "logaddexp": lambda real, real2: _logaddexp(real, real2),
    "logaddexp2": lambda real, real2: _logaddexp(real * mp.ln2, real2 * mp.ln2) / mp.ln2,
    "squared_difference": lambda real, real2: (real - real2) ** 2,
    "fmod": lambda real, real2: _remainder(real, real2, _truncated),
    "remainder": lambda real, real2: _remainder(real, real2, mp.floor),
    "ldexp": lambda real, exponent: mp.ldexp(real, int(exponent)),
    "xlogy": lambda real, positive: _xlogy(real, positive),
    "xlog1py": lambda real, above_minus_one: real * mp.log1p(above_minus_one),
    "rel_entr": lambda positive, positive2: positive * mp.log(positive / positive2),
    "kl_div": lambda positive, positive2: (
        positive * mp.log(positive / positive2) - positive + positive2
    ),
    "log_beta": lambda positive, positive2: _log_beta(positive, positive2),
    "beta": lambda scale, scale2: mp.beta(scale, scale2),
    "pochhammer": lambda scale, scale2: mp.rf(scale, scale2),
    "polygamma": lambda order, positive: mp.psi(int(order), positive),
    "hurwitz_zeta": lambda above_one, scale: mp.zeta(above_one, scale),
    "expn": lambda order, scale: mp.expint(order, scale),
    "gammainc": lambda scale, positive: mp.gammainc(scale, 0, positive, regularized=True),
    "gammaincc": lambda scale, positive: mp.gammainc(scale, positive, regularized=True),
    "betainc": lambda scale, scale2, unit: mp.betainc(scale, scale2, 0, unit, regularized=True),
    "hyp1f1": lambda scale, scale2, modest: mp.hyp1f1(scale, scale2, modest),
    "chebyshev_t": lambda modest, degree: mp.chebyt(degree, modest),
    "chebyshev_u": lambda modest, degree: mp.chebyu(degree, modest),
    "chebyshev_v": lambda modest, degree: _third_kind(degree, modest, -1),
    "chebyshev_w": lambda modest, degree: _third_kind(degree, modest, 1),
    "shifted_chebyshev_t": lambda modest, degree: mp.chebyt(degree, 2 * modest - 1),
    "shifted_chebyshev_u": lambda modest, degree: mp.chebyu(degree, 2 * modest - 1),
    "shifted_chebyshev_v": lambda modest, degree: _third_kind(degree, 2 * modest - 1, -1),
    "shifted_chebyshev_w": lambda modest, degree: _third_kind(degree, 2 * modest - 1, 1),
    "hermite_h": lambda modest, degree: mp.hermite(degree, modest),
    "hermite_he": lambda modest, degree: (
        mp.hermite(degree, modest / mp.sqrt(2)) / mp.sqrt(2) ** degree
    ),
    "laguerre": lambda modest, degree: mp.laguerre(degree, 0, modest),
    "legendre": lambda modest, degree: mp.legendre(degree, modest),
}

_DISTRIBUTIONS: dict[str, Formula] = {
    **_located("normal_cdf", _ndtr),
    **_located("normal_sf", lambda z: _ndtr(-z)),
    **_located("normal_log_cdf", _log_ndtr),
    **_located("normal_log_sf", lambda z: _log_ndtr(-z)),
    **_located("normal_log_pdf", lambda z: -(z * z + mp.log(2 * mp.pi)) / 2, True),
    **_located("cauchy_cdf", _cauchy_cdf),
    **_located("cauchy_sf", lambda z: _cauchy_cdf(-z)),
    **_located("cauchy_log_cdf", lambda z: mp.log1p(-_cauchy_cdf(-z)) if z > 0 else mp.log(_cauchy_cdf(z))),
    **_located("cauchy_log_pdf", lambda z: -mp.log(mp.pi) - mp.log1p(z * z), True),
    **_located("laplace_cdf", _laplace_cdf),
    **_located("laplace_log_pdf", lambda z: -abs(z) - mp.ln2, True),
    **_located("logistic_log_pdf", lambda z: -_softplus(z) - _softplus(-z), True),
    **_located("gumbel_log_pdf", lambda z: -z - mp.exp(-z), True),
    "normal_pdf": lambda real: mp.npdf(real),
    "cauchy_pdf": lambda real: 1 / (mp.pi * (1 + real * real)),
    "cauchy_ppf": lambda unit: -mp.cospi(unit) / mp.sinpi(unit),
    "logistic_pdf": lambda real: _sigmoid(real) * _sigmoid(-real),
    "logistic_sf": lambda real: _sigmoid(-real),
    "gumbel_cdf": lambda modest, modest2=0, scale=1: mp.exp(-mp.exp(min((modest2 - modest) / scale, 9))),
    "gumbel_sf": lambda modest: -mp.expm1(-mp.exp(min(-modest, 9))),
    "exponential_cdf": lambda positive, scale=1: -mp.expm1(-positive * scale),
    "exponential_ppf": lambda unit: -mp.log1p(-unit),
    "half_normal_cdf": lambda positive, scale: mp.erf(positive / scale / mp.sqrt(2)),
    "half_cauchy_cdf": lambda positive, scale: 2 * mp.atan(positive / scale) / mp.pi,
    "log_normal_cdf": lambda positive, modest, scale: _ndtr((mp.log(positive) - modest) / scale),
    "weibull_cdf": lambda positive, scale, scale2: -mp.expm1(-min((positive / scale) ** scale2, _FAR)),
    "gamma_cdf": lambda positive, scale, scale2: mp.gammainc(scale, 0, positive * scale2, regularized=True),
    "gamma_log_pdf": lambda positive, scale, scale2=1: _gamma_log_density(positive, scale, scale2),
    "chi2_log_pdf": lambda positive, scale: _gamma_log_density(positive, scale / 2, 0.5),
    "chi2_cdf": lambda positive, scale: mp.gammainc(scale / 2, 0, positive / 2, regularized=True),
    "t_log_pdf": lambda real, positive: _t_log_density(real, positive),
    "beta_log_pdf": lambda unit, scale, scale2: (
        (scale - 1) * mp.log(unit) + (scale2 - 1) * mp.log1p(-unit) - _log_beta(scale, scale2)
    ),
    "poisson_log_pmf": lambda count, positive: (
        count * mp.log(positive) - positive - mp.loggamma(count + 1)
    ),
    "von_mises_log_pdf": lambda within_one, scale: (
        scale * mp.cos(within_one) - mp.log(2 * mp.pi * mp.besseli(0, scale))
    ),
    "beta_entropy": lambda scale, scale2: (
        _log_beta(scale, scale2)
        - (scale - 1) * mp.digamma(scale)
        - (scale2 - 1) * mp.digamma(scale2)
        + (scale + scale2 - 2) * mp.digamma(scale + scale2)
    ),
    "gamma_entropy": lambda scale, scale2: (
        scale - mp.log(scale2) + mp.loggamma(scale) + (1 - scale) * mp.digamma(scale)
    ),
}  # fmt: skip

FORMULAS = {**ANALYTIC, **ACTIVATIONS, **_SPECIAL, **_DISTRIBUTIONS}
