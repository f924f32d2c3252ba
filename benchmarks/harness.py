"""What every benchmark reports: one piece of work beside its peer, measured in the same run."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

REGSCORE = str(Path(sys.executable).with_name("regscore"))


@dataclass(frozen=True)
class Row:
    """A measured `value`, and the peer's in the same unit.

    With a peer, `must` and `goal` are the least acceptable `peer_value / value`. Without one they
    are the greatest acceptable `value`.
    """

    work: str
    value: float
    peer: str = ""
    peer_value: float | None = None
    must: float | None = None
    goal: float | None = None
    unit: str = "s"

    def reaches(self, target: float) -> bool:
        if self.peer_value is None:
            return self.value <= target
        return self.peer_value / self.value >= target


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    """The least wall-clock seconds that a call takes."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def run_command(*arguments: object) -> tuple[float, float]:
    """A command's wall-clock seconds, and the peak memory of its largest process in GB."""
    # A forked child starts with its parent's peak, so the small GNU time does the forking.
    with tempfile.NamedTemporaryFile("r") as usage:
        command = ["time", "-f", "%M", "-o", usage.name, *map(str, arguments)]
        seconds = timed(lambda: subprocess.run(command, check=True, stdout=subprocess.DEVNULL))
        return seconds, int(usage.read()) * 1024 / 1e9
