import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from executor_svc.worker.seeding import docstrings

DOC = """frob(input, dim=0) -> Tensor

Frobs :attr:`input` along a dimension. It is fast.

Args:
    input (Tensor): the tensor
        to frob.
    dim: an `int`.

Example::

    >>> x = lib.ones([1,
    ...               2])
    >>> for n in range(2):
    ...     lib.frob(x, n)
    tensor([1.])
    >>> broken(]
    >>> lib.frob(x)

```python
y = lib.frob(x)  ==> [1, 2]
```
"""


def test_the_parts_of_a_docstring_are_found():
    assert docstrings.summary(DOC) == "Frobs input along a dimension."
    assert docstrings.parameter_notes(DOC) == {
        "input": ("Tensor", "the tensor to frob."),
        "dim": ("", "an `int`."),
    }
    assert docstrings.examples(DOC) == [
        "x = lib.ones([1,\n              2])",
        "for n in range(2):\n    lib.frob(x, n)",
        "lib.frob(x)",
        "y = lib.frob(x)",
    ]


@pytest.mark.parametrize(
    ("sentence", "stated"),
    [
        ("Alias for :func:`lib.linalg.det`", ("lib.linalg.det",)),
        ("See :func:`lib.sum`", ("lib.sum",)),
        ("In-place version of :meth:`~Tensor.add`", ("lib.Tensor.add",)),
        (
            "This is equivalent to ``lib.a(*map(lib.b, s))[0].shape``.",
            ("lib.a(*map(lib.b, s))[0].shape",),
        ),
        ("If x is 1-D, this is equivalent to ``lib.dot(x, y)``.", ()),
        ("Same as :func:`lib.sum`, but NaN counts as zero.", ()),
        ("See :func:`lib.sum` for details.", ()),
        ("Flips.\n\nArgs:\n  both: True is the same as lib.conj(x).", ()),
    ],
)
def test_only_an_unconditional_equivalence_counts(sentence, stated):
    assert docstrings.equivalents(sentence, "lib") == stated


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*DOC.split(" "), "\n", "(", "\0", "See lib.", "'"])).map(" ".join))
def test_whatever_is_extracted_from_any_text_is_python(doc):
    docstrings.summary(doc), docstrings.parameter_notes(doc)
    found = [*docstrings.snippets(doc, "lib"), *docstrings.equivalents(doc, "lib")]
    for code in [*docstrings.examples(doc), *found]:
        assert compile(code, "doc", "exec", flags=1024)
