"""How a list of genes is written in one value, in a store and in every output."""

GENE_SEPARATOR = "|"


def split_genes(joined: str) -> tuple[str, ...]:
    return tuple(joined.split(GENE_SEPARATOR)) if joined else ()
