"""How the suites divide the time: more for one that still finds bugs, less for one that is dry."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from coordinator.campaign import policy
from deeprel.v1.model_pb2 import IMPACT_HIGH, IMPACT_MEDIUM

_WORTH: dict[int, float] = {IMPACT_HIGH: 1.0, IMPACT_MEDIUM: 0.3}


@dataclass
class _Recent:
    """Both fade as the campaign goes on."""

    seconds: float = 0.0
    worth: float = 0.0


class Shares:
    def __init__(self) -> None:
        self._recent = {suite: _Recent() for suite in policy.SUITE_SHARES}
        self._fixed = dict(policy.SUITE_SHARES)
        self._least: dict[str, float] = {}

    def note_first_pass(self, suite: str, is_under_way: bool) -> None:
        """What has not been tried yet cannot have run dry."""
        self._least[suite] = policy.FIRST_PASS_FACTOR if is_under_way else 0.0

    def note_second_round(self, suite: str) -> None:
        self._fixed[suite] = policy.SUITE_SHARES[suite] * policy.LATER_ROUNDS_SHARES[suite]

    def note_time(self, suite: str, seconds: float, workers: int) -> None:
        kept = 0.5 ** (seconds / workers / policy.YIELD_HALF_LIFE_SECONDS)
        for recent in self._recent.values():
            recent.seconds *= kept
            recent.worth *= kept
        self._recent[suite].seconds += seconds

    def note_bug(self, suite: str, impact: int) -> None:
        """Only for the first that shows its cause."""
        self._recent[suite].worth += _WORTH.get(impact, 0.0)

    def in_order(self, suites: Iterable[str], running: Mapping[str, float]) -> list[str]:
        """The furthest behind its share comes first. `running` has the seconds under way."""

        def served(suite: str) -> float:
            return (self._recent[suite].seconds + running.get(suite, 0.0)) / self._share(suite)

        return sorted(suites, key=served)

    def _share(self, suite: str) -> float:
        seconds = sum(recent.seconds for recent in self._recent.values())
        worth = sum(recent.worth for recent in self._recent.values())
        own, doubt = self._recent[suite], policy.YIELD_DOUBT
        expected = worth * own.seconds / seconds if seconds else 0.0
        factor = (own.worth + doubt) / (expected + doubt)
        most = policy.MOST_YIELD_FACTOR
        return self._fixed[suite] * min(max(factor, 1 / most, self._least.get(suite, 0.0)), most)
