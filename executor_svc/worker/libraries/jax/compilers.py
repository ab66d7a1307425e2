"""jax.jit, vmap and scan against one operation at a time."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator
from typing import Any

from deeprel.model.program import StageProfile
from executor_svc.worker.libraries.jax import patterns, xla_settings
from executor_svc.worker.oracle.api_lists import expand
from executor_svc.worker.run.compilers import Compilers, Stage

_PASSES = ("algsimp", "constant_folding", "cse", "fusion")
_JIT = "compiled = jax.jit(f)"
_DONATED = """\
def compiled(*inputs):
    copies = [jax.device_put(x, may_alias=False) for x in inputs]
    return jax.jit(f, donate_argnums=range(len(inputs)))(*copies)
"""
# XLA folds constants with an interpreter, which has its own code for every operation.
_CONSTANTS = """\
def compiled(*inputs):
    return jax.jit(lambda: f(*inputs))()
"""
_VMAP_ALL = """\
@jax.jit
def compiled(*inputs):
    batches = [jax.numpy.stack([jax.numpy.ones_like(x), x]) for x in inputs]
    return jax.tree.map(lambda result: result[1], jax.vmap(f)(*batches))
"""
_VMAP = """\
@jax.jit
def compiled(x, *others):
    batch = jax.numpy.stack([jax.numpy.ones_like(x), x], axis=-1)
    results = jax.vmap(lambda sample: f(sample, *others), in_axes=-1)(batch)
    return jax.tree.map(lambda result: result[1], results)
"""
_SCAN = """\
@jax.jit
def compiled(*inputs):
    batches = [jax.numpy.stack([jax.numpy.ones_like(x), x]) for x in inputs]
    _, results = jax.lax.scan(lambda _, sample: (None, f(*sample)), None, batches)
    return jax.tree.map(lambda result: result[1], results)
"""
_GRADIENTS = """\
def with_gradients(f, *inputs):
    def loss(*inputs):
        results = f(*inputs)
        weights = [np.arange(y.size).reshape(y.shape) % 4 + 1 for y in results]
        return sum((y * w).real.sum() for y, w in zip(results, weights)), results

    leaves = [n for n, x in enumerate(inputs) if jax.numpy.issubdtype(x.dtype, np.floating)]
    gradients, results = jax.grad(loss, leaves, has_aux=True)(*inputs)
    return [*results, *gradients]
"""


def _stage(name: str, phrase: str, share: float, code: str, **options: Any) -> Stage:
    batch = 48 if options.get("themed") else 24
    profile = StageProfile(name, phrase, share, batch, earlier=("jit",) * (name != "jit"))
    options = {"together": 4, "gradients": 0.05, **options}
    return Stage(profile, code, takes_any_input=False, **options)


class JaxCompilers(Compilers):
    stages = (
        _stage("jit", "under jit", 0.15, _JIT),
        _stage("combinations", "under jit", 0.5, _JIT, themed=True, together=8, gradients=0),
        _stage("donated", "under jit with donated inputs", 0.08, _DONATED, gradients=0),
        _stage(
            "constants", "under jit with constant inputs", 0.1, _CONSTANTS, calls=3, gradients=0
        ),
        _stage("vmap", "under vmap", 0.08, _VMAP, together=1),
        _stage("vmap_all", "under vmap of all inputs", 0.06, _VMAP_ALL),
        _stage("scan", "under scan", 0.03, _SCAN),
    )
    patterns = patterns.PATTERNS
    tensor_type = "Array"
    modules = {"jnp": "jax.numpy", "lax": "jax.lax"}  # noqa: RUF012
    dtypes = {  # noqa: RUF012
        "float32": 9,
        "int32": 4,
        "float64": 1.5,
        "int64": 1,
        "bool": 0.8,
        "uint8": 1,
        "float16": 0.4,
        "bfloat16": 0.4,
        "int8": 0.6,
        "complex64": 0.6,
    }
    common_apis = expand(
        "jax.numpy.{matmul,einsum,where,take,cumsum,sort,pad,concatenate,linalg.norm,var,interp}"
        " jax.nn.{softmax,gelu,one_hot,dot_product_attention,standardize}"
        " jax.lax.{conv_general_dilated,dot_general,reduce_window,dynamic_slice,top_k}"
    )
    not_kept = r"dlpack"
    unsupported = (
        r"\b(Concretization\w+|Tracer\w+Error|NonConcreteBooleanIndexError|NotImplementedError)\b"
        r"|(?i:not (yet )?(supported|implemented)|unimplemented|concrete|static|hashable|Tracer)"
    )
    internal_error = r"RET_CHECK|INTERNAL|AssertionError"
    gradient_code = _GRADIENTS
    # Each new shape costs every eager operation a compilation.
    shapes = (
        *((), (4,), (4,), (17,), (3, 4), (3, 4), (4, 4), (4, 4), (2, 33), (2, 3, 4)),
        (70, 67),
    )
    broad_passes = _PASSES

    @contextlib.contextmanager
    def without(self, stage: Stage, passes: Collection[str]) -> Iterator[list[str]]:
        with xla_settings.as_users_compile(passes):
            yield list(_PASSES)
