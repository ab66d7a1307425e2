"""PyTorch's laws, by area. The body of each function is the script of a finding."""

from executor_svc.worker.libraries.torch.laws import (
    definitions,
    derivatives,
    distributions,
    dtypes,
    layers,
    linear_algebra,
    optimizers,
    randomness,
    tensors,
)

# In the order in which they run: what models use most comes first.
_AREAS = (
    *(layers, definitions, optimizers, dtypes, derivatives),
    *(linear_algebra, tensors, distributions, randomness),
)
LAWS = tuple(law for area in _AREAS for law in area.laws)
