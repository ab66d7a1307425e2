"""What PyTorch's documentation, or the mathematics, demands of arguments."""

from __future__ import annotations

import math

from deeprel.model.expr import Arguments, tensors_in
from executor_svc.worker.oracle import matrix_requirements as matrix
from executor_svc.worker.oracle import requirements as be
from executor_svc.worker.oracle.api_lists import demands, expand
from executor_svc.worker.oracle.predicates import (
    named,
    read,
    shape_of,
    when,
    with_option,
    without_option,
)
from executor_svc.worker.oracle.requirements import count_of, in_range, size_of
from executor_svc.worker.run.rules import Precondition

_BOTH = "torch.{,Tensor.}"
_INPUT = "input self"
_CHOLESKY = f"{_BOTH}cholesky torch.linalg.cholesky{{,_ex}}"
_SCATTER = f"{_BOTH}scatter{{,_add,_reduce}} torch.Tensor.scatter{{,_add,_reduce}}_"
_CTC = "torch.{,nn.functional.}ctc_loss torch.nn.CTCLoss"
_BAGS = "torch.{,nn.functional.}embedding_bag torch.nn.EmbeddingBag"
_UNPOOL = "torch.nn.functional.max_unpool?d torch.nn.MaxUnpool?d"
_CONVOLUTIONS = (
    "torch.nn.functional.conv{,_transpose}?d torch.convolution torch.nn.{,Lazy}Conv{,Transpose}?d"
    " torch.nn.grad.conv?d_{input,weight}"
)
_OTHER_WINDOWS = "torch.nn.functional.{max_pool?d*,fold,unfold} torch.nn.{MaxPool?d,Fold,Unfold}"
_CROSS_ENTROPY = "torch.nn.functional.cross_entropy torch.nn.CrossEntropyLoss"
_BCE = (
    "torch.nn.functional.binary_cross_entropy{,_with_logits} torch.nn.BCE{,WithLogits}Loss"
    " torch.binary_cross_entropy_with_logits"
)


def _classes(arguments: Arguments) -> int:
    shape = shape_of(arguments["input"])
    return shape[1 if len(shape) > 1 else 0]


def _has_soft_targets(arguments: Arguments) -> bool:
    return bool(read(arguments["target"]).dtype.kind == "f")


def _meets_padding(arguments: Arguments) -> bool:
    padding = arguments.get("padding", 0)
    return bool(arguments.get("transposed") or padding == "same" or read(padding).any())


def _is_spectral(arguments: Arguments) -> bool:
    is_of_matrix = len(shape_of(named(arguments, _INPUT))) > 1
    return is_of_matrix and named(arguments, "ord p") in (2, -2, "nuc")


def _diagonal_elements(arguments: Arguments) -> int:
    shape = shape_of(arguments["LU_data"])
    return math.prod(shape[:-2]) * min(shape[-2:])


def _on_bool(arguments: Arguments) -> bool:
    return bool(read(named(arguments, _INPUT)).dtype.kind == "b")


