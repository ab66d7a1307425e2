"""The stages of torch.compile, and the passes of Inductor that can be turned off."""

from __future__ import annotations

import contextlib
import functools
import os
import re
import shutil
import uuid
from collections.abc import Collection, Iterator
from typing import Any

import torch

from deeprel.model.expr import Expr, Tensor
from deeprel.model.program import StageProfile
from executor_svc.worker.libraries.torch import patterns, reading, tables
from executor_svc.worker.libraries.torch.kernel_batch import kernels_in_one_file
from executor_svc.worker.run.compilers import Compilers, Layout, Stage

_FAKE = """\
def compiled(*inputs):
    with torch._subclasses.FakeTensorMode(allow_non_fake_inputs=True) as mode:
        return f(*(mode.from_tensor(x) if torch.is_tensor(x) else x for x in inputs))
"""
_EXPORT = """\
class Model(torch.nn.Module):
    def forward(self, *inputs):
        return f(*inputs)

def compiled(*inputs):
    return torch.export.export(Model(), inputs).run_decompositions().module()(*inputs)
"""
_PASSES = """\
from torch._inductor.compile_fx import compile_fx
from torch._inductor.fx_passes.post_grad import post_grad_passes

def interpret(graph, inputs, is_inference=False, **options):
    post_grad_passes(graph, is_inference)
    return torch._functorch.aot_autograd.make_boxed_func(graph)

compiled = torch.compile(f, backend=lambda graph, inputs: compile_fx(graph, inputs, interpret))
"""
_GRADIENTS = """\
def with_gradients(f, *inputs):
    leaves = [x.requires_grad_() for x in inputs if torch.is_tensor(x) and x.is_floating_point()]
    results = f(*inputs)
    roots = [y for y in results if y.requires_grad]
    weights = [(torch.arange(y.numel()) % 4 + 1).view(y.shape).to(y) for y in roots]
    return *results, *torch.autograd.grad(roots, leaves, weights, materialize_grads=True)
"""
_CAPTURE = ("dynamo", "aot_eager", "decompositions")
_NEED_INDUCTOR = ("passes", "inductor", "dynamic")
# As Inductor's `disabled_passes` names them.
_GRAPH_PASSES = (
    *("pre_grad_custom_pass", "joint_custom_pre_pass", "joint_custom_post_pass"),
    *("post_grad_custom_pre_pass", "post_grad_custom_post_pass"),
    *("constant_fold_uniform_value", "remove_noop_ops", "reinplace_inplaceable_ops"),
)
_CACHES = "compilation cache"
_SWITCHES: dict[str, dict[str, object]] = {
    "layout optimization": {"layout_optimization": False},
    "buffer reuse": {"allow_buffer_reuse": False, "inplace_buffers": False},
    "vectorization": {"cpp.simdlen": 1},
    "fusion": {"max_fusion_size": 1},
}


def _compiling(options: str, profile: StageProfile, **rest: Any) -> Stage:
    return Stage(profile, f"compiled = torch.compile(f{options})", keeps_aliasing=True, **rest)


_PHRASES = {
    "fake": "with fake tensors",
    "dynamo": 'under torch.compile(backend="eager")',
    "aot_eager": 'under torch.compile(backend="aot_eager")',
    "decompositions": "under torch.compile's decompositions",
    "passes": "under Inductor's graph passes",
    "inductor": "under torch.compile",
    "dynamic": "under torch.compile(dynamic=True)",
    "export": "under torch.export",
}


def _profile(name: str, *numbers: Any, **rest: Any) -> StageProfile:
    return StageProfile(name, _PHRASES[name], *numbers, **rest)


