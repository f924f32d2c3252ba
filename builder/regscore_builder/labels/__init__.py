"""Labelled variants: screened, matched with controls and dealt into folds."""
