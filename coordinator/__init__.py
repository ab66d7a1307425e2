"""Runs campaigns, stores their results and reports them."""
