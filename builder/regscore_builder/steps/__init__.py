"""Step functions over the genome, to which overlapping records are reduced."""
