"""The few requests that the coordinator makes of Kubernetes.

Answers are read as plain JSON: the client's models reject a slice that has no endpoints.
"""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kubernetes import client, config, watch

from coordinator.errors import Refusal
from deeprel.v1.model_pb2 import Target

TARGET_LABEL = "deeprel.io/target"
_PORT_NAME = "grpc"
_ANSWER_SECONDS = 10
_WATCH_SECONDS = 60


@dataclass(frozen=True)
class Deployment:
    name: str
    target: str
    declared: Target
    replicas: int
    campaign_replicas: int


class KubernetesApi:
    def __init__(self, namespace: str, selector: str) -> None:
        try:
            if "KUBERNETES_SERVICE_HOST" in os.environ and not os.environ.get("KUBECONFIG"):
                config.load_incluster_config()
            else:
                config.load_kube_config(os.environ.get("KUBECONFIG"))
        except config.ConfigException as error:
            raise Refusal(
                "--kubernetes found neither a service account's token nor a kubeconfig. "
                "Mount the former, or set KUBECONFIG."
            ) from error
        self._namespace = namespace
        self._selector = f"{selector},{TARGET_LABEL}" if selector else TARGET_LABEL
        self._apps = client.AppsV1Api()
        self._discovery = client.DiscoveryV1Api()

    def deployments(self) -> list[Deployment]:
        listed = self._list(self._apps.list_namespaced_deployment)
        return [_deployment(item) for item in listed["items"] or ()]

    def scale(self, deployment: str, replicas: int) -> None:
        self._apps.patch_namespaced_deployment_scale(
            deployment,
            self._namespace,
            {"spec": {"replicas": replicas}},
            _request_timeout=_ANSWER_SECONDS,
        )

    def addresses(self) -> Iterator[dict[str, set[str]]]:
        """The ready executors by target: as they are now, then after each change for a while."""
        method = self._discovery.list_namespaced_endpoint_slice
        listed = self._list(method)
        slices = {item["metadata"]["name"]: item for item in listed["items"] or ()}
        yield _by_target(slices)
        for event in watch.Watch(return_type="object").stream(
            method,
            self._namespace,
            label_selector=self._selector,
            resource_version=listed["metadata"]["resourceVersion"],
            timeout_seconds=_WATCH_SECONDS,
            _request_timeout=_WATCH_SECONDS + _ANSWER_SECONDS,
        ):
            if event and event["type"] in ("ADDED", "MODIFIED"):
                slices[event["raw_object"]["metadata"]["name"]] = event["raw_object"]
            elif event and event["type"] == "DELETED":
                slices.pop(event["raw_object"]["metadata"]["name"], None)
            yield _by_target(slices)

    def _list(self, method: Any) -> Any:
        response = method(
            self._namespace,
            label_selector=self._selector,
            _preload_content=False,
            _request_timeout=_ANSWER_SECONDS,
        )
        if response.status != 200:
            raise client.ApiException(response.status, response.reason)
        return json.loads(response.data)


def explain(error: Exception) -> str:
    if isinstance(error, client.ApiException):
        return f"{error.status} {error.reason}"
    return " ".join(str(error).split())[:300]


def _deployment(item: Any) -> Deployment:
    metadata = item["metadata"]
    notes = metadata.get("annotations") or {}
    facts = {key: notes.get(f"deeprel.io/{key}", "") for key in ("library", "version", "device")}
    wanted = notes.get("deeprel.io/campaign-replicas", "")
    return Deployment(
        name=metadata["name"],
        target=metadata["labels"][TARGET_LABEL],
        declared=Target(**facts),
        replicas=item["spec"].get("replicas", 0),
        campaign_replicas=int(wanted) if wanted.isdecimal() and len(wanted) < 9 else 0,
    )


def _by_target(slices: dict[str, Any]) -> dict[str, set[str]]:
    # A pod can be in two slices for a moment, and has two addresses in a dual-stack cluster.
    pods: dict[str, dict[str, str]] = {}
    for item in sorted(slices.values(), key=lambda item: item["addressType"]):
        own = pods.setdefault(item["metadata"]["labels"][TARGET_LABEL], {})
        port = next((p["port"] for p in item.get("ports") or () if p.get("name") == _PORT_NAME), 0)
        for endpoint in item.get("endpoints") or ():
            conditions, host = endpoint.get("conditions") or {}, endpoint["addresses"][0]
            if port and conditions.get("ready") is not False and not conditions.get("terminating"):
                address = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
                own.setdefault((endpoint.get("targetRef") or {}).get("uid", address), address)
    return {target: set(own.values()) for target, own in pods.items()}
