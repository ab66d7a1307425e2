"""Lists the APIs and finds calls of them that succeed."""
