"""Finding and scaling targets, through the real `kubernetes` client and a stand-in server."""

import threading
from collections.abc import Iterator
from pathlib import Path

import grpc
import pytest

from coordinator.cluster.kubernetes_api import KubernetesApi
from coordinator.cluster.kubernetes_fleet import KubernetesFleet
from coordinator.errors import Refusal
from deeprel.v1 import coordinator_pb2 as pb
from tests.coordinator.api_server import ApiServer
from tests.coordinator.command import eventually
from tests.coordinator.rig import Rig, serve_script


def fleet() -> KubernetesFleet:
    return KubernetesFleet(KubernetesApi("fuzz", "app=deeprel"), patience=60)


@pytest.fixture
def cluster(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Iterator[ApiServer]:
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ApiServer(tmp_path / "kubeconfig") as server:
        server.deploy("gpu", 1, library="lib", device="cuda", campaign_replicas="2")
        server.deploy("cpu", 3, library="lib", device="cpu")
        server.list_no_pod("gpu")
        yield server
        server.shutdown()


@pytest.fixture
def rig(cluster: ApiServer, socket_folder: Path, tmp_path: Path) -> Iterator[Rig]:
    with Rig(socket_folder, tmp_path, patience=60, fleet=fleet) as rig:
        yield rig


def test_ready_pods_become_executors_as_they_come_and_go(cluster: ApiServer, rig: Rig) -> None:
    def executors() -> dict[str, int]:
        return {status.name: status.executors for status in rig.client.targets()}

    assert [status.target.device for status in rig.client.targets()] == ["cpu", "cuda"]
    with pytest.raises(grpc.RpcError, match="gpu has no executor"):
        rig.client.match("lib.a", target="gpu")
    pods = [serve_script(rig.script, "127.0.0.1:0") for _ in range(3)]
    for number, (_, port) in enumerate(pods):
        cluster.list_pod("cpu", port, ready=number > 0)
    assert eventually(lambda: executors() == {"cpu": 2, "gpu": 0})
    cluster.expire_watches()
    cluster.unlist_pod("cpu", pods[1][1])
    assert eventually(lambda: executors() == {"cpu": 1, "gpu": 0})
    assert cluster.selectors == {"app=deeprel,deeprel.io/target"}


def test_a_target_is_scaled_up_for_a_campaign_and_down_after_a_restart(
    cluster: ApiServer, rig: Rig
) -> None:
    assert eventually(lambda: cluster.replicas("gpu") == 0)
    reached, release = threading.Event(), threading.Event()
    rig.script.disagree = lambda _: reached.set() or (release.wait(60) and [])
    starting = threading.Thread(target=rig.start, kwargs={"cases": 10, "target": "gpu"})
    starting.start()
    assert eventually(lambda: cluster.replicas("gpu") == 2)
    pod, port = serve_script(rig.script, "127.0.0.1:0")
    cluster.list_pod("gpu", port)
    starting.join()
    assert reached.wait(60)
    rig.stop_coordinator()
    assert cluster.replicas("gpu") == 2
    rig.start_coordinator()
    release.set()
    assert rig.finish().state == pb.CAMPAIGN_STATE_FINISHED
    assert eventually(lambda: cluster.replicas("gpu") == 0)
    assert cluster.replicas("cpu") == 3
    pod.stop(None)


def test_a_missing_permission_is_named(cluster: ApiServer) -> None:
    cluster.forbidden = True
    with pytest.raises(Refusal, match=r"403 Forbidden\. Check .* role"):
        fleet()
