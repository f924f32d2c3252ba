"""Which frequency fields to offer for a file, judged from its first records."""

import re

import numpy as np

from regscore.annotate.stream import Batch
from regscore.errors import InputError
from regscore.io.variants.reader import VariantFile
from regscore.io.variants.records import Records
from regscore.lookup.alleles import score_alleles
from regscore.rank.annotations import declared_fields
from regscore.rank.filters import Filters
from regscore.rank.frequencies import FrequencyField, frequency_fields
from regscore.store import Store

_SAMPLED_BYTES = 1 << 18
_MAX_OFFERED = 200
# Whole populations, best first. One ancestry's frequency is offered, but never chosen unasked.
_PREFERRED = [
    r"max_af|.*(pop|grp)max(_af)?",
    r"gnomad(g|_?genomes?|[\d.]*)?_af",
    r"(gnomad(e|_?exomes?)|topmed|pop(ulation)?)_af|gnomad",
]


def offered_frequencies(store: Store, file: VariantFile) -> tuple[list[str], str | None]:
    """The fields that may be a population's frequency, and the one to start with, if any."""
    file.block_bytes = _SAMPLED_BYTES
    names = frequency_fields(file)[:_MAX_OFFERED]
    if not names or (block := next(file.blocks(), None)) is None:
        return names, None
    records = Records(block, file.columns, file.name)
    variants = records.variants(store.contigs)
    batch = Batch(store, records, variants, score_alleles(store, variants))
    offered, filled = [], []
    for name in names:
        field = FrequencyField(file, name, Filters.max_frequency)
        try:
            _, tally = field.read(batch, np.ones(len(variants.site), bool))
        except InputError:  # it holds counts or words
            continue
        if not field.is_samples_own(tally):
            offered.append(name)
            filled += [name] * bool(tally["values"])
    declared = declared_fields(file)
    known = [
        name for pattern in _PREFERRED for name in filled if re.fullmatch(pattern, name.lower())
    ]
    said = [n for n in filled if n in declared and "in the population" in declared[n].definition]
    return offered, next(iter(known + said), None)
