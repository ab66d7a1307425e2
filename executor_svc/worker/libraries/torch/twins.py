"""The other forms in which PyTorch can run a call."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Callable

import torch

from deeprel.model.api import Api, ApiKind, Trait
from deeprel.model.contract import Which
from deeprel.model.expr import Tensor
from deeprel.model.relation import TwinForm, TwinStyle
from executor_svc.worker.run import applicability
from executor_svc.worker.run.adapter import matches
from executor_svc.worker.run.twin import (
    DENSE,
    FORWARD_GRADIENT,
    GRADIENT,
    LAYOUT,
    RESTORED,
    UNCHANGED_INPUTS,
    WIDE_GRADIENT,
    Setting,
    Twin,
    tiling_twins,
)
from executor_svc.worker.values import arrays

_ALL, _EACH, _FUNCTION = TwinStyle.ALL_INPUTS, TwinStyle.EACH_INPUT, TwinStyle.FUNCTION
_PER_SAMPLE = (
    r"(?i)conv(_?transpose)?\dd$|pool\dd$|interpolate|upsampl|pad\dd$|(un)?fold$|_?shuffle$"
    r"|linalg\.(det|inv|pinv|matrix_exp|svdvals|cholesky)$|\.(det|inverse|logdet|tril|triu)$"
)
_ONEDNN = r"(?i)conv|matmul|mm_?$|linear$|gelu|lstm|pool|prelu|batch_?norm|softmax"
_THREADED = (
    r"(?i)conv|mm$|matmul|pool|norm|embedding|scatter|index|loss|sampl|interpolate|sort|hist"
    r"|sum|mean|\.(var|std|prod|a?max|a?min|arg\w+|cat|gather|unique|nonzero)$|softmax|linalg"
)


def _keeps_inputs(api: Api) -> bool:
    return Trait.IN_PLACE not in api.traits and Trait.CHANGES_INPUTS not in api.traits


def _is_function(api: Api) -> bool:
    return api.kind is not ApiKind.CLASS and _keeps_inputs(api)


def _is_sparse_enough(rank: int) -> Callable[[Sequence[Tensor]], bool]:
    return lambda tensors: all(len(t.shape) >= rank and t.size <= 512 for t in tensors)


def _splits_exactly(tensors: Sequence[Tensor]) -> bool:
    """Taking one off and adding it again must give the value back."""
    (tensor, *_), exact = tensors, ("float32", "float64", "int32", "int64")
    if tensor.dtype not in exact or not tensor.shape or not 0 < tensor.size <= 512:
        return False
    values = arrays.to_array(tensor)
    return bool(((values - 1) + 1 == values).all())


def _layout(form: str, layout: str, applies: applicability.Test, **options: Any) -> Twin:
    options = {"plain_phrase": "for contiguous input", **options}
    return Twin(TwinForm("layout", form, _ALL), f"for {layout} input", applies, **options)


def _out(form: str, phrase: str, **options: Any) -> Twin:
    return Twin(TwinForm("out", form, TwinStyle.OUT), phrase, **options)


def _sparse(form: str, layout: str, applies: applicability.Test, **options: Any) -> Twin:
    options = {"every": 3, **options}
    return Twin(TwinForm("sparse", form, _EACH), f"for {layout} input", applies, **options)


def _all_sparse(form: str, phrase: str, rank: int, **options: Any) -> Twin:
    def applies(tensors: Sequence[Tensor]) -> bool:
        return len(tensors) > 1 and (not rank or _is_sparse_enough(rank)(tensors))

    return Twin(TwinForm("sparse", form, _ALL), phrase, applies, **options)


def _nested(form: str, differences: str, every: int, *plainer: str) -> Twin:
    return Twin(
        TwinForm("gradient", form, _FUNCTION, differences),
        f"in {form.replace('_', '-')} mode",
        applicability.few_floats,
        lambda api: hasattr(torch, "func") and api.kind is ApiKind.FUNCTION and _keeps_inputs(api),
        every=every,
        promises=FORWARD_GRADIENT,
        rare=True,
        plainer=(*_FIRST_ORDER, "second_differences", *plainer),
    )


_FIRST_ORDER = ("finite_differences", "forward_gradient")
_LAYOUTS = ("strided", "transposed", "offset", "channels_last")
_STRIDED, _COO, _CSR = ("strided",), ("sparse_coo",), ("sparse_csr",)

TWINS = (
    _layout("strided", "non-contiguous", applicability.any_size(2)),
    _layout("transposed", "transposed", applicability.any_rank(2, 9), every=2, plainer=_STRIDED),
    Twin(TwinForm("layout", "offset", _ALL), "at a storage offset", every=11, plainer=_STRIDED),
    _layout("channels_last", "channels_last", applicability.any_rank(4, 5), plainer=_STRIDED),
    _layout(
        "conjugate_view", "lazily conjugated", applicability.any_complex, plain_phrase="", rare=True
    ),
    Twin(
        TwinForm("layout", "expanded", _ALL, "repeated"),
        "for expanded input",
        applicability.any_size(2),
        _keeps_inputs,
        every=5,
        promises=replace(LAYOUT, trusted=Which.LEFT),
        plainer=_STRIDED,
    ),
    Twin(
        TwinForm("length", "in_long_tensor", _FUNCTION),
        "in a long tensor",
        applicability.same_shapes,
        applicability.is_elementwise,
        plain_phrase="in a short tensor",
    ),
    *tiling_twins(lambda api: api.kind is not ApiKind.CLASS),
    Twin(
        TwinForm("length", "sample_by_sample", _FUNCTION),
        "for a batch of one",
        applicability.is_batch,
        matches(_PER_SAMPLE),
    ),
    Twin(
        TwinForm("batched", "under_vmap", _FUNCTION),
        "under vmap",
        wants=lambda api: hasattr(torch, "vmap") and api.kind is ApiKind.FUNCTION,
        every=7,
    ),
    _out("into_out", "with out=", every=7, on_forms=None),
    _out(
        "into_strided_out",
        "with a non-contiguous out=",
        every=2,
        rare=True,
        plainer=("into_out", *_STRIDED),
        plain_phrase="for contiguous input",
    ),
    _out("into_empty_out", "with an empty out=", every=7, plainer=("into_out",)),
    Twin(
        TwinForm("out", "inputs_after", _FUNCTION, "inputs_before", ignores_result=True),
        "",
        wants=_is_function,
        every=2,
        promises=UNCHANGED_INPUTS,
        layouts=_LAYOUTS,
    ),
    Twin(
        TwinForm("out", "inputs_after_backward", _FUNCTION, "inputs_before", ignores_result=True),
        "in the backward pass",
        applicability.any_inexact,
        _is_function,
        every=11,
        promises=UNCHANGED_INPUTS,
        plainer=("inputs_after",),
        layouts=_LAYOUTS,
    ),
    _sparse("sparse_coo", "sparse COO", _is_sparse_enough(0)),
    _sparse("uncoalesced", "uncoalesced COO", _splits_exactly, plainer=_COO),
    _sparse("hybrid_coo", "hybrid COO", _is_sparse_enough(2), plainer=_COO, rare=True),
    _sparse("sparse_csr", "sparse CSR", _is_sparse_enough(2)),
    _sparse("sparse_csc", "sparse CSC", _is_sparse_enough(2), plainer=_CSR, rare=True),
    _sparse("sparse_bsr", "sparse BSR", _is_sparse_enough(2), plainer=_CSR, rare=True, every=11),
    _all_sparse("all_sparse", "for sparse COO operands", 0, every=3, plainer=_COO),
    _all_sparse("all_csr", "for sparse CSR operands", 2, every=2, plainer=_CSR),
    Twin(
        TwinForm("sparse", "all_hybrid_csr", _ALL),
        "for hybrid CSR input",
        _is_sparse_enough(3),
        every=2,
        plainer=_CSR,
        rare=True,
    ),
    Twin(
        TwinForm("sparse", "into_sparse_out", TwinStyle.OUT),
        "with a sparse out=",
        every=7,
        rare=True,
    ),
    # The seed's own sparse tensor is the oddity here.
    Twin(
        TwinForm("sparse", "dense", _ALL),
        "",
        witness="the dense call",
        on_forms=True,
        promises=DENSE,
    ),
    Twin(
        TwinForm("precision", "widened", _ALL),
        "in a wider dtype",
        applicability.any_narrow,
        witness="the wider dtype",
    ),
    Twin(
        TwinForm("gradient", "finite_differences", _FUNCTION, "gradient"),
        "in reverse mode",
        applicability.few_floats,
        every=3,
        promises=GRADIENT,
    ),
    Twin(
        TwinForm("gradient", "forward_gradient", _FUNCTION, "finite_differences"),
        "in forward mode",
        applicability.few_floats,
        every=19,
        promises=FORWARD_GRADIENT,
        plainer=("finite_differences",),
    ),
    Twin(
        TwinForm("gradient", "second_differences", _FUNCTION, "second_gradient"),
        "of the second order",
        applicability.few_floats,
        lambda api: api.kind is ApiKind.FUNCTION,
        every=29,
        promises=GRADIENT,
        rare=True,
        plainer=("finite_differences",),
    ),
    _nested("forward_over_reverse", "second_differences", 53),
    _nested("reverse_over_forward", "tangent_differences", 59),
    _nested("forward_over_forward", "tangent_differences", 61, "reverse_over_forward"),
    Twin(
        TwinForm("gradient", "wide_backward", _FUNCTION, "backward"),
        "",
        applicability.any_inexact,
        _is_function,
        every=5,
        witness="the gradient in float64",
        promises=WIDE_GRADIENT,
        layouts=_LAYOUTS,
    ),
    Twin(
        TwinForm("state", "pickled", TwinStyle.INSTANCE),
        "after pickling",
        every=41,
        promises=RESTORED,
    ),
    Twin(
        TwinForm("state", "inferring", TwinStyle.INSTANCE, "evaluating"),
        "in eval mode under no_grad",
        wants=matches(r"^torch\.nn\.[A-Z]"),
        every=7,
        promises=replace(RESTORED, same_algorithm=False),
    ),
    Twin(
        TwinForm("compiled", "compiled", TwinStyle.TRANSFORM, slow=True),
        "under torch.compile",
        wants=lambda api: hasattr(torch, "compiler") and api.kind is ApiKind.FUNCTION,
    ),
    Twin(
        TwinForm("backend", "without_onednn", _FUNCTION),
        "without oneDNN",
        wants=matches(_ONEDNN),
        rare=True,
        plain_phrase="with oneDNN",
    ),
    Twin(
        TwinForm("backend", "on_four_threads", _FUNCTION),
        "on four threads",
        wants=matches(_THREADED),
        every=16,
        plain_phrase="on one thread",
    ),
    Twin(
        TwinForm("backend", "without_vectors", TwinStyle.SETTING),
        "without vector instructions",
        applicability.any_size(16),
        lambda api: api.kind is ApiKind.FUNCTION,
        every=13,
        setting=Setting("ATEN_CPU_CAPABILITY", "default"),
        rare=True,
        plain_phrase="with vector instructions",
    ),
    Twin(
        TwinForm("reference", "torch_reference", TwinStyle.REFERENCE),
        "than its reference implementation",
        wants=lambda api: api.reference.startswith("torch."),
        every=23,
        plainer=("decomposed",),
    ),
    Twin(
        TwinForm("reference", "decomposed", _FUNCTION),
        "than its decomposition",
        wants=lambda api: hasattr(torch, "_decomp") and _is_function(api) and api.weight > 0.5,
        every=11,
    ),
    Twin(
        TwinForm("reference", "numpy_reference", TwinStyle.REFERENCE),
        "than NumPy",
        applicability.numpy_floats,
        lambda api: api.reference.startswith("numpy."),
        witness="NumPy",
    ),
)
