"""A running release on the cluster of $KUBECONFIG, and a pod in it from which to call deeprel."""

import json
import os
import subprocess
import time

from tests.chart.release import Release, wait_for

TOY = {"name": "toy", "library": "toy", "version": "1.0"}
# One small node has to hold it all.
_SMALL = {"resources": {"requests": {"cpu": "50m", "memory": "128Mi"}}}
_STATUS = """
import json, os
from deeprel.client import Client
from deeprel.v1.coordinator_pb2 import CampaignState
campaign = Client(os.environ["DEEPREL_SERVER"], timeout=10).campaign()
print(json.dumps([CampaignState.Name(campaign.state), campaign.stats.counts.cases]))
"""
_METRICS = """
import http.client, os, socket, ssl
connection = http.client.HTTPConnection("127.0.0.1")
connection.sock = socket.create_connection(("127.0.0.1", 9090))
if "DEEPREL_TLS_CA" in os.environ:
    trust = ssl.create_default_context(cafile=os.environ["DEEPREL_TLS_CA"])
    connection.sock = trust.wrap_socket(connection.sock, server_hostname="deeprel")
token = {"Authorization": "Bearer " + os.environ["DEEPREL_TOKEN"]}
connection.request("GET", "/metrics", headers=token)
print(connection.getresponse().read().decode())
"""


class Installation(Release):
    def __init__(self, **values):
        super().__init__()
        postgres = os.environ.get("DEEPREL_TEST_POSTGRES_IMAGE")
        self.values = {
            "image": {"registry": os.environ.get("DEEPREL_TEST_REGISTRY", "localhost")},
            "postgresql": {**_SMALL, **({"image": postgres} if postgres else {})},
            "qdrant": {**_SMALL, "mode": os.environ.get("DEEPREL_TEST_QDRANT", "embedded")},
            **dict.fromkeys(("coordinator", "executor", "matcher", "synth"), _SMALL),
            **values,
        }

    def __enter__(self):
        try:
            began = time.monotonic()
            self.deploy(self.values, "--wait", "--timeout=8m")
            print(f"helm install --wait: {time.monotonic() - began:.0f} s")
            self._start_client()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        print(self.logs())
        self.kubectl("delete", "namespace", self.namespace)

    def _start_client(self):
        """`helm test`'s pod, kept alive. Unlike a forwarded port, it outlasts the coordinator."""
        hooks = self.run("helm", "get", "hooks", "deeprel").stdout
        reading = ("create", "--filename=-", "--dry-run=client", "--output=json")
        pod = json.loads(self.run("kubectl", *reading, given=hooks).stdout)
        pod["spec"]["containers"][0].update(command=["sleep", "infinity"], args=[])
        pod["spec"]["terminationGracePeriodSeconds"] = 0
        self.create("Pod", "client", labels=pod["metadata"]["labels"], spec=pod["spec"])
        self.kubectl("wait", "pod/client", "--for=condition=Ready", "--timeout=5m")

    def deeprel(self, *arguments):
        return self.kubectl("exec", "client", "--", "deeprel", *arguments)

    def in_background(self, *arguments, **options):
        command = ["kubectl", f"--namespace={self.namespace}", *arguments]
        return subprocess.Popen(command, env=self.environment, text=True, **options)

    def report(self):
        return json.loads(self.deeprel("report", "--format=json"))

    def status(self):
        """The latest campaign's state and cases, or None if the coordinator cannot say."""
        run = self.run("kubectl", "exec", "client", "--", "python", "-c", _STATUS, check=False)
        return json.loads(run.stdout) if run.returncode == 0 else None

    def sql(self, query):
        psql = ("psql", "--username=deeprel", "--tuples-only", "--no-align", f"--command={query}")
        return self.kubectl("exec", "deeprel-postgresql-0", "--", *psql)

    def metrics(self, pod):
        """Read inside the pod, so that no NetworkPolicy is in the way."""
        python = "/opt/deeprel/python" if "executor" in pod else "python"
        return self.kubectl("exec", pod, "--", python, "-c", _METRICS)

    def ready(self, selector, count):
        """The names of the pods, once there are just so many and all are ready."""

        def names():
            pods = self.pods(selector)
            if len(pods) == count and all(map(_is_ready, pods)):
                return [[pod["metadata"]["name"] for pod in pods]]
            return None

        return wait_for(names, f"{count} ready pods with {selector}", pause=1)[0]

    def logs(self):
        every = ("--selector=app.kubernetes.io/name=deeprel", "--all-containers", "--ignore-errors")
        logs = self.run("kubectl", "logs", *every, "--prefix", "--tail=200", check=False)
        events = self.kubectl("get", "events", "--field-selector=type=Warning")
        return self.kubectl("get", "pods") + events + logs.stdout


def _is_ready(pod):
    states = {state["type"]: state["status"] for state in pod["status"].get("conditions", ())}
    return states.get("Ready") == "True" and "deletionTimestamp" not in pod["metadata"]
