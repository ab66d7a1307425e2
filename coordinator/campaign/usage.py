"""Adds up the processor time of all four services from the moment that fuzzing starts."""

import contextlib
import time

import grpc

from coordinator.campaign import policy
from coordinator.campaign.context import Context
from deeprel.v1.executor_pb2 import GetUsageRequest, GetUsageResponse

_ANSWER_SECONDS = 1.0


class Usage:
    def __init__(self, context: Context) -> None:
        self._calls = context.calls
        self._stats = context.campaign.stats
        self._readings: dict[str, float] = {}
        self._asked_at = time.monotonic()
        self.measure()

    def note(self, service: str, cpu_seconds: float) -> float:
        """Takes a service's running total, and returns its growth. The first is only a baseline."""
        last = self._readings.setdefault(service, cpu_seconds)
        # Answers can overtake each other.
        growth = max(cpu_seconds - last, 0.0)
        self._readings[service] += growth
        self._stats.fuzz_cpu_seconds += growth
        return growth

    def refresh(self) -> None:
        """Updates the totals without waiting for the executor."""
        self._note_own()
        if time.monotonic() - self._asked_at >= policy.USAGE_SECONDS:
            self._asked_at = time.monotonic()
            method = self._calls.services.executor.GetUsage
            self._calls.send(
                "executor", method, GetUsageRequest(), "get usage", self._note_executor
            )

    def measure(self) -> None:
        self._note_own()
        # An executor that is gone leaves its last reading standing.
        with contextlib.suppress(grpc.RpcError):
            executor = self._calls.services.executor
            self._note_executor(executor.GetUsage(GetUsageRequest(), timeout=_ANSWER_SECONDS))

    def _note_own(self) -> None:
        self._stats.coordinator_cpu_seconds += self.note("coordinator", time.process_time())

    def _note_executor(self, usage: GetUsageResponse | None) -> None:
        if usage is not None:
            self.note("executor", usage.cpu_seconds)
