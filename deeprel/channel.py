"""Connections to a service."""

import os
from typing import Any

import grpc

TOKEN_VARIABLE = "DEEPREL_TOKEN"
MAX_MESSAGE_BYTES = 64 << 20
MESSAGE_OPTIONS = (
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.max_send_message_length", MAX_MESSAGE_BYTES),
)
# A local service is up within a second; the default back-off would wait longer than that.
_OPTIONS = (
    *MESSAGE_OPTIONS,
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.min_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    ("grpc.enable_http_proxy", 0),
)


class _SendToken(grpc.UnaryUnaryClientInterceptor, grpc.UnaryStreamClientInterceptor):
    def __init__(self, token: str) -> None:
        self._header = ("authorization", f"Bearer {token}")

    def intercept_unary_unary(
        self, continuation: Any, client_call_details: Any, request: Any
    ) -> Any:
        metadata = [*(client_call_details.metadata or ()), self._header]
        return continuation(client_call_details._replace(metadata=metadata), request)

    intercept_unary_stream = intercept_unary_unary


def connect(address: str, token: str | None = None) -> grpc.Channel:
    """The token defaults to the environment's, and is not sent over a Unix socket."""
    channel = grpc.insecure_channel(address, options=_OPTIONS)
    token = os.environ.get(TOKEN_VARIABLE, "") if token is None else token
    if not token or address.startswith("unix:"):
        return channel
    return grpc.intercept_channel(channel, _SendToken(token))
