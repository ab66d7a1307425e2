"""Keeps the executor's workers supplied, and accounts for their time by activity."""

import time
from collections import Counter
from collections.abc import Callable, MutableMapping
from dataclasses import dataclass
from typing import Any

from coordinator.campaign import policy
from coordinator.campaign.calls import Calls

_METHODS = {"verify": "Verify", "fuzz": "Fuzz", "slow": "Fuzz", "examine": "Examine"}


@dataclass(eq=False)
class _Job:
    activity: str
    started: float


class Workers:
    def __init__(self, calls: Calls, count: int, seconds: MutableMapping[str, float]) -> None:
        self.count = count
        self._calls = calls
        self._seconds = seconds
        self._jobs: list[_Job] = []
        self._timed: Counter[str] = Counter()
        self._timed_seconds: dict[str, float] = dict.fromkeys(_METHODS, 0.0)

    @property
    def running(self) -> int:
        return len(self._jobs)

    @property
    def have_room(self) -> bool:
        return len(self._jobs) < self.count + policy.SPARE_REQUESTS

    def are_doing(self, activity: str) -> bool:
        return any(job.activity == activity for job in self._jobs)

    def share(self, activity: str) -> float:
        return self._seconds.get(activity, 0.0) / (sum(self._seconds.values()) or 1.0)

    def mean_seconds(self, activity: str, guess: float) -> float:
        return (self._timed_seconds[activity] + guess) / (self._timed[activity] + 1)

    def send(self, activity: str, request: Any, then: Callable[[Any], None]) -> None:
        job = _Job(activity, time.monotonic())
        self._jobs.append(job)

        def finish(response: Any) -> None:
            self._account(job)
            then(response)

        method = getattr(self._calls.services.executor, _METHODS[activity])
        purpose = f"{_METHODS[activity].lower()} {request.source.name}"
        self._calls.send("executor", method, request, purpose, finish)

    def _account(self, job: _Job) -> None:
        now = time.monotonic()
        self._timed[job.activity] += 1
        self._timed_seconds[job.activity] += now - job.started
        self._seconds[job.activity] = self._seconds.get(job.activity, 0.0) + now - job.started
        self._jobs.remove(job)
        # The oldest queued request gets the worker; its wait until now was not work.
        if len(self._jobs) >= self.count:
            self._jobs[self.count - 1].started = now
