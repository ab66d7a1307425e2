"""Reproducers for faults planted in the real libraries: they fail, pass once mended, and read well.

The cases are in planted_forms/. Each library is loaded once, in a child.
"""

import ast
import functools
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from executor_svc.worker.run.literal import loads_afresh
from executor_svc.worker.scripts.layout import masked, wrapped
from executor_svc.worker.scripts.literals import nested
from executor_svc.worker.values import arrays
from tests.executor.harness import TOY, run_script, tensor

every_library = pytest.mark.parametrize("library", ["torch", "tensorflow", "jax"])

# What the failure must show. Most faults turn -5 into -15, or a slope of 10 into 11.
NEGATED, SLOPES = (r"-15\.", r"-5\."), (r"11\.", r"\b(10\.|9\.9999)")
BOTH_VALUES = {
    "finite_differences": SLOPES,
    "forward_gradient": SLOPES,
    "in place, gradient": SLOPES,
    "guarded gradient": SLOPES,
    "second_differences": ("numerical|DESIRED", "analytical|ACTUAL"),
    "second, weighted": ("DESIRED", "ACTUAL"),
    "forward_over_reverse": ("numerical|DESIRED", "analytical|ACTUAL"),
    "reverse_over_forward": ("DESIRED", "ACTUAL"),
    "forward_over_forward": ("DESIRED", "ACTUAL"),
    "module": ("ACTUAL", "DESIRED"),
    "uninitialised": (r"e\+38", r"5\., 7\."),
    "long": (r"-3\.", r"-1\."),
    "shape": (r"\[1\]", r"\[2\]"),
    "dtype": ("float64", "float32"),
    "structure": (r"\[tensor\(\[5\.", r"tensor\(\[-5\."),
    "status": (r"tensor\(\[-5\.", "ValueError"),
    "rejects": (r"tensor\(\[-5\.", "ValueError"),
}


@functools.cache
def written(library):
    # The libraries leave their caches in the working folder.
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", f"tests.executor.planted_forms.in_{library}", "out.json"]
        paths = f"{Path(__file__).parents[2]}:{TOY['PYTHONPATH']}"
        environment = {**os.environ, "PYTHONPATH": paths}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(Path(folder, "out.json").read_text())


def records(library):
    return written(library)["records"]


def lines(library, label):
    """Those after the imports."""
    return records(library)[label]["script"].partition("\n\n")[2].splitlines()


@every_library
def test_each_twin_has_a_script_that_fails_with_the_fault_and_passes_without(library):
    assert set(written(library)["forms"]) <= set(records(library))
    for label, record in records(library).items():
        assert record["faulty"], label
        assert record["mended"] == "", label
        assert record["last resort"].startswith("AssertionError"), label


@every_library
def test_the_failure_shows_both_values_or_the_librarys_own_error(library):
    for label, record in records(library).items():
        wanted = BOTH_VALUES.get(label, NEGATED)
        if label.startswith("assert"):
            wanted = ("^RuntimeError: false INTERNAL|^SystemError: it returned",)
        elif library == "jax" and "check_grads" in record["script"]:
            wanted = ("ACTUAL", "DESIRED")
        assert all(re.search(pattern, record["faulty"]) for pattern in wanted), (label, record)


@every_library
def test_expected_is_the_right_side(library):
    compared = [r["faulty"] for r in records(library).values() if "-15." in r["faulty"]]
    named = [text for text in compared if re.search(r"ACTUAL: array\(\[+ ?-15\.", text)]
    # The exception is the one case that names two APIs, and no wrong side.
    assert len(named) == len(compared) - (library == "torch") > 3


@every_library
def test_no_helper_is_pasted_in_or_named_and_no_import_is_idle(library):
    helpers = set(written(library)["helpers"])
    for label, record in records(library).items():
        for code in (record["script"], record["call"], *record["calls"]):
            nodes = list(ast.walk(ast.parse(code)))
            own = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
            called = {getattr(node.func, "id", "") for node in nodes if isinstance(node, ast.Call)}
            assert own <= {"f", "gradient"}, label
            assert not (called - own) & helpers, label
        head, _, body = record["script"].partition("\n\n")
        for name in re.findall(r"(?m)^(?:import|from) .*?([\w.]+)$", head):
            assert name in masked(body) or f"{name}.environ" in head, (label, name)
        is_guarded = re.search(r"(?m)^(try:|with contextlib)", body) is not None
        assert is_guarded == (
            label.startswith("guarded") or label in ("status", "rejects", "assert, invalid")
        )


@every_library
def test_a_tensor_written_as_a_pattern_has_exactly_its_contents(library):
    assert [code for code, is_exact in written(library)["literals"] if not is_exact] == []
    assert not any("np." in code for code, _ in written(library)["literals"])


