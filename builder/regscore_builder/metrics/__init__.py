"""Accuracy, its intervals and the report, shared by training and evaluation."""
