"""JAX's arrays, APIs and settings, as the worker sees them."""

from __future__ import annotations

import contextlib
import enum
import importlib
import inspect
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import jax
import numpy as np

from deeprel.model.api import Api, Parameter
from deeprel.model.expr import DType, Expr, Name, Tensor, call
from executor_svc.worker.libraries.jax import (
    helpers,
    parameters,
    suggestions,
    tables,
    xla_settings,
)
from executor_svc.worker.libraries.jax.compilers import JaxCompilers
from executor_svc.worker.libraries.jax.idioms import JaxIdioms
from executor_svc.worker.libraries.jax.oracles import ORACLES
from executor_svc.worker.libraries.jax.rules import RULES
from executor_svc.worker.libraries.jax.twins import TWINS
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.values import arrays

_PYTHON_DTYPES = (bool, int, float, complex)


class JaxAdapter(Adapter):
    module = jax
    prefix = "jax"
    companions = ("jaxlib", "jax_plugins")
    helpers = helpers
    idioms = JaxIdioms()
    compilers = JaxCompilers()
    dtypes = (
        *("float32", "int32", "float64", "complex64", "bool", "uint8", "float16", "int64"),
        *("bfloat16", "complex128", "int8"),
    )
    unchanging_forms = ("",)
    twins = TWINS
    skips = tables.SKIPS
    traits = tables.TRAITS
    rules = RULES
    oracles = ORACLES
    example_preamble = tables.EXAMPLE_PREAMBLE
    internal_error = r"RET_CHECK failure"
    out_of_memory = r"(?i)out of memory|bad_alloc|RESOURCE_EXHAUSTED"
    setup_statement = 'jax.config.update("jax_enable_x64", True)'
    compile_seconds = 1.0
    bug_template = tables.BUG_TEMPLATE

    def __init__(self, device: str) -> None:
        super().__init__(device)
        self._platform, _, number = device.partition(":")
        self._number = number or "0"
        jax.config.update("jax_enable_x64", True)
        # Callbacks need the CPU beside any other device.
        jax.config.update("jax_platforms", ",".join(dict.fromkeys((self._platform, "cpu"))))
        xla_settings.configure()
        self._programs = xla_settings.Programs()
        for name in tables.NAMESPACES:
            with contextlib.suppress(ImportError):
                importlib.import_module(name)

    def take_shortcuts(self) -> None:
        self._programs.share_context()

    def start(self) -> None:
        if self.device == "cpu":
            jax.config.update("jax_default_device", jax.devices()[0])

    def on_several_threads(self) -> contextlib.AbstractContextManager[None]:
        return xla_settings.as_users_compile()

    def devices(self) -> list[str]:
        try:
            numbered = [f"{self._platform}:{number}" for number in range(jax.device_count())]
        except (RuntimeError, AssertionError):
            return ["cpu"]
        return list(dict.fromkeys(("cpu", self._platform, *numbered)))

    def device_setup(self) -> str:
        chosen = f'jax.devices("{self._platform}")[{self._number}]'
        return (
            f'jax.config.update("jax_default_device", {chosen})\n'
            'jax.config.update("jax_default_matmul_precision", "highest")'
        )

    def warm_up(self) -> None:
        x = jax.device_put(np.ones((1, 1, 4, 4), "float32"))
        jax.lax.conv(x @ x, x, (1, 1), "SAME")

    def wait_statement(self) -> str:
        return "jax.block_until_ready([*jax.live_arrays(), jax.device_put(0)])"

    def public_names(self) -> Iterator[tuple[str, Any]]:
        for path in filter(sys.modules.__contains__, tables.NAMESPACES):
            yield from _callables(path, sys.modules[path])

    def preference(self, name: str, value: Any) -> Any:
        is_own_name = name.endswith(f".{getattr(value, '__name__', '')}")
        return not is_own_name, name.startswith("jax.nn."), name.count("."), name

    def refine(self, api: Api, value: Any) -> Api:
        return replace(
            api,
            signatures=parameters.refined(api.signatures, value),
            reference=_reference(api.name),
            # A weight under 0.3 gets few partners and few inputs for each, all of which must be
            # compiled. jax.lax comes last, since the other namespaces call it.
            weight=0.24 if api.name.startswith("jax.lax.") else 0.28,
        )

    def tensor(self, tensor: Tensor) -> Any:
        # Unlike jax.numpy.array, this compiles nothing.
        return jax.device_put(arrays.to_array(tensor).astype(self.dtype(tensor.dtype)))

    def dtype(self, name: str) -> Any:
        return getattr(jax.numpy, name)

    def capture(self, value: Any) -> Expr:
        if isinstance(value, jax.Array):
            return _read(value)
        if isinstance(value, (np.dtype, type(jax.numpy.float32))) or any(
            value is kind for kind in _PYTHON_DTYPES
        ):
            return DType(np.dtype(value).name)
        kind = type(value)
        if getattr(jax.lax, kind.__name__, None) is not kind:
            return None
        path = f"jax.lax.{kind.__name__}"
        if isinstance(value, enum.Enum):
            return Name(f"{path}.{value.name}")
        return call(Name(path), *value) if isinstance(value, tuple) else None

    def seed(self, number: int) -> None:
        """JAX has no global generator."""

    def wait(self) -> None:
        if self.device != "cpu":
            # The copy fails on a lost device even if no array is left to wait for.
            jax.block_until_ready([*jax.live_arrays(), jax.device_put(0)])
        self._programs.trim()

    def global_state(self) -> object:
        config = jax.config
        return config.jax_enable_x64, config.jax_disable_jit, config.jax_numpy_dtype_promotion

    def suggestions(self, api: Api, parameter: Parameter) -> list[Expr]:
        return suggestions.suggestions(api, parameter)

    def tensor_source(self, tensor: Tensor, values: str) -> str:
        if values:
            return f'jax.numpy.array({values}, "{tensor.dtype}")'
        return f'jax.numpy.zeros({tensor.shape}, "{tensor.dtype}")'

    def dtype_source(self, name: str) -> str:
        return f"jax.numpy.{name}"

    def modules_named_in(self, code: str) -> list[str]:
        return [name for name in tables.NAMESPACES if ".scipy." in name and f"{name}." in code]

    def array_source(self, code: str, result: Tensor) -> str:
        return f"{code}.tolist()" if result.dtype == "bfloat16" else code


