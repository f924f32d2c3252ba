"""Variant files as streams of scored batches, and the writers that annotate them."""
