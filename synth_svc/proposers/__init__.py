"""One module for each way to come upon a relation."""
