"""What deeprel needs to know about a library's compilers, to test them on programs."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Callable, ClassVar, NamedTuple

from deeprel.model.expr import Expr
from deeprel.model.program import Program, StageProfile


@dataclass(frozen=True)
class Stage:
    profile: StageProfile
    # Statements that make `compiled` from `f`. The search runs them, and reproducers quote them.
    code: str
    # So many programs go into one compilation.
    together: int = 1
    # Each compiled program gets so many calls.
    calls: int = 5
    # The shares of programs whose later calls have other shapes and numbers, and with gradients.
    varied: float = 0.0
    gradients: float = 0.0
    # It keeps which tensors share memory, and the strides of results.
    keeps_aliasing: bool = False
    keeps_strides: bool = False
    # Inputs may be Python numbers and views of each other.
    takes_any_input: bool = True
    # Programs in a row share a few steps, a shape and a dtype. See `programs/theme.py`.
    themed: bool = False


class Layout(NamedTuple):
    """Where a tensor's elements lie. The offset and the strides count elements."""

    storage: int
    offset: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    itemsize: int


class Patterns(NamedTuple):
    """Lines of code to draw steps from. `programs/patterns.py` describes them."""

    weight: float
    lines: str
    # Their subject is more often an earlier value than the latest.
    write: bool = False


class Compilers:
    """The default has no stage, so that its library has no suite `programs`."""

    stages: ClassVar[tuple[Stage, ...]] = ()
    patterns: ClassVar[tuple[Patterns, ...]] = ()
    # Patterns that run before the call: for another form of `x`, and for a view of it.
    input_forms: ClassVar[str] = ""
    input_views: ClassVar[str] = ""
    # The plainest steps, to put in place of one whose operation does not matter.
    plain_steps: ClassVar[str] = "x + 1"
    # The class whose methods and operators patterns use.
    tensor_type: ClassVar[str] = "Tensor"
    # Short names for modules in patterns.
    modules: ClassVar[Mapping[str, str]] = {}
    # Dtypes of inputs, with their weights.
    dtypes: ClassVar[Mapping[str, float]] = {"float32": 1}
    # Their shapes, if not any will do.
    shapes: ClassVar[tuple[tuple[int, ...], ...]] = ()
    # Separated by spaces.
    common_apis: ClassVar[str] = ""
    # Regular expressions for names: of operations that write in place, and of APIs whose values
    # a compiler need not keep.
    writers: ClassVar[str] = r"$^"
    not_kept: ClassVar[str] = r"$^"
    # For "Type: message": a clean refusal, and a failure inside the compiler.
    unsupported: ClassVar[str] = r"$^"
    internal_error: ClassVar[str] = r"$^"
    # Defines `with_gradients(f, *inputs)`: the results, then a gradient for each float tensor.
    gradient_code: ClassVar[str] = ""
    # Checks for reproducers. `assert_close` may use the `{tolerances}` that follow it.
    assert_close: ClassVar[str] = "np.testing.assert_allclose({0}, {1}{tolerances})"
    storage: ClassVar[str] = ""
    strides: ClassVar[str] = ""
    # Passes that do so much that two faults in one of them need not have one cause.
    broad_passes: ClassVar[tuple[str, ...]] = ()
    bug_template: ClassVar[str] = ""

    def obstacle(self, stage: Stage) -> str:
        """Why the stage cannot run here, as a whole message. It runs in the zygote."""
        return ""

    def usable_stages(self) -> list[Stage]:
        return [stage for stage in self.stages if not self.obstacle(stage)]

    def missing_stages(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(self.obstacle, self.stages))))

    def stage(self, name: str) -> Stage:
        return next(stage for stage in self.stages if stage.profile.name == name)

    def placement(self, api: str) -> dict[str, str]:
        """The keywords that put a new tensor on the device, if this API makes one."""
        return {}

    def prepare(self, function: Callable[..., Any], program: Program) -> None:
        """May spare the compiler work on this function that cannot change its result."""

    def reset(self) -> None:
        """Forgets all that has been compiled."""

    def without(self, stage: Stage, passes: Collection[str]) -> AbstractContextManager[list[str]]:
        """Turns passes off. Afterwards its list has all that could be, the most specific first."""
        return nullcontext([])

    def caching(self) -> AbstractContextManager[None]:
        """Surrounds the calls of a program that may be compiled again, with caches as users have.

        They start empty. A key that lacks part of the input then serves a stale result.
        """
        return nullcontext()

    def batching(self) -> AbstractContextManager[None]:
        """Surrounds a compilation of several programs, which may take shortcuts."""
        return nullcontext()

    def layout(self, value: Any) -> Layout | None:
        """None if the library has no views."""
        return None

    def metadata(self, value: Any) -> Expr:
        """A tensor without data, for what a stage with `metadata_only` returns."""
        return None

    def overwritten(self, value: Any, contents: Any) -> Any:
        """The tensor with other contents. Its views must see them too."""
        return contents

    def is_unsupported(self, error: str) -> bool:
        return re.search(self.unsupported, error) is not None

    def cause_of(self, error: BaseException) -> BaseException:
        """The error that the compiler has wrapped in its own."""
        return error

    def message_of(self, error: BaseException) -> str:
        """With what went wrong in its first line."""
        return str(error).strip()
