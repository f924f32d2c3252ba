"""Check a build of an interval-track recipe, such as the open hg19 one, with independent tools.

    python benchmarks/check_hg19.py DB RECIPE

The regions, and the target genes and features of random positions, are computed again by bedtools
from the recipe's own files. Their scores come from scikit-learn, and are compared with the store
as xarray reads it, the BED as tabix reads it, and the bigWigs as UCSC's library reads them. Only
the refitting of the forest uses regscore's code.
"""

import gzip
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path

import bbi
import click
import numpy as np
import pandas as pd
import xarray

from regscore_builder.training import estimator_for_recipe

BED = ["chrom", "start", "end"]
NARROW_PEAK = [*BED, "name", "score", "strand", "signalValue"]
ALLELES = ["transition", "transversion"]


def bedtools(command: str, a: pd.DataFrame, b: pd.DataFrame | None = None) -> pd.DataFrame:
    """Run a subcommand on sorted copies of one or two tables."""
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["bedtools", *command.split()]
        for flag, table in {"-i": a}.items() if b is None else {"-a": a, "-b": b}.items():
            path = Path(folder, flag)
            table.sort_values(BED[:2]).to_csv(path, sep="\t", header=False, index=False, na_rep=".")
            arguments += [flag, str(path)]
        text = subprocess.run(arguments, check=True, capture_output=True, text=True).stdout
    return pd.DataFrame([line.split("\t") for line in text.splitlines()])


def as_bed(table: pd.DataFrame) -> pd.DataFrame:
    return table.iloc[:, :3].set_axis(BED, axis=1).astype({"start": int, "end": int})


def transcript_parts(row: list[str]) -> Iterator[tuple[str, int, int]]:
    """What one row of UCSC's refGene adds to each source of the gene model."""
    start, end, cds_start, cds_end = map(int, row[4:8])
    starts, ends = ([int(edge) for edge in text.split(",") if edge] for text in row[9:11])
    yield "body", start, end
    yield ("promoter", start - 2000, start) if row[3] == "+" else ("promoter", end, end + 2000)
    for first, stop in zip(starts, ends, strict=True):
        if cds_start == cds_end:
            yield "ncrna_exon", first, stop
        else:
            yield "utr", first, min(stop, cds_start)
            yield "cds", max(first, cds_start), min(stop, cds_end)
            yield "utr", max(first, cds_end), stop
    for first, stop in zip(ends[:-1], starts[1:], strict=True):
        yield "intron", first, stop
        yield "splice_site", first, min(first + 2, stop)
        yield "splice_site", max(stop - 2, first), stop


class Twin:
    """The recipe's meaning, by pandas and bedtools."""

    def __init__(self, path: Path) -> None:
        self.folder, self.recipe = path.parent, tomllib.loads(path.read_text())
        sizes = pd.read_table(self.folder / self.recipe["genome"]["sizes"], header=None)
        self.lengths = dict(zip(sizes[0], sizes[1], strict=True))
        with gzip.open(self.folder / self.recipe["genome"]["genes"], "rt") as lines:
            rows = [line.rstrip("\n").split("\t") for line in lines if line[0] != "#"]
        parts = [
            (row[2], max(start, 0), min(end, self.lengths[row[2]]), row[12], kind)
            for row in rows
            if row[2] in self.lengths
            for kind, start, end in transcript_parts(row)
        ]
        model = pd.DataFrame(parts, columns=[*BED, "gene", "kind"])
        self.gene_model = dict(list(model.query("end > start").drop_duplicates().groupby("kind")))
        self.files = cache(self._files)

    def _files(self, name: str) -> list[pd.DataFrame]:
        if name not in self.recipe["sources"]:
            return [self.gene_model[name]]
        source = self.recipe["sources"][name]
        patterns = [source["path"]] if isinstance(source["path"], str) else source["path"]
        tables = []
        for path in sorted({path for pattern in patterns for path in self.folder.glob(pattern)}):
            if columns := source.get("columns"):
                table = pd.read_table(path, low_memory=False)
                table = table.assign(**{field: table[title] for field, title in columns.items()})
            else:
                table = pd.read_table(path, header=None, comment="#", low_memory=False)
                table = table.rename(columns=dict(enumerate(NARROW_PEAK)))
            for field, allowed in source.get("where", {}).items():
                table = table[table[field].isin(allowed)]
            if "chrom" in table:
                table["chrom"] = "chr" + table["chrom"].astype(str).str.removeprefix("chr")
            tables.append(table)
        return tables

    def regions(self) -> pd.DataFrame:
        def union(names: list[str]) -> pd.DataFrame:
            every = pd.concat(table[BED] for name in names for table in self.files(name))
            return as_bed(bedtools("merge", every[every["chrom"].isin(self.lengths)]))

        rules = self.recipe["regions"]
        return as_bed(bedtools("subtract", union(rules["include"]), union(rules["exclude"])))

    def target_genes(self, points: pd.DataFrame) -> list[set[str]]:
        names = self.recipe["regions"]["links"]
        links = pd.concat(table[[*BED, "gene"]] for name in names for table in self.files(name))
        genes = self._mapped(points, links, "distinct")
        return [{gene.upper() for gene in text.split(",")} - {"."} for text in genes]

    def feature(self, rule: dict, points: pd.DataFrame) -> np.ndarray:
        if rule["op"] == "nearest_gene":
            return self._nearest_gene(rule, points)
        files = self.files(rule["source"])
        operation = {"overlap": "count", "distinct": "count_distinct"}.get(rule["op"], rule["op"])
        rows = []
        for table in files if "across" in rule else [pd.concat(files)]:
            records = table[BED].assign(value=table[rule.get("field", "start")])
            values = pd.to_numeric(self._mapped(points, records, operation), errors="coerce")
            values = values.clip(upper=1) if rule["op"] == "overlap" else values
            rows.append(values.fillna(rule.get("missing", np.nan)).to_numpy(np.float32))
        combine = getattr(np, f"nan{rule['across']}") if "across" in rule else np.max
        return combine(np.array(rows, float), axis=0).astype(np.float32)

    def _mapped(self, points: pd.DataFrame, records: pd.DataFrame, operation: str) -> pd.Series:
        mapped = bedtools(f"map -c 4 -o {operation} -prec 17", points, records)
        return mapped.set_index(mapped[3].astype(int))[4].sort_index()

    def _nearest_gene(self, rule: dict, points: pd.DataFrame) -> np.ndarray:
        table = pd.concat(self.files(rule["source"]))
        values = table.groupby(table["gene"].str.upper())[rule["field"]].max()
        bodies = self.gene_model["body"].assign(gene=lambda each: each["gene"].str.upper())
        bodies = bodies[bodies["gene"].isin(values.index)]
        nearest = bedtools("closest -t all", points, bodies[[*BED, "gene"]])
        return nearest[7].map(values).groupby(nearest[3].astype(int)).max().to_numpy(np.float32)


