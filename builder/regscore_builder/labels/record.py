"""What an independent evaluation must know of a model's training. It never enters a release."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import polars as pl
from pydantic import TypeAdapter

from regscore.genome.contigs import Contigs
from regscore.io.atomic import remove
from regscore_builder.labels.landmarks import Landmarks
from regscore_builder.labels.sampling import Sampling
from regscore_builder.runtime.saving import save_parquet
from regscore_builder.runtime.work import Work

_KIND = "training-records"


@dataclass(frozen=True)
class TrainingRecord:
    """`variants` has `chrom` and `pos`; it is None for a model that came without its variants."""

    contigs: Contigs
    landmarks: Landmarks
    sampling: Sampling | None
    variants: pl.DataFrame | None

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        contigs = pl.DataFrame({"name": self.contigs.names, "length": self.contigs.lengths})
        save_parquet(folder / "contigs.parquet", contigs)
        self.landmarks.save(folder / "landmarks.npz")
        (folder / "sampling.json").write_bytes(
            TypeAdapter(Sampling | None).dump_json(self.sampling)
        )
        if self.variants is not None:
            save_parquet(folder / "variants.parquet", self.variants.select("chrom", "pos"))

    def keep(self, work: Work, model_key: str) -> None:
        """Replaces any earlier record: a trained model can return with other genes or sampling."""
        remove(work.folder / _KIND / model_key)
        work.cached(_KIND, model_key, self.save)

    @classmethod
    def kept(cls, work: Work, model_key: str) -> Self | None:
        return cls.load(work.folder / _KIND / model_key) if work.has(_KIND, model_key) else None

    @classmethod
    def load(cls, folder: Path) -> Self:
        contigs, variants = pl.read_parquet(folder / "contigs.parquet"), folder / "variants.parquet"
        return cls(
            Contigs(contigs["name"].to_list(), contigs["length"].to_numpy()),
            Landmarks.load(folder / "landmarks.npz"),
            TypeAdapter(Sampling | None).validate_json((folder / "sampling.json").read_bytes()),
            pl.read_parquet(variants) if variants.exists() else None,
        )
