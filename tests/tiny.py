"""Tiny recipes from rows of text, and what the annotator and the planner make of them."""

import json

import numpy as np

from regscore.genome.contigs import to_loci
from regscore.genome.intervals import Intervals
from regscore_builder.features import prepare_annotator
from regscore_builder.recipe import load_recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs

LENGTHS = {"chr1": 90, "chr2": 40, "chr3": 7}
POSITIONS = [(chrom, position) for chrom, length in LENGTHS.items() for position in range(length)]
WHOLE = Intervals(to_loci(range(3), 0), to_loci(range(3), list(LENGTHS.values())))


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    return json.dumps(value)


def write_table(path, rows, header="#chrom start end gene score link kind"):
    lines = [header.split(), *rows] if header else rows
    cells = (["." if cell is None else str(cell) for cell in line] for line in lines)
    path.write_text("".join("\t".join(line) + "\n" for line in cells))
    return path.name


def write_genes(folder, genes):
    """One single-exon, non-coding gene for each (chrom, start, end, name, id)."""
    rows = [
        [chrom, "test", "exon", start + 1, end, ".", "+", ".", attributes]
        for chrom, start, end, name, id in genes
        for attributes in [f'gene_id "{id}"; transcript_id "T{id}"; gene_name "{name}";']
    ]
    return write_table(folder / "genes.gtf", rows, header=None)


def load(folder, sources, features=None, regions=None, lengths=LENGTHS, **genome):
    """The recipe, inputs and work folder. A source is a path or a table of its keys."""
    sizes = write_table(folder / "sizes", lengths.items(), header=None)
    document = {
        "name": "tiny",
        "genome": {"assembly": "tiny", "sizes": sizes, **genome},
        "sources": {
            name: keys if isinstance(keys, dict) else {"path": keys}
            for name, keys in sources.items()
        },
        "regions": regions or {"include": ["genome"]},
        "features": features or {"allele": {"op": "allele"}},
        "model": {"path": "unused"},
    }
    path = folder / "recipe.toml"
    path.write_text("".join(f"{key} = {toml(value)}\n" for key, value in document.items()))
    recipe, work = load_recipe(path), Work(folder / "work")
    return recipe, load_inputs(recipe, work, Workers()), work


def annotator_of(folder, sources, features, **genome):
    return prepare_annotator(*load(folder, sources, features, **genome), Workers())


def filled(annotator, name, intervals=WHOLE):
    out = np.full(intervals.size, -12345, np.float32)
    annotator.fill(name, intervals, out)
    return out


def random_records(random, count):
    """Rows of chrom, start, end, gene, score, link and kind, with ties, gaps and packed genes."""
    rows = []
    for _ in range(count):
        chrom = random.choice(["chr1", "chr1", "chr2"])
        start = random.randrange(LENGTHS[chrom])
        end = min(start + random.choice([1, 1, 3, 10, 60]), LENGTHS[chrom])
        gene = random.choice(["A", "B", "C", "D", "A,B", "C;D; A", None])
        score = random.choice([-2.5, 0, 1, 1, 7, 0.1, None])
        rows.append((chrom, start, end, gene, score, random.randrange(100), random.choice("xy")))
    return rows


def genes_of(row):
    return {gene.strip() for gene in (row[3] or "").replace(";", ",").split(",") if gene}


def covering(rows, chrom, position):
    return [row for row in rows if row[0] == chrom and row[1] <= position < row[2]]
