"""Region summaries beside pyBigWig's exact `stats`, and a genome-wide mean in xarray.

The regions are like peaks: 200 to 2,000 bases, each around a random scored base. pyBigWig reads the
exported transversion track alone, while `db.summarize` reads both classes of score. The track holds
two contigs, since a call costs the same in a larger file.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyBigWig
import xarray as xr

import fixtures
import regscore
from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import contig_of, position_of
from regscore.store import Store

TRACK_CONTIGS = ["chr21", "chr22"]


def measure(folder: Path, full: bool) -> list[Row]:
    database, count = fixtures.database(folder, full), 100_000 // (1 if full else fixtures.SMALL)
    part = folder / f"summary-track-{'full' if full else 'small'}"
    if not (part / "tracks/SHA256SUMS").exists():
        run_command(REGSCORE, "subset", database, *TRACK_CONTIGS, "-o", part / "db")
        run_command(REGSCORE, "export", part / "db", "bigwig", "-o", part / "tracks")
    (track,) = part.glob("tracks/*transversion*.bw")
    run_command("cat", track, *database.glob("scores.zarr/trans*/c/*"))  # into the page cache
    everywhere, on_track = _peaks(Store(database), count), _peaks(Store(part / "db"), count)

    def stats(kind: str) -> list[float]:
        with pyBigWig.open(str(track)) as file:
            return [file.stats(*row, type=kind, exact=True)[0] for row in rows]

    rows = on_track.to_numpy().tolist()
    # A base's two scores lie within 0.01 of each other in the generated database.
    ours = regscore.open(database).summarize(on_track)
    if not np.allclose(ours["mean"], stats("mean"), rtol=0, atol=0.0101):
        raise AssertionError("pyBigWig and regscore give different means")
    peer = timed(lambda: (stats("mean"), stats("max")))
    name, work = "pyBigWig, mean and max", f"`db.summarize` of {count:,} regions"

    def summarizing(peaks: pd.DataFrame) -> float:
        return timed(lambda: regscore.open(database).summarize(peaks), 2)

    def means_by_chromosome() -> None:
        scores = xr.open_dataset(database, engine="regscore", chunks={})
        worst = np.maximum(scores.transition, scores.transversion)
        for chrom in scores.attrs["contigs"]:
            worst.sel(chrom=chrom).mean().compute()

    return [
        Row(f"{work}, all over the genome", summarizing(everywhere), name, peer, 5),
        Row(f"{work}, the peer's own", summarizing(on_track), name, peer, 5),
        Row("Mean of each chromosome, by xarray and Dask", timed(means_by_chromosome)),
    ]


def _peaks(store: Store, count: int) -> pd.DataFrame:
    random = np.random.default_rng(4)
    centres = store.regions().loci_at(random.integers(0, store.positions, count))
    contig, reach = contig_of(centres), random.integers(100, 1000, count)
    return pd.DataFrame(
        {
            "chrom": np.array(store.contigs.names)[contig],
            "start": np.maximum(position_of(centres) - reach, 0),
            "end": np.minimum(position_of(centres) + reach, store.contigs.lengths[contig]),
        }
    )
