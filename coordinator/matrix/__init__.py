"""Compares several targets, once each has had a campaign of its own."""
