"""Simulated variants: the training labels, and a patient who carries one harmful variant."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.genome.intervals import Intervals
from regscore_builder.simulate.genome import Chromosome, Floats, Genome, Integers, Origin
from regscore_builder.simulate.reference import bases
from regscore_builder.simulate.text import write_lines, write_rows

# FINSURF's numbers of training and spike-in variants.
POSITIVES = 878
HELD_OUT = 49
HOLDOUT_REACH = 1001
DISEASE_GENES = 300
CANDIDATES = 50_000
# How strongly disease variants favour harmful positions, and the share of them that ignore the
# tracks altogether. Together they set the forest's accuracy and the size of its trees.
SELECTION = 3.2
UNEXPLAINED_SHARE = 0.11
# Harm counts only up to this quantile, or a few elements would take most of the variants.
SATURATION = 0.975
BASES_PER_PATIENT_VARIANT = 700
LONGEST_INDEL = 12

_ALTS = np.zeros((256, 3), np.uint8)  # by reference base: the transition, then the transversions
_ALTS[list(b"ACGT")] = [list(b"GCT"), list(b"TAG"), list(b"ACT"), list(b"CAG")]

_HOLDOUT_FIELDS = '##INFO=<ID=GENE,Number=1,Type=String,Description="The gene that it affects">\n'
_PATIENT_FIELDS = """\
##FILTER=<ID=LowQual,Description="Low quality">
##ALT=<ID=DEL,Description="Deletion">
##INFO=<ID=AF,Number=A,Type=Float,Description="Allele frequency in the population">
##INFO=<ID=END,Number=1,Type=Integer,Description="Last deleted base">
##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">
##FORMAT=<ID=DP,Number=1,Type=Integer,Description="Read depth">
"""
_PEDIGREE = [
    "SIM\tPATIENT\tFATHER\tMOTHER\t2\t2",
    "SIM\tFATHER\t0\t0\t1\t1",
    "SIM\tMOTHER\t0\t0\t2\t1",
]


def _text(letters: NDArray[np.uint8]) -> pl.Series:
    """A string for each row of letters, which ends at the row's trailing zeros."""
    rows = np.ascontiguousarray(letters if letters.ndim == 2 else letters[:, None])
    return pl.Series(rows.view(f"S{rows.shape[1]}").ravel()).cast(pl.String)


def _snvs(
    chromosome: Chromosome, purpose: str, positions: Integers, transitions: float
) -> pl.DataFrame:
    """The eight fixed VCF columns, with that share of transitions."""
    shares = [transitions, (1 - transitions) / 2, (1 - transitions) / 2]
    change = chromosome.rng(f"{purpose} alleles").choice(3, len(positions), p=shares)
    ref = bases(chromosome, positions)
    site = {"CHROM": chromosome.name, "POS": positions + 1, "ID": "."}
    alleles = {"REF": _text(ref), "ALT": _text(_ALTS[ref, change])}
    return pl.DataFrame(site | alleles | {"QUAL": ".", "FILTER": "PASS", "INFO": "."})


def _within(
    chromosome: Chromosome, rng: np.random.Generator, allowed: NDArray[np.bool_], count: int
) -> tuple[Integers, Integers]:
    """Up to `count` distinct sorted positions in the allowed elements, and the element of each."""
    elements = chromosome.elements
    ends = np.cumsum((elements.ends - elements.starts) * allowed)
    offsets = np.sort(rng.choice(ends[-1], min(count, ends[-1]), replace=False))
    owner = np.searchsorted(ends, offsets, side="right")
    return elements.ends[owner] - (ends[owner] - offsets), owner


def _causes(chromosome: Chromosome, positions: Integers, owner: Integers) -> Floats:
    """What makes a change harmful: constraint on the stretch and on the base, and activity."""
    elements = chromosome.elements
    constraint = chromosome.constraint(positions, elements.conservation[owner])
    return np.array([*constraint, elements.activity[owner]])


def planted_site(genome: Genome) -> tuple[Chromosome, Integers, Integers]:
    """The patient's causal position and its element: a harmful one, in a linked enhancer."""
    chromosome = next(iter(genome))
    linked = chromosome.elements.origin >= Origin.PEGASUS
    positions, owner = _within(chromosome, chromosome.rng("planted"), linked, CANDIDATES)
    # Tracks saturate, so one extreme cause of harm is less telling than all of them being high.
    worst = [np.argmax(_causes(chromosome, positions, owner).min(axis=0))]
    return chromosome, positions[worst], owner[worst]


