"""A program while it is being drawn. It grows only by steps that run."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from deeprel.model.expr import Arguments, Expr, Param, Tensor
from deeprel.model.program import Program, Step, reads, written
from executor_svc.worker.programs import inputs
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.values import arrays

_NUMERIC = ("bool", "int", "float", "complex")


class Draft:
    def __init__(self, eager: Eager, random: Random) -> None:
        self.random = random
        self.flavour = random.choice(inputs.FIRST_FLAVOURS)
        self.steps: list[Step] = []
        self.setup: list[Step] = []
        self.call: Arguments = {}
        # Inputs that are valid only through their contents, such as indices.
        self.fixed: set[str] = set()
        # Of the inputs and the results.
        self.values: Arguments = {}
        self._eager = eager
        self._numbers = itertools.count()

    def fresh(self) -> str:
        return f"v{next(self._numbers)}"

    def add_input(self, value: Expr, fixed: bool = False) -> Param:
        """One that no step comes to read is left out."""
        name = self.fresh()
        self.call[name] = value
        self.fixed |= {name} if fixed else set()
        return Param(name)

    def add_tensor(self, dtype: str, shape: Sequence[int]) -> Param:
        return self.add_input(inputs.filled(Tensor(dtype, tuple(shape)), self.flavour, self.random))

    def numbers(self, kind: type) -> list[Param]:
        """The Python numbers among the inputs that its steps read."""
        return [Param(k) for k, v in self.call.items() if type(v) is kind and k in self.values]

    def number_input(self, value: float) -> Param:
        """Mostly an earlier one: a compiler may specialize on it in one step and not in another."""
        earlier = self.numbers(type(value))
        if earlier and self.random.random() < 0.7:
            return self.random.choice(earlier)
        return self.add_input(value)

    def tensors(self) -> dict[str, Tensor]:
        """Those that a step may take as data, the latest last."""
        return {k: v for k, v in self.values.items() if is_plain(v) and k not in self.fixed}

    def value_of(self, name: str) -> Expr:
        return self.values[name] if name in self.values else self.call[name]

    def program(self, steps: Sequence[Step] = (), setup: Sequence[Step] = ()) -> Program:
        steps, setup = steps or self.steps, setup or self.setup
        computed = {step.name for step in steps}
        given = dict.fromkeys(n for step in steps for n in reads(step) if n not in computed)
        needed = {*given, *(name for step in setup for name in reads(step))}
        call = {name: value for name, value in self.call.items() if name in needed}
        return Program(tuple(given), tuple(steps), (), (call,), tuple(setup))

    def accept(self, steps: Sequence[Step], setup: Sequence[Step] = ()) -> bool:
        """Takes these as all its steps, if they run and their results are defined."""
        program = self.program(steps, setup)
        try:
            trace = self._eager.trace(program, program.calls[0])
        except Exception:
            return False
        if not trace.is_usable:
            return False
        if steps[-1].name and not is_plain(trace.values[steps[-1].name]):
            return False
        self.steps, self.setup, self.values = list(steps), list(program.setup), trace.values
        return True

    def finished(self) -> Program:
        """It returns all that no later step reads, and some of the rest."""
        program, unread = self.program(), dict[str, bool]()
        for step in self.steps:
            unread.update(dict.fromkeys(reads(step), False))
            unread[step.name or written(step)] = True
        outputs = [
            name
            for name in self.tensors()
            if (unread[name] and name not in program.inputs)
            or self.random.random() < (0.03 if name in program.inputs else 0.12)
        ]
        return replace(program, outputs=tuple(outputs))


def is_plain(value: Expr) -> bool:
    return type(value) is Tensor and not value.form and arrays.category(value.dtype) in _NUMERIC
