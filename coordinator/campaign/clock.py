"""A campaign's wall time, over all its runs, and what is left of its budget."""

import math
import time

from coordinator.campaign import policy
from deeprel.v1.coordinator_pb2 import Campaign


class Clock:
    def __init__(self, campaign: Campaign, started: float) -> None:
        """`started` is the monotonic time at which this run of the campaign began."""
        self._stats = campaign.stats
        self._origin = started - campaign.stats.wall_seconds
        budget = campaign.settings.budget_seconds
        closing = policy.CLOSING_SECONDS + policy.CLOSING_SHARE * budget
        self._usable = budget - min(closing, policy.CLOSING_MOST_SECONDS) if budget else math.inf

    def elapsed(self) -> float:
        return time.monotonic() - self._origin

    def left(self) -> float:
        return self._usable + self._stats.uncached_seconds - self.elapsed()
