"""A database as files for other programs: tracks, indexed tables, a hub and a download page."""

from regscore_builder.export.kinds import Request
from regscore_builder.export.release import export, export_release, keep_exports

__all__ = ["Request", "export", "export_release", "keep_exports"]
