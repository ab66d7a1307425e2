"""The true values themselves: against SciPy, against calculus, and at the edges of a dtype."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

from executor_svc.accuracy import domains, regions
from executor_svc.accuracy.search import Points
from executor_svc.worker.libraries.scipy.helpers import list_formulas, true_values

VALUE, STILL = (0, 0, 0.0), (0, 0.0, 0.0)
FORMULAS = {name: kinds for name, kinds, *_ in list_formulas()}
SECOND_OPINIONS = {
    "erfcx": special.erfcx,
    "erfcinv": special.erfcinv,
    "ndtri": special.ndtri,
    "dawson": special.dawsn,
    "spence": special.spence,
    "log_beta": special.betaln,
    "log_sigmoid": special.log_expit,
    "bessel_i1e": special.i1e,
    "bessel_k0e": special.k0e,
    "gammaincc": special.gammaincc,
    "hermite_he": lambda x, n: special.eval_hermitenorm(n.astype(int), x),
    "remainder": np.remainder,
    "logaddexp2": np.logaddexp2,
    "normal_log_cdf": stats.norm.logcdf,
    "cauchy_log_cdf": stats.cauchy.logcdf,
    "cauchy_ppf": stats.cauchy.ppf,
    "laplace_cdf": stats.laplace.cdf,
    "gumbel_log_pdf": stats.gumbel_r.logpdf,
    "t_log_pdf": stats.t.logpdf,
    "chi2_log_pdf": stats.chi2.logpdf,
    "beta_entropy": stats.beta.entropy,
    "poisson_log_pmf": stats.poisson.logpmf,
}


def probes(name):
    kinds = enumerate(FORMULAS[name])
    return [np.roll(np.array(domains.DOMAINS[kind].probes, float), place) for place, kind in kinds]


def true(name, *point, order=0):
    return true_values(name, (order, 0, 1e-308), STILL, *(np.array([x]) for x in point)).item()


@pytest.mark.parametrize("name", SECOND_OPINIONS)
def test_a_formula_is_what_scipy_computes(name):
    columns = probes(name)
    expected = SECOND_OPINIONS[name](*columns)
    np.testing.assert_allclose(true_values(name, VALUE, STILL, *columns), expected, rtol=1e-10)


def test_each_formula_has_a_value_at_its_probes():
    values = {name: true_values(name, VALUE, STILL, *probes(name)) for name in FORMULAS}
    assert [name for name, found in values.items() if not np.isfinite(found).all()] == []


def test_tails_keep_their_digits():
    assert true("ndtri", 1e-300) == pytest.approx(special.ndtri(1e-300), rel=1e-14)
    assert true("normal_log_cdf", -1e8) == pytest.approx(special.log_ndtr(-1e8), rel=1e-14)
    assert true("log_beta", 1e200, 0.5) == pytest.approx(special.betaln(1e200, 0.5), rel=1e-14)
    assert true("tanh", 300.0, order=1) == pytest.approx(4 * math.exp(-600), rel=1e-14, abs=0)
    assert true("log1p", 1e-40 + 1e-45j) == pytest.approx(1e-40 + 1e-45j, rel=1e-14, abs=0)


def test_a_smooth_point_has_derivatives_and_a_kink_or_a_pole_has_none():
    assert true("sinc", 0.0, order=1) == true("tanhshrink", 0.0, order=1) == 0
    assert true("sinc", 0.0, order=2) == pytest.approx(-(math.pi**2) / 3, rel=1e-14)
    assert true("elu", 0.0, order=1) == pytest.approx(1)
    undefined = [("abs", 0.0, 1), ("elu", 0.0, 2), ("reciprocal", 0.0, 0), ("log", -1.0, 0)]
    undefined += [("cbrt", 0.0, 1)]
    assert all(np.isnan(true(name, x, order=order)) for name, x, order in undefined)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    st.sampled_from(sorted(domains.DOMAINS)),
    st.sampled_from(["float16", "bfloat16", "float32", "float64"]),
    st.integers(0, 1000),
)
def test_points_lie_in_their_domain_and_in_their_dtype(kind, dtype, seed):
    domain = domains.DOMAINS[kind]
    with np.errstate(all="ignore"):
        points = domains.real_points(domain, dtype, 192, np.random.default_rng(seed), 0.2)
    assert len(points) == 192 and domains.contains(domain, points, dtype).all()
    assert (domains.representable(points, dtype) == points).all()


def test_an_input_that_is_wrong_at_one_position_only_has_a_range():
    x, errors = np.array([[0.5, 1, 2, 3, 1]]), np.array([0, 0, 0, 0, 1e6])
    points = Points("float32", x, x[0], x[0], errors)
    assert regions.where(points, points.wrong, points[[4]], ["x"]) == ("x = 1",)
