"""Starts or resumes one campaign, runs it on a thread of its own, and records how it ends."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from coordinator.campaign import policy
from coordinator.campaign.calls import Calls, Cancelled, OutOfTime
from coordinator.campaign.clock import Clock
from coordinator.campaign.context import Context
from coordinator.campaign.legacy import Legacy
from coordinator.campaign.loop import Loop
from coordinator.campaign.preparation import Preparation
from coordinator.campaign.progress import Progress
from coordinator.campaign.services import Services
from coordinator.campaign.settings import chosen_twins, complete, resume_key
from coordinator.errors import BadSettings, Failure, Refusal
from coordinator.inputs import InputError, SeedInput, read_seeds
from coordinator.matrix.comparison import Comparison
from coordinator.matrix.targets import Targets
from coordinator.store.database import brief
from coordinator.store.journal import Journal, find_unfinished
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.executor_pb2 import DescribeRequest, DescribeResponse

_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, engine: Engine, services: Services) -> None:
        self.progress = Progress()
        self._engine = engine
        self._calls = Calls(services)
        self._ended = threading.Event()

    @property
    def active(self) -> bool:
        state = self.progress.latest.state
        return state == pb.CAMPAIGN_STATE_RUNNING if state else not self._ended.is_set()

    def start(self, request: pb.StartCampaignRequest) -> pb.StartCampaignResponse:
        try:
            return self._start(request)
        except Cancelled:
            self._ended.set()
            raise Refusal("The campaign was cancelled before it began.") from None
        except BaseException:
            self._ended.set()
            raise

    def abandon_start(self) -> None:
        """For when the caller of `start` has gone. A campaign that has begun goes on."""
        if not self.progress.latest.id:
            self._calls.cancel()

    def cancel(self) -> None:
        self._calls.cancel()
        self._ended.wait()

    def _start(self, request: pb.StartCampaignRequest) -> pb.StartCampaignResponse:
        started = time.monotonic() - max(0.0, request.spent_seconds)
        settings = complete(request.settings)
        self._calls.services = self._calls.services.of_member(settings.member)
        if request.members:
            targets = Targets(self._calls, list(request.members))
            # A comparison is stored only as it ends, so no other has a key to resume it by.
            described, key = targets.describe(), secrets.token_hex(16)
            work = partial(self._compare, targets)
        else:
            work = partial(self._fuzz, _read_inputs(settings), request.fresh)
            described = self._describe(settings, started)
            key = resume_key(settings, described.target)
        twins = chosen_twins(settings, described.twins)

        earlier = None if request.fresh else find_unfinished(self._engine, key)
        if earlier:
            campaign = pb.Campaign.FromString(earlier.campaign)
        else:
            campaign = pb.Campaign(
                id=secrets.token_hex(6), settings=settings, members=request.members
            )
        campaign.target.CopyFrom(described.target)
        campaign.bug_template = described.bug_template
        campaign.state, campaign.error = pb.CAMPAIGN_STATE_RUNNING, ""
        context = Context(
            campaign=campaign,
            journal=Journal(self._engine, campaign.id, key, earlier.revision if earlier else 0),
            calls=self._calls,
            clock=Clock(campaign, started),
            progress=self.progress,
            workers=max(described.workers, 1),
            twins=twins,
        )
        for warning in described.warnings:
            context.warn(warning)
        context.enter_phase("preparing")
        response = pb.StartCampaignResponse(campaign=campaign, resumed=earlier is not None)
        threading.Thread(target=self._run, args=(context, work), name="campaign").start()
        return response

    def _describe(self, settings: pb.Settings, started: float) -> DescribeResponse:
        self._calls.wait_for_service("executor")
        budget = settings.budget_seconds
        timeout = started + budget - time.monotonic() if budget else policy.REQUEST_SECONDS
        describing = self._calls.services.executor.Describe.future(
            DescribeRequest(), timeout=min(timeout, policy.REQUEST_SECONDS)
        )
        try:
            described: DescribeResponse = self._calls.result("executor", describing)
        except OutOfTime as error:
            if timeout >= policy.REQUEST_SECONDS:
                raise Failure(str(error)) from error
            raise BadSettings(
                "The budget ended before the library had loaded. Give a larger --budget."
            ) from error
        return described

    def _fuzz(self, inputs: dict[Path, SeedInput], fresh: bool, context: Context) -> None:
        legacy = Legacy(self._engine, context)
        if not fresh:
            legacy.reuse_discoveries()
        catalog, index = Preparation(context, inputs).run()
        inputs.clear()
        legacy.replay_findings(catalog)
        Loop(context, catalog, index).run()

    def _compare(self, targets: Targets, context: Context) -> None:
        Comparison(self._engine, context, targets).run()

    def _run(self, context: Context, work: Callable[[Context], None]) -> None:
        campaign = context.campaign
        try:
            campaign.state, campaign.error = _conduct(context, work)
            campaign.phase, campaign.done, campaign.total = "", 0, 0
            if campaign.state != pb.CAMPAIGN_STATE_REFUSED:
                context.commit()
        except Exception as error:
            # The rows may be half changed, so the last commit stands.
            _log.exception("The campaign failed")
            campaign.state, campaign.error = pb.CAMPAIGN_STATE_FAILED, _explain(error)
        finally:
            self._calls.cancel()
            context.publish()
            self._ended.set()
            context.journal.close()


def _conduct(
    context: Context, work: Callable[[Context], None]
) -> tuple[pb.CampaignState.ValueType, str]:
    try:
        work(context)
    except Cancelled:
        return pb.CAMPAIGN_STATE_INTERRUPTED, ""
    except (Refusal, InputError) as refusal:
        return pb.CAMPAIGN_STATE_REFUSED, str(refusal)
    except Failure as failure:
        return pb.CAMPAIGN_STATE_FAILED, str(failure)
    if not context.campaign.stats.counts.cases:
        context.warn("The budget ended before any case was run. Give a larger --budget.")
    return pb.CAMPAIGN_STATE_FINISHED, ""


def _read_inputs(settings: pb.Settings) -> dict[Path, SeedInput]:
    if settings.docs_path and not Path(settings.docs_path).is_dir():
        raise BadSettings(f"--docs needs a folder of HTML pages, and {settings.docs_path} is none.")
    try:
        return {Path(path).absolute(): read_seeds(Path(path)) for path in settings.seed_paths}
    except InputError as error:
        raise BadSettings(str(error)) from error


def _explain(error: Exception) -> str:
    if isinstance(error, SQLAlchemyError):
        return f"The store failed: {brief(error)}"
    return str(error) if isinstance(error, Failure) else f"The coordinator failed: {error!r}"
