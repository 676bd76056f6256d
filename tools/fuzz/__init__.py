"""Fuzzers for the parsers that opdex wrote itself: `python -m tools.fuzz`."""
