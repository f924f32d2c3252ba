"""A generated human-sized database and VCFs to match, made once and kept in the folder.

All of it is simulated. The genome has hg19's contig lengths (1/25 of them unless `full`), and
regions cover 15% of it. Scores differ at every base, as those of per-base features do.
"""

import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pysam

from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore.io import bgzf
from regscore.io.atomic import replacing
from regscore.io.tsv import frame_tsv
from regscore.lookup.regions import region_frames
from regscore.lookup.targets import Name, intervals_of
from regscore.store import Scale, Store, encode_scores
from regscore.store.flanks import flanks_of
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore.store.scores import PER_ALT_ARRAYS
from regscore_builder.store import StoreWriter, new_release

MEGABASES = [249, 243, 198, 191, 181, 171, 159, 146, 141, 136, 135, 134, 115, 107, 103, 90, 81, 78]
MEGABASES += [59, 63, 48, 51, 155, 59]
SMALL = 25
DESERT = "chrY"  # has no coding base, so that a long deletion there is scored
GENOME_VARIANTS = 4_000_000
BASES = np.frombuffer(b"ACGT", np.uint8)
LETTERS = pl.Series(list("ACGT"))

_STEP = 1 << 21
_VCF_DEFINITIONS = [
    *(f"INFO=<ID={name},Number=A,Type=Float" for name in ("AC", "AF")),
    *(f"INFO=<ID={name},Number=1,Type=Float" for name in ("AN", "DP", "FS", "MQ", "QD", "SOR")),
    "INFO=<ID=END,Number=1,Type=Integer",
    "FORMAT=<ID=GT,Number=1,Type=String",
    "FORMAT=<ID=AD,Number=.,Type=Integer",
    *(f"FORMAT=<ID={name},Number=1,Type=Integer" for name in ("DP", "GQ")),
    "FORMAT=<ID=PL,Number=.,Type=Integer",
]


