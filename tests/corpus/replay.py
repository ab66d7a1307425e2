"""Puts a stored case before the real judge, with the seeds and relations of a campaign."""

import contextlib
from dataclasses import dataclass

import numpy as np

from deeprel.model import jobs
from deeprel.model.api import called_api, plain_call
from deeprel.model.expr import Tensor, kind_of, substitute
from deeprel.model.finding import Disagreement, Fault, Finding, Level, Status
from deeprel.model.relation import REFERENCE, RelationKind, TwinStyle
from executor_svc.worker.run.evaluate import without_unset
from executor_svc.worker.seeding.binding import bindings
from executor_svc.worker.values import arrays
from tests.corpus.calls import parse_call
from tests.executor.harness import executor

# Whether these show depends on the heap, so only the judge's own attempts can tell.
BY_CHANCE = (Fault.CRASH, Fault.UNSTABLE, Fault.HANG)
_GONE = "did not recur"
_CALL_SECONDS = 60


@dataclass(frozen=True)
class Result:
    """One of the three is set."""

    finding: Finding | None = None
    # Why the case proves nothing on this machine.
    skipped: str = ""
    # Why a campaign would never compare the two sides.
    unrelated: str = ""

    @property
    def level(self):
        return self.finding.level if self.finding else Level.NOISE


@contextlib.contextmanager
def replaying(library, cases, **environment):
    with executor(library, "--workers", "1", **environment) as started:
        yield Replayer(started, cases)


class Replayer:
    def __init__(self, executor, cases):
        self._executor, self.apis = executor, executor.apis
        self._canonical = {a: api.name for api in executor.apis.values() for a in api.aliases}
        self._twins = {twin.form: twin for twin in executor.twin_forms}
        self._verified, self._results = {}, {}
        names = {called_api(parse_call(case.call)) for case in cases}
        names |= {case.partner for case in cases if case.partner}
        executor.harvest(*sorted(executor.apis.keys() & set(map(self._name, names))))

    def result(self, case):
        if case.name not in self._results:
            self._results[case.name] = self._replay(case)
        return self._results[case.name]

    def _name(self, alias):
        return self._canonical.get(alias, alias)

    def _replay(self, case):
        call = parse_call(case.call)
        api = self.apis[self._name(called_api(call))]
        fitting = list(bindings(api, call))
        if not fitting:
            raise ValueError(f"{case.call} fits no signature of {api.name}")
        if case.twin and case.twin.partition(":")[0] not in self._twins:
            raise ValueError(f"{case.twin} is none of the twin forms {', '.join(self._twins)}")
        source, seeds, relations, candidates = self._verify(api, case)
        (signature, arguments), relation = fitting[0], None
        if case.twin or case.partner:
            if not seeds:
                raise ValueError(f"the harvest has no seed of {api.name}, so give the case one")
            # A side that fails by itself is examined even if its relation is never verified.
            offered = relations if case.compares else (*relations, *candidates)
            wanted = [relation for relation in offered if self._is_wanted(relation, case)]
            choices = [(fit, r) for fit in fitting for r in wanted if r.signature == fit[0]]
            if not choices:
                return Result(unrelated=f"no relation with {case.twin or case.partner} holds")
            (signature, arguments), relation = choices[0]
        seed = _nearest([s.arguments for s in seeds if s.signature == signature], arguments)
        on_right = relation is not None and not case.compares
        found = Disagreement("", case.fault, signature, arguments, seed, (), relation, on_right)
        outcomes = self._outcomes(source, found)
        if outcomes and (absence := _absence(case.fault, outcomes)):
            return Result(skipped=f"on this machine, {absence}")
        finding = self._executor.examine(jobs.ExamineRequest(source, found, relations, seeds=seeds))
        is_gone = finding.level is Level.NOISE and finding.category == _GONE
        # What the documentation promises is the same on every machine.
        if is_gone and not outcomes and case.fault is not Fault.DOC:
            return Result(skipped="on this machine, the fault does not recur")
        return Result(finding)

    def _verify(self, api, case):
        key = api.name, case.partner, case.seed
        if key not in self._verified:
            own = self._executor.admit(parse_call(case.seed))[0] if case.seed else []
            if case.seed and not own:
                raise ValueError(f"the seed {case.seed} is no valid call")
            seeds = (*own, *self._executor.seeds.get(api.name, ()))
            partners = [self._name(case.partner)] if case.partner else []
            twins = {twin.twin for twin in self._twins.values()}
            self._verified[key] = api, seeds, (), ()
            if seeds:
                source, held = self._executor.verify(api.name, *partners, twins=twins, seeds=seeds)
                candidates = self._executor.propose(api.name, *partners, twins=twins, seeds=seeds)
                self._verified[key] = source, seeds, held.relations, candidates
        return self._verified[key]

    def _is_wanted(self, relation, case):
        if case.fault is Fault.VALUE and relation.kind is not RelationKind.VALUE:
            return False
        if case.twin:
            return relation.form == case.twin
        return not relation.twin and relation.partner == self._name(case.partner)

    def _outcomes(self, source, found):
        """How the sides end, without the judge. Empty where plain calls cannot show the fault."""
        relation = found.relation
        twin = relation and self._twins.get(relation.form.partition(":")[0])
        if found.fault in (*BY_CHANCE, Fault.DOC) or (twin and twin.style is TwinStyle.SETTING):
            return []
        if relation and relation.origin == REFERENCE:
            return []
        sides = [(relation and relation.left) or plain_call(source, found.signature)]
        sides += [relation.right] if relation else []
        given = {**(relation.defaults if relation else {}), **found.arguments}
        calls = [substitute(without_unset(side, given), given) for side in sides]
        return self._executor.run(*calls, seconds=_CALL_SECONDS)


def _absence(fault, outcomes):
    """Why these outcomes do not show the fault, or "" if they do."""
    statuses = {outcome.status for outcome in outcomes}
    if fault is Fault.INTERNAL_ASSERT:
        return "" if Status.INTERNAL_ASSERT in statuses else "it trips no assert"
    if fault is Fault.STATUS:
        return "" if len(statuses) > 1 else f"both sides end in {outcomes[0].status.value}"
    for outcome in outcomes:
        if outcome.status is not Status.SUCCESS:
            return f"a side ends in {outcome.status.value}: {outcome.message}"
    agree = fault is Fault.VALUE and _agree(*(outcome.value for outcome in outcomes))
    return "both sides agree" if agree else ""


def _nearest(seeds, arguments):
    def outline(value):
        return (value.dtype, len(value.shape)) if type(value) is Tensor else kind_of(value)

    def distance(seed):
        shared = seed.keys() & arguments.keys()
        unlike = sum(outline(seed[name]) != outline(arguments[name]) for name in shared)
        return 2 * len(seed.keys() ^ arguments.keys()) + unlike

    return min(seeds, key=distance, default={})


def _agree(left, right):
    """To the last few bits. This is stricter than the judge, and shares no code with it."""
    if type(left) in (list, tuple) and type(right) in (list, tuple):
        return len(left) == len(right) and all(map(_agree, left, right))
    if type(left) is not Tensor or type(right) is not Tensor or left.shape != right.shape:
        return repr(left) == repr(right)
    if arrays.category(left.dtype) != arrays.category(right.dtype):
        return False
    if not arrays.is_inexact(left.dtype):
        return left.data == right.data
    error = 4 * max(arrays.float_limits(side.dtype)[0] for side in (left, right))
    first, second = arrays.to_array(left), arrays.to_array(right)
    return np.allclose(first, second, rtol=error, atol=0, equal_nan=True)
