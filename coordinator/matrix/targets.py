"""The executors of a matrix. A target that fails is left out from then on, and the others go on."""

import logging
from collections.abc import Sequence
from typing import Any

import grpc

from coordinator.campaign.calls import Calls
from coordinator.cluster.pool import Pool
from coordinator.errors import Failure, Refusal
from deeprel.v1.coordinator_pb2 import Member
from deeprel.v1.executor_pb2 import DescribeRequest, DescribeResponse

_log = logging.getLogger(__name__)


class Targets:
    def __init__(self, calls: Calls, members: list[Member], pools: Sequence[Pool]) -> None:
        self.members = members
        self.failures: list[str] = []
        self._calls = calls
        self._pools = pools
        self._lost = {place for place, m in enumerate(members) if m.error and not m.campaign}

    def describe(self) -> DescribeResponse:
        """Fills in the members' targets, and returns what the first that works says."""
        answers = []
        for place, member in enumerate(self.members):
            if answer := self.ask(place, "Describe", DescribeRequest()):
                member.target.CopyFrom(answer.target)
                self._pools[place].pin(answer.target.build)
                answers.append(answer)
        if not answers:
            raise Refusal(f"No target can be used. {self.members[0].error}")
        first: DescribeResponse = answers[0]
        return first

    def ask(self, place: int, method: str, message: Any) -> Any:
        """The response, or None. Any thread may ask."""
        if place in self._lost:
            return None
        request = self._calls.start(self._pools[place], method, message)
        try:
            return self._calls.result(request)
        except (Refusal, Failure) as error:
            _log.warning("%s failed on target %d: %s", method, place + 1, error)
            if request.unserved or request.code is grpc.StatusCode.FAILED_PRECONDITION:
                self._lost.add(place)
                self.members[place].error = self.members[place].error or str(error)
            else:
                self.failures.append(str(error).strip().rpartition("\n")[2][:300])
            return None
