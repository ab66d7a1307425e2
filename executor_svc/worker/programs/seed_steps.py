"""Makes a step from a seed of any API, with the program's values in place of its tensors."""

from __future__ import annotations

import re
from dataclasses import replace
from random import Random

from deeprel.model.api import Api, ApiKind, Parameter, Passing, Seed, Trait, invocation
from deeprel.model.expr import Arguments, Expr, Index, Param, Tensor, map_tensors, tensors_in
from deeprel.model.program import Step
from executor_svc.worker.oracle.preconditions import rules_for
from executor_svc.worker.oracle.validity import AXES
from executor_svc.worker.programs import inputs
from executor_svc.worker.programs.draft import Draft
from executor_svc.worker.programs.operands import Operands
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.values import arrays
from executor_svc.worker.values.arguments import lead_tensor

_UNREPEATABLE = {Trait.RANDOM, Trait.UNINITIALISED, Trait.STATEFUL, Trait.LAYOUT}
# So few integers are a shape, an axis or the like, which programs mostly hold as constants.
_FEW = 8


def has_fixed_values(adapter: Adapter, api: Api) -> bool:
    """Whether a compiler must give the same values. If not, only its metadata is compared."""
    if api.kind is ApiKind.CLASS or _UNREPEATABLE & set(api.traits):
        return False
    is_free = rules_for(adapter, api.name).freedoms
    return not is_free and not re.search(adapter.compilers.not_kept, api.name)


def as_it_stands(draft: Draft, api: Api, seed: Seed, arguments: Arguments) -> Step:
    """Its own tensors become inputs."""
    lead = lead_tensor(arguments)
    placed = {k: map_tensors(v, lambda t: _own(draft, t, lead)) for k, v in arguments.items()}
    return _step(draft, api, seed, placed)


def on_value(draft: Draft, api: Api, seed: Seed, arguments: Arguments, operands: Operands) -> Step:
    """With `x` for its main tensor. The others follow that in dtype and shape, if they did."""
    lead = lead_tensor(arguments)
    if lead is None:
        raise ValueError("the seed has no tensor")
    x, unplaced = draft.value_of(operands["x"].name), [operands["x"]]

    def placed(tensor: Tensor) -> Expr:
        if tensor is lead and unplaced:
            return unplaced.pop()
        dtype = x.dtype if tensor.dtype == lead.dtype else tensor.dtype
        if tensor.shape == lead.shape and (dtype != "int64" or dtype == x.dtype):
            return operands.like(dtype, x.shape)
        if tensor.dtype == lead.dtype and len(lead.shape) == len(x.shape):
            sizes = dict(zip(lead.shape, x.shape))
            return operands.like(dtype, [sizes.get(size, size) for size in tensor.shape])
        return _own(draft, arrays.cast(tensor, dtype), lead)

    return _step(draft, api, seed, {k: map_tensors(v, placed) for k, v in arguments.items()})


def varied(api: Api, seed: Seed, dtype: str, random: Random) -> Arguments:
    """In another dtype if one is given, and mostly with one option changed."""
    arguments, lead = dict(seed.arguments), lead_tensor(seed.arguments)
    if lead and dtype:
        alike = [tensor for tensor in tensors_in(arguments) if tensor.dtype == lead.dtype]
        # With one alone in the new dtype, the others must be promoted.
        cast = [random.choice(alike)] if random.random() < 0.3 else alike
        arguments = map_tensors(arguments, lambda t: arrays.cast(t, dtype) if t in cast else t)
    parameters = api.signatures[seed.signature].parameters
    for parameter in random.sample(parameters, min(len(parameters), random.choice((0, 1, 2)))):
        value = arguments.get(parameter.name, parameter.default)
        if not tensors_in(value) and (other := _other(parameter, value, random)) is not None:
            arguments[parameter.name] = other
    return arguments


def with_number_input(draft: Draft, arguments: Arguments) -> Arguments:
    """One of its floats, if it has any, is passed in and may change from call to call."""
    floats = [name for name, value in arguments.items() if type(value) is float]
    chosen = draft.random.sample(floats, min(len(floats), 1))
    return {**arguments, **{name: draft.number_input(arguments[name]) for name in chosen}}


def _other(parameter: Parameter, value: Expr, random: Random) -> Expr:
    if type(value) is bool:
        return not value
    if parameter.choices:
        return random.choice(parameter.choices)
    if parameter.name in AXES and type(value) in (int, type(None)):
        return random.choice((0, 1, -1, -2))
    if type(value) is int:
        return value + random.choice((1, 2, -1) if value > 1 else (1, 2))
    if type(value) is float and value == value:
        return (
            inputs.draw_number(random, "float32") if abs(value) >= 1 else random.choice((0.25, 0.5))
        )
    if type(value) in (list, tuple) and value and all(type(item) is int for item in value):
        place = random.randrange(len(value))
        return type(value)(item + (n == place) for n, item in enumerate(value))
    return None


def _own(draft: Draft, tensor: Tensor, lead: Tensor | None) -> Expr:
    is_data = tensor is lead or arrays.category(tensor.dtype) != "int"
    if not is_data and not tensor.form and tensor.size <= _FEW and draft.random.random() < 0.5:
        return tensor
    return draft.add_input(tensor, fixed=not is_data)


def _step(draft: Draft, api: Api, seed: Seed, arguments: Arguments) -> Step:
    signature = api.signatures[seed.signature]
    for parameter in signature.parameters:
        value = arguments.get(parameter.name)
        if parameter.passing is Passing.VARIADIC and type(value) is Param:
            raise ValueError("a tensor stands for several arguments")
    call = invocation(api.name, signature, arguments)
    traits = tuple(trait for trait in api.traits if trait in (Trait.TIES, Trait.INTERNAL))
    if Trait.IN_PLACE in api.traits:
        return Step("", call, traits=traits)
    step = Step(draft.fresh(), call, traits=traits)
    if seed.result_kind.endswith("[]") and seed.result_length:
        return replace(step, value=Index(call, draft.random.randrange(seed.result_length)))
    return step
