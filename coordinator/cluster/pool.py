"""The processes that can stand in for each other, and the requests that wait for one of them.

Every request can be repeated, and needs nothing that an earlier one left in an executor. So one
whose process went away is simply sent again.
"""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Collection
from functools import partial
from typing import Any

import grpc

from coordinator.cluster.endpoint import EXECUTOR, Endpoint
from coordinator.cluster.request import Request
from deeprel.channel import GONE

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.05
_IDLE_PROBE_SECONDS = 5.0
_FIRST_START_SECONDS = 300.0
# A request may be what kills its executors.
_MOST_ATTEMPTS = 10


class Pool:
    def __init__(self, service: str, addresses: Collection[str], patience: float) -> None:
        """Requests wait `patience` seconds for a process. With 0, a lost one is lost for good."""
        self.service = service
        self.patience = patience
        # Those that requests are sent to, and all their workers. Any thread may read these.
        self.ready: tuple[Endpoint, ...] = ()
        self.workers = 0
        self._endpoints: list[Endpoint] = []
        self._free: dict[Endpoint, None] = {}
        self._waiting: deque[Request] = deque()
        self._build = ""
        self._empty_since = time.monotonic()
        self._lock = threading.Lock()
        self._closed = threading.Event()
        self.update(addresses)
        self._keeper = threading.Thread(target=self._keep, name=f"{service} pool", daemon=True)
        self._keeper.start()

    @property
    def endpoints(self) -> list[Endpoint]:
        return [endpoint for endpoint in self._endpoints if not endpoint.retired]

    def update(self, addresses: Collection[str]) -> None:
        """A process that is no longer listed gets no more requests, but may finish its own."""
        with self._lock:
            listed = set(addresses)
            new = sorted(listed - {endpoint.address for endpoint in self.endpoints})
            for endpoint in self.endpoints:
                endpoint.retired = endpoint.address not in listed
            self._endpoints = [*self._endpoints, *(Endpoint(self.service, a) for a in new)]
            self._survey()

    def pin(self, build: str) -> None:
        """Uses only executors with this build of the library; with "", any."""
        with self._lock:
            self._build = build
            self._survey()
        self._dispatch()

    def submit(self, request: Request) -> Request:
        request.service = self.service
        with self._lock:
            self._waiting.append(request)
        self._dispatch()
        return request

    def problem(self) -> str:
        """Why none is ready."""
        endpoints = self.endpoints
        if any(endpoint.ready for endpoint in endpoints):
            return "" if self.ready else "Its build of the library has changed."
        return next((e.problem for e in endpoints), "None is running.")

    def close(self) -> None:
        self._closed.set()
        self._keeper.join()
        self.update(())
        self._end_waiting(math.inf, grpc.StatusCode.UNAVAILABLE, "It is no longer listed.")
        for endpoint in self._endpoints:
            endpoint.close()

    def _dispatch(self) -> None:
        while True:
            with self._lock:
                if not (self._waiting and self._free):
                    return
                request = self._waiting.popleft()
                if request.done.is_set():
                    continue
                endpoint = min(self._free, key=Endpoint.load)
                endpoint.take(request)
                # Those that are equally loaded take turns.
                del self._free[endpoint]
                if endpoint.has_room:
                    self._free[endpoint] = None
            endpoint.send(request, partial(self._returned, endpoint, request))

    def _returned(
        self, endpoint: Endpoint, request: Request, code: grpc.StatusCode, details: str
    ) -> None:
        gone = code in GONE and not request.done.is_set()
        again = gone and self.patience > 0 and not self._closed.is_set()
        deadly = again and request.attempts >= _MOST_ATTEMPTS
        with self._lock:
            endpoint.release(request)
            if gone:
                self._lose(endpoint, details)
            elif endpoint in self.ready:
                self._free[endpoint] = None
                endpoint.probe_at = max(endpoint.probe_at, time.monotonic() + _IDLE_PROBE_SECONDS)
            if again and not deadly:
                request.waiting_since = time.monotonic()
                self._waiting.appendleft(request)
        self._dispatch()
        if not again:
            request.end(code, details, gone or code is grpc.StatusCode.UNAUTHENTICATED)
        elif deadly:
            request.end(grpc.StatusCode.ABORTED, f"{request.attempts} processes died under it.")

    def _lose(self, endpoint: Endpoint, why: str) -> None:
        endpoint.problem = why
        if endpoint.was_ready and not self.patience:
            endpoint.refusal = grpc.StatusCode.UNAVAILABLE
        if endpoint.probe_at != math.inf:
            endpoint.probe_at = time.monotonic() + (0.25 if endpoint.was_ready else 0)
        if endpoint.ready:
            _log.warning("Lost the %s at %s: %s", self.service, endpoint.address, why)
            endpoint.ready = False
            self._survey()

    def _survey(self) -> None:
        if self.ready:
            self._empty_since = time.monotonic()
        self.ready = tuple(
            endpoint
            for endpoint in self.endpoints
            if endpoint.ready and self._build in ("", endpoint.description.target.build)
        )
        self.workers = sum(endpoint.workers for endpoint in self.ready)
        self._free = dict.fromkeys(endpoint for endpoint in self.ready if endpoint.has_room)

    def _probed(self, endpoint: Endpoint, call: Any) -> None:
        code = call.code()
        with self._lock:
            endpoint.probe_at = time.monotonic() + _IDLE_PROBE_SECONDS
            if code is not grpc.StatusCode.OK:
                is_final = code not in (*GONE, grpc.StatusCode.DEADLINE_EXCEEDED)
                endpoint.refusal = code if is_final else None
                self._lose(endpoint, call.details() or code.name)
                endpoint.probe_at += is_final * _IDLE_PROBE_SECONDS
                return
            if self.service == EXECUTOR:
                endpoint.description = call.result()
                endpoint.workers = max(endpoint.description.workers, 1)
            if not endpoint.ready:
                _log.info("The %s at %s is ready", self.service, endpoint.address)
            endpoint.ready, endpoint.was_ready, endpoint.refusal = True, True, None
            self._survey()
        self._dispatch()

    def _keep(self) -> None:
        while not self._closed.wait(_TICK_SECONDS):
            now = time.monotonic()
            with self._lock:
                idle = [endpoint for endpoint in self._endpoints if not endpoint.running]
                if spent := [endpoint for endpoint in idle if endpoint.retired]:
                    self._endpoints = [e for e in self._endpoints if e not in spent]
                due = [e for e in idle if not e.retired and e.probe_at <= now]
                for endpoint in due:
                    endpoint.probe_at = math.inf
                late = [request for request in self._waiting if request.deadline < now]
            for endpoint in spent:
                endpoint.close()
            for endpoint in due:
                endpoint.probe().add_done_callback(partial(self._probed, endpoint))
            for request in late:
                request.end(grpc.StatusCode.DEADLINE_EXCEEDED, self.problem())
            if self._waiting and not self.ready:
                self._give_up(now)

    def _give_up(self, now: float) -> None:
        refusals = [endpoint.refusal for endpoint in self.endpoints]
        patience = self.patience or _FIRST_START_SECONDS
        if refusals and refusals[0] and all(refusals):
            self._end_waiting(math.inf, refusals[0], self.problem())
        elif now - self._empty_since > patience:
            why = f"none was ready for {patience:g} seconds. {self.problem()}"
            self._end_waiting(now - patience, grpc.StatusCode.UNAVAILABLE, why)

    def _end_waiting(self, since_before: float, code: grpc.StatusCode, details: str) -> None:
        with self._lock:
            ended = [request for request in self._waiting if request.waiting_since < since_before]
            self._waiting = deque(r for r in self._waiting if r.waiting_since >= since_before)
        for request in ended:
            request.end(code, details, unserved=True)
