"""One signature of an API, with what its seeds show."""

from dataclasses import dataclass
from functools import cached_property

from deeprel.model.api import Api, Parameter, Passing, Seed
from deeprel.model.expr import Expr, kind_of

# These say where a result goes and what it is called, not what is computed.
_INCIDENTAL = ("out", "name")


@dataclass(frozen=True)
class SeededApi:
    api: Api
    seeds: tuple[Seed, ...] = ()

    @cached_property
    def sides(self) -> list["Side"]:
        return [Side(self, index) for index in range(len(self.api.signatures))]


class Side:
    def __init__(self, owner: SeededApi, index: int) -> None:
        self.api = owner.api
        self.index = index
        self.signature = owner.api.signatures[index]
        self.seeds = [seed for seed in owner.seeds if seed.signature == index]
        self.by_name = {p.name: p for p in self.signature.parameters}

    def values(self, name: str) -> list[Expr]:
        return [seed.arguments[name] for seed in self.seeds if name in seed.arguments]

    @cached_property
    def operands(self) -> list[Parameter]:
        """What a relation can map, in a function's order: an instance's inputs come first."""
        mappable = [p for p in self.signature.parameters if p.required or p.name not in _INCIDENTAL]
        return sorted(mappable, key=lambda p: not p.on_instance)

    @cached_property
    def seen_kinds(self) -> dict[str, set[str]]:
        return {name: set(map(kind_of, self.values(name))) for name in self.by_name}

    @cached_property
    def kinds(self) -> dict[str, set[str]]:
        """Those seen, or else those that the signature declares or its default has."""
        kinds = {}
        for name, p in self.by_name.items():
            declared = {f"{k}[]" if is_variadic(p) and "[" not in k else k for k in p.kinds}
            known = self.seen_kinds[name] - {"none"} or declared or {kind_of(p.default)}
            kinds[name] = known - {"none"}
        return kinds

    @cached_property
    def needed(self) -> set[str]:
        """A relation that ignored one of these parameters would apply to no seed."""
        return {p.name for p in self.operands if p.required or self._always_set(p)}

    def _always_set(self, p: Parameter) -> bool:
        values = self.values(p.name)
        at_default = p.default_known and p.default in values
        return 0 < len(values) == len(self.seeds) and not at_default


def is_variadic(parameter: Parameter) -> bool:
    return parameter.passing is Passing.VARIADIC


def is_wanted(parameter: Parameter) -> bool:
    """Formally `*args` may stay empty, but few calls make sense that way."""
    return parameter.required or is_variadic(parameter)
