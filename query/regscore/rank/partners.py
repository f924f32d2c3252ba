"""The second hit: another ALT in the same gene, on the other copy of the chromosome."""

from dataclasses import dataclass

import polars as pl

from regscore.genes.names import Panel
from regscore.genes.regions import gene_regions
from regscore.lookup.alleles import STATUS_NAMES, Status
from regscore.rank.inheritance import with_inheritance
from regscore.rank.pedigree import Family
from regscore.rank.places import Places
from regscore.store import Store

PARTNER_COLUMNS = ("partner", "partner_gene", "partner_status", "partner_phase")
PLACED = [Status.CODING, Status.SCORED, Status.NO_SCORE, Status.OUTSIDE_REGIONS]
_NEEDED = pl.col(
    r"^(chrom|pos|ref|alt|line|status|code|starts|ends|first|stop|copies|called|ploidy|slot"
    r"|phase_set|(father|mother)_(has|lacks|only))$"
)
_FEW_GENES = 2000  # for so few, finding their elements is less work than looking at every ALT


@dataclass(frozen=True)
class Partners:
    """`everything` holds all of the ALTs that passed the filters."""

    store: Store
    family: Family | None
    panel: Panel | None
    places: Places
    everything: pl.DataFrame

    def added_to(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with their inheritance, and each one's best partner that is not in cis."""
        rows = with_inheritance(self.store, self.family, rows).with_row_index("subject")
        in_order = rows.select(_NEEDED, "subject", "can_pair", "inherited_from").sort("starts")
        subjects = self._by_gene(in_order, "subject")
        if subjects.is_empty():
            return rows.with_columns(**dict.fromkeys(PARTNER_COLUMNS, pl.lit(None, pl.String)))
        best = _best_pairs(subjects, self._others(subjects))
        inheritance = pl.col("inheritance")
        is_compound = (pl.col("partner_phase") == "trans") & (inheritance != "de_novo")
        return rows.join(best, "subject", "left", maintain_order="left").with_columns(
            inheritance=pl.when(is_compound).then(pl.lit("compound")).otherwise(inheritance)
        )

    def _others(self, subjects: pl.DataFrame) -> pl.DataFrame:
        frame = self.everything.select(_NEEDED).filter(
            pl.col("status").is_in(PLACED), pl.col("copies") < pl.col("ploidy")
        )
        genes = subjects["gene"].unique()
        if len(genes) < _FEW_GENES and subjects.height < frame.height:
            reach = gene_regions(self.store, genes.to_list())
            frame = frame.filter(
                reach.overlaps(frame["starts"].to_numpy(), frame["ends"].to_numpy())
            )
        frame = with_inheritance(self.store, self.family, frame.sort("starts", "ref", "alt"))
        # A coding partner is preferred, then the highest score, then the first in the genome.
        preference = (
            pl.when(status=Status.CODING.value)
            .then(1 << 32)
            .otherwise(pl.col("code").cast(pl.Int64))
        )
        frame = frame.with_columns(
            order=preference.rank("ordinal", descending=True),
            partner=pl.format("{}:{}:{}:{}", "chrom", "pos", "ref", "alt"),
            partner_status=pl.lit(pl.Series(STATUS_NAMES)).gather("status"),
        )
        return self._by_gene(frame, "order", "partner", "partner_status")

    def _by_gene(self, frame: pl.DataFrame, *carried: str) -> pl.DataFrame:
        """A row for each gene of each ALT that can have a partner.

        ALTs with one `block` lie on known sides. An unphased record is a block of its own, since
        the two ALTs of a genotype 1/2 are on different copies.
        """
        frame = frame.filter("can_pair")
        genes = self.places.genes_of(self.store, frame)
        if self.panel:
            genes = genes.filter(pl.col("gene").is_in(self.panel.genes))
        phased = pl.format("{} {}", "chrom", "phase_set").hash()
        block = (
            pl.when(pl.col("phase_set").is_null())
            .then(pl.col("line").cast(pl.UInt64))
            .otherwise(phased)
        )
        allele = pl.struct("starts", "ends", "alt").hash()
        frame = frame.select(*carried, "inherited_from", "slot", block=block, allele=allele)
        return frame[genes["row"]].with_columns(genes["gene"])


def _best_pairs(subjects: pl.DataFrame, others: pl.DataFrame) -> pl.DataFrame:
    # Only the best of a kind can win, which keeps the pairs few in a gene with thousands of ALTs.
    kind = ["gene", "inherited_from"]
    sides = others.sort("order").unique([*kind, "block", "slot"], keep="first", maintain_order=True)
    blocks = sides.unique([*kind, "block"], keep="first", maintain_order=True)
    leaders = blocks.filter(pl.int_range(pl.len()).over(kind) < 2)
    within = subjects.join(sides.with_columns(block_2="block"), ["gene", "block"], suffix="_2")
    pairs = pl.concat([within, subjects.join(leaders, "gene", suffix="_2")], how="diagonal")

    def differs(column: str) -> pl.Expr:
        return pl.col(column) != pl.col(f"{column}_2")

    # True in trans, false in cis, null if unknown. The parents overrule a caller's phase.
    trans = pl.coalesce(differs("inherited_from"), pl.when(~differs("block")).then(differs("slot")))
    return (
        pairs.with_columns(trans=trans)
        .filter(pl.col("trans").fill_null(True), differs("allele"))
        .sort("trans", "order", "gene", nulls_last=True)
        .unique("subject", keep="first")
        .select(
            "subject",
            "partner",
            "partner_status",
            partner_gene="gene",
            partner_phase=pl.when("trans").then(pl.lit("trans")).otherwise(pl.lit("unknown")),
        )
    )
