"""Draws a program by running it: a step is kept if eager execution accepts it."""

from __future__ import annotations

import contextlib
from dataclasses import replace
from random import Random

from deeprel.model.api import Api, Ingredient, Seed
from deeprel.model.expr import Arguments, Param, Tensor, tensors_in
from deeprel.model.jobs import FuzzProgramsRequest
from deeprel.model.program import Program, Step, map_parts, reads, replaced
from executor_svc.worker.programs import inputs, patterns, seed_steps
from executor_svc.worker.programs.draft import Draft, is_plain
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.programs.operands import Operands
from executor_svc.worker.programs.sides import observe_eager
from executor_svc.worker.programs.theme import Theme
from executor_svc.worker.run.board import TICK
from executor_svc.worker.run.runtime import Runtime

# What a pattern raises for a value that it does not fit, such as one without dimensions.
_UNFIT = (ValueError, IndexError, ZeroDivisionError, OverflowError, TypeError)
_STEPS = (1, 2, 2, 3, 3, 3, 4, 4, 5)
_ATTEMPTS, _SEED_ATTEMPTS = 25, 6
_SEED_SHARE = 0.25
# Of the programs whose later calls vary, this share computes with a Python number early on.
_SCALED_SHARE, _SCALED = 0.4, "x {*|*|+|/} s"
# One program in so many ends in a step that eager execution rejects.
_REJECTED_EVERY = 50


