"""What Helm makes of the values, without a cluster."""

import json
import shutil
import subprocess

import pytest
import yaml

import deeprel
from tests.chart.release import CHART

pytestmark = pytest.mark.skipif(not shutil.which("helm"), reason="helm is not installed")

TORCH = {"name": "torch", "library": "torch", "version": "2.13.0"}
GPU = {**TORCH, "name": "gpu", "device": "cuda"}
TENSORFLOW = {"name": "tf", "library": "tensorflow", "version": "2.21.0"}
EXTERNAL = {
    "postgresql": {"mode": "external", "urlSecret": {"name": "own-database"}},
    "qdrant": {"mode": "external", "url": "https://qdrant.test", "keySecret": {"name": "own-key"}},
    "existingSecret": "own-token",
    "tls": {"enabled": True, "existingSecret": "own-tls"},
}


def helm(values, *arguments):
    command = ["helm", *arguments, CHART, "--values=-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(values, release="deeprel"):
    run = helm(values, "template", release)
    assert run.returncode == 0, run.stderr
    found = filter(None, yaml.safe_load_all(run.stdout))
    return {f"{one['kind']}/{one['metadata']['name']}": one for one in found}


def pod(objects, name):
    return objects[f"Deployment/deeprel-{name}"]["spec"]["template"]["spec"]


def secrets_of(container):
    sources = {entry["name"]: entry.get("valueFrom") for entry in container["env"]}
    return {name: source["secretKeyRef"]["name"] for name, source in sources.items() if source}


@pytest.mark.parametrize("values", [{}, EXTERNAL])
def test_lint(values):
    run = helm(values, "lint", "--strict")
    assert run.returncode == 0, run.stdout


def test_the_chart_has_the_version_of_the_code():
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == deeprel.__version__


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"target": []}, "'target'"),
        ({"targets": []}, "minItems"),
        ({"targets": [{**TORCH, "version": 2.1}]}, "targets/0/version"),
        ({"targets": [{**TORCH, "device": "tpu"}]}, "targets/0/device"),
        ({"targets": [{**TORCH, "name": "Torch_2"}]}, "targets/0/name"),
        ({"targets": [{**TORCH, "replicas": -1}]}, "targets/0/replicas"),
        ({"targets": [{"name": "torch", "version": "1"}]}, "'library'"),
        ({"targets": [TORCH, TORCH]}, "Two targets are named torch"),
        ({"targets": [{**TORCH, "onDemand": True, "replicas": 0}]}, "Give at least 1"),
        ({"targets": [{**TORCH, "peers": ["jax"]}]}, "is no target. Choose from: torch"),
        ({"targets": [{**TORCH, "peers": ["gpu"]}, GPU]}, "one peer for each other library"),
        (
            {"targets": [{**TORCH, "peers": ["tf"]}, {**TENSORFLOW, "onDemand": True}]},
            "without onDemand",
        ),
        ({"postgresql": {"mode": "external"}}, "postgresql/urlSecret/name"),
        ({"qdrant": {"mode": "external"}}, "qdrant/url"),
        ({"nightly": {"enabled": True}}, "needs one target"),
        ({"nightly": {"enabled": True, "targets": ["jax"]}}, "Choose from: torch"),
        (
            {
                "targets": [TORCH, TENSORFLOW],
                "nightly": {"enabled": True, "targets": ["torch", "tf"]},
            },
            "several of one library",
        ),
    ],
)
def test_bad_values_are_refused(values, complaint):
    run = helm(values, "template", "deeprel")
    assert run.returncode != 0
    assert complaint in run.stderr


def test_a_target_overrides_the_gpu_values_and_those_the_defaults():
    own = {"onDemand": False, "tolerations": [], "resources": {"limits": {"memory": "9Gi"}}}
    objects = render(
        {
            "executor": {"onDemand": True},
            "gpu": {"runtimeClassName": "nvidia", "nodeSelector": {"pool": "gpu"}},
            "targets": [{**GPU, **own, "name": "own", "version": "2.9.1+cu126"}, GPU, TORCH],
        }
    )
    own, gpu, cpu = (pod(objects, f"executor-{name}") for name in ("own", "gpu", "torch"))
    assert [spec["containers"][0]["resources"]["limits"] for spec in (own, gpu, cpu)] == [
        {"memory": "9Gi", "nvidia.com/gpu": 1},
        {"memory": "16Gi", "nvidia.com/gpu": 1},
        {"memory": "6Gi"},
    ]
    assert (gpu["runtimeClassName"], gpu["nodeSelector"]) == ("nvidia", {"pool": "gpu"})
    assert "--device=cuda:0" in gpu["containers"][0]["args"]
    assert not {"runtimeClassName", "nodeSelector", "tolerations"} & set(cpu)
    assert "tolerations" in set(gpu) - set(own)
    assert own["containers"][0]["image"].endswith("/deeprel-executor:0.1.0-torch-2.9.1_cu126-cuda")
    deployments = [objects[f"Deployment/deeprel-executor-{name}"] for name in ("own", "gpu")]
    assert [deployment["spec"]["replicas"] for deployment in deployments] == [1, 0]


