"""The executors of a matrix. One that fails is left out from then on, and the others go on."""

import logging
from typing import Any

import grpc

from coordinator.campaign import policy
from coordinator.campaign.calls import Calls
from coordinator.errors import BadSettings, Failure, Refusal
from deeprel.v1.coordinator_pb2 import Member
from deeprel.v1.executor_pb2 import DescribeRequest, DescribeResponse

_log = logging.getLogger(__name__)
_GONE = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class Targets:
    def __init__(self, calls: Calls, members: list[Member]) -> None:
        if len(members) != len(calls.services.executors):
            raise BadSettings("A matrix needs one member for each of the coordinator's executors.")
        self.members = members
        self.failures: list[str] = []
        self._calls = calls
        self._lost = {place for place, m in enumerate(members) if m.error and not m.campaign}

    def describe(self) -> DescribeResponse:
        """Fills in the members' targets, and returns what the first that works says."""
        answers = []
        for place, member in enumerate(self.members):
            if answer := self.ask(place, "Describe", DescribeRequest()):
                member.target.CopyFrom(answer.target)
                answers.append(answer)
        if not answers:
            raise Refusal(f"No target can be used. {self.members[0].error}")
        first: DescribeResponse = answers[0]
        return first

    def ask(self, place: int, method: str, request: Any) -> Any:
        """The response, or None. Any thread may ask."""
        if place in self._lost:
            return None
        send = getattr(self._calls.services.executors[place], method)
        future = send.future(request, timeout=policy.REQUEST_SECONDS)
        try:
            return self._calls.result("executor", future)
        except (Refusal, Failure) as error:
            _log.warning("%s failed on target %d: %s", method, place + 1, error)
            if future.code() in (*_GONE, grpc.StatusCode.FAILED_PRECONDITION):
                self._lost.add(place)
                self.members[place].error = self.members[place].error or str(error)
            else:
                self.failures.append(str(error).strip().rpartition("\n")[2][:300])
            return None
