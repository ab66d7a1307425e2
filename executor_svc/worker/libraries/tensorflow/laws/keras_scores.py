"""Keras losses and metrics follow their documented formulas."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from executor_svc.worker.run.law import Argument, Laws
from executor_svc.worker.studies.draws import (
    between,
    named,
    normal,
    one_of,
    options,
    scaled,
    shifted,
    whole,
)

laws = Laws(("float32",))
_FLAG = (False, True)
_SMOOTHED: dict[str, Argument] = {
    "from_logits": _FLAG,
    "label_smoothing": (0.0, 0.2),
    "axis": (-1, 1),
}
_CLASSES: dict[str, Any] = {"labels": whole(0, 3, "2 3"), "logits": normal("2 3 3")}

for _name, _own in {
    "CategoricalCrossentropy": {},
    "CategoricalFocalCrossentropy": {"gamma": (2.0, 0.0), "alpha": (0.25, 1.0)},
}.items():
    _api = f"tf.keras.losses.{_name}"

    @laws.add(
        _api,
        "it differs from its formula",
        kind=named(_api),
        settings=options(**_SMOOTHED, **_own),
        **_CLASSES,
    )
    def entropy(kind: Any, settings: Any, labels: Any, logits: Any) -> Any:
        axis, smoothing = settings["axis"], settings["label_smoothing"]
        truth, p = tf.one_hot(labels, 3, axis=axis), tf.nn.softmax(logits, axis).numpy()
        actual = kind(**settings, reduction=None)(truth, logits if settings["from_logits"] else p)
        focus = settings.get("alpha", 1) * (1 - p) ** settings.get("gamma", 0)
        return actual, -np.sum((truth * (1 - smoothing) + smoothing / 3) * focus * np.log(p), axis)


@laws.add(
    "tf.keras.losses.SparseCategoricalCrossentropy",
    "it differs from its formula",
    **_CLASSES,
    ignored=(None, 0, 2),
    weights=between(0.5, 2, "2 3"),
)
def sparse_entropy(labels: Any, logits: Any, ignored: Any, weights: Any) -> Any:
    loss = tf.keras.losses.SparseCategoricalCrossentropy(True, ignored, reduction="sum")
    each = -np.sum(tf.one_hot(labels, 3) * tf.nn.log_softmax(logits), -1)
    return loss(labels, logits, weights), np.sum(each * weights * (labels.numpy() != ignored))


@laws.add(
    "tf.keras.losses.Loss",
    "a reduction with sample_weight differs from its definition",
    truth=normal("3 3 2"),
    guess=normal("3 3 2"),
    weights=one_of(
        "weights",
        a_weight_for_each_step=between(0.5, 2, "3 3"),
        a_weight_for_each_sample=between(0.5, 2, "3 1"),
        one_weight=between(0.5, 2, ""),
    ),
    reduction=("sum_over_batch_size", "sum", "mean"),
)
def reduced(truth: Any, guess: Any, weights: Any, reduction: str) -> Any:
    total = np.sum(np.square(truth - guess).mean(-1) * weights)
    divisor = 1 if reduction == "sum" else 9
    return tf.keras.losses.MeanSquaredError(reduction)(truth, guess, weights), total / divisor


_SCORES: dict[str, Any] = {
    "truth": whole(0, 2, "8 3", ""),
    "guess": between(0.02, 0.98, "8 3"),
    "weights": between(0.5, 2, "8 1"),
}

for _name in ("Precision", "Recall"):

    @laws.add(
        f"tf.keras.metrics.{_name}",
        "it differs from its definition",
        cause="keras confusion",
        name=_name,
        **_SCORES,
        threshold=(0.505, 0.205),
        top_k=(None, 1, 2),
        class_id=(None, 0, 2),
    )
    def hit_rate(
        name: str, truth: Any, guess: Any, weights: Any, threshold: float, top_k: Any, class_id: Any
    ) -> Any:
        guess = guess.numpy() + np.array([0, 0.001, 0.002], "float32")  # No ties within a row.
        metric = getattr(tf.keras.metrics, name)(threshold, top_k, class_id)
        chosen = (guess > threshold) & (np.argsort(np.argsort(-guess)) < (top_k or 3))
        counted = weights.numpy() * (np.ones(3) if class_id is None else np.eye(3)[class_id])
        total = np.sum(counted * (chosen if name == "Precision" else truth.numpy()))
        return metric(truth, guess, weights), np.sum(counted * chosen * truth.numpy()) / (
            total or 1
        )


@laws.add(
    "tf.keras.metrics.AUC",
    "it is not the share of pairs in the right order",
    **_SCORES,
    multi_label=_FLAG,
    labels=(None, [1.0, 2.0, 0.5]),
    method=("interpolation", "minoring", "majoring"),
)
def ordered_pairs(
    truth: Any, guess: Any, weights: Any, multi_label: bool, labels: Any, method: str
) -> Any:
    # Each label has both classes, and a threshold lies between any two scores that differ.
    truth, guess = np.vstack([np.eye(2)[:, [0, 0, 1]], truth[2:]]), np.floor(guess * 10) / 10 + 0.05
    metric = tf.keras.metrics.AUC(
        21,
        summation_method=method,
        multi_label=multi_label,
        label_weights=labels,
        thresholds=[n / 10 for n in range(1, 10)],
    )
    tie, areas = {"interpolation": 0.5, "minoring": 0, "majoring": 1}[method], []
    spread = weights.numpy() * (labels or np.ones(3))
    columns = np.stack([truth, guess, spread]).transpose(2, 0, 1)
    for t, p, w in columns if multi_label else [np.hstack(list(columns))]:
        order = np.greater.outer(p, p) + tie * np.equal.outer(p, p)
        areas.append(np.average(order, weights=np.outer(w * t, w * (1 - t))))
    return metric(truth, guess, weights), np.average(areas, weights=labels if multi_label else None)


@laws.add(
    "tf.keras.metrics.FBetaScore",
    "it differs from its definition",
    **_SCORES,
    beta=(1.0, 2.0, 0.5),
    average=(None, "micro", "macro", "weighted"),
)
def f_score(truth: Any, guess: Any, weights: Any, beta: float, average: Any) -> Any:
    actual = tf.keras.metrics.FBetaScore(average, beta, 0.505)(truth, guess, weights[:, 0])
    true, chosen, axis = truth.numpy(), guess.numpy() > 0.505, None if average == "micro" else 0
    hits, support, found = (np.sum(weights * x, axis) for x in (true * chosen, true, chosen * 1.0))
    scores = (1 + beta**2) * hits / np.maximum(beta**2 * support + found, 1e-9)
    return actual, np.average(
        scores, weights=support if average == "weighted" else None
    ) if average else scores


@laws.add(
    "tf.keras.metrics.IoU",
    "it differs from its definition",
    truth=whole(0, 3, "4 8"),
    guess=whole(0, 3, "4 8"),
    weights=between(0.1, 2, "4 8"),
    targets=([0, 1, 2], [1], [2, 1]),
    is_sparse=(True, False),
    axis=(-1, 1),
)
def overlap(truth: Any, guess: Any, weights: Any, targets: Any, is_sparse: bool, axis: int) -> Any:
    # The default dtype is an integer, which cannot hold the weights.
    metric = tf.keras.metrics.IoU(3, targets, dtype="float32", sparse_y_pred=is_sparse, axis=axis)
    actual = metric(truth, guess if is_sparse else tf.one_hot(guess, 3, axis=axis), weights)
    t, p, w = truth.numpy(), guess.numpy(), weights.numpy()
    return actual, np.mean(
        [w[(t == n) & (p == n)].sum() / w[(t == n) | (p == n)].sum() for n in targets]
    )


@laws.add(
    "tf.keras.metrics.R2Score",
    "it differs from its definition",
    truth=shifted("8 2"),
    error=normal("8 2"),
    regressors=(0, 2),
    aggregation=("uniform_average", "variance_weighted_average"),
)
def explained(truth: Any, error: Any, regressors: int, aggregation: str) -> Any:
    actual = tf.keras.metrics.R2Score(aggregation, regressors)(truth, truth + error / 2)
    variance = truth.numpy().astype(float).var(0)
    left = np.average(
        np.square(error / 2).mean(0) / variance,
        weights=None if aggregation == "uniform_average" else variance,
    )
    return actual, 1 - left * 7 / (7 - regressors), 2e-3


for _name in ("PearsonCorrelation", "ConcordanceCorrelation"):

    @laws.add(
        f"tf.keras.metrics.{_name}",
        "it differs from its definition",
        name=_name,
        truth=scaled("4 5", (1, 100, 0.1)),
        guess=scaled("4 5", (1, 100, 0.1)),
        axis=(-1, 0),
    )
    def correlation(name: str, truth: Any, guess: Any, axis: int) -> Any:
        t, p = truth.numpy().astype(float), guess.numpy().astype(float)
        shared = (t * p).mean(axis) - t.mean(axis) * p.mean(axis)
        apart = (t.var(axis) + p.var(axis) + (t - p).mean(axis) ** 2) / 2
        expected = shared / (t.std(axis) * p.std(axis) if name == "PearsonCorrelation" else apart)
        return getattr(tf.keras.metrics, name)(axis=axis)(truth, guess), expected.mean(), 1e-3
