"""Proposes candidate relations."""
