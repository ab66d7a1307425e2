"""Finds the APIs nearest to an API, by signature and by documentation."""
