"""A fused layer equals the steps that define it, and a fast path equals the plain one."""

from __future__ import annotations

from typing import Any

import torch
from torch import nn
from torch.nn import functional as F

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies import draws
from executor_svc.worker.studies.draws import (
    between,
    made,
    named,
    normal,
    options,
    scaled,
    shifted,
    whole,
)

laws = Laws(draws.REAL)
_F, _FLAG = "torch.nn.functional", (False, True)
_DEFINITION = "it differs from its definition"
_REDUCTION = ("mean", "sum", "none")
_WEIGHT = draws.one_of("weight", none=None, weights=between(0.5, 2, "c"))


@laws.add(
    f"{_F}.cross_entropy {_F}.nll_loss",
    "it differs from nll_loss of log_softmax",
    x=scaled("n c"),
    target=whole(0, "c"),
    settings=options(weight=_WEIGHT, ignore_index=(-100, 0), reduction=_REDUCTION),
)
def cross_entropy(x: Any, target: Any, settings: Any) -> Any:
    return F.cross_entropy(x, target, **settings), F.nll_loss(x.log_softmax(1), target, **settings)


@laws.add(
    f"{_F}.cross_entropy",
    "class indices and their one-hot probabilities give different losses",
    x=scaled("n c"),
    target=whole(0, "c"),
    settings=options(weight=_WEIGHT, label_smoothing=(0.0, 0.2), reduction=("sum", "none")),
)
def one_hot_targets(x: Any, target: Any, settings: Any) -> Any:
    probabilities = F.one_hot(target, x.shape[1]).to(x.dtype)
    return F.cross_entropy(x, target, **settings), F.cross_entropy(x, probabilities, **settings)


@laws.add(
    f"{_F}.binary_cross_entropy_with_logits",
    _DEFINITION,
    x=scaled("n c"),
    target=between(0, 1, "n c"),
    pos_weight=between(0.5, 3, "c"),
)
def weighted_logits(x: Any, target: Any, pos_weight: Any) -> Any:
    actual = F.binary_cross_entropy_with_logits(x, target, reduction="none", pos_weight=pos_weight)
    return actual, -pos_weight * target * F.logsigmoid(x) - (1 - target) * F.logsigmoid(-x)


@laws.add(
    f"{_F}.kl_div",
    "log_target=True changes the loss",
    x=normal("n c"),
    target=normal("n c"),
    reduction=("batchmean", "sum", "none"),
)
def log_target(x: Any, target: Any, reduction: str) -> Any:
    x, target = x.log_softmax(1), target.log_softmax(1)
    actual = F.kl_div(x, target, reduction=reduction, log_target=True)
    return actual, F.kl_div(x, target.exp(), reduction=reduction), 1e-4


_CONVOLUTION = options(stride=(1, 2, 3), padding=(0, 1, 3), dilation=(1, 2), groups=(1, 2))


@laws.add(
    f"{_F}.conv2d {_F}.unfold",
    "it differs from a product with unfolded patches",
    x=normal("b 2 8 9"),
    w=normal("c 2 3 2"),
    settings=options(stride=(1, 2, 3), padding=(0, 1, 3), dilation=(1, 2)),
)
def unfolded(x: Any, w: Any, settings: Any) -> Any:
    return F.conv2d(x, w, **settings).flatten(2), w.flatten(1) @ F.unfold(
        x, w.shape[2:], **settings
    )


for _rank, _x, _w in (
    (1, "b 4 9", "4 c 3"),
    (2, "b 4 9 8", "4 c 3 2"),
    (3, "2 4 8 7 8", "4 2 2 3 2"),
):

    @laws.add(
        f"{_F}.conv_transpose{_rank}d {_F}.conv{_rank}d",
        "it is not the adjoint of the convolution",
        convolve=named(f"{_F}.conv{_rank}d"),
        transposed=named(f"{_F}.conv_transpose{_rank}d"),
        y=normal(_x),
        w=normal(_w),
        settings=_CONVOLUTION,
        dtypes=draws.REAL_AND_COMPLEX,
    )
    def adjoint(convolve: Any, transposed: Any, y: Any, w: Any, settings: Any) -> Any:
        x = transposed(y, w.conj(), **settings)
        return (convolve(x, w, **settings) * y.conj()).sum(), (x * x.conj()).sum()


