"""torch against the real JAX and TensorFlow, each in its own executor, through the command."""

import subprocess
import sys
import tempfile
from pathlib import Path

import grpc
import pytest

from deeprel.v1.executor_pb2 import ListApisRequest
from tests.coordinator.command import Command
from tests.executor.harness import executor, service

SEEDS = """
import torch
x = torch.linspace(-2, 2, 12).reshape(3, 4)
torch.sinh(x)
torch.cumsum(x, 1)
torch.amax(x, 1, keepdim=True)
torch.greater(x, x.flip(0))
torch.nn.functional.conv2d(torch.randn(1, 2, 5, 4), torch.randn(3, 2, 2, 2), torch.randn(3))
"""
APIS = ("torch.sinh", "torch.cumsum", "torch.amax", "torch.greater", "torch.nn.functional.conv2d")


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("counterparts")
    with tempfile.TemporaryDirectory(prefix="test-", dir="/tmp") as temporary:
        yield Command(folder / "work", Path(temporary), folder / "cache")


@pytest.fixture(scope="module")
def campaign(command):
    seeds, model = command.workdir.with_name("seeds.py"), command.workdir.with_name("model")
    seeds.write_text(SEEDS)
    stand_in = Path(__file__).parents[1] / "devices" / "gpu_run" / "stand_in_model.py"
    subprocess.run([sys.executable, stand_in, model], check=True, capture_output=True)
    run = command.run(
        *("fuzz", "torch", "--module=spoiled_torch", "--twin=none", f"--model={model}"),
        *("--against=jax", f"--against=tensorflow={sys.executable}", "--against=mxnet"),
        *(f"--seeds={seeds}", "--only-seeds", "--cases=40", "--iterations=1"),
        # The forms that torch has of these functions would show the faults first.
        *("--skip=torch.Tensor.*", "--skip=torch.masked.*", "--skip=torch.*_"),
        *(f"--api={name}" for name in APIS),
    )
    return run, command.report()


def counterparts(report, source):
    found = (r for r in report["relations"] if r["source"] == source and r["library"])
    return {relation["library"]: relation for relation in found}


def test_arguments_are_mapped_to_the_other_librarys_names_and_layouts(campaign):
    amax = counterparts(campaign[1], "torch.amax")
    assert amax.keys() == {"jax", "tensorflow"}
    assert all("#2" in found["call"] and "#3" in found["call"] for found in amax.values())
    convolution = counterparts(campaign[1], "torch.nn.functional.conv2d")["tensorflow"]["call"]
    assert "tf.nn.conv2d(tf.transpose(#1, [0, 2, 3, 1]), tf.transpose(#2, [2, 3, 1, 0])" in (
        convolution
    )


def test_an_alias_has_counterparts_too(campaign):
    assert counterparts(campaign[1], "torch.greater")["jax"]["partner"] == "jax.numpy.greater"


def test_a_majority_names_the_library_at_fault_and_the_script_needs_no_other(command, campaign):
    (bug,) = [finding for finding in campaign[1]["findings"] if finding["level"] == "bug"]
    assert (bug["title"], bug["rule"]) == ("torch.sinh: wrong result for complex input", "majority")
    script = bug["reproducer"]
    imported = {line.split()[1] for line in script.splitlines() if line.startswith("import ")}
    assert imported <= {"numpy", "torch", "spoiled_torch"}

    def status(code):
        run = [sys.executable, "-c", code]
        return subprocess.run(run, env=command.environment, capture_output=True).returncode

    assert status("import spoiled_torch\n" + script) == 1
    assert status(script.replace("import spoiled_torch", "")) == 0


def test_a_convention_narrows_the_relation_and_a_porter_reads_of_it(command, campaign):
    assert not [f for f in campaign[1]["findings"] if "torch.cumsum" in f["apis"]]
    assert command.run("relations", "torch.cumsum").stdout.startswith("torch.cumsum\n  in jax: ")
    for name in ("torch.cumsum", "jax.numpy.cumsum"):
        listed = command.run("relations", name).stdout
        assert "in jax: jax.numpy.cumsum(input, dim" in listed
        assert "differs for: " in listed and "int" in listed.partition("differs for: ")[2]


def test_a_missing_library_is_named_once(campaign):
    run, report = campaign
    (warning,) = report["campaign"]["warnings"]
    assert warning.startswith("Nothing is compared with mxnet. ")
    assert run.stderr.count(warning) == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--against=toy"], "deeprel matrix"),
        (["--against=../jax"], "cannot be read"),
        (["--against=jax="], "cannot be read"),
        (["--against=jax", "--suite=laws"], "suite calls"),
    ],
)
def test_what_cannot_be_compared_is_refused(command, arguments, words):
    assert words in command.refusal("fuzz", "toy", *arguments)


def test_an_executor_says_what_is_wrong_with_a_peer():
    with service("executor_svc", "--library=toy") as other:
        address = next(a for a in other.process.args if a.startswith("unix:"))
        with executor("toy", f"--peer=jax={address}") as running:
            for peer, words in (("jax", "Its peer runs toy"), ("torch", "--peer torch=ADDRESS")):
                with pytest.raises(grpc.RpcError, match=words):
                    list(running.stub.ListApis(ListApisRequest(peer=peer)))
