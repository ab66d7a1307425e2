"""One unbroken run of a campaign, from what the store holds to its end or to an outage."""

import math
import secrets
import time
from collections.abc import Sequence
from pathlib import Path

from sqlalchemy import Engine

from coordinator.campaign.calls import Calls, Cancelled, OutOfTime
from coordinator.campaign.clock import Clock
from coordinator.campaign.context import Context
from coordinator.campaign.legacy import Legacy
from coordinator.campaign.loop import Loop
from coordinator.campaign.preparation import Preparation
from coordinator.campaign.progress import Progress
from coordinator.campaign.settings import chosen_twins, resume_key
from coordinator.cluster.pool import Pool
from coordinator.errors import BadSettings, Failure, Refusal
from coordinator.inputs import InputError, SeedInput, read_seeds
from coordinator.matrix.comparison import Comparison
from coordinator.matrix.targets import Targets
from coordinator.store.journal import Journal
from coordinator.store.tables import CampaignRow
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.executor_pb2 import DescribeRequest, DescribeResponse


class Sitting:
    def __init__(
        self,
        engine: Engine,
        calls: Calls,
        pools: Sequence[Pool],
        wanted: pb.Campaign,
        spent_seconds: float = 0,
    ) -> None:
        """Waits for the library to load. `wanted` gives the settings, and a matrix's members."""
        self._engine = engine
        self._calls = calls
        self._started = time.monotonic() - spent_seconds
        self._inputs = _read_inputs(wanted.settings, calls.services.local)
        self._targets = Targets(calls, list(wanted.members), pools) if wanted.members else None
        if self._targets:
            # A comparison's results are stored only as it ends, so no request resumes one.
            self._described, self.key = self._targets.describe(), secrets.token_hex(16)
        else:
            self._described = self._describe(wanted.settings)
            self.key = resume_key(wanted.settings, self._described.target)
            calls.executors.pin(self._described.target.build)
        self._twins = chosen_twins(wanted.settings, self._described.twins)
        if not calls.services.local:
            # Placing a pod and pulling its image can take longer than any budget.
            self._started = time.monotonic() - spent_seconds

    def open(self, campaign: pb.Campaign, row: CampaignRow | None, progress: Progress) -> Context:
        campaign.target.CopyFrom(self._described.target)
        campaign.bug_template = self._described.bug_template
        campaign.state, campaign.error = pb.CAMPAIGN_STATE_RUNNING, ""
        context = Context(
            campaign=campaign,
            journal=Journal(self._engine, campaign.id, self.key, row.revision if row else 0),
            calls=self._calls,
            clock=Clock(campaign, self._started),
            progress=progress,
            twins=self._twins,
        )
        for warning in self._described.warnings:
            context.warn(warning)
        return context

    def conduct(self, context: Context) -> tuple[pb.CampaignState.ValueType, str]:
        """The state in which the campaign ends, and why."""
        try:
            if self._targets:
                Comparison(self._engine, context, self._targets).run()
            else:
                self._fuzz(context)
        except Cancelled:
            return pb.CAMPAIGN_STATE_INTERRUPTED, ""
        except (Refusal, InputError) as refusal:
            return pb.CAMPAIGN_STATE_REFUSED, str(refusal)
        except Failure as failure:
            return pb.CAMPAIGN_STATE_FAILED, str(failure)
        if not context.campaign.stats.counts.cases:
            context.warn("The budget ended before any case was run. Give a larger --budget.")
        return pb.CAMPAIGN_STATE_FINISHED, ""

    def _describe(self, settings: pb.Settings) -> DescribeResponse:
        calls = self._calls
        budget = settings.budget_seconds if calls.services.local else 0
        timeout = self._started + budget - time.monotonic() if budget else math.inf
        try:
            described: DescribeResponse = calls.ask(
                calls.executors, "Describe", DescribeRequest(), timeout
            )
        except OutOfTime as error:
            if not budget:
                raise Failure(str(error)) from error
            raise BadSettings(
                "The budget ended before the library had loaded. Give a larger --budget."
            ) from error
        return described

    def _fuzz(self, context: Context) -> None:
        legacy = Legacy(self._engine, context)
        if not context.campaign.fresh:
            legacy.reuse_discoveries()
        catalog, index = Preparation(context, self._inputs).run()
        self._inputs.clear()
        legacy.replay_findings(catalog)
        Loop(context, catalog, index).run()


def _read_inputs(settings: pb.Settings, allowed: bool) -> dict[Path, SeedInput]:
    if not allowed and (settings.seed_paths or settings.docs_path):
        raise BadSettings("A server reads no files for its callers. Leave out --seeds and --docs.")
    if settings.docs_path and not Path(settings.docs_path).is_dir():
        raise BadSettings(f"--docs needs a folder of HTML pages, and {settings.docs_path} is none.")
    try:
        return {Path(path).absolute(): read_seeds(Path(path)) for path in settings.seed_paths}
    except InputError as error:
        raise BadSettings(str(error)) from error
