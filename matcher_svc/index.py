"""One catalog's index. It loads no more than it must: NumPy, Qdrant and the model are slow to
import, and a campaign that has run before needs none of them.
"""

from __future__ import annotations

import hashlib
import threading
from collections.abc import Iterable
from typing import TYPE_CHECKING

from deeprel.cache import cache_folder, write_cached
from deeprel.v1.matcher_pb2 import ApiText
from matcher_svc.embedder import Embedder
from matcher_svc.neighbour_log import NeighbourLog, Neighbours

if TYPE_CHECKING:
    from matcher_svc.search import Search

# Raise it when vectors or the order of neighbours change, so that old caches are left alone.
_FORMAT = 1


class Index:
    def __init__(self, apis: Iterable[ApiText], embedder: Embedder, qdrant_url: str) -> None:
        by_name = {api.name: api for api in apis}
        self._apis = [by_name[name] for name in sorted(by_name)]
        self._rows = {api.name: row for row, api in enumerate(self._apis)}
        self._embedder = embedder
        self._qdrant_url = qdrant_url
        digest = hashlib.sha256(f"{_FORMAT} {embedder.key}".encode())
        for api in self._apis:
            digest.update(repr((api.name, list(api.parameters), api.summary)).encode())
        self.key = digest.hexdigest()[:24]
        folder = cache_folder("matcher", self.key)
        self._vectors_file = folder / "vectors.npz"
        self._log = NeighbourLog(folder / "neighbours.jsonl")
        self._search: Search | None = None
        self._lock = threading.Lock()

    def __contains__(self, api: str) -> bool:
        return api in self._rows

    def build(self) -> bool:
        """Whether it had been built before."""
        with self._lock:
            cached = self._search is not None or self._vectors_file.is_file()
            # A server that cannot be reached should be reported now, not in mid-campaign.
            if not cached or self._qdrant_url:
                self._loaded()
            return cached

    def nearest(self, api: str, count: int) -> Neighbours:
        with self._lock:
            found = self._log.get(api, count)
            if found is None:
                found = self._loaded().nearest(self._rows[api], count)
                self._log.add(api, count, found)
            return found

    def _loaded(self) -> Search:
        if self._search is None:
            from matcher_svc.vectors import Vectors

            vectors = Vectors.load(self._vectors_file)
            if vectors is None:
                vectors = Vectors.compute(self._apis, self._embedder)
                write_cached(self._vectors_file, vectors.to_bytes())

            from matcher_svc.search import Search
            from matcher_svc.store import Store

            store = Store(self.key, vectors, self._qdrant_url)
            self._search = Search(list(self._rows), vectors, store)
        return self._search
