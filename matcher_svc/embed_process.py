"""A script: reads one JSON list of sentences and writes their unit vectors as raw float32.

It ends when its input does, and so cannot outlive the matcher. After a failure, the last line
of its error output is the cause.
"""

import contextlib
import json
import os
import sys
import threading
from typing import Any

_HUB_TIMEOUT_SECONDS = 10


class _Unavailable(Exception):
    pass


def main(model: str) -> None:
    # Whatever the libraries print must not get among the vectors.
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    texts = json.loads(sys.stdin.buffer.readline())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    # Transformers would import TensorFlow if it could, which takes ten seconds.
    sys.modules.update(dict.fromkeys(("tensorflow", "keras", "tf_keras")))  # type: ignore[arg-type]
    os.environ.update(USE_TF="0", HF_HUB_DISABLE_PROGRESS_BARS="1")
    status = 0
    try:
        vectors = _load(model).encode(texts, normalize_embeddings=True, show_progress_bar=False)
        results.write(vectors.astype("float32").tobytes())
        results.flush()
    except Exception as error:
        print("\n" + (str(error).strip() or repr(error)).splitlines()[0], file=sys.stderr)
        status = 1
    sys.stderr.flush()
    os._exit(status)


def _exit_with_parent() -> None:
    while os.read(0, 1024):
        pass
    os._exit(1)


def _load(model: str) -> Any:
    """Checks that the model can be had before the slow import that loading it needs."""
    if os.path.isdir(model):
        if not {"modules.json", "config.json"} & set(os.listdir(model)):
            raise _Unavailable("the folder has neither a modules.json nor a config.json")
        return _sentence_transformer(model, download=False)
    if model.startswith((".", "/")) or model.count("/") > 1:
        raise _Unavailable("there is no such folder")

    import huggingface_hub as hub

    name = model if "/" in model else f"sentence-transformers/{model}"
    if isinstance(hub.try_to_load_from_cache(name, "config.json"), str):
        # An interrupted download leaves a part of the files.
        with contextlib.suppress(OSError, ValueError):
            return _sentence_transformer(name, download=False)
    try:
        hub.get_hf_file_metadata(hub.hf_hub_url(name, "config.json"), timeout=_HUB_TIMEOUT_SECONDS)
    except Exception as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        answer = f"answered {status}" if status else "cannot be reached"
        raise _Unavailable(f"it has not been downloaded, and the model hub {answer}") from error
    return _sentence_transformer(name, download=True)


def _sentence_transformer(model: str, download: bool) -> Any:
    from sentence_transformers import SentenceTransformer

    return SentenceTransformer(model, device="cpu", local_files_only=not download)


if __name__ == "__main__":
    main(sys.argv[1])
