"""The records that a feature chooses from its sources, reduced by its op."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore_builder.recipe.features import LARGEST_VALUE, Feature
from regscore_builder.sources import Inputs
from regscore_builder.sources.gene_names import by_gene, loci_of_genes
from regscore_builder.steps.across import replace_missing, steps_across
from regscore_builder.steps.function import Steps


def reduce_feature(feature: Feature, inputs: Inputs, scratch: Path) -> Steps:
    """The feature at every locus, or the steps that its op's `fill` takes."""
    op = feature.rule
    assert op.reduce
    files = [_gene_bodies(feature, inputs)] if op.reads == "gene_table" else _files(feature, inputs)
    if feature.across:
        each = (_finish(feature, op.reduce(records)) for records in files)
        return steps_across(each, feature.across, scratch)
    steps = op.reduce(pl.concat(list(files)))
    return steps.compact() if op.fill else _finish(feature, steps)


def _finish(feature: Feature, steps: Steps) -> Steps:
    if (np.abs(steps.values) > LARGEST_VALUE).any():
        raise InputError(f"'{feature.field}' has values past {LARGEST_VALUE:.1e}. Rescale them")
    values = replace_missing(steps.values.astype(np.float32), feature.fill_value)
    return Steps(steps.breaks, values).compact()


def _files(feature: Feature, inputs: Inputs) -> Iterator[pl.DataFrame]:
    """Each file's chosen records, with the columns start, end, source, value and best."""
    table = _gene_values(feature, feature.table, inputs) if feature.table else None
    chosen = matched = 0
    for number, source in enumerate(feature.sources):
        for file in inputs.files(source):
            records = _choose(feature, file.records())
            records = records.filter(pl.col("end") > pl.col("start"))
            chosen += len(records)
            columns = [pl.col("start"), pl.col("end"), pl.lit(number, pl.Int32).alias("source")]
            columns += [_number(feature.best).alias("best")] if feature.best else []
            if table is not None:
                records = _by_gene(records.select(*columns, "gene"), inputs)
                records = records.join(table, on="gene", how="left", maintain_order="left")
                matched += records["value"].count()
                yield records.drop("gene")
            elif feature.rule.reads != "names":
                yield records.select(*columns, _value(feature))
            elif feature.field == "gene":
                yield _by_gene(records.select(*columns, "gene"), inputs).rename({"gene": "value"})
            else:
                yield records.select(*columns, value=pl.col(feature.value_fields).cast(pl.String))
    if set(feature.source_names()) & set(inputs.absent):
        return
    if feature.where and not chosen:
        raise InputError(f"no record has the values {feature.where}. Check their spelling")
    if table is not None and not matched:
        raise InputError(
            f"no linked gene has a '{feature.field}' in '{feature.table}'. "
            "Both must give symbols, or ids that the gene model knows"
        )


def _by_gene(records: pl.DataFrame, inputs: Inputs) -> pl.DataFrame:
    """A record that names no gene stays, with none: it can still be the `best` one."""
    numbered = records.with_row_index()
    genes = by_gene(numbered.select("index", "gene"), inputs.genes)
    return numbered.drop("gene").join(genes, "index", "left", maintain_order="left").drop("index")


def _gene_bodies(feature: Feature, inputs: Inputs) -> pl.DataFrame:
    [source], genes = feature.sources, inputs.genes
    if genes is None:
        raise InputError(f"op '{feature.op}' needs gene positions. Set 'genes' in [genome]")
    value = _value(feature) if feature.field else pl.lit(1.0).alias("value")
    bodies = loci_of_genes(_choose(feature, inputs.records(source)).select("gene", value), genes)
    if bodies.is_empty() and source not in inputs.absent:
        raise InputError(
            f"no gene of '{source}' is in the gene model. "
            "Point its 'gene' column at the symbols or the gene ids, and check any 'where'"
        )
    if feature.among == "all" or not feature.field:
        # Every gene competes to be nearest. A listed one also has its row above, which wins.
        unlisted = pl.lit(None if feature.field else 0, pl.Float64)
        bodies = pl.concat([bodies, genes.select("start", "end", value=unlisted)], how="diagonal")
    return bodies


def _gene_values(feature: Feature, table: str, inputs: Inputs) -> pl.DataFrame:
    """The highest value that a gene table has for each gene."""
    values = by_gene(inputs.records(table).select("gene", _value(feature)), inputs.genes)
    return values.group_by("gene").agg(pl.col("value").max())


def _choose(feature: Feature, records: pl.DataFrame) -> pl.DataFrame:
    for field, allowed in feature.where.items():
        # A field that another feature reads as a number no longer has its text.
        wanted = pl.Series(allowed, dtype=pl.String).cast(records[field].dtype, strict=False)
        records = records.filter(pl.col(field).is_in(wanted.implode()))
    return records


def _value(feature: Feature) -> pl.Expr:
    columns = [_number(name) for name in feature.value_fields]
    if not feature.summary:
        return (columns[0] if columns else pl.lit(None, pl.Float64)).alias("value")
    row = pl.concat_list(columns)
    if feature.summary == "nonzero_median":
        row = row.list.filter(pl.element() != 0)
    return (row.list.std() if feature.summary == "sd" else row.list.median()).alias("value")


def _number(field: str) -> pl.Expr:
    return pl.col(field).cast(pl.Float64).fill_nan(None)
