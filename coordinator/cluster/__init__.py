"""Finds the other services' processes, and spreads requests over those that are ready."""
