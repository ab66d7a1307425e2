"""Finds the APIs nearest to an API."""
