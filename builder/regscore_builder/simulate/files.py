"""Lays out the folder of a simulation, and writes its files in parallel."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from string import Template

import polars as pl

from regscore.errors import InputError, LimitError
from regscore_builder.runtime.workers import Workers
from regscore_builder.simulate.annotations import ANNOTATIONS
from regscore_builder.simulate.genome import Chromosome, Genome
from regscore_builder.simulate.reference import cytobands, gene_model, write_fasta
from regscore_builder.simulate.signals import SIGNALS, write_signal
from regscore_builder.simulate.text import write_lines, write_rows
from regscore_builder.simulate.variants import planted_variant, write_labels, write_patient

SMALLEST = 100_000
LARGEST = 1_000_000_000
MARKER = "SIMULATED.txt"


@dataclass(frozen=True)
class Simulation:
    recipe: Path
    patient: Path
    patient_genes: Path
    planted: str  # the patient's causal variant, as chr1:1001:A:G; its VCF ID is "planted"
    planted_gene: str
    family: Path  # the patient with her parents, neither of whom has the planted variant
    pedigree: Path


def simulate(
    folder: Path,
    size: int,
    seed: int = 0,
    dense: bool = False,
    trees: int = 1000,
    workers: Workers | None = None,
) -> Simulation:
    """Writes inputs with exactly `size` regulatory positions, and the recipe that builds them.

    With `dense`, conservation varies at every base of the genome and not only in the regions.
    """
    if not SMALLEST <= size <= LARGEST:
        raise LimitError(f"Cannot simulate {size:,} positions: choose a size from 100kb to 1Gb.")
    claim(folder)
    recipe = folder / "recipe.toml"
    recipe.unlink(missing_ok=True)  # written last, so that a mix of two runs cannot be built
    tracks, labels = folder / "tracks", folder / "labels"
    tracks.mkdir(exist_ok=True)
    labels.mkdir(exist_ok=True)

    genome = Genome(size, seed)
    tasks: list[Callable[[], None]] = [  # the longest first
        *(partial(write_signal, tracks / f"{name}.bw", genome, name, dense) for name in SIGNALS),
        partial(write_fasta, folder / "genome.fa", genome),
        *(
            partial(_write_table, tracks / f"{name}.gz", genome, rows)
            for name, rows in ANNOTATIONS.items()
        ),
        partial(write_patient, folder, genome),
        partial(write_labels, labels, genome),
        partial(_write_table, folder / "genes.gtf.gz", genome, gene_model, "#!simulated data\n"),
        partial(_write_table, folder / "cytobands.tsv.gz", genome, cytobands, ""),
    ]
    (workers or Workers()).map(operator.call, tasks, "Simulating")

    command = f"regscore simulate --size {size} --seed {seed}" + " --dense" * dense
    template = Template(files(__package__).joinpath("recipe.toml").read_text())
    write_lines(folder / "genome.sizes", (f"{each.name}\t{each.length}" for each in genome))
    write_lines(recipe, template.substitute(command=command, trees=trees).splitlines())
    planted = planted_variant(genome).row(0, named=True)
    return Simulation(
        recipe,
        folder / "patient.vcf.gz",
        folder / "patient_genes.txt",
        "{CHROM}:{POS}:{REF}:{ALT}".format_map(planted),
        planted["gene"],
        folder / "family.vcf.gz",
        folder / "family.ped",
    )


def claim(folder: Path) -> None:
    """Marks a new or empty folder as a simulation's, and refuses one that holds anything else."""
    marker = folder / MARKER
    if folder.exists() and not marker.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError("is in use and holds no simulation. Choose a new or empty folder.", folder)
    folder.mkdir(parents=True, exist_ok=True)
    marker.write_text(
        "The data here is simulated. regscore overwrites it when run on this folder.\n"
    )


def _write_table(
    path: Path,
    genome: Genome,
    rows: Callable[[Chromosome], pl.DataFrame],
    header: str | None = None,
) -> None:
    write_rows(path, map(rows, genome), header)
