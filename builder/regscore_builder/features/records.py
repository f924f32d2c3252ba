"""The ops on interval records and gene tables, each as a step function."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from regscore.errors import InputError
from regscore.intervals import Intervals
from regscore_builder.features.across import replace_missing, steps_across
from regscore_builder.features.genes import by_gene, loci_of_genes
from regscore_builder.features.nearest import nearest_covered, nearest_value
from regscore_builder.features.segments import Floats, Indices, Spans, cut
from regscore_builder.features.steps import Loci, Steps
from regscore_builder.recipe.features import LARGEST_VALUE, Feature
from regscore_builder.sources import Inputs


def intervals_of(records: pl.DataFrame) -> Intervals:
    return Intervals(records["start"].to_numpy(), records["end"].to_numpy())


def codes_of(values: pl.Series) -> Indices:
    """Number the distinct values from 0, in sorted order."""
    distinct = values.unique().sort()
    numbers = pl.int_range(len(distinct), eager=True)
    return values.replace_strict(distinct, numbers, return_dtype=pl.Int64).to_numpy()


def reduce_feature(feature: Feature, inputs: Inputs, scratch: Path) -> Steps:
    """The feature at every locus. For `distance`, the steps that `fill_distance` takes."""
    if feature.op == "nearest_gene":
        return _finish(feature, _nearest_gene(feature, inputs))
    files = _files(feature, inputs)
    if feature.op == "distance":
        return nearest_covered(intervals_of(pl.concat(list(files)))).compact()
    if feature.across:
        each = (_finish(feature, _reduce(feature, records)) for records in files)
        return steps_across(each, feature.across, scratch)
    return _finish(feature, _reduce(feature, pl.concat(list(files))))


def _finish(feature: Feature, steps: Steps) -> Steps:
    if (np.abs(steps.values) > LARGEST_VALUE).any():
        raise InputError(f"'{feature.field}' has values past {LARGEST_VALUE:.1e}. Rescale them")
    values = replace_missing(steps.values.astype(np.float32), feature.fill_value)
    return Steps(steps.breaks, values).compact()


def _reduce(feature: Feature, records: pl.DataFrame) -> Steps:
    if feature.op == "overlap":
        covered = intervals_of(records).merged()
        breaks, spans = cut(covered.starts, covered.ends)
        return Steps(breaks, spans.count())
    breaks, spans = cut(records["start"].to_numpy(), records["end"].to_numpy())
    if feature.best:
        rows, spans = spans.where_best(_floats(records["best"]))
        records = records[rows]
    if feature.op == "count":
        return Steps(breaks, spans.count())
    if feature.op in ("distinct", "shared"):
        return _count_names(feature, records, breaks, spans)
    values = _floats(records["value"])
    if feature.op == "mean":
        return Steps(breaks, spans.mean(values))
    return Steps(breaks, spans.highest(values) if feature.op == "max" else -spans.highest(-values))


def _count_names(feature: Feature, records: pl.DataFrame, breaks: Loci, spans: Spans) -> Steps:
    named = records["value"].is_not_null()
    records, spans = records.filter(named), spans[named.to_numpy()]
    names = codes_of(records["value"])
    distinct = spans.merged_within(names)[1].count()
    if feature.op == "distinct":
        return Steps(breaks, distinct)
    sources = len(feature.sources)
    pairs, once_a_source = spans.merged_within(names * sources + records["source"].to_numpy())
    shared = once_a_source.repeated_within(pairs // sources).count()
    return Steps(breaks, shared / np.maximum(distinct, 1))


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
            elif feature.op not in ("distinct", "shared"):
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


def _nearest_gene(feature: Feature, inputs: Inputs) -> Steps:
    [source], genes = feature.sources, inputs.genes
    if genes is None:
        raise InputError("op 'nearest_gene' needs gene positions. Set 'genes' in [genome]")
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
    return nearest_value(intervals_of(bodies), _floats(bodies["value"]))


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


def _floats(values: pl.Series) -> Floats:
    return values.cast(pl.Float64).to_numpy(writable=True)
