"""One round of the suite `accuracy` on one API."""

import numpy as np

from deeprel.model.api import Trait
from deeprel.model.jobs import StudyRequest, StudyResponse
from executor_svc.accuracy import reductions
from executor_svc.accuracy.elementwise import Elementwise
from executor_svc.accuracy.pairing import pair
from executor_svc.accuracy.references import References
from executor_svc.accuracy.search import Search
from executor_svc.accuracy.tally import Tally
from executor_svc.accuracy.usage import usages
from executor_svc.examine.library import Library
from executor_svc.supervise.workers import Worker
from executor_svc.worker.oracle.checks import UNREPEATABLE


def study_accuracy(
    library: Library,
    references: References,
    worker: Worker,
    request: StudyRequest,
    at_own_input: bool = False,
    with_derivatives: bool = True,
) -> StudyResponse:
    """With `at_own_input`, it reports only what is wrong for the arguments of the seeds."""
    assert request.accuracy_of
    api, seeds = request.accuracy_of.api, request.accuracy_of.seeds
    tally, seed = Tally(library, api, worker), (request.random_seed % 2**63, request.round)
    # Another name for a function, or the raw op behind it, has the same derivative.
    with_derivatives &= at_own_input or {Trait.ALIAS, Trait.INTERNAL}.isdisjoint(api.traits)
    turn = None if at_own_input else request.round
    done: set[object] = set()
    found: dict[object, reductions.Reduction] = {}
    with np.errstate(all="ignore"):
        for usage in usages(api, seeds) if UNREPEATABLE.isdisjoint(api.traits) else ():
            if pairing := pair(worker, references, usage):
                if (
                    key := (pairing.formula.name, *map(usage.is_tensor, usage.operands))
                ) not in done:
                    done.add(key)
                    search = Search(worker, references, pairing, seed, at_own_input)
                    Elementwise(tally, search, pairing).run(with_derivatives, turn)
                continue
            for reduction in reductions.recognise(worker, references, usage):
                found.setdefault((reduction.name, reduction.is_outer), reduction)
        reductions.measure(tally, worker, references, list(found.values()), seed, at_own_input)
    return tally.response()
