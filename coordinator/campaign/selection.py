"""Turns the library's list of APIs into the campaign's, and picks the sources."""

import fnmatch
import re
from collections.abc import Iterable, Sequence

from coordinator.errors import BadSettings
from coordinator.names import did_you_mean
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


def select_sources(apis: Sequence[Api], patterns: Sequence[str]) -> set[str]:
    if not patterns:
        return {api.name for api in apis if not api.skip_reason}
    named = {name: api for api in apis for name in (api.name, *api.aliases)}
    selected: set[str] = set()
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
    return selected
