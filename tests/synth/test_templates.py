import re
from importlib.util import find_spec
from pathlib import Path

import pytest

from deeprel.model.api import ApiKind
from deeprel.model.expr import DType, walk
from deeprel.model.relation import RelationKind
from synth_svc.synthesize import synthesize
from tests.synth.sketch import X, api, calls, seeded

SCATTER = {"indices": X, "updates": X, "shape": [4]}
SCATTER_APIS = [
    api("tf.zeros", "(shape, dtype=None)"),
    api(
        "tf.tensor_scatter_nd_add",
        "(tensor, indices, updates, name=None)",
        aliases=("tf.compat.v1.tensor_scatter_add",),
    ),
]
SCATTER_CALL = "tf.tensor_scatter_nd_add(tf.zeros(#3, #2.dtype), #1, #2)"


def code_in_docstring(package: str, file: str, function: str) -> tuple[str, ...]:
    """Reads the installed source, since importing either library takes seconds."""
    spec = find_spec(package)
    if spec is None or spec.origin is None:
        pytest.skip(f"{package} is not installed")
    source = (Path(spec.origin).parent / file).read_text()
    docstring = source[source.index(f"\ndef {function}(") :].split('"""')[1]
    return tuple(re.findall(r"`([^`]+\([^`]+)`", docstring))


@pytest.mark.parametrize("paper", [True, False])
def test_the_template_in_the_real_docstring_of_broadcast_shapes(paper):
    code = code_in_docstring("torch", "functional.py", "broadcast_shapes")
    source = seeded(api("torch.broadcast_shapes", "(*shapes)", snippets=code), {"shapes": [(2,)]})
    mentioned = [api("torch.empty", "(*size)"), api("torch.broadcast_tensors", "(*tensors)")]
    (found,) = synthesize(source, mentioned=mentioned, paper=paper)
    assert found.call == "torch.broadcast_tensors(*map(torch.empty, #1))[0].shape"
    assert (found.partner, found.partner_signature) == ("torch.broadcast_tensors", -1)


def test_the_template_in_the_real_docstring_of_scatter_nd():
    code = code_in_docstring("tensorflow", "python/ops/gen_array_ops.py", "scatter_nd")
    source = api("tf.scatter_nd", "(indices, updates, shape, name=None)", snippets=code)
    assert SCATTER_CALL in calls(synthesize(seeded(source, SCATTER), mentioned=SCATTER_APIS))


def test_outdated_names_of_an_api_and_of_a_parameter_are_resolved():
    code = "tf.tensor_scatter_add(tf.zeros(shape, values.dtype), indices, values)"
    source = api("tf.scatter_nd", "(indices, updates, shape, name=None)", snippets=(code,))
    (found,) = synthesize(seeded(source, SCATTER), mentioned=SCATTER_APIS)
    assert (found.call, found.partner) == (SCATTER_CALL, "tf.tensor_scatter_nd_add")
    assert (found.kind, found.declared) == (RelationKind.VALUE, False)


@pytest.mark.parametrize(
    "text",
    [
        "torch.sort(t, dim=0)[0]",
        "``sort(input, dim=0)[0]``",
        "calling torch.sort(input, dim=0)[0] (the first dimension), except for ties.",
        ">>> y = torch.sort(input,\n...                dim=0)[0]",
    ],
)
def test_an_equivalent_is_read_however_it_is_written(text):
    source = seeded(api("torch.msort", "(input)", equivalents=(text,)), {"input": X})
    (found,) = synthesize(source, mentioned=[api("torch.sort", "(input, dim=-1)")])
    assert (found.call, found.declared) == ("torch.sort(#1, dim=0)[0]", True)
    assert found.partner_signature == 0
    assert [arg.name for arg in found.right.value.args] == ["input", "dim"]


def test_an_unknown_name_is_not_taken_for_an_unrelated_option():
    source = api("lib.f", "(x, eps=0.1)", snippets=("lib.g(x, out=result)",))
    mentioned = [api("lib.g", "(x, out=None)")]
    assert synthesize(seeded(source, {"x": X, "eps": 0.5}), mentioned=mentioned) == []


def test_a_method_call_on_the_receiver():
    equivalents = ("self.to(torch.float32)",)
    source = api("torch.Tensor.float", "(input)", kind=ApiKind.METHOD, equivalents=equivalents)
    to = api("torch.Tensor.to", "(self, dtype)", kind=ApiKind.METHOD)
    (found,) = synthesize(seeded(source, {"input": X}), mentioned=[to])
    assert (found.call, found.partner) == ("#1.to(float32)", "torch.Tensor.to")
    assert DType("float32") in walk(found.right)


@pytest.mark.parametrize("text", ["torch.linalg.det", "linalg.det()", "~torch.linalg.det"])
def test_a_bare_name_declares_the_argument_matching(text):
    source = seeded(api("torch.det", "(input)", equivalents=(text,)), {"input": X})
    (found,) = synthesize(source, mentioned=[api("torch.linalg.det", "(A, *, out=None)")])
    assert (found.call, found.declared) == ("torch.linalg.det(#1)", True)


def test_a_template_that_equals_the_argument_matching_is_proposed_once():
    source = api("lib.f", "(x)", equivalents=("lib.g(x, dim=0)",))
    (found,) = synthesize(seeded(source, {"x": X}), [seeded(api("lib.g", "(x, dim=0)"))])
    assert (found.declared, found.kind) == (True, RelationKind.STATUS)


@pytest.mark.parametrize(
    "code",
    [
        "lib.g(x.__class__)",
        "lib.g(eval(x))",
        "lib.g(lib.unknown(x))",
        "lib.g(lib.save(x))",
        "lib.g(x.tofile('a'))",
        "lib.g(*map(x.tofile, ['a']))",
        "lib.g(max(['a'], key=x.tofile))",
        "lib.g([y for y in x])",
        "lib.g(x, unrelated)",
        "lib.g(lib.f(x))",
        "lib.g(1)",
        "np.g(x)",
        "x + 1",
        "lib.g(x",
        "lib.g(x\0)",
        "lib.g(" * 300 + "x" + ")" * 300,
    ],
    ids=lambda code: ascii(code[:40]),
)
def test_code_that_is_unknown_or_unrelated_gives_no_template(code):
    source = seeded(api("lib.f", "(x)", snippets=(code,)), {"x": X})
    mentioned = [api("lib.g", "(x)"), api("lib.save", "(x)", skip_reason="writes files")]
    assert synthesize(source, mentioned=mentioned) == []
