"""Adds up the processor time of all services from the moment that fuzzing starts."""

import contextlib
import time
from collections.abc import Hashable
from functools import partial
from typing import Any

import grpc

from coordinator.campaign import policy
from coordinator.campaign.context import Context
from coordinator.cluster.endpoint import Endpoint
from deeprel.v1.executor_pb2 import GetUsageRequest

_ANSWER_SECONDS = 1.0
_ASKED_PER_SECOND = 10


class Usage:
    def __init__(self, context: Context) -> None:
        self._calls = context.calls
        self._stats = context.campaign.stats
        self._readings: dict[Hashable, float] = {}
        self._asked_at = time.monotonic()
        self.measure()

    def note(self, process: Hashable, cpu_seconds: float) -> float:
        """Takes a process's running total, and returns its growth. The first is only a baseline."""
        last = self._readings.setdefault(process, cpu_seconds)
        # Answers can overtake each other.
        growth = max(cpu_seconds - last, 0.0)
        self._readings[process] += growth
        self._stats.fuzz_cpu_seconds += growth
        return growth

    def refresh(self) -> None:
        """Updates the totals without waiting for the executors."""
        self._note_own()
        interval = max(policy.USAGE_SECONDS, len(self._calls.executors.ready) / _ASKED_PER_SECOND)
        if time.monotonic() - self._asked_at >= interval:
            self._asked_at = time.monotonic()
            for endpoint, call in self._ask(interval):
                note = partial(self._note_executor, endpoint, call)
                call.add_done_callback(lambda _, note=note: self._calls.post(note))

    def measure(self) -> None:
        self._note_own()
        for endpoint, call in self._ask(_ANSWER_SECONDS):
            self._note_executor(endpoint, call)

    def _ask(self, timeout: float) -> list[tuple[Endpoint, Any]]:
        calls = []
        for endpoint in self._calls.executors.ready:
            # Its channel is closed if it has just been retired.
            with contextlib.suppress(ValueError):
                calls.append((endpoint, endpoint.call("GetUsage", GetUsageRequest(), timeout)))
        return calls

    def _note_own(self) -> None:
        self._stats.coordinator_cpu_seconds += self.note("coordinator", time.process_time())

    def _note_executor(self, endpoint: Endpoint, call: Any) -> None:
        # An executor that is gone leaves its last reading standing.
        if call.code() is grpc.StatusCode.OK:
            self.note(endpoint, call.result().cpu_seconds)
