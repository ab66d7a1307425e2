"""Faults planted in the real torch.compile, and differences of it that are no faults."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from deeprel.model.expr import DType, Index, Slice
from deeprel.model.finding import Level
from deeprel.model.program import Step
from tests.executor.harness import executor, tensor
from tests.programs.building import (
    a,
    api,
    b,
    c,
    examine,
    first_bug,
    fuzz,
    method,
    op,
    program,
    x,
    y,
)

NORMAL = np.random.RandomState(0).normal


@pytest.fixture(scope="module")
def torch():
    with executor("torch", "--workers", "1", "--module", "bad_compiler") as started:
        started.harvest("torch.triu", "torch.cumsum", "torch.unique")
        yield started


def test_a_bad_decomposition_is_found_shrunk_and_blamed(torch):
    found = first_bug(torch, "decompositions", "torch.triu", count=6, wanted=lambda f: True)
    assert (found.stage, found.steps, found.apis) == ("decompositions", 1, ("torch.triu",))
    assert found.title == "torch.triu: wrong result under torch.compile's decompositions"
    assert 'no such fault under torch.compile(backend="aot_eager")' in found.reason
    # Without the planted fault, its script passes.
    assert subprocess.run([sys.executable, "-"], input=found.reproducer, text=True).returncode == 0


def test_a_bad_graph_pass_is_found_shrunk_and_blamed(torch):
    found = first_bug(
        torch, "inductor", "torch.cumsum", count=5, wanted=lambda f: f.stage == "inductor"
    )
    assert (found.steps, found.apis[0]) == (2, "torch.cumsum")
    assert found.compiler_pass == "post_grad_custom_post_pass"
    assert not found.flaky


def test_a_stale_guard_is_found_shrunk_and_blamed(torch):
    found = first_bug(torch, "aot_eager", count=30, wanted=lambda f: f.stage == "dynamo")
    assert found.steps <= 2
    assert {"a Python number as input", "a call after one with other inputs"} <= {*found.condition}
    assert "compiled(*inputs_of_call_1())" in found.reproducer


def test_what_fake_tensors_cannot_do_is_a_stated_gap(torch):
    batch = fuzz(torch, "fake", "torch.unique", count=2, seeds_only=True)
    assert not batch.disagreements
    assert {(gap.source, gap.stage) for gap in batch.gaps} == {("torch.unique", "fake")}
    assert "DynamicOutputShape" in batch.gaps[0].reason


HARMLESS = {
    "the compiled result is as near to float64": program(
        api("torch.nn.functional.layer_norm", x, [3]),
        x=tensor(NORMAL(size=(200, 1)) * 30 + NORMAL(size=(200, 3)) / 100),
    ),
    "a narrow intermediate stays wide": program(
        op(x, "+", y),
        method(a, "to", DType("float32")),
        op(b, "%", 1),
        x=tensor(np.round(NORMAL(size=40) * 40), "bfloat16"),
        y=tensor(np.round(NORMAL(size=40) * 8) / 32, "bfloat16"),
    ),
    "a round trip through float16 is dropped": program(
        method(x, "to", DType("float16")),
        api("torch.where", y, a, 0.25),
        op(b, "-", x),
        op(c, "*", 1000),
        x=tensor(np.linspace(1, 9, 40)),
        y=tensor(np.ones(40), "bool"),
    ),
    "a sum cancels next to a pole": program(
        api("torch.nn.functional.elu", x, 1.5),
        method(a, "exp"),
        op(b, "+", a),
        op(1, "/", c),
        x=tensor(np.linspace(-0.48, -0.47, 999)),
    ),
}


@pytest.mark.parametrize("case", HARMLESS.values(), ids=HARMLESS)
def test_rounding_is_no_bug(torch, case):
    found = examine(torch, "inductor", case)
    assert found.level is Level.NOISE
    assert found.category.startswith("envelope")


def test_a_write_at_a_computed_index_is_judged(torch):
    doubled = program(op(x, "*", 2), x=tensor(np.arange(9)))
    write = Step("", 1, Index(a, op(api("torch.arange", 2), "+", 1)))
    found = examine(torch, "aot_eager", replace(doubled, steps=(*doubled.steps, write)))
    assert found.level is Level.NOISE


def test_a_write_that_overlaps_what_it_reads_is_undefined(torch):
    shifted = program(Index(x, Slice(None, -2, 2)), x=tensor(np.arange(9)))
    write = Step("", a, Index(x, Slice(2, None, 2)))
    found = examine(torch, "aot_eager", replace(shifted, steps=(*shifted.steps, write), outputs=()))
    assert found.level is Level.NOISE


def test_a_stale_entry_of_the_cache_is_found_and_blamed(torch):
    # A fault of torch 2.13: the key lacks a float that one step has made a constant.
    case = program(op(x, "+", y), method(a, "clamp", y), x=tensor([-4.0, 0.5, 4.0]), y=2000.5)
    case = replace(case, calls=(*case.calls, {**case.calls[0], "y": 3000.5}))
    found = examine(torch, "dynamic", case)
    assert (found.level, found.compiler_pass) == (Level.BUG, "compilation cache")
