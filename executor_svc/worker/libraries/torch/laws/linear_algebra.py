"""Factors give their matrix back, and solutions solve their equations."""

from __future__ import annotations

import functools
from typing import Any

import torch

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import any_matrix, matrix, normal, positive_definite

laws = Laws(draws.REAL_AND_COMPLEX)
_REBUILT, _SOLVES = (
    "the factors do not give the matrix back",
    "the result does not solve the system",
)
_SQUARE, _FLAG = matrix("* n n"), (False, True)


@laws.add("torch.linalg.cholesky", _REBUILT, a=positive_definite(), upper=_FLAG)
def cholesky(a: Any, upper: bool) -> Any:
    factor = torch.linalg.cholesky(a, upper=upper)
    return factor.mH @ factor if upper else factor @ factor.mH, a


@laws.add("torch.cholesky_inverse", "the result is no inverse", a=positive_definite(), upper=_FLAG)
def inverse_from_cholesky(a: Any, upper: bool) -> Any:
    factor = torch.linalg.cholesky(a, upper=upper)
    return torch.cholesky_inverse(factor, upper), torch.linalg.inv(a)


@laws.add("torch.cholesky_solve", _SOLVES, a=positive_definite(), b=normal("* n k"), upper=_FLAG)
def solves_with_cholesky(a: Any, b: Any, upper: bool) -> Any:
    return a @ torch.cholesky_solve(b, torch.linalg.cholesky(a, upper=upper), upper), b


@laws.add("torch.linalg.qr", _REBUILT, a=any_matrix(), mode=("reduced", "complete"))
def qr(a: Any, mode: str) -> Any:
    q, r = torch.linalg.qr(a, mode)
    return q @ q.mH @ q @ r.triu(), a


@laws.add("torch.geqrf torch.linalg.householder_product", _REBUILT, a=any_matrix("* n n"))
def householder(a: Any) -> Any:
    reflectors, tau = torch.geqrf(a)
    return torch.linalg.householder_product(reflectors, tau) @ reflectors.triu(), a


@laws.add(
    "torch.ormqr",
    "it differs from the product with Q",
    a=_SQUARE,
    b=normal("* n n"),
    left=(True, False),
    transpose=_FLAG,
)
def multiplies_by_q(a: Any, b: Any, left: bool, transpose: bool) -> Any:
    reflectors, tau = torch.geqrf(a)
    q = torch.linalg.householder_product(reflectors, tau)
    q = q.mH if transpose else q
    return torch.ormqr(reflectors, tau, b, left, transpose), q @ b if left else b @ q


@laws.add("torch.linalg.svd torch.linalg.svdvals", _REBUILT, a=any_matrix(), full=_FLAG)
def svd(a: Any, full: bool) -> Any:
    u, _, vh = torch.linalg.svd(a, full_matrices=full)
    s = torch.linalg.svdvals(a)
    return (u[..., : s.shape[-1]] * s[..., None, :]) @ vh[..., : s.shape[-1], :], a


@laws.add("torch.svd_lowrank", _REBUILT, is_random=True, a=matrix())
def svd_of_full_rank(a: Any) -> Any:
    u, s, v = torch.svd_lowrank(a, q=min(a.shape[-2:]))
    return (u * s[..., None, :]) @ v.mH, a


@laws.add("torch.linalg.eigh torch.linalg.eigvalsh", _REBUILT, a=draws.hermitian(), uplo=("L", "U"))
def eigh(a: Any, uplo: str) -> Any:
    half = a.tril() if uplo == "L" else a.triu()
    vectors = torch.linalg.eigh(half, uplo).eigenvectors
    return (vectors * torch.linalg.eigvalsh(half, uplo)[..., None, :]) @ vectors.mH, a


@laws.add("torch.linalg.eig", "A v differs from lambda v", a=_SQUARE)
def eig(a: Any) -> Any:
    values, vectors = torch.linalg.eig(a)
    return a.to(vectors.dtype) @ vectors, vectors * values[..., None, :]


