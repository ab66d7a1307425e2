"""NumPy and SciPy as partners."""

from synth_svc.proposers import references
from tests.synth.sketch import X, api, seeded


def test_a_promised_reference_gets_the_operands_in_order_whatever_their_names():
    source = seeded(api("jax.scipy.special.poch", "(z, m)"), {"z": X, "m": X}).sides[0]
    ufunc = api("scipy.special.poch", "(x1, x2, /, out=None, *, where=True, dtype=None)")
    (declared,) = [found for found in references.propose(source, ufunc) if found.declared]
    assert declared.call.startswith("scipy.special.poch(#1, #2")