def test_scripts_read_as_a_person_would_write_them():
    assert lines("torch", "numpy_reference") == [
        "x = torch.tensor([5.0, 7.0])",
        "actual = torch.negate(x)",
        "expected = np.negative(x.numpy())",
        "# actual is [-15.0, -21.0], expected is [-5.0, -7.0]",
        "np.testing.assert_allclose(actual.tolist(), expected, rtol=4e-5, atol=9e-6)",
    ]
    assert lines("torch", "in place, gradient") == [
        "x = torch.tensor([5.0, 7.0], dtype=torch.float64, requires_grad=True)",
        "other = torch.ones(2, dtype=torch.float64)",
        "torch.autograd.gradcheck(lambda x: torch.planted_square_(x.clone(), other), (x,))",
    ]
    assert "actual = torch.vmap(torch.negate)(batch)" in lines("torch", "under_vmap")
    assert "actual = tf.function(tf.negate, jit_compile=True)(x)" in lines("tensorflow", "with_xla")
    assert "expected = torch.stack([f(x) for x in batch])" in lines("torch", "defined")
    assert max(map(len, lines("torch", "long"))) <= 100


def test_an_unknown_side_gives_telling_names():
    assert "contiguous = torch.negate(x)" in lines("torch", "unknown side")
    assert "neg = torch.neg(x)" in lines("torch", "two APIs")
    assert "expected" not in records("torch")["unknown side"]["script"]


def test_a_setting_is_made_before_the_library_loads():
    for library, label in (("torch", "without_vectors"), ("tensorflow", "other_onednn")):
        script = records(library)[label]["script"]
        assert loads_afresh(script)
        assert script.index("os.environ") < script.index(f"import {library}")
        assert "expected = [-5.0, -7.0]" in script


def test_an_adapter_without_idioms_gets_its_own_lines_or_its_helper():
    for label, line in (
        ("quoted", "def strided(x):"),
        ("inline", 'expected = toy.planted(x.astype("float64"))'),
        ("idiom", 'with toy.mode("compiled"):'),
        ("idiom, plain call wrong", 'with toy.mode("compiled"):'),
    ):
        record = records("toy")[label]
        assert line in lines("toy", label)
        assert re.search(r"ACTUAL: array\(\[-15\.", record["faulty"]), label
        assert record["mended"] == ""
    assert all(is_exact for _, is_exact in written("toy")["literals"])


@pytest.mark.parametrize("wrong", ["left", "right", "neither"])
def test_a_script_for_a_setting_fails_in_a_fresh_process_until_the_sides_agree(wrong, tmp_path):
    script = records("toy")[f"setting, {wrong}"]["script"]
    assert run_script(script, tmp_path) == 1
    mended = "abs" if wrong == "right" else "np.positive"
    assert run_script(script.replace("toy.rectify", mended), tmp_path) == 0


@pytest.mark.parametrize("fault", ["crash", "hang"])
def test_a_clean_error_passes_only_if_the_input_may_be_invalid(fault, tmp_path):
    assert run_script(records("toy")[f"{fault}, True"]["script"], tmp_path) == 0
    assert run_script(records("toy")[f"{fault}, False"]["script"], tmp_path) == 1
    assert lines("toy", f"{fault}, False")[-1] == "toy.rectify(None)"


def test_the_passing_call_is_one_line_with_its_tensors():
    calls = {label: record["call"] for label, record in records("torch").items()}
    assert calls["dense"] == "torch.negate(torch.tensor([5.0, 7.0]).to_sparse().to_dense())"
    assert calls["inputs_after"] == "torch.touch(torch.ones(2), torch.tensor([-5.0, -7.0]))"
    assert "torch.tensor([0.0, 1.0, 1.4142135, ...]).reshape(99)" in calls["long"]
    assert not any("\n" in call for call in calls.values())


def test_a_narrow_float_is_written_with_the_digits_that_it_has():
    stored = arrays.to_array(tensor([0.30078125, -1.1015625, 256.0]))
    assert nested(stored, "bfloat16") == "[0.3, -1.1, 256.0]"
    assert nested(stored, "float32") == "[0.30078125, -1.1015625, 256.0]"


def test_breaking_a_line_leaves_its_strings_alone():
    line = f"f({', '.join([repr('a, (b] # ' + chr(39)), '[1.0, (2, 3)]'] * 9)})"
    parts = wrapped(line)
    assert max(map(len, parts)) <= 100 < len(line)
    assert ast.dump(ast.parse("\n".join(parts))) == ast.dump(ast.parse(line))
