"""Writes the gRPC stubs in deeprel/v1. With --check, only says whether they are current."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PACKAGE = Path("deeprel/v1")


def generate(folder: Path) -> dict[str, str]:
    protos = sorted(str(path) for path in (ROOT / "protos" / PACKAGE).glob("*.proto"))
    outputs = [f"--{kind}_out={folder}" for kind in ("python", "grpc_python", "mypy", "mypy_grpc")]
    plugins = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}"
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", f"-I{ROOT / 'protos'}", *outputs, *protos],
        check=True,
        env={**os.environ, "PATH": plugins},
    )
    return {path.name: path.read_text() for path in (folder / PACKAGE).iterdir()}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        stubs = generate(Path(folder))
    current = {path.name: path.read_text() for path in (ROOT / PACKAGE).glob("*_pb2*.py*")}
    stale = sorted(name for name in stubs | current if stubs.get(name) != current.get(name))
    if stale and "--check" in sys.argv:
        sys.exit(f"Stale stubs: {', '.join(stale)}. Run scripts/generate_stubs.py.")
    for name in stale:
        if name in stubs:
            (ROOT / PACKAGE / name).write_text(stubs[name])
        else:
            (ROOT / PACKAGE / name).unlink()


if __name__ == "__main__":
    main()
