"""tf.function with Grappler, and with XLA."""

from __future__ import annotations

import contextlib
import inspect
import re
from collections.abc import Collection, Iterator
from typing import Any, Callable

import tensorflow as tf

from deeprel.model.program import Program, StageProfile
from executor_svc.worker.libraries.tensorflow import patterns
from executor_svc.worker.oracle.api_lists import expand
from executor_svc.worker.run.compilers import Compilers, Stage

_GRADIENTS = """\
def with_gradients(f, *inputs):
    leaves = [x for x in inputs if tf.is_tensor(x) and x.dtype.is_floating]
    with tf.GradientTape() as tape:
        tape.watch(leaves)
        results = f(*inputs)
    roots = [y for y in results if y.dtype.is_floating]
    weights = [tf.cast(tf.reshape(tf.range(tf.size(y)) % 4 + 1, y.shape), y.dtype) for y in roots]
    gradients = tape.gradient(roots, leaves, weights, unconnected_gradients="zero")
    return [*results, *map(tf.convert_to_tensor, gradients)]
"""
_TRACE = r"in user code|Graph execution error|Detected at node|<stack traces|\s*File |\s{8}"
# As `tf.config.optimizer.set_experimental_options` names them.
_OPTIMIZERS = (
    *("remapping", "arithmetic_optimization", "constant_folding", "shape_optimization"),
    *("loop_optimization", "dependency_optimization", "layout_optimizer", "function_optimization"),
)


class TensorFlowCompilers(Compilers):
    stages = (
        Stage(
            StageProfile("graph", "in tf.function", 0.3, 40),
            "compiled = tf.function(f)",
            together=4,
            gradients=0.1,
        ),
        Stage(
            StageProfile(
                "relaxed", "in tf.function with unknown sizes", 0.1, 20, earlier=("graph",)
            ),
            "compiled = tf.function(f, reduce_retracing=True)",
            varied=1.0,
        ),
        Stage(
            StageProfile("xla", "under XLA", 0.6, 20, 1, earlier=("graph",)),
            "compiled = tf.function(f, jit_compile=True)",
            varied=0.05,
            gradients=0.1,
        ),
    )
    patterns = patterns.PATTERNS
    dtypes = {  # noqa: RUF012
        "float32": 10,
        "int32": 4,
        "float64": 1.5,
        "int64": 1,
        "bool": 0.7,
        "uint8": 0.8,
        "float16": 0.6,
        "bfloat16": 0.4,
        "int8": 0.5,
        "complex64": 0.6,
        "uint32": 0.3,
    }
    common_apis = expand(
        "tf.nn.{conv2d,conv1d,depthwise_conv2d,conv2d_transpose,max_pool2d,avg_pool2d,softmax}"
        " tf.nn.{batch_normalization,moments,gelu,bias_add,embedding_lookup,l2_normalize}"
        " tf.nn.{softmax,sparse_softmax,sigmoid}_cross_entropy_with_logits tf.image.resize"
        " tf.{matmul,einsum,gather,gather_nd,one_hot,where,pad,tile,range,linspace,norm,argsort}"
        " tf.{clip_by_norm,sequence_mask,searchsorted,strided_slice,tensordot,math.top_k}"
    )
    # XLA documents that it has other random generators. The others only describe or check.
    not_kept = (
        r"(?i)stateless|\.(debugging|data|nest|train|io|lookup|autodiff|feature_column)\.|assert"
        r"|raw_ops\.(\w*(Grad|Backprop)|(Ref)?(Merge|Switch))"
    )
    unsupported = (
        r"\b(UnimplementedError|NotImplementedError|OperatorNotAllowedInGraphError|NotFoundError)\b"
        r"|(?i:unsupported|unimplemented|not (yet |currently )?(supported|implemented)"
        r"|(does not|doesn't|only) support|compile[- ]time constant|symbolic ?(tf\.)?tensor"
        r"|No registered|eager execution|must be (known|constant|a constant|fully defined|static)"
        r"|statically|Cannot infer|for argument|No gradient defined|gradient registry"
        r"|fixed tensor list size|out of scope)"
    )
    internal_error = r"^InternalError|RET_CHECK|INTERNAL"
    gradient_code = _GRADIENTS
    broad_passes = _OPTIMIZERS

    def obstacle(self, stage: Stage) -> str:
        is_known = "reduce_retracing" in inspect.signature(tf.function).parameters
        if "reduce_retracing" in stage.code and not is_known:
            return (
                f"TensorFlow {tf.__version__} lacks reduce_retracing, so that stage does not run."
            )
        return ""

    def prepare(self, function: Callable[..., Any], program: Program) -> None:
        """AutoGraph takes a quarter of the time, and changes only loops and branches."""
        if all(step.loop is None and step.guard is None for step in program.steps):
            vars(function)["autograph_info__"] = None

    def message_of(self, error: BaseException) -> str:
        """AutoGraph and the executor put a stack trace first."""
        lines = [line for line in str(error).splitlines() if line.strip()]
        told = (line.strip() for line in lines if not re.match(_TRACE, line))
        return re.sub(r"^(\w+Error: )+", "", "\n".join(told))

    @contextlib.contextmanager
    def without(self, stage: Stage, passes: Collection[str]) -> Iterator[list[str]]:
        options = tf.config.optimizer.set_experimental_options
        options(dict.fromkeys(passes, False))
        try:
            yield [] if "jit_compile" in stage.code else list(_OPTIMIZERS)
        finally:
            options(dict.fromkeys(passes, True))
