"""The allele rule: from variants and regions to scores."""
