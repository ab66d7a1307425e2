"""A target's catalog and seeds: made once, then read from the cache."""

import hashlib
import threading
import zlib
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import Any

from deeprel.cache import cache_folder, write_cached
from deeprel.model import codec
from deeprel.model.api import Api, Seed, Target
from executor_svc.supervise.harvest import Harvest, Progress, Scope
from executor_svc.supervise.pool import Pool
from executor_svc.supervise.zygote import Zygote


class Preparation:
    def __init__(self, zygote: Zygote, pool: Pool, target: Target) -> None:
        self._zygote, self._pool = zygote, pool
        self._folder = cache_folder("targets", f"{target.library}-{target.build}-{_own_version()}")
        self._lock = threading.Lock()
        self._apis: list[Api] | None = None
        self._by_name: dict[str, Api] = {}

    def apis(self) -> list[Api]:
        with self._lock:
            if self._apis is None:
                self._apis = self._read("catalog") or self._store("catalog", self._list_apis())
            return self._apis

    def by_name(self) -> dict[str, Api]:
        """Under aliases too."""
        if not self._by_name:
            self._by_name = {name: api for api in self.apis() for name in (api.name, *api.aliases)}
        return self._by_name

    def seeds(
        self, scope: Scope, report: Callable[[Progress], None]
    ) -> tuple[list[Seed], dict[str, str]]:
        """The seeds, and why the other APIs have none. A whole harvest also serves any part."""
        whole = "traced-seeds" if scope.traced_only else "seeds"
        is_part = bool(scope.apis) or scope.parts > 1
        name = (
            f"{whole}-{hashlib.sha256(repr(scope).encode()).hexdigest()[:16]}" if is_part else whole
        )
        found = self._read(whole) or self._read(name)
        if found is None:
            harvest = self.harvest(report)
            harvest.from_library(scope)
            found = self._store(name, (harvest.seeds(), harvest.failures()))
        return found[0], found[1]

    def harvest(self, report: Callable[[Progress], None] = lambda progress: None) -> Harvest:
        apis = self.apis()
        self._zygote.share_catalog(apis)
        return Harvest(self._pool, apis, report)

    def _list_apis(self) -> list[Api]:
        with self._pool.worker() as worker:
            apis = worker.collect("catalog", None)
            worker.discard()
        return sorted(apis, key=lambda api: api.name)

    def _read(self, name: str) -> Any:
        try:
            return codec.loads(zlib.decompress((self._folder / name).read_bytes()).decode())
        except (OSError, ValueError, zlib.error):
            return None

    def _store(self, name: str, content: Any) -> Any:
        write_cached(self._folder / name, zlib.compress(codec.dumps(content).encode(), 1))
        return content


@cache
def _own_version() -> str:
    """Changes with the code that makes the catalog and the seeds."""
    digest = hashlib.sha256()
    for path in sorted(_sources()):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:8]


def _sources() -> Iterator[Path]:
    here = Path(__file__).parent
    yield from (here / "harvest.py", here / "selection.py")
    yield from (here.parent / "worker" / "seeding").glob("*.py")
    yield from (Path(codec.__file__).with_name(f"{name}.py") for name in ("api", "codec", "expr"))
