"""Gene names as people write them, and the elements that a database links to each gene."""

from regscore.genes.names import resolve_genes

__all__ = ["resolve_genes"]
