"""The coordinator's gRPC API."""

import contextlib
import threading
from collections.abc import Iterator
from typing import TYPE_CHECKING

import grpc
from sqlalchemy import Engine
from sqlalchemy.exc import SQLAlchemyError

from coordinator.campaign.services import Services
from coordinator.errors import BadSettings, Expired, Failure, NotFound, Refusal
from coordinator.listings import Listings, stored_campaign
from coordinator.marks import store_mark
from coordinator.paging import Pager
from coordinator.store.database import brief
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.coordinator_pb2_grpc import CoordinatorServiceServicer

if TYPE_CHECKING:
    from coordinator.campaign.runner import Runner

_CODES: dict[type[Exception], grpc.StatusCode] = {
    BadSettings: grpc.StatusCode.INVALID_ARGUMENT,
    NotFound: grpc.StatusCode.NOT_FOUND,
    Expired: grpc.StatusCode.ABORTED,
    Refusal: grpc.StatusCode.FAILED_PRECONDITION,
    Failure: grpc.StatusCode.INTERNAL,
}


@contextlib.contextmanager
def _statuses(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except (Refusal, Failure) as error:
        context.abort(_CODES[type(error)], str(error))
    except SQLAlchemyError as error:
        context.abort(grpc.StatusCode.INTERNAL, f"The store failed: {brief(error)}")


class Coordinator(CoordinatorServiceServicer):
    """Runs one campaign at a time. Without services, it only reads."""

    def __init__(self, engine: Engine, services: Services | None) -> None:
        self._engine = engine
        self._services = services
        self._pager = Pager()
        self._runner: Runner | None = None
        self._lock = threading.Lock()

    def stop(self) -> None:
        if self._runner:
            self._runner.cancel()

    def StartCampaign(
        self, request: pb.StartCampaignRequest, context: grpc.ServicerContext
    ) -> pb.StartCampaignResponse:
        with _statuses(context):
            runner = self._new_runner()
            context.add_callback(runner.abandon_start)
            return runner.start(request)

    def WatchCampaign(
        self, request: pb.WatchCampaignRequest, context: grpc.ServicerContext
    ) -> Iterator[pb.WatchCampaignResponse]:
        with _statuses(context):
            if runner := self._runner_of(request.campaign):
                yield from runner.progress.follow()
            else:
                yield pb.WatchCampaignResponse(campaign=self._campaign(request.campaign))

    def CancelCampaign(
        self, request: pb.CancelCampaignRequest, context: grpc.ServicerContext
    ) -> pb.CancelCampaignResponse:
        with _statuses(context):
            if runner := self._runner_of(request.campaign):
                runner.cancel()
            return pb.CancelCampaignResponse(campaign=self._campaign(request.campaign))

    def GetCampaign(
        self, request: pb.GetCampaignRequest, context: grpc.ServicerContext
    ) -> pb.GetCampaignResponse:
        with _statuses(context):
            return pb.GetCampaignResponse(campaign=self._campaign(request.campaign))

    def ListCoverage(
        self, request: pb.ListCoverageRequest, context: grpc.ServicerContext
    ) -> pb.ListCoverageResponse:
        with _statuses(context):
            apis, token = self._pager.page(
                "coverage", request.page, lambda: self._listings(request.campaign).coverage()
            )
            return pb.ListCoverageResponse(apis=apis, next_page_token=token)

    def ListRelations(
        self, request: pb.ListRelationsRequest, context: grpc.ServicerContext
    ) -> pb.ListRelationsResponse:
        with _statuses(context):
            relations, token = self._pager.page(
                "relations",
                request.page,
                lambda: self._listings(request.campaign).relations(request.api),
            )
            return pb.ListRelationsResponse(relations=relations, next_page_token=token)

    def ListFindings(
        self, request: pb.ListFindingsRequest, context: grpc.ServicerContext
    ) -> pb.ListFindingsResponse:
        with _statuses(context):
            findings, token = self._pager.page(
                "findings",
                request.page,
                lambda: self._listings(request.campaign).findings(
                    request.fingerprint, request.fixed
                ),
            )
            return pb.ListFindingsResponse(findings=findings, next_page_token=token)

    def ListSeeds(
        self, request: pb.ListSeedsRequest, context: grpc.ServicerContext
    ) -> pb.ListSeedsResponse:
        with _statuses(context):
            apis, token = self._pager.page(
                "seeds", request.page, lambda: self._listings(request.campaign).seeds(request.api)
            )
            return pb.ListSeedsResponse(apis=apis, next_page_token=token)

    def MarkFinding(
        self, request: pb.MarkFindingRequest, context: grpc.ServicerContext
    ) -> pb.MarkFindingResponse:
        with _statuses(context):
            store_mark(self._engine, request)
            return pb.MarkFindingResponse()

    def _new_runner(self) -> "Runner":
        if self._services is None:
            raise Refusal("This coordinator only reads: it was started without --executor.")
        # Loaded late, so that commands which only read start sooner.
        from coordinator.campaign.runner import Runner

        with self._lock:
            if self._runner and self._runner.active:
                raise Refusal("A campaign is running. Wait for it to end, or cancel it.")
            self._runner = Runner(self._engine, self._services)
            return self._runner

    def _runner_of(self, campaign_id: str) -> "Runner | None":
        runner = self._runner
        if runner is None or not runner.progress.latest.id:
            return None
        if campaign_id:
            return runner if runner.progress.latest.id == campaign_id else None
        return None if runner.progress.latest.state == pb.CAMPAIGN_STATE_REFUSED else runner

    def _campaign(self, campaign_id: str) -> pb.Campaign:
        runner = self._runner_of(campaign_id)
        return runner.progress.latest if runner else stored_campaign(self._engine, campaign_id)

    def _listings(self, campaign_id: str) -> Listings:
        return Listings(self._engine, self._campaign(campaign_id))
