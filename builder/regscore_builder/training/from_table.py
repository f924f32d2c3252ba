"""A ready table of labels and features."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from regscore.errors import InputError
from regscore.genome.contigs import plain_name
from regscore.io import tables
from regscore.io.tables.values import MISSING_NUMBERS
from regscore_builder.labels.folds import CannotValidateError, Split, deal_groups
from regscore_builder.labels.landmarks import NO_GENE
from regscore_builder.learners.kinds import KINDS
from regscore_builder.metrics.predictions import parse_labels
from regscore_builder.recipe.model import ModelSettings
from regscore_builder.recipe.section import suggestion
from regscore_builder.recipe.training import MAX_FOLDS
from regscore_builder.training.assessment import Trial
from regscore_builder.training.dataset import Dataset, FeatureColumn
from regscore_builder.training.places import Places

log = logging.getLogger(__name__)

# Columns that say which variant a row is. A model must not learn from them.
_IDENTIFIERS = {
    "chrom": tables.CHROM_NAMES,
    "pos": tables.POS_NAMES,
    "start": ("start", "chromstart"),
    "end": ("end", "chromend", "stop"),
    "ref": ("ref",),
    "alt": ("alt",),
    "id": ("id",),
}
# Those that `table_of` adds. A weight tells the label, so neither is ever a feature.
FOLD, WEIGHT = "fold", "sample_weight"
_RESERVED = {
    "label",
    "line",
    FOLD,
    WEIGHT,
    *(name for each in _IDENTIFIERS.values() for name in each),
}
_MOST_BIOTYPES = 100


@dataclass(frozen=True)
class ColumnRoles:
    """Which columns play which part. Every other column of numbers is a feature."""

    label: str
    folds: str | None = None
    groups: str | None = None
    fold_count: int | None = None
    drop: Sequence[str] = ()
    compare: Sequence[str] = ()
    tss_distance: str | None = None
    splice_distance: str | None = None
    biotype: str | None = None
    gene: str | None = None
    monotone: Sequence[str] = ()
    feature_groups: Sequence[tuple[str, Sequence[str]]] = ()


def dataset_from_table(path: Path, layout: ColumnRoles, settings: ModelSettings) -> Dataset:
    label = "label" if layout.label == "line" else layout.label  # the reader adds `line`
    table = tables.read_table(path, {label: tables.Column(names=(layout.label,))}, others="text")
    titles = [title for title in table.columns if title not in ("line", label)]

    def find(name: str) -> str:
        exact = [title for title in titles if title == name]
        for title in exact or (title for title in titles if _plain(title) == _plain(name)):
            return title
        raise InputError(f"there is no other column '{name}'. {suggestion(name, titles)}", path)

    def numbers(title: str) -> NDArray[np.float32]:
        text = table[title].str.replace("(?i)^true$", "1").str.replace("(?i)^false$", "0")
        values = tables.convert(table.select("line", text), title, "number", path)
        too_large = values.abs() > float(np.finfo(np.float32).max)
        tables.refuse_rows(table, too_large, "a number is too large for 32 bits; rescale it", path)
        return values.to_numpy().astype(np.float32)

    identifiers = {
        key: title
        for key, names in _IDENTIFIERS.items()
        for title in titles
        if _plain(title) in names
    }
    variants = table.select("line", **{key: table[title] for key, title in identifiers.items()})
    labels = parse_labels(table, label, path)
    first = _first_rows(variants, labels, table, path)
    repeats = len(table) - int(first.sum())
    table, variants, labels = table.filter(first), variants.filter(first), labels[first]
    spelled = {re.sub(r"[ .-]", "_", _plain(title)): title for title in titles}
    own = {name: spelled[name] for name in (FOLD, WEIGHT) if name in spelled}
    parts = [layout.folds, layout.groups, layout.tss_distance, layout.splice_distance]
    parts += [layout.biotype, layout.gene]
    dropped = {find(name) for name in layout.drop if _plain(name) != _plain(layout.label)}
    dropped |= {find(name) for name in (*parts, *layout.compare) if name}
    others = {*dropped, *identifiers.values(), *own.values()}
    names = [title for title in titles if title not in others and _is_numeric(table[title])]
    if not names:
        raise InputError("no column of numbers is left to learn from", path)
    log.info("%d features: %s", len(names), ", ".join(names))
    if skipped := [title for title in titles if title not in {*names, *dropped}]:
        log.info(
            "Not features (coordinates, folds, weights, text or empty): %s", ", ".join(skipped)
        )

    folds, groups = (
        table.select("line", find(n)) if n else None for n in (layout.folds, layout.groups)
    )
    if folds is None and groups is None and "chrom" in identifiers:
        chroms = variants["chrom"]
        plain = {name: plain_name(name) for name in chroms.drop_nulls().unique()}
        groups = table.select("line", chromosome=chroms.replace(plain))
    split = _split(labels, folds, groups, layout.fold_count, settings.seed, path)
    notes = [f"Rows that repeat an earlier variant count once: {repeats:,}."] * bool(repeats)
    if WEIGHT in own and own[WEIGHT] not in dropped:
        weights = numbers(own[WEIGHT])
        message = f"{WEIGHT} must be a number above 0; correct it, or --drop the column"
        tables.refuse_rows(table, pl.Series(~(weights > 0)), message, path)
        split.draws[split.scheme] *= weights
    is_random = folds is None and groups is None
    validation = f"{len(split.fold_names)} folds that keep each {split.group_name} whole"
    if folds is not None:
        validation = f"the table's {len(split.fold_names)} folds"
    elif is_random:
        validation = f"{len(split.fold_names)} random folds"
        notes.append(
            "The folds ignore location, so neighbouring variants inflate these figures. "
            "Give --groups or --folds, or add a chrom column."
        )
    group_of = _feature_groups(names, layout.feature_groups, path)
    directions = {
        name: -1 if pattern.startswith("-") else 1
        for pattern in layout.monotone
        for name in _matching(pattern.removeprefix("-"), names, path)
    }
    tss, splice = (
        np.nan_to_num(np.abs(numbers(find(name))), nan=np.inf) if name else None
        for name in (layout.tss_distance, layout.splice_distance)
    )
    places = Places(
        tss,
        splice,
        _biotypes(table[find(layout.biotype)], path) if layout.biotype else None,
        table[find(layout.gene)].rank("dense").cast(pl.Int64).fill_null(NO_GENE).to_numpy()
        if layout.gene
        else None,
    )
    about = {"name": path.name, "method": {"validation": validation}, "notes": notes}
    imputed = KINDS[settings.kind].is_forest
    return Dataset(
        columns=[
            FeatureColumn(name, group_of[name], imputed, monotone=directions.get(name, 0))
            for name in names
        ],
        features=np.column_stack([numbers(name) for name in names]),
        trial=Trial(split, places, about, ["its folds ignore location"] * is_random),
        variants=variants,
        other_scores={find(name): numbers(find(name)) for name in layout.compare},
    )


def table_of(dataset: Dataset) -> pl.DataFrame:
    """The final model's rows, as `dataset_from_table` reads them. A missing value stays missing."""
    if taken := [name for name in dataset.names if _plain(name) in _RESERVED]:
        raise InputError(f"the table has a column '{taken[0]}' of its own; rename that feature")
    split = dataset.split
    rows = split.training()
    about = {
        "label": pl.Series(split.labels[rows].astype(np.int8)),
        FOLD: pl.Series(dataset.trial.fold_of_rows()[rows]).replace("", None),
        WEIGHT: pl.Series(split.weights()),
    }
    features = pl.DataFrame(dataset.features[rows], dataset.names, orient="row").fill_nan(None)
    return dataset.variants[rows].with_columns(**about).drop("line", strict=False).hstack(features)


