"""A small database with elements and genes, and the truth about each of its bases."""

from types import SimpleNamespace

import numpy as np

from regscore.genome.contigs import Contigs, to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore_builder.store import StoreWriter, new_release

LENGTHS = {"chr1": 20_000, "chr2": 8_000, "chrM": 300}
MARKUP = "<img/src=x/onerror=alert(1)>"
# name, id, contig, start, end
GENES = [
    ("APP", "ENSG00000142192.21", 0, 2_000, 3_000),
    ("APPL1", "ENSG00000157500", 0, 9_000, 9_500),
    ("C1orf43", "", 0, 15_000, 15_400),
    ("SELENON", "ENSG00000162430", 1, 100, 900),
    ("LONELY", "", 1, 5_000, 5_200),
    ("b", "", 1, 7_000, 7_100),
    ("B", "", 1, 7_800, 7_950),
]
# sources, genes, links
ELEMENTS = [
    ("dnase", "", ""),
    ("abc,promoter", "APP", "abc,promoter"),
    ("abc", "APP|APPL1", "abc|intron"),
    ("utr", "APPL1", "utr"),
    ("abc", "C1ORF43|SEPN1", "abc|abc"),
    ("abc", "ENSG00000157500", "abc"),
    ("promoter", "SELENON", "promoter"),
    ("abc", f"{MARKUP}|=1+1", "abc|abc"),
]
CODING = (2_400, 2_500)


def linked_store(folder, seed=0, published=False, **about):
    """`about` are fields of the description, in place of the usual ones."""
    random = np.random.default_rng(seed)
    contigs = Contigs(list(LENGTHS), list(LENGTHS.values()))
    genome = {name: "".join(random.choice(list("ACGT"), size)) for name, size in LENGTHS.items()}
    parts = []
    for contig, size in enumerate(contigs.lengths[:2]):
        starts = random.integers(0, size - 300, size // 200)
        ends = starts + random.integers(1, 300, len(starts))
        parts.append(Intervals(to_loci(contig, starts), to_loci(contig, ends)))
    coding = Intervals(to_loci(0, CODING[:1]), to_loci(0, CODING[1:]))
    regions = Regions.of(Intervals.union(parts).subtract(coding))
    loci = regions.loci()
    places = [(contigs.names[locus >> 40], locus % (1 << 40)) for locus in loci.tolist()]
    rows = random.integers(0, len(ELEMENTS), len(loci))
    element = np.repeat(rows, random.integers(1, 150, len(loci)))[: len(loci)].astype(np.int32)
    codes = random.integers(0, 2_001, (2, len(loci)), np.uint16) * 5  # coarse, so that some tie
    percentile = random.integers(0, 1001, len(loci)).astype(np.float32) / 10

    with new_release(folder) as staged:
        writer = StoreWriter(staged, 1024, 64)
        writer.append("transition", codes[0])
        writer.append("transversion", codes[1])
        writer.append("ref", np.array([ord(genome[c][p]) for c, p in places], np.uint8))
        writer.append("element", element)
        if published:
            writer.append("percentile", percentile)
        tiles = [loci[element == row] for row in range(len(ELEMENTS))]
        bounds = {
            "start": np.array([t[0] for t in tiles]),
            "end": np.array([t[-1] + 1 for t in tiles]),
        }
        writer.add_table("elements", _columns(ELEMENTS, "sources genes links") | bounds)
        strands = {"strand": np.ones(len(GENES), np.int8)}
        writer.add_table("genes", _columns(GENES, "name id contig start end") | strands)
        provenance = Provenance(command="import", versions={})
        usual = {"name": "linked", "assembly": "GRCh37", "reference_complete": True}
        writer.finish(
            DatabaseInfo(**usual | about, provenance=provenance), contigs, regions, coding
        )

    pooled = np.sort(codes.ravel())
    percentiles = 100 * np.searchsorted(pooled, codes) / len(pooled)
    if published:
        percentiles = np.array([percentile, percentile])
    bases = {
        place: SimpleNamespace(
            locus=int(loci[at]),
            scores=(codes[:, at] / 10_000).tolist(),
            percentiles=percentiles[:, at].tolist(),
            row=int(element[at]),
            genes=set(ELEMENTS[element[at]][1].split("|")) - {""},
        )
        for at, place in enumerate(places)
    }
    return SimpleNamespace(path=folder, genome=genome, bases=bases)


def _columns(rows, names):
    return {
        name: np.array(values, object if isinstance(values[0], str) else np.int64)
        for name, values in zip(names.split(), zip(*rows, strict=True), strict=True)
    }


def snv(truth, chrom, position, transversion=False):
    """REF and ALT at a 0-based position."""
    ref = truth.genome[chrom][position]
    return ref, ("CATG" if transversion else "GTAC")["ACGT".index(ref)]


def vcf_text(rows, samples=("proband",), header=()):
    """A VCF of rows that are dicts of columns in lower case, with `calls` for the samples."""
    columns = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO"]
    lines = ["##fileformat=VCFv4.2", *header]
    lines += [f"##contig=<ID={name},length={size}>" for name, size in LENGTHS.items()]
    lines.append("\t".join(columns + ["FORMAT", *samples] * bool(samples)))
    for row in rows:
        fields = [str(row.get(column.strip("#").lower(), ".")) for column in columns]
        if samples:
            fields += [row.get("format", "GT:DP"), *row.get("calls", ["0/1:30"] * len(samples))]
        lines.append("\t".join(fields))
    return "\n".join(lines) + "\n"


def site(truth, chrom, position, transversion=False, **columns):
    """A row for `vcf_text`: the SNV at a 0-based position."""
    ref, alt = snv(truth, chrom, position, transversion)
    return {"chrom": chrom, "pos": position + 1, "ref": ref, "alt": alt, **columns}
