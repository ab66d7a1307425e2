"""A typed client of the coordinator. Failures are `grpc.RpcError`s whose details are for people.

Wherever a method takes a campaign's id, the default is the latest campaign.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from grpc_health.v1 import health_pb2, health_pb2_grpc

from deeprel.channel import connect
from deeprel.v1 import coordinator_pb2 as pb
from deeprel.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from deeprel.v1.model_pb2 import Relation


class Client:
    def __init__(self, address: str, token: str | None = None, timeout: float = 300) -> None:
        """`timeout` is the limit in seconds for each request but `start` and `watch`."""
        self._channel = connect(address, token)
        self._stub = CoordinatorServiceStub(self._channel)
        self._timeout = timeout

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._channel.close()

    def wait_until_ready(self) -> None:
        health_pb2_grpc.HealthStub(self._channel).Check(
            health_pb2.HealthCheckRequest(), wait_for_ready=True, timeout=self._timeout
        )

    def start(
        self,
        settings: pb.Settings,
        fresh: bool = False,
        spent_seconds: float = 0,
        members: Sequence[pb.Member] = (),
    ) -> pb.StartCampaignResponse:
        return self._stub.StartCampaign(
            pb.StartCampaignRequest(
                settings=settings, fresh=fresh, spent_seconds=spent_seconds, members=members
            )
        )

    def watch(self, campaign: str = "") -> Iterator[pb.WatchCampaignResponse]:
        stream = self._stub.WatchCampaign(pb.WatchCampaignRequest(campaign=campaign))
        try:
            yield from stream
        finally:
            stream.cancel()

    def cancel(self, campaign: str = "") -> pb.Campaign:
        request = pb.CancelCampaignRequest(campaign=campaign)
        return self._stub.CancelCampaign(request, timeout=self._timeout).campaign

    def campaign(self, campaign: str = "") -> pb.Campaign:
        request = pb.GetCampaignRequest(campaign=campaign)
        return self._stub.GetCampaign(request, timeout=self._timeout).campaign

    def coverage(self, campaign: str = "") -> Iterator[pb.Coverage]:
        request = pb.ListCoverageRequest(campaign=campaign)
        return self._items(self._stub.ListCoverage, request, "apis")

    def relations(self, campaign: str = "", api: str = "") -> Iterator[Relation]:
        request = pb.ListRelationsRequest(campaign=campaign, api=api)
        return self._items(self._stub.ListRelations, request, "relations")

    def findings(self, campaign: str = "", fingerprint: str = "") -> Iterator[pb.ReportedFinding]:
        request = pb.ListFindingsRequest(campaign=campaign, fingerprint=fingerprint)
        return self._items(self._stub.ListFindings, request, "findings")

    def fixed(self, campaign: str = "") -> Iterator[pb.ReportedFinding]:
        """The findings of earlier campaigns whose reproducers now pass."""
        request = pb.ListFindingsRequest(campaign=campaign, fixed=True)
        return self._items(self._stub.ListFindings, request, "findings")

    def mark(self, fingerprints: Sequence[str], mark: pb.Mark.ValueType, note: str = "") -> None:
        request = pb.MarkFindingRequest(fingerprints=fingerprints, mark=mark, note=note)
        self._stub.MarkFinding(request, timeout=self._timeout)

    def seeds(self, campaign: str = "", api: str = "") -> Iterator[pb.ApiSeeds]:
        request = pb.ListSeedsRequest(campaign=campaign, api=api)
        return self._items(self._stub.ListSeeds, request, "apis")

    def _items(self, method: Callable[..., Any], request: Any, field: str) -> Iterator[Any]:
        while True:
            response = method(request, timeout=self._timeout)
            yield from getattr(response, field)
            if not response.next_page_token:
                return
            request.page.token = response.next_page_token
