"""Benchmarks that run opdex beside a peer, taking turns. Run them with `python -m tools.benchmarks`."""
