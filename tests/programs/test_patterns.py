"""A pattern that never runs tests nothing, and nothing else would tell."""

import importlib.util
import sys

import pytest

from deeprel.model import codec
from deeprel.model.jobs import FuzzProgramsRequest
from deeprel.model.program import operation
from executor_svc.supervise.workers import Worker
from executor_svc.supervise.zygote import TargetOptions, Zygote

# It runs in a confined child, which tells of an exception only by the name of its type.
SCRIPT = """
import gc
from random import Random
from executor_svc.worker.programs import patterns
from executor_svc.worker.programs.draft import Draft
from executor_svc.worker.programs.eager import Eager
from executor_svc.worker.programs.operands import Operands
from executor_svc.worker.run.runtime import Runtime

gc.unfreeze()
(runtime,) = [item for item in gc.get_objects() if type(item) is Runtime]
compilers = runtime.adapter.compilers
inputs = [("float32", (4, 4)), ("int32", (4, 4)), ("float32", (2, 4, 4, 4)), ("float32", (4,))]

def runs(line, seed):
    draft = Draft(Eager(runtime), Random(seed))
    lead = draft.add_tensor(*inputs[seed % len(inputs)]).name
    operand = Operands(draft, lead, compilers.dtypes, True, draft.random).__getitem__
    translation = patterns.Translation(runtime, operand, draft.fresh)
    return draft.accept(translation.steps(patterns.choose(line, draft.random)))

texts = [group.lines for group in compilers.patterns]
texts += [compilers.input_forms, compilers.input_views]
lines = [line for text in texts for line in patterns.lines_of(text)]
idle = [line for line in lines if not any(runs(line, seed) for seed in range(40))]
if idle or len(lines) < 30:
    raise type(repr(idle), (Exception,), {})
"""


@pytest.mark.parametrize("library", ["torch", "tensorflow", "jax"])
def test_every_pattern_runs_on_some_input(library):
    if not importlib.util.find_spec(library):
        pytest.skip(f"needs the {library} extra")
    zygote = Zygote(TargetOptions(library, sys.executable))
    try:
        zygote.start()
        assert Worker(zygote).collect("execute", (SCRIPT, 120.0)) == [""]
    finally:
        zygote.close()


@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs the jax extra")
def test_a_theme_makes_many_programs_of_few_steps():
    zygote = Zygote(TargetOptions("jax", sys.executable))
    try:
        zygote.start()
        request = FuzzProgramsRequest("combinations", (), False, count=40)
        programs = [program for _, program, _ in Worker(zygote).collect("draw-programs", request)]
    finally:
        zygote.close()
    steps = [step for program in programs for step in program.steps]
    assert len({codec.dumps(program.steps) for program in programs}) > 30
    assert len(set(map(operation, steps))) < len(steps) / 5
