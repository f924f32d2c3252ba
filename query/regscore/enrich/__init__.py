"""The high-score content of regions, and the genome's high-score domains."""
