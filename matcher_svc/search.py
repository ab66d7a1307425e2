"""The nearest APIs by the larger of the signature's and the summary's cosine."""

from collections import defaultdict
from collections.abc import Callable

from rapidfuzz.distance import Levenshtein

from deeprel.model.api import family
from matcher_svc.neighbour_log import Neighbours
from matcher_svc.store import Hits, Store
from matcher_svc.vectors import NO_SUMMARY, Vectors

# Beyond these digits float32 is noise, which must not decide an order.
_DIGITS = 5
_SPARE = 3


class Search:
    def __init__(self, names: list[str], vectors: Vectors, store: Store) -> None:
        self._names = names
        self._families = [family(name) for name in names]
        self._store = store
        self._summaries: list[int] = vectors.summaries.tolist()
        self._sharing: dict[int, list[int]] = defaultdict(list)
        for row, summary in enumerate(self._summaries):
            self._sharing[summary].append(row)

    def nearest(self, row: int, count: int) -> Neighbours:
        """The nearest by the larger of two scores are among the nearest by each."""
        wanted = min(count + 1, len(self._names))  # the API itself is one of them
        scores = self._by_summary(self._summaries[row], wanted)
        floor = sorted(scores.values())[-wanted] if len(scores) >= wanted else 0.0
        for other, score in _with_ties(
            lambda limit: self._store.near_signatures(row, limit, wanted, floor), wanted, floor
        ):
            scores[other] = max(score, scores.get(other, 0.0))
        scores.pop(row, None)
        order = sorted(scores, key=lambda other: (-scores[other], *self._distance(row, other)))
        return [(self._names[other], scores[other]) for other in order[:count]]

    def _by_summary(self, summary: int, wanted: int) -> dict[int, float]:
        if summary == NO_SUMMARY:
            return {}
        hits = _with_ties(lambda limit: self._store.near_summaries(summary, limit), wanted, 0.0)
        return {row: score for other, score in hits for row in self._sharing[other]}

    def _distance(self, row: int, other: int) -> tuple[float, int, str]:
        return (
            Levenshtein.normalized_distance(self._families[row], self._families[other]),
            Levenshtein.distance(self._names[row], self._names[other]),
            self._names[other],
        )


def _with_ties(query: Callable[[int], Hits], wanted: int, floor: float) -> Hits:
    """The best hits and all that tie with the last, since Qdrant breaks ties in no fixed way."""
    limit = wanted + _SPARE
    while True:
        hits = [(point, min(round(score, _DIGITS), 1.0)) for point, score in query(limit)]
        least = max(floor, hits[wanted - 1][1] if len(hits) >= wanted else 0.0, 10**-_DIGITS)
        if len(hits) < limit or hits[-1][1] < least:
            return [hit for hit in hits if hit[1] >= least]
        limit *= 4
