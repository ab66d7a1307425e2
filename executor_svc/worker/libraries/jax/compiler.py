"""Settings that make XLA compile quickly and on one thread. Each new shape costs a compilation."""

from __future__ import annotations

import os
import shutil

import jax

_CACHE = "xla-cache"
_MAX_CACHED_PROGRAMS = 20_000
_QUICK_FLAGS = (
    "--xla_backend_optimization_level=0",
    "--xla_llvm_disable_expensive_passes=true",
    "--xla_cpu_use_fusion_emitters=false",
    "--xla_cpu_parallel_codegen_split_count=1",
    "--xla_cpu_multi_thread_eigen=false",
)
# XLA aborts on a flag that it does not know.
_KNOWS_THE_FLAGS = ((0, 10),)


def configure() -> None:
    """A user's own XLA_FLAGS, even empty ones, stand."""
    os.environ["PJRT_NPROC"] = "1"
    if jax.__version_info__[:2] in _KNOWS_THE_FLAGS:
        os.environ.setdefault("XLA_FLAGS", " ".join(_QUICK_FLAGS))
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    # Through the scratch folder, a new child gets what earlier ones have compiled.
    jax.config.update("jax_compilation_cache_dir", os.path.abspath(_CACHE))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def trim_cache() -> None:
    if os.path.isdir(_CACHE) and len(os.listdir(_CACHE)) > _MAX_CACHED_PROGRAMS:
        shutil.rmtree(_CACHE, ignore_errors=True)
