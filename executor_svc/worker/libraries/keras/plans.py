"""Draws the plan of a model, writes its code, and makes it simpler."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from random import Random
from typing import Any

from deeprel.model.backends import Model, ModelPlan
from executor_svc.worker.libraries.keras import contents, layers, ops, scripts, training
from executor_svc.worker.libraries.keras.observing import brief, without_drawing_weights
from executor_svc.worker.libraries.keras.options import Decisions, NoValueError

_ATTEMPTS = 12
_BOLDNESS = (0.2, 0.35, 0.5)
_COMPANION_BOLDNESS, _MODEL_BOLDNESS = 0.1, 0.3
_SIZES = (1, 2, 3, 4, 5, 6, 7, 8, 9)
_MOST_ELEMENTS = 20_000
_DENSE = "keras.layers.Dense"
# Those that are not trained, such as a variance, must be positive.
_WEIGHTS = {
    "": "rng.uniform(-1 if w.trainable else 0.5, 1, w.shape)",
    "small weights": "rng.uniform(-0.05 if w.trainable else 0.01, 0.05, w.shape)",
    "large weights": "rng.uniform(-3 if w.trainable else 0.5, 3, w.shape)",
}


class _Unbuilt(Exception):
    """Keras rejects the layers' options or shapes."""


def draw(api: str, seed: int, is_plain: bool) -> Model | str:
    """A layer is kept if Keras can build it on what the layer before it gives."""
    random, reason = Random(seed), ""
    try:
        if ops.is_op(api):
            decisions = Decisions({}, random)
            decisions.boldness = 0 if is_plain else random.choice(_BOLDNESS)
            return ops.write(ModelPlan((api,), seed % 1000), decisions)
        for attempt in range(_ATTEMPTS):
            plan = _drawn_plan(api, random, is_plain or attempt == _ATTEMPTS - 1)
            try:
                return _Writer(plan, api, None if is_plain else random).model()
            except _Unbuilt as error:
                reason = str(error)
    except NoValueError as error:
        reason = str(error)
    return reason


def simpler(plan: ModelPlan) -> Iterator[tuple[str, Model]]:
    for name, candidate in _simpler_plans(plan):
        with contextlib.suppress(_Unbuilt):
            is_op = ops.is_op(candidate.apis[0])
            decisions = Decisions(candidate.decisions)
            yield name, ops.write(candidate, decisions) if is_op else _Writer(candidate).model()


def _drawn_plan(api: str, random: Random, is_plain: bool) -> ModelPlan:
    seed = random.randrange(1000)
    if not layers.is_layer(api):
        return ModelPlan(
            (_DENSE, api), seed, {}, _plain_shape(2 if is_plain else random.choice((2, 3)))
        )
    ranks = layers.kind_of(api).ranks
    if is_plain:
        return ModelPlan((api,), seed, {}, _plain_shape(ranks[0]))
    rank = random.choice(ranks)
    others = [name for name in layers.COMPANIONS if name != api]
    fitting = [name for name in others if rank in layers.kind_of(name).ranks]
    # A lookup adds a dimension.
    lookups = [name for name in others if rank == 3 and not layers.takes_any_floats(name)]
    before = [name for name in fitting if layers.takes_any_floats(name)] + lookups
    first = random.sample(
        before, random.choice((0, 1)) * layers.takes_any_floats(api) * bool(before)
    )
    after = [name for name in fitting if layers.takes_any_floats(name) and name not in first]
    last = random.sample(after, min(random.choice((0, 1, 1, 2)), len(after)))
    plain = _plain_shape(rank - any(name in lookups for name in first))
    shape = tuple(random.choice(_SIZES) if random.random() < 0.3 else size for size in plain)
    return ModelPlan((*first, api, *last), seed, {}, shape)


def _plain_shape(rank: int) -> tuple[int, ...]:
    return (2, 6) if rank == 2 else (2, *(5, 6, 4, 3)[: rank - 2], 3)


def _simpler_plans(plan: ModelPlan) -> Iterator[tuple[str, ModelPlan]]:
    """The shortest beginning that still differs ends with the first layer that does."""
    apis = plan.apis
    for count in range(1, len(apis)):
        yield f"end at {apis[count - 1]}", replace(plan, apis=apis[:count])
    count = sum(map(layers.is_layer, apis))
    if count > 1:
        writer = _Writer(plan)
        writer.model()
        for start in reversed(range(1, count)):
            shorter = replace(plan, apis=apis[start:], shape=writer.shapes[start])
            yield f"start at {apis[start]}", shorter
        for middle in apis[1 : count - 1]:
            yield f"drop {middle}", replace(plan, apis=tuple(a for a in apis if a != middle))
    if plan.shape:
        plain = _plain_shape(layers.kind_of(apis[0]).ranks[0] if count == len(apis) else 2)
        if plan.shape != plain:
            yield f"plain shape for {apis[0]}", replace(plan, shape=plain)
    if len(plan.decisions) > 1:
        yield "all plain", replace(plan, decisions={})
    for label in plan.decisions:
        rest = {other: place for other, place in plan.decisions.items() if other != label}
        yield f"plain {label}", replace(plan, decisions=rest)
    for axis, size in enumerate(_plain_shape(len(plan.shape)) if plan.shape else ()):
        if plan.shape[axis] != size:
            shape = (*plan.shape[:axis], size, *plan.shape[axis + 1 :])
            yield f"plain axis {axis} for {apis[0]}", replace(plan, shape=shape)


