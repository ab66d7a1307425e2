"""Runs the library under test. This file imports nothing: the worker loads it too."""
