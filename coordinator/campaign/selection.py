"""Turns the library's list of APIs into the campaign's, and picks the sources."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

from coordinator.errors import BadSettings
from coordinator.store.names import did_you_mean
from deeprel.model.api import NOT_IMPORTED, Trait
from deeprel.v1.model_pb2 import Api


def split_aliases(apis: Iterable[Api]) -> list[Api]:
    """The paper counts every name as an API of its own, and treats all alike."""
    separate = {}
    for api in apis:
        for name in (api.name, *api.aliases):
            copy = separate[name] = Api()
            copy.CopyFrom(api)
            copy.name, copy.weight = name, 1.0
            copy.ClearField("aliases")
    return list(separate.values())


def skip_apis(apis: Sequence[Api], patterns: Sequence[str]) -> list[str]:
    """Gives the matching APIs a reason to be skipped. Returns the globs that match none."""
    unused = []
    for pattern in patterns:
        glob = re.compile(fnmatch.translate(pattern))
        matches = [api for api in apis if any(map(glob.match, (api.name, *api.aliases)))]
        for api in matches:
            api.skip_reason = api.skip_reason or "it is on the project's skip list"
        unused += [] if matches else [pattern]
    return unused


def import_warnings(apis: Sequence[Api]) -> list[str]:
    """None, or one for the modules of added packages that could not be walked."""
    broken = [api for api in apis if api.skip_reason.startswith(NOT_IMPORTED)]
    if not broken:
        return []
    first, others = broken[0], len(broken) - 1
    rest = f" So are {others:,} more; `deeprel coverage` lists them." * bool(others)
    return [f"{first.name} is left out, since {first.skip_reason.rstrip('.')}.{rest}"]


def select_sources(apis: Sequence[Api], patterns: Sequence[str], lenient: bool = False) -> set[str]:
    """With `lenient`, it is enough that one of the globs matches."""
    if not patterns:
        return {api.name for api in apis if not api.skip_reason}
    named = {name: api for api in apis for name in (api.name, *api.aliases)}
    selected: set[str] = set()
    if lenient:
        patterns = [p for p in patterns if fnmatch.filter(named, p)] or patterns
    for pattern in patterns:
        glob = re.compile(fnmatch.translate(pattern))
        matches = [api for name, api in named.items() if glob.match(name)]
        if not matches:
            raise BadSettings(f"No API matches {pattern}.{did_you_mean(pattern, named)}")
        if all(api.skip_reason for api in matches):
            raise BadSettings(
                f"{pattern} matches only APIs that are skipped. "
                f"{matches[0].name}: {matches[0].skip_reason}"
            )
        selected.update(api.name for api in matches if not api.skip_reason)
    # An alias is only compared with its original, which has the twins.
    aliases = (named[name] for name in selected if Trait.ALIAS in named[name].traits)
    originals = [named[name] for api in aliases for name in api.equivalents if name in named]
    return selected | {api.name for api in originals if not api.skip_reason}