def _plain(title: str) -> str:
    return title.lstrip("#").strip().lower()


def _is_numeric(text: pl.Series) -> bool:
    """Mostly numbers. The rest are then errors, so that one typo cannot remove a feature."""
    present = text.filter(~text.is_in(MISSING_NUMBERS))
    numeric = present.str.contains(r"(?i)^([-+]?[.,]?\d[\d.,]*(e[-+]?\d+)?|true|false)$")
    return numeric.sum() > len(present) / 2


def _first_rows(
    variants: pl.DataFrame, labels: NDArray[np.bool_], table: pl.DataFrame, path: Path
) -> NDArray[np.bool_]:
    """False for a row that repeats an earlier variant. One that is in both classes is refused."""
    keys = [
        key for key in ("chrom", "pos", "start", "end", "ref", "alt") if key in variants.columns
    ]
    if "chrom" not in keys or not {"pos", "start"} & set(keys):
        return np.ones(len(table), bool)
    plain = {name: plain_name(name) for name in variants["chrom"].drop_nulls().unique()}
    spelled = pl.concat_str(pl.col("chrom").replace(plain), *keys[1:], separator=":")
    rows = variants.select(
        "line",
        label=labels,
        variant=pl.concat_str(keys, separator=":"),
        same=spelled.str.to_uppercase(),
    ).with_columns(first=pl.col("line").first().over("same"))
    conflict = pl.col("label") != pl.col("label").first().over("same")
    message = "{variant} is in both classes, here and on line {first}; remove one of the rows"
    tables.refuse_rows(rows.drop_nulls("same"), conflict, message, path)
    if "alt" in keys:
        is_first = rows["same"].is_first_distinct()
    else:  # rows of one position that differ may be its several alleles
        is_first = table.select(pl.struct(pl.exclude("line")).is_first_distinct()).to_series()
    return (is_first | rows["same"].is_null()).to_numpy()


