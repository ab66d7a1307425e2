"""The preconditions, free choices and documented differences of JAX's APIs."""

import numpy as np

from executor_svc.worker.libraries.jax.preconditions import PRECONDITIONS
from executor_svc.worker.oracle import canonical_forms as forms
from executor_svc.worker.oracle import waiver_conditions as it
from executor_svc.worker.oracle.api_lists import expand
from executor_svc.worker.oracle.predicates import read
from executor_svc.worker.oracle.waiver_conditions import has, waiver
from executor_svc.worker.run.rules import Freedom, Mismatch, Rules

_ALL = "jax.{numpy,scipy,lax}.linalg"
_FREEDOMS = (
    (f"{_ALL}.svd", "signs of the singular vectors", forms.svd("ush")),
    (f"{_ALL}.eigh jax.scipy.linalg.eigh_tridiagonal", "signs of the eigenvectors", forms.eigh),
    ("jax.numpy.linalg.eig{,vals} jax.lax.linalg.eig", "order of the eigenvalues", forms.eig),
    (f"{_ALL}.qr", "signs of the factors", forms.qr),
    ("jax.scipy.linalg.lu", "choice of pivots", forms.lu),
    ("jax.scipy.linalg.lu_factor jax.lax.linalg.lu", "choice of pivots", forms.packed_lu(0)),
    ("jax.{scipy,lax}.linalg.schur jax.scipy.linalg.hessenberg", "basis", forms.similarity),
    ("jax.numpy.linalg.lstsq", "choice among equally good solutions", forms.least_squares),
    ("jax.numpy.roots", "order of the roots", forms.as_set),
    ("jax.numpy.unique_values", "order of the values", forms.as_set),
    ("jax.numpy.partition", "order within the parts", forms.partition),
    ("jax.numpy.argpartition", "order within the parts", forms.argpartition),
)


def _samples_beyond_the_edge(mismatch: Mismatch) -> bool:
    given = mismatch.arguments
    rows = given["coordinates"]
    rows = [read(row) for row in rows] if type(rows) in (list, tuple) else read(rows)
    is_beyond = (((x < 0) | (x > size - 1)).any() for x, size in zip(rows, given["input"].shape))
    return given.get("mode", "constant") in ("constant", "wrap") and any(is_beyond)


_WAIVERS = (
    waiver(
        "gradient for Hermitian changes only",
        f"{_ALL}.{{cholesky,eigh}} jax.numpy.linalg.eigvalsh jax.scipy.linalg.cho_factor",
        it.of_gradient,
        lambda mismatch: not mismatch.arguments.get("symmetrize_input"),
        has("a x", it.has_off_diagonal),
        source="symmetrize_input: if True (default) then input is symmetrized, which leads to"
        " better behavior under automatic differentiation.",
    ),
    waiver(
        "the gradient is stopped",
        "jax.lax.stop_gradient",
        it.of_gradient,
        lambda mismatch: any(not read(side).any() for side in (mismatch.left, mismatch.right)),
        source="stop_gradient prevents the flow of gradients",
    ),
    waiver(
        "straight-through gradient",
        "jax.lax.reduce_precision",
        it.of_gradient,
        lambda mismatch: mismatch.arguments["mantissa_bits"] < 52,
        source="https://www.openxla.org/xla/operation_semantics#reduceprecision",
    ),
    waiver(
        "default cutoff of singular values",
        "jax.numpy.linalg.{pinv,matrix_rank,lstsq}",
        it.widens,
        it.unset("rtol rcond tol"),
        it.near_the_cutoff("a M"),
        source="The default is determined based on the floating point precision of the dtype.",
    ),
    waiver(
        "spacing of the dtype",
        "jax.numpy.spacing",
        it.widens,
        it.in_values,
        source="Return the spacing between x and the next adjacent number.",
    ),
    waiver(
        "other modes beyond the edge",
        "jax.scipy.ndimage.map_coordinates",
        lambda mismatch: mismatch.contract.outside,
        it.in_values,
        _samples_beyond_the_edge,
        source="'constant' mode in JAX behaves as 'grid-constant' mode in SciPy.",
    ),
    waiver(
        "NaN is ignored",
        "jax.numpy.nan{argmax,argmin,cumprod,cumsum,max,mean,median,min,percentile,prod}"
        " jax.numpy.{nan{quantile,std,sum,var},fmax,fmin}",
        it.against_another_api,
        it.in_values,
        has("a x1 x2", np.isnan),
        source="Return the sum of the array elements along a given axis, ignoring NaNs.",
    ),
)

RULES = Rules(
    PRECONDITIONS,
    tuple(Freedom(expand(apis), phrase, form) for apis, phrase, form in _FREEDOMS),
    _WAIVERS,
    # https://docs.jax.dev/en/latest/notebooks/Common_Gotchas_in_JAX.html
    flushes_subnormals=True,
)
