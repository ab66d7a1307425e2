"""How the store holds a source's relations, and what identifies one."""

from collections.abc import Iterable

from deeprel.v1.executor_pb2 import FuzzRequest
from deeprel.v1.model_pb2 import Relation


def pack_relations(relations: Iterable[Relation]) -> bytes:
    return FuzzRequest(relations=relations).SerializeToString()


def unpack_relations(packed: bytes) -> list[Relation]:
    return list(FuzzRequest.FromString(packed).relations)


def relation_key(relation: Relation) -> str:
    """Unique within a source, and unchanged by evidence and demotion."""
    return f"{relation.signature} {relation.partner} {relation.form} {relation.call}"


def is_verified(relation: Relation) -> bool:
    """A twin may be kept untried, and is only a candidate until a batch has seen it agree."""
    return not (relation.slow or relation.twin) or relation.agreed > 0
