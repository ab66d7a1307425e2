"""TensorFlow's tensors, APIs and settings, as the worker sees them."""

from __future__ import annotations

import contextlib
import functools
import inspect
import random
import re
import typing
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.eager import context
from tensorflow.python.framework import ops

from deeprel.model.api import Api, ApiKind, Parameter, Passing, Signature, family
from deeprel.model.expr import DType, Expr, Tensor
from executor_svc.worker.libraries.tensorflow import helpers, raw_ops, reading, suggestions, tables
from executor_svc.worker.libraries.tensorflow.compilers import TensorFlowCompilers
from executor_svc.worker.libraries.tensorflow.idioms import TensorFlowIdioms
from executor_svc.worker.libraries.tensorflow.oracles import ORACLES
from executor_svc.worker.libraries.tensorflow.rules import RULES
from executor_svc.worker.libraries.tensorflow.stack_traces import silence_check_traces
from executor_svc.worker.libraries.tensorflow.twins import TWINS
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.run.capture import capture, opaque
from executor_svc.worker.seeding.signatures import inspected
from executor_svc.worker.values import arrays

_WEIGHTS = (
    (r"\.keras\.ops\.", 0.95),
    (r"\.(keras|data|train|feature_column|debugging|lookup|io|nest)\.|Dataset", 0.3),
    # Few programs call these themselves, and their wrappers run the same kernels.
    (r"\.raw_ops\.", 0.9),
    (r"\.(experimental|compat|quantization|random|strings|bitwise)\.|\.[A-Z]", 1.0),
)
_MAIN_WEIGHT = 1.5
_PLUMBING = ("cast", "fill")
_METHODS = (
    ("layers.Layer", "__call__", "call"),
    ("metrics.Metric", "__call__", "update_state"),
    ("optimizers.Optimizer", "apply_gradients", "apply_gradients"),
)


