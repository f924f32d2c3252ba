"""From a genome's variants to a ranked, explained shortlist."""

from regscore.rank.filters import Filters
from regscore.rank.pedigree import read_pedigree
from regscore.rank.ranking import Ranking, rank_variants

__all__ = ["Filters", "Ranking", "rank_variants", "read_pedigree"]
