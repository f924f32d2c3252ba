"""File formats, read and written. Contig names and positions are as the file has them."""
