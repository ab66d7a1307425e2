"""Campaigns on the real libraries, one with standing executors and one that has none when idle."""

import pytest

from tests.cluster.installation import Installation

TARGETS = [
    {"name": "torch", "library": "torch", "version": "2.13.0"},
    {"name": "tf", "library": "tensorflow", "version": "2.21.0", "onDemand": True},
]


@pytest.fixture(scope="module")
def cluster():
    with Installation(targets=TARGETS) as cluster:
        yield cluster


def campaign(cluster, library, apis, twins):
    options = [*(f"--api={api}" for api in apis), *(f"--twin={twin}" for twin in twins)]
    print(cluster.deeprel("fuzz", library, "--cases=250", *options))
    report = cluster.report()
    assert report["target"]["library"] == library
    assert (report["campaign"]["warnings"], report["stats"]["failed_requests"]) == ([], 0)
    bugs = [finding for finding in report["findings"] if finding["level"] == "bug"]
    stored = cluster.sql(
        "SELECT encode(finding, 'escape') FROM disagreement_groups "
        f"WHERE campaign = '{report['campaign']['id']}'"
    )
    assert all(bug["id"] in stored for bug in bugs)
    return report, bugs


def test_torch(cluster):
    apis = ["torch.mul", "torch.narrow_copy"]
    _, bugs = campaign(cluster, "torch", apis, ["out", "sparse"])
    wrong = {bug["twin"]: bug for bug in bugs if bug["kind"] == "value"}
    assert set(wrong) == {"out", "sparse"}
    for bug in wrong.values():
        script = ("deployment/deeprel-executor-torch", "--", "python3", "-c", bug["reproducer"])
        assert "AssertionError" in cluster.run("kubectl", "exec", *script, check=False).stderr


def test_the_torch_image_can_compile(cluster):
    report, _ = campaign(cluster, "torch", ["torch.sin"], ["compiled"])
    assert "compiled" in {relation["twin"] for relation in report["relations"]}


def test_tensorflow(cluster):
    assert cluster.pods("deeprel.io/target=tf") == []
    apis = ["tf.scatter_nd", "tf.pad", "tf.nn.conv2d"]
    _, bugs = campaign(cluster, "tensorflow", apis, ["none"])
    assert "crash" in {bug["kind"] for bug in bugs}
    cluster.ready("deeprel.io/target=tf", 0)