def _biotypes(column: pl.Series, path: Path) -> NDArray[Any]:
    if column.n_unique() > _MOST_BIOTYPES:
        message = f"{column.name} has over {_MOST_BIOTYPES} values, so it holds no biotypes"
        raise InputError(message, path)
    return column.fill_null("unknown").to_numpy()


def _numbered(column: pl.DataFrame, path: Path) -> tuple[list[str], NDArray[Any]]:
    """The distinct values of the column beside `line`, and each row's index among them."""
    values = tables.convert(column, column.columns[1], "text", path, nullable=False)
    names = values.unique().sort()
    return names.to_list(), values.cast(pl.Enum(names)).to_physical().to_numpy().astype(np.int64)


def _split(
    labels: NDArray[np.bool_],
    folds: pl.DataFrame | None,
    groups: pl.DataFrame | None,
    fold_count: int | None,
    seed: int,
    path: Path,
) -> Split:
    units = folds if groups is None else groups
    group_name = "variant" if units is None else units.columns[1]
    members = np.arange(len(labels)) if units is None else _numbered(units, path)[1]
    if folds is None:
        dealt = deal_groups(members[labels], members.max() + 1, fold_count, seed, group_name)
        numbers = dealt[members]
        names = [str(fold + 1) for fold in range(dealt.max() + 1)]
    else:
        names, numbers = _numbered(folds, path)
        if not 2 <= len(names) <= MAX_FOLDS:
            message = (
                f"{folds.columns[1]} holds {len(names):,} fold(s); 2 to {MAX_FOLDS} are needed"
            )
            raise InputError(f"{message}. To deal groups into folds, use --groups", path)
        if labels.sum() < len(names):
            raise InputError(f"{labels.sum()} positives are too few for {len(names)} folds", path)
        rows = folds.select("line", fold=numbers, group=members)
        spans = pl.col("fold") != pl.col("fold").first().over("group")
        tables.refuse_rows(rows, spans, "this row's group is in another fold too; correct it", path)
    draws = np.array([*(numbers != fold for fold in range(len(names))), np.ones(len(labels), bool)])
    split = Split(
        labels,
        members,
        group_name,
        numbers.astype(np.int16),
        names,
        {"table": draws.astype(np.float32)},
    )
    if fault := split.fault("table"):
        raise CannotValidateError(f"{fault}; spread both classes over the folds", path)
    return split


def _feature_groups(
    names: list[str], patterns: Sequence[tuple[str, Sequence[str]]], path: Path
) -> dict[str, str]:
    groups = dict.fromkeys(names, "other" if patterns else "features")
    for group, members in patterns:
        for pattern in members:
            groups |= dict.fromkeys(_matching(pattern, names, path), group)
    return groups


def _matching(pattern: str, names: list[str], path: Path) -> list[str]:
    if matched := [name for name in names if name == pattern or fnmatchcase(name, pattern)]:
        return matched
    raise InputError(f"no feature matches '{pattern}'. {suggestion(pattern, names)}", path)
