"""The inputs on which candidates are verified: seeds, and varied forms of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import NamedTuple

import numpy as np

from deeprel.model.api import Api, ApiKind, Seed, without_options
from deeprel.model.expr import Arguments, Expr, Tensor, tensors_in
from deeprel.model.jobs import VerifyRequest
from executor_svc.worker.generate.moves import moves_for
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.values import arrays

_PAPER_SEEDS = 100
_SEEDS, _MINOR_SEEDS, _VARIED_SEEDS = 6, 2, 2
# Contents on which near relatives part ways, such as floor and trunc, or maximum and fmax.
_VARIED_TOGETHER = (
    *("*:ordinary", "*:halves", "*:whole", "*:zeros", "*:large", "*:positive", "*:nan"),
    *("*:inf", "*:long-float32:special"),
    *("*:dtype-int64", "*:dtype-complex64", "*:dtype-float32", "*:rank-4", "*:matrix", "*:batch"),
)
_VARIED_ALONE = (":other", ":choice", ":ordinary", ":negatives")
_MAX_VARIED_ALONE = 8


class Input(NamedTuple):
    seed: Seed
    arguments: Arguments
    # Empty for the seed itself.
    change: str = ""


def varied_inputs(adapter: Adapter, request: VerifyRequest, is_minor: bool) -> list[Input]:
    seeds = request.seeds[: _PAPER_SEEDS if request.paper else _MINOR_SEEDS if is_minor else _SEEDS]
    inputs = [Input(seed, seed.arguments) for seed in seeds]
    limit = 1 if is_minor or request.source.kind is ApiKind.CLASS else _VARIED_SEEDS
    varied: list[int] = []
    for seed in () if request.paper else seeds:
        if varied.count(seed.signature) >= limit:
            continue
        varied.append(seed.signature)
        inputs += _variations(adapter, request.source, seed, len(inputs))
    return inputs


def inputs_for_counterparts(adapter: Adapter, request: VerifyRequest) -> list[Input]:
    """Libraries share few options, so the seeds come without theirs first."""
    seeds: list[Seed] = []
    bare = [without_options(request.source, seed) for seed in request.seeds]
    plain = [replace(seed, arguments=_in_vectors(seed.arguments)) for seed in bare[:1]]
    for seed in (*bare, *request.seeds[:_SEEDS], *plain):
        if not any(seed.arguments == other.arguments for other in seeds):
            seeds.append(seed)
    varied = (one for seed in seeds for one in _variations(adapter, request.source, seed, 0))
    return [*(Input(seed, seed.arguments) for seed in seeds), *varied]


def _in_vectors(arguments: Arguments) -> Arguments:
    """What any library takes, where one also takes Python floats or flattens a matrix."""

    def vector(value: Expr) -> Expr:
        if type(value) is Tensor and not value.form and value.shape:
            return replace(value, shape=(value.size,))
        items = value if type(value) is list and value else [value]
        is_data = not tensors_in(arguments) and all(type(item) is float for item in items)
        return arrays.from_array(np.array(items), "float32") if is_data else value

    return {name: vector(value) for name, value in arguments.items()}


def _variations(adapter: Adapter, api: Api, seed: Seed, start: int) -> Iterator[Input]:
    moves = moves_for(adapter, api.signatures[seed.signature], seed.arguments)
    together = [move for move in moves if move.label in _VARIED_TOGETHER]
    alone = [m for m in moves if m.label[0] != "*" and m.label.endswith(_VARIED_ALONE)]
    for number, move in enumerate(together + alone[:_MAX_VARIED_ALONE], start):
        yield Input(seed, move.change(seed.arguments, Random(number)), move.label)
