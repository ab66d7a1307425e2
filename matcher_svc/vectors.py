"""The two vectors of each API of a catalog, and their file."""

import hashlib
import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from deeprel.cache import cache_folder, write_cached
from deeprel.v1.matcher_pb2 import ApiText
from matcher_svc.embedder import Embedder
from matcher_svc.tfidf import Sparse, signature_vectors

NO_SUMMARY = -1


@dataclass(frozen=True)
class Vectors:
    # The tokens and weights of API i lie between offsets i and i + 1.
    offsets: NDArray[np.int64]
    tokens: NDArray[np.int32]
    weights: NDArray[np.float32]
    # Many APIs share a summary, so each has the number of a row of `embeddings`, or NO_SUMMARY.
    summaries: NDArray[np.int32]
    embeddings: NDArray[np.float32]

    @classmethod
    def compute(cls, apis: Sequence[ApiText], embedder: Embedder) -> Self:
        sparse = signature_vectors([api.name, *api.parameters] for api in apis)
        texts = [" ".join(api.summary.split()) for api in apis]
        rows = {text: row for row, text in enumerate(dict.fromkeys(filter(None, texts)))}
        return cls(
            np.cumsum([0, *(len(tokens) for tokens, _ in sparse)]),
            np.array([token for tokens, _ in sparse for token in tokens], np.int32),
            np.array([weight for _, weights in sparse for weight in weights], np.float32),
            np.array([rows.get(text, NO_SUMMARY) for text in texts], np.int32),
            _embeddings(list(rows), embedder),
        )

    @classmethod
    def load(cls, path: Path) -> Self | None:
        arrays = _read(path, *cls.__dataclass_fields__)
        return cls(*arrays) if arrays else None

    def to_bytes(self) -> bytes:
        return _packed(vars(self))

    def signature(self, row: int) -> Sparse:
        span = slice(self.offsets[row], self.offsets[row + 1])
        return self.tokens[span].tolist(), self.weights[span].tolist()


def _embeddings(texts: list[str], embedder: Embedder) -> NDArray[np.float32]:
    """Sentences are cached one by one, since two versions of a library share most of them."""
    if not texts:
        return np.zeros((0, 1), np.float32)
    path = cache_folder("matcher", f"sentences-{embedder.key}.npz")
    cached = _read(path, "keys", "embeddings")
    known = dict(zip(cached[0].tolist(), cached[1], strict=True)) if cached else {}
    keys = {text: hashlib.sha256(text.encode()).hexdigest()[:24].encode() for text in texts}
    if missing := [text for text in texts if keys[text] not in known]:
        fresh = np.frombuffer(embedder.embed(missing), np.float32).reshape(len(missing), -1)
        known.update(zip((keys[text] for text in missing), fresh, strict=True))
        write_cached(path, _packed({"keys": list(known), "embeddings": list(known.values())}))
    return np.stack([known[keys[text]] for text in texts])


def _read(path: Path, *names: str) -> list[NDArray[Any]]:
    """Empty if the file is missing or damaged."""
    try:
        with np.load(path) as file:
            return [file[name] for name in names]
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return []


def _packed(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()
