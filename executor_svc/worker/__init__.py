"""Runs in the interpreter of the library under test: the standard library and NumPy only."""
