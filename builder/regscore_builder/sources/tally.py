"""What became of a file's rows, kept beside what was parsed from it."""

import json
from collections import Counter
from dataclasses import asdict, dataclass, field
from pathlib import Path

from regscore.io.placing import Placer
from regscore_builder.sources.rows import Rows

_NAMED_CONTIGS = 5


@dataclass
class Tally:
    """For a lifted signal, `lifted` and `lost` count bases."""

    rows: int = 0
    kept: int = 0
    dropped: dict[str, int] = field(default_factory=dict)
    lifted: int = 0
    lost: int = 0
    other_contigs: list[str] = field(default_factory=list)  # a few that the genome lacks
    on_genome: bool = False  # whether any of its contigs is the genome's
    filled: list[str] = field(default_factory=list)  # the fields that hold any value
    matched: list[list[str]] = field(default_factory=list)  # each field and value that `where` met
    near: list[list[str]] = field(default_factory=list)  # and those that it just missed

    @staticmethod
    def of_rows(rows: Rows) -> "Tally":
        return Tally(
            rows=rows.count,
            dropped=dict(rows.dropped),
            matched=[[key, value] for key, values in rows.matched.items() for value in values],
            near=[list(miss) for miss in rows.near],
        )

    @staticmethod
    def of_placer(placer: Placer) -> "Tally":
        others = [name for name, index in placer.indices.items() if index < 0]
        on_genome = len(others) < len(placer.indices)
        return Tally(dropped=dict(placer.dropped), other_contigs=others, on_genome=on_genome)

    def __add__(self, other: "Tally") -> "Tally":
        dropped = Counter(self.dropped)
        dropped.update(other.dropped)
        return Tally(
            self.rows + other.rows,
            self.kept + other.kept,
            {reason: count for reason, count in dropped.items() if count},
            self.lifted + other.lifted,
            self.lost + other.lost,
            list(dict.fromkeys(self.other_contigs + other.other_contigs))[:_NAMED_CONTIGS],
            self.on_genome or other.on_genome,
            sorted({*self.filled, *other.filled}),
            _distinct(self.matched + other.matched),
            _distinct(self.near + other.near),
        )

    @property
    def lost_share(self) -> float | None:
        """What a liftover could not map; None without one."""
        return self.lost / (self.lost + self.lifted) if self.lost + self.lifted else None

    def save(self, folder: Path) -> None:
        (folder / "tally.json").write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(folder: Path) -> "Tally":
        return Tally(**json.loads((folder / "tally.json").read_text()))


def _distinct(pairs: list[list[str]]) -> list[list[str]]:
    return [list(pair) for pair in sorted(set(map(tuple, pairs)))]
