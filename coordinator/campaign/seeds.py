"""Chooses a small, varied set among the seeds of one API."""

from collections.abc import Hashable, Iterable

from deeprel.v1.expr_pb2 import Expr
from deeprel.v1.model_pb2 import Seed


def by_content(seeds: Iterable[Seed]) -> list[Seed]:
    """An order that does not depend on which worker answered first."""
    return sorted(seeds, key=lambda seed: seed.SerializeToString(deterministic=True))


def choose_seeds(preferred: Iterable[Seed], others: Iterable[Seed], limit: int) -> list[Seed]:
    seen: set[bytes] = set()
    chosen: list[Seed] = []
    for seeds in (preferred, others):
        distinct = []
        for seed in seeds:
            call = Seed(signature=seed.signature, arguments=seed.arguments)
            content = call.SerializeToString(deterministic=True)
            if content not in seen:
                seen.add(content)
                distinct.append(seed)
        chosen += _varied(distinct, limit - len(chosen))
    return chosen


def _varied(seeds: list[Seed], limit: int) -> list[Seed]:
    """Takes one seed of each sort in turn, and keeps the order of those taken."""
    if len(seeds) <= limit:
        return seeds
    counts: dict[Hashable, int] = {}
    turns = []
    for index, seed in enumerate(seeds):
        sort = (seed.signature, frozenset((n, _sort(v)) for n, v in seed.arguments.items()))
        counts[sort] = counts.get(sort, 0) + 1
        turns.append((counts[sort], index))
    return [seeds[index] for index in sorted(index for _, index in sorted(turns)[:limit])]


def _sort(value: Expr) -> Hashable:
    node = value.WhichOneof("node")
    if node == "tensor":
        return value.tensor.dtype, len(value.tensor.shape), value.tensor.form
    if node == "text" or node == "boolean":
        return node, getattr(value, node)
    return node
