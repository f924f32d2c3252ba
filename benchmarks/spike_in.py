"""Seed FINSURF's 49 held-out variants into a simulated genome, on a database of hg19.

The background is simulated: SNVs at uniformly random positions, two in three of them transitions.
"""

import subprocess
from pathlib import Path

import click
import numpy as np
import polars as pl

from fixtures import BASES, GENOME_VARIANTS, LETTERS
from harness import REGSCORE
from regscore.genome.contigs import contig_of, position_of, to_loci
from regscore.io.tables import Column, read_table
from regscore.store import Store

HOLDOUT_MARGIN = 1000
GENOMISER = {
    "chrom": Column("text", 1),
    "pos": Column("integer", 2),
    "ref": Column("text", 3),
    "alt": Column("text", 4),
    "gene": Column("text", 6),
}


def background(store: Store, seed: int) -> pl.DataFrame:
    random = np.random.default_rng(seed)
    contigs = store.contigs.indices(f"chr{name}" for name in (*range(1, 23), "X"))
    lengths = store.contigs.lengths
    contig = random.choice(contigs, GENOME_VARIANTS, p=lengths[contigs] / lengths[contigs].sum())
    loci = np.unique(to_loci(contig, random.integers(lengths[contig])))
    bases = random.integers(0, 4, len(loci))
    offsets = store.regions().locate(loci)
    inside = np.flatnonzero(offsets >= 0)
    stored = store["ref"].take(offsets[inside])
    known = np.isin(stored, BASES)
    bases[inside[known]] = np.searchsorted(BASES, stored[known])
    columns = {
        "chrom": pl.Series(store.contigs.names).gather(contig_of(loci)),
        "pos": position_of(loci) + 1,
        "ref": LETTERS.gather(bases),
        "alt": LETTERS.gather(bases ^ random.choice([2, 2, 2, 2, 1, 3], len(loci))),
    }
    return pl.DataFrame(columns)


@click.command()
@click.argument("database")
@click.argument("labels", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--folder", type=click.Path(path_type=Path), default="out/spike-in")
@click.option("--seed", default=0)
def main(database: str, labels: Path, folder: Path, seed: int) -> None:
    """LABELS holds Genomizer_49_var.vcf.gz and, in genomiser/, the tables that name each gene."""
    folder.mkdir(parents=True, exist_ok=True)
    curated = pl.concat(read_table(path, GENOMISER) for path in sorted(labels.glob("genomiser/*")))
    columns = {key: Column(names=(key,), nullable=True) for key in ("chrom", "id", "ref", "alt")}
    columns["pos"] = Column("integer", names=("pos",))
    held_out = read_table(labels / "Genomizer_49_var.vcf.gz", columns).drop("line").fill_null(".")
    genes = curated.group_by("chrom", "pos").agg(pl.col("gene").unique().sort().str.join(","))
    known = held_out.join(genes, ["chrom", "pos"], "left", maintain_order="left")
    if known["gene"].has_nulls():
        raise click.ClickException("a held-out variant is not among the curated ones")
    known.write_csv(folder / "known.tsv", separator="\t")

    # Training leaves out the held-out variants' neighbours, indels, and X, which has no controls.
    pairs = curated.join(held_out, "chrom")
    near = pairs.filter((pl.col("pos") - pl.col("pos_right")).abs() <= HOLDOUT_MARGIN)
    trained = curated.join(near, ["chrom", "pos"], "anti").filter(pl.col("chrom") != "chrX")
    trained = trained.filter((pl.col("ref") + pl.col("alt")).str.len_chars() == 2)
    click.echo(f"{trained.height} curated SNVs could train the model", err=True)
    trained.select(pl.col("gene").unique().sort()).write_csv(folder / "training-genes.txt")

    background(Store(database), seed).write_csv(folder / "background.tsv", separator="\t")
    command = [
        REGSCORE,
        "spike-in",
        Store(database).files.describe(""),
        "known.tsv",
        "-o",
        "ranks.tsv",
    ]
    command += ["--background", "background.tsv", "--training-genes", "training-genes.txt"]
    subprocess.run([*command, "--assembly", "hg19"], cwd=folder, check=True)


if __name__ == "__main__":
    main()
