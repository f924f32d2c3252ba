"""Where tasks run: in this process, on a local Dask cluster, or on the user's scheduler."""

import logging
import operator
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress, TimeElapsedColumn

Item = TypeVar("Item")
Result = TypeVar("Result")

log = logging.getLogger(__name__)
_LOG_SECONDS = 30


@contextmanager
def progress(label: str, total: int) -> Iterator[Callable[[], None]]:
    """Yield a function to call after each step: a bar on a terminal, sparse lines in a log."""
    console = Console(stderr=True)
    columns = [*Progress.get_default_columns(), MofNCompleteColumn(), TimeElapsedColumn()]
    visible = console.is_terminal and log.isEnabledFor(logging.INFO)
    began = logged = time.monotonic()
    with Progress(*columns, console=console, transient=True, disable=not visible) as bar:
        task = bar.add_task(label, total=total)

        def advance() -> None:
            nonlocal logged
            bar.advance(task)
            if not visible and time.monotonic() - logged > _LOG_SECONDS:
                logged = time.monotonic()
                log.info("%s: %d of %d", label, bar.tasks[0].completed, total)

        yield advance
    log.info("%s: done in %.1f s", label, time.monotonic() - began)


class Workers:
    """Runs tasks one after another in this process."""

    @property
    def count(self) -> int:
        return 1

    def map(
        self, function: Callable[[Item], Result], items: Iterable[Item], label: str
    ) -> list[Result]:
        """`function` of each item, started in order. A task may run twice, and returns little."""
        return list(self.stream(function, items, label))

    def stream(
        self, function: Callable[[Item], Result], items: Iterable[Item], label: str
    ) -> Generator[Result, None, None]:
        """As `map`, but each result comes as soon as it and those before it are ready."""
        tasks = list(items)
        if not tasks:
            return
        ready: dict[int, Result] = {}
        due = 0
        with progress(label, len(tasks)) as advance:
            for index, result in self._run(function, tasks):
                ready[index] = result
                advance()
                while due in ready:
                    yield ready.pop(due)
                    due += 1

    def start(self, task: Callable[[], Result]) -> Callable[[], Result]:
        """Begin one task, beside those that follow. Calling what this returns waits for it."""
        results = self._run(operator.call, [task])
        return lambda: next(results)[1]

    def require_visible(self, paths: Sequence[Path]) -> None:
        """Fail unless every worker sees these paths, as those on this machine do."""

    def _run(
        self, function: Callable[[Item], Result], items: list[Item]
    ) -> Iterator[tuple[int, Result]]:
        return enumerate(map(function, items))
