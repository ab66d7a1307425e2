"""Settings that make XLA compile quickly and on one thread. Each new shape costs a compilation."""

from __future__ import annotations

import contextlib
import functools
import glob
import os
from collections.abc import Collection, Iterator
from typing import Any

import jax
from jax._src import compiler
from jax._src.interpreters import mlir

_CACHE = "xla-cache"
_MAX_CACHED_PROGRAMS = 20_000
# A child's memory is limited, and each takes 1.5 MB of it, or a fifth with a shared MLIR context.
_MAX_LOADED_PROGRAMS, _MAX_LOADED_IN_ONE_CONTEXT = 150, 900
_QUICK_FLAGS = (
    "--xla_backend_optimization_level=0",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_cpu_use_fusion_emitters=false",
    "--xla_cpu_parallel_codegen_split_count=1",
    "--xla_cpu_multi_thread_eigen=false",
    "--xla_cpu_opt_preset=FAST_COMPILE",
)
_USUAL_OPTIONS = {
    "xla_backend_optimization_level": 3,
    "xla_llvm_disable_expensive_passes": False,
    "xla_cpu_use_fusion_emitters": True,
    "xla_cpu_opt_preset": "CPU_OPT_PRESET_DEFAULT",
}
# XLA aborts on a flag that it does not know.
_KNOWS_THE_FLAGS = ((0, 10),)


def configure() -> None:
    """A user's own XLA_FLAGS, even empty ones, stand."""
    os.environ["PJRT_NPROC"] = "1"
    # Otherwise the first child takes three quarters of a GPU's memory.
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    if jax.__version_info__[:2] in _KNOWS_THE_FLAGS:
        os.environ.setdefault("XLA_FLAGS", " ".join(_QUICK_FLAGS))
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # Through the scratch folder, a new child gets what earlier ones have compiled.
    jax.config.update("jax_compilation_cache_dir", os.path.abspath(_CACHE))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@contextlib.contextmanager
def as_users_compile(without: Collection[str] = ()) -> Iterator[None]:
    """Undoes the quick flags, and turns these of XLA's passes off."""
    original = compiler.get_compile_options
    overrides = _USUAL_OPTIONS if os.environ.get("XLA_FLAGS") == " ".join(_QUICK_FLAGS) else {}

    def options(*arguments: Any, **keywords: Any) -> Any:
        disabled = {"xla_disable_hlo_passes": ",".join(without)} if without else {}
        given = keywords.pop("env_options_overrides", None) or {}
        return original(
            *arguments, **keywords, env_options_overrides={**overrides, **disabled, **given}
        )

    compiler.get_compile_options = options
    try:
        yield
    finally:
        compiler.get_compile_options = original


class Programs:
    """Bounds what compiled programs take up, in this child and on disk."""

    def __init__(self) -> None:
        self._loaded, self._most = 0, _MAX_LOADED_PROGRAMS
        self._context = functools.cache(mlir.make_ir_context)
        jax.monitoring.register_event_duration_secs_listener(self._count)

    def share_context(self) -> None:
        """JAX makes an MLIR context for each program, and keeps it as long."""
        mlir.make_ir_context, self._most = self._context, _MAX_LOADED_IN_ONE_CONTEXT

    def trim(self) -> None:
        if self._loaded > self._most:
            self._loaded = 0
            jax.clear_caches()
            self._context.cache_clear()
            programs = glob.glob(f"{_CACHE}/*")
            for path in programs if len(programs) > _MAX_CACHED_PROGRAMS else ():
                with contextlib.suppress(OSError):
                    os.remove(path)

    def _count(self, event: str, seconds: float, **details: object) -> None:
        self._loaded += event.endswith("/backend_compile_duration")