@laws.add("torch.linalg.eigvals", "the eigenvalues do not add up to the trace", a=_SQUARE)
def trace(a: Any) -> Any:
    return torch.linalg.eigvals(a).sum(-1), a.diagonal(0, -2, -1).sum(-1)


@laws.add("torch.linalg.lu", _REBUILT, a=any_matrix())
def lu(a: Any) -> Any:
    p, lower, upper = torch.linalg.lu(a)
    return p @ lower @ upper, a


@laws.add("torch.lu_unpack torch.linalg.lu_factor_ex", _REBUILT, a=any_matrix())
def unpacked_lu(a: Any) -> Any:
    p, lower, upper = torch.lu_unpack(*torch.linalg.lu_factor_ex(a)[:2])
    return p @ lower @ upper, a


@laws.add(
    "torch.linalg.lu_solve torch.linalg.lu_factor",
    _SOLVES,
    a=_SQUARE,
    b=normal("* n n"),
    left=(True, False),
    adjoint=_FLAG,
)
def solves_with_lu(a: Any, b: Any, left: bool, adjoint: bool) -> Any:
    x = torch.linalg.lu_solve(*torch.linalg.lu_factor(a), b, left=left, adjoint=adjoint)
    a = a.mH if adjoint else a
    return a @ x if left else x @ a, b


@laws.add(
    "torch.linalg.ldl_solve torch.linalg.ldl_factor",
    _SOLVES,
    a=positive_definite(),
    b=normal("* n k"),
)
def solves_with_ldl(a: Any, b: Any) -> Any:
    factors = torch.linalg.ldl_factor(a, hermitian=True)
    return a @ torch.linalg.ldl_solve(*factors, b, hermitian=True), b


@laws.add("torch.linalg.solve", _SOLVES, a=_SQUARE, b=normal("* n n"), left=(True, False))
def solves(a: Any, b: Any, left: bool) -> Any:
    x = torch.linalg.solve(a, b, left=left)
    return a @ x if left else x @ a, b


@laws.add(
    "torch.linalg.solve_triangular",
    _SOLVES,
    a=_SQUARE,
    b=normal("* n n"),
    upper=_FLAG,
    left=(True, False),
    adjoint=_FLAG,
)
def solves_triangular(a: Any, b: Any, upper: bool, left: bool, adjoint: bool) -> Any:
    a = a.mH if adjoint else a
    x = torch.linalg.solve_triangular(a, b, upper=upper, left=left)
    a = a.triu() if upper else a.tril()
    return a @ x if left else x @ a, b


@laws.add(
    "torch.linalg.lstsq",
    "the solution differs from that by the pseudoinverse",
    a=any_matrix(),
    b=normal("* m k"),
    driver=("gelsy", "gelsd", "gelss"),
)
def least_squares(a: Any, b: Any, driver: str) -> Any:
    solution = torch.linalg.lstsq(a, b, rcond=1e-4, driver=driver).solution
    return solution, torch.linalg.pinv(a, rtol=1e-4) @ b


@laws.add("torch.linalg.pinv", "A pinv(A) A differs from A", a=any_matrix())
def pseudoinverse(a: Any) -> Any:
    return a @ torch.linalg.pinv(a, rtol=1e-5) @ a, a


@laws.add(
    "torch.linalg.matrix_exp",
    "exp(A) differs from exp(A / 2) squared",
    a=draws.scaled("* n n", (1, 1e-4, 0.05, 4)),
)
def exponential(a: Any) -> Any:
    half = torch.linalg.matrix_exp(a / 2)
    return torch.linalg.matrix_exp(a), half @ half


@laws.add("torch.linalg.slogdet", "it differs from the singular values", a=_SQUARE)
def log_determinant(a: Any) -> Any:
    return torch.linalg.slogdet(a).logabsdet, torch.linalg.svdvals(a).log().sum(-1)


@laws.add(
    "torch.linalg.matrix_norm",
    "it differs from the singular values",
    a=any_matrix(),
    order=(2, "nuc", "fro"),
)
def norm_from_singular_values(a: Any, order: Any) -> Any:
    s = torch.linalg.svdvals(a)
    expected = {2: s[..., 0], "nuc": s.sum(-1), "fro": s.square().sum(-1).sqrt()}[order]
    return torch.linalg.matrix_norm(a, order), expected


