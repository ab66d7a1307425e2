"""Campaigns, APIs, sources and groups of disagreements."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _campaign() -> sa.Column[str]:
    return sa.Column("campaign", sa.String, sa.ForeignKey("campaigns.id"), primary_key=True)


def upgrade() -> None:
    op.create_table(
        "campaigns",
        sa.Column("id", sa.String, primary_key=True),
        sa.Column("key", sa.String, nullable=False, index=True),
        sa.Column("finished", sa.Boolean, nullable=False),
        sa.Column("started_at", sa.Float, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
        sa.Column("campaign", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "apis",
        _campaign(),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("selected", sa.Boolean, nullable=False),
        sa.Column("covered_round", sa.Integer),
        sa.Column("seeded_round", sa.Integer),
        sa.Column("returns_tensors", sa.Boolean, nullable=False),
        sa.Column("harvest_failure", sa.String, nullable=False),
        sa.Column("api", sa.LargeBinary, nullable=False),
        sa.Column("seeds", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "sources",
        _campaign(),
        sa.Column("name", sa.String, primary_key=True),
        sa.Column("batches", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("next_index", sa.BigInteger, nullable=False),
        sa.Column("next_slow_index", sa.BigInteger, nullable=False),
        sa.Column("seconds", sa.Float, nullable=False),
        sa.Column("slow_seconds", sa.Float, nullable=False),
        sa.Column("boost", sa.Float, nullable=False),
        sa.Column("measured_traits", sa.JSON, nullable=False),
        sa.Column("demoted", sa.JSON, nullable=False),
        sa.Column("pool", sa.LargeBinary, nullable=False),
        sa.Column("relations", sa.LargeBinary, nullable=False),
        sa.Column("memory", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "disagreement_groups",
        _campaign(),
        sa.Column("source", sa.String, primary_key=True),
        sa.Column("digest", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("rests_on", sa.String, nullable=False),
        sa.Column("samples", sa.Integer, nullable=False),
        sa.Column("waiting", sa.LargeBinary, nullable=False),
        sa.Column("noise", sa.Boolean, nullable=False),
        sa.Column("finding", sa.LargeBinary),
        sa.Column("found_after_seconds", sa.Float, nullable=False),
    )
