"""What a run of programs has in common, where a new eager operation is costly.

A few steps on one shape and dtype make very many programs, and each step is compiled only once.
The same steps also meet in every order, which they seldom do when all are drawn anew.
"""

from __future__ import annotations

from random import Random

from executor_svc.worker.run.compilers import Compilers

_PROGRAMS, _STEPS = 192, 14


class Theme:
    def __init__(self, compilers: Compilers, random_seed: int, index: int) -> None:
        self._seed = f"{random_seed} theme {index // _PROGRAMS}"
        random = Random(self._seed)
        self.shape = random.choice([shape for shape in compilers.shapes if shape])
        (self.dtype,) = random.choices(list(compilers.dtypes), list(compilers.dtypes.values()))

    def step_choices(self, random: Random) -> Random:
        """Makes the same pattern, with the same numbers and slices, whenever it comes up."""
        return Random(f"{self._seed} {random.randrange(_STEPS)}")
