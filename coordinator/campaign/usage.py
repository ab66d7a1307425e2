"""Adds up the processor time of all services from the moment that fuzzing starts."""

import time
from collections.abc import Hashable
from concurrent.futures import Future
from functools import partial
from typing import Any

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
            asking = self._calls.executors.ask_each("GetUsage", GetUsageRequest(), interval)
            asking.add_done_callback(lambda _: self._calls.post(partial(self._note_all, asking)))

    def measure(self) -> None:
        self._note_own()
        executors = self._calls.executors
        self._note_all(executors.ask_each("GetUsage", GetUsageRequest(), _ANSWER_SECONDS))

    def _note_own(self) -> None:
        self._stats.coordinator_cpu_seconds += self.note("coordinator", time.process_time())

    def _note_all(self, asking: Future[dict[Endpoint, Any]]) -> None:
        # An executor that is gone leaves its last reading standing.
        for endpoint, usage in asking.result().items():
            self.note(endpoint, usage.cpu_seconds)
