"""Inputs on which the back ends may differ, and which must therefore prove nothing."""

import os
import subprocess
import sys
from pathlib import Path

LABELS = """
from executor_svc.worker.libraries.keras import ADAPTER
import keras, numpy as np

backends = ADAPTER("cpu").backends
for seed in range(12):
    scope = {"keras": keras, "np": np}
    exec(backends.draw("keras.ops.categorical_crossentropy", seed, False).setup, scope)
    for axis in (0, 1, -1):
        np.testing.assert_allclose(np.asarray(scope["target"]).sum(axis), 1, 1e-5)
    model = backends.draw("keras.losses.CategoricalCrossentropy", seed, False)
    if not isinstance(model, str):
        exec(next(line for line in model.step.splitlines() if line.startswith("target")), scope)
        np.testing.assert_allclose(scope["target"].sum(-1), 1)
        print(seed)
"""
TIES = """
import numpy as np
from deeprel.model.backends import Aspect, Model
from executor_svc.worker.libraries.keras import ADAPTER

setup = "a = keras.ops.ones(6); b = keras.ops.ones(6)"
model = Model("keras.ops.maximum", setup, "keras.ops.maximum(a, b)", ("a", "b"), has_gradient=True)
for nudge in (0, 1):
    (seen,) = ADAPTER("cpu").backends.observe(model, [Aspect.GRADIENT], nudge, {})
    print(np.array_equal(*(np.frombuffer(one.data, "float32") for one in seen.values)))
"""


def printed(script, folder):
    root = str(Path(__file__).parents[2])
    environment = {**os.environ, "PYTHONPATH": root, "DEEPREL_BACKEND": "torch"}
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_the_labels_of_a_categorical_loss_sum_to_one(tmp_path):
    assert len(printed(LABELS, tmp_path)) > 6


def test_a_nudge_parts_two_inputs_that_are_equal(tmp_path):
    assert printed(TIES, tmp_path) == ["True", "False"]
