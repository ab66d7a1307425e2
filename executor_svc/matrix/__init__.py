"""Replays findings, and compares this target with the recorded results of another."""
