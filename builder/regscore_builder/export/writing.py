"""Write files in parallel. Workers encode spans; this process appends each part as it arrives.

So nothing is joined or indexed afterwards, and only the parts in flight take temporary space.
"""

import logging
import pickle
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import BinaryIO

import numpy as np

from regscore.output import partial_path
from regscore.store import Store
from regscore_builder.export.growing import GrowingFile
from regscore_builder.export.layout import Layout, Writer
from regscore_builder.export.naming import Naming, renamed
from regscore_builder.export.spans import Span
from regscore_builder.workers import Workers

log = logging.getLogger(__name__)

JOB = "job.pickle"


@dataclass(frozen=True)
class Content:
    """The positions `first..stop` in a layout."""

    layout: Layout
    naming: Naming
    first: int
    stop: int


Bounds = tuple[int, int]
# A span, and the number of each content that takes a part from it.
Task = tuple[Bounds, list[int]]


def write_contents(
    store: Store, contents: Sequence[Content], scratch: Path, folder: Path, workers: Workers
) -> dict[Content, Path]:
    """Write each content to a file in `folder`, or go on with the one that is there.

    A content that has no rows is left out.
    """
    # A large store's manifest is megabytes long, so workers load it once and not with every task.
    (scratch / JOB).write_bytes(pickle.dumps((store, contents)))
    workers.require_visible([scratch / JOB])
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as cleanup:
        files = [
            cleanup.enter_context(GrowingFile(folder / str(number), partial(_writer, store, each)))
            for number, each in enumerate(contents)
        ]
        spans = _spans(store, contents)
        waiting = [own[file.resume() :] for own, file in zip(spans, files, strict=True)]
        total, left = sum(map(len, spans)), sum(map(len, waiting))
        if left < total:
            log.info("Kept %d of %d parts of the exports", total - left, total)
        for file, own in zip(files, waiting, strict=True):
            if not own:
                file.finish()
        tasks = _tasks(waiting)
        results = cleanup.enter_context(
            closing(workers.stream(partial(_encode, scratch), tasks, "Exporting"))
        )
        for (span, numbers), path in zip(tasks, results, strict=True):
            with path.open("rb") as parts:
                for number in numbers:
                    files[number].add(pickle.load(parts))
                    if span == waiting[number][-1]:
                        files[number].finish()
            path.unlink()
    return {each: file.path for each, file in zip(contents, files, strict=True) if file.has_rows}


def _writer(store: Store, content: Content, file: BinaryIO) -> Writer:
    return content.layout.writer(file, store, renamed(store, content.naming))


def _spans(store: Store, contents: Sequence[Content]) -> list[list[Bounds]]:
    """For each content, the span of each of its parts."""
    cuts = {layout: layout.cuts(store) for layout in {content.layout for content in contents}}
    spans = []
    for content in contents:
        inside = np.unique(cuts[content.layout].clip(content.first, content.stop)).tolist()
        spans.append(list(pairwise(sorted({content.first, *inside, content.stop}))))
    return spans


def _tasks(spans: list[list[Bounds]]) -> list[Task]:
    takers = defaultdict(list)
    for number, own in enumerate(spans):
        for span in own:
            takers[span].append(number)
    return sorted(takers.items())


@lru_cache(1)
def _load_job(scratch: Path) -> tuple[Store, Sequence[Content]]:
    job: tuple[Store, Sequence[Content]] = pickle.loads((scratch / JOB).read_bytes())
    return job


def _encode(scratch: Path, task: Task) -> Path:
    store, contents = _load_job(scratch)
    (first, stop), numbers = task
    span = Span(store, first, stop)
    path = partial_path(scratch / "parts")  # a task that runs twice writes another file
    with path.open("wb") as file:
        for content in (contents[number] for number in numbers):
            part = content.layout.encode(span, renamed(store, content.naming))
            pickle.dump(part, file, pickle.HIGHEST_PROTOCOL)
    return path
