import pytest

from deeprel.model.api import Passing, Signature, family, invocation
from deeprel.model.expr import Attr, Index, Lambda, Name, Op, Param, Slice, call, substitute
from deeprel.model.signature_text import parse_signature
from deeprel.model.text import Printer, numbered

X = Param("x")


@pytest.mark.parametrize(
    ("expr", "text"),
    [
        (Op("*", (Op("+", (X, 1)), -2)), "(x + 1) * (-2)"),
        (Attr(Op("-", (X,)), "T"), "(-x).T"),
        (Index(X, (Slice(), ..., Slice(1, None, 2))), "x[:, ..., 1::2]"),
        (call(Lambda(("x",), X), [1], key=(2,)), "(lambda x: x)([1], key=(2,))"),
        (float("-inf"), 'float("-inf")'),
    ],
)
def test_printing(expr, text):
    assert Printer().text(expr) == text


def test_an_argument_after_one_that_is_left_out_goes_by_name():
    signature = parse_signature("f(x, dim=0, keep=False)")
    plain = invocation("f", signature, {p.name: Param(p.name) for p in signature.parameters})
    assert numbered(plain, signature) == "f(#1, #2, #3)"
    assert Printer().text(substitute(plain, {"x": 1, "keep": True})) == "f(1, keep=True)"


def test_a_lambda_keeps_its_own_parameters():
    function = Lambda(("x",), call(Name("f"), X, Param("y")))
    assert Printer().text(substitute(function, {"x": 1, "y": 2})) == "lambda x: f(x, 2)"


def test_a_documented_signature_is_read():
    text = r"f(input: Tensor, sep=', )', pad=(0, 1), \*rest, dtype=torch.int8, **more) -> Tensor"
    first, sep, pad, rest, dtype = parse_signature(text).parameters
    assert (first.required, first.kinds) == (True, ("tensor",))
    assert (sep.default, pad.default) == (", )", (0, 1))
    assert (rest.passing, rest.required) == (Passing.VARIADIC, False)
    assert (dtype.passing, dtype.required, dtype.default_known) == (Passing.KEYWORD, False, False)


def test_incomplete_signatures_are_told_from_empty_ones():
    assert parse_signature("f()") == Signature()
    assert parse_signature("f(x, y") is parse_signature("no parameters") is None


def test_namesakes_share_a_family():
    names = ("torch.nn.MaxPool2d", "tf.raw_ops.MaxPool2DV2", "torch.max_pool2d_")
    assert set(map(family, names)) == {"maxpool2d"}
