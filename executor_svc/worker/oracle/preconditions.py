"""Finds the adapter's rules for an API, and applies its preconditions to a call."""

from __future__ import annotations

import functools
import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from deeprel.model.expr import Arguments, Tensor
from executor_svc.worker.run.adapter import Adapter
from executor_svc.worker.run.rules import Precondition, Rules

_WILDCARD = re.compile(r"[*?[]")


@functools.lru_cache(512)
def rules_for(adapter: Adapter, api: str) -> Rules:
    def matches(globs: str) -> bool:
        # Compiling each glob would take a new child longer than its job.
        likely = (glob for glob in globs.split() if api.startswith(_WILDCARD.split(glob)[0]))
        return any(fnmatchcase(api, glob) for glob in likely)

    rules = adapter.rules
    return Rules(
        tuple(rule for rule in rules.preconditions if matches(rule.apis)),
        tuple(rule for rule in rules.freedoms if matches(rule.apis)),
        tuple(rule for rule in rules.waivers if api in rule.apis.split()),
    )


def broken(adapter: Adapter, api: str, arguments: Arguments) -> Iterator[tuple[str, Precondition]]:
    """Each with the parameter that breaks it."""
    for precondition in rules_for(adapter, api).preconditions:
        for name in _parameters(precondition, arguments):
            if not precondition.requirement.holds(arguments[name], arguments):
                yield name, precondition


def repaired(
    adapter: Adapter, api: str, arguments: Arguments, defaults: Arguments, kept: Collection[str]
) -> Arguments:
    """The nearest arguments that meet the preconditions. Those in `kept` stay as they are."""
    whole, changed = {**defaults, **arguments}, dict(arguments)
    for name, precondition in broken(adapter, api, whole):
        repair = precondition.requirement.repair
        if repair and name in arguments and name not in kept:
            whole[name] = changed[name] = repair(whole[name], whole)
    return changed


def _parameters(precondition: Precondition, arguments: Arguments) -> list[str]:
    if precondition.parameters == "*":
        return [name for name, value in arguments.items() if type(value) is Tensor]
    return [name for name in precondition.parameters.split() if arguments.get(name) is not None]
