"""Write files in parallel. Workers encode spans; this process appends each part as it arrives.

So nothing is joined or indexed afterwards. A build keeps the parts in its work folder, to resume.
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

from regscore.io.atomic import partial_path, remove
from regscore.store import Store
from regscore_builder.export.exporter import Exporter, Writer
from regscore_builder.export.naming import Naming, renamed
from regscore_builder.export.spans import Span
from regscore_builder.runtime.work import Work, key_of
from regscore_builder.runtime.workers import Workers

log = logging.getLogger(__name__)

JOB, PARTS = "job.pickle", "exports"


@dataclass(frozen=True)
class Content:
    """The positions `first..stop` as one exporter writes them."""

    exporter: Exporter
    naming: Naming
    first: int
    stop: int


Bounds = tuple[int, int]
# A span, and the number of each content that takes a part from it.
Task = tuple[Bounds, list[int]]


@dataclass(frozen=True)
class _Job:
    store: Store
    contents: Sequence[Content]
    work: Work | None

    def key(self, task: Task) -> str:
        return key_of("regscore_builder.export", self.store.manifest.build_id, task)


def write_contents(
    store: Store, contents: Sequence[Content], scratch: Path, work: Work | None, workers: Workers
) -> dict[Content, Path]:
    """Write each content to a file in `scratch`. One that has no rows is left out.

    `work` must see the same contents whenever it sees the same store.
    """
    job, spans = _Job(store, contents, work), _spans(store, contents)
    # A large store's manifest is megabytes long, so workers load it once and not with every task.
    (scratch / JOB).write_bytes(pickle.dumps(job))
    workers.require_visible([scratch / JOB])
    tasks, kept = _tasks(spans), {}
    if work:
        keys = {task[0]: job.key(task) for task in tasks}
        work.keep_only(PARTS, set(keys.values()))
        kept = {span: work.path(PARTS, key) for span, key in keys.items() if work.has(PARTS, key)}
    if kept:
        log.info("Kept %d of %d parts of the exports", len(kept), len(tasks))
    waiting = [task for task in tasks if task[0] not in kept]
    paths: dict[Content, Path] = {}
    writers: dict[int, tuple[BinaryIO, Writer]] = {}
    with ExitStack() as cleanup:
        made = cleanup.enter_context(
            closing(workers.stream(partial(_encode, scratch), waiting, "Exporting"))
        )

        def add(number: int, part: object) -> None:
            if number not in writers:  # opened late, since an export may have a thousand files
                content = contents[number]
                paths[content] = scratch / str(number)
                file = cleanup.enter_context(paths[content].open("w+b"))
                contigs = renamed(store, content.naming)
                writers[number] = file, content.exporter.writer(file, store, contigs)
            writers[number][1].add(part)

        for span, numbers in tasks:
            folder = kept.get(span) or next(made)
            for number in numbers:
                if part := contents[number].exporter.load_part(folder / str(number)):
                    add(number, part)
                if span == spans[number][-1] and number in writers:
                    file, writer = writers.pop(number)
                    writer.finish()
                    file.close()
            if not work:
                remove(folder)
        next(made, None)  # lets the stream report that it is done
    return paths


def _spans(store: Store, contents: Sequence[Content]) -> list[list[Bounds]]:
    """For each content, the span of each of its parts."""
    cuts = {
        exporter: exporter.cuts(store) for exporter in {content.exporter for content in contents}
    }
    spans = []
    for content in contents:
        inside = np.unique(cuts[content.exporter].clip(content.first, content.stop)).tolist()
        spans.append(list(pairwise(sorted({content.first, *inside, content.stop}))))
    return spans


def _tasks(spans: list[list[Bounds]]) -> list[Task]:
    takers = defaultdict(list)
    for number, own in enumerate(spans):
        for span in own:
            takers[span].append(number)
    return sorted(takers.items())


@lru_cache(1)
def _load_job(scratch: Path) -> _Job:
    job: _Job = pickle.loads((scratch / JOB).read_bytes())
    return job


def _encode(scratch: Path, task: Task) -> Path:
    """The folder that holds the task's parts."""
    job, ((first, stop), numbers) = _load_job(scratch), task

    def write(folder: Path) -> None:
        span = Span(job.store, first, stop)
        for number in numbers:
            content = job.contents[number]
            contigs = renamed(job.store, content.naming)
            content.exporter.save_part(span, contigs, folder / str(number))

    if job.work:
        return job.work.cached(PARTS, job.key(task), write)
    folder = partial_path(scratch / PARTS)  # a task that runs twice writes another folder
    folder.mkdir()
    write(folder)
    return folder
