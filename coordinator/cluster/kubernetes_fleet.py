"""Targets as Kubernetes has them: a Deployment each, whose pods come and go."""

import logging
import threading
from collections.abc import Callable

from coordinator.cluster.endpoint import EXECUTOR
from coordinator.cluster.fleet import Executors, Fleet
from coordinator.cluster.kubernetes_api import Deployment, KubernetesApi, explain
from coordinator.cluster.pool import Pool
from coordinator.errors import Refusal

_log = logging.getLogger(__name__)
_LIST_SECONDS = 5.0
_RETRY_SECONDS = 1.0


class KubernetesFleet(Fleet):
    def __init__(self, api: KubernetesApi, patience: float) -> None:
        super().__init__({}, patience)
        self._api = api
        self._patience = patience
        self._addresses: dict[str, set[str]] = {}
        self._held: set[str] = set()
        # Targets whose replicas are still to be set. At other times, a person may scale them.
        self._unsettled: set[str] = set()
        self._lock = threading.Lock()
        self._wake = threading.Event()
        self._closed = threading.Event()
        try:
            self._adopt(api.deployments())
            self._distribute(next(api.addresses()))
        except Exception as error:
            raise Refusal(
                f"Cannot list Deployments and EndpointSlices: {explain(error)}. "
                "Check --kubernetes, --selector and the service account's role."
            ) from error

    def hold(self, target: Executors) -> None:
        with self._lock:
            self._held.add(target.name)
            self._unsettled.add(target.name)
        self._wake.set()

    def release(self, target: Executors) -> None:
        with self._lock:
            self._held.discard(target.name)
            self._unsettled.add(target.name)
        self._wake.set()

    def start(self) -> None:
        with self._lock:
            self._unsettled.update(self._targets)
        for step in (self._watch, self._reconcile):
            threading.Thread(target=self._repeat, args=(step,), daemon=True).start()

    def close(self) -> None:
        self._closed.set()
        self._wake.set()
        super().close()

    def _repeat(self, step: Callable[[], None]) -> None:
        while not self._closed.is_set():
            try:
                step()
            except Exception as error:
                # What was last heard stands meanwhile, and a dead executor shows by itself.
                _log.warning("A request to Kubernetes failed: %s", explain(error))
                self._closed.wait(_RETRY_SECONDS)

    def _watch(self) -> None:
        for addresses in self._api.addresses():
            if self._closed.is_set():
                return
            self._distribute(addresses)
        self._closed.wait(_RETRY_SECONDS)

    def _distribute(self, addresses: dict[str, set[str]]) -> None:
        with self._lock:
            self._addresses = addresses
            for name, target in self._targets.items():
                target.pool.update(addresses.get(name, ()))

    def _reconcile(self) -> None:
        self._wake.clear()
        deployments = self._api.deployments()
        self._adopt(deployments)
        for deployment in deployments:
            if deployment.campaign_replicas:
                self._scale(deployment)
        self._wake.wait(_LIST_SECONDS)

    def _adopt(self, deployments: list[Deployment]) -> None:
        with self._lock:
            # A campaign keeps its target while the Deployment is being replaced.
            targets = {name: self._targets[name] for name in self._held & set(self._targets)}
            for deployment in deployments:
                name = deployment.target
                target = targets.get(name) or self._targets.get(name)
                targets[name] = target = target or Executors(
                    name, Pool(EXECUTOR, self._addresses.get(name, ()), self._patience)
                )
                target.declared = deployment.declared
                target.campaign_replicas = deployment.campaign_replicas
            dropped = [target for name, target in self._targets.items() if name not in targets]
            self._targets = dict(sorted(targets.items()))
        for target in dropped:
            target.pool.close()

    def _scale(self, deployment: Deployment) -> None:
        name, replicas = deployment.target, deployment.replicas
        with self._lock:
            held, unsettled = name in self._held, name in self._unsettled
        # An upgrade of the chart can set a running campaign's replicas back to zero.
        if held and (unsettled or not replicas):
            replicas = max(replicas, deployment.campaign_replicas)
        elif unsettled:
            replicas = 0
        if replicas != deployment.replicas:
            self._api.scale(deployment.name, replicas)
            _log.info("Scaled %s to %d", deployment.name, replicas)
        with self._lock:
            if held == (name in self._held):
                self._unsettled.discard(name)