_LINEAR_ALGEBRA = (
    # The notes on numerical accuracy: with infinity or NaN, the back ends "may return a tensor
    # with non-finite values, or raise an exception, or even segfault".
    Precondition(
        expand(
            "torch.linalg.{cholesky*,cond,det,eig*,householder_product,inv*,ldl_*,lstsq,lu*}"
            " torch.linalg.{matrix_exp,matrix_power,matrix_rank,pinv,qr,slogdet,solve*,svd*}"
            " torch.linalg.tensor{inv,solve} torch.{lu_unpack,nuclear_norm,lobpcg,*_lowrank}"
            f" {_BOTH}{{cholesky*,det,geqrf,inverse,logdet,lu,lu_solve,matrix_exp,matrix_power}}"
            f" {_BOTH}{{orgqr,ormqr,pinverse,qr,slogdet,svd,triangular_solve}}"
        ),
        "*",
        be.FINITE,
        may_crash=True,
    ),
    Precondition(
        expand("torch.linalg.{,matrix_}norm"),
        "input",
        when(_is_spectral, be.FINITE),
        may_crash=True,
    ),
    *demands(_CHOLESKY, input__self=matrix.POSITIVE_DEFINITE),
    # These read one triangle, so the other may hold anything.
    *demands("torch.linalg.eig{h,valsh}", input=matrix.REAL_DIAGONAL),
    *demands(f"{_BOTH}cholesky_inverse", input__self=matrix.POSITIVE_DIAGONAL),
    *demands(f"{_BOTH}cholesky_inverse", input__self=with_option("upper", matrix.UPPER)),
    *demands(f"{_BOTH}cholesky_inverse", input__self=without_option("upper", matrix.LOWER)),
    *demands(f"{_BOTH}cholesky_solve", input2=matrix.POSITIVE_DIAGONAL),
    *demands(f"{_BOTH}cholesky_solve", input2=with_option("upper", matrix.UPPER)),
    *demands(f"{_BOTH}cholesky_solve", input2=without_option("upper", matrix.LOWER)),
    *demands(
        "torch.linalg.{pinv,matrix_rank,ldl_factor,ldl_factor_ex}",
        input=with_option("hermitian", matrix.HERMITIAN),
    ),
    *demands("torch.linalg.ldl_factor{,_ex}", input=without_option("hermitian", matrix.SYMMETRIC)),
    *demands("torch.linalg.ldl_solve", pivots=be.BLOCK_PIVOTS, LD=matrix.NON_ZERO_DIAGONAL),
    *demands(
        f"torch.linalg.{{inv,inv_ex,solve,solve_ex,slogdet}} {_BOTH}{{inverse,logdet,slogdet}}",
        A__input__self=matrix.INVERTIBLE,
    ),
    *demands(
        f"torch.linalg.matrix_power {_BOTH}matrix_power",
        input__self=when(lambda arguments: arguments["n"] < 0, matrix.INVERTIBLE),
    ),
    *demands("torch.linalg.cond", input=matrix.FULL_RANK),
    *demands(
        "torch.linalg.lstsq",
        input=when(lambda arguments: arguments["driver"] == "gels", matrix.FULL_RANK),
    ),
    *demands(
        "torch.linalg.solve_triangular",
        input=without_option("unitriangular", matrix.NON_ZERO_DIAGONAL),
    ),
    *demands(
        f"{_BOTH}triangular_solve", A=without_option("unitriangular", matrix.NON_ZERO_DIAGONAL)
    ),
    *demands(f"torch.linalg.lu_solve {_BOTH}lu_solve", LU__LU_data=matrix.NON_ZERO_DIAGONAL),
    *demands(
        f"torch.linalg.lu_solve {_BOTH}lu_solve torch.lu_unpack",
        pivots__LU_pivots=in_range(size_of("LU LU_data", -2), 1),
    ),
    *demands("torch.lu_unpack", LU_pivots=be.one_for_each(_diagonal_elements, "diagonal element")),
)