class TensorFlowAdapter(Adapter):
    module = tf
    prefix = "tf"
    companions = ("keras", "tf_keras")
    helpers = helpers
    idioms = TensorFlowIdioms()
    compilers = TensorFlowCompilers()
    dtypes = (
        *("float32", "int32", "float64", "complex64", "int64", "float16", "bool", "uint8"),
        *("bfloat16", "int8", "complex128", "uint32", "string"),
    )
    tensor_forms = ("sparse", "ragged", "variable")
    unchanging_forms = ("", "sparse", "ragged")
    twins = TWINS
    skips = tables.SKIPS
    traits = tables.TRAITS
    rules = RULES
    oracles = ORACLES
    example_preamble = tables.EXAMPLE_PREAMBLE
    internal_error = r"returned (a result with an (error|exception) set|NULL without setting)"
    out_of_memory = r"OOM when|(?i:out of memory|bad_alloc|failed to allocate|ResourceExhausted)"
    missing_kernel = (
        r"Could not find (device for node|valid device)|not in the list of allowed"
        r"|Could not satisfy (explicit )?device specification"
    )
    seed_statement = "tf.keras.utils.set_random_seed(0)"
    bug_template = tables.BUG_TEMPLATE

    def __init__(self, device: str) -> None:
        super().__init__(device)
        tf.config.threading.set_intra_op_parallelism_threads(1)
        tf.config.threading.set_inter_op_parallelism_threads(1)
        tf.get_logger().setLevel("ERROR")
        # Filtering a traceback takes far longer than the op that failed.
        tf.debugging.disable_traceback_filtering()
        silence_check_traces()
        kind, _, number = device.partition(":")
        self._kind, self._number = "GPU" if kind == "cuda" else kind.upper(), number or "0"
        # It came with TensorFlow 2.12. Before that, only reading a result waits.
        self._can_wait = device != "cpu" and hasattr(tf.raw_ops, "SyncDevice")
        self._keras = {path: _keras_class(path) for path, _, _ in _METHODS}

    def take_shortcuts(self) -> None:
        # By default each op is wrapped in a function, which makes its first call five times slower.
        choose = getattr(pywrap_tfe, "TFE_ContextOptionsSetRunEagerOpAsFunction", None)
        if choose and self.device == "cpu":
            pywrap_tfe.TFE_ContextOptionsSetRunEagerOpAsFunction = lambda options, _: choose(
                options, False
            )
        # Most wrappers test for a protocol, whose members Python before 3.12 lists every time.
        if members := vars(typing).get("_get_protocol_attrs"):
            vars(typing)["_get_protocol_attrs"] = functools.cache(members)

    def start(self) -> None:
        if self.device == "cpu":
            tf.config.set_visible_devices([], "GPU")
            tf.constant(0)

    def devices(self) -> list[str]:
        names = ["cpu"]
        for found in tf.config.list_physical_devices():
            kind = "cuda" if found.device_type == "GPU" else found.device_type.lower()
            if kind != "cpu" or self._kind == "CPU":
                names += [kind, f"{kind}:{found.name.rpartition(':')[2]}"]
        return list(dict.fromkeys(names))

    def device_setup(self) -> str:
        chosen = f'tf.config.list_physical_devices("{self._kind}")[{self._number}]'
        lines = (
            f'tf.config.set_visible_devices({chosen}, "{self._kind}")',
            "tf.config.set_soft_device_placement(False)",
            "tf.config.experimental.enable_tensor_float_32_execution(False)",
            f'tf.device("{self._kind}:0").__enter__()',
        )
        return "\n".join(lines)

    def warm_up(self) -> None:
        with contextlib.suppress(tf.errors.OpError):
            x = tf.ones((1, 4, 4, 4))
            tf.nn.conv2d(x @ x, x, 1, "SAME")

    def wait_statement(self) -> str:
        return "tf.test.experimental.sync_devices()" if self._can_wait else ""

    def public_names(self) -> Iterator[tuple[str, Any]]:
        return _walk("tf", tf, ())

    def preference(self, name: str, value: Any) -> Any:
        declared = (
            [f"tf.{own}" for own in vars(value).get("_tf_api_names", ())]
            if hasattr(value, "__dict__")
            else []
        )
        is_main = name in declared[:1] or (
            name.startswith("tf.keras.") and "experimental" not in name
        )
        spelt_alike = name.rpartition(".")[2] == getattr(value, "__name__", "")
        return "compat.v1" in name, not is_main, not spelt_alike, name.count("."), name

    def refine(self, api: Api, value: Any) -> Api:
        name = api.name
        weight = next((w for pattern, w in _WEIGHTS if re.search(pattern, name)), _MAIN_WEIGHT)
        weight *= 0.3 if "compat.v1" in name or api.kind is ApiKind.CLASS else 1.0
        api = replace(api, weight=weight, reference=_reference(name, value))
        if name.startswith("tf.raw_ops."):
            python = inspected(self, getattr(value, "__wrapped__", value)) or Signature()
            return replace(
                api, kind=ApiKind.RAW_OP, signatures=(raw_ops.from_definition(name[11:], python),)
            )
        return (
            replace(api, signatures=tuple(map(_with_own_dtype, api.signatures)))
            if self._is_layer(value)
            else api
        )

    def instance_methods(self, value: type) -> list[tuple[str, Any]]:
        kind: Any = value
        for path, method, source in _METHODS[::-1]:
            if self._keras[path] and issubclass(kind, self._keras[path]):
                return [(method, getattr(kind, source))]
        for method in ("matmul", "log_prob", "lookup", "apply_gradients"):
            if inspect.isfunction(getattr(kind, method, None)):
                more = ("solve", "determinant", "to_dense") if method == "matmul" else ()
                return [
                    (name, getattr(kind, name)) for name in (method, *more) if hasattr(kind, name)
                ]
        return super().instance_methods(value)

    def tensor(self, tensor: Tensor) -> Any:
        if not tensor.size:
            # As in a user's program it then has no buffer, which an array would lend it.
            return tf.zeros(tensor.shape, tensor.dtype)
        array = arrays.to_array(tensor)
        if tensor.dtype == "bfloat16" or arrays.category(tensor.dtype) == "quantized":
            array = array.astype(tf.as_dtype(tensor.dtype).as_numpy_dtype)
        return ops.EagerTensor(array.copy(), context.context().device_name)

    def dtype(self, name: str) -> Any:
        return tf.as_dtype(name)

    def capture(self, value: Any) -> Expr:
        if isinstance(value, ops.EagerTensor):
            return reading.read_dense(value)
        if isinstance(value, tf.DType):
            return DType(value.name)
        if isinstance(value, type) and issubclass(value, np.generic):
            return DType(np.dtype(value).name)
        if isinstance(value, tf.TensorShape):
            return opaque(value) if value.rank is None else value.as_list()
        if isinstance(value, tf.Variable) or type(value).__name__ in ("Variable", "KerasVariable"):
            return reading.in_form(tf.convert_to_tensor(value), "variable")
        if isinstance(value, tf.SparseTensor):
            return reading.read_sparse(value)
        if isinstance(value, tf.RaggedTensor):
            bounds = value.bounding_shape().numpy().tolist()
            fits = Tensor("", tuple(bounds)).size <= arrays.MAX_READ_ELEMENTS
            return reading.in_form(value.to_tensor(), "ragged") if fits else opaque(value)
        return None

    def seed(self, number: int) -> None:
        # Keras draws its seeds from Python's generator.
        random.seed(number)
        tf.random.set_seed(number)

    def seed_weights(self) -> None:
        # TensorFlow's seed empties its cache of kernels, and Keras 3 does without it.
        if hasattr(tf.keras, "ops"):
            random.seed(0)
        else:
            self.seed(0)

    def wait(self) -> None:
        if self._can_wait:
            # The op that waits is none of the call's, so no recorder may see it.
            recorders = list(context.context().op_callbacks)
            for recorder in recorders:
                context.context().remove_op_callback(recorder)
            try:
                tf.raw_ops.SyncDevice()
            finally:
                for recorder in recorders:
                    context.context().add_op_callback(recorder)

    def global_state(self) -> object:
        backend = tf.keras.backend
        return (
            tf.executing_eagerly(),
            tf.config.functions_run_eagerly(),
            tf.compat.v1.resource_variables_enabled(),
            tf.compat.v1.control_flow_v2_enabled(),
            backend.floatx(),
            backend.image_data_format(),
            backend.epsilon(),
            tf.keras.mixed_precision.global_policy().name,
            hasattr(tf.Tensor, "astype"),
            len(context.context().op_callbacks),
            context.context().device_name,
        )

    def suggestions(self, api: Api, parameter: Parameter) -> list[Expr]:
        return suggestions.suggestions(api, parameter)

    def raw_calls(self, run: Callable[[], object]) -> list[Expr]:
        return raw_ops.OpRecorder(lambda value: capture(self, value)).record(run)

    def gradient_calls(self, run: Callable[[], object]) -> list[Expr]:
        return raw_ops.OpRecorder(lambda value: capture(self, value)).record_gradient(run)

    def kernels(self, run: Callable[[], object]) -> list[str]:
        names = (family(name) for name in super().kernels(run))
        # Ops that differ only in their rank, or in min and max, come from one template.
        return [re.sub(r"\dd", "", n).replace("min", "max") for n in names if n not in _PLUMBING]

    def tensor_source(self, tensor: Tensor, values: str) -> str:
        if not values:
            dtype = "" if tensor.dtype == "float32" else f", tf.{tensor.dtype}"
            return f"tf.zeros({list(tensor.shape)}{dtype})"
        evident = tensor.dtype in ("float32", "int32", "bool", "string")
        return f"tf.constant({values}{'' if evident else f', tf.{tensor.dtype}'})"

    def array_source(self, code: str, result: Tensor) -> str:
        if result.form == "sparse":
            code = f"tf.sparse.to_dense(tf.sparse.reorder({code}))"
        elif result.form == "ragged":
            code += ".to_tensor()"
        return f"tf.cast({code}, tf.float32)" if result.dtype == "bfloat16" else code

    def _is_layer(self, value: Any) -> bool:
        return inspect.isclass(value) and issubclass(value, self._keras["layers.Layer"])


