"""All that examining has found out about one program."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deeprel.model.api import Trait
from deeprel.model.expr import Tensor, tensors_in
from deeprel.model.program import Program, StageProfile, api_names, has_aliased_inputs
from deeprel.model.program_check import Place, ProgramCheck, Symptom
from executor_svc.verdict.facts import Oddity
from executor_svc.worker.oracle.compare import numbers
from executor_svc.worker.values.arrays import is_inexact

_COMMON_DTYPES = ("float32", "float64", "float16", "bfloat16", "int64", "int32", "bool", "uint8")
# Shrinking has tried a smaller size, so one of at least this is needed.
_LONG = 16
_HUGE = 1e30


@dataclass(frozen=True)
class ProgramFacts:
    library: str
    tensor_type: str
    # The first that fails, the smallest program, and what that shows there.
    stage: StageProfile
    program: Program
    check: ProgramCheck
    # The stages before it, on which the program has no such fault.
    sound_stages: tuple[StageProfile, ...] = ()
    # Without it the program passes.
    compiler_pass: str = ""
    is_pass_broad: bool = False
    error_key: str = ""
    # No call is valid without these, so they are no part of the condition.
    required_dtypes: frozenset[str] = frozenset()
    # It passes once a 0-d input has a dimension.
    needs_scalar: bool = False
    kernels: tuple[str, ...] = ()
    # The steps in one line.
    code: str = ""
    script: str = ""
    script_fails: bool = True
    fails_uncompiled: bool = False

    @property
    def apis(self) -> tuple[str, ...]:
        return api_names(self.program, self.tensor_type)

    @property
    def is_internal(self) -> bool:
        return any(Trait.INTERNAL in step.traits for step in self.program.steps)

    @property
    def may_be_a_check(self) -> bool:
        """The error may be the compiler's way to reject input that eager execution lets pass."""
        is_error = self.check.symptom is Symptom.RAISES
        return is_error and not self.check.is_internal and not self.compiler_pass

    @cached_property
    def needs_huge_input(self) -> bool:
        tensors = tensors_in(self.program.calls[self.check.call])
        sizes = (np.abs(numbers(tensor)) for tensor in tensors if is_inexact(tensor.dtype))
        return any(((size > _HUGE) & np.isfinite(size)).any() for size in sizes)

    @cached_property
    def condition(self) -> tuple[Oddity, ...]:
        """Shrinking has tried to make each of these plain, and that cured the fault."""
        program, check = self.program, self.check
        tensors: list[Tensor] = tensors_in(program.calls[check.call])
        dtypes = sorted({tensor.dtype for tensor in tensors} - {"float32", *self.required_dtypes})
        is_aliased = has_aliased_inputs(program)
        has_number = any(type(value) in (int, float) for value in program.calls[0].values())
        longest = max((size for tensor in tensors for size in tensor.shape), default=0)
        floats = (numbers(tensor) for tensor in tensors if is_inexact(tensor.dtype))
        is_finite = all(np.isfinite(values).all() for values in floats)
        adjectives = (
            ("NaN or infinite", check.not_finite and not is_finite, True),
            ("huge", self.needs_huge_input, True),
            ("empty", any(not tensor.size for tensor in tensors), True),
            ("0-d", self.needs_scalar, False),
            ("non-contiguous", bool(program.setup) and not is_aliased, False),
            *((dtype, True, dtype not in _COMMON_DTYPES) for dtype in dtypes),
        )
        phrases = (
            ("values that become NaN or infinite", check.not_finite and is_finite, True),
            ("inputs that share memory", is_aliased, True),
            ("a Python number as input", has_number, False),
            (f"a dimension of {longest}", longest >= _LONG, False),
            (
                "inputs that require gradients",
                program.gradient and check.place is not Place.GRADIENT,
                False,
            ),
            ("a call after one with other inputs", check.call > 0, False),
        )
        return (
            *(Oddity(word, adjective=word, rare=rare) for word, holds, rare in adjectives if holds),
            *(
                Oddity(words.rstrip("0123456789 "), phrase=words, rare=rare)
                for words, holds, rare in phrases
                if holds
            ),
        )
