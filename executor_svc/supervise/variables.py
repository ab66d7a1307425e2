"""The environment variables under which a library is loaded."""

import os
import re

from executor_svc.worker.loading import ADAPTER_PATH_VARIABLE

_SECRET = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|_KEY|AUTH|DATABASE|^DEEPREL_", re.IGNORECASE)
# These name folders that a child could not write. Their defaults lie in its scratch folder.
_CACHES = re.compile(
    r"(TORCHINDUCTOR|TRITON|CUPY|NUMBA|SYCL|NEO|JAX_COMPILATION|MIOPEN_CUSTOM)_CACHE_DIR"
    r"|(CUDA|PYTORCH_KERNEL)_CACHE_PATH|TRITON_HOME|TRITON_DUMP_DIR|TORCH_EXTENSIONS_DIR"
)
_SETTINGS = {
    "PYTHONHASHSEED": "0",
    # A seed script may print any text, whatever the locale.
    "PYTHONIOENCODING": "utf-8",
    "OMP_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# SymPy would use deeprel's gmpy2, whose abort on a vast number would pass for the library's crash.
_WITHOUT_GMP = {"SYMPY_GROUND_TYPES": "python", "MPMATH_NOGMPY": "1"}
# Small blocks from malloc's per-thread cache would escape the heap fill.
_TUNABLES = "glibc.malloc.tcache_count=0"


def for_zygote(device: str, executable_stack: bool, is_reference: bool) -> dict[str, str]:
    kept = {
        name: value
        for name, value in os.environ.items()
        if not (_SECRET.search(name) or _CACHES.fullmatch(name))
    }
    # The worker runs in its scratch folder, where relative paths would point elsewhere.
    for name in ("PYTHONPATH", ADAPTER_PATH_VARIABLE):
        if entries := list(filter(None, os.environ.get(name, "").split(os.pathsep))):
            kept[name] = os.pathsep.join(map(os.path.abspath, entries))
    tunables = (kept.get("GLIBC_TUNABLES"), _TUNABLES, "glibc.rtld.execstack=2" * executable_stack)
    kept["GLIBC_TUNABLES"] = ":".join(filter(None, tunables))
    if device == "cpu":
        kept["CUDA_VISIBLE_DEVICES"] = ""
    return kept | _SETTINGS | ({} if is_reference else _WITHOUT_GMP)
