"""All that is known of one way in which an API misses the true value."""

from dataclasses import dataclass

from deeprel.model.api import Api, Trait
from deeprel.model.finding import ErrorPoint
from executor_svc.worker.values import arrays

# From this relative error on, not even the leading digits are right.
WRONG_SHARE = 0.01
NOT_FINITE, WRONG, INEXACT = "not finite", "wrong", "inexact"
_HALVES = ("float16", "bfloat16")
_DERIVATIVE_FACTOR = 64


@dataclass(frozen=True)
class AccuracyFacts:
    library: str
    api: Api
    # The function that it computes, and what has computed that exactly.
    formula: str
    reference: str
    # Those that show it, the example's first.
    dtypes: tuple[str, ...]
    # The example.
    actual: complex
    expected: complex
    ulps: float
    # The inputs that show it, in words, and their class: "ordinary", "large", "small", ...
    where: tuple[str, ...]
    zone: str
    # For a derivative: its modes with the innermost first, and the operand if there are several.
    modes: tuple[str, ...] = ()
    operand: str = ""
    # For a class: the method, unless the instance itself is called.
    method: str = ""
    # 0 for a reduction.
    operands: int = 0
    # The square of one of the example's numbers lies outside the dtype, or its result nearly does.
    is_extreme: bool = False
    # The operand that a derivative is taken by is zero.
    is_at_zero: bool = False
    # The function's small results are seldom needed to full relative precision.
    is_activation: bool = False
    # NumPy does no better in this dtype.
    is_inherent: bool = False
    # Nor does NumPy where it, too, has to add one number after the other.
    is_running_sum: bool = False
    # The example's input and its wrong result. Two APIs that share these share the code.
    trace: str = ""
    error_plot: tuple[ErrorPoint, ...] = ()
    code: str = ""
    script: str = ""
    script_fails: bool = True

    @property
    def order(self) -> int:
        return len(self.modes)

    @property
    def is_internal(self) -> bool:
        return Trait.INTERNAL in self.api.traits

    @property
    def is_composite(self) -> bool:
        return self.operands != 1 or arrays.category(self.dtypes[0]) == "complex"

    @property
    def needs_negative(self) -> bool:
        return any(need.endswith(" < 0") for need in self.where)

    @property
    def is_finite(self) -> bool:
        return abs(self.actual) < float("inf")

    @property
    def is_in_half_only(self) -> bool:
        return set(self.dtypes) <= set(_HALVES)

    @property
    def relative_error(self) -> float:
        gap = abs(self.actual - self.expected)
        return min(gap / abs(self.expected), 1.0) if self.expected and self.is_finite else 1.0

    @property
    def is_negligible(self) -> bool:
        """Beside a number near 1, the error would be lost in rounding."""
        # A derivative is a sum of rounded terms near 1, and so is less exact than a value.
        factor = _DERIVATIVE_FACTOR if self.order and self.dtypes[0] not in _HALVES else 1
        return abs(self.actual - self.expected) < factor * negligible_error(self.dtypes[0])

    @property
    def kind(self) -> str:
        is_far = self.relative_error >= WRONG_SHARE and not self.is_negligible
        return NOT_FINITE if not self.is_finite else WRONG if is_far else INEXACT

    @property
    def mildness(self) -> tuple[bool, ...]:
        """Of the examples of one fault, the lowest is the one that a maintainer would act on."""
        is_odd = self.zone != "ordinary"
        is_usual = self.is_inherent or self.is_running_sum
        return is_usual, self.is_in_half_only, self.is_negligible, self.is_extreme, is_odd


def negligible_error(dtype: str) -> float:
    return 8 * arrays.float_limits(dtype)[0]
