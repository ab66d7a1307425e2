"""The folder for what can be computed again."""

import contextlib
import os
import tempfile
from pathlib import Path


def cache_folder(*parts: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("DEEPREL_CACHE") or home / "deeprel", *parts)


def write_cached(path: Path, content: bytes) -> None:
    """Writes all or nothing. A cache that cannot be written only costs time, so it is no error."""
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            Path(folder, path.name).write_bytes(content)
            Path(folder, path.name).replace(path)
