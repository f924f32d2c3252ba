"""A table of variants as blocks of VCF records, each with the table's own cells beside it."""

import io
import re
from collections.abc import Iterator
from dataclasses import replace

import polars as pl

from regscore.genome.assembly import assembly_named_in
from regscore.io.tables import Column, Table
from regscore.io.tables.titles import named_in, plain_titles
from regscore.io.variants.cells import Cells
from regscore.io.variants.columns import Mapped, Rows, most
from regscore.io.variants.layouts import find_columns, numbered_titles
from regscore.io.variants.records import Block

_BUILD = {"build": Column(names=("ncbi_build", "genome_build", "build", "assembly"))}
# A sample's genotypes, as GATK's VariantsToTable and `bcftools query -H` title them.
_SAMPLE_TITLE = re.compile(r"(?:\[\d+\])?(.+)[.:]GT")
_ZYGOSITY = {
    **dict.fromkeys(["het", "heterozygous"], "0/1"),
    **dict.fromkeys(["hom", "homozygous", "hom_alt"], "1/1"),
    **dict.fromkeys(["hemi", "hemizygous"], "1"),
    "hom_ref": "0/0",
}
_GENOTYPE = re.compile(r"[\d.]+([/|][\d.]+)+")
_IN_WORDS = re.compile("|".join([*_ZYGOSITY, _GENOTYPE.pattern]), re.IGNORECASE).fullmatch


class VariantTable:
    """`titles` name every column, if need be by number; `samples` give their columns' indices."""

    def __init__(self, table: Table, mapped: Mapped) -> None:
        self._table = table
        self._layout, self.found = find_columns(table, mapped or {})
        header, rows = self._layout.header, table.first_rows(self._layout)
        self.has_header, self.is_mapped = bool(header), bool(mapped)
        self.titles = header or numbered_titles(self._layout.width)
        self._format = _format_column(self.titles, rows)
        self.samples = self._find_samples(rows)
        stated = (row[at] for at in named_in(header, _BUILD).values() for row in rows if row[at:])
        named = {assembly_named_in(f"GRCh{text}" if text.isdigit() else text) for text in stated}
        self.assemblies = {name for name in named if name}

    def _find_samples(self, rows: Rows) -> list[tuple[str, int]]:
        titles, at = self.titles, self.found.at
        if self._format is not None:
            after = range(self._format + 1, len(titles))
            calls = [n for n in after if most(rows, n, re.compile(r"[\d.]+([/|:]|$)").match)]
            return [(titles[index], index) for index in calls]
        if "gt" in at:
            return [("sample", at["gt"])]
        if not self.has_header:
            further = range(max(at.values(), default=0) + 1, len(titles))
            indices = [index for index in further if most(rows, index, _GENOTYPE.fullmatch)]
            return [(f"sample{number}", index) for number, index in enumerate(indices, 1)]
        matches = ((_SAMPLE_TITLE.fullmatch(title), index) for index, title in enumerate(titles))
        return [(match[1], index) for match, index in matches if match] or [
            ("sample", index)
            for index, title in enumerate(plain_titles(titles))
            if title in ("genotype", "zygosity") and most(rows, index, _IN_WORDS)
        ][:1]

    def blocks(self, anchored: bool) -> Iterator[Block]:
        """With `anchored`, an empty allele (`-`) gets the unknown base before it, as VCF needs."""
        layout = replace(self._layout, indices=self.found.at)
        for rows, text, first in self._table.parts(self.found.columns, layout):
            if rows.height:
                cells = Cells(text, rows["line"].to_numpy() - first, self.titles)
                rows = self.found.variants(rows)
                placed = self.found.placed(rows)
                records = self._records(_anchored(placed) if anchored else placed, cells)
                yield Block(records, rows["line"][0], rows, cells)

    def _records(self, rows: pl.DataFrame, cells: Cells) -> bytes:
        given = {key: pl.col(key) if key in rows else None for key in ("id", "filter", "info")}
        if rows["end"].count():
            end = pl.when(pl.col("alt").str.starts_with("<")).then(pl.format("END={}", "end"))
            both = pl.concat_str(end, given["info"], separator=";", ignore_nulls=True)
            given["info"] = end if given["info"] is None else both.replace("", None)
        records = rows.select("chrom", "pos", "ref", "alt", qual=None, **given)
        records = records.select("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info")
        if self.samples:
            format = pl.lit("GT") if self._format is None else cells.column(self._format)
            calls = cells.frame({index: str(index) for _, index in self.samples})
            if self._format is None:
                calls = pl.DataFrame([_numbered_alleles(each, rows) for each in calls])
            records = records.with_columns(format=format).hstack(calls)
        text = io.BytesIO()
        records.write_csv(
            text, separator="\t", include_header=False, quote_style="never", null_value="."
        )
        return text.getvalue()


def _anchored(rows: pl.DataFrame) -> pl.DataFrame:
    ref, alt = pl.col("ref"), pl.col("alt")
    is_deletion = alt.str.contains("(^|,)-(,|$)") & (ref != "-")
    with_base = ("N" + pl.col("ref", "alt").str.replace_all(",", ",N")).str.replace_all("-", "")
    return rows.with_columns(
        pl.when(is_deletion | (ref == "-"))
        .then(with_base)
        .otherwise(pl.col("ref", "alt"))
        .name.keep(),
        pos=(pl.col("pos") - is_deletion.fill_null(False)).clip(0),
    )


def _numbered_alleles(calls: pl.Series, rows: pl.DataFrame) -> pl.Series:
    """Genotypes as VCF writes them, from words (`het`) or from the alleles themselves (`A/G`)."""
    calls = calls.replace("NA", None)
    spelt = calls.str.contains("[A-Za-z*]").arg_true()

    def numbered(call: str, ref: str | None, alt: str | None) -> str:
        alleles = [ref, *(alt or "").split(",")]
        parts = re.split("([/|])", call)
        numbers = (str(alleles.index(part)) if part in alleles else part for part in parts)
        return _ZYGOSITY.get(call.lower()) or "".join(numbers)

    given = zip(calls[spelt], rows["ref"][spelt], rows["alt"][spelt], strict=True)
    return calls.scatter(spelt, [numbered(*each) for each in given]) if len(spelt) else calls


def _format_column(titles: list[str], rows: Rows) -> int | None:
    """VCF's FORMAT, which its values give away with or without a title."""
    first = rows[0] if rows else []
    starts = (at for at, cell in enumerate(first[: len(titles)]) if re.match("GT(:|$)", cell))
    # GT is also two bases.
    return next((at for at in starts if ":" in first[at] or titles[at].lower() == "format"), None)
