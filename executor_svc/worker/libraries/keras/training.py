"""The loss and the optimizer of a training step."""

from __future__ import annotations

from executor_svc.worker.libraries.keras.layers import resolve
from executor_svc.worker.libraries.keras.options import Decisions, Table, keywords, named_parameters

SKIPS = {
    "it is a base class, or wraps other optimizers": (
        r"\.(Loss|Optimizer|LossScaleOptimizer|MultiOptimizer)$"
    ),
    "it needs labels of a special form": r"losses\.(CTC|Circle)$",
}
_PLAIN_LOSS, _PLAIN_OPTIMIZER = '"mse"', "keras.optimizers.SGD(0.1)"
_LOSS: Table = {
    "reduction": ("sum", "mean"),
    "label_smoothing": (0.2,),
    "delta": (0.2,),
    "gamma": (1.0, 0.0),
    "alpha": (0.7,),
    "beta": (0.2,),
    "q": (0.9,),
    "ignore_class": (1,),
}
_OPTIMIZER: Table = {
    "learning_rate": [0.1],
    "momentum": (0.5,),
    "rho": (0.5,),
    "beta_1": (0.5,),
    "beta_2": (0.7,),
    "epsilon": (0.1,),
    "weight_decay": (0.1,),
    "clipnorm": (0.05,),
    "clipvalue": (0.02,),
    "global_clipnorm": (0.05,),
    "ema_overwrite_frequency": (2,),
    "gradient_accumulation_steps": (2,),
    "initial_accumulator_value": (0.5,),
    "l1_regularization_strength": (0.01,),
    "l2_regularization_strength": (0.1,),
    "l2_shrinkage_regularization_strength": (0.1,),
}
_INDEX_LABELS = ("Sparse", "CategoricalGeneralizedCrossEntropy")
_DISTRIBUTION_LABELS = ("Categorical", "KLDivergence")
# An optimizer's state shows only in later steps.
_OPTIMIZER_STEPS = 3


def _is_loss(api: str) -> bool:
    return api.startswith("keras.losses.")


def _is_optimizer(api: str) -> bool:
    return api.startswith("keras.optimizers.")


def wants_probabilities(api: str, decisions: Decisions) -> bool:
    if not _is_loss(api):
        return False
    may_take_logits = any(p.name == "from_logits" for p in named_parameters(resolve(api).__init__))
    label = f"{api.rpartition('.')[2]} from_logits"
    return not (may_take_logits and decisions.pick(label, (False, True)))


def write(api: str, shape: tuple[int, ...], decisions: Decisions) -> str:
    """A step for an output of this shape. `api` is a loss, an optimizer, or "" for neither."""
    name = api.rpartition(".")[2]
    loss, optimizer = _PLAIN_LOSS, _PLAIN_OPTIMIZER
    target = f"rng.uniform(size={shape})"
    if _is_loss(api):
        loss = f"{api}({', '.join(keywords(resolve(api).__init__, name, _LOSS, decisions))})"
        if name.startswith(_INDEX_LABELS):
            target = f"rng.randint(0, {shape[-1]}, {shape[:-1]})"
        else:
            is_hard = decisions.pick(f"{name} labels", (False, True), "labels that are 0 or 1")
            target = _labels(shape, is_hard, name.startswith(_DISTRIBUTION_LABELS))
    elif _is_optimizer(api):
        options = keywords(resolve(api).__init__, name, _OPTIMIZER, decisions)
        optimizer = f"{api}({', '.join(options)})"
    is_weighted = _is_loss(api) and decisions.pick("sample_weight", (False, True), "sample weights")
    weights = f", rng.uniform(size={shape[0]})" * is_weighted
    train = f"loss = model.train_on_batch(x, target{weights})"
    return "\n".join(
        (
            f"model.compile({optimizer}, {loss})",
            f"target = {target}",
            f"for _ in range({_OPTIMIZER_STEPS}):\n    {train}" if _is_optimizer(api) else train,
        )
    )


def _labels(shape: tuple[int, ...], is_hard: bool, sum_to_one: bool) -> str:
    if not sum_to_one:
        return f"rng.uniform(size={shape})" + ".round()" * is_hard
    *batch, classes = shape
    if is_hard:
        return f"np.eye({classes})[rng.randint(0, {classes}, {tuple(batch)})]"
    return f"rng.dirichlet(np.ones({classes}), {tuple(batch)})"
