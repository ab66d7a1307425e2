"""Reads what users hand in: seeds, and HTML documentation. Nothing here runs any of it."""

from coordinator.inputs.docs import apply_docs
from coordinator.inputs.export import write_export
from coordinator.inputs.result import InputError, SeedInput
from coordinator.inputs.seeds import read_seeds

__all__ = ["InputError", "SeedInput", "apply_docs", "read_seeds", "write_export"]
