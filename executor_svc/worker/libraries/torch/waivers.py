"""The differences that PyTorch documents."""

from __future__ import annotations

import numpy as np

from deeprel.model.contract import Which
from executor_svc.worker.oracle import waiver_conditions as it
from executor_svc.worker.oracle.predicates import named, read, shape_of
from executor_svc.worker.oracle.waiver_conditions import given, has, option, waiver
from executor_svc.worker.run.rules import Mismatch
from executor_svc.worker.values.arrays import Array

_DOCS = "https://docs.pytorch.org/docs/stable"
_BOTH = "torch.{,Tensor.}"
_INPUT = "input self"
_EMBEDDINGS = "torch.{,nn.functional.}embedding{,_bag}"


def _in_reverse_mode(mismatch: Mismatch) -> bool:
    return it.of_gradient(mismatch) and mismatch.contract.trusted is Which.RIGHT


def _looks_up_padding(mismatch: Mismatch) -> bool:
    padding, rows = mismatch.arguments["padding_idx"], len(given(mismatch, "weight"))
    return bool((given(mismatch, "indices input") == padding % rows).any())


def _sees_the_weight_change(mismatch: Mismatch) -> bool:
    """In another layout, such as an expanded one, a write to one row may reach the others."""
    contract = mismatch.contract
    is_relaid = contract.same_algorithm and contract.keeps_dtype and it.in_values(mismatch)
    return bool(is_relaid or it.of_gradient(mismatch) or it.changes("weight input")(mismatch))


def _has_a_singular_reflector(mismatch: Mismatch) -> bool:
    x, tau = given(mismatch, _INPUT), given(mismatch, "tau input2")
    squares = 1 + (np.abs(np.tril(x, -1)) ** 2).sum(-2)[..., : tau.shape[-1]]
    return bool((np.abs(tau * squares - 1) < 1e-3).any())


def _exceeds_max_norm(mismatch: Mismatch) -> bool:
    # embedding_bag still takes its first two arguments in either order.
    rows = given(mismatch, "weight")
    rows = (rows if rows.dtype.kind in "fc" else given(mismatch, "input")).astype("complex128")
    norms = np.linalg.norm(rows, mismatch.arguments.get("norm_type", 2), axis=-1)
    return not (norms <= 0.99 * mismatch.arguments["max_norm"]).all()


def _has_a_zero_window(mismatch: Mismatch) -> bool:
    arguments = mismatch.arguments
    powers = given(mismatch, "input").astype("float64") ** arguments["norm_type"]
    kernel = read(arguments["kernel_size"])
    stride = kernel if arguments.get("stride") is None else read(arguments["stride"])
    # The arguments do not say how many dimensions are pooled: all but the first one or two.
    for count in {powers.ndim - 1, powers.ndim - 2} & {1, 2, 3}:
        if {kernel.size, stride.size} <= {1, count}:
            sums = powers
            sizes, steps = np.resize(kernel, count), np.resize(stride, count)
            for axis, size, step in zip(range(-count, 0), sizes, steps):
                sums = _window_sums(sums, axis, size, step, bool(arguments.get("ceil_mode")))
            if (np.abs(sums) < 1e-12).any():
                return True
    return False


def _window_sums(x: Array, axis: int, size: int, step: int, partial: bool) -> Array:
    x = np.moveaxis(x, axis, 0)
    starts = range(0, len(x) if partial else len(x) - size + 1, step)
    sums = np.array([x[start : start + size].sum(0) for start in starts])
    return np.moveaxis(sums.reshape(len(starts), *x.shape[1:]), 0, axis)


def _shapes_differ(mismatch: Mismatch) -> bool:
    return shape_of(mismatch.arguments["src"]) != shape_of(mismatch.arguments["index"])


def _is_clamped(mismatch: Mismatch) -> bool:
    return bool((given(mismatch, "var") <= mismatch.arguments["eps"]).any())


def _is_near_zero(x: Array) -> Array:
    """Elsewhere the epsilon is lost in the mean square."""
    return (np.abs(x.astype("complex128")) ** 2).mean(-1) < 1e-2


def _is_certain(probs: Array) -> Array:
    return (
        (probs < 0.01) | (probs > 0.99) | (probs < 0.01 * np.atleast_1d(probs).sum(-1)[..., None])
    )


