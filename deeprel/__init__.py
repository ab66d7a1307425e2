"""What all services share. This file imports nothing: the worker loads it too."""

__version__ = "0.1.0"
