"""Runs a model on the back end of this process, and reads what it gives."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator, Sequence
from typing import Any

import keras
import numpy as np

from deeprel.model.backends import Aspect, Behaviour, Model
from deeprel.model.expr import Tensor
from executor_svc.worker.libraries.keras import hosts, scripts
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.run.backends import thinned
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

_UNSUPPORTED = re.compile(
    r"(?i)NotImplementedError|UnimplementedError|not (yet |currently )?(implemented|supported)"
    r"|(does not|doesn't|only|not currently|not yet) support|unsupported|only (be )?supported"
    r"|no gradient defined|gradient registry has no entry|requires the \w+ package"
)
_RANDOM = Behaviour(error="it draws random numbers, which differ by back end", is_excused=True)
_BORROWED = Behaviour(error=f"it leaves the work to {hosts.WITNESS_HOST}", is_excused=True)
_RANDOM_INITIALIZERS = ("VarianceScaling", "Orthogonal", "RandomUniform", "RandomNormal")
_MESSAGE_CHARACTERS = 240
# A layer may draw from a range of one number. Or it may toss one coin, and get the same side again.
_REDRAWS = 12


class Observer:
    def __init__(self, backend: str, host: Adapter, model: Model, scope: dict[str, Any]) -> None:
        self._backend, self._host, self._model, self._scope = backend, host, model, scope

    def observe(self, aspects: Sequence[Aspect], nudge: int) -> Iterator[Behaviour]:
        failure = None
        try:
            with contextlib.nullcontext() if self._model.code else without_drawing_weights():
                self._execute(scripts.IMPORTS + self._model.setup)
            start = [as_array(weight) for weight in self._weights]
        except Exception as error:
            failure = self._failure(error)
        for aspect in aspects:
            try:
                if not failure and (nudge or aspect is not aspects[0]):
                    self._restart(start, nudge, keeps_ties=aspect is Aspect.RESULT)
                behaviour = failure or self._observe(aspect)
            except Exception as error:
                behaviour = self._failure(error)
            self._host.wait()
            yield behaviour

    @property
    def _weights(self) -> list[Any]:
        return list(self._scope["model"].weights) if self._model.is_layer else []

    def _restart(self, weights: list[Array], nudge: int, keeps_ties: bool) -> None:
        for place, name in enumerate(self._model.inputs):
            tensor = self._scope[name]
            moved = _nudged(as_array(tensor), _dtype(tensor), nudge, keeps_ties, place)
            self._scope[name] = keras.ops.convert_to_tensor(moved, _dtype(tensor))
        for weight, values in zip(self._weights, weights):
            weight.assign(_nudged(values, weight.dtype, nudge, keeps_ties))

    def _observe(self, aspect: Aspect) -> Behaviour:
        seeds, borrowed = self._seeds(), set[str]()
        is_witness = self._backend == hosts.WITNESS
        try:
            with _noting_packages(borrowed) if is_witness else contextlib.nullcontext():
                values = self._values(aspect)
        except Exception:
            if hosts.WITNESS_HOST not in borrowed:
                raise
        if hosts.WITNESS_HOST in borrowed:
            return _BORROWED
        redrawn = (self._values(aspect) for _ in range(_REDRAWS * (seeds != self._seeds())))
        if not all(all(map(_are_close, values, again)) for again in redrawn):
            return _RANDOM
        return Behaviour(values, tuple(self._labels(aspect)))

    def _values(self, aspect: Aspect) -> tuple[Tensor, ...]:
        self._execute(scripts.statements(self._backend, self._model, aspect))
        return tuple(map(_read, self._scope["results"]))

    def _seeds(self) -> list[bytes]:
        """The variables that are no weights include the states of the layers' generators."""
        variables = getattr(self._scope.get("model"), "variables", ())
        return [as_array(one).tobytes() for one in variables if "seed_generator" in one.path]

    def _labels(self, aspect: Aspect) -> list[str]:
        weights = self._weights
        if aspect is Aspect.STEP:
            return ["loss", *(f"{weight.name} after the step" for weight in weights)]
        if aspect is Aspect.GRADIENT:
            names = (*self._model.inputs, *(weight.name for weight in weights if weight.trainable))
            return [f"gradient of {name}" for name in names]
        state = [f"{weight.name} after the call" for weight in weights if not weight.trainable]
        if not keras.tree.is_nested(self._scope["result"]):
            return [scripts.WHOLE_RESULT, *state]
        return [*(f"result {n}" for n in range(len(self._scope["results"]) - len(state))), *state]

    def _execute(self, source: str) -> None:
        exec(compile(source, "<model>", "exec", dont_inherit=True), self._scope)

    def _failure(self, error: Exception) -> Behaviour:
        if isinstance(error, MemoryError) or re.search(self._host.out_of_memory, str(error)):
            return Behaviour(error="it runs out of memory", is_excused=True)
        text = f"{type(error).__name__}: {error}"
        is_lacking = _UNSUPPORTED.search(text) or re.search(self._host.missing_kernel, text)
        return Behaviour(error=brief(error), is_excused=bool(is_lacking))