@laws.add(
    "torch.linalg.cond",
    "it is not the product of two norms",
    a=_SQUARE,
    p=(2, 1, -1, -2, "fro", "nuc"),
)
def condition_number(a: Any, p: Any) -> Any:
    norms = [torch.linalg.matrix_norm(m, p) for m in (a, torch.linalg.inv(a))]
    return torch.linalg.cond(a, p), norms[0] * norms[1]


@laws.add(
    "torch.linalg.eigh",
    "the gradient through its factors is not that of the matrix",
    a=draws.hermitian(),
    w=draws.hermitian(),
)
def gradient_of_eigh(a: Any, w: Any) -> Any:
    values, vectors = torch.linalg.eigh(a.requires_grad_())
    rebuilt = (vectors * values[..., None, :]) @ vectors.mH
    return torch.autograd.grad(rebuilt, a, w)[0], w


for _name in ("qr", "lu"):

    @laws.add(
        f"torch.linalg.{_name}",
        "the derivative of its factors' product is not that of the matrix",
        decompose=draws.named(f"torch.linalg.{_name}"),
        a=matrix(),
        w=normal("* m n"),
        mode=("reverse", "forward"),
    )
    def derivative_of_product(decompose: Any, a: Any, w: Any, mode: str) -> Any:
        rebuild = lambda x: functools.reduce(torch.matmul, decompose(x))
        if mode == "forward":
            actual = torch.func.jvp(rebuild, (a,), (w,))[1]
        else:
            (actual,) = torch.func.vjp(rebuild, a)[1](w)
        return actual, w


@laws.add(
    "torch.linalg.svd",
    "the derivative of its factors' product is not that of the matrix",
    a=normal("* m n"),
    w=normal("* m n"),
    mode=("reverse", "forward"),
)
def derivative_of_svd(a: Any, w: Any, mode: str) -> Any:
    product = lambda u, s, vh: (u * s[..., None, :]) @ vh
    rebuild = lambda x: product(*torch.linalg.svd(x, full_matrices=False))
    if mode == "forward":
        actual = torch.func.jvp(rebuild, (a,), (w,))[1]
    else:
        (actual,) = torch.func.vjp(rebuild, a)[1](w)
    return actual, w


@laws.add(
    "torch.linalg.cholesky",
    "the derivative of its factors' product is not that of the matrix",
    a=positive_definite(),
    w=draws.hermitian(),
    upper=_FLAG,
    mode=("reverse", "forward"),
)
def derivative_of_cholesky(a: Any, w: Any, upper: bool, mode: str) -> Any:
    product = lambda f: f.mH @ f if upper else f @ f.mH
    rebuild = lambda x: product(torch.linalg.cholesky(x, upper=upper))
    if mode == "forward":
        actual = torch.func.jvp(rebuild, (a,), (w,))[1]
    else:
        (actual,) = torch.func.vjp(rebuild, a)[1](w)
    return actual, w


for _solver, _factoring in (
    ("cholesky_solve", "cholesky"),
    ("linalg.lu_solve", "lu_factor"),
):

    @laws.add(
        f"torch.{_solver}",
        "its derivative in forward mode is not that of the inverse",
        factor=draws.named(f"torch.linalg.{_factoring}"),
        solve=draws.named(f"torch.{_solver}"),
        a=positive_definite(),
        w=draws.hermitian(),
        b=draws.one_of("right side", a_batch=normal("* n k"), one_for_all=normal("n 7")),
    )
    def derivative_of_solution(factor: Any, solve: Any, a: Any, w: Any, b: Any) -> Any:
        given = lambda f: (*f, b) if isinstance(f, tuple) else (b, f)
        actual = torch.func.jvp(lambda x: solve(*given(factor(x))), (a,), (w,))[1]
        return actual, torch.func.jvp(lambda x: torch.linalg.inv(x) @ b, (a,), (w,))[1]
