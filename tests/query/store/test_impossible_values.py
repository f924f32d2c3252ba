"""Databases whose checksums are right for values that no build writes."""

import numpy as np
import pytest

import regscore
from fuzzing.database import MANIFEST, NAMES, STORE, forge
from regscore.errors import StoreError
from regscore.genes.elements import annotations_of
from regscore.store import Store

SNV = ("chr1", 1600, "T", "C")


def forged(folder, name, values):
    data = np.resize(np.array(values, STORE[name].dtype), len(STORE[name])).tobytes()
    return regscore.open(forge(bytes([NAMES.index(name)]) + data, folder))


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("transition", [10_001]),
        ("element", [-1]),  # as an index, this would give the last row's genes
        ("element", [4]),
        ("histogram/count", [5, -1]),
        ("regions/contig", [2]),
    ],
)
def test_a_look_up_names_the_array(tmp_path, name, values):
    db = forged(tmp_path, name, values)
    for look_up in lambda: db.score(*SNV), lambda: db.lookup(*zip(SNV)):
        with pytest.raises(StoreError, match=name):
            look_up()


def test_regions_that_are_shifted_along_the_position_axis(tmp_path):
    db = forged(tmp_path, "regions/offset", STORE["regions/offset"].read() + 1)
    with pytest.raises(StoreError, match="regions"):
        db.score(*SNV)


def test_a_gene_outside_its_contig(tmp_path):
    with pytest.raises(StoreError, match="outside its contig"):
        forged(tmp_path, "genes/end", [1 << 31]).region("SIM1")


@pytest.mark.parametrize(
    ("old", "new"), [('"uint16"', '"int32"'), ('"positions":2500', '"positions":2499')]
)
def test_arrays_of_the_wrong_type_or_length(tmp_path, old, new):
    with pytest.raises(StoreError, match="wrong type or length"):
        regscore.open(forge(MANIFEST.replace(old, new).encode(), tmp_path))


def test_links_that_do_not_match_the_genes(tmp_path):
    store = Store(forge(bytes([NAMES.index("elements/links")]) + b"a|b|c", tmp_path))
    with pytest.raises(StoreError, match="elements/links"):
        annotations_of(store, np.arange(4))
