"""One request to a service. It may be sent several times before it ends."""

import math
import threading
import time
from collections.abc import Callable
from typing import Any

import grpc


class Request:
    def __init__(
        self,
        method: str,
        message: Any,
        timeout: float = math.inf,
        then: Callable[["Request"], None] = lambda _: None,
    ) -> None:
        """`then` is called once it has ended, on any thread."""
        self.method = method
        self.message = message
        self.waiting_since = time.monotonic()
        self.deadline = self.waiting_since + timeout
        self.service = ""
        self.attempts = 0
        # When a worker took it up, and how long that worker then had it.
        self.started = 0.0
        self.seconds = 0.0
        self.code = grpc.StatusCode.UNKNOWN
        self.details = ""
        self.response: Any = None
        # Of a stream: what the current attempt has received so far.
        self.pieces: list[Any] = []
        # It failed for want of a service, and through no fault of its own.
        self.unserved = False
        self.done = threading.Event()
        self._then = then
        self._stop: Callable[[], object] | None = None
        self._lock = threading.Lock()

    @property
    def ok(self) -> bool:
        return self.code is grpc.StatusCode.OK

    def on_cancel(self, stop: Callable[[], object]) -> None:
        """Takes what stops the current attempt."""
        self._stop = stop
        if self.done.is_set():
            stop()

    def cancel(self) -> None:
        self.end(grpc.StatusCode.CANCELLED, "The request was cancelled.")

    def end(self, code: grpc.StatusCode, details: str = "", unserved: bool = False) -> None:
        """Only the first ending counts."""
        with self._lock:
            if self.done.is_set():
                return
            self.code, self.details, self.unserved = code, details, unserved
            self.done.set()
        stop, self._stop = self._stop, None
        if stop and not self.ok:
            stop()
        self._then(self)
