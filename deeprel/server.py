"""What every service does alike: listen, authenticate, report health and stop cleanly."""

import argparse
import hmac
import os
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from deeprel.channel import MESSAGE_OPTIONS, TOKEN_VARIABLE

_DRAIN_SECONDS = 2
_THREADS = 64


def argument_parser(service: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"deeprel serve {service}", description=description)
    parser.add_argument(
        "--listen",
        required=True,
        metavar="ADDRESS",
        help=f"unix:PATH, or HOST:PORT with a token in ${TOKEN_VARIABLE}",
    )
    parser.add_argument(
        "--lifeline",
        action="store_true",
        help="stop when standard input closes, so that the service cannot outlive its starter",
    )
    return parser


class _RequireToken(grpc.ServerInterceptor):
    def __init__(self, token: str) -> None:
        self._expected = f"Bearer {token}".encode()

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        given = dict(handler_call_details.invocation_metadata).get("authorization", "")
        is_health = handler_call_details.method.startswith(f"/{health.SERVICE_NAME}/")
        if is_health or hmac.compare_digest(given.encode(), self._expected):
            return continuation(handler_call_details)
        return grpc.stream_stream_rpc_method_handler(
            lambda _, context: context.abort(
                grpc.StatusCode.UNAUTHENTICATED,
                f"The token is missing or wrong. Set {TOKEN_VARIABLE} to the server's.",
            )
        )


def serve(
    options: argparse.Namespace,
    service: str,
    register: Callable[[grpc.Server], None],
    on_stop: Callable[[], None] = lambda: None,
) -> None:
    """Serves until SIGTERM, SIGINT or the end of the lifeline. `service` is the proto's name."""
    try:
        server = _start(options.listen, f"deeprel.v1.{service}", register)
        _wait_for_stop(options.lifeline)
    finally:
        on_stop()
    server.stop(_DRAIN_SECONDS).wait()


def _start(address: str, name: str, register: Callable[[grpc.Server], None]) -> grpc.Server:
    token = os.environ.get(TOKEN_VARIABLE, "")
    private = address.startswith("unix:")
    if not private and not token:
        _refuse(f"Listening on {address} needs a token: set {TOKEN_VARIABLE}, or use unix:PATH.")
    server = grpc.server(
        ThreadPoolExecutor(_THREADS),
        interceptors=[] if private else [_RequireToken(token)],
        options=[*MESSAGE_OPTIONS, ("grpc.so_reuseport", 0)],
    )
    register(server)
    status = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    status.set(name, health_pb2.HealthCheckResponse.SERVING)
    reflection.enable_server_reflection(
        [name, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    # Whoever can open the socket can run code, so it is created for its owner alone.
    mask = os.umask(0o077)
    try:
        server.add_insecure_port(address)
    except RuntimeError:
        _refuse(f"Cannot listen on {address}: it is in use or malformed. Choose another.")
    finally:
        os.umask(mask)
    server.start()
    return server


def _wait_for_stop(lifeline: bool) -> None:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    def watch() -> None:
        while os.read(0, 1024):
            pass
        stop.set()

    if lifeline:
        threading.Thread(target=watch, daemon=True).start()
    stop.wait()


def _refuse(message: str) -> None:
    print(message, file=sys.stderr)
    sys.exit(2)
