"""Gets a target ready for fuzzing: its catalog, its seeds and the matcher's index."""

import contextlib
import fnmatch
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from coordinator.campaign import policy
from coordinator.campaign.catalog import Catalog, set_seeds
from coordinator.campaign.context import Context
from coordinator.campaign.counterparts import list_counterparts
from coordinator.campaign.index import Index, index_request
from coordinator.campaign.references import list_references
from coordinator.campaign.seeds import by_content, choose_seeds
from coordinator.campaign.selection import import_warnings, select_sources, skip_apis, split_aliases
from coordinator.campaign.settings import CALLS, chosen_suites
from coordinator.campaign.user_seeds import admit
from coordinator.cluster.request import Request
from coordinator.errors import NothingToCompare
from coordinator.inputs import SeedInput, apply_docs
from coordinator.store.tables import ApiRow
from deeprel.model import api as model
from deeprel.v1.executor_pb2 import HarvestRequest, HarvestResponse, ListApisRequest
from deeprel.v1.model_pb2 import Api, Seed
from deeprel.wire import from_proto, to_proto


class Preparation:
    def __init__(self, context: Context, inputs: dict[Path, SeedInput]) -> None:
        self._context = context
        self._inputs = inputs
        self._calls = context.calls
        self._settings = context.campaign.settings
        self._stats = context.campaign.stats
        self._limit = policy.PAPER_SEEDS_PER_API if self._settings.paper else policy.SEEDS_PER_API
        self._index_was_cached = True

    def run(self) -> tuple[Catalog, Index | None]:
        started = time.monotonic()
        try:
            return self._reload() if self._stats.round else self._prepare()
        finally:
            self._stats.preparation_seconds += time.monotonic() - started

    def _reload(self) -> tuple[Catalog, Index | None]:
        catalog = Catalog(self._context.journal.load(ApiRow), self._stats, self._limit)
        with self._on_top_unless_cached():
            return catalog, self._finish_index(self._start_index(catalog.apis.values()))

    def _prepare(self) -> tuple[Catalog, Index | None]:
        with self._on_top_unless_cached():
            listed = self._list_apis()
            for pattern in skip_apis(listed, self._settings.skip):
                self._context.warn(f"--skip {pattern} matches no API.")
            for warning in import_warnings(listed):
                self._context.warn(warning)
            # The executor knows an API by its main name, even if its aliases are split off.
            main_names = {name: api.name for api in listed for name in (api.name, *api.aliases)}
            apis = split_aliases(listed) if self._settings.paper else listed
            selected = select_sources(apis, self._settings.apis, self._settings.member > 0)
            for pattern in self._settings.apis:
                if not fnmatch.filter(main_names, pattern):
                    self._context.warn(f"--api {pattern} matches no API of this target.")
            wanted = {main_names[name] for name in selected}

            indexing = self._start_index(apis)
            harvested, failures = self._harvest(wanted, indexing)
            index = self._finish_index(indexing)
        unwanted = {name for name, main in main_names.items() if main not in wanted}
        admitted = admit(self._context, self._inputs, unwanted if self._settings.apis else ())

        own, found = _by_api(by_content(admitted)), _by_api(harvested)
        rows = []
        for api in apis:
            # An alias that the user asked for by name is not left to be covered by iteration.
            lender = (
                main_names[api.name] if self._settings.apis and api.name in selected else api.name
            )
            seeds = choose_seeds(own[api.name] or own[lender], found[lender], self._limit)
            rows.append(self._row(api, api.name in selected, seeds, failures.get(lender, "")))
        if not self._context.described.backends:
            _require_a_source(rows)
        for row in rows:
            self._context.journal.add(row)
        self._stats.round = 1
        return Catalog(rows, self._stats, self._limit), index

    def _row(self, api: Api, selected: bool, seeds: list[Seed], failure: str) -> ApiRow:
        row = ApiRow(
            campaign=self._context.campaign.id,
            name=api.name,
            selected=selected,
            api=api.SerializeToString(),
            # PostgreSQL refuses NUL in text, and a library's message can hold anything.
            harvest_failure=failure.replace("\0", "\\x00"),
        )
        if seeds and not api.skip_reason:
            seeds.sort(key=lambda seed: seed.origin == model.DEADLY)
            set_seeds(row, [_renamed(seed, api.name) for seed in seeds])
            row.seeded_round = 0
            row.covered_round = None if seeds[0].origin == model.DEADLY else 0
        return row

    def _list_apis(self) -> list[Api]:
        self._context.enter_phase("listing APIs")
        pieces = self._calls.ask(self._calls.executors, "ListApis", ListApisRequest())
        apis = [api for piece in pieces for api in piece.apis]
        if not self._settings.docs_path:
            return apis
        self._context.enter_phase("reading the documentation")
        plain = [from_proto(api, model.Api) for api in apis]
        return [to_proto(api, Api) for api in apply_docs(Path(self._settings.docs_path), plain)]

    def _start_index(self, apis: Iterable[Api]) -> Request | None:
        """Only calls have partners."""
        if CALLS not in chosen_suites(self._settings):
            return None
        context = self._context
        context.references = list_references(context)
        context.counterparts, warnings = list_counterparts(self._calls, self._settings.against)
        for warning in warnings:
            context.warn(warning)
        theirs = (api for other in context.counterparts for api in other.apis.values())
        request = index_request([*apis, *context.references, *theirs])
        return self._calls.start(self._calls.matcher, "BuildIndex", request)

    def _finish_index(self, indexing: Request | None) -> Index | None:
        if indexing is None:
            return None
        self._context.enter_phase("indexing APIs")
        response = self._calls.result(indexing)
        self._index_was_cached = response.cached
        return Index(self._calls, indexing.message, response.index)

    def _harvest(
        self, wanted: set[str], indexing: Request | None
    ) -> tuple[list[Seed], dict[str, str]]:
        if self._settings.only_seeds or self._context.described.backends:
            return [], {}
        self._context.enter_phase("finding seeds")
        settings, executors = self._settings, self._calls.executors
        # The seeds depend a little on the parts, so a repeatable campaign has one.
        is_whole = settings.apis or settings.cases
        parts = 1 if is_whole else min(len(executors.ready), policy.MOST_HARVEST_PARTS) or 1
        request = partial(
            HarvestRequest, apis=sorted(wanted) if settings.apis else [], traced_only=settings.paper
        )
        harvests = [
            self._calls.start(executors, "Harvest", request(part=part, parts=parts))
            for part in range(parts)
        ]
        pieces = [piece for harvest in harvests for piece in self._await(harvest, indexing)]
        seeds = [seed for piece in pieces for seed in piece.seeds]
        if parts > 1:
            # One part guesses for an API of which another has seen a real call.
            seeds.sort(key=lambda seed: (seed.origin == model.DEADLY, seed.origin == "guess"))
        seeded = {seed.api for seed in seeds if seed.origin != model.DEADLY}
        failures = (item for piece in pieces for item in piece.failures.items())
        return seeds, {name: why for name, why in failures if name not in seeded}

    def _await(self, harvest: Request, indexing: Request | None) -> list[HarvestResponse]:
        while not harvest.done.wait(policy.PROGRESS_SECONDS):
            for last in harvest.pieces[-1:]:
                if last.step:
                    self._context.enter_phase(f"finding seeds: {last.step}", last.done, last.total)
            if indexing and indexing.done.is_set():
                # A missing model is reported now, and not after minutes of harvesting.
                self._calls.result(indexing)
        return list(self._calls.result(harvest))

    @contextlib.contextmanager
    def _on_top_unless_cached(self) -> Iterator[None]:
        started = time.monotonic()
        try:
            yield
        finally:
            allowed = policy.CACHED_PREPARATION_SECONDS if self._index_was_cached else 0.0
            self._stats.uncached_seconds += max(time.monotonic() - started - allowed, 0.0)


def _by_api(seeds: Iterable[Seed]) -> defaultdict[str, list[Seed]]:
    grouped = defaultdict(list)
    for seed in seeds:
        grouped[seed.api].append(seed)
    return grouped


def _renamed(seed: Seed, name: str) -> Seed:
    if seed.api != name:
        seed = Seed.FromString(seed.SerializeToString())
        seed.api = name
    return seed


def _require_a_source(rows: list[ApiRow]) -> None:
    selected = [row for row in rows if row.selected]
    if not any(row.seeds for row in selected):
        why = next((f" {r.name}: {r.harvest_failure}" for r in selected if r.harvest_failure), "")
        raise NothingToCompare(
            f"None of the chosen APIs has a seed. Give a call of one with --seeds.{why}"
        )
