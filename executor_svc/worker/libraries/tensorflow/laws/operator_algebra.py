"""A batch of `LinearOperator`s, and a product of two, act as their dense matrices."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    listed,
    made,
    normal,
    one_of,
    options,
    positive,
    positive_definite,
)

laws = Laws(("complex128",))
_FLAG, _OPERATOR = (False, True), "tf.linalg.LinearOperator"


def operator_product(operator: Any, other: Any, settings: Any) -> Any:
    a, b = operator.to_dense(), other.to_dense()
    expected = tf.matmul(a, b, adjoint_a=settings["adjoint"], adjoint_b=settings["adjoint_arg"])
    return operator.matmul(other, **settings).to_dense(), expected


def operator_solution(operator: Any, other: Any, adjoint: bool) -> Any:
    expected = tf.linalg.inv(operator.to_dense(), adjoint) @ other.to_dense()
    return operator.solve(other, adjoint).to_dense(), expected


def adjoint_argument(operator: Any, x: Any, method: str, adjoint: bool) -> Any:
    a = operator.to_dense() if method == "matmul" else tf.linalg.inv(operator.to_dense())
    expected = tf.matmul(a, x, adjoint_a=adjoint, adjoint_b=True)
    return getattr(operator, method)(x, adjoint, adjoint_arg=True), expected


def added(operator: Any, x: Any) -> Any:
    return operator.add_to_tensor(x), operator.to_dense() + x


def batch_slice(operator: Any, index: Any) -> Any:
    part = slice(*index) if isinstance(index, list) else index
    return operator[part].to_dense(), operator.to_dense()[part]


def eigenvalues(operator: Any) -> Any:
    return np.sort(np.real(operator.eigvals())), np.linalg.eigvalsh(operator.to_dense())


def cholesky_factor(operator: Any) -> Any:
    return operator.cholesky().to_dense(), np.linalg.cholesky(operator.to_dense())


def _operator(name: str, *parts: Argument, **hints: Argument) -> Argument:
    return made(_OPERATOR + name, *parts, **hints)


_BLOCK = _operator("FullMatrix", normal("2 2 2"))
# Each is a batch of two matrices, 4 by 4.
_BATCHES = {
    "Diag": _operator("Diag", normal("2 4")),
    "FullMatrix": _operator("FullMatrix", normal("2 4 4")),
    "LowerTriangular": _operator("LowerTriangular", normal("2 4 4")),
    "Identity": _operator("Identity", 4, [2], "complex128"),
    "ScaledIdentity": _operator("ScaledIdentity", 4, normal("2")),
    "Householder": _operator("Householder", normal("2 4")),
    "Permutation": _operator("Permutation", [[1, 2, 3, 0], [2, 0, 1, 3]], "complex128"),
    "Circulant": _operator("Circulant", normal("2 4"), "complex128"),
    "Circulant2D": _operator("Circulant2D", normal("2 2 2"), "complex128"),
    "Circulant3D": _operator("Circulant3D", normal("2 1 4 1"), "complex128"),
    "Tridiag": _operator("Tridiag", normal("2 3 4")),
    "Kronecker": _operator("Kronecker", listed(_BLOCK, _BLOCK)),
    "BlockDiag": _operator("BlockDiag", listed(_BLOCK, _BLOCK)),
    "BlockLowerTriangular": _operator(
        "BlockLowerTriangular", listed(listed(_BLOCK), listed(_BLOCK, _BLOCK))
    ),
}
_DENSE = "differs from that of the dense matrix"
for _name, _own in _BATCHES.items():
    _api = _OPERATOR + _name
    _other = one_of(
        "other",
        of_its_class=_own,
        **{
            f"with_{name}": _BATCHES[name] for name in ("Diag", "ScaledIdentity", "LowerTriangular")
        },
    )
    laws.add(
        _api,
        f"`matmul` by an operator {_DENSE}",
        operator=_own,
        other=_other,
        settings=options(adjoint=_FLAG, adjoint_arg=_FLAG),
    )(operator_product)
    laws.add(_api, f"`solve` for an operator {_DENSE}", operator=_own, other=_other, adjoint=_FLAG)(
        operator_solution
    )
    laws.add(
        _api,
        f"the result with `adjoint_arg` {_DENSE}",
        operator=_own,
        x=normal("2 3 4"),
        method=("matmul", "solve"),
        adjoint=_FLAG,
    )(adjoint_argument)
    laws.add(_api, f"`add_to_tensor` {_DENSE}", operator=_own, x=normal("2 4 4"))(added)
    laws.add(_api, f"a slice {_DENSE}", operator=_own, index=(0, -1, [1, None], [None, None, -1]))(
        batch_slice
    )

_HINTS: dict[str, Any] = {"is_self_adjoint": True, "is_positive_definite": True}
_FULL = _operator("FullMatrix", positive_definite("2 2"), **_HINTS)
_DIAGONAL = _operator("Diag", positive("* 3"), **_HINTS)
_DEFINITE = {
    "Diag": _DIAGONAL,
    "ScaledIdentity": _operator("ScaledIdentity", 3, positive("*"), **_HINTS),
    "Circulant": _operator("Circulant", positive("* 4"), "complex128", **_HINTS),
    "Circulant2D": _operator("Circulant2D", positive("* 2 3"), "complex128", **_HINTS),
    "Kronecker": _operator("Kronecker", listed(_FULL, _DIAGONAL), **_HINTS),
    "BlockDiag": _operator("BlockDiag", listed(_FULL, _DIAGONAL), **_HINTS),
    "Inversion": _operator("Inversion", _FULL),
    "LowRankUpdate": _operator("LowRankUpdate", _DIAGONAL, normal("3 2"), **_HINTS),
}
for _name, _own in _DEFINITE.items():
    for _method, _law in (("eigvals", eigenvalues), ("cholesky", cholesky_factor)):
        laws.add(_OPERATOR + _name, f"`{_method}` {_DENSE}", draws.DOUBLE, operator=_own)(_law)
