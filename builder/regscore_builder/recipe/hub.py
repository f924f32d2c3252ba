"""`[hub]`: the publisher's words for the track hub and the download page."""

from regscore.store.manifest import Labels
from regscore_builder.recipe.section import Section


class Hub(Section, Labels):
    """Labels and the contact address of the track hub and the download page."""
