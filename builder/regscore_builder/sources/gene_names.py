"""Give a gene one name, however the tracks and tables spell it."""

import polars as pl

_PACKED = r"[^,;|]+"
_JOINED_IDS = r"_(ENS[A-Z]*G\d)"  # PEGASUS lists ids so; a symbol may hold an underscore
_ENSEMBL_VERSION = r"^(ENS[A-Z]*G\d+)\..*"
_NO_GENE = ["", ".", "NA"]


def by_gene(records: pl.DataFrame, genes: pl.DataFrame | None) -> pl.DataFrame:
    """One row for each gene that a record's `gene` lists, under the gene model's symbol."""
    written = records.select(written=pl.col("gene").unique()).drop_nulls()
    names = (
        written.with_columns(
            gene=pl.col("written").str.replace_all(_JOINED_IDS, ",${1}").str.extract_all(_PACKED)
        )
        .explode("gene")
        .with_columns(gene=_unversioned(pl.col("gene").str.strip_chars()))
        .filter(~pl.col("gene").is_in(_NO_GENE))
    )
    if genes is not None:
        spellings = _spellings(genes)
        gene = pl.col("gene")
        exact, folded = (
            name.replace_strict(spellings["spelling"], spellings["name"], default=None)
            for name in (gene, gene.str.to_uppercase())
        )
        names = names.with_columns(gene=pl.coalesce(exact, folded, gene))
    rows = records.rename({"gene": "written"})
    return rows.join(names.unique(), on="written", maintain_order="left").drop("written")


def loci_of_genes(table: pl.DataFrame, genes: pl.DataFrame) -> pl.DataFrame:
    """Each row of a gene table with the `start` and `end` of each gene locus that it names.

    An id picks out its own gene, since hundreds of genes can share a symbol such as Y_RNA.
    """
    rows = by_gene(table, genes.with_columns(id=pl.col("name")))
    names = pl.concat(
        genes.select("start", "end", gene=name) for name in ("name", _unversioned(pl.col("id")))
    )
    return rows.join(names, on="gene")


def _spellings(genes: pl.DataFrame) -> pl.DataFrame:
    """In order of precedence, since some species have symbols that differ only in case."""
    forms = [pl.col("name"), _unversioned(pl.col("id")), pl.col("name").str.to_uppercase()]
    every = pl.concat(genes.select(form.alias("spelling"), "name") for form in forms)
    return every.drop_nulls().unique("spelling", keep="first", maintain_order=True)


def _unversioned(names: pl.Expr) -> pl.Expr:
    return names.str.replace(_ENSEMBL_VERSION, "${1}")
