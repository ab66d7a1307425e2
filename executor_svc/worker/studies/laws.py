"""Tries a law on one input, and writes the script for an input that breaks it."""

from __future__ import annotations

import ast
import inspect
import sys
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from deeprel.model.expr import Arguments, Call, Expr, Tensor, map_tensors, tensors_in
from deeprel.model.finding import Outcome, Status
from executor_svc.worker.oracle.compare import as_tensor, numbers, tolerance
from executor_svc.worker.run.board import Death
from executor_svc.worker.run.law import Choices, Law
from executor_svc.worker.run.oracles import Oracles
from executor_svc.worker.run.runtime import Runtime, SpoiledError
from executor_svc.worker.scripts.layout import mentions
from executor_svc.worker.scripts.printing import SourcePrinter
from executor_svc.worker.studies.draws import drawn
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arrays import Array

HOLDS, ROUNDING, BROKEN, REFUSED = "holds", "rounding", "broken", "refused"
_SECONDS = 20.0
_ENVELOPE, _NUDGES = 8, 3

# The seed of an input, and its decisions unless those are drawn too.
Input = tuple[int, Any]


class Attempt(NamedTuple):
    result: str
    # "values", "nan" or "shape" for a broken law, and the error of a refusal.
    symptom: str = ""
    actual: str = ""
    expected: str = ""
    # The gap, as a share of the largest expected value.
    error: float = 0.0
    limits: str = ""
    dtype: str = ""
    shape: Sequence[int] = ()
    is_rare: bool = False


def try_law(
    runtime: Runtime, payload: tuple[str, list[Input]], deaths: list[Death]
) -> Iterator[Sequence[object]]:
    law = _named(runtime, payload[0])
    if deaths:
        outcome = deaths[-1].outcome
        is_crash = outcome.status is Status.CRASH
        yield tuple(
            Attempt(BROKEN, "crash") if is_crash else Attempt(REFUSED, outcome.status.value)
        )
    runtime.board.allow(_SECONDS)
    for given in runtime.board.steps(payload[1], deaths):
        choices, arguments = _draw(law, given)
        attempt = _attempt(runtime, law, choices.dtype, arguments)
        if runtime.is_spoiled():
            raise SpoiledError
        shapes = (tensor.shape for tensor in tensors_in(arguments))
        shape = max(shapes, key=np.prod, default=())
        yield tuple(attempt._replace(dtype=choices.dtype, shape=shape, is_rare=law.is_rare))


def describe_law(
    runtime: Runtime, payload: tuple[str, Input, str], deaths: list[Death]
) -> Iterator[tuple[dict[str, int], list[str], str, str, str]]:
    """Yields an input's decisions, its oddities, its script, and the law's breach and cause."""
    name, given, limits = payload
    law, adapter = _named(runtime, name), runtime.adapter
    oracles = adapter.oracles or Oracles()
    choices, arguments = _draw(law, given)
    printer = SourcePrinter(adapter, arguments, ())
    body, returned = _body(law)
    names = ("actual", "expected", "tolerance")
    # An object may draw its weights.
    is_seeded = law.is_random or any(type(value) is Call for value in arguments.values())
    sides = ", ".join(oracles.array_source.format(side) for side in names[:2])
    lines = [
        *[adapter.seed_statement] * bool(is_seeded and adapter.seed_statement),
        *(f"{name} = {printer.text(value)}" for name, value in arguments.items()),
        *body,
        *(f"{name} = {code}" for name, code in zip(names, returned) if name != code),
        *[f"np.testing.assert_allclose({sides}, {limits})"] * bool(limits),
    ]
    script = _with_imports(printer.program(lines, ()), law, "\n".join(body + returned))
    yield choices.made, list(choices.oddities.values()), script, law.breach, law.cause


def _named(runtime: Runtime, name: str) -> Law:
    return next(law for law in (runtime.adapter.oracles or Oracles()).laws if law.name == name)


def _draw(law: Law, given: Input) -> tuple[Choices, Arguments]:
    choices = Choices(law.dtypes, *given)
    arguments: Arguments = {}
    for name, how in law.arguments.items():
        earlier = set(choices.oddities)
        value = arguments[name] = drawn(how, name, choices)
        # A size says little by itself, so the first tensor that has it is named with its shape.
        for label in choices.oddities.keys() - earlier if type(value) is Tensor else ():
            if len(label) == 1:
                choices.oddities[label] = f"`{name}` of shape {value.shape}"
    return choices, arguments


