"""A source's file of any format as rows: the chosen ones, with 0-based coordinates and fields."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import polars as pl

from regscore.errors import InputError
from regscore.io.streams import open_bytes
from regscore.io.tables import Column, Table, convert, open_table, refuse_rows
from regscore.io.tables.columns import Kind
from regscore.io.tables.regions import first_base
from regscore.io.tables.titles import plain_titles
from regscore.io.variants.reader import open_variants
from regscore.io.variants.records import Records
from regscore.io.variants.spans import Spans
from regscore_builder.formats import tables
from regscore_builder.formats.bbi.layout import BIGBED_MAGIC, BIGWIG_MAGIC
from regscore_builder.formats.bbi.reading import bigbed_rows, read_container
from regscore_builder.formats.wig import wig_rows
from regscore_builder.recipe.sources import FORMATS, Format, Source
from regscore_builder.sources.files import File

Role = Literal["records", "gene_table", "signal", "variants"]

FILTERED = "filtered out"
NOT_PLAIN = "alleles that are symbolic, ambiguous or equal to REF"
_NEVER_A_LABEL = r"^(<[^,]*>|\*|na|[^,]*[\[\]][^,]*)$"  # ClinVar's tables have "na" for a CNV's ALT
_SUFFIXES: dict[str, Format] = FORMATS | {
    "bg": "bedGraph",
    "bdg": "bedGraph",
    "bw": "bigWig",
    "bb": "bigBed",
    "gff": "gff3",
    "gappedpeak": "bed",
}
_ARCHIVE = re.compile(r"\.(zip|tar|tgz|tar\.\w+)$")
# ClinVar's review statuses. Conflicting classifications have a star too, but are no label.
_STARS = {
    "criteria_provided,_single_submitter": 1,
    "criteria_provided,_multiple_submitters,_no_conflicts": 2,
    "reviewed_by_expert_panel": 3,
    "practice_guideline": 4,
}


def bare_name(file: File) -> str:
    return re.split(r"[/\\]", file.name)[-1]


def format_of(file: File, source: Source) -> Format:
    """The recipe's word, else what the first bytes say, else what the suffix says."""
    name = bare_name(file).lower()
    if _ARCHIVE.search(name):
        raise InputError(
            "this is an archive. Choose its files with the source's 'member'", file.name
        )
    with file.path.open("rb") as stream:
        magic = stream.read(4)
    by_magic: dict[bytes, Format] = {BIGWIG_MAGIC: "bigWig", BIGBED_MAGIC: "bigBed"}
    suffix = re.sub(r"(\.txt|\.tsv)?(\.b?gz)?$", "", name).rpartition(".")[2]
    return source.format or by_magic.get(magic) or _SUFFIXES.get(suffix, "table")


def _declares_vcf(file: File) -> bool:
    with open_bytes(file.path, file.name) as stream:
        return b"##fileformat=VCF" in stream.read(32)


