"""A catalog's index at the matcher. It is built again when a matcher has lost it."""

import threading
import time
from collections.abc import Callable, Iterable
from functools import partial

import grpc

from coordinator.campaign.calls import Calls
from coordinator.cluster.request import Request
from coordinator.errors import Failure
from deeprel.v1.matcher_pb2 import ApiText, BuildIndexRequest, MatchRequest, MatchResponse
from deeprel.v1.model_pb2 import Api

Matched = Callable[[MatchResponse | None], None]

_MOST_REBUILDS = 5
_RETRY_SECONDS = 2.0


def index_request(apis: Iterable[Api]) -> BuildIndexRequest:
    usable = sorted((api for api in apis if not api.skip_reason), key=lambda api: api.name)
    return BuildIndexRequest(apis=map(_text, usable))


class Index:
    def __init__(self, calls: Calls, catalog: BuildIndexRequest, handle: str) -> None:
        self._calls = calls
        self._catalog = catalog
        self._handle = handle
        self._builds = 0
        self._stalled: list[Callable[[], None]] = []
        self._give_up_at = 0.0

    def match(self, api: str, top_k: int, then: Matched, tries: int = 0) -> None:
        """`then` gets the response on the campaign's thread, or None if this request failed."""
        builds, calls = self._builds, self._calls

        def answered(request: Request) -> None:
            if request.code is not grpc.StatusCode.NOT_FOUND or tries >= _MOST_REBUILDS:
                then(calls.answer(request, f"match {api}"))
            elif builds != self._builds:
                self.match(api, top_k, then, tries + 1)
            else:
                self._stall(partial(self.match, api, top_k, then, tries + 1))

        message = MatchRequest(index=self._handle, api=api, top_k=top_k)
        calls.start(calls.matcher, "Match", message, then=answered)

    def _stall(self, again: Callable[[], None]) -> None:
        self._stalled.append(again)
        if len(self._stalled) == 1:
            self._give_up_at = time.monotonic() + self._calls.services.patience
            self._rebuild()

    def _rebuild(self) -> None:
        self._calls.start(self._calls.matcher, "BuildIndex", self._catalog, then=self._rebuilt)

    def _rebuilt(self, request: Request) -> None:
        if request.ok:
            self._handle, self._builds = request.response.index, self._builds + 1
            stalled, self._stalled = self._stalled, []
            for again in stalled:
                again()
        elif time.monotonic() < self._give_up_at:
            # Its Qdrant server may be restarting.
            timer = threading.Timer(_RETRY_SECONDS, self._calls.post, [self._rebuild])
            timer.daemon = True
            timer.start()
        else:
            raise Failure(f"The matcher cannot build its index again: {request.details}")


def _text(api: Api) -> ApiText:
    names = (p.name for signature in api.signatures for p in signature.parameters)
    return ApiText(name=api.name, parameters=dict.fromkeys(names), summary=api.summary)