def open_group(database: Path, group: str | None = None) -> xarray.Dataset:
    return xarray.open_zarr(database / "scores.zarr", group=group, chunks=None)


def stored_regions(database: Path) -> pd.DataFrame:
    regions = open_group(database, "regions").to_dataframe()
    return regions.assign(chrom=open_group(database, "contigs")["name"].values[regions["contig"]])


def read_by_tabix(path: Path, points: pd.DataFrame) -> np.ndarray:
    places = [f"{chrom}:{end}-{end}" for chrom, end in points[["chrom", "end"]].values]
    text = subprocess.run(["tabix", path, *places], check=True, capture_output=True, text=True)
    return np.array([line.split("\t")[3:5] for line in text.stdout.splitlines()], float)


def read_by_ucsc(path: Path, points: pd.DataFrame) -> np.ndarray:
    with bbi.open(str(path)) as track:
        return np.array([track.fetch(*place, missing=np.nan)[0] for place in points[BED].values])


def comparisons(
    database: Path, path: Path, count: int, seed: int
) -> Iterator[tuple[str, int, int]]:
    """What was compared, in how many cases, and how many of them differ."""
    twin, regions = Twin(path), stored_regions(database)
    positions = int((regions["end"] - regions["start"]).sum())
    expected = twin.regions()
    extra = [
        bedtools("subtract", a, b) for a, b in [(regions[BED], expected), (expected, regions[BED])]
    ]
    sizes = [int(as_bed(part).eval("end - start").sum()) for part in extra if len(part)]
    yield "regions: positions, against bedtools", positions, sum(sizes)

    offsets = np.sort(np.random.default_rng(seed).choice(positions, count, replace=False))
    held = regions.iloc[np.searchsorted(regions["offset"], offsets, "right") - 1]
    starts = (held["start"] + offsets - held["offset"]).to_numpy()
    points = pd.DataFrame({"chrom": held["chrom"].to_numpy(), "start": starts, "end": starts + 1})
    points["row"] = points.index

    store, features = open_group(database), open_group(database, "features")
    genes = open_group(database, "elements")["genes"].values[
        store["element"][offsets].values.astype(int)
    ]
    found = [set(text.upper().split("|")) - {""} for text in genes]
    yield (
        "target genes",
        count,
        sum(a != b for a, b in zip(found, twin.target_genes(points), strict=True)),
    )

    rules = twin.recipe["features"]
    table = np.zeros((count, len(rules)), np.float32)
    for column, (name, rule) in enumerate(rules.items()):
        if rule["op"] != "allele":
            ours, theirs = features[name][offsets].values, twin.feature(rule, points)
            table[:, column] = theirs
            same = (ours == theirs) | (np.isnan(ours) & np.isnan(theirs))
            yield f"feature {name}", count, int((~same).sum())

    with tempfile.TemporaryDirectory() as work:
        estimator, model = estimator_for_recipe(path, Path(work))
    stem = database / "downloads" / twin.recipe["name"]
    from_bed = read_by_tabix(Path(f"{stem}.bed.gz"), points)
    for number, allele in enumerate(ALLELES):
        table[:, [rule["op"] == "allele" for rule in rules.values()]] = number
        exact = estimator.predict_proba(model.impute(table.copy()))[:, 1]
        stored = store[allele][offsets].values
        # A score within float32's error of a half may round either way.
        wrong = ~(np.abs(stored - exact) <= 0.5e-4 + 1e-7)
        yield f"{allele}: the store by xarray, against scikit-learn", count, int(wrong.sum())
        from_bigwig = read_by_ucsc(Path(f"{stem}.{allele}.bw"), points)
        for name, values in {
            "BED by tabix": from_bed[:, number],
            "bigWig by pybbi": from_bigwig,
        }.items():
            wrong = ~(np.abs(values - stored) < 1e-7)
            yield f"{allele}: the {name}, against the store", count, int(wrong.sum())


@click.command(help=__doc__)
@click.argument("database", type=click.Path(exists=True, path_type=Path))
@click.argument("recipe", type=click.Path(exists=True, path_type=Path))
@click.option("--positions", default=10_000, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(database: Path, recipe: Path, positions: int, seed: int) -> None:
    print("| Check | Compared | Different |\n|-|-|-|")
    failed = False
    for name, compared, different in comparisons(database, recipe, positions, seed):
        print(f"| {name} | {compared:,} | {different:,} |", flush=True)
        failed |= different > 0
    sys.exit(failed)


if __name__ == "__main__":
    main()