@dataclass
class Rows:
    """Iterates over batches of `line`, `chrom`, `start`, `end` and `fields`.

    Variants also have `ref` and `alt`, and a gene table has no coordinates.
    """

    file: File
    source: Source
    format: Format
    role: Role
    fields: Mapping[str, Kind]
    count: int = 0
    dropped: Counter[str] = field(default_factory=Counter)
    matched: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    # Values that `where` dropped, though only case or punctuation sets them apart from its own.
    near: Counter[tuple[str, str]] = field(default_factory=Counter)
    _first_base: int = 0
    _spans: Spans = field(default_factory=Spans)

    def __iter__(self) -> Iterator[pl.DataFrame]:
        for batch in self._read():
            self.count += len(batch)
            batch = self._choose(self._extract(batch))
            if self.role == "variants":
                batch = self._possible_labels(batch)
            kinds = {**tables.COORDINATES, **self.fields}
            batch = batch.with_columns(
                convert(batch, key, kind, self.file.name, nullable=key in self.fields)
                for key, kind in kinds.items()
                if batch.schema.get(key) == pl.String and (kind != "text" or key in self._extracted)
            )
            yield batch if self.role == "gene_table" else self._with_intervals(batch)

    def has_alleles(self) -> bool:
        """Whether the rows have a REF and an ALT."""
        if self._is_vcf or {"ref", "alt"} <= {*self.source.columns, *self._extracted}:
            return True
        if self.format not in tables.FIELDS:
            return False
        with open_table(self.file.path, self.file.name) as table:
            columns = self._place_columns(table, self.format) | self._allele_columns()
            return {"ref", "alt"} <= tables.layout_of(table, columns).indices.keys()

    def plain_columns(self) -> dict[str, int] | None:
        """The index of each column, the `width` and the `first_line`, if that is all it takes.

        That is so for tab-separated rows that are neither filtered nor converted.
        """
        source = self.source
        is_filtered = source.where or source.extract or source.significance or source.stars
        if is_filtered or self.format not in ("table", "bed", "bedGraph") or self._is_vcf:
            return None
        with open_table(self.file.path, self.file.name) as table:
            columns = self._allele_columns() | self._place_columns(table, self.format)
            for key, kind in self.fields.items():
                columns[key] = tables.column_of(key, kind, self.format, source.columns)
            layout = tables.layout_of(table, columns)
        if layout.separator != "\t" or self._first_base or not layout.indices:
            return None
        return layout.indices | {"width": layout.width, "first_line": layout.first_line}

    def _allele_columns(self) -> dict[str, Column]:
        return {
            key: replace(tables.column_of(key, "text", "table", self.source.columns), optional=True)
            for key in ("ref", "alt")
        }

    def _place_columns(self, table: Table, format: Format) -> dict[str, Column]:
        """The columns of the coordinates. Notes whether their starts count from 1."""
        labels = self.role == "variants"
        columns = tables.coordinate_columns(
            table, format, self.source.columns, self._extracted, labels
        )
        layout = tables.layout_of(table, columns)
        if labels and not {"ref", "alt"} <= {*layout.indices, *self._extracted}:
            tables.refuse_unread_alleles(table, layout)
        if {"start", "end"} <= layout.indices.keys():
            self._first_base = first_base(layout.header, table.first_rows(layout), layout.indices)
        if labels and layout.header:  # a row that is no label need not have a position
            return {key: replace(column, nullable=True) for key, column in columns.items()}
        return columns

    @property
    def _is_vcf(self) -> bool:
        return self.format == "vcf" or (self.format == "table" and _declares_vcf(self.file))

    @property
    def _extracted(self) -> set[str]:
        return {name for p in self.source.extract.values() for name in re.compile(p).groupindex}

    def _read(self) -> Iterator[pl.DataFrame]:
        """The coordinates, the fields, and what the filters need. Numbers may still be text."""
        source = self.source
        texts = [*source.where, *["CLNSIG"] * bool(source.significance)]
        texts += ["CLNREVSTAT"] * bool(source.stars)
        wanted: dict[str, Kind] = {**self.fields, **dict.fromkeys(texts, "text")}
        wanted = {key: kind for key, kind in wanted.items() if key not in self._extracted}
        wanted |= dict.fromkeys(source.extract, "text")
        wanted.pop("file", None)
        if self.format == "bigWig":
            message = 'a bigWig holds values, not records. Use it with op = "value"'
            raise InputError(message, self.file.name)
        if self.format == "wig":
            self._require(wanted, ["chrom", "score"])
            return wig_rows(self.file)
        return self._read_bigbed(wanted) if self.format == "bigBed" else self._read_text(wanted)

    def _require(self, wanted: Iterable[str], known: Sequence[str]) -> None:
        if unknown := set(wanted).difference(known):
            message = f"it has no field {min(unknown)!r}, only: {', '.join(known)}"
            raise InputError(message, self.file.name)

    def _read_text(self, wanted: dict[str, Kind]) -> Iterator[pl.DataFrame]:
        format, mapped = self.format, self.source.columns
        if self._is_vcf:
            with open_variants(self.file.path, self.file.name) as file:
                if file.is_vcf:
                    for block in file.blocks():
                        yield self._vcf_fields(Records(block, file.columns, file.name), wanted)
                    return
            format = "table"  # lists are often named .vcf
        with open_table(self.file.path, self.file.name) as table:
            if self.role == "gene_table":
                gene = tables.column_of("gene", "text", format, mapped)
                is_first = format == "table" and "gene" not in {*mapped, *self._extracted}
                columns = {"gene": replace(gene, number=1)} if is_first else {}
            else:
                columns = self._place_columns(table, format)
            yield from tables.read_fields(table, format, mapped, columns, wanted)

    def _vcf_fields(self, records: Records, wanted: dict[str, Kind]) -> pl.DataFrame:
        """A field is one of the eight columns, a column's number, or else a key of INFO."""
        fields = {"line": records.lines, "pos": records.positions()}
        batch = pl.DataFrame(fields | ({} if self.role == "variants" else {"end": records.ends()}))
        for key in dict.fromkeys(["chrom", "ref", "alt", *wanted]):
            number = tables.column_of(key, "text", "vcf", self.source.columns).number
            if number is None:
                text = records.info(str(self.source.columns.get(key, key)))
            elif abs(number) <= records.columns:
                text = records.column(number - 1 if number > 0 else records.columns + number)
            else:
                raise InputError(f"{key} should be column {number}, which it lacks", self.file.name)
            batch = batch.with_columns(text.alias(key))
            batch = batch.with_columns(convert(batch, key, "text", self.file.name))
            if wanted.get(key) == "number":
                message = f"{key} is a list here, not one number. Give each allele a row of its own"
                refuse_rows(batch, pl.col(key).str.contains(","), message, self.file.name)
        return batch

    def _read_bigbed(self, wanted: Iterable[str]) -> Iterator[pl.DataFrame]:
        container = read_container(self.file, BIGBED_MAGIC)
        names = [*container.fields, *tables.FIELDS["bed"][len(container.fields) :]]
        values = {}
        for key in {*wanted, *self.source.columns} - {"chrom"}:
            place = self.source.columns.get(key, key)
            number = tables.column_of(key, "text", "table", self.source.columns).number
            number = names.index(place) + 1 if place in names else number
            if number and not 0 < number < 4:
                values[key] = pl.col("rest").list.get(number - 4 * (number > 0), null_on_oob=True)
        self._require(set(wanted) - values.keys(), container.fields or names[:3])
        for batch in bigbed_rows(self.file, container):
            batch = batch.with_columns(**values)
            yield batch.with_columns(convert(batch, key, "text", self.file.name) for key in values)

    def _extract(self, batch: pl.DataFrame) -> pl.DataFrame:
        for key, pattern in self.source.extract.items():
            text = pl.repeat(bare_name(self.file), pl.len()) if key == "file" else pl.col(key)
            text = text.cast(pl.String)
            try:
                batch = self._keep(
                    batch, text.str.contains(pattern), f"unlike the pattern for {key}"
                )
            except pl.exceptions.ComputeError:
                message = f"the pattern {pattern!r} may not use look-around or back-references"
                raise InputError(message, self.file.name) from None
            groups = text.str.extract_groups(pattern).struct
            batch = batch.with_columns(groups.field(*re.compile(pattern).groupindex))
        return batch

    def _choose(self, batch: pl.DataFrame) -> pl.DataFrame:
        for key, allowed in self.source.where.items():
            values = pl.lit(bare_name(self.file)) if key == "file" else pl.col(key).cast(pl.String)
            counts = batch.with_columns(found=values)["found"].drop_nulls().value_counts()
            found, alike = counts["found"].to_list(), set(plain_titles(allowed))
            for value, plain, count in zip(
                found, plain_titles(found), counts["count"], strict=True
            ):
                if value in allowed:
                    self.matched[key].add(value)
                elif plain in alike and re.search("[A-Za-z]", value):  # - is not +, nor 1.5 15
                    self.near[key, value] += count
            batch = self._keep(batch, values.is_in(allowed), FILTERED)
        if self.source.significance:
            # "Pathogenic/Likely_pathogenic|other": each class before any remark must be allowed.
            allowed = "/".join(self.source.significance).lower().replace(" ", "_").split("/")
            classes = pl.col("CLNSIG").str.to_lowercase().str.replace_all(" ", "_")
            classes = classes.str.replace(r"[|,].*", "").str.split("/")
            batch = self._keep(
                batch, classes.list.eval(pl.element().is_in(allowed)).list.all(), FILTERED
            )
        if self.source.stars:
            enough = [status for status, stars in _STARS.items() if stars >= self.source.stars]
            status = pl.col("CLNREVSTAT").str.replace_all(" ", "_")
            batch = self._keep(batch, status.is_in(enough), FILTERED)
        return batch

    def _possible_labels(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Drop rows that could never be labels before their placeholder positions are judged."""
        places = [key for key in ("chrom", "pos", "start", "end") if key in batch]
        if "alt" in batch:
            alt, place = pl.col("alt"), pl.col("pos" if "pos" in batch else "start")
            is_unplaced = (place.cast(pl.Int64, strict=False) < ("pos" in batch)).fill_null(True)
            never = alt.str.contains(_NEVER_A_LABEL).fill_null(is_unplaced)
            never |= (alt == "-").fill_null(False) & is_unplaced
            if "ref" in batch:
                never |= (pl.col("ref") == "na").fill_null(False)
            batch = self._keep(batch, ~never, NOT_PLAIN)
        for key in places:
            refuse_rows(batch, pl.col(key).is_null(), f"{key} is missing", self.file.name)
        return batch

    def _keep(self, batch: pl.DataFrame, condition: pl.Expr, reason: str) -> pl.DataFrame:
        kept = batch.filter(condition)
        self.dropped[reason] += len(batch) - len(kept)
        return kept

    def _with_intervals(self, batch: pl.DataFrame) -> pl.DataFrame:
        alleles = ["ref", "alt"] if self.role == "variants" else []
        batch = batch.with_columns(
            pl.lit(None, pl.String).alias(a) for a in alleles if a not in batch
        )
        if "pos" not in batch and alleles and batch["ref"].count():
            batch = self._keep(self._spans.place(batch), pl.col("fits"), "whose span is not REF's")
            start = pl.col("start") - (self._spans.first_base or 0)
            has_ref = pl.col("ref").is_not_null()
            own = pl.col("pos") - (pl.col("ref") != "-")
            batch = batch.with_columns(start=pl.when(has_ref).then(own).otherwise(start))
            end = pl.col("start") + pl.col("ref").str.len_bytes()
            batch = batch.with_columns(end=pl.coalesce(end, "end"))
        elif "pos" not in batch and self._first_base:
            batch = batch.with_columns(pl.col("start") - self._first_base)
        elif "pos" in batch:
            length = pl.col("ref").str.len_bytes().fill_null(1) if "ref" in batch else 1
            end = pl.col("end") if "end" in batch and not alleles else pl.col("pos") - 1 + length
            # An empty REF is an insertion after its position, as in the allele rule.
            after = (pl.col("ref") == "-").fill_null(False) if alleles else 0
            batch = batch.with_columns(start=pl.col("pos") - 1 + after, end=end + after)
        columns = dict.fromkeys(["line", "chrom", "start", "end", *alleles, *self.fields])
        if "chrom2" not in batch:
            return batch.select(*columns)
        second = batch.with_columns(chrom="chrom2", start="start2", end="end2")
        anchors = pl.concat([batch.select(*columns), second.select(*columns)])
        return anchors.filter(pl.col("chrom").is_not_null(), pl.col("start") != -1)  # unknown ends
