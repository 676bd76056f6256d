"""Iterators that feed a framework from pipelines: `opdex.plugin.pytorch` and `opdex.plugin.jax`."""
