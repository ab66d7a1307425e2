"""JAX's laws, by area. The body of each function is the script of a finding.

They check with NumPy, since each operation of JAX would be compiled first.
"""

from executor_svc.worker.libraries.jax.laws import (
    derivatives,
    distributions,
    linear_algebra,
    samplers,
    scientific,
    structured,
    tensors,
)

_AREAS = (structured, derivatives, scientific, linear_algebra, tensors, distributions, samplers)
LAWS = tuple(law for area in _AREAS for law in area.laws)
