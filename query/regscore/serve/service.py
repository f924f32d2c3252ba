"""What all of a server's routes share."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import anyio

from regscore.database import Database
from regscore.genes.names import GeneIndex
from regscore.lookup.beside import Beside
from regscore.lookup.rows import variant_columns
from regscore.lookup.targets import Variant
from regscore.serve.shelf import Shelf

LONG_JOBS = 4


class Service:
    def __init__(self, db: Database, hgnc: Path | None, beside: Sequence[str | Path]) -> None:
        self.db, self.beside, self.shelf = db, Beside(db.store, beside), Shelf()
        # Long jobs have threads of their own, so they cannot use up those of the look-ups.
        self.long_jobs = anyio.CapacityLimiter(LONG_JOBS)
        if hgnc:  # a bad table should stop the server from starting
            self.genes = GeneIndex(db.store, hgnc)

    @cached_property
    def genes(self) -> GeneIndex:
        return GeneIndex(self.db.store)

    def answer(self, variant: Variant) -> dict[str, Any]:
        row = self.db.score(*variant).row(variant_columns(self.db.store))
        return row | self.beside.row(*variant)
