"""A real coordinator and store behind a real client, with scripted services behind them."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Self

import grpc
from grpc_health.v1 import health, health_pb2_grpc

from coordinator.campaign.services import Services
from coordinator.service import Coordinator
from coordinator.store.database import open_for_writing
from deeprel.client import Client
from deeprel.v1.coordinator_pb2 import Campaign, Settings
from deeprel.v1.coordinator_pb2_grpc import add_CoordinatorServiceServicer_to_server
from deeprel.v1.model_pb2 import Finding
from tests.coordinator.scripted import Script


def _server(address: str) -> grpc.Server:
    server = grpc.server(ThreadPoolExecutor(32))
    health_pb2_grpc.add_HealthServicer_to_server(health.HealthServicer(), server)
    server.add_insecure_port(address)
    return server


class Rig:
    def __init__(self, sockets: Path, workdir: Path, database: str = "") -> None:
        behind, self.address = f"unix:{sockets}/scripted", f"unix:{sockets}/coordinator"
        self.script = Script()
        self.services = _server(behind)
        self.script.register(self.services)
        self.services.start()
        self.engine = open_for_writing(workdir, database)
        self._coordinator = Coordinator(self.engine, Services(behind, behind, behind))
        self._front = _server(self.address)
        add_CoordinatorServiceServicer_to_server(self._coordinator, self._front)
        self._front.start()
        self.client = Client(self.address)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._coordinator.stop()
        self.client.close()
        self._front.stop(None)
        self.services.stop(None)
        self.engine.dispose()

    def start(self, fresh: bool = False, **settings: Any) -> bool:
        """Says whether it resumed. There are no twins unless the settings ask for them."""
        return self.client.start(Settings(**{"twins": ["none"], **settings}), fresh).resumed

    def finish(self) -> Campaign:
        *_, last = self.client.watch()
        return last.campaign

    def run(self, **settings: Any) -> Campaign:
        self.start(**settings)
        return self.finish()

    def findings(self) -> list[Finding]:
        return [reported.finding for reported in self.client.findings()]

    def sent(self, kind: str, source: str = "") -> list[Any]:
        requests = self.script.requests[f"{kind}Request"]
        return [
            r for r in requests if not source or getattr(r.source, "api", r.source).name == source
        ]