def _body(law: Law) -> tuple[list[str], list[str]]:
    """The lines before its `return`, and the code of each thing that it returns."""
    source = textwrap.dedent(inspect.getsource(law.function))
    function: Any = ast.parse(source).body[0]
    first, last = function.body[0], function.body[-1]
    lines = textwrap.dedent("\n".join(source.splitlines()[first.lineno - 1 : last.lineno - 1]))
    return lines.splitlines(), [ast.unparse(part).replace("'", '"') for part in last.value.elts]


def _with_imports(script: str, law: Law, code: str) -> str:
    """Those of the law's own file that its lines use."""
    head, _, rest = script.partition("\n\n")
    tree = ast.parse(inspect.getsource(sys.modules[law.function.__module__]))
    imports = [node for node in tree.body if isinstance(node, (ast.Import, ast.ImportFrom))]
    used = [
        ast.unparse(node)
        for node in imports
        if any(mentions(code, alias.asname or alias.name) for alias in node.names)
        and not getattr(node, "module", "").startswith("executor_svc")
    ]
    lines = dict.fromkeys((*head.splitlines(), *used))
    ordered = sorted(lines, key=lambda line: not line.startswith(("import ", "from ")))
    return "\n".join((*ordered, "", rest))


def _run(runtime: Runtime, law: Law, arguments: Arguments) -> Outcome:
    runtime.seed(0)
    return runtime.run(lambda scope: law.function(**scope), arguments)


def _sides(outcome: Outcome) -> list[Array]:
    tensors = [as_tensor(part) for part in outcome.value or ()]
    is_readable = tensors and all(tensor and tensor.data for tensor in tensors)
    return [numbers(tensor) for tensor in tensors if tensor] if is_readable else []


def _attempt(runtime: Runtime, law: Law, dtype: str, arguments: Arguments) -> Attempt:
    outcome = _run(runtime, law, arguments)
    if outcome.status is Status.INTERNAL_ASSERT:
        return Attempt(BROKEN, "internal assert", outcome.message.strip().partition("\n")[0])
    if not (sides := _sides(outcome)):
        error = f"{outcome.error}: {outcome.message.strip()}" if outcome.error else "no numbers"
        return Attempt(REFUSED, error.partition("\n")[0])
    actual, expected, *own = sides
    largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0)) or 1.0
    relative = tolerance(dtype)[0]
    absolute = float(own[0].real.max()) if own else relative * largest / 4
    limits = f"rtol={relative:.0e}, atol={'float(tolerance)' if own else f'{absolute:.0e}'}"
    limits = limits.replace("e-0", "e-")
    if expected.ndim and actual.shape != expected.shape:
        first, second = (f"shape {list(side.shape)}" for side in (actual, expected))
        return Attempt(BROKEN, "shape", first, second, 1.0, limits)
    actual, expected = np.broadcast_arrays(actual, expected)
    gaps = _gaps(actual, expected) - 1.5 * (absolute + relative * np.abs(np.nan_to_num(expected)))
    if not (gaps > 0).any():
        return Attempt(HOLDS)
    if gaps.max() < _ENVELOPE * _noise(runtime, law, arguments, sides) < np.inf:
        return Attempt(ROUNDING)
    a, b = (side.flat[np.argmax(gaps)] for side in (actual, expected))
    symptom = "values" if np.isfinite(a) and np.isfinite(b) else "nan"
    return Attempt(BROKEN, symptom, f"{a:.6g}", f"{b:.6g}", float(gaps.max()) / largest, limits)


def _gaps(first: Array, second: Array) -> Array:
    is_same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(is_same, 0, np.nan_to_num(np.abs(first - second), nan=np.inf, posinf=np.inf))


def _noise(runtime: Runtime, law: Law, arguments: Arguments, sides: list[Array]) -> float:
    """How far either side moves when the inputs move by an ulp or two."""
    moves = [0.0]
    for turn in range(_NUDGES):
        nudged = map_tensors(arguments, lambda tensor, turn=turn: _nudged(tensor, turn))  # type: ignore[misc]
        again = _sides(_run(runtime, law, nudged))
        pairs = [(a, b) for a, b in zip(sides[:2], again) if a.shape == b.shape]
        moves += [float(_gaps(a, b).max(initial=0)) for a, b in pairs]
    return max(moves)


def _nudged(tensor: Tensor, turn: int) -> Expr:
    """Equal magnitudes move alike and whole numbers stay, which keeps symmetry, ties and counts."""
    if not arrays.is_inexact(tensor.dtype):
        return tensor
    values = numbers(tensor)
    steps = np.sin(np.frexp(np.abs(values))[0] * 1e4 * (turn + 1)) * (values != np.round(values))
    return arrays.from_array(
        values * (1 + 2 * arrays.float_limits(tensor.dtype)[0] * steps), tensor.dtype
    )
