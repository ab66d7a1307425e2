"""A function of NumPy or SciPy as the partner. It shares no code with the source."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from deeprel.model.api import Api
from deeprel.model.relation import REFERENCE, Relation, RelationKind
from synth_svc.proposers import arguments, constant
from synth_svc.side import SeededApi, Side

# Each one that is tried costs a trip to another process.
_MOST_CANDIDATES = 6


def propose(source: Side, reference: Api) -> Iterator[Relation]:
    by_overload = arguments.overloads(source, SeededApi(reference))
    proposed = (*arguments.propose(by_overload, False), *constant.propose(by_overload))
    # `jax.scipy.special.erf` says by its name what it is meant to equal.
    names = (source.api.name, *source.api.aliases)
    is_promised = any(name.endswith(f".{reference.name}") for name in names)
    # For NumPy the adapter has the last word, since it knows which namesakes differ by design.
    is_promised = is_promised and not reference.name.startswith("numpy.")
    for rank, relation in enumerate(islice(proposed, _MOST_CANDIDATES)):
        yield replace(
            relation,
            kind=RelationKind.VALUE,
            origin=REFERENCE,
            declared=is_promised and rank == 0,
            partner_signature=-1,
            partner_traits=(),
        )