_INDICES = (
    *demands(
        "torch.searchsorted",
        sorted_sequence=without_option("sorter", be.SORTED),
        sorter=be.sorts("sorted_sequence"),
    ),
    *demands("torch.bucketize", boundaries=be.SORTED),
    *demands(
        f"{_BOTH}histogram torch.histogramdd",
        bins=when(lambda arguments: tensors_in(arguments["bins"]), be.INCREASING),
    ),
    *demands("torch.isin", elements__test_elements=with_option("assume_unique", be.distinct())),
    *demands(
        f"{_SCATTER} {_BOTH}{{gather,index_select,index_add,index_copy,index_reduce}}"
        " torch.Tensor.index_{add,copy,reduce}_",
        index=in_range(size_of(_INPUT, "dim")),
    ),
    *demands(
        f"{_BOTH}index_fill torch.Tensor.index_fill_",
        index=in_range(size_of(_INPUT, "dim"), from_end=True),
    ),
    *demands(
        f"{_BOTH}{{put,take}} torch.Tensor.put_", index=in_range(count_of(_INPUT), from_end=True)
    ),
    *demands(_SCATTER, src=be.same_rank("index")),
    # Which of several writes to one place wins is not defined.
    *demands(
        f"{_BOTH}scatter torch.Tensor.scatter_",
        index=with_option("src", without_option("reduce", be.distinct(axis="dim"))),
    ),
    *demands(f"{_BOTH}index_copy torch.Tensor.index_copy_", index=be.distinct()),
    *demands(
        f"{_BOTH}put torch.Tensor.put_",
        index=without_option("accumulate", be.distinct(count_of(_INPUT))),
    ),
    *demands(f"{_BOTH}index_put{{,_}}", indices=without_option("accumulate", be.DISTINCT_POINTS)),
    *demands("torch.polar", abs=be.NON_NEGATIVE),
    *demands(_UNPOOL, indices=be.NON_NEGATIVE),
    *(
        precondition
        for n in (1, 2, 3)
        for precondition in demands(
            f"torch.nn.{{MaxUnpool,functional.max_unpool}}{n}d", indices=be.distinct_in_channel(n)
        )
    ),
    *demands("torch.embedding{,_bag}", indices=in_range(size_of("weight"))),
    *demands("torch.nn.functional.embedding{,_bag}", input=in_range(size_of("weight"))),
    # It still takes its first two arguments in the other order, with a warning.
    *demands("torch.nn.functional.embedding_bag", input=be.INTEGERS),
    *demands("torch.nn.Embedding{,Bag}", input=in_range(be.value_of("num_embeddings"))),
    *demands(_BAGS, offsets=be.offsets(count_of("indices input"))),
    *demands(
        _BAGS,
        offsets=with_option(
            "include_last_offset", be.offsets(count_of("indices input"), to_the_end=True)
        ),
    ),
    *demands(
        "torch.segment_reduce",
        offsets=be.offsets(size_of("data", "axis")),
        lengths=be.shares_of(size_of("data", "axis")),
    ),
    *demands(
        "torch.sparse_coo_tensor", indices=be.coordinates_in(lambda given: given["size"], axis=0)
    ),
    *demands(
        "torch.sparse_{csr,csc,bsr,bsc,compressed}_tensor",
        crow_indices__ccol_indices__compressed_indices=be.offsets(
            size_of("col_indices row_indices plain_indices", -1), to_the_end=True
        ),
        col_indices__row_indices__plain_indices=be.NON_NEGATIVE,
    ),
    *demands(
        "torch.nn.utils.rnn.pack_padded_sequence",
        lengths=be.at_most(lambda given: shape_of(given["input"])[bool(given["batch_first"])], 1),
    ),
    *demands(
        "torch.nn.utils.rnn.pack_padded_sequence",
        lengths=with_option("enforce_sorted", be.DESCENDING),
    ),
    *demands("torch.nn.utils.rnn.PackedSequence", sorted_indices__unsorted_indices=be.PERMUTATION),
)

_LOSSES = (
    *demands(
        f"{_CROSS_ENTROPY} torch.nn.functional.nll_loss torch.nn.NLLLoss{{,2d}}",
        target=in_range(_classes, but="ignore_index"),
    ),
    *demands(_CROSS_ENTROPY, target=when(_has_soft_targets, be.UNIT_INTERVAL)),
    *demands(_BCE, target=be.UNIT_INTERVAL),
    *demands("torch.nn.functional.binary_cross_entropy torch.nn.BCELoss", input=be.UNIT_INTERVAL),
    *demands(
        "torch.nn.functional.multilabel_soft_margin_loss torch.nn.MultiLabelSoftMarginLoss",
        target=be.BINARY,
    ),
    *demands(
        "torch.{,nn.functional.}{hinge_embedding,cosine_embedding,margin_ranking}_loss"
        " torch.nn.functional.soft_margin_loss"
        " torch.nn.{HingeEmbedding,CosineEmbedding,MarginRanking,SoftMargin}Loss",
        target=be.SIGNS,
    ),
    *demands(
        "torch.nn.functional.multi_margin_loss torch.nn.MultiMarginLoss",
        target=in_range(size_of("input", -1)),
    ),
    *demands(
        "torch.nn.functional.multilabel_margin_loss torch.nn.MultiLabelMarginLoss",
        target=in_range(lambda arguments: shape_of(arguments["input"])[-1] + 1, -1),
    ),
    *demands(
        "torch.{,nn.functional.}kl_div torch.nn.KLDivLoss",
        target=without_option("log_target", be.NON_NEGATIVE),
    ),
    *demands(
        "torch.{,nn.functional.}poisson_nll_loss torch.nn.PoissonNLLLoss", target=be.NON_NEGATIVE
    ),
    *demands("torch.nn.functional.gaussian_nll_loss torch.nn.GaussianNLLLoss", var=be.NON_NEGATIVE),
    *demands(
        f"{_BCE} torch.{{,nn.functional.}}{{hinge_embedding_loss,kl_div}}"
        " torch.nn.functional.{l1,mse,smooth_l1,huber,soft_margin,multilabel_soft_margin}_loss"
        " torch.nn.{L1,MSE,SmoothL1,Huber,SoftMargin,MultiLabelSoftMargin,HingeEmbedding}Loss"
        " torch.nn.KLDivLoss",
        target=be.same_shape("input"),
    ),
    *demands(
        _CTC,
        targets=be.labels(size_of("log_probs", -1), "blank"),
        input_lengths=be.at_most(size_of("log_probs")),
        target_lengths=be.at_most(size_of("targets", -1)),
    ),
)