def _masks_a_whole_group(mismatch: Mismatch) -> bool:
    shape, dim = shape_of(mismatch.arguments["input"]), named(mismatch.arguments, "dim")
    mask = np.broadcast_to(given(mismatch, "mask"), shape)
    axes = tuple(read(dim).ravel().tolist()) if dim is not None and shape else ()
    return not mask.any(axes or None).all()


_GRADIENTS = (
    waiver(
        "gradient for Hermitian changes only",
        f"{_BOTH}cholesky torch.linalg.{{cholesky,cholesky_ex,eigh,eigvalsh}}"
        " torch.distributions.{MultivariateNormal,Wishart}",
        it.of_gradient,
        has("input self covariance_matrix precision_matrix scale_tril", it.can_leave_hermitian),
        source="A is assumed to be Hermitian (resp. symmetric), but this is not checked internally",
    ),
    waiver(
        "gradient with hermitian=True",
        "torch.linalg.pinv",
        it.of_gradient,
        option("hermitian"),
        has("input", it.has_off_diagonal),
        source="If hermitian=True, A is assumed to be Hermitian if complex or symmetric if real",
    ),
    waiver(
        "gradient for triangular changes of the factor only",
        f"{_BOTH}cholesky_solve",
        it.of_gradient,
        lambda mismatch: mismatch.path == (1,),
        has("input2", it.has_off_diagonal),
        source="L (Tensor): ... consisting of lower or upper triangular Cholesky decompositions",
    ),
    waiver(
        "backward for triangular changes of the factor only",
        f"{_BOTH}cholesky_inverse",
        _in_reverse_mode,
        has(_INPUT, it.can_leave_hermitian),
        source="L (Tensor): ... consisting of lower or upper triangular Cholesky decompositions",
    ),
    waiver(
        "no gradient at padding_idx",
        _EMBEDDINGS,
        it.of_gradient,
        _looks_up_padding,
        source="the entries at padding_idx do not contribute to the gradient",
    ),
    waiver(
        "gradient scaled by frequency",
        _EMBEDDINGS,
        it.of_gradient,
        option("scale_grad_by_freq"),
        has("indices input", it.has_repeats),
        source="this will scale gradients by the inverse of frequency of the words",
    ),
    waiver(
        "max_norm rescales the weight",
        "torch.nn.functional.embedding{,_bag}",
        _sees_the_weight_change,
        _exceeds_max_norm,
        source="Note: this will modify weight in-place.",
    ),
    waiver(
        "rounding to many decimals is inexact",
        f"{_BOTH}round torch.Tensor.round_",
        lambda mismatch: abs(mismatch.arguments["decimals"]) > 4 or it.not_finite(mismatch),
        lambda mismatch: it.widens(mismatch) or it.of_gradient(mismatch),
        source="This algorithm is fast but inexact and it can easily overflow",
    ),
    waiver(
        "initialisers run without autograd",
        "torch.nn.init.{constant,constant_,dirac,dirac_,eye,eye_,ones_,zeros_}",
        it.of_gradient,
        source="they all run in torch.no_grad() mode",
    ),
    waiver(
        "straight-through gradient",
        "torch.fake_quantize_per_{tensor,channel}_affine torch.fused_moving_avg_obs_fake_quant",
        it.of_gradient,
        lambda mismatch: mismatch.symptom == "values",
        source="Not documented, but its purpose: training passes the gradient through the steps.",
    ),
    waiver(
        "clamped variance",
        "torch.nn.functional.gaussian_nll_loss torch.nn.GaussianNLLLoss",
        it.of_gradient,
        _is_clamped,
        source="The clamping of var is ignored with respect to autograd",
    ),
    waiver(
        "zero gradient for a zero sum",
        "torch.nn.functional.lp_pool{1,2,3}d torch.nn.LPPool{1,2,3}d",
        it.of_gradient,
        _has_a_zero_window,
        source="If the sum of all inputs to the power of p is zero, the gradient is set to zero",
    ),
    waiver(
        "scatter's backward needs equal shapes",
        f"{_BOTH}scatter{{,_add,_reduce}} torch.Tensor.scatter{{,_add,_reduce}}_",
        it.of_gradient,
        _shapes_differ,
        source="The backward pass is implemented only for src.shape == index.shape.",
    ),
    waiver(
        "singular reflector",
        f"torch.linalg.householder_product {_BOTH}orgqr",
        it.of_gradient,
        _has_a_singular_reflector,
        source="Gradient computations are only well-defined if tau_i != 1 / ||a_i||^2.",
    ),
    waiver(
        "a step that changes direction",
        f"{_BOTH}nextafter torch.Tensor.nextafter_",
        it.of_gradient,
        lambda mismatch: np.any(given(mismatch, _INPUT) == given(mismatch, "other")),
        source=f"{_DOCS}/notes/autograd.html#gradients-for-non-differentiable-functions",
    ),
    waiver(
        "square root of a zero variance",
        "torch.masked.std",
        it.of_gradient,
        it.not_finite,
        it.without_spread("input", "dim"),
        source=f"{_DOCS}/notes/autograd.html#gradients-for-non-differentiable-functions",
    ),
)

