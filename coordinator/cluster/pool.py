"""The processes that can stand in for each other, and the requests that wait for one of them.

Every request can be repeated, and needs nothing that an earlier one left in an executor. So one
whose process went away is simply sent again. Any thread may use what is public here; the rest runs
on the network thread.
"""

import asyncio
import logging
import math
import time
from collections import deque
from collections.abc import Collection, Coroutine
from concurrent.futures import Future
from functools import partial
from typing import Any

import grpc

from coordinator.cluster.endpoint import Endpoint
from coordinator.cluster.network import event_loop, on_network
from coordinator.cluster.request import Request
from deeprel.channel import GONE

_log = logging.getLogger(__name__)
_TICK_SECONDS = 0.05
_LOST_PROBE_SECONDS = 0.25
_IDLE_PROBE_SECONDS = 10.0
_FIRST_START_SECONDS = 300.0
# A request may be what kills its executors.
_MOST_ATTEMPTS = 10


class Pool:
    def __init__(self, service: str, addresses: Collection[str], patience: float) -> None:
        """Requests wait `patience` seconds for a process. With 0, a lost one is lost for good."""
        self.service = service
        self.patience = patience
        # All that are listed, those that requests are sent to, and the latter's workers.
        self.endpoints: tuple[Endpoint, ...] = ()
        self.ready: tuple[Endpoint, ...] = ()
        self.workers = 0
        self._retired: list[Endpoint] = []
        self._free: dict[Endpoint, None] = {}
        self._waiting: deque[Request] = deque()
        self._tasks: set[asyncio.Task[None]] = set()
        self._build = ""
        self._empty_since = time.monotonic()
        self._closed = False
        self._loop = event_loop()
        self.update(addresses)
        self._loop.call_soon_threadsafe(self._spawn, self._keep())

    def update(self, addresses: Collection[str]) -> None:
        """A process that is no longer listed gets no more requests, but may finish its own."""
        on_network(self._update(set(addresses))).result()

    def pin(self, build: str) -> None:
        """Uses only executors with this build of the library; with "", any."""
        self._build = build
        self._loop.call_soon_threadsafe(self._survey)

    def submit(self, request: Request) -> Request:
        request.service = self.service
        self._loop.call_soon_threadsafe(self._enqueue, request)
        return request

    def ask_each(self, method: str, message: Any, timeout: float) -> Future[dict[Endpoint, Any]]:
        """The responses of the ready processes that answer in time."""

        async def ask(ready: tuple[Endpoint, ...]) -> dict[Endpoint, Any]:
            asking = (endpoint.ask(method, message, timeout) for endpoint in ready)
            answers = zip(ready, await asyncio.gather(*asking, return_exceptions=True), strict=True)
            return {e: a for e, a in answers if a is not None and not isinstance(a, BaseException)}

        return on_network(ask(self.ready))

    def problem(self) -> str:
        """Why none is ready."""
        endpoints = self.endpoints
        if any(endpoint.ready for endpoint in endpoints):
            return "" if self.ready else "Its build of the library has changed."
        return next((e.problem for e in endpoints), "None is running.")

    def close(self) -> None:
        on_network(self._close()).result()

    async def _update(self, listed: set[str]) -> None:
        kept = {e.address: e for e in self.endpoints if e.address in listed}
        self._retired += [e for e in self.endpoints if e.address not in listed]
        self.endpoints = tuple(kept.get(a) or Endpoint(self.service, a) for a in sorted(listed))
        self._survey()

    async def _close(self) -> None:
        self._closed = True
        await self._update(set())
        self._give_up(math.inf, grpc.StatusCode.UNAVAILABLE)
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        for endpoint in self._retired:
            await endpoint.close()

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = self._loop.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    def _enqueue(self, request: Request) -> None:
        self._waiting.append(request)
        if self._closed:
            self._give_up(math.inf, grpc.StatusCode.UNAVAILABLE)
        self._dispatch()

    def _dispatch(self) -> None:
        while self._waiting and self._free:
            request = self._waiting.popleft()
            if not request.done.is_set():
                endpoint = min(self._free, key=Endpoint.load)
                endpoint.take(request)
                # Those that are equally loaded take turns.
                del self._free[endpoint]
                if endpoint.has_room:
                    self._free[endpoint] = None
                task = self._loop.create_task(endpoint.attempt(request))
                task.add_done_callback(partial(self._returned, endpoint, request))
                request.on_cancel(partial(self._loop.call_soon_threadsafe, task.cancel))

    def _returned(self, endpoint: Endpoint, request: Request, task: asyncio.Task[Any]) -> None:
        endpoint.release(request)
        if task.cancelled():
            code, details = grpc.StatusCode.CANCELLED, "The request was cancelled."
        elif error := task.exception():
            code, details = grpc.StatusCode.INTERNAL, repr(error)
        else:
            code, details = task.result()
        gone = code in GONE and not request.done.is_set()
        if gone:
            self._lose(endpoint, details)
        elif endpoint in self.ready:
            self._free[endpoint] = None
            endpoint.probe_at = max(endpoint.probe_at, time.monotonic() + _IDLE_PROBE_SECONDS)
        if not gone or not self.patience or self._closed:
            request.end(code, details, gone or code is grpc.StatusCode.UNAUTHENTICATED)
        elif request.attempts >= _MOST_ATTEMPTS:
            request.end(grpc.StatusCode.ABORTED, f"{request.attempts} processes died under it.")
        else:
            request.waiting_since = time.monotonic()
            self._waiting.appendleft(request)
        self._dispatch()

    def _lose(self, endpoint: Endpoint, why: str) -> None:
        endpoint.problem = why
        if endpoint.was_ready and not self.patience:
            endpoint.refusal = grpc.StatusCode.UNAVAILABLE
        if endpoint.probe_at != math.inf:
            endpoint.probe_at = time.monotonic() + endpoint.was_ready * _LOST_PROBE_SECONDS
        if endpoint.ready and not self._closed:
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
        self._dispatch()

    async def _probe(self, endpoint: Endpoint) -> None:
        before = endpoint.description
        code, details = await endpoint.probe()
        endpoint.probe_at = time.monotonic() + _IDLE_PROBE_SECONDS
        if code is not grpc.StatusCode.OK:
            is_final = code not in (*GONE, grpc.StatusCode.DEADLINE_EXCEEDED)
            endpoint.refusal = code if is_final else None
            self._lose(endpoint, details)
            endpoint.probe_at += is_final * _IDLE_PROBE_SECONDS
        elif not endpoint.ready or endpoint.description != before:
            _log.info("The %s at %s is ready", self.service, endpoint.address)
            endpoint.ready, endpoint.was_ready, endpoint.refusal = True, True, None
            self._survey()

    async def _keep(self) -> None:
        while True:
            now = time.monotonic()
            for endpoint in self.endpoints:
                if endpoint.probe_at <= now and not endpoint.running:
                    endpoint.probe_at = math.inf
                    self._spawn(self._probe(endpoint))
            for endpoint in [endpoint for endpoint in self._retired if not endpoint.running]:
                self._retired.remove(endpoint)
                self._spawn(endpoint.close())
            for request in self._waiting:
                if request.deadline < now:
                    request.end(grpc.StatusCode.DEADLINE_EXCEEDED, self.problem())
            if self._waiting and not self.ready:
                self._starve(now)
            await asyncio.sleep(_TICK_SECONDS)

    def _starve(self, now: float) -> None:
        refusals = [endpoint.refusal for endpoint in self.endpoints]
        patience = self.patience or _FIRST_START_SECONDS
        if refusals and refusals[0] and all(refusals):
            self._give_up(math.inf, refusals[0])
        elif now - self._empty_since > patience:
            lead = f"none was ready for {patience:g} seconds. "
            self._give_up(now - patience, grpc.StatusCode.UNAVAILABLE, lead)

    def _give_up(self, waiting_before: float, code: grpc.StatusCode, lead: str = "") -> None:
        for request in self._waiting:
            if request.waiting_since < waiting_before:
                request.end(code, lead + self.problem(), unserved=True)
        self._waiting = deque(request for request in self._waiting if not request.done.is_set())
