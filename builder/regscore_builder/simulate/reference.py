"""The simulated reference: sequence, cytobands and gene model."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.io.atomic import replacing
from regscore_builder.simulate.genome import EXONS, Chromosome, Genome, Integers
from regscore_builder.simulate.text import write_lines

LINE = 60
WINDOW = 2000 * LINE
BASES_PER_BAND = 3_400_000

# 44% G or C before CpGs decay, which leaves the human 41%.
_BASES = np.frombuffer(b"A" * 7 + b"T" * 7 + b"C" * 6 + b"G" * 5, np.uint8)[np.arange(1 << 16) % 25]


def bases(chromosome: Chromosome, positions: Integers) -> NDArray[np.uint8]:
    """The sequence at any positions. Outside CpG islands, four in five CGs have become TG."""
    found: NDArray[np.uint8] = _BASES.take(chromosome.bits("sequence", positions))
    cytosines = np.flatnonzero(found == ord("C"))
    following = chromosome.bits("sequence", positions[cytosines] + 1)
    decayed = cytosines[(_BASES.take(following) == ord("G")) & (following < 0.8 * len(_BASES))]
    found[decayed[chromosome.cpg_islands.find(positions[decayed]) < 0]] = ord("T")
    found[(positions < chromosome.sequenced.start) | (positions >= chromosome.sequenced.stop)] = (
        ord("N")
    )
    return found


def write_fasta(path: Path, genome: Genome) -> None:
    index = []
    with replacing(path) as temporary, temporary.open("wb") as file:
        for chromosome in genome:
            file.write(f">{chromosome.name} simulated\n".encode())
            index.append(
                f"{chromosome.name}\t{chromosome.length}\t{file.tell()}\t{LINE}\t{LINE + 1}"
            )
            for start in range(0, chromosome.length, WINDOW):
                window = bases(chromosome, np.arange(start, min(start + WINDOW, chromosome.length)))
                breaks = np.append(np.arange(LINE, len(window), LINE), len(window))
                file.write(np.insert(window, breaks, ord("\n")).data)
    write_lines(path.with_name(f"{path.name}.fai"), index)


def cytobands(chromosome: Chromosome) -> pl.DataFrame:
    # Small genomes get short bands, since cross-validation keeps each band within one fold.
    count = max(10, chromosome.length // BASES_PER_BAND)
    edges = np.linspace(0, chromosome.length, count + 1).astype(np.int64)
    arm = count // 3
    names = [f"p{arm - band}" if band < arm else f"q{band - arm + 1}" for band in range(count)]
    return pl.DataFrame(
        {
            "chrom": chromosome.name,
            "start": edges[:-1],
            "end": edges[1:],
            "band": names,
            "stain": "gneg",
        }
    )


def gene_model(chromosome: Chromosome) -> pl.DataFrame:
    """The rows of a GTF file."""
    genes = chromosome.genes
    every = np.arange(len(genes.coding))
    of_exon = np.repeat(every, EXONS)
    starts, ends = genes.exon_starts.ravel(), genes.exon_ends.ravel()
    cds_starts = np.maximum(starts, genes.cds_starts[of_exon])
    cds_ends = np.minimum(ends, genes.cds_ends[of_exon])
    in_cds = genes.coding[of_exon]
    rows = pl.concat(
        pl.DataFrame({"gene": gene, "type": kind, "start": first + 1, "end": last})
        for kind, gene, first, last in [
            ("gene", every, genes.exon_starts[:, 0], genes.exon_ends[:, -1]),
            ("transcript", every, genes.exon_starts[:, 0], genes.exon_ends[:, -1]),
            ("exon", of_exon, starts, ends),
            ("CDS", of_exon[in_cds], cds_starts[in_cds], cds_ends[in_cds]),
        ]
    ).sort("gene", maintain_order=True)
    gene = rows["gene"].to_numpy()
    rows = rows.with_columns(
        number=pl.Series(gene + chromosome.gene_numbers.start).cast(pl.String).str.zfill(11),
        name=chromosome.gene_names(gene),
        biotype=np.where(genes.coding[gene], "protein_coding", "lncRNA"),
        strand=np.where(genes.forward[gene], "+", "-"),
    )
    attributes = pl.format(
        'gene_id "SIMG{}"; gene_name "{}"; gene_type "{}";', "number", "name", "biotype"
    )
    of_transcript = pl.format('{} transcript_id "SIMT{}";', attributes, "number")
    return rows.select(
        chrom=pl.lit(chromosome.name),
        source=pl.lit("simulated"),
        type="type",
        start="start",
        end="end",
        score=pl.lit("."),
        strand="strand",
        frame=pl.when(type="CDS").then(pl.lit("0")).otherwise(pl.lit(".")),
        attributes=pl.when(type="gene").then(attributes).otherwise(of_transcript),
    )
