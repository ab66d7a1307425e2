"""One member of a tuple result, on either side: `amax(x, d)` is `max(x, d)[0]`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from deeprel.model.api import plain_call
from deeprel.model.expr import Index
from deeprel.model.relation import Relation
from synth_svc.candidate import candidate
from synth_svc.mapping import Mapping
from synth_svc.side import Side

_ORIGIN = "member"
_MEMBERS = 3


def propose(by_overload: list[list[Mapping]]) -> Iterator[Relation]:
    for mappings in by_overload:
        mapping = next((m for m in mappings if not m.missing()), None)
        if mapping is None:
            continue
        source, partner = mapping.source, mapping.partner
        for index in _members(partner, source):
            yield candidate(mapping, _ORIGIN, around=partial(Index, index=index))
        for index in _members(source, partner):
            left = Index(plain_call(source.api, source.index), index)
            yield replace(candidate(mapping, _ORIGIN), left=left)


def _members(whole: Side, part: Side) -> range:
    """Empty unless `whole` returns a sequence and `part` a single value."""
    lengths = [seed.result_length for seed in whole.seeds if seed.result_kind.endswith("[]")]
    single = any(seed.result_kind and not seed.result_kind.endswith("[]") for seed in part.seeds)
    return range(min(*lengths, _MEMBERS) if lengths and single else 0)
