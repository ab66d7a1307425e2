"""What an operator does with a release, with TLS, on an executor laid over a user's image."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.chart.release import wait_for
from tests.cluster.installation import TOY, Installation

CAMPAIGN = ["--api=toy.split_rows", "--api=toy.take", "--cases=200"]
TARGETS = [
    TOY,
    {**TOY, "name": "idle", "onDemand": True, "replicas": 2},
    {**TOY, "name": "gpu", "device": "cuda", "replicas": 0},
]
NIGHTLY = {"enabled": True, "schedule": "0 0 29 2 *", "targets": ["toy", "idle"], "args": CAMPAIGN}


@pytest.fixture(scope="module")
def cluster():
    with Installation(targets=TARGETS, tls={"enabled": True}, nightly=NIGHTLY) as cluster:
        cluster.deeprel("fuzz", "toy", "--target=toy", *CAMPAIGN)
        yield cluster


def test_helm_test_passes_only_while_the_services_answer(cluster):
    assert "idle" in cluster.run("helm", "test", "deeprel", "--logs").stdout
    synth = "app.kubernetes.io/component=synth"
    cluster.kubectl("scale", "deployment/deeprel-synth", "--replicas=0")
    cluster.ready(synth, 0)
    failed = cluster.run("helm", "test", "deeprel", "--logs", check=False)
    cluster.kubectl("scale", "deployment/deeprel-synth", "--replicas=1")
    cluster.ready(synth, 1)
    assert failed.returncode != 0
    assert "synth" in failed.stdout


def test_a_client_outside_needs_the_token_and_the_certificate(cluster, tmp_path):
    (tmp_path / "ca.crt").write_text(cluster.secret("deeprel-tls")["ca.crt"])
    right = {
        "DEEPREL_TOKEN": cluster.secret()["token"],
        "DEEPREL_TLS_CA": str(tmp_path / "ca.crt"),
        "DEEPREL_TLS_NAME": "deeprel",
    }
    service = ("port-forward", "service/deeprel-coordinator", ":50051")

    def report(**changes):
        with cluster.in_background(*service, stdout=subprocess.PIPE) as forward:
            try:
                address = re.search(r"127\.0\.0\.1:\d+", forward.stdout.readline())[0]
                command = [Path(sys.executable).with_name("deeprel"), "report", "--server", address]
                environment = {**os.environ, **right, **changes}
                return subprocess.run(command, env=environment, capture_output=True, text=True)
            finally:
                forward.kill()

    assert "toy.split_rows" in report().stdout
    assert "token is missing or wrong" in report(DEEPREL_TOKEN="wrong").stderr
    assert report(DEEPREL_TLS_CA="").returncode != 0


def test_each_service_has_metrics_and_json_logs_without_secrets(cluster):
    for component in ("coordinator", "executor", "matcher", "synth"):
        (pod,) = cluster.ready(f"app.kubernetes.io/component={component}", 1)
        assert "process_cpu_seconds_total" in cluster.metrics(pod)
        log = cluster.kubectl("logs", pod)
        assert [line for line in log.splitlines() if not line.startswith("{")] == []
        assert json.loads(log.splitlines()[0])["service"] == component
        assert not any(secret in log for secret in cluster.secret().values())


def test_a_gpu_target_is_placed_only_where_there_is_a_gpu(cluster):
    nodes = cluster.get("nodes")["items"]
    gpus = {n["metadata"]["name"]: n["status"]["allocatable"].get("nvidia.com/gpu") for n in nodes}
    selector = "deeprel.io/target=gpu"
    cluster.kubectl("scale", "deployment/deeprel-executor-gpu", "--replicas=1")
    if able := {name for name, count in gpus.items() if int(count or 0)}:
        wait_for(
            lambda: able & {p["spec"].get("nodeName") for p in cluster.pods(selector)}, "a GPU"
        )
    else:
        assert "Insufficient nvidia.com/gpu" in cluster.refusal_to_schedule(selector)
    cluster.kubectl("scale", "deployment/deeprel-executor-gpu", "--replicas=0")
    cluster.ready(selector, 0)


def test_an_upgrade_keeps_the_data_and_the_token(cluster):
    def identities():
        pods = cluster.pods("app.kubernetes.io/component in (coordinator, postgresql)")
        return {pod["metadata"]["uid"] for pod in pods}

    secret, report, old = cluster.secret(), cluster.report(), identities()
    assert report["findings"]
    database = {**cluster.values["postgresql"], "resources": {"requests": {"cpu": "60m"}}}
    changed = {**cluster.values, "postgresql": database, "drainSeconds": 10}
    cluster.deploy(changed, "--wait", "--timeout=8m")
    assert not identities() & old
    assert cluster.secret() == secret
    # The client's pod still has the token and the certificate of the first install.
    wait_for(cluster.status, "the coordinator")
    assert cluster.report() == report


def test_the_nightly_matrix_wakes_an_idle_target(cluster):
    cluster.kubectl("create", "job", "tonight", "--from=cronjob/deeprel-nightly")
    ended = wait_for(lambda: cluster.get("job/tonight")["status"].get("conditions"), "it", pause=2)
    log = cluster.kubectl("logs", "job/tonight")
    assert not any("Fail" in condition["type"] for condition in ended), log
    report = cluster.report()
    assert [target["error"] for target in report["targets"]] == ["", ""]
    assert report["stats"]["compared_cases"] > 0
    cluster.ready("deeprel.io/target=idle", 0)
