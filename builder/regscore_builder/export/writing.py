"""Write files in parallel. Workers encode spans; this process appends each part as it arrives.

So nothing is joined or indexed afterwards, and only the parts in flight take temporary space.
"""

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
from regscore_builder.export.layout import Layout, Writer
from regscore_builder.export.naming import Naming, renamed
from regscore_builder.export.spans import Span
from regscore_builder.workers import Workers

JOB = "job.pickle"


@dataclass(frozen=True)
class Content:
    """The positions `first..stop` in a layout."""

    layout: Layout
    naming: Naming
    first: int
    stop: int


# A span, and the number of each content that takes a part from it.
Task = tuple[tuple[int, int], list[int]]


def write_contents(
    store: Store, contents: Sequence[Content], scratch: Path, workers: Workers
) -> dict[Content, Path]:
    """Write each content to a file in `scratch`. One that has no rows gets no file."""
    tasks = _plan(store, contents)
    last_spans = {number: span for span, numbers in tasks for number in numbers}
    # A large store's manifest is megabytes long, so workers load it once and not with every task.
    (scratch / JOB).write_bytes(pickle.dumps((store, contents)))
    workers.require_visible([scratch / JOB])
    files: dict[int, BinaryIO] = {}
    writers: dict[int, Writer] = {}
    with ExitStack() as cleanup:
        results = workers.stream(partial(_encode, scratch), tasks, "Exporting")
        for (span, numbers), path in zip(
            tasks, cleanup.enter_context(closing(results)), strict=True
        ):
            with path.open("rb") as parts:
                for number in numbers:
                    if (part := pickle.load(parts)) is not None:
                        if number not in writers:
                            content = contents[number]
                            file = cleanup.enter_context((scratch / str(number)).open("w+b"))
                            contigs = renamed(store, content.naming)
                            files[number] = file
                            writers[number] = content.layout.writer(file, store, contigs)
                        writers[number].add(part)
                    if span == last_spans[number] and number in writers:
                        writers.pop(number).finish()
                        files[number].close()
            path.unlink()
    return {contents[number]: Path(file.name) for number, file in files.items()}


def _plan(store: Store, contents: Sequence[Content]) -> list[Task]:
    cuts = {layout: layout.cuts(store) for layout in {content.layout for content in contents}}
    takers = defaultdict(list)
    for number, content in enumerate(contents):
        inside = np.unique(cuts[content.layout].clip(content.first, content.stop)).tolist()
        for span in pairwise(sorted({content.first, *inside, content.stop})):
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