def _callables(path: str, module: Any) -> Iterator[tuple[str, Any]]:
    for name, value in list(vars(module).items()):
        if name.startswith("_"):
            continue
        if inspect.ismodule(value) and path == "jax.scipy.stats":
            yield from _callables(f"{path}.{name}", value)
        elif inspect.isclass(value):
            # The others are dtypes, enums and records.
            yield from [(f"{path}.{name}", value)] if "__call__" in vars(value) else []
        elif callable(value) and not name[0].isupper():
            yield f"{path}.{name}", value


def _read(value: Any) -> Expr:
    dtype = str(value.dtype)
    is_known = dtype == "bfloat16" or re.fullmatch(
        r"bool|(u?int|float|complex)(8|16|32|64|128)", dtype
    )
    if isinstance(value, jax.core.Tracer) or not is_known:
        return None
    if not 0 < Tensor(dtype, value.shape).size <= arrays.MAX_READ_ELEMENTS:
        return Tensor(dtype, value.shape)
    return arrays.from_array(np.asarray(value), dtype)


def _reference(name: str) -> str:
    if not name.startswith("jax.numpy.") or re.search(tables.UNLIKE_NUMPY, name):
        return ""
    value: Any = np
    for part in name.split(".")[2:]:
        value = getattr(value, part, None)
    return name.removeprefix("jax.") if callable(value) else ""