class Drawing:
    def __init__(self, runtime: Runtime, request: FuzzProgramsRequest, index: int) -> None:
        self._runtime, self._request, self._index = runtime, request, index
        self._compilers = runtime.adapter.compilers
        self._stage = stage = self._compilers.stage(request.stage)
        self._random = Random(f"{request.random_seed} {request.stage} {index}")
        self._eager = Eager(runtime)
        self._draft = Draft(self._eager, self._random)
        # Programs that are compiled together must be alike in these two.
        shared = Random(f"{request.random_seed} {request.stage} group {index // stage.together}")
        self._gradient = shared.random() < stage.gradients
        self._varied = shared.random() < stage.varied
        has_theme = stage.themed and not request.all_focused
        self._theme = Theme(self._compilers, request.random_seed, index) if has_theme else None
        self._rejected: list[Step] = []
        # Whether eager execution accepts the program that was drawn.
        self.is_valid = True

    def program(self) -> Program | None:
        request, draft = self._request, self._draft
        place = self._index - request.start
        is_focused = place < len(request.focus) or request.all_focused or request.seeds_only
        focus = request.focus[place % len(request.focus)] if is_focused and request.focus else None
        if request.seeds_only:
            return self._seed_alone(focus, place // len(request.focus)) if focus else None
        if focus and not self._theme and self._is_usable(focus):
            self._around(focus)
            draft = self._draft
        if request.all_focused and not draft.steps:
            return None
        if self._varied and self._stage.takes_any_input and self._random.random() < _SCALED_SHARE:
            self._use_a_number_twice()
        length = self._random.choice(_STEPS) + bool(self._theme)
        for _ in range(_ATTEMPTS):
            if len(draft.steps) < length:
                self._extend()
        if not draft.steps or not (self._stage.takes_any_input or draft.program().inputs):
            return None
        if self._index % _REJECTED_EVERY == _REJECTED_EVERY - 1 and self._rejected:
            self.is_valid = False
            return replace(draft.program(self._rejected), outputs=(self._rejected[-1].name,))
        self._reshape_inputs(0.25)
        return self._with_calls(draft.finished())

    def _seed_alone(self, ingredient: Ingredient, number: int) -> Program | None:
        """The first two are seeds as they stand, and the others have been varied."""
        draft, api, seeds = self._draft, ingredient.api, _plain_seeds(ingredient)
        for attempt in range(_SEED_ATTEMPTS) if seeds else ():
            seed = seeds[(number + attempt) % len(seeds)]
            is_varied = number >= 2 and attempt < _SEED_ATTEMPTS - 2
            with contextlib.suppress(*_UNFIT):
                arguments = seed_steps.varied(api, seed, self._dtype(), self._random)
                step = seed_steps.as_it_stands(
                    draft, api, seed, arguments if is_varied else seed.arguments
                )
                if self._accept([step]):
                    self._reshape_inputs(0.6 * is_varied)
                    return draft.finished()
        return None

    def _is_usable(self, ingredient: Ingredient) -> bool:
        is_fixed = seed_steps.has_fixed_values(self._runtime.adapter, ingredient.api)
        return bool(_plain_seeds(ingredient)) and (is_fixed or self._stage.profile.metadata_only)

    def _around(self, focus: Ingredient) -> None:
        """Mostly after another step. An API that fits no drawn value gets its seed's shapes."""
        draft, random = self._draft, self._random
        if random.random() < 0.5:
            self._from_pattern(self._lead(writes=False))
            if any(self._from_seed(focus, self._lead(writes=False)) for _ in range(4)):
                return
            self._draft = draft = Draft(self._eager, random)
        for attempt in range(4):
            seed = random.choice(_plain_seeds(focus))
            dtype = self._dtype() if attempt < 2 else ""
            with contextlib.suppress(*_UNFIT):
                arguments = self._varied_arguments(focus.api, seed, dtype)
                arguments = seed.arguments if attempt == 3 else arguments
                if self._accept([seed_steps.as_it_stands(draft, focus.api, seed, arguments)]):
                    break
        for _ in range(3) if draft.steps and random.random() < 0.5 else ():
            if self._compute_an_input():
                break

    def _use_a_number_twice(self) -> None:
        """Arithmetic keeps it symbolic, while another step may make it a constant."""
        draft = self._draft
        self._accept([*draft.steps, *self._steps(_SCALED, self._lead(writes=False))])
        steps, names = list(draft.steps), {number.name for number in draft.numbers(float)}
        for _ in range(_ATTEMPTS) if names else ():
            self._extend()
            if any(not names.isdisjoint(reads(step)) for step in draft.steps[len(steps) :]):
                return
            self._accept(steps)

    def _extend(self) -> None:
        others = self._request.others
        if others and not self._theme and self._random.random() < _SEED_SHARE:
            ingredient = self._random.choice(others)
            if self._is_usable(ingredient):
                self._from_seed(ingredient, self._lead(writes=False))
        else:
            self._from_pattern("")

    def _from_seed(self, ingredient: Ingredient, lead: str) -> bool:
        draft, api = self._draft, ingredient.api
        seed = self._random.choice(_plain_seeds(ingredient))
        try:
            arguments = self._varied_arguments(api, seed, "")
            operands = self._operands(lead, self._random)
            step = seed_steps.on_value(draft, api, seed, arguments, operands)
        except _UNFIT:
            return False
        if self._accept([*draft.steps, step]):
            return True
        if step.name:
            self._rejected = [*draft.steps, step]
        return False

    def _varied_arguments(self, api: Api, seed: Seed, dtype: str) -> Arguments:
        arguments = seed_steps.varied(api, seed, dtype, self._random)
        if self._varied and self._stage.takes_any_input and self._random.random() < 0.6:
            return seed_steps.with_number_input(self._draft, arguments)
        return arguments

    def _from_pattern(self, lead: str) -> bool:
        groups = self._compilers.patterns
        choices = self._theme.step_choices(self._random) if self._theme else self._random
        (group,) = choices.choices(groups, [group.weight for group in groups])
        steps = self._steps(group.lines, lead or self._lead(group.write), choices)
        return bool(steps) and self._accept([*self._draft.steps, *steps])

    def _compute_an_input(self) -> bool:
        """Puts steps before the others, so that these get a view or a fused value."""
        draft = self._draft
        given = [name for name in draft.tensors() if name in draft.call]
        if not given:
            return False
        name = self._random.choice(given)
        groups = [group for group in self._compilers.patterns if not group.write]
        (group,) = self._random.choices(groups, [group.weight for group in groups])
        steps = self._steps(group.lines, name)
        if not steps or not steps[-1].name:
            return False
        values = {name: Param(steps[-1].name)}
        later = [map_parts(step, lambda part: replaced(part, values)) for step in draft.steps]
        return self._accept([*steps, *later])

    def _reshape_inputs(self, chance: float) -> None:
        """Gives one input another form, or makes it a view of another."""
        draft, random = self._draft, self._random
        given = [name for name in draft.tensors() if name in draft.call]
        writes = any(not step.name for step in draft.steps)
        may_alias = self._stage.takes_any_input and len(given) > 1 and not self._gradient
        if may_alias and random.random() < (0.4 if writes else 0.05):
            name, base = random.sample(given, 2)
            lines = self._compilers.input_views
        elif given and random.random() < chance:
            name = base = random.choice(given)
            lines = self._compilers.input_forms
        else:
            return
        for _ in range(3) if lines else ():
            steps = self._steps(lines, base)
            if steps and self._accept(draft.steps, [*steps[:-1], replace(steps[-1], name=name)]):
                return

    def _with_calls(self, program: Program) -> Program:
        stage, random, calls = self._stage, self._random, [program.calls[0]]
        if self._gradient and self._runs(replace(program, gradient=True), calls[0]):
            program = replace(program, gradient=True)
        flavours = ("ordinary", "positive", "unit") if program.gradient else ()
        for _ in range(2 * stage.calls):
            if len(calls) < stage.calls:
                call = inputs.with_other_contents(calls[0], self._draft.fixed, random, flavours)
                # A new guard costs a compilation, so the last calls bring only other contents.
                if self._varied and len(calls) < 3:
                    is_alone = stage.together == 1 and not program.setup
                    call = inputs.with_other_guards(call, random, is_alone)
                calls += [call] if self._runs(program, call) else []
        return replace(program, calls=tuple(calls))

    def _runs(self, program: Program, call: dict[str, object]) -> bool:
        try:
            if program.gradient:
                observe_eager(self._eager, program, call)
            return self._eager.trace(program, call).is_usable
        except Exception:
            return False

    def _steps(self, lines: str, lead: str, choices: Random | None = None) -> list[Step]:
        choices = choices or self._random
        pattern = patterns.choose(choices.choice(patterns.lines_of(lines)), choices)
        operand = self._operands(lead, choices).__getitem__
        try:
            return patterns.Translation(self._runtime, operand, self._draft.fresh).steps(pattern)
        except _UNFIT:
            return []

    def _accept(self, steps: list[Step], setup: list[Step] | None = None) -> bool:
        self._runtime.board.cells[TICK] += 1
        return self._draft.accept(steps, setup or ())

    def _operands(self, lead: str, choices: Random) -> Operands:
        dtypes, numbers = self._compilers.dtypes, self._stage.takes_any_input
        return Operands(self._draft, lead, dtypes, numbers, choices)

    def _lead(self, writes: bool) -> str:
        """The value to extend. A write is most telling when its tensor has been read."""
        draft, random = self._draft, self._random
        names = list(draft.tensors())
        if writes and self._gradient:
            names = [name for name in names if name not in draft.call] or names
        if not names and self._theme:
            return draft.add_tensor(self._theme.dtype, self._theme.shape).name
        if not names:
            shapes = self._compilers.shapes
            shape = random.choice(shapes) if shapes else inputs.draw_shape(random)
            return draft.add_tensor(self._dtype(), shape).name
        read = [name for name in names if any(name in reads(step) for step in draft.steps)]
        if writes and read and random.random() < 0.55:
            return random.choice(read)
        return names[-1] if random.random() < 0.75 else random.choice(names)

    def _dtype(self) -> str:
        dtypes = self._compilers.dtypes
        if self._gradient:
            return self._random.choice(("float32", "float32", "float64"))
        return self._random.choices(list(dtypes), list(dtypes.values()))[0]


def _plain_seeds(ingredient: Ingredient) -> list[Seed]:
    def is_dense(tensors: list[Tensor]) -> bool:
        return all(map(is_plain, tensors))

    return [seed for seed in ingredient.seeds if is_dense(tensors_in(seed.arguments))]
