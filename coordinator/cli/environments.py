"""Finds interpreters, and builds and caches one environment for each version of a library."""

import fcntl
import os
import platform
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from coordinator.cli.exits import CommandError
from deeprel.cache import cache_folder
from deeprel.environment import without_secrets

_MINORS = range(14, 8, -1)
# What the releases before some version need, and do not declare.
_PINS: dict[str, list[tuple[tuple[int, ...], str]]] = {
    "torch": [((2, 3), "numpy<2")],
    "tensorflow": [((2, 18), "numpy<2"), ((2, 12), "numpy<1.24"), ((2, 10), "protobuf<3.21")],
}


def interpreter(python: str) -> str:
    found = shutil.which(python)
    if found is None:
        raise CommandError(f"--python {python} is no program. Give an interpreter's path.")
    # Links stay unresolved: a virtual environment is known by the path of its interpreter.
    return os.path.abspath(found)


def split_versions(given: Sequence[str] | None) -> list[str]:
    versions = [part.strip() for text in given or () for part in text.split(",") if part.strip()]
    for version in versions:
        if not re.fullmatch(r"\d[\w.+]*", version):
            raise CommandError(f"{version!r} is no version. Write --versions like 2.9.1,2.13.0.")
    return versions


def requirements(library: str, version: str, devices: Sequence[str]) -> list[str]:
    small = library == "tensorflow" and set(devices) == {"cpu"} and platform.machine() == "x86_64"
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    pins = [pin for before, pin in _PINS.get(library, ()) if release < before]
    return [f"{library}{'-cpu' * small}=={version}", "numpy", *pins]


def environment(library: str, version: str, devices: Sequence[str]) -> str:
    """The interpreter of an environment with this release, built if it is not in the cache."""
    if not library.isidentifier():
        raise CommandError(f"{library!r} is no library's name.")
    wanted = requirements(library, version, devices)
    folder = cache_folder("environments", wanted[0].replace("==", "-")).absolute()
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not ((folder / "complete").exists() and (folder / "bin/python").exists()):
                _build(folder, wanted)
    except OSError as error:
        raise CommandError(f"Cannot build {folder}: {error.strerror}.") from error
    return str(folder / "bin/python")


def _build(folder: Path, wanted: list[str]) -> None:
    package = wanted[0].partition("==")[0]
    install = [str(folder / "bin/python"), "-m", "pip", "install", "--disable-pip-version-check"]
    tried, why = [], ""
    for minor, python in _pythons():
        print(f"Installing {wanted[0]} for Python 3.{minor}.", file=sys.stderr)
        tried.append(f"3.{minor}")
        why = _failure([python, "-m", "venv", "--clear", str(folder)]) or _failure(
            [*install, f"--only-binary={package},numpy", *wanted]
        )
        if not why:
            (folder / "complete").touch()
            return
    shutil.rmtree(folder, ignore_errors=True)
    raise CommandError(
        f"Cannot install {wanted[0]} for Python {', '.join(tried)} ({why}). "
        "Put a Python that it supports on PATH, or build the environment and give --python."
    )


def _failure(command: list[str]) -> str:
    # With PYTHONPATH, pip would take what it finds there for installed.
    variables = {name: value for name, value in without_secrets().items() if name != "PYTHONPATH"}
    run = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", env=variables
    )
    last_line = (run.stderr or run.stdout).strip().rpartition("\n")[2]
    return (last_line or f"status {run.returncode}") if run.returncode else ""


def _pythons() -> Iterator[tuple[int, str]]:
    """This one, then one of each other version, the newest first: from pyenv, uv or PATH."""
    own = sys.version_info.minor
    yield own, sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for minor in (minor for minor in _MINORS if minor != own):
        name = f"python3.{minor}"
        found = [
            *pyenv.glob(f"versions/3.{minor}.*/bin/{name}"),
            *Path.home().glob(f".local/share/uv/python/cpython-3.{minor}.*/bin/{name}"),
            shutil.which(name),
        ]
        if found[0]:
            yield minor, str(found[0])
