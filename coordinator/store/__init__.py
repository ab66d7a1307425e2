"""Campaigns and their results, in SQLite or PostgreSQL."""
