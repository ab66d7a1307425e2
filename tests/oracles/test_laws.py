"""The suite `laws`: its search on planted faults, the laws themselves, and the whole command."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from deeprel.model import jobs
from deeprel.model.finding import Fault, Level
from deeprel.v1 import executor_pb2 as pb
from deeprel.wire import from_proto
from tests.coordinator.command import Command
from tests.executor.harness import executor, run_script

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def spoiled():
    with executor("torch", "--module", "broken_laws") as running:
        yield lambda law: from_proto(
            running.stub.Study(pb.StudyRequest(law=law)), jobs.StudyResponse
        )


def test_a_broken_law_is_shrunk_to_the_decisions_that_it_needs(spoiled, tmp_path):
    (finding,) = spoiled("torch.linalg.qr qr").findings
    assert (finding.level, finding.suite) == (Level.BUG, "laws")
    assert finding.condition == ("float64", "mode='complete'")
    assert run_script(finding.reproducer, tmp_path) == 0
    assert run_script(f"import broken_laws\n{finding.reproducer}", tmp_path) == 1


def test_a_size_that_matters_is_named_as_the_shape_of_its_tensor(spoiled):
    titles = [finding.title for finding in spoiled("torch.linalg.pinv pseudoinverse").findings]
    assert titles and all(re.search(r", for `a` of shape \((3, 2|4, 3)\)$", t) for t in titles)


def test_a_crash_in_a_law_is_a_finding_and_the_round_goes_on(spoiled):
    response = spoiled("torch.linalg.eigvals trace")
    (finding,) = response.findings
    assert (finding.fault, finding.condition) == (Fault.CRASH, ("a batch of shape (2,)",))
    assert response.relations[0].agreed > 0


def test_a_law_that_cannot_run_is_a_gap(spoiled):
    response = spoiled("torch.distributions.Beta icdf_inverts_cdf")
    assert not response.relations and "NotImplementedError" in response.gaps[0].reason


@pytest.mark.parametrize("library", ["torch", "tensorflow", "jax"])
def test_each_law_has_a_name_of_its_own_and_a_whole_script(library, tmp_path):
    command = [sys.executable, "-m", "tests.oracles.write_laws", library, str(tmp_path)]
    # Keras writes its settings into the current folder.
    variables = {**os.environ, "PYTHONPATH": str(ROOT)}
    subprocess.run(command, cwd=tmp_path, env=variables, check=True, capture_output=True)
    names = json.loads((tmp_path / "names.json").read_text())
    assert len(set(names)) == len(names) > 90
    ruff = [sys.executable, "-m", "ruff", "check", "--isolated", "--select=F821,E9", str(tmp_path)]
    checked = subprocess.run(ruff, capture_output=True, text=True, cwd=tmp_path)
    assert checked.returncode == 0, checked.stdout


def test_both_suites_run_from_the_command_line(tmp_path, socket_folder):
    deeprel = Command(tmp_path / "workdir", socket_folder, tmp_path / "cache")
    seeds = tmp_path / "calls.py"
    calls = "torch.special.bessel_j0(torch.rand(3))", "torch.linalg.cholesky(torch.eye(2))"
    seeds.write_text("\n".join(("import torch", *calls)))
    apis = "special.bessel_j0", "linalg.cholesky", "nn.MultiheadAttention"
    options = "--suite=accuracy", "--suite=laws", "--cases=1", "--only-seeds", f"--seeds={seeds}"
    deeprel.run("fuzz", "torch", *options, *(f"--api=torch.{api}" for api in apis))
    report = deeprel.report()
    # Both are faults of torch 2.13.
    found = {(f["suite"], f["apis"][0]) for f in report["findings"] if f["level"] == "bug"}
    assert found == {("accuracy", f"torch.{apis[0]}"), ("laws", f"torch.{apis[2]}")}
    assert "mpmath.bessel_j0(#1)" in deeprel.run("relations", f"torch.{apis[0]}").stdout
    assert "law: cholesky" in deeprel.run("relations", f"torch.{apis[1]}").stdout
    refusal = deeprel.refusal("fuzz", "toy", "--suite=laws", "--cases=1")
    assert "has nothing for the chosen APIs" in refusal