_NUMBERS = (
    # Each element of these results mixes all inputs, in an order that is not defined.
    *demands("torch.fft.{,i}{,r,h}fft{,2,n} torch.{,Tensor.}{,i}stft", input__self=be.FINITE),
    *demands(
        "torch.{fake_,}quantize_per_* torch.fused_moving_avg_obs_fake_quant",
        input=be.FINITE,
        scale__scales=be.POSITIVE,
    ),
    # A back end may multiply the zeros of the padding by the weight, or skip them.
    *demands(
        "torch.nn.functional.conv?d torch.{,mkldnn_}convolution",
        weight=when(_meets_padding, be.FINITE),
    ),
    # A window's points and steps are a positive distance apart. Not every back end checks that.
    *demands(_CONVOLUTIONS, stride__dilation=be.POSITIVE),
    *demands(_OTHER_WINDOWS, dilation=be.POSITIVE),
    *demands("torch.nn.functional.conv_transpose?d torch.nn.grad.conv?d_input", weight=be.FINITE),
    *demands("torch.nn.grad.conv?d_weight", grad_output=when(_meets_padding, be.FINITE)),
    *demands(
        f"torch.special.multigammaln {_BOTH}mvlgamma torch.Tensor.mvlgamma_",
        input__self=be.above(lambda arguments: (arguments["p"] - 1) / 2, "above (p - 1) / 2"),
    ),
    *demands(
        f"{_BOTH}{{add,addr}} torch.Tensor.{{add,addr}}_", alpha__beta=when(_on_bool, be.BINARY)
    ),
    *demands(
        "torch.{,native_,nn.functional.}batch_norm torch.{,nn.functional.}instance_norm",
        weight__bias__running_mean__running_var=be.one_for_each(size_of("input", 1), "channel"),
        running_var=be.NON_NEGATIVE,
    ),
    *demands(
        "torch.{,native_,nn.functional.}{batch,group,layer}_norm"
        " torch.{,nn.functional.}{instance,rms}_norm"
        " torch.nn.{BatchNorm?d,InstanceNorm?d,GroupNorm,LayerNorm,RMSNorm}",
        eps=be.NON_NEGATIVE,
    ),
    *demands(
        "torch.distributions.[A-Z]*",
        loc__scale__rate__df__df1__df2__concentration__concentration0__concentration1=be.FINITE,
        rate__df__df1__df2__concentration0__concentration1__temperature__cov_diag=be.POSITIVE,
        covariance_matrix__precision_matrix=matrix.POSITIVE_DEFINITE,
        scale_tril=matrix.POSITIVE_DIAGONAL,
        total_count=be.WHOLE,
        probs=be.NON_NEGATIVE,
    ),
    *demands("torch.distributions.{MultivariateNormal,Wishart}", scale_tril=matrix.LOWER),
    *demands(
        "torch.distributions.{Cauchy,Gumbel,Half*,Laplace,*Normal,*Pareto,StudentT,Weibull}",
        scale=be.POSITIVE,
    ),
    *demands(
        "torch.distributions.{Dirichlet,*Gamma,LKJCholesky,VonMises,Weibull}",
        concentration=be.POSITIVE,
    ),
    *demands("torch.distributions.{*Bernoulli,*Binomial,Geometric}", probs=be.UNIT_INTERVAL),
)

PRECONDITIONS = (*_LINEAR_ALGEBRA, *_INDICES, *_LOSSES, *_NUMBERS)
