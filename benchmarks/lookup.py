"""Look-ups from Python and the command line, beside pysam's tabix on a BED of the same scores.

Variants are random SNVs inside the regions, so that each needs its chunks read, checked and
decoded. The BED holds the last two autosomes only: a fetch costs the same in a larger file.
"""

import sys
import time
from pathlib import Path

import numpy as np
import pysam

import fixtures
import regscore
from harness import REGSCORE, Row, run_command, timed
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Intervals
from regscore.lookup.targets import Name, intervals_of
from regscore.store import Store

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support import serving

TABIX_CONTIGS = ["chr21", "chr22"]
CALLS = 5000
LATENCY = 0.05


def measure(folder: Path, full: bool) -> list[Row]:
    database = fixtures.database(folder, full)
    bed = fixtures.score_table(folder, full, TABIX_CONTIGS, "bed")
    run_command("cat", bed, *database.glob("scores.zarr/*/c/*"))  # both read from the page cache
    store, random = Store(database), np.random.default_rng(3)
    regions = store.regions()
    in_bed = regions.intersect(Intervals.union(intervals_of(store, Name(c)) for c in TABIX_CONTIGS))
    count = 1_000_000 // (1 if full else fixtures.SMALL)
    columns = _snvs(store, regions.loci_at(random.integers(0, store.positions, count)), random)
    variants = list(zip(*(column[: 4 * CALLS] for column in columns), strict=True))
    shared = list(zip(*_snvs(store, random.choice(in_bed.loci(), CALLS), random), strict=True))

    db, tabix = regscore.open(database), pysam.TabixFile(str(bed))

    def fetch(chrom: str, pos: int, ref: str, alt: str) -> float:
        is_transition = ref + alt in ("AG", "GA", "CT", "TC")
        return float(next(tabix.fetch(chrom, pos - 1, pos)).split("\t")[4 - is_transition])

    if [fetch(*variant) for variant in shared] != [db.score(*variant).score for variant in shared]:
        raise AssertionError("tabix and regscore give different scores")
    one_fetch = timed(lambda: [fetch(*variant) for variant in shared], 3) / CALLS
    # Each round has new variants. The first also reads the indexes, as tabix did on opening.
    one_score = min(
        timed(lambda at=at: [db.score(*variant) for variant in variants[at : at + CALLS]]) / CALLS
        for at in range(0, len(variants), CALLS)
    )
    many = timed(lambda: regscore.open(database).lookup(*columns), 2)
    indels = [(chrom, pos, ref, ref + alt) for chrom, pos, ref, alt in variants[:500]]
    chrom = variants[0][0]
    span = 10_000_000 if full else 1_000_000
    long_deletion = (fixtures.DESERT, 1000, "N", "<DEL>", 1000 + span)
    if db.score(*long_deletion).score is None:
        raise AssertionError("the deletion has no score, so its time would mean nothing")
    deletion = timed(lambda: db.score(*long_deletion), 3)
    typed = ":".join(map(str, variants[0]))
    query = min(run_command(REGSCORE, "query", database, typed)[0] for _ in range(5))
    loop = f"tabix loop (scaled from {CALLS:,})"
    return [
        Row("One `db.score`, chunk not cached", one_score, "pysam tabix", one_fetch, 3),
        Row(f"`db.lookup` of {count:,} SNVs", many, loop, one_fetch * count, 100 if full else None),
        Row("`regscore query` of one variant, whole process", query, must=0.5),
        Row("One `db.score` of an insertion", timed(lambda: [db.score(*v) for v in indels]) / 500),
        Row(f"One `db.score` of a {span // 10**6} Mb deletion", deletion),
        Row("`db.region` of 1 Mb", timed(lambda: db.region(f"{chrom}:1-1000000"), 3)),
        *_regions(folder, database, bed, shared, store),
        *_remote(database, variants[:100]),
        _far_away(database, [column[:1000] for column in columns]),
    ]


def _snvs(store: Store, loci: np.ndarray, random: np.random.Generator) -> list[list]:
    bases = fixtures.base_numbers(loci)
    return [
        np.array(store.contigs.names)[contig_of(loci)].tolist(),
        (position_of(loci) + 1).tolist(),
        fixtures.LETTERS.gather(bases).to_list(),
        fixtures.LETTERS.gather(bases ^ random.integers(1, 4, len(loci))).to_list(),
    ]


def _regions(folder: Path, database: Path, bed: Path, places: list, store: Store) -> list[Row]:
    tiny = folder / "tiny-regions.bed"
    starts = sorted((chrom, pos + 100 * step) for chrom, pos, *_ in places for step in range(10))
    rows = [
        row for row in starts if row[1] + 10 < store.contigs.lengths[store.contigs.index(row[0])]
    ]
    tiny.write_text("".join(f"{chrom}\t{start}\t{start + 10}\n" for chrom, start in rows))
    works = {
        f"`regscore query` of {len(rows):,} regions of 10 bases": (tiny, ["-R", tiny, bed]),
        "`regscore query` of a chromosome": (TABIX_CONTIGS[0], [bed, TABIX_CONTIGS[0]]),
    }
    return [
        Row(
            work,
            run_command(REGSCORE, "query", database, target)[0],
            "tabix",
            run_command("tabix", *peer)[0],
        )
        for work, (target, peer) in works.items()
    ]


def _remote(database: Path, variants: list) -> list[Row]:
    with serving(database) as site:
        db = regscore.open(site.url)
        db.score(*variants[0])
        first = sum(size for _, size in site.requests)
        site.requests.clear()
        seconds = timed(lambda: [db.score(*variant) for variant in variants[1:]])
        later = sum(size for _, size in site.requests)
    return [
        Row("Transfer to open a URL and score one SNV", first / 1e3, unit="kB"),
        Row("Transfer for each of the next 99", later / 99e3, unit="kB"),
        Row("Time for each of those, on loopback", seconds / 99),
    ]


def _far_away(database: Path, columns: list[list]) -> Row:
    """One request after another would take at least the latency times their number."""
    with serving(database) as site:
        site.intercept = lambda handler: time.sleep(LATENCY)
        found = []
        seconds = timed(lambda: found.append(regscore.open(site.url).lookup(*columns)))
    if not found[0].equals(regscore.open(database).lookup(*columns)):
        raise AssertionError("the URL and the folder give different answers")
    work = f"Open a URL and look up {len(columns[0]):,} SNVs, with 50 ms added to each request"
    peer = f"its {len(site.requests):,} requests in turn, at 50 ms each"
    return Row(work, seconds, peer, LATENCY * len(site.requests), 10)
