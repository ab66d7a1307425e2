"""Other forms of a tensor or a call. Reproducers quote these, so each must read well alone."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np
import torch


def each(form: Any, x: Any) -> Any:
    if isinstance(x, (list, tuple)):
        return [each(form, item) for item in x]
    return form(x) if torch.is_tensor(x) else x


def sparse_coo(x: Any) -> Any:
    return x.to_sparse()


def sparse_csr(x: Any) -> Any:
    return x.to_sparse_csr()


def sparse_csc(x: Any) -> Any:
    return x.to_sparse_csc()


def all_sparse(x: Any) -> Any:
    return each(lambda t: t.to_sparse(), x)


def all_csr(x: Any) -> Any:
    return each(lambda t: t.to_sparse_csr() if t.dim() == 2 else t.to_sparse_csr(t.dim() - 2), x)


def hybrid_coo(x: Any) -> Any:
    return x.to_sparse(1)


def uncoalesced(x: Any) -> Any:
    s = x.to_sparse()  # each entry is stored as 1 plus the rest
    values = torch.cat([torch.ones_like(s.values()), s.values() - 1])
    return torch.sparse_coo_tensor(s.indices().repeat(1, 2), values, s.shape)


def dense(x: Any) -> Any:
    return each(lambda t: t if t.layout == torch.strided else t.to_dense(), x)


def quantized(x: Any) -> Any:
    return torch.quantize_per_tensor(x, 0.1, 10, torch.quint8)


def leaf(x: Any) -> Any:
    return x.requires_grad_()


def strided(x: Any) -> Any:
    return each(lambda t: torch.stack([t, torch.ones_like(t)], -1)[..., 0], x)


def transposed(x: Any) -> Any:
    return each(
        lambda t: t.transpose(-1, -2).contiguous().transpose(-1, -2) if t.dim() > 1 else t, x
    )


def offset(x: Any) -> Any:
    return each(lambda t: torch.cat([t.new_ones(3), t.flatten()])[3:].view(t.shape), x)


def channels_last(x: Any) -> Any:
    formats = {4: torch.channels_last, 5: torch.channels_last_3d}
    return each(lambda t: t.to(memory_format=formats[t.dim()]) if t.dim() in formats else t, x)


def conjugate_view(x: Any) -> Any:
    return each(lambda t: t.conj_physical().conj(), x)


def expanded(x: Any) -> Any:
    return each(lambda t: t[:1].expand(t.shape) if t.dim() else t, x)


def repeated(x: Any) -> Any:
    return each(lambda t: t[:1].expand(t.shape).clone() if t.dim() else t, x)


def widened(x: Any) -> Any:
    def wide(t: Any) -> Any:
        if t.is_floating_point() or t.is_complex():
            return t.to(torch.complex128 if t.is_complex() else torch.float64)
        return t if t.dtype == torch.bool else t.long()

    return each(wide, x)


def in_long_tensor(f: Any, *xs: Any) -> Any:
    xs = torch.broadcast_tensors(*xs)
    result = f(*[x.flatten().repeat(64) for x in xs])
    return result[: xs[0].numel()].reshape(xs[0].shape)


def sample_by_sample(f: Any, x: Any, *rest: Any) -> Any:
    return torch.cat([f(sample, *rest) for sample in x.split(1)])


def into_out(f: Any, like: Any) -> Any:
    out = each(lambda t: torch.full(t.shape, 7).to(t), like)
    f(tuple(out) if isinstance(out, list) else out)
    return out


def into_strided_out(f: Any, like: Any) -> Any:
    out = each(lambda t: torch.full((*t.shape, 2), 7).to(t)[..., 0], like)
    f(tuple(out) if isinstance(out, list) else out)
    return out


def into_empty_out(f: Any, like: Any) -> Any:
    out = each(lambda t: t.new_empty(0), like)
    f(tuple(out) if isinstance(out, list) else out)
    return out


def into_sparse_out(f: Any, like: Any) -> Any:
    out = like.to_sparse_csr() if like.dim() == 2 else like.to_sparse()
    f(out)
    return out


def inputs_before(f: Any, *xs: Any) -> Any:
    return [x.clone() for x in xs]


def inputs_after(f: Any, *xs: Any) -> Any:
    f(*xs)
    return list(xs)


def weights(x: Any) -> Any:
    return torch.arange(x.numel(), dtype=torch.float64, device=x.device).cos().view(x.shape)


def weighted_sum(y: Any) -> Any:
    y = y[0] if isinstance(y, (list, tuple)) else y
    y = torch.view_as_real(y.resolve_conj()) if y.is_complex() else y
    return torch.dot(y.flatten(), weights(y).flatten())  # raises unless y is float64 too


def gradient(f: Any, *xs: Any) -> Any:
    xs = tuple(x.double().requires_grad_() if x.is_floating_point() else x for x in xs)
    total = weighted_sum(f(*[x.clone() for x in xs]))
    return [weighted_sum(g) for g in torch.autograd.grad(total, [x for x in xs if x.requires_grad])]


def forward_gradient(f: Any, *xs: Any) -> Any:
    def slope(i: int) -> Any:
        with torch.autograd.forward_ad.dual_level():
            inputs = [x.double().clone() if x.is_floating_point() else x for x in xs]
            inputs[i] = torch.autograd.forward_ad.make_dual(inputs[i], weights(xs[i]))
            return torch.autograd.forward_ad.unpack_dual(weighted_sum(f(*inputs)))[1].item()

    return [slope(i) for i, x in enumerate(xs) if x.is_floating_point()]


def finite_differences(f: Any, *xs: Any) -> Any:
    def total(i: int, step: float) -> float:
        inputs = [x.double().clone() if x.is_floating_point() else x for x in xs]
        inputs[i] = inputs[i] + step * weights(xs[i])
        return float(weighted_sum(f(*inputs)))

    def slope(i: int, h: float = 1e-6) -> float:
        low, mid, high, far = (total(i, steps * h) for steps in (-1, 0, 1, 3))
        bend = abs(high - 2 * mid + low) + abs(far - 2 * high + low) + 1e-12 * abs(mid)
        if not bend < 1e-4 * abs(high - low) + 1e-10:
            raise ValueError("not smooth here")
        return (high - low) / (2 * h)

    return [slope(i) for i, x in enumerate(xs) if x.is_floating_point()]


def compiled(f: Any) -> Any:
    torch.compiler.reset()
    return torch.compile(f, dynamic=False)


def without_onednn(f: Any, *xs: Any) -> Any:
    torch._C._set_mkldnn_enabled(False)
    try:
        return f(*xs)
    finally:
        torch._C._set_mkldnn_enabled(True)


def on_four_threads(f: Any, *xs: Any) -> Any:
    threads = torch.get_num_threads()
    torch.set_num_threads(4)
    try:
        return f(*xs)
    finally:
        torch.set_num_threads(threads)


def torch_reference(path: str) -> Any:
    return functools.reduce(getattr, path.split(".")[1:], torch)


def numpy_reference(path: str) -> Any:
    function = getattr(np, path.rpartition(".")[2])
    return lambda *xs: np.asarray(function(*each(lambda t: t.cpu().numpy(), xs)))
