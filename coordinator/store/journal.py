"""The rows of the running campaign. They change in memory and are committed together."""

import time
from collections.abc import Sequence
from typing import TypeVar

from sqlalchemy import Engine, update
from sqlmodel import Session, select

from coordinator.errors import Failure
from coordinator.store.tables import ApiRow, CampaignRow, GroupRow, ResultRow, SourceRow
from deeprel.v1.coordinator_pb2 import CAMPAIGN_STATE_FINISHED, Campaign

Row = TypeVar("Row", ApiRow, SourceRow, GroupRow, ResultRow)


class Journal:
    def __init__(self, engine: Engine, campaign: str, key: str, revision: int = 0) -> None:
        self.campaign = campaign
        self._key = key
        self.revision = revision
        self._started_at = time.time()
        self._session = Session(engine, autoflush=False, expire_on_commit=False)

    def load(self, table: type[Row]) -> Sequence[Row]:
        return self._session.exec(select(table).where(table.campaign == self.campaign)).all()

    def add(self, row: ApiRow | SourceRow | GroupRow | ResultRow) -> None:
        self._session.add(row)

    def commit(self, campaign: Campaign) -> None:
        """Stores the totals and every changed row in one transaction."""
        values = {
            "finished": campaign.state == CAMPAIGN_STATE_FINISHED,
            "started_at": self._started_at,
            "revision": self.revision + 1,
            "campaign": campaign.SerializeToString(),
        }
        table = CampaignRow.metadata.tables["campaigns"]
        connection = self._session.connection()
        if self.revision == 0:
            connection.execute(table.insert(), {"id": self.campaign, "key": self._key, **values})
        else:
            ours = (table.c.id == self.campaign) & (table.c.revision == self.revision)
            if not connection.execute(update(table).where(ours), values).rowcount:
                raise Failure("Another coordinator has taken this campaign over.")
        self._session.commit()
        self.revision += 1

    def close(self) -> None:
        """Drops what was not committed."""
        self._session.close()