def contigs(full: bool) -> Contigs:
    names = [f"chr{name}" for name in (*range(1, 23), "X", "Y")]
    return Contigs(names, np.array(MEGABASES) * 1_000_000 // (1 if full else SMALL))


def base_numbers(loci: np.ndarray) -> np.ndarray:
    """The reference base (0-3) at each locus: a hash, so that no FASTA has to be kept."""
    mixed = loci.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed ^= mixed >> np.uint64(32)
    return (mixed * np.uint64(0xD6E8FEB86659FD93) >> np.uint64(62)).astype(np.uint8)


def random_loci(genome: Contigs, count: int, random: np.random.Generator) -> np.ndarray:
    """Sorted, and at least 1,000 bases from a contig's ends."""
    contig = random.choice(len(genome), count, p=genome.lengths / genome.lengths.sum())
    return np.sort(to_loci(contig, random.integers(1000, genome.lengths[contig] - 1000)))


def database(folder: Path, full: bool) -> Path:
    """Scores, reference bases, elements, genes and coding bases, without features or a model."""
    path = folder / f"generated-{'full' if full else 'small'}"
    if path.exists():
        return path
    random, genome = np.random.default_rng(1), contigs(full)
    size = int(genome.lengths.sum())

    def intervals(count: int, shortest: int, longest: int) -> Intervals:
        starts = random_loci(genome, count, random)
        return Intervals(starts, starts + random.integers(shortest, longest, count)).merged()

    desert = Intervals(to_loci([genome.index(DESERT)], 0), to_loci([genome.index(DESERT)], size))
    coding = intervals(size // 15_000, 50, 280).subtract(desert)
    regions = Regions.of(intervals(size // 1800, 100, 500).subtract(coding))
    genes = random_loci(genome, size // 150_000, random)
    names = np.array([f"GENE{number}" for number in range(len(genes))], object)
    # Tiles of about 150 bases. Each is one of eight annotations of the gene before it.
    cuts = np.union1d(regions.offsets, random.integers(0, regions.size, regions.size // 300))
    tiles = regions.loci_at(cuts)
    nearest = np.maximum(np.searchsorted(genes, tiles) - 1, 0)
    element = (8 * nearest + random.integers(0, 8, len(cuts))).astype(np.int32)
    targets = np.full((len(genes), 8), "", object)
    targets[:, 2:] = names[:, None]
    pairs = zip(names, np.roll(names, 1), strict=True)
    targets[:, 6:] = np.array(["|".join(sorted(p)) for p in pairs])[:, None]
    level = random.beta(1.2, 5, len(cuts)).astype(np.float32)

    with new_release(path) as release:
        writer = StoreWriter(release)
        for first in range(0, regions.size, _STEP):
            loci = regions.slice(first, first + _STEP).loci()
            low, high = np.searchsorted(cuts, [first + 1, first + len(loci)])
            lengths = np.diff([first, *cuts[low:high], first + len(loci)])
            scores = np.repeat(level[low - 1 : high], lengths)
            for name, noise in (("transition", 0.2), ("transversion", 0.02)):
                scores += noise * (random.random(len(loci), np.float32) - 0.5)
                writer.append(name, encode_scores(np.abs(scores).clip(0, 1)))
            writer.append("ref", BASES[base_numbers(loci)])
            writer.append("element", np.repeat(element[low - 1 : high], lengths))
        links = [["", "promoter", "promoter|abc"][t.count("GENE")] for t in targets.ravel()]
        bounds = np.concatenate([[0], genes[1:], to_loci([len(genome)], 0)])
        elements = {
            "sources": np.full(targets.size, "dnase", object),
            "genes": targets.ravel(),
            "links": np.array(links, object),
            "start": bounds[:-1].repeat(8),
            "end": bounds[1:].repeat(8) + 10_000,
        }
        writer.add_table("elements", elements)
        model = {
            "name": names,
            "id": np.full(len(genes), "", object),
            "contig": contig_of(genes).astype(np.int32),
            "start": position_of(genes),
            "end": np.minimum(position_of(genes) + 30_000, genome.lengths[contig_of(genes)]),
            "strand": np.ones(len(genes), np.int8),
        }
        writer.add_table("genes", model)
        about = DatabaseInfo(
            name="generated",
            assembly="sim1",
            simulated=True,
            reference_complete=True,
            provenance=Provenance(command="build", versions={}),
        )
        writer.add_flanks(flanks_of(genome, regions, coding), _bases)
        writer.finish(about, genome, regions, coding)
    return path


def published_database(folder: Path, full: bool, name: str) -> Path:
    """On the regions of `database`: `phred`, a score for each ALT, or `phylop`, for each base."""
    path = folder / f"{name}-{'full' if full else 'small'}"
    if path.exists():
        return path
    own, random = Store(database(folder, full)), np.random.default_rng(3)
    regions, scale = own.regions(), Scale(decimals=3)
    scores = (
        random.exponential(4.34, 2 * _STEP) if name == "phred" else random.laplace(0, 1, 2 * _STEP)
    )
    codes = scale.encode(scores.round(3))  # drawn once, since drawing takes longer than writing
    with new_release(path) as release:
        writer = StoreWriter(release)
        for first in range(0, regions.size, _STEP):
            bases = own["ref"].read(first, min(first + _STEP, regions.size))
            writer.append("ref", bases)
            for array in PER_ALT_ARRAYS if name == "phred" else ["score"]:
                writer.append(array, codes[random.integers(_STEP) :][: len(bases)])
        writer.add_flanks(flanks_of(own.contigs, regions, own.coding()), _bases)
        about = own.about.model_copy(update={"name": name, "scale": scale})
        writer.finish(about, own.contigs, regions, own.coding())
    return path


def _bases(intervals: Intervals) -> np.ndarray:
    return BASES[base_numbers(intervals.loci())]


def genome_vcf(folder: Path, full: bool) -> Path:
    """One sample's genome as a caller writes it: 4 million variants if `full`, bgzipped."""
    return vcf(folder, full, "genome", GENOME_VARIANTS // (1 if full else SMALL))


def vcf(
    folder: Path,
    full: bool,
    name: str,
    count: int,
    indels: float = 0.15,
    samples: int = 1,
    shuffled: bool = False,
) -> Path:
    """`count` variants spread over the genome, 2% of them with a second ALT."""
    path = folder / f"{name}-{'full' if full else 'small'}.vcf.gz"
    if path.exists():
        return path
    random, genome = np.random.default_rng(2), contigs(full)
    loci = random_loci(genome, count, random)
    loci = random.permutation(loci) if shuffled else loci
    header = [
        "##fileformat=VCFv4.2",
        *(f'##{definition},Description="Simulated">' for definition in _VCF_DEFINITIONS),
        *(
            f"##contig=<ID={n},length={s}>"
            for n, s in zip(genome.names, genome.lengths, strict=True)
        ),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t"
        + "\t".join(f"S{number}" for number in range(samples)),
    ]
    with replacing(path) as temporary, temporary.open("wb") as file:
        file.write(bgzf.compress("\n".join([*header, ""]).encode(), 6))
        for text in _records(genome, loci, indels, samples, random):
            file.write(bgzf.compress(text, 6))
        file.write(bgzf.EOF)
    return path


def _records(
    genome: Contigs, every: np.ndarray, indels: float, samples: int, random: np.random.Generator
) -> Iterator[bytes]:
    cohorts = pl.Series(
        "\t".join(random.choice(["0|0", "0|1", "1|0", "1|1"], samples, p=[0.9, 0.04, 0.04, 0.02]))
        for _ in range(997)
    )
    for loci in np.array_split(every, len(every) * (samples + 40) // 10_000_000 + 1):
        count, base = len(loci), base_numbers(loci)
        following = BASES[base_numbers(loci[:, None] + np.arange(1, 13))].view("S12").ravel()
        columns = {
            "chrom": pl.Series(genome.names).gather(contig_of(loci)),
            "pos": position_of(loci) + 1,
            "base": LETTERS.gather(base),
            "snv": LETTERS.gather(base ^ random.choice([2, 2, 2, 2, 1, 3], count)),
            "following": pl.Series(following).cast(pl.String),
            "length": random.geometric(0.4, count),
            "cohort": cohorts.gather(random.integers(0, len(cohorts), count)),
            **{name: random.random(count) for name in ("kind", "second", "zygosity", "noise")},
            **{name: random.integers(5, 30, count) for name in ("reads", "others")},
            "quality": random.integers(50, 1500, count),
        }
        c = pl.col
        longer = c("base") + c("following").str.head(c("length"))
        is_deletion, is_indel, depth = (
            c("kind") < indels / 2,
            c("kind") < indels,
            c("reads") + c("others"),
        )
        ref = pl.when(is_deletion).then(longer).otherwise("base")
        alt = pl.when(is_deletion).then("base").when(is_indel).then(longer).otherwise("snv")
        is_het, has_second = c("zygosity") < 0.6, c("second") < 0.02
        per_alt = pl.when(has_second).then(pl.lit("AC=1,1;AF=0.5,0.5"))
        per_alt = per_alt.when(is_het).then(pl.lit("AC=1;AF=0.5")).otherwise(pl.lit("AC=2;AF=1"))
        genotype = pl.when(has_second).then(pl.lit("1/2"))
        genotype = genotype.when(is_het).then(pl.lit("0/1")).otherwise(pl.lit("1/1"))
        statistics = (
            (10 * c("noise")).round(3),
            (c("quality") / depth).round(2),
            (3 * c("second")).round(3),
        )
        call = genotype, "others", "reads", depth, "quality", c("others") * 31
        rows = pl.DataFrame(columns).select(
            "chrom",
            "pos",
            id=pl.lit("."),
            ref=ref,
            alt=pl.when(has_second).then(alt + "," + ref + "TG").otherwise(alt),
            qual=c("quality") + 0.77,
            filter=pl.lit("PASS"),
            info=pl.format("{};AN=2;DP={};FS={};MQ=60;QD={};SOR={}", per_alt, depth, *statistics),
            format=pl.lit("GT:AD:DP:GQ:PL" if samples == 1 else "GT"),
            calls=pl.format("{}:{},{}:{}:99:{},0,{}", *call) if samples == 1 else c("cohort"),
        )
        text = io.BytesIO()
        rows.write_csv(
            text, separator="\t", include_header=False, quote_style="never", float_precision=2
        )
        yield text.getvalue()


def score_table(folder: Path, full: bool, chroms: list[str], layout: str) -> Path:
    """The scores of some contigs for other tools, bgzipped and indexed, one row a position.

    `bed` has a transition and a transversion column. `vcf` has three ALTs, which is the one layout
    from which both bcftools and vcfanno give each ALT its own score.
    """
    path = folder / f"scores-{'full' if full else 'small'}-{chroms[0]}-{len(chroms)}.{layout}.gz"
    if Path(f"{path}.tbi").exists():
        return path
    store = Store(database(folder, full))
    header = [
        "##fileformat=VCFv4.2",
        '##INFO=<ID=SCORE,Number=A,Type=Float,Description="Simulated">',
        *(f"##contig=<ID={name}>" for name in chroms),
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n",
    ]
    alts = pl.col("ref").replace_strict({"A": "G,C,T", "C": "T,A,G", "G": "A,C,T", "T": "C,A,G"})
    info = pl.format("SCORE={},{},{}", "transition", "transversion", "transversion")
    intervals = Intervals.union(intervals_of(store, Name(chrom)) for chrom in chroms)
    with path.open("wb") as file:
        file.write(bgzf.compress("\n".join(header).encode() * (layout == "vcf")))
        for frame in region_frames(store, intervals):
            if layout == "vcf":
                rows = frame.select(
                    "chrom", "pos", id=None, ref="ref", alt=alts, q=None, f=None, i=info
                )
            else:
                rows = frame.select("chrom", (pl.col("pos") - 1).alias("start"), "pos", "^trans.*$")
            file.write(bgzf.compress(frame_tsv(rows, header=False)))
        file.write(bgzf.EOF)
    pysam.tabix_index(str(path), preset=layout, force=True)
    return path
