"""Pods go and come during a campaign, and its results stay the same."""

import subprocess
import time

from tests.chart.release import PATIENCE_SECONDS, wait_for
from tests.cluster.installation import TOY, Installation

SOURCES = [f"--api=toy.{name}" for name in ("s*", "take", "c*", "a*", "n*", "t?ird")]
CAMPAIGN = ("fuzz", "toy", *SOURCES, "--cases=3000", "--seed=1")
# Held back, so that on a fast machine too the campaign outlasts all that is done to it.
SLOW_TOY = {**TOY, "workers": 1, "resources": {"limits": {"cpu": "300m"}}}
EXECUTORS = "deeprel.io/target=toy"
BATCH_DONE = 'deeprel_rpc_requests_total{code="OK",method="Fuzz"}'


def results(report):
    """All that must not depend on timing."""
    counts = ("cases", "valid_cases", "pair_tests", "relations", "groups", "noise")
    steady = [finding for finding in report["findings"] if not finding["flaky"]]
    return {
        "state": report["campaign"]["state"],
        "counts": {name: report["stats"][name] for name in counts},
        "findings": [(f["fingerprints"], f["level"], f["apis"], f["reproducer"]) for f in steady],
        "apis": report["apis"],
        "relations": report["relations"],
    }


def goes_on(cluster, after):
    def cases():
        state, count = wait_for(cluster.status, "the coordinator", pause=1)
        assert state == "CAMPAIGN_STATE_RUNNING", f"The campaign was over after {after}."
        return count

    before = cases()
    wait_for(lambda: cases() > before, f"progress after {after}", pause=1)
    print(f"{time.strftime('%T')} {before} cases after {after}")


def disturb(cluster):
    goes_on(cluster, "the start")
    for component in ("executor", "matcher", "coordinator", "postgresql"):
        selector = f"app.kubernetes.io/component={component}"
        # With no time to drain, requests in flight are cut.
        cluster.kubectl("delete", "pods", f"--selector={selector}", "--now")
        cluster.ready(selector, 1)
        goes_on(cluster, f"deleting the {component}")

    cluster.kubectl("scale", "deployment/deeprel-executor-toy", "--replicas=3")
    for pod in cluster.ready(EXECUTORS, 3):
        wait_for(lambda pod=pod: BATCH_DONE in cluster.metrics(pod), f"a batch on {pod}", pause=1)
    goes_on(cluster, "scaling to 3")
    cluster.kubectl("scale", "deployment/deeprel-executor-toy", "--replicas=1")
    cluster.ready(EXECUTORS, 1)
    goes_on(cluster, "scaling to 1")
    # The rest need not be slow.
    cluster.kubectl("set", "resources", "deployment/deeprel-executor-toy", "--limits=cpu=2")


def test_a_disturbed_campaign_ends_like_an_undisturbed_one():
    # Each has a database of its own, since a campaign inherits the findings of the one before.
    with Installation(targets=[SLOW_TOY]) as cluster:
        command = ("exec", "client", "--", "deeprel", *CAMPAIGN)
        with cluster.in_background(*command, stdout=subprocess.DEVNULL) as client:
            try:
                disturb(cluster)
                assert client.wait(2 * PATIENCE_SECONDS) == 0
            finally:
                client.kill()
        disturbed = results(cluster.report())
    with Installation(targets=[TOY]) as cluster:
        cluster.deeprel(*CAMPAIGN)
        undisturbed = results(cluster.report())

    for name, found in (("disturbed", disturbed), ("undisturbed", undisturbed)):
        print(name, len(found["findings"]), "findings", found["counts"])
    assert undisturbed["findings"]
    assert disturbed == undisturbed
