"""What JAX's documentation, or the mathematics, demands. Compiled code checks none of it."""

from __future__ import annotations

from deeprel.model.expr import Arguments
from executor_svc.worker.oracle import matrix_requirements as matrix
from executor_svc.worker.oracle import requirements as be
from executor_svc.worker.oracle.api_lists import demands, expand
from executor_svc.worker.oracle.predicates import (
    Condition,
    named,
    when,
    with_option,
    without_option,
)
from executor_svc.worker.oracle.requirements import in_range, size_of
from executor_svc.worker.run.rules import Precondition

_ALL = "jax.{numpy,scipy,lax}.linalg"
_OPERANDS = "x y x1 x2"


def _assumes(*kinds: str) -> Condition:
    return lambda arguments: arguments["assume_a"] in kinds


def _promises_bounds(arguments: Arguments) -> bool:
    return bool(arguments["mode"] == "promise_in_bounds")


def _indexed_size(arguments: Arguments) -> int:
    flat = named(arguments, "axis") is None
    return (be.count_of("a arr") if flat else size_of("a arr", "axis"))(arguments)


_LINEAR_ALGEBRA = (
    # Pivoting and iterations have no meaning for infinity or NaN.
    Precondition(
        expand(
            f"{_ALL}.{{cho*,eig*,qr*,svd*,*solve*}} jax.{{numpy,scipy}}.linalg.{{det,*inv}}"
            " jax.numpy.linalg.{cond,lstsq,matrix_power,matrix_rank,slogdet}"
            " jax.scipy.linalg.{expm*,funm,hessenberg,lu*,polar,rsf2csf,schur,sqrtm}"
            " jax.lax.linalg.{hessenberg,householder_product,lu,ormqr,qdwh,schur,tridiagonal}"
            " jax.scipy.sparse.linalg.* jax.numpy.{poly,polyfit,roots}"
        ),
        "*",
        be.FINITE,
    ),
    *demands(
        f"{_ALL}.cholesky jax.scipy.linalg.cho_factor jax.scipy.sparse.linalg.cg",
        a__x__A=matrix.POSITIVE_DEFINITE,
    ),
    *demands(
        "jax.scipy.stats.multivariate_normal.*",
        cov=matrix.POSITIVE_DEFINITE,
    ),
    *demands(f"{_ALL}.eigh jax.numpy.linalg.eigvalsh", a__x=matrix.HERMITIAN),
    *demands(
        "jax.numpy.linalg.{svd,pinv,matrix_rank} jax.lax.linalg.qdwh",
        a__M__x=with_option("hermitian is_hermitian", matrix.HERMITIAN),
    ),
    *demands(
        "jax.{numpy,scipy}.linalg.{inv,solve} jax.numpy.linalg.slogdet"
        " jax.scipy.sparse.linalg.{bicgstab,gmres}",
        a__A=matrix.INVERTIBLE,
    ),
    *demands(
        "jax.numpy.linalg.matrix_power",
        a=when(lambda arguments: arguments["n"] < 0, matrix.INVERTIBLE),
    ),
    *demands("jax.scipy.linalg.solve", a=when(_assumes("pos"), matrix.POSITIVE_DEFINITE)),
    *demands("jax.scipy.linalg.solve", a=when(_assumes("her"), matrix.HERMITIAN)),
    *demands("jax.scipy.linalg.solve", a=when(_assumes("sym"), matrix.SYMMETRIC)),
    *demands(
        "jax.numpy.linalg.cond jax.scipy.linalg.polar jax.lax.linalg.qdwh", a__x=matrix.FULL_RANK
    ),
    *demands(
        "jax.scipy.linalg.solve_triangular jax.lax.linalg.triangular_solve",
        a=without_option("unit_diagonal", matrix.NON_ZERO_DIAGONAL),
    ),
    *demands("jax.scipy.linalg.cho_solve", c_and_lower=matrix.POSITIVE_DIAGONAL),
    *demands("jax.lax.linalg.cholesky_update", r_matrix=matrix.POSITIVE_DIAGONAL),
    *demands("jax.lax.linalg.cholesky_update", r_matrix=matrix.UPPER),
    *demands("jax.scipy.linalg.expm", A=with_option("upper_triangular", matrix.UPPER)),
    *demands("jax.scipy.linalg.sqrtm", A=matrix.PRINCIPAL_ROOT),
    *demands(
        "jax.lax.linalg.lu_pivots_to_permutation", pivots=in_range(be.value_of("permutation_size"))
    ),
)

_INDICES = (
    *demands("jax.numpy.searchsorted", a=without_option("sorter", be.SORTED), sorter=be.sorts("a")),
    *demands("jax.numpy.digitize", bins=be.MONOTONIC),
    *demands("jax.numpy.{histogram,histogram_bin_edges,interp}", bins__xp=be.INCREASING),
    *demands("jax.scipy.interpolate.RegularGridInterpolator", points=be.INCREASING),
    *demands(
        "jax.numpy.{isin,intersect1d,setdiff1d,setxor1d}",
        element__test_elements__ar1__ar2=with_option("assume_unique", be.distinct()),
    ),
    *demands("jax.numpy.take", indices=with_option("unique_indices", be.distinct(_indexed_size))),
    *demands("jax.numpy.take", indices=with_option("indices_are_sorted", be.SORTED)),
    *demands(
        "jax.numpy.{take,take_along_axis,put_along_axis}",
        indices=when(_promises_bounds, in_range(_indexed_size, from_end=True)),
    ),
    *demands(
        "jax.lax.{gather,scatter*}",
        start_indices__scatter_indices=with_option("unique_indices", be.DISTINCT_COORDINATES),
    ),
    # Which of several writes to one place wins is not defined.
    *demands("jax.lax.scatter", scatter_indices=be.DISTINCT_COORDINATES),
    *demands("jax.numpy.put", ind=be.distinct(be.count_of("a"))),
    *demands("jax.numpy.put_along_axis", indices=be.distinct(_indexed_size, "axis")),
    *demands("jax.numpy.repeat", repeats=be.NON_NEGATIVE),
    *demands("jax.lax.select_n", which=in_range(lambda arguments: len(arguments["cases"]))),
    *demands("jax.lax.ragged_dot", group_sizes=be.shares_of(size_of("lhs"), exactly=False)),
)

_NUMBERS = (
    # Each element of these results mixes many inputs, in an order that is not defined.
    Precondition(
        expand("jax.numpy.fft.*fft{,2,n} jax.scipy.fft.* jax.lax.fft jax.scipy.signal.*"),
        "*",
        be.FINITE,
    ),
    *demands(
        "jax.numpy.{floor_divide,mod,fmod,remainder,divmod} jax.lax.{div,rem}",
        y__x2=when(be.all_integers(_OPERANDS), be.NON_ZERO),
    ),
    *demands("jax.{numpy,lax}.reciprocal", x=when(be.all_integers("x"), be.NON_ZERO)),
    *demands(
        "jax.numpy.pow{,er} jax.lax.pow", y__x2=when(be.all_integers(_OPERANDS), be.NON_NEGATIVE)
    ),
    *demands("jax.numpy.*{left,right}_shift jax.lax.shift_*", y__x2=be.within_width("x x1")),
    Precondition("jax.scipy.stats.*", "*", be.REAL),
    *demands("jax.nn.log1mexp jax.scipy.special.hyp1f1", a__b__x=be.NON_NEGATIVE),
    *demands("jax.scipy.special.sph_harm_y", n=be.at_most(be.value_of("n_max"))),
)

PRECONDITIONS = (*_LINEAR_ALGEBRA, *_INDICES, *_NUMBERS)
