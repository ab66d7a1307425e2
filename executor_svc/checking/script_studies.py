"""Holds the calls that a script makes against true values, and their APIs against the laws."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from deeprel.model.api import Api, Ingredient, Seed, called_api
from deeprel.model.check import CheckedApi, CheckReport
from deeprel.model.expr import Call, map_tensors, tensors_in
from deeprel.model.jobs import StudyRequest, StudyResponse
from executor_svc.accuracy.references import References
from executor_svc.accuracy.study import study_accuracy
from executor_svc.checking.script_calls import calls_by_api, seeds_of
from executor_svc.examine.library import Library
from executor_svc.laws.study import study_law
from executor_svc.supervise.workers import Worker
from executor_svc.worker.values import arrays

_DIFFERENTIATES = re.compile(r"grad|backward|[jv]vp|vjp|jac|hessian")
_NAMES_DOUBLE = re.compile(r"float64|x64|double")
_LAW_ROUNDS = 4


def against_true_values(
    library: Library, references: References, worker: Worker, calls: Sequence[Call], source: str
) -> Iterator[CheckReport]:
    """Only an error at the script's own input counts. The search gives its range."""
    dtype = "float64" if _NAMES_DOUBLE.search(source) else "float32"
    catalog, differentiates = library.catalog(), bool(_DIFFERENTIATES.search(source))
    for name, own in calls_by_api(library, calls).items():
        api = catalog[name]
        for seed in seeds_of(api, own):
            request = StudyRequest(Ingredient(api, (_with_tensors(seed, dtype),)))
            response = study_accuracy(
                library,
                references,
                worker,
                request,
                at_own_input=True,
                with_derivatives=differentiates,
            )
            yield _as_report(api.name, response)


def against_laws(library: Library, worker: Worker, calls: Sequence[Call]) -> Iterator[CheckReport]:
    """A law draws its own input, so what it finds is a lead."""
    catalog = library.catalog()
    apis: list[Api] = [catalog[name] for name in map(called_api, calls[::-1]) if name in catalog]
    laws = {
        law.name: api
        for api in apis
        for law in library.laws
        if {api.name, *api.aliases} & set(law.apis[:1])
    }
    for name, api in laws.items():
        for number in range(_LAW_ROUNDS):
            response = study_law(
                library, worker, StudyRequest(law=name, round=number), as_lead=True
            )
            if response.findings:
                break
        yield _as_report(api.name, response)


def _with_tensors(seed: Seed, dtype: str) -> Seed:
    """TensorFlow and JAX also take numbers and variables."""
    arguments = map_tensors(seed.arguments, lambda tensor: replace(tensor, form=""))
    if not tensors_in(list(arguments.values())):
        floats = {name: x for name, x in arguments.items() if type(x) is float}
        arguments = arguments | {
            n: arrays.from_array(np.array(x), dtype) for n, x in floats.items()
        }
    return replace(seed, arguments=arguments, result_kind="tensor")


def _as_report(name: str, response: StudyResponse) -> CheckReport:
    counts = response.counts
    checked = CheckedApi(name, counts.cases, counts.valid_cases, response.compared)
    return CheckReport(
        response.findings,
        response.relations,
        response.gaps,
        counts.pair_tests,
        # Most of what it has dismissed lies at other input than the script's.
        {},
        (checked,) * bool(counts.cases),
    )
