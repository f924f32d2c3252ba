"""What a user may choose about a ranking."""

import re
from dataclasses import dataclass

from regscore.errors import InputError

INHERITANCE = ("de_novo", "homozygous", "hemizygous", "compound", "inherited", "unknown")


@dataclass(frozen=True)
class Filters:
    """Which ALTs are ranked.

    `near_distance` and `near_percentile` say which are shown as near a listed gene. A parent's call
    below `min_parent_dp` or `min_parent_gq` never shows that the parent lacks an ALT.
    """

    sample: str | None = None
    keep_failed: bool = False
    frequency_field: str | None = None
    max_frequency: float = 0.01
    near_distance: int = 1_000_000
    near_percentile: float = 95.0
    inheritance: tuple[str, ...] = ()
    min_parent_dp: int = 10
    min_parent_gq: int = 20

    def __post_init__(self) -> None:
        for kind in set(self.inheritance) - set(INHERITANCE):
            raise InputError(
                f"{kind[:40]!r} is no kind of inheritance; choose from {', '.join(INHERITANCE)}"
            )


def kinds_in(text: str) -> tuple[str, ...]:
    """Kinds of inheritance as people type them: `de-novo, compound`."""
    return tuple(re.findall(r"[^\s,]+", re.sub(r"de[- ]?novo", "de_novo", text.lower())))
