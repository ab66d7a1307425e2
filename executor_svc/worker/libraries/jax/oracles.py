"""JAX's laws, and the limits that it states for its accuracy."""

from __future__ import annotations

import math

from executor_svc.worker.libraries.jax.laws import LAWS
from executor_svc.worker.run.oracles import Limit, Oracles

_LIMITS = (
    Limit("jax.scipy.special.hyp1f1", -math.inf, 0, "hyp1f1 takes positive input only", 2, True),
)

ORACLES = Oracles(LAWS, _LIMITS)
