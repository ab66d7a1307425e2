"""The processor time that a crash costs an executor, beside a bare fork and first operation."""

import argparse
import importlib
import os
import resource
from pathlib import Path

from coordinator.cli.local import local_executor
from deeprel.model.api import Api, Parameter, Seed, Signature
from deeprel.model.expr import Tensor
from deeprel.model.jobs import FuzzRequest
from deeprel.v1 import executor_pb2 as pb
from deeprel.wire import to_proto

CRASHES, BATCHES = 20, 5
CONSTRUCTORS = {"torch": "tensor", "tensorflow": "constant"}


def in_an_executor(library: str) -> float:
    """Milliseconds for each death in a batch, with all of the executor's processes counted."""
    folders = filter(None, (str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH")))
    os.environ["PYTHONPATH"] = os.pathsep.join(folders)
    signature = Signature((Parameter("x"), Parameter("tag")))
    api = Api("crashing.operate_and_abort", signatures=(signature,))
    seeds = (Seed(api.name, 0, {"x": Tensor("float32", (2,)), "tag": 1}),)
    request = to_proto(FuzzRequest(api, seeds, count=CRASHES), pb.FuzzRequest)
    with local_executor([f"--library={library}", "--module=crashing", "--workers=1"]) as executor:
        executor.Fuzz(request, wait_for_ready=True)
        before = executor.GetUsage(pb.GetUsageRequest()).cpu_seconds
        deaths = sum(executor.Fuzz(request).counts.deaths for _ in range(BATCHES))
        return 1000 * (executor.GetUsage(pb.GetUsageRequest()).cpu_seconds - before) / deaths


def bare(library: str) -> float:
    def used() -> float:
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(sum(resource.getrusage(who)[:2]) for who in whose)

    make = getattr(importlib.import_module(library), CONSTRUCTORS[library])
    before = used()
    for _ in range(CRASHES * BATCHES):
        if os.fork() == 0:
            _ = make([0.0, 0.0]) + make([0.0, 0.0])
            os._exit(0)
        os.wait()
    return 1000 * (used() - before) / (CRASHES * BATCHES)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=CONSTRUCTORS)
    library = parser.parse_args().library
    # First, since gRPC's threads would not survive the forks.
    plain = bare(library)
    ours = in_an_executor(library)
    print(f"a crash {ours:.1f} ms, a bare fork and operation {plain:.1f} ms: {ours / plain:.2f}")


if __name__ == "__main__":
    main()