@laws.add(
    "torch.nn.Conv2d",
    'padding="same" differs from padding the input',
    conv=made(
        "torch.nn.Conv2d",
        2,
        3,
        kernel_size=(3, 2, 4),
        dilation=(1, 2),
        padding="same",
        padding_mode=("zeros", "reflect", "replicate", "circular"),
    ),
    x=normal("b 2 8 9"),
)
def same_padding(conv: Any, x: Any) -> Any:
    total = conv.dilation[0] * (conv.kernel_size[0] - 1)
    mode = conv.padding_mode.replace("zeros", "constant")
    padded = F.pad(x, [total // 2, total - total // 2] * 2, mode)
    return conv.to(x.dtype)(x), F.conv2d(padded, conv.weight, conv.bias, dilation=conv.dilation)


@laws.add(
    f"{_F}.scaled_dot_product_attention",
    "its fused kernel differs from the math back end",
    q=scaled("2 4 m 8", (1, 10)),
    k=normal("2 4 n 8"),
    v=normal("2 4 n 8"),
    settings=options(
        attn_mask=draws.one_of(
            "mask",
            none=None,
            a_float_mask=normal("m n"),
            a_bool_mask=draws.mask("m n", hides=False),
            a_broadcast_mask=draws.mask("2 1 1 n", hides=False),
        ),
        is_causal=_FLAG,
        scale=(None, 0.1, -1.0, 0.0),
    ),
    part=("the result", "the gradients"),
)
def attention(q: Any, k: Any, v: Any, settings: Any, part: str) -> Any:
    results, kinds = [], nn.attention.SDPBackend
    for backends in ([kinds.FLASH_ATTENTION, kinds.EFFICIENT_ATTENTION], [kinds.MATH]):
        inputs = [t.clone().requires_grad_() for t in (q, k, v)]
        with nn.attention.sdpa_kernel(backends):
            y = F.scaled_dot_product_attention(*inputs, **settings)
        gradients = torch.cat(torch.autograd.grad(y, inputs, q.cos()), 2)
        results.append(y.detach() if part == "the result" else gradients)
    return results[0], results[1]


_PADDING = draws.one_of("padding", none=None, a_padding_mask=draws.mask("2 n"))
_MASK = draws.one_of("mask", none=None, a_bool_mask=draws.mask("n n"), a_float_mask=normal("n n"))


@laws.add(
    "torch.nn.MultiheadAttention",
    "the fast path of inference differs from the plain one",
    layer=made(
        "torch.nn.MultiheadAttention",
        4,
        2,
        batch_first=True,
        bias=(True, False),
        add_zero_attn=_FLAG,
    ),
    x=normal("2 n 4"),
    settings=options(key_padding_mask=_PADDING, attn_mask=_MASK, need_weights=_FLAG),
)
def attention_fast_path(layer: Any, x: Any, settings: Any) -> Any:
    layer = layer.to(x.dtype).eval()
    with torch.no_grad():
        actual = layer(x, x, x, **settings)[0]
    return actual, layer(x, x, x, **settings)[0]


@laws.add(
    "torch.nn.MultiheadAttention",
    "need_weights changes its output",
    layer=made("torch.nn.MultiheadAttention", 4, 2, batch_first=True, add_bias_kv=_FLAG),
    x=normal("2 n 4"),
    settings=options(key_padding_mask=_PADDING, attn_mask=_MASK),
)
def attention_with_weights(layer: Any, x: Any, settings: Any) -> Any:
    layer = layer.to(x.dtype)
    return layer(x, x, x, **settings)[0], layer(x, x, x, need_weights=False, **settings)[0]


@laws.add(
    "torch.nn.TransformerEncoderLayer",
    "the fast path of inference differs from the plain one",
    layer=made(
        "torch.nn.TransformerEncoderLayer",
        4,
        2,
        8,
        batch_first=True,
        activation=("relu", "gelu"),
        norm_first=_FLAG,
        layer_norm_eps=(1e-5, 0.5),
    ),
    x=normal("2 n 4"),
    settings=options(src_key_padding_mask=_PADDING, src_mask=_MASK),
)
def encoder_fast_path(layer: Any, x: Any, settings: Any) -> Any:
    layer = layer.to(x.dtype).eval()
    with torch.no_grad():
        actual = layer(x, **settings)
    return actual, layer(x, **settings)


for _name in ("RNN", "GRU", "LSTM"):

    @laws.add(
        f"torch.nn.{_name} torch.nn.{_name}Cell",
        "it differs from a loop over its cell",
        layer=made(f"torch.nn.{_name}", 3, 4),
        cell=made(f"torch.nn.{_name}Cell", 3, 4),
        x=scaled("n b 3", (1, 30)),
    )
    def cell_by_cell(layer: Any, cell: Any, x: Any) -> Any:
        cell.load_state_dict({key[:-3]: value for key, value in layer.state_dict().items()})
        state = None
        for step in x:
            state = cell.to(x.dtype)(step, state)
        return layer.to(x.dtype)(x)[0][-1], state[0] if isinstance(state, tuple) else state

    @laws.add(
        f"torch.nn.{_name} torch.nn.utils.rnn.pack_padded_sequence",
        "a packed batch differs from its sequences alone",
        layer=made(
            f"torch.nn.{_name}", 3, 4, num_layers=(1, 2), bidirectional=_FLAG, bias=(True, False)
        ),
        x=normal("5 b 3"),
        lengths=whole(1, 6, "b"),
    )
    def packed(layer: Any, x: Any, lengths: Any) -> Any:
        batch = nn.utils.rnn.pack_padded_sequence(x, lengths.cpu(), enforce_sorted=False)
        results = nn.utils.rnn.unpack_sequence(layer.to(x.dtype)(batch)[0])
        return torch.cat(results), torch.cat([layer(x[:n, i])[0] for i, n in enumerate(lengths)])


@laws.add(
    f"{_F}.group_norm {_F}.layer_norm",
    _DEFINITION,
    x=shifted("b 4 n 3"),
    groups=(2, 1, 4),
    channels_last=_FLAG,
)
def group_norm(x: Any, groups: int, channels_last: bool) -> Any:
    x = x.to(memory_format=torch.channels_last) if channels_last else x
    parts = x.double().reshape(len(x), groups, -1)
    expected = F.layer_norm(parts, parts.shape[2:], eps=0.01).reshape(x.shape)
    return F.group_norm(x, groups, eps=0.01), expected


@laws.add(f"{_F}.batch_norm", _DEFINITION, x=shifted("2 c n 3"), channels_last=_FLAG)
def batch_norm(x: Any, channels_last: bool) -> Any:
    x = x.to(memory_format=torch.channels_last) if channels_last else x
    variance, mean = torch.var_mean(x.double(), (0, 2, 3), correction=0, keepdim=True)
    return F.batch_norm(x, None, None, training=True, eps=0.01), (x - mean) / (
        variance + 0.01
    ).sqrt()


@laws.add(f"{_F}.instance_norm", _DEFINITION, x=shifted("b c n 3"))
def instance_norm(x: Any) -> Any:
    variance, mean = torch.var_mean(x.double(), (2, 3), correction=0, keepdim=True)
    return F.instance_norm(x, eps=0.01), (x - mean) / (variance + 0.01).sqrt()


@laws.add(f"{_F}.rms_norm", _DEFINITION, x=scaled(), w=normal("n"))
def rms_norm(x: Any, w: Any) -> Any:
    return F.rms_norm(x, w.shape, w, 1e-6), w * x / (
        x.square().mean(-1, keepdim=True) + 1e-6
    ).sqrt()


# Only BatchNorm documents a plain average for None.
for _name, _momenta in (("BatchNorm1d", (0.1, 1.0, None)), ("InstanceNorm1d", (0.1, 1.0))):

    @laws.add(
        f"torch.nn.{_name}",
        "the running mean is not the documented average of the batches",
        layer=made(f"torch.nn.{_name}", 3, momentum=_momenta, track_running_stats=True),
        batches=normal("2 4 3 5"),
    )
    def running_mean(layer: Any, batches: Any) -> Any:
        expected = torch.zeros(3)
        for count, batch in enumerate(batches, 1):
            layer.to(batch.dtype)(batch)
            expected = expected + (batch.mean((0, 2)) - expected) * (layer.momentum or 1 / count)
        return layer.running_mean, expected


@laws.add(
    f"{_F}.embedding_bag {_F}.embedding",
    "it differs from a reduced embedding",
    indices=whole(0, 5, "b n"),
    w=normal("5 c"),
    mode=("sum", "mean", "max"),
    max_norm=(None, 0.5),
)
def bag(indices: Any, w: Any, mode: str, max_norm: Any) -> Any:
    rows = F.embedding(indices, w.clone(), max_norm=max_norm)
    expected = {"sum": rows.sum(1), "mean": rows.mean(1), "max": rows.amax(1)}[mode]
    return F.embedding_bag(indices, w, mode=mode, max_norm=max_norm), expected


_RESIZE = options(mode=("bilinear", "bicubic"), align_corners=_FLAG, antialias=_FLAG)


@laws.add(
    f"{_F}.interpolate",
    "it does not commute with a flip",
    x=normal("1 2 m n"),
    # With aligned corners, a single pixel is the first by convention.
    height=(3, 2, 5, 17),
    width=(3, 2, 5, 17),
    settings=_RESIZE,
)
def mirrored(x: Any, height: int, width: int, settings: Any) -> Any:
    resize = lambda t: F.interpolate(t, (height, width), **settings)
    return resize(x.flip(2, 3)).flip(2, 3), resize(x)


@laws.add(
    f"{_F}.interpolate",
    "it does not commute with a transpose",
    x=normal("1 2 m n"),
    height=draws.size("height"),
    width=draws.size("width"),
    settings=_RESIZE,
)
def transposed(x: Any, height: int, width: int, settings: Any) -> Any:
    actual = F.interpolate(x.mT.contiguous(), (width, height), **settings).mT
    return actual, F.interpolate(x, (height, width), **settings)


@laws.add(
    f"{_F}.grid_sample {_F}.affine_grid",
    "the identity grid changes the image",
    x=normal("1 c 4 5"),
    mode=("bilinear", "nearest", "bicubic"),
    padding=("zeros", "border", "reflection"),
    corners=_FLAG,
)
def identity_grid(x: Any, mode: str, padding: str, corners: bool) -> Any:
    grid = F.affine_grid(torch.eye(2, 3, dtype=x.dtype)[None], x.shape, corners)
    return F.grid_sample(x, grid, mode, padding, corners), x


@laws.add(
    f"{_F}.max_pool2d {_F}.max_unpool2d",
    "its indices do not point at its values",
    x=normal("b 2 7 8"),
    settings=options(
        kernel_size=(2, 3), stride=(2, 1, 3), padding=(0, 1), dilation=(1, 2), ceil_mode=_FLAG
    ),
)
def pooled_indices(x: Any, settings: Any) -> Any:
    values, indices = F.max_pool2d(x, return_indices=True, **settings)
    return x.flatten(2).gather(2, indices.flatten(2)), values.flatten(2)


@laws.add(
    f"{_F}.avg_pool2d",
    "it differs from a convolution with ones",
    x=normal("b 1 7 8"),
    settings=options(stride=(2, 1, 3), padding=(0, 1)),
    kernel=(2, 3),
)
def average(x: Any, settings: Any, kernel: int) -> Any:
    total = lambda t: F.conv2d(t, x.new_ones(1, 1, kernel, kernel), **settings)
    return F.avg_pool2d(x, kernel, count_include_pad=False, **settings), total(x) / total(x * 0 + 1)


@laws.add(
    f"{_F}.lp_pool1d", _DEFINITION, x=between(0.1, 3, "b 2 8"), p=(2.0, 1.0, 3.0), kernel=(2, 3)
)
def power_average(x: Any, p: float, kernel: int) -> Any:
    return F.lp_pool1d(x, p, kernel), x.unfold(2, kernel, kernel).pow(p).sum(-1).pow(1 / p)


@laws.add(
    f"{_F}.pixel_shuffle {_F}.pixel_unshuffle",
    "the round trip changes the image",
    x=normal("* 4 m n"),
)
def shuffled(x: Any) -> Any:
    return F.pixel_unshuffle(F.pixel_shuffle(x, 2), 2), x


@laws.add(
    f"{_F}.ctc_loss",
    "the probabilities of all targets do not add up to 1",
    x=normal("2 1 2"),
    blank=(0, 1),
)
def all_alignments(x: Any, blank: int) -> Any:
    targets = torch.full((2, 1), 1 - blank)
    losses = F.ctc_loss(x.log_softmax(2).expand(2, 2, 2), targets, [2, 2], [0, 1], blank, "none")
    return (-losses).exp().sum(), 1


for _name in ("weight_norm", "spectral_norm", "orthogonal"):

    @laws.add(
        f"torch.nn.utils.parametrizations.{_name}",
        "a copy through state_dict gives another result",
        wrap=named(f"torch.nn.utils.parametrizations.{_name}"),
        is_random=True,
        x=normal("b n"),
        width=draws.size("m"),
    )
    def reloaded(wrap: Any, x: Any, width: int) -> Any:
        first, second = (wrap(nn.Linear(x.shape[1], width, dtype=x.dtype)) for _ in range(2))
        second.load_state_dict(first.state_dict())
        return second.eval()(x), first.eval()(x)


@laws.add(
    "torch.nn.utils.clip_grad_norm_",
    "the clipped gradients have another norm",
    gradients=draws.listed(scaled("m n", (1, 1e4)), normal("k")),
    order=(2.0, 1.0, 3.0, float("inf")),
    foreach=_FLAG,
)
def clipped(gradients: Any, order: float, foreach: bool) -> Any:
    parameters = [torch.zeros_like(gradient) for gradient in gradients]
    for parameter, gradient in zip(parameters, gradients):
        parameter.grad = gradient + gradient.sign()
    nn.utils.clip_grad_norm_(parameters, 0.5, order, foreach=foreach)
    return torch.cat([p.grad.flatten() for p in parameters]).norm(order), 0.5, 1e-4