def brief(error: Exception) -> str:
    """Without the name of TensorFlow's kernel, which comes first."""
    message = re.sub(r"\{\{.*?\}\} ?|\x1b\[\d*m", "", str(error)).strip().partition("\n")[0]
    return f"{type(error).__name__}: {message[:_MESSAGE_CHARACTERS]}".rstrip(": ")


def as_array(value: Any) -> Array:
    is_tensor = keras.ops.is_tensor(value) or isinstance(value, keras.Variable)
    array = np.asarray(keras.ops.convert_to_numpy(value) if is_tensor else value)
    return array.astype("float32") if array.dtype.name == "bfloat16" else array


@contextlib.contextmanager
def without_drawing_weights() -> Iterator[None]:
    """A generated model gets its weights set, and drawing them first costs JAX compilations."""

    def blank(_: Any, shape: Any, dtype: Any = None, **others: Any) -> Array:
        return np.zeros(shape, "float32")

    kinds = [getattr(keras.initializers, name) for name in _RANDOM_INITIALIZERS]
    originals = [kind.__call__ for kind in kinds]
    for kind in kinds:
        kind.__call__ = blank
    try:
        yield
    finally:
        for kind, original in zip(kinds, originals):
            kind.__call__ = original


@contextlib.contextmanager
def _noting_packages(packages: set[str]) -> Iterator[None]:
    """Those whose functions are called."""

    def note(frame: Any, event: str, _: Any) -> None:
        if event == "call" and not frame.f_code.co_name.startswith("__"):
            packages.add(str(frame.f_globals.get("__name__")).partition(".")[0])

    sys.setprofile(note)
    try:
        yield
    finally:
        sys.setprofile(None)


def _dtype(value: Any) -> str:
    return str(keras.backend.standardize_dtype(value.dtype))


def _read(value: Any) -> Tensor:
    # TensorFlow's gradient of a lookup is no tensor, but converts to one.
    array = as_array(keras.ops.convert_to_numpy(value) if hasattr(value, "dense_shape") else value)
    dtype = _dtype(value) if hasattr(value, "dtype") else array.dtype.name
    kept = array.ravel()[thinned(array.size)]
    return Tensor(dtype, array.shape, arrays.from_array(kept, dtype).data)


def _are_close(first: Tensor, second: Tensor) -> bool:
    a, b = (np.frombuffer(one.data, arrays.storage(one.dtype)) for one in (first, second))
    return a.shape == b.shape and bool(np.allclose(a, b, 1e-5, 1e-5, equal_nan=True))


def _nudged(values: Array, dtype: str, nudge: int, keeps_ties: bool, place: int = 0) -> Array:
    """Results are defined at ties and whole numbers, but gradients there are a matter of choice."""
    if not nudge or arrays.category(dtype) != "float":
        return values
    step = 2 * arrays.float_limits(dtype)[0]
    wide = values.astype("float64")
    if keeps_ties:
        moves = np.sin(np.frexp(np.abs(wide))[0] * 1e4 * nudge) * (2 * wide % 1 != 0) * wide
    else:
        signs = np.random.RandomState((nudge + 1) // 2).choice([-1, 1], values.shape)
        # Each input moves by another amount, or a tie between two of them would stay one.
        moves = signs * (-1) ** nudge * (1 + place) * np.where(wide == 0, 1, wide)
    return np.where(np.isfinite(wide), wide + step * moves, wide).astype(values.dtype)
