"""Score a file block by block on a few threads, in its own order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
import polars as pl

from regscore.annotate.vetting import Vetting
from regscore.genome.assembly import Evidence, is_nuclear
from regscore.genome.intervals import Int64s
from regscore.genome.texts import Flags
from regscore.genome.variants import Variants
from regscore.io.variants.reader import BLOCK_BYTES, VariantFile
from regscore.io.variants.records import CHROM, Block, Records, as_series
from regscore.lookup.alleles import THREADS, Scores, Status, is_scattered, score_alleles
from regscore.lookup.assembly import evidence_of
from regscore.lookup.beside import Beside
from regscore.lookup.orient import score_any_order
from regscore.lookup.rows import answer_frame
from regscore.store import Store

Result = TypeVar("Result")

# A block of an unsorted file reads from all over the database, so such blocks are few and large.
_SCATTERED_RECORDS = 250_000
_SCATTERED_BYTES = 32 << 20


@dataclass(frozen=True)
class Batch:
    """`others` are the scores of further databases.

    Alleles in either order have the reference first in `variants`, where it is `known`.
    """

    store: Store
    records: Records
    variants: Variants
    scores: Scores
    others: Sequence[Scores] = ()
    known: Flags | None = None

    def frame(self, rows: Int64s | None = None) -> pl.DataFrame:
        """The variant columns of every ALT, or of those at `rows`."""
        rows = np.arange(len(self.variants.site)) if rows is None else rows
        sites = self.variants.site[rows]
        given = {
            "chrom": self.records.column(CHROM, sites),
            "pos": self.variants.positions[sites],
            "ref": as_series(self.variants.refs, sites),
            "alt": as_series(self.variants.alts, rows),
        }
        return pl.DataFrame(given).hstack(answer_frame(self.store, self.scores.take(rows)))


def score_file(
    store: Store,
    file: VariantFile,
    process: Callable[[Batch], Result],
    assembly: str | None = None,
    beside: Beside | None = None,
    any_order: bool = False,
    anchored: bool = False,
) -> Generator[Result, None, None]:
    """Yield `process(batch)`, run on a worker thread, for each block of the file.

    A file on another assembly raises an `AssemblyError`, at the latest before the last result.
    """
    vetting = Vetting(store, file, assembly)

    def work(block: Block) -> tuple[Evidence, bool, Result]:
        records = Records(block, file.columns, file.name)
        variants = vetting.variants(records)
        file.block_bytes = _next_block_bytes(block, variants)
        batch = _scored(store, records, variants, beside, any_order or file.unordered)
        return *_testimony(batch), process(batch)

    def vetted(future: Future[tuple[Evidence, bool, Result]]) -> Result:
        evidence, any_scored, result = future.result()
        vetting.add(evidence, any_scored)
        return result

    pending: deque[Future[tuple[Evidence, bool, Result]]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for block in file.blocks(anchored):
            pending.append(pool.submit(work, block))
            while len(pending) > (THREADS + 1 if file.block_bytes == BLOCK_BYTES else 1):
                yield vetted(pending.popleft())
        last = [vetted(future) for future in pending]
        vetting.finish()
        yield from last
    finally:
        pool.shutdown(cancel_futures=True)


def _scored(
    store: Store, records: Records, variants: Variants, beside: Beside | None, any_order: bool
) -> Batch:
    stores = [store, *beside.stores] if beside else [store]
    placed = [
        variants,
        *(beside.placed(variants, partial(records.column, CHROM)) if beside else ()),
    ]
    if not any_order:
        scores, *others = map(score_alleles, stores, placed)
        return Batch(store, records, variants, scores, others)
    # Each database has the reference of its own regions alone, so each orients the alleles.
    main, *theirs = map(score_any_order, stores, placed)
    others = [each.scores for each in theirs]
    return Batch(store, records, main.variants, main.scores, others, main.known)


def _testimony(batch: Batch) -> tuple[Evidence, bool]:
    """The REFs that any database could check, and whether a nuclear variant has a score."""
    store, variants, every = batch.store, batch.variants, [batch.scores, *batch.others]
    contigs = variants.contigs[variants.site]
    evidence = evidence_of(store, variants, *every)
    if evidence.checked:
        return evidence, True
    scored = np.any([each.status == Status.SCORED for each in every], axis=0)
    return evidence, bool(is_nuclear(store.contigs, contigs[scored]).any())


def _next_block_bytes(block: Block, variants: Variants) -> int:
    if not is_scattered(variants.loci):
        return BLOCK_BYTES
    return min(len(block.text) // len(variants.refs) * _SCATTERED_RECORDS, _SCATTERED_BYTES)
