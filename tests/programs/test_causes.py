"""Which findings about programs count as one."""

from dataclasses import replace

import pytest

from deeprel.model.finding import Impact, Level
from deeprel.model.program import StageProfile
from deeprel.model.program_check import ProgramCheck, Symptom
from executor_svc.verdict.program_facts import ProgramFacts
from executor_svc.verdict.program_finding import as_finding
from executor_svc.verdict.table import Verdict
from tests.executor.harness import tensor
from tests.programs.building import a, api, op, program, x

VALUES = ProgramCheck(Symptom.VALUES, expected=tensor([1.0]), actual=tensor([2.0]))
SHAPE = replace(VALUES, symptom=Symptom.SHAPE, actual=tensor([1.0, 1.0]))


def causes(first, last, check=VALUES, compiler_pass=""):
    steps = api(f"lib.{first}", x), api(f"lib.{last}", a) if last.isalpha() else op(a, last, x)
    facts = ProgramFacts(
        "lib",
        "lib.Tensor",
        StageProfile("jit", "under jit"),
        program(*steps, x=tensor([1.0])),
        check,
        compiler_pass=compiler_pass,
        is_pass_broad=True,
    )
    return set(as_finding(facts, Verdict(Level.BUG, Impact.HIGH, "")).causes)


@pytest.mark.parametrize(
    ("other", "is_joined"),
    [
        (("sqrt", "argmax", VALUES, "simplifier"), True),
        (("sqrt", "argmin", VALUES, "simplifier"), True),
        (("exp", "sum", VALUES, "simplifier"), False),
        (("sqrt", "argmax", VALUES, "fuser"), False),
        (("sqrt", "argmax", VALUES, ""), False),
    ],
)
def test_a_broad_pass_joins_programs_that_end_alike(other, is_joined):
    assert bool(causes("exp", "argmax", VALUES, "simplifier") & causes(*other)) == is_joined


def test_an_operator_at_the_end_says_too_little_to_join_by_a_pass():
    assert not causes("exp", "*", VALUES, "simplifier") & causes("sqrt", "*", VALUES, "simplifier")


def test_a_wrong_shape_is_one_fault_whichever_operator_broadcasts():
    assert causes("tile", "+", SHAPE) & causes("tile", "*", SHAPE)
    assert not causes("tile", "+", SHAPE) & causes("pad", "+", SHAPE)
    assert not causes("tile", "+") & causes("tile", "*")
