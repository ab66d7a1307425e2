"""The other forms in which JAX can run a call."""

from __future__ import annotations

from collections.abc import Sequence

from deeprel.model.api import Api, ApiKind
from deeprel.model.expr import Tensor
from deeprel.model.relation import TwinForm, TwinStyle
from executor_svc.worker.run import applicability
from executor_svc.worker.run.twin import FORWARD_GRADIENT, GRADIENT, Twin
from executor_svc.worker.values import arrays

_FUNCTION = TwinStyle.FUNCTION


def _is_function(api: Api) -> bool:
    return api.kind is ApiKind.FUNCTION


def _promotes_like_numpy(tensors: Sequence[Tensor]) -> bool:
    """JAX has its own rules for mixed dtypes. Indices and masks take no part in them."""
    dtypes = {tensor.dtype for tensor in tensors}
    data = dtypes - {"int64", "bool"} if any(map(arrays.is_inexact, dtypes)) else dtypes
    return len(data) == 1 and not data & {"float16", "bfloat16"}


def _has_narrow_floats(tensors: Sequence[Tensor]) -> bool:
    """Integers are left to NumPy: a wider one changes the dtype that JAX computes in."""
    return applicability.any_narrow(
        [tensor for tensor in tensors if arrays.is_inexact(tensor.dtype)]
    )


TWINS = (
    Twin(
        TwinForm("reference", "numpy_reference", TwinStyle.REFERENCE),
        "than NumPy",
        _promotes_like_numpy,
        witness="NumPy",
    ),
    Twin(
        TwinForm("precision", "widened", TwinStyle.ALL_INPUTS),
        "in a wider dtype",
        _has_narrow_floats,
        every=2,
        witness="the wider dtype",
    ),
    Twin(
        TwinForm("gradient", "finite_differences", _FUNCTION, "gradient"),
        "in reverse mode",
        applicability.few_floats,
        _is_function,
        every=3,
        promises=GRADIENT,
    ),
    Twin(
        TwinForm("gradient", "forward_gradient", _FUNCTION, "finite_differences"),
        "in forward mode",
        applicability.few_floats,
        _is_function,
        every=13,
        promises=FORWARD_GRADIENT,
        plainer=("finite_differences",),
    ),
    Twin(
        TwinForm("gradient", "second_differences", _FUNCTION, "second_gradient"),
        "of the second order",
        applicability.few_floats,
        _is_function,
        every=29,
        promises=GRADIENT,
        rare=True,
        plainer=("finite_differences",),
    ),
    Twin(
        TwinForm("gradient", "forward_over_reverse", _FUNCTION, "second_differences"),
        "in forward-over-reverse mode",
        applicability.few_floats,
        _is_function,
        every=59,
        promises=FORWARD_GRADIENT,
        rare=True,
        plainer=("finite_differences", "second_differences"),
    ),
    Twin(TwinForm("batched", "vmapped", _FUNCTION), "under jax.vmap", wants=_is_function, every=5),
    # It is not marked slow, since the plain call is compiled too.
    Twin(
        TwinForm("compiled", "jitted", TwinStyle.TRANSFORM),
        "under jax.jit",
        wants=_is_function,
        every=37,
    ),
)
