"""Removes old campaigns.

A campaign stores its own copy of all that it takes over, so none needs the ones before it.
"""

from collections import Counter

from sqlalchemy import Engine, delete, update
from sqlmodel import col

from coordinator.errors import BadSettings
from coordinator.store.campaigns import lineage, stored_campaigns
from coordinator.store.tables import ApiRow, CampaignRow, GroupRow, ResultRow, SourceRow
from deeprel.v1 import coordinator_pb2 as pb


def prune(engine: Engine, keep: int) -> list[str]:
    """Returns the ids of those that it removed, the latest first."""
    if keep < 1:
        raise BadSettings("keep must be at least 1.")
    stored = list(stored_campaigns(engine))
    kept = _kept([campaign for _, campaign in stored], keep)
    removed = [row.id for row, _ in stored if row.id not in kept and _remove(engine, row)]
    if removed and engine.dialect.name == "sqlite":
        # The file would otherwise keep its size.
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM")
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return removed


def _kept(latest_first: list[pb.Campaign], keep: int) -> set[str]:
    kept: set[str] = set()
    seen: Counter[object] = Counter()
    finished: Counter[object] = Counter()
    for campaign in latest_first:
        if campaign.state == pb.CAMPAIGN_STATE_REFUSED:
            continue
        line, is_finished = lineage(campaign), campaign.state == pb.CAMPAIGN_STATE_FINISHED
        seen[line] += 1
        finished[line] += is_finished
        # The next campaign takes over from the last that finished, however old that is.
        is_predecessor = is_finished and finished[line] == 1
        if seen[line] <= keep or is_predecessor or campaign.state == pb.CAMPAIGN_STATE_RUNNING:
            kept.update((campaign.id, *(member.campaign for member in campaign.members)))
    return kept


def _remove(engine: Engine, row: CampaignRow) -> bool:
    """Spares a campaign that was resumed since it was read."""
    unchanged = (col(CampaignRow.id) == row.id) & (col(CampaignRow.revision) == row.revision)
    claim = update(CampaignRow).where(unchanged).values(revision=row.revision + 1)
    with engine.begin() as connection:
        if not connection.execute(claim).rowcount:
            return False
        for table in (ApiRow, SourceRow, GroupRow, ResultRow):
            connection.execute(delete(table).where(col(table.campaign) == row.id))
        connection.execute(delete(CampaignRow).where(col(CampaignRow.id) == row.id))
    return True
