"""The chart, installed in a namespace of its own that enforces Pod Security "restricted"."""

import base64
import json
import os
import secrets
import subprocess
import time
from pathlib import Path

CHART = Path(__file__).resolve().parents[2] / "charts" / "deeprel"
PATIENCE_SECONDS = 600


def wait_for(condition, what, seconds=PATIENCE_SECONDS, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what}."
        time.sleep(pause)
    return result


class Release:
    def __init__(self, kubeconfig=None):
        self.namespace = f"deeprel-test-{secrets.token_hex(3)}"
        self.environment = {**os.environ, **({"KUBECONFIG": str(kubeconfig)} if kubeconfig else {})}
        self.kubectl("create", "namespace", self.namespace)
        restricted = "pod-security.kubernetes.io/enforce=restricted"
        self.kubectl("label", "namespace", self.namespace, restricted)

    def run(self, program, *arguments, given="", check=True):
        run = subprocess.run(
            [program, f"--namespace={self.namespace}", *arguments],
            input=given,
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=2 * PATIENCE_SECONDS,
        )
        assert not check or run.returncode == 0, run.stdout + run.stderr
        return run

    def kubectl(self, *arguments):
        return self.run("kubectl", *arguments).stdout

    def create(self, kind, name, api="v1", labels=None, **fields):
        metadata = {"name": name, "labels": labels or {}}
        manifest = {"apiVersion": api, "kind": kind, "metadata": metadata, **fields}
        self.run("kubectl", "create", "--filename=-", given=json.dumps(manifest))

    def get(self, name):
        return json.loads(self.kubectl("get", name, "--output=json"))

    def deploy(self, values, *options):
        """Installs or upgrades."""
        command = ("upgrade", "--install", "deeprel", CHART, "--values=-", *options)
        self.run("helm", *command, given=json.dumps(values))

    def pods(self, selector=""):
        listed = self.kubectl("get", "pods", f"--selector={selector}", "--output=json")
        return json.loads(listed)["items"]

    def secret(self, name="deeprel"):
        data = self.get(f"secret/{name}")["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def refusal_to_schedule(self, selector):
        """What the scheduler says of a pod for which it has no node."""

        def said():
            states = (s for pod in self.pods(selector) for s in pod["status"].get("conditions", ()))
            return next((s["message"] for s in states if s.get("reason") == "Unschedulable"), "")

        return wait_for(said, "the scheduler", seconds=120)
