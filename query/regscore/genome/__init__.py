"""Contigs, intervals, bases and variants as arrays, and the rule that tells assemblies apart."""
