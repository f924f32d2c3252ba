"""Score a file block by block on a few threads, in its own order and in bounded memory."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from regscore.annotate.vetting import Vetting
from regscore.genome.assembly import Evidence
from regscore.genome.intervals import Int64s
from regscore.genome.variants import Variants
from regscore.io.variants.reader import BLOCK_BYTES, VariantFile
from regscore.io.variants.records import CHROM, REF, Block, Records, as_series
from regscore.lookup.alleles import THREADS, Scores, is_scattered, score_alleles
from regscore.lookup.assembly import evidence_of
from regscore.lookup.rows import answer_frame
from regscore.store import Store

Result = TypeVar("Result")

# A block of an unsorted file reads from all over the database, so such blocks are few and large.
_SCATTERED_RECORDS = 250_000
_SCATTERED_BYTES = 32 << 20


@dataclass(frozen=True)
class Batch:
    store: Store
    records: Records
    variants: Variants
    scores: Scores

    def frame(self, rows: Int64s | None = None) -> pl.DataFrame:
        """The variant columns of every ALT, or of those at `rows`."""
        rows = np.arange(len(self.variants.site)) if rows is None else rows
        sites = self.variants.site[rows]
        given = {
            "chrom": self.records.column(CHROM, sites),
            "pos": self.variants.positions[sites],
            "ref": self.records.column(REF, sites),
            "alt": as_series(self.variants.alts, rows),
        }
        return pl.DataFrame(given).hstack(answer_frame(self.store, self.scores.take(rows)))


def score_file(
    store: Store, file: VariantFile, process: Callable[[Batch], Result], assembly: str | None = None
) -> Generator[Result, None, None]:
    """Yield `process(batch)`, run on a worker thread, for each block of the file.

    A file on another assembly raises an `AssemblyError`, at the latest before the last result.
    """
    vetting = Vetting(store, file, assembly)

    def work(block: Block) -> tuple[Evidence, Result]:
        records = Records(block, file.columns, file.name)
        variants = vetting.variants(records)
        file.block_bytes = _next_block_bytes(block, variants)
        scores = score_alleles(store, variants)
        result = process(Batch(store, records, variants, scores))
        return evidence_of(store, variants, scores), result

    def vetted(future: Future[tuple[Evidence, Result]]) -> Result:
        evidence, result = future.result()
        vetting.add(evidence)
        return result

    pending: deque[Future[tuple[Evidence, Result]]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for block in file.blocks():
            pending.append(pool.submit(work, block))
            while len(pending) > (THREADS + 1 if file.block_bytes == BLOCK_BYTES else 1):
                yield vetted(pending.popleft())
        last = [vetted(future) for future in pending]
        vetting.finish()
        yield from last
    finally:
        pool.shutdown(cancel_futures=True)


def _next_block_bytes(block: Block, variants: Variants) -> int:
    if not is_scattered(variants.loci):
        return BLOCK_BYTES
    return min(len(block.text) // len(variants.refs) * _SCATTERED_RECORDS, _SCATTERED_BYTES)
