"""A real executor behind real gRPC, with the model's types on both ends."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from deeprel.channel import connect
from deeprel.model import jobs
from deeprel.model.api import Api, Seed
from deeprel.model.finding import Level, Outcome
from deeprel.model.relation import Relation, TwinForm
from deeprel.v1 import executor_pb2 as pb
from deeprel.v1 import model_pb2, synth_pb2
from deeprel.v1.executor_pb2_grpc import ExecutorServiceStub
from deeprel.v1.synth_pb2_grpc import SynthServiceStub
from deeprel.wire import expr_to_proto, from_proto, to_proto
from executor_svc.worker.values.arrays import from_array

FIXTURES = Path(__file__).parents[1] / "fixtures"
TOY = {"DEEPREL_ADAPTER_PATH": str(FIXTURES / "adapters"), "PYTHONPATH": str(FIXTURES / "site")}


def tensor(values, dtype="float32"):
    return from_array(np.array(values), dtype)


def run_script(script, folder):
    """The exit status of a reproducer in a fresh interpreter."""
    path = Path(folder, "reproducer.py")
    path.write_text(script)
    environment = {**os.environ, "PYTHONPATH": TOY["PYTHONPATH"]}
    done = subprocess.run([sys.executable, path], env=environment, capture_output=True, text=True)
    assert not any(error in done.stderr for error in ("NameError", "SyntaxError")), done.stderr
    return done.returncode


@contextlib.contextmanager
def service(package, *arguments, **environment):
    with tempfile.TemporaryDirectory(prefix="test-", dir="/tmp") as folder:
        address = f"unix:{folder}/socket"
        command = [sys.executable, "-m", package, "--listen", address, "--lifeline", *arguments]
        variables = {**os.environ, **TOY, "DEEPREL_CACHE": f"{folder}/cache", **environment}
        # Our own dependencies may be on the inherited path, as under scripts/test-gpu.
        inherited = filter(None, [os.environ.get("PYTHONPATH")])
        variables["PYTHONPATH"] = os.pathsep.join([variables["PYTHONPATH"], *inherited])
        with (
            subprocess.Popen(command, stdin=subprocess.PIPE, env=variables) as process,
            connect(address) as channel,
        ):
            channel.process = process
            threading.Thread(target=_give_up, args=(process, channel, folder), daemon=True).start()
            yield channel


def _give_up(process, channel, folder):
    """A request would wait for ever for a service that has ended before it listened."""
    while not Path(folder, "socket").exists():
        if process.poll() is not None:
            channel.close()
            return
        time.sleep(0.05)


@contextlib.contextmanager
def executor(library, *arguments, **environment):
    options = ("--library", library, "--workers", "2", *arguments)
    with service("executor_svc", *options, **environment) as ours, service("synth_svc") as synth:
        yield Executor(ours, synth)


class Executor:
    def __init__(self, channel, synth):
        self.process = channel.process
        self.stub = ExecutorServiceStub(channel)
        self.synth = SynthServiceStub(synth)
        self.description = self.stub.Describe(pb.DescribeRequest(), wait_for_ready=True)
        self.twin_forms = [from_proto(twin, TwinForm) for twin in self.description.twins]
        pieces = self.stub.ListApis(pb.ListApisRequest())
        self.apis = {api.name: from_proto(api, Api) for piece in pieces for api in piece.apis}
        self.seeds, self.failures = {}, {}

    @functools.cached_property
    def references(self):
        pieces = self.stub.ListApis(pb.ListApisRequest(references=True))
        return {api.name: api for piece in pieces for api in piece.apis}

    def harvest(self, *names):
        for piece in self.stub.Harvest(pb.HarvestRequest(apis=names)):
            self.failures.update(piece.failures)
            for seed in piece.seeds:
                self.seeds.setdefault(seed.api, []).append(from_proto(seed, Seed))

    def run(self, *calls, seconds=0):
        request = pb.RunRequest(calls=map(expr_to_proto, calls), seconds=seconds)
        return [from_proto(outcome, Outcome) for outcome in self.stub.Run(request).outcomes]

    def admit(self, *calls, path=""):
        request = pb.AdmitRequest(calls=map(expr_to_proto, calls), path=str(path))
        *pieces, last = self.stub.Admit(request)
        seeds = [from_proto(seed, Seed) for piece in pieces for seed in piece.seeds]
        return seeds, dict(last.rejected), list(last.warnings)

    def propose(self, name, *partners, twins=(), seeds=()):
        """The candidate relations. Unless seeds are given, they are the harvested ones."""
        outside = [self.references[partner] for partner in partners if partner not in self.apis]
        partners = [partner for partner in partners if partner in self.apis]
        request = synth_pb2.SynthesizeRequest(
            references=outside,
            source=self._seeded(name, seeds),
            partners=map(self._seeded, partners),
            mentioned=[self._seeded(partner).api for partner in partners],
            twins=[twin for twin in self.description.twins if twin.twin in twins],
        )
        proposed = self.synth.Synthesize(request, wait_for_ready=True).candidates
        return tuple(from_proto(candidate, Relation) for candidate in proposed)

    def verify(self, name, *partners, twins=(), seeds=()):
        """The source with its measured traits, and what holds."""
        seeds = tuple(seeds or self.seeds[name])
        candidates = self.propose(name, *partners, twins=twins, seeds=seeds)
        job = jobs.VerifyRequest(self.apis[name], seeds, candidates, uncovered=partners)
        response = self.stub.Verify(to_proto(job, pb.VerifyRequest))
        source = to_proto(self.apis[name], model_pb2.Api)
        source.traits.extend(response.traits)
        return from_proto(source, Api), from_proto(response, jobs.VerifyResponse)

    def fuzz(self, source, relations=(), **options):
        job = jobs.FuzzRequest(source, tuple(self.seeds[source.name]), (), relations, **options)
        return from_proto(self.stub.Fuzz(to_proto(job, pb.FuzzRequest)), jobs.FuzzResponse)

    def examine(self, job):
        answer = self.stub.Examine(to_proto(job, pb.ExamineRequest))
        return from_proto(answer, jobs.ExamineResponse).finding

    def findings(self, name, *partners, twins=(), count=400):
        """What verifying, fuzzing and examining one source yield, without the noise."""
        source, verified = self.verify(name, *partners, twins=twins)
        batch = self.fuzz(source, verified.relations, count=count)
        found = [*verified.disagreements, *batch.disagreements]
        if any(relation.slow for relation in verified.relations):
            slow = self.fuzz(source, verified.relations, count=20, slow=True, learned=batch.learned)
            found += slow.disagreements
        seeds = tuple(self.seeds[name])
        findings = [
            self.examine(jobs.ExamineRequest(source, one, verified.relations, seeds=seeds))
            for one in found
        ]
        return [finding for finding in findings if finding.level is not Level.NOISE]

    def _seeded(self, name, seeds=()):
        seeds = [to_proto(seed, model_pb2.Seed) for seed in seeds or self.seeds.get(name, ())]
        return synth_pb2.SeededApi(api=to_proto(self.apis[name], model_pb2.Api), seeds=seeds)
