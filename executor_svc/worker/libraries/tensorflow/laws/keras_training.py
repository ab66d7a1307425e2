"""Keras optimizers and learning-rate schedules follow their documented rules."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Laws
from executor_svc.worker.studies.draws import (
    normal,
)

laws = Laws(("float32",))
_FLAG = (False, True)
_STEPS: dict[str, Any] = {"start": normal("3 2"), "gradients": normal("4 3 2")}


@laws.add(
    "tf.keras.optimizers.Adam",
    "its steps differ from the algorithm",
    **_STEPS,
    b1=(0.9, 0.5),
    b2=(0.9, 0.5),
    amsgrad=_FLAG,
    decay=(None, 0.3),
)
def adam(start: Any, gradients: Any, b1: float, b2: float, amsgrad: bool, decay: Any) -> Any:
    optimizer = (
        tf.keras.optimizers.AdamW(0.1, decay or 0.0, b1, b2, 1e-12, amsgrad)
        if decay
        else tf.keras.optimizers.Adam(0.1, b1, b2, 1e-12, amsgrad)
    )
    weight, w, m, v, top = tf.Variable(start), start.numpy(), 0.0, 0.0, 0.0
    for t, g in enumerate(gradients.numpy(), 1):
        optimizer.apply([tf.constant(g)], [weight])
        m, v = b1 * m + (1 - b1) * g, b2 * v + (1 - b2) * g**2
        top = np.maximum(top, v) if amsgrad else v
        w = w * (1 - 0.1 * (decay or 0)) - 0.1 * m / (1 - b1**t) / (
            np.sqrt(top / (1 - b2**t)) + 1e-12
        )
    return weight + 0, w


@laws.add(
    "tf.keras.optimizers.SGD",
    "its steps differ from the update rule",
    **_STEPS,
    momentum=(0.0, 0.9),
    nesterov=_FLAG,
)
def momentum_rule(start: Any, gradients: Any, momentum: float, nesterov: bool) -> Any:
    optimizer = tf.keras.optimizers.SGD(0.1, momentum, nesterov)
    weight, expected, velocity = tf.Variable(start), start, 0.0
    for gradient in gradients:
        optimizer.apply([gradient], [weight])
        velocity = momentum * velocity - 0.1 * gradient
        expected = expected + (momentum * velocity - 0.1 * gradient if nesterov else velocity)
    return weight + 0, expected


@laws.add(
    "tf.keras.optimizers.Optimizer",
    "clipping or loss_scale_factor differs from its definition",
    gradients=normal("2 3 2"),
    clipping=("clipvalue", "clipnorm", "global_clipnorm"),
    limit=(0.5, 2.0, 50.0),
    factor=(None, 8.0),
    is_wrapped=_FLAG,
)
def clipped(gradients: Any, clipping: str, limit: float, factor: Any, is_wrapped: bool) -> Any:
    optimizer = tf.keras.optimizers.SGD(
        1.0, loss_scale_factor=None if is_wrapped else factor, **{clipping: limit}
    )
    if is_wrapped:
        optimizer = tf.keras.optimizers.LossScaleOptimizer(optimizer, factor or 2.0)
    weights = [tf.keras.Variable(np.zeros((3, 2), "float32")) for _ in range(2)]
    optimizer.apply([optimizer.scale_loss(gradient) for gradient in gradients], weights)
    axes = {"clipvalue": (), "clipnorm": (1, 2), "global_clipnorm": None}[clipping]
    norms = np.sqrt(np.square(gradients).sum(axes, keepdims=True))
    return -np.array([weight.numpy() for weight in weights]), gradients * limit / np.maximum(
        norms, limit
    )


@laws.add(
    "tf.keras.optimizers.Optimizer",
    "the moving average of the weights differs from its formula",
    **_STEPS,
    momentum=(0.5, 0.9),
    period=(None, 2, 3),
)
def moving_average(start: Any, gradients: Any, momentum: float, period: Any) -> Any:
    optimizer = tf.keras.optimizers.SGD(
        0.1,
        use_ema=True,
        ema_momentum=momentum,
        ema_overwrite_frequency=period,
    )
    weight, current, average = tf.keras.Variable(start), start, start
    for step, gradient in enumerate(gradients, 1):
        optimizer.apply([gradient], [weight])
        current = current - 0.1 * gradient
        # The average starts at the weights after the first update.
        average = current if step == 1 else momentum * average + (1 - momentum) * current
        current = average if period and step % period == 0 else current
    optimizer.finalize_variable_values([weight])
    return weight.numpy(), average


_SCHEDULES = "tf.keras.optimizers.schedules"
_STEP = (3, 0, 1, 4, 5, 8, 10, 12, 15, 28, 35)

for _name in ("ExponentialDecay", "InverseTimeDecay"):

    @laws.add(
        f"{_SCHEDULES}.{_name}",
        "it differs from its formula",
        name=_name,
        step=_STEP,
        period=(4, 5),
        staircase=_FLAG,
    )
    def decayed(name: str, step: int, period: int, staircase: bool) -> Any:
        schedule = getattr(tf.keras.optimizers.schedules, name)(0.1, period, 0.7, staircase)
        time = step // period if staircase else step / period
        return schedule(step), np.float64(
            0.1 * 0.7**time if name == "ExponentialDecay" else 0.1 / (1 + 0.7 * time)
        )


@laws.add(
    f"{_SCHEDULES}.PolynomialDecay",
    "it differs from its formula",
    step=_STEP,
    period=(4, 5),
    power=(1.0, 2.0, 0.5),
    cycle=_FLAG,
)
def polynomial(step: int, period: int, power: float, cycle: bool) -> Any:
    schedule = tf.keras.optimizers.schedules.PolynomialDecay(0.1, period, 0.01, power, cycle)
    end = period * max(1, np.ceil(step / period)) if cycle else period
    return schedule(step), np.float64(0.09 * (1 - min(step, end) / end) ** power + 0.01)


@laws.add(
    f"{_SCHEDULES}.CosineDecay",
    "it differs from its formula",
    step=_STEP,
    alpha=(0.0, 0.2),
    target=(None, 0.5),
    warmup=(4, 0, 10),
)
def cosine(step: int, alpha: float, target: Any, warmup: int) -> Any:
    warmup = warmup if target else 0
    schedule = tf.keras.optimizers.schedules.CosineDecay(
        0.1, 10, alpha, warmup_target=target, warmup_steps=warmup
    )
    share = (1 - alpha) * (1 + np.cos(np.pi * min(step - warmup, 10) / 10)) / 2 + alpha
    expected = 0.1 + (target - 0.1) * step / warmup if step < warmup else (target or 0.1) * share
    return schedule(step), np.float64(expected), 1e-6


@laws.add(
    f"{_SCHEDULES}.CosineDecayRestarts",
    "it does not restart after each period",
    first=(4, 5, 10, 1000),
    growth=(2.0, 1.0, 3.0),
    height=(1.0, 0.5),
    restarts=(1, 0, 2, 3, 5),
    since=(1, 0, 3),
)
def restarted(first: int, growth: float, height: float, restarts: int, since: int) -> Any:
    schedule = tf.keras.optimizers.schedules.CosineDecayRestarts(0.1, first, growth, height)
    step = int(sum(first * growth**n for n in range(restarts))) + since
    share = (1 + np.cos(np.pi * since / (first * growth**restarts))) / 2
    return schedule(step), 0.1 * height**restarts * share, 1e-6
