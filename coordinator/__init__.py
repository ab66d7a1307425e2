"""Campaigns, their store and reports, and the command line."""
