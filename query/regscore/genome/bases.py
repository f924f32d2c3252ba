"""Bases and allele classes, as tables that are indexed by a letter's byte, in either case."""

import numpy as np

BASES = "ACGT"
UPPER = np.frombuffer(bytes(range(256)).upper(), np.uint8)
IS_BASE = np.isin(UPPER, list(BASES.encode()))

# These two are indexed by a REF byte and an ALT byte.
IS_SNV = np.outer(IS_BASE, IS_BASE) & np.not_equal.outer(UPPER, UPPER)
_IS_PURINE = np.isin(UPPER, list(b"AG"))
IS_TRANSVERSION = np.not_equal.outer(_IS_PURINE, _IS_PURINE)
