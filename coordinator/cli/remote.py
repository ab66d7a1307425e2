"""Reaches a coordinator that runs elsewhere."""

import contextlib
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path

import grpc

from coordinator.cli.exits import TOOL_FAILED, CommandError
from coordinator.cli.local import local_coordinator
from deeprel.client import Client
from deeprel.environment import TLS_CA_VARIABLE
from deeprel.v1.coordinator_pb2 import TargetStatus


@contextlib.contextmanager
def remote_coordinator(server: str) -> Iterator[Client]:
    try:
        with Client(server) as client:
            yield client
    except grpc.RpcError as error:
        if error.code() is not grpc.StatusCode.UNAVAILABLE:
            raise
        raise CommandError(
            f"The server {server} is not available: {str(error.details()).rstrip('.')}. "
            f"Check --server, and that {TLS_CA_VARIABLE} is set if and only if it uses TLS.",
            TOOL_FAILED,
        ) from error


def store_client(
    server: str, workdir: Path, database: str, writable: bool = False
) -> AbstractContextManager[Client]:
    """A coordinator that has the results: the server, or else one on the store alone."""
    if server:
        return remote_coordinator(server)
    return local_coordinator(workdir, database, writable=writable)


def refuse_targets(given: object) -> None:
    if given:
        raise CommandError("--target names a target of a server. Give --server too.")


def choose_target(
    client: Client, library: str, device: str | None, name: str | None
) -> TargetStatus:
    targets = list(client.targets())
    fitting = [
        status
        for status in targets
        # Nothing is known of a target at a fixed address until its library has loaded.
        if status.target.library in (library, "")
        and (not device or _device(status.target.device) in (_device(device), ""))
        and (not name or name == status.name)
    ]
    if len(fitting) > 1 and not device:
        fitting = [status for status in fitting if status.target.device == "cpu"] or fitting
    if len(fitting) == 1:
        return fitting[0]
    wanted = f"{library} on {device}" if device else library
    if fitting:
        names = ", ".join(status.name for status in fitting)
        raise CommandError(f"Several targets have {wanted}. Give --target one of: {names}.")
    offered = ", ".join(f"{s.name} ({s.target.library} on {s.target.device})" for s in targets)
    called = f" {name}" if name else ""
    raise CommandError(
        f"The server has no target{called} with {wanted}. It has {offered or 'none at all'}."
    )


def _device(name: str) -> str:
    return name.removesuffix(":0")
