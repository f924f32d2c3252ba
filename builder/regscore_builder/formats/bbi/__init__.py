"""bigWig and bigBed, which share one container (Kent et al. 2010, Bioinformatics 26:2204)."""
