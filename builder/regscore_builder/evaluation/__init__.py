"""Metrics, comparisons and the report, for cross-validation, predictions and databases."""
