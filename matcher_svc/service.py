"""The gRPC face of the matcher."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import grpc

from deeprel.v1 import matcher_pb2 as pb
from deeprel.v1 import matcher_pb2_grpc
from matcher_svc.embedder import Embedder
from matcher_svc.errors import ModelUnavailable, StoreUnavailable
from matcher_svc.index import Index

_DEFAULT_TOP_K = 10
_INDEXES_HELD = 8


class Matcher(matcher_pb2_grpc.MatcherServiceServicer):
    def __init__(self, embedder: Embedder, qdrant_url: str) -> None:
        self._embedder = embedder
        self._qdrant_url = qdrant_url
        self._indexes: dict[str, Index] = {}
        self._lock = threading.Lock()

    def BuildIndex(
        self, request: pb.BuildIndexRequest, context: grpc.ServicerContext
    ) -> pb.BuildIndexResponse:
        index = Index(request.apis, self._embedder, self._qdrant_url)
        with self._lock:
            index = self._indexes.pop(index.key, index)
            self._indexes[index.key] = index
            if len(self._indexes) > _INDEXES_HELD:
                del self._indexes[next(iter(self._indexes))]
        with _reported(context):
            return pb.BuildIndexResponse(index=index.key, cached=index.build())

    def Match(self, request: pb.MatchRequest, context: grpc.ServicerContext) -> pb.MatchResponse:
        index = self._indexes.get(request.index)
        if index is None:
            context.abort(grpc.StatusCode.NOT_FOUND, "Unknown index. Call BuildIndex again.")
        if request.api not in index:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, f"{request.api} is not in the index.")
        if request.top_k < 0:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, "top_k must not be negative.")
        with _reported(context):
            try:
                nearest = index.nearest(request.api, request.top_k or _DEFAULT_TOP_K)
            except StoreUnavailable as error:
                # A server that has restarted may have lost its collections.
                with self._lock:
                    self._indexes.pop(request.index, None)
                context.abort(grpc.StatusCode.NOT_FOUND, f"{error} Then call BuildIndex again.")
        return pb.MatchResponse(
            neighbours=[pb.Neighbour(api=api, similarity=score) for api, score in nearest],
            cpu_seconds=sum(os.times()[:4]),
        )


@contextmanager
def _reported(context: grpc.ServicerContext) -> Iterator[None]:
    try:
        yield
    except (ModelUnavailable, StoreUnavailable) as error:
        context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
