"""Draws cases, verifies relations and runs batches."""
