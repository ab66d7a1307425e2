"""Relatives that the matcher misses, since it weighs whole words and rare ones drown the rest."""

from collections import defaultdict
from collections.abc import Iterable

from rapidfuzz import fuzz, process

from coordinator.campaign import policy
from deeprel.model.api import family
from deeprel.v1.model_pb2 import Api


class Lookalikes:
    def __init__(self, apis: Iterable[Api]) -> None:
        self._namespaces: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._by_parameter: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for api in sorted(apis, key=lambda api: (-api.weight, api.name.count("."), api.name)):
            stem = family(api.name)
            self._namespaces[api.name.rpartition(".")[0]].setdefault(stem, api.name)
            for parameter in _parameters(api):
                self._by_parameter[parameter].setdefault(stem, api.name)
        families = {stem for members in self._namespaces.values() for stem in members}
        self._rare = min(policy.RARE_PARAMETER_FAMILIES, len(families) // 4)

    def of(self, source: Api) -> list[str]:
        """Those spelt alike, as `isinf` and `isposinf`, and those that share a rare parameter."""
        stem, most = family(source.name), policy.LOOKALIKES
        neighbours = self._namespaces[source.name.rpartition(".")[0]]
        spelt = process.extract(
            stem, list(neighbours), scorer=fuzz.ratio, limit=most + 1, score_cutoff=policy.SPELLING
        )
        users = sorted((self._by_parameter[name] for name in _parameters(source)), key=len)
        rare = (found for found in users if len(found) <= self._rare)
        sharing = dict.fromkeys(n for found in rare for other, n in found.items() if other != stem)
        return [neighbours[other] for other, _, _ in spelt if other != stem] + list(sharing)[:most]


def _parameters(api: Api) -> list[str]:
    return sorted({p.name for signature in api.signatures for p in signature.parameters})
