"""What every service does alike: listen, authenticate, report health and stop cleanly."""

import argparse
import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NoReturn

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from deeprel.channel import MESSAGE_OPTIONS, PING_MS, is_private, read_pem, read_token
from deeprel.environment import TOKEN_VARIABLE, SetupError
from deeprel.guard import Guard, Observer
from deeprel.logs import start_logging

THREADS = 64
_SIGNAL_SECONDS = 0.5
_LAST_ANSWERS_SECONDS = 2
# Requests make many objects and few cycles, so the collector's usual 700 would waste a tenth.
_OBJECTS_PER_COLLECTION = 20_000
_OPTIONS = (
    *MESSAGE_OPTIONS,
    ("grpc.so_reuseport", 0),
    ("grpc.http2.min_ping_interval_without_data_ms", PING_MS // 2),
)

_log = logging.getLogger(__name__)


def argument_parser(service: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"deeprel serve {service}", description=description)
    parser.set_defaults(service=service)
    add = parser.add_argument
    token = f"with a token in ${TOKEN_VARIABLE}"
    add("--listen", metavar="ADDRESS", help=f"unix:PATH, or HOST:PORT {token}")
    add("--tls-cert", type=Path, metavar="FILE", help="a PEM certificate chain, to serve with TLS")
    add("--tls-key", type=Path, metavar="FILE", help="its PEM key")
    add("--health", metavar="HOST:PORT", help="also serve gRPC health alone, without TLS")
    add("--metrics", metavar="HOST:PORT", help=f"serve Prometheus metrics, {token}")
    add("--log-format", choices=("text", "json"), default="text")
    add(
        "--drain-seconds",
        type=float,
        default=0,
        metavar="N",
        help="how long running requests may go on after SIGTERM (default: 0)",
    )
    add(
        "--lifeline",
        action="store_true",
        help="stop when standard input closes, so that the service cannot outlive its starter",
    )
    return parser


def parse_options(parser: argparse.ArgumentParser, instead: str = "") -> argparse.Namespace:
    """Also starts the log. `instead` names a flag with which the process does not listen."""
    options = parser.parse_args()
    if not options.listen and not getattr(options, instead, False):
        parser.error("give --listen ADDRESS")
    if bool(options.tls_cert) != bool(options.tls_key):
        parser.error("give both --tls-cert and --tls-key, or neither")
    if not 0 <= options.drain_seconds < float("inf"):
        parser.error("--drain-seconds must be a finite number, and not negative")
    start_logging(options.service, options.log_format, quiet=is_private(options.listen or ""))
    try:
        for address in filter(None, (options.listen, options.metrics)):
            if not is_private(address) and not read_token():
                refuse(f"Listening on {address} needs a token: set {TOKEN_VARIABLE}.")
    except SetupError as error:
        refuse(str(error))
    return options


def serve(
    options: argparse.Namespace,
    service: str,
    register: Callable[[grpc.Server], None],
    on_stop: Callable[[], None] = lambda: None,
    *,
    before_draining: Callable[[], None] = lambda: None,
    collectors: Sequence[Any] = (),
    threads: int = THREADS,
) -> None:
    """Serves until SIGTERM, SIGINT or the end of the lifeline. `service` is the proto's name."""
    name, status = f"deeprel.v1.{service}", health.HealthServicer()
    status.set(name, health_pb2.HealthCheckResponse.SERVING)
    stop = _stop_event(options.lifeline)
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    try:
        token = "" if is_private(options.listen) else read_token()
        credentials = _credentials(options)
        guard = Guard(token, _observer(options, collectors))
        server = grpc.server(ThreadPoolExecutor(threads), interceptors=[guard], options=_OPTIONS)
        register(server)
        names = [name, health.SERVICE_NAME, reflection.SERVICE_NAME]
        reflection.enable_server_reflection(names, server)
        _listen(server, options.listen, status, credentials)
        probes = grpc.server(ThreadPoolExecutor(2), options=[("grpc.so_reuseport", 0)])
        if options.health:
            _listen(probes, options.health, status, None)
        _log.info("Serving %s on %s", name, options.listen)
        # A signal that lands on another thread is handled only once this one wakes.
        while not stop.wait(_SIGNAL_SECONDS):
            pass
        status.enter_graceful_shutdown()
        before_draining()
        if options.drain_seconds:
            _log.info("Draining for up to %g seconds", options.drain_seconds)
            server.stop(options.drain_seconds).wait()
    except SetupError as error:
        refuse(str(error))
    finally:
        on_stop()
    server.stop(_LAST_ANSWERS_SECONDS).wait()
    probes.stop(None).wait()


def refuse(message: str) -> NoReturn:
    print(message, file=sys.stderr, flush=True)
    sys.exit(2)


def _credentials(options: argparse.Namespace) -> grpc.ServerCredentials | None:
    if not options.tls_cert:
        return None
    import ssl

    pair = read_pem(options.tls_key, "--tls-key"), read_pem(options.tls_cert, "--tls-cert")
    try:
        # gRPC would only say that it cannot bind.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(options.tls_cert, options.tls_key, password="")
    except ssl.SSLError as error:
        raise SetupError(
            f"{options.tls_key} is not the unencrypted key of the certificate {options.tls_cert}. "
            "Check --tls-cert and --tls-key."
        ) from error
    return grpc.ssl_server_credentials([pair])


def _observer(options: argparse.Namespace, collectors: Sequence[Any]) -> Observer:
    if not options.metrics:
        return lambda *_: None
    # Loaded late, so that local commands start sooner.
    from deeprel.metrics import Metrics

    metrics = Metrics(collectors)
    tls = (options.tls_cert, options.tls_key) if options.tls_cert else None
    metrics.listen(options.metrics, read_token(), tls)
    return metrics.observe


def _listen(
    server: grpc.Server, address: str, status: Any, credentials: grpc.ServerCredentials | None
) -> None:
    health_pb2_grpc.add_HealthServicer_to_server(status, server)
    # Whoever can open the socket can run code, so it is created for its owner alone.
    mask = os.umask(0o077)
    try:
        if credentials:
            server.add_secure_port(address, credentials)
        else:
            server.add_insecure_port(address)
    except RuntimeError as error:
        raise SetupError(
            f"Cannot listen on {address}: it is in use or malformed. Choose another."
        ) from error
    finally:
        os.umask(mask)
    server.start()


def _stop_event(lifeline: bool) -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())

    def watch() -> None:
        while os.read(0, 1024):
            pass
        stop.set()

    if lifeline:
        threading.Thread(target=watch, daemon=True).start()
    return stop
