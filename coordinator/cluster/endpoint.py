"""One process of a service: its connection, whether it is ready, and what it is running."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from coordinator.campaign import policy
from coordinator.cluster.request import Request
from deeprel.channel import open_channel, token_headers
from deeprel.v1.executor_pb2 import DescribeRequest, DescribeResponse
from deeprel.v1.executor_pb2_grpc import ExecutorServiceStub
from deeprel.v1.matcher_pb2_grpc import MatcherServiceStub
from deeprel.v1.synth_pb2_grpc import SynthServiceStub

EXECUTOR, MATCHER, SYNTHESIZER = "executor", "matcher", "synthesizer"
_STUBS = {EXECUTOR: ExecutorServiceStub, MATCHER: MatcherServiceStub, SYNTHESIZER: SynthServiceStub}
_HEALTH_SECONDS = 5.0


class Endpoint:
    """Its pool's lock guards its state."""

    def __init__(self, service: str, address: str) -> None:
        self.service = service
        self.address = address
        self.ready = False
        self.was_ready = False
        self.retired = False
        self.problem = f"{address} is starting."
        # Set if waiting will not help, as when its library cannot be loaded.
        self.refusal: grpc.StatusCode | None = None
        self.description = DescribeResponse()
        self.workers = 0
        self.probe_at = 0.0
        # In the order sent. Those beyond its workers are queued there.
        self.running: list[Request] = []
        self._channel = open_channel(address)
        self._headers = token_headers(address)
        self._stub = _STUBS[service](self._channel)
        self._health = health_pb2_grpc.HealthStub(self._channel)

    @property
    def has_room(self) -> bool:
        return self.service != EXECUTOR or len(self.running) < self.workers + policy.SPARE_REQUESTS

    def load(self) -> float:
        return len(self.running) / (self.workers or 1)

    def take(self, request: Request) -> None:
        request.attempts += 1
        request.started = time.monotonic()
        self.running.append(request)

    def release(self, request: Request) -> None:
        now = time.monotonic()
        request.seconds = now - request.started
        self.running.remove(request)
        # The oldest queued request gets the worker; its wait until now was not work.
        if 0 < self.workers <= len(self.running):
            self.running[self.workers - 1].started = now

    def call(self, method: str, message: Any, timeout: float | None) -> Any:
        """A future, outside the pool's accounts."""
        return getattr(self._stub, method).future(message, timeout=timeout, metadata=self._headers)

    def send(self, request: Request, then: Callable[[grpc.StatusCode, str], None]) -> None:
        """Makes one attempt, and reports how that ended."""
        method = getattr(self._stub, request.method)
        left = request.deadline - time.monotonic()
        if isinstance(method, grpc.UnaryStreamMultiCallable):
            timeout = None if left == math.inf else left
            request.pieces = []
            stream = method(request.message, timeout=timeout, metadata=self._headers)
            request.follow(stream)
            threading.Thread(target=_read, args=(stream, request, then), daemon=True).start()
            return

        def answered(call: Any) -> None:
            if (code := call.code()) is grpc.StatusCode.OK:
                request.response = call.result()
            then(code, call.details() or "")

        future = self.call(request.method, request.message, min(left, policy.REQUEST_SECONDS))
        request.follow(future)
        future.add_done_callback(answered)

    def probe(self) -> Any:
        """A future. An executor answers once its library has loaded."""
        if self.service == EXECUTOR:
            return self.call("Describe", DescribeRequest(), policy.REQUEST_SECONDS)
        return self._health.Check.future(health_pb2.HealthCheckRequest(), timeout=_HEALTH_SECONDS)

    def close(self) -> None:
        self._channel.close()


def _read(stream: Any, request: Request, then: Callable[[grpc.StatusCode, str], None]) -> None:
    try:
        for piece in stream:
            request.pieces.append(piece)
    except grpc.RpcError:
        pass
    then(stream.code(), stream.details() or "")
