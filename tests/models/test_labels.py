"""The back ends may differ for class probabilities that do not sum to one."""

import os
import subprocess
import sys
from pathlib import Path

SCRIPT = """
import keras, numpy as np
from executor_svc.worker.libraries.keras import ADAPTER

backends = ADAPTER("cpu").backends
for seed in range(12):
    scope = {"keras": keras, "np": np}
    exec(backends.draw("keras.ops.categorical_crossentropy", seed, False).setup, scope)
    for axis in (0, 1, -1):
        np.testing.assert_allclose(np.sum(scope["target"], axis), 1, 1e-5)
    model = backends.draw("keras.losses.CategoricalCrossentropy", seed, False)
    if not isinstance(model, str):
        exec(next(line for line in model.step.splitlines() if line.startswith("target")), scope)
        np.testing.assert_allclose(scope["target"].sum(-1), 1)
        print(seed)
"""


def test_the_labels_of_a_categorical_loss_sum_to_one(tmp_path):
    root = str(Path(__file__).parents[2])
    environment = {**os.environ, "PYTHONPATH": root, "DEEPREL_BACKEND": "numpy"}
    command = [sys.executable, "-c", SCRIPT]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.split()) > 6