class TorchCompilers(Compilers):
    stages = (
        Stage(
            _profile("fake", 0.07, 150, metadata_only=True, earlier=(*_CAPTURE, "inductor")),
            _FAKE,
            calls=1,
            keeps_strides=True,
        ),
        _compiling(', backend="eager"', _profile("dynamo")),
        _compiling(
            ', backend="aot_eager"',
            _profile("aot_eager", 0.1, 30, 2, earlier=_CAPTURE[:1]),
            varied=0.5,
            gradients=0.1,
        ),
        _compiling(
            ', backend="aot_eager_decomp_partition"',
            _profile("decompositions", 0.05, 30, 4, earlier=_CAPTURE[:2]),
            gradients=0.6,
        ),
        Stage(
            _profile("passes", 0.2, 48, 25, screened_by="fake", confirmed_by="inductor"),
            _PASSES,
            together=6,
            keeps_aliasing=True,
        ),
        _compiling(
            "",
            _profile("inductor", 0.44, 32, 25, earlier=_CAPTURE, screened_by="fake"),
            together=16,
            calls=6,
            gradients=0.06,
        ),
        _compiling(
            ", dynamic=True",
            _profile("dynamic", 0.12, 10, 25, earlier=(*_CAPTURE, "inductor"), screened_by="fake"),
            together=5,
            calls=4,
            varied=1.0,
        ),
        Stage(
            _profile("export", 0.02, 8, 5, earlier=_CAPTURE),
            _EXPORT,
            calls=1,
            takes_any_input=False,
        ),
    )
    patterns, input_forms, input_views, plain_steps = (
        patterns.PATTERNS,
        patterns.INPUT_FORMS,
        patterns.INPUT_VIEWS,
        patterns.PLAIN_STEPS,
    )
    modules = {"F": "torch.nn.functional"}  # noqa: RUF012
    dtypes = {  # noqa: RUF012
        "float32": 10,
        "int64": 3,
        "float64": 1.5,
        "int32": 1.2,
        "bool": 1,
        "uint8": 1,
        "float16": 0.7,
        "bfloat16": 0.7,
        "int8": 0.7,
        "complex64": 0.4,
    }
    common_apis = tables.COMMON_APIS
    writers = r"[a-z0-9]_$"
    not_kept = (
        r"\.(autograd|func|jit|fx|testing|utils|init|nested|overrides)\.|_grad|backward|unsafe_"
    )
    unsupported = (
        r"\b(Unsupported|UnsupportedOperatorException|UnsupportedFakeTensorException|UserError"
        r"|DataDependentOutputException|DynamicOutputShapeException|GuardOnDataDependentSymNode"
        r"|PendingUnbackedSymbolNotFound|NotImplementedError)\b"
        r"|(?i:not (yet |currently )?(supported|implemented)|(does not|don't|do not) (yet )?support"
        r"|doesn't support|NYI)"
    )
    internal_error = (
        r"^(BackendCompilerFailed|InductorError|InternalTorchDynamoError)|AssertionError|INTERNAL"
    )
    gradient_code = _GRADIENTS
    assert_close = "torch.testing.assert_close(actual, expected, equal_nan=True)"
    storage = "{0}.untyped_storage().data_ptr()"
    strides = "{0}.stride()"
    broad_passes = tuple(_SWITCHES)
    bug_template = tables.COMPILER_BUG_TEMPLATE

    def __init__(self, device: str) -> None:
        self._device = device

    def obstacle(self, stage: Stage) -> str:
        if not hasattr(getattr(torch, "export", None), "ExportedProgram"):
            return f"torch {torch.__version__} has no torch.compile, so no program is compiled."
        needs_compiler = stage.profile.name in _NEED_INDUCTOR and self._device == "cpu"
        if needs_compiler and not shutil.which(os.environ.get("CXX", "g++")):
            return (
                "There is no C++ compiler, so programs do not meet Inductor; the other stages run. "
                "Install g++, or name a compiler in CXX."
            )
        return ""

    def placement(self, api: str) -> dict[str, str]:
        # Dynamo, up to torch 2.11 at least, forgets the default device for most factories.
        is_needed = self._device != "cpu" and _is_factory(api)
        return {"device": self._device} if is_needed else {}

    def reset(self) -> None:
        torch.compiler.reset()

    @contextlib.contextmanager
    def without(self, stage: Stage, passes: Collection[str]) -> Iterator[list[str]]:
        applied: list[str] = []
        if stage.profile.name not in _NEED_INDUCTOR:
            yield applied
            return
        from torch._functorch import config as autograd_config
        from torch._inductor import config

        # A cached graph would have been through the passes.
        settings: dict[str, object] = {"fx_graph_cache": False, "compile_threads": 1}
        can_disable = hasattr(config, "disabled_passes")
        if can_disable:
            settings["disabled_passes"] = ",".join(set(passes) & set(_GRAPH_PASSES))
        for name in set(passes) & set(_SWITCHES):
            settings.update(_SWITCHES[name])
        with contextlib.ExitStack() as stack:
            stack.enter_context(config.patch(settings))
            stack.enter_context(autograd_config.patch(enable_autograd_cache=False))
            stack.enter_context(_watching_patterns(applied, passes))
            yield applied
        # Turning any pass off turns the caches off too, so those are tried first.
        applied[:] = [_CACHES, *applied, *_GRAPH_PASSES * can_disable, *_SWITCHES]

    @contextlib.contextmanager
    def caching(self) -> Iterator[None]:
        from torch._functorch import config as autograd_config
        from torch._inductor import config

        keys = getattr(torch.compiler, "config", None)
        with contextlib.ExitStack() as stack:
            if keys and hasattr(keys, "cache_key_tag"):
                stack.enter_context(keys.patch(cache_key_tag=uuid.uuid4().hex))
                stack.enter_context(config.patch(fx_graph_cache=True))
                stack.enter_context(autograd_config.patch(enable_autograd_cache=True))
            yield

    def batching(self) -> contextlib.AbstractContextManager[None]:
        return kernels_in_one_file()

    def layout(self, value: Any) -> Layout | None:
        if not isinstance(value, torch.Tensor) or value.layout is not torch.strided:
            return None
        place = value.untyped_storage()._cdata, value.storage_offset()
        return Layout(*place, tuple(value.shape), value.stride(), value.element_size())

    def metadata(self, value: Any) -> Expr:
        is_tensor = isinstance(value, torch.Tensor)
        return Tensor(reading.DTYPE_NAMES[value.dtype], tuple(value.shape)) if is_tensor else None

    def overwritten(self, value: Any, contents: Any) -> Any:
        return value.copy_(contents)

    def cause_of(self, error: BaseException) -> BaseException:
        while inner := getattr(error, "inner_exception", None) or _wrapped(error):
            error = inner
        return error

    def message_of(self, error: BaseException) -> str:
        """Without C++ frames, and without the kernel's source that Triton puts first."""
        text = str(error).partition("\nException raised from ")[0].strip()
        told = re.sub(r"(?s)^at \d+:\d+:.*\n *\^\s*", "", text)
        return told or (self.message_of(error.__cause__) if error.__cause__ else text)