def _keras_class(path: str) -> Any:
    module, name = path.split(".")
    return getattr(getattr(tf.keras, module), name, None)


def _with_own_dtype(signature: Signature) -> Signature:
    """A layer takes `dtype` among its keywords, and computes in float32 without it."""
    if any(parameter.name == "dtype" for parameter in signature.parameters):
        return signature
    dtype = Parameter("dtype", Passing.KEYWORD, False, True, None, ("str",), ("float64",))
    return replace(signature, parameters=(*signature.parameters, dtype))


def _walk(path: str, module: Any, parents: tuple[Any, ...]) -> Iterator[tuple[str, Any]]:
    for name in dir(module):
        value = None
        with contextlib.suppress(Exception):
            value = None if name.startswith("_") else getattr(module, name)
        full = f"{path}.{name}"
        if inspect.ismodule(value):
            is_ours = re.match(r"tensorflow|keras|tf_keras", getattr(value, "__name__", ""))
            is_public = not re.search(r"^tensorflow\.python|^keras\.src", value.__name__)
            if (
                is_ours
                and is_public
                and value not in parents
                and not re.search(tables.NOT_ENTERED, full)
            ):
                yield from _walk(full, value, (*parents, module))
        elif inspect.isclass(value) or inspect.isroutine(value):
            yield full, value


def _reference(name: str, value: Any) -> str:
    space, _, last = name.rpartition(".")
    home = getattr(inspect.getmodule(value), "__name__", "")
    if (space == "tf.experimental.numpy" and home) or home == "keras.src.ops.numpy":
        return f"numpy.{last}" if hasattr(np, last) else ""
    if space == "tf.sparse" and last in tables.DENSE_NAMES:
        return f"tf.{tables.DENSE_NAMES[last]}"
    known = space in ("tf", "tf.math") and last in tables.NUMPY_NAMES
    return f"numpy.{tables.NUMPY_NAMES[last]}" if known else ""
