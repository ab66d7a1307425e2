"""Decides which source gets the next batch, and how large that is."""

import heapq
import itertools
import math
from collections import deque
from typing import Protocol

from coordinator.campaign import policy
from coordinator.campaign.source import Batch, Source
from deeprel.v1.coordinator_pb2 import Campaign


class Schedule(Protocol):
    def add(self, source: Source, after: Batch | None = None) -> None:
        """Takes a new source, or takes one back after a batch."""

    def first(self) -> Batch | None:
        """A batch for a source that has had none."""

    def again(self) -> Batch | None:
        """A further batch."""

    def slow(self) -> Batch | None:
        """A batch of compiled twins, if those have a share of their own."""


class CountedSchedule:
    """Gives each source the same cases, in batches that depend on nothing but their number."""

    def __init__(self, cases: int) -> None:
        self._cases = cases
        self._slow_cases = math.ceil(cases * policy.COUNTED_SLOW_SHARE)
        self._first: deque[Batch] = deque()
        self._further: deque[Batch] = deque()

    def add(self, source: Source, after: Batch | None = None) -> None:
        row = source.row
        if source.is_given_up:
            return
        if row.next_index < self._cases:
            batch = Batch(source, min(self._cases - row.next_index, policy.COUNTED_BATCH_CASES))
        elif source.has_slow_relations and row.next_slow_index < self._slow_cases:
            count = min(self._slow_cases - row.next_slow_index, policy.SLOW_BATCH_CASES)
            batch = Batch(source, count, slow=True)
        else:
            return
        (self._further if row.batches else self._first).append(batch)

    def first(self) -> Batch | None:
        return self._first.popleft() if self._first else None

    def again(self) -> Batch | None:
        return self._further.popleft() if self._further else None

    def slow(self) -> Batch | None:
        return None


class _LeastServed:
    """Sources by the time that they have had, relative to their due."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, int, Source]] = []
        self._arrivals = itertools.count()

    def push(self, source: Source, served: float) -> None:
        heapq.heappush(self._heap, (served, next(self._arrivals), source))

    def pop(self) -> Source | None:
        """Passes over a source whose batch of the other speed is running."""
        busy = []
        while self._heap and self._heap[0][2].busy:
            busy.append(heapq.heappop(self._heap))
        source = heapq.heappop(self._heap)[2] if self._heap else None
        for entry in busy:
            heapq.heappush(self._heap, entry)
        return source


class TimedSchedule:
    """Breadth first, then more time for the sources that still yield something."""

    def __init__(self, campaign: Campaign, workers: int) -> None:
        self._stats = campaign.stats
        share = policy.FIRST_PASS_SHARE * campaign.settings.budget_seconds
        self._first_pass = min(share, policy.FIRST_PASS_SECONDS) * workers
        self._first: deque[Source] = deque()
        self._fast = _LeastServed()
        self._slow = _LeastServed()
        self._running: deque[Source] = deque()

    def add(self, source: Source, after: Batch | None = None) -> None:
        row = source.row
        if after and after.extra:
            return
        if after and source in self._running:
            self._running.remove(source)
        if source.is_given_up:
            return
        if not row.batches:
            self._first.append(source)
            return
        # A source stays in the queue of one speed while it has a batch of the other.
        enters_both = after is None or row.batches == 1
        was_slow = after is not None and after.slow
        if enters_both or not was_slow:
            self._fast.push(source, row.seconds / (source.weight * row.boost))
        if (enters_both or was_slow) and source.has_slow_relations:
            self._slow.push(source, row.slow_seconds / source.weight)

    def first(self) -> Batch | None:
        if not self._first:
            return None
        source = self._first.popleft()
        due = self._first_pass / self._stats.sources
        seconds = min(max(due, policy.FIRST_BATCH_LEAST_SECONDS), policy.FIRST_BATCH_MOST_SECONDS)
        return Batch(source, policy.FIRST_BATCH_CASES, seconds * source.weight)

    def again(self) -> Batch | None:
        if source := self._fast.pop():
            if source.is_past_systematic:
                self._running.append(source)
            return Batch(source, policy.BATCH_CASES, policy.BATCH_SECONDS)
        if not self._running:
            return None
        # There are more workers than sources, and random cases need no order.
        self._running.rotate()
        return Batch(self._running[0], policy.BATCH_CASES, policy.BATCH_SECONDS, extra=True)

    def slow(self) -> Batch | None:
        if source := self._slow.pop():
            return Batch(source, policy.SLOW_BATCH_CASES, policy.SLOW_BATCH_SECONDS, slow=True)
        return None