_CHANGED_INPUTS = (
    waiver(
        "inplace=True",
        "torch.nn.functional.{celu,elu,hardsigmoid,hardswish,hardtanh,leaky_relu,mish,relu,relu6}"
        " torch.nn.functional.{rrelu,selu,silu,threshold,dropout{,1d,2d,3d}}"
        " torch.nn.functional.{,feature_}alpha_dropout",
        it.of_inputs,
        option("inplace"),
        source="inplace: can optionally do the operation in-place.",
    ),
    waiver(
        "running statistics are updated",
        "torch.{,native_,nn.functional.}batch_norm torch.{,nn.functional.}instance_norm",
        option("training use_input_stats"),
        it.changes("running_mean running_var"),
        source="during training this layer keeps running estimates of its computed mean",
    ),
)

_WIDTH = (
    waiver(
        "default cutoff of singular values",
        "torch.linalg.{pinv,matrix_rank,lstsq}",
        it.widens,
        it.unset("rtol rcond tol"),
        it.near_the_cutoff("input"),
        source="rcond is set to the machine precision of the dtype of A times max(m, n)",
    ),
    waiver(
        "default epsilon",
        "torch.{,nn.functional.}rms_norm torch.nn.RMSNorm",
        it.widens,
        it.unset("eps"),
        has("input x", _is_near_zero),
        source="If not specified, uses the machine epsilon of the computation (opmath) type",
    ),
    waiver(
        "probabilities are clamped by epsilon",
        "torch.distributions.{{,Continuous,Relaxed}Bernoulli,{,Negative}Binomial,Multinomial}"
        " torch.distributions.{{,OneHot,RelaxedOneHot}Categorical,OneHotCategoricalStraightThrough}"
        " torch.distributions.Geometric",
        it.widens,
        has("probs", _is_certain),
        source="The probabilities would be clamped between eps and 1 - eps",
    ),
)

_SPECIAL_VALUES = (
    waiver(
        "NaN is ignored",
        f"{_BOTH}{{nansum,nanmean,nanmedian,nanquantile,fmax,fmin}}",
        it.against_another_api,
        it.in_values,
        has("input self other", np.isnan),
        source="torch.mean will propagate the NaN to the output whereas torch.nanmean will ignore",
    ),
    waiver(
        "sign of NaN",
        f"{_BOTH}{{signbit,copysign}} torch.Tensor.copysign_",
        it.only_where("other input self", np.isnan),
        source="IEEE 754, 6.3: this standard does not interpret the sign of a NaN",
    ),
    waiver(
        "only stored entries are filled",
        "torch.{ones_like,full_like,fill,fill_,Tensor.fill_,nn.init.{constant,constant_,ones_}}",
        it.skips_zeros,
        it.only_where("input self tensor", it.is_zero),
        source="Not documented, but deliberate: https://github.com/pytorch/pytorch/pull/91703",
    ),
    waiver(
        "fully masked-out",
        "torch.masked.{amax,amin,argmax,argmin,logsumexp,mean,median,norm,prod,std,sum,var}"
        " torch.masked.{softmax,softmin,log_softmax,normalize}",
        it.in_values,
        _masks_a_whole_group,
        source="When all elements ... are ignored (fully masked-out), the corresponding element of"
        " the output tensor will have undefined value",
    ),
)

WAIVERS = (*_GRADIENTS, *_CHANGED_INPUTS, *_WIDTH, *_SPECIAL_VALUES)
