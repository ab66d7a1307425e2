"""Gathers seeds from every source, with all workers."""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from deeprel.model.api import Api, ApiKind, Seed, called_api, family
from deeprel.model.expr import Arguments, Expr
from deeprel.model.finding import Status
from deeprel.model.text import Printer
from executor_svc.supervise.pool import Pool
from executor_svc.supervise.selection import varied
from executor_svc.worker.seeding import admit
from executor_svc.worker.seeding.guess import Task
from executor_svc.worker.seeding.scaling import SMALL, total_size

_SEEDS_PER_API, _MORE_MODES = 8, 8
_CALLS_PER_API = 40
_RAW_CALLS_PER_API = 10
_GUESSES = {ApiKind.CLASS: 60, ApiKind.RAW_OP: 400, ApiKind.FUNCTION: 200, ApiKind.METHOD: 200}
_KNOWN_VALUES = 8
_SIBLING_SEEDS = 10


class Progress(NamedTuple):
    step: str
    done: int
    total: int


class Scope(NamedTuple):
    """As a `HarvestRequest`."""

    apis: tuple[str, ...] = ()
    traced_only: bool = False
    part: int = 0
    parts: int = 0


class Harvest:
    def __init__(self, pool: Pool, apis: Sequence[Api], report: Callable[[Progress], None]) -> None:
        self._pool, self._report = pool, report
        self._apis = {api.name: api for api in apis if not api.skip_reason}
        self._canonical = {alias: api.name for api in apis for alias in api.aliases}
        self._seeds: dict[str, list[Seed]] = defaultdict(list)
        self._refusals: list[tuple[str, str]] = []
        self._trying: dict[str, Seed] = {}
        self._deadly: dict[str, Seed] = {}
        self._calls: list[Expr] = []
        self._tried: set[str] = set()
        self.warnings: list[str] = []

    def from_library(self, scope: Scope) -> None:
        wanted = {self._canonical.get(name, name) for name in scope.apis} or set(self._apis)
        families = {family(name) for name in wanted}
        # Relatives stay in one part, since they borrow each other's seeds.
        chosen = [
            name
            for name in self._apis
            if family(name) in families
            and zlib.crc32(_clan(name).encode()) % max(scope.parts, 1) == scope.part
        ]
        self._run("examples", chosen, -(-len(chosen) // 8))
        self._admit_pending("example", _CALLS_PER_API, families)
        raw_calls, self._calls = self._calls, []
        self._run("samples", chosen, len(chosen))
        self._admit_pending("sample", _CALLS_PER_API, families)
        if scope.traced_only:
            return
        self._calls += raw_calls
        # The second time takes the gradients of the first.
        for _ in range(2):
            self._admit_pending("replay", _RAW_CALLS_PER_API, families)
        # The second turn borrows from what the first has found.
        for turn in range(2):
            tasks = self._tasks(chosen, turn)
            self._run("guess", tasks, 60)
            self._admit_pending("replay", _RAW_CALLS_PER_API, families)
        self._admit_pending("replay", _RAW_CALLS_PER_API, families)

    def from_calls(self, calls: Sequence[Expr]) -> None:
        self._run("admit", calls, 150, "user")

    def from_script(self, path: str, seconds: float) -> None:
        events: list[admit.Event] = []
        with self._pool.worker() as worker:
            worker.discard()
            death = worker.run("script", (path, seconds), events.append, seconds=seconds)
            worker.discard()
        self._take(events)
        if death:
            how = admit.refusal(death.outcome).removeprefix("the call ")
            if death.outcome.status is Status.TIMEOUT:
                how += f": it was stopped after {seconds:.0f} s, its share of the time"
            self.warnings.append(f"{path} {how}. The calls that it made before are kept.")
        calls, self._calls = self._calls, []
        self.from_calls(calls)

    def seeds(self) -> list[Seed]:
        chosen = (
            varied(self._seeds[name], _SEEDS_PER_API, _MORE_MODES) for name in sorted(self._seeds)
        )
        return [*(seed for seeds in chosen for seed in seeds), *self._stand_ins()]

    def all_seeds(self) -> list[Seed]:
        return [*(seed for seeds in self._seeds.values() for seed in seeds), *self._stand_ins()]

    def failures(self) -> dict[str, str]:
        return {name: why for name, why in self._refusals if not self._seeds.get(name)}

    def rejected(self) -> dict[str, int]:
        return dict(Counter(why.partition(":")[0] for _, why in self._refusals))

    def _stand_ins(self) -> list[Seed]:
        """Without a seed an API would be no source, and its crash would go unreported."""
        return [seed for name, seed in sorted(self._deadly.items()) if not self._seeds.get(name)]

    def _run(self, job: str, items: Sequence[Any], chunk: int, origin: str = "") -> None:
        """Events are taken in the order of the items, however the workers share them."""

        def run_chunk(part: Sequence[Any]) -> list[admit.Event]:
            with self._pool.worker() as worker:
                # A fresh child knows the catalog, and none is fit for use after seeding.
                worker.discard()
                events = worker.collect(job, (list(part), origin) if origin else list(part))
                worker.discard()
            return events

        parts = [items[start : start + chunk] for start in range(0, len(items), max(chunk, 1))]
        step = f"{origin} calls" if origin else job
        self._report(Progress(step, 0, len(items)))
        with ThreadPoolExecutor(self._pool.size) as threads:
            for number, events in enumerate(threads.map(run_chunk, parts), 1):
                self._take(events)
                self._report(Progress(step, min(number * chunk, len(items)), len(items)))

    def _take(self, events: Iterable[admit.Event]) -> None:
        for kind, first, *rest in events:
            if kind == admit.SEED:
                self._seeds[first.api].append(first)
            elif kind == admit.CALL:
                self._calls.append(first)
            elif kind == admit.REFUSED:
                self._refusals.append((first, rest[0]))
                if (last := self._trying.pop(first, None)) and rest[0] == admit.CRASHED:
                    self._deadly.setdefault(first, last)
            elif kind == admit.TRYING:
                self._trying[first.api] = first
            else:
                self.warnings.append(first)

    def _admit_pending(self, origin: str, limit: int, families: set[str]) -> None:
        """Admits an evenly spread share of each API's distinct calls."""
        by_api: dict[str, list[Expr]] = defaultdict(list)
        for call in self._calls:
            name, outline = called_api(call), Printer().text(call)
            if name in self._apis and family(name) in families and outline not in self._tried:
                self._tried.add(outline)
                by_api[name].append(call)
        self._calls = []
        calls = [c for group in by_api.values() for c in group[:: -(-len(group) // limit)]]
        self._run("admit", calls, 400, origin)

    def _tasks(self, names: Sequence[str], turn: int) -> list[Task]:
        best = {name: varied(seeds, _SEEDS_PER_API) for name, seeds in self._seeds.items()}
        relatives: dict[str, list[str]] = defaultdict(list)
        for name in sorted(best, key=lambda name: (-len(best[name]), name)):
            for key in {family(name), _clan(name)}:
                relatives[key].append(name)
        known = _values_by_name(seed for seeds in best.values() for seed in seeds[:2])
        tasks: list[Task] = []
        for name in names:
            api, own = self._apis[name], best.get(name, [])
            lacking = not own or _only_constructs(api, own)
            near = relatives[family(name)] + (relatives[_clan(name)] if lacking else [])
            others = [other for other in dict.fromkeys(near) if other != name or lacking]
            siblings = [seed for other in others for seed in best[other]][:_SIBLING_SEEDS]
            if lacking:
                names_used = {p.name for signature in api.signatures for p in signature.parameters}
                borrowed = {key: known[key] for key in sorted(names_used) if key in known}
                tries = _GUESSES[api.kind] if turn == 0 else 0
                tasks.append((name, siblings, borrowed, tries))
            elif siblings and len(own) < _SEEDS_PER_API // 2:
                tasks.append((name, siblings, {}, 0))
        return [task for task in tasks if task[1] or task[3]]


def _clan(name: str) -> str:
    """What looser relatives share, such as `LazyConv1d`, `conv2d` and `Conv3DBackpropInput`."""
    bare = re.sub(
        r"^(lazy|resource|stateless|quantized|sparse|batch|experimental)+", "", family(name)
    )
    return "~" + re.sub(r"\dd|(copy|ex|grad|backward|withindices)$", "", bare)


def _only_constructs(api: Api, seeds: Sequence[Seed]) -> bool:
    can_be_called = api.kind is ApiKind.CLASS and len(api.signatures) > 1
    return can_be_called and not any(api.signatures[seed.signature].method for seed in seeds)


def _values_by_name(seeds: Iterable[Seed]) -> Arguments:
    """The most common small values that seeds give to each parameter name."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    values: dict[str, Expr] = {}
    for seed in seeds:
        for name, value in seed.arguments.items():
            if total_size({name: value}) <= SMALL:
                outline = Printer().text(value)
                values.setdefault(outline, value)
                counts[name][outline] += 1
    return {
        name: [values[outline] for outline, _ in count.most_common(_KNOWN_VALUES)]
        for name, count in counts.items()
    }
