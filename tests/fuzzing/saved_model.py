"""A stranger's saved model, whose author can make its key and its check scores fit."""

import tempfile
from pathlib import Path

import numpy as np

from regscore.model import Model, Trees
from regscore.model.description import ModelInfo
from regscore_builder import compile_forest

NODE = np.dtype([("feature", "i1"), ("threshold", "<f4"), ("missing_left", "u1"), ("value", "<f2")])
ROWS = np.array([[0, 1, np.nan], [np.inf, -1e-45, 3e38], [-np.inf, 0.5, -2]], np.float32)
NODES = [(0, 0.5, 1, 0.5), (2, -2, 0, 0.4), (1, np.inf, 0, 0.2), (-1, 0, 0, 1), (-1, 0, 0, 0.3)]
NODES = np.array([*NODES, *[(-1, 0, 0, value) for value in (0, 1, 0)]], NODE).tobytes()


def trees_from(data):
    nodes = np.frombuffer(data, NODE, len(data) // NODE.itemsize)
    with np.errstate(invalid="ignore"):
        value = nodes["value"].astype(np.float64)
    feature, missing_left = nodes["feature"].astype(np.int32), nodes["missing_left"] > 0
    return Trees(feature, nodes["threshold"], missing_left, value, 3, "mean")


INFO = ModelInfo(kind="seed", link="mean", features=list("abc"), fill=[None, 0, 1], allele_column=0)
MODEL = Model(trees_from(NODES), INFO)
with tempfile.TemporaryDirectory() as scratch:
    MODEL.save(scratch)
    SAVED = {path.name: path.read_bytes() for path in Path(scratch).iterdir()}
SEEDS = [NODES, SAVED["model.json"]]


def parse(data, folder):
    for name, content in (SAVED | {"model.json": data}).items():
        (folder / name).write_bytes(content)

    def load():
        assert Model.load(folder).key == MODEL.key

    def score():
        trees = trees_from(data)
        forest = compile_forest(trees)
        assert (forest.predict(ROWS) == trees.predict(ROWS)).all()
        assert (forest.predict_alleles(ROWS, 0)[0, 0] == trees.predict(ROWS)[0]).all()

    return {"description": load, "nodes": score}
