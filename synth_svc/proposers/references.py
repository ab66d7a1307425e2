"""A function of NumPy or SciPy as the partner. It shares no code with the source."""

from collections.abc import Iterator
from dataclasses import replace

from deeprel.model.api import Api
from deeprel.model.expr import Param, walk
from deeprel.model.relation import REFERENCE, Relation, RelationKind
from synth_svc.proposers import arguments, constant
from synth_svc.side import SeededApi, Side

# Each one that is tried costs a trip to another process.
_MOST_CANDIDATES = 6


def propose(source: Side, reference: Api) -> Iterator[Relation]:
    by_overload = arguments.overloads(source, SeededApi(reference))
    proposed = [*arguments.propose(by_overload, False), *constant.propose(by_overload)]
    # `jax.scipy.special.erf` says by its name what it is meant to equal.
    names = (source.api.name, *source.api.aliases)
    is_promised = any(name.endswith(f".{reference.name}") for name in names)
    # For NumPy the adapter has the last word, since it knows which namesakes differ by design.
    is_promised = is_promised and not reference.name.startswith("numpy.")
    if is_promised:
        # The promise covers the order of the operands, whatever their names suggest.
        proposed.sort(key=lambda relation: not _keeps_order(source, relation))
    for rank, relation in enumerate(proposed[:_MOST_CANDIDATES]):
        yield replace(
            relation,
            kind=RelationKind.VALUE,
            origin=REFERENCE,
            declared=is_promised and rank == 0,
            partner_signature=-1,
            partner_traits=(),
        )


def _keeps_order(source: Side, relation: Relation) -> bool:
    required = [parameter.name for parameter in source.operands if parameter.required]
    passed = (node.name for node in walk(relation.right) if type(node) is Param)
    return [name for name in passed if name in required] == required
