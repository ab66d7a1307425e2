"""Reads PyTorch's tensors, in any layout, into the model."""

from __future__ import annotations

from typing import Any

import torch

from deeprel.model.expr import Tensor
from executor_svc.worker.values import arrays

NOT_IN_NUMPY = ("bfloat16", "complex32")
_FORMS = ("sparse_coo", "sparse_csr", "sparse_csc")
DTYPE_NAMES = {kind: str(kind)[6:] for kind in vars(torch).values() if type(kind) is torch.dtype}


def read_tensor(value: Any) -> Tensor:
    dtype = DTYPE_NAMES[value.dtype]
    if dtype not in NOT_IN_NUMPY and value.layout is torch.strided and not value.requires_grad:
        try:
            array = value.numpy()
        except (TypeError, RuntimeError, ValueError):
            array = None
        if array is not None and array.size <= arrays.MAX_READ_ELEMENTS:
            return Tensor(dtype, array.shape, array.tobytes())
    shape, form = tuple(value.shape), str(value.layout)[6:]
    form = "quantized" if value.is_quantized else form if form in _FORMS else ""
    if min(shape, default=0) < 0 or not 0 < Tensor(dtype, shape).size <= arrays.MAX_READ_ELEMENTS:
        return Tensor(dtype, shape, b"", form)
    # Forward mode gives a tangent of zeros that has no memory.
    is_zero = getattr(value, "_is_zerotensor", bool)()
    plain = torch.zeros(shape, dtype=value.dtype) if is_zero else value.detach()
    if value.is_quantized:
        plain, dtype = plain.dequantize(), "float32"
    elif value.layout != torch.strided:
        plain = _checked(plain).to_dense()
    if dtype in NOT_IN_NUMPY:
        plain = plain.to(getattr(torch, arrays.storage(dtype).name))
    return Tensor(dtype, shape, plain.cpu().resolve_conj().resolve_neg().numpy().tobytes(), form)


def _checked(sparse: Any) -> Any:
    """Indices go unchecked by contract, and reading a tensor with bad ones would corrupt memory."""
    if sparse.is_sparse:
        torch._validate_sparse_coo_tensor_args(sparse._indices(), sparse._values(), sparse.shape)
    elif str(sparse.layout).endswith(("csr", "bsr", "csc", "bsc")):
        rows = str(sparse.layout).endswith("r")
        outer = sparse.crow_indices() if rows else sparse.ccol_indices()
        inner = sparse.col_indices() if rows else sparse.row_indices()
        validate = getattr(torch, f"_validate_{str(sparse.layout)[6:]}_tensor_args")
        validate(outer, inner, sparse.values(), sparse.shape)
    return sparse
