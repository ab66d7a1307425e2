"""The whole command on the real libraries, from an empty cache."""

import importlib.util

import pytest

from tests.executor.harness import run_script


def campaign(deeprel, library, apis, twins):
    options = [*(f"--api={api}" for api in apis), *(f"--twin={twin}" for twin in twins)]
    deeprel.run("fuzz", library, "--cases=250", *options)
    report = deeprel.report()
    relations = {(r["source"], r["call"]): (r["kind"], r["declared"]) for r in report["relations"]}
    return report, relations


def test_torch(deeprel, tmp_path):
    apis = ["vsplit", "det", "nn.AdaptiveAvgPool3d", "broadcast_shapes", "narrow_copy", "sort"]
    twins = ["layout", "length", "out", "sparse", "precision", "gradient", "backend", "reference"]
    report, relations = campaign(deeprel, "torch", [f"torch.{api}" for api in apis], twins)
    template = "torch.broadcast_tensors(*map(torch.empty, #1))[0].shape"
    assert relations["torch.vsplit", "torch.tensor_split(#1, #2, dim=0)"][0] == "value"
    assert relations["torch.det", "torch.linalg.det(#1)"] == ("value", True)
    assert relations["torch.broadcast_shapes", template][0] == "value"
    pools = [r for r in report["relations"] if r["partner"] == "torch.nn.AdaptiveMaxPool3d"]
    assert [relation["kind"] for relation in pools] == ["status"]
    assert {relation["twin"] for relation in report["relations"]} >= {"layout", "out", "gradient"}

    # In 2.13, narrow_copy writes as if `out` were contiguous. Ties in sort are no fault.
    wrong = [f for f in report["findings"] if (f["level"], f["kind"]) == ("bug", "value")]
    # The second derivative of det is wrong for a singular matrix, which a case may be.
    found = {(f["apis"][0], f["twin"]) for f in wrong} - {("torch.linalg.det", "gradient")}
    assert found == {("torch.narrow_copy", "out")}
    assert run_script(wrong[0]["reproducer"], tmp_path) == 1


def test_tensorflow(deeprel, tmp_path):
    apis = ["tf.scatter_nd", "tf.pad", "tf.math.maximum", "tf.nn.conv2d", "tf.math.sin"]
    apis.append("tf.image.encode_png")
    twins = ["length", "sparse", "precision", "gradient", "compiled", "reference"]
    report, relations = campaign(deeprel, "tensorflow", apis, twins)
    template = "tf.tensor_scatter_nd_add(tf.zeros(#3, #2.dtype), #1, #2)"
    assert relations["tf.scatter_nd", template][0] == "value"
    kinds = {(r["source"], r["partner"]): r["kind"] for r in report["relations"]}
    assert kinds["tf.pad", "tf.raw_ops.Pad"] == "value"
    assert kinds["tf.math.maximum", "tf.math.minimum"] == "status"
    assert {r["twin"] for r in report["relations"] if r["source"] == "tf.math.sin"} >= {*twins}

    crashes = [f for f in report["findings"] if (f["level"], f["kind"]) == ("bug", "crash")]
    assert run_script(crashes[0]["reproducer"], tmp_path) < 0
    # It takes an empty tensor that has no buffer at all.
    assert any("tf.image.encode_png" in finding["apis"] for finding in crashes)


@pytest.mark.skipif(not importlib.util.find_spec("jax"), reason="needs the jax extra")
def test_jax(deeprel, tmp_path):
    apis = ["--api=jax.numpy.remainder", "--module=jax_ops", "--api=jax_ops.cube"]
    deeprel.run("fuzz", "jax", "--cases=30", "--top-k=1", *apis)
    report = deeprel.report()
    twins = {"reference", "precision", "gradient", "batched", "compiled"}
    assert {relation["twin"] for relation in report["relations"]} >= twins

    bugs = [f for f in report["findings"] if f["level"] == "bug"]
    assert [(f["apis"][0], f["twin"]) for f in bugs] == [("jax_ops.cube", "gradient")]
    assert run_script(bugs[0]["reproducer"], tmp_path) == 1
