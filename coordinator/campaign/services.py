"""Connections to the three services that a campaign uses."""

import copy
from collections.abc import Sequence

from coordinator.errors import BadSettings
from deeprel.channel import connect
from deeprel.v1.executor_pb2_grpc import ExecutorServiceStub
from deeprel.v1.matcher_pb2_grpc import MatcherServiceStub
from deeprel.v1.synth_pb2_grpc import SynthServiceStub


class Services:
    def __init__(
        self, executor: str, matcher: str, synth: str, other_executors: Sequence[str] = ()
    ) -> None:
        self._targets = [connect(address) for address in (executor, *other_executors)]
        self.channels = {
            "executor": self._targets[0],
            "matcher": connect(matcher),
            "synthesizer": connect(synth),
        }
        self.executors = [ExecutorServiceStub(channel) for channel in self._targets]
        self.executor = self.executors[0]
        self.matcher = MatcherServiceStub(self.channels["matcher"])
        self.synth = SynthServiceStub(self.channels["synthesizer"])

    def of_member(self, member: int) -> "Services":
        """The same with the executor of a matrix's target, from 1. With 0, the first."""
        if not 0 <= member <= len(self.executors):
            raise BadSettings(f"The coordinator has no executor number {member}.")
        chosen, place = copy.copy(self), max(member - 1, 0)
        chosen.channels = {**self.channels, "executor": self._targets[place]}
        chosen.executor = self.executors[place]
        return chosen
