"""The suite `programs`: which stage of a compiler gets the next batch."""

import math
from functools import partial

from coordinator.campaign import policy
from coordinator.campaign.catalog import Catalog
from coordinator.campaign.context import Context
from coordinator.campaign.ingredients import Ingredients
from coordinator.campaign.settings import CALLS, PROGRAMS, chosen_suites
from coordinator.campaign.stage import Stage
from coordinator.campaign.triage import Triage
from coordinator.campaign.workers import Workers
from coordinator.errors import Refusal
from coordinator.store.relations import STAGE_PREFIX
from coordinator.store.tables import GroupRow, SourceRow
from deeprel.v1 import executor_pb2 as pb
from deeprel.v1.model_pb2 import Gap


class Programs:
    def __init__(
        self, context: Context, catalog: Catalog, workers: Workers, triage: Triage
    ) -> None:
        self._context, self._workers, self._triage = context, workers, triage
        self._settings, self._stats = context.campaign.settings, context.campaign.stats
        suites, described = chosen_suites(self._settings), context.described
        self._is_alone = CALLS not in suites
        self.stages: dict[str, Stage] = {}
        if PROGRAMS not in suites:
            return
        for warning in described.missing_stages:
            context.warn(warning)
        if not described.stages:
            if len(suites) == 1:
                raise Refusal("This target has no compiler to test. Leave out --suite programs.")
            return
        self._ingredients = Ingredients(catalog, described.common_apis, context.random_seed)
        if self._ingredients.focus:
            self._open_stages()
        elif len(suites) == 1:
            raise Refusal("None of the chosen APIs returns a tensor, so no program can use one.")

    @property
    def backlog_seconds(self) -> float:
        """About how long it would take to examine what is waiting. A stage does one at a time."""
        waiting = [self._triage.backlog.get(name, 0) for name in self.stages]
        turns = max(sum(waiting) / self._workers.count, max(waiting, default=0))
        return turns * self._workers.mean_seconds("examine-program", policy.PROGRAM_GUESS_SECONDS)

    @property
    def have_begun(self) -> bool:
        return self._is_alone or self._context.clock.elapsed() > policy.PROGRAMS_AFTER_SECONDS

    def start_job(self) -> bool:
        return self.examine() or self._start_batch()

    def examine(self) -> bool:
        taken = self._triage.take(PROGRAMS)
        if taken is None:
            return False
        group, case = taken
        sharing = sum(self._triage.backlog.get(name, 0) for name in self.stages) + 1
        due = self._context.clock.left() * self._workers.count / sharing / 2
        seconds = min(max(due, 1.0), policy.PROGRAM_EXAMINE_SECONDS) * (not self._settings.cases)
        request = pb.ExamineProgramRequest(disagreement=case, seconds=seconds)
        then = partial(self._examined, self.stages[group.source], group)
        self._workers.send("examine-program", request, then, group.source)
        return True

    def _start_batch(self) -> bool:
        stage = min(filter(self._is_ready, self.stages.values()), key=self._served, default=None)
        if stage is None:
            return False
        left = self._quota(stage) - stage.issued
        request = stage.request(self._ingredients, self._settings, int(min(left, 1 << 20)))
        # What another stage has found by now is chance, so a repeatable campaign does without.
        teachers = [stage] if self._settings.cases else list(self.stages.values())
        request.known.extend(cause for teacher in teachers for cause in teacher.known)
        then = partial(self._fuzzed, stage, teachers, request)
        self._workers.send("programs", request, then, stage.name)
        return True

    def _open_stages(self) -> None:
        context, settings = self._context, self._settings
        rows = {row.name: row for row in context.journal.load(SourceRow)}
        seconds = (settings.budget_seconds or math.inf) * context.workers
        seconds *= 1.0 if self._is_alone else policy.SUITE_SHARES[PROGRAMS]
        for profile in (stage for stage in context.described.stages if stage.share):
            name = STAGE_PREFIX + profile.name
            row = rows.get(name) or SourceRow(campaign=context.campaign.id, name=name)
            context.journal.add(row)
            stats = next((s for s in self._stats.stages if s.name == profile.name), None)
            stage = Stage(profile, row, stats or self._stats.stages.add(name=profile.name))
            # A campaign may resume on fewer workers, with programs of this stage still to examine.
            if row.batches or seconds * profile.share >= profile.start_seconds:
                self.stages[name] = stage
            else:
                reason = f"it needs {profile.start_seconds:.0f} s to start; give a larger --budget"
                stage.add_gaps([Gap(source="every API", stage=profile.name, reason=reason)])

    def _quota(self, stage: Stage) -> float:
        if not self._settings.cases:
            return math.inf
        each = self._settings.cases * (1.0 if self._is_alone else policy.COUNTED_SLOW_SHARE)
        return math.ceil(each * len(self._ingredients.focus) * stage.profile.share)

    def _is_ready(self, stage: Stage) -> bool:
        if stage.is_given_up or stage.issued >= self._quota(stage):
            return False
        if self._settings.cases:
            # A verdict changes the next batch.
            return not stage.running and self._triage.is_clear(stage)
        return self._context.clock.left() > self._batch_seconds(stage) * policy.DRAIN_MARGIN

    def _served(self, stage: Stage) -> tuple[bool, float]:
        seconds = stage.stats.seconds + stage.running * self._batch_seconds(stage)
        is_urgent = stage.is_sweeping(self._ingredients) and not stage.running
        return not is_urgent, seconds / stage.profile.share

    def _batch_seconds(self, stage: Stage) -> float:
        return (stage.stats.seconds + stage.profile.start_seconds + 1) / (stage.row.batches + 1)

    def _fuzzed(
        self,
        stage: Stage,
        teachers: list[Stage],
        request: pb.FuzzProgramsRequest,
        response: pb.FuzzProgramsResponse | None,
    ) -> None:
        stage.absorb(request, response)
        stage.stats.seconds += self._workers.last_seconds
        if response is not None:
            for teacher in teachers:
                teacher.count(response.known)
            self._context.add_counts(response.counts, response.dismissed)
            self._triage.add(stage, response.disagreements)

    def _examined(
        self, stage: Stage, group: GroupRow, response: pb.ExamineProgramResponse | None
    ) -> None:
        self._triage.judge(stage, group, response and response.finding)
        stage.learn(response.marks if response else ())
