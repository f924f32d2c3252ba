"""The interval tracks: binding sites, chromatin states and enhancer-gene links.

Each function gives one chromosome's rows. The rates are records per element, chosen so that a
human-sized simulation has about as many records as each real track.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from regscore.genome.intervals import expand
from regscore_builder.simulate.genome import Chromosome, Floats, Integers, Origin, lengths

STATES = (
    "promoter",
    "transcribed",
    "enhancer",
    "znf_repeats",
    "heterochromatin",
    "repressed",
    "quiescent",
)
CELL_TYPES = 98
STATE_BIN = 200


def _records(
    chromosome: Chromosome,
    rng: np.random.Generator,
    rate: float,
    length: int,
    affinity: Floats,
    origin: Origin | None = None,
) -> tuple[pl.DataFrame, Integers]:
    """Records within elements, more where `affinity` is high, and the element of each.

    The elements that originate from this source get one more record, which covers them whole.
    """
    elements = chromosome.elements
    sizes = elements.ends - elements.starts
    weights = sizes * np.exp(affinity, dtype=np.float64)
    counts = rng.multinomial(max(3, round(rate * len(sizes))), weights / weights.sum())
    owner = np.repeat(np.arange(len(sizes)), counts)
    middles = rng.integers(elements.starts[owner], elements.ends[owner])
    reach = lengths(rng, length, len(owner), 10 * length) // 2
    whole = np.flatnonzero(elements.origin == origin)
    starts = np.append(np.maximum(middles - reach, elements.starts[owner]), elements.starts[whole])
    ends = np.append(np.minimum(middles + reach, elements.ends[owner]), elements.ends[whole])
    order = np.argsort(starts, kind="stable")
    frame = pl.DataFrame({"chrom": chromosome.name, "start": starts[order], "end": ends[order]})
    return frame, np.append(owner, whole)[order]


def _strength(rng: np.random.Generator, level: Floats) -> Floats:
    """Positive scores around one that follow `level` loosely."""
    return np.exp(0.35 * level + 0.6 * rng.standard_normal(len(level), np.float32))


def _peaks(
    chromosome: Chromosome, origin: Origin, rate: float, length: int, pull: float
) -> pl.DataFrame:
    rng, activity = chromosome.rng(origin.name), chromosome.elements.activity
    frame, owner = _records(chromosome, rng, rate, length, pull * activity, origin)
    score = np.minimum(300 * _strength(rng, activity[owner]), 1000).astype(np.int64)
    return frame.with_columns(name=pl.lit("."), score=score)


def _motifs(
    chromosome: Chromosome, name: str, rate: float, elsewhere: float, lowest: float
) -> pl.DataFrame:
    """Short sites in conserved elements, and `elsewhere` times as many strewn over the genome."""
    rng, sequenced = chromosome.rng(name), chromosome.sequenced
    frame, _ = _records(chromosome, rng, rate, 14, 0.8 * chromosome.elements.conservation)
    starts = rng.integers(sequenced.start, sequenced.stop - 14, round(elsewhere * len(frame)))
    strewn = pl.DataFrame({"chrom": chromosome.name, "start": starts, "end": starts + 14})
    frame = pl.concat([frame, strewn]).sort("start", maintain_order=True)
    score = lowest * (1 + rng.exponential(0.35, len(frame)))
    return frame.with_columns(name=pl.lit("."), score=score.round(2))


def _gerp_elements(chromosome: Chromosome) -> pl.DataFrame:
    affinity = 1.2 * chromosome.elements.conservation
    return _records(chromosome, chromosome.rng("gerp elements"), 0.6, 150, affinity)[0]


def _cpg_islands(chromosome: Chromosome) -> pl.DataFrame:
    islands = chromosome.cpg_islands
    return pl.DataFrame({"chrom": chromosome.name, "start": islands.starts, "end": islands.ends})


def _links(
    chromosome: Chromosome, name: str, rate: float, targets: float, origin: Origin | None = None
) -> pl.DataFrame:
    """A row for each enhancer and target: its element's main target, then genes nearby."""
    rng, elements = chromosome.rng(name), chromosome.elements
    level = elements.conservation if origin == Origin.PEGASUS else elements.activity
    frame, owner = _records(chromosome, rng, rate, 400, level, origin)
    genes = len(chromosome.gene_numbers)
    counts = np.minimum(rng.geometric(1 / targets, len(owner)), genes)
    row = np.repeat(np.arange(len(owner)), counts)
    # Sources without elements of their own agree with the others only some of the time.
    first = elements.gene[owner] + (0 if origin else rng.integers(-1, 2, len(owner)))
    rank = expand(np.zeros_like(counts), counts)
    gene = (first[row] + (rank + 1) // 2 * (-1) ** rank) % genes
    return frame[row].with_columns(
        score=(0.5 * _strength(rng, level[owner])).round(2)[row],
        gene=chromosome.gene_names(gene),
        link_score=(5 * _strength(rng, level[owner][row])).round(2),
    )


def _chromatin_states(chromosome: Chromosome) -> pl.DataFrame:
    """How many cell types are in each class of state: by bin near elements, coarser elsewhere."""
    rng, elements, genes = chromosome.rng("states"), chromosome.elements, chromosome.genes
    bins = chromosome.length // STATE_BIN
    first, last = elements.starts // STATE_BIN, (elements.ends - 1) // STATE_BIN
    near = expand(first, last - first + 2)
    edges = np.unique(np.concatenate([[0, bins], near, rng.integers(bins, size=bins // 15)]))
    edges = edges[edges <= bins] * STATE_BIN
    middles = edges[:-1] + STATE_BIN // 2
    activity = np.interp(middles, (elements.starts + elements.ends) / 2, elements.activity)
    tss = genes.tss[np.searchsorted((genes.tss[1:] + genes.tss[:-1]) // 2, middles)]
    gene_edges = np.column_stack([genes.exon_starts[:, 0], genes.exon_ends[:, -1]]).ravel()
    in_gene = np.searchsorted(gene_edges, middles) % 2
    domain = [chromosome.noise(state, middles // 20_000) for state in STATES]
    odds = np.exp(
        [
            -5 + 0.8 * activity + 6 * np.exp(-np.abs(middles - tss) / 1500),
            -3 + 3 * in_gene + domain[1],
            -2.5 + activity + 0.7 * domain[2],
            -6 + 1.5 * domain[3],
            -4 + 1.3 * domain[4],
            -1.8 + 1.2 * domain[5],
            0.5 - 0.5 * activity,
        ]
    )
    counts = rng.multinomial(CELL_TYPES, (odds / odds.sum(axis=0)).T)
    spans = {"chrom": chromosome.name, "start": edges[:-1], "end": edges[1:]}
    return pl.DataFrame(spans | dict(zip(STATES, counts.T, strict=True)))


ANNOTATIONS: dict[str, Callable[[Chromosome], pl.DataFrame]] = {
    "chromatin_states.tsv": _chromatin_states,
    "tfbs_conserved.bed": partial(_motifs, name="conserved", rate=1.8, elsewhere=1, lowest=1.64),
    "tfbs_clustered.bed": partial(_peaks, origin=Origin.TFBS, rate=2.7, length=300, pull=1.1),
    "tfbs_motifs.bed": partial(_motifs, name="motifs", rate=0.35, elsewhere=0, lowest=6),
    "dnase.bed": partial(_peaks, origin=Origin.DNASE, rate=0.6, length=250, pull=0.6),
    "gerp_elements.bed": _gerp_elements,
    "cpg_islands.bed": _cpg_islands,
    "pegasus.tsv": partial(_links, name="pegasus", rate=0.3, targets=2, origin=Origin.PEGASUS),
    "genehancer.tsv": partial(
        _links, name="genehancer", rate=0.05, targets=3, origin=Origin.GENEHANCER
    ),
    "fantom.tsv": partial(_links, name="fantom", rate=0.02, targets=2),
    "focs_fantom.tsv": partial(_links, name="focs_fantom", rate=0.015, targets=1.7),
    "focs_groseq.tsv": partial(_links, name="focs_groseq", rate=0.04, targets=1.7),
    "focs_roadmap.tsv": partial(_links, name="focs_roadmap", rate=0.03, targets=1.7),
}
