"""A database of every awkward shape, and the values that it was written from."""

import gzip
from collections import Counter
from types import SimpleNamespace

import numpy as np

from naive_rule import by_substitution
from regscore.genome.contigs import Contigs, contig_of, position_of, to_loci
from regscore.genome.intervals import Intervals, Regions
from regscore.store import Store
from regscore.store.manifest import DatabaseInfo, Provenance
from regscore_builder.export import Request, export
from regscore_builder.runtime.workers import Workers
from regscore_builder.store import StoreWriter, new_release

KINDS = ["bed", "bigwig", "vcf", "remm", "percentile", "percentile10", "elements", "hub"]
SHORT_SPAN = 997  # cuts even a small database into many parts
ANNOTATIONS = [
    ("dnase", "", ""),
    ("dnase,promoter", "ALPHA", "promoter"),
    ("abc,promoter", "ALPHA|BETA", "abc,promoter|abc"),
    ("abc", "BETA|UNPLACED", "abc|abc"),
]
# Name, contig, start, end and strand. BETA has two loci on the first contig.
GENES = [
    ("ALPHA", 0, 5_000, 9_000, 1),
    ("BETA", 0, 100, 700, -1),
    ("BETA", 0, 150_000, 160_000, 1),
    ("ALPHA", 1, 40, 900, -1),
]


def stepped(random, size, choices):
    """Values that change at every base in some stretches, and stay level in others."""
    lengths = random.choice([1, 2, 3, 40, 2500], size, p=[0.9, 0.05, 0.04, 0.009, 0.001])
    return np.repeat(random.integers(0, choices, size), lengths)[:size]


def own_scale_arrays(steps, ref, scale, per_alt):
    """Each base's scores by ALT or for any (""), like phyloP's and with gaps, and their codes."""
    scores = {}
    for number, alt in enumerate("ACGT" if per_alt else [""]):
        values = (steps // (number + 1) % 30_001 - 9_000) / 10**scale.decimals
        values[(steps % 5 == 0) | (steps // (number + 2) % 7 == 0)] = np.nan
        values[1500:4500] = np.nan  # longer than a part
        if alt:
            values[(ref == ord(alt)) | (ref == ord("N"))] = np.nan
        scores[alt] = values
    codes = scale.encode(np.array(list(scores.values())))
    return scores, by_substitution(codes, ref) if per_alt else {"score": codes[0]}


def make_database(
    folder, lengths=None, seed=0, published=False, one_score=False, per_alt=False, **about
):
    """`published` has percentiles. With a `scale`, the scores are in `scores`, with gaps."""
    random = np.random.default_rng(seed)
    lengths = lengths or {"chr2": 200_000, "chr10": 60_000, "empty": 500, "chrM": 203}
    contigs = Contigs(list(lengths), list(lengths.values()))
    parts = []
    for index, (name, length) in enumerate(lengths.items()):
        if name != "empty":
            starts = np.r_[0, length - 1, random.integers(0, length, min(length // 1500, 150))]
            sizes = random.choice([1, 4, 250, 4000], len(starts), p=[0.3, 0.3, 0.37, 0.03])
            ends = np.minimum(starts + sizes, length)
            parts.append(Intervals(to_loci(index, starts), to_loci(index, ends)))
    regions = Regions.of(Intervals.union(parts))
    size = regions.size
    steps = stepped(random, size, 1 << 30)
    arrays = {"transition": steps % 10_001, "transversion": steps // 7 % 10_001}
    arrays["transition"][[0, -1]] = 0, 10_000
    if one_score or published:
        arrays = {"score": arrays["transition"]}
    arrays = {name: values.astype(np.uint16) for name, values in arrays.items()}
    arrays["ref"] = random.choice(np.frombuffer(b"ACGT" * 10 + b"N", np.uint8), size)
    without_reference = contigs.indices(about.pop("unknown", []))
    arrays["ref"][np.isin(contig_of(regions.loci()), without_reference)] = ord("N")
    scores = None
    if "scale" in about:
        scores, codes = own_scale_arrays(steps, arrays["ref"], about["scale"], per_alt)
        arrays = codes | {"ref": arrays["ref"]}
    if published:
        arrays["percentile"] = (steps % 1_000_001 / 10_000).astype(np.float32)
    else:
        runs = random.choice([1, 30, 2000], size, p=[0.3, 0.6, 0.1])
        rows = np.repeat(random.integers(0, len(ANNOTATIONS), size, np.int32), runs)
        arrays["element"] = rows[:size]
    about = {"name": "test", "assembly": "hg19", "reference_complete": True} | about
    about["published"] = about.pop("origin", None)
    with new_release(folder) as staged:
        writer = StoreWriter(staged, 4096, 512)
        for name, values in arrays.items():
            writer.append(name, values)
        if not published:
            annotations = np.array(ANNOTATIONS, object).T
            writer.add_table(
                "elements", dict(zip(["sources", "genes", "links"], annotations, strict=True))
            )
            names, *numbers = zip(*GENES, strict=True)
            genes = dict(zip(["contig", "start", "end", "strand"], np.array(numbers), strict=True))
            writer.add_table("genes", {"name": np.array(names, object), **genes})
        provenance = Provenance(command="import", versions={})
        writer.finish(DatabaseInfo(**about, provenance=provenance), contigs, regions)
    loci = regions.loci()
    transition = arrays.get("transition", arrays.get("score"))
    return SimpleNamespace(
        path=folder,
        lengths=lengths,
        scores=scores,
        places=list(
            zip(
                np.array(contigs.names)[contig_of(loci)].tolist(),
                position_of(loci).tolist(),
                strict=True,
            )
        ),
        **{"transition": transition, "transversion": transition, **arrays},
    )


def export_here(database, *kinds, to, **options):
    export(Store(database.path), Request(kinds, **options), to, Workers())
    return to


def naive_runs(places, *columns):
    """[contig, start, end, *values] for each run of equal values on neighbouring bases."""
    runs = []
    for (contig, position), *values in zip(places, *map(list, columns), strict=True):
        if runs and runs[-1][0] == contig and runs[-1][2:] == [position, *values]:
            runs[-1][2] += 1
        else:
            runs.append([contig, position, position + 1, *values])
    return runs


def naive_percentiles(values, among):
    lower, seen = {}, 0
    for value, count in sorted(Counter(among).items()):
        lower[value], seen = seen, seen + count
    return np.array([100 * lower[value] / seen for value in values]).round(4)


def rows_of(path):
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    return [line.split("\t") for line in lines if not line.startswith("#")]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
