"""Keeps the executors' workers supplied, and accounts for their time by activity."""

from collections import Counter, defaultdict
from collections.abc import Callable, MutableMapping
from typing import Any

from coordinator.campaign.calls import Calls
from coordinator.campaign.shares import Shares
from coordinator.cluster.endpoint import SPARE_REQUESTS
from coordinator.cluster.request import Request
from deeprel.model.finding import ACCURACY, CALLS, LAWS, MODELS, PROGRAMS

# For each activity, its suite and its method.
_ACTIVITIES = {
    "verify": (CALLS, "Verify"),
    "fuzz": (CALLS, "Fuzz"),
    "slow": (CALLS, "Fuzz"),
    "examine": (CALLS, "Examine"),
    "programs": (PROGRAMS, "FuzzPrograms"),
    "examine-program": (PROGRAMS, "ExamineProgram"),
    **{suite: (suite, "Study") for suite in (ACCURACY, LAWS, MODELS)},
}


class Workers:
    def __init__(self, calls: Calls, seconds: MutableMapping[str, float], shares: Shares) -> None:
        self.running = 0
        # Of the job whose answer is being handled.
        self.last_seconds = 0.0
        self._calls = calls
        self._pool = calls.executors
        self._seconds = seconds
        self.shares = shares
        self._doing: Counter[str] = Counter()
        self._timed: Counter[str] = Counter()
        self._timed_seconds: dict[str, float] = dict.fromkeys(_ACTIVITIES, 0.0)

    @property
    def count(self) -> int:
        """It follows the executors as they come and go. While there is none, one job waits."""
        return max(self._pool.workers, 1)

    @property
    def have_room(self) -> bool:
        return self.running < self.count + SPARE_REQUESTS * len(self._pool.ready)

    def doing(self, activity: str) -> int:
        return self._doing[activity]

    def share(self, activity: str) -> float:
        """Of the time that its suite has had."""
        suite = _ACTIVITIES[activity][0]
        whole = sum(s for name, s in self._seconds.items() if _ACTIVITIES[name][0] == suite)
        return self._seconds.get(activity, 0.0) / (whole or 1.0)

    def seconds_under_way(self) -> dict[str, float]:
        """For each suite, about how long its running jobs take."""
        seconds = defaultdict[str, float](float)
        for activity, count in self._doing.items():
            seconds[_ACTIVITIES[activity][0]] += count * self.mean_seconds(activity, 1.0)
        return seconds

    def mean_seconds(self, activity: str, guess: float) -> float:
        return (self._timed_seconds[activity] + guess) / (self._timed[activity] + 1)

    def send(
        self, activity: str, request: Any, then: Callable[[Any], None], subject: str = ""
    ) -> None:
        (suite, method), subject = _ACTIVITIES[activity], subject or request.source.name

        def finish(done: Request) -> None:
            self.running -= 1
            self._doing[activity] -= 1
            self._timed[activity] += 1
            self._timed_seconds[activity] += done.seconds
            self._seconds[activity] = self._seconds.get(activity, 0.0) + done.seconds
            self.shares.note_time(suite, done.seconds, self.count)
            self.last_seconds = done.seconds
            then(self._calls.answer(done, f"{method.lower()} {subject}"))

        self.running += 1
        self._doing[activity] += 1
        self._calls.start(self._pool, method, request, then=finish)
