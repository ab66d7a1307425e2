"""Embeds sentences in a process of its own, so that the model's memory is given back."""

import contextlib
import hashlib
import json
import os
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from deeprel.environment import without_secrets
from matcher_svc.errors import ModelUnavailable

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
_SCRIPT = Path(__file__).with_name("embed_process.py")


class Embedder:
    def __init__(self, model: str) -> None:
        self._model = os.path.expanduser(model)
        self._environment = without_secrets()
        self._process: subprocess.Popen[bytes] | None = None
        self._one_at_a_time = threading.Lock()
        self._closed = False
        # Tells this model's cached vectors from another's.
        self.key = hashlib.sha256(repr(_identity(self._model)).encode()).hexdigest()[:16]

    def embed(self, texts: list[str]) -> bytes:
        """A unit vector of float32 for each text, one after the other."""
        with self._one_at_a_time, tempfile.TemporaryFile() as log:
            # With -P, a current folder that is a PyTorch checkout cannot shadow the real one.
            command = [sys.executable, "-P", str(_SCRIPT), self._model]
            pipe = subprocess.PIPE
            self._process = process = subprocess.Popen(
                command, bufsize=0, stdin=pipe, stdout=pipe, stderr=log, env=self._environment
            )
            with process:
                assert process.stdin and process.stdout
                if self._closed:
                    process.kill()
                with (
                    contextlib.suppress(BrokenPipeError),
                    open(process.stdin.fileno(), "wb", closefd=False) as request,
                ):
                    request.write(json.dumps(texts).encode() + b"\n")
                vectors = process.stdout.read()
                # Its input must stay open until then: it takes the end of that for our death.
                status = process.wait()
            if status == 0:
                return vectors
            log.seek(0)
            raise ModelUnavailable(self._failure(status, log.read().decode(errors="replace")))

    def close(self) -> None:
        self._closed = True
        if self._process is not None:
            self._process.kill()

    def _failure(self, status: int, log: str) -> str:
        if status < 0:
            return (
                f"The process that ran the model {self._model} was ended by signal {-status}. "
                "Check that 1 GB of memory is free, and try again."
            )
        cause = (log.strip().splitlines() or ["it failed without a message"])[-1].rstrip(".")
        return (
            f"Cannot load the model {self._model}: {cause}. Check the name and the connection to "
            "the model hub, or download the model elsewhere and give its folder with --model."
        )


def _identity(model: str) -> object:
    if not os.path.isdir(model):
        return model
    files = [file for file in sorted(Path(model).resolve().rglob("*")) if file.is_file()]
    return [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
