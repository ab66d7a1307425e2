"""Connections to the three services that a campaign uses."""

from deeprel.channel import connect
from deeprel.v1.executor_pb2_grpc import ExecutorServiceStub
from deeprel.v1.matcher_pb2_grpc import MatcherServiceStub
from deeprel.v1.synth_pb2_grpc import SynthServiceStub


class Services:
    def __init__(self, executor: str, matcher: str, synth: str) -> None:
        self.channels = {
            "executor": connect(executor),
            "matcher": connect(matcher),
            "synthesizer": connect(synth),
        }
        self.executor = ExecutorServiceStub(self.channels["executor"])
        self.matcher = MatcherServiceStub(self.channels["matcher"])
        self.synth = SynthServiceStub(self.channels["synthesizer"])
