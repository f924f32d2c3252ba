"""Scores as the store holds them: integers, called codes, of which the higher is the worse."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from regscore.errors import InputError
from regscore.genome.bases import IS_TRANSVERSION, UPPER
from regscore.io.documents import Record

Codes = NDArray[np.int32]

CLASSES = ("transition", "transversion")
# A base's three substitutions. Each is the same one when read from the other strand.
PER_ALT_ARRAYS = ("transition", "complement", "other_transversion")
SCORE_ARRAYS = ("score", "transversion", *PER_ALT_ARRAYS)
_PARTNERS = np.frombuffer(UPPER.tobytes().translate(bytes.maketrans(b"ACGT", b"TGCA")), np.uint8)
# For a REF byte and an ALT byte that make an SNV, the index of its array among `PER_ALT_ARRAYS`.
SUBSTITUTION = IS_TRANSVERSION.view(np.uint8) << np.not_equal.outer(_PARTNERS, UPPER)

NO_SCORE = -(1 << 31)  # below every code, so that a maximum skips it
MAX_CODE = 2_000_000_000
MAX_DECIMALS = 9

# A model's scores lie between 0 and 1, and are stored in 16 bits as whole ten-thousandths.
SCORE_SCALE = 10_000
MISSING_CODE = 65_535


class Scale(Record):
    """A code is a score times `10 ** decimals`, negated where a higher score is better.

    `rounded` says that the source has more digits than a code can hold.
    """

    decimals: int = Field(4, ge=0, le=MAX_DECIMALS)
    higher: Literal["worse", "better"] = "worse"
    rounded: bool = False

    @staticmethod
    def fitting(scores: ArrayLike, higher: Literal["worse", "better"] = "worse") -> Scale:
        """The scale with the fewest decimals that holds these scores."""
        return Scale(decimals=0, higher=higher)._widened(_known(scores))

    @property
    def sign(self) -> int:
        return 1 if self.higher == "worse" else -1

    @property
    def factor(self) -> int:
        return int(self.sign * 10**self.decimals)

    def encode(self, scores: ArrayLike) -> Codes:
        """NaN is no score. Scores that would not come back as they are raise `ScaleError`."""
        known = _known(scores)
        fits = _largest(known) * 10**self.decimals <= MAX_CODE
        if not fits or not (self.rounded or _is_exact(known, self.decimals)):
            raise ScaleError(self._widened(known))
        codes = np.rint(np.multiply(scores, self.factor, dtype=np.float64))
        return np.asarray(np.fmax(codes, NO_SCORE), np.int32)

    def decode(self, codes: NDArray[Any]) -> NDArray[np.float64]:
        # Adding zero turns -0.0, which would be printed, into 0.0.
        scores = np.divide(codes, self.factor, dtype=np.float64) + 0.0
        return np.where(codes == NO_SCORE, np.nan, scores) if codes.dtype.kind == "i" else scores

    def value(self, code: int) -> float:
        """`decode` for one code that is a score."""
        return code / self.factor + 0.0

    def _widened(self, known: NDArray[Any]) -> Scale:
        """Decimals only grow until they are too many for some score, and then only shrink."""
        largest = _largest(known)
        if largest > MAX_CODE:
            raise InputError(f"a score of {largest:g} is past the limit of ±{MAX_CODE:,}")
        room = max(d for d in range(MAX_DECIMALS + 1) if largest * 10**d <= MAX_CODE)
        if self.rounded:
            return self.model_copy(update={"decimals": min(self.decimals, room)})
        exact = next((d for d in range(self.decimals, room + 1) if _is_exact(known, d)), None)
        update = {"decimals": room, "rounded": True} if exact is None else {"decimals": exact}
        return self.model_copy(update=update)


class ScaleError(Exception):
    """Some scores do not fit a scale. Encode all of them again with `wider`."""

    def __init__(self, wider: Scale) -> None:
        super().__init__(wider)
        self.wider = wider


def _known(scores: ArrayLike) -> NDArray[Any]:
    values = np.asarray(scores)
    return np.extract(~np.isnan(values), values)


def _largest(known: NDArray[Any]) -> float:
    return max(float(known.max(initial=0)), -float(known.min(initial=0)))


def _is_exact(known: NDArray[Any], decimals: int) -> bool:
    """Compared in the scores' own type: a bigWig's 0.1 is only the float32 nearest to that."""
    back = np.rint(np.multiply(known, 10**decimals, dtype=np.float64)) / 10**decimals
    return np.array_equal(back.astype(known.dtype, copy=False), known)


def encode_scores(scores: ArrayLike) -> NDArray[np.uint16]:
    """A model's scores, rounded to the default scale."""
    codes = np.rint(np.asarray(scores, np.float64) * SCORE_SCALE)
    # A cast would turn NaN or 7.0 into a plausible score.
    if codes.size and not 0 <= codes.min() <= codes.max() <= SCORE_SCALE:
        raise ValueError("scores must lie between 0 and 1")
    return np.asarray(codes, np.uint16)
