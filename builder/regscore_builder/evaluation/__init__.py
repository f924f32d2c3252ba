"""A finished database against labelled variants that it has not seen."""
