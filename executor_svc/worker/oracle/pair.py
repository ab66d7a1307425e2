"""A relation made ready to run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from operator import attrgetter

from deeprel.model.api import Api, known_defaults, plain_call
from deeprel.model.contract import Subject
from deeprel.model.expr import (
    Arg,
    Arguments,
    Call,
    Expr,
    Helper,
    Param,
    Tensor,
    call,
    params_in,
    walk,
)
from deeprel.model.finding import Outcome, Status
from deeprel.model.relation import COUNTERPART, REFERENCE, Relation, RelationKind, TwinStyle
from deeprel.model.twin_relation import changed_inputs
from executor_svc.worker.oracle.compare import Difference, difference
from executor_svc.worker.run.adapter import Twin
from executor_svc.worker.run.capture import PLAIN_TYPES
from executor_svc.worker.run.oracles import PEER, REFERENCES
from executor_svc.worker.run.runtime import Runtime, Side, SideElsewhere
from executor_svc.worker.run.twin import Setting, contract_without_twin
from executor_svc.worker.values.arguments import each_tensor

_FORM = attrgetter("form")
# Up to here, the helpers that tile a call check for themselves that positions play no part.
_MAX_POSITION = 7
_AFFORDABLE_RARITY = 4


def find_twin(twins: Sequence[Twin], relation: Relation) -> Twin | None:
    form = relation.form.partition(":")[0]
    return next((t for t in twins if (t.form.twin, t.form.form) == (relation.twin, form)), None)


def source_sides(runtime: Runtime, api: Api) -> list[Side]:
    return [Side(runtime, plain_call(api, index)) for index in range(len(api.signatures))]


def _is_position(node: Expr) -> bool:
    return type(node) is int and abs(node) > _MAX_POSITION


class _OutsideSide(SideElsewhere):
    """It runs in SciPy or another library. Whatever goes wrong there is no fault of the target."""

    def __init__(self, runtime: Runtime, relation: Relation) -> None:
        place = (PEER, relation.library) if relation.library else REFERENCES
        super().__init__(runtime, relation.right, Setting(*place))
        self.defaults = relation.defaults

    def run(self, arguments: Arguments) -> Outcome:
        outcome = super().run({**self.defaults, **arguments})
        is_plain = outcome.status in (Status.SUCCESS, Status.EXCEPTION)
        return outcome if is_plain else Outcome(Status.NOT_RUN, None, outcome.status.value)


class Pair:
    def __init__(self, runtime: Runtime, api: Api, relation: Relation, source: Side) -> None:
        self.api = api
        self.relation = relation
        self.source = source
        self.left = source if relation.left is None else Side(runtime, relation.left)
        self.twin = find_twin(runtime.adapter.twins, relation) if relation.twin else None
        self.setting = self.twin.setting if self.twin else None
        self.is_outside = relation.origin in (REFERENCE, COUNTERPART)
        self.right = Side(runtime, relation.right, relation.defaults)
        if self.setting:
            self.right = SideElsewhere(runtime, relation.right, self.setting)
        elif self.is_outside:
            self.right = _OutsideSide(runtime, relation)
        self.every = max(relation.rarity, 1) * (self.twin.every if self.twin else 1)
        self.by_value = relation.kind is RelationKind.VALUE
        self.ignores_result = bool(self.twin and self.twin.form.ignores_result)
        self.contract = self.twin.contract if self.twin else contract_without_twin(relation)
        is_common = not self.contract.rare and relation.rarity <= _AFFORDABLE_RARITY
        self.is_main_gradient = self.contract.subject is Subject.GRADIENT and is_common
        self._input = relation.form.partition(":")[2]
        mentioned = params_in(relation.right)
        parameters = api.signatures[relation.signature].parameters
        self._unmapped = [p for p in parameters if p.name not in mentioned]

    @cached_property
    def namesakes(self) -> frozenset[str]:
        """The parameters that the partner takes as they are, and under the same name."""
        return frozenset(arg.name for arg in self._partner_args if arg.value == Param(arg.name))

    @cached_property
    def _partner_args(self) -> list[Arg]:
        calls = (node for node in walk(self.relation.right) if type(node) is Call)
        return [arg for node in calls for arg in node.args if arg.name]

    def calls(self, arguments: Arguments) -> Iterator[tuple[str, Arguments]]:
        """Each API of the relation, with the arguments and defaults under its own names."""
        given = {**known_defaults(self.api, self.relation.signature), **arguments}
        yield self.api.name, given
        if self.twin is None:
            given = {**self.relation.defaults, **given}
            theirs = {}
            for arg in self._partner_args:
                if type(arg.value) is Param and arg.value.name in given:
                    theirs[arg.name] = given[arg.value.name]
                elif type(arg.value) in PLAIN_TYPES:
                    theirs[arg.name] = arg.value
            yield self.relation.partner, theirs

    def as_passed(self, arguments: Arguments) -> Arguments:
        """With the contents that the API gets, if the twin's left side changes those too."""
        form = self.twin.form if self.twin else None
        if form is None or not form.left_form or form.style is not TwinStyle.ALL_INPUTS:
            return arguments
        names = arguments.keys() & changed_inputs(self.relation)
        made = {name: call(Helper(form.left_form), Param(name)) for name in names}
        return {**arguments, **(Side(self.source.runtime, made).run(arguments).value or {})}

    def laid_out(self, arguments: Arguments, turn: int) -> Arguments:
        """As they are, and in each of the twin's layouts, in turn."""
        layouts = ("", *self.twin.layouts) if self.twin else ("",)
        form = layouts[turn // self.every % len(layouts)]
        return each_tensor(arguments, lambda t: replace(t, form=form)) if form else arguments

    def compare(self, arguments: Arguments, left: Outcome, right: Outcome) -> Difference | None:
        """The one place where the results of the two sides meet while a campaign searches."""
        return difference(left.value, right.value, self.contract.keeps_dtype)

    def applies(self, arguments: Arguments, tensors: Sequence[Tensor]) -> bool:
        for parameter in self._unmapped:
            if parameter.name in arguments and not (
                parameter.default_known and arguments[parameter.name] == parameter.default
            ):
                return False
        if self.twin is None:
            return not (self.is_outside and any(map(_FORM, tensors)))
        forms = set(map(_FORM, tensors)).difference(("",), self.twin.layouts)
        if self.twin.on_forms not in (None, bool(forms)):
            return False
        if self.twin.moves_elements and any(map(_is_position, walk(list(arguments.values())))):
            return False
        if self._input:
            given = arguments.get(self._input)
            tensors = [given] if type(given) is Tensor else []
        return bool(tensors) and self.twin.applies(tensors)
