"""Generators and checks that read a registry: doc site, stubs, bindings, lint, verify and diff."""
