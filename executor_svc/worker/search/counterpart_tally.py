"""The evidence that a function of another library is the source's counterpart."""

from __future__ import annotations

from deeprel.model.api import family
from deeprel.model.expr import Expr
from deeprel.model.finding import Outcome
from executor_svc.worker.generate.varied import Input
from executor_svc.worker.oracle.classes import input_classes
from executor_svc.worker.oracle.compare import difference, exceeds_the_other_dtype, is_informative
from executor_svc.worker.oracle.conflict import Conflict
from executor_svc.worker.oracle.envelope import is_rounding
from executor_svc.worker.oracle.pair import Pair
from executor_svc.worker.search.tally import Tally
from executor_svc.worker.values.arguments import tensors_of

# Each new shape may cost the other library a compilation.
_SEEDS_AGREED = 3
# Where libraries choose their own answers, though no class of input describes it.
_EDGES = (":halves", ":whole", ":zeros", ":large")
_AGREED_FOR_EACH_DISPUTE = 3
# Without a name in common, it takes so many different results that are not just the input again.
_TELLING_RESULTS = 5


class CounterpartTally(Tally):
    """A namesake may differ by convention. Any other function must always agree."""

    def __init__(self, pair: Pair, by_value: bool) -> None:
        super().__init__(pair, by_value, paper=False, twin_runs=None)
        names = (pair.api.name, *pair.api.aliases)
        self._is_namesake = family(pair.relation.partner) in map(family, names)
        self._agreeing: list[object] = []
        self._varied: object = None
        self._results: list[Expr] = []

    def wants(self, given: Input) -> bool:
        """A few seeds, and then the varied forms of one that agreed."""
        if not given.change:
            return self.seeds_agreed < _SEEDS_AGREED or not self._is_namesake
        if self._varied is None and any(given.seed is seed for seed in self._agreeing):
            self._varied = given.seed
        return given.seed is self._varied

    def add_success(self, given: Input, left: Outcome, right: Outcome, seconds: float) -> None:
        self.succeeded += 1
        self._seconds = min(self._seconds, seconds)
        found = self._pair.compare(given.arguments, left, right)
        if found is None:
            if is_informative(left.value) and not exceeds_the_other_dtype(left.value, right.value):
                self._add_agreement(given, left.value)
        elif is_rounding(Conflict(self._pair, given.arguments, found)):
            pass
        elif self._may_be_convention(given):
            self.disputed.append((given, found.symptom))
        else:
            self.differed += 1

    def is_settled(self, seeds_done: bool, is_hurried: bool) -> bool:
        if self.differed or not self._by_value:
            return True
        return not self.seeds_agreed and seeds_done

    def holds_by_value(self) -> bool:
        # One that rejects many seeds is a special case, as `scalar_mul` is of `mul`.
        is_general = self.seeds_agreed >= _AGREED_FOR_EACH_DISPUTE * self.seeds_refused
        is_told = self._is_namesake or (is_general and len(self._results) >= _TELLING_RESULTS)
        is_usual = self.agreed >= max(2, _AGREED_FOR_EACH_DISPUTE * len(self.disputed))
        return bool(self.seeds_agreed) and not self.differed and is_told and is_usual

    def _rejected_class(self, change: str) -> str:
        name, _, kind = change.partition(":")
        return kind.removeprefix("dtype-") if name == "*" else f"some `{name}`"

    def _add_agreement(self, given: Input, result: Expr) -> None:
        self.agreed += 1
        if not given.change:
            self.seeds_agreed += 1
            self._agreeing.append(given.seed)
        known = (*self._results, *tensors_of(given.arguments))
        if len(self._results) < _TELLING_RESULTS and all(difference(result, k) for k in known):
            self._results.append(result)

    def _may_be_convention(self, given: Input) -> bool:
        api, signature = self._pair.api, given.seed.signature
        classes = input_classes(api, signature, given.arguments)
        if given.change:
            classes -= input_classes(api, signature, given.seed.arguments)
        return self._is_namesake and (bool(classes) or given.change.endswith(_EDGES))