class _Writer:
    """Builds the layers on symbolic tensors as it writes them."""

    def __init__(self, plan: ModelPlan, focus: str = "", random: Random | None = None) -> None:
        self._plan, self._focus = plan, focus
        self._decisions = Decisions(plan.decisions, random)
        self._boldness = random.choice(_BOLDNESS) if random else 0.0
        self._layers = [api for api in plan.apis if layers.is_layer(api)]
        self._lines: list[str] = []
        self._scope: dict[str, Any] = {}
        # Of each layer's input, and then of the result.
        self.shapes = [plan.shape]

    def model(self) -> Model:
        plan, decisions = self._plan, self._decisions
        decisions.boldness = _MODEL_BOLDNESS
        filling = decisions.pick("contents", layers.kind_of(plan.apis[0]).contents, "{}")
        dtype = "" if contents.is_float(filling) else ', dtype="int32"'
        exec(scripts.IMPORTS, self._scope)
        self._build(f"y = inputs = keras.Input({plan.shape[1:]}{dtype})")
        for api in self._layers:
            decisions.boldness = self._boldness if api == self._focus else _COMPANION_BOLDNESS
            self._build(f"y = {layers.write(api, decisions)}")
            self.shapes.append((plan.shape[0], *self._scope["y"].shape[1:]))
        if training.wants_probabilities(plan.apis[-1], decisions):
            self._build("y = keras.layers.Softmax()(y)")
        self._build("model = keras.Model(inputs, y)")
        built, step = self._scope["model"], ""
        decisions.boldness = _MODEL_BOLDNESS
        if built.weights:
            weights = _WEIGHTS[decisions.pick("weights", tuple(_WEIGHTS), "{}")]
            self._lines.append(f"model.set_weights([{weights} for w in model.weights])")
        is_training = decisions.pick("training", (False, True))
        trainer = "" if layers.is_layer(plan.apis[-1]) else plan.apis[-1]
        # A loss or an optimizer plays no part in the gradient of the result.
        has_gradient = not trainer and bool(contents.is_float(filling) or built.trainable_weights)
        if built.trainable_weights and "float" in built.output.dtype:
            step = training.write(trainer, self.shapes[-1], decisions)
        start = f"rng = np.random.RandomState({plan.seed})"
        condition, needs = self._condition()
        return Model(
            plan.apis[-1],
            "\n".join((start, f"x = {contents.tensor_code(filling, plan.shape)}", *self._lines)),
            "model(x, training=True)" if is_training else "model(x)",
            ("x",) * contents.is_float(filling),
            True,
            has_gradient,
            step,
            condition,
            needs,
            plan.shape,
            is_valid=True,
            plan=replace(plan, decisions=decisions.made),
        )

    def _build(self, line: str) -> None:
        try:
            with without_drawing_weights():
                exec(line, self._scope)
            sizes, count = self._scope["y"].shape[1:], 1
        except Exception as error:
            raise _Unbuilt(brief(error)) from error
        for size in sizes:
            count *= max(size or 0, 0)
        if not 0 < count <= _MOST_ELEMENTS:
            raise _Unbuilt(f"its result has the shape {sizes}")
        self._lines.append(line)

    def _condition(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        plan, decisions = self._plan, self._decisions
        earlier = [api.rpartition(".")[2] for api in plan.apis[:-1]]
        is_layer = layers.is_layer(plan.apis[-1])
        words = [f"the output of {name}" for name in earlier[-1:] if is_layer]
        needs = [*earlier * is_layer, *decisions.keys.values()]
        for label, phrase in decisions.phrases.items():
            owner = label.partition(" ")[0]
            words.append(f"{phrase} in {owner}" if owner in earlier else phrase)
        plain = _plain_shape(len(plan.shape))
        if len(plan.shape) != (layers.kind_of(plan.apis[0]).ranks[0] if is_layer else 2):
            words.append(f"a {len(plan.shape)}-d input")
        sizes = [(axis, size) for axis, size in enumerate(plan.shape) if size != plain[axis]]
        words += [f"x.shape[{axis}] = {size}" for axis, size in sizes]
        return tuple(words), tuple(sorted(needs))
