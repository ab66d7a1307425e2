"""Requests to the services. Answers are handled on the campaign's thread, which needs no locks."""

import contextlib
import logging
import queue
import threading
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from grpc_health.v1 import health_pb2, health_pb2_grpc

from coordinator.campaign import policy
from coordinator.campaign.services import Services
from coordinator.errors import Failure, Refusal

_log = logging.getLogger(__name__)
_USERS_FAULT = (grpc.StatusCode.FAILED_PRECONDITION, grpc.StatusCode.INVALID_ARGUMENT)


class Cancelled(Exception):
    """The campaign was told to stop."""


class OutOfTime(Failure):
    """A request ran past its deadline."""


class Calls:
    def __init__(self, services: Services) -> None:
        self.services = services
        self.failures: list[str] = []
        self._cancelled = False
        self._open: set[Any] = set()
        self._lock = threading.Lock()
        self._answers: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()

    def cancel(self) -> None:
        """Ends all requests, and makes whatever waits for one raise Cancelled. Any thread may."""
        with self._lock:
            self._cancelled = True
            calls = list(self._open)
        for call in calls:
            call.cancel()
        self._answers.put(lambda: None)

    def track(self, call: Any) -> Any:
        with self._lock:
            if self._cancelled:
                call.cancel()
                raise Cancelled
            self._open.add(call)
        return call

    def wait_for_service(self, service: str) -> None:
        check = health_pb2_grpc.HealthStub(self.services.channels[service]).Check
        request = health_pb2.HealthCheckRequest()
        self.result(
            service,
            check.future(request, wait_for_ready=True, timeout=policy.SERVICE_START_SECONDS),
        )

    def result(self, service: str, future: Any) -> Any:
        """Waits for an answer without which the campaign cannot go on."""
        with self._essential(service, future):
            return future.result()

    def stream(self, service: str, call: Any) -> Iterator[Any]:
        with self._essential(service, call):
            yield from call

    def send(
        self, service: str, method: Any, request: Any, purpose: str, then: Callable[[Any], None]
    ) -> None:
        """`then` gets the response from `handle_next`, or None if this one request failed."""
        future = self.track(method.future(request, timeout=policy.REQUEST_SECONDS))
        future.add_done_callback(
            lambda done: self._answers.put(lambda: then(self._answer(service, purpose, done)))
        )

    def handle_next(self, timeout: float) -> None:
        try:
            handle = self._answers.get(timeout=timeout)
        except queue.Empty:
            handle = None
        if self._cancelled:
            raise Cancelled
        if handle:
            handle()

    def _answer(self, service: str, purpose: str, future: Any) -> Any:
        self._forget(future)
        if future.code() is grpc.StatusCode.OK:
            return future.result()
        # A service cancels its requests when it shuts down.
        if future.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED):
            raise Failure(f"The {service} has stopped: {future.details()}")
        _log.warning("Could not %s: %s: %s", purpose, future.code().name, future.details())
        last_line = str(future.details()).strip().rpartition("\n")[2]
        self.failures.append(f"could not {purpose}: {last_line[:300]}")
        return None

    @contextlib.contextmanager
    def _essential(self, service: str, call: Any) -> Iterator[None]:
        self.track(call)
        try:
            yield
        except (grpc.RpcError, grpc.FutureCancelledError) as error:
            if self._cancelled:
                raise Cancelled from error
            if call.code() in _USERS_FAULT:
                raise Refusal(call.details()) from error
            if call.code() is grpc.StatusCode.DEADLINE_EXCEEDED:
                raise OutOfTime(f"The {service} did not answer in time.") from error
            raise Failure(f"The {service} failed: {call.details()}") from error
        finally:
            self._forget(call)

    def _forget(self, call: Any) -> None:
        with self._lock:
            self._open.discard(call)
