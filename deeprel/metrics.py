"""Serves Prometheus metrics to those who have the token."""

import ssl
import threading
from collections.abc import Iterable
from http import HTTPStatus
from http.server import ThreadingHTTPServer
from pathlib import Path
from socket import AF_INET, AF_INET6
from typing import Any

import grpc
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Histogram,
    MetricsHandler,
    ProcessCollector,
)

from deeprel.environment import SetupError
from deeprel.guard import is_authorized

_BUCKETS = (0.001, 0.005, 0.025, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 300)


class Metrics:
    def __init__(self, collectors: Iterable[Any]) -> None:
        self._registry = registry = CollectorRegistry()
        for collector in (ProcessCollector(registry=None), *collectors):
            registry.register(collector)
        self._requests = Counter(
            "deeprel_rpc_requests", "Requests that ended.", ("method", "code"), registry=registry
        )
        self._seconds = Histogram(
            "deeprel_rpc_seconds", "Their time.", ("method",), registry=registry, buckets=_BUCKETS
        )

    def observe(self, method: str, code: grpc.StatusCode, seconds: float) -> None:
        self._requests.labels(method, code.name).inc()
        self._seconds.labels(method).observe(seconds)

    def listen(self, address: str, token: str, tls: tuple[Path, Path] | None) -> None:
        class Handler(MetricsHandler):
            registry = self._registry
            timeout = 10

            def do_GET(self) -> None:
                if is_authorized(self.headers.get("Authorization", ""), token):
                    super().do_GET()
                else:
                    self.send_error(HTTPStatus.UNAUTHORIZED, "Send the token as a bearer token")

        host, _, port = address.rpartition(":")

        class Server(ThreadingHTTPServer):
            address_family = AF_INET6 if ":" in host else AF_INET

            def handle_error(self, request: Any, client_address: Any) -> None:
                """A client that hangs up or speaks no TLS is not worth a traceback."""

        try:
            server = Server((host.strip("[]"), int(port)), Handler)
        except (OSError, ValueError, OverflowError) as error:
            raise SetupError(
                f"Cannot serve metrics on {address}: {error}. Give --metrics a free HOST:PORT."
            ) from error
        if tls:
            context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            context.load_cert_chain(*tls)
            # A slow handshake then holds up only its own thread.
            server.socket = context.wrap_socket(
                server.socket, server_side=True, do_handshake_on_connect=False
            )
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
