"""Proposes relations between APIs. It runs no library code and holds no state."""
