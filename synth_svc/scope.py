"""The APIs that a source's documentation may name."""

from collections.abc import Iterable

from deeprel.model.api import Api, ApiKind


class Scope:
    def __init__(self, source: Api, others: Iterable[Api]) -> None:
        self.source = source
        apis = [source, *(api for api in others if not api.skip_reason)]
        # An API's own name goes before another's alias.
        self._paths = {alias: api for api in reversed(apis) for alias in api.aliases}
        self._paths |= {api.name: api for api in reversed(apis)}
        self._by_last_name: dict[str, list[str]] = {}
        for path in self._paths:
            self._by_last_name.setdefault(path.rpartition(".")[2], []).append(path)
        self.roots = {path.partition(".")[0] for path in self._paths}

    def resolve(self, written: str) -> Api | None:
        """Documentation drops parts of a path: the library's name, or a compatibility module."""
        if written in self._paths:
            return self._paths[written]
        parts = written.split(".")
        fitting = [
            path
            for path in self._by_last_name.get(parts[-1], ())
            if _is_subsequence(parts, path.split("."))
            and not (parts[0] in self.roots and self._paths[path].kind is ApiKind.METHOD)
        ]
        return self._nearest(fitting)

    def method(self, name: str) -> Api | None:
        """A function of that name will do: documentation links the two forms freely."""
        paths = self._by_last_name.get(name, [])
        methods = [path for path in paths if self._paths[path].kind is ApiKind.METHOD]
        return self._nearest(methods or paths)

    def _nearest(self, paths: list[str]) -> Api | None:
        home = self.source.name.rpartition(".")[0]

        def distance(path: str) -> tuple[bool, bool, int, str]:
            is_source = self._paths[path] is self.source
            return is_source, path.rpartition(".")[0] != home, len(path), path

        return self._paths[min(paths, key=distance)] if paths else None


def _is_subsequence(parts: list[str], whole: list[str]) -> bool:
    rest = iter(whole)
    return all(part in rest for part in parts)
