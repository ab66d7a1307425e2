"""The chart against a real API server and scheduler. No kubelet runs, so no container does."""

import json
import shutil

import pytest

from tests.chart.control_plane import PROGRAMS, ControlPlane
from tests.chart.release import Release, wait_for

pytestmark = pytest.mark.skipif(
    not all(map(shutil.which, ("helm", *PROGRAMS))),
    reason="needs the programs that scripts/install-kubernetes installs",
)

TORCH = {"library": "torch", "version": "2.13.0"}
VALUES = {
    "targets": [
        {**TORCH, "name": "cpu"},
        {**TORCH, "name": "gpu", "device": "cuda"},
        {**TORCH, "name": "idle", "onDemand": True, "replicas": 3},
    ],
    "gpu": {"runtimeClassName": "nvidia"},
    "tls": {"enabled": True},
    "nightly": {"enabled": True, "targets": ["cpu", "gpu"], "baselineConfigMap": "known"},
}
COMPONENT = "app.kubernetes.io/component"


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("control-plane")) as plane:
        # Without the controller that would miss the heartbeats of a hand-made node.
        plane.start("127.0.0.1", "deployment,replicaset,statefulset,job,serviceaccount")
        release = Release(plane.kubeconfig)
        release.create("RuntimeClass", "nvidia", "node.k8s.io/v1", handler="nvidia")
        add_node(release, "plain", {}, [])
        release.deploy(VALUES)
        yield release


def add_node(release, name, resources, taints):
    capacity = {"cpu": "32", "memory": "64Gi", "pods": "50", **resources}
    release.create("Node", name, spec={"taints": taints}, status={"capacity": capacity})
    release.kubectl("taint", "node", name, "node.kubernetes.io/not-ready-")


def test_every_pod_is_admitted_and_only_the_coordinator_has_credentials(release):
    release.kubectl("create", "job", "tonight", "--from=cronjob/deeprel-nightly")
    wanted = {"client", "coordinator", "executor", "matcher", "postgresql", "qdrant", "synth"}
    wait_for(
        lambda: {pod["metadata"]["labels"][COMPONENT] for pod in release.pods()} == wanted,
        "a pod of each component",
        seconds=120,
    )
    with_token = [
        pod["metadata"]["labels"][COMPONENT]
        for pod in release.pods()
        if "serviceAccountToken" in json.dumps(pod["spec"]["volumes"])
    ]
    assert with_token == ["coordinator"]
    careless = release.run("kubectl", "run", "careless", "--image=none", check=False)
    assert "violates PodSecurity" in careless.stderr


@pytest.mark.parametrize(
    ("request_", "answer"),
    [
        ("watch endpointslices", "yes"),
        ("list deployments", "yes"),
        ("patch deployments/deeprel-executor-idle --subresource=scale", "yes"),
        ("patch deployments/deeprel-matcher --subresource=scale", "no"),
        ("patch deployments/deeprel-executor-idle", "no"),
        ("get secrets", "no"),
        ("create pods", "no"),
        ("list deployments --namespace=default", "no"),
    ],
)
def test_what_the_coordinator_may_do(release, request_, answer):
    account = f"--as=system:serviceaccount:{release.namespace}:deeprel-coordinator"
    run = release.run("kubectl", "auth", "can-i", account, *request_.split(), check=False)
    assert run.stdout.strip() == answer


def test_a_gpu_target_waits_for_a_node_with_a_gpu(release):
    def node_of(target):
        pods = release.pods(f"deeprel.io/target={target}")
        return pods and pods[0]["spec"].get("nodeName")

    assert wait_for(lambda: node_of("cpu"), "a node", seconds=120) == "plain"
    assert "Insufficient nvidia.com/gpu" in release.refusal_to_schedule("deeprel.io/target=gpu")
    taint = {"key": "nvidia.com/gpu", "value": "present", "effect": "NoSchedule"}
    add_node(release, "with-gpu", {"nvidia.com/gpu": "1"}, [taint])
    assert wait_for(lambda: node_of("gpu"), "a node", seconds=120) == "with-gpu"


def test_an_upgrade_keeps_the_secrets_and_the_pods_of_a_campaign(release):
    before = release.secret(), release.secret("deeprel-tls")
    assert len(set(before[0].values())) == 3
    assert release.get("deployment/deeprel-executor-idle")["spec"]["replicas"] == 0
    release.kubectl("scale", "deployment/deeprel-executor-idle", "--replicas=3")

    release.deploy({**VALUES, "synth": {"env": [{"name": "CHANGED", "value": "yes"}]}})

    assert "CHANGED" in json.dumps(release.get("deployment/deeprel-synth")["spec"])
    assert (release.secret(), release.secret("deeprel-tls")) == before
    assert release.get("deployment/deeprel-executor-idle")["spec"]["replicas"] == 3


def test_a_second_install_gets_the_password_of_the_volume_that_was_left(release):
    other = Release(release.environment["KUBECONFIG"])
    other.deploy({})
    first = other.secret()
    assert first["token"] != release.secret()["token"]
    other.run("helm", "uninstall", "deeprel")
    other.deploy({})
    assert other.secret() == first
