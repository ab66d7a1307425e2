"""Chooses the functions of other libraries that a source may be the same as."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from coordinator.campaign import policy
from coordinator.campaign.calls import Calls
from coordinator.errors import Refusal
from deeprel.model.api import Trait, family
from deeprel.v1.executor_pb2 import ListApisRequest
from deeprel.v1.model_pb2 import API_KIND_FUNCTION, Api
from deeprel.v1.synth_pb2 import OtherLibrary

_UNFIT = {
    *(Trait.RANDOM, Trait.UNINITIALISED, Trait.STATEFUL, Trait.LAYOUT),
    *(Trait.IN_PLACE, Trait.INTERNAL, Trait.ADDED),
}


def portable(apis: Collection[Api]) -> dict[str, Api]:
    """A library's functions that many use, and whose results follow from their arguments."""
    least = policy.COUNTERPART_WEIGHT_SHARE * max(api.weight for api in apis if not api.skip_reason)
    functions = (api for api in apis if api.kind == API_KIND_FUNCTION and not api.skip_reason)
    fit = [api for api in functions if _UNFIT.isdisjoint(api.traits)]
    namespaces = {_namespace(api) for api in fit if api.weight >= least}
    # An alias has little weight, but is often the very name that other libraries use.
    return {
        api.name: api
        for api in fit
        if api.weight >= least or (Trait.ALIAS in api.traits and _namespace(api) in namespaces)
    }


def _namespace(api: Api) -> str:
    return api.name.rpartition(".")[0]


class Counterparts:
    """The catalog of one other library."""

    def __init__(self, library: str, apis: Collection[Api]) -> None:
        self.library = library
        self.apis = portable(apis)
        self._permute = next(
            (n for n, api in self.apis.items() if Trait.PERMUTES in api.traits), ""
        )
        self._families: defaultdict[str, list[str]] = defaultdict(list)
        for api in self.apis.values():
            for stem in dict.fromkeys(map(family, (api.name, *api.aliases))):
                self._families[stem].append(api.name)

    def of(self, source: Api, neighbours: Sequence[str]) -> OtherLibrary:
        """Its namesakes, then names that extend or shorten its own, then the nearest others."""
        stems = dict.fromkeys(map(family, (source.name, *source.aliases)))
        path = set(source.name.split("."))

        def standing(name: str) -> tuple[int, float, int, str]:
            return -len(path & {*name.split(".")}), -self.apis[name].weight, name.count("."), name

        namesakes = sorted({n for s in stems for n in self._families.get(s, ())}, key=standing)
        near = (family(name) for name in neighbours if name in self.apis)
        others = [
            *self._spelt_alike(family(source.name))[: policy.COUNTERPARTS],
            *[stem for stem in dict.fromkeys(near) if stem not in stems][: policy.COUNTERPARTS],
        ]
        chosen = namesakes[: policy.COUNTERPARTS]
        chosen += [min(self._families[stem], key=standing) for stem in others]

        def use(api: Api) -> tuple[float, int]:
            """A further word, as in `scalar_mul`, tends to name a special case."""
            factor = policy.NAMESAKE_FACTOR if api.name in namesakes else 1
            return api.weight * factor, -api.name.rpartition(".")[2].count("_")

        # The first that holds is kept, and `reduce_sum` is of more use than `experimental.sum`.
        apis = sorted(map(self.apis.__getitem__, dict.fromkeys(chosen)), key=use, reverse=True)
        return OtherLibrary(library=self.library, apis=apis, permute=self._permute)

    def _spelt_alike(self, stem: str) -> list[str]:
        """Such as `multiply` for `mul`, and `reduce_sum` for `sum`."""

        def is_part(short: str, long: str) -> bool:
            is_long_enough = policy.LEAST_FACTOR <= len(short) < len(long)
            return is_long_enough and (long.startswith(short) or long.endswith(short))

        def has_word(other: str) -> bool:
            return any(name.endswith(f"_{stem}") for name in self._families[other])

        alike = (other for other in self._families if is_part(stem, other) or is_part(other, stem))
        return sorted(alike, key=lambda s: (not has_word(s), abs(len(s) - len(stem)), s))


def list_counterparts(
    calls: Calls, libraries: Iterable[str]
) -> tuple[list[Counterparts], list[str]]:
    """The catalogs, and a warning for each library that cannot be used."""
    asked = {
        library: calls.start(calls.executors, "ListApis", ListApisRequest(peer=library))
        for library in libraries
    }
    found, warnings = [], []
    for library, request in asked.items():
        try:
            pieces = calls.result(request)
        except Refusal as refusal:
            warnings.append(f"Nothing is compared with {library}. {refusal}")
        else:
            found.append(Counterparts(library, [api for piece in pieces for api in piece.apis]))
    return found, warnings
