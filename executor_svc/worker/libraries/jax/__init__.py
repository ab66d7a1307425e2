"""JAX: `jax.numpy`, `jax.lax`, `jax.nn` and `jax.scipy`."""

from executor_svc.worker.libraries.jax.adapter import JaxAdapter

ADAPTER = JaxAdapter
