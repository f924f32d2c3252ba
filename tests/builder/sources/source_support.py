"""Load one source through a recipe, as a build does."""

import gzip

import pyBigWig

from regscore.genome.contigs import contig_of, position_of
from regscore_builder.recipe import Recipe
from regscore_builder.runtime.work import Work
from regscore_builder.runtime.workers import Workers
from regscore_builder.sources import load_inputs

SIZES = {"chr1": 100_000, "chr2": 50_000, "chrM": 200}


def write(path, content):
    """Write text or bytes, gzipped if the name says so. In text, `|` stands for a tab."""
    data = content.replace("|", "\t").encode() if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def recipe_of(folder, sources, features, genome=None, sizes=SIZES, **tables):
    write(folder / "sizes.txt", "".join(f"{name}|{size}\n" for name, size in sizes.items()))
    recipe = Recipe.model_validate(
        {
            "name": "test",
            "genome": {"assembly": "test", "sizes": "sizes.txt", **(genome or {})},
            "sources": sources,
            "regions": {"include": ["genome"]},
            "features": features or {"allele": {"op": "allele"}},
            "model": {"path": "model"},
            **tables,
        }
    )
    recipe._path = folder / "recipe.toml"
    return recipe


def load(folder, sources, features=None, problems=None, **options):
    recipe = recipe_of(folder, sources, features, **options)
    return load_inputs(recipe, Work(folder / "work"), Workers(), problems)


def load_source(folder, source, numbers=(), texts=(), **options):
    """The inputs of a recipe that reads these fields of the source `s`."""
    features = {"any": {"op": "overlap", "source": "s"}}
    for op, fields in (("max", numbers), ("distinct", texts)):
        features |= {
            f"{op}{n}": {"op": op, "source": "s", "field": f} for n, f in enumerate(fields)
        }
    return load(folder, {"s": source}, features, **options)


def records(folder, source, numbers=(), texts=(), **options):
    inputs = load_source(folder, source, numbers, texts, **options)
    return located(inputs, inputs.records("s"), *numbers, *texts)


def located(inputs, frame, *fields):
    """Rows of contig name, start, end and `fields`."""
    return [
        (inputs.contigs.names[contig_of(start)], position_of(start), position_of(end), *rest)
        for start, end, *rest in frame.select("start", "end", *fields).rows()
    ]


def signal(folder, source, **options):
    inputs = load(folder, {"s": source}, {"f": {"op": "value", "source": "s"}}, **options)
    return inputs.signals("s")[0]


def load_labels(folder, source, **options):
    training = {"positives": "s", "controls": "s", "sampling": "all"}
    sources = {"s": source, "t": source}
    return load(folder, sources, training=training | {"controls": "t"}, **options)


def variants(folder, source, **options):
    """Rows of contig name, 1-based position, REF and ALT."""
    inputs = load_labels(folder, source, **options)
    return [
        (inputs.contigs.names[contig_of(locus)], position_of(locus) + 1, ref, alt)
        for batch in inputs.variants("s")
        for locus, ref, alt in batch.rows()
    ]


def write_bigwig(path, runs, sizes=SIZES):
    """`runs` are sorted (contig, start, end, value)."""
    with pyBigWig.open(str(path), "w") as file:
        file.addHeader(list(sizes.items()))
        names, starts, ends, values = map(list, zip(*runs, strict=True))
        file.addEntries(names, starts, ends=ends, values=list(map(float, values)))
    return path
