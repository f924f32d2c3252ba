"""Region summaries beside pyBigWig's exact `stats`, and a genome-wide mean in xarray.

The regions are like peaks: 200 to 2,000 bases, each around a random scored base. `db.summarize`
reads both classes of score. The target is set against the least that pyBigWig could be asked, one
track's mean and maximum; the next row has it give the summary's numbers from both tracks.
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


def measure(folder: Path, full: bool) -> list[Row]:
    database, count = fixtures.database(folder, full), 100_000 // (1 if full else fixtures.SMALL)
    exported = folder / f"tracks-{'full' if full else 'small'}"
    if not (exported / "SHA256SUMS").exists():
        run_command(REGSCORE, "export", database, "bigwig", "-o", exported)
    tracks = [next(exported.glob(f"*{name}.bw")) for name in ("transversion", "transition")]
    run_command("cat", *tracks, *database.glob("scores.zarr/trans*/c/*"))  # into the page cache
    peaks = _peaks(Store(database), count)
    rows = peaks.to_numpy().tolist()

    def stats(track: Path, *kinds: str) -> list[list[float]]:
        with pyBigWig.open(str(track)) as file:
            return [[file.stats(*row, type=kind, exact=True)[0] for row in rows] for kind in kinds]

    maxima = np.max([stats(track, "max")[0] for track in tracks], axis=0)
    if not np.allclose(regscore.open(database).summarize(peaks)["max"], maxima, rtol=0, atol=1e-6):
        raise AssertionError("pyBigWig and regscore give different maxima")
    ours = timed(lambda: regscore.open(database).summarize(peaks), 2)
    one = timed(lambda: stats(tracks[0], "mean", "max"), 2)
    both = one + timed(lambda: (stats(tracks[0], "coverage"), stats(tracks[1], "mean", "max")))
    work = f"`db.summarize` of {count:,} regions"

    def means_by_chromosome() -> None:
        scores = xr.open_dataset(database, engine="regscore", chunks={})
        worst = np.maximum(scores.transition, scores.transversion)
        for chrom in scores.attrs["contigs"]:
            worst.sel(chrom=chrom).mean().compute()

    return [
        Row(work, ours, "pyBigWig, one track's mean and max", one, 5),
        Row(work, ours, "pyBigWig, both tracks' mean and max, and coverage", both),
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