def planted_variant(genome: Genome) -> pl.DataFrame:
    chromosome, position, owner = planted_site(genome)
    gene = chromosome.gene_names(chromosome.elements.gene[owner])
    return _snvs(chromosome, "planted", position, 0.5).with_columns(ID=pl.lit("planted"), gene=gene)


def write_labels(folder: Path, genome: Genome) -> None:
    """Writes the positives, the controls and the variants held out for spike-in tests."""
    positive_count = min(POSITIVES, genome.size // 500)
    control_count = min(genome.size // 25, 150_000 + genome.size // 600)
    planted = planted_variant(genome)
    tables: dict[str, list[pl.DataFrame]] = {"positives": [], "controls": [], "holdout": []}
    held_out_genes: set[str] = set()
    before = 0
    for chromosome in genome:
        span = np.array([before, before + chromosome.regulatory])
        before = span[1]
        positives, controls, held_out, genes = (
            int(np.diff(span * total // genome.size)[0])  # so that the shares add up exactly
            for total in (
                positive_count,
                control_count,
                positive_count * HELD_OUT // POSITIVES,
                DISEASE_GENES,
            )
        )
        positions, owner = _disease_sites(chromosome, genes)
        gene = chromosome.gene_names(chromosome.elements.gene[owner[:held_out]])
        holdout = _snvs(chromosome, "holdout", positions[:held_out], 0.55).with_columns(gene=gene)
        holdout = pl.concat([holdout, planted.filter(CHROM=chromosome.name)]).unique(
            "POS", keep="last"
        )
        held = holdout["POS"].to_numpy() - 1
        withheld = Intervals(held - HOLDOUT_REACH, held + HOLDOUT_REACH + 1).merged()
        harmful = positions[withheld.find(positions) < 0][:positives]
        common = np.setdiff1d(_common_sites(chromosome, controls), np.append(harmful, held))
        tables["holdout"].append(holdout.with_columns(INFO="GENE=" + pl.col("gene")).drop("gene"))
        held_out_genes.update(holdout["gene"])
        tables["positives"].append(_snvs(chromosome, "positives", harmful, 0.55))
        tables["controls"].append(_snvs(chromosome, "controls", common, 0.67))
    for name, frames in tables.items():
        header = _vcf_header(genome, _HOLDOUT_FIELDS if name == "holdout" else "")
        write_rows(folder / f"{name}.vcf.gz", (frame.sort("POS") for frame in frames), header)
    write_lines(folder / "holdout_genes.txt", sorted(held_out_genes))


def _disease_sites(chromosome: Chromosome, genes: int) -> tuple[Integers, Integers]:
    """Positions around a few disease genes, and their elements, in the order they are drawn."""
    rng = chromosome.rng("disease")
    chosen = rng.permutation(len(chromosome.gene_numbers))[:genes]
    positions, owner = _within(
        chromosome, rng, np.isin(chromosome.elements.gene, chosen), CANDIDATES
    )
    stretch, base, activity = _causes(chromosome, positions, owner)
    harm = 0.3 * stretch + 0.55 * base + 0.35 * activity
    weights = np.exp(SELECTION * np.minimum(harm, np.quantile(harm, SATURATION)))
    weights = (1 - UNEXPLAINED_SHARE) * weights / weights.mean() + UNEXPLAINED_SHARE
    order = np.argsort(rng.exponential(size=len(weights)) / weights)
    return positions[order], owner[order]


def _common_sites(chromosome: Chromosome, count: int) -> Integers:
    """Mostly in elements, so that a model cannot succeed just by telling them from the rest."""
    rng, sequenced = chromosome.rng("controls"), chromosome.sequenced
    everywhere = np.ones(len(chromosome.elements.starts), np.bool_)
    inside, _ = _within(chromosome, rng, everywhere, count * 4 // 5)
    return np.append(inside, rng.integers(sequenced.start, sequenced.stop, count // 5))


def write_patient(folder: Path, genome: Genome) -> None:
    """Writes the patient alone and with her parents, and a panel with the planted target."""
    planted = planted_variant(genome)
    causal = planted.drop("gene").with_columns(
        QUAL=pl.lit("812.4"), FORMAT=pl.lit("GT:DP"), PATIENT=pl.lit("0/1:34")
    )
    frames = [
        pl.concat([_background(chromosome), causal.filter(CHROM=chromosome.name)])
        .unique("POS", keep="last")
        .sort("POS")
        for chromosome in genome
    ]
    samples = "\tFORMAT\tPATIENT"
    write_rows(folder / "patient.vcf.gz", frames, _vcf_header(genome, _PATIENT_FIELDS, samples))
    header = _vcf_header(genome, _PATIENT_FIELDS, f"{samples}\tFATHER\tMOTHER")
    write_rows(folder / "family.vcf.gz", map(_with_parents, genome, frames), header)
    write_lines(folder / "family.ped", _PEDIGREE)

    first, *_, last = genome
    genes = last.gene_numbers.stop - 1
    others = 1 + first.rng("panel").choice(genes, min(9, genes // 3), replace=False)
    panel = {planted["gene"].item(), *(f"SIM{number}" for number in others)}
    write_lines(folder / "patient_genes.txt", sorted(panel))


def _with_parents(chromosome: Chromosome, frame: pl.DataFrame) -> pl.DataFrame:
    """Each parent has one of the patient's alleles and one by chance. The planted one is new."""
    rng, count = chromosome.rng("parents"), frame.height
    alleles = np.array([frame["PATIENT"].str.slice(at, 1).cast(pl.Int64) for at in (0, 2)])
    passed_on = rng.permuted(alleles, axis=0) * (frame["ID"] != "planted").to_numpy()
    frequency = frame["INFO"].str.extract(r"AF=([^,]+)").cast(pl.Float64).fill_null(0).to_numpy()
    for name, allele in zip(("FATHER", "MOTHER"), passed_on, strict=True):
        low, high = map(pl.Series, np.sort([allele, rng.random(count) < frequency], axis=0))
        has_one_copy = (name, chromosome.name) == ("FATHER", "chrX")
        genotype = pl.Series(allele) if has_one_copy else pl.format("{}/{}", low, high)
        call = pl.format("{}:{}", genotype, pl.Series(rng.poisson(32, count)))
        frame = frame.with_columns(call.alias(name))
    return frame


def _background(chromosome: Chromosome) -> pl.DataFrame:
    """Harmless variants: SNVs, 13% indels, 1% with two ALTs, and a few large deletions."""
    rng, sequenced = chromosome.rng("patient"), chromosome.sequenced
    count = chromosome.length // BASES_PER_PATIENT_VARIANT
    positions = np.unique(rng.integers(sequenced.start, sequenced.stop - LONGEST_INDEL, count))
    count = len(positions)
    columns = np.arange(LONGEST_INDEL + 1)
    indel = columns <= rng.geometric(0.4, (count, 1))
    # An insertion repeats the bases that a deletion would remove, as most real ones do.
    longer = bases(chromosome, (positions[:, None] + columns).ravel()).reshape(count, -1) * indel
    kinds = ["snv", "insertion", "deletion", "two", "sv"]
    frame = _snvs(chromosome, "patient", positions, 0.67).with_columns(
        kind=rng.choice(kinds, count, p=[0.859, 0.065, 0.065, 0.01, 0.001]),
        longer=_text(longer),
        frequency=np.maximum(rng.beta(0.6, 1.1, count).round(4), 1e-4),
        end=np.minimum(positions + rng.integers(100, 5000, count), sequenced.stop),
        genotype=rng.choice(["0/1", "1/1"], count, p=[0.6, 0.4]),
        depth=rng.poisson(32, count),
        QUAL=pl.Series(rng.gamma(3, 250, count).round(1)).cast(pl.String),
        FILTER=rng.choice(["PASS", "LowQual"], count, p=[0.97, 0.03]),
    )
    alt = pl.when(kind="insertion").then("longer").when(kind="deletion").then("REF")
    alt = (
        alt.when(kind="two")
        .then(pl.format("{},{}", "ALT", "longer"))
        .when(kind="sv")
        .then(pl.lit("<DEL>"))
    )
    info = (
        pl.when(kind="sv")
        .then(pl.format("END={}", "end"))
        .when(kind="two")
        .then(pl.format("AF={},0.002", "frequency"))
    )
    genotype = pl.when(kind="two").then(pl.lit("1/2")).otherwise("genotype")
    return frame.select(
        "CHROM", "POS", "ID",
        REF=pl.when(kind="deletion").then("longer").otherwise("REF"),
        ALT=alt.otherwise("ALT"), QUAL="QUAL", FILTER="FILTER",
        INFO=info.otherwise(pl.format("AF={}", "frequency")),
        FORMAT=pl.lit("GT:DP"), PATIENT=pl.format("{}:{}", genotype, "depth"),
    )  # fmt: skip


def _vcf_header(genome: Genome, fields: str, samples: str = "") -> str:
    contigs = "".join(f"##contig=<ID={each.name},length={each.length}>\n" for each in genome)
    return (
        f"##fileformat=VCFv4.2\n##source=regscore simulate (simulated data)\n{contigs}{fields}"
        f"#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO{samples}\n"
    )
