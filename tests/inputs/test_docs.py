from pathlib import Path

import pytest

from coordinator.inputs import InputError, apply_docs
from deeprel.model.api import Api, ApiKind, Parameter, Passing, Signature

PAGES = Path(__file__).with_name("pages")
UNARY = Signature((Parameter("input", kinds=("tensor",)),))


def names(signature):
    return [parameter.name for parameter in signature.parameters]


def test_a_sphinx_page():
    undocumented = Api("lib.other", summary="Stays.")
    halve, other = apply_docs(PAGES, [Api("lib.halve", signatures=(UNARY,)), undocumented])
    assert other == undocumented
    assert halve.summary == "Cuts input in two, e.g. for a test set."
    assert halve.snippets == ("t = lib.ones(2)\nlib.halve(t)",)
    assert halve.equivalents == ("lib.split(input, 2, dim=0)",)
    known, overload = halve.signatures
    assert known == UNARY
    assert names(overload) == ["input", "dim", "copy"]
    assert overload.parameters[2].passing is Passing.KEYWORD


def test_classes_and_methods_keep_what_pages_leave_out():
    instance_call = Signature((Parameter("input", on_instance=True),), "__call__")
    scale, undo = apply_docs(
        PAGES,
        [
            Api("lib.Scale", ApiKind.CLASS, (instance_call,)),
            Api("lib.Scale.undo", ApiKind.METHOD, (Signature((Parameter("self"),)),)),
        ],
    )
    assert (scale.summary, scale.equivalents) == ("Multiplies its input.", ())
    assert (names(scale.signatures[1]), scale.signatures[1].method) == (
        ["factor", "input"],
        "__call__",
    )
    assert names(undo.signatures[1]) == ["self", "times"]
    assert undo.equivalents == ("lib.divide",)


def test_a_devsite_page_under_an_alias():
    (spread,) = apply_docs(PAGES, [Api("lib.ops.spread", aliases=("lib.spread",))])
    assert spread.summary == "Spreads updates over a new tensor."
    assert spread.snippets == spread.equivalents == ("lib.add(lib.zeros(shape), updates)",)
    (signature,) = spread.signatures
    assert names(signature) == ["updates", "shape", "mode", "name"]
    assert signature.parameters[2].default == "add"


def test_reading_twice_adds_nothing():
    once = apply_docs(PAGES, [Api("lib.halve"), Api("lib.spread")])
    assert apply_docs(PAGES, once) == once


def test_folders_without_usable_pages_are_refused(tmp_path):
    for folder, cause in [
        (tmp_path / "missing", "does not exist"),
        (tmp_path, "holds no HTML page"),
        (PAGES, "documents an API of this library"),
    ]:
        with pytest.raises(InputError, match=cause):
            apply_docs(folder, [Api("another.library")])
