"""Write databases, and swap them into place whole."""

from regscore_builder.store.release import new_release
from regscore_builder.store.writer import StoreWriter, software_versions

__all__ = ["StoreWriter", "new_release", "software_versions"]