def test_a_target_can_have_its_own_image_interpreter_and_cache():
    own = {"image": "own:1", "python": "/own/python", "modules": ["ops"], "cacheClaim": "seeds"}
    spec = pod(render({"targets": [{**TORCH, **own}]}), "executor-torch")
    (container,) = spec["containers"]
    assert container["image"] == "own:1"
    assert container["args"][-2:] == ["--python=/own/python", "--module=ops"]
    assert {"name": "cache", "persistentVolumeClaim": {"claimName": "seeds"}} in spec["volumes"]
    assert {"name": "cache", "mountPath": "/tmp/cache"} in container["volumeMounts"]


def test_external_servers_and_secrets_replace_the_bundled_ones():
    objects = render(EXTERNAL)
    assert [name for name in objects if name.startswith(("Secret/", "StatefulSet/"))] == []
    (coordinator,), (matcher,), (synth,) = (
        pod(objects, name)["containers"] for name in ("coordinator", "matcher", "synth")
    )
    token = {"DEEPREL_TOKEN": "own-token"}
    assert secrets_of(coordinator) == {**token, "DEEPREL_DATABASE": "own-database"}
    assert secrets_of(matcher) == {**token, "QDRANT_API_KEY": "own-key"}
    assert secrets_of(synth) == token
    assert "--qdrant-url=https://qdrant.test" in matcher["args"]
    for name, port in (("coordinator", 5432), ("matcher", 6333)):
        rules = objects[f"NetworkPolicy/deeprel-{name}"]["spec"]["egress"]
        assert any({"port": port} in rule["ports"] and "to" not in rule for rule in rules)


def test_only_callers_reach_a_service_and_an_executor_reaches_nothing():
    objects = render({"networkPolicy": {"clients": []}})
    policies = {
        name.removeprefix("NetworkPolicy/deeprel-"): policy["spec"]
        for name, policy in objects.items()
        if name.startswith("NetworkPolicy/")
    }

    def peers(name, direction, side):
        rules = policies[name].get(direction) or ()
        labels = (peer["podSelector"]["matchLabels"] for r in rules for peer in r.get(side, ()))
        return [label["app.kubernetes.io/component"] for label in labels]

    calls = {
        ("client", "coordinator"),
        *(("coordinator", name) for name in ("executor", "matcher", "synth", "postgresql")),
        ("matcher", "qdrant"),
    }
    assert {(name, peer) for name in policies for peer in peers(name, "egress", "to")} == calls
    assert {(peer, name) for name in policies for peer in peers(name, "ingress", "from")} == calls
    assert all(rule["from"] for spec in policies.values() for rule in spec.get("ingress", ()))
    assert policies["executor"]["policyTypes"] == ["Ingress", "Egress"]
    assert "egress" not in policies["executor"]


def test_a_target_reaches_its_peers_and_no_other():
    objects = render({"targets": [{**TORCH, "peers": ["tf"]}, TENSORFLOW, GPU]})
    (executor,) = pod(objects, "executor-torch")["containers"]
    assert "--peer=tensorflow=deeprel-executor-tf:50051" in executor["args"]
    assert "Service/deeprel-executor-tf" in objects

    def targets(name, direction, side):
        rules = objects[f"NetworkPolicy/deeprel-executor-{name}"]["spec"].get(direction, ())
        pods = (peer["podSelector"] for rule in rules for peer in rule.get(side, ()))
        return [selector["matchLabels"]["deeprel.io/target"] for selector in pods]

    assert (targets("torch", "egress", "to"), targets("torch", "ingress", "from")) == (["tf"], [])
    assert (targets("tf", "egress", "to"), targets("tf", "ingress", "from")) == ([], ["torch"])
    assert "NetworkPolicy/deeprel-executor-gpu" not in objects


@pytest.mark.parametrize(("names", "command"), [(["gpu"], "fuzz"), (["torch", "gpu"], "matrix")])
def test_the_nightly_job_is_a_campaign_or_a_matrix(names, command):
    nightly = {"enabled": True, "targets": names, "args": ["--cases=5"]}
    job = render({"targets": [TORCH, GPU], "nightly": nightly})["CronJob/deeprel-nightly"]
    (container,) = job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    assert container["args"] == [command, "torch", *(f"--target={n}" for n in names), "--cases=5"]


def test_the_longest_names_fit():
    objects = render({"targets": [{**TORCH, "name": "t" * 23}]}, release="r" * 53)
    assert max(len(one["metadata"]["name"]) for one in objects.values()) == 63
