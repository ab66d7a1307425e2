"""Decides whether outcomes are wrong, and whether there is an innocent explanation."""
