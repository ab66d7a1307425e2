"""A law: a few lines of library code whose two results must agree."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from random import Random
from typing import Any, Callable, TypeVar, Union

import numpy as np

from deeprel.model.expr import Expr

T = TypeVar("T")
Function = TypeVar("Function", bound=Callable[..., Any])
_PARTS = {"complex64": "float32", "complex128": "float64"}


class Choices:
    """The decisions behind one input. The first option of each is the plain one."""

    def __init__(self, dtypes: Sequence[str], seed: int, fixed: Mapping[str, int] | None) -> None:
        """With `fixed`, every decision that it lacks is plain."""
        self._random, self._fixed = Random(seed), fixed
        self.values = np.random.RandomState(seed % 2**32)
        self.made: dict[str, int] = {}
        # In words, those that are not plain.
        self.oddities: dict[str, str] = {}
        self.dtype = self.pick("dtype", dtypes, "{}")
        self.real_dtype = _PARTS.get(self.dtype, self.dtype)

    def pick(self, label: str, options: Sequence[T], phrase: str = "") -> T:
        """The same label gives the same answer. `phrase` has {} for the option."""
        if label not in self.made:
            if self._fixed is not None:
                self.made[label] = self._fixed.get(label, 0)
            else:
                is_plain = self._random.random() < 0.3
                self.made[label] = 0 if is_plain else self._random.randrange(len(options))
        place = self.made[label] % len(options)
        if place:
            self.oddities[label] = (phrase or f"{label}={{!r}}").format(options[place])
        return options[place]


Draw = Callable[[Choices], Expr]
# A function that draws the argument, a tuple of its options, or its one value.
Argument = Union[Draw, tuple[Expr, ...], Expr]


@dataclass(frozen=True)
class Law:
    # Separated by spaces. The first is the one that a finding blames.
    apis: str
    # Completes a title such as "torch.linalg.qr: ...", and says how the law is broken.
    breach: str
    # Its last line returns the actual and the expected value, and perhaps an absolute tolerance.
    # A script is its body, so it may use only the imports of its file.
    function: Callable[..., Any]
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    # The plain one first.
    dtypes: tuple[str, ...] = ("float32",)
    is_random: bool = False
    # Tells it from another law with the same API and function.
    variant: str = ""
    # Laws with the same one test code that their APIs inherit or share, and so share a finding.
    cause: str = ""
    # Few programs do what it tests, which lowers the impact.
    is_rare: bool = False

    @property
    def name(self) -> str:
        statement = "_".join(filter(None, (self.function.__name__, self.variant)))
        return f"{self.apis.split()[0]} {statement}"


def gradient_cause(api: str, where: str) -> str:
    """All suites give it to a wrong gradient for "complex", "negative", "zero" or any input."""
    return f"gradient {api} {where}"


class Laws(list[Law]):
    def __init__(self, dtypes: tuple[str, ...]) -> None:
        self._dtypes = dtypes

    def add(
        self,
        apis: str,
        breach: str,
        dtypes: tuple[str, ...] = (),
        is_random: bool = False,
        variant: str = "",
        cause: str = "",
        is_rare: bool = False,
        **arguments: Argument,
    ) -> Callable[[Function], Function]:
        """A decorator. One function may be added many times, with other APIs and arguments."""

        def added(function: Function) -> Function:
            usual = dtypes or self._dtypes
            settings = usual, is_random, variant, cause, is_rare
            self.append(Law(apis, breach, function, arguments, *settings))
            return function

        return added
