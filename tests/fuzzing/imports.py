"""A published score's rows, in each layout that `import` knows and with a score for each ALT."""

import tempfile
from functools import partial
from pathlib import Path

from regscore_builder.recipe import Recipe
from regscore_builder.recipe.importing import import_recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs

SEEDS = [
    b"##assembly=hg19\n#chrom\tstart\tend\ttransition\ttransversion\nchr2\t5\t9\t0.1\t1\n1\t0\t3\t.\t.\n",
    b"chr1\t10\t20\t99.5\nchr1\t0\t10\t0.25\nchrUn\t0\t1\t0\n",
    b"# ReMM\n" + b"".join(b"1\t%d\t0.125\n" % pos for pos in range(1, 70)) + b"MT\t1\t1\n",
    b"chr1\t10\t11\tA\tx\t0.5\t0.25\nchr2\t29999\t30000\tC\tx\t0\t1\n",
    b"#Chrom\tPos\tRef\tAlt\tscore\n" + b"".join(b"1\t%d\tA\tC\t-2.5\n" % p for p in range(1, 70)),
]


def parse(data, folder):
    path, sizes = folder / "scores.txt", folder / "sizes"
    path.write_bytes(data)
    sizes.write_text("chr1\t5000\nchr2\t30000\nchrM\t16571\n")

    def read(layout):
        if layout == "alleles":
            genome = {"assembly": "hg19", "sizes": str(sizes)}
            tables = {"sources": {"s": {"path": str(path)}}, "score": {"source": "s"}}
            recipe = Recipe.model_validate({"name": "fuzz", "genome": genome, **tables})
        else:
            recipe = import_recipe([path], layout, {}, sizes, "hg19", "fuzz")
        with tempfile.TemporaryDirectory(dir=folder) as own:
            source = load_inputs(recipe, Work(Path(own)), Workers()).score
            values = source.read(None, Workers()).values
            values.at(source.scored(values))

    return {name: partial(read, name) for name in ("bed", "finsurf", "ncer", "remm", "alleles")}
