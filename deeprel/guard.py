"""What stands between a request and its handler: the token, the parsing, and the measuring."""

import contextlib
import hmac
import logging
import time
from collections.abc import Callable, Iterator
from typing import Any

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health

from deeprel.environment import TOKEN_VARIABLE
from deeprel.limits import MAX_MESSAGE_DEPTH, BadRequest

# Takes a finished request's method, status and seconds.
Observer = Callable[[str, grpc.StatusCode, float], None]

_log = logging.getLogger(__name__)


def is_authorized(header: str, token: str) -> bool:
    return hmac.compare_digest(header.encode(errors="replace"), f"Bearer {token}".encode())


class Guard(grpc.ServerInterceptor):
    def __init__(self, token: str, observe: Observer) -> None:
        """Without a token, it lets everyone in."""
        self._token = token
        self._observe = observe

    def intercept_service(self, continuation: Any, handler_call_details: Any) -> Any:
        path = handler_call_details.method
        handler = continuation(handler_call_details)
        if path.startswith(f"/{health.SERVICE_NAME}/"):
            return handler
        # A stranger must not be able to make up the labels of metrics.
        method = path.rpartition("/")[2] if handler else "unknown"
        given = dict(handler_call_details.invocation_metadata).get("authorization", "")
        if self._token and not is_authorized(given, self._token):
            return self._refusal(method)
        if handler is None or handler.request_streaming:
            return handler
        return self._guarded(method, handler)

    def _refusal(self, method: str) -> Any:
        def refuse(_: object, context: Any) -> Any:
            with self._handling(method, context):
                context.abort(
                    grpc.StatusCode.UNAUTHENTICATED,
                    f"The token is missing or wrong. Set {TOKEN_VARIABLE} to the server's.",
                )

        # As a stream, the request is never read.
        return grpc.stream_stream_rpc_method_handler(refuse)

    def _guarded(self, method: str, handler: Any) -> Any:
        def parse(data: bytes) -> Any:
            try:
                return handler.request_deserializer(data)
            except DecodeError as error:
                raise BadRequest(
                    f"The request is no message that {method} takes, "
                    f"or nests more than {MAX_MESSAGE_DEPTH} messages."
                ) from error

        def answer(data: bytes, context: Any) -> Any:
            with self._handling(method, context):
                return handler.unary_unary(parse(data), context)

        def stream(data: bytes, context: Any) -> Iterator[Any]:
            with self._handling(method, context):
                yield from handler.unary_stream(parse(data), context)

        if handler.response_streaming:
            return grpc.unary_stream_rpc_method_handler(stream, None, handler.response_serializer)
        return grpc.unary_unary_rpc_method_handler(answer, None, handler.response_serializer)

    @contextlib.contextmanager
    def _handling(self, method: str, context: Any) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        except BadRequest as error:
            context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        except GeneratorExit:
            context.set_code(grpc.StatusCode.CANCELLED)
            raise
        except Exception as error:
            if context.code():
                raise
            _log.exception("%s failed", method)
            context.abort(grpc.StatusCode.INTERNAL, f"{method} failed: {error!r}"[:2000])
        finally:
            self._observe(method, context.code() or grpc.StatusCode.OK, time.monotonic() - started)
