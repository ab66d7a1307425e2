"""Hand-written derivative rules, under their options, against a central difference."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import jax.scipy.spatial.transform
import jax.scipy.special
import numpy as np

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    named,
    normal,
    options,
    whole,
)

laws = Laws(("float64", "complex128"))
_FLAG, _DIFFERS = (False, True), "its derivative differs from a central difference"


def slope(function: Any, x: Any, w: Any, settings: Any) -> Any:
    def flat(t: Any) -> Any:
        return jnp.concatenate([part.ravel() for part in jax.tree.leaves(function(t, **settings))])

    both = jax.jit(lambda t, dt: jax.jvp(flat, [t], [dt]))
    x, w = np.array(x), np.array(w)
    above, below = (np.array(both(x + step * w, w)[0]) for step in (1e-6, -1e-6))
    expected = (above - below) / 2e-6
    return both(x, w)[1], expected, 1e-4 * (1 + np.abs(expected).max())


# No entry is zero, where the sign of a reflection would jump.
for _variant, _shape in (("tall", "4 2"), ("wide", "2 4")):
    laws.add(
        "jax.lax.linalg.qr jax.scipy.linalg.qr",
        _DIFFERS,
        dtypes=draws.DOUBLE,
        variant=_variant,
        function=named("jax.lax.linalg.qr"),
        x=between(0.1, 9, _shape),
        w=normal(_shape),
        settings=options(pivoting=_FLAG, full_matrices=_FLAG),
    )(slope)

for _api, _x, _settings in (
    ("jax.numpy.linalg.cholesky", draws.positive_definite("3 3"), options(upper=_FLAG)),
    (
        "jax.numpy.linalg.eigvalsh",
        draws.hermitian("3 3"),
        options(UPLO=("L", "U"), symmetrize_input=(True, False)),
    ),
):

    @laws.add(_api, _DIFFERS, function=named(_api), a=_x, w=normal("3 3"), settings=_settings)
    def matrix_slope(function: Any, a: Any, w: Any, settings: Any) -> Any:
        flat = lambda t: jnp.hstack(
            [part.ravel() for part in jax.tree.leaves(function(t, **settings))]
        )
        a, w = np.array(a), np.array(w) * np.abs(a).max()
        both = jax.jit(lambda t: jax.jvp(flat, [t], [w]))
        above, below = (np.array(both(a + step * w)[0]) for step in (1e-6, -1e-6))
        expected = (above - below) / 2e-6
        return both(a)[1], expected, 1e-4 * np.abs(expected).max()


@laws.add(
    "jax.numpy.linalg.eigh",
    "the derivative of its factors' product is not that of the matrix",
    dtypes=("float32", "float64", "complex64"),
    a=normal("3 3"),
    w=normal("3 3"),
    scale=(1.0, 1e-4, 1e4, 1e8),
)
def derivative_of_eigh(a: Any, w: Any, scale: float) -> Any:
    a, w = (np.array(t) + np.array(t).conj().T for t in (a, w))
    factors, slopes = jax.jvp(jnp.linalg.eigh, [a * scale], [w])
    (s, v), (ds, dv) = map(np.array, factors), map(np.array, slopes)
    half = dv * s @ v.conj().T
    return half + half.conj().T + v * ds @ v.conj().T, w, 1e-2


@laws.add(
    "jax.lax.linalg.triangular_solve",
    _DIFFERS,
    x=normal("2 3 3"),
    w=normal("2 3 3"),
    settings=options(
        left_side=_FLAG, lower=_FLAG, transpose_a=_FLAG, conjugate_a=_FLAG, unit_diagonal=_FLAG
    ),
)
def triangular_slope(x: Any, w: Any, settings: Any) -> Any:
    solve = lambda t: jax.lax.linalg.triangular_solve(t[0] + 6 * np.eye(3), t[1], **settings)
    both, x, w = jax.jit(lambda t: jax.jvp(solve, [t], [w])), np.array(x), np.array(w)
    return both(x)[1], np.subtract(both(x + 1e-6 * w)[0], both(x - 1e-6 * w)[0]) / 2e-6, 1e-4


@laws.add(
    "jax.scipy.special.logsumexp",
    "its gradient in the weights is not exp(a - result)",
    dtypes=draws.DOUBLE,
    a=normal("5"),
    b=whole(0, 3, "5", ""),
)
def slope_in_weights(a: Any, b: Any) -> Any:
    b = np.array(b) + np.eye(5)[0]
    return jax.grad(lambda t: jax.scipy.special.logsumexp(a, b=t))(b), np.exp(a) / np.dot(
        b, np.exp(a)
    )


@laws.add(
    "jax.scipy.spatial.transform.Rotation",
    "the derivative of a round trip through a rotation vector is not 1",
    dtypes=draws.DOUBLE,
    x=between(-1, 1, "3"),
    w=normal("3"),
    length=(1.0, 1e-4, 0.0),
)
def rotation_vector_slope(x: Any, w: Any, length: float) -> Any:
    back = lambda t: jax.scipy.spatial.transform.Rotation.from_rotvec(t).as_rotvec()
    return jax.jvp(back, [x * length], [w])[1], w
