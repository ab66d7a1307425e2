"""A campaign: prepare the target, then match, synthesize, verify, fuzz and examine."""
