"""The store, on SQLite and on PostgreSQL."""

from pathlib import Path

import grpc
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from coordinator.errors import Failure, Refusal
from coordinator.store.campaigns import stored_campaign
from coordinator.store.database import FILE_NAME, migrate, open_for_reading, open_for_writing
from coordinator.store.journal import Journal
from coordinator.store.tables import SourceRow
from deeprel.channel import connect
from deeprel.v1.coordinator_pb2 import Campaign, ListCoverageRequest, Page
from deeprel.v1.coordinator_pb2_grpc import CoordinatorServiceStub
from tests.coordinator.rig import Rig
from tests.coordinator.scripted import api


def test_the_migrations_make_the_models_tables(tmp_path: Path, database: str) -> None:
    with open_for_writing(tmp_path, database).connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_the_first_commit_wins(tmp_path: Path, database: str) -> None:
    engine = open_for_writing(tmp_path, database)
    first = Journal(engine, "id", "key")
    first.add(SourceRow(campaign="id", name="lib.f"))
    first.commit(Campaign(id="id"))
    second = Journal(engine, "id", "key", revision=1)
    (ours,), (theirs,) = first.load(SourceRow), second.load(SourceRow)
    ours.next_index, theirs.next_index = 2**40, 7
    first.commit(Campaign(id="id", phase="first"))
    with pytest.raises(Failure, match="taken this campaign over"):
        second.commit(Campaign(id="id", phase="second"))
    second.close()
    reader = open_for_reading(tmp_path, database)
    assert stored_campaign(reader, "").phase == "first"
    assert Journal(reader, "id", "key").load(SourceRow)[0].next_index == 2**40


def test_a_newer_store_is_refused(tmp_path: Path, database: str) -> None:
    engine = open_for_writing(tmp_path, database)
    with engine.begin() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(Refusal, match="another version"):
        open_for_reading(tmp_path, database)
    with pytest.raises(Refusal, match="another version"):
        migrate(engine)


def test_a_damaged_store_is_named(tmp_path: Path) -> None:
    (tmp_path / FILE_NAME).write_text("no database " * 100)
    for open_store in (open_for_reading, open_for_writing):
        with pytest.raises(Refusal, match=f"{FILE_NAME}: file is not a database"):
            open_store(tmp_path)


@pytest.mark.parametrize("password", ["secret", "my@secret"])
def test_a_password_is_in_no_message(tmp_path: Path, password: str) -> None:
    with pytest.raises(Refusal) as refusal:
        open_for_reading(tmp_path, f"postgresql://me:{password}@/name?host={tmp_path}")
    assert "secret" not in str(refusal.value)


def test_the_store_does_not_grow_with_cases(rig: Rig) -> None:
    def rows() -> int:
        with rig.engine.connect() as connection:
            counts = (f"SELECT count(*) FROM {table}" for table in SQLModel.metadata.tables)
            return sum(connection.scalar(text(query)) for query in counts)

    rig.run(cases=1)
    for_one_case = rows()
    rig.run(cases=100_000)
    assert rows() == 2 * for_one_case


def test_pages_come_from_one_snapshot(rig: Rig) -> None:
    rig.script.apis += [api(f"lib.f{number}") for number in range(2500)]
    rig.run(cases=1)
    assert len({entry.api.name for entry in rig.client.coverage()}) == 2502
    with connect(rig.address) as channel:
        list_coverage = CoordinatorServiceStub(channel).ListCoverage
        first = list_coverage(ListCoverageRequest(page=Page(size=2)))
        del rig.script.apis[2:]
        rig.run(cases=1)
        second = list_coverage(ListCoverageRequest(page=Page(size=1, token=first.next_page_token)))
        assert [e.api.name for e in (*first.apis, *second.apis)] == ["lib.a", "lib.b", "lib.f0"]
        with pytest.raises(grpc.RpcError) as error:
            list_coverage(ListCoverageRequest(page=Page(token="made up")))
    assert error.value.code() is grpc.StatusCode.ABORTED
