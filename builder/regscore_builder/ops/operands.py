"""What an op may read when it fills in a feature's values."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from regscore.genome.contigs import Contigs
from regscore.genome.intervals import Intervals
from regscore_builder.steps.across import Across, SignalReader
from regscore_builder.steps.function import Steps


@dataclass(frozen=True)
class Operands:
    """`steps` loads what the op's own `reduce` made. The last three are the feature's keys."""

    contigs: Contigs
    bases: Callable[[Intervals], NDArray[np.uint8]]
    signals: Sequence[SignalReader]
    steps: Callable[[], Steps]
    flank: int
    across: Across | None
    missing: float | None
