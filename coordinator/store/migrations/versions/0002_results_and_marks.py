"""Findings that come from other campaigns, and people's marks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "results",
        sa.Column("campaign", sa.String, sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("fingerprint", sa.String, primary_key=True),
        sa.Column("shows", sa.Boolean),
        sa.Column("was_fixed", sa.Boolean, nullable=False),
        sa.Column("finding", sa.LargeBinary, nullable=False),
    )
    op.create_table(
        "marks",
        sa.Column("fingerprint", sa.String, primary_key=True),
        sa.Column("mark", sa.Integer, nullable=False),
        sa.Column("note", sa.String, nullable=False),
    )
