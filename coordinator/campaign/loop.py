"""The campaign's main loop: gives each free worker the most useful job until none is left."""

import math
import time
from collections.abc import Callable
from functools import partial

from coordinator.campaign import policy
from coordinator.campaign.catalog import Catalog
from coordinator.campaign.context import Context
from coordinator.campaign.discovery import Discovery
from coordinator.campaign.index import Index
from coordinator.campaign.programs import Programs
from coordinator.campaign.reach import ReachCounter
from coordinator.campaign.schedule import CountedSchedule, Schedule, TimedSchedule
from coordinator.campaign.shares import Shares
from coordinator.campaign.source import Batch, Source
from coordinator.campaign.studies import Studies
from coordinator.campaign.triage import Triage
from coordinator.campaign.usage import Usage
from coordinator.campaign.workers import Workers
from coordinator.errors import Failure
from coordinator.store.tables import GroupRow, SourceRow
from deeprel.model.finding import CALLS, PROGRAMS
from deeprel.v1.executor_pb2 import ExamineResponse, FuzzRequest, FuzzResponse, VerifyResponse

_FAILURES_SHOWN = 3


class Loop:
    def __init__(self, context: Context, catalog: Catalog, index: Index | None) -> None:
        self._context = context
        self._catalog = catalog
        self._settings = context.campaign.settings
        self._stats = context.campaign.stats
        self._workers = Workers(context.calls, self._stats.worker_seconds, Shares())
        self._triage = Triage(context, self._workers.shares)
        self._schedule: Schedule = (
            CountedSchedule(self._settings.cases)
            if self._settings.cases
            else TimedSchedule(context.campaign, context.workers)
        )
        self._sources: dict[str, Source] = {}
        self._held: set[str] = set()
        for row in context.journal.load(SourceRow):
            if row.name in catalog.apis:
                self._offer(self._add_source(row))
        self._programs = Programs(context, catalog, self._workers, self._triage)
        stages = self._programs.stages.values()
        self._reach = ReachCounter(context, catalog, self._sources.values(), stages)
        studied = self._reach.note_study
        self._studies = Studies(context, catalog, self._workers, self._triage, studied)
        self._usage = Usage(context)
        self._discovery = Discovery(context, catalog, index, self._usage, self._sources)
        self._starters: dict[str, Callable[[], bool]] = {
            CALLS: self._start_call_job,
            PROGRAMS: self._programs.start_job,
            **{suite: partial(self._studies.start_round, suite) for suite in self._studies.suites},
        }
        self._published_at = self._committed_at = -math.inf

    def run(self) -> None:
        try:
            while (left := self._context.clock.left()) > 0:
                self._discovery.advance()
                while self._workers.have_room and self._start_job():
                    pass
                if not self._workers.running and not self._discovery.proposing:
                    break
                self._publish_progress()
                self._context.calls.handle_next(min(left, policy.PROGRESS_SECONDS))
        finally:
            self._context.calls.cancel()
            self._usage.measure()
            self._count_failures()
            self._reach.update()
        self._reach.warn_of_idle_twins()
        if self._stats.failed_requests and not self._stats.counts.cases:
            raise Failure(f"No case could be run. {self._context.campaign.warnings[-1]}")

    def _start_job(self) -> bool:
        if self._must_drain():
            return self._examine() or self._programs.examine()
        is_idle = self._workers.running < self._workers.count
        shares = self._workers.shares
        shares.note_first_pass(CALLS, self._has_unvisited_sources())
        if not self._has_unvisited_sources():
            shares.note_second_round(CALLS)
        for suite in shares.in_order(self._starters, self._workers.seconds_under_way()):
            if suite == PROGRAMS and not self._programs.have_begun:
                continue
            if self._starters[suite]():
                return True
            # Its next source is being proposed, and a long job of another suite would delay that.
            if suite == CALLS and self._has_unvisited_sources() and not is_idle:
                return False
        return is_idle and not self._has_unvisited_sources() and self._programs.start_job()

    def _start_call_job(self) -> bool:
        if not self._has_unvisited_sources():
            return self._examine() or self._fuzz_slowly() or self._fuzz(self._schedule.again())
        if self._workers.share("examine") <= policy.EXAMINE_SHARE and self._examine():
            return True
        if self._fuzz(self._schedule.first()):
            return True
        # A compiler's start must not delay the first findings.
        if self._context.clock.elapsed() > policy.SLOW_AFTER_SECONDS and self._fuzz_slowly():
            return True
        if self._discovery.verify_next(self._workers, self._verified):
            return True
        # The next source is still being proposed or verified. Other work only fills idle workers.
        is_idle = self._workers.running < self._workers.count
        return is_idle and (self._examine() or self._fuzz(self._schedule.again()))

    def _has_unvisited_sources(self) -> bool:
        return not self._discovery.finished or self._stats.fuzzed_sources < self._stats.sources

    def _must_drain(self) -> bool:
        """Whether the time left is needed to examine what has been found."""
        backlog = [n for name, n in self._triage.backlog.items() if name in self._sources]
        turns = max(sum(backlog) / self._workers.count, max(backlog, default=0))
        each = self._workers.mean_seconds("examine", policy.EXAMINE_GUESS_SECONDS)
        # One more batch, and what it may find.
        last_batch = policy.BATCH_SECONDS + min(each, policy.EXAMINE_SECONDS)
        waiting = turns * each + self._programs.backlog_seconds
        return self._context.clock.left() < last_batch + waiting * policy.DRAIN_MARGIN

    def _fuzz_slowly(self) -> bool:
        due = policy.SLOW_SHARE * self._settings.budget_seconds * self._workers.count
        if due < policy.SLOW_LEAST_SECONDS and not self._settings.twins:
            return False
        is_quick = self._workers.mean_seconds("slow", 0.0) < policy.QUICK_COMPILER_SECONDS
        share = policy.QUICK_COMPILER_SHARE if is_quick else policy.SLOW_SHARE
        share *= policy.SLOW_BESIDE_PROGRAMS if self._programs.stages else 1
        if self._workers.doing("slow") or self._workers.share("slow") >= share:
            return False
        return self._fuzz(self._schedule.slow())

    def _add_source(self, row: SourceRow) -> Source:
        api, seeds = self._catalog.apis[row.name], self._catalog.seeds(row.name)
        self._sources[row.name] = Source(
            row, api, seeds, self._settings.paper, self._context.random_seed
        )
        return self._sources[row.name]

    def _offer(self, source: Source, after: Batch | None = None) -> None:
        # A verdict can change the next batch, so a repeatable campaign waits for all of them.
        if self._settings.cases and not self._triage.is_clear(source):
            self._held.add(source.name)
        else:
            self._schedule.add(source, after)

    def _verified(self, row: SourceRow, verdict: VerifyResponse) -> None:
        source = self._add_source(row)
        source.add_gaps(verdict.gaps)
        self._stats.relations += source.relation_count
        self._triage.add(source, verdict.disagreements)
        self._offer(source)

    def _fuzz(self, batch: Batch | None) -> bool:
        if batch is None:
            return False
        batch.source.busy |= not batch.extra
        request = batch.source.request(batch)
        then = partial(self._fuzzed, batch, request)
        self._workers.send("slow" if batch.slow else "fuzz", request, then)
        return True

    def _fuzzed(self, batch: Batch, request: FuzzRequest, response: FuzzResponse | None) -> None:
        source, stats = batch.source, self._stats
        source.busy &= batch.extra
        stats.fuzzed_sources += source.row.batches == 0
        if response is None:
            source.skip(request)
        else:
            stats.relations -= source.relation_count
            source.absorb(request, response)
            if response.counts.valid_cases:
                self._catalog.cover(source.name)
            stats.relations += source.relation_count
            self._context.add_counts(response.counts, response.dismissed)
            self._triage.add(source, response.disagreements)
        self._offer(source, batch)

    def _examine(self) -> bool:
        taken = self._triage.take(CALLS)
        if taken is None:
            return False
        group, case = taken
        source = self._sources[group.source]
        request = source.examine_request(case, self._examine_seconds())
        self._workers.send("examine", request, partial(self._examined, source, group))
        return True

    def _examine_seconds(self) -> float:
        """Shrinking gets less time when many groups have to share what is left."""
        if self._settings.cases:
            return 0.0
        sharing = sum(self._triage.backlog.values()) / self._workers.count + 2
        due = self._context.clock.left() / sharing
        return min(max(due, policy.EXAMINE_LEAST_SECONDS), policy.EXAMINE_SECONDS)

    def _examined(self, source: Source, group: GroupRow, verdict: ExamineResponse | None) -> None:
        self._stats.relations -= source.relation_count
        self._triage.judge_call(source, group, verdict)
        self._stats.relations += source.relation_count
        if source.name in self._held:
            self._held.remove(source.name)
            self._offer(source)

    def _publish_progress(self) -> None:
        now, stats = time.monotonic(), self._stats
        if now - self._published_at < policy.PROGRESS_SECONDS:
            return
        self._published_at = now
        self._usage.refresh()
        self._count_failures()
        if now - self._committed_at >= policy.COMMIT_SECONDS:
            self._committed_at = now
            self._reach.update()
            self._context.commit()
        if self._must_drain():
            self._context.enter_phase(
                "examining", stats.groups - stats.unexamined_groups, stats.groups
            )
        elif self._has_unvisited_sources():
            self._context.enter_phase(f"round {stats.round}", stats.fuzzed_sources, stats.sources)
        else:
            self._context.enter_phase("fuzzing")

    def _count_failures(self) -> None:
        failures = self._context.calls.failures
        for failure in failures:
            self._stats.failed_requests += 1
            if self._stats.failed_requests <= _FAILURES_SHOWN:
                self._context.warn(f"A request failed: {failure}")
        failures.clear()
