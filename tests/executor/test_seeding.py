import pytest

from deeprel.model.api import ApiKind, Seed
from deeprel.model.expr import Name, Tensor, call
from deeprel.v1.executor_pb2 import HarvestRequest
from executor_svc.supervise.selection import varied
from executor_svc.worker.values.arguments import mode_of
from tests.executor.harness import TOY, executor, tensor

CALL = "import numpy as np, toy\ntoy.split_rows(np.float32([[1], [2], [3]]), 3)\n"


def test_the_catalog_reads_the_docstrings(toy):
    rows = toy.apis["toy.split_rows"]
    assert rows.summary == "Splits a tensor into equal sections along its rows."
    assert rows.equivalents == ("toy.split(x, sections, axis=0)",)
    factor = toy.apis["toy.widen"].signatures[0].parameters[1]
    assert (factor.default, factor.kinds, factor.constraint) == (2, ("int",), "positive")
    assert toy.apis["toy.Shift"].kind is ApiKind.CLASS
    assert toy.apis["toy.save"].skip_reason == "it writes a file"


def test_seeds_come_from_examples_nested_calls_and_repaired_guesses(toy):
    assert toy.seeds["toy.pad"][0].arguments == {"x": tensor([1, 2, 3]), "width": 1}
    assert toy.seeds["toy.Shift"][0].arguments == {"amount": 2.0, "x": tensor([1, 5, 2])}
    (guessed,) = toy.seeds["toy.unbind"]
    assert (guessed.origin, guessed.arguments["count"]) == ("guess", 7)
    assert len(guessed.arguments["x"].shape) == 3


def test_an_api_without_a_seed_has_a_reason(toy):
    assert toy.failures["toy.switch_on"] == "it changes settings of the whole process"
    assert "PermissionError" in toy.failures["toy.dial"]
    assert "toy.save" not in toy.seeds


def test_a_billion_elements_are_scaled_down_and_bad_calls_are_counted(toy):
    huge = Tensor("float32", (1000, 1000, 1000))
    seeds, rejected, _ = toy.admit(
        call(Name("toy.pad"), huge, -1),
        call(Name("toy.add"), huge, huge),
        call(Name("toy.absent"), huge),
        call(Name("toy.add"), huge),
    )
    assert [(seed.api, seed.origin, seed.arguments["x"].shape) for seed in seeds] == [
        ("toy.add", "user", (3, 3, 3)),
        ("toy.pad", "crash", (3, 3, 3)),
    ]
    assert rejected == {
        "the call ended in a crash": 1,
        "the library has no such API": 1,
        "the arguments fit no signature": 1,
    }


def test_a_shape_that_asks_for_a_large_result_is_scaled_down(toy):
    (seed,), _, _ = toy.admit(call(Name("toy.empty"), (300, 2, 500)))
    assert seed.arguments == {"length": (4, 2, 4)}


@pytest.mark.parametrize(
    ("ending", "warning"),
    [
        ("import ctypes; ctypes.string_at(0)", "ended in a crash"),
        ("while True: pass", "ended in a timeout"),
        ("open(__file__ + '.out', 'w')", "may write only in its current folder"),
        ("raise SystemExit(4)", "exited with status 4"),
        ("1 / 0", "line 3: ZeroDivisionError"),
    ],
)
def test_a_script_that_goes_wrong_keeps_its_earlier_calls(toy, tmp_path, ending, warning):
    script = tmp_path / "my séeds.py"
    script.write_text(CALL + ending, encoding="utf-8-sig", newline="\r\n")
    seeds, _, warnings = toy.admit(path=script)
    assert [seed.api for seed in seeds] == ["toy.split_rows"]
    assert warning in warnings[0]


def test_a_syntax_error_names_its_line(toy, tmp_path):
    (tmp_path / "seeds.py").write_text(CALL + "def (\n")
    seeds, _, warnings = toy.admit(path=tmp_path / "seeds.py")
    assert not seeds
    assert "seeds.py, line 3: SyntaxError" in warnings[0]


def test_a_test_folder_is_traced_with_nested_calls(tmp_path):
    (tmp_path / "test_ops.py").write_text(
        "import numpy as np, pytest, my_ops\n"
        "@pytest.mark.parametrize('n', [2, 3])\n"
        "def test_twice(n):\n"
        "    my_ops.twice(np.ones(n, 'float32'))\n"
    )
    (tmp_path / "my_ops.py").write_text(
        "from os.path import join\nimport toy\ndef twice(x):\n    return toy.add(x, x)\n"
    )
    path = f"{TOY['PYTHONPATH']}:{tmp_path}"
    with executor("toy", "--module", "my_ops", PYTHONPATH=path) as toy:
        seeds, _, warnings = toy.admit(path=tmp_path)
    assert [name for name in toy.apis if name.startswith("my_ops")] == ["my_ops.twice"]
    assert sorted(seed.api for seed in seeds) == ["my_ops.twice"] * 2 + ["toy.add"] * 2
    assert not warnings


def test_a_malformed_tensor_is_refused(toy):
    tensors = [Tensor("float32", (9000,), b"abc"), Tensor("O", (2,)), Tensor("float32", (-1,))]
    seeds, rejected, _ = toy.admit(*(call(Name("toy.absolute"), tensor) for tensor in tensors))
    assert (seeds, rejected) == ([], {"a tensor is malformed": 3})


def test_the_parts_of_a_harvest_together_seed_what_the_whole_does(toy):
    with executor("toy") as fresh:
        parts = [
            {s.api for piece in fresh.stub.Harvest(request) for s in piece.seeds}
            for request in (HarvestRequest(part=part, parts=3) for part in range(3))
        ]
    assert set.union(*parts) == set(toy.seeds)
    assert max(map(len, parts)) < 0.7 * len(toy.seeds)


def test_each_mode_keeps_a_seed_past_the_limit():
    def padding(mode, *shape):
        return Seed("pad", 0, {"x": Tensor("float32", shape), "mode": mode})

    modes = [padding(mode, *[3] * rank) for mode in ("reflect", "wrap") for rank in (1, 2, 3)]
    kept = varied([*modes, padding("wrap", 4)], limit=2, modes=9)
    assert len(kept) == len({mode_of(seed.arguments) for seed in kept}) == 6
