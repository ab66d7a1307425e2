"""One adapter per library."""
