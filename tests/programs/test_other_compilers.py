"""Programs on the real TensorFlow and JAX."""

import importlib.util
import math

import pytest

from deeprel.model.expr import Attr, Index, Slice
from deeprel.model.finding import Level
from deeprel.model.program import StageProfile
from deeprel.model.program_check import ProgramCheck, Symptom
from executor_svc.verdict.program_facts import ProgramFacts
from tests.executor.harness import executor, run_script, tensor
from tests.programs.building import a, api, b, examine, fuzz, method, op, program, x, y


def test_tensorflow(tmp_path):
    with executor("tensorflow", "--workers", "1") as tf:
        for stage in ("graph", "relaxed", "xla"):
            batch = fuzz(tf, stage, count=10)
            assert batch.compared >= 7
            assert batch.counts.pair_tests > 2 * batch.compared

        wrapped = program(op(x, "*", x), api("tf.abs", a), x=tensor([3, 13, 14], "int8"))
        found = examine(tf, "xla", wrapped)
        assert found.level is Level.NOISE
        assert "signed overflow" in found.category

        too_far = program(api("tf.bitwise.left_shift", x, 40), x=tensor([1, 3], "int32"))
        assert examine(tf, "xla", too_far).category.startswith("domain: must be")

        bounds = tensor(1.0), tensor(-2.0)
        crossed = api("tf.quantization.fake_quant_with_min_max_vars_gradient", x, x, *bounds)
        found = examine(tf, "xla", program(Index(crossed, 2), x=tensor([3, 0, 0, -1, -2] * 4)))
        assert found.category == "domain: must be above `min`"

        # In 2.21, XLA's symmetric padding loses a size that depends on data. The sum only suffers.
        masked, padded = api("tf.boolean_mask", x, y), api("tf.pad", a, [[2, 1]], "SYMMETRIC")
        mask = tensor([False, True, True, False], "bool")
        summed = program(masked, padded, api("tf.reduce_sum", b), x=tensor([1, 2, 4, 8]), y=mask)
        found = examine(tf, "xla", summed)
        assert found.title.startswith("tf.boolean_mask, then tf.pad: wrong shape under XLA")

        # In 2.21, XLA's maximum drops a NaN that the documentation says it keeps.
        dropped = program(op(x, "+", 1), api("tf.reduce_max", a), x=tensor([[float("nan")], [1]]))
        found = examine(tf, "xla", dropped)
    assert (found.level, found.stage, found.apis) == (Level.SUSPECT, "xla", ("tf.reduce_max",))
    assert run_script(found.reproducer, tmp_path) == 1


@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs the jax extra")
def test_jax():
    with executor("jax", "--workers", "1") as jax:
        for stage in ("jit", "combinations", "donated", "constants", "vmap", "vmap_all", "scan"):
            assert fuzz(jax, stage, count=4).compared >= 3

        # In 0.10.2, XLA forgets to clamp the start. That is 0-d in any case, and so not named.
        rows = api("jax.lax.dynamic_slice_in_dim", x, y, 2, 0)
        added = method(Index(Attr(a, "at"), Slice(None, None, 3)), "add", 1.0)
        matrix, start = tensor([[1, 2], [3, 4], [5, 6]]), tensor(2, "int64")
        found = examine(jax, "jit", program(rows, added, x=matrix, y=start))
        assert found.title.endswith("then Array.add: wrong result under jit (algsimp)")

        cancelled = program(api("jax.numpy.exp", x), api("jax.numpy.log", a), x=tensor([95]))
        found = examine(jax, "jit", cancelled)
    assert found.level is Level.NOISE
    assert "overflows" in found.category


@pytest.mark.parametrize(
    ("value", "named"), [(0.0, "values that become NaN or infinite"), (math.inf, "NaN or infinite")]
)
def test_only_input_that_is_not_finite_is_called_so(value, named):
    logarithm = program(api("jax.numpy.log", x), x=tensor([value]))
    check = ProgramCheck(Symptom.VALUES, not_finite=True)
    facts = ProgramFacts("jax", "Array", StageProfile("jit", "under jit"), logarithm, check)
    assert [oddity.kind for oddity in facts.condition] == [named]
