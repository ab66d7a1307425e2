"""The jobs by which two targets run the same cases."""
