"""Turns a disagreement into a finding: replay, shrink, blame, explain."""