def _is_factory(api: str) -> bool:
    from torch.utils._device import _device_constructors

    with contextlib.suppress(AttributeError, TypeError):
        return functools.reduce(getattr, api.split(".")[1:], torch) in _device_constructors()
    return False


def _wrapped(error: BaseException) -> BaseException | None:
    wrappers = ("TorchRuntimeError", "LoweringException", "InternalTorchDynamoError")
    is_wrapper = type(error).__name__ in wrappers or "with fake tensors" in str(error)[:200]
    return (error.__cause__ or error.__context__) if is_wrapper else None


@contextlib.contextmanager
def _watching_patterns(applied: list[str], disabled: Collection[str]) -> Iterator[None]:
    """Lists the rewrite patterns that match, and keeps some from being applied."""
    from torch._inductor import pattern_matcher

    def watched(original: Any) -> Any:
        def apply(entry: Any, *args: Any) -> None:
            handler = getattr(entry, "handler", None)
            name = getattr(handler, "__name__", None) or getattr(entry, "pattern_name", None)
            name = f"pattern {name or 'without a name'}"
            applied.extend([name] * (name not in applied))
            if name not in disabled:
                original(entry, *args)

        return apply

    originals = {kind: kind.apply for kind in pattern_matcher.PatternEntry.__subclasses__()}
    for kind, original in originals.items():
        kind.apply = watched(original)
    try:
        yield
    finally:
        for kind, original in originals.items():
            kind.apply = original
