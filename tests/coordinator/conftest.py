"""A coordinator in this process, on scripted services, and the databases that it can use."""

import os
import secrets
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pytest
from sqlalchemy import create_engine, text

from tests.coordinator.rig import Rig


@pytest.fixture(scope="session")
def postgres_server() -> Iterator[str]:
    """A URL with a gap for the database's name."""
    pytest.importorskip("psycopg")
    initdb = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not initdb:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
    with tempfile.TemporaryDirectory(prefix="test-", dir="/tmp") as folder:

        def run(program: str, *arguments: str) -> None:
            command = [Path(initdb).with_name(program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "test", "-A", "trust", "-E", "UTF8", "--locale=C", "--no-sync")
        run("pg_ctl", "-l", f"{folder}/log", "-w", "start", "-o", f"-h '' -k {folder} -F")
        yield f"postgresql+psycopg://test@/{{}}?host={folder}"
        run("pg_ctl", "-m", "immediate", "stop")


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request: pytest.FixtureRequest) -> str:
    """The URL of an empty database; for SQLite, none is needed."""
    if request.param == "sqlite":
        return ""
    server, name = request.getfixturevalue("postgres_server"), f"test_{secrets.token_hex(4)}"
    engine = create_engine(server.format("postgres"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.execute(text(f"CREATE DATABASE {name}"))
    engine.dispose()
    return str(server.format(name))


@pytest.fixture
def rig(socket_folder: Path, tmp_path: Path) -> Iterator[Rig]:
    with Rig(socket_folder, tmp_path) as rig:
        yield rig


@pytest.fixture
def rig_on_each_database(socket_folder: Path, tmp_path: Path, database: str) -> Iterator[Rig]:
    with Rig(socket_folder, tmp_path, database) as rig:
        yield rig


@pytest.fixture(scope="session")
def cache(tmp_path_factory: pytest.TempPathFactory) -> Path:
    return tmp_path_factory.mktemp("cache")
