"""Check a database: each file against its checksum, and sampled scores against their origin."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from regscore.errors import RegscoreError, StoreError
from regscore.explain.positions import stored_features
from regscore.genome.contigs import contig_of, position_of
from regscore.genome.intervals import Int64s, Intervals, Regions
from regscore.io.checksums import CHECKSUMS, parse_checksums
from regscore.store import SCORE_SCALE, Histogram, Store
from regscore.store.files import Files, files_at
from regscore.store.manifest import MANIFEST, STORE_FOLDER

_SAMPLES_PER_CHUNK = 25  # each chunk costs a read for every feature
_THREADS = 4
_MAX_LISTING_BYTES = 256 << 20
_ROUNDING = 0.51 / SCORE_SCALE


class _Expected(NamedTuple):
    name: str
    sha256: str
    size: int | None = None


@dataclass
class Verdict:
    """What was checked, and one message for each fault, led by the file that it is in."""

    store_files: int = 0
    other_files: int = 0
    rescored: int = 0
    recounted: int = 0
    faults: list[str] = field(default_factory=list)


def verify(location: str | os.PathLike[str], sample: int = 0) -> Verdict:
    """Check a release, or only its store if `location` names that, and `sample` bases' scores.

    A manifest that cannot be trusted leaves nothing to check against, and is raised.
    """
    store, release = Store(location), files_at(location)
    records = store.manifest.files
    expected = [_Expected(name, record.sha256, record.size) for name, record in records.items()]
    verdict = Verdict(store_files=len(expected), faults=_faults(store.files, expected))
    if not verdict.faults and sample:
        try:
            if store.about.model:
                verdict.rescored = _rescore(store, sample)
            else:
                verdict.recounted = _recount(store, sample)
        except RegscoreError as error:
            verdict.faults.append(str(error))
    if release.below(STORE_FOLDER).describe(MANIFEST) == store.files.describe(MANIFEST):
        try:
            listed = _listed_files(release)
        except StoreError as error:
            verdict.faults.append(f"{error}. To check the store alone, name its {STORE_FOLDER}")
        else:
            verdict.other_files = len(listed)
            verdict.faults += _faults(release, listed)
    return verdict


def _listed_files(release: Files) -> list[_Expected]:
    data = bytearray()
    for block in release.stream(CHECKSUMS):
        data += block
        if len(data) > _MAX_LISTING_BYTES:
            raise StoreError("too long to be a list of checksums", release.describe(CHECKSUMS))
    text = data.decode(errors="replace").replace("\r\n", "\n")
    listed = parse_checksums(text)
    # Nothing vouches for the list itself, but a damaged line or a cut shows in its form.
    if len(listed) != len(text.splitlines()) or f"{STORE_FOLDER}/{MANIFEST}" not in listed:
        raise StoreError("damaged or cut short. Copy it again", release.describe(CHECKSUMS))
    for name in listed:
        if name.startswith("/") or ".." in PurePosixPath(name).parts or not name.isprintable():
            message = f"lists {name!r}, which is no file of the release"
            raise StoreError(message, release.describe(CHECKSUMS))
    return [_Expected(*entry) for entry in listed.items()]


def _faults(files: Files, expected: list[_Expected]) -> list[str]:
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(filter(None, pool.map(partial(_fault, files), expected)))


def _fault(files: Files, expected: _Expected) -> str | None:
    digest, size = hashlib.sha256(), 0
    try:
        for block in files.stream(expected.name):
            digest.update(block)
            size += len(block)
            if expected.size is not None and size > expected.size:
                break
    except StoreError as error:
        return str(error)
    if digest.hexdigest() == expected.sha256:
        return None
    path = files.describe(expected.name)
    if expected.size is not None and size < expected.size:
        return f"{path}: has {size:,} of {expected.size:,} bytes: cut short, or from another build"
    source = CHECKSUMS if expected.size is None else "the manifest"
    return f"{path}: does not match its checksum in {source}: damaged, or from another build"


def _sample_offsets(store: Store, count: int) -> Int64s:
    """Distinct offsets in a few chunks, spread from the first chunk to the last."""
    length = store[store.score_arrays[0]].layout.chunk_length
    starts = np.arange(0, store.positions, length)
    chunks = min(len(starts), -(-count // _SAMPLES_PER_CHUNK))
    starts = starts[np.linspace(0, len(starts) - 1, chunks).astype(int)]
    pool = Regions.of(Intervals(starts, np.minimum(starts + length, store.positions)))
    chosen = np.random.default_rng(0).choice(pool.size, min(count, pool.size), replace=False)
    return pool.loci_at(np.sort(chosen))


def _recount(store: Store, sample: int) -> int:
    """The number of positions whose scores were found in the histogram, which gives percentiles."""
    offsets, whole = _sample_offsets(store, sample), store.distribution
    codes = np.concatenate([store[name].take(offsets) for name in set(store.score_arrays)])
    part = Histogram.of(codes)
    rows = whole.rows(part.codes)
    uncounted = part.codes[(whole.codes[rows] != part.codes) | (whole.counts[rows] < part.counts)]
    if len(uncounted):
        raise StoreError(
            f"it does not count the stored score {store.scale.value(int(uncounted[0]))}, so "
            "percentiles are wrong. Build the database again",
            store.files.describe("histogram"),
        )
    return len(offsets)


def _rescore(store: Store, sample: int) -> int:
    """The number of positions whose stored features gave their stored scores."""
    model, offsets = store.load_model(), _sample_offsets(store, sample)
    for transversion, name in enumerate(dict.fromkeys(store.score_arrays)):
        features = stored_features(store, offsets, bool(transversion))
        scores = model.trees.predict(model.impute(features))
        stored = store.scale.decode(store[name].take(offsets))
        wrong = np.flatnonzero(np.abs(scores - stored) > _ROUNDING)
        if len(wrong):
            first = wrong[0]
            locus = int(store.regions().loci_at(offsets)[first])
            raise StoreError(
                f"{len(wrong):,} of {len(offsets):,} sampled scores are not the model's: at "
                f"{store.contigs.names[contig_of(locus)]}:{position_of(locus) + 1} it gives "
                f"{scores[first]:.4f}, not {stored[first]:.4f}. Build the database again",
                store.files.describe(name),
            )
    return len(offsets)
