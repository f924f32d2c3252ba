"""From variants and regions to scores: the allele rule and its results."""
