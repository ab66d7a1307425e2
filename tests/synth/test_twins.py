import pytest

from deeprel.model.api import Trait
from deeprel.model.relation import RelationKind, TwinForm, TwinStyle
from deeprel.model.text import Printer
from synth_svc.synthesize import synthesize
from tests.synth.sketch import X, api, seeded

ARGUMENTS = ({"a": X, "rest": [X, X], "dim": 0}, {"a": X, "rest": [X], "mask": X})
SIGNATURE = "(a, rest, dim=0, mask=None, *, out=None)"
SOURCE = seeded(api("f", SIGNATURE, traits=(Trait.TAKES_OUT,), reference="numpy.f"), *ARGUMENTS)
PLAIN = "f(a, rest, dim, mask, out=out)"


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        (TwinStyle.ALL_INPUTS, {"h": "f(h(a), h(rest), dim, h(mask), out=out)"}),
        (
            TwinStyle.EACH_INPUT,
            {
                "h:a": "f(h(a), rest, dim, mask, out=out)",
                "h:rest": "f(a, h(rest), dim, mask, out=out)",
                "h:mask": "f(a, rest, dim, h(mask), out=out)",
            },
        ),
        (TwinStyle.FUNCTION, {"h": f"h(lambda a: {PLAIN}, a)"}),
        (TwinStyle.TRANSFORM, {"h": f"h(lambda a: {PLAIN})(a)"}),
        (TwinStyle.OUT, {"h": f"h(lambda out: {PLAIN}, f(a, rest, dim, mask))"}),
        (TwinStyle.REFERENCE, {"h": "h('numpy.f')(a, rest, dim=dim, mask=mask, out=out)"}),
    ],
)
def test_each_style(style, expected):
    found = synthesize(SOURCE, twin_forms=[TwinForm("twin", "h", style)])
    assert {r.form: Printer().text(r.right) for r in found} == expected
    for r in found:
        assert (r.partner, r.origin, r.twin, r.left) == ("f", "twin", "twin", None)
        assert (r.kind, r.declared, r.slow) == (RelationKind.VALUE, True, False)


def test_the_left_side_has_the_same_style():
    form = TwinForm("gradient", "forward", TwinStyle.FUNCTION, left_form="reverse", slow=True)
    (found,) = synthesize(SOURCE, twin_forms=[form])
    assert Printer().text(found.left) == f"reverse(lambda a: {PLAIN}, a)"
    assert found.slow


def test_a_source_with_no_tensor_no_out_and_no_reference_has_no_twin():
    forms = [TwinForm("twin", "h", style) for style in TwinStyle]
    assert synthesize(seeded(api("f", "(n)"), {"n": 1}), twin_forms=forms) == []


@pytest.mark.parametrize("trait", [Trait.RANDOM, Trait.UNINITIALISED, Trait.STATEFUL, Trait.LAYOUT])
def test_no_twins_where_equal_calls_may_differ(trait):
    source = seeded(api("f", SIGNATURE, traits=(trait,)), *ARGUMENTS)
    assert synthesize(source, twin_forms=[TwinForm("twin", "h", TwinStyle.ALL_INPUTS)]) == []


def test_the_paper_has_no_twins():
    forms = [TwinForm("twin", "h", TwinStyle.ALL_INPUTS)]
    assert synthesize(SOURCE, twin_forms=forms, paper=True) == []


def test_a_random_function_has_the_twins_that_compare_no_result():
    source = seeded(api("f", SIGNATURE, traits=(Trait.RANDOM,)), *ARGUMENTS)
    form = TwinForm("out", "after", TwinStyle.FUNCTION, "before", ignores_result=True)
    assert [relation.form for relation in synthesize(source, twin_forms=[form])] == ["after"]
