"""Tables of predictions, and ready tables for training."""

from regscore_builder.metrics.predictions import read_predictions
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.training.from_table import ColumnRoles, dataset_from_table

SEEDS = [
    b"chrom\tpos\tlabel\tscore\tfold\tflag\n"
    b"1\t5\t1\t0.9\ta\tTRUE\n1\t6\t0\t.\ta\tFALSE\nchr2\t7\t1\t4e-1\tb\tNA\n2\t8\t0\t0.1\tb\ttrue\n",
    b"label;score;fold;group\r\nyes;0,9;1;x\r\nno;0,5;1;x\r\nyes;0,4;2;y\r\nno;-1;2;z\r\n",
]


def parse(data, folder):
    path = folder / "table.tsv"
    path.write_bytes(data)

    def read(**roles):
        dataset_from_table(path, ColumnRoles("label", **roles), ModelSettings())

    return {
        "predictions": lambda: read_predictions(path).summarise(0.1),
        "given folds": lambda: read(folds="fold"),
        "dealt folds": lambda: read(fold_count=2),
    }
