"""Type stubs for the Python APIs of a registry."""

from .folder import stale_reports, stub_files, write_stubs

__all__ = ["stale_reports", "stub_files", "write_stubs"]
